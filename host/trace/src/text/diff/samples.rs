//! The sections of a comparison that are about PC samples.

use super::outline::{Block, Section, Tone, table};
use super::short_label;
use crate::report::{MovedShare, SampleDiff};
use crate::text::Extent;
use crate::text::numbers::grouped;
use crate::text::samples::share;

/// The kernels that get a section on a first screen.
const BRIEF_SECTIONS: usize = 2;

/// A section for each kernel with a share that moved, or if there is none for the hottest kernel.
pub(super) fn sections(kernels: &[SampleDiff], extent: Extent) -> Vec<Section> {
    let mut shown = Vec::from_iter(kernels.iter().filter(|it| extent.all || it.changed()));
    if shown.is_empty() {
        shown.extend(kernels.first());
    }
    extent
        .first(&shown, BRIEF_SECTIONS)
        .iter()
        .map(|it| section(it))
        .collect()
}

fn section(kernel: &SampleDiff) -> Section {
    let [before, after] = kernel.counts.map(grouped);
    let finding = if kernel.changed() {
        "These shares of the waves' time moved by more than their errors."
    } else {
        "No share of the waves' time moved by more than its error."
    };
    let mut blocks = vec![Block::Line(
        Tone::Plain,
        format!("{before} → {after} samples. {finding}"),
    )];
    let causes = kernel.causes.iter().map(|it| row(&it.name, it));
    table(
        &mut blocks,
        &["Cause", ">before", ">after", ">points"],
        causes.collect(),
    );
    let lines = kernel.source_lines.iter();
    let lines = lines.map(|it| row(it.name.rsplit('/').next().unwrap_or_default(), it));
    table(
        &mut blocks,
        &["Source line", ">before", ">after", ">points"],
        lines.collect(),
    );
    let [before, after] = kernel.labels().map(|label| short_label(&label));
    let name = if before == after {
        before
    } else {
        format!("{before} → {after}")
    };
    Section {
        title: format!("PC samples of {name}"),
        blocks,
        traced: None,
    }
}

fn row(name: &str, moved: &MovedShare) -> (Tone, Vec<String>) {
    let points = format!("{:+.1}", moved.points());
    (
        Tone::Plain,
        vec![
            name.to_owned(),
            share(&moved.before),
            share(&moved.after),
            points,
        ],
    )
}

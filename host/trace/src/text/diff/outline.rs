//! The lines and tables of a comparison, before they are laid out for a terminal, a comment or a page.

use super::{counters, kernels, samples, short_label, some_kernels, traces};
use crate::report::{Change, Diff, Outcome, TimeDiff, Verdict};
use crate::text::Extent;
use crate::text::numbers::{counted, percent};
use crate::text::times::duration;
use std::collections::BTreeMap;

/// The kernels that get a section on a first screen. Only the first gets its loops and waits.
const BRIEF_SECTIONS: usize = 3;

/// The doubts that are spelled out. The table of kernels marks the others.
const MAX_DOUBTS: usize = 3;

/// A difference within noise is called no change only below this percentage.
const NO_CHANGE_PERCENT: f64 = 5.0;

/// The meaning of a line, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Faint,
    Good,
    Bad,
    Note,
}

impl Tone {
    /// The tone of a change in a time.
    pub(super) fn of(change: &Change) -> Self {
        match change.verdict {
            Verdict::Lower => Self::Good,
            Verdict::Same => Self::Plain,
            Verdict::Higher => Self::Bad,
            Verdict::Unknown => Self::Note,
        }
    }

    pub(crate) fn of_outcome(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Better => Self::Good,
            Outcome::Same => Self::Plain,
            Outcome::Worse => Self::Bad,
            Outcome::CannotTell => Self::Note,
        }
    }
}

/// A table. A heading that starts with `>` aligns its column to the right.
#[derive(Debug)]
pub(crate) struct Sheet {
    pub headings: Vec<&'static str>,
    pub rows: Vec<(Tone, Vec<String>)>,
    /// By the number of its row, a note on the first cell.
    pub notes: BTreeMap<usize, String>,
}

/// A piece of a comparison. Its text can come from a capture, so each renderer makes it safe.
#[derive(Debug)]
pub(crate) enum Block {
    Line(Tone, String),
    /// A title, and the note that follows it.
    Heading(String, String),
    Table(Sheet),
}

/// Adds a table, unless it has no rows.
pub(super) fn table(
    blocks: &mut Vec<Block>,
    headings: &[&'static str],
    rows: Vec<(Tone, Vec<String>)>,
) {
    if !rows.is_empty() {
        blocks.push(Block::Table(Sheet {
            headings: headings.to_vec(),
            rows,
            notes: BTreeMap::new(),
        }));
    }
}

/// One kernel in detail.
#[derive(Debug)]
pub(crate) struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
    /// The kernel's place among the comparison's traced ones.
    pub traced: Option<usize>,
}

/// All that follows a comparison's summary.
#[derive(Debug)]
pub(crate) struct Outline {
    pub overview: Vec<Block>,
    /// The line on the kernels that are left out.
    pub more: Option<String>,
    pub sections: Vec<Section>,
}

impl Outline {
    pub(crate) fn new(diff: &Diff, extent: Extent) -> Self {
        let is_long = extent.all || extent.top.is_some();
        let mut sections = Vec::new();
        for (place, row) in diff.timing.iter().enumerate() {
            let is_notable = row.outcome != Outcome::Same
                || has_changed(diff, row)
                || row.code_changed == Some(true);
            let has_room = is_long || sections.len() < BRIEF_SECTIONS;
            if place == 0 || extent.all || is_notable && has_room {
                let is_deep = is_long || place == 0 && has_changed(diff, row);
                sections.push(section(diff, row, extent, is_deep));
            }
        }
        sections.extend(samples::sections(&diff.samples, extent));
        let left_out = diff.omitted.get("timing");
        Self {
            overview: overview(diff, extent),
            more: left_out
                .map(|count| format!("And {}", counted(*count, "more kernel", "more kernels"))),
            sections,
        }
    }
}

fn has_changed(diff: &Diff, row: &TimeDiff) -> bool {
    row.cost().is_some_and(|cost| cost.is_real())
        || row
            .traced
            .is_some_and(|place| diff.kernels[place].changed())
        || row
            .counted
            .is_some_and(|place| diff.counters[place].changed())
}

fn overview(diff: &Diff, extent: Extent) -> Vec<Block> {
    let mut blocks = Vec::new();
    let most = if extent.all { usize::MAX } else { MAX_DOUBTS };
    for (place, doubt) in diff.doubts.iter().take(most).enumerate() {
        let remedy = &doubt.remedy;
        let is_in_summary = place == 0 && diff.outcome == Outcome::CannotTell;
        let text = match &doubt.kernel {
            _ if is_in_summary => format!("To tell, {remedy}."),
            Some(name) => format!(
                "Cannot tell for {}: {}; {remedy}.",
                short_label(name),
                doubt.reason
            ),
            None => format!("Cannot tell: {}; {remedy}.", doubt.reason),
        };
        blocks.push(Block::Line(Tone::Note, text));
    }
    for (side, names) in [("before", &diff.only_before), ("after", &diff.only_after)] {
        if !names.is_empty() {
            blocks.push(Block::Line(
                Tone::Note,
                format!("Only {side}: {}", some_kernels(names)),
            ));
        }
    }
    if diff.timing.len() > 1 || diff.omitted.contains_key("timing") {
        if let Some([before, after]) = diff.total_nanoseconds {
            let text = format!(
                "All launches took {} → {}.",
                duration(before),
                duration(after)
            );
            blocks.push(Block::Line(Tone::Plain, text));
        }
        kernels::list(&mut blocks, &diff.timing);
    }
    blocks
}

fn section(diff: &Diff, row: &TimeDiff, extent: Extent, is_deep: bool) -> Section {
    let traced = row.traced.map(|place| &diff.kernels[place]);
    let counted = row.counted.map(|place| &diff.counters[place]);
    let mut blocks = Vec::new();
    let disturbed = traced
        .map(|it| &it.disturbed)
        .or(counted.map(|it| &it.disturbed));
    kernels::marks(&mut blocks, row, disturbed);
    kernels::facts(&mut blocks, row, traced);
    if is_deep {
        kernels::figures(&mut blocks, row);
        if let Some(kernel) = traced {
            traces::details(&mut blocks, kernel, extent.all);
        }
        if let Some(kernel) = counted {
            counters::details(&mut blocks, kernel, extent);
        }
    }
    Section {
        title: kernels::title(row),
        blocks,
        traced: row.traced,
    }
}

/// A change as a percentage with its sign.
pub(super) fn signed(change: &Change) -> String {
    match change.percent {
        None if change.after == 0.0 => "0.0%".to_owned(),
        None => "from 0".to_owned(),
        Some(percent) if percent.abs() < 0.05 => "0.0%".to_owned(),
        Some(percent) => format!("{percent:+.1}%"),
    }
}

pub(super) fn noise(change: &Change) -> String {
    format!("±{}", percent(change.noise_percent().unwrap_or(0.0)))
}

/// The words for a difference that is within its noise.
pub(super) fn unchanged(change: &Change) -> &'static str {
    if change
        .percent
        .is_some_and(|percent| percent.abs() >= NO_CHANGE_PERCENT)
    {
        "within noise"
    } else {
        "no change"
    }
}

/// A line with a time before and after, and the verdict. `noise_from` follows the noise.
pub(super) fn time_line(
    change: &Change,
    what: &str,
    noise_from: &str,
    show: impl Fn(f64) -> String,
) -> Block {
    let values = format!("{} → {} {what}", show(change.before), show(change.after));
    let word = match change.verdict {
        Verdict::Lower => "faster",
        Verdict::Same => unchanged(change),
        Verdict::Higher => "SLOWER",
        Verdict::Unknown => return Block::Line(Tone::Note, format!("{values}: cannot tell")),
    };
    let text = format!(
        "{values}: {word} ({}, noise {}{noise_from})",
        signed(change),
        noise(change)
    );
    Block::Line(Tone::of(change), text)
}

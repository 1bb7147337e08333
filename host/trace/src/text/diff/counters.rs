//! The comparison of a kernel's counter results.

use super::outline::{Block, Tone, signed, table};
use crate::report::CounterDiff;
use crate::text::Extent;
use crate::text::numbers::{counted, number};
use wavetap_host::text::shortened;

/// The counters that fit a screen.
const USUAL_COUNTERS: usize = 8;
const NAME_WIDTH: usize = 48;

pub(super) fn details(blocks: &mut Vec<Block>, kernel: &CounterDiff, extent: Extent) {
    let mut notable = Vec::from_iter(
        kernel
            .values
            .iter()
            .filter(|(_, change)| extent.all || change.is_real()),
    );
    notable.sort_by(|a, b| b.1.importance().total_cmp(&a.1.importance()));
    let shown = extent.first(&notable, USUAL_COUNTERS);
    let mut rows = Vec::new();
    for (name, change) in shown {
        let tone = if change.is_real() {
            Tone::Note
        } else {
            Tone::Plain
        };
        let cells = vec![
            shortened(name, NAME_WIDTH),
            number(change.before),
            number(change.after),
            signed(change),
            format!("±{}", number(change.noise)),
        ];
        rows.push((tone, cells));
    }
    table(
        blocks,
        &["Counter", ">before", ">after", ">change", ">noise"],
        rows,
    );

    let counters = |count: usize| counted(count as u64, "counter", "counters");
    if shown.len() < notable.len() {
        let text = format!("{} changed less", counters(notable.len() - shown.len()));
        blocks.push(Block::Line(Tone::Faint, text));
    }
    if notable.len() < kernel.values.len() {
        let text = format!(
            "{} within noise",
            counters(kernel.values.len() - notable.len())
        );
        blocks.push(Block::Line(Tone::Faint, text));
    }
    let named = extent.first(&kernel.unpaired, USUAL_COUNTERS);
    if !named.is_empty() {
        let names = Vec::from_iter(named.iter().map(|name| shortened(name, NAME_WIDTH)));
        let more = if named.len() < kernel.unpaired.len() {
            " and more"
        } else {
            ""
        };
        blocks.push(Block::Line(
            Tone::Faint,
            format!("not in both: {}{more}", names.join(", ")),
        ));
    }
}

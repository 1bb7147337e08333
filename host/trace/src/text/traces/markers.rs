//! The table of a kernel's marked scopes.

use crate::hints::hinted;
use crate::report::{Dispatch, Marker};
use crate::text::numbers::{grouped, percent, whole};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;
use std::cmp::Reverse;

/// The most causes in a row, and the least share of the scope's time that one needs.
const CAUSES: usize = 2;
const MIN_CAUSE_PERCENT: f64 = 5.0;

fn causes(marker: &Marker) -> String {
    let mut causes = Vec::from_iter(&marker.waited);
    causes.sort_by_key(|(_, cycles)| Reverse(**cycles));
    let mut texts = Vec::new();
    for (cause, cycles) in causes.into_iter().take(CAUSES) {
        let share = 100.0 * *cycles as f64 / marker.traced_cycles as f64;
        if share >= MIN_CAUSE_PERCENT {
            texts.push(format!("{cause} {share:.0}%"));
        }
    }
    texts.join(", ")
}

/// Adds the `shown` markers of `dispatch`.
pub(super) fn table(screen: &mut Screen, dispatch: &Dispatch, shown: &[Marker]) {
    if shown.is_empty() {
        return;
    }
    let mut table = Table::new(&[
        "Marker",
        ">wave time",
        ">times",
        ">cycles each",
        "its waves wait for",
    ]);
    for marker in shown {
        table.row([
            format!("{}{}", "  ".repeat(marker.depth + 1), marker.name),
            marker.percent.map(percent).unwrap_or_default(),
            grouped(marker.count),
            marker.cycles.map(|it| whole(it.mean)).unwrap_or_default(),
            causes(marker),
        ]);
    }
    screen.table(&table);
    let unlisted = dispatch.omitted.get("markers").copied().unwrap_or(0);
    let unshown = unlisted + (dispatch.markers.len() - shown.len()) as u64;
    if unshown > 0 {
        let text = format!("  and {} more", grouped(unshown));
        screen.line(Style::FAINT, &hinted(&text, screen.hints.longer_lists));
    }
}

//! The times of dispatches.

use super::numbers::{number, percent};
use super::screen::{Screen, Style};
use crate::report::Ranks;

pub(super) fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e6 => format!("{} µs", number(nanoseconds / 1e3)),
        ..1e9 => format!("{} ms", number(nanoseconds / 1e6)),
        _ => format!("{} s", number(nanoseconds / 1e9)),
    }
}

/// Adds a line on the fastest and the slowest process. `amount` writes a time.
pub(super) fn ranks(
    screen: &mut Screen,
    lead: &str,
    ranks: &Ranks,
    amount: impl Fn(f64) -> String,
) {
    let Ranks {
        spread,
        fastest,
        slowest,
    } = ranks;
    let count = spread.count;
    let what = if fastest.starts_with("rank") {
        "ranks"
    } else {
        "processes"
    };
    let least = amount(spread.min);
    let most = amount(spread.max);
    let above = percent(100.0 * (spread.max / spread.mean.max(f64::MIN_POSITIVE) - 1.0).max(0.0));
    let text = format!(
        "over {count} {what}: from {least} ({fastest}) to {most} ({slowest}), {above} above the mean"
    );
    screen.wrapped(Style::PLAIN, lead, &text);
}

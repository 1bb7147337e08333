//! A time before and after.

use super::signed;
use crate::report::{Change, Verdict};
use crate::text::numbers::percent;
use crate::text::screen::{Screen, Style};

/// The colour of a change in a time.
pub(super) fn style(change: &Change) -> Style {
    match change.verdict {
        Verdict::Lower => Style::GOOD,
        Verdict::Same => Style::PLAIN,
        Verdict::Higher => Style::BAD,
    }
}

/// A line with a time before and after, and the verdict.
pub(super) fn time(screen: &mut Screen, what: &str, change: &Change, show: impl Fn(f64) -> String) {
    let word = match change.verdict {
        Verdict::Lower => "faster",
        Verdict::Same => "no change",
        Verdict::Higher => "SLOWER",
    };
    let noise = percent(100.0 * change.noise / change.before.max(1.0));
    let text = format!(
        "  {} → {} {what}: {word} ({}, noise ±{noise})",
        show(change.before),
        show(change.after),
        signed(change)
    );
    screen.line(style(change), &text);
}

//! The marks under every row of a kernel, whatever was measured.

use super::numbers::grouped;
use super::screen::{Screen, Style};
use crate::hints::hinted;
use crate::report::{Disturbance, Report};

pub(super) const NO_NAME: &str = "(unknown kernel)";

/// Marks the values above or below it as disturbed, if there are `reasons`.
pub(super) fn disturbed(screen: &mut Screen, lead: &str, reasons: &[Disturbance]) {
    if !reasons.is_empty() {
        let reasons: Vec<_> = reasons.iter().map(ToString::to_string).collect();
        screen.wrapped(Style::BAD, lead, &reasons.join("; "));
    }
}

/// The lines under a kernel's row: what tells it from its namesakes, and what disturbed it.
pub(super) fn marks(
    screen: &mut Screen,
    indent: &str,
    variant: Option<&str>,
    first_dispatch: u64,
    reasons: &[Disturbance],
) {
    if let Some(variant) = variant {
        let text = format!("{variant}; first in dispatch {first_dispatch}");
        screen.wrapped(Style::FAINT, indent, &text);
    }
    disturbed(screen, &format!("{indent}DISTURBED: "), reasons);
}

pub(super) fn more(screen: &mut Screen, count: u64) {
    if count > 0 {
        let text = format!("  and {} more", grouped(count));
        screen.line(Style::FAINT, &hinted(&text, screen.hints.more_kernels));
    }
}

pub(super) fn left_out(report: &Report, list: &str, unshown: usize) -> u64 {
    report.omitted.get(list).copied().unwrap_or(0) + unshown as u64
}

//! A program's own words for the ways to see more than a text or a page shows.

use serde::Serialize;

/// The hints that follow a shortened list or a missing part. An empty one, which is the default, is left out.
///
/// The renderers know what they left out, but only the program knows which of its options shows it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Hints {
    /// The way to see kernels that were left out.
    pub more_kernels: &'static str,
    /// The way to see other dispatches in detail.
    pub other_dispatches: &'static str,
    /// The way to lengthen a list.
    pub longer_lists: &'static str,
    /// The way to see values that a brief report only counts.
    pub all_values: &'static str,
    /// The way to see every instruction.
    pub whole_listing: &'static str,
    /// The way to supply code that the run lacks.
    pub missing_code: &'static str,
    /// The way to record a thread trace, for a run that has none.
    pub missing_trace: &'static str,
    /// The command that collects the counters named after it.
    pub record_counters: &'static str,
    /// The way to trace other compute units and engines.
    pub other_units: &'static str,
    /// The way to give a trace more room.
    pub larger_buffer: &'static str,
    /// The last line of a brief report.
    pub after_report: &'static str,
    /// The last words of a brief comparison.
    pub after_diff: &'static str,
}

/// `text`, followed by `hint` if there is one.
pub(crate) fn hinted(text: &str, hint: &str) -> String {
    if hint.is_empty() {
        text.to_owned()
    } else {
        format!("{text}; {hint}")
    }
}

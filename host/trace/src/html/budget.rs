//! The limits on what a page holds.

use crate::capture::{Trace, TracedDispatch};

/// The bytes for the report without its listings and counter values, as indented JSON.
pub(super) const REPORT_BYTES: usize = 4 << 20;
/// The compute units of a dispatch that are drawn. No GPU has as many.
pub(super) const COMPUTE_UNITS: usize = 512;

/// The room of a page, or of one dispatch in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// The bytes for executed instructions, which take about two bytes each.
    pub step_bytes: usize,
    pub waves: usize,
    pub listing_bytes: usize,
    /// The bytes for the values and metrics of all counted kernels.
    pub counter_bytes: usize,
}

impl Budget {
    pub(super) const PAGE: Self = Self {
        step_bytes: 6 << 20,
        waves: 1 << 15,
        listing_bytes: 6 << 20,
        counter_bytes: 3 << 20,
    };

    /// No dispatch gets more than half, since a browser would draw more too slowly.
    pub(super) fn for_one_of(self, dispatches: usize) -> Self {
        let parts = dispatches.max(2);
        Self {
            step_bytes: self.step_bytes / parts,
            waves: self.waves / parts,
            listing_bytes: self.listing_bytes / parts,
            ..self
        }
    }

    /// The part of a dispatch's room for one `trace`. It goes by size, so that all engines are cut at about one time.
    pub(super) fn for_trace(self, trace: &Trace, dispatch: &TracedDispatch) -> Room {
        let all_bytes: u64 = dispatch.traces.iter().map(Trace::size).sum();
        let share = trace.size() as f64 / all_bytes.max(1) as f64;
        let part = |whole: usize| (whole as f64 * share).ceil() as usize;
        Room {
            step_bytes: part(self.step_bytes),
            waves: part(self.waves),
            bins: part(2048).clamp(128, 1024),
        }
    }
}

/// The room of one trace.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    pub step_bytes: usize,
    pub waves: usize,
    pub bins: usize,
}

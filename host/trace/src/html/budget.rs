//! How much of a capture a page holds.

use crate::capture::{Capture, Trace};
use std::collections::HashMap;
use std::path::Path;

/// For the report without its listings, as indented JSON.
pub(super) const REPORT_BYTES: usize = 2 << 20;

/// The room of a page, or of one dispatch in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// For executed instructions, which take about two bytes each.
    pub step_bytes: usize,
    pub waves: usize,
    pub listing_bytes: usize,
}

impl Budget {
    pub(super) const PAGE: Self = Self {
        step_bytes: 6 << 20,
        waves: 1 << 15,
        listing_bytes: 6 << 20,
    };

    /// No dispatch gets more than half, since a browser would draw more too slowly.
    pub(super) fn for_one_of(self, dispatches: usize) -> Self {
        let parts = dispatches.max(2);
        Self {
            step_bytes: self.step_bytes / parts,
            waves: self.waves / parts,
            listing_bytes: self.listing_bytes / parts,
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

/// Each trace's part of its dispatch's bytes. Room is shared likewise, so that all engines are cut at about one time.
pub(super) struct Shares<'a>(HashMap<(&'a Path, &'a str), f64>);

impl<'a> Shares<'a> {
    pub(super) fn of(capture: &'a Capture) -> Self {
        let mut shares = HashMap::new();
        for dispatch in capture
            .dispatches()
            .iter()
            .filter(|dispatch| dispatch.traces.len() > 1)
        {
            let whole = dispatch
                .traces
                .iter()
                .map(|trace| trace.size() as f64)
                .sum::<f64>()
                .max(1.0);
            for trace in &dispatch.traces {
                let share: &mut f64 = shares
                    .entry((trace.path(), trace.name.as_str()))
                    .or_insert(1.0);
                *share = share.min(trace.size() as f64 / whole);
            }
        }
        Self(shares)
    }

    pub(super) fn room(&self, dispatch: Budget, trace: &Trace) -> Room {
        let share = self
            .0
            .get(&(trace.path(), trace.name.as_str()))
            .copied()
            .unwrap_or(1.0);
        let part = |whole: usize| (whole as f64 * share).ceil() as usize;
        Room {
            step_bytes: part(dispatch.step_bytes),
            waves: part(dispatch.waves),
            bins: part(2048).clamp(128, 1024),
        }
    }
}

//! A page's data on a traced dispatch beyond its report: the listing and the timeline.

mod activity;
mod listing;
mod recorder;
mod steps;
mod timeline;

use super::budget::{Budget, COMPUTE_UNITS};
use crate::capture::TracedDispatch;
use crate::decode::{Detail, Options, decode};
use crate::report::{Analysis, ComputeUnit, Dispatch};
use listing::Listing;
use recorder::Recorder;
use serde::Serialize;
use timeline::{RecordedEngine, Timeline};

#[derive(Debug, Serialize)]
pub(super) struct DispatchDetail {
    /// The dispatch's shape, in the terminal's words.
    shape: String,
    listing: Listing,
    timeline: Timeline,
    compute_units: Vec<ComputeUnit>,
}

impl DispatchDetail {
    /// The detail of `dispatch`, whose listing and compute units move here.
    pub(super) fn take_from(
        dispatch: &mut Dispatch,
        analysis: &Analysis<'_>,
        budget: Budget,
    ) -> Self {
        let listing = Listing::new(std::mem::take(&mut dispatch.listing), budget.listing_bytes);
        let engines = match analysis.raw_traces(dispatch) {
            Some(traced) => record(traced, analysis.options(), budget, &listing),
            None => Vec::new(),
        };
        let mut compute_units = Vec::new();
        if let Some(grid) = &mut dispatch.grid {
            compute_units = std::mem::take(&mut grid.compute_units);
            compute_units.truncate(COMPUTE_UNITS);
        }
        Self {
            compute_units,
            shape: dispatch.shape.to_string(),
            timeline: Timeline::new(engines),
            listing,
        }
    }
}

/// Decodes `dispatch` again for its waves. The analysis cannot keep them, as it learns only at its end which
/// dispatches a page will show.
fn record(
    dispatch: &TracedDispatch,
    options: &Options,
    budget: Budget,
    listing: &Listing,
) -> Vec<RecordedEngine> {
    let engines = options.map(&dispatch.traces, |trace| {
        let mut recorder = Recorder::new(budget.for_trace(trace, dispatch));
        // The report already warns of a trace that cannot be decoded.
        let decoded = decode(dispatch, trace, options, Detail::PIECES, &mut recorder).ok()?;
        // An engine that was not asked for instructions still reports waves, which would look idle.
        if decoded.health.instructions == 0 {
            return None;
        }
        Some(RecordedEngine {
            engine: trace.engine,
            recorder,
            rows: timeline::rows(&decoded, listing),
        })
    });
    engines.into_iter().flatten().collect()
}

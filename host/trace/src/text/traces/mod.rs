//! The sections about thread traces.

mod code;
mod details;
mod kernels;
mod listing;
mod overview;
mod whole;

pub(super) use kernels::table as kernel_table;

use super::Extent;
use super::screen::{Screen, Style};
use crate::report::{CaveatKind, Dispatch, Focus, Loop, Report};

const LEGEND: &str = "Exposed, busy and time are shares of SIMD time. Delays are a wave's cycles, its first trip apart.";

/// Adds the first dispatch.
pub(super) fn sections(screen: &mut Screen, report: &Report, focus: Option<Focus>, extent: Extent) {
    let Some(dispatch) = report.dispatches.first() else {
        return;
    };
    if report.dispatch_count > 1 || report.timing_total.every_launch || !report.ranges.is_empty() {
        screen.gap();
    }
    overview::head(screen, dispatch);
    if let Some(wave) = &dispatch.wave {
        details::wave(screen, wave);
    }
    match focus {
        Some(focus) => listing::focus(screen, dispatch, focus, extent),
        None if dispatch.wave.is_none() => whole_dispatch(screen, dispatch, extent),
        None => {}
    }
}

/// Adds what a default report says about one traced dispatch.
pub fn summary(screen: &mut Screen, dispatch: &Dispatch) {
    overview::head(screen, dispatch);
    whole_dispatch(screen, dispatch, Extent::default());
}

/// Adds the legend, and the ways to see more.
pub(super) fn footer(screen: &mut Screen, dispatch: &Dispatch) {
    if dispatch.time.cycles == 0 {
        return;
    }
    screen.gap();
    if !dispatch.hotspots.is_empty() && !left_early(dispatch) {
        screen.line(Style::FAINT, LEGEND);
    }
    if !screen.hints.after_report.is_empty() {
        screen.line(Style::FAINT, screen.hints.after_report);
    }
}

fn left_early(dispatch: &Dispatch) -> bool {
    let mut caveats = dispatch.caveats.iter();
    caveats.any(|caveat| caveat.kind == CaveatKind::EarlyExit)
}

fn whole_dispatch(screen: &mut Screen, dispatch: &Dispatch, extent: Extent) {
    if let Some(grid) = &dispatch.grid {
        whole::grid(screen, grid);
    }
    if let Some(work) = &dispatch.work {
        whole::work(screen, dispatch, work);
    }
    overview::occupancy(screen, dispatch);
    if dispatch.time.cycles > 0 {
        overview::time(screen, dispatch, extent.all);
    }
    overview::findings(screen, extent.first(&dispatch.findings, 3));
    // A ranking of the way out of a kernel would only invite tuning it.
    if left_early(dispatch) && !extent.all && extent.top.is_none() {
        return;
    }
    let matters = |found: &&Loop| dispatch.time.percent(found.time.cycles) >= 5.0;
    let loops = extent.first(
        &dispatch.loops,
        dispatch.loops.iter().take(2).take_while(matters).count(),
    );
    code::loops(
        screen,
        dispatch,
        loops,
        if extent.all { loops.len() } else { 1 },
    );
    let has_source = !dispatch.source_lines.is_empty();
    code::hotspots(
        screen,
        dispatch,
        extent.first(
            &dispatch.hotspots,
            if has_source || !loops.is_empty() {
                3
            } else {
                5
            },
        ),
    );
    code::source_lines(screen, dispatch, extent.first(&dispatch.source_lines, 2));
    if extent.all || extent.top.is_some() {
        code::waits(screen, dispatch, extent.first(&dispatch.waits, 0), 1);
        code::barriers(screen, dispatch, extent.first(&dispatch.barriers, 0));
        code::phases(screen, extent.first(&dispatch.phases, 0));
        code::branches(screen, extent.first(&dispatch.branches, 0));
    }
    details::trace_counters(screen, dispatch, extent.all);
    details::regions(screen, extent.first(&dispatch.regions, 3));
    if extent.all {
        if let Some(work) = &dispatch.work {
            whole::work_in_full(screen, dispatch, work);
        }
        details::limits(screen, dispatch);
        if let Some(grid) = &dispatch.grid {
            whole::compute_units(screen, grid);
        }
        details::simds(screen, dispatch, extent.top.unwrap_or(16));
        details::waves(screen, dispatch);
    }
}

//! The sections about thread traces.

mod code;
mod details;
mod kernels;
mod listing;
mod markers;
mod overview;
mod whole;

pub(super) use kernels::table as kernel_table;

use super::Extent;
use super::screen::{Screen, Style};
use crate::report::{CaveatKind, Dispatch, Focus, Loop, Report};

const LEGEND: &str = "Exposed, busy and time are shares of SIMD time. Delays are a wave's cycles, its first trip apart.";

/// Adds the first dispatch. By default it leaves out rankings that would go past `last_line`.
pub(super) fn sections(
    screen: &mut Screen,
    report: &Report,
    focus: Option<Focus>,
    extent: Extent,
    last_line: usize,
) {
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
        None if dispatch.wave.is_none() => whole_dispatch(screen, dispatch, extent, last_line),
        None => {}
    }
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

/// Adds the hottest loops, instructions and source lines: those of them that fit in `room` lines.
fn rankings(screen: &mut Screen, dispatch: &Dispatch, extent: Extent, mut room: usize) {
    let matters = |found: &&Loop| dispatch.time.percent(found.time.cycles) >= 5.0;
    let usual_loops = dispatch.loops.iter().take(2).take_while(matters).count();
    let loops = extent.first(&dispatch.loops, usual_loops);
    let is_alone = loops.is_empty() && dispatch.source_lines.is_empty();
    let hotspots = extent.first(&dispatch.hotspots, if is_alone { 5 } else { 3 });
    let source_lines = extent.first(&dispatch.source_lines, 2);
    let in_detail = if extent.all { loops.len() } else { 1 };

    let add_hotspots = |screen: &mut Screen| code::hotspots(screen, dispatch, hotspots);
    let add_source = |screen: &mut Screen| code::source_lines(screen, dispatch, source_lines);
    let add_loops = |screen: &mut Screen| code::loops(screen, dispatch, loops, in_detail);
    let add_bare_loops = |screen: &mut Screen| code::loops(screen, dispatch, loops, 0);
    let mut fits = |add: &dyn Fn(&mut Screen)| {
        let left = room.checked_sub(screen.lines_of(add));
        room = left.unwrap_or(room);
        left.is_some()
    };
    // The room goes to the sections in the order of their worth, which is not that of the screen.
    let has_hotspots = fits(&add_hotspots);
    let has_loops = fits(&add_loops);
    let has_bare_loops = !has_loops && fits(&add_bare_loops);
    let has_source = fits(&add_source);
    if has_loops {
        add_loops(screen);
    } else if has_bare_loops {
        add_bare_loops(screen);
    }
    if has_hotspots {
        add_hotspots(screen);
    }
    if has_source {
        add_source(screen);
    }
}

fn whole_dispatch(screen: &mut Screen, dispatch: &Dispatch, extent: Extent, last_line: usize) {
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
    let is_brief = !extent.all && extent.top.is_none();
    // A ranking of the way out of a kernel would only invite tuning it.
    if left_early(dispatch) && is_brief {
        return;
    }
    let add_recorded = |screen: &mut Screen| {
        details::trace_counters(screen, dispatch, extent.all);
        markers::table(screen, dispatch, extent.first(&dispatch.markers, 8));
        if dispatch.markers.is_empty() {
            details::regions(screen, extent.first(&dispatch.regions, 3));
        }
    };
    if is_brief {
        let taken = screen.lines() + screen.lines_of(add_recorded);
        rankings(screen, dispatch, extent, last_line.saturating_sub(taken));
    } else {
        rankings(screen, dispatch, extent, usize::MAX);
        code::waits(screen, dispatch, extent.first(&dispatch.waits, 0), 1);
        code::barriers(screen, dispatch, extent.first(&dispatch.barriers, 0));
        code::phases(screen, extent.first(&dispatch.phases, 0));
        code::branches(screen, extent.first(&dispatch.branches, 0));
    }
    add_recorded(screen);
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

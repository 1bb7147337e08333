//! The sections about instructions: loops, rankings, waits and barriers.

use super::overview;
use crate::report::{
    Barrier, Branch, Cause, Cost, Dispatch, Distribution, Kind, Loop, Phase, Pipe, Site,
    SourceCost, Wait,
};
use crate::text::numbers::{grouped, number, percent, whole};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;

/// `cycles` as a percentage of all SIMD time.
fn share(dispatch: &Dispatch, cycles: u64) -> String {
    percent(dispatch.time.percent(cycles))
}

pub(super) fn cause(cause: Option<Cause>) -> String {
    cause.map(|cause| cause.to_string()).unwrap_or_default()
}

/// The mean time that a wave was held up.
pub(super) fn delay(cost: &Cost) -> String {
    whole(cost.waited_cycles as f64 / cost.executions.max(1) as f64)
}

/// The cells for a median, a 90th percentile and a first trip.
fn percentiles(distribution: Option<Distribution>) -> [String; 3] {
    let values = [
        distribution.map(|it| it.median),
        distribution.map(|it| it.p90),
        distribution.and_then(|it| it.first_trip),
    ];
    values.map(|value| value.map_or("-".to_owned(), whole))
}

/// Counts of instructions, largest first.
fn mix(counts: impl Iterator<Item = (Kind, f64)>) -> String {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let parts = counts
        .iter()
        .map(|(kind, count)| format!("{} {kind}", number(*count)));
    Vec::from_iter(parts).join(", ")
}

pub(super) fn file_and_line(source: &str) -> &str {
    source.rsplit(['/', '\\']).next().unwrap_or(source)
}

/// A table of `loops`, and under it more about the first `in_detail`.
pub(super) fn loops(screen: &mut Screen, dispatch: &Dispatch, loops: &[Loop], in_detail: usize) {
    if loops.is_empty() {
        return;
    }
    let mut table = Table::new(&[
        "Loop",
        ">time",
        ">trips",
        ">cycles each",
        ">median",
        ">p90",
        ">first",
        ">prologue",
        ">epilogue",
        ">matrix",
    ]);
    for found in loops {
        let cycles = &found.iteration_cycles;
        let timed = |text: String| {
            if cycles.count > 0 {
                text
            } else {
                "-".to_owned()
            }
        };
        let [median, p90, first] = percentiles(found.iteration_distribution);
        table.row([
            format!(
                "  {}{}",
                found.back_edge,
                found
                    .parent
                    .map(|parent| format!(" in {parent}"))
                    .unwrap_or_default()
            ),
            share(dispatch, found.time.cycles),
            number(found.trips),
            timed(whole(cycles.mean)),
            median,
            p90,
            first,
            timed(whole(found.prologue_cycles)),
            timed(whole(found.epilogue_cycles)),
            found.matrix_percent.map_or("-".to_owned(), percent),
        ]);
    }
    screen.table(&table);
    for found in loops.iter().take(in_detail) {
        let name = if loops.len() > 1 {
            format!("{} ", found.back_edge)
        } else {
            String::new()
        };
        let counts = found.mix.iter().map(|(kind, count)| (*kind, *count));
        screen.wrapped(Style::PLAIN, &format!("  {name}mix: "), &mix(counts));
        if found.matrix_percent.is_some() {
            let time = &found.time;
            let modelled = if dispatch.matrix_modelled {
                " (modelled)"
            } else {
                ""
            };
            let working = time
                .busy
                .iter()
                .filter(|(pipe, _)| **pipe != Pipe::Matrix)
                .map(|(pipe, cycles)| (pipe.to_string(), *cycles));
            let waiting = time
                .exposed
                .iter()
                .map(|(cause, cycles)| (cause.to_string(), *cycles));
            let parts = overview::largest(working.chain(waiting), 5).into_iter();
            let parts = parts.filter(|(_, cycles)| time.percent(*cycles) > 0.5);
            let parts: Vec<_> = parts
                .map(|(name, cycles)| format!("{name} {:.0}%", time.percent(cycles)))
                .collect();
            screen.wrapped(
                Style::PLAIN,
                &format!("  {name}matrix idle{modelled}: "),
                &if parts.is_empty() {
                    "hardly ever".to_owned()
                } else {
                    parts.join(", ")
                },
            );
        }
    }
}

pub(super) fn hotspots(screen: &mut Screen, dispatch: &Dispatch, hotspots: &[Cost]) {
    let has_trips = hotspots
        .iter()
        .any(|cost| cost.delay.is_some_and(|it| it.first_trip.is_some()));
    // The least width that the other columns leave.
    let room = if has_trips { 42 } else { 49 };
    let mut headings = vec![">Exposed", "cause", ">median", ">p90"];
    headings.extend(has_trips.then_some(">first"));
    headings.extend([">address", "instruction"]);
    let mut table = Table::new(&headings);
    for cost in hotspots {
        let awaited = dispatch
            .waits
            .iter()
            .find(|wait| wait.cost.site == cost.site)
            .and_then(|wait| wait.awaited.first());
        let text = match (
            &cost.site.text,
            awaited.map(|access| (access.site.brief(), access.site.address)),
        ) {
            (text, None) => text.clone(),
            (text, Some((access, _))) if text.len() + access.len() + 5 <= room => {
                format!("{text} for {access}")
            }
            (text, Some((_, address))) if text.len() + 22 <= room => {
                format!("{text} for access at {address}")
            }
            (text, Some((_, address))) => format!("{text} for {address}"),
        };
        let [mut median, p90, first] = percentiles(cost.delay);
        if cost.delay.is_none() {
            median = format!("~{}", delay(cost));
        }
        let mut cells = vec![
            share(dispatch, cost.exposed_cycles),
            cause(cost.cause),
            median,
            p90,
        ];
        cells.extend(has_trips.then_some(first));
        cells.extend([cost.site.address.to_string(), text]);
        table.row(cells);
    }
    if !hotspots.is_empty() {
        screen.table_with_text(&table);
    }
}

pub(super) fn source_lines(screen: &mut Screen, dispatch: &Dispatch, lines: &[SourceCost]) {
    let mut table = Table::new(&[">Exposed", "cause", ">busy", "source line", ""]);
    for line in lines {
        let source = file_and_line(&line.source).to_owned();
        let text = line.text.clone().unwrap_or_default();
        table.row([
            share(dispatch, line.exposed_cycles),
            cause(line.cause),
            share(dispatch, line.busy_cycles),
            source,
            text,
        ]);
    }
    if !lines.is_empty() {
        screen.table_with_text(&table);
    }
}

/// Each wait with the first `accesses` that it waited for.
pub(super) fn waits(screen: &mut Screen, dispatch: &Dispatch, waits: &[Wait], accesses: usize) {
    let mut table = Table::new(&[
        "Wait",
        ">exposed",
        ">cycles",
        ">distance",
        ">latency",
        "for",
    ]);
    for wait in waits {
        let operands = wait
            .cost
            .site
            .text
            .trim_start_matches("s_waitcnt ")
            .trim_start_matches("s_wait_");
        let mut own = [
            format!("  {} {operands}", wait.cost.site.address),
            share(dispatch, wait.cost.exposed_cycles),
            whole(wait.cycles.mean),
        ];
        let shown = &wait.awaited[..wait.awaited.len().min(accesses)];
        for (index, access) in shown.iter().enumerate() {
            let more = wait.awaited_count - shown.len() as u64;
            let more = match more > 0 && index + 1 == shown.len() {
                true => format!(" and {more} more"),
                false if accesses > 1 => format!(" ({}×)", grouped(access.count)),
                false => String::new(),
            };
            let latency = access.latency_cycles.map_or("-".to_owned(), whole);
            table.row(std::mem::take(&mut own).into_iter().chain([
                whole(access.distance_instructions),
                latency,
                access.site.brief() + &more,
            ]));
        }
        if shown.is_empty() {
            table.row(
                own.into_iter()
                    .chain(["-", "-", "no access: its count was met"].map(str::to_owned)),
            );
        }
    }
    if !waits.is_empty() {
        screen.table(&table);
        screen.line(
            Style::FAINT,
            "  distance: instructions from the access to the wait; latency: cycles from it to the wait's end",
        );
    }
}

pub(super) fn barriers(screen: &mut Screen, dispatch: &Dispatch, barriers: &[Barrier]) {
    let mut table = Table::new(&[
        "Barrier",
        ">exposed",
        ">cycles",
        ">skew",
        ">most",
        "the last wave was held up by",
    ]);
    for barrier in barriers {
        let skew = |cycles| {
            if barrier.skew_cycles.count > 0 {
                whole(cycles)
            } else {
                "-".to_owned()
            }
        };
        table.row([
            format!("  {}", barrier.cost.site.address),
            share(dispatch, barrier.cost.exposed_cycles),
            whole(barrier.cycles.mean),
            skew(barrier.skew_cycles.mean),
            skew(barrier.skew_cycles.max),
            match barrier.meets {
                Some(other) => format!("the other group, on its way to {other}"),
                None => barrier
                    .late_at
                    .as_ref()
                    .map(Site::brief)
                    .unwrap_or_default(),
            },
        ]);
    }
    if !barriers.is_empty() {
        screen.table(&table);
    }
}

/// Each group's phases, in the order of the code.
pub(super) fn phases(screen: &mut Screen, phases: &[Phase]) {
    let mut table = Table::new(&["Phase", ">group", ">waves", ">cycles", ">then waits", "mix"]);
    let mut ordered = Vec::from_iter(phases);
    ordered.sort_by_key(|phase| (phase.group, phase.from, phase.to));
    for phase in ordered {
        table.row([
            format!("  {} to {}", phase.from, phase.to),
            phase.group.to_string(),
            grouped(phase.waves),
            whole(phase.cycles),
            whole(phase.wait_cycles),
            mix(phase.mix.iter().map(|(kind, count)| (*kind, *count as f64))),
        ]);
    }
    if !phases.is_empty() {
        screen.table_with_text(&table);
        screen.line(
            Style::FAINT,
            "  A group is named by its first barrier, or by an extra one that other waves skip.",
        );
    }
}

pub(super) fn branches(screen: &mut Screen, branches: &[Branch]) {
    let mut table = Table::new(&["Branch", ">target", ">runs", ">taken"]);
    for branch in branches {
        table.row([
            format!("  {}", branch.site.brief()),
            branch
                .site
                .target
                .map_or("-".to_owned(), |target| target.to_string()),
            grouped(branch.executions),
            grouped(branch.taken),
        ]);
    }
    if !branches.is_empty() {
        screen.table(&table);
    }
}

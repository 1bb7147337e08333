//! The sections about instructions: loops, rankings, waits and barriers.

use super::overview;
use crate::report::{Barrier, Cause, Cost, Dispatch, Loop, Pipe, Site, SourceCost, Wait};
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
        ">iterations",
        ">trips",
        ">cycles each",
        "min to max",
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
            grouped(found.iterations),
            number(found.trips),
            timed(format!(
                "{} ±{}",
                whole(cycles.mean),
                whole(cycles.deviation)
            )),
            timed(format!("{} to {}", whole(cycles.min), whole(cycles.max))),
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
        let mut mix: Vec<_> = found.mix.iter().collect();
        mix.sort_by(|a, b| b.1.total_cmp(a.1));
        let mix: Vec<_> = mix
            .iter()
            .map(|(kind, count)| format!("{} {kind}", number(**count)))
            .collect();
        screen.wrapped(Style::PLAIN, &format!("  {name}mix: "), &mix.join(", "));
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
    /// The least width that the other columns leave.
    const ROOM: usize = 54;
    let mut table = Table::new(&[">Exposed", "cause", ">delay", ">address", "instruction"]);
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
            (text, Some((access, _))) if text.len() + access.len() + 5 <= ROOM => {
                format!("{text} for {access}")
            }
            (text, Some((_, address))) => format!("{text} for access at {address}"),
        };
        table.row([
            share(dispatch, cost.exposed_cycles),
            cause(cost.cause),
            delay(cost),
            cost.site.address.to_string(),
            text,
        ]);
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
            barrier
                .late_at
                .as_ref()
                .map(Site::brief)
                .unwrap_or_default(),
        ]);
    }
    if !barriers.is_empty() {
        screen.table(&table);
    }
}

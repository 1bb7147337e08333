//! The sections about SIMDs, waves, and what else a trace may hold.

use super::overview::{largest, need};
use crate::hints::hinted;
use crate::report::{Dispatch, Region, TimeSplit, TraceCounter, WaveDetail};
use crate::text::numbers::{bar, grouped, number, percent, sparkline, whole};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;

fn counter_name(counter: &TraceCounter) -> String {
    counter
        .name
        .clone()
        .unwrap_or_else(|| format!("counter {}", counter.index))
}

pub(super) fn trace_counters(screen: &mut Screen, dispatch: &Dispatch, in_full: bool) {
    if dispatch.trace_counters.is_empty() {
        return;
    }
    if !in_full {
        let count = format!(": {}", dispatch.trace_counters.len());
        screen.heading(
            "In-trace counters",
            &hinted(&count, screen.hints.all_values),
        );
        return;
    }
    let mut table = Table::new(&[
        "In-trace counter",
        ">total",
        ">largest sample",
        "over the dispatch, each on its own scale",
    ]);
    for counter in &dispatch.trace_counters {
        let parts = Vec::from_iter(counter.timeline.iter().map(|part| *part as f64));
        let line = sparkline(&parts, parts.iter().copied().fold(1.0, f64::max));
        table.row([
            format!("  {}", counter_name(counter)),
            grouped(counter.total),
            grouped(counter.peak.into()),
            line,
        ]);
    }
    screen.table(&table);
}

pub(super) fn regions(screen: &mut Screen, regions: &[Region]) {
    let mut table = Table::new(&[
        "s_ttracedata region",
        ">times",
        ">cycles each",
        "min to max",
    ]);
    for Region {
        from, to, cycles, ..
    } in regions
    {
        let range = format!("{} to {}", whole(cycles.min), whole(cycles.max));
        table.row([
            format!("  {from:#x} to {to:#x}"),
            grouped(cycles.count),
            whole(cycles.mean),
            range,
        ]);
    }
    if !regions.is_empty() {
        screen.table(&table);
    }
}

pub(super) fn limits(screen: &mut Screen, dispatch: &Dispatch) {
    let occupancy = &dispatch.occupancy;
    let mut table = Table::new(&["Occupancy limit", ">waves a SIMD", "with"]);
    for (resource, waves) in &occupancy.limits {
        table.row([
            format!("  {resource}"),
            number(*waves),
            need(occupancy, *resource).unwrap_or_default(),
        ]);
    }
    if !occupancy.limits.is_empty() {
        screen.table(&table);
    }
    if let Some(bytes) = occupancy.scratch_bytes.filter(|bytes| *bytes > 0) {
        screen.line(
            Style::NOTE,
            &format!(
                "  Each lane has {bytes} bytes of scratch memory, for spills or private arrays."
            ),
        );
    }
}

/// The largest causes of exposed time, as a phrase.
fn main_causes(time: &TimeSplit, most: usize) -> String {
    let causes = largest(
        time.exposed
            .iter()
            .map(|(cause, cycles)| (cause.to_string(), *cycles)),
        usize::MAX,
    );
    let causes = causes
        .iter()
        .take(most)
        .map(|(cause, cycles)| format!("{cause} {:.0}%", time.percent(*cycles)));
    causes.collect::<Vec<_>>().join(", ")
}

pub(super) fn simds(screen: &mut Screen, dispatch: &Dispatch, most: usize) {
    let mut table = Table::new(&["SIMD", ">cycles", ">busy", ">exposed", "mostly by"]);
    for simd in dispatch.simds.iter().take(most) {
        let time = &simd.time;
        let name = format!("  engine {} CU {} SIMD {}", simd.engine, simd.cu, simd.simd);
        let [busy, exposed] =
            [time.busy_cycles(), time.exposed_cycles()].map(|cycles| percent(time.percent(cycles)));
        table.row([
            name,
            grouped(time.cycles),
            busy,
            exposed,
            main_causes(time, 2),
        ]);
    }
    if !dispatch.simds.is_empty() {
        screen.table(&table);
    }
    if dispatch.simds.len() > most {
        screen.line(
            Style::FAINT,
            &hinted(
                &format!("  and {} more", dispatch.simds.len() - most),
                screen.hints.longer_lists,
            ),
        );
    }
}

pub(super) fn waves(screen: &mut Screen, dispatch: &Dispatch) {
    let mut table = Table::new(&[
        "Slowest waves",
        ">SIMD",
        ">slot",
        ">start",
        ">cycles",
        ">instructions",
    ]);
    for wave in &dispatch.slowest_waves {
        let numbers = [
            wave.simd.into(),
            wave.slot.into(),
            wave.begin,
            wave.cycles,
            wave.instructions,
        ];
        table.row(
            [format!("  {}", wave.id)]
                .into_iter()
                .chain(numbers.map(grouped)),
        );
    }
    if !dispatch.slowest_waves.is_empty() {
        screen.table(&table);
        let all = &dispatch.wave_cycles;
        let [mean, deviation, min, max] = [all.mean, all.deviation, all.min, all.max].map(whole);
        let mut text = format!("  All waves last {mean} ±{deviation} cycles, from {min} to {max}");
        if let Some(lives) = dispatch.wave_distribution {
            text += &format!("; median {}, p90 {}", whole(lives.median), whole(lives.p90));
        }
        screen.line(Style::PLAIN, &(text + "."));
    }
}

pub(super) fn wave(screen: &mut Screen, detail: &WaveDetail) {
    let wave = &detail.wave;
    let [begin, cycles, instructions] = [wave.begin, wave.cycles, wave.instructions].map(grouped);
    let note = format!(
        " on SIMD {}, slot {}: {instructions} instructions in {cycles} cycles from cycle {begin}",
        wave.simd, wave.slot
    );
    screen.heading(&format!("Wave {}", wave.id), &note);
    let waited = largest(
        detail
            .waited
            .iter()
            .map(|(cause, cycles)| (cause.to_string(), *cycles)),
        usize::MAX,
    );
    for (index, (name, cycles)) in [("working".to_owned(), detail.active_cycles)]
        .into_iter()
        .chain(waited)
        .enumerate()
    {
        let share = 100.0 * cycles as f64 / wave.cycles.max(1) as f64;
        let text = format!("  {name:17} {:>11} {:>6} ", grouped(cycles), percent(share));
        screen.parts(&[
            (Style::PLAIN, &text),
            (
                if index == 0 { Style::GOOD } else { Style::BAD },
                &bar(share, 40),
            ),
        ]);
    }
    let mut table = Table::new(&[
        ">Longest delays",
        ">from cycle",
        "cause",
        ">address",
        "instruction",
    ]);
    for delay in &detail.delays {
        let site = delay
            .site
            .iter()
            .flat_map(|site| [site.address.to_string(), site.text.clone()]);
        table.row(
            [
                grouped(delay.cycles),
                grouped(delay.begin),
                delay.cause.to_string(),
            ]
            .into_iter()
            .chain(site),
        );
    }
    screen.table_with_text(&table);
}

//! The comparison of a traced kernel: its time, loops and waits.

use super::times::{style, time};
use super::{marks, title};
use crate::report::{Change, KernelDiff, LoopDiff, Parts, Site, Spread, WaitDiff};
use crate::text::marks::NO_NAME;
use crate::text::numbers::{counted, number, percent, whole};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;

pub(super) fn kernel(screen: &mut Screen, kernel: &KernelDiff) {
    title(
        screen,
        kernel
            .names
            .each_ref()
            .map(|name| name.as_deref().unwrap_or(NO_NAME)),
    );
    marks(screen, &kernel.variants, &kernel.disturbed);
    time(screen, "cycles a dispatch", &kernel.cycles, whole);
    if kernel.wave_cycles.iter().all(|spread| spread.count > 0) {
        over_waves(screen, "cycles a wave", &kernel.wave_cycles);
    }
}

pub(super) fn kernel_details(screen: &mut Screen, kernel: &KernelDiff, all: bool) {
    parts(screen, "Cycles of a dispatch", &kernel.parts, all);
    for found in kernel
        .loops
        .iter()
        .filter(|found| all || found.matters())
        .take(if all { usize::MAX } else { 2 })
    {
        loop_details(screen, found, all);
    }
    for (side, loops) in ["before", "after"]
        .iter()
        .zip(&kernel.unpaired_loops)
        .filter(|(_, loops)| !loops.is_empty())
    {
        let loops: Vec<_> = loops.iter().map(u64::to_string).collect();
        screen.wrapped(
            Style::PLAIN,
            &format!("Loops only {side}: "),
            &loops.join(", "),
        );
    }
    waits(
        screen,
        "Waits outside loops, a wave",
        kernel
            .waits
            .iter()
            .filter(|wait| all || wait.cycles.is_real()),
    );
}

fn over_waves(screen: &mut Screen, what: &str, spreads: &[Spread; 2]) {
    let [before, after] = spreads.map(|it| {
        format!(
            "{} ±{} ({})",
            whole(it.mean),
            whole(it.deviation),
            counted(it.count, "wave", "waves")
        )
    });
    screen.line(Style::PLAIN, &format!("  {before} → {after} {what}"));
}

fn loop_details(screen: &mut Screen, found: &LoopDiff, all: bool) {
    let [before, after] = found.back_edges;
    let [trips, new_trips] = found.trips.map(number);
    let matrix = found
        .matrix_percent
        .map(|share| share.map_or("-".to_owned(), percent));
    let matrix = if found.matrix_percent == [None; 2] {
        String::new()
    } else {
        format!(", matrix unit busy {} → {}", matrix[0], matrix[1])
    };
    screen.heading(
        &format!("Loop {before} → {after}"),
        &format!(": {trips} → {new_trips} trips{matrix}"),
    );
    time(
        screen,
        "cycles an iteration",
        &found.iteration_cycles,
        whole,
    );
    over_waves(screen, "over waves", &found.by_wave);
    let mix = found
        .mix
        .iter()
        .map(|(kind, counts)| (kind, counts.map(number)))
        .filter(|(_, [before, after])| before != after);
    let mix: Vec<_> = mix
        .map(|(kind, [before, after])| format!("{kind} {before} → {after}"))
        .collect();
    screen.wrapped(
        Style::PLAIN,
        "  instructions: ",
        &if mix.is_empty() {
            "the same mix".to_owned()
        } else {
            mix.join(", ")
        },
    );
    parts(screen, "SIMD cycles of an iteration", &found.parts, all);
    let differs = |wait: &&WaitDiff| {
        wait.before.as_ref().map(|site| &site.text) != wait.after.as_ref().map(|site| &site.text)
    };
    waits(
        screen,
        "Waits of an iteration",
        found
            .waits
            .iter()
            .filter(|wait| all || wait.cycles.is_real() || differs(wait)),
    );
}

fn difference(change: &Change) -> String {
    let rise = change.after.round() - change.before.round();
    format!("{}{}", if rise > 0.0 { "+" } else { "" }, whole(rise))
}

/// The parts that moved most.
fn parts(screen: &mut Screen, title: &str, parts: &Parts, all: bool) {
    let busy = parts
        .busy
        .iter()
        .map(|(pipe, change)| (format!("  busy: {pipe}"), change));
    let mut rows: Vec<_> = busy
        .chain(
            parts
                .exposed
                .iter()
                .map(|(cause, change)| (format!("  exposed: {cause}"), change)),
        )
        .collect();
    rows.sort_by_key(|(_, change)| std::cmp::Reverse((change.after - change.before).abs() as u64));
    rows.truncate(if all { usize::MAX } else { 4 });
    let mut table = Table::new(&[title, ">before", ">after", ">change", ""]);
    for (name, change) in &rows {
        table.row([
            name.clone(),
            whole(change.before),
            whole(change.after),
            difference(change),
            mark(change),
        ]);
    }
    if !rows.is_empty() {
        screen.gap();
        screen.rows(&table, |row| style(rows[row].1));
    }
}

fn mark(change: &Change) -> String {
    if change.is_real() { "beyond noise" } else { "" }.to_owned()
}

fn waits<'a>(screen: &mut Screen, title: &str, waits: impl Iterator<Item = &'a WaitDiff>) {
    let waits: Vec<_> = waits.collect();
    let mut table = Table::new(&[title, "", ">before", ">after", ">change", ""]);
    for wait in &waits {
        let named = |site: &Option<Site>, absent: &str| {
            let operands = |site: &Site| site.text.replace("s_waitcnt ", "").replace("s_wait_", "");
            site.as_ref().map_or(absent.to_owned(), |site| {
                format!("{} {}", site.address, operands(site))
            })
        };
        let [before, after] = [
            (&wait.before, wait.cycles.before),
            (&wait.after, wait.cycles.after),
        ]
        .map(|(site, cycles)| site.as_ref().map_or("-".to_owned(), |_| whole(cycles)));
        let from = format!("  {}", named(&wait.before, "(new)"));
        let to = format!("→ {}", named(&wait.after, "(gone)"));
        table.row([
            from,
            to,
            before,
            after,
            difference(&wait.cycles),
            mark(&wait.cycles),
        ]);
    }
    if !waits.is_empty() {
        screen.gap();
        screen.rows(&table, |row| style(&waits[row].cycles));
    }
}

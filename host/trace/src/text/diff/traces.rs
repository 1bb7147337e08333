//! The comparison of a traced kernel: its SIMDs' time, its loops and its waits.

use super::outline::{Block, Tone, table, time_line};
use crate::report::{Change, KernelDiff, LoopDiff, Parts, Site, WaitDiff};
use crate::text::numbers::{number, percent, whole};

/// The loops, and the parts of a time, that fit a screen.
const USUAL_LOOPS: usize = 2;
const USUAL_PARTS: usize = 4;

pub(super) fn details(blocks: &mut Vec<Block>, kernel: &KernelDiff, all: bool) {
    parts(blocks, "Cycles of a traced SIMD", &kernel.parts, all);
    let [before, after] = kernel
        .health
        .map(|side| side.typical.map(|it| (it.counts.waves, it.simds)));
    if kernel.simd_cycles.is_some()
        && let Some(((waves, simds), (new_waves, new_simds))) = before.zip(after)
        && before != after
    {
        let text =
            format!("The traces have {waves} → {new_waves} waves, on {simds} → {new_simds} SIMDs.");
        blocks.push(Block::Line(Tone::Faint, text));
    }
    let loops = kernel.loops.iter().filter(|found| all || found.matters());
    for found in loops.take(if all { usize::MAX } else { USUAL_LOOPS }) {
        loop_details(blocks, found, all);
    }
    for (side, loops) in ["before", "after"].iter().zip(&kernel.unpaired_loops) {
        if !loops.is_empty() {
            let loops = Vec::from_iter(loops.iter().map(u64::to_string));
            blocks.push(Block::Line(
                Tone::Plain,
                format!("Loops only {side}: {}", loops.join(", ")),
            ));
        }
    }
    let outside = kernel
        .waits
        .iter()
        .filter(|wait| all || wait.cycles.is_real());
    waits(blocks, "Waits outside loops, a wave", outside);
}

fn loop_details(blocks: &mut Vec<Block>, found: &LoopDiff, all: bool) {
    let [before, after] = found.back_edges;
    let [trips, new_trips] = found.trips.map(number);
    let mut note = format!(": {trips} → {new_trips} trips");
    if found.matrix_percent != [None; 2] {
        let [before, after] = found
            .matrix_percent
            .map(|share| share.map_or("-".to_owned(), percent));
        note += &format!(", matrix unit busy {before} → {after}");
    }
    blocks.push(Block::Heading(format!("Loop {before} → {after}"), note));

    let iteration = &found.iteration_cycles;
    if let Some(work) = &found.work {
        let [before, after] = [iteration.before, iteration.after].map(whole);
        let times = number(work.instructions[1] / work.instructions[0]);
        let text = format!(
            "{before} → {after} cycles an iteration, for {times} times the {} instructions",
            work.unit
        );
        blocks.push(Block::Line(Tone::Plain, text));
        blocks.push(time_line(&work.cycles, "cycles for each", "", number));
    } else {
        blocks.push(time_line(iteration, "cycles an iteration", "", whole));
    }

    let mut mix = Vec::new();
    for (kind, counts) in &found.mix {
        let [before, after] = counts.map(number);
        if before != after {
            mix.push(format!("{kind} {before} → {after}"));
        }
    }
    let mix = if mix.is_empty() {
        "the same mix".to_owned()
    } else {
        mix.join(", ")
    };
    blocks.push(Block::Line(Tone::Plain, format!("instructions: {mix}")));

    // The parts and waits of unlike iterations differ by their work alone.
    if found.work.is_some() && !all {
        return;
    }
    parts(blocks, "SIMD cycles of an iteration", &found.parts, all);
    let differs = |wait: &WaitDiff| {
        wait.before.as_ref().map(|site| &site.text) != wait.after.as_ref().map(|site| &site.text)
    };
    let notable = found
        .waits
        .iter()
        .filter(|wait| all || wait.cycles.is_real() || differs(wait));
    waits(blocks, "Waits of an iteration", notable);
}

fn difference(change: &Change) -> String {
    let rise = change.after.round() - change.before.round();
    format!("{}{}", if rise > 0.0 { "+" } else { "" }, whole(rise))
}

fn mark(change: &Change) -> String {
    if change.is_real() { "beyond noise" } else { "" }.to_owned()
}

/// The parts that moved most.
fn parts(blocks: &mut Vec<Block>, title: &'static str, parts: &Parts, all: bool) {
    let busy = parts
        .busy
        .iter()
        .map(|(pipe, change)| (format!("busy: {pipe}"), change));
    let exposed = parts
        .exposed
        .iter()
        .map(|(cause, change)| (format!("exposed: {cause}"), change));
    let mut moved = Vec::from_iter(busy.chain(exposed));
    moved.sort_by_key(|(_, change)| std::cmp::Reverse((change.after - change.before).abs() as u64));
    moved.truncate(if all { usize::MAX } else { USUAL_PARTS });
    let mut rows = Vec::new();
    for (name, change) in moved {
        let cells = vec![
            name,
            whole(change.before),
            whole(change.after),
            difference(change),
            mark(change),
        ];
        rows.push((Tone::of(change), cells));
    }
    table(blocks, &[title, ">before", ">after", ">change", ""], rows);
}

fn wait_name(site: &Site) -> String {
    let operands = site.text.replace("s_waitcnt ", "").replace("s_wait_", "");
    format!("{} {operands}", site.address)
}

fn waits<'a>(
    blocks: &mut Vec<Block>,
    title: &'static str,
    waits: impl Iterator<Item = &'a WaitDiff>,
) {
    let mut rows = Vec::new();
    for wait in waits {
        let (before, after) = (wait.before.as_ref(), wait.after.as_ref());
        let cells = vec![
            before.map_or("(new)".to_owned(), wait_name),
            format!("→ {}", after.map_or("(gone)".to_owned(), wait_name)),
            before.map_or("-".to_owned(), |_| whole(wait.cycles.before)),
            after.map_or("-".to_owned(), |_| whole(wait.cycles.after)),
            difference(&wait.cycles),
            mark(&wait.cycles),
        ];
        rows.push((Tone::of(&wait.cycles), cells));
    }
    table(
        blocks,
        &[title, "", ">before", ">after", ">change", ""],
        rows,
    );
}

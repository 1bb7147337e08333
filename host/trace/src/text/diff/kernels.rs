//! A kernel's time, work and code, and the list of all kernels.

use super::outline::{Block, Sheet, Tone, noise, signed, table, time_line, unchanged};
use crate::report::counters::words::{bytes, rate};
use crate::report::{
    Basis, Disturbance, FigureUnit, KernelDiff, NoiseSource, Outcome, TimeDiff, Verdict,
};
use crate::text::marks::NO_NAME;
use crate::text::names::distinct_labels;
use crate::text::numbers::{counted, grouped, number, percent, whole};
use crate::text::screen::WIDTH;
use crate::text::times::duration;
use wavetap_host::text::shortened;

/// The width of a name in the list of kernels.
const NAME_WIDTH: usize = 36;

fn name(row: &TimeDiff, side: usize) -> &str {
    row.names[side].as_deref().unwrap_or(NO_NAME)
}

fn time(row: &TimeDiff, value: f64) -> String {
    match row.basis {
        Some(Basis::Cycles) => format!("{} cyc", whole(value)),
        _ => duration(value),
    }
}

fn outcome(row: &TimeDiff) -> &'static str {
    let is_slower = row
        .cost()
        .is_some_and(|cost| cost.verdict == Verdict::Higher);
    let is_other_work = row.work.is_some_and(|work| work.differs);
    match row.outcome {
        Outcome::Better => "faster",
        Outcome::Same if is_slower => "within limit",
        Outcome::Same => row.time.as_ref().map_or("no change", unchanged),
        Outcome::Worse if is_other_work => "WORSE a unit",
        Outcome::Worse => "WORSE",
        Outcome::CannotTell if is_other_work => "other work",
        Outcome::CannotTell => "cannot tell",
    }
}

pub(super) fn list(blocks: &mut Vec<Block>, rows: &[TimeDiff]) {
    let names = Vec::from_iter(rows.iter().map(|row| name(row, 1)));
    let mut lines = Vec::new();
    for (row, label) in rows.iter().zip(distinct_labels(&names, NAME_WIDTH)) {
        let share = row.percent[1].map_or("-".to_owned(), percent);
        let mut cells = vec![label, share];
        match &row.time {
            Some(change) if change.verdict == Verdict::Unknown => {
                cells.extend([time(row, change.before), time(row, change.after)]);
            }
            Some(change) => {
                cells.extend([time(row, change.before), time(row, change.after)]);
                cells.extend([signed(change), noise(change)]);
            }
            None => {}
        }
        cells.resize(6, "-".to_owned());
        cells.push(outcome(row).to_owned());
        lines.push((Tone::of_outcome(row.outcome), cells));
    }
    let variants = rows.iter().map(|row| row.variants[1].clone());
    blocks.push(Block::Table(Sheet {
        headings: vec![
            "Kernel", ">share", ">before", ">after", ">change", ">noise", "",
        ],
        rows: lines,
        notes: variants
            .enumerate()
            .filter_map(|(place, variant)| Some((place, variant?)))
            .collect(),
    }));
}

pub(super) fn title(row: &TimeDiff) -> String {
    let [before, after] = [0, 1].map(|side| name(row, side));
    if before == after {
        return shortened(before, WIDTH);
    }
    let half = WIDTH / 2 - 2;
    format!("{} → {}", shortened(before, half), shortened(after, half))
}

/// The lines under a title: what tells the kernel from its namesakes, and what disturbed it.
pub(super) fn marks(
    blocks: &mut Vec<Block>,
    row: &TimeDiff,
    disturbed: Option<&[Vec<Disturbance>; 2]>,
) {
    let [before, after] = row
        .variants
        .each_ref()
        .map(|variant| variant.as_deref().unwrap_or("the only one"));
    if before != after {
        blocks.push(Block::Line(Tone::Faint, format!("{before} → {after}")));
    } else if row.variants[0].is_some() {
        blocks.push(Block::Line(Tone::Faint, before.to_owned()));
    }
    for (side, reasons) in ["before", "after"]
        .iter()
        .zip(disturbed.into_iter().flatten())
    {
        if !reasons.is_empty() {
            let reasons = Vec::from_iter(reasons.iter().map(ToString::to_string));
            blocks.push(Block::Line(
                Tone::Bad,
                format!("DISTURBED {side}: {}", reasons.join("; ")),
            ));
        }
    }
}

fn noise_source(row: &TimeDiff) -> String {
    let [before, after] = row.launches;
    match row.noise_from {
        Some(NoiseSource::Engines) => " over engines".to_owned(),
        _ if before != after => format!("; {} → {} launches", grouped(before), grouped(after)),
        _ => format!("; {} each", counted(before, "launch", "launches")),
    }
}

/// The lines on a kernel's time, work, code and limiter.
pub(super) fn facts(blocks: &mut Vec<Block>, row: &TimeDiff, traced: Option<&KernelDiff>) {
    let (show, unit): (fn(f64) -> String, _) = match row.basis {
        Some(Basis::Cycles) => (whole, "cycles "),
        _ => (duration, ""),
    };
    let other_work = row.work.and_then(|work| Some((work, work.cost?)));
    match (row.time, other_work) {
        (Some(change), Some((work, cost))) => {
            let text = format!(
                "{} → {} {unit}a launch, for different work: {} times the {}",
                show(change.before),
                show(change.after),
                number(work.ratio),
                work.unit
            );
            blocks.push(Block::Line(Tone::Note, text));
            // The size of a launch does not say how much each work-item does, so it cannot show a gain.
            if !work.unit.is_launch_size() || cost.verdict == Verdict::Higher {
                blocks.push(time_line(
                    &cost,
                    &format!("{unit}for the same work"),
                    "",
                    show,
                ));
            }
        }
        (Some(change), None) => blocks.push(time_line(
            &change,
            &format!("{unit}a launch"),
            &noise_source(row),
            show,
        )),
        (None, _) => {}
    }
    if let Some(kernel) = traced {
        if row.basis != Some(Basis::Cycles) && kernel.cycles.verdict != Verdict::Unknown {
            let [before, after] = [kernel.cycles.before, kernel.cycles.after].map(whole);
            let text = format!(
                "{before} → {after} cycles in the traces ({})",
                signed(&kernel.cycles)
            );
            blocks.push(Block::Line(Tone::Plain, text));
        }
        for (side, health) in ["before", "after"].iter().zip(&kernel.health) {
            if health.cut_off {
                let text = format!("CUT OFF {side}: the trace ends while waves still run");
                blocks.push(Block::Line(Tone::Note, text));
            }
        }
    }

    let mut sentences = Vec::new();
    match row.code_changed {
        Some(true) => sentences.push("The code changed.".to_owned()),
        Some(false) => sentences.push("The code is the same.".to_owned()),
        None => {}
    }
    if let Some(work) = row
        .work
        .filter(|work| !work.differs && !work.unit.is_launch_size())
    {
        let about = if work.ratio == 1.0 { "" } else { "about " };
        sentences.push(format!("It has {about}as many {}.", work.unit));
    }
    match row.limiters {
        [Some(before), Some(after)] if before != after => {
            sentences.push(format!(
                "It was limited by {before}, and now is by {after}."
            ));
        }
        [Some(_), Some(after)] => sentences.push(format!("It is still limited by {after}.")),
        _ => {}
    }
    if !sentences.is_empty() {
        blocks.push(Block::Line(Tone::Plain, sentences.join(" ")));
    }
}

pub(super) fn figures(blocks: &mut Vec<Block>, row: &TimeDiff) {
    let mut rows = Vec::new();
    for figure in &row.figures {
        let [before, after] = [figure.before, figure.after].map(|value| match figure.unit {
            FigureUnit::Count => number(value),
            FigureUnit::Percent => percent(value),
            FigureUnit::Bytes => bytes(value),
            FigureUnit::BytesPerSecond => rate(value, "B"),
        });
        rows.push((Tone::Plain, vec![figure.name.clone(), before, after]));
    }
    table(blocks, &["What moved", ">before", ">after"], rows);
}

//! The screen of one kernel's counters: the verdict, the units against their peaks, and the advice.

use crate::report::counters::words::{bytes, operation_unit, rate};
use crate::report::{
    CounterAnswer, Figure, KernelCounters, Operations, Peak, Shape, Unit, UnitLoad,
};
use crate::text::numbers::{bar, number};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;
use wavetap_host::text::shell_word;

/// The cells of a unit's bar at 100%.
const BAR_CELLS: usize = 16;

/// Whether the counters gave any conclusion. A few counters that were picked by hand may not.
pub(super) fn has_answer(answer: &CounterAnswer) -> bool {
    answer.counted_limiter.is_some() || !answer.units.is_empty()
}

pub(super) fn verdict(screen: &mut Screen, answer: &CounterAnswer) {
    let style = if answer.limiter.is_some() {
        Style::BOLD
    } else {
        Style::PLAIN
    };
    screen.wrapped(style, "  ", &answer.verdict);
}

/// The words after a value that rests on fewer launches than the kernel has.
pub(super) fn basis(launches: u64, kernel: &KernelCounters) -> String {
    if (1..kernel.dispatches).contains(&launches) {
        format!(" (from {launches} of {})", kernel.dispatches)
    } else {
        String::new()
    }
}

fn against(per_second: f64, peak: Option<Peak>, unit: &str) -> String {
    let mut text = rate(per_second, unit);
    if let Some(peak) = peak {
        text += &format!(" of {}", rate(peak.per_second, unit));
        if peak.is_measured {
            text += " measured";
        }
    }
    text
}

fn operation_rate(operations: &Operations) -> Option<String> {
    let unit = operation_unit(operations.number_type);
    let rate = against(operations.per_second?, operations.peak, unit);
    Some(format!("{} {rate}", operations.number_type))
}

fn unit_rate(load: &UnitLoad, answer: &CounterAnswer) -> Option<String> {
    if let Some(moved) = load.bytes_per_second {
        let counted = match (load.is_lower_bound, answer.read_bytes) {
            (false, _) => "",
            (true, Some(_)) => ", in reads alone",
            (true, None) => ", in writes alone",
        };
        return Some(against(moved, load.peak, "B") + counted);
    }
    operation_rate(answer.operations.iter().find(|it| it.unit == load.unit)?)
}

/// Adds the busiest units' loads and the bytes as one sentence.
pub(super) fn units_in_brief(screen: &mut Screen, answer: &CounterAnswer) {
    let loads = answer
        .units
        .iter()
        .take(4)
        .map(|load| format!("{} {:.0}%", load.unit, load.percent));
    let mut text = Vec::from_iter(loads).join(", ");
    for (size, verb) in [
        (answer.read_bytes, "read"),
        (answer.written_bytes, "written"),
    ] {
        if let Some(size) = size {
            text += &format!("; {} {verb}", bytes(size as f64));
        }
    }
    if !answer.units.is_empty() {
        screen.wrapped(Style::PLAIN, "  Of peak: ", &text);
    }
}

pub(super) fn units(screen: &mut Screen, kernel: &KernelCounters) {
    let answer = &kernel.answer;
    if answer.units.is_empty() {
        return;
    }
    let gpu = answer.gpu.as_ref().map(|gpu| {
        let assumed = if gpu.clock_is_measured {
            ""
        } else {
            ", assumed"
        };
        format!(
            "{}, {} CUs, {} MHz{assumed}",
            gpu.product,
            gpu.compute_units,
            number(gpu.clock_mhz)
        )
    });
    let mut table = Table::new(&["  unit", ">of peak", "", &gpu.unwrap_or_default()]);
    for load in &answer.units {
        let note = unit_rate(load, answer).unwrap_or_default() + &basis(load.launches, kernel);
        table.row([
            format!("  {}", load.unit),
            format!("{:.0}%", load.percent),
            format!("{:BAR_CELLS$}", bar(load.percent, BAR_CELLS)),
            note.trim_start().to_owned(),
        ]);
    }
    screen.rows(&table, |_| Style::PLAIN);
}

/// A figure, and its words for a value.
type Phrase = (Option<Figure>, fn(f64) -> String);

/// Adds a line of the figures that are known, with the launches that they rest on.
fn line(
    screen: &mut Screen,
    kernel: &KernelCounters,
    title: &str,
    phrases: &[Phrase],
    more: Option<String>,
) {
    let known = || {
        phrases
            .iter()
            .filter_map(|(figure, words)| Some(((*figure)?, words)))
    };
    let is_uniform = known()
        .zip(known().skip(1))
        .all(|(a, b)| a.0.launches == b.0.launches);
    let mut parts = Vec::new();
    for (figure, words) in known() {
        let own_basis = if is_uniform {
            String::new()
        } else {
            basis(figure.launches, kernel)
        };
        parts.push(words(figure.value) + &own_basis);
    }
    if let Some((first, _)) = known().next().filter(|_| is_uniform)
        && let Some(last) = parts.last_mut()
    {
        *last += &basis(first.launches, kernel);
    }
    parts.extend(more);
    if !parts.is_empty() {
        screen.wrapped(Style::PLAIN, &format!("  {title:8}"), &parts.join("; "));
    }
}

/// The rate of the known bytes, if no peak is known to set it against.
fn rate_without_peak(kernel: &KernelCounters) -> Option<String> {
    let answer = &kernel.answer;
    let is_invalid = answer.invalid.contains_key(&Unit::Memory.to_string());
    if answer.load(Unit::Memory).is_some() || is_invalid || kernel.nanoseconds.count == 0 {
        return None;
    }
    let known = [answer.read_bytes, answer.written_bytes]
        .into_iter()
        .flatten();
    let moved = known.reduce(u64::saturating_add)?;
    Some(rate(moved as f64 / kernel.nanoseconds.mean * 1e9, "B"))
}

/// Adds the kernel's sizes and resources, and the waves that they allow.
pub(super) fn launch(screen: &mut Screen, kernel: &KernelCounters) {
    let shape = Shape {
        gpu: None,
        sgprs: None,
        ..kernel.shape.clone()
    };
    let mut text = shape.to_string();
    if let Some(resource) = kernel.answer.occupancy_limited_by.first() {
        let waves = number(kernel.answer.occupancy_limits[resource]);
        text += &format!("; {waves} waves fit a SIMD ({resource})");
    }
    if !text.is_empty() {
        screen.wrapped(Style::PLAIN, "  Launch  ", &text);
    }
}

pub(super) fn figures(screen: &mut Screen, kernel: &KernelCounters) {
    let answer = &kernel.answer;
    let it = &answer.figures;
    let memory: [Phrase; 2] = [
        (it.read_bytes, |size| format!("{} read", bytes(size))),
        (it.written_bytes, |size| format!("{} written", bytes(size))),
    ];
    let intensity = answer
        .operations
        .iter()
        .find(|it| it.number_type != "i32")
        .and_then(|most| {
            let unit = operation_unit(most.number_type);
            Some(format!(
                "{} {} {unit}s a byte",
                number(most.per_byte?),
                most.number_type
            ))
        });
    line(
        screen,
        kernel,
        "Memory",
        &memory,
        rate_without_peak(kernel).or(intensity),
    );
    let caches: [Phrase; 4] = [
        (it.l1_hit_percent, |share| format!("L1 hits {share:.1}%")),
        (it.l2_hit_percent, |share| format!("L2 hits {share:.1}%")),
        (it.coalescing_percent, |share| {
            format!("coalescing {share:.0}%")
        }),
        (it.memory_pipe_percent, |share| {
            format!("pipe busy or stalled {share:.0}%")
        }),
    ];
    line(screen, kernel, "Caches", &caches, None);
    let lds: [Phrase; 2] = [
        (it.bank_conflict_percent, |share| {
            format!("bank conflicts take {share:.0}% of its time")
        }),
        (it.bank_conflict_cycles, |cycles| {
            format!(
                "conflicts add {} to an instruction's cycles",
                number(cycles)
            )
        }),
    ];
    line(screen, kernel, "LDS", &lds, None);
    let waves: [Phrase; 3] = [
        (it.waves_per_simd, |waves| {
            format!("{} on a SIMD", number(waves))
        }),
        (it.waiting_percent, |share| format!("waiting {share:.0}%")),
        (it.active_lanes_percent, |share| {
            format!("lanes enabled {share:.0}%")
        }),
    ];
    line(screen, kernel, "Waves", &waves, None);
    let balance: [Phrase; 3] = [
        (it.resident_percent, |share| {
            format!("CUs in use {share:.0}% of the time")
        }),
        (it.xcc_imbalance, |ratio| {
            format!("busiest XCC {ratio:.2}× mean")
        }),
        (it.channel_imbalance, |ratio| {
            format!("busiest L2 channel {ratio:.2}× mean")
        }),
    ];
    line(screen, kernel, "Balance", &balance, None);
}

pub(super) fn findings(screen: &mut Screen, answer: &CounterAnswer) {
    for (finding, rank) in answer.findings.iter().zip(1..) {
        let text = if answer.verdict.contains(&finding.evidence) {
            format!("{}.", finding.title)
        } else {
            format!("{}: {}.", finding.title, finding.evidence)
        };
        screen.wrapped(Style::PLAIN, &format!("  {rank}. "), &text);
        screen.wrapped(Style::FAINT, "     ", &finding.advice);
    }
}

/// Adds the names that are invalid, by their reason.
pub(super) fn invalid(screen: &mut Screen, answer: &CounterAnswer) {
    const MAX_NAMES: usize = 6;
    let mut by_reason = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (name, reason) in &answer.invalid {
        by_reason.entry(reason).or_default().push(name.as_str());
    }
    for (reason, names) in by_reason {
        let mut list = names[..names.len().min(MAX_NAMES)].join(", ");
        if names.len() > MAX_NAMES {
            list += &format!(" and {} more", names.len() - MAX_NAMES);
        }
        screen.wrapped(
            Style::BAD,
            "  INVALID: ",
            &format!("{list}, because {reason}."),
        );
    }
}

/// Adds the counters that are missing, if they are few, and the line that would collect what they are for.
pub(super) fn missing(screen: &mut Screen, answer: &CounterAnswer) {
    const MAX_NAMES: usize = 4;
    if (1..=MAX_NAMES).contains(&answer.missing_counters.len()) {
        screen.wrapped(
            Style::FAINT,
            "  Not counted: ",
            &answer.missing_counters.join(", "),
        );
    }
    let lead = if answer.counted_limiter.is_some() {
        "For the rest"
    } else {
        "For a verdict"
    };
    to_record(screen, &format!("  {lead}"), &answer.to_record);
}

/// Adds the line that would collect `counters`, after `lead`. It is never wrapped, so that it can be pasted.
fn to_record(screen: &mut Screen, lead: &str, counters: &[String]) {
    if counters.is_empty() {
        return;
    }
    let names = Vec::from_iter(counters.iter().map(|name| shell_word(name.as_ref()))).join(" ");
    let text = match screen.hints.record_counters {
        "" => format!("{lead}: {names}"),
        command => format!("{lead}: {command} {names} -- PROGRAM"),
    };
    screen.parts(&[(Style::FAINT, &text)]);
}

pub(super) fn user_metrics(screen: &mut Screen, indent: &str, kernel: &KernelCounters) {
    for metric in &kernel.answer.user_metrics {
        let value = match metric.value {
            Some(value) => number(value),
            None if metric.to_record.is_empty() => "undefined".to_owned(),
            None => "not counted".to_owned(),
        };
        let unit = metric
            .value
            .and(metric.unit.as_ref())
            .map_or(String::new(), |unit| format!(" {unit}"));
        let basis = basis(metric.launches, kernel);
        screen.wrapped(
            Style::PLAIN,
            indent,
            &format!("{} = {value}{unit}{basis}", metric.name),
        );
        to_record(screen, &format!("{indent}  To get it"), &metric.to_record);
    }
}

/// Adds every kind of arithmetic, and every metric.
pub(super) fn metrics(screen: &mut Screen, kernel: &KernelCounters) {
    for operations in &kernel.answer.operations {
        let rate = operation_rate(operations).unwrap_or_else(|| operations.number_type.to_owned());
        let (count, basis) = (number(operations.count), basis(operations.launches, kernel));
        screen.line(
            Style::PLAIN,
            &format!("  {} {rate}: {count} operations{basis}", operations.unit),
        );
    }
    let mut table = Table::new(&["  metric", ">value", "unit"]);
    let derived = kernel.answer.metrics.iter();
    let derived: Vec<_> = derived
        .filter(|(name, _)| !kernel.values.contains_key(*name))
        .collect();
    for (name, metric) in &derived {
        table.row([
            format!("  {name}{}", basis(metric.launches, kernel)),
            number(metric.value),
            metric.unit.clone().unwrap_or_default(),
        ]);
    }
    if !derived.is_empty() {
        screen.rows(&table, |_| Style::PLAIN);
    }
}

//! The sections about PC samples.

use super::Extent;
use super::names::distinct_labels;
use super::numbers::{counted, grouped, number, percent};
use super::screen::{Screen, Style};
use super::table::Table;
use crate::hints::hinted;
use crate::report::{
    KernelSamples, Report, SampleCost, SampleShare, SampleTotals, SampledInstruction, TraceCheck,
};
use wavetap_core::sampling::Method;

const UNNAMED: &str = "(kernels without names)";
const NAME_WIDTH: usize = 48;
const LEGEND: &str =
    "Shares are of the waves' time, hidden by other waves or not; ± holds 19 times in 20.";
const HOST_TRAP_NOTE: &str = "Host-trap samples can be two instructions off. They have no reasons, so causes come from the code.";
const AFTER_WAITS_NOTE: &str =
    "On this GPU a waiting wave is sampled at the instruction after its wait.";
const NO_ADDRESS_NOTE: &str = "A CSV file has no addresses, so equal instructions on one source line, or without \
     one, count as one, and loops are unknown. rocprofv3's JSON has them.";

/// A percentage with its error.
pub(super) fn share(share: &SampleShare) -> String {
    format!("{} ±{:.1}", percent(share.percent), share.error_percent)
}

fn is_host_trap(kernel: &KernelSamples) -> bool {
    kernel.method == Method::HostTrap.name()
}

/// Adds the sampled kernels, and the first of them in detail.
pub(super) fn sections(screen: &mut Screen, report: &Report, extent: Extent) {
    let Some(totals) = &report.samples_total else {
        return;
    };
    screen.heading(
        "PC samples",
        &format!(": {}", summary(totals, &report.samples)),
    );
    let Some(first) = report.samples.first() else {
        return;
    };
    if first.listing.is_empty() && report.samples.len() > 1 {
        kernels(screen, report, extent);
    }
    kernel(screen, first, report.dispatches.is_empty(), extent);
    screen.gap();
    screen.line(Style::FAINT, LEGEND);
    if is_host_trap(first) {
        screen.line(Style::FAINT, HOST_TRAP_NOTE);
    }
    if first.lands_after_waits {
        screen.line(Style::NOTE, AFTER_WAITS_NOTE);
    }
    if !first.has_addresses {
        screen.wrapped(Style::FAINT, "", NO_ADDRESS_NOTE);
    }
}

fn summary(totals: &SampleTotals, kernels: &[KernelSamples]) -> String {
    let mut parts = vec![grouped(totals.count)];
    if let Some(first) = kernels.first()
        && kernels
            .iter()
            .all(|it| (it.method, it.interval) == (first.method, first.interval))
    {
        let (name, method) = if is_host_trap(first) {
            ("host trap", Method::HostTrap)
        } else {
            ("stochastic", Method::Stochastic)
        };
        parts.push(name.to_owned());
        parts.extend(
            first
                .interval
                .map(|it| format!("every {} {}", grouped(it), method.unit())),
        );
    }
    for (count, fate) in [(totals.lost, "lost"), (totals.invalid, "invalid")] {
        if let Some(count @ 1..) = count {
            parts.push(format!("{} more {fate}", grouped(count)));
        }
    }
    parts.join(", ")
}

fn kernels(screen: &mut Screen, report: &Report, extent: Extent) {
    let shown = extent.first(&report.samples, 5);
    let names = Vec::from_iter(shown.iter().map(|it| it.name.as_deref().unwrap_or(UNNAMED)));
    let mut table = Table::new(&[">Samples", ">share", "largest stall", "kernel"]);
    for (kernel, mut label) in shown.iter().zip(distinct_labels(&names, NAME_WIDTH)) {
        let stalls = kernel.stalls.iter();
        let largest = stalls.max_by_key(|(_, share)| share.count);
        if let Some(variant) = &kernel.variant {
            label = format!("{label} [{variant}]");
        }
        table.row([
            grouped(kernel.share.count),
            share(&kernel.share),
            largest.map_or(String::new(), |(cause, it)| {
                format!("{cause} {:.0}%", it.percent)
            }),
            label,
        ]);
    }
    screen.table_with_text(&table);
    let omitted = report.omitted.get("samples").copied().unwrap_or(0);
    if let more @ 1.. = (report.samples.len() - shown.len()) as u64 + omitted {
        let text = format!("  and {}", counted(more, "more kernel", "more kernels"));
        screen.line(Style::FAINT, &hinted(&text, screen.hints.more_kernels));
    }
}

/// Beside a trace, which has said most of it, the lists are shorter.
fn kernel(screen: &mut Screen, kernel: &KernelSamples, stands_alone: bool, extent: Extent) {
    screen.gap();
    let variant = kernel
        .variant
        .as_ref()
        .map_or(String::new(), |it| format!(" [{it}]"));
    match &kernel.name {
        Some(name) => screen.line(Style::BOLD, &format!("{name}{variant}")),
        None => screen.line(
            Style::BOLD,
            "Kernels without names: no kernel trace has their dispatches",
        ),
    }
    overview(screen, kernel);
    if !kernel.listing.is_empty() {
        return instructions(screen, &kernel.listing);
    }
    let usual = if stands_alone { 8 } else { 3 };
    loops(screen, kernel, extent);
    instructions(screen, extent.first(&kernel.hotspots, usual));
    let lines = extent.first(&kernel.source_lines, usual.min(5));
    let mut table = cost_table("source line", "");
    for line in lines {
        let text = line.text.clone().unwrap_or_default();
        table.row(
            cost_cells(&line.cost)
                .into_iter()
                .chain([file_and_line(&line.source), text]),
        );
    }
    if !lines.is_empty() {
        screen.table_with_text(&table);
    }
}

fn overview(screen: &mut Screen, kernel: &KernelSamples) {
    let mut facts = vec![counted(kernel.share.count, "sample", "samples")];
    if let Some(units) = &kernel.units {
        facts.push(format!(
            "on {} with {} to {} each",
            counted(units.count, "compute unit", "compute units"),
            grouped(units.min),
            grouped(units.max)
        ));
    }
    facts.extend(
        kernel
            .waves_per_unit
            .map(|it| format!("waves on a unit: {}", number(it))),
    );
    facts.extend(
        kernel
            .active_lanes
            .map(|it| format!("{} active lanes", number(it))),
    );
    screen.wrapped(Style::PLAIN, "  ", &facts.join(", "));

    let mut stalls = Vec::from_iter(&kernel.stalls);
    stalls.sort_by_key(|(_, it)| std::cmp::Reverse(it.count));
    let issued = kernel
        .issued
        .iter()
        .map(|it| format!("issuing {}", share(it)));
    let stalls = stalls
        .iter()
        .map(|(cause, it)| format!("{cause} {}", share(it)));
    let states = Vec::from_iter(issued.chain(stalls));
    if !states.is_empty() {
        let lead = if is_host_trap(kernel) {
            "  Waiting: "
        } else {
            "  Waves: "
        };
        screen.wrapped(Style::PLAIN, lead, &states.join(", "));
    }
    if let Some(check) = &kernel.traced {
        trace_check(screen, check);
    }
}

fn trace_check(screen: &mut Screen, check: &TraceCheck) {
    let (style, verdict) = match check.typical {
        Some(true) => (Style::GOOD, "The traced compute unit is typical"),
        Some(false) => (Style::NOTE, "The traced compute unit is not typical"),
        None => (
            Style::PLAIN,
            "The samples cannot tell whether the traced compute unit is typical",
        ),
    };
    let place = check
        .site
        .as_ref()
        .map_or("waits and barriers".to_owned(), |site| site.brief());
    let text = format!(
        "{verdict}: its waves spent {} at {place}, and the sampled ones {}.",
        percent(check.traced_percent),
        share(&check.sampled)
    );
    screen.wrapped(style, "  ", &text);
}

fn file_and_line(source: &str) -> String {
    source
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(source)
        .to_owned()
}

fn cost_table(place: &str, text: &str) -> Table {
    Table::new(&[">Samples", "mostly", ">lanes", place, text])
}

fn cost_cells(cost: &SampleCost) -> [String; 3] {
    if cost.share.count == 0 {
        return Default::default();
    }
    let state = match (cost.cause, cost.issued) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(_)) => "issuing".to_owned(),
        (None, None) => String::new(),
    };
    let lanes = cost
        .active_lanes
        .map_or("-".to_owned(), |lanes| format!("{lanes:.0}"));
    [share(&cost.share), state, lanes]
}

fn loops(screen: &mut Screen, kernel: &KernelSamples, extent: Extent) {
    const LEAST_PERCENT: f64 = 5.0;
    let hot = kernel.loops.iter().take(3);
    let hot = hot.take_while(|it| it.cost.share.percent >= LEAST_PERCENT);
    let loops = extent.first(&kernel.loops, hot.count());
    let mut table = cost_table("loop", "");
    for found in loops {
        let parent = found
            .parent
            .map_or(String::new(), |parent| format!(" in {parent}"));
        let name = format!("{}{parent}", found.back_edge);
        let source = found
            .source
            .as_deref()
            .map(file_and_line)
            .unwrap_or_default();
        table.row(cost_cells(&found.cost).into_iter().chain([name, source]));
    }
    if !loops.is_empty() {
        screen.table_with_text(&table);
    }
}

fn instructions(screen: &mut Screen, instructions: &[SampledInstruction]) {
    let has_addresses = instructions.iter().any(|it| it.address.is_some());
    let has_source = instructions.iter().any(|it| it.source.is_some());
    let heading = match (has_addresses, has_source) {
        (true, _) => ">address",
        (false, true) => "on line",
        (false, false) => "",
    };
    let mut table = cost_table(heading, "instruction");
    for instruction in instructions {
        let place = match instruction.address {
            Some(address) => address.to_string(),
            None => instruction
                .source
                .as_deref()
                .map(file_and_line)
                .unwrap_or_default(),
        };
        let text = match instruction.awaited.first() {
            Some(access) if instruction.text.starts_with("s_wait") => {
                format!("{} for {}", instruction.text, access.brief())
            }
            Some(access) => format!("{} after waiting for {}", instruction.text, access.brief()),
            None => instruction.text.clone(),
        };
        table.row(
            cost_cells(&instruction.cost)
                .into_iter()
                .chain([place, text]),
        );
    }
    screen.table_with_text(&table);
}

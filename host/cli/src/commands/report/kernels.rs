//! The sections with an entry for each kernel.

use super::Extent;
use super::details::main_causes;
use super::overview::{NO_NAME, disturbed};
use crate::screen::{Screen, Style, WIDTH, counted as count, number, percent, whole};
use crate::table::{Table, grouped};
use std::collections::BTreeSet;
use wavetap_host::text::shortened;
use wavetap_trace::report::{Disturbance, KernelCounters, Ranks, Report, Spread};

fn ranks(screen: &mut Screen, lead: &str, ranks: &Ranks, amount: impl Fn(f64) -> String) {
    let Ranks {
        spread,
        fastest,
        slowest,
        ..
    } = ranks;
    let (least, most, what) = (
        amount(spread.min),
        amount(spread.max),
        if fastest.starts_with("rank") {
            "ranks"
        } else {
            "processes"
        },
    );
    let above = percent(100.0 * (spread.max / spread.mean.max(f64::MIN_POSITIVE) - 1.0).max(0.0));
    let text = format!(
        "over {} {what}: from {least} ({fastest}) to {most} ({slowest}), {above} above the mean",
        spread.count
    );
    screen.wrapped(Style::PLAIN, lead, &text);
}

/// The lines under a kernel's row: what tells it from its namesakes, and what disturbed it.
fn marks(
    screen: &mut Screen,
    indent: &str,
    variant: Option<&str>,
    first_dispatch: u64,
    reasons: &[Disturbance],
) {
    if let Some(variant) = variant {
        let text = format!("{variant}; first in dispatch {first_dispatch}");
        screen.wrapped(Style::FAINT, indent, &text);
    }
    disturbed(screen, &format!("{indent}DISTURBED: "), reasons);
}

fn counted_marks(screen: &mut Screen, indent: &str, kernel: &KernelCounters) {
    let variant = kernel.variant.as_deref();
    marks(
        screen,
        indent,
        variant,
        kernel.first_dispatch,
        &kernel.disturbed,
    );
}

fn more(screen: &mut Screen, count: u64) {
    if count > 0 {
        screen.line(
            Style::FAINT,
            &format!(
                "  and {} more; choose with --kernel TEXT, or raise --top",
                grouped(count)
            ),
        );
    }
}

fn left_out(report: &Report, list: &str, unshown: usize) -> u64 {
    report.omitted.get(list).copied().unwrap_or(0) + unshown as u64
}

pub(super) fn traced(screen: &mut Screen, report: &Report, extent: Extent) {
    let shown = extent.first(&report.kernels, 4);
    let mut table = Table::new(&[
        "Kernel",
        ">dispatches",
        ">cycles each",
        ">busy",
        "exposed most by",
    ]);
    for kernel in shown {
        let (cycles, time) = (&kernel.cycles, &kernel.time);
        let spread = if cycles.count > 1 {
            format!(" ±{}", whole(cycles.deviation))
        } else {
            String::new()
        };
        let name = format!(
            "  {}",
            shortened(kernel.name.as_deref().unwrap_or(NO_NAME), 34)
        );
        let busy = if time.cycles > 0 {
            percent(time.percent(time.busy_cycles()))
        } else {
            "-".to_owned()
        };
        table.row([
            name,
            grouped(cycles.count),
            whole(cycles.mean) + &spread,
            busy,
            main_causes(time, 1),
        ]);
    }
    screen.gap();
    screen.rows_with_notes(&table, |screen, row| {
        let kernel = &shown[row];
        let variant = kernel.variant.as_deref();
        marks(
            screen,
            "    ",
            variant,
            kernel.first_dispatch,
            &kernel.disturbed,
        );
    });
    more(
        screen,
        left_out(report, "kernels", report.kernels.len() - shown.len()),
    );
    for kernel in extent.first(shown, 1) {
        let name = if shown.len() > 1 {
            shortened(kernel.name.as_deref().unwrap_or(NO_NAME), 34) + " "
        } else {
            String::new()
        };
        kernel.ranks.iter().for_each(|spread| {
            ranks(screen, &format!("  {name}"), spread, |cycles| {
                whole(cycles) + " cycles"
            })
        });
    }
}

pub(crate) fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e6 => format!("{} µs", number(nanoseconds / 1e3)),
        _ => format!("{} ms", number(nanoseconds / 1e6)),
    }
}

pub(super) fn counted(screen: &mut Screen, report: &Report, extent: Extent) {
    let beside_trace = !report.dispatches.is_empty() && !extent.all && extent.top.is_none();
    let names = BTreeSet::from_iter(
        report
            .counters
            .iter()
            .flat_map(|kernel| kernel.values.keys()),
    );
    if !beside_trace
        && !extent.all
        && report.counters.len() > 1
        && names
            .iter()
            .map(|name| name.len().max(12) + 2)
            .sum::<usize>()
            <= 44
    {
        return side_by_side(screen, report, &names);
    }
    // Without a trace, as many kernels are shown as fit a screen.
    let lines = report.counters.iter().scan(0, |lines, kernel| {
        *lines += 3 + kernel.values.len();
        *lines += usize::from(kernel.variant.is_some()) + usize::from(!kernel.disturbed.is_empty());
        Some(*lines)
    });
    let shown = extent.first(
        &report.counters,
        if beside_trace {
            1
        } else {
            lines.take_while(|lines| *lines < 40).count().max(1)
        },
    );
    for kernel in shown {
        let time = Some(&kernel.nanoseconds)
            .filter(|time| time.count > 0)
            .map(|time| {
                format!(
                    ", {}{}",
                    duration(time.mean),
                    if time.count > 1 { " each" } else { "" }
                )
            });
        let note = format!(
            ": {}{}",
            count(kernel.dispatches, "counted dispatch", "counted dispatches"),
            time.unwrap_or_default()
        );
        screen.heading(
            &shortened(&kernel.name, WIDTH.saturating_sub(note.len())),
            &note,
        );
        counted_marks(screen, "  ", kernel);
        kernel
            .ranks
            .iter()
            .for_each(|spread| ranks(screen, "  ", spread, duration));
        if beside_trace {
            in_brief(screen, kernel)
        } else {
            in_full(screen, kernel)
        }
    }
    more(
        screen,
        left_out(report, "counters", report.counters.len() - shown.len()),
    );
}

const UNDEFINED: &str = "undefined";

fn mean(value: &Spread) -> String {
    if value.count > 0 {
        number(value.mean)
    } else {
        UNDEFINED.to_owned()
    }
}

/// A row for each kernel, and a column for the mean of each of a few counters.
fn side_by_side(screen: &mut Screen, report: &Report, names: &BTreeSet<&String>) {
    let headings: Vec<_> = names.iter().map(|name| format!(">{name}")).collect();
    let headings = ["Kernel", ">runs", ">time each"]
        .into_iter()
        .chain(headings.iter().map(String::as_str));
    let mut table = Table::new(&headings.collect::<Vec<_>>());
    let room = WIDTH
        - 22
        - names
            .iter()
            .map(|name| name.len().max(13) + 2)
            .sum::<usize>();
    for kernel in &report.counters {
        let time = if kernel.nanoseconds.count > 0 {
            duration(kernel.nanoseconds.mean)
        } else {
            "-".to_owned()
        };
        let values = names
            .iter()
            .map(|name| kernel.values.get(*name).map_or("-".to_owned(), mean));
        table.row(
            [
                format!("  {}", shortened(&kernel.name, room)),
                grouped(kernel.dispatches),
                time,
            ]
            .into_iter()
            .chain(values),
        );
    }
    screen.gap();
    screen.rows_with_notes(&table, |screen, row| {
        counted_marks(screen, "    ", &report.counters[row]);
    });
    more(screen, left_out(report, "counters", 0));
    if let Some((kernel, spread)) = report
        .counters
        .iter()
        .find_map(|kernel| Some((kernel, kernel.ranks.as_ref()?)))
    {
        ranks(
            screen,
            &format!("  {} ", shortened(&kernel.name, 34)),
            spread,
            duration,
        );
    }
}

fn in_brief(screen: &mut Screen, kernel: &KernelCounters) {
    const MOST: usize = 8;
    let values = kernel.values.iter().take(MOST);
    let values = values.map(|(name, value)| format!("{name}={}", mean(value)));
    let more = (kernel.values.len() > MOST)
        .then(|| format!("and {} more in --all", kernel.values.len() - MOST));
    screen.wrapped(
        Style::PLAIN,
        "  ",
        &values.chain(more).collect::<Vec<_>>().join(" "),
    );
}

fn in_full(screen: &mut Screen, kernel: &KernelCounters) {
    let varies = kernel.values.values().any(|value| value.count > 1);
    let mut table = Table::new(if varies {
        &["  counter", ">mean", ">min", ">max"]
    } else {
        &["  counter", ">value"]
    });
    for (name, value) in &kernel.values {
        let cells = if value.count > 0 {
            [value.mean, value.min, value.max].map(number).to_vec()
        } else {
            vec![UNDEFINED.to_owned()]
        };
        table.row([format!("  {name}")].into_iter().chain(cells));
    }
    screen.rows(&table, |_| Style::PLAIN);
}

//! The sections about counter results.

mod answer;

use super::Extent;
use super::marks::{left_out, marks, more};
use super::names::distinct_labels;
use super::numbers::{counted, grouped, number};
use super::screen::{Screen, Style, WIDTH};
use super::table::Table;
use super::times::{duration, ranks};
use crate::hints::hinted;
use crate::report::{KernelCounters, Report, Spread};
use std::collections::BTreeSet;
use wavetap_host::text::shortened;

/// The columns that a table of kernels has left for counters.
const COUNTER_COLUMNS: usize = 44;
const SCREEN_LINES: usize = 40;
/// Beside a verdict, more counters than these are shown only on request.
const MAX_VALUES: usize = 8;
/// Without one, so are more than these.
const MAX_PLAIN_VALUES: usize = 64;

/// Adds one table of all kernels if there are few counters, or else a section for each of the first kernels.
pub(super) fn sections(screen: &mut Screen, report: &Report, extent: Extent) {
    let is_beside_trace = !report.dispatches.is_empty() && !extent.all && extent.top.is_none();
    let names = BTreeSet::from_iter(
        report
            .counters
            .iter()
            .flat_map(|kernel| kernel.values.keys()),
    );
    let columns: usize = names.iter().map(|name| name.len().max(12) + 2).sum();
    if !is_beside_trace && !extent.all && report.counters.len() > 1 && columns <= COUNTER_COLUMNS {
        side_by_side(screen, report, &names);
        let first = &report.counters[0];
        if answer::has_answer(&first.answer) {
            title(screen, first);
            conclusions(screen, first);
        } else {
            answer::missing(screen, &first.answer);
        }
        return;
    }
    let usual = if is_beside_trace {
        1
    } else {
        kernels_on_a_screen(&report.counters, screen.ansi().lines().count())
    };
    let shown = extent.first(&report.counters, usual);
    for kernel in shown {
        if is_beside_trace {
            in_brief(screen, kernel);
        } else {
            in_full(screen, kernel, extent.all);
        }
    }
    more(
        screen,
        left_out(report, "counters", report.counters.len() - shown.len()),
    );
}

/// How many of the first `kernels` fit a screen in full, below `lines_above`. One is always shown.
fn kernels_on_a_screen(kernels: &[KernelCounters], lines_above: usize) -> usize {
    let mut trial = Screen::default();
    for (count, kernel) in kernels.iter().enumerate() {
        in_full(&mut trial, kernel, false);
        if lines_above + trial.ansi().lines().count() >= SCREEN_LINES {
            return count.max(1);
        }
    }
    kernels.len()
}

fn title(screen: &mut Screen, kernel: &KernelCounters) {
    let mut note = format!(
        ": {}",
        counted(kernel.dispatches, "counted dispatch", "counted dispatches")
    );
    if kernel.passes > 1 {
        note += &format!(" in {} passes", kernel.passes);
    }
    if kernel.nanoseconds.count > 0 {
        note += &format!(", {}", duration(kernel.nanoseconds.mean));
    }
    if kernel.nanoseconds.count > 1 {
        note += " each";
    }
    screen.heading(
        &shortened(&kernel.name, WIDTH.saturating_sub(note.len())),
        &note,
    );
    counted_marks(screen, "  ", kernel);
    if let Some(spread) = &kernel.ranks {
        ranks(screen, "  ", spread, duration);
    }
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

/// The mean of the counter `name`, or the word for why it has none.
fn mean(kernel: &KernelCounters, name: &str, value: &Spread) -> String {
    if value.count > 0 {
        number(value.mean)
    } else if kernel.answer.invalid.contains_key(name) {
        "invalid".to_owned()
    } else {
        "undefined".to_owned()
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
    let full_names = Vec::from_iter(report.counters.iter().map(|kernel| kernel.name.as_str()));
    for (kernel, label) in report
        .counters
        .iter()
        .zip(distinct_labels(&full_names, room))
    {
        let time = if kernel.nanoseconds.count > 0 {
            duration(kernel.nanoseconds.mean)
        } else {
            "-".to_owned()
        };
        let values = names.iter().map(|name| {
            kernel
                .values
                .get(*name)
                .map_or("-".to_owned(), |value| mean(kernel, name, value))
        });
        table.row(
            [format!("  {label}"), grouped(kernel.dispatches), time]
                .into_iter()
                .chain(values),
        );
    }
    screen.gap();
    screen.rows_with_notes(&table, |screen, row| {
        counted_marks(screen, "    ", &report.counters[row]);
        answer::user_metrics(screen, "    ", &report.counters[row]);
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

/// Adds the verdict of a kernel's counters, and the load of its units.
fn verdict_of_counters(screen: &mut Screen, kernel: &KernelCounters) {
    answer::verdict(screen, &kernel.answer);
    answer::units_in_brief(screen, &kernel.answer);
}

fn in_brief(screen: &mut Screen, kernel: &KernelCounters) {
    title(screen, kernel);
    answer::user_metrics(screen, "  ", kernel);
    answer::invalid(screen, &kernel.answer);
    if answer::has_answer(&kernel.answer) {
        verdict_of_counters(screen, kernel);
        if kernel.values.len() > MAX_VALUES {
            return;
        }
    }
    let mut words = Vec::new();
    for (name, value) in kernel.values.iter().take(MAX_VALUES) {
        words.push(format!("{name}={}", mean(kernel, name, value)));
    }
    if kernel.values.len() > MAX_VALUES {
        let more = format!("and {} more", kernel.values.len() - MAX_VALUES);
        words.push(hinted(&more, screen.hints.all_values));
    }
    screen.wrapped(Style::PLAIN, "  ", &words.join(" "));
}

fn conclusions(screen: &mut Screen, kernel: &KernelCounters) {
    answer::verdict(screen, &kernel.answer);
    answer::invalid(screen, &kernel.answer);
    answer::units(screen, kernel);
    answer::figures(screen, kernel);
    answer::launch(screen, kernel);
    answer::findings(screen, &kernel.answer);
    answer::missing(screen, &kernel.answer);
}

fn in_full(screen: &mut Screen, kernel: &KernelCounters, all: bool) {
    title(screen, kernel);
    conclusions(screen, kernel);
    answer::user_metrics(screen, "  ", kernel);
    let most = if answer::has_answer(&kernel.answer) {
        MAX_VALUES
    } else {
        MAX_PLAIN_VALUES
    };
    if all {
        answer::metrics(screen, kernel);
    }
    if all || kernel.values.len() <= most {
        values(screen, kernel);
    } else {
        let metrics = counted(kernel.answer.metrics.len() as u64, "metric", "metrics");
        let text = format!(
            "  {} counters and {metrics}",
            grouped(kernel.values.len() as u64)
        );
        screen.line(Style::FAINT, &hinted(&text, screen.hints.all_values));
    }
}

fn values(screen: &mut Screen, kernel: &KernelCounters) {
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
            vec![mean(kernel, name, value)]
        };
        let label = format!("  {name}{}", answer::basis(value.count, kernel));
        table.row([label].into_iter().chain(cells));
    }
    screen.rows(&table, |_| Style::PLAIN);
}

//! The tables of kernels and of ranges by time.

use super::Extent;
use super::marks::{left_out, more};
use super::names::distinct_labels;
use super::numbers::{counted, grouped, number, percent};
use super::screen::{Screen, Style, WIDTH};
use super::table::Table;
use super::times::{duration, ranks};
use crate::hints::hinted;
use crate::report::{KernelTiming, RangeTiming, Report};
use unicode_width::UnicodeWidthStr;

/// The rows of a table that has the screen to itself, and of one above a kernel's findings.
const KERNELS_ALONE: usize = 10;
const KERNELS_ABOVE_FINDINGS: usize = 5;
const RANGES_ALONE: usize = 8;
const RANGES_ABOVE_FINDINGS: usize = 3;

/// The width below which a name says too little. Columns are left out to keep it.
const MIN_NAME_WIDTH: usize = 26;
const INDENT: &str = "  ";
const GAP: usize = 2;

/// The sign on a time that comes only from launches that were counted or traced.
const DISTURBED: char = '*';

/// A column beside the names. It is left out if none of its cells is known.
struct Column {
    heading: &'static str,
    cells: Vec<Option<String>>,
}

impl Column {
    fn of<T>(heading: &'static str, rows: &[T], cell: impl Fn(&T) -> Option<String>) -> Self {
        Self {
            heading,
            cells: rows.iter().map(cell).collect(),
        }
    }

    fn is_known(&self) -> bool {
        self.cells.iter().any(Option::is_some)
    }

    fn width(&self) -> usize {
        let widest = self.cells.iter().flatten().map(|cell| cell.width()).max();
        GAP + widest
            .unwrap_or(0)
            .max(self.heading.trim_start_matches('>').len())
    }
}

fn name_width(columns: &[Column]) -> usize {
    let known = columns.iter().filter(|column| column.is_known());
    WIDTH.saturating_sub(INDENT.len() + known.map(Column::width).sum::<usize>())
}

fn table(title: &str, names: &[&str], mut columns: Vec<Column>) -> Table {
    columns.retain(Column::is_known);
    let headings = [title]
        .into_iter()
        .chain(columns.iter().map(|column| column.heading));
    let mut table = Table::new(&Vec::from_iter(headings));
    let has_wide_characters = names.iter().any(|name| name.width() > name.chars().count());
    let room = name_width(&columns).max(MIN_NAME_WIDTH);
    let labels = distinct_labels(names, if has_wide_characters { room / 2 } else { room });
    for (row, label) in labels.into_iter().enumerate() {
        let cells = columns
            .iter()
            .map(|column| column.cells[row].clone().unwrap_or_else(|| "-".to_owned()));
        table.row([format!("{INDENT}{label}")].into_iter().chain(cells));
    }
    table
}

/// Whether the report starts with the table of kernels. Without the times of all launches, traces rank kernels better.
pub(super) fn is_shown(report: &Report) -> bool {
    let total = &report.timing_total;
    let ranks_counted_kernels =
        report.kernels.is_empty() && report.timing.len() > 1 && total.nanoseconds.is_some();
    !report.timing.is_empty() && (total.every_launch || ranks_counted_kernels)
}

fn has_findings(report: &Report) -> bool {
    !report.dispatches.is_empty() || !report.counters.is_empty()
}

/// Adds the table of kernels.
pub(super) fn kernels(screen: &mut Screen, report: &Report, extent: Extent) {
    let usual = if has_findings(report) {
        KERNELS_ABOVE_FINDINGS
    } else {
        KERNELS_ALONE
    };
    let shown = extent.first(&report.timing, usual);
    let total = &report.timing_total;
    let is_marked = |kernel: &KernelTiming| total.every_launch && kernel.undisturbed_launches == 0;
    let (one, many) = match total.every_launch {
        true => ("launch", "launches"),
        false => ("counted launch", "counted launches"),
    };
    let mut note = format!(
        ": {} of {}",
        counted(total.launches, one, many),
        counted(total.kernels, "kernel", "kernels")
    );
    if let Some(nanoseconds) = total.nanoseconds {
        note += &format!(", {} in all", duration(nanoseconds));
    }
    screen.heading("Time on the GPU", &note);

    let names: Vec<_> = shown.iter().map(|kernel| kernel.name.as_str()).collect();
    let table = table("Kernel", &names, kernel_columns(shown, is_marked));
    screen.rows_with_notes(&table, |screen, row| {
        if let Some(variant) = &shown[row].variant {
            let number = shown[row].variant_number;
            let number = number
                .map(|it| format!("variant {it}: "))
                .unwrap_or_default();
            screen.line(Style::FAINT, &format!("{INDENT}{INDENT}{number}{variant}"));
        }
    });
    more(
        screen,
        left_out(report, "timing", report.timing.len() - shown.len()),
    );
    if let Some(spread) = shown.first().and_then(|kernel| kernel.ranks.as_ref()) {
        ranks(screen, "  The first, ", spread, duration);
    }
    if shown
        .iter()
        .any(|kernel| is_marked(kernel) && kernel.nanoseconds.is_some())
    {
        screen.line(
            Style::FAINT,
            &format!(
                "{INDENT}{DISTURBED} Timed only while counted or traced, which can slow a kernel."
            ),
        );
    }
}

fn kernel_columns(
    kernels: &[KernelTiming],
    is_marked: impl Fn(&KernelTiming) -> bool,
) -> Vec<Column> {
    let has_medians = kernels
        .iter()
        .filter_map(|kernel| kernel.nanoseconds)
        .all(|times| times.quartiles.is_some());
    let typical = |kernel: &KernelTiming| {
        let times = kernel.nanoseconds?;
        let median = times
            .quartiles
            .filter(|_| has_medians)
            .map(|quartiles| quartiles.median);
        let mark = is_marked(kernel).then_some(DISTURBED);
        Some(String::from_iter(mark) + &duration(median.unwrap_or(times.spread.mean)))
    };
    // Half the launches lie within this of the median. Beside a mean it is the standard deviation.
    let spread = |kernel: &KernelTiming| {
        let times = kernel
            .nanoseconds
            .filter(|times| times.spread.count > 1 && times.spread.mean > 0.0)?;
        let part = match times.quartiles.filter(|_| has_medians) {
            Some(quartiles) => {
                (quartiles.upper_quartile - quartiles.lower_quartile) / 2.0 / quartiles.median
            }
            None => times.spread.deviation / times.spread.mean,
        };
        Some(format!("±{:.0}%", 100.0 * part))
    };
    let registers = |kernel: &KernelTiming| {
        let vgprs = kernel.shape.vgprs?;
        Some(match kernel.shape.agprs {
            Some(agprs @ 1..) => format!("{vgprs}+{agprs}"),
            _ => vgprs.to_string(),
        })
    };
    let size = |bytes: u64| match bytes {
        ..1024 => bytes.to_string(),
        _ => format!("{}K", number(bytes as f64 / 1024.0)),
    };
    let mut columns = vec![
        Column::of(">share", kernels, |kernel| kernel.percent.map(percent)),
        Column::of(">total", kernels, |kernel| {
            kernel.total_nanoseconds.map(duration)
        }),
        Column::of(">launches", kernels, |kernel| {
            Some(grouped(kernel.launches))
        }),
        Column::of(
            if has_medians { ">median" } else { ">mean" },
            kernels,
            typical,
        ),
        Column::of(">spread", kernels, spread),
        Column::of(">VGPRs", kernels, registers),
        Column::of(">LDS", kernels, |kernel| kernel.shape.lds_bytes.map(size)),
        Column::of(">scratch", kernels, |kernel| {
            kernel.shape.scratch_bytes.map(size)
        }),
        Column::of("limited by", kernels, |kernel| {
            Some(kernel.limiter?.to_string())
        }),
    ];
    // A column of zeros goes first, and then the total, which the share and the heading imply.
    let is_all_zeros = |column: &Column| column.cells.iter().flatten().all(|cell| cell == "0");
    if name_width(&columns) < 2 * MIN_NAME_WIDTH {
        columns.retain(|column| column.heading != ">scratch" || !is_all_zeros(column));
    }
    if name_width(&columns) < MIN_NAME_WIDTH {
        columns.retain(|column| column.heading != ">total");
    }
    columns
}

/// Adds the table of ROCTx ranges, if there are any.
pub(super) fn ranges(screen: &mut Screen, report: &Report, extent: Extent) {
    let usual = if has_findings(report) {
        RANGES_ABOVE_FINDINGS
    } else {
        RANGES_ALONE
    };
    let shown = extent.first(&report.ranges, usual);
    if shown.is_empty() {
        return;
    }
    let time = |nanoseconds: Option<u64>| Some(duration(nanoseconds? as f64));
    let columns = vec![
        Column::of(">kernel time", shown, |range: &RangeTiming| {
            time(range.kernel_nanoseconds)
        }),
        Column::of(">launches", shown, |range| range.launches.map(grouped)),
        Column::of(">host time", shown, |range| time(range.host_nanoseconds)),
        Column::of(">entered", shown, |range| range.count.map(grouped)),
    ];
    let names: Vec<_> = shown.iter().map(|range| range.name.as_str()).collect();
    screen.table(&table("Range", &names, columns));
    let unshown = left_out(report, "ranges", report.ranges.len() - shown.len());
    if unshown > 0 {
        let text = format!("{INDENT}and {} more", grouped(unshown));
        screen.line(Style::FAINT, &hinted(&text, screen.hints.longer_lists));
    }
}

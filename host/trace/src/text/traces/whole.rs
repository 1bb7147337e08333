//! The lines about a dispatch as a whole: its verdict, its caveats, its grid and its work.

use crate::report::{Amounts, CaveatKind, Dispatch, Grid, Limiter, Work};
use crate::text::numbers::{counted, grouped, number, percent, scaled};
use crate::text::screen::{Screen, Style};
use crate::text::table::Table;

/// A grid that is idle for less than this percentage does not say so.
const MIN_IDLE_PERCENT: f64 = 3.0;

pub(super) fn verdict(screen: &mut Screen, dispatch: &Dispatch) {
    let verdict = &dispatch.verdict;
    let title = format!("{}.", verdict.title);
    let text = format!("{} {}", verdict.evidence, verdict.outlook);
    screen.wrapped_after(Style::BOLD, &title, text.trim_end());
}

pub(super) fn caveats(screen: &mut Screen, dispatch: &Dispatch) {
    for caveat in &dispatch.caveats {
        let hint = match caveat.kind {
            CaveatKind::NoCode => screen.hints.missing_code,
            CaveatKind::CutOff => screen.hints.larger_buffer,
            _ => screen.hints.other_units,
        };
        let text = match hint {
            "" => format!("{} {}", caveat.text, caveat.remedy),
            _ => format!(
                "{} {}: {hint}.",
                caveat.text,
                caveat.remedy.trim_end_matches('.')
            ),
        };
        screen.wrapped(Style::NOTE, "Note   ", &text);
    }
}

pub(super) fn grid(screen: &mut Screen, grid: &Grid) {
    let mut text = match grid.workgroups {
        Some(count) => counted(count, "workgroup", "workgroups"),
        None => counted(grid.waves, "wave", "waves"),
    };
    if grid.rounds > 1.0 {
        text += &format!(" in {} rounds", number(grid.rounds));
    }
    text += &format!(" on {}", grouped(grid.compute_units_used));
    let units = grid
        .compute_units_available
        .unwrap_or(grid.compute_units_used);
    if grid.compute_units_available.is_some() {
        text += &format!(" of the {}", grouped(units));
    }
    let engines = counted(grid.engines.len() as u64, "traced engine", "traced engines");
    let plural = if units == 1 { "" } else { "s" };
    text += &format!(" {}{plural} of {engines}", grid.unit);
    if grid.idle_percent >= MIN_IDLE_PERCENT {
        text += &format!("; no wave for {}", percent(grid.idle_percent));
    }
    screen.wrapped(Style::PLAIN, "Grid   ", &text);
}

/// The parts of `amounts` that are worth a brief report's line.
fn main_amounts(amounts: &Amounts, matrix_percent: Option<f64>) -> Vec<String> {
    let mut parts = Vec::new();
    if amounts.matrix_flops > 0 {
        let of_peak = matrix_percent.map(|it| format!(" ({}% of peak)", number(it)));
        let flops = scaled(amounts.matrix_flops as f64, "FLOP");
        parts.push(format!("{flops} matrix{}", of_peak.unwrap_or_default()));
    } else if amounts.vector_flops > 0 {
        parts.push(scaled(amounts.vector_flops as f64, "FLOP"));
    }
    let moved = [
        (amounts.read_bytes, "read"),
        (amounts.written_bytes, "written"),
        (amounts.scratch_bytes, "of it scratch"),
    ];
    for (bytes, what) in moved {
        if bytes > 0 {
            parts.push(format!("{} {what}", scaled(bytes as f64, "B")));
        }
    }
    parts
}

pub(super) fn work(screen: &mut Screen, dispatch: &Dispatch, work: &Work) {
    let Some((all, chip)) = work.dispatch.as_ref().zip(dispatch.chip.as_ref()) else {
        let parts = main_amounts(&work.traced, None);
        if !parts.is_empty() {
            let text = format!("{}, by the traced waves with all lanes", parts.join(", "));
            screen.wrapped(Style::PLAIN, "Work   ", &text);
        }
        return;
    };
    let matrix_percent = dispatch.verdict.utilisation.get(&Limiter::Matrix).copied();
    let parts = main_amounts(&all.amounts, matrix_percent);
    if parts.is_empty() {
        return;
    }
    let mut text = parts.join(", ");
    if let Some(rate) = all.bytes_per_second.filter(|rate| *rate > 0.0) {
        text += &format!("; asks for {}", scaled(rate, "B/s"));
    }
    screen.wrapped(Style::PLAIN, "Work   ", &text);
    let mut basis = if all.extended_from_engines {
        format!(
            "if all {} engines do as the traced, with all lanes",
            chip.engines
        )
    } else {
        "if all waves do as the traced, with all lanes".to_owned()
    };
    basis += &format!(", on {}", chip.product);
    if let Some(mhz) = chip.peak_mhz.filter(|_| all.clock_assumed) {
        basis += &format!(" at {} MHz", grouped(mhz.into()));
    }
    if chip.assumed || all.clock_assumed {
        basis += " (assumed)";
    }
    screen.wrapped(Style::FAINT, "       ", &basis);
}

/// All amounts, and the use of each unit.
pub(super) fn work_in_full(screen: &mut Screen, dispatch: &Dispatch, work: &Work) {
    let rows = |amounts: Amounts| {
        [
            ("read", amounts.read_bytes, "B"),
            ("written", amounts.written_bytes, "B"),
            ("scratch, of those", amounts.scratch_bytes, "B"),
            ("LDS", amounts.lds_bytes, "B"),
            ("matrix", amounts.matrix_flops, "FLOP"),
            ("vector", amounts.vector_flops, "FLOP"),
        ]
    };
    let all = work.dispatch.as_ref().map(|all| rows(all.amounts));
    let mut table = Table::new(&["Work", ">traced waves", ">dispatch, estimated"]);
    for (index, (name, amount, unit)) in rows(work.traced).into_iter().enumerate() {
        let extended = all.map_or("-".to_owned(), |all| scaled(all[index].1 as f64, unit));
        table.row([format!("  {name}"), scaled(amount as f64, unit), extended]);
    }
    screen.table(&table);
    let in_flight = scaled(work.bytes_in_flight as f64, "B");
    screen.line(
        Style::PLAIN,
        &format!("  A SIMD has {in_flight} of loads in flight on average."),
    );
    if work.unsized_accesses > 0 {
        let accesses = counted(work.unsized_accesses, "access", "accesses");
        screen.line(
            Style::NOTE,
            &format!("  The bytes leave out {accesses} of unknown size."),
        );
    }
    let mut table = Table::new(&["Limit", ">used, over the dispatch"]);
    for (unit, used) in &dispatch.verdict.utilisation {
        table.row([format!("  {unit}"), percent(*used)]);
    }
    if !dispatch.verdict.utilisation.is_empty() {
        screen.table(&table);
    }
}

pub(super) fn compute_units(screen: &mut Screen, grid: &Grid) {
    let title = format!("{}s that end last", grid.unit);
    let mut table = Table::new(&[
        &title,
        ">waves",
        ">at once",
        ">start",
        ">end",
        ">with waves",
        "",
    ]);
    for unit in &grid.compute_units {
        let name = format!("  engine {} {} {}", unit.engine, grid.unit, unit.cu);
        let figures = [
            unit.waves,
            unit.peak_waves.into(),
            unit.begin,
            unit.end,
            unit.busy_cycles,
        ];
        let mark = unit.traced.then(|| "traced".to_owned());
        table.row([name].into_iter().chain(figures.map(grouped)).chain(mark));
    }
    screen.table(&table);
}

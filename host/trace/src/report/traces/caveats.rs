//! The things that a dispatch's traces cannot show, each with its way out.

use super::whole::Whole;
use crate::report::model::{Caveat, CaveatKind, Grid};
use crate::text::grouped;

pub(super) const TRACE_OTHER_UNITS: &str = "Trace another compute unit, or more shader engines.";

pub(super) fn of(whole: &Whole<'_>) -> Vec<Caveat> {
    let analysis = whole.view.analysis;
    let counts = analysis.health.counts;
    let mut caveats = Vec::new();
    let mut add = |kind, text: &str, remedy: &str| {
        caveats.push(Caveat {
            kind,
            text: text.to_owned(),
            remedy: remedy.to_owned(),
        });
    };
    if counts.waves == 0 {
        let elsewhere = whole.grid.as_ref().and_then(busiest_unit);
        let text = format!(
            "No wave ran on a traced compute unit{}.",
            elsewhere.unwrap_or_default()
        );
        add(CaveatKind::NoTracedWave, &text, TRACE_OTHER_UNITS);
    } else if counts.instructions == 0 {
        add(
            CaveatKind::NoInstructions,
            "The trace has waves, but no instructions: the kernel is empty, or they were not traced.",
            "Trace the SIMDs and engines that run it, with instructions on.",
        );
    } else if !analysis.has_code() {
        let matrix = match analysis.marked_matrix_instructions {
            0 => "any matrix instructions count as vector ones".to_owned(),
            count => format!(
                "the {} matrix instructions count only for their issue",
                grouped(count)
            ),
        };
        let text = format!("Without code, waits have no cause, and {matrix}.");
        add(
            CaveatKind::NoCode,
            &text,
            "Supply the kernel's code object.",
        );
    }
    if let Some(exit) = whole.early_exit {
        let text = format!(
            "Every traced wave left after {} of {} instructions, so the figures are not those of the kernel's body.",
            grouped(exit.ran),
            grouped(exit.of)
        );
        add(CaveatKind::EarlyExit, &text, TRACE_OTHER_UNITS);
    }
    if analysis.is_cut_off() {
        let text = format!(
            "The trace ends while waves still run: the dispatch took at least {} cycles.",
            grouped(analysis.cycles())
        );
        let remedy = "Record it again with a larger trace buffer.";
        add(CaveatKind::CutOff, &text, remedy);
    }
    if let Some(text) = whole.complete_grid().and_then(untypical) {
        add(CaveatKind::Untypical, &text, TRACE_OTHER_UNITS);
    }
    caveats
}

/// A clause that names the compute unit with the longest work.
fn busiest_unit(grid: &Grid) -> Option<String> {
    let units = grid.compute_units.iter();
    let busiest = units.max_by_key(|unit| unit.busy_cycles)?;
    Some(format!(
        "; the busiest was {} {} of engine {}",
        grid.unit, busiest.cu, busiest.engine
    ))
}

fn untypical(grid: &Grid) -> Option<String> {
    let percent = grid.traced_busy_percent?;
    if grid.traced_are_typical? {
        return None;
    }
    let mut units = Vec::from_iter(&grid.compute_units);
    units.sort_by_key(|unit| unit.busy_cycles);
    let mut extreme = "shortest";
    if percent > 100.0 {
        units.reverse();
        extreme = "longest";
    }
    let traced = units.iter().filter(|unit| unit.traced).count();
    let unit = grid.unit;
    let all = units.len();
    let subject = match (traced, units[..traced].iter().all(|unit| unit.traced)) {
        (1, true) => format!("The traced {unit} is the {extreme} of {all}"),
        (_, true) => format!("The traced {unit}s are the {traced} {extreme} of {all}"),
        (1, false) => format!("The traced {unit} is not typical"),
        (_, false) => format!("The traced {unit}s are not typical"),
    };
    Some(format!("{subject}, at {percent:.0}% of the mean time."))
}

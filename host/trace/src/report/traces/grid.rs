//! The spread of a dispatch over the compute units of the traced engines. It needs no code.

use super::chip::engines_are_whole;
use super::dispatch::DispatchAnalysis;
use super::limits;
use super::pass::UNIT_PARTS;
use crate::bins::overlaps;
use crate::report::model::{ComputeUnit, Grid, ratio};

/// The traced compute units are typical if they had waves for this percentage of the mean time.
const TYPICAL_PERCENT: std::ops::Range<f64> = 70.0..140.0;

/// The waves of a workgroup, if its size is known.
pub(super) fn workgroup_waves(analysis: &DispatchAnalysis) -> Option<u64> {
    let size = limits::needs(analysis).workgroup_size()?;
    Some(size.div_ceil(limits::lanes(analysis).into()))
}

/// The grid, with every compute unit, if any has records.
pub(super) fn of(analysis: &DispatchAnalysis) -> Option<Grid> {
    let units = Vec::from_iter(analysis.units.iter().map(|sums| sums.unit.clone()));
    let peak = units.iter().map(|unit| unit.peak_waves).max()?;
    let used = units.len() as u64;
    let waves: u64 = units.iter().map(|unit| unit.waves).sum();
    let cycles = mean(units.iter(), |unit| known_cycles(analysis, unit.engine))?;
    let percent_of_rest = |mean: f64| ratio(100.0 * (cycles - mean).max(0.0), cycles);
    let busy = mean(units.iter(), |unit| unit.busy_cycles)?;
    let traced_busy = mean(units.iter().filter(|unit| unit.traced), |unit| {
        unit.busy_cycles
    });
    let traced_busy_percent = traced_busy.map(|traced| ratio(100.0 * traced, busy));
    Some(Grid {
        unit: if analysis.info.is_of_wgp() {
            "WGP"
        } else {
            "CU"
        },
        waves,
        workgroups: workgroup_waves(analysis).map(|each| waves.div_ceil(each)),
        rounds: ratio(waves as f64, used as f64 * f64::from(peak)).max(1.0),
        compute_units_used: used,
        compute_units_available: available_units(analysis, used),
        simds_used: analysis
            .units
            .iter()
            .map(|sums| u64::from(sums.simds))
            .sum(),
        idle_percent: percent_of_rest(busy),
        tail_percent: percent_of_rest(mean(units.iter(), |unit| unit.end)?),
        traced_busy_percent,
        traced_are_typical: traced_busy_percent.map(|percent| TYPICAL_PERCENT.contains(&percent)),
        engines: analysis.engines.clone(),
        compute_units: units,
    })
}

/// The part of the dispatch that an engine's trace covers. After a cut its compute units are unknown, and not idle.
fn known_cycles(analysis: &DispatchAnalysis, engine: u32) -> u64 {
    let mut units = analysis.units.iter();
    let is_cut_off = units.any(|sums| sums.unit.engine == engine && sums.unended_waves > 0);
    let own = analysis
        .engines
        .iter()
        .find(|it| it.engine == engine && is_cut_off);
    own.map_or(analysis.cycles(), |engine| engine.cycles)
}

fn mean<'a>(
    units: impl Iterator<Item = &'a ComputeUnit>,
    cycles: impl Fn(&ComputeUnit) -> u64,
) -> Option<f64> {
    let values = Vec::from_iter(units.map(|unit| cycles(unit) as f64));
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn available_units(analysis: &DispatchAnalysis, used: u64) -> Option<u64> {
    let Some(facts) = &analysis.chip else {
        return engines_are_whole(analysis).then_some(used);
    };
    // Engines differ by a fused-off unit. Rounding down never counts one that may not be there.
    let on_engines = facts.units_per_engine() * analysis.engines.len() as f64;
    Some(used.max(on_engines as u64))
}

/// Gives each of the grid's compute units, which must be all of them, its waves over the time of the dispatch.
pub(super) fn add_timelines(analysis: &DispatchAnalysis, grid: &mut Grid) {
    let cycles = analysis.cycles().max(1) as f64;
    for (unit, sums) in grid.compute_units.iter_mut().zip(&analysis.units) {
        let engine = grid.engines.iter().find(|it| it.engine == unit.engine);
        // An engine's parts are shorter than the dispatch's if it ended first.
        let width = engine.map_or(1.0, |engine| engine.cycles as f64 / cycles);
        let mut areas = [0.0; UNIT_PARTS];
        for (part, area) in sums.wave_cycles.iter().enumerate() {
            let from = part as f64 * width;
            for (sum, share) in overlaps(&mut areas, from, from + width) {
                *sum += f64::from(*area) * share;
            }
        }
        let tenths = |area: f64| (10.0 * area * UNIT_PARTS as f64 / cycles).round();
        unit.timeline = areas.map(|area| tenths(area) / 10.0).into();
    }
}

//! The bytes and operations of the traced waves, and their extension to the whole dispatch.

use super::dispatch::DispatchAnalysis;
use super::grid::workgroup_waves;
use super::limits::{self, SIMDS};
use super::opcodes::{lane_bytes, lane_flops, matrix_flops};
use super::pass::kind;
use super::view::View;
use crate::report::model::{Amounts, DispatchWork, Grid, Kind, Work, ratio, tidy};
use std::collections::BTreeMap;
use wavetap_core::isa::Instruction;

/// Traced waves stand for the others one for one while their mean lives are within this factor.
const SIMILAR_LIFE: f64 = 1.25;

pub(super) fn is_scratch(instruction: &Instruction) -> bool {
    instruction.mnemonic().starts_with("scratch_")
}

/// Whether the instruction brings data from vector memory.
pub(super) fn is_load(instruction: &Instruction) -> bool {
    kind(instruction) == Kind::VectorMemory
        && !instruction.is_store()
        && lane_bytes(instruction.mnemonic()) != Some(0)
}

/// Whether the instruction changes vector memory.
pub(super) fn is_write(instruction: &Instruction) -> bool {
    kind(instruction) == Kind::VectorMemory
        && (instruction.is_store() || instruction.mnemonic().contains("atomic"))
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

/// The work of the traced waves.
pub(super) fn traced(view: &View<'_>) -> Work {
    let lanes = limits::lanes(view.analysis);
    let mut work = Work {
        lanes,
        packed_percent: packed_percent(view),
        ..Work::default()
    };
    let amounts = &mut work.traced;
    let mut byte_cycles = 0.0;
    for index in view.placed() {
        let instruction = &view.line(index).instruction;
        let name = instruction.mnemonic();
        let runs = view.line(index).sums.hits;
        let in_all = |for_lane: u64| runs.saturating_mul(for_lane * u64::from(lanes));
        match kind(instruction) {
            Kind::VectorMemory => {
                let Some(size) = lane_bytes(name) else {
                    work.unsized_accesses += runs;
                    continue;
                };
                if is_load(instruction) {
                    add(&mut amounts.read_bytes, in_all(size));
                    byte_cycles += (size * u64::from(lanes)) as f64 * cycles_in_flight(view, index);
                }
                if is_write(instruction) {
                    add(&mut amounts.written_bytes, in_all(size));
                }
                if is_scratch(instruction) {
                    add(&mut amounts.scratch_bytes, in_all(size));
                }
            }
            Kind::Lds => add(
                &mut amounts.lds_bytes,
                in_all(lane_bytes(name).unwrap_or(0)),
            ),
            Kind::Vector => add(&mut amounts.vector_flops, in_all(lane_flops(name))),
            Kind::Matrix => {
                if let Some((each, inputs)) = matrix_flops(instruction) {
                    let flops = runs.saturating_mul(each);
                    add(&mut amounts.matrix_flops, flops);
                    add(
                        work.matrix_flops_by_type
                            .entry(inputs.to_owned())
                            .or_default(),
                        flops,
                    );
                }
            }
            _ => {}
        }
    }
    work.bytes_in_flight = (byte_cycles / view.time.cycles.max(1) as f64) as u64;
    work
}

/// By type, the share of the additions and multiplications that packed instructions did.
fn packed_percent(view: &View<'_>) -> BTreeMap<&'static str, f64> {
    let mut shares = BTreeMap::new();
    for (number_type, ending) in [("f16", "_f16"), ("f32", "_f32")] {
        let mut all = 0.0;
        let mut packed = 0.0;
        for index in view.placed() {
            let line = view.line(index);
            let name = line.instruction.mnemonic();
            if !name.contains(ending) || name.contains("_dot") {
                continue;
            }
            let operations = line.sums.hits as f64 * lane_flops(name) as f64;
            all += operations;
            if name.starts_with("v_pk_") {
                packed += operations;
            }
        }
        if all > 0.0 {
            shares.insert(number_type, ratio(100.0 * packed, all));
        }
    }
    shares
}

/// The time from the issue of a load to the end of the wait that needs it, summed over its runs.
fn cycles_in_flight(view: &View<'_>, load: u32) -> f64 {
    let mut cycles = 0.0;
    let mut count = 0;
    for (wait, link) in &view.extra(load).awaited_by.0 {
        cycles += link.cycles as f64 + link.count as f64 * view.extra(*wait).cycles.mean;
        count += link.count;
    }
    // A flat load is linked once for each of its counters.
    let runs = view.line(load).sums.hits;
    cycles * runs.min(count) as f64 / count.max(1) as f64
}

/// The work of all waves on the traced engines, as a multiple of the traced waves'.
///
/// Waves of one kernel mostly do the same work. Where the traced ones lived much longer or shorter than the rest, their
/// work is taken to differ as their time does.
pub(super) fn engine_factor(analysis: &DispatchAnalysis, grid: &Grid) -> Option<f64> {
    let traced = &analysis.wave_cycles;
    if traced.sum() == 0.0 {
        return None;
    }
    let parts = analysis.units.iter().flat_map(|sums| &sums.wave_cycles);
    let by_time = parts.map(|cycles| f64::from(*cycles)).sum::<f64>() / traced.sum();
    let by_count = grid.waves as f64 / traced.count as f64;
    let is_similar = by_time.max(by_count) <= SIMILAR_LIFE * by_time.min(by_count);
    Some(if is_similar { by_count } else { by_time }.max(1.0))
}

/// The waves of the recorded launch.
fn launched_waves(analysis: &DispatchAnalysis) -> Option<f64> {
    let launch = analysis.launch.as_ref()?;
    let mut waves = workgroup_waves(analysis)? as f64;
    for (items, each) in launch.grid.into_iter().zip(launch.workgroup) {
        waves *= items.div_ceil(each.max(1).into()) as f64;
    }
    Some(waves)
}

/// The shader clock as it was measured, or else at its peak.
fn hertz(analysis: &DispatchAnalysis) -> Option<f64> {
    let peak = analysis.chip.as_ref()?.chip.peak_mhz.map(f64::from);
    Some(1e6 * analysis.clock_mhz().or(peak)?)
}

/// The bytes that the GPU asked for in a second, if all its compute units with waves did as the traced ones.
///
/// A trace that is cut off has no totals, and each engine's ends at another time, but it still has the SIMDs' pace.
pub(super) fn rate_until_cut(view: &View<'_>, grid: &Grid, traced: &Amounts) -> Option<f64> {
    let chip = &view.analysis.chip.as_ref()?.chip;
    let used = grid.compute_units_used as f64 / grid.compute_units_available? as f64;
    let simds = used * f64::from(chip.compute_units) * SIMDS as f64;
    let bytes = traced.read_bytes as f64 + traced.written_bytes as f64;
    Some(bytes / view.time.cycles.max(1) as f64 * simds * hertz(view.analysis)?)
}

/// The `traced` amounts, extended to the GPU.
pub(super) fn of_dispatch(
    analysis: &DispatchAnalysis,
    grid: &Grid,
    traced: &Amounts,
) -> Option<DispatchWork> {
    let chip = &analysis.chip.as_ref()?.chip;
    let counted = grid.waves as f64;
    let launched = launched_waves(analysis).filter(|waves| *waves >= counted);
    let by_engines = (f64::from(chip.engines) / grid.engines.len() as f64).max(1.0);
    let waves = launched.unwrap_or(counted * by_engines);
    let factor = engine_factor(analysis, grid)? * waves / counted;
    let extend = |amount: u64| (amount as f64 * factor).round() as u64;
    let amounts = Amounts {
        read_bytes: extend(traced.read_bytes),
        written_bytes: extend(traced.written_bytes),
        scratch_bytes: extend(traced.scratch_bytes),
        lds_bytes: extend(traced.lds_bytes),
        matrix_flops: extend(traced.matrix_flops),
        vector_flops: extend(traced.vector_flops),
    };
    let seconds = hertz(analysis).map(|hertz| analysis.cycles() as f64 / hertz);
    let rate = |amount: f64| seconds.map(|seconds| tidy(amount / seconds).round());
    let bytes_per_second = rate(amounts.read_bytes as f64 + amounts.written_bytes as f64);
    let against_peak = bytes_per_second.zip(chip.memory_bytes_per_second);
    Some(DispatchWork {
        amounts,
        waves: waves.round() as u64,
        extended_from_engines: launched.is_none() && by_engines > 1.0,
        bytes_per_second,
        matrix_flops_per_second: rate(amounts.matrix_flops as f64),
        clock_assumed: analysis.clock_mhz().is_none(),
        memory_percent: against_peak.map(|(rate, peak)| ratio(100.0 * rate, peak)),
    })
}

//! What limits a dispatch, and what to change.
//!
//! Each rule drafts a finding from time that it takes out of one [`pool`], so no two claim the same cycles.
//!
//! | Module | Kinds |
//! |---|---|
//! | [`launch`] | `early_exit`, `small_grid`, `tail`, `no_wave`, `wave_end` |
//! | [`memory`] | `memory_bandwidth`, `drained_pipeline`, `spills`, `memory_latency`, `memory_pipe` |
//! | [`stalls`] | `lds_latency`, `lds_pipe`, `scalar_latency`, `barrier`, `cold_code`, `fetch`, `dependency`, `alu_stall` |
//! | [`arithmetic`] | `matrix_work`, `matrix_overhead`, `vector_work`, `scalar_work` |
//!
//! The [limiter] is then chosen, and the drafts are made to agree with it and with each other.

mod arithmetic;
mod draft;
mod launch;
mod memory;
mod pool;
mod stalls;

pub(super) use launch::{simd_percent, workgroups};

use super::whole::Whole;
use crate::report::model::{Finding, Limiter, tidy, totals};
use draft::{Draft, Size};
use pool::Pool;

/// A smaller gain makes no finding, unless it is the limiter's.
const MIN_GAIN_PERCENT: f64 = 3.0;
const MAX_FINDINGS: usize = 8;
/// A grid that loses this percentage of the GPU's time is the limit, whatever its waves do.
const GRID_LIMIT_PERCENT: f64 = 33.0;
/// A wait can be hidden in full, but a kernel needs some of its instructions. This share of them counts as a loss.
const REMOVABLE_WORK: f64 = 0.5;
/// The use from which a unit is the limit. A memory pipe counts as used while it stalls, so it needs more.
const SATURATED_PERCENT: [(Limiter, f64); 5] = [
    (Limiter::Matrix, 55.0),
    (Limiter::VectorAlu, 60.0),
    (Limiter::Scalar, 70.0),
    (Limiter::Lds, 70.0),
    (Limiter::MemoryPipe, 80.0),
];

/// The dispatch's limiter, and its findings in their order.
pub(super) fn of(whole: &Whole<'_>) -> (Limiter, Vec<Finding>) {
    let mut drafts = drafts(whole);
    let limiter = limiter(whole, &drafts);
    for draft in &mut drafts {
        let removable = draft.percent - draft.remaining_percent;
        draft.percent = removable.min(room(whole, draft)).max(0.0);
    }
    drafts.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    let mut chosen = Vec::new();
    for wanted in [Limiter::Unknown, limiter] {
        if let Some(place) = drafts.iter().position(|draft| draft.limiter == wanted) {
            chosen.push(drafts.remove(place));
        }
    }
    drafts.retain(|draft| draft.percent >= MIN_GAIN_PERCENT);
    // While the memory is at its limit, whatever a wave saves elsewhere it only waits longer for that.
    if limiter == Limiter::MemoryBandwidth {
        drafts.retain(Draft::is_about_grid);
    }
    chosen.append(&mut drafts);
    (limiter, agreed(chosen, whole.view.analysis.cycles()))
}

fn drafts(whole: &Whole<'_>) -> Vec<Draft> {
    let mut drafts = Vec::from_iter(launch::tail(whole));
    if let Some(exit) = whole.early_exit {
        drafts.push(launch::early_exit(whole, exit));
        return drafts;
    }
    if whole.view.analysis.health.counts.instructions == 0 {
        return drafts;
    }
    drafts.extend(launch::small_grid(whole));
    if !whole.view.analysis.has_code() {
        drafts.extend(memory::pipe_without_code(whole));
        return drafts;
    }
    // The rules for special cases come first, and leave the rest of their time to the general ones.
    let pool = &mut Pool::new(whole.view);
    let drained = memory::drained_pipeline(whole, pool);
    if drained.is_none() {
        drafts.extend(memory::bandwidth(whole));
    }
    drafts.extend(drained);
    drafts.extend(memory::spills(whole, pool));
    drafts.extend(memory::latency(whole, pool));
    drafts.extend(memory::pipe(pool));
    drafts.extend(stalls::cold_code(pool));
    drafts.extend(stalls::lds_latency(whole, pool));
    drafts.extend(stalls::lds_pipe(pool));
    drafts.extend(stalls::scalar_latency(whole, pool));
    drafts.extend(stalls::barrier(pool));
    drafts.extend(stalls::alu_stall(pool));
    drafts.extend(stalls::dependency(whole, pool));
    drafts.extend(stalls::fetch(pool));
    drafts.extend(launch::wave_end(pool));
    drafts.extend(launch::no_wave(whole));
    drafts.extend(arithmetic::all(whole));
    drafts
}

/// The memory's limit, else a grid that wastes much of the GPU, else a saturated unit, else the largest loss.
fn limiter(whole: &Whole<'_>, drafts: &[Draft]) -> Limiter {
    let is_drafted = |limiter| drafts.iter().any(|draft| draft.limiter == limiter);
    if is_drafted(Limiter::MemoryBandwidth) {
        return Limiter::MemoryBandwidth;
    }
    let grid = whole.grid.as_ref();
    let unused = grid.and_then(simd_percent).map_or(0.0, |used| 100.0 - used);
    let tail = grid.map_or(0.0, |grid| grid.tail_percent);
    let grid_losses = [(Limiter::SmallGrid, unused), (Limiter::Imbalance, tail)];
    let grid_losses = grid_losses.map(|(limiter, lost)| (limiter, lost - GRID_LIMIT_PERCENT));
    let saturations = SATURATED_PERCENT.map(|(unit, least)| {
        let used = whole.traced_use.get(&unit).copied().unwrap_or(0.0);
        (unit, used - least)
    });
    for margins in [&grid_losses[..], &saturations] {
        let passed = margins
            .iter()
            .filter(|(it, margin)| *margin >= 0.0 && is_drafted(*it));
        if let Some((limiter, _)) = passed.max_by(|a, b| a.1.total_cmp(&b.1)) {
            return *limiter;
        }
    }
    // The largest of the losses that are known says nothing while the waits' causes are not.
    if whole.early_exit.is_some() || !whole.view.analysis.has_code() {
        let is_large = |draft: &&Draft| draft.percent >= GRID_LIMIT_PERCENT;
        return drafts
            .iter()
            .find(is_large)
            .map_or(Limiter::Unknown, |draft| draft.limiter);
    }
    // A loss inside the compute units is a share of only the time for which they have waves.
    let with_waves = 1.0 - grid.map_or(0.0, |grid| grid.idle_percent / 100.0);
    let losses = totals(drafts.iter().map(|draft| {
        let mut loss = draft.percent;
        if !draft.is_about_grid() {
            loss *= with_waves;
        }
        if draft.is_work {
            loss *= REMOVABLE_WORK;
        }
        (draft.limiter, (100.0 * loss) as u64)
    }));
    let largest = losses.into_iter().max_by_key(|(_, loss)| *loss);
    let largest = largest.filter(|(_, loss)| *loss as f64 >= 100.0 * MIN_GAIN_PERCENT);
    largest.map_or(Limiter::Unknown, |(limiter, _)| limiter)
}

/// The percentage of the time that can go before some unit that `draft` does not relieve is the limit.
fn room(whole: &Whole<'_>, draft: &Draft) -> f64 {
    let mut used = whole.percent_of_sustained().unwrap_or(0.0);
    // A better grid adds compute units, and with them all their units.
    if !draft.is_about_grid() {
        for (unit, percent) in &whole.traced_use {
            if *unit != draft.limiter {
                used = used.max(*percent);
            }
        }
    }
    100.0 - used
}

/// The first findings whose advice does not pull the size of a wave's work both ways. An earlier one decides.
fn agreed(drafts: Vec<Draft>, cycles: u64) -> Vec<Finding> {
    // Larger waves would make a coarse grid worse, wherever its finding stands.
    let for_grid = drafts
        .iter()
        .any(Draft::is_about_grid)
        .then_some(Size::Smaller);
    let mut direction = drafts.first().and_then(|first| first.needs).or(for_grid);
    let mut has_alternative = false;
    let mut findings = Vec::new();
    for mut draft in drafts {
        if let Some(size) = draft.needs
            && *direction.get_or_insert(size) != size
        {
            continue;
        }
        if let Some((size, clause)) = draft.alternative
            && !has_alternative
            && *direction.get_or_insert(size) == size
        {
            draft.advice = format!("{}, or {clause}", draft.advice);
            has_alternative = true;
        }
        findings.push(Finding {
            kind: draft.kind,
            limiter: draft.limiter,
            title: draft.title.to_owned(),
            evidence: draft.evidence,
            advice: draft.advice + ".",
            address: draft.address,
            gain_cycles: (cycles as f64 * draft.percent / 100.0) as u64,
            gain_percent: tidy(draft.percent),
        });
    }
    findings.truncate(MAX_FINDINGS);
    findings
}

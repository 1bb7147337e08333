//! The facts about a whole dispatch, from which its verdict, findings and caveats are drawn.

use super::grid;
use super::limits::{self, SIMDS};
use super::pass::{Reason, kind};
use super::view::View;
use super::work::{self, is_write};
use crate::report::model::{Cause, DispatchWork, Grid, Kind, Limiter, Occupancy, Pipe, Work, tidy};
use std::collections::BTreeMap;

/// A kernel that asks for more than this percentage of the memory's peak gets most of it from caches.
const CACHED_PERCENT: f64 = 150.0;
/// The percentage of a stream's rate from which a kernel is at the memory's limit.
pub(super) const BANDWIDTH_PERCENT: f64 = 80.0;
/// The percentage of their lives for which memory holds the waves of such a kernel. Otherwise caches serve them.
const HELD_PERCENT: f64 = 25.0;
/// The same for one round of waves with no loop, which never settles into a stream.
const BRIEF_HELD_PERCENT: f64 = 60.0;
/// The same for a matrix kernel, whose workgroups share tiles and so ask for more than the memory delivers.
const MATRIX_HELD_PERCENT: f64 = 70.0;
/// Waves that run fewer instructions than this, and less than a twentieth of a matrix kernel, only leave it.
const PROLOGUE_INSTRUCTIONS: usize = 64;

pub(super) struct Whole<'a> {
    pub view: &'a View<'a>,
    pub occupancy: Occupancy,
    pub grid: Option<Grid>,
    pub work: Option<Work>,
    pub early_exit: Option<EarlyExit>,
    /// The bytes that the whole GPU asks for in a second. Of a trace that is cut off, while that lasted.
    pub bytes_per_second: Option<f64>,
    /// The use of each unit of the traced compute units while they had waves, as a percentage of its limit.
    pub traced_use: BTreeMap<Limiter, f64>,
}

/// The way in which every traced wave left before the kernel's body.
#[derive(Clone, Copy, Debug)]
pub(super) struct EarlyExit {
    /// The instructions that a wave ran.
    pub ran: u64,
    /// The instructions of the kernel.
    pub of: u64,
    /// The line of the branch that jumped furthest.
    pub branch: Option<u32>,
}

impl<'a> Whole<'a> {
    pub(super) fn of(view: &'a View<'a>) -> Self {
        let analysis = view.analysis;
        let grid = grid::of(analysis);
        let early_exit = early_exit(view);
        let mut work = analysis.has_code().then(|| work::traced(view));
        let mut bytes_per_second = None;
        // Waves that left early say nothing of the others' work.
        if let Some(work) = &mut work
            && let Some(grid) = &grid
            && early_exit.is_none()
        {
            if analysis.is_cut_off() {
                bytes_per_second = work::rate_until_cut(view, grid, &work.traced);
            } else {
                work.dispatch = work::of_dispatch(analysis, grid, &work.traced);
                bytes_per_second = work.dispatch.as_ref().and_then(|all| all.bytes_per_second);
            }
        }
        Self {
            view,
            occupancy: limits::occupancy(analysis),
            traced_use: work
                .as_ref()
                .map(|work| traced_use(view, work))
                .unwrap_or_default(),
            grid,
            work,
            early_exit,
            bytes_per_second,
        }
    }

    pub(super) fn dispatch_work(&self) -> Option<&DispatchWork> {
        self.work.as_ref()?.dispatch.as_ref()
    }

    /// The grid, if the traces have all of this dispatch's waves on their engines and no others.
    pub(super) fn complete_grid(&self) -> Option<&Grid> {
        let analysis = self.view.analysis;
        let is_complete = !analysis.is_cut_off()
            && analysis.health.lossy_traces == 0
            && analysis.disturbed().is_empty();
        self.grid.as_ref().filter(|_| is_complete)
    }

    pub(super) fn has_matrix_work(&self) -> bool {
        self.view.time.busy_in(Pipe::Matrix) > 0
    }

    /// The percentage of their lives for which waves wait for loads, for the memory pipe or for their last stores.
    pub(super) fn held_by_memory_percent(&self) -> f64 {
        let view = self.view;
        let reasons = [
            Reason::of(Cause::VectorMemory),
            Reason::stall(Pipe::VectorMemory),
            Reason::of(Cause::WaveEnd),
        ];
        let is_held = |line: &u32| {
            let exposed = view.line(*line).sums.exposed();
            reasons.iter().any(|reason| exposed[reason.index()] > 0.0)
        };
        view.wave_percent(view.placed().filter(is_held))
    }

    /// The memory's traffic as a percentage of what a stream reaches. Without counters it is taken to be the bytes that
    /// the kernel asks for, unless caches are likely to serve much of them.
    pub(super) fn percent_of_sustained(&self) -> Option<f64> {
        if self.view.memory_load.is_some() {
            return self.view.memory_load;
        }
        let asked = self
            .asked_percent()
            .filter(|asked| *asked <= CACHED_PERCENT)?;
        let percent = 100.0 * asked / self.sustained_percent()?;
        let is_stream = self.grid.as_ref()?.rounds > 1.0 || !self.view.flow.loops.is_empty();
        let least_held = match (self.has_matrix_work(), percent >= BANDWIDTH_PERCENT) {
            (true, false) => return None,
            (true, true) => MATRIX_HELD_PERCENT,
            (false, false) => return Some(percent),
            (false, true) if is_stream => HELD_PERCENT,
            (false, true) => BRIEF_HELD_PERCENT,
        };
        (self.held_by_memory_percent() >= least_held).then_some(percent)
    }

    /// The bytes that its instructions ask for with all lanes, as a percentage of the memory's peak.
    pub(super) fn memory_percent(&self) -> Option<f64> {
        let chip = &self.view.analysis.chip.as_ref()?.chip;
        Some(100.0 * self.bytes_per_second? / chip.memory_bytes_per_second?)
    }

    /// The same, without spills and without lanes that have no work-item.
    pub(super) fn asked_percent(&self) -> Option<f64> {
        let amounts = self.work.as_ref()?.traced;
        // Spilled values are soon read back, from the cache.
        let all = amounts.read_bytes as f64 + amounts.written_bytes as f64;
        let unspilled = 1.0 - amounts.scratch_bytes as f64 / all.max(1.0);
        Some(self.memory_percent()? * unspilled * self.active_lanes())
    }

    /// The share of a workgroup's lanes that have a work-item.
    fn active_lanes(&self) -> f64 {
        let lanes = u64::from(limits::lanes(self.view.analysis));
        match self.occupancy.workgroup_size {
            Some(size) => size as f64 / (size.div_ceil(lanes) as f64 * lanes as f64),
            None => 1.0,
        }
    }

    /// The percentage of the memory's peak that a stream reaches.
    pub(super) fn sustained_percent(&self) -> Option<f64> {
        let peaks = self.view.analysis.chip.as_ref()?.peaks?;
        Some(f64::from(peaks.memory_sustained_percent)).filter(|percent| *percent > 0.0)
    }

    /// The use of each unit over the whole dispatch, on all compute units of the traced engines.
    pub(super) fn dispatch_use(&self) -> BTreeMap<Limiter, f64> {
        let analysis = self.view.analysis;
        let mut factor = 1.0;
        if let Some(grid) = self.complete_grid()
            && let Some(work) = work::engine_factor(analysis, grid)
        {
            let available = grid.compute_units_available.map(|units| units * SIMDS);
            let simd_cycles =
                available.unwrap_or(grid.simds_used) as f64 * analysis.cycles() as f64;
            factor = work * self.view.time.cycles as f64 / simd_cycles;
        }
        let mut all = self.traced_use.clone();
        for percent in all.values_mut() {
            *percent = tidy((*percent * factor).min(100.0));
        }
        if self.percent_of_sustained().is_some()
            && let Some(percent) = self.view.memory_load.or(self.asked_percent())
        {
            all.insert(Limiter::MemoryBandwidth, tidy(percent));
        }
        all
    }
}

fn traced_use(view: &View<'_>, work: &Work) -> BTreeMap<Limiter, f64> {
    let analysis = view.analysis;
    let time = &view.time;
    let executing = |pipe: Pipe| {
        let lines = analysis.lines.iter();
        lines
            .map(|line| line.sums.executing[pipe as usize])
            .sum::<u64>()
    };
    // Instructions of several waves can overlap in one pipe, which is then busy only once.
    let matrix = time.busy_in(Pipe::Matrix);
    let vector = executing(Pipe::Vector).min(matrix + time.busy_in(Pipe::Vector));
    let scalar = executing(Pipe::Scalar).min(time.busy_cycles());

    let simds_each = analysis.health.simds as f64 / analysis.health.compute_units.max(1) as f64;
    let mut memory_pipe = time.percent(analysis.memory_stall_cycles) * simds_each;
    let mut lds = 0.0;
    if let Some(facts) = &analysis.chip
        && let Some((peaks, limits)) = facts.peaks.zip(facts.limits)
    {
        let of_rate = |bytes: u64, unit_rate: u32| match unit_rate {
            0 => 0.0,
            _ => time.percent(bytes) * f64::from(limits.simds) / f64::from(unit_rate),
        };
        let moved = work
            .traced
            .read_bytes
            .saturating_add(work.traced.written_bytes);
        memory_pipe = memory_pipe.max(of_rate(moved, peaks.unit.l1_bytes));
        lds = of_rate(work.traced.lds_bytes, peaks.unit.lds_bytes);
    }
    let all = [
        (Limiter::Matrix, time.percent(matrix)),
        (Limiter::VectorAlu, time.percent(vector)),
        (Limiter::Scalar, time.percent(scalar)),
        (Limiter::MemoryPipe, memory_pipe),
        (Limiter::Lds, lds),
    ];
    let used = all.into_iter().filter(|(_, percent)| *percent > 0.0);
    used.map(|(unit, percent)| (unit, percent.min(100.0)))
        .collect()
}

/// A kernel is there to write something. Waves that wrote nothing, and passed over most of one that does, left early.
fn early_exit(view: &View<'_>) -> Option<EarlyExit> {
    let analysis = view.analysis;
    let ran = || view.placed().map(|line| &view.line(line).instruction);
    let lines_ran = ran().count();
    let wrote = ran().any(is_write);
    // From gfx10 on only one SIMD is traced, whose waves may hand their results to one that writes them all.
    let handed_on = [Kind::Lds, Kind::Barrier].map(|wanted| ran().any(|it| kind(it) == wanted));
    let worked =
        !view.flow.loops.is_empty() || ran().any(|it| it.is_matrix()) || handed_on == [true; 2];
    let all_ended = analysis.health.counts.unfinished_waves == 0;
    if !analysis.has_code() || !all_ended || worked || wrote && lines_ran >= PROLOGUE_INSTRUCTIONS {
        return None;
    }
    let kernel = analysis.code.function_instructions(analysis.entry()?.at);
    let has_matrix = kernel.iter().any(|it| kind(it) == Kind::Matrix);
    let is_early = if wrote {
        // A wave with nothing to do may still clear its result.
        has_matrix && 20 * lines_ran < kernel.len()
    } else {
        (has_matrix || kernel.iter().any(is_write)) && 2 * lines_ran < kernel.len()
    };
    let distance = |line: &u32| {
        let branch = view.branch(*line);
        let target = branch.site.target.filter(|_| branch.taken > 0);
        target.map(|target| target.saturating_sub(branch.site.address))
    };
    is_early.then(|| EarlyExit {
        ran: analysis.health.counts.stitched / analysis.wave_cycles.count.max(1),
        of: kernel.len() as u64,
        branch: view.of_kind(Kind::Branch).max_by_key(distance),
    })
}

//! Whether two dispatches did the same work.
//!
//! A larger problem raises every amount, while an edit moves some: another tile asks for other bytes, and does the same
//! matrix operations. So matrix operations decide where both sides have them. Otherwise, if the code may have changed,
//! the work differs only where bytes and operations both do. With neither, the size of the launch decides,
//! unless the instructions differ by more than an edit explains.
//!
//! A trace's amounts are those of the traced waves, extended to the whole dispatch. That is exact if all waves do the
//! same, and otherwise an estimate from a sample, whose error adds to the noise of a unit's cost.

use super::change::Change;
use super::model::{WorkDiff, WorkUnit};
use super::subjects::{Subject, both};
use crate::report::model::{
    Accumulator, Amounts, Dispatch, Grid, KernelCounters, Spread, Unit, tidy,
};

/// Amounts within this factor are the same work. Padding and an extra prologue change them by less.
const SAME: f64 = 1.05;
/// The greatest factor that is put down to the choice of traced waves.
const MAX_SAMPLING: f64 = 1.6;
/// The greatest factor in the number of instructions that is put down to an edit, where there is no code.
const MAX_EDIT: f64 = 3.0;
/// All waves are taken to do the same if this many traced workgroups ran the same number of instructions, within this
/// part of it.
const ENOUGH_WORKGROUPS: f64 = 3.0;
const ALIKE_WAVES: f64 = 0.02;

/// One amount on both sides.
#[derive(Clone, Copy, Debug)]
struct Measure {
    unit: WorkUnit,
    ratio: f64,
    /// The amounts of the whole dispatch, if more than their ratio is known.
    amounts: Option<[f64; 2]>,
}

impl Measure {
    fn new(unit: WorkUnit, amounts @ [before, after]: [f64; 2], is_whole: bool) -> Option<Self> {
        (before > 0.0 && after > 0.0).then(|| Self {
            unit,
            ratio: after / before,
            amounts: is_whole.then_some(amounts),
        })
    }

    fn differs_beyond(&self, error: f64) -> bool {
        self.ratio.max(1.0 / self.ratio) > SAME * error
    }
}

/// The measures of a pair of dispatches, and the factor by which they may be off.
struct Evidence {
    measures: Vec<Measure>,
    error: f64,
}

/// The work of both sides, if anything tells of it. `time` is the change in their times.
pub(super) fn compare(
    pair: [&Subject<'_>; 2],
    code_changed: Option<bool>,
    time: &Change,
) -> Option<WorkDiff> {
    let is_same_code = code_changed == Some(false);
    let grids = both(pair, |subject| Some(subject.shape.grid_size? as f64))
        .and_then(|sizes| Measure::new(WorkUnit::WorkItem, sizes, true));
    let grid_differs = grids.is_some_and(|grids| grids.differs_beyond(1.0));
    let dispatches = both(pair, |subject| subject.dispatch.filter(|it| !it.cut_off));
    let counted = both(pair, |subject| subject.counted);

    let evidence = dispatches
        .and_then(|dispatches| traced(dispatches, is_same_code))
        .or_else(|| from_counters(counted?, is_same_code, grid_differs))
        .or_else(|| instructions(dispatches?))
        .or_else(|| grids.map(exact))
        .or_else(|| waves(dispatches?))?;

    // The same code does not do the same work on another grid, unless the amounts clearly say so.
    let error = if is_same_code && grid_differs {
        1.0
    } else {
        evidence.error
    };
    let differing = |measure: &&Measure| measure.differs_beyond(error);
    let measures = &evidence.measures;
    let candidates = Vec::from_iter(measures.iter().filter(differing));
    let grew = candidates
        .iter()
        .filter(|measure| measure.ratio > 1.0)
        .count();
    let all_agree = candidates.len() == measures.len() && (grew == 0 || grew == measures.len());
    // An estimate is not believed against the same code, on the same waves, in the same time.
    let is_rerun = is_same_code
        && evidence.error > SAME
        && !time.is_real()
        && dispatches
            .and_then(waves)
            .is_some_and(|waves| waves.measures[0].ratio == 1.0);
    let differs = !candidates.is_empty() && (is_same_code || all_agree) && !is_rerun;

    if !differs {
        let nearest = measures
            .iter()
            .min_by(|a, b| a.ratio.ln().abs().total_cmp(&b.ratio.ln().abs()))?;
        return Some(entry(nearest, None));
    }
    // A unit's cost rose only if that of every kind of unit did.
    let measure = candidates
        .into_iter()
        .max_by(|a, b| a.ratio.total_cmp(&b.ratio))?;
    Some(entry(
        measure,
        Some(unit_cost(measure, evidence.error, time)),
    ))
}

fn entry(measure: &Measure, cost: Option<Change>) -> WorkDiff {
    WorkDiff {
        differs: cost.is_some(),
        unit: measure.unit,
        ratio: tidy(measure.ratio),
        amounts: measure.amounts.map(|amounts| amounts.map(f64::round)),
        cost,
    }
}

fn unit_cost(measure: &Measure, error: f64, time: &Change) -> Change {
    // A smaller grid may be the same problem in larger tiles, so it is not held against the second side.
    let ratio = if measure.unit.is_launch_size() {
        measure.ratio.max(1.0)
    } else {
        measure.ratio
    };
    let noise = (time.before + time.noise) * error - time.before;
    Change::new(time.before, time.after / ratio, noise)
}

fn exact(measure: Measure) -> Evidence {
    Evidence {
        measures: vec![measure],
        error: 1.0,
    }
}

/// The matrix operations alone if both sides have them, and else the operations and bytes.
fn deciding(matrix: Option<Measure>, others: [Option<Measure>; 2], error: f64) -> Option<Evidence> {
    let measures = match matrix {
        Some(matrix) => vec![matrix],
        None => Vec::from_iter(others.into_iter().flatten()),
    };
    (!measures.is_empty()).then_some(Evidence { measures, error })
}

fn from_counters(
    rows: [&KernelCounters; 2],
    is_same_code: bool,
    grid_differs: bool,
) -> Option<Evidence> {
    let operations = |unit: Option<Unit>| {
        rows.map(|row| {
            let all = row.answer.operations.iter();
            let wanted = all.filter(|kind| unit.is_none_or(|unit| kind.unit == unit));
            wanted.map(|kind| kind.count).sum::<f64>()
        })
    };
    let matrix = Measure::new(
        WorkUnit::MatrixOperation,
        operations(Some(Unit::Matrix)),
        true,
    );
    let all = Measure::new(WorkUnit::Operation, operations(None), true);
    let moved = rows.map(|row| {
        let answer = &row.answer;
        answer.read_bytes.unwrap_or(0) as f64 + answer.written_bytes.unwrap_or(0) as f64
    });
    let [before, after] = rows.map(|row| {
        (
            row.answer.read_bytes.is_some(),
            row.answer.written_bytes.is_some(),
        )
    });
    let bytes = Measure::new(WorkUnit::Byte, moved, true).filter(|_| before == after);
    // Counted bytes are those that missed the caches. On one grid, more of them alone are a regression, not more work.
    let others = match (grid_differs, is_same_code) {
        (true, _) => [all, bytes],
        (false, true) => [all, None],
        (false, false) if all.is_some() && bytes.is_some() => [all, bytes],
        (false, false) => [None, None],
    };
    deciding(matrix, others, 1.0)
}

fn traced(dispatches: [&Dispatch; 2], is_same_code: bool) -> Option<Evidence> {
    let works = both(dispatches, |dispatch| dispatch.work.as_ref())?;
    let grids = both(dispatches, |dispatch| dispatch.grid.as_ref())?;
    if dispatches
        .iter()
        .any(|dispatch| dispatch.wave_cycles.count == 0)
    {
        return None;
    }
    let whole = both(works, |work| work.dispatch.as_ref());
    let waves = whole.map_or(grids.map(waves_of_engine), |whole| {
        whole.map(|it| it.waves as f64)
    });
    let error =
        (sampling_factor(dispatches) * extension_error(dispatches, grids)).min(MAX_SAMPLING);

    let measure = |unit, amount: fn(&Amounts) -> f64| {
        let by_count = [0, 1].map(|side| {
            amount(&works[side].traced) * waves[side] / dispatches[side].wave_cycles.count as f64
        });
        let by_count = Measure::new(unit, by_count, whole.is_some())?;
        if error <= SAME || !by_count.differs_beyond(1.0) {
            return Some(by_count);
        }
        // Where waves are unequal, the time of the untraced ones says more of their work than their number does.
        let by_time = match whole {
            Some(whole) => Some(whole.map(|it| amount(&it.amounts))),
            None => both(dispatches, |it| {
                Some(amount(&it.work.as_ref()?.traced) * engine_by_time(it)?)
            }),
        };
        by_time.map_or(Some(by_count), |amounts| {
            Measure::new(unit, amounts, whole.is_some())
        })
    };
    let matrix = measure(WorkUnit::MatrixOperation, |it| it.matrix_flops as f64);
    let operations = measure(WorkUnit::Operation, |it| {
        it.matrix_flops as f64 + it.vector_flops as f64
    });
    let mut bytes = measure(WorkUnit::Byte, |it| {
        it.read_bytes as f64 + it.written_bytes as f64 - it.scratch_bytes as f64
    });
    // Other code that does no arithmetic and writes as much has only changed the way in which it reads.
    if !is_same_code
        && operations.is_none()
        && let Some(written) = measure(WorkUnit::Byte, |it| it.written_bytes as f64)
        && !written.differs_beyond(error)
    {
        bytes = Some(written);
    }
    deciding(matrix, [operations, bytes], error)
}

/// The busy time of a mean engine's compute units, as a multiple of that of all the traced ones.
fn engine_by_time(dispatch: &Dispatch) -> Option<f64> {
    let grid = dispatch.grid.as_ref()?;
    let traced_percent = grid.traced_busy_percent.filter(|percent| *percent > 0.0)?;
    let units = grid.compute_units_used as f64 / grid.engines.len().max(1) as f64;
    Some(100.0 * units / (traced_percent * dispatch.health.compute_units.max(1) as f64))
}

fn waves_of_engine(grid: &Grid) -> f64 {
    grid.waves as f64 / grid.engines.len().max(1) as f64
}

/// The instructions of an engine's waves, if they differ so much that the problems must.
fn instructions(dispatches: [&Dispatch; 2]) -> Option<Evidence> {
    let counts = both(dispatches, |dispatch| {
        Some(dispatch.wave_instructions.mean * waves_of_engine(dispatch.grid.as_ref()?))
    })?;
    let measure = Measure::new(WorkUnit::Instruction, counts, false)?;
    let lacks_code = dispatches.iter().any(|dispatch| dispatch.work.is_none());
    (lacks_code && measure.differs_beyond(MAX_EDIT)).then(|| Evidence {
        measures: vec![measure],
        error: sampling_factor(dispatches),
    })
}

/// The size of the launch, for traces that have neither code nor a recorded grid.
fn waves(dispatches: [&Dispatch; 2]) -> Option<Evidence> {
    let grids = both(dispatches, |dispatch| dispatch.grid.as_ref())?;
    Some(Evidence {
        measures: vec![Measure::new(
            WorkUnit::Wave,
            grids.map(waves_of_engine),
            false,
        )?],
        error: extension_error(dispatches, grids).min(MAX_SAMPLING),
    })
}

fn variation(spread: Spread) -> f64 {
    if spread.mean > 0.0 {
        spread.deviation / spread.mean
    } else {
        0.0
    }
}

/// The factor by which the choice of traced waves may change the ratio of two amounts: two standard errors.
fn sampling_factor([before, after]: [&Dispatch; 2]) -> f64 {
    let error = sampling_error(before).hypot(sampling_error(after));
    (2.0 * error).exp().min(MAX_SAMPLING)
}

/// The same as a part of the larger amount.
pub(super) fn sampling_part(dispatches: [&Dispatch; 2]) -> f64 {
    1.0 - 1.0 / sampling_factor(dispatches)
}

/// The standard error of the traced waves' mean work, as a part of it. The waves of a workgroup count as one sample.
fn sampling_error(dispatch: &Dispatch) -> f64 {
    let Some(grid) = &dispatch.grid else {
        return 0.0;
    };
    let traced = dispatch.wave_cycles.count as f64;
    if traced >= grid.waves as f64 && dispatch.chip.is_none() {
        return 0.0;
    }
    let known = grid
        .workgroups
        .map(|all| all as f64 * traced / grid.waves.max(1) as f64);
    let workgroups = known
        .unwrap_or(0.0)
        .max(dispatch.health.compute_units as f64)
        .max(1.0);
    let mut unequal = variation(dispatch.wave_instructions);
    // A few traced waves can be more alike than the rest, whose times are known too.
    if workgroups < ENOUGH_WORKGROUPS || unequal > ALIKE_WAVES {
        let units = grid.compute_units.iter().filter(|unit| unit.waves > 0);
        let of_round = units
            .map(|unit| unit.busy_cycles as f64 * f64::from(unit.peak_waves) / unit.waves as f64);
        unequal = unequal.max(variation(Accumulator::from_iter(of_round).spread()));
    }
    unequal / workgroups.sqrt()
}

/// The factor by which the ratio of the waves may be off, because the traced engines got more or fewer than the rest.
fn extension_error(dispatches: [&Dispatch; 2], grids: [&Grid; 2]) -> f64 {
    let is_recorded = dispatches
        .iter()
        .all(|dispatch| dispatch.shape.grid.is_some());
    if is_recorded || waves_of_engine(grids[0]) == waves_of_engine(grids[1]) {
        return 1.0;
    }
    let unequal = grids.map(|grid| {
        let waves = Accumulator::from_iter(grid.engines.iter().map(|engine| engine.waves as f64));
        variation(waves.spread())
    });
    1.0 + unequal[0].max(unequal[1])
}

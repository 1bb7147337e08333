//! Findings about the grid, and about the starts and ends of waves.

use super::draft::{Draft, Size, count_of, rounded};
use super::pool::Pool;
use crate::report::model::{Cause, Grid, Kind, Limiter};
use crate::report::traces::limits::SIMDS;
use crate::report::traces::pass::Reason;
use crate::report::traces::whole::{EarlyExit, Whole};
use crate::report::traces::work::is_write;
use crate::text::{grouped, number};

/// A grid is small if it leaves this percentage of the SIMDs without a wave. Less may be one fused-off unit.
const MIN_UNUSED_PERCENT: f64 = 15.0;
/// The ends of equal compute units differ by a few accesses to memory, so a shorter tail is none.
const MIN_TAIL_CYCLES: f64 = 2000.0;
const MIN_TAIL_PERCENT: f64 = 5.0;
/// Equal workgroups end this far apart, as a percentage, by their luck with memory.
const MIN_UNEVEN_PERCENT: f64 = 12.0;
/// The deviation of waves' lives, as a share of their mean, up to which their workgroups do the same work.
const MAX_ALIKE_DEVIATION: f64 = 1.0 / 3.0;
/// Spreading a kernel's work is not worth it if less than this share of a wave's life would shrink.
const MIN_DIVISIBLE_SHARE: f64 = 0.25;

/// The percentage of the traced engines' SIMDs that ran a wave. If their number is not known, it is at most that of
/// the engines that did.
pub(in crate::report::traces) fn simd_percent(grid: &Grid) -> Option<f64> {
    match grid.compute_units_available {
        Some(units) => Some(100.0 * grid.simds_used as f64 / (units * SIMDS) as f64),
        None => {
            let used = grid
                .engines
                .iter()
                .filter(|engine| engine.waves > 0)
                .count();
            (used < grid.engines.len()).then(|| 100.0 * used as f64 / grid.engines.len() as f64)
        }
    }
}

/// The grid's workgroups in words, or its waves if their size is not known.
pub(in crate::report::traces) fn workgroups(grid: &Grid) -> String {
    match grid.workgroups {
        Some(count) => count_of(count as f64, "workgroup"),
        None => count_of(grid.waves as f64, "wave"),
    }
}

pub(super) fn early_exit(whole: &Whole<'_>, exit: EarlyExit) -> Draft {
    let branch = exit.branch.map(|line| whole.view.site(line));
    let place = branch.as_ref().map(|site| format!(", by {}", site.brief()));
    Draft {
        kind: "early_exit",
        title: "The traced waves leave before the kernel's body",
        evidence: format!(
            "Each ends after {} of {} instructions{}.",
            grouped(exit.ran),
            grouped(exit.of),
            place.unwrap_or_default()
        ),
        advice: "Tune nothing by this trace: trace other compute units, or a problem that gives these work"
            .to_owned(),
        address: branch.map(|site| site.address),
        ..Draft::default()
    }
}

pub(super) fn small_grid(whole: &Whole<'_>) -> Option<Draft> {
    let grid = whole.complete_grid()?;
    let unused = 100.0 - simd_percent(grid)?;
    // With workgroups that wait their turn, the other compute units were not the kernel's to use.
    if unused < MIN_UNUSED_PERCENT || grid.rounds > 1.0 {
        return None;
    }
    let used = grid.compute_units_used;
    let mut evidence = format!(
        "The traced engines run {} on {}",
        workgroups(grid),
        grouped(used)
    );
    let mut advice = "Launch more workgroups, with smaller tiles or a split reduction; if the problem is just small, \
                      batch or fuse it";
    if let Some(available) = grid.compute_units_available {
        evidence += &format!(" of their {} {}s", grouped(available), grid.unit);
        let simds_each = grid.simds_used as f64 / used as f64;
        if simds_each / SIMDS as f64 <= used as f64 / available as f64 {
            evidence += &format!(", and on {} of {SIMDS} SIMDs in each", number(simds_each));
            advice = "Launch more waves, in more or larger workgroups; if the problem is just small, batch or fuse it";
        }
    } else {
        let empty = grid
            .engines
            .iter()
            .filter(|engine| engine.waves == 0)
            .count();
        let empty = count_of(empty as f64, "engine");
        evidence += &format!(" of their {}s, which leaves {empty} empty", grid.unit);
    }
    let divisible = divisible_share(whole);
    if divisible < MIN_DIVISIBLE_SHARE {
        advice = "Its waves do little but start and end, so batch it or fuse it with a neighbour";
    }
    Some(Draft {
        kind: "small_grid",
        limiter: Limiter::SmallGrid,
        percent: unused * divisible,
        title: "The grid is too small for the GPU",
        evidence: evidence + ".",
        advice: advice.to_owned(),
        needs: Some(Size::Smaller),
        ..Draft::default()
    })
}

/// The share of a wave's life that shrinks with its work. However little it has, it still starts, reads its
/// arguments, waits for memory once, and ends.
fn divisible_share(whole: &Whole<'_>) -> f64 {
    let view = whole.view;
    let is_once = |line: &u32| view.flow.innermost[*line as usize].is_none();
    let mut fixed = 0.0;
    let mut longest_wait: f64 = 0.0;
    for line in view.placed().filter(is_once) {
        let percent = view.wave_percent([line].into_iter());
        let is_edge = view.extra(line).starts > 0 || view.line(line).instruction.is_program_end();
        match view.share([line]).cause() {
            _ if is_edge => fixed += percent,
            Some(Cause::ScalarMemory) => fixed += percent,
            Some(Cause::VectorMemory) => longest_wait = longest_wait.max(percent),
            _ => {}
        }
    }
    (1.0 - (fixed + longest_wait) / 100.0).max(0.0)
}

pub(super) fn tail(whole: &Whole<'_>) -> Option<Draft> {
    let grid = whole.complete_grid()?;
    let cycles = whole.view.analysis.cycles() as f64 * grid.tail_percent / 100.0;
    if grid.tail_percent < MIN_TAIL_PERCENT || cycles < MIN_TAIL_CYCLES {
        return None;
    }
    let first = grid.compute_units.iter().min_by_key(|unit| unit.end)?;
    let last = grid.compute_units.iter().max_by_key(|unit| unit.end)?;
    let unit = grid.unit;
    let mut draft = Draft {
        kind: "tail",
        limiter: Limiter::Imbalance,
        percent: grid.tail_percent,
        ..Draft::default()
    };
    // Where workgroups differ in length, some compute units run more of them whatever their number.
    let lives = whole.view.analysis.wave_cycles.spread();
    let are_alike = lives.deviation <= MAX_ALIKE_DEVIATION * lives.mean;
    if last.waves > first.waves && are_alike && grid.rounds.fract() > 0.0 {
        let fullest = grid
            .compute_units
            .iter()
            .filter(|it| it.waves >= last.waves);
        draft.title = "The last round of workgroups fills only part of the GPU";
        draft.evidence = format!(
            "{} make {} rounds, and {} of {} {unit}s run more than the others.",
            workgroups(grid),
            number(grid.rounds),
            fullest.count(),
            grid.compute_units_used
        );
        draft.advice =
            "Size the tiles for a whole number of rounds, or split the last round's work"
                .to_owned();
    } else if are_alike && grid.tail_percent < MIN_UNEVEN_PERCENT {
        return None;
    } else {
        draft.title = "Some workgroups run much longer than others";
        draft.evidence = format!(
            "The {} {unit}s end between {} and {} cycles.",
            grid.compute_units_used,
            grouped(first.end),
            grouped(last.end)
        );
        let advice = if grid.rounds > 1.0 {
            "Launch the long workgroups first, or split their work"
        } else {
            "Split the long workgroups' work, or pair long ones with short ones"
        };
        draft.advice = advice.to_owned();
    }
    Some(draft)
}

pub(super) fn wave_end(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::of(Cause::WaveEnd)])?;
    let view = pool.view;
    let site = view.site(claim.worst);
    let mut accesses = view.of_kind(Kind::VectorMemory);
    let stores = accesses.any(|line| is_write(&view.line(line).instruction));
    let reason = if stores {
        ", until its stores are done"
    } else {
        ""
    };
    Some(Draft {
        kind: "wave_end",
        limiter: Limiter::WaveLaunch,
        percent: claim.percent,
        title: "Waves are slow to end",
        evidence: format!(
            "{} takes {} of a wave's {} cycles{reason}.",
            site.brief(),
            rounded(pool.mean_delay(claim.worst)),
            rounded(view.analysis.wave_cycles.mean)
        ),
        advice: "Give each wave more work, so that it pays this less often".to_owned(),
        needs: Some(Size::Larger),
        address: Some(site.address),
        ..Draft::default()
    })
}

/// SIMDs that stand empty while their compute unit still has work to come. In a single round they only wait for the
/// first or last wave, or are the grid's fault.
pub(super) fn no_wave(whole: &Whole<'_>) -> Option<Draft> {
    let view = whole.view;
    if whole.grid.as_ref().is_some_and(|grid| grid.rounds <= 1.0) {
        return None;
    }
    let empty = view.time.exposed_by(Cause::NoWave);
    let simds = &view.analysis.simds;
    let unused = simds
        .iter()
        .filter(|simd| simd.time.exposed_by(Cause::NoWave) == simd.time.cycles);
    let unused_cycles: f64 = unused.clone().map(|simd| simd.time.cycles as f64).sum();
    let mut draft = Draft {
        kind: "no_wave",
        limiter: Limiter::WaveLaunch,
        percent: view.time.percent(empty),
        ..Draft::default()
    };
    if unused_cycles > empty as f64 / 2.0 {
        draft.title = "SIMDs get no waves";
        draft.evidence = format!(
            "{} of the {} traced SIMDs never had one.",
            unused.count(),
            simds.len()
        );
        draft.advice = "Use workgroups with a wave for each SIMD".to_owned();
    } else {
        draft.title = "SIMDs stand empty between waves";
        draft.evidence = format!(
            "A SIMD holds {:.1} waves on average, and a wave lasts {}.",
            whole.occupancy.mean,
            count_of(view.analysis.wave_cycles.mean, "cycle")
        );
        draft.advice = "Give each wave more work, or let it loop over tiles".to_owned();
        draft.needs = Some(Size::Larger);
    }
    Some(draft)
}

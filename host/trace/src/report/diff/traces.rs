//! The comparison of a traced kernel: its time, loops and waits.

use super::change::{Change, error};
use super::model::{KernelDiff, LoopDiff, LoopWork, Parts, TraceHealth, WaitDiff};
use super::pairing::{self, Pair};
use super::subjects::{Subject, both};
use super::work::sampling_part;
use super::{sort_out, times};
use crate::report::model::{Cause, Dispatch, Kernel, Kind, Loop, Pipe, TimeSplit, Wait, tidy};

/// No time of a loop or a wait counts as changed by less than this part of itself.
const LEAST_PART: f64 = 0.025;

/// Nor does that of a wait outside loops by less than one miss in a cold cache.
const LEAST_CYCLES: f64 = 400.0;

/// Iterations whose instructions or trips are within this factor do the same work.
const SAME_ITERATION: f64 = 1.05;

/// The comparison of the traces, if both sides have some.
pub(super) fn kernel(pair: [&Subject<'_>; 2]) -> Option<KernelDiff> {
    let [a, b] = both(pair, |subject| subject.traced)?;
    let cycles = match times::cycles(pair) {
        Some(times) => times.qualified(times.change),
        None => Change::unknown(a.cycles.mean, b.cycles.mean),
    };
    let mut diff = KernelDiff {
        names: [a.name.clone(), b.name.clone()],
        variants: [a.variant.clone(), b.variant.clone()],
        disturbed: [a.disturbed.clone(), b.disturbed.clone()],
        health: [health(a, pair[0].dispatch), health(b, pair[1].dispatch)],
        cycles,
        simd_cycles: None,
        parts: Parts::default(),
        wave_cycles: [a.wave_cycles, b.wave_cycles],
        loops: Vec::new(),
        unpaired_loops: Default::default(),
        waits: Vec::new(),
        listing: Vec::new(),
    };
    // The rest is of one dispatch on each side.
    let with_waves = both(pair, |subject| {
        subject.dispatch.filter(|it| it.health.simds > 0)
    });
    let Some(dispatches @ [first, second]) = with_waves else {
        return Some(diff);
    };
    let rounds = [a, b].map(|kernel| kernel.rounds / kernel.cycles.count as f64);
    let pairs = pairing::loops(
        &first.loops,
        &second.loops,
        dispatches.map(|one| one.time.cycles),
    );
    let (paired, alone) = sort_out(pairs, &first.loops, &second.loops);
    diff.loops = paired
        .into_iter()
        .map(|pair| loop_diff(pair, dispatches, rounds))
        .collect();
    diff.unpaired_loops = alone.map(|loops| loops.iter().map(|found| found.back_edge).collect());
    // A cut spoils the sums over a wave or a SIMD, and those of a loop unless it took away few of its trips.
    if first.cut_off || second.cut_off {
        diff.loops.retain(|found| !differ(found.trips));
        diff.unpaired_loops = Default::default();
        return Some(diff);
    }
    let simd_cycles = simd_cycles(dispatches, &cycles);
    diff.parts = parts([&first.time, &second.time], &simd_cycles);
    diff.simd_cycles = Some(simd_cycles);
    let scopes = [0, 1].map(|side| Scope {
        dispatch: dispatches[side],
        in_loop: None,
        passes: dispatches[side].wave_cycles.count,
        samples: rounds[side],
    });
    let wave_cycles = a.wave_cycles.mean.max(b.wave_cycles.mean);
    diff.waits = waits(scopes, LEAST_CYCLES.max(LEAST_PART * wave_cycles));
    Some(diff)
}

fn health(kernel: &Kernel, typical: Option<&Dispatch>) -> TraceHealth {
    let launches = &kernel.launches;
    let cut_off_dispatches = launches.iter().filter(|it| it.is_cut_off).count() as u64;
    TraceHealth {
        dispatches: launches.len() as u64,
        cut_off: cut_off_dispatches > 0,
        cut_off_dispatches,
        lossy_dispatches: launches.iter().filter(|it| it.is_lossy).count() as u64,
        damaged_dispatches: launches.iter().filter(|it| it.is_damaged).count() as u64,
        typical: typical.map(|dispatch| dispatch.health),
    }
}

/// The time that a traced SIMD ran. Its noise includes the luck of which waves, and how many, it was given.
fn simd_cycles(dispatches: [&Dispatch; 2], cycles: &Change) -> Change {
    let [before, after] = dispatches.map(|it| it.time.cycles as f64 / it.health.simds as f64);
    let shares = both(dispatches, |it| {
        let grid = it.grid.as_ref().filter(|grid| grid.waves > 0)?;
        let of_simd = it.wave_cycles.count as f64 / it.health.simds as f64;
        Some(of_simd * grid.engines.len() as f64 / grid.waves as f64)
    });
    let by_count = shares.map_or(0.0, |[a, b]| {
        (a - b).abs() / a.max(b).max(f64::MIN_POSITIVE)
    });
    let by_choice = sampling_part(dispatches);
    let of_dispatch = cycles.noise_percent().unwrap_or(0.0) / 100.0;
    let part = of_dispatch.max(LEAST_PART) + by_count + by_choice;
    Change::new(before, after, part * before.max(after))
}

/// `times`, which are sums over SIMDs or iterations, scaled to the means in `whole`.
fn parts(times: [&TimeSplit; 2], whole: &Change) -> Parts {
    let scale =
        [0, 1].map(|side| [whole.before, whole.after][side] / times[side].cycles.max(1) as f64);
    let measured = times.iter().all(|time| time.cycles > 0);
    let change = |[a, b]: [u64; 2]| {
        (measured && (a > 0 || b > 0))
            .then(|| Change::new(a as f64 * scale[0], b as f64 * scale[1], whole.noise))
    };
    Parts {
        busy: Pipe::ALL
            .iter()
            .filter_map(|&pipe| Some((pipe, change(times.map(|time| time.busy_in(pipe)))?)))
            .collect(),
        exposed: Cause::ALL
            .iter()
            .filter_map(|&cause| Some((cause, change(times.map(|time| time.exposed_by(cause)))?)))
            .collect(),
    }
}

fn differ([a, b]: [f64; 2]) -> bool {
    a.max(b) > SAME_ITERATION * a.min(b)
}

/// The cost of a unit of work, if an iteration does more or less than before, as after unrolling or with another tile.
fn loop_work(loops: [&Loop; 2], iteration: &Change) -> Option<LoopWork> {
    let counts = |kind| {
        both(loops, |found| {
            found.mix.get(&kind).copied().filter(|count| *count > 0.0)
        })
    };
    let (unit, instructions) = match counts(Kind::Matrix) {
        Some(matrix) => (Kind::Matrix, matrix),
        // In as many trips, fewer accesses are only wider ones.
        None if differ(loops.map(|found| found.trips)) => {
            (Kind::VectorMemory, counts(Kind::VectorMemory)?)
        }
        None => return None,
    };
    let [before, after] = instructions;
    let noise = iteration.noise / before.midpoint(after);
    differ(instructions).then(|| LoopWork {
        unit,
        instructions,
        cycles: Change::new(iteration.before / before, iteration.after / after, noise),
    })
}

fn loop_diff(loops @ [a, b]: [&Loop; 2], dispatches: [&Dispatch; 2], rounds: [f64; 2]) -> LoopDiff {
    let by_wave = loops.map(|found| found.iteration_cycles_by_wave);
    let [before, after] = by_wave.map(|spread| spread.mean);
    // Waves that run in step agree with each other whatever memory does, so iterations have a say too.
    let iterations = [0, 1].map(|side| {
        (
            &loops[side].iteration_cycles,
            rounds[side] * loops[side].trips,
        )
    });
    let noise =
        2.0 * error([(&by_wave[0], rounds[0]), (&by_wave[1], rounds[1])]).max(error(iterations));
    let iteration_cycles = Change::new(before, after, noise.max(LEAST_PART * before.max(after)));
    let [a_time, b_time] =
        loops.map(|found| found.time.cycles as f64 / found.iterations.max(1) as f64);
    let simd_cycles = Change::new(
        a_time,
        b_time,
        iteration_cycles.noise * (a_time + b_time) / (before + after).max(1.0),
    );
    let scopes = [0, 1].map(|side| Scope {
        dispatch: dispatches[side],
        in_loop: Some(loops[side].back_edge),
        passes: loops[side].iterations,
        samples: iterations[side].1,
    });
    let kinds = a.mix.keys().chain(b.mix.keys());
    LoopDiff {
        back_edges: [a.back_edge, b.back_edge],
        time_percent: [0, 1]
            .map(|side| tidy(dispatches[side].time.percent(loops[side].time.cycles))),
        trips: [a.trips, b.trips],
        iteration_cycles,
        work: loop_work(loops, &iteration_cycles),
        by_wave,
        parts: parts([&a.time, &b.time], &simd_cycles),
        simd_cycles,
        matrix_percent: [a.matrix_percent, b.matrix_percent],
        mix: kinds
            .map(|kind| {
                (
                    *kind,
                    loops.map(|found| found.mix.get(kind).copied().unwrap_or(0.0)),
                )
            })
            .collect(),
        waits: waits(scopes, LEAST_PART * before.max(after)),
    }
}

/// A loop, or the code outside loops, on one side.
struct Scope<'a> {
    dispatch: &'a Dispatch,
    in_loop: Option<u64>,
    /// How often it ran.
    passes: u64,
    /// How many of those are independent.
    samples: f64,
}

fn waits(scopes: [Scope<'_>; 2], least: f64) -> Vec<WaitDiff> {
    let [a, b] = scopes.each_ref().map(|scope| {
        let mut own: Vec<_> = scope
            .dispatch
            .waits
            .iter()
            .filter(|wait| wait.cost.site.in_loop == scope.in_loop)
            .collect();
        own.sort_by_key(|wait| (wait.cost.site.code_object, wait.cost.site.address));
        own
    });
    let compare = |(i, j): Pair| {
        let sides: [Option<&Wait>; 2] = [i.map(|i| a[i]), j.map(|j| b[j])];
        let spreads = sides.map(|wait| wait.map(|wait| wait.cycles).unwrap_or_default());
        let [before, after] = [0, 1].map(|side| {
            spreads[side].mean * spreads[side].count as f64 / scopes[side].passes.max(1) as f64
        });
        let noise = 2.0 * error([0, 1].map(|side| (&spreads[side], scopes[side].samples)));
        let [first, second] = sides.map(|wait| wait.map(|wait| wait.cost.site.clone()));
        let distance_instructions =
            sides.map(|wait| Some(wait?.awaited.first()?.distance_instructions));
        WaitDiff {
            before: first,
            after: second,
            cycles: Change::new(before, after, noise.max(least)),
            distance_instructions,
        }
    };
    pairing::waits(&a, &b).into_iter().map(compare).collect()
}

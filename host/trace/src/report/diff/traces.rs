//! The comparison of a traced kernel: its time, loops and waits.

use super::change::{Change, error, noise_over_dispatches};
use super::model::{KernelDiff, LoopDiff, Parts, WaitDiff};
use super::pairing::{self, Pair};
use super::sort_out;
use crate::report::model::{Cause, Dispatch, Kernel, Loop, Pipe, TimeSplit, Wait, tidy};

/// No time counts as changed by less than this part of itself.
const LEAST_PART: f64 = 0.02;

/// Nor does that of a dispatch or a wave by less than one miss in a cold cache.
const LEAST_CYCLES: f64 = 400.0;

pub(super) fn kernel([a, b]: [&Kernel; 2], typical: Option<[&Dispatch; 2]>) -> KernelDiff {
    let (before, after) = (a.cycles.mean, b.cycles.mean);
    let wave_error = error([(&a.wave_cycles, a.rounds), (&b.wave_cycles, b.rounds)]);
    let from_waves = 2.0 * wave_error / a.wave_cycles.mean.midpoint(b.wave_cycles.mean).max(1.0)
        * before.midpoint(after);
    // Waves may differ by design. Repeated dispatches show the noise itself.
    let repeated = a.cycles.count.min(b.cycles.count) >= 3;
    let noise = noise_over_dispatches(&a.cycles, &b.cycles).max(if repeated {
        0.0
    } else {
        from_waves.max(LEAST_CYCLES)
    });
    let cycles = Change::new(before, after, noise.max(LEAST_PART * before.max(after)));
    let mut diff = KernelDiff {
        names: [a.name.clone(), b.name.clone()],
        variants: [a.variant.clone(), b.variant.clone()],
        disturbed: [a.disturbed.clone(), b.disturbed.clone()],
        parts: parts([&a.time, &b.time], &cycles),
        cycles,
        wave_cycles: [a.wave_cycles, b.wave_cycles],
        loops: Vec::new(),
        unpaired_loops: Default::default(),
        waits: Vec::new(),
    };
    if let Some(dispatches @ [first, second]) = typical {
        // Loops and waits are those of one dispatch.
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
        diff.unpaired_loops =
            alone.map(|loops| loops.iter().map(|found| found.back_edge).collect());
        let scopes = [0, 1].map(|side| Scope {
            dispatch: dispatches[side],
            in_loop: None,
            passes: dispatches[side].wave_cycles.count,
            samples: rounds[side],
        });
        diff.waits = waits(
            scopes,
            LEAST_CYCLES.max(LEAST_PART * a.wave_cycles.mean.max(b.wave_cycles.mean)),
        );
    }
    diff
}

/// `times` scaled to the two sides of `whole`.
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

//! What changed between two reports.

mod change;
mod model;
mod namesakes;
mod pairing;

pub use change::{Change, Verdict};
pub use model::{CounterDiff, Diff, KernelDiff, LoopDiff, Parts, WaitDiff};

use super::identity::is_runtime_kernel;
use super::model::{
    Cause, Dispatch, Kernel, KernelCounters, Loop, Pipe, Report, Spread, TimeSplit, Wait,
};
use change::{error, noise_over_dispatches};
use pairing::Pair;
use std::collections::{BTreeMap, BTreeSet};

/// No time counts as changed by less than this part of itself.
const LEAST_PART: f64 = 0.02;
/// Nor does that of a dispatch or a wave by less than one miss in a cold cache.
const LEAST_CYCLES: f64 = 400.0;
/// Timestamps around a dispatch vary by this part of it, and by this many nanoseconds.
const TIMESTAMP_NOISE: (f64, f64) = (0.05, 2000.0);
/// No counter counts as changed by less than this part of itself.
const COUNTER_NOISE: f64 = 0.01;

/// The pairs that have both sides, and each side's other entries.
fn sort_out<'a, T>(pairs: Vec<Pair>, a: &'a [T], b: &'a [T]) -> (Vec<[&'a T; 2]>, [Vec<&'a T>; 2]) {
    let (mut both, mut alone) = (Vec::new(), [Vec::new(), Vec::new()]);
    for pair in pairs {
        match pair {
            (Some(i), Some(j)) => both.push([&a[i], &b[j]]),
            (i, j) => {
                alone[0].extend(i.map(|i| &a[i]));
                alone[1].extend(j.map(|j| &b[j]));
            }
        }
    }
    (both, alone)
}

/// The names of one side's kernels that have no partner, each once and with its variant.
fn unpaired_names(traced: &[&Kernel], counted: &[&KernelCounters]) -> Vec<String> {
    let traced = traced.iter().map(|kernel| {
        let name = kernel.name.as_deref().unwrap_or("(unknown kernel)");
        (name, &kernel.variant)
    });
    let counted = counted
        .iter()
        .map(|kernel| (kernel.name.as_str(), &kernel.variant));
    let mut seen = BTreeSet::new();
    let mut names = Vec::new();
    for (name, variant) in traced.chain(counted) {
        if seen.insert((name, variant)) {
            names.push(match variant {
                Some(variant) => format!("{name} [{variant}]"),
                None => name.to_owned(),
            });
        }
    }
    names
}

impl Diff {
    /// Compares two reports that were made with [`Settings::for_diff`](super::Settings::for_diff).
    pub fn between(before: &Report, after: &Report) -> Self {
        let reports = [before, after];
        let pairs = namesakes::rows(&before.kernels, &after.kernels);
        let (traced, untraced) = sort_out(pairs, &before.kernels, &after.kernels);
        let pairs = namesakes::rows(&before.counters, &after.counters);
        let (counted, uncounted) = sort_out(pairs, &before.counters, &after.counters);
        let only_before = unpaired_names(&untraced[0], &uncounted[0]);
        let only_after = unpaired_names(&untraced[1], &uncounted[1]);
        let typical = |[a, b]: [&Kernel; 2]| {
            Some([
                before.dispatches.get(a.typical?)?,
                after.dispatches.get(b.typical?)?,
            ])
        };
        let mut kernels: Vec<_> = traced
            .into_iter()
            .map(|pair| kernel(pair, typical(pair)))
            .collect();
        let mut counters: Vec<_> = counted.into_iter().map(counters).collect();
        kernels.sort_by_key(|kernel| {
            (
                !kernel.changed(),
                is_runtime_kernel(kernel.names[0].as_deref()),
                kernel.cycles.verdict != Verdict::Higher,
            )
        });
        counters.sort_by_key(|kernel| {
            (
                !kernel.changed(),
                is_runtime_kernel(Some(&kernel.names[0])),
                kernel
                    .nanoseconds
                    .is_none_or(|time| time.verdict != Verdict::Higher),
            )
        });
        let times = kernels
            .iter()
            .map(|kernel| &kernel.cycles)
            .chain(counters.iter().flat_map(|kernel| &kernel.nanoseconds));
        Self {
            version: 1,
            simulated: before.simulated || after.simulated,
            warnings: warnings(reports, &counters),
            changed: kernels.iter().any(KernelDiff::changed)
                || counters.iter().any(CounterDiff::changed),
            worst_slowdown_percent: times
                .filter(|time| time.is_real())
                .filter_map(|time| time.percent)
                .fold(0.0, f64::max),
            kernels,
            counters,
            only_before,
            only_after,
            omitted: BTreeMap::new(),
        }
    }

    /// Keeps the first `top` entries of each list, and of waits the `top` that changed most. Verdicts stay.
    pub fn keep(&mut self, top: usize) {
        use super::fit::cut;
        let omitted = &mut self.omitted;
        cut("kernels", &mut self.kernels, top, omitted);
        cut("counters", &mut self.counters, top, omitted);
        cut("only_before", &mut self.only_before, top, omitted);
        cut("only_after", &mut self.only_after, top, omitted);
        for kernel in &mut self.kernels {
            cut("loops", &mut kernel.loops, top, omitted);
            kernel
                .unpaired_loops
                .iter_mut()
                .for_each(|loops| cut("unpaired_loops", loops, top, omitted));
            for waits in kernel
                .loops
                .iter_mut()
                .map(|found| &mut found.waits)
                .chain([&mut kernel.waits])
            {
                let mut placed: Vec<_> = waits.drain(..).enumerate().collect();
                placed.sort_by_key(|(_, wait)| {
                    std::cmp::Reverse((wait.cycles.after - wait.cycles.before).abs() as u64)
                });
                cut("waits", &mut placed, top, omitted);
                placed.sort_by_key(|(place, _)| *place);
                waits.extend(placed.into_iter().map(|(_, wait)| wait));
            }
        }
    }

    /// Keeps as many entries, up to 10 a list, as let the indented JSON have at most `bytes`.
    pub fn fit(&mut self, bytes: usize) {
        for top in [10, 6, 4, 3, 2, 1] {
            self.keep(top);
            if super::fit::size(self) <= bytes {
                break;
            }
        }
    }
}

fn warnings(reports: [&Report; 2], counters: &[CounterDiff]) -> Vec<String> {
    let sides = ["before", "after"].into_iter().zip(reports);
    let mut warnings: Vec<_> = sides
        .flat_map(|(side, report)| {
            report
                .warnings
                .iter()
                .map(move |text| format!("{side}: {text}"))
        })
        .collect();
    let [a, b] = reports.map(|report| {
        let traced = report.kernels.iter();
        BTreeSet::from_iter(traced.filter_map(|kernel| kernel.shape.gpu.as_deref()))
    });
    if a.is_disjoint(&b)
        && let Some((a, b)) = a.first().zip(b.first())
    {
        warnings.push(format!(
            "the captures are from different GPUs, {a} and {b}, whose cycles differ in length"
        ));
    }
    if counters
        .iter()
        .any(|kernel| kernel.nanoseconds.is_some() && !kernel.unpaired.is_empty())
    {
        warnings.push(
            "the runs collected different counters, which can itself change their times".to_owned(),
        );
    }
    if reports[0].simulated != reports[1].simulated {
        warnings.push(
            "only one of the captures is simulated, so their times cannot be compared".to_owned(),
        );
    }
    warnings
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

fn kernel([a, b]: [&Kernel; 2], typical: Option<[&Dispatch; 2]>) -> KernelDiff {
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
            .map(|side| super::model::tidy(dispatches[side].time.percent(loops[side].time.cycles))),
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

fn counters([a, b]: [&KernelCounters; 2]) -> CounterDiff {
    let change = |a: &Spread, b: &Spread, (part, least): (f64, f64)| {
        let noise = noise_over_dispatches(a, b)
            .max(part * a.mean.abs().max(b.mean.abs()))
            .max(least);
        (a.count > 0 && b.count > 0).then(|| Change::new(a.mean, b.mean, noise))
    };
    let value = |(name, before): (&String, _)| {
        Some((
            name.clone(),
            change(before, b.values.get(name)?, (COUNTER_NOISE, 0.0))?,
        ))
    };
    let values: BTreeMap<_, _> = a.values.iter().filter_map(value).collect();
    let names = BTreeSet::from_iter(a.values.keys().chain(b.values.keys()));
    CounterDiff {
        names: [a.name.clone(), b.name.clone()],
        variants: [a.variant.clone(), b.variant.clone()],
        disturbed: [a.disturbed.clone(), b.disturbed.clone()],
        nanoseconds: change(&a.nanoseconds, &b.nanoseconds, TIMESTAMP_NOISE),
        unpaired: names
            .into_iter()
            .filter(|name| !values.contains_key(*name))
            .cloned()
            .collect(),
        values,
    }
}

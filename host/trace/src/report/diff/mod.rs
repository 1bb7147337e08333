//! What changed between two reports.
//!
//! Kernels pair by name, then by name without arguments; two captures of one name each always pair. Among kernels of
//! one name, unchanged ones pair first, then those with the same launch, then those with the same grid or workgroup,
//! then the rest. Where both captures have equally many that are alike, they pair in the order of their first launches.
//! A kernel's disturbed dispatches are compared, and marked, only if it has no clean one.
//!
//! Loops pair by their mix, depth, share of time and order, and waits by their order and what they wait for. A
//! difference is a change only if it exceeds its noise, which is the largest of these:
//!
//! | Quantity | Noise |
//! |---|---|
//! | Cycles of a dispatch | 2%; three standard errors over dispatches; with fewer than three dispatches, also 400 cycles and two standard errors over waves |
//! | Cycles of an iteration | 2%; two standard errors over waves, or over iterations |
//! | A wait | 2% of the iteration; two standard errors |
//! | A counted dispatch's time | 5%; 2 µs; three standard errors over dispatches |
//! | A counter | 1%; three standard errors over dispatches |
//!
//! Waves that run together are delayed together, so they count as one sample. To see smaller changes, trace each kernel
//! three times or more.

mod change;
mod counters;
mod model;
mod namesakes;
mod pairing;
mod times;
mod traces;

pub use change::{Change, Verdict};
pub use model::{CounterDiff, Diff, KernelDiff, LoopDiff, Parts, WaitDiff};

use super::identity::is_runtime_kernel;
use super::model::{Kernel, KernelCounters, Report};
use pairing::Pair;
use std::collections::{BTreeMap, BTreeSet};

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
    /// The comparison of two reports that have every kernel.
    pub(super) fn between(before: &Report, after: &Report) -> Self {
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
            .map(|pair| traces::kernel(pair, typical(pair)))
            .collect();
        let mut counters: Vec<_> = counted.into_iter().map(counters::kernel).collect();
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

//! Traced dispatches, summed by kernel, and the choice of those that a report describes.

use super::dispatch::DispatchAnalysis;
use crate::report::identity::{KernelKey, RowKey, Variants, is_runtime_kernel};
use crate::report::model::{
    Accumulator, Disturbance, Kernel, Limiter, TimeSplit, TracedLaunch, tidy,
};
use crate::report::times::ByProcess;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The dispatches that a report may describe in detail.
#[derive(Clone, Copy, Debug)]
pub(in crate::report) enum Choice {
    /// Every one, in the run's order, with those of HIP's own kernels last.
    Every,
    /// The most typical one of each row, in the rows' order.
    Typical,
}

/// A dispatch that a report may describe.
pub(super) struct Candidate<'a> {
    /// The dispatch's index among the [sources](super::TraceSources).
    pub index: usize,
    pub row: &'a RowKey,
    pub distance: Distance,
    /// The load of the memory in percent, by its kernel's counters.
    pub memory_load: Option<f64>,
}

/// The distance of a dispatch from its kernel's typical one, which has traced waves and took the mean time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    lacks_waves: bool,
    cycles_from_mean: u64,
}

/// All that is remembered of every dispatch: enough to choose among them, and to compare their times.
#[derive(Debug)]
struct Member {
    index: usize,
    launch: TracedLaunch,
    has_waves: bool,
}

#[derive(Debug, Default)]
struct KernelSums {
    members: Vec<Member>,
    first_dispatch: Option<u64>,
    disturbed: BTreeSet<Disturbance>,
    cycles: Accumulator,
    wave_cycles: Accumulator,
    rounds: f64,
    time: TimeSplit,
    by_process: ByProcess,
    /// The time of all the kernel's launches, traced or not.
    total_nanoseconds: Option<u64>,
    memory_load: Option<f64>,
}

impl KernelSums {
    fn candidates<'a>(&'a self, row: &'a RowKey) -> impl DoubleEndedIterator<Item = Candidate<'a>> {
        self.members.iter().map(move |member| Candidate {
            index: member.index,
            row,
            memory_load: self.memory_load,
            distance: Distance {
                lacks_waves: !member.has_waves,
                cycles_from_mean: member.launch.cycles.abs_diff(self.cycles.mean as u64),
            },
        })
    }
}

/// The kinds of row, in the order in which a report lists them and chooses its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// A kernel of the program, with traced waves.
    Traced,
    /// Traced waves whose code is missing.
    Unnamed,
    /// A kernel of the program that missed the traced compute units.
    Missed,
    /// One of HIP's own kernels.
    Runtime,
    /// A dispatch with neither a name nor waves.
    Blank,
}

/// The rows of a report's table of traced kernels.
#[derive(Debug, Default)]
pub(super) struct KernelTable {
    rows: BTreeMap<RowKey, KernelSums>,
}

impl KernelTable {
    pub(super) fn add(&mut self, index: usize, dispatch: &DispatchAnalysis) {
        let sums = self.rows.entry(dispatch.row()).or_default();
        let cycles = dispatch.cycles();
        sums.members.push(Member {
            index,
            launch: TracedLaunch {
                cycles,
                clock_mhz: dispatch.clock_mhz(),
                is_cut_off: dispatch.is_cut_off(),
                is_lossy: dispatch.health.lossy_traces > 0,
                is_damaged: dispatch.health.damaged_traces > 0,
            },
            has_waves: !dispatch.simds.is_empty(),
        });
        sums.first_dispatch = Some(sums.first_dispatch.unwrap_or(dispatch.id).min(dispatch.id));
        sums.disturbed.extend(dispatch.disturbed());
        sums.cycles.add(cycles as f64);
        sums.by_process
            .add(dispatch.rank, &dispatch.process, cycles as f64);
        sums.wave_cycles.merge(&dispatch.wave_cycles);
        sums.rounds += dispatch.rounds;
        let before = std::mem::take(&mut sums.time);
        let time = dispatch.time();
        sums.time = TimeSplit::new(
            before.busy.into_iter().chain(time.busy),
            before.exposed.into_iter().chain(time.exposed),
        );
    }

    pub(super) fn order_by(&mut self, total_time: impl Fn(&KernelKey, u64) -> Option<u64>) {
        for (row, sums) in &mut self.rows {
            sums.total_nanoseconds = total_time(&row.kernel, sums.first_dispatch.unwrap_or(0));
        }
    }

    pub(super) fn set_memory_loads(&mut self, load: impl Fn(&KernelKey, u64) -> Option<f64>) {
        for (row, sums) in &mut self.rows {
            sums.memory_load = load(&row.kernel, sums.first_dispatch.unwrap_or(0));
        }
    }

    pub(super) fn dispatch_count(&self) -> usize {
        self.rows.values().map(|sums| sums.members.len()).sum()
    }

    pub(super) fn variants(&self) -> Variants {
        Variants::new(self.rows.keys())
    }

    /// The dispatches of `choice`, in the order in which a report describes them.
    pub(super) fn candidates(&self, choice: Choice) -> Vec<Candidate<'_>> {
        let mut chosen = Vec::new();
        match choice {
            Choice::Every => {
                for (row, sums) in &self.rows {
                    chosen.extend(sums.candidates(row));
                }
                chosen.sort_by_key(|one| {
                    (is_runtime_kernel(one.row.kernel.name.as_deref()), one.index)
                });
            }
            Choice::Typical => {
                for (row, sums) in self.ordered() {
                    // Of two dispatches that are as near to the mean, the later ran with warmer caches.
                    chosen.extend(sums.candidates(row).rev().min_by_key(|one| one.distance));
                }
            }
        }
        chosen
    }

    /// The report's rows. `typical` gives the place of a row's typical dispatch among those in detail.
    pub(super) fn kernels(
        &self,
        variants: &Variants,
        typical: impl Fn(&RowKey) -> Option<usize>,
        limiters: &BTreeMap<&RowKey, Limiter>,
    ) -> Vec<Kernel> {
        let kernel = |(row, sums): (&RowKey, &KernelSums)| Kernel {
            name: row.kernel.name.as_deref().map(str::to_owned),
            variant: variants.of(row),
            shape: row.kernel.shape.clone(),
            disturbed: sums.disturbed.iter().copied().collect(),
            first_dispatch: sums.first_dispatch.unwrap_or(0),
            typical: typical(row),
            cycles: sums.cycles.spread(),
            wave_cycles: sums.wave_cycles.spread(),
            rounds: tidy(sums.rounds),
            time: sums.time.clone(),
            limiter: limiters.get(row).copied(),
            ranks: sums.by_process.ranks(),
            launches: sums.members.iter().map(|member| member.launch).collect(),
        };
        self.ordered().into_iter().map(kernel).collect()
    }

    fn ordered(&self) -> Vec<(&RowKey, &KernelSums)> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|(row, _)| self.place(row));
        rows
    }

    /// The key that orders rows: by kind, then costliest kernel first, and a kernel's clean row before its disturbed.
    fn place(&self, row: &RowKey) -> (Precedence, Reverse<(Option<u64>, u64)>, KernelKey, bool) {
        let sums = &self.rows[row];
        let name = row.kernel.name.as_deref();
        let precedence = match (name, sums.time.cycles > 0) {
            _ if is_runtime_kernel(name) => Precedence::Runtime,
            (Some(_), true) => Precedence::Traced,
            (None, true) => Precedence::Unnamed,
            (Some(_), false) => Precedence::Missed,
            (None, false) => Precedence::Blank,
        };
        let twin = self.rows.get(&row.twin());
        let cost = sums.cycles.sum() + twin.map_or(0.0, |twin| twin.cycles.sum());
        (
            precedence,
            Reverse((sums.total_nanoseconds, cost as u64)),
            row.kernel.clone(),
            row.is_disturbed,
        )
    }
}

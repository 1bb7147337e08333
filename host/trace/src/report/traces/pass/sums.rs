//! The sums of a line, and their addition over engines.
//!
//! A kernel can have hundreds of thousands of lines, so a line holds only the sums that it has.

use super::busy::PIPES;
use super::histogram::{Trips, push_sparingly};
use super::reason::REASONS;
use crate::report::model::Accumulator;

/// The most successors, waits or culprits that are told apart for one line. Real code has a few.
const MAX_LINKS: usize = 64;

/// The sums of one line. From a pass the first three times are in issue slots; all others are always in cycles.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Sums {
    pub executing: [u64; PIPES],
    pub waited: u64,
    /// The exposed time, by [`Reason::index`](super::Reason::index).
    exposed: Links<f64>,
    pub hits: u64,
    /// A sample of its delays.
    pub delays: Trips,
    pub extra: Option<Box<ExtraSums>>,
}

/// The sums that only some lines have. Other lines are named by their index.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct ExtraSums {
    /// The number of waves that started here.
    pub starts: u64,
    /// The lines to which waves went from this branch.
    pub successors: Links<u64>,
    /// The durations of this wait or barrier.
    pub cycles: Accumulator,
    pub blocked: u64,
    /// The waits that needed this access.
    pub awaited_by: Links<WaitLink>,
    pub iterations: Option<Box<Iterations>>,
    pub barrier: Option<Box<BarrierSums>>,
}

/// The sums of a barrier.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct BarrierSums {
    pub skew: Accumulator,
    /// The skew of this barrier, by the line at which the last wave had been held up. Line 0 has the skew that
    /// no one delay explains.
    pub late_at: Links<u64>,
    /// The same skew, by the barrier at which the last wave arrived.
    pub last_arrival_at: Links<u64>,
    /// The number of meetings here that had waves at another barrier too.
    pub mixed_meetings: u64,
    /// The number of waves in the group that this barrier names. In one range of a trace, more can leave than join.
    pub group_waves: i64,
    /// The phases that end at this barrier, by group and then by the barrier before.
    pub phases: Links<Links<PhaseSums>>,
}

/// The sums for the runs of one phase.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct PhaseSums {
    pub count: u64,
    pub cycles: u64,
    pub wait_cycles: u64,
    pub instructions: u64,
}

impl PhaseSums {
    #[inline]
    pub(in crate::report) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.wait_cycles = self.wait_cycles.saturating_add(other.wait_cycles);
        self.instructions += other.instructions;
    }
}

/// The times from a backward branch's target to the branch.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Iterations {
    pub taken: Accumulator,
    pub not_taken: Accumulator,
    pub by_wave: Accumulator,
    /// The times of both kinds.
    pub trips: Trips,
    /// The cycles before the first iteration, summed over the waves of `by_wave`.
    pub prologue: f64,
    pub epilogue: f64,
}

/// The sums for one access and one wait.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct WaitLink {
    pub count: u64,
    pub instructions: u64,
    pub cycles: u64,
    pub blocked: u64,
    pub latency: u64,
}

/// A value for each of a few other lines, or reasons.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Links<T>(pub Vec<(u32, T)>);

impl<T: Default> Links<T> {
    #[inline(always)]
    pub(super) fn update(&mut self, line: u32, change: impl FnOnce(&mut T)) {
        let value = match self.0.first_mut() {
            Some((first, value)) if *first == line => Some(value),
            _ => self.find_or_add(line),
        };
        if let Some(value) = value {
            change(value);
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, line: u32) -> Option<&mut T> {
        let place = self
            .0
            .iter()
            .position(|(known, _)| *known == line)
            .unwrap_or(self.0.len());
        if place == self.0.len() && place < MAX_LINKS {
            push_sparingly(&mut self.0, (line, T::default()));
        }
        self.0.get_mut(place).map(|(_, value)| value)
    }
}

impl WaitLink {
    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.instructions = self.instructions.wrapping_add(other.instructions);
        self.cycles = self.cycles.wrapping_add(other.cycles);
        self.blocked += other.blocked;
        self.latency = self.latency.wrapping_add(other.latency);
    }
}

impl Sums {
    /// Sums with only these exposed times.
    pub(super) fn of_exposed(by_reason: [f64; REASONS]) -> Self {
        let mut sums = Self::default();
        for (reason, time) in (0..).zip(by_reason) {
            if time != 0.0 {
                sums.exposed.update(reason, |sum| *sum = time);
            }
        }
        sums
    }

    /// The exposed time, by [`Reason::index`](super::Reason::index).
    pub(in crate::report) fn exposed(&self) -> [f64; REASONS] {
        let mut by_reason = [0.0; REASONS];
        for &(reason, time) in &self.exposed.0 {
            by_reason[reason as usize] = time;
        }
        by_reason
    }

    pub(super) fn is_empty(&self) -> bool {
        let Self {
            executing,
            waited,
            exposed,
            hits,
            delays,
            extra,
        } = self;
        let has_counts = *hits > 0 || *waited > 0 || *executing != [0; PIPES];
        !has_counts && exposed.0.is_empty() && delays.is_empty() && extra.is_none()
    }

    /// Adds a pass's sums, which count issue slots of `issue_cycles`. `rename` gives the index here of each of its lines.
    pub(in crate::report) fn add(
        &mut self,
        other: &Self,
        issue_cycles: u64,
        rename: impl Fn(u32) -> u32,
    ) {
        self.hits += other.hits;
        self.delays.merge(&other.delays);
        self.waited = self
            .waited
            .saturating_add(other.waited.saturating_mul(issue_cycles));
        for (sum, issue_slots) in self.executing.iter_mut().zip(other.executing) {
            *sum += issue_slots * issue_cycles;
        }
        for &(reason, issue_slots) in &other.exposed.0 {
            let cycles = issue_slots * issue_cycles as f64;
            self.exposed.update(reason, |sum| *sum += cycles);
        }
        if let Some(other) = &other.extra {
            self.extra.get_or_insert_default().add(other, rename);
        }
    }
}

impl Links<u64> {
    fn add(&mut self, other: &Self, rename: impl Fn(u32) -> u32) {
        for (line, more) in &other.0 {
            self.update(rename(*line), |sum| *sum = sum.saturating_add(*more));
        }
    }
}

impl ExtraSums {
    #[inline(always)]
    pub(super) fn iterations(&mut self) -> &mut Iterations {
        self.iterations.get_or_insert_with(boxed)
    }

    #[inline(always)]
    pub(super) fn barrier(&mut self) -> &mut BarrierSums {
        self.barrier.get_or_insert_with(boxed)
    }

    fn add(&mut self, other: &Self, rename: impl Fn(u32) -> u32) {
        self.starts += other.starts;
        self.blocked += other.blocked;
        self.cycles.merge(&other.cycles);
        self.successors.add(&other.successors, &rename);
        for (line, tie) in other.awaited_by.0.iter() {
            self.awaited_by.update(rename(*line), |sum| sum.add(tie));
        }
        if let Some(other) = &other.iterations {
            self.iterations().add(other);
        }
        if let Some(other) = &other.barrier {
            self.barrier().add(other, rename);
        }
    }
}

impl Iterations {
    fn add(&mut self, other: &Self) {
        self.trips.merge(&other.trips);
        self.taken.merge(&other.taken);
        self.not_taken.merge(&other.not_taken);
        self.by_wave.merge(&other.by_wave);
        self.prologue += other.prologue;
        self.epilogue += other.epilogue;
    }
}

impl BarrierSums {
    fn add(&mut self, other: &Self, rename: impl Fn(u32) -> u32) {
        self.mixed_meetings += other.mixed_meetings;
        self.group_waves += other.group_waves;
        self.skew.merge(&other.skew);
        self.late_at.add(&other.late_at, &rename);
        self.last_arrival_at.add(&other.last_arrival_at, &rename);
        for (group, phases) in &other.phases.0 {
            for (from, more) in &phases.0 {
                self.phases.update(rename(*group), |own| {
                    own.update(rename(*from), |sums| sums.add(more));
                });
            }
        }
    }
}

/// Makes a line's first sums of a kind, outside the inner loops.
#[cold]
#[inline(never)]
pub(super) fn boxed<T: Default>() -> Box<T> {
    Box::default()
}

//! The sums of a line, and their addition over engines.

use super::busy::PIPES;
use super::histogram::Trips;
use super::reason::REASONS;
use crate::report::model::Accumulator;

/// The most successors, waits or culprits that are told apart for one line. Real code has a few.
const MAX_LINKS: usize = 64;

/// The sums of one line. From a pass the first three times are in issue slots; all others are always in cycles.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Sums {
    pub executing: [u64; PIPES],
    pub waited: u64,
    pub exposed: [f64; REASONS],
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
    pub iterations: Iterations,
    /// The durations of this wait or barrier.
    pub cycles: Accumulator,
    pub blocked: u64,
    /// The waits that needed this access.
    pub awaited_by: Links<WaitLink>,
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

/// A value for each of a few other lines.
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
            self.0.push((line, T::default()));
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
    /// Adds a pass's sums, which count issue slots of `issue_cycles` and whose lines are `renamed` here.
    pub(in crate::report) fn add(&mut self, other: &Self, issue_cycles: u64, renamed: &[u32]) {
        self.hits += other.hits;
        self.delays.merge(&other.delays);
        self.waited = self
            .waited
            .saturating_add(other.waited.saturating_mul(issue_cycles));
        for (sum, issue_slots) in self.executing.iter_mut().zip(other.executing) {
            *sum += issue_slots * issue_cycles;
        }
        for (sum, issue_slots) in self.exposed.iter_mut().zip(other.exposed) {
            *sum += issue_slots * issue_cycles as f64;
        }
        if let Some(other) = &other.extra {
            self.extra.get_or_insert_default().add(other, |line| {
                renamed.get(line as usize).copied().unwrap_or(0)
            });
        }
    }
}

impl ExtraSums {
    fn add(&mut self, other: &Self, rename: impl Fn(u32) -> u32) {
        self.starts += other.starts;
        self.blocked += other.blocked;
        self.mixed_meetings += other.mixed_meetings;
        self.group_waves += other.group_waves;
        self.iterations.trips.merge(&other.iterations.trips);
        self.cycles.merge(&other.cycles);
        self.skew.merge(&other.skew);
        self.iterations.taken.merge(&other.iterations.taken);
        self.iterations.not_taken.merge(&other.iterations.not_taken);
        self.iterations.by_wave.merge(&other.iterations.by_wave);
        self.iterations.prologue += other.iterations.prologue;
        self.iterations.epilogue += other.iterations.epilogue;
        for (own, others) in [
            (&mut self.successors, &other.successors),
            (&mut self.late_at, &other.late_at),
            (&mut self.last_arrival_at, &other.last_arrival_at),
        ] {
            for (line, more) in others.0.iter() {
                own.update(rename(*line), |sum| *sum = sum.saturating_add(*more));
            }
        }
        for (group, phases) in &other.phases.0 {
            for (from, more) in &phases.0 {
                self.phases.update(rename(*group), |own| {
                    own.update(rename(*from), |sums| sums.add(more));
                });
            }
        }
        for (line, tie) in other.awaited_by.0.iter() {
            self.awaited_by.update(rename(*line), |sum| sum.add(tie));
        }
    }
}

//! Divides one SIMD's time. An issue slot in which no pipe works is shared equally among the waves that are resident in
//! it.
//!
//! The share that a wave has collected by some issue slot is one function of time for all waves of the SIMD, and it
//! stands still while any of them works. So a delay costs that function's rise since the end of the wave's previous
//! delay.

use super::busy::{Busy, PIPES};
use super::gaps::{Gap, Gaps};
use super::idle::{IdleSlots, Stretch};
use super::reason::{REASONS, Reason};
use crate::decode::Snapshot;
use crate::report::model::{Cause, Pipe, TimeSplit};

#[derive(Debug, Default)]
pub(super) struct Simd {
    pub busy: Busy,
    pub gaps: Gaps,
    /// Issue slots before this one have been divided.
    pub attributed: i64,
    /// The number of waves that are resident at that time.
    resident: i32,
    /// The later starts (+1) and ends (-1) of waves, each with its issue slot.
    changes: Vec<(i64, i32)>,
    /// The number of changes that the last attribution left.
    changes_held: usize,
    pub sums: SimdSums,
}

/// The sums of a SIMD's attributed issue slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SimdSums {
    pub waves: u64,
    pub peak: u32,
    pub busy: [u64; PIPES],
    /// Issue slots with a resident wave and no work.
    pub exposed: u64,
    pub by_reason: [f64; REASONS],
}

impl SimdSums {
    pub(super) fn add(&mut self, later: &Self) {
        self.waves += later.waves;
        self.peak = self.peak.max(later.peak);
        self.exposed += later.exposed;
        for (sum, more) in self.busy.iter_mut().zip(later.busy) {
            *sum += more;
        }
        for (sum, more) in self.by_reason.iter_mut().zip(later.by_reason) {
            *sum += more;
        }
    }

    /// The division of a span of `issue_slots`, in whole cycles.
    pub(super) fn split(&self, issue_slots: u64, issue_cycles: u64) -> TimeSplit {
        let exposed = self.exposed * issue_cycles;
        let busy = self.busy.map(|slots| slots * issue_cycles);
        // Shares are rounded as a running sum, so that rounding loses nothing.
        let mut running = 0.0;
        let mut given = 0;
        let mut causes = Vec::new();
        for reason in Reason::all() {
            running += self.by_reason[reason.index()] * issue_cycles as f64;
            let total = (running.round() as u64).clamp(given, exposed);
            causes.push((reason.cause(), total - given));
            given = total;
        }
        causes.push((Cause::Unattributed, exposed - given));

        let cycles = issue_slots * issue_cycles;
        let counted = exposed + busy.iter().sum::<u64>();
        debug_assert!(counted <= cycles, "an issue slot was counted twice");
        causes.push((Cause::NoWave, cycles.saturating_sub(counted)));
        TimeSplit::new(Pipe::ALL.iter().copied().zip(busy), causes)
    }
}

/// A stretch with one number of resident waves.
#[derive(Clone, Copy)]
struct Epoch {
    end: i64,
    /// The issue slot that it starts with, less the busy issue slots before that.
    idle_before: i64,
    share_before: f64,
    share_per_slot: f64,
}

impl Epoch {
    /// The share that a wave has collected once `idle` issue slots have passed.
    #[inline(always)]
    fn share(&self, idle: i64) -> f64 {
        self.share_before + (idle - self.idle_before) as f64 * self.share_per_slot
    }
}

/// The exposed issue slots of each [account](Gap::account), and of each reason on one SIMD.
struct Ledger<'a> {
    by_account: &'a mut [f64],
    by_reason: &'a mut [f64; REASONS],
}

impl Ledger<'_> {
    #[inline(always)]
    fn charge(&mut self, gap: Gap, issue_slots: f64) {
        self.by_account[gap.account()] += issue_slots;
        self.by_reason[gap.reason().index()] += issue_slots;
    }
}

/// Charges the gaps of one run, in their order.
struct Charger<'a> {
    idle: &'a IdleSlots,
    /// From the epoch of the latest issue slot on.
    epochs: &'a [Epoch],
    stretch: Stretch<'a>,
    /// The share by the latest issue slot.
    share: f64,
}

impl<'a> Charger<'a> {
    fn new(idle: &'a IdleSlots, epochs: &'a [Epoch], start: i64) -> Self {
        let epochs = &epochs[epochs.partition_point(|epoch| epoch.end < start)..];
        let mut charger = Self {
            idle,
            epochs,
            stretch: idle.around(start),
            share: 0.0,
        };
        charger.advance(start);
        charger
    }

    /// Goes on to any later issue slot, and says by how much the share rose.
    #[inline(always)]
    fn advance(&mut self, issue_slot: i64) -> f64 {
        while issue_slot > self.epochs[0].end {
            self.epochs = &self.epochs[1..];
        }
        if issue_slot > self.stretch.last_slot {
            self.stretch = self.idle.around(issue_slot);
        }
        let share = self.epochs[0].share(self.stretch.idle_before(issue_slot));
        share - std::mem::replace(&mut self.share, share)
    }

    /// Charges those of `gaps` that end by `until`, and the part of the next until then. Says how many the former are.
    fn charge(&mut self, gaps: &[Gap], until: i64, ledger: &mut Ledger<'_>) -> usize {
        let mut done = 0;
        loop {
            done += self.charge_nearby(&gaps[done..], ledger);
            let Some(gap) = gaps.get(done) else {
                return done;
            };
            ledger.charge(*gap, self.advance(gap.end.min(until)));
            if gap.end > until {
                return done;
            }
            done += 1;
        }
    }

    /// Charges as many of `gaps` as end in the present epoch and row, and says how many. It is a function of its own,
    /// with no call in it, so that all it needs stays in registers.
    #[inline(never)]
    fn charge_nearby(&mut self, gaps: &[Gap], ledger: &mut Ledger<'_>) -> usize {
        let mut ledger = Ledger {
            by_account: &mut *ledger.by_account,
            by_reason: &mut *ledger.by_reason,
        };
        let epoch = self.epochs[0];
        let mut before = self.share;
        let near = self.stretch.until(epoch.end);
        let done = gaps.iter().position(|gap| {
            let Some(idle) = near.in_row(gap.end) else {
                return true;
            };
            let share = epoch.share(idle);
            ledger.charge(*gap, share - std::mem::replace(&mut before, share));
            false
        });
        self.share = before;
        done.unwrap_or(gaps.len())
    }
}

impl Simd {
    /// A copy without the waves and the sums.
    pub(super) fn fork(&self) -> Self {
        Self {
            attributed: self.attributed,
            ..Self::default()
        }
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            busy,
            gaps,
            attributed,
            resident,
            changes,
            changes_held,
            sums: _,
        } = self;
        busy.snapshot(out);
        out.add((gaps, attributed, resident, changes, changes_held));
    }

    pub(super) fn held(&self) -> usize {
        self.gaps.held() + self.changes_held
    }

    pub(super) fn change_residents(&mut self, issue_slot: i64, by: i32) {
        // Time that has been attributed is final, so a wave that arrives late counts only from its end.
        self.changes.push((issue_slot.max(self.attributed), by));
    }

    /// Divides the issue slots before `until`, and adds the exposed ones to each gap's account. `idle` is working
    /// space.
    pub(super) fn attribute(&mut self, until: i64, exposed: &mut [f64], idle: &mut IdleSlots) {
        let from = self.attributed;
        let until = until.max(self.attributed);
        self.busy.take(until, &mut self.sums.busy, idle);
        let epochs = self.epochs(until, idle);
        let mut ledger = Ledger {
            by_account: exposed,
            by_reason: &mut self.sums.by_reason,
        };
        self.gaps.attribute(until, |start, gaps| {
            // Gaps that ended in time which was attributed without them can no longer be charged.
            let late = gaps.iter().take_while(|gap| gap.end <= from).count();
            let mut charger = Charger::new(idle, &epochs, start.max(from));
            late + charger.charge(&gaps[late..], until, &mut ledger)
        });
        self.attributed = until;
        self.changes_held = self.changes.len();
    }

    /// The epochs from the attributed issue slot to `until`. There is at least one.
    fn epochs(&mut self, until: i64, issue_slots: &IdleSlots) -> Vec<Epoch> {
        self.changes.sort_unstable();
        let due = self
            .changes
            .partition_point(|(issue_slot, _)| *issue_slot <= until);
        let mut epochs = Vec::with_capacity(due + 1);
        let mut start = self.attributed;
        let mut idle_before = self.attributed;
        let mut share_before = 0.0;
        for (end, change) in self.changes.drain(..due).chain([(until, 0)]) {
            let share_per_slot = if self.resident > 0 {
                1.0 / f64::from(self.resident)
            } else {
                0.0
            };
            epochs.push(Epoch {
                end,
                idle_before,
                share_before,
                share_per_slot,
            });
            let idle = issue_slots.around(end).idle_before(end) - idle_before;
            if self.resident > 0 && end > start {
                self.sums.exposed += idle as u64;
                self.sums.peak = self.sums.peak.max(self.resident as u32);
            }
            start = end;
            idle_before += idle;
            share_before += idle as f64 * share_per_slot;
            self.resident += change;
        }
        debug_assert!(self.resident >= 0, "more waves ended than started");
        epochs
    }
}

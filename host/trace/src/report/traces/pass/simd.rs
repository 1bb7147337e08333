//! Divides one SIMD's time. A turn in which no pipe works is shared equally among the waves that are resident in it.
//!
//! The share that a wave has collected by some turn is one function of time for all waves of the SIMD, and it stands
//! still while any of them works. So a delay costs that function's rise since the end of the wave's previous delay.

use super::busy::{Busy, PIPES};
use super::gaps::{Gap, Gaps};
use super::idle::{IdleTurns, Stretch};
use super::line::REASONS;

#[derive(Debug, Default)]
pub(super) struct Simd {
    pub busy: Busy,
    pub gaps: Gaps,
    /// Turns before this one have been divided.
    pub settled: i64,
    /// Waves that are resident then.
    resident: i32,
    /// When later ones come and go.
    changes: Vec<(i64, i32)>,
    /// How many of those the last settling left.
    changes_held: usize,
    pub sums: SimdSums,
}

/// What a SIMD's settled turns add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SimdSums {
    pub waves: u64,
    pub peak: u32,
    pub busy: [u64; PIPES],
    /// Turns with a resident wave and no work.
    pub exposed: u64,
    pub by_reason: [f64; REASONS],
}

/// A stretch with one number of resident waves.
#[derive(Clone, Copy)]
struct Epoch {
    end: i64,
    /// The turn that it starts with, less the busy turns before that.
    idle_before: i64,
    share_before: f64,
    share_a_turn: f64,
}

impl Epoch {
    /// The share that a wave has collected once `idle` turns have passed.
    #[inline(always)]
    fn share(&self, idle: i64) -> f64 {
        self.share_before + (idle - self.idle_before) as f64 * self.share_a_turn
    }
}

/// The exposed turns of each [account](Gap::account), and of each reason on one SIMD.
struct Ledger<'a> {
    by_account: &'a mut [f64],
    by_reason: &'a mut [f64; REASONS],
}

impl Ledger<'_> {
    #[inline(always)]
    fn charge(&mut self, gap: Gap, turns: f64) {
        self.by_account[gap.account()] += turns;
        self.by_reason[gap.reason().index()] += turns;
    }
}

/// Charges the gaps of one run, in their order.
struct Charger<'a> {
    idle: &'a IdleTurns,
    /// From the epoch of the latest turn on.
    epochs: &'a [Epoch],
    stretch: Stretch<'a>,
    /// The share by the latest turn.
    share: f64,
}

impl<'a> Charger<'a> {
    fn new(idle: &'a IdleTurns, epochs: &'a [Epoch], start: i64) -> Self {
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

    /// Goes on to any later turn, and says by how much the share rose.
    #[inline(always)]
    fn advance(&mut self, turn: i64) -> f64 {
        while turn > self.epochs[0].end {
            self.epochs = &self.epochs[1..];
        }
        if turn > self.stretch.last_turn {
            self.stretch = self.idle.around(turn);
        }
        let share = self.epochs[0].share(self.stretch.idle_before(turn));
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
        let (epoch, mut before) = (self.epochs[0], self.share);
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
    pub(super) fn held(&self) -> usize {
        self.gaps.held() + self.changes_held
    }

    pub(super) fn change_residents(&mut self, turn: i64, by: i32) {
        self.changes.push((turn.max(self.settled), by));
    }

    /// Divides the turns before `until`, and adds the exposed ones to each gap's account. `idle` is working space.
    pub(super) fn settle(&mut self, until: i64, exposed: &mut [f64], idle: &mut IdleTurns) {
        let (from, until) = (self.settled, until.max(self.settled));
        self.busy.take(until, &mut self.sums.busy, idle);
        let epochs = self.epochs(until, idle);
        let mut ledger = Ledger {
            by_account: exposed,
            by_reason: &mut self.sums.by_reason,
        };
        self.gaps.settle(until, |start, gaps| {
            let late = gaps.iter().take_while(|gap| gap.end <= from).count();
            late + Charger::new(idle, &epochs, start.max(from)).charge(
                &gaps[late..],
                until,
                &mut ledger,
            )
        });
        (self.settled, self.changes_held) = (until, self.changes.len());
    }

    /// The epochs from the settled turn to `until`. There is at least one.
    fn epochs(&mut self, until: i64, turns: &IdleTurns) -> Vec<Epoch> {
        self.changes.sort_unstable();
        let due = self.changes.partition_point(|(turn, _)| *turn <= until);
        let mut epochs = Vec::with_capacity(due + 1);
        let (mut start, mut idle_before, mut share_before) = (self.settled, self.settled, 0.0);
        for (end, change) in self.changes.drain(..due).chain([(until, 0)]) {
            let share_a_turn = if self.resident > 0 {
                1.0 / f64::from(self.resident)
            } else {
                0.0
            };
            epochs.push(Epoch {
                end,
                idle_before,
                share_before,
                share_a_turn,
            });
            let idle = turns.around(end).idle_before(end) - idle_before;
            if self.resident > 0 && end > start {
                self.sums.exposed += idle as u64;
                self.sums.peak = self.sums.peak.max(self.resident as u32);
            }
            (start, idle_before, share_before) = (
                end,
                idle_before + idle,
                share_before + idle as f64 * share_a_turn,
            );
            self.resident += change;
        }
        epochs
    }
}

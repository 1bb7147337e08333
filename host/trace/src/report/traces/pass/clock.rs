//! Cycles as issue slots. An issue slot is the time between two chances of a SIMD to issue an instruction: four cycles
//! on gfx9, and one from gfx10 on. Nothing in a wave happens at a finer grain, so the bitmaps need one bit a slot.

use crate::bins::bounded;
use wavetap_core::sqtt::Executed;

/// The most issue slots for which an instruction holds a pipe. The rest of a damaged duration becomes a gap.
const MAX_WORK: i64 = 1 << 10;

/// The conversion between cycles and issue slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    /// An issue slot is `1 << shift` cycles.
    pub shift: u32,
}

impl Clock {
    #[inline(always)]
    pub(super) fn issue_slot(self, cycle: i64) -> i64 {
        bounded(cycle) >> self.shift
    }

    pub(super) fn cycles(self, issue_slots: i64) -> u64 {
        debug_assert!(issue_slots >= 0);
        (issue_slots as u64) << self.shift
    }

    /// The issue slots in which an instruction that uses a pipe was ready, issued, and done.
    #[inline(always)]
    pub(super) fn work(self, executed: Executed) -> [i64; 3] {
        self.work_from(self.issue_slot(executed.time()), executed)
    }

    /// The result of [`work`](Self::work), for a caller that already has the first of the three.
    #[inline(always)]
    pub(super) fn work_from(self, ready: i64, executed: Executed) -> [i64; 3] {
        let issue = ready + (executed.stall() >> self.shift);
        let working = (executed.duration() - executed.stall()) >> self.shift;
        // Issuing takes a slot, whatever duration the trace gives.
        [ready, issue, issue + working.clamp(1, MAX_WORK)]
    }
}

//! Divides a wave's life into work and gaps, an instruction at a time.

use super::gaps::Gap;
use super::line::Reason;
use std::hint::select_unpredictable;

/// How many instructions are followed at once. A byte counts their gaps, and [`NO_GAP`] is beyond those.
pub(super) const CHUNK: usize = 126;

/// A place for a gap that is never read.
const NO_GAP: u8 = u8::MAX;

/// Room for what a chunk leaves. Its index is a byte, so it needs no check.
pub(super) type Room<T> = [T; 1 << u8::BITS];

/// What an instruction did with its wave's time: two gaps, either of which may be empty, and then work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub line: u32,
    /// The turns in which the three ended. They do not fall.
    pub ends: [i64; 3],
    pub reasons: [Reason; 2],
}

/// How far a wave's life is accounted for. Times are turns.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub at: i64,
    /// The length and line of the longest delay since the last barrier.
    pub longest: (i64, u32),
    /// How many gaps the present chunk has.
    pub gaps: u8,
}

impl Progress {
    /// Accounts for as much of `step` as is not yet, and returns the place in `gaps` of its second.
    #[inline(always)]
    pub(super) fn take(&mut self, step: Step, waited: &mut u64, gaps: &mut Room<Gap>) -> u8 {
        // From gfx10 on an instruction can begin while the one before it executes.
        let [ready, issue, end] = if step.ends[0] < self.at {
            overlapped(step.ends, self.at)
        } else {
            step.ends
        };
        let (idle, held) = (ready - self.at, issue - ready);
        self.push(Gap::new(ready, step.line, step.reasons[0]), idle, gaps);
        let second = select_unpredictable(held == 0, NO_GAP, self.gaps);
        self.push(Gap::new(issue, step.line, step.reasons[1]), held, gaps);
        *waited = waited.wrapping_add((issue - self.at) as u64);
        let longer = select_unpredictable(held > idle, held, idle);
        let is_longest = longer > self.longest.0;
        self.longest.0 = select_unpredictable(is_longest, longer, self.longest.0);
        self.longest.1 = select_unpredictable(is_longest, step.line, self.longest.1);
        self.at = end;
        second
    }

    /// Whether a gap is empty cannot be predicted. So it is written in any case, and the next overwrites an empty one.
    #[inline(always)]
    fn push(&mut self, gap: Gap, turns: i64, gaps: &mut Room<Gap>) {
        gaps[usize::from(self.gaps)] = gap;
        self.gaps += u8::from(turns != 0);
    }
}

#[inline(always)]
fn overlapped(ends: [i64; 3], at: i64) -> [i64; 3] {
    // A call, though it leaves no code, keeps this a branch and out of the usual way.
    #[cold]
    fn seldom() {}
    seldom();
    [at, ends[1].max(at), ends[2].max(at)]
}

/// Things to do once a chunk's time is divided. They would cost that loop its registers.
#[derive(Debug)]
pub(super) struct Chores<T> {
    list: Room<T>,
    count: u8,
}

impl<T: Copy + Default> Default for Chores<T> {
    fn default() -> Self {
        Self {
            list: [T::default(); 256],
            count: 0,
        }
    }
}

impl<T> Chores<T> {
    #[inline(always)]
    pub(super) fn push(&mut self, chore: T) {
        self.list[usize::from(self.count)] = chore;
        self.count += 1;
    }

    pub(super) fn drain(&mut self) -> &[T] {
        &self.list[..usize::from(std::mem::take(&mut self.count))]
    }
}

/// What following a chunk leaves. Instructions are named by their places in it.
#[derive(Debug)]
pub(super) struct Notes {
    pub gaps: Room<Gap>,
    /// The instructions whose work is not yet marked.
    pub work: Chores<u8>,
    /// Accesses and waits, in their order. A wait has the place of its gap.
    pub memory: Chores<(u8, u8)>,
}

impl Default for Notes {
    fn default() -> Self {
        Self {
            gaps: [Gap::default(); 256],
            work: Chores::default(),
            memory: Chores::default(),
        }
    }
}

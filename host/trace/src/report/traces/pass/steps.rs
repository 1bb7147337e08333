//! Divides a wave's life into work and gaps, an instruction at a time.

use super::gaps::Gap;
use super::reason::Reason;
use std::hint::select_unpredictable;

/// The number of instructions that are followed at once. A byte counts their gaps, and [`NO_GAP`] is beyond those.
pub(super) const CHUNK: usize = 126;

/// A place for a gap that is never read.
const NO_GAP: u8 = u8::MAX;

/// Room for what a chunk leaves. Its index is a byte, so it needs no check.
pub(super) type ChunkArray<T> = [T; 1 << u8::BITS];

/// An instruction's part of its wave's time: two gaps, either of which may be empty, and then work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub line: u32,
    /// The issue slots in which the three ended. They do not fall.
    pub ends: [i64; 3],
    pub reasons: [Reason; 2],
}

/// A stretch in which a wave did no work.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Delay {
    pub issue_slots: i64,
    pub line: u32,
}

/// The point up to which a wave's life is accounted for. Times are issue slots.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Progress {
    pub at: i64,
    /// The longest delay since the last barrier, which is blamed if the wave is the last to reach the next.
    pub longest: Delay,
    /// The number of gaps in the present chunk.
    pub gaps: u8,
}

impl Progress {
    /// Accounts for as much of `step` as is not yet, and returns the place in `gaps` of its second.
    #[inline(always)]
    pub(super) fn take(&mut self, step: Step, waited: &mut u64, gaps: &mut ChunkArray<Gap>) -> u8 {
        debug_assert!(step.ends.is_sorted(), "{step:?}");
        // From gfx10 on an instruction can begin while the one before it executes.
        let [ready, issue, end] = if step.ends[0] < self.at {
            overlapped(step.ends, self.at)
        } else {
            step.ends
        };
        let idle = ready - self.at;
        let held = issue - ready;
        self.push(Gap::new(ready, step.line, step.reasons[0]), idle, gaps);
        let second = select_unpredictable(held == 0, NO_GAP, self.gaps);
        self.push(Gap::new(issue, step.line, step.reasons[1]), held, gaps);
        *waited = waited.wrapping_add((issue - self.at) as u64);
        let longer = select_unpredictable(held > idle, held, idle);
        let is_longest = longer > self.longest.issue_slots;
        self.longest.issue_slots =
            select_unpredictable(is_longest, longer, self.longest.issue_slots);
        self.longest.line = select_unpredictable(is_longest, step.line, self.longest.line);
        self.at = end;
        second
    }

    /// Whether a gap is empty cannot be predicted. So it is written in any case, and the next overwrites an empty one.
    #[inline(always)]
    fn push(&mut self, gap: Gap, issue_slots: i64, gaps: &mut ChunkArray<Gap>) {
        gaps[usize::from(self.gaps)] = gap;
        self.gaps += u8::from(issue_slots != 0);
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

/// Work that is deferred until a chunk's time is divided. It would cost that loop its registers.
#[derive(Debug)]
pub(super) struct Deferred<T> {
    list: ChunkArray<T>,
    count: u8,
}

impl<T: Copy + Default> Default for Deferred<T> {
    fn default() -> Self {
        Self {
            list: [T::default(); 256],
            count: 0,
        }
    }
}

impl<T> Deferred<T> {
    #[inline(always)]
    pub(super) fn push(&mut self, entry: T) {
        self.list[usize::from(self.count)] = entry;
        self.count += 1;
    }

    pub(super) fn drain(&mut self) -> &[T] {
        &self.list[..usize::from(std::mem::take(&mut self.count))]
    }
}

/// The results of following a chunk. Instructions are named by their places in it.
#[derive(Debug)]
pub(super) struct ChunkNotes {
    pub gaps: ChunkArray<Gap>,
    /// The instructions whose work is not yet marked.
    pub work: Deferred<u8>,
    /// Accesses and waits, in their order. A wait has the place of its gap.
    pub memory: Deferred<(u8, u8)>,
}

impl Default for ChunkNotes {
    fn default() -> Self {
        Self {
            gaps: [Gap::default(); 256],
            work: Deferred::default(),
            memory: Deferred::default(),
        }
    }
}

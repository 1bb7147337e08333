//! Divides one SIMD's time. A turn in which no pipe works is shared equally among the waves that are resident in it.
//!
//! The share that a wave has collected by some turn is one function of time for all waves of the SIMD, and it stands
//! still while any of them works. So a delay costs that function's rise since the end of the wave's previous delay.

use super::busy::{Busy, Counted, PIPES};
use super::line::{Line, REASONS, Reason};

/// A stretch in which a wave did no useful work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub end: i64,
    pub line: u32,
    pub reason: Reason,
}

/// Consecutive gaps of one wave. Between them it worked.
#[derive(Debug)]
struct Run {
    start: i64,
    gaps: Vec<Gap>,
    done: usize,
}

#[derive(Debug, Default)]
pub(super) struct Simd {
    pub busy: Busy,
    /// Turns before this one have been divided.
    pub settled: i64,
    /// Waves that are resident then.
    resident: i32,
    /// When later ones come and go.
    changes: Vec<(i64, i32)>,
    runs: Vec<Run>,
    /// The gaps in `runs`, and a few for each run itself.
    held: usize,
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

/// Reads a wave's collected share at rising times.
struct Reader<'a> {
    counted: &'a Counted,
    epochs: &'a [Epoch],
    page: usize,
}

impl Reader<'_> {
    #[inline(always)]
    fn share(&mut self, turn: i64) -> f64 {
        while turn > self.epochs[0].end {
            self.epochs = &self.epochs[1..];
        }
        let (epoch, idle) = (&self.epochs[0], turn - self.counted.before(turn, &mut self.page));
        epoch.share_before + (idle - epoch.idle_before) as f64 * epoch.share_a_turn
    }
}

/// What a run costs beyond its gaps, in gaps.
const RUN_WEIGHT: usize = 8;

impl Simd {
    pub(super) fn held(&self) -> usize {
        self.held
    }

    pub(super) fn change_residents(&mut self, turn: i64, by: i32) {
        self.changes.push((turn.max(self.settled), by));
    }

    pub(super) fn add_run(&mut self, start: i64, gaps: &[Gap]) {
        self.held += gaps.len() + RUN_WEIGHT;
        self.runs.push(Run { start, gaps: gaps.to_vec(), done: 0 });
    }

    /// Divides the turns before `until`, and charges `lines` with the exposed ones.
    pub(super) fn settle(&mut self, until: i64, lines: &mut [Line]) {
        let (from, until) = (self.settled, until.max(self.settled));
        let counted = self.busy.take(until, &mut self.sums.busy);
        let epochs = self.epochs(until, &counted);
        for run in self.runs.iter_mut().filter(|run| run.start <= until) {
            let start = run.start.max(from);
            let epochs = &epochs[epochs.partition_point(|epoch| epoch.end < start)..];
            let mut reader = Reader { counted: &counted, epochs, page: counted.seek(start) };
            let mut before = reader.share(start);
            let mut charge = |gap: &Gap, end| {
                let share = reader.share(end);
                lines[gap.line as usize].sums.exposed[gap.reason.index()] += share - before;
                self.sums.by_reason[gap.reason.index()] += share - before;
                before = share;
            };
            let left = &run.gaps[run.done..];
            let [late, due] = [from, until].map(|turn| left.partition_point(|gap| gap.end <= turn));
            left[late..due].iter().for_each(|gap| charge(gap, gap.end));
            left.get(due).into_iter().for_each(|straddling| charge(straddling, until));
            run.done += due;
        }
        self.runs.retain(|run| run.done < run.gaps.len());
        self.held = self.runs.iter().map(|run| run.gaps.len() + RUN_WEIGHT).sum::<usize>() + self.changes.len();
        self.settled = until;
    }

    /// The epochs from the settled turn to `until`. There is at least one.
    fn epochs(&mut self, until: i64, counted: &Counted) -> Vec<Epoch> {
        self.changes.sort_unstable();
        let due = self.changes.partition_point(|(turn, _)| *turn <= until);
        let (mut epochs, mut page) = (Vec::with_capacity(due + 1), 0);
        let (mut start, mut idle_before, mut share_before) = (self.settled, self.settled, 0.0);
        for (end, change) in self.changes.drain(..due).chain([(until, 0)]) {
            let share_a_turn = if self.resident > 0 { 1.0 / f64::from(self.resident) } else { 0.0 };
            epochs.push(Epoch { end, idle_before, share_before, share_a_turn });
            let idle = end - counted.before(end, &mut page) - idle_before;
            if self.resident > 0 && end > start {
                self.sums.exposed += idle as u64;
                self.sums.peak = self.sums.peak.max(self.resident as u32);
            }
            (start, idle_before, share_before) = (end, idle_before + idle, share_before + idle as f64 * share_a_turn);
            self.resident += change;
        }
        epochs
    }
}

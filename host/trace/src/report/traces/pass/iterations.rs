//! Times each pass from a backward branch's target to the branch. Which branches close loops is decided later.

use super::line::LineState;
use crate::decode::Snapshot;

/// One wave's iterations at one branch, in issue slots.
#[derive(Clone, Copy, Debug, Default, Hash)]
struct Tally {
    count: u64,
    sum: i64,
    first_start: i64,
    last_end: i64,
}

/// One wave's iterations.
#[derive(Debug, Default)]
pub(super) struct LoopTimer {
    /// The tallies, by the number of the backward branch.
    tallies: Vec<Tally>,
    /// The numbers and lines of the branches with an iteration.
    used: Vec<(usize, usize)>,
}

impl LoopTimer {
    /// Counts an iteration over `issue_slots` at the backward branch `number`, unless it began before the previous one
    /// ended.
    pub(super) fn add(&mut self, number: usize, line: usize, [start, end]: [i64; 2]) -> bool {
        debug_assert!(start <= end);
        if self.tallies.len() <= number {
            self.tallies.resize(number + 1, Tally::default());
        }
        let tally = &mut self.tallies[number];
        if tally.count == 0 {
            self.used.push((number, line));
            tally.first_start = start;
        } else if start < tally.last_end {
            // The wave came to the branch again without passing its target, so this is no iteration of that loop.
            return false;
        }
        tally.count += 1;
        tally.sum += end - start;
        tally.last_end = end;
        true
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self { tallies, used } = self;
        out.add_each(used.iter().map(|&(at, line)| (at, line, tallies[at])));
    }

    /// Whether the wave has made just one iteration at the backward branch `number`.
    pub(super) fn is_first(&self, number: usize) -> bool {
        self.tallies[number].count == 1
    }

    /// Hands the iterations of a wave that lived from `begin` to `end` to `lines`, and starts afresh.
    pub(super) fn finish(
        &mut self,
        [begin, end]: [i64; 2],
        issue_cycles: f64,
        lines: &mut [LineState],
    ) {
        for (number, line) in self.used.drain(..) {
            let tally = std::mem::take(&mut self.tallies[number]);
            let iterations = lines[line].extra().iterations();
            iterations
                .by_wave
                .add(issue_cycles * tally.sum as f64 / tally.count as f64);
            iterations.prologue += issue_cycles * (tally.first_start - begin) as f64;
            iterations.epilogue += issue_cycles * (end - tally.last_end) as f64;
        }
    }
}

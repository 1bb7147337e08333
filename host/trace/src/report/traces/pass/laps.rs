//! Times each pass from a backward branch's target to the branch. Which branches close loops is decided later.

use super::line::Line;

/// One wave's laps at one branch, in turns.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    count: u64,
    sum: i64,
    first_start: i64,
    last_end: i64,
}

/// One wave's laps.
#[derive(Debug, Default)]
pub(super) struct Stopwatch {
    /// By the number of the backward branch.
    tallies: Vec<Tally>,
    /// The numbers and lines of the branches with a lap.
    used: Vec<(usize, usize)>,
}

impl Stopwatch {
    /// Counts a lap over `turns` at the backward branch `number`, unless it began before the previous one ended.
    pub(super) fn lap(&mut self, number: usize, line: usize, [start, end]: [i64; 2]) -> bool {
        if self.tallies.len() <= number {
            self.tallies.resize(number + 1, Tally::default());
        }
        let tally = &mut self.tallies[number];
        if tally.count == 0 {
            self.used.push((number, line));
            tally.first_start = start;
        } else if start < tally.last_end {
            return false;
        }
        (tally.count, tally.sum, tally.last_end) =
            (tally.count + 1, tally.sum + (end - start), end);
        true
    }

    /// Hands the laps of a wave that lived from `begin` to `end` to `lines`, and starts afresh.
    pub(super) fn finish(&mut self, [begin, end]: [i64; 2], turn: f64, lines: &mut [Line]) {
        for (number, line) in self.used.drain(..) {
            let (tally, laps) = (
                std::mem::take(&mut self.tallies[number]),
                &mut lines[line].rare().laps,
            );
            laps.by_wave
                .add(turn * tally.sum as f64 / tally.count as f64);
            laps.prologue += turn * (tally.first_start - begin) as f64;
            laps.epilogue += turn * (end - tally.last_end) as f64;
        }
    }
}

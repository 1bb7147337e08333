//! Chooses each round's shares and warm-up. The choice affects speed and memory, and no result.

use crate::capture::Trace;
use crate::decode::options::{Busy, Options};
use std::ops::Range;

/// The most ranges in a share. Its records and sums wait in memory until the round ends.
const MAX_SHARE_RANGES: u64 = 4;
/// A round has this many ranges if possible, so that starting and joining its threads costs little.
const WANTED_ROUND_RANGES: u64 = 8;
/// A share is this many times as long as its warm-up if possible, so that warming up costs little.
const WANTED_WARM_UPS: u64 = 32;
/// With fewer warm-ups to a share, a fork is not worth its thread.
const MIN_WARM_UPS: u64 = 2;
/// A fork's first window brings its flushes into step, and its second covers short waves.
const EXTRA_WINDOWS: u64 = 2;
/// The warm-up in halves of the longest wave's life: at first, and at most after seams have differed.
const FIRST_HALF_LIVES: u64 = 3;
const MAX_HALF_LIVES: u64 = 6;

/// The work of one round.
pub(super) struct Plan<'a> {
    /// The byte up to which the lead decodes.
    pub(super) lead_end: u64,
    /// The bytes of each fork, from there on.
    pub(super) shares: Vec<Range<u64>>,
    /// The bytes by which each fork starts early.
    pub(super) warm_up: u64,
    /// The bytes that the forks of a like round after this one would skip.
    pub(super) next_skipped: Range<u64>,
    _threads: Vec<Busy<'a>>,
}

/// What differed at a seam.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Miss {
    /// The code that was known. The next forks will know more.
    Code,
    /// The waves, or anything else.
    Waves,
}

/// How a round went.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub(super) joined_forks: usize,
    pub(super) joined_ranges: u64,
    /// The reason why a fork was not joined.
    pub(super) miss: Option<Miss>,
    pub(super) longest_life: u64,
}

/// What the rounds so far have shown of a trace.
pub(super) struct Planner<'a> {
    options: &'a Options,
    trace: &'a Trace,
    /// The most bytes for which a recent wave was held, once a range has been decoded.
    pub(super) longest_life: Option<u64>,
    half_lives: u64,
    max_forks: usize,
    /// The latest rounds that all had a miss.
    misses: u32,
    /// The ranges that the lead is to decode alone before the next round.
    pause: u64,
}

impl<'a> Planner<'a> {
    pub(super) fn new(options: &'a Options, trace: &'a Trace) -> Self {
        Self {
            options,
            trace,
            longest_life: None,
            half_lives: FIRST_HALF_LIVES,
            max_forks: usize::MAX,
            misses: 0,
            pause: 0,
        }
    }

    /// A round from the byte `position`, where a range starts, or `None` if the lead is to decode that range alone.
    pub(super) fn plan(&mut self, position: u64) -> Option<Plan<'a>> {
        if self.pause > 0 {
            self.pause -= 1;
            return None;
        }
        let range = self.options.range_bytes();
        let window = self.options.window_bytes;
        let lives = self.longest_life?.saturating_mul(self.half_lives) / 2;
        let warm_up = lives.next_multiple_of(window) + EXTRA_WINDOWS * window;
        let ranges_for = |warm_ups: u64| warm_up.saturating_mul(warm_ups).div_ceil(range);
        let shortest = ranges_for(MIN_WARM_UPS);
        if shortest > MAX_SHARE_RANGES {
            return None;
        }

        let left = self.trace.size().saturating_sub(position).div_ceil(range);
        let forks_for = |share: u64| left.div_ceil(share).saturating_sub(1) as usize;
        let spare = std::iter::from_fn(|| self.options.occupy_spare());
        let mut threads = Vec::from_iter(spare.take(self.max_forks.min(forks_for(shortest))));
        if threads.is_empty() {
            return None;
        }
        let workers = threads.len() as u64 + 1;
        let share = ranges_for(WANTED_WARM_UPS)
            .max(WANTED_ROUND_RANGES / workers)
            .min(left.div_ceil(workers))
            .clamp(shortest, MAX_SHARE_RANGES);
        threads.truncate(forks_for(share));

        let edge = |index: usize| position + index as u64 * share * range;
        let next_start = edge(threads.len() + 1);
        let next_forks = (left.div_ceil(share) as usize).saturating_sub(threads.len() + 2);
        // After a miss the next round is likely to start elsewhere.
        let next_forks = if self.misses == 0 {
            next_forks.min(threads.len())
        } else {
            0
        };
        let next_end = next_start + next_forks as u64 * share * range;
        Some(Plan {
            next_skipped: next_start..next_end.saturating_sub(warm_up),
            lead_end: edge(1),
            shares: Vec::from_iter((1..=threads.len()).map(|fork| edge(fork)..edge(fork + 1))),
            warm_up,
            _threads: threads,
        })
    }

    pub(super) fn learn(&mut self, outcome: &Outcome) {
        self.longest_life = Some(outcome.longest_life);
        let Some(miss) = outcome.miss else {
            self.misses = 0;
            self.max_forks = self.max_forks.saturating_mul(4);
            return;
        };
        if miss == Miss::Waves {
            self.half_lives = MAX_HALF_LIVES.min(self.half_lives + 2);
        }
        // One miss is chance. More suggest that seams in this trace seldom agree, so less work is risked on them.
        self.misses += 1;
        if self.misses > 1 {
            self.max_forks = 2 * outcome.joined_forks + 1;
            if outcome.joined_forks == 0 {
                self.pause = (1 << (self.misses - 2).min(u32::BITS)) - 1;
            }
        }
    }
}

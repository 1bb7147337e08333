//! The stretches in which waves did no useful work, kept until it is known what the other waves did meanwhile.

use super::reason::{REASONS, Reason};
use std::ops::Range;

/// One such stretch. It began when the wave's work before it was over.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Gap {
    pub end: i64,
    /// Its line and reason, as an index into a table with [`REASONS`] entries for each line.
    account: u32,
}

impl Gap {
    #[inline(always)]
    pub(super) fn new(end: i64, line: u32, reason: Reason) -> Self {
        Self {
            end,
            account: line
                .wrapping_mul(REASONS as u32)
                .wrapping_add(reason.into()),
        }
    }

    #[inline(always)]
    pub(super) fn account(self) -> usize {
        self.account as usize
    }

    #[inline(always)]
    pub(super) fn set_reason(&mut self, reason: Reason) {
        *self = Self::new(self.end, self.line(), reason);
    }

    pub(super) fn line(self) -> u32 {
        self.account / REASONS as u32
    }

    #[inline(always)]
    pub(super) fn reason(self) -> Reason {
        Reason::from_low_bits(self.account)
    }
}

/// Consecutive gaps of one wave.
#[derive(Debug, Hash)]
struct GapRun {
    start: i64,
    gaps: Range<usize>,
    /// The number of them that are attributed.
    done: usize,
}

/// The memory that a run takes beyond its gaps, in gaps.
const RUN_WEIGHT: usize = 8;

/// The gaps of one SIMD's waves.
#[derive(Debug, Default, Hash)]
pub(super) struct Gaps {
    /// Those of `runs`, end to end.
    store: Vec<Gap>,
    runs: Vec<GapRun>,
}

impl Gaps {
    pub(super) fn held(&self) -> usize {
        self.store.len() + RUN_WEIGHT * self.runs.len()
    }

    /// Adds gaps to the next run.
    pub(super) fn extend(&mut self, gaps: &[Gap]) {
        self.store.extend_from_slice(gaps);
    }

    /// Ends that run, which began in the issue slot `start`, and returns its gaps.
    pub(super) fn end_run(&mut self, start: i64) -> &[Gap] {
        let gaps = self.runs.last().map_or(0, |run| run.gaps.end)..self.store.len();
        self.runs.push(GapRun {
            start,
            gaps: gaps.clone(),
            done: 0,
        });
        &self.store[gaps]
    }

    /// Gives `attribute` the start and the unattributed gaps of each run that has begun by `until`. It says how many it
    /// has attributed.
    pub(super) fn attribute(
        &mut self,
        until: i64,
        mut attribute: impl FnMut(i64, &[Gap]) -> usize,
    ) {
        let mut used = 0;
        self.runs.retain_mut(|run| {
            if run.start <= until {
                run.done += attribute(
                    run.start,
                    &self.store[run.gaps.start + run.done..run.gaps.end],
                );
            }
            let stays = run.done < run.gaps.len();
            if stays {
                self.store.copy_within(run.gaps.clone(), used);
                run.gaps = used..used + run.gaps.len();
                used = run.gaps.end;
            }
            stays
        });
        self.store.truncate(used);
    }
}

//! The state of one line while waves are followed.

use super::busy::PIPES;
use super::facts::Facts;
use super::histogram::Trips;
use super::reason::REASONS;
use super::sums::{ExtraSums, Sums, boxed};
use super::waits::Needs;

/// A backward branch, which may close a loop.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct BackEdge {
    /// The branch's number among the program's backward branches.
    pub number: u32,
    /// The first line from the branch's target on that leaves a token.
    pub target: u32,
}

/// The part of a line that following a wave reads and writes. Times are issue slots.
#[derive(Debug)]
pub(super) struct LineState {
    pub facts: Facts,
    pub executing: [u64; PIPES],
    pub waited: u64,
    pub hits: u64,
    /// The sums that few lines have, boxed to keep the inner loop's lines small.
    pub extra: Option<Box<ExtraSums>>,
    /// The counts that a wait needs.
    pub needs: Needs,
    pub back_edge: Option<BackEdge>,
}

impl LineState {
    pub(super) fn new(facts: Facts, needs: Needs) -> Self {
        Self {
            facts,
            executing: [0; PIPES],
            waited: 0,
            hits: 0,
            extra: None,
            needs,
            back_edge: None,
        }
    }

    #[inline(always)]
    pub(super) fn extra(&mut self) -> &mut ExtraSums {
        self.extra.get_or_insert_with(boxed)
    }

    /// A copy without the sums.
    pub(super) fn fork(&self) -> Self {
        Self {
            back_edge: self.back_edge,
            ..Self::new(self.facts, self.needs)
        }
    }

    pub(super) fn take_sums(&mut self, exposed: [f64; REASONS], delays: Trips) -> Sums {
        let fresh = self.fork();
        let taken = std::mem::replace(self, fresh);
        let mut sums = Sums::of_exposed(exposed);
        sums.executing = taken.executing;
        sums.waited = taken.waited;
        sums.hits = taken.hits;
        sums.delays = delays;
        sums.extra = taken.extra;
        sums
    }
}

//! The life of the one wave that the user asked about.

use super::Clock;
use super::facts::{Role, pipe};
use super::gaps::Gap;

use crate::decode::Stitched;
use crate::report::model::{Cause, Wave};
use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub(in crate::report) struct Watched {
    /// The wave, once it has ended.
    pub wave: Option<Wave>,
    pub waited: BTreeMap<Cause, u64>,
    /// The longest delays: cycles, beginning, cause and line.
    pub delays: Vec<(u64, u64, Cause, u32)>,
}

impl Watched {
    /// Adds the `gaps` of a piece that began in the issue slot `at`, and keeps the `top` longest.
    pub(super) fn add(
        &mut self,
        piece: &Stitched<'_>,
        mut at: i64,
        gaps: &[Gap],
        clock: Clock,
        top: usize,
    ) {
        // A gap keeps only its end. It began when the work before it was over.
        let mut work = piece
            .instructions
            .iter()
            .filter(|executed| pipe(executed.category(), Role::Plain).is_some())
            .map(|executed| clock.work(*executed))
            .peekable();
        for gap in gaps {
            while let Some([.., end]) = work.next_if(|[_, issue, _]| *issue <= at) {
                at = at.max(end);
            }
            let cycles = clock.cycles((gap.end - at).max(0));
            let cause = gap.reason().cause();
            *self.waited.entry(cause).or_default() += cycles;
            self.delays
                .push((cycles, clock.cycles(at), cause, gap.line()));
            at = at.max(gap.end);
        }
        self.delays
            .sort_by_key(|&(cycles, begin, ..)| (std::cmp::Reverse(cycles), begin));
        self.delays.truncate(top);
    }
}

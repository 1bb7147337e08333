//! A wave's own delays, and the life of the one wave that the user asked about.

use super::Clock;
use super::facts::{Role, pipe};
use super::gaps::Gap;

use crate::decode::Stitched;
use crate::report::model::{Cause, Wave};
use std::collections::BTreeMap;

/// A stretch in which a wave did no work, whatever other waves did.
#[derive(Clone, Copy, Debug)]
pub(in crate::report) struct Wait {
    pub begin: u64,
    pub cycles: u64,
    pub cause: Cause,
    pub line: u32,
}

/// The `gaps` of a piece that began in the issue slot `at`, with their beginnings.
pub(super) fn waits(
    piece: &Stitched<'_>,
    mut at: i64,
    gaps: &[Gap],
    clock: Clock,
) -> impl Iterator<Item = Wait> {
    // A gap keeps only its end. It began when the work before it was over.
    let mut work = piece
        .instructions
        .iter()
        .filter(|executed| pipe(executed.category(), Role::Plain).is_some())
        .map(move |executed| clock.work(*executed))
        .peekable();
    gaps.iter().map(move |gap| {
        while let Some([.., end]) = work.next_if(|[_, issue, _]| *issue <= at) {
            at = at.max(end);
        }
        let begin = at;
        at = at.max(gap.end);
        Wait {
            begin: clock.cycles(begin),
            cycles: clock.cycles(at - begin),
            cause: gap.reason().cause(),
            line: gap.line(),
        }
    })
}

#[derive(Debug, Default)]
pub(in crate::report) struct Watched {
    /// The wave, once it has ended.
    pub wave: Option<Wave>,
    pub waited: BTreeMap<Cause, u64>,
    /// The longest delays.
    pub delays: Vec<Wait>,
}

impl Watched {
    /// Adds `waits`, and keeps the `top` longest.
    pub(super) fn add(&mut self, waits: impl Iterator<Item = Wait>, top: usize) {
        for wait in waits {
            *self.waited.entry(wait.cause).or_default() += wait.cycles;
            self.delays.push(wait);
        }
        self.delays
            .sort_by_key(|wait| (std::cmp::Reverse(wait.cycles), wait.begin));
        self.delays.truncate(top);
    }
}

//! Surveys of a trace, made in cells of a fixed grid so that threads can share the work and do some of it early.

use crate::decode::windows::Opened;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use wavetap_core::sqtt::Survey;

const WINDOWS_IN_A_CELL: u64 = 4;

/// The cells that the next round is likely to need. Threads that finish their shares first survey them.
pub(super) struct Surveys<'a> {
    opened: Opened<'a>,
    /// The first byte of the next cell that is wanted, and the end of those.
    next: AtomicU64,
    end: u64,
    /// By their bytes. Those that cannot be read are missing.
    made: Mutex<HashMap<Range<u64>, Survey>>,
}

impl<'a> Surveys<'a> {
    /// Surveys that are to cover the whole cells of `wanted`.
    pub(super) fn new(opened: Opened<'a>, wanted: Range<u64>) -> Self {
        let cell = cell_bytes(opened);
        Self {
            opened,
            next: AtomicU64::new(wanted.start.next_multiple_of(cell)),
            end: wanted.end,
            made: Mutex::default(),
        }
    }

    /// Surveys wanted cells until none is left.
    pub(super) fn work_ahead(&self) {
        let cell = cell_bytes(self.opened);
        loop {
            let start = self.next.fetch_add(cell, Relaxed);
            if start + cell > self.end {
                return;
            }
            self.make(start..start + cell);
        }
    }

    /// The survey of each of `stretches` that can be read. Cells that are missing are surveyed in parallel.
    pub(super) fn of_each(&self, stretches: &[Range<u64>]) -> Vec<Option<Survey>> {
        let cell = cell_bytes(self.opened);
        let all_parts = stretches.iter().flat_map(|stretch| parts(stretch, cell));
        let missing = Vec::from_iter(all_parts.filter(|part| !self.made().contains_key(part)));
        let options = self.opened.options;
        options.map(&missing, |part| self.make(part.clone()));

        let made = self.made();
        let join_parts = |stretch| {
            let mut whole = Survey::default();
            for part in parts(stretch, cell) {
                whole.append(made.get(&part)?);
            }
            Some(whole)
        };
        stretches.iter().map(join_parts).collect()
    }

    fn make(&self, part: Range<u64>) {
        if let Some(survey) = self.opened.survey(part.clone()) {
            self.made().insert(part, survey);
        }
    }

    fn made(&self) -> MutexGuard<'_, HashMap<Range<u64>, Survey>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn cell_bytes(opened: Opened<'_>) -> u64 {
    WINDOWS_IN_A_CELL * opened.options.window_bytes
}

/// `stretch`, cut at each multiple of `cell`.
fn parts(stretch: &Range<u64>, cell: u64) -> impl Iterator<Item = Range<u64>> {
    let cells = stretch.start / cell..stretch.end.div_ceil(cell);
    cells.map(move |index| stretch.start.max(index * cell)..stretch.end.min((index + 1) * cell))
}

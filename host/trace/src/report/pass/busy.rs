//! Which pipes of a SIMD work in each turn, as bitmaps. Only pages with a set bit exist, so a gap costs nothing.

use crate::report::model::Pipe;
use std::collections::BTreeMap;

pub(in crate::report) const PIPES: usize = Pipe::ALL.len();
const WORDS: usize = 32;
const PAGE_SHIFT: u32 = 11;
pub(super) const PAGE_TURNS: i64 = 1 << PAGE_SHIFT;

/// Work that finds its pipe taken for more turns than this is dropped.
const LONGEST_QUEUE: i64 = 1 << 10;

type Page = [[u64; PIPES]; WORDS];

/// The bits below `count`, which is at most 64.
#[inline(always)]
fn low_bits(count: i64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

#[derive(Debug)]
pub(super) struct Busy {
    pages: Vec<Page>,
    /// The place in `pages` of each page, by its number.
    places: BTreeMap<i64, usize>,
    spare: Vec<usize>,
    /// The number and place of the page last marked.
    latest: (i64, usize),
}

impl Default for Busy {
    fn default() -> Self {
        Self { pages: Vec::new(), places: BTreeMap::new(), spare: Vec::new(), latest: (-1, 0) }
    }
}

impl Busy {
    pub(super) fn pages(&self) -> usize {
        self.places.len()
    }

    /// Marks the turns from `start`, which is not negative, to `end`.
    #[inline(always)]
    pub(super) fn mark(&mut self, pipe: Pipe, start: i64, end: i64) {
        let (bit, length) = (start & 63, end - start);
        if start >> PAGE_SHIFT == self.latest.0 && (length as u64) < (64 - bit) as u64 {
            self.pages[self.latest.1][(start >> 6) as usize % WORDS][pipe as usize] |= ((1 << length) - 1) << bit;
        } else {
            self.mark_anywhere(pipe, start, end);
        }
    }

    #[inline(never)]
    fn mark_anywhere(&mut self, pipe: Pipe, mut start: i64, end: i64) {
        while start < end {
            *self.word(pipe, start) |= low_bits(end - start) << (start & 63);
            start = (start | 63) + 1;
        }
    }

    /// Marks the first `turns` free turns from `start` on. The result does not depend on the order of the calls.
    #[inline]
    pub(super) fn queue(&mut self, pipe: Pipe, mut start: i64, mut turns: i64) {
        let limit = start + turns + LONGEST_QUEUE;
        while turns > 0 && start < limit {
            let (word, bit) = (self.word(pipe, start), start & 63);
            let taken = i64::from((*word >> bit).trailing_ones());
            let free = i64::from((*word >> bit).trailing_zeros()).min(64 - bit).min(turns);
            *word |= low_bits(free) << bit;
            (start, turns) = (start + taken + free, turns - free);
        }
    }

    #[inline(always)]
    fn word(&mut self, pipe: Pipe, turn: i64) -> &mut u64 {
        if turn >> PAGE_SHIFT != self.latest.0 {
            self.open(turn >> PAGE_SHIFT);
        }
        &mut self.pages[self.latest.1][(turn >> 6) as usize % WORDS][pipe as usize]
    }

    #[inline(never)]
    fn open(&mut self, number: i64) {
        let place = self.places.entry(number).or_insert_with(|| {
            self.spare.pop().unwrap_or_else(|| {
                self.pages.push([[0; PIPES]; WORDS]);
                self.pages.len() - 1
            })
        });
        self.latest = (number, *place);
    }

    /// Removes the turns before `until`, and adds each to the first pipe that works in it.
    pub(super) fn take(&mut self, until: i64, by_pipe: &mut [u64; PIPES]) -> Counted {
        let mut counted = Counted { pages: Vec::new(), total: 0 };
        for (&number, &place) in self.places.range(..=until >> PAGE_SHIFT) {
            let mut words = [(0, 0); WORDS];
            for (index, (pipes, word)) in self.pages[place].iter_mut().zip(&mut words).enumerate() {
                let due = low_bits((until - (number << PAGE_SHIFT) - 64 * index as i64).max(0));
                *word = (0, counted.total);
                for (bits, sum) in pipes.iter_mut().zip(&mut *by_pipe).filter(|(bits, _)| **bits != 0) {
                    let own = (*bits & due & !word.0).count_ones();
                    (*sum, counted.total) = (*sum + u64::from(own), counted.total + i64::from(own));
                    (word.0, *bits) = (word.0 | *bits & due, *bits & !due);
                }
            }
            counted.pages.push((number, words));
        }
        let kept = self.places.split_off(&(until >> PAGE_SHIFT));
        self.spare.extend(std::mem::replace(&mut self.places, kept).into_values());
        self.latest = (-1, 0);
        counted
    }
}

/// The busy turns of a stretch of time, with running counts.
pub(super) struct Counted {
    /// Each page's number, and for each word its busy turns and the count of those before it.
    pages: Vec<(i64, [(u64, i64); WORDS])>,
    total: i64,
}

impl Counted {
    /// The place of the first page that does not end before `turn`.
    pub(super) fn seek(&self, turn: i64) -> usize {
        self.pages.partition_point(|(number, _)| *number < turn >> PAGE_SHIFT)
    }

    /// How many turns before `turn` are busy. `place` is that of an earlier turn, and is moved on.
    #[inline(always)]
    pub(super) fn before(&self, turn: i64, place: &mut usize) -> i64 {
        while let Some((number, words)) = self.pages.get(*place) {
            if *number == turn >> PAGE_SHIFT {
                let (bits, before) = words[(turn >> 6) as usize % WORDS];
                return before + i64::from((bits & ((1 << (turn & 63)) - 1)).count_ones());
            } else if *number > turn >> PAGE_SHIFT {
                return words[0].1;
            }
            *place += 1;
        }
        self.total
    }
}

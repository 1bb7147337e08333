//! The pipes of a SIMD that work in each issue slot, as bitmaps. Only pages with a set bit exist, so a gap costs
//! nothing.

use super::idle::IdleSlots;
use crate::decode::Snapshot;
use crate::report::model::Pipe;
use std::collections::BTreeMap;

pub(in crate::report) const PIPES: usize = Pipe::ALL.len();
const WORDS: usize = 32;
const PAGE_SHIFT: u32 = 11;
pub(super) const PAGE_SLOTS: i64 = 1 << PAGE_SHIFT;
/// The number of consecutive pages that are found without a search. The waves of a SIMD are seldom further apart.
const CACHED_PAGES: usize = 256;

/// The most issue slots for which work waits for its pipe. Past that it is dropped, so that damage cannot make
/// queueing quadratic.
const MAX_QUEUE: i64 = 1 << 10;

type Page = [[u64; WORDS]; PIPES];

/// The bits below `count`, which is not negative.
#[inline(always)]
fn low_bits(count: i64) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// `count` bits from the bit `first` on, over two words. Both numbers are below 64.
#[inline(always)]
fn spread(count: i64, first: i64) -> [u64; 2] {
    debug_assert!(count < 64 && first < 64);
    let bits = (1u64 << count) - 1;
    [bits << first, bits >> 1 >> (63 - first)]
}

#[inline(always)]
fn set(words: &mut [u64; 2], bits: [u64; 2]) {
    *words = [words[0] | bits[0], words[1] | bits[1]];
}

#[derive(Debug)]
pub(super) struct Busy {
    pages: Vec<Page>,
    /// The place in `pages` of each page, by its number.
    places: BTreeMap<i64, usize>,
    spare: Vec<usize>,
    /// Some of `places`, by the low bits of the number.
    cache: [(i64, usize); CACHED_PAGES],
}

const NO_PAGE: (i64, usize) = (i64::MIN, 0);

impl Default for Busy {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            places: BTreeMap::new(),
            spare: Vec::new(),
            cache: [NO_PAGE; CACHED_PAGES],
        }
    }
}

impl Busy {
    pub(super) fn pages(&self) -> usize {
        self.places.len()
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            pages,
            places,
            spare: _,
            cache: _,
        } = self;
        out.add_each(places.iter().map(|(number, &at)| (number, &pages[at])));
    }

    /// Marks one issue slot if its page is cached, and says whether it was.
    #[inline(always)]
    pub(super) fn try_mark(&mut self, pipe: Pipe, issue_slot: i64) -> bool {
        let (known, place) = self.cache[(issue_slot >> PAGE_SHIFT) as usize % CACHED_PAGES];
        if known != issue_slot >> PAGE_SHIFT {
            return false;
        }
        let Some(page) = self.pages.get_mut(place) else {
            return false;
        };
        page[pipe as usize][(issue_slot >> 6) as usize % WORDS] |= 1 << (issue_slot & 63);
        true
    }

    /// Marks `issue_slots` issue slots from `start` on. No issue slot is negative.
    #[inline(always)]
    pub(super) fn mark(&mut self, pipe: Pipe, start: i64, issue_slots: i64) {
        debug_assert!(start >= 0);
        match self.two_words(pipe, start, issue_slots) {
            Some(words) => set(words, spread(issue_slots, start & 63)),
            None => self.mark_anywhere(pipe, start, start + issue_slots),
        }
    }

    #[inline(never)]
    fn mark_anywhere(&mut self, pipe: Pipe, mut start: i64, end: i64) {
        while start < end {
            self.words(pipe, start)[0] |= low_bits(end - start) << (start & 63);
            start = (start | 63) + 1;
        }
    }

    /// Marks the first `issue_slots` free issue slots from `start` on. The result does not depend on the order of the
    /// calls.
    #[inline(always)]
    pub(super) fn queue(&mut self, pipe: Pipe, start: i64, issue_slots: i64) {
        if let Some(words) = self.two_words(pipe, start, issue_slots) {
            let first = (start & 63) + i64::from((words[0] >> (start & 63)).trailing_ones());
            let wanted = spread(issue_slots, first & 63);
            if first < 64 && words[0] & wanted[0] | words[1] & wanted[1] == 0 {
                return set(words, wanted);
            }
        }
        self.queue_anywhere(pipe, start, issue_slots);
    }

    #[inline(never)]
    fn queue_anywhere(&mut self, pipe: Pipe, mut start: i64, mut issue_slots: i64) {
        let limit = start + issue_slots + MAX_QUEUE;
        while issue_slots > 0 && start < limit {
            let word = &mut self.words(pipe, start)[0];
            let bit = start & 63;
            let taken = i64::from((*word >> bit).trailing_ones());
            let free = i64::from((*word >> bit).trailing_zeros())
                .min(64 - bit)
                .min(issue_slots);
            *word |= low_bits(free) << bit;
            start = start + taken + free;
            issue_slots -= free;
        }
    }

    /// The words that hold a few `issue_slots` from `start` on. Taking two spares a branch that cannot be predicted.
    #[inline(always)]
    fn two_words(&mut self, pipe: Pipe, start: i64, issue_slots: i64) -> Option<&mut [u64; 2]> {
        if !(1..64).contains(&issue_slots) {
            return None;
        }
        self.words(pipe, start).first_chunk_mut()
    }

    /// The word that holds `issue_slot`, and the rest of its page.
    #[inline(always)]
    fn words(&mut self, pipe: Pipe, issue_slot: i64) -> &mut [u64] {
        let number = issue_slot >> PAGE_SHIFT;
        let (known, place) = self.cache[number as usize % CACHED_PAGES];
        let place = if known == number {
            place
        } else {
            self.open(number)
        };
        &mut self.pages[place][pipe as usize][(issue_slot >> 6) as usize % WORDS..]
    }

    #[cold]
    #[inline(never)]
    fn open(&mut self, number: i64) -> usize {
        let place = *self.places.entry(number).or_insert_with(|| {
            self.spare.pop().unwrap_or_else(|| {
                self.pages.push([[0; WORDS]; PIPES]);
                self.pages.len() - 1
            })
        });
        self.cache[number as usize % CACHED_PAGES] = (number, place);
        place
    }

    /// Moves the issue slots before `until` to `idle`, and adds each to the first pipe that works in it.
    pub(super) fn take(&mut self, until: i64, by_pipe: &mut [u64; PIPES], idle: &mut IdleSlots) {
        idle.clear();
        for (&number, &place) in self.places.range(..=until >> PAGE_SHIFT) {
            let start = number << PAGE_SHIFT;
            let mut due = [u64::MAX; WORDS];
            let mut any = [0; WORDS];
            if until < start + PAGE_SLOTS {
                due =
                    std::array::from_fn(|word| low_bits((until - start - 64 * word as i64).max(0)));
            }
            for (words, sum) in self.pages[place].iter_mut().zip(&mut *by_pipe) {
                *sum += take_pipe(words, &due, &mut any);
            }
            idle.extend(start, &any);
        }
        let kept = self.places.split_off(&(until >> PAGE_SHIFT));
        for (number, place) in std::mem::replace(&mut self.places, kept) {
            self.cache[number as usize % CACHED_PAGES] = NO_PAGE;
            self.spare.push(place);
        }
    }
}

/// Moves the `due` bits of `words` to `any`, and counts those that it lacked.
#[inline(never)]
fn take_pipe(words: &mut [u64; WORDS], due: &[u64; WORDS], any: &mut [u64; WORDS]) -> u64 {
    let mut count = 0;
    for ((word, due), any) in words.iter_mut().zip(due).zip(any) {
        count += u64::from((*word & due & !*any).count_ones());
        *any |= *word & due;
        *word &= !due;
    }
    count
}

//! Sums over time, in a bounded number of bins that widen as a trace goes on.

use std::collections::VecDeque;
use std::ops::Range;

/// Over a day. Only damage gives later times. Up to it no sum overflows, and a browser's numbers are exact.
pub(crate) const LAST_CYCLE: i64 = 1 << 48;

/// The nearest cycle that a trace can have.
#[inline(always)]
pub(crate) fn bounded(cycle: i64) -> i64 {
    cycle.clamp(0, LAST_CYCLE)
}

/// The contents of a bin.
pub(crate) trait Sums: Copy + Default {
    fn merge(&mut self, other: &Self);
}

impl<const N: usize> Sums for [u64; N]
where
    Self: Default,
{
    fn merge(&mut self, other: &Self) {
        for (sum, more) in self.iter_mut().zip(other) {
            *sum = sum.saturating_add(*more);
        }
    }
}

/// Bins that double in width whenever there would be too many. Cycles are [`bounded`], and come in any order.
#[derive(Debug)]
pub(crate) struct Bins<T> {
    bins: VecDeque<T>,
    max_bins: i64,
    /// A bin is `1 << shift` cycles wide.
    shift: u32,
    /// The number of the first, counted from cycle 0.
    first: i64,
}

impl<T: Sums> Bins<T> {
    pub(crate) fn new(max_bins: usize) -> Self {
        Self {
            bins: VecDeque::new(),
            max_bins: max_bins.max(2) as i64,
            shift: 0,
            first: 0,
        }
    }

    /// Each bin with its cycles, in their order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Range<i64>, &T)> {
        (self.first..)
            .map(|number| number << self.shift..(number + 1) << self.shift)
            .zip(&self.bins)
    }

    /// The bin that holds `cycle`, and the cycle after its last.
    #[inline]
    pub(crate) fn at(&mut self, cycle: i64) -> (&mut T, i64) {
        self.cover(cycle);
        let number = cycle >> self.shift;
        (
            &mut self.bins[(number - self.first) as usize],
            (number + 1) << self.shift,
        )
    }

    /// Sees to it that there is a bin for `cycle`.
    #[inline]
    pub(crate) fn cover(&mut self, cycle: i64) {
        if ((cycle >> self.shift) - self.first) as u64 >= self.bins.len() as u64 {
            self.reach(cycle);
        }
    }

    #[cold]
    fn reach(&mut self, cycle: i64) {
        debug_assert!(cycle >= 0, "the cycle is not bounded");
        if self.bins.is_empty() {
            self.first = cycle >> self.shift;
        }
        let needed = |bins: &Self| {
            let number = cycle >> bins.shift;
            (bins.first + bins.bins.len() as i64).max(number + 1) - bins.first.min(number)
        };
        while needed(self) > self.max_bins {
            self.widen();
        }
        while cycle >> self.shift < self.first {
            self.bins.push_front(T::default());
            self.first -= 1;
        }
        self.bins.resize(needed(self) as usize, T::default());
    }

    fn widen(&mut self) {
        let mut wider = VecDeque::<T>::new();
        for (number, bin) in (self.first..).zip(&self.bins) {
            match wider.back_mut() {
                Some(pair) if number % 2 == 1 => pair.merge(bin),
                _ => wider.push_back(*bin),
            }
        }
        self.bins = wider;
        self.first /= 2;
        self.shift += 1;
    }
}

/// The columns that a stretch from the place `from` to `to` overlaps, each with its part of the stretch.
pub(crate) fn overlaps<T>(
    columns: &mut [T],
    from: f64,
    to: f64,
) -> impl Iterator<Item = (&mut T, f64)> {
    let end = if to > from { to.ceil() as usize } else { 0 };
    let overlapped = columns.iter_mut().enumerate().take(end).skip(from as usize);
    overlapped.map(move |(index, column)| {
        let overlap = to.min(index as f64 + 1.0) - from.max(index as f64);
        (column, overlap / (to - from))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]
        #[test]
        fn each_bin_has_the_cycles_within_it_however_they_come(cycles in prop::collection::vec(0..1i64 << 20, 1..40)) {
            let mut bins = Bins::<[u64; 1]>::new(16);
            for cycle in cycles.iter() {
                bins.at(*cycle).0[0] += 1;
            }
            prop_assert!(bins.iter().count() <= 16);
            prop_assert_eq!(bins.iter().map(|(_, [count])| count).sum::<u64>(), cycles.len() as u64);
            for (within, [count]) in bins.iter() {
                prop_assert_eq!(cycles.iter().filter(|cycle| within.contains(cycle)).count() as u64, *count);
            }
        }
    }
}

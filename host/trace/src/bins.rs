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

/// What a bin holds.
pub(crate) trait Sums: Copy + Default {
    fn merge(&mut self, other: &Self);
}

impl<const N: usize> Sums for [u64; N]
where
    Self: Default,
{
    fn merge(&mut self, other: &Self) {
        self.iter_mut()
            .zip(other)
            .for_each(|(sum, more)| *sum = sum.saturating_add(*more));
    }
}

/// Bins that double in width whenever there would be too many. Cycles are [`bounded`], and come in any order.
#[derive(Debug)]
pub(crate) struct Bins<T> {
    bins: VecDeque<T>,
    most: i64,
    /// A bin is `1 << shift` cycles wide.
    shift: u32,
    /// The number of the first, counted from cycle 0.
    first: i64,
}

impl<T: Sums> Bins<T> {
    pub(crate) fn new(most: usize) -> Self {
        Self {
            bins: VecDeque::new(),
            most: most.max(2) as i64,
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
        if self.bins.is_empty() {
            self.first = cycle >> self.shift;
        }
        let needed = |bins: &Self| {
            let number = cycle >> bins.shift;
            (bins.first + bins.bins.len() as i64).max(number + 1) - bins.first.min(number)
        };
        while needed(self) > self.most {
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
            match wider.back_mut().filter(|_| number % 2 == 1) {
                Some(pair) => pair.merge(bin),
                None => wider.push_back(*bin),
            }
        }
        (self.bins, self.first, self.shift) = (wider, self.first / 2, self.shift + 1);
    }
}

/// The columns that a stretch from the place `from` to `to` overlaps, each with its part of the stretch.
pub(crate) fn overlaps<T>(
    columns: &mut [T],
    from: f64,
    to: f64,
) -> impl Iterator<Item = (&mut T, f64)> {
    let overlapped = columns
        .iter_mut()
        .enumerate()
        .take(to.ceil() as usize)
        .skip(from as usize);
    overlapped
        .filter(move |_| to > from)
        .map(move |(index, column)| {
            (
                column,
                (to.min(index as f64 + 1.0) - from.max(index as f64)) / (to - from),
            )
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
            cycles.iter().for_each(|cycle| bins.at(*cycle).0[0] += 1);
            prop_assert!(bins.iter().count() <= 16);
            prop_assert_eq!(bins.iter().map(|(_, [count])| count).sum::<u64>(), cycles.len() as u64);
            for (within, [count]) in bins.iter() {
                prop_assert_eq!(cycles.iter().filter(|cycle| within.contains(cycle)).count() as u64, *count);
            }
        }
    }
}

//! What the waves did over a whole trace, in a bounded number of bins.

use super::steps::{STATES, State};
use std::collections::VecDeque;
use std::ops::Range;

/// Wave-cycles by state. Bins double in width whenever there would be too many.
#[derive(Debug)]
pub(super) struct Activity {
    bins: VecDeque<[u64; STATES]>,
    most: i64,
    /// A bin is `1 << shift` cycles wide.
    shift: u32,
    /// The number of the first, counted from cycle 0.
    first: i64,
}

impl Activity {
    pub(super) fn new(most: usize) -> Self {
        Self { bins: VecDeque::new(), most: most.max(2) as i64, shift: 0, first: 0 }
    }

    fn numbers(&self) -> Range<i64> {
        self.first..self.first + self.bins.len() as i64
    }

    #[inline]
    pub(super) fn add(&mut self, state: State, cycles: Range<i64>) {
        if cycles.is_empty() {
            return;
        }
        if cycles.start >> self.shift < self.first || (cycles.end - 1) >> self.shift >= self.numbers().end {
            self.reach(cycles.start);
            self.reach(cycles.end - 1);
        }
        let mut at = cycles.start;
        while at < cycles.end {
            let number = at >> self.shift;
            let until = cycles.end.min((number + 1) << self.shift);
            let sum = &mut self.bins[(number - self.first) as usize][state as usize];
            (*sum, at) = (sum.saturating_add((until - at) as u64), until);
        }
    }

    /// Makes a bin for `cycle`.
    #[cold]
    fn reach(&mut self, cycle: i64) {
        if self.bins.is_empty() {
            self.first = cycle >> self.shift;
        }
        while self.numbers().end.max((cycle >> self.shift) + 1) - self.first.min(cycle >> self.shift) > self.most {
            self.widen();
        }
        while cycle >> self.shift < self.first {
            self.bins.push_front([0; STATES]);
            self.first -= 1;
        }
        let needed = ((cycle >> self.shift) - self.first + 1) as usize;
        self.bins.resize(needed.max(self.bins.len()), [0; STATES]);
    }

    fn widen(&mut self) {
        let mut wider = VecDeque::<[u64; STATES]>::new();
        for (number, bin) in self.numbers().zip(&self.bins) {
            match wider.back_mut().filter(|_| number % 2 == 1) {
                Some(pair) => pair.iter_mut().zip(bin).for_each(|(sum, more)| *sum = sum.saturating_add(*more)),
                None => wider.push_back(*bin),
            }
        }
        (self.bins, self.first, self.shift) = (wider, self.first / 2, self.shift + 1);
    }

    /// Adds the mean number of waves in each state to `columns`, which are `width` cycles wide and start with `span`.
    pub(super) fn spread(&self, span: &Range<i64>, width: f64, columns: &mut [[f64; STATES]]) {
        for (number, bin) in self.numbers().zip(&self.bins) {
            let place = |number: i64| ((number << self.shift).clamp(span.start, span.end) - span.start) as f64 / width;
            let (from, to) = (place(number), place(number + 1));
            for (index, column) in columns.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
                let overlap = to.min(index as f64 + 1.0) - from.max(index as f64);
                let part = if to > from { overlap / (to - from) / width } else { 0.0 };
                column.iter_mut().zip(bin).for_each(|(waves, cycles)| *waves += *cycles as f64 * part);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]
        #[test]
        fn no_cycle_is_lost_however_the_bins_widen(stretches in prop::collection::vec((0..1i64 << 30, 1..1i64 << 20), 1..40)) {
            let mut activity = Activity::new(16);
            stretches.iter().for_each(|(start, cycles)| activity.add(State::Wait, *start..start + cycles));
            let span = stretches.iter().map(|one| one.0).min().unwrap()..stretches.iter().map(|one| one.0 + one.1).max().unwrap();
            let (width, mut columns) = ((span.end - span.start) as f64 / 10.0, [[0.0; STATES]; 10]);
            activity.spread(&span, width, &mut columns);
            let shown: f64 = columns.iter().map(|column| column[State::Wait as usize] * width).sum();
            prop_assert!(activity.bins.len() <= 16);
            prop_assert!((shown - stretches.iter().map(|one| one.1 as f64).sum::<f64>()).abs() < 0.5);
        }
    }
}

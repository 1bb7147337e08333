//! The activity of the waves over a whole trace, in a bounded number of bins.

use super::steps::{STATES, State};
use crate::bins::{Bins, overlaps};
use std::ops::Range;

/// Wave-cycles by state.
#[derive(Debug)]
pub(super) struct Activity(Bins<[u64; STATES]>);

impl Activity {
    pub(super) fn new(most_bins: usize) -> Self {
        Self(Bins::new(most_bins))
    }

    #[inline]
    pub(super) fn add(&mut self, state: State, mut cycles: Range<i64>) {
        if cycles.is_empty() {
            return;
        }
        self.0.cover(cycles.end - 1);
        while !cycles.is_empty() {
            let (bin, end) = self.0.at(cycles.start);
            let sum = &mut bin[state as usize];
            let until = end.min(cycles.end);
            *sum = sum.saturating_add((until - cycles.start) as u64);
            cycles.start = until;
        }
    }

    /// Adds the mean number of waves in each state to `columns`, which are `width` cycles wide and start with `span`.
    pub(super) fn spread(&self, span: &Range<i64>, width: f64, columns: &mut [[f64; STATES]]) {
        let place = |cycle: i64| (cycle.clamp(span.start, span.end) - span.start) as f64 / width;
        for (cycles, bin) in self.0.iter() {
            for (column, part) in overlaps(columns, place(cycles.start), place(cycles.end)) {
                for (waves, cycles) in column.iter_mut().zip(bin) {
                    *waves += *cycles as f64 * (part / width);
                }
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
            for (start, cycles) in stretches.iter() {
                activity.add(State::Wait, *start..start + cycles);
            }
            let span = stretches.iter().map(|one| one.0).min().unwrap()..stretches.iter().map(|one| one.0 + one.1).max().unwrap();
            let width = (span.end - span.start) as f64 / 10.0;
            let mut columns = [[0.0; STATES]; 10];
            activity.spread(&span, width, &mut columns);
            let shown: f64 = columns.iter().map(|column| column[State::Wait as usize] * width).sum();
            prop_assert!((shown - stretches.iter().map(|one| one.1 as f64).sum::<f64>()).abs() < 0.5);
        }
    }
}

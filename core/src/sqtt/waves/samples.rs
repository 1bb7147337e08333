//! In-trace counters. The hardware omits samples that are all zero; this puts some back, as AMD's decoder does in
//! `gfx9/gfx9wave.cpp`.

use crate::sqtt::{CounterSample, Limit, Snapshot};
use alloc::vec::Vec;

/// One series for each compute unit and bank.
const SERIES: usize = 16 * 4;
/// Each announcement of the interval can add a sample to every gap.
const MAX_BACKFILLS: u32 = 16;
/// An interval that halves each time would double the samples each time, so filling stops at this many to a real one.
const MAX_GROWTH: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Samples {
    pub(super) list: Vec<CounterSample>,
    pub(super) interval: u32,
    latest: [i64; SERIES],
    backfills: u32,
    /// How many of `list` the hardware wrote.
    measured: usize,
}

impl Default for Samples {
    fn default() -> Self {
        Self {
            list: Vec::new(),
            interval: 0,
            latest: [0; SERIES],
            backfills: 0,
            measured: 0,
        }
    }
}

fn series(sample: &CounterSample) -> usize {
    usize::from(sample.cu << 2 | sample.bank) % SERIES
}

fn zero(series: usize, time: i64) -> CounterSample {
    CounterSample {
        time,
        cu: (series >> 2) as u8,
        bank: series as u8 & 3,
        ..CounterSample::default()
    }
}

/// When the sample after one at `previous` was due, if the next came later than that.
fn missed(previous: i64, next: i64, interval: u32) -> Option<i64> {
    let due = previous + i64::from(interval);
    (previous > 0 && next > due).then_some(due)
}

impl Samples {
    pub(super) fn push(&mut self, sample: CounterSample) {
        self.measured = if self.list.is_empty() {
            1
        } else {
            self.measured + 1
        };
        if self.interval != 0 {
            let previous = core::mem::replace(&mut self.latest[series(&sample)], sample.time);
            if missed(previous, sample.time, self.interval).is_some() {
                // AMD quirk: this one is dated with the new sample, not when it was due.
                self.list.push(zero(series(&sample), sample.time));
            }
        }
        self.list.push(sample);
    }

    /// Takes the announced interval, and adds one zero to each earlier gap that is longer, as AMD's decoder does.
    pub(super) fn set_interval(&mut self, interval: u32) -> Result<(), Limit> {
        self.interval = interval;
        if interval == 0 || self.list.is_empty() {
            return Ok(());
        }
        if self.backfills == MAX_BACKFILLS || self.list.len() > MAX_GROWTH * self.measured {
            return Err(Limit::ZERO_SAMPLES);
        }
        self.backfills += 1;
        let taken = self.list.len();
        let mut latest = [0; SERIES];
        for index in 0..taken {
            let sample = self.list[index];
            let previous = core::mem::replace(&mut latest[series(&sample)], sample.time);
            if let Some(due) = missed(previous, sample.time, interval) {
                self.list.push(zero(series(&sample), due));
            }
        }
        if self.list.len() > taken {
            self.list.sort_by_key(|sample| sample.time);
        }
        Ok(())
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            list,
            interval,
            latest,
            backfills,
            measured,
        } = self;
        out.add((interval, latest, backfills, measured));
        out.add_plain(list);
    }

    /// Ends every series with a zero.
    pub(super) fn close(&mut self) {
        let sampled = self
            .latest
            .iter()
            .enumerate()
            .filter(|(_, time)| **time != 0);
        self.list
            .extend(sampled.map(|(series, time)| zero(series, time + i64::from(self.interval))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many samples two distant ones become, and whether a limit was passed.
    fn filled(intervals: impl Iterator<Item = u32>) -> (usize, bool) {
        let mut samples = Samples::default();
        samples.push(zero(0, 1));
        samples.push(zero(0, 1 << 21));
        let refusals = intervals
            .filter(|interval| samples.set_interval(*interval).is_err())
            .count();
        (samples.list.len(), refusals > 0)
    }

    #[test]
    fn no_series_of_intervals_makes_many_samples_of_few() {
        assert_eq!(filled([64; 16].into_iter()), (18, false));
        assert_eq!(filled([64; 1000].into_iter()), (18, true));
        assert_eq!(filled((4..20).rev().map(|power| 1 << power)), (65, true));
    }
}

//! Quantiles in bounded memory.

use crate::report::model::Quartiles;
use std::collections::BTreeMap;

/// The most different values that are kept before they lose a bit.
const MAX_VALUES: usize = 1024;

/// The leading bits that a value always keeps. The middle of its bin is then within 2^-8 of it.
const MIN_BITS: u32 = 8;

/// The number of samples of each value. As the different values grow in number, they lose their last bits.
#[derive(Debug)]
pub(super) struct Histogram {
    /// By the lowest value of each bin.
    counts: BTreeMap<u64, u64>,
    bits: u32,
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            counts: BTreeMap::new(),
            bits: u64::BITS,
        }
    }
}

impl Histogram {
    pub(super) fn add(&mut self, value: u64) {
        *self.counts.entry(value & !self.lost(value)).or_default() += 1;
        while self.counts.len() > MAX_VALUES && self.bits > MIN_BITS {
            self.bits -= 1;
            for (value, count) in std::mem::take(&mut self.counts) {
                *self.counts.entry(value & !self.lost(value)).or_default() += count;
            }
        }
    }

    /// The mask of the bits that `value` loses.
    fn lost(&self, value: u64) -> u64 {
        let length = u64::BITS - value.leading_zeros();
        (1 << length.saturating_sub(self.bits)) - 1
    }

    /// The sample that has `rank` others below it.
    fn sample(&self, rank: u64) -> f64 {
        let mut below = 0;
        for (&value, count) in &self.counts {
            below += count;
            if below > rank {
                return value as f64 + self.lost(value) as f64 / 2.0;
            }
        }
        unreachable!("the rank is less than the number of samples")
    }

    /// The quartiles, interpolated between neighbouring samples and kept within their extremes `min` and `max`.
    pub(super) fn quartiles(&self, min: f64, max: f64) -> Option<Quartiles> {
        let last = self.counts.values().sum::<u64>().checked_sub(1)?;
        let quantile = |part: f64| {
            let rank = part * last as f64;
            let lower = self.sample(rank.floor() as u64);
            let upper = self.sample(rank.ceil() as u64);
            (lower + (upper - lower) * rank.fract()).max(min).min(max)
        };
        Some(Quartiles {
            lower_quartile: quantile(0.25),
            median: quantile(0.5),
            upper_quartile: quantile(0.75),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = u64>) -> (Histogram, [f64; 3]) {
        let mut histogram = Histogram::default();
        for value in values {
            histogram.add(value);
        }
        let found = histogram.quartiles(0.0, f64::MAX).unwrap();
        (
            histogram,
            [found.lower_quartile, found.median, found.upper_quartile],
        )
    }

    #[test]
    fn a_few_samples_give_exact_quartiles() {
        assert_eq!(of([5000, 7000]).1, [5500.0, 6000.0, 6500.0]);
        assert_eq!(
            of([1_000_003, 17, 900_000_001, 1_000_001, 1_000_002]).1,
            [1_000_001.0, 1_000_002.0, 1_000_003.0]
        );
    }

    #[test]
    fn many_samples_over_many_octaves_take_little_room_and_lose_little() {
        let (histogram, quartiles) = of((0..=100_000u64).map(|step| step * step));
        assert!(histogram.counts.len() < 4000);
        for (found, exact) in quartiles
            .into_iter()
            .zip([25e3 * 25e3, 50e3 * 50e3, 75e3 * 75e3])
        {
            assert!((found / exact - 1.0).abs() < 0.004, "{found} for {exact}");
        }
    }
}

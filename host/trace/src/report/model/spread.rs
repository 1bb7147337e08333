//! The spread of a quantity.

use serde::Serialize;

/// The samples of one quantity, in brief. With no samples all is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spread {
    /// How many there are.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation.
    pub deviation: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

/// The usual and the slow cases of a time, each within an eighth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Distribution {
    /// The median.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The median of each wave's first trip, if waves came again. The other two then leave first trips out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_trip: Option<f64>,
}

/// Collects a [`Spread`] in constant memory.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct Accumulator {
    pub count: u64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
    min: f64,
    max: f64,
}

impl Accumulator {
    /// The samples that someone else has summed up as `spread`.
    pub(in crate::report) fn of_spread(spread: Spread) -> Self {
        Self {
            count: spread.count,
            mean: spread.mean,
            squares: spread.deviation.powi(2) * spread.count.saturating_sub(1) as f64,
            min: spread.min,
            max: spread.max,
        }
    }

    pub(in crate::report) fn add(&mut self, value: f64) {
        self.merge(&Self {
            count: 1,
            mean: value,
            squares: 0.0,
            min: value,
            max: value,
        });
    }

    #[inline]
    pub(in crate::report) fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            let step = other.mean - self.mean;
            let before = self.count as i64 as f64;
            self.count += other.count;
            let weight = other.count as i64 as f64 / self.count as i64 as f64;
            self.mean += step * weight;
            self.squares += other.squares + step * step * before * weight;
            self.min = if other.min < self.min {
                other.min
            } else {
                self.min
            };
            self.max = if other.max > self.max {
                other.max
            } else {
                self.max
            };
        }
    }

    pub(in crate::report) fn sum(&self) -> f64 {
        self.mean * self.count as f64
    }

    pub(in crate::report) fn spread(&self) -> Spread {
        let deviation = tidy((self.squares / self.count.saturating_sub(1).max(1) as f64).sqrt());
        Spread {
            count: self.count,
            mean: tidy(self.mean),
            deviation,
            min: tidy(self.min),
            max: tidy(self.max),
        }
    }
}

impl FromIterator<f64> for Accumulator {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut samples = Self::default();
        for value in values.into_iter() {
            samples.add(value);
        }
        samples
    }
}

/// `value` without the digits that only lengthen the JSON: it keeps two decimals, and four significant digits.
pub(in crate::report) fn tidy(value: f64) -> f64 {
    let scale = 10f64.powi((3.0 - value.abs().log10().floor()).clamp(2.0, 20.0) as i32);
    if value.abs() < 1e12 {
        (value * scale).round() / scale
    } else {
        value
    }
}

/// `part / whole`, tidied; 0 if the whole is.
pub(in crate::report) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 {
        0.0
    } else {
        tidy(part / whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_merge_as_if_collected_together() {
        let mut merged: Accumulator = [2.0, 4.0, 4.0].into_iter().collect();
        merged.merge(&[4.0, 5.0, 5.0, 7.0, 9.0].into_iter().collect());
        assert_eq!(
            merged.spread(),
            Spread {
                count: 8,
                mean: 5.0,
                deviation: 2.138,
                min: 2.0,
                max: 9.0
            }
        );
    }

    #[test]
    fn tidying_keeps_small_values_and_large_counts() {
        assert_eq!(
            [0.000123456, 1234.5678, 0.0, 9007199254740991.0].map(tidy),
            [0.0001235, 1234.57, 0.0, 9007199254740991.0]
        );
    }
}

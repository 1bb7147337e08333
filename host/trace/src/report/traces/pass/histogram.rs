//! Medians and percentiles of times, in bounded memory.

use crate::report::model::{Distribution, tidy};

/// The bits after the leading one that tell buckets apart. Values in a bucket differ by less than an eighth.
const PRECISION_BITS: u32 = 3;

#[derive(Clone, Copy, Debug)]
struct Bucket {
    key: u32,
    weight: u64,
    /// The sum of its values, so that a bucket of equal ones gives exactly that value.
    sum: f64,
}

/// Pushes without the room for four that a `Vec` starts with. Most lines' lists never get a second item.
pub(super) fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    if list.is_empty() {
        list.reserve_exact(1);
    }
    list.push(item);
}

/// Weighted times, in buckets that widen with the time.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Histogram {
    /// The weight of 0. Most instructions are never late, and so need no buckets.
    zeros: u64,
    buckets: Vec<Bucket>,
}

impl Histogram {
    #[inline]
    pub(in crate::report) fn add(&mut self, cycles: u64, weight: u64) {
        if cycles == 0 {
            self.zeros += weight;
            return;
        }
        let shift = cycles.ilog2().saturating_sub(PRECISION_BITS);
        self.add_bucket(Bucket {
            key: (shift << PRECISION_BITS) + (cycles >> shift) as u32,
            weight,
            sum: cycles as i64 as f64 * weight as i64 as f64,
        });
    }

    fn add_bucket(&mut self, more: Bucket) {
        match self.buckets.iter_mut().find(|own| own.key == more.key) {
            Some(own) => {
                own.weight += more.weight;
                own.sum += more.sum;
            }
            None => push_sparingly(&mut self.buckets, more),
        }
    }

    pub(in crate::report) fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        for bucket in &other.buckets {
            self.add_bucket(*bucket);
        }
    }

    fn weight(&self) -> u64 {
        self.zeros + self.buckets.iter().map(|it| it.weight).sum::<u64>()
    }

    pub(in crate::report) fn mean(&self) -> f64 {
        self.buckets.iter().map(|it| it.sum).sum::<f64>() / self.weight().max(1) as f64
    }

    /// The least time that `percent` of the weight does not exceed.
    fn percentile(&self, percent: u64) -> Option<f64> {
        let wanted = (self.weight() * percent).div_ceil(100);
        let mut reached = self.zeros;
        if reached >= wanted {
            return (wanted > 0).then_some(0.0);
        }
        let mut buckets = self.buckets.clone();
        buckets.sort_by_key(|bucket| bucket.key);
        for bucket in buckets {
            reached += bucket.weight;
            if reached >= wanted {
                return Some(tidy(bucket.sum / bucket.weight as f64));
            }
        }
        None
    }

    pub(in crate::report) fn distribution(&self) -> Option<Distribution> {
        Some(Distribution {
            median: self.percentile(50)?,
            p90: self.percentile(90)?,
            first_trip: None,
        })
    }
}

/// The times of something that a wave may do again and again. Its first trip meets cold caches, so it is kept apart.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Trips {
    pub first: Histogram,
    pub later: Histogram,
}

impl Trips {
    #[inline]
    pub(super) fn add(&mut self, is_first: bool, cycles: u64, weight: u64) {
        if is_first {
            self.first.add(cycles, weight);
        } else {
            self.later.add(cycles, weight);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first.weight() == 0 && self.later.weight() == 0
    }

    pub(in crate::report) fn merge(&mut self, other: &Self) {
        self.first.merge(&other.first);
        self.later.merge(&other.later);
    }

    pub(in crate::report) fn distribution(&self) -> Option<Distribution> {
        match self.later.distribution() {
            Some(later) => Some(Distribution {
                first_trip: self.first.percentile(50),
                ..later
            }),
            None => self.first.distribution(),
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
        fn percentiles_are_within_an_eighth_of_the_true_ones(
            mut times in prop::collection::vec(prop_oneof![0..20u64, 0..100_000u64], 1..200),
        ) {
            let mut halves = [Histogram::default(), Histogram::default()];
            for (index, time) in times.iter().enumerate() {
                halves[index % 2].add(*time, 1);
            }
            let [mut all, other] = halves;
            all.merge(&other);
            times.sort();
            for percent in [50, 90] {
                let exact = times[(times.len() * percent).div_ceil(100) - 1] as f64;
                prop_assert!((all.percentile(percent as u64).unwrap() - exact).abs() <= exact / 8.0);
            }
        }
    }
}

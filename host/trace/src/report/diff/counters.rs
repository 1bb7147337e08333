//! The comparison of a kernel's counter results.

use super::change::{Change, error};
use super::model::CounterDiff;
use super::noise::STANDARD_ERRORS;
use crate::report::model::{KernelCounters, Spread};
use std::collections::{BTreeMap, BTreeSet};

/// No counter counts as changed by less than this part of itself.
const NOISE_PART: f64 = 0.01;

pub(super) fn kernel([a, b]: [&KernelCounters; 2], nanoseconds: Option<Change>) -> CounterDiff {
    let mut values = BTreeMap::new();
    let mut unpaired = Vec::new();
    for name in BTreeSet::from_iter(a.values.keys().chain(b.values.keys())) {
        match (a.values.get(name), b.values.get(name)) {
            (Some(before), Some(after)) if before.count > 0 && after.count > 0 => {
                values.insert(name.clone(), counter(before, after));
            }
            _ => unpaired.push(name.clone()),
        }
    }
    CounterDiff {
        names: [a.name.clone(), b.name.clone()],
        variants: [a.variant.clone(), b.variant.clone()],
        disturbed: [a.disturbed.clone(), b.disturbed.clone()],
        nanoseconds,
        unpaired,
        values,
    }
}

fn counter(before: &Spread, after: &Spread) -> Change {
    // A single dispatch is taken to vary as those of the other side do.
    let samples = [(before, after), (after, before)].map(|(own, other)| {
        let like = if own.count > 1 { own } else { other };
        (like, own.count as f64)
    });
    let floor = NOISE_PART * before.mean.abs().max(after.mean.abs());
    let noise = STANDARD_ERRORS * error(samples);
    Change::new(before.mean, after.mean, noise.max(floor))
}

//! The comparison of a kernel's counter results.

use super::change::Change;
use super::model::CounterDiff;
use super::times;
use crate::report::model::KernelCounters;
use std::collections::{BTreeMap, BTreeSet};

/// No counter counts as changed by less than this part of itself.
const NOISE_PART: f64 = 0.01;

pub(super) fn kernel([a, b]: [&KernelCounters; 2]) -> CounterDiff {
    let mut values = BTreeMap::new();
    let mut unpaired = Vec::new();
    for name in BTreeSet::from_iter(a.values.keys().chain(b.values.keys())) {
        if let Some(before) = a.values.get(name)
            && let Some(after) = b.values.get(name)
            && let Some(change) = Change::over_dispatches(before, after, NOISE_PART, 0.0)
        {
            values.insert(name.clone(), change);
        } else {
            unpaired.push(name.clone());
        }
    }
    CounterDiff {
        names: [a.name.clone(), b.name.clone()],
        variants: [a.variant.clone(), b.variant.clone()],
        disturbed: [a.disturbed.clone(), b.disturbed.clone()],
        nanoseconds: times::nanoseconds(&a.nanoseconds, &b.nanoseconds),
        unpaired,
        values,
    }
}

//! The time between consecutive `s_ttracedata` values of a wave.

use crate::report::model::Accumulator;
use std::collections::BTreeMap;
use wavetap_core::sqtt::{Location, Occupancy, ShaderData};

/// More pairs of values than this are data, not marks.
pub(in crate::report) const MAX_REGIONS: usize = 1024;

#[derive(Debug, Default)]
pub(in crate::report) struct RegionSums {
    pub by_values: BTreeMap<(u32, u32), Accumulator>,
    /// Whether some pairs were left out.
    pub overflowed: bool,
}

impl RegionSums {
    pub(in crate::report) fn update(
        &mut self,
        values: (u32, u32),
        change: impl FnOnce(&mut Accumulator),
    ) {
        if let Some(samples) = self.by_values.get_mut(&values) {
            change(samples);
        } else if self.by_values.len() < MAX_REGIONS {
            change(self.by_values.entry(values).or_default());
        } else {
            self.overflowed = true;
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Regions {
    pub sums: RegionSums,
    /// The latest value of each slot's wave, and its time.
    open: Vec<Option<(u32, i64)>>,
    /// The latest batch of starts and ends, which comes before the values of the same stretch of time.
    changes: Vec<Occupancy>,
    applied: usize,
}

fn slot(location: Location) -> usize {
    usize::from(location.cu.rotate_left(1)) << 7
        | usize::from(location.simd % 4) << 5
        | usize::from(location.slot % 32)
}

impl Regions {
    pub(super) fn waves_changed(&mut self, changes: &[Occupancy]) {
        if !self.open.is_empty() {
            self.apply_changes(i64::MAX);
        }
        changes.clone_into(&mut self.changes);
        self.applied = 0;
    }

    /// A value can arrive after its wave's end, so it is the next start that closes a slot.
    fn apply_changes(&mut self, until: i64) {
        while let Some(change) = self
            .changes
            .get(self.applied)
            .filter(|change| change.time <= until)
        {
            if change.is_start()
                && let Some(open) = self.open.get_mut(slot(change.location))
            {
                *open = None;
            }
            self.applied += 1;
        }
    }

    pub(super) fn add(&mut self, values: &[ShaderData]) {
        for data in values
            .iter()
            .filter(|data| data.flags & ShaderData::PRIVILEGED == 0)
        {
            self.apply_changes(data.time);
            let slot = slot(data.location);
            self.open.resize(self.open.len().max(slot + 1), None);
            if let Some((from, since)) = self.open[slot].replace((data.value, data.time)) {
                self.sums.update((from, data.value), |samples| {
                    samples.add(data.time.saturating_sub(since).max(0) as f64)
                });
            }
        }
    }
}

//! Bounds the size of a report.

use super::model::Report;
use std::collections::BTreeMap;
use wavetap_host::text::shortened;

/// The findings that a dispatch keeps however short its rankings get: as many as its text shows.
const MIN_FINDINGS: usize = 3;

pub(super) fn size(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec_pretty(value).map_or(0, |json| json.len())
}

pub(super) fn cut<T>(
    name: &'static str,
    list: &mut Vec<T>,
    most: usize,
    omitted: &mut BTreeMap<&'static str, u64>,
) {
    if list.len() > most {
        *omitted.entry(name).or_default() += (list.len() - most) as u64;
        list.truncate(most);
    }
}

impl Report {
    /// The size that suits a script or a coding agent which has not asked for more.
    pub const DEFAULT_BYTES: usize = 60_000;

    pub(super) fn keep_kernels(&mut self, most: usize) {
        cut("kernels", &mut self.kernels, most, &mut self.omitted);
        cut("counters", &mut self.counters, most, &mut self.omitted);
        cut("timing", &mut self.timing, most, &mut self.omitted);
        cut("ranges", &mut self.ranges, most, &mut self.omitted);
        self.unlink_omitted();
    }

    /// Removes the places of counters and traced kernels that are no longer listed.
    fn unlink_omitted(&mut self) {
        for kernel in &mut self.timing {
            kernel.traced = kernel.traced.filter(|place| *place < self.kernels.len());
            kernel.counted = kernel.counted.filter(|place| *place < self.counters.len());
        }
    }

    /// Shortens lists from their ends, and then names, until the indented JSON has at most `bytes`. What is left out
    /// is counted in `omitted`. A listing stays whole.
    pub fn fit(&mut self, bytes: usize) {
        self.shed_counter_lists(bytes);
        // Each step gives the SIMDs and the entries of each ranking that a dispatch keeps.
        let steps = [(16, usize::MAX), (4, 8), (4, 5), (0, 3), (0, 2), (0, 1)];
        for (simds, most) in steps {
            if size(self) <= bytes {
                return;
            }
            self.keep_entries(simds, most);
        }
        if size(self) > bytes {
            self.shorten_names();
        }
        while size(self) > bytes && self.drop_last() {}
        self.unlink_omitted();
    }

    /// A verdict is worth more than the numbers behind it, so those go before any kernel does: first the metrics of
    /// all kernels but the first, then the values of a whole profile, then the first kernel's metrics.
    fn shed_counter_lists(&mut self, bytes: usize) {
        /// More counters than anyone names by hand.
        const WHOLE_PROFILE: usize = 200;
        for (list, first) in [("metrics", 1), ("values", 1), ("values", 0), ("metrics", 0)] {
            if self.counters.is_empty() || size(self) <= bytes {
                return;
            }
            for kernel in self.counters.iter_mut().skip(first) {
                let count = match list {
                    "metrics" => std::mem::take(&mut kernel.answer.metrics).len(),
                    _ if kernel.values.len() > WHOLE_PROFILE && kernel.answer.gpu.is_some() => {
                        std::mem::take(&mut kernel.values).len()
                    }
                    _ => 0,
                };
                if count > 0 {
                    *self.omitted.entry(list).or_default() += count as u64;
                }
            }
        }
    }

    fn keep_entries(&mut self, simds: usize, most: usize) {
        for kernel in &mut self.samples {
            let omitted = &mut kernel.omitted;
            cut("hotspots", &mut kernel.hotspots, most, omitted);
            cut("source_lines", &mut kernel.source_lines, most, omitted);
            cut("loops", &mut kernel.loops, most, omitted);
        }
        for dispatch in &mut self.dispatches {
            let omitted = &mut dispatch.omitted;
            cut("simds", &mut dispatch.simds, simds, omitted);
            let findings = most.max(MIN_FINDINGS);
            cut("findings", &mut dispatch.findings, findings, omitted);
            cut("hotspots", &mut dispatch.hotspots, most, omitted);
            cut("source_lines", &mut dispatch.source_lines, most, omitted);
            cut("loops", &mut dispatch.loops, most, omitted);
            cut("waits", &mut dispatch.waits, most, omitted);
            cut("barriers", &mut dispatch.barriers, most, omitted);
            cut("phases", &mut dispatch.phases, most, omitted);
            cut("branches", &mut dispatch.branches, most, omitted);
            // A page draws every compute unit, and only its report has their timelines.
            if let Some(grid) = &mut dispatch.grid
                && grid
                    .compute_units
                    .iter()
                    .all(|unit| unit.timeline.is_empty())
            {
                cut("compute_units", &mut grid.compute_units, simds, omitted);
                cut("engines", &mut grid.engines, simds, omitted);
            }
            cut("regions", &mut dispatch.regions, most, omitted);
            dispatch.slowest_waves.truncate(most);
            if most < usize::MAX {
                for counter in &mut dispatch.trace_counters {
                    cut("trace_counter_parts", &mut counter.timeline, 0, omitted);
                }
            }
        }
    }

    fn shorten_names(&mut self) {
        let traced = self
            .kernels
            .iter_mut()
            .map(|kernel| &mut kernel.name)
            .chain(self.dispatches.iter_mut().map(|one| &mut one.kernel))
            .chain(self.samples.iter_mut().map(|kernel| &mut kernel.name));
        for name in traced
            .flatten()
            .chain(self.counters.iter_mut().map(|kernel| &mut kernel.name))
            .chain(self.timing.iter_mut().map(|kernel| &mut kernel.name))
            .chain(self.ranges.iter_mut().map(|range| &mut range.name))
        {
            *name = shortened(name, 200);
        }
    }

    /// Leaves out the last kernel's counters, some of the only kernel's, or the last dispatch.
    fn drop_last(&mut self) -> bool {
        if self.counters.len() > 1 {
            let most = self.counters.len() - 1;
            cut("counters", &mut self.counters, most, &mut self.omitted);
        } else if let Some(kernel) = self
            .counters
            .first_mut()
            .filter(|kernel| !kernel.values.is_empty())
        {
            let count = kernel.values.len().div_ceil(8);
            for _ in 0..count {
                kernel.values.pop_last();
            }
            *self.omitted.entry("values").or_default() += count as u64;
        } else if self.dispatches.len() > 1 {
            self.dispatches.pop();
            let count = self.dispatches.len();
            for kernel in self.kernels.iter_mut() {
                kernel.typical = kernel.typical.filter(|index| *index < count);
            }
        } else {
            return false;
        }
        true
    }
}

//! Sums counter results by kernel.

use super::builder::ByProcess;
use super::model::{KernelCounters, Samples};
use super::{Settings, rank_of};
use crate::Warnings;
use std::collections::BTreeMap;
use std::path::Path;
use wavetap_host::input::InputError;
use wavetap_host::rocprof_csv::{COUNTERS_SUFFIX, CounterTable};
use wavetap_host::text::demangle;

#[derive(Debug, Default)]
struct Sums {
    dispatches: u64,
    nanoseconds: Samples,
    by_process: ByProcess,
    values: BTreeMap<String, Samples>,
}

#[derive(Debug, Default)]
pub(super) struct Counters {
    /// By the name in the files.
    by_kernel: BTreeMap<String, Sums>,
    /// The dispatches that the settings passed over.
    pub passed_over: u64,
}

impl Counters {
    pub(super) fn read(&mut self, path: &Path, settings: &Settings, warnings: &mut Warnings) -> Result<(), InputError> {
        let table = CounterTable::read(path)?;
        table.warnings.iter().for_each(|warning| warnings.add(format!("{}: {warning}", path.display())));
        if table.dispatches.is_empty() {
            warnings.add(format!("{} has a header and no results; no dispatch was counted", path.display()));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rank = name
            .strip_suffix(COUNTERS_SUFFIX)
            .and_then(|prefix| rank_of(&path.with_file_name(prefix.trim_end_matches('_')), warnings));
        let mut names = BTreeMap::new();
        for counted in &table.dispatches {
            let dispatch = &counted.dispatch;
            let name = names
                .entry(&dispatch.kernel_name)
                .or_insert_with(|| demangle(dispatch.kernel_name.trim_end_matches(".kd")));
            if !settings.wants(dispatch.dispatch_id, rank, Some(name)) {
                self.passed_over += 1;
                continue;
            }
            let sums = self.by_kernel.entry(name.clone()).or_default();
            sums.dispatches += 1;
            if let Some(time) = dispatch.end_ns.checked_sub(dispatch.start_ns).filter(|time| *time > 0) {
                sums.nanoseconds.add(time as f64);
                // Each pass of a run is a process of its own, so only ranks are told apart.
                rank.into_iter().for_each(|rank| sums.by_process.add(Some(rank), "", time as f64));
            }
            for (counter, value) in &counted.values {
                let samples = sums.values.entry(counter.to_string()).or_default();
                value.iter().for_each(|value| samples.add(*value));
            }
        }
        Ok(())
    }

    /// Costliest first.
    pub(super) fn finish(self) -> Vec<KernelCounters> {
        let mut kernels: Vec<_> = self.by_kernel.into_iter().collect();
        kernels.sort_by(|a, b| b.1.nanoseconds.sum().total_cmp(&a.1.nanoseconds.sum()));
        let summary = |(name, sums): (String, Sums)| KernelCounters {
            name,
            dispatches: sums.dispatches,
            nanoseconds: sums.nanoseconds.spread(),
            ranks: sums.by_process.ranks(),
            values: sums.values.into_iter().map(|(name, samples)| (name, samples.spread())).collect(),
        };
        kernels.into_iter().map(summary).collect()
    }
}

//! Sums counter results by kernel.

use super::builder::ByProcess;
use super::model::{KernelCounters, Samples};
use super::{Settings, rank_of};
use crate::Warnings;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use wavetap_host::input::InputError;
use wavetap_host::rocprof_csv::{COUNTERS_SUFFIX, CounterTable, DispatchCounters};
use wavetap_host::text::demangle;

#[derive(Debug, Default)]
struct Sums {
    dispatches: u64,
    nanoseconds: Samples,
    by_process: ByProcess,
    values: BTreeMap<Arc<str>, Samples>,
}

#[derive(Debug, Default)]
pub(super) struct Counters {
    /// By the name in the files.
    by_kernel: BTreeMap<String, Sums>,
    /// The dispatches that the settings passed over.
    pub passed_over: u64,
}

impl Sums {
    fn add(
        &mut self,
        DispatchCounters {
            dispatch, values, ..
        }: &DispatchCounters,
        is_new: bool,
        rank: Option<u32>,
    ) {
        self.dispatches += u64::from(is_new);
        if let Some(time) = dispatch
            .end_ns
            .checked_sub(dispatch.start_ns)
            .filter(|time| is_new && *time > 0)
        {
            self.nanoseconds.add(time as f64);
            // Each pass of a run is a process of its own, so only ranks are told apart.
            rank.into_iter()
                .for_each(|rank| self.by_process.add(Some(rank), "", time as f64));
        }
        for (counter, value) in values {
            let samples = self.values.entry(counter.clone()).or_default();
            value.iter().for_each(|value| samples.add(*value));
        }
    }

    fn merge(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        self.nanoseconds.merge(&other.nanoseconds);
        self.by_process.merge(other.by_process);
        other
            .values
            .into_iter()
            .for_each(|(name, samples)| self.values.entry(name).or_default().merge(&samples));
    }
}

impl Counters {
    /// Adds all of a file, or nothing.
    pub(super) fn read(
        &mut self,
        path: &Path,
        settings: &Settings,
        warnings: &mut Warnings,
    ) -> Result<(), InputError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rank = name.strip_suffix(COUNTERS_SUFFIX).and_then(|prefix| {
            rank_of(&path.with_file_name(prefix.trim_end_matches('_')), warnings)
        });
        let (mut by_symbol, mut passed_over) = (BTreeMap::new(), 0);
        let left_out = CounterTable::stream(path, |counted, is_new| {
            let (name, sums) = by_symbol
                .entry(counted.dispatch.kernel_name.clone())
                .or_insert_with_key(|symbol: &Arc<str>| {
                    (demangle(symbol.trim_end_matches(".kd")), Sums::default())
                });
            if settings.wants(counted.dispatch.dispatch_id, rank, Some(name)) {
                sums.add(&counted, is_new, rank);
            } else {
                passed_over += u64::from(is_new);
            }
        })?;
        left_out
            .iter()
            .for_each(|warning| warnings.add(format!("{}: {warning}", path.display())));
        if by_symbol.is_empty() {
            warnings.add(format!(
                "{} has a header and no results; no dispatch was counted",
                path.display()
            ));
        }
        self.passed_over += passed_over;
        for (name, sums) in by_symbol
            .into_values()
            .filter(|(_, sums)| sums.dispatches > 0)
        {
            self.by_kernel.entry(name).or_default().merge(sums);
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
            values: sums
                .values
                .into_iter()
                .map(|(name, samples)| (name.to_string(), samples.spread()))
                .collect(),
        };
        kernels.into_iter().map(summary).collect()
    }
}

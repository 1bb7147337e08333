//! Sums counter results by kernel.

use super::counted_shapes::CountedShapes;
use super::identity::{KernelKey, RowKey, Variants, is_runtime_kernel};
use super::model::{Accumulator, Disturbance, KernelCounters};
use super::times::ByProcess;
use super::{Selection, rank_of};
use crate::Warnings;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_capture::rocprof_csv::{COUNTERS_SUFFIX, CounterTable, DispatchCounters};
use wavetap_host::input::InputError;
use wavetap_host::text::demangle;

#[derive(Debug, Default)]
struct Sums {
    dispatches: u64,
    first_dispatch: Option<u64>,
    disturbed: BTreeSet<Disturbance>,
    nanoseconds: Accumulator,
    by_process: ByProcess,
    values: BTreeMap<Arc<str>, Accumulator>,
}

#[derive(Debug, Default)]
pub(super) struct Counters {
    rows: BTreeMap<RowKey, Sums>,
}

impl Sums {
    /// Adds a part of a dispatch. Its time counts only with the first part.
    fn add(&mut self, counted: &DispatchCounters, is_first_part: bool, rank: Option<u32>) {
        let dispatch = &counted.dispatch;
        if is_first_part {
            self.dispatches += 1;
            self.note_dispatch(dispatch.dispatch_id);
            if dispatch.end_ns > dispatch.start_ns {
                let time = (dispatch.end_ns - dispatch.start_ns) as f64;
                self.nanoseconds.add(time);
                // Each pass of a run is a process of its own, so only ranks are told apart.
                if rank.is_some() {
                    self.by_process.add(rank, "", time);
                }
            }
        }
        for (counter, value) in &counted.values {
            let samples = self.values.entry(counter.clone()).or_default();
            if let Some(value) = value {
                samples.add(*value);
            }
        }
    }

    fn note_dispatch(&mut self, id: u64) {
        self.first_dispatch = Some(self.first_dispatch.map_or(id, |first| first.min(id)));
    }

    fn merge(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        if let Some(id) = other.first_dispatch {
            self.note_dispatch(id);
        }
        self.disturbed.extend(other.disturbed);
        self.nanoseconds.merge(&other.nanoseconds);
        self.by_process.merge(other.by_process);
        for (name, samples) in other.values {
            self.values.entry(name).or_default().merge(&samples);
        }
    }
}

/// The start that a counter file's name shares with the other files of its process.
fn prefix_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_string_lossy();
    let prefix = name.strip_suffix(COUNTERS_SUFFIX)?;
    Some(path.with_file_name(prefix.strip_suffix('_').unwrap_or(prefix)))
}

impl Counters {
    /// Adds all of a file, or nothing.
    pub(super) fn read(
        &mut self,
        path: &Path,
        selection: &Selection,
        warnings: &mut Warnings,
    ) -> Result<(), InputError> {
        let prefix = prefix_of(path);
        let rank = prefix.as_ref().and_then(|prefix| rank_of(prefix, warnings));
        let mut shapes = CountedShapes::read(prefix.as_deref(), warnings);
        let mut names = HashMap::<Arc<str>, Arc<str>>::new();
        let mut rows = BTreeMap::<RowKey, Sums>::new();

        let left_out = CounterTable::stream(path, |counted, is_first_part| {
            let dispatch = &counted.dispatch;
            let name = names
                .entry(dispatch.kernel_name.clone())
                .or_insert_with_key(|symbol| demangle(symbol.trim_end_matches(".kd")).into());
            // Before the choice, so that a kernel's loads have the same numbers whatever is chosen.
            let (shape, disturbed) = shapes.of(dispatch);
            if !selection.wants(dispatch.dispatch_id, rank, Some(name)) {
                return;
            }
            let key = RowKey {
                kernel: KernelKey {
                    name: Some(name.clone()),
                    shape,
                },
                is_disturbed: !disturbed.is_empty(),
            };
            let sums = rows.entry(key).or_default();
            sums.disturbed.extend(disturbed);
            sums.add(&counted, is_first_part, rank);
        })?;
        for warning in left_out {
            warnings.add(format!("{}: {warning}", path.display()));
        }
        if names.is_empty() {
            warnings.add(format!(
                "{} has a header and no results; no dispatch was counted",
                path.display()
            ));
        }

        for (key, sums) in rows {
            self.rows.entry(key).or_default().merge(sums);
        }
        Ok(())
    }

    /// If the capture knows of one target only, a process that lacks its table of agents is taken to have had it too.
    fn assume_only_target(&mut self) {
        let known = self.rows.keys().map(|key| key.kernel.shape.gpu.clone());
        let mut targets: BTreeSet<_> = known.flatten().collect();
        if targets.len() != 1 {
            return;
        }
        let target = targets.pop_first();
        for (mut key, sums) in std::mem::take(&mut self.rows) {
            key.kernel.shape.gpu.clone_from(&target);
            self.rows.entry(key).or_default().merge(sums);
        }
    }

    /// The program's own kernels, costliest first, and then HIP's. A disturbed row follows its kernel's clean one.
    pub(super) fn finish(mut self) -> Vec<KernelCounters> {
        self.assume_only_target();
        let variants = Variants::new(self.rows.keys());
        let cost = |key: &RowKey| {
            let sums = self.rows.get(key);
            sums.map_or(0.0, |sums| sums.nanoseconds.sum())
        };
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_cached_key(|(key, _)| {
            (
                is_runtime_kernel(key.kernel.name.as_deref()),
                std::cmp::Reverse((cost(key) + cost(&key.twin())) as u64),
            )
        });
        let summary = |(key, sums): (&RowKey, &Sums)| KernelCounters {
            name: key.kernel.name.as_deref().unwrap_or_default().to_owned(),
            variant: variants.of(key),
            shape: key.kernel.shape.clone(),
            disturbed: sums.disturbed.iter().copied().collect(),
            first_dispatch: sums.first_dispatch.unwrap_or(0),
            dispatches: sums.dispatches,
            nanoseconds: sums.nanoseconds.spread(),
            ranks: sums.by_process.ranks(),
            values: sums
                .values
                .iter()
                .map(|(name, samples)| (name.to_string(), samples.spread()))
                .collect(),
        };
        rows.into_iter().map(summary).collect()
    }
}

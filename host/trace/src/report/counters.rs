//! Sums counter results by kernel.

use super::Selection;
use super::identity::{KernelKey, RowKey, Variants, is_runtime_kernel};
use super::model::{Accumulator, Disturbance, KernelCounters};
use super::times::ByProcess;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use wavetap_capture::run::RunDispatch;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::text::demangle;

/// The warning that some means leave out dispatches.
#[derive(Debug, thiserror::Error)]
#[error(
    "{counter} is undefined (nan) in {undefined} of {collected} dispatches, which its means leave out{}",
    if *others > 0 { format!("; so are {others} more counters in some") } else { String::new() }
)]
pub(super) struct PartlyUndefined {
    counter: Arc<str>,
    undefined: u64,
    collected: u64,
    others: usize,
}

impl Diagnostic for PartlyUndefined {
    fn code(&self) -> &'static str {
        "counter_partly_undefined"
    }
}

#[derive(Debug, Default)]
struct Sums {
    dispatches: u64,
    passes: u32,
    first_dispatch: Option<u64>,
    disturbed: BTreeSet<Disturbance>,
    nanoseconds: Accumulator,
    by_process: ByProcess,
    values: BTreeMap<Arc<str>, Accumulator>,
}

#[derive(Debug, Default)]
pub(super) struct Counters {
    rows: BTreeMap<RowKey, Sums>,
    /// The demangled name of each symbol.
    names: HashMap<Arc<str>, Arc<str>>,
    /// For each counter, the number of dispatches in which it was undefined.
    undefined: BTreeMap<Arc<str>, u64>,
}

impl Sums {
    fn add(&mut self, dispatch: &RunDispatch<'_>) {
        self.dispatches += 1;
        self.passes = self.passes.max(dispatch.passes);
        self.note_dispatch(dispatch.id);
        self.disturbed.extend(&dispatch.disturbed);
        if let Some(time) = dispatch.nanoseconds() {
            self.nanoseconds.add(time);
            // Processes without ranks need not do the same work, so their spread would mean nothing.
            if let rank @ Some(_) = dispatch.process.rank {
                self.by_process.add(rank, "", time);
            }
        }
        for (counter, value) in &dispatch.counters {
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
        self.passes = self.passes.max(other.passes);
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

impl Counters {
    /// Adds `dispatch`, if it was counted and is selected.
    pub(super) fn add(&mut self, dispatch: &RunDispatch<'_>, selection: &Selection) {
        let Some(kernel) = &dispatch.kernel else {
            return;
        };
        let name = self
            .names
            .entry(kernel.symbol.clone())
            .or_insert_with_key(|symbol| demangle(symbol.trim_end_matches(".kd")).into());
        if dispatch.counters.is_empty()
            || !selection.wants(dispatch.id, dispatch.process.rank, Some(name))
        {
            return;
        }
        let key = RowKey {
            kernel: KernelKey {
                name: Some(name.clone()),
                shape: kernel.shape.clone(),
            },
            is_disturbed: !dispatch.disturbed.is_empty(),
        };
        self.rows.entry(key).or_default().add(dispatch);
        for (counter, value) in &dispatch.counters {
            if value.is_none() {
                *self.undefined.entry(counter.clone()).or_default() += 1;
            }
        }
    }

    /// The warning about counters that were undefined in some dispatches only. One that always was shows as undefined.
    pub(super) fn partly_undefined(&self) -> Option<PartlyUndefined> {
        let mut partly = self.undefined.iter().filter_map(|(counter, &undefined)| {
            let samples = self
                .rows
                .values()
                .filter_map(|sums| sums.values.get(counter));
            let defined: u64 = samples.map(|samples| samples.count).sum();
            (defined > 0).then_some((counter, undefined, defined))
        });
        let (counter, undefined, defined) = partly.next()?;
        Some(PartlyUndefined {
            counter: counter.clone(),
            undefined,
            collected: undefined + defined,
            others: partly.count(),
        })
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
            passes: sums.passes,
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

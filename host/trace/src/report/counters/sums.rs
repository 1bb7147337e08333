//! Adds up dispatches by kernel. Launches of one kernel can carry different counters, so each set has its own sums.

use super::warning::CounterWarning;
use crate::report::Selection;
use crate::report::identity::{KernelKey, RowKey, is_runtime_kernel};
use crate::report::model::{Accumulator, Disturbance};
use crate::report::times::ByProcess;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use wavetap_capture::run::RunDispatch;
use wavetap_capture::workload::Workload;
use wavetap_host::agent::Agent;
use wavetap_host::text::demangle;

/// A counter of one dispatch.
type Value = (Arc<str>, Option<f64>);

/// One counter of a run.
#[derive(Debug)]
pub(super) struct Column {
    pub name: Arc<str>,
    /// Its place among all the columns in the order of their names.
    pub rank: usize,
    /// Whether a file has it. Otherwise it is only worked out from a file's instances.
    pub is_in_file: bool,
    /// Whether any dispatch, selected or not, has a value other than 0.
    pub ever_counted: bool,
    /// The selected dispatches in which it had a value, and those in which it was undefined.
    defined: u64,
    undefined: u64,
}

/// The counters of a run, and the sets of them that dispatches carry.
#[derive(Debug, Default)]
pub(super) struct Columns {
    pub all: Vec<Column>,
    /// For each set, its counters' places in `all`, in the order in which dispatches list them.
    pub sets: Vec<Vec<usize>>,
    by_name: HashMap<Arc<str>, usize>,
    set_by_columns: HashMap<Vec<usize>, usize>,
    last_set: usize,
}

impl Columns {
    fn set_of(&mut self, values: &[Value]) -> usize {
        let names = || values.iter().map(|(name, _)| name);
        if let Some(last) = self.sets.get(self.last_set)
            && names().eq(last.iter().map(|column| &self.all[*column].name))
        {
            return self.last_set;
        }
        let columns: Vec<_> = names().map(|name| self.place_of(name)).collect();
        let set = self
            .set_by_columns
            .entry(columns)
            .or_insert_with_key(|columns| {
                self.sets.push(columns.clone());
                self.sets.len() - 1
            });
        self.last_set = *set;
        *set
    }

    fn place_of(&mut self, name: &Arc<str>) -> usize {
        if let Some(place) = self.by_name.get(name) {
            return *place;
        }
        self.by_name.insert(name.clone(), self.all.len());
        self.all.push(Column {
            name: name.clone(),
            rank: 0,
            is_in_file: false,
            ever_counted: false,
            defined: 0,
            undefined: 0,
        });
        self.all.len() - 1
    }

    fn rank_by_name(&mut self) {
        let mut columns: Vec<_> = self.all.iter_mut().collect();
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        for (rank, column) in columns.into_iter().enumerate() {
            column.rank = rank;
        }
    }
}

/// The counters of `dispatch`, and after them the greatest and the mean of each that has instances.
fn with_folds<'a>(dispatch: &'a RunDispatch<'_>) -> Cow<'a, [Value]> {
    let mut values = Cow::Borrowed(&dispatch.counters[..]);
    let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
    // Only rocprof-compute is known to list instances die after die.
    let dies = dispatch
        .process
        .workload()
        .and(dispatch.gpu)
        .map(|gpu| gpu.xccs as usize);
    for (name, instances) in &dispatch.instances {
        let mut add = |fold: &str, value: Option<f64>| {
            values
                .to_mut()
                .push((format!("{name}_{fold}").into(), value));
        };
        add("max", instances.iter().copied().reduce(f64::max));
        add("avr", Some(mean(instances)).filter(|mean| mean.is_finite()));
        if let Some(dies @ 2..) = dies
            && instances.len() >= dies
            && instances.len().is_multiple_of(dies)
        {
            add(
                "xcc_max",
                instances
                    .chunks(instances.len() / dies)
                    .map(mean)
                    .reduce(f64::max),
            );
        }
    }
    values
}

/// The launches that are summed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SetKey {
    /// The place of their counters in [`Columns::sets`].
    pub columns: usize,
    /// Whether each was the kernel's first in its process.
    pub is_cold: bool,
}

/// The launches of a kernel that carry one set of counters.
#[derive(Debug, Default)]
pub(super) struct SetSums {
    pub nanoseconds: Accumulator,
    /// In the order of the set.
    pub values: Vec<Accumulator>,
}

/// All the launches of a kernel.
#[derive(Debug, Default)]
pub(super) struct Sums<'a> {
    pub dispatches: u64,
    pub passes: u32,
    pub first_dispatch: Option<u64>,
    pub disturbed: BTreeSet<Disturbance>,
    pub nanoseconds: Accumulator,
    pub by_process: ByProcess,
    pub agent: Option<&'a Agent>,
    pub workload: Option<&'a Workload>,
    /// Whether another program's formulas made any of its values.
    pub is_foreign: bool,
    pub sets: BTreeMap<SetKey, SetSums>,
}

impl<'a> Sums<'a> {
    fn add(&mut self, dispatch: &RunDispatch<'a>, values: &[Value], set: usize) {
        self.dispatches += 1;
        self.passes = self.passes.max(dispatch.passes);
        self.note_dispatch(dispatch.id);
        self.disturbed.extend(&dispatch.disturbed);
        self.agent = self.agent.or(dispatch.gpu);
        self.workload = self.workload.or(dispatch.process.workload());
        let mut passes = dispatch.process.passes.iter();
        self.is_foreign |= !dispatch.simulated && passes.any(|pass| pass.description.is_none());

        let key = SetKey {
            columns: set,
            is_cold: dispatch.is_first_launch,
        };
        let sums = self.sets.entry(key).or_default();
        sums.values.resize(values.len(), Accumulator::default());
        for (samples, (_, value)) in sums.values.iter_mut().zip(values) {
            if let Some(value) = value {
                samples.add(*value);
            }
        }
        if let Some(time) = dispatch.nanoseconds() {
            sums.nanoseconds.add(time);
            self.nanoseconds.add(time);
            // Processes without ranks need not do the same work, so their spread would mean nothing.
            if let rank @ Some(_) = dispatch.process.rank {
                self.by_process.add(rank, "", time);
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
        self.agent = self.agent.or(other.agent);
        self.workload = self.workload.or(other.workload);
        self.is_foreign |= other.is_foreign;
        for (set, theirs) in other.sets {
            let ours = self.sets.entry(set).or_default();
            ours.nanoseconds.merge(&theirs.nanoseconds);
            ours.values
                .resize(theirs.values.len(), Accumulator::default());
            for (samples, more) in ours.values.iter_mut().zip(&theirs.values) {
                samples.merge(more);
            }
        }
    }
}

/// The sums of every kernel so far.
#[derive(Debug, Default)]
pub(in crate::report) struct Counters<'a> {
    rows: BTreeMap<RowKey, Sums<'a>>,
    /// The demangled name of each symbol.
    names: HashMap<Arc<str>, Arc<str>>,
    columns: Columns,
}

impl<'a> Counters<'a> {
    /// Adds `dispatch`, if it was counted and is selected.
    pub(in crate::report) fn add(&mut self, dispatch: &RunDispatch<'a>, selection: &Selection) {
        let Some(kernel) = &dispatch.kernel else {
            return;
        };
        if dispatch.counters.is_empty() {
            return;
        }
        let name = self
            .names
            .entry(kernel.symbol.clone())
            .or_insert_with_key(|symbol| demangle(symbol.trim_end_matches(".kd")).into());
        let is_selected = selection.wants(dispatch.id, dispatch.process.rank, Some(name));
        let values = with_folds(dispatch);
        let set = self.columns.set_of(&values);
        for (place, (_, value)) in self.columns.sets[set].iter().zip(&dispatch.counters) {
            let column = &mut self.columns.all[*place];
            column.is_in_file = true;
            column.ever_counted |= value.is_some_and(|value| value != 0.0);
            column.defined += u64::from(is_selected && value.is_some());
            column.undefined += u64::from(is_selected && value.is_none());
        }
        if !is_selected {
            return;
        }
        let key = RowKey {
            kernel: KernelKey {
                name: Some(name.clone()),
                shape: kernel.shape.clone(),
            },
            is_disturbed: !dispatch.disturbed.is_empty(),
        };
        self.rows
            .entry(key)
            .or_default()
            .add(dispatch, &values, set);
    }

    /// The warning about counters that were undefined in some dispatches only. One that always was shows as undefined.
    pub(in crate::report) fn partly_undefined(&self) -> Option<CounterWarning> {
        let is_partly = |column: &&Column| column.defined > 0 && column.undefined > 0;
        let partly = || self.columns.all.iter().filter(is_partly);
        let first = partly().min_by_key(|column| &column.name)?;
        Some(CounterWarning::PartlyUndefined {
            counter: first.name.clone(),
            undefined: first.undefined,
            collected: first.undefined + first.defined,
            others: partly().count() - 1,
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
    pub(super) fn finish(mut self) -> (Vec<(RowKey, Sums<'a>)>, Columns) {
        self.assume_only_target();
        self.columns.rank_by_name();
        let mut costs = BTreeMap::<KernelKey, f64>::new();
        for (key, sums) in &self.rows {
            *costs.entry(key.kernel.clone()).or_default() += sums.nanoseconds.sum();
        }
        let mut rows: Vec<_> = self.rows.into_iter().collect();
        rows.sort_by_cached_key(|(key, _)| {
            (
                is_runtime_kernel(key.kernel.name.as_deref()),
                std::cmp::Reverse(costs[&key.kernel] as u64),
            )
        });
        (rows, self.columns)
    }
}

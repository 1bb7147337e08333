//! A dispatch as one file has it, whatever the file's format.

use crate::rocprof_csv::Dispatch;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;
use std::sync::Arc;

/// A kind of row. Databases and JSON files have both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Table {
    /// The dispatches that were counted.
    Counters,
    /// Every dispatch of the process, with its times.
    Times,
}

/// The receiver of a file's rows, which can stop the reading.
pub(crate) type TakeRow<'a> = &'a mut dyn FnMut(Table, Row) -> ControlFlow<()>;

/// A counter's value in a row. An undefined one is NaN.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub(crate) name: Arc<str>,
    /// The value, unless it has instances.
    pub(crate) whole: f64,
    pub(crate) instances: Vec<f64>,
}

impl Counter {
    pub(crate) fn new(name: Arc<str>, whole: f64) -> Self {
        Self {
            name,
            whole,
            instances: Vec::new(),
        }
    }

    /// Sets one instance. Those below it are undefined until they are set.
    pub(crate) fn set_instance(&mut self, index: usize, value: f64) {
        if self.instances.len() <= index {
            self.instances.resize(index + 1, f64::NAN);
        }
        self.instances[index] = value;
    }

    /// The sum over the GPU, if all its parts are defined.
    pub(super) fn sum(&self) -> Option<f64> {
        let sum = if self.instances.is_empty() {
            self.whole
        } else {
            self.instances.iter().sum()
        };
        sum.is_finite().then_some(sum)
    }

    fn append(&mut self, more: Self) {
        if self.instances.is_empty() {
            self.instances.push(self.whole);
        }
        if more.instances.is_empty() {
            self.instances.push(more.whole);
        }
        self.instances.extend(more.instances);
    }

    /// Takes the instances that it lacks from another row about the same counter.
    fn fill(&mut self, other: Self) {
        for (index, value) in other.instances.into_iter().enumerate() {
            if self.instances.get(index).is_none_or(|own| own.is_nan()) {
                self.set_instance(index, value);
            }
        }
    }
}

/// The meaning of a counter that a dispatch has twice in one file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Repeat {
    /// rocprofv3 lists a counter's instances one by one, without numbers.
    NextInstance,
    /// rocprof-compute numbers the instances, so this is the same count from another pass.
    SameCount,
}

/// One dispatch, or some of its counters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(crate) dispatch: Dispatch,
    pub(crate) grid: Option<[u64; 3]>,
    pub(crate) workgroup: Option<[u32; 3]>,
    pub(crate) counters: Vec<Counter>,
}

impl Row {
    pub(crate) fn new(dispatch: Dispatch) -> Self {
        Self {
            dispatch,
            ..Self::default()
        }
    }

    /// A row of a format that gives three sizes each for the grid and the workgroup.
    pub(crate) fn with_sizes(mut dispatch: Dispatch, grid: [u64; 3], workgroup: [u64; 3]) -> Self {
        let workgroup = workgroup.map(|size| u32::try_from(size).unwrap_or(u32::MAX));
        dispatch.grid_size = super::volume(grid);
        dispatch.workgroup_size = super::volume(workgroup);
        Self {
            grid: (dispatch.grid_size > 0).then_some(grid),
            workgroup: (dispatch.workgroup_size > 0).then_some(workgroup),
            ..Self::new(dispatch)
        }
    }

    pub(crate) fn add(&mut self, counter: Counter, repeat: Repeat) {
        // A counter's instances are usually adjacent.
        let mut known = self.counters.iter_mut();
        match (known.rfind(|known| known.name == counter.name), repeat) {
            (Some(known), Repeat::NextInstance) => known.append(counter),
            (Some(known), Repeat::SameCount) => known.fill(counter),
            (None, _) => self.counters.push(counter),
        }
    }

    /// Whole dispatches from the `parts` that one table has for one dispatch id, in the order of their first parts.
    pub(super) fn gather(parts: Vec<Self>, repeat: Repeat) -> Vec<Self> {
        if parts.len() < 2 {
            return parts;
        }
        let mut positions = HashMap::new();
        let mut gathered: Vec<Self> = Vec::new();
        for part in parts {
            let dispatch = &part.dispatch;
            match positions.entry((
                dispatch.process_id,
                dispatch.agent.clone(),
                dispatch.start_ns,
            )) {
                Entry::Vacant(position) => {
                    position.insert(gathered.len());
                    gathered.push(part);
                }
                Entry::Occupied(position) => {
                    for counter in part.counters {
                        gathered[*position.get()].add(counter, repeat);
                    }
                }
            }
        }
        gathered
    }
}

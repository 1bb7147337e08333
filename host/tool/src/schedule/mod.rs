//! Which launches an automatic run counts and traces, on one GPU.
//!
//! The choice is made at each launch, when nobody knows whether the kernel will come again. Times are often not known
//! either, since a program can be thousands of launches ahead of the GPU. A *shape* is a kernel with one size of launch.
//!
//! | A launch | Gets |
//! |---|---|
//! | The first of a shape | A trace and the first pass of counters, in case there is no other |
//! | Every third of a shape that matters | The next pass, and a warm trace in place of the first |
//! | Any other | Only its time |
//!
//! A shape is left alone once it has every pass and a good trace.

mod budget;
mod kept;
#[cfg(test)]
mod tests;

pub use kept::{KeptTrace, Quality};

use crate::code::KernelFacts;
use crate::placement::Target;
use budget::Budget;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use wavetap_core::aql::KernelLaunch;

/// Shapes beyond these are only timed, so that memory stays flat under a program whose sizes keep changing.
pub(crate) const MAX_SHAPES: usize = 16_384;
/// The shapes with the most time matter, and so does any with this share of all time.
const TOP_SHAPES: usize = 8;
const SMALLEST_SHARE: f64 = 0.01;
/// Only a shape with this share is measured again while half of all launches have been.
const LARGE_SHARE: f64 = 0.1;
/// The shapes that are taken to matter before any of their times is known.
const MAX_ASSUMED: usize = 32;
/// A shape's measured launches are this far apart.
const LAUNCH_INTERVAL: u64 = 3;
/// A new shape of a known kernel is traced at once if its grid is this much larger than any that was.
const LARGER_GRID: f64 = 1.25;
/// So are this many other shapes of each kernel, as long as most launches are undisturbed.
const MAX_OTHER_SHAPES: u32 = 3;
/// The limits on one shape's traces, and on the passes that it repeats because another stream ran beside them.
const MAX_TRACES: u32 = 5;
const MAX_REPEATS: u32 = 4;
/// The ranking costs a look at every shape, so it is used for this long.
const RANKING_LIFE_NS: u64 = 10_000_000;

pub type SharedSchedule = Arc<Mutex<Schedule>>;

/// A kernel with one size of launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeKey {
    kernel: u64,
    grid: [u64; 3],
    workgroup: [u16; 3],
    lds_bytes: u32,
}

impl ShapeKey {
    pub fn new(kernel: &KernelFacts, launch: &KernelLaunch) -> Self {
        Self {
            kernel: kernel.id,
            grid: launch.grid,
            workgroup: launch.workgroup,
            lds_bytes: launch.group_segment_bytes,
        }
    }

    fn work_items(&self) -> f64 {
        self.grid.iter().map(|&size| size.max(1) as f64).product()
    }
}

/// A shape's place in a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapeId(usize);

/// What is measured of one launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// The index of the set of counters.
    pub counters: Option<usize>,
    pub is_traced: bool,
    /// The launch's shape, if a schedule has one for it.
    pub shape: Option<ShapeId>,
    /// Whether that shape had been launched before.
    pub is_warm: bool,
}

impl Choice {
    pub fn is_measured(&self) -> bool {
        self.counters.is_some() || self.is_traced
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Mean {
    launches: u64,
    nanoseconds: u64,
}

#[derive(Debug, Default)]
struct Shape {
    name: usize,
    launches: u64,
    /// The number of the launch before which none is measured.
    next_measured: u64,
    undisturbed: Mean,
    measured: Mean,
    /// Whether it is taken to matter while none of its times is known.
    is_assumed: bool,
    missing_passes: VecDeque<usize>,
    repeats: u32,
    traces: u32,
    has_warm_trace_coming: bool,
    kept: Option<Quality>,
    /// The unit to trace, after a trace of the default one missed.
    target: Option<Target>,
}

impl Shape {
    /// The time of all its launches so far, ended or not.
    fn total_ns(&self) -> Option<u64> {
        let mean = [self.undisturbed, self.measured]
            .into_iter()
            .find(|mean| mean.launches > 0)?;
        Some((mean.nanoseconds / mean.launches).saturating_mul(self.launches))
    }
}

/// The kernels that share a name.
#[derive(Debug, Default)]
struct Name {
    kernels: u32,
    /// The shape that was launched last.
    latest: usize,
    /// The time of its ended launches.
    nanoseconds: u64,
}

/// The shapes of one kernel that were traced at their first launch.
#[derive(Debug, Default)]
struct FirstLooks {
    largest_grid: f64,
    others: u32,
}

#[derive(Debug, Default)]
pub struct Schedule {
    passes: usize,
    traces: bool,
    places: HashMap<ShapeKey, ShapeId>,
    shapes: Vec<Shape>,
    name_places: HashMap<Arc<str>, usize>,
    names: Vec<Name>,
    first_looks: HashMap<u64, FirstLooks>,
    kept: Vec<KeptTrace>,
    launches: u64,
    measured_launches: u64,
    assumed: usize,
    /// First launches have a budget of their own, so that neither kind can starve the other.
    first_budget: Budget,
    later_budget: Budget,
    /// The time of all shapes, the least with which one matters, and when those were worked out.
    total_ns: f64,
    threshold_ns: u64,
    ranked_ns: Option<u64>,
}

impl Schedule {
    /// A schedule for a GPU that has this many `passes` of counters, and perhaps `traces`.
    pub fn new(passes: usize, traces: bool) -> Self {
        Self {
            passes,
            traces,
            ..Self::default()
        }
    }

    /// Counts a launch that passes the user's filters, and chooses what to measure of it.
    pub fn launch(&mut self, kernel: &KernelFacts, launch: &KernelLaunch, now_ns: u64) -> Choice {
        self.launches += 1;
        let key = ShapeKey::new(kernel, launch);
        let Some(id) = self.place(key, kernel) else {
            return Choice::default();
        };
        let shape = &mut self.shapes[id.0];
        shape.launches += 1;
        self.names[shape.name].latest = id.0;
        let mut choice = Choice {
            shape: Some(id),
            is_warm: shape.launches > 1,
            ..Choice::default()
        };
        // A collective waits for its peers, so holding it back stalls other GPUs, and its counts are mostly waiting.
        if kernel.is_collective {
            return choice;
        }
        if choice.is_warm {
            self.choose_later(id, now_ns, &mut choice);
        } else if !kernel.is_of_runtime {
            self.choose_first(id, key, now_ns, &mut choice);
        }
        self.measured_launches += u64::from(choice.is_measured());
        choice
    }

    fn place(&mut self, key: ShapeKey, kernel: &KernelFacts) -> Option<ShapeId> {
        if let Some(&id) = self.places.get(&key) {
            return Some(id);
        }
        if self.shapes.len() == MAX_SHAPES {
            return None;
        }
        let name = *self
            .name_places
            .entry(kernel.symbol.clone())
            .or_insert(self.names.len());
        if name == self.names.len() {
            self.names.push(Name::default());
        }
        if let Entry::Vacant(new_kernel) = self.first_looks.entry(kernel.id) {
            new_kernel.insert(FirstLooks::default());
            self.names[name].kernels += 1;
        }
        let id = ShapeId(self.shapes.len());
        self.places.insert(key, id);
        self.shapes.push(Shape {
            name,
            next_measured: LAUNCH_INTERVAL,
            missing_passes: (0..self.passes).collect(),
            ..Shape::default()
        });
        Some(id)
    }

    fn are_most_launches_undisturbed(&self) -> bool {
        2 * self.measured_launches < self.launches
    }

    fn choose_first(&mut self, id: ShapeId, key: ShapeKey, now_ns: u64, choice: &mut Choice) {
        let has_room = self.are_most_launches_undisturbed();
        let looks = self.first_looks.entry(key.kernel).or_default();
        let is_larger = key.work_items() >= LARGER_GRID * looks.largest_grid;
        let is_wanted = is_larger || (has_room && looks.others < MAX_OTHER_SHAPES);
        if !is_wanted || !self.first_budget.take(now_ns) {
            return;
        }
        if is_larger {
            looks.largest_grid = key.work_items();
        } else {
            looks.others += 1;
        }
        let shape = &mut self.shapes[id.0];
        choice.is_traced = self.traces;
        shape.traces += 1;
        // The caches are cold, so this pass is repeated after the others.
        choice.counters = shape.missing_passes.pop_front();
        shape.missing_passes.extend(choice.counters);
    }

    fn choose_later(&mut self, id: ShapeId, now_ns: u64, choice: &mut Choice) {
        let shape = &self.shapes[id.0];
        let lacks_trace = self.traces
            && shape.kept != Some(Quality::BEST)
            && !shape.has_warm_trace_coming
            && shape.traces < MAX_TRACES;
        let lacks_pass = !shape.missing_passes.is_empty();
        let is_due = shape.launches >= shape.next_measured;
        if !is_due || !(lacks_trace || lacks_pass) || !self.matters(id, now_ns) {
            return;
        }
        let has_large_share = self.weight(id) as f64 > LARGE_SHARE * self.total_ns;
        if !has_large_share && !self.are_most_launches_undisturbed() {
            return;
        }
        let is_traced = lacks_trace
            && (self.shapes[id.0].total_ns().is_none() || self.would_keep(id, Quality::BEST));
        if !(is_traced || lacks_pass) || !self.later_budget.take(now_ns) {
            return;
        }
        let shape = &mut self.shapes[id.0];
        shape.next_measured = shape.launches + LAUNCH_INTERVAL;
        shape.traces += u32::from(is_traced);
        shape.has_warm_trace_coming |= is_traced;
        choice.is_traced = is_traced;
        choice.counters = shape.missing_passes.pop_front();
    }

    /// Whether a shape is among those with the most time, or may be for all that is known.
    fn matters(&mut self, id: ShapeId, now_ns: u64) -> bool {
        let shape = &mut self.shapes[id.0];
        if shape.total_ns().is_none() {
            if !shape.is_assumed && self.assumed < MAX_ASSUMED {
                shape.is_assumed = true;
                self.assumed += 1;
            }
            return shape.is_assumed;
        }
        if self
            .ranked_ns
            .is_none_or(|ranked_ns| now_ns >= ranked_ns + RANKING_LIFE_NS)
        {
            self.rank();
            self.ranked_ns = Some(now_ns);
        }
        self.weight(id) >= self.threshold_ns
    }

    fn rank(&mut self) {
        let mut totals = Vec::from_iter(self.shapes.iter().filter_map(Shape::total_ns));
        self.total_ns = totals.iter().map(|&total| total as f64).sum();
        let last_of_top = match totals.len().checked_sub(TOP_SHAPES) {
            Some(place) => *totals.select_nth_unstable(place).1,
            None => 0,
        };
        self.threshold_ns = last_of_top.min((SMALLEST_SHARE * self.total_ns) as u64);
    }

    /// A shape's claim to be measured, which is its time.
    ///
    /// An autotuner launches its candidates equally long, and its winner last. So of several kernels with one name, the
    /// latest has the time of all.
    fn weight(&self, id: ShapeId) -> u64 {
        let shape = &self.shapes[id.0];
        let name = &self.names[shape.name];
        let own = shape.total_ns().unwrap_or(0);
        if name.kernels > 1 && name.latest == id.0 {
            own.max(name.nanoseconds)
        } else {
            own
        }
    }

    /// Takes the time of a launch that has ended.
    pub fn add_time(&mut self, id: ShapeId, nanoseconds: u64, was_measured: bool) {
        let shape = &mut self.shapes[id.0];
        let mean = if was_measured {
            &mut shape.measured
        } else {
            &mut shape.undisturbed
        };
        mean.launches += 1;
        mean.nanoseconds = mean.nanoseconds.saturating_add(nanoseconds);
        let name = &mut self.names[shape.name];
        name.nanoseconds = name.nanoseconds.saturating_add(nanoseconds);
        if std::mem::take(&mut shape.is_assumed) {
            self.assumed -= 1;
        }
    }

    /// Asks for `pass` again, after another stream ran beside it. Returns whether it will be tried.
    pub fn repeat_pass(&mut self, id: ShapeId, pass: usize) -> bool {
        let shape = &mut self.shapes[id.0];
        let may_repeat = shape.repeats < MAX_REPEATS;
        if may_repeat {
            shape.repeats += 1;
            shape.missing_passes.push_front(pass);
        }
        may_repeat
    }

    /// Ends all counting, after the counters' clocks were found to be gated.
    pub fn stop_counting(&mut self) {
        self.passes = 0;
        for shape in &mut self.shapes {
            shape.missing_passes.clear();
        }
    }

    /// The unit to trace, if it is not the default one.
    pub fn target(&self, id: ShapeId) -> Option<Target> {
        self.shapes[id.0].target
    }

    /// Notes that a traced launch has ended, that `bytes` were copied out, and where to trace next.
    pub fn end_trace(&mut self, id: ShapeId, is_warm: bool, bytes: u64, better: Option<Target>) {
        let shape = &mut self.shapes[id.0];
        shape.target = better.or(shape.target);
        if is_warm {
            shape.has_warm_trace_coming = false;
            self.later_budget.charge_bytes(bytes);
        } else {
            self.first_budget.charge_bytes(bytes);
        }
    }
}

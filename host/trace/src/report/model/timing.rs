//! A report's entries for the time that kernels and ranges took.

use super::{Limiter, Ranks, Shape, Spread};
use serde::Serialize;

/// The durations of some launches, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Durations {
    /// Their number, mean, deviation and extremes.
    #[serde(flatten)]
    pub spread: Spread,
    /// Their quartiles. A file of statistics has none.
    #[serde(flatten)]
    pub quartiles: Option<Quartiles>,
}

/// The values below which a quarter, a half and three quarters of some samples lie. One cold launch does not move them.
///
/// They are exact for up to 1,024 different samples, and within 0.4% for more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quartiles {
    /// A quarter lie below it.
    pub lower_quartile: f64,
    /// Half lie below it.
    pub median: f64,
    /// Three quarters lie below it.
    pub upper_quartile: f64,
}

/// The time that one kernel took.
///
/// Counting or tracing a launch changes its time, so such a launch is *disturbed*.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelTiming {
    /// The kernel's demangled name.
    pub name: String,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// The number of its code among those of its name, from 1 and by first launch, if there are several.
    pub variant_number: Option<usize>,
    /// The kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The lowest number among its dispatches. A file of statistics has none.
    pub first_dispatch: Option<u64>,
    /// All its launches.
    pub launches: u64,
    /// The launches that were neither counted nor traced.
    pub undisturbed_launches: u64,
    /// The durations of the undisturbed launches, or of all if there are none. It is `None` without valid timestamps.
    pub nanoseconds: Option<Durations>,
    /// The first of those durations, in the order of the launches, for comparisons.
    #[serde(skip)]
    pub(crate) first_nanoseconds: std::sync::Arc<[f64]>,
    /// The mean of those durations for each of its launches.
    pub total_nanoseconds: Option<f64>,
    /// That total's share of the [run's](RunTiming::nanoseconds).
    pub percent: Option<f64>,
    /// The mean duration in each rank, if several ran it.
    pub ranks: Option<Ranks>,
    /// The verdict of its counters and traces, if they give one.
    pub limiter: Option<Limiter>,
    /// Its place among the report's traced `kernels`.
    pub traced: Option<usize>,
    /// Its place among the report's `counters`.
    pub counted: Option<usize>,
}

/// The sums over all kernels, whichever of them a report lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct RunTiming {
    /// Whether every launch was timed. Otherwise only those that were counted or traced are known.
    pub every_launch: bool,
    /// The number of kernels.
    pub kernels: u64,
    /// Their launches.
    pub launches: u64,
    /// The sum of their total times. Kernels can overlap, so it can exceed the time for which the program ran.
    pub nanoseconds: Option<f64>,
}

/// The time of all ROCTx ranges with one text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RangeTiming {
    /// The text.
    pub name: String,
    /// The number of such ranges, if there is a marker trace.
    pub count: Option<u64>,
    /// The time from their starts to their ends on the host, if there is a marker trace.
    pub host_nanoseconds: Option<u64>,
    /// The launches from inside them and their inner ranges, if the files tell.
    pub launches: Option<u64>,
    /// The time of those launches on the GPU.
    pub kernel_nanoseconds: Option<u64>,
}

/// A run's kernels over time, in a bounded size.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Timeline {
    /// The GPUs of the first processes.
    pub lanes: Vec<TimelineLane>,
    /// The number of lanes that are left out.
    pub omitted_lanes: u64,
}

/// The launches of one process on one GPU. Times are nanoseconds from the start of the process's first kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TimelineLane {
    /// The process's rank or name, with the GPU's node if that is known.
    pub name: String,
    /// The end of the process's last kernel.
    pub nanoseconds: u64,
    /// Each launch, by start, if there are at most [`Timeline::MAX_LAUNCHES`]. Otherwise it is empty.
    pub launches: Vec<TimelineLaunch>,
    /// The kernels' activity in equal parts of `nanoseconds`.
    pub kernels: Vec<TimelineKernel>,
}

/// One launch in a [`TimelineLane`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TimelineLaunch {
    /// Its kernel's place in a report's whole `timing`.
    pub kernel: usize,
    /// Its dispatch's number.
    pub dispatch: u64,
    /// Its queue.
    pub queue: Option<u64>,
    /// Its start.
    pub start: u64,
    /// Its duration.
    pub nanoseconds: u64,
    /// Whether it was counted or traced.
    pub disturbed: bool,
}

/// One kernel's activity in a [`TimelineLane`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimelineKernel {
    /// Its place in a report's `timing`, or `None` for all beyond the first [`Timeline::KERNELS`] together.
    pub kernel: Option<usize>,
    /// The mean number of its launches that ran, in each of [`Timeline::PARTS`] parts.
    pub running: Vec<f64>,
}

impl Timeline {
    /// The most lanes.
    pub const MAX_LANES: usize = 8;
    /// The most launches that a lane lists.
    pub const MAX_LAUNCHES: usize = 2000;
    /// The number of kernels whose activity is kept apart.
    pub const KERNELS: usize = 10;
    /// The parts of a lane's time.
    pub const PARTS: usize = 400;
}

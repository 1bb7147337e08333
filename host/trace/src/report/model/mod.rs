//! A report, as plain data. Serialised, it is the JSON form of a report.

mod code;
mod counters;
mod limiter;
mod samples;
mod split;
mod spread;
mod times;
mod timing;
mod traces;
mod whole;

pub use code::{Awaited, Barrier, Branch, Cost, Loop, Phase, Row, Site, SourceCost, Wait};
pub use counters::{
    CountedGpu, CounterAnswer, CounterFinding, Figure, Figures, KernelCounters, Metric, Operations,
    Peak, Unit, UnitLoad, UserMetric,
};
pub use limiter::Limiter;
pub use samples::{
    KernelSamples, SampleCost, SampleShare, SampleTotals, SampledInstruction, SampledLine,
    SampledLoop, SampledUnits, TraceCheck,
};
pub(super) use split::totals;
pub use split::{Cause, Kind, Pipe, Resource, TimeSplit};
pub(super) use spread::{Accumulator, ratio, tidy};
pub use spread::{Distribution, Spread};
pub use times::Ranks;
pub use timing::{
    Durations, KernelTiming, Quartiles, RangeTiming, RunTiming, Timeline, TimelineKernel,
    TimelineLane, TimelineLaunch,
};
pub use traces::{
    Delay, Dispatch, Finding, Health, Kernel, Marker, Occupancy, Region, Simd, TraceCounter, Wave,
    WaveDetail, WaveId,
};
pub(super) use traces::{PARTS, TracedLaunch};
pub use wavetap_capture::launch::Disturbance;
pub use wavetap_capture::run::Shape;
pub(super) use wavetap_capture::run::volume;
pub use whole::{
    Amounts, Caveat, CaveatKind, Chip, ComputeUnit, DispatchVerdict, DispatchWork, Engine, Grid,
    Work,
};

use crate::Warnings;
use serde::Serialize;
use std::collections::BTreeMap;

/// An account of where a run's cycles went.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The version of this form: 1.
    pub version: u32,
    /// Whether any of the data came from the simulator. Whatever shows the report must say so.
    pub simulated: bool,
    /// The warnings. JSON has their texts in `warnings`, and their codes too in `diagnostics`.
    #[serde(flatten, serialize_with = "Warnings::serialize_both")]
    pub warnings: Warnings,
    /// The id of the run.
    pub run: String,
    /// The number of dispatches that were analysed.
    pub dispatch_count: u64,
    /// The time of each kernel, costliest first.
    pub timing: Vec<KernelTiming>,
    /// The sums over all kernels.
    pub timing_total: RunTiming,
    /// The time of each ROCTx range, costliest first.
    pub ranges: Vec<RangeTiming>,
    /// The traced kernels, costliest first. Those without traced waves come after the others, and HIP's own after
    /// the program's.
    pub kernels: Vec<Kernel>,
    /// Dispatches in detail: if they are few, all in their order with HIP's own last; else a typical one of each of
    /// the first kernels.
    pub dispatches: Vec<Dispatch>,
    /// Counter results by kernel, costliest first, with HIP's own kernels last.
    pub counters: Vec<KernelCounters>,
    /// PC samples by kernel, most first.
    pub samples: Vec<KernelSamples>,
    /// The sums over all kernels, if the run has a file of PC samples.
    pub samples_total: Option<SampleTotals>,
    /// The number of entries that were left out of each list, by its name.
    pub omitted: BTreeMap<&'static str, u64>,
}

//! The analysis of a run: where its kernels' cycles went, and what changed since another run.
//!
//! An [`Analysis`] is made once, and then answers [`Query`]s with [`Report`]s, which are plain data.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_trace::report::{Analysis, Query, Selection};
//! use wavetap_trace::{capture::Capture, decode::Options};
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! let options = Options::new(&Families::linked());
//! let analysis = Analysis::new(&capture, &options, Selection::default())?;
//! for hotspot in &analysis.report(&Query::default())?.dispatches[0].hotspots {
//!     println!("{} cycles at {}", hotspot.exposed_cycles, hotspot.site.text);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each cycle of a traced SIMD is *busy*, if one of its pipes works, or else *exposed*. An exposed cycle is shared
//! equally among the SIMD's waves, and each share goes to the instruction that holds that wave up.

// Each kind of measurement (`traces`, `counters`, `timing`, `samples`) has a module of its name here, which sums it up; in `model`,
// for its part of a report; in `diff`; in `crate::text`; and among the page's scripts. `Analysis` joins them.

mod analysis;
pub(crate) mod counters;
mod diff;
mod error;
mod fit;
mod identity;
mod model;
mod query;
mod samples;
mod sources;
mod times;
mod timing;
mod traces;
mod verdicts;
mod viewer;
mod warning;

pub use analysis::Analysis;
pub use counters::UserMetrics;
pub use diff::{
    AlignedRow, Basis, Change, CounterDiff, Diff, DiffQuery, Doubt, DoubtKind, Edit, FigureDiff,
    FigureUnit, KernelDiff, ListedInstruction, LoopDiff, LoopWork, MovedShare, NoiseSource,
    Outcome, Parts, SampleDiff, TimeDiff, TraceHealth, Verdict, WaitDiff, WorkDiff, WorkUnit,
};
pub use error::{NoMatch, ReportError};
pub use model::{
    Amounts, Branch, Caveat, CaveatKind, Chip, ComputeUnit, DispatchVerdict, DispatchWork,
    Distribution, Engine, Grid, Limiter, Phase, Work,
};
pub use model::{
    Awaited, Barrier, Cause, Cost, Delay, Dispatch, Disturbance, Finding, Health, Kernel,
    KernelCounters, Kind, Loop, Marker, Occupancy, Pipe, Ranks, Region, Report, Resource, Row,
    Shape, Simd, Site, SourceCost, Spread, TimeSplit, TraceCounter, Wait, Wave, WaveDetail, WaveId,
};
pub use model::{
    CountedGpu, CounterAnswer, CounterFinding, Durations, Figure, Figures, KernelTiming, Metric,
    Operations, Peak, Quartiles, RangeTiming, RunTiming, Timeline, TimelineKernel, TimelineLane,
    TimelineLaunch, Unit, UnitLoad, UserMetric,
};
pub use model::{
    KernelSamples, SampleCost, SampleShare, SampleTotals, SampledInstruction, SampledLine,
    SampledLoop, SampledUnits, TraceCheck,
};
pub use query::{Focus, Query, Selection};
pub use samples::write_sample_tables;
pub use warning::AnalysisWarning;

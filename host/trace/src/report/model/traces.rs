//! A report's entries for thread traces.

use super::{
    Barrier, Branch, Cause, Caveat, Chip, Cost, DispatchVerdict, Distribution, Disturbance, Grid,
    Limiter, Loop, Phase, Pipe, Ranks, Resource, Row, Shape, Site, SourceCost, Spread, TimeSplit,
    Wait, Work,
};
use crate::code::MarkerKind;
use serde::Serialize;
use std::collections::BTreeMap;

/// The number of parts in a timeline.
pub(in crate::report) const PARTS: usize = 32;

/// The traced dispatches of one kernel: the same code, launched in the same shape. Disturbed ones have their own row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Kernel {
    /// The kernel's demangled name, if the launch or the code gives it.
    pub name: Option<String>,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// The kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why this row's values may hold other work. It is empty for a clean row.
    pub disturbed: Vec<Disturbance>,
    /// The lowest number among its dispatches.
    pub first_dispatch: u64,
    /// The [`cycles`](Dispatch::cycles) of its dispatches.
    pub cycles: Spread,
    /// The lifetimes of its traced waves.
    pub wave_cycles: Spread,
    /// The number of times that the traced compute units were filled afresh. Waves that run together are delayed
    /// together, so this, not the number of waves, says how much evidence there is.
    pub rounds: f64,
    /// The traced SIMDs' time.
    pub time: TimeSplit,
    /// The limiter of its most typical dispatch, if that has one. Only the costliest kernels are judged.
    pub limiter: Option<Limiter>,
    /// The kernel's mean cycles in each process, if several ran it.
    pub ranks: Option<Ranks>,
    /// The index of its most typical dispatch in [`Report::dispatches`](super::Report::dispatches), if one is there.
    pub typical: Option<usize>,
    /// Each of its dispatches in brief, for comparisons.
    #[serde(skip)]
    pub(crate) launches: Vec<TracedLaunch>,
}

/// The time of one traced dispatch, and the things that put it in doubt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TracedLaunch {
    pub cycles: u64,
    pub clock_mhz: Option<f64>,
    pub is_cut_off: bool,
    pub is_lossy: bool,
    pub is_damaged: bool,
}

/// One traced dispatch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Dispatch {
    /// The dispatch's place among the analysis's traced dispatches, by which its traces are found again.
    #[serde(skip)]
    pub(crate) index: usize,
    /// The dispatch's number within its process.
    pub id: u64,
    /// The dispatch's process: the folder within the capture, and the prefix of the files.
    pub process: String,
    /// The rank of that process in a parallel job.
    pub rank: Option<u32>,
    /// The demangled name of the launched kernel, or else of the function in which most waves started.
    pub kernel: Option<String>,
    /// The words that tell its kernel from others of that name, if there are any.
    pub variant: Option<String>,
    /// The dispatch's kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why its trace may hold other work.
    pub disturbed: Vec<Disturbance>,
    /// The GPU's target or, with neither launch nor code, its generation.
    pub gpu: String,
    /// From the first wave's start to the last one's end, on the traced engine that took longest.
    pub cycles: u64,
    /// Whether a trace ends before the dispatch does, so that its times are only lower bounds.
    pub cut_off: bool,
    /// The same time, if the traces have readings of the constant-rate clock.
    pub microseconds: Option<f64>,
    /// The shader clock meanwhile, by those readings.
    pub clock_mhz: Option<f64>,
    /// A word that is the same wherever the traced function has the same instructions.
    pub code_fingerprint: Option<String>,
    /// Whether that word stands for a listing's text. It then differs from the word for the same machine code.
    #[serde(skip)]
    pub(crate) code_is_listing: bool,
    /// The thing that limits it.
    pub limiter: Limiter,
    /// The same in words, with how near to that limit it is.
    pub verdict: DispatchVerdict,
    /// The things that its traces cannot show.
    pub caveats: Vec<Caveat>,
    /// The coverage and damage of the traces.
    pub health: Health,
    /// The suggested changes: an early exit or else the one for the limiter, and then the others by gain.
    pub findings: Vec<Finding>,
    /// The product that it ran on, if that is known or likely.
    pub chip: Option<Chip>,
    /// Its spread over the compute units, if the traces have the starts and ends of waves.
    pub grid: Option<Grid>,
    /// Its bytes and operations, if there is code.
    pub work: Option<Work>,
    /// The time of all traced SIMDs.
    pub time: TimeSplit,
    /// The cycles of [`Cause::PipeStall`], by the pipe that took no instruction.
    pub pipe_stalls: BTreeMap<Pipe, u64>,
    /// Whether matrix cycles come from AMD's published figures, because the trace shows only the issue.
    pub matrix_modelled: bool,
    /// The time of each traced SIMD.
    pub simds: Vec<Simd>,
    /// Instructions, by exposed cycles.
    pub hotspots: Vec<Cost>,
    /// Source lines, by exposed cycles.
    pub source_lines: Vec<SourceCost>,
    /// Loops, by SIMD time.
    pub loops: Vec<Loop>,
    /// Waits, by exposed cycles.
    pub waits: Vec<Wait>,
    /// Barriers, by exposed cycles.
    pub barriers: Vec<Barrier>,
    /// The stretches between barriers, by total time.
    pub phases: Vec<Phase>,
    /// Branches, by executions.
    pub branches: Vec<Branch>,
    /// Resident waves.
    pub occupancy: Occupancy,
    /// The lifetimes of the traced waves.
    pub wave_cycles: Spread,
    /// The instructions that each of them ran, which tell whether they had equal work.
    #[serde(skip)]
    pub(crate) wave_instructions: Spread,
    /// The usual and the slow ones among those waves.
    pub wave_distribution: Option<Distribution>,
    /// The longest-lived of them.
    pub slowest_waves: Vec<Wave>,
    /// The counters that were sampled into the trace.
    pub trace_counters: Vec<TraceCounter>,
    /// The stretches between `s_ttracedata` values, by total time.
    pub regions: Vec<Region>,
    /// The kernel's marked scopes and points, each followed by those in it.
    pub markers: Vec<Marker>,
    /// The wave that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<WaveDetail>,
    /// The annotated listing that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<Row>,
    /// The number of entries that were left out of each list above, by its name.
    pub omitted: BTreeMap<&'static str, u64>,
}

/// The coverage and damage of a dispatch's traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Health {
    /// Waves, instructions, and how many of those have an address.
    #[serde(flatten)]
    pub counts: crate::decode::Health,
    /// Waves of engines that traced no instruction. They are counted in `waves`, and in no time.
    pub waves_without_instructions: u64,
    /// Traces, one for each shader engine.
    pub traces: u64,
    /// Compute units (from gfx10 on, workgroup processors) that ran a traced wave.
    pub compute_units: u64,
    /// Their traced SIMDs.
    pub simds: u64,
    /// Traces in which the GPU dropped tokens.
    pub lossy_traces: u64,
    /// Traces that are damaged, cut inside a token, or unreadable.
    pub damaged_traces: u64,
    /// Whether the dispatch comes from a viewer folder. That records neither dropped tokens nor code that matched no
    /// instruction, so `lossy_traces` and `mismatches` are 0 whatever happened.
    pub losses_unknown: bool,
}

/// Something worth changing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// A fixed word for what was found, such as `memory_latency`.
    pub kind: &'static str,
    /// The limit that it belongs to.
    pub limiter: Limiter,
    /// The finding, as a phrase.
    pub title: String,
    /// The numbers behind it.
    pub evidence: String,
    /// The change to try.
    pub advice: String,
    /// The instruction or loop to look at first.
    pub address: Option<u64>,
    /// The most cycles of the dispatch that the change could save, before another limit is reached.
    pub gain_cycles: u64,
    /// The gain as a percentage of the dispatch.
    pub gain_percent: f64,
}

/// One traced SIMD.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Simd {
    /// The SIMD's shader engine.
    pub engine: u32,
    /// The SIMD's compute unit.
    pub cu: u8,
    /// The SIMD's number there.
    pub simd: u8,
    /// The SIMD's time, from the start of its compute unit's first traced wave to the end of the last.
    #[serde(flatten)]
    pub time: TimeSplit,
}

/// Resident waves for each SIMD, over the compute units of the traced engines that ran any.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Occupancy {
    /// The number of waves that those engines ran, traced or not.
    pub waves: u64,
    /// The mean over the dispatch.
    pub mean: f64,
    /// The most on any SIMD.
    pub peak: u32,
    /// The mean in each of some equal parts of the dispatch.
    pub timeline: Vec<f64>,
    /// Work-items a workgroup.
    pub workgroup_size: Option<u64>,
    /// Vector registers a lane.
    pub vgprs: Option<u32>,
    /// Scalar registers a wave.
    pub sgprs: Option<u32>,
    /// Bytes of LDS a workgroup.
    pub lds_bytes: Option<u32>,
    /// Bytes of scratch memory a lane.
    pub scratch_bytes: Option<u32>,
    /// The waves per SIMD that each resource allows. Empty if the GPU is not known.
    pub limits: BTreeMap<Resource, f64>,
    /// The resources that allow fewest. If that is all the wave slots, only those are named.
    pub limited_by: Vec<Resource>,
}

impl Occupancy {
    /// The number of waves that a SIMD has room for, if the GPU is known.
    pub fn room(&self) -> Option<f64> {
        self.limits.get(self.limited_by.first()?).copied()
    }
}

/// Names a traced wave of a dispatch. It prints and parses as `engine.number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaveId {
    /// The wave's shader engine.
    pub engine: u32,
    /// Counts that engine's traced waves from 0, in the order of their starts.
    pub number: u64,
}

impl std::fmt::Display for WaveId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.engine, self.number)
    }
}

impl std::str::FromStr for WaveId {
    type Err = String;

    /// A bare number is a wave of engine 0.
    fn from_str(text: &str) -> Result<Self, String> {
        let (engine, number) = text.trim().split_once('.').unwrap_or(("0", text.trim()));
        let parsed = engine
            .parse()
            .ok()
            .zip(number.parse().ok())
            .map(|(engine, number)| Self { engine, number });
        parsed.ok_or_else(|| "a wave is written ENGINE.NUMBER, as in 0.12".to_owned())
    }
}

impl Serialize for WaveId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A traced wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Wave {
    /// The wave's name.
    pub id: WaveId,
    /// The wave's SIMD.
    pub simd: u8,
    /// The wave's slot there.
    pub slot: u8,
    /// The wave's start, on its trace's clock.
    pub begin: u64,
    /// The wave's lifetime.
    pub cycles: u64,
    /// The number of the wave's instructions in the trace.
    pub instructions: u64,
}

/// One wave's life, whatever the other waves did meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WaveDetail {
    /// The wave.
    #[serde(flatten)]
    pub wave: Wave,
    /// The cycles in which it issued or executed.
    pub active_cycles: u64,
    /// The rest, by cause.
    pub waited: BTreeMap<Cause, u64>,
    /// The wave's longest delays.
    pub delays: Vec<Delay>,
}

/// A stretch in which a wave was held up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Delay {
    /// The delay's start, on the trace's clock.
    pub begin: u64,
    /// The delay's length.
    pub cycles: u64,
    /// Why.
    pub cause: Cause,
    /// The delayed instruction, if it has an address.
    pub site: Option<Site>,
}

/// A counter that was sampled into the trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TraceCounter {
    /// The counter's place in the list that was recorded.
    pub index: u32,
    /// The counter's name. The trace has none, so it comes from `wavetap.json` or the viewer's `filenames.json`.
    pub name: Option<String>,
    /// The sum over all compute units of the traced engines.
    pub total: u64,
    /// The largest sample.
    pub peak: u16,
    /// The total in each of some equal parts of the dispatch, as in [`Occupancy::timeline`].
    /// [`Report::fit`](super::Report::fit) may empty it.
    pub timeline: Vec<u64>,
}

/// The time from one `s_ttracedata` value to the same wave's next.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Region {
    /// The first value.
    pub from: u32,
    /// The next.
    pub to: u32,
    /// The time between them.
    pub cycles: Spread,
}

/// A scope or a point that the kernel marks with `s_ttracedata`, at one place among the other scopes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Marker {
    /// Its demangled name, or `marker` and its id.
    pub name: String,
    /// What it stands for.
    pub kind: MarkerKind,
    /// Its number in its code object.
    pub id: u32,
    /// Its place in the source, if the code object says.
    pub source: Option<String>,
    /// The number of scopes around it. The nearest earlier entry with one less is the innermost of those.
    pub depth: usize,
    /// The number of times that waves came to it, on all compute units of the traced engines.
    pub count: u64,
    /// The time of a stay in it, inner scopes included. A point has none.
    pub cycles: Option<Spread>,
    /// Those stays' share of the lifetimes of the waves that wrote markers.
    pub percent: Option<f64>,
    /// The time in it of the waves whose instructions were traced.
    pub traced_cycles: u64,
    /// The part of that in which they did no work, by cause.
    pub waited: BTreeMap<Cause, u64>,
}

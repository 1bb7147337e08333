//! What a report says about thread traces.

use super::{
    Barrier, Cause, Cost, Disturbance, Loop, Pipe, Ranks, Resource, Row, Shape, Site, SourceCost,
    Spread, TimeSplit, Wait,
};
use serde::Serialize;
use std::collections::BTreeMap;

/// How many parts a timeline has.
pub(in crate::report) const PARTS: usize = 32;

/// The traced dispatches of one kernel: the same code, launched in the same shape. Disturbed ones have their own row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Kernel {
    /// Its demangled name, if the launch or the code gives it.
    pub name: Option<String>,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// Its GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why this row's values may hold other work. It is empty for a clean row.
    pub disturbed: Vec<Disturbance>,
    /// The lowest number among its dispatches.
    pub first_dispatch: u64,
    /// The [`cycles`](Dispatch::cycles) of its dispatches.
    pub cycles: Spread,
    /// The lifetimes of its traced waves.
    pub wave_cycles: Spread,
    /// How many times the traced compute units were filled afresh. Waves that run together are delayed together, so
    /// this, not the number of waves, says how much evidence there is.
    pub rounds: f64,
    /// The traced SIMDs' time.
    pub time: TimeSplit,
    /// Its mean cycles in each process, if several ran it.
    pub ranks: Option<Ranks>,
    /// The index of its most typical dispatch in [`Report::dispatches`](super::Report::dispatches), if one is there.
    pub typical: Option<usize>,
}

/// One traced dispatch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Dispatch {
    /// Its place among the analysis's traced dispatches, by which its traces are found again.
    #[serde(skip)]
    pub(crate) index: usize,
    /// Its number within its process.
    pub id: u64,
    /// Its process: the folder within the capture, and the prefix of the files.
    pub process: String,
    /// The rank of that process in a parallel job.
    pub rank: Option<u32>,
    /// The demangled name of the launched kernel, or else of the function in which most waves started.
    pub kernel: Option<String>,
    /// The words that tell its kernel from others of that name, if there are any.
    pub variant: Option<String>,
    /// Its kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why its trace may hold other work.
    pub disturbed: Vec<Disturbance>,
    /// The GPU's target or, with neither launch nor code, its generation.
    pub gpu: String,
    /// From the first wave's start to the last one's end, on the traced engine that took longest.
    pub cycles: u64,
    /// How far the rest can be trusted.
    pub health: Health,
    /// What to change, most promising first.
    pub findings: Vec<Finding>,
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
    /// Resident waves.
    pub occupancy: Occupancy,
    /// The lifetimes of the traced waves.
    pub wave_cycles: Spread,
    /// The longest-lived of them.
    pub slowest_waves: Vec<Wave>,
    /// The counters that were sampled into the trace.
    pub trace_counters: Vec<TraceCounter>,
    /// The stretches between `s_ttracedata` values, by total time.
    pub regions: Vec<Region>,
    /// The wave that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<WaveDetail>,
    /// The annotated listing that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<Row>,
    /// How many entries were left out of each list above, by its name.
    pub omitted: BTreeMap<&'static str, u64>,
}

/// How much of a dispatch was traced, and how well.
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
    /// What was found, as a phrase.
    pub title: String,
    /// The numbers behind it.
    pub evidence: String,
    /// What to try.
    pub advice: String,
    /// The instruction or loop to look at first.
    pub address: Option<u64>,
    /// The SIMD time that would go if the fix were perfect.
    pub gain_cycles: u64,
    /// That as a percentage of the traced time.
    pub gain_percent: f64,
}

/// One traced SIMD.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Simd {
    /// Its shader engine.
    pub engine: u32,
    /// Its compute unit.
    pub cu: u8,
    /// Its number there.
    pub simd: u8,
    /// Its time, from the start of its compute unit's first traced wave to the end of the last.
    #[serde(flatten)]
    pub time: TimeSplit,
}

/// Resident waves for each SIMD, over the compute units of the traced engines that ran any.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Occupancy {
    /// How many waves those engines ran, traced or not.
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
    /// How many waves a SIMD each resource allows. Empty if the GPU is not known.
    pub limits: BTreeMap<Resource, f64>,
    /// The resources that allow fewest. If that is all the wave slots, only those are named.
    pub limited_by: Vec<Resource>,
}

impl Occupancy {
    /// How many waves a SIMD has room for, if the GPU is known.
    pub fn room(&self) -> Option<f64> {
        self.limits.get(self.limited_by.first()?).copied()
    }
}

/// Names a traced wave of a dispatch. It prints and parses as `engine.number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaveId {
    /// Its shader engine.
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
    /// Its name.
    pub id: WaveId,
    /// Its SIMD.
    pub simd: u8,
    /// Its slot there.
    pub slot: u8,
    /// When it started, on its trace's clock.
    pub begin: u64,
    /// How long it lived.
    pub cycles: u64,
    /// How many instructions the trace has for it.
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
    /// Its longest delays.
    pub delays: Vec<Delay>,
}

/// A stretch in which a wave was held up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Delay {
    /// When it began, on the trace's clock.
    pub begin: u64,
    /// How long it lasted.
    pub cycles: u64,
    /// Why.
    pub cause: Cause,
    /// Where, if the instruction has an address.
    pub site: Option<Site>,
}

/// A counter that was sampled into the trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TraceCounter {
    /// Its place in the list that was recorded.
    pub index: u32,
    /// Its name. The trace has none, so it comes from `wavetap.json` or the viewer's `filenames.json`.
    pub name: Option<String>,
    /// The sum over all compute units of the traced engines.
    pub total: u64,
    /// The largest sample.
    pub peak: u16,
    /// The total in each of some equal parts of the dispatch, as in [`Occupancy::timeline`]. [`Report::fit`](super::Report::fit) may
    /// empty it.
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

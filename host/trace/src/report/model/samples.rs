//! A report's entries for PC samples.
//!
//! A share of samples is a share of the time of waves, whether or not other waves hid it.

use super::{Cause, Site};
use serde::Serialize;
use std::collections::BTreeMap;

/// Some of the samples, as a part of a larger number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct SampleShare {
    /// Their number.
    pub count: u64,
    /// Their percentage.
    pub percent: f64,
    /// The distance within which the true percentage lies, 19 times in 20.
    pub error_percent: f64,
}

/// The sums over all the selected samples of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SampleTotals {
    /// Their number.
    pub count: u64,
    /// The least number that found the runtime's buffer full, if the files say.
    pub lost: Option<u64>,
    /// The number that the hardware marked as invalid, if the files say.
    pub invalid: Option<u64>,
}

/// The samples of one kernel, from all its launches, compute units and ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelSamples {
    /// The kernel's demangled name. Where the files name no kernels, one entry without a name has all their samples.
    pub name: Option<String>,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// `stochastic`, or `host_trap`, whose samples can be two instructions off.
    pub method: &'static str,
    /// The interval in cycles, or for `host_trap` in microseconds, if the files say.
    pub interval: Option<u64>,
    /// Its part of the run's samples by that method.
    #[serde(flatten)]
    pub share: SampleShare,
    /// Whether its samples have addresses. If not, equal instructions on one source line are one hotspot.
    pub has_addresses: bool,
    /// Whether a waiting wave is sampled at the instruction after its wait, as by the host trap from gfx12 on.
    pub lands_after_waits: bool,
    /// The samples in which the wave issued an instruction. Only the stochastic method tells.
    pub issued: Option<SampleShare>,
    /// The others, by cause. For `host_trap` these are only the samples at waits, barriers and the wave's end.
    pub stalls: BTreeMap<Cause, SampleShare>,
    /// The same by the hardware's own reason, under rocprofv3's names.
    pub stall_reasons: BTreeMap<&'static str, u64>,
    /// The mean number of active lanes.
    pub active_lanes: Option<f64>,
    /// The mean number of waves on a sampled wave's compute unit.
    pub waves_per_unit: Option<f64>,
    /// The samples of each compute unit.
    pub units: Option<SampledUnits>,
    /// The comparison with the kernel's thread traces, if the run has any.
    pub traced: Option<TraceCheck>,
    /// Instructions, hottest first.
    pub hotspots: Vec<SampledInstruction>,
    /// Source lines, hottest first.
    pub source_lines: Vec<SampledLine>,
    /// Loops, hottest first.
    pub loops: Vec<SampledLoop>,
    /// The instructions that were asked for, in the order of the code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<SampledInstruction>,
    /// The number of entries that were left out of each list above, by its name.
    pub omitted: BTreeMap<&'static str, u64>,
}

/// The spread of a kernel's samples over the compute units that have any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SampledUnits {
    /// The number of those units. From gfx10 on they are workgroup processors.
    pub count: u64,
    /// The fewest samples of one.
    pub min: u64,
    /// The median.
    pub median: u64,
    /// The most.
    pub max: u64,
}

/// Whether the traced waves spent their time as the sampled ones did, judged by their waits and barriers.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TraceCheck {
    /// Whether they did. It is `None` if there are too few samples to tell.
    pub typical: Option<bool>,
    /// The wait or barrier at which an untypical trace differs most. `None` stands for all of them together.
    pub site: Option<Site>,
    /// The percentage of the traced waves' time that went there.
    pub traced_percent: f64,
    /// The samples there.
    pub sampled: SampleShare,
}

/// The samples at some instructions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampleCost {
    /// Their part of the kernel's samples.
    #[serde(flatten)]
    pub share: SampleShare,
    /// The number in which the wave issued. Only the stochastic method tells.
    pub issued: Option<u64>,
    /// The cause of most of the others, if that has more samples than issued or have no known cause.
    pub cause: Option<Cause>,
    /// The mean number of active lanes.
    pub active_lanes: Option<f64>,
}

/// A sampled instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampledInstruction {
    /// Its disassembly. Without LLVM, that of a recorded sample is its mnemonic, and for a wait the counts.
    pub text: String,
    /// The id of its code object.
    pub code_object: Option<u64>,
    /// Its address.
    pub address: Option<u64>,
    /// `path:line`, if there is debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The [`back_edge`](SampledLoop::back_edge) of the innermost loop around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<u64>,
    /// Its samples.
    #[serde(flatten)]
    pub cost: SampleCost,
    /// For the samples of a wait, the last access that it needs on each way through the code, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub awaited: Vec<Site>,
}

/// A sampled source line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampledLine {
    /// `path:line`.
    pub source: String,
    /// The line itself, if the file is at hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The samples of its instructions.
    #[serde(flatten)]
    pub cost: SampleCost,
}

/// A cycle in the kernel's control flow.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampledLoop {
    /// The id of its code object.
    pub code_object: u64,
    /// The branch that closes it. This address names the loop.
    pub back_edge: u64,
    /// The instruction at which it is entered.
    pub header: u64,
    /// The closing branch's `path:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The `back_edge` of the nearest enclosing loop.
    pub parent: Option<u64>,
    /// The samples of its instructions, inner loops included.
    #[serde(flatten)]
    pub cost: SampleCost,
}

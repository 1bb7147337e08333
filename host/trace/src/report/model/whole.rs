//! A report's entries for a dispatch as a whole: its verdict, its grid and its work.

use super::Limiter;
use serde::Serialize;
use std::collections::BTreeMap;

/// What limits a dispatch, and how near to that limit it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct DispatchVerdict {
    /// The verdict, as a phrase.
    pub title: String,
    /// The numbers behind it.
    pub evidence: String,
    /// How much is left to gain, and so when to stop. It is empty where the trace cannot tell.
    pub outlook: String,
    /// The use of each unit as a percentage of its limit, over the whole dispatch and all compute units.
    ///
    /// Memory bandwidth is from the kernel's counters, if they tell. Otherwise it is left out where caches are likely
    /// to serve much of what is asked for.
    pub utilisation: BTreeMap<Limiter, f64>,
}

/// Something that a dispatch's traces cannot show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Caveat {
    /// What is missing.
    pub kind: CaveatKind,
    /// The same, as a sentence.
    pub text: String,
    /// The way out.
    pub remedy: String,
}

/// The ways in which traces fall short of their dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaveatKind {
    /// No wave ran on a traced compute unit.
    NoTracedWave,
    /// Waves ran there, and left no instructions.
    NoInstructions,
    /// Most instructions have no code.
    NoCode,
    /// Every traced wave left before the kernel's body.
    EarlyExit,
    /// A trace ends before the dispatch does.
    CutOff,
    /// The traced compute units ran much more or much less than the others.
    Untypical,
}

/// The product whose size and peak rates a dispatch is held against.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Chip {
    /// The product's name, or else its target.
    pub product: String,
    /// Whether the capture has no table of its GPUs, so that this is only the likeliest product.
    pub assumed: bool,
    /// Its shader engines.
    pub engines: u32,
    /// Its compute units; from gfx10 on, workgroup processors.
    pub compute_units: u32,
    /// Its peak shader clock.
    pub peak_mhz: Option<u32>,
    /// The bandwidth of its memory's pins.
    pub memory_bytes_per_second: Option<f64>,
}

/// The spread of a dispatch over the traced shader engines, from the starts and ends of all their waves.
///
/// From gfx10 on, a compute unit here is a workgroup processor. Engines have clocks of their own, so each one's time
/// counts from its first wave.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Grid {
    /// The word for a compute unit: `CU` or `WGP`.
    pub unit: &'static str,
    /// The waves that those engines ran.
    pub waves: u64,
    /// Their workgroups, if the size of one is known.
    pub workgroups: Option<u64>,
    /// The number of times that they fill the compute units that ran any.
    pub rounds: f64,
    /// The compute units that ran a wave.
    pub compute_units_used: u64,
    /// The compute units of those engines, if that is known.
    pub compute_units_available: Option<u64>,
    /// The SIMDs that ran a wave.
    pub simds_used: u64,
    /// The share of the dispatch in which the compute units that ran it had no wave, up to any cut in their traces.
    pub idle_percent: f64,
    /// The part of that which follows each one's last wave.
    pub tail_percent: f64,
    /// The time for which a traced compute unit had waves, as a percentage of the mean over all.
    pub traced_busy_percent: Option<f64>,
    /// Whether the traced compute units ran about as long as the others.
    pub traced_are_typical: Option<bool>,
    /// The traced engines.
    pub engines: Vec<Engine>,
    /// The compute units that ran a wave, by engine and number. A brief report has only those that ended last.
    pub compute_units: Vec<ComputeUnit>,
}

/// One traced shader engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Engine {
    /// The engine's number.
    pub engine: u32,
    /// The time from its first wave's start to its last one's end.
    pub cycles: u64,
    /// The waves that it ran.
    pub waves: u64,
}

/// One compute unit, traced or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ComputeUnit {
    /// The unit's shader engine.
    pub engine: u32,
    /// The unit's number there.
    pub cu: u8,
    /// Whether its instructions were traced.
    pub traced: bool,
    /// The waves that it ran.
    pub waves: u64,
    /// The most that it held at once.
    pub peak_waves: u32,
    /// Its first wave's start.
    pub begin: u64,
    /// Its last wave's end.
    pub end: u64,
    /// The time for which it had a wave.
    pub busy_cycles: u64,
    /// Its mean waves in each of some equal parts of the dispatch. Only a report for a page has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<f64>,
}

/// Bytes and operations, from opcodes and their runs. A trace shows no lane masks, so all lanes count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amounts {
    /// The bytes that vector memory instructions asked for. A cache may have served them.
    pub read_bytes: u64,
    /// The bytes that they wrote.
    pub written_bytes: u64,
    /// The part of those two that `scratch_` instructions moved.
    pub scratch_bytes: u64,
    /// The bytes that LDS instructions read and wrote.
    pub lds_bytes: u64,
    /// The operations of matrix instructions. A multiply-add is two, and a sparse matrix counts as dense.
    pub matrix_flops: u64,
    /// The floating-point additions and multiplications of other vector instructions.
    pub vector_flops: u64,
}

/// The work of a dispatch.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Work {
    /// The work of the traced waves.
    #[serde(flatten)]
    pub traced: Amounts,
    /// Their matrix operations, by the type of the inputs.
    pub matrix_flops_by_type: BTreeMap<String, u64>,
    /// For `f16` and `f32`, the share of their vector operations that packed instructions did.
    pub packed_percent: BTreeMap<&'static str, f64>,
    /// The lanes of a wave.
    pub lanes: u32,
    /// Their vector memory instructions whose opcodes give no size, such as image and tensor accesses.
    pub unsized_accesses: u64,
    /// The mean bytes that a SIMD has asked for and not yet waited for. Some of them have arrived.
    pub bytes_in_flight: u64,
    /// The work of all waves on the GPU, if it can be estimated.
    pub dispatch: Option<DispatchWork>,
}

/// The traced waves' work, extended to all waves of their dispatch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DispatchWork {
    /// The work.
    #[serde(flatten)]
    pub amounts: Amounts,
    /// The waves on the whole GPU.
    pub waves: u64,
    /// Whether that number takes the other engines to do as the traced ones. Otherwise it was counted or recorded.
    pub extended_from_engines: bool,
    /// The bytes read and written in a second.
    pub bytes_per_second: Option<f64>,
    /// The matrix operations in a second.
    pub matrix_flops_per_second: Option<f64>,
    /// Whether the rates assume the peak clock, because the trace has no readings.
    pub clock_assumed: bool,
    /// `bytes_per_second` as a percentage of the memory's peak. Caches let it pass 100.
    pub memory_percent: Option<f64>,
}

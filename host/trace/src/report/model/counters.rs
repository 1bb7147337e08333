//! A report's entries for counter results.

use super::{Disturbance, Limiter, Ranks, Resource, Shape, Spread};
use serde::Serialize;
use std::collections::BTreeMap;

/// The counter results of one kernel. As with a traced [`Kernel`](super::Kernel), disturbed dispatches have their own row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelCounters {
    /// The kernel's demangled name.
    pub name: String,
    /// The words that tell it from other kernels of its name, if there are any.
    pub variant: Option<String>,
    /// The kernel's GPU, sizes, resources and code.
    pub shape: Shape,
    /// The reasons why this row's values may hold other work. It is empty for a clean row.
    pub disturbed: Vec<Disturbance>,
    /// The lowest number among its dispatches.
    pub first_dispatch: u64,
    /// Its dispatches. One that several passes measured counts once.
    pub dispatches: u64,
    /// The most passes that measured one of them.
    pub passes: u32,
    /// The duration of the dispatches.
    pub nanoseconds: Spread,
    /// The mean of that in each process, if several ran it.
    pub ranks: Option<Ranks>,
    /// The conclusions. In JSON their keys stand beside the others.
    #[serde(flatten)]
    pub answer: CounterAnswer,
    /// Each counter's value for a dispatch. Its `count` leaves out the dispatches in which it was undefined, invalid or
    /// not collected.
    pub values: BTreeMap<String, Spread>,
}

/// The conclusions from a kernel's counters. Every amount is that of one dispatch, and is absent if it was not counted.
///
/// A launch that `record` saw to be the kernel's first is used only for what later launches did not count.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CounterAnswer {
    /// The thing that bounds the kernel's time, by the counters and by any trace of it.
    pub limiter: Option<Limiter>,
    /// The reason for `limiter`, or the reason why there is none, as a sentence.
    pub verdict: String,
    /// The limiter by the counters alone.
    pub counted_limiter: Option<Limiter>,
    /// The limiter by a trace of the same kernel alone.
    pub traced_limiter: Option<Limiter>,
    /// The bytes that the L2 cache read from memory.
    pub read_bytes: Option<u64>,
    /// The bytes that the L2 cache wrote to memory.
    pub written_bytes: Option<u64>,
    /// The GPU whose peaks are used.
    pub gpu: Option<CountedGpu>,
    /// The units that were counted, busiest first.
    pub units: Vec<UnitLoad>,
    /// The kinds of arithmetic that the kernel did, most first.
    pub operations: Vec<Operations>,
    /// Bytes, hit rates, and other causes of lost time.
    pub figures: Figures,
    /// The waves per SIMD that each resource allows.
    pub occupancy_limits: BTreeMap<Resource, f64>,
    /// The resources that allow fewest.
    pub occupancy_limited_by: Vec<Resource>,
    /// The things to change. That of the limiter is first, and the others follow by the time that they concern.
    pub findings: Vec<CounterFinding>,
    /// The counters for want of which units, operations or figures are absent.
    pub missing_counters: Vec<String>,
    /// The counters, or the preset, that one more recording would need to give those.
    pub to_record: Vec<String>,
    /// By the name of a counter, metric or unit, the reason why its value cannot be true. It is then absent elsewhere.
    pub invalid: BTreeMap<String, String>,
    /// The metrics and formulas that the user asked for, in their order.
    pub user_metrics: Vec<UserMetric>,
    /// Every metric of the GPU's catalogue whose inputs are there.
    pub metrics: BTreeMap<String, Metric>,
}

/// The GPU that ran a kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CountedGpu {
    /// The known product that is nearest to it.
    pub product: String,
    /// Its compute units.
    pub compute_units: u32,
    /// The clock at which the kernel ran.
    pub clock_mhz: f64,
    /// Whether cycles were counted. If not, the clock is the peak one, and a slower clock makes units seem less busy.
    pub clock_is_measured: bool,
}

/// A part of the GPU that has a peak rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// The path between the L2 cache and the memory.
    Memory,
    /// The L2 cache.
    L2,
    /// The first vector cache.
    L1,
    /// The local data share.
    Lds,
    /// The vector ALUs.
    Vector,
    /// The matrix units.
    Matrix,
    /// The scalar ALUs.
    Scalar,
}

impl std::fmt::Display for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Memory => "memory",
            Self::L2 => "L2",
            Self::L1 => "L1",
            Self::Lds => "LDS",
            Self::Vector => "vector",
            Self::Matrix => "matrix",
            Self::Scalar => "scalar",
        })
    }
}

/// The nearness of one unit to its peak.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnitLoad {
    /// The unit.
    pub unit: Unit,
    /// For the memory and the L2, their rate as a share of `peak`. For the others, the share of the time that they work.
    pub percent: f64,
    /// The number of launches that it rests on.
    pub launches: u64,
    /// Whether only reads or only writes were counted, so that the load may be higher.
    pub is_lower_bound: bool,
    /// The rate of bytes, for the memory and the L2.
    pub bytes_per_second: Option<f64>,
    /// The most bytes a second that a kernel can get.
    pub peak: Option<Peak>,
}

/// The most that a unit does in a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Peak {
    /// The rate that a kernel can reach.
    pub per_second: f64,
    /// Whether a benchmark measured that on this GPU.
    pub is_measured: bool,
    /// The rate in the data sheet.
    pub rated_per_second: Option<f64>,
}

/// The operations of one unit on one type. A multiply-add is two, and every lane counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Operations {
    /// [`Unit::Vector`] or [`Unit::Matrix`].
    pub unit: Unit,
    /// The type, such as `bf16`. Those of integers start with `i`.
    pub number_type: &'static str,
    /// Their number.
    pub count: f64,
    /// Whether there can be up to twice as many. Counters count a packed instruction once, and only a trace of the
    /// kernel shows how many are packed.
    pub may_be_packed: bool,
    /// The number of launches that it rests on.
    pub launches: u64,
    /// Their rate.
    pub per_second: Option<f64>,
    /// Their number for each byte to or from memory, which is the kernel's place on a roofline.
    pub per_byte: Option<f64>,
    /// The unit's peak for the type.
    pub peak: Option<Peak>,
}

/// A value, and the number of launches that it rests on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figure {
    /// The value.
    pub value: f64,
    /// The number of launches that had its inputs; where no launch had all, the fewest that any input had.
    pub launches: u64,
}

/// The figures of a kernel that are not the load of a unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// Bytes from the memory to the L2 cache.
    pub read_bytes: Option<Figure>,
    /// Bytes from the L2 cache to the memory.
    pub written_bytes: Option<Figure>,
    /// Bytes from the L2 to the first caches.
    pub l2_read_bytes: Option<Figure>,
    /// Bytes from the first caches to the L2.
    pub l2_written_bytes: Option<Figure>,
    /// The lookups that the first vector cache served.
    pub l1_hit_percent: Option<Figure>,
    /// The requests that the L2 cache served.
    pub l2_hit_percent: Option<Figure>,
    /// The lookups of the widest access whose lanes lie side by side, over those of an average access; at most 100.
    pub coalescing_percent: Option<Figure>,
    /// The time in which the vector memory pipes worked or stalled.
    pub memory_pipe_percent: Option<Figure>,
    /// The LDS's working time that bank conflicts took.
    pub bank_conflict_percent: Option<Figure>,
    /// The cycles that bank conflicts added to an LDS instruction.
    pub bank_conflict_cycles: Option<Figure>,
    /// The lanes that were enabled in vector instructions. Divergence lowers it.
    pub active_lanes_percent: Option<Figure>,
    /// The matrix instructions that were issued.
    pub matrix_instructions: Option<Figure>,
    /// The mean number of waves on a SIMD.
    pub waves_per_simd: Option<Figure>,
    /// The time in which an average compute unit held a wave.
    pub resident_percent: Option<Figure>,
    /// The waves' time spent waiting for memory, the LDS or barriers.
    pub waiting_percent: Option<Figure>,
    /// The waves' time spent ready, but not issued.
    pub issue_wait_percent: Option<Figure>,
    /// The wave time, or else the L2 requests, of the busiest compute die, over the mean of all.
    pub xcc_imbalance: Option<Figure>,
    /// Requests to the busiest L2 channel, over the mean of all.
    pub channel_imbalance: Option<Figure>,
}

/// A thing to change, which counters show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CounterFinding {
    /// A fixed word for what was found, such as `bank_conflicts`.
    pub kind: &'static str,
    /// The finding, as a phrase.
    pub title: String,
    /// The numbers behind it.
    pub evidence: String,
    /// The change to try.
    pub advice: String,
}

/// The value of a metric. A ratio is one of sums, unless the file has only the ratio of each dispatch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metric {
    /// The value.
    pub value: f64,
    /// Its unit, such as `%`.
    pub unit: Option<String>,
    /// The number of launches that it rests on.
    pub launches: u64,
}

/// A metric or formula that the user asked for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UserMetric {
    /// Its name, or else the formula.
    pub name: String,
    /// Its value, unless that is undefined or invalid, or inputs are missing.
    pub value: Option<f64>,
    /// Its unit, if it is a metric of the catalogue.
    pub unit: Option<String>,
    /// The number of launches that it rests on.
    pub launches: u64,
    /// The counters that a recording would need to give it, if any are missing.
    pub to_record: Vec<String>,
}

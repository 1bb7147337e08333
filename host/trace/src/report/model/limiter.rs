//! The words for what limits a kernel. Traces and counters give their verdicts in the same ones.

use serde::Serialize;

/// The thing that bounds a kernel's time. It prints as a phrase that follows "limited by".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// The kernel moves about as many bytes a second as the memory can.
    MemoryBandwidth,
    /// The compute units take vector memory instructions no faster, though the memory could do more.
    MemoryPipe,
    /// Waves wait for loads and stores, with too few in flight to fill the memory.
    MemoryLatency,
    /// The LDS: its rate, its bank conflicts or its latency.
    Lds,
    /// The matrix unit.
    Matrix,
    /// Other vector arithmetic.
    VectorAlu,
    /// Scalar instructions and scalar loads.
    Scalar,
    /// Waves wait for each other.
    Synchronisation,
    /// The launch has too few waves to fill the GPU.
    SmallGrid,
    /// Some compute units finish long before others.
    Imbalance,
    /// Instructions are late, for their operands or for the instruction cache, and no other wave fills the time.
    InstructionLatency,
    /// Waves are so short that starting and ending them takes most of the time.
    WaveLaunch,
    /// The data cannot tell.
    #[default]
    Unknown,
}

impl std::fmt::Display for Limiter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::MemoryBandwidth => "memory bandwidth",
            Self::MemoryPipe => "the memory pipe",
            Self::MemoryLatency => "memory latency",
            Self::Lds => "the LDS",
            Self::Matrix => "the matrix unit",
            Self::VectorAlu => "vector arithmetic",
            Self::Scalar => "scalar work",
            Self::Synchronisation => "synchronisation",
            Self::SmallGrid => "a small grid",
            Self::Imbalance => "imbalance",
            Self::InstructionLatency => "instruction latency",
            Self::WaveLaunch => "starting and ending waves",
            Self::Unknown => "something unknown",
        })
    }
}

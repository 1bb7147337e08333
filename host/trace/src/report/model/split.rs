//! The parts into which time is divided.

use serde::Serialize;
use std::collections::BTreeMap;

macro_rules! parts {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $name:ident = $label:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $type {
            $($(#[$doc])* $name,)*
        }

        impl $type {
            /// Every one, in order.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$name => $label,)*
                })
            }
        }
    };
}

parts! {
    /// A unit that does useful work. A cycle in which several pipes work counts for the first of them.
    Pipe {
        /// MFMA and WMMA.
        Matrix = "matrix",
        /// Other vector arithmetic.
        Vector = "vector ALU",
        /// Issuing global, buffer, flat, scratch and image accesses.
        VectorMemory = "memory issue",
        /// Issuing LDS accesses.
        Lds = "LDS issue",
        /// Scalar arithmetic, scalar memory and branches.
        Scalar = "scalar",
    }
}

parts! {
    /// Why a wave did no useful work.
    Cause {
        /// A wait for vector loads or stores.
        VectorMemory = "vector memory",
        /// A wait for the LDS.
        Lds = "LDS",
        /// A wait for scalar loads.
        ScalarMemory = "scalar memory",
        /// A wait for its workgroup.
        Barrier = "barrier",
        /// A ready instruction that its pipe did not take.
        PipeStall = "pipe stall",
        /// An instruction that was not ready: operands, hazards, `s_nop`, or a miss in the instruction cache.
        Dependency = "dependency",
        /// The fetch after a wave's start or a taken branch.
        Fetch = "instruction fetch",
        /// A wave's end, which lasts until its stores are done.
        WaveEnd = "wave end",
        /// A wait, with no code to say for what.
        UnknownWait = "unknown wait",
        /// A sleep, a message or a trap.
        Other = "other",
        /// Time of waves whose instructions came too late to be looked at. The report warns of this.
        Unattributed = "unattributed",
        /// The SIMD held no wave.
        NoWave = "no wave",
    }
}

parts! {
    /// A kind of instruction, for the mix.
    Kind {
        /// MFMA and WMMA.
        Matrix = "matrix",
        /// Other vector arithmetic.
        Vector = "vector",
        /// Global, buffer, flat, scratch and image accesses.
        VectorMemory = "memory",
        /// LDS accesses.
        Lds = "LDS",
        /// Scalar arithmetic.
        Scalar = "scalar",
        /// Scalar memory.
        ScalarMemory = "scalar memory",
        /// Direct branches.
        Branch = "branch",
        /// Waits for a counter.
        Wait = "wait",
        /// Barriers.
        Barrier = "barrier",
        /// The rest, such as `s_nop`.
        Other = "other",
    }
}

parts! {
    /// Something that bounds the number of resident waves.
    Resource {
        /// The SIMD's wave slots.
        WaveSlots = "wave slots",
        /// Vector registers.
        Vgprs = "vector registers",
        /// Scalar registers.
        Sgprs = "scalar registers",
        /// The LDS.
        Lds = "LDS",
        /// Only whole workgroups fit.
        WorkgroupSize = "workgroup size",
    }
}

/// Cycles of SIMD time, in parts that add up to the whole. Parts of 0 are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TimeSplit {
    /// The whole.
    pub cycles: u64,
    /// Cycles in which some wave did useful work.
    pub busy: BTreeMap<Pipe, u64>,
    /// Cycles in which none did.
    pub exposed: BTreeMap<Cause, u64>,
}

impl TimeSplit {
    /// All busy cycles.
    pub fn busy_cycles(&self) -> u64 {
        self.busy
            .values()
            .fold(0, |sum, cycles| sum.saturating_add(*cycles))
    }

    /// All exposed cycles.
    pub fn exposed_cycles(&self) -> u64 {
        self.exposed
            .values()
            .fold(0, |sum, cycles| sum.saturating_add(*cycles))
    }

    /// The cycles of one pipe.
    pub fn busy_in(&self, pipe: Pipe) -> u64 {
        self.busy.get(&pipe).copied().unwrap_or(0)
    }

    /// The cycles of one cause.
    pub fn exposed_by(&self, cause: Cause) -> u64 {
        self.exposed.get(&cause).copied().unwrap_or(0)
    }

    /// `cycles` as a percentage of the whole.
    pub fn percent(&self, cycles: u64) -> f64 {
        100.0 * cycles as f64 / self.cycles.max(1) as f64
    }

    pub(in crate::report) fn new(
        busy: impl IntoIterator<Item = (Pipe, u64)>,
        exposed: impl IntoIterator<Item = (Cause, u64)>,
    ) -> Self {
        let mut split = Self {
            cycles: 0,
            busy: totals(busy),
            exposed: totals(exposed),
        };
        split.cycles = split.busy_cycles().saturating_add(split.exposed_cycles());
        split
    }
}

/// The sum for each key, without those of 0.
pub(in crate::report) fn totals<K: Ord>(
    parts: impl IntoIterator<Item = (K, u64)>,
) -> BTreeMap<K, u64> {
    let mut totals = BTreeMap::new();
    for (key, part) in parts.into_iter().filter(|(_, part)| *part > 0) {
        totals
            .entry(key)
            .and_modify(|total: &mut u64| *total = total.saturating_add(part))
            .or_insert(part);
    }
    totals
}

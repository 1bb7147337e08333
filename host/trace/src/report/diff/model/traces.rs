//! A comparison's entries for thread traces.

use crate::report::diff::Change;
use crate::report::model::{Cause, Disturbance, Health, Kind, Pipe, Site, Spread};
use serde::Serialize;
use std::collections::BTreeMap;

/// A time in parts that add up to it. Each has the noise of the whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Parts {
    /// Busy, by pipe.
    pub busy: BTreeMap<Pipe, Change>,
    /// Exposed, by cause.
    pub exposed: BTreeMap<Cause, Change>,
}

/// A traced kernel. Each pair has the first capture's, then the second's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelDiff {
    /// Its names.
    pub names: [Option<String>; 2],
    /// The words that tell it from other kernels of its name.
    pub variants: [Option<String>; 2],
    /// The reasons why its values may hold other work. Disturbed dispatches count only where there is no clean one.
    pub disturbed: [Vec<Disturbance>; 2],
    /// The state of its traces.
    pub health: [TraceHealth; 2],
    /// The cycles of a dispatch.
    pub cycles: Change,
    /// The mean cycles that a traced SIMD ran, if both have whole traces. They can be far fewer than the dispatch's.
    pub simd_cycles: Option<Change>,
    /// That time in parts.
    #[serde(flatten)]
    pub parts: Parts,
    /// The lifetimes of its waves.
    pub wave_cycles: [Spread; 2],
    /// Its loops, hottest first.
    pub loops: Vec<LoopDiff>,
    /// The `back_edge` of each loop that has no partner.
    pub unpaired_loops: [Vec<u64>; 2],
    /// Its waits outside loops, in cycles a wave.
    pub waits: Vec<WaitDiff>,
    /// Its instructions, if [asked for](crate::report::DiffQuery::listings).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<AlignedRow>,
}

/// A loop. All figures are for one iteration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopDiff {
    /// The addresses of its closing branch.
    pub back_edges: [u64; 2],
    /// Its share of all SIMD time.
    pub time_percent: [f64; 2],
    /// Its mean iterations each time that it is entered.
    pub trips: [f64; 2],
    /// The cycles that it takes a wave.
    pub iteration_cycles: Change,
    /// The same for a unit of work, if an iteration does more or less than before.
    pub work: Option<LoopWork>,
    /// The spread of an iteration's cycles over waves.
    pub by_wave: [Spread; 2],
    /// The SIMD time that it takes, which is less where waves share a SIMD.
    pub simd_cycles: Change,
    /// That time in parts.
    #[serde(flatten)]
    pub parts: Parts,
    /// The percentage of that time in which the matrix unit worked.
    pub matrix_percent: [Option<f64>; 2],
    /// Its instructions.
    pub mix: BTreeMap<Kind, [f64; 2]>,
    /// Its own waits, in the order of the program.
    pub waits: Vec<WaitDiff>,
}

/// A wait. One that only one capture has takes 0 cycles in the other.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WaitDiff {
    /// The instruction in the first capture.
    pub before: Option<Site>,
    /// The instruction in the second.
    pub after: Option<Site>,
    /// How long it takes.
    pub cycles: Change,
    /// How many instructions earlier the access that held it up most was issued.
    pub distance_instructions: [Option<f64>; 2],
}

impl KernelDiff {
    /// Whether its time, or that of a loop that matters, changed by more than noise.
    pub fn changed(&self) -> bool {
        self.cycles.is_real()
            || self
                .loops
                .iter()
                .any(|found| found.cost().is_real() && found.matters())
    }
}

impl LoopDiff {
    /// The cycles for the same work: those of an iteration, or of a unit if iterations differ.
    pub fn cost(&self) -> &Change {
        self.work
            .as_ref()
            .map_or(&self.iteration_cycles, |work| &work.cycles)
    }

    /// Whether it takes 5% of the time in either capture.
    pub fn matters(&self) -> bool {
        self.time_percent.iter().any(|percent| *percent >= 5.0)
    }
}

/// The state of a kernel's traces in one capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TraceHealth {
    /// The traced dispatches.
    pub dispatches: u64,
    /// Whether a trace ends before its dispatch does, so that the time is only a lower bound.
    pub cut_off: bool,
    /// The dispatches with such a trace.
    pub cut_off_dispatches: u64,
    /// The dispatches in which the GPU dropped tokens.
    pub lossy_dispatches: u64,
    /// The dispatches with a damaged trace.
    pub damaged_dispatches: u64,
    /// The health of the typical dispatch. In JSON its keys stand beside the others.
    #[serde(flatten)]
    pub typical: Option<Health>,
}

/// The work of a loop whose iterations do more or less than before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LoopWork {
    /// The kind of instruction that is taken as a unit of work.
    pub unit: Kind,
    /// Their number in an iteration.
    pub instructions: [f64; 2],
    /// The cycles that a wave takes for each.
    pub cycles: Change,
}

/// A row of two listings side by side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AlignedRow {
    /// The difference between its sides.
    pub edit: Edit,
    /// The instruction in each capture.
    pub sides: [Option<ListedInstruction>; 2],
}

/// The way in which a row of a listing changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Both sides have the same text.
    Same,
    /// They have the same mnemonic.
    Operands,
    /// Only the first has it.
    Removed,
    /// Only the second has it.
    Added,
    /// The other side has it in another row.
    Moved,
}

/// An instruction that ran.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ListedInstruction {
    /// Its address.
    pub address: u64,
    /// Its disassembly.
    pub text: String,
    /// The number of enclosing loops.
    pub depth: u32,
    /// Its share of the SIMDs' time, busy or exposed, for each traced wave.
    pub cycles: f64,
    /// The cause of most of its exposed time.
    pub cause: Option<Cause>,
}

//! A comparison's entries for the time of each kernel, and its outcome.

use super::Doubt;
use crate::report::diff::Change;
use crate::report::model::Limiter;
use serde::Serialize;

/// The answer of a comparison, for one kernel or for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is faster by more than noise.
    Better,
    /// It is within noise, or slower by no more than the limit.
    Same,
    /// It is slower by more than noise and the limit.
    Worse,
    /// The captures neither show a regression nor rule one out.
    CannotTell,
}

impl Outcome {
    /// Whether a gate lets it through.
    pub fn passes(self) -> bool {
        matches!(self, Self::Better | Self::Same)
    }
}

/// One kernel's time. Each pair has the first capture's, then the second's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimeDiff {
    /// Its names.
    pub names: [Option<String>; 2],
    /// The words that tell it from other kernels of its name.
    pub variants: [Option<String>; 2],
    /// Its outcome.
    pub outcome: Outcome,
    /// The reason, if the outcome is `CannotTell`.
    pub doubt: Option<Doubt>,
    /// The time of a launch, if both have one.
    pub time: Option<Change>,
    /// The source and the unit of that time.
    pub basis: Option<Basis>,
    /// The source of its noise.
    pub noise_from: Option<NoiseSource>,
    /// The launches that it rests on.
    pub launches: [u64; 2],
    /// The kernel's share of each capture's time.
    pub percent: [Option<f64>; 2],
    /// The work of a launch, if the captures tell of it.
    pub work: Option<WorkDiff>,
    /// Whether its instructions differ, if the captures tell. Without a trace, it is whether its code object does.
    pub code_changed: Option<bool>,
    /// The things that limit it.
    pub limiters: [Option<Limiter>; 2],
    /// The figures of its analysis that moved.
    pub figures: Vec<FigureDiff>,
    /// Its place among the comparison's traced `kernels`.
    pub traced: Option<usize>,
    /// Its place among the comparison's `counters`.
    pub counted: Option<usize>,
}

impl TimeDiff {
    /// The change by which it is judged: that of its time or, if the work differs, of its time for the same work.
    pub fn cost(&self) -> Option<Change> {
        self.work.and_then(|work| work.cost).or(self.time)
    }

    /// Its name and variant in the second capture, or in the first if only that names it.
    pub fn label(&self) -> String {
        let side = usize::from(self.names[1].is_some() || self.names[0].is_none());
        super::label(self.names[side].as_deref(), self.variants[side].as_deref())
    }
}

/// The source of a kernel's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// Nanoseconds between the timestamps of a launch.
    Timestamps,
    /// Nanoseconds on the slowest traced engine, by the traces' readings of the clock.
    TracedTime,
    /// Cycles on that engine, for traces without such readings.
    Cycles,
}

/// The estimate that gave the largest noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoiseSource {
    /// The spread over launches.
    Launches,
    /// The spread over shader engines.
    Engines,
    /// The difference that real reruns show.
    Floor,
}

/// The work of a whole dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct WorkDiff {
    /// Whether the two sides did different work.
    pub differs: bool,
    /// The unit that decided that.
    pub unit: WorkUnit,
    /// The second side's units for each of the first's.
    pub ratio: f64,
    /// The units of each side, if more than their ratio is known.
    pub amounts: Option<[f64; 2]>,
    /// If the work differs, the time that each side takes for the first one's work.
    pub cost: Option<Change>,
}

/// A unit of work. It prints in the plural.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WorkUnit {
    /// An operation of the matrix unit.
    MatrixOperation,
    /// Any arithmetic operation.
    Operation,
    /// A byte that is read or written.
    Byte,
    /// An instruction of a wave.
    Instruction,
    /// A work-item of the grid.
    WorkItem,
    /// A wave.
    Wave,
}

impl WorkUnit {
    /// Whether it measures only the launch, which another tile changes as another problem does.
    pub fn is_launch_size(self) -> bool {
        matches!(self, Self::WorkItem | Self::Wave)
    }
}

impl std::fmt::Display for WorkUnit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::MatrixOperation => "matrix operations",
            Self::Operation => "operations",
            Self::Byte => "bytes",
            Self::Instruction => "instructions",
            Self::WorkItem => "work-items",
            Self::Wave => "waves",
        })
    }
}

/// A figure of the analysis in both captures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FigureDiff {
    /// Its name, for people to read.
    pub name: String,
    /// Its unit.
    pub unit: FigureUnit,
    /// Its value in the first.
    pub before: f64,
    /// Its value in the second.
    pub after: f64,
}

/// The unit of a [`FigureDiff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FigureUnit {
    /// A plain number.
    Count,
    /// A percentage.
    Percent,
    /// Bytes.
    Bytes,
    /// Bytes a second.
    BytesPerSecond,
}

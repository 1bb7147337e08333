//! A comparison, as plain data.

mod doubt;
mod samples;
mod times;
mod traces;

pub use doubt::{Doubt, DoubtKind};
pub use samples::{MovedShare, SampleDiff};
pub use times::{
    Basis, FigureDiff, FigureUnit, NoiseSource, Outcome, TimeDiff, WorkDiff, WorkUnit,
};
pub use traces::{
    AlignedRow, Edit, KernelDiff, ListedInstruction, LoopDiff, LoopWork, Parts, TraceHealth,
    WaitDiff,
};

use super::Change;
use crate::report::model::Disturbance;
use serde::Serialize;
use std::collections::BTreeMap;

/// Two captures, compared. Serialised, it is the output of `wavetap diff --json`.
///
/// ```no_run
/// use wavetap_host::Families;
/// use wavetap_trace::report::{Analysis, DiffQuery, Selection};
/// use wavetap_trace::{capture::Capture, decode::Options};
///
/// let options = Options::new(&Families::linked());
/// let before = Capture::open(&["before".into()], &[])?;
/// let after = Capture::open(&["after".into()], &[])?;
/// let before = Analysis::new(&before, &options, Selection::default())?;
/// let after = Analysis::new(&after, &options, Selection::default())?;
/// let gate = DiffQuery { fail_above: Some(5.0), ..DiffQuery::default() };
/// assert!(before.diff_with(&after, &gate)?.outcome.passes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// The version of this form: 1.
    pub version: u32,
    /// Whether either capture is simulated. Whatever shows the result must say so.
    pub simulated: bool,
    /// What the reader should know.
    pub warnings: Vec<String>,
    /// The answer for the whole: `Worse` if any kernel is, and else `CannotTell` if there are `doubts`.
    pub outcome: Outcome,
    /// The percentage by which a kernel may slow down before it is worse. Without one, any slowdown beyond noise is.
    pub fail_above: Option<f64>,
    /// The outcome and its main reason, as a sentence.
    pub summary: String,
    /// The things that may hide a regression.
    pub doubts: Vec<Doubt>,
    /// Whether the code differs in any kernel of which the captures tell that.
    pub code_changed: Option<bool>,
    /// Whether a kernel's or a loop's time, or a counter, changed by more than its noise.
    pub changed: bool,
    /// The largest rise that is more than noise in a kernel's time, or in the cost of a unit of its work; or 0.
    pub worst_slowdown_percent: f64,
    /// The time of all launches of all kernels, if both captures timed every launch.
    pub total_nanoseconds: Option<[f64; 2]>,
    /// Every kernel that both have, with the largest change to the run's time first.
    pub timing: Vec<TimeDiff>,
    /// The kernels that both traced, in the same order.
    pub kernels: Vec<KernelDiff>,
    /// The kernels that both counted, in the same order.
    pub counters: Vec<CounterDiff>,
    /// The kernels that both took PC samples of by one method, hottest first.
    pub samples: Vec<SampleDiff>,
    /// The kernels that only the first has.
    pub only_before: Vec<String>,
    /// The kernels that only the second has.
    pub only_after: Vec<String>,
    /// How many entries [`keep`](Self::keep) left out of the lists, by their names.
    pub omitted: BTreeMap<&'static str, u64>,
}

/// A kernel's counter results.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CounterDiff {
    /// Its names.
    pub names: [String; 2],
    /// The words that tell it from other kernels of its name.
    pub variants: [Option<String>; 2],
    /// The reasons why its values may hold other work. Disturbed dispatches count only where there is no clean one.
    pub disturbed: [Vec<Disturbance>; 2],
    /// The time of a dispatch, if both have timestamps.
    pub nanoseconds: Option<Change>,
    /// Each counter that both have a value for.
    pub values: BTreeMap<String, Change>,
    /// The counters that only one has a value for.
    pub unpaired: Vec<String>,
}

impl CounterDiff {
    /// Whether its time or a counter changed by more than noise.
    pub fn changed(&self) -> bool {
        self.nanoseconds
            .iter()
            .chain(self.values.values())
            .any(Change::is_real)
    }
}

/// A kernel's name with its variant.
pub(super) fn label(name: Option<&str>, variant: Option<&str>) -> String {
    let name = name.unwrap_or("(unknown kernel)");
    match variant {
        Some(variant) => format!("{name} [{variant}]"),
        None => name.to_owned(),
    }
}

//! A comparison, as plain data.

use super::Change;
use crate::report::model::{Cause, Disturbance, Kind, Pipe, Site, Spread};
use serde::Serialize;
use std::collections::BTreeMap;

/// Two captures, compared. Serialised, it is the output of `wavetap diff --json`.
///
/// ```no_run
/// use wavetap_host::Families;
/// use wavetap_trace::report::{Analysis, Selection};
/// use wavetap_trace::{capture::Capture, decode::Options};
///
/// let options = Options::new(&Families::linked());
/// let before = Capture::open(&["before".into()], &[])?;
/// let after = Capture::open(&["after".into()], &[])?;
/// let before = Analysis::new(&before, &options, Selection::default())?;
/// let after = Analysis::new(&after, &options, Selection::default())?;
/// assert!(before.diff(&after)?.worst_slowdown_percent < 5.0);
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
    /// Whether a kernel's or a loop's time, or a counter, changed by more than its noise.
    pub changed: bool,
    /// The largest rise in a kernel's time that is more than noise, or 0.
    pub worst_slowdown_percent: f64,
    /// The kernels that both traced, changed ones first.
    pub kernels: Vec<KernelDiff>,
    /// The kernels that both counted, changed ones first.
    pub counters: Vec<CounterDiff>,
    /// The kernels that only the first has.
    pub only_before: Vec<String>,
    /// The kernels that only the second has.
    pub only_after: Vec<String>,
    /// How many entries [`keep`](Self::keep) left out of the lists, by their names.
    pub omitted: BTreeMap<&'static str, u64>,
}

/// A time in parts that add up to it. Each has the noise of the whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// The cycles of a dispatch.
    pub cycles: Change,
    /// Those cycles, divided as the traced SIMDs' time is.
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
    /// Their spread over waves.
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

impl KernelDiff {
    /// Whether its time, or that of a loop that matters, changed by more than noise.
    pub fn changed(&self) -> bool {
        self.cycles.is_real()
            || self
                .loops
                .iter()
                .any(|found| found.iteration_cycles.is_real() && found.matters())
    }
}

impl LoopDiff {
    /// Whether it takes 5% of the time in either capture.
    pub fn matters(&self) -> bool {
        self.time_percent.iter().any(|percent| *percent >= 5.0)
    }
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

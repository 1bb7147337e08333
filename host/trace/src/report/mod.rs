//! Says where a kernel's cycles went.
//!
//! Each cycle of a traced SIMD is *busy*, if one of its pipes works, or else *exposed*. An exposed cycle is shared
//! equally among the SIMD's waves, and each share goes to the instruction that holds that wave up.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_trace::{capture::Capture, decode::Options, report::{Settings, report}};
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! let report = report(&capture, &Options::new(&Families::linked()), &Settings::default())?;
//! for hotspot in &report.dispatches[0].hotspots {
//!     println!("{} cycles at {}", hotspot.exposed_cycles, hotspot.site.text);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// A report is made in three steps: an `EngineAnalysis` for each shader engine, a `DispatchAnalysis` that adds those
// up, and a `ReportBuilder` that takes the dispatches.

mod analysis;
mod builder;
mod code_view;
mod counted_shapes;
mod counters;
mod describe;
mod diff;
mod findings;
mod fit;
mod flow;
mod identity;
mod limits;
mod model;
mod pass;
mod sources;
#[cfg(test)]
mod tests;
mod view;
mod viewer;

pub(crate) use analysis::Ride;
pub use diff::{Change, CounterDiff, Diff, KernelDiff, LoopDiff, Parts, Verdict, WaitDiff};
pub use model::{
    Awaited, Barrier, Cause, Cost, Delay, Dispatch, Disturbance, Finding, Health, Kernel,
    KernelCounters, Kind, Loop, Occupancy, Pipe, Ranks, Region, Report, Resource, Row, Shape, Simd,
    Site, SourceCost, Spread, TimeSplit, TraceCounter, Wait, Wave, WaveDetail, WaveId,
};

use crate::Warnings;
use crate::capture::{Capture, CaptureError, Trace};
use crate::decode::{DecodeError, Observer, Options};
use analysis::DispatchAnalysis;
use builder::ReportBuilder;
use code_view::CodeView;
use pass::EngineAnalysis;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::COUNTERS_SUFFIX;
use wavetap_capture::sidecar::Sidecar;
use wavetap_core::isa::{Class, Instruction};
use wavetap_host::input::InputError;

/// A part of the program to list, and to draw the rankings from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Focus {
    /// Every instruction that ran.
    Listing,
    /// The loop that closes at this ELF address, or else the innermost one around it.
    Loop(u64),
    /// The instruction at this ELF address.
    Address(u64),
}

/// What a report is about, and how much it says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// How many entries each ranking has. The default is 10.
    pub top: usize,
    /// How many dispatches are given in detail. The default is 8.
    pub dispatches: usize,
    /// Only kernels whose names hold this, in either letter case.
    pub kernel: Option<String>,
    /// Only dispatches with this number.
    pub dispatch: Option<u64>,
    /// Only this rank.
    pub rank: Option<u32>,
    /// A wave to describe.
    pub wave: Option<WaveId>,
    /// What to list.
    pub focus: Option<Focus>,
    /// Whether every kernel is kept, and only one dispatch of each in detail.
    compares: bool,
    /// Whether each dispatch has a listing, even an empty one.
    always_lists: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            top: 10,
            dispatches: 8,
            kernel: None,
            dispatch: None,
            rank: None,
            wave: None,
            focus: None,
            compares: false,
            always_lists: false,
        }
    }
}

impl Settings {
    /// Settings for the reports that go into a [`Diff`]: every kernel, and the loops and waits of the 64 costliest.
    pub fn for_diff() -> Self {
        Self {
            top: 256,
            dispatches: 64,
            compares: true,
            ..Self::default()
        }
    }

    /// The same dispatches for a web page, which lists all their code and has at least `top` entries in a ranking.
    pub(crate) fn for_page(&self, top: usize) -> Self {
        let (kernel, dispatch, rank) = (self.kernel.clone(), self.dispatch, self.rank);
        Self {
            top: top.max(self.top),
            kernel,
            dispatch,
            rank,
            always_lists: true,
            ..Self::default()
        }
    }

    fn selects(&self) -> bool {
        self.kernel.is_some() || self.dispatch.is_some() || self.rank.is_some()
    }

    /// What a dispatch must have, in words.
    fn selection(&self) -> String {
        let kernel = self
            .kernel
            .as_ref()
            .map(|part| format!("{part:?} in its kernel's name"));
        let number = self.dispatch.map(|number| format!("the number {number}"));
        let rank = self.rank.map(|rank| format!("the rank {rank}"));
        Vec::from_iter([kernel, number, rank].into_iter().flatten()).join(" and ")
    }

    fn wants(&self, id: u64, rank: Option<u32>, kernel: Option<&str>) -> bool {
        let is_named = |part: &String| {
            kernel.is_some_and(|name| name.to_lowercase().contains(&part.to_lowercase()))
        };
        self.dispatch.is_none_or(|wanted| wanted == id)
            && self.rank.is_none_or(|wanted| Some(wanted) == rank)
            && self.kernel.as_ref().is_none_or(is_named)
    }
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    /// The capture has neither traces nor counter results.
    #[error("{0}; nor are there counter results (*_{COUNTERS_SUFFIX})")]
    Empty(#[from] CaptureError),
    /// None of its traces can be decoded. This is the first.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// None of its other files can be read. This is the first.
    #[error(transparent)]
    Input(#[from] InputError),
    /// It does not have what the settings ask for.
    #[error("{0}")]
    NoMatch(String),
}

/// The report on `capture`. A file that cannot be used is a warning, unless none can.
pub fn report(
    capture: &Capture,
    options: &Options,
    settings: &Settings,
) -> Result<Report, ReportError> {
    struct Nobody;
    impl Observer for Nobody {}
    let [(report, _)] = reports(capture, options, [settings], |_| Nobody)?;
    Ok(report)
}

/// A report and, for each of its dispatches, what the extra observers saw of its traces. A viewer folder has none.
pub(crate) type Ridden<R> = (Report, Vec<Rides<R>>);
type Rides<R> = Vec<Ride<R>>;

/// A report for each of `all`, from one decoding. They select the same dispatches, and only one names a wave.
///
/// The observer that `rider` makes for each trace sees it in the same pass. The first report comes with those of each
/// of its [`dispatches`](Report::dispatches).
pub(crate) fn reports<R: Observer + Send, const N: usize>(
    capture: &Capture,
    options: &Options,
    all: [&Settings; N],
    rider: impl Fn(&Trace) -> R + Sync,
) -> Result<[Ridden<R>; N], ReportError> {
    let tables = counter_files(capture);
    if tables.is_empty() && capture.viewer_folders().is_empty() {
        capture.traced()?;
    }
    let (top, wave) = (
        all.iter().fold(0, |top, one| one.top.max(top)),
        all.iter().find_map(|one| one.wave),
    );
    let settings = &Settings {
        top,
        wave,
        ..all[0].clone()
    };
    let is_wanted = |id: u64| settings.dispatch.is_none_or(|wanted| wanted == id);
    let mut gathered = Gathered {
        builders: all.map(ReportBuilder::new),
        used: false,
        refusal: None,
    };
    gathered
        .builders
        .iter_mut()
        .for_each(|builder| recording_warnings(capture, &mut builder.warnings));
    // In batches, so that few analyses are held at once.
    for batch in Vec::from_iter(
        capture
            .dispatches()
            .iter()
            .filter(|dispatch| is_wanted(dispatch.id)),
    )
    .chunks(32)
    {
        let analysed = options.map(batch, |dispatch| {
            DispatchAnalysis::decode(dispatch, options, settings, &rider)
        });
        analysed
            .into_iter()
            .for_each(|analysed| gathered.add(analysed));
    }
    let targets = viewer::Targets::of(capture);
    for batch in Vec::from_iter(
        capture
            .viewer_folders()
            .iter()
            .filter(|folder| is_wanted(folder.id)),
    )
    .chunks(32)
    {
        let analysed = options.map(batch, |folder| {
            viewer::analyse(folder, &targets, options, settings)
        });
        analysed
            .into_iter()
            .for_each(|analysed| gathered.add(analysed.map(|analysis| (analysis, Vec::new()))));
    }
    for path in tables {
        let outcome = gathered
            .builders
            .iter_mut()
            .try_for_each(|builder| builder.add_counters(path));
        gathered.note(outcome);
    }
    if let Some(refusal) = gathered.refusal.filter(|_| !gathered.used) {
        return Err(refusal);
    }
    let finished = gathered
        .builders
        .into_iter()
        .map(|builder| builder.finish(options.disassembler()));
    let mut finished = finished.collect::<Result<Vec<_>, _>>()?.into_iter();
    Ok(std::array::from_fn(|_| {
        finished.next().expect("there is one for each builder")
    }))
}

/// Reports in the making.
struct Gathered<'a, R, const N: usize> {
    builders: [ReportBuilder<'a, Rides<R>>; N],
    /// Whether any file could be used, and why the first that could not was refused.
    used: bool,
    refusal: Option<ReportError>,
}

impl<R, const N: usize> Gathered<'_, R, N> {
    fn add(&mut self, analysed: Result<(DispatchAnalysis, Rides<R>), impl Into<ReportError>>) {
        let outcome = analysed.map(|(analysis, mut rides)| {
            let analysis = Rc::new(analysis);
            self.builders
                .iter_mut()
                .for_each(|builder| builder.add(analysis.clone(), std::mem::take(&mut rides)));
        });
        self.note(outcome);
    }

    fn note(&mut self, outcome: Result<(), impl Into<ReportError>>) {
        match outcome.map_err(Into::into) {
            Ok(()) => self.used = true,
            Err(error) => {
                self.builders
                    .iter_mut()
                    .for_each(|builder| builder.warnings.add(error.to_string()));
                self.refusal.get_or_insert(error);
            }
        }
    }
}

/// The files with rocprofv3's name for counter results, and any other CSV file that the user named.
fn counter_files(capture: &Capture) -> Vec<&PathBuf> {
    let is_table = |path: &&PathBuf| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let is_known = name.ends_with(wavetap_capture::rocprof_csv::AGENTS_SUFFIX)
            || name.starts_with("stats_");
        name.ends_with(COUNTERS_SUFFIX)
            || name.ends_with(".csv") && !is_known && capture.paths().contains(path)
    };
    capture.other_files().iter().filter(is_table).collect()
}

/// Adds what went wrong while recording.
fn recording_warnings(capture: &Capture, warnings: &mut Warnings) {
    for path in capture
        .other_files()
        .iter()
        .filter(|path| path.ends_with(Sidecar::FILE_NAME))
    {
        match Sidecar::read(path.parent().unwrap_or(Path::new(""))) {
            Ok(sidecar) => sidecar
                .into_iter()
                .flat_map(|sidecar| sidecar.warnings)
                .for_each(|text| warnings.add(text)),
            Err(error) => warnings.add(error.to_string()),
        }
    }
}

/// The rank of the process whose files start with `prefix`.
fn rank_of(prefix: &Path, warnings: &mut Warnings) -> Option<u32> {
    Process::read(prefix)
        .map_err(|error| warnings.add(error.to_string()))
        .ok()??
        .rank
}

/// Whether the instruction leaves no token in a trace.
fn is_silent(instruction: &Instruction) -> bool {
    matches!(instruction.class(), Class::Skip | Class::Unknown)
}

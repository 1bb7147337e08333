//! The entry point: [`Analysis`].

use super::counters::Counters;
use super::diff::Diff;
use super::error::{NoMatch, ReportError};
use super::model::{Dispatch, KernelCounters, Report};
use super::query::{Query, Selection};
use super::traces::{Choice, TraceAnalysis, TraceSources};
use crate::Warnings;
use crate::capture::{Capture, TracedDispatch};
use crate::decode::Options;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wavetap_capture::rocprof_csv::COUNTERS_SUFFIX;
use wavetap_capture::sidecar::Sidecar;

/// A run's measurements, summed by kernel, from which reports, pages and comparisons are made.
///
/// [`new`](Self::new) reads every selected dispatch once, because a kernel's cost and its typical dispatch are known
/// only after all have been seen. It keeps the sums of each kernel, but the per-instruction tables of only a few
/// dispatches, so that memory depends on the threads and the code and not on the length of the run. A query that needs
/// other tables decodes just those dispatches again, which is why the analysis borrows the run.
pub struct Analysis<'a> {
    options: &'a Options,
    selection: Selection,
    simulated: bool,
    warnings: Warnings,
    traces: TraceAnalysis<'a>,
    counters: Vec<KernelCounters>,
}

/// How the reading of a run's files went. One bad file must not cost the user the others, so it is only a warning.
#[derive(Default)]
struct Reading {
    warnings: Warnings,
    any_usable: bool,
    first_error: Option<ReportError>,
}

impl Reading {
    /// The contents of a usable file, or `None` after a warning.
    fn accept<T>(&mut self, read: Result<T, ReportError>) -> Option<T> {
        match read {
            Ok(contents) => {
                self.any_usable = true;
                Some(contents)
            }
            Err(error) => {
                self.warnings.add(error.to_string());
                self.first_error.get_or_insert(error);
                None
            }
        }
    }

    /// The warnings, or the first error if no file was usable.
    fn finish(self) -> Result<Warnings, ReportError> {
        match self.first_error {
            Some(error) if !self.any_usable => Err(error),
            _ => Ok(self.warnings),
        }
    }
}

impl<'a> Analysis<'a> {
    /// The analysis of the selected dispatches. A file that cannot be used is a warning, unless none can.
    pub fn new(
        capture: &'a Capture,
        options: &'a Options,
        selection: Selection,
    ) -> Result<Self, ReportError> {
        let counter_files = counter_files(capture);
        if counter_files.is_empty() && capture.viewer_folders().is_empty() {
            capture.traced()?;
        }
        let mut reading = Reading::default();
        let mut simulated = false;
        recording_warnings(capture, &mut reading.warnings);

        let sources = TraceSources::new(capture, options, &selection);
        let mut traces = TraceAnalysis::new(sources.clone());
        for (index, analysed) in sources.analyse_all() {
            let Some(dispatch) = reading.accept(analysed) else {
                continue;
            };
            // A trace names its kernel only through the code that its waves ran, so this cannot be asked earlier.
            let kernel = dispatch.kernel();
            if selection.wants(dispatch.id, dispatch.rank, kernel.as_deref()) {
                simulated |= dispatch.simulated;
                reading.warnings.merge(dispatch.warnings.clone());
                traces.add(index, dispatch);
            } else {
                traces.unselected_kernels.extend(kernel);
            }
        }

        let mut counters = Counters::default();
        for path in counter_files {
            let read = Sidecar::read(path.parent().unwrap_or(Path::new(""))).and_then(|sidecar| {
                simulated |= sidecar.is_some_and(|sidecar| sidecar.simulated);
                counters.read(path, &selection, &mut reading.warnings)
            });
            reading.accept(read.map_err(ReportError::from));
        }

        let analysis = Self {
            options,
            selection,
            simulated,
            warnings: reading.finish()?,
            traces,
            counters: counters.finish(),
        };
        if analysis.is_empty() && !analysis.selection.is_everything() {
            return Err(analysis.why_no_trace().into());
        }
        Ok(analysis)
    }

    /// The report that answers `query`: the costliest kernels and, in detail, a few dispatches. The query can ask for
    /// a listing, a loop, an instruction or one wave.
    pub fn report(&self, query: &Query) -> Result<Report, ReportError> {
        if query.needs_trace() && self.traces.count() == 0 {
            return Err(self.why_no_trace().into());
        }
        // A reader of a few dispatches wants to see each. Of many, one stands for each kernel.
        let choice = if self.traces.count() <= query.dispatches {
            Choice::Every
        } else {
            Choice::Typical
        };
        let mut report = self.report_on_all_kernels(query, choice)?;
        report.keep_kernels(query.top);
        Ok(report)
    }

    /// The changes from this run to `after`, in every kernel's time and in the loops and waits of the 64 costliest.
    pub fn diff(&self, after: &Analysis<'_>) -> Result<Diff, ReportError> {
        let query = Query {
            top: 256,
            dispatches: 64,
            ..Query::default()
        };
        let before = self.report_on_all_kernels(&query, Choice::Typical)?;
        let after = after.report_on_all_kernels(&query, Choice::Typical)?;
        Ok(Diff::between(&before, &after))
    }

    /// The raw traces behind a dispatch of one of this analysis's reports. A viewer folder has none.
    pub(crate) fn raw_traces(&self, dispatch: &Dispatch) -> Option<&'a TracedDispatch> {
        self.traces.sources.raw(dispatch.index)
    }

    pub(crate) fn options(&self) -> &'a Options {
        self.options
    }

    fn report_on_all_kernels(&self, query: &Query, choice: Choice) -> Result<Report, ReportError> {
        let traced = self
            .traces
            .report(query, choice, self.options.disassembler())?;
        Ok(Report {
            version: 1,
            simulated: self.simulated,
            warnings: self.warnings.clone(),
            dispatch_count: self.traces.count() as u64,
            kernels: traced.kernels,
            dispatches: traced.dispatches,
            counters: self.counters.clone(),
            omitted: BTreeMap::new(),
        })
    }

    fn is_empty(&self) -> bool {
        self.traces.count() == 0 && self.counters.is_empty()
    }

    /// The reason why the analysis has no traced dispatch.
    fn why_no_trace(&self) -> NoMatch {
        let others = &self.traces.unselected_kernels;
        if self.selection.is_everything() {
            NoMatch::Trace
        } else if others.is_empty() {
            NoMatch::Dispatch(self.selection.clone())
        } else {
            NoMatch::Kernel(self.selection.clone(), others.iter().cloned().collect())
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

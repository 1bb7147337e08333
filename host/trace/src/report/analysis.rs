//! The entry point: [`Analysis`].

use super::counters::{CounterAnalysis, Counters, UserMetrics};
use super::diff::{Diff, DiffQuery, Side};
use super::error::{NoMatch, ReportError};
use super::model::{Dispatch, Report, Timeline};
use super::query::{Query, Selection};
use super::samples::SampleAnalysis;
use super::timing::{Timing, TimingReader};
use super::traces::{Choice, TraceAnalysis, TraceSources};
use super::verdicts;
use crate::Warnings;
use crate::capture::{Capture, TracedDispatch};
use crate::decode::Options;
use std::collections::BTreeMap;
use wavetap_capture::run::Run;
use wavetap_host::diagnostic::{Diagnostic, Warning};

/// A run's measurements, summed by kernel, from which reports, pages and comparisons are made.
///
/// [`new`](Self::new) reads every selected dispatch once, because a kernel's cost and its typical dispatch are known
/// only after all have been seen. It keeps the sums of each kernel, but the per-instruction tables of only a few
/// dispatches, so that memory depends on the threads and the code and not on the length of the run. A query that needs
/// other tables decodes just those dispatches again, which is why the analysis borrows the run.
pub struct Analysis<'a> {
    capture: &'a Capture,
    run: &'a Run,
    options: &'a Options,
    selection: Selection,
    simulated: bool,
    has_unusable_files: bool,
    warnings: Warnings,
    traces: TraceAnalysis<'a>,
    counters: CounterAnalysis<'a>,
    timing: Timing,
    samples: SampleAnalysis<'a>,
}

/// The outcome of reading a run's files. One bad file must not cost the user the others, so it is only a warning.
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
                self.refuse(error);
                None
            }
        }
    }

    fn refuse(&mut self, error: ReportError) {
        self.warnings.push(Warning {
            code: error.code(),
            message: error.to_string(),
        });
        self.first_error.get_or_insert(error);
    }

    /// Adds the selected rows of the run's table of dispatches to `counters` and `samples`, and returns their times.
    fn read_dispatches<'a>(
        &mut self,
        run: &'a Run,
        selection: &Selection,
        counters: &mut Counters<'a>,
        samples: &mut SampleAnalysis<'a>,
    ) -> Timing {
        let mut timing = TimingReader::default();
        for outcome in timing.begin(run, selection, &mut self.warnings) {
            self.accept(outcome.map_err(ReportError::from));
        }
        let mut dispatches = run.dispatches();
        for dispatch in &mut dispatches {
            match dispatch {
                Ok(dispatch) => {
                    counters.add(&dispatch, selection);
                    timing.add(&dispatch, selection);
                    samples.add_dispatch(&dispatch);
                }
                Err(error) => self.refuse(error.into()),
            }
        }
        self.any_usable |= dispatches.usable_files > 0;
        for warning in dispatches.warnings {
            self.warnings.push(warning);
        }
        if let Some(warning) = counters.partly_undefined() {
            self.warnings.push(warning);
        }
        timing.finish(&mut self.warnings)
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
    /// The analysis of the selected dispatches of the capture's [run](Capture::run). A file that cannot be used is a warning, unless none can.
    pub fn new(
        capture: &'a Capture,
        options: &'a Options,
        selection: Selection,
    ) -> Result<Self, ReportError> {
        let run = capture.run();
        let mut reading = Reading::default();
        let mut simulated = run.passes().any(|pass| pass.simulated);
        for warning in capture.warnings() {
            reading.warnings.push(warning);
        }

        let mut samples = SampleAnalysis::new(run, options, &selection);
        let sources = TraceSources::new(run, options);
        let mut traces = TraceAnalysis::new(sources.clone());
        sources.analyse_all(&selection, &mut |source, analysed| {
            let Some(dispatch) = reading.accept(analysed) else {
                return;
            };
            // A trace names its kernel only through the code that its waves ran, so this cannot be asked earlier.
            let kernel = dispatch.kernel();
            if selection.wants(dispatch.id, dispatch.rank, kernel.as_deref()) {
                simulated |= dispatch.simulated;
                reading.warnings.merge(dispatch.warnings.clone());
                samples.add_trace(&dispatch);
                traces.add(source, dispatch);
            } else {
                traces.unselected_kernels.extend(kernel);
            }
        });

        let mut counters = Counters::default();
        let timing = reading.read_dispatches(run, &selection, &mut counters, &mut samples);
        for outcome in samples.read(&selection, &mut reading.warnings) {
            reading.accept(outcome.map_err(ReportError::from));
        }
        traces
            .unselected_kernels
            .append(&mut samples.unselected_kernels);
        traces.order_by(|kernel, first_dispatch| {
            timing.total_of(kernel.name.as_deref(), &kernel.shape, Some(first_dispatch))
        });
        if !reading.any_usable
            && reading.first_error.is_none()
            && run.traced.is_empty()
            && run.viewer_folders.is_empty()
        {
            capture.traced()?;
        }

        let counters = CounterAnalysis::new(counters, options.families(), &mut reading.warnings);
        let memory_loads = verdicts::memory_loads(&timing, &counters.kernels);
        traces.set_memory_loads(|kernel, first_dispatch| {
            let name = kernel.name.as_deref();
            let place = timing.place_of(name, &kernel.shape, Some(first_dispatch))?;
            memory_loads.get(&place).copied()
        });

        let analysis = Self {
            capture,
            run,
            options,
            selection,
            simulated,
            has_unusable_files: reading.first_error.is_some(),
            warnings: reading.finish()?,
            traces,
            counters,
            timing,
            samples,
        };
        if analysis.is_empty() && !analysis.selection.is_everything() {
            return Err(analysis.why_no_trace().into());
        }
        Ok(analysis)
    }

    /// The same analysis, in whose reports each kernel with counters also has the user's metrics.
    pub fn with_metrics(mut self, wanted: &UserMetrics) -> Result<Self, ReportError> {
        self.counters.add_user_metrics(wanted, &mut self.warnings)?;
        Ok(self)
    }

    /// The report that answers `query`: the costliest kernels and, in detail, a few dispatches. The query can ask for
    /// a listing, a loop, an instruction or one wave.
    pub fn report(&self, query: &Query) -> Result<Report, ReportError> {
        self.report_of_kernels(query, query.top)
    }

    /// The same with at most `kernels` kernels in each list of them, however long the other rankings are.
    pub(crate) fn report_of_kernels(
        &self,
        query: &Query,
        kernels: usize,
    ) -> Result<Report, ReportError> {
        if query.needs_trace() && self.traces.count() == 0 && !self.samples_answer(query) {
            return Err(self.why_no_trace().into());
        }
        // A reader of a few dispatches wants to see each. Of many, one stands for each kernel.
        let choice = if self.traces.count() <= query.dispatches {
            Choice::Every
        } else {
            Choice::Typical
        };
        let mut report = self.report_on_all_kernels(query, choice)?;
        report.keep_kernels(kernels);
        Ok(report)
    }

    /// The changes from this run to `after`, in every kernel's time and in the loops and waits of the 64 costliest.
    pub fn diff(&self, after: &Analysis<'_>) -> Result<Diff, ReportError> {
        self.diff_with(after, &DiffQuery::default())
    }

    /// The same, as `query` asks for it: against a limit, or with listings.
    pub fn diff_with(&self, after: &Analysis<'_>, query: &DiffQuery) -> Result<Diff, ReportError> {
        let sides = [self.side(query)?, after.side(query)?];
        Ok(Diff::between(&sides, query))
    }

    fn side(&self, query: &DiffQuery) -> Result<Side, ReportError> {
        Ok(Side {
            report: self.report_on_all_kernels(&query.for_report(), Choice::Typical)?,
            has_unusable_files: self.has_unusable_files,
        })
    }

    /// The selected kernels over time. It reads the run's dispatches again.
    pub fn timeline(&self) -> Timeline {
        self.timing.timeline(self.run, &self.selection)
    }

    /// The raw traces behind a dispatch of one of this analysis's reports. A viewer folder has none.
    pub(crate) fn raw_traces(&self, dispatch: &Dispatch) -> Option<&TracedDispatch> {
        self.traces.sources.raw(dispatch.index)
    }

    pub(crate) fn capture(&self) -> &'a Capture {
        self.capture
    }

    pub(crate) fn options(&self) -> &'a Options {
        self.options
    }

    fn report_on_all_kernels(&self, query: &Query, choice: Choice) -> Result<Report, ReportError> {
        let disassembler = self.options.disassembler();
        let unfocused = Query {
            focus: None,
            ..*query
        };
        let (traced, sampled) = if self.samples_answer(query) {
            let sampled = self.samples.report(query);
            sampled.check_answers(query)?;
            (
                self.traces.report(&unfocused, choice, disassembler)?,
                sampled,
            )
        } else {
            let traced = self.traces.report(query, choice, disassembler)?;
            (traced, self.samples.report(&unfocused))
        };
        let mut warnings = self.warnings.clone();
        warnings.merge(traced.warnings);
        warnings.merge(sampled.warnings);
        let mut report = Report {
            version: 1,
            simulated: self.simulated,
            warnings,
            run: self.run.id.clone(),
            dispatch_count: self.traces.count() as u64,
            timing: self.timing.kernels.clone(),
            timing_total: self.timing.total,
            ranges: self.timing.ranges.clone(),
            kernels: traced.kernels,
            dispatches: traced.dispatches,
            counters: self.counters.kernels.clone(),
            samples: sampled.kernels,
            samples_total: sampled.totals,
            omitted: BTreeMap::new(),
        };
        if sampled.omitted > 0 {
            report.omitted.insert("samples", sampled.omitted);
        }
        self.timing.link(&mut report);
        verdicts::join(&mut report);
        Ok(report)
    }

    /// Whether a question about some code goes to the PC samples, for want of a trace.
    fn samples_answer(&self, query: &Query) -> bool {
        self.traces.count() == 0 && query.wave.is_none() && !self.samples.is_empty()
    }

    fn is_empty(&self) -> bool {
        self.traces.count() == 0
            && self.counters.kernels.is_empty()
            && self.timing.is_empty()
            && self.samples.is_empty()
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

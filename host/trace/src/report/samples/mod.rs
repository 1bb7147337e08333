//! The analysis of PC samples.
//!
//! 1. [`tally`] counts each file's samples by kernel and instruction, with the kernels that [`names`] knows.
//! 2. [`program`] puts a kernel's instructions in order, and finds its loops and what each wait needs.
//! 3. [`describe`] ranks them, with the error bars of [`counts`]. [`typical`] compares them with a trace.
//!
//! A sample's **kernel** is that of its dispatch, if the run has a table of those, and else the function around its
//! address. Launches of one kernel on different grids count together.
//!
//! The hardware's **reasons** become the causes of a trace's report:
//!
//! | Reason | Cause |
//! |---|---|
//! | `WAITCNT` | That of the access which the wait needs, by the code; at `s_endpgm`, wave end |
//! | `BARRIER_WAIT` | Barrier |
//! | `ARBITER_NOT_WIN`, `ARBITER_WIN_EX_STALL` | Pipe stall |
//! | `ALU_DEPENDENCY`; `INTERNAL_INSTRUCTION` at `s_nop` | Dependency |
//! | `NO_INSTRUCTION_AVAILABLE` | Instruction fetch |
//! | Any other | Other |
//!
//! Memory grows with the sampled code, and by 16 bytes each time that the kernel changes from one dispatch to the next.
//! It does not grow with the number of samples.

mod counts;
mod describe;
mod export;
mod names;
mod program;
mod tally;
mod typical;

pub use export::write_sample_tables;

use super::identity::{RowKey, Variants};
use super::model::{KernelSamples, SampleTotals};
use super::sources::Sources;
use super::traces::DispatchAnalysis;
use super::{AnalysisWarning, NoMatch, Query, ReportError, Selection};
use crate::Warnings;
use crate::decode::Options;
use counts::Counts;
use names::DispatchNames;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use tally::{Profile, ProfileKey, SampleSource};
use typical::TracedWaits;
use wavetap_capture::run::{Run, RunDispatch};
use wavetap_capture::source::SourceFiles;
use wavetap_core::sampling::Method;
use wavetap_host::input::InputError;

/// The PC samples of an analysis.
pub(super) struct SampleAnalysis<'a> {
    options: &'a Options,
    sources: Vec<SampleSource<'a>>,
    names: DispatchNames<'a>,
    traced: TracedWaits,
    profiles: BTreeMap<ProfileKey, Profile>,
    totals: Option<SampleTotals>,
    /// The names of sampled kernels that the selection left out, to offer if it holds nothing.
    pub(super) unselected_kernels: BTreeSet<String>,
}

/// The part of a report that comes from PC samples.
#[derive(Default)]
pub(super) struct SampleReport {
    pub(super) kernels: Vec<KernelSamples>,
    /// The number of kernels that were left out.
    pub(super) omitted: u64,
    pub(super) totals: Option<SampleTotals>,
    /// The warnings about the code and the source text that the kernels quote.
    pub(super) warnings: Warnings,
}

impl<'a> SampleAnalysis<'a> {
    /// Finds the run's files of samples. They are [read](Self::read) once its traces and dispatches have been added.
    pub(super) fn new(run: &'a Run, options: &'a Options, selection: &Selection) -> Self {
        let sources = SampleSource::all_of(run, options, selection);
        Self {
            options,
            names: DispatchNames::new(sources.iter().filter_map(|source| source.process)),
            sources,
            traced: TracedWaits::default(),
            profiles: BTreeMap::new(),
            totals: None,
            unselected_kernels: BTreeSet::new(),
        }
    }

    pub(super) fn add_trace(&mut self, dispatch: &DispatchAnalysis) {
        if !self.sources.is_empty() {
            self.traced.add(dispatch);
        }
    }

    pub(super) fn add_dispatch(&mut self, dispatch: &RunDispatch<'a>) {
        self.names.add(dispatch);
    }

    /// Counts the samples, and returns the outcome for each file.
    pub(super) fn read(
        &mut self,
        selection: &Selection,
        warnings: &mut Warnings,
    ) -> Vec<Result<(), InputError>> {
        let names = std::mem::take(&mut self.names);
        let mut outcomes = Vec::new();
        for source in std::mem::take(&mut self.sources) {
            let tally = tally::read(&source, &names, self.options.families(), selection);
            outcomes.push(tally.map(|tally| self.add(tally, warnings)));
        }
        if let Some(lost @ 1..) = self.totals.and_then(|totals| totals.lost) {
            warnings.push(AnalysisWarning::SamplesLost(lost));
        }
        outcomes
    }

    fn add(&mut self, tally: tally::FileTally, warnings: &mut Warnings) {
        let sum = |ours: Option<u64>, theirs: Option<u64>| {
            ours.into_iter().chain(theirs).reduce(u64::saturating_add)
        };
        let totals = self.totals.get_or_insert_default();
        totals.lost = sum(totals.lost, tally.legend.lost);
        totals.invalid = sum(totals.invalid, tally.legend.invalid);
        for (key, profile) in tally.profiles {
            totals.count += profile.total.count;
            match self.profiles.get_mut(&key) {
                Some(known) => known.merge(profile),
                None => drop(self.profiles.insert(key, profile)),
            }
        }
        self.unselected_kernels.extend(tally.unselected_kernels);
        for warning in tally.legend.warnings {
            warnings.push(warning);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.profiles.is_empty()
    }

    /// The kernels with most samples, among those that have what `query` asks for.
    pub(super) fn report(&self, query: &Query) -> SampleReport {
        let rows = Vec::from_iter(self.profiles.keys().map(ProfileKey::row));
        let variants = Variants::new(rows.iter());
        let mut by_method = BTreeMap::<Method, Counts>::new();
        for (key, profile) in &self.profiles {
            by_method
                .entry(key.method)
                .or_default()
                .merge(&profile.total);
        }
        let mut ranked: Vec<(&RowKey, _)> = rows.iter().zip(&self.profiles).collect();
        ranked.sort_by_key(|(_, (_, profile))| Reverse(profile.total.count));

        let mut report = SampleReport {
            totals: self.totals,
            ..SampleReport::default()
        };
        for (row, (key, profile)) in ranked {
            if report.kernels.len() == query.top {
                report.omitted += u64::from(query.focus.is_none());
                continue;
            }
            let files = |audience| SourceFiles::new(profile.source_places.clone(), audience);
            let view = describe::View {
                key,
                profile,
                program: program::Program::of(profile, key.method, self.options),
                variant: variants.of(row),
                sources: query
                    .source_for
                    .map(files)
                    .map(Sources::new)
                    .unwrap_or_default(),
            };
            report
                .kernels
                .extend(view.describe(&by_method[&key.method], &self.traced, query));
            for warning in view.sources.into_warnings() {
                report.warnings.push(warning);
            }
        }
        report
    }
}

impl SampleReport {
    /// Fails if `query` is about code that no sampled kernel has.
    pub(super) fn check_answers(&self, query: &Query) -> Result<(), ReportError> {
        match query.focus {
            Some(focus) if self.kernels.is_empty() => Err(NoMatch::SampledCode(focus).into()),
            _ => Ok(()),
        }
    }
}

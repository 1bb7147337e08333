//! Where a run's traced dispatches come from, so that any of them can be analysed, and analysed again.

use super::chip::ChipFacts;
use super::dispatch::DispatchAnalysis;
use super::pass::PassOptions;
use crate::capture::{TracedDispatch, ViewerFolder};
use crate::decode::Options;
use crate::report::sources::Sources;
use crate::report::{ReportError, Selection, viewer};
use std::sync::Arc;
use wavetap_capture::run::Run;
use wavetap_capture::source::{Audience, SourceFiles, SourcePlaces};
use wavetap_host::agent::Agent;

#[derive(Clone, Copy)]
enum TraceSource<'a> {
    Raw(&'a TracedDispatch),
    Viewer(&'a ViewerFolder),
}

/// The traced dispatches that a selection can hold. An index names one of them.
#[derive(Clone)]
pub(in crate::report) struct TraceSources<'a> {
    sources: Arc<[TraceSource<'a>]>,
    run: &'a Run,
    options: &'a Options,
}

impl<'a> TraceSources<'a> {
    pub(in crate::report) fn new(
        run: &'a Run,
        options: &'a Options,
        selection: &Selection,
    ) -> Self {
        let mut sources = Vec::new();
        for dispatch in &run.traced {
            if selection.wants_number(dispatch.id) {
                sources.push(TraceSource::Raw(dispatch));
            }
        }
        for folder in &run.viewer_folders {
            if selection.wants_number(folder.id) && !folder.has_only_samples() {
                sources.push(TraceSource::Viewer(folder));
            }
        }
        Self {
            sources: sources.into(),
            run,
            options,
        }
    }

    /// Each dispatch's index and analysis, in order. Only one for each thread is made ahead of the caller.
    pub(in crate::report) fn analyse_all(
        &self,
    ) -> impl Iterator<Item = (usize, Result<DispatchAnalysis, ReportError>)> {
        let batches = self.sources.chunks(self.options.threads());
        batches
            .flat_map(|batch| {
                self.options.map(batch, |source| {
                    self.analyse_source(*source, PassOptions::default())
                })
            })
            .enumerate()
    }

    pub(super) fn analyse(
        &self,
        index: usize,
        pass: PassOptions,
    ) -> Result<DispatchAnalysis, ReportError> {
        self.analyse_source(self.sources[index], pass)
    }

    fn analyse_source(
        &self,
        source: TraceSource<'_>,
        pass: PassOptions,
    ) -> Result<DispatchAnalysis, ReportError> {
        let (mut analysis, listed) = match source {
            TraceSource::Raw(dispatch) => {
                let decoded = DispatchAnalysis::decode(dispatch, self.options, pass)?;
                let analysis = viewer::with_listed_code(decoded, dispatch, self.options, pass);
                (analysis, self.gpus_around(dispatch))
            }
            TraceSource::Viewer(folder) => {
                let analysis = viewer::analyse(folder, self.options, pass)?;
                (analysis, &folder.gpus[..])
            }
        };
        analysis.chip = ChipFacts::of(&analysis, listed, self.options.families());
        Ok(analysis)
    }

    /// The GPUs that the process of `dispatch` lists, or else another process of the run.
    fn gpus_around(&self, dispatch: &TracedDispatch) -> &'a [Agent] {
        let processes = self.run.processes.iter();
        let listing = processes.filter(|process| !process.gpus().is_empty());
        let nearest = listing.min_by_key(|process| process.name != dispatch.process);
        nearest.map_or(&[], |process| process.gpus())
    }

    /// The source text of a dispatch that `audience` may see. Without an audience there is none.
    pub(super) fn source_text(&self, index: usize, audience: Option<Audience>) -> Sources {
        let Some(audience) = audience else {
            return Sources::default();
        };
        let mappings = self.options.source_paths();
        let places = match self.sources[index] {
            TraceSource::Raw(dispatch) => SourcePlaces::of_traces(dispatch, mappings),
            TraceSource::Viewer(folder) => SourcePlaces::of_viewer_folder(folder, mappings),
        };
        Sources::new(SourceFiles::new(places, audience))
    }

    pub(in crate::report) fn raw(&self, index: usize) -> Option<&'a TracedDispatch> {
        match self.sources[index] {
            TraceSource::Raw(dispatch) => Some(dispatch),
            TraceSource::Viewer(_) => None,
        }
    }
}

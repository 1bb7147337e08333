//! Where a run's traced dispatches come from, so that any of them can be analysed, and analysed again.

use super::chip::ChipFacts;
use super::dispatch::DispatchAnalysis;
use super::pass::PassOptions;
use crate::capture::{TracedDispatch, ViewerFolder};
use crate::decode::Options;
use crate::launches::Launches;
use crate::report::sources::Sources;
use crate::report::{AnalysisWarning, ReportError, Selection, viewer};
use std::borrow::Cow;
use std::collections::HashMap;
use wavetap_capture::run::Run;
use wavetap_capture::source::{Audience, SourceFiles, SourcePlaces};
use wavetap_host::agent::Agent;

/// The place of one traced dispatch.
#[derive(Clone)]
pub(in crate::report) enum TraceSource<'a> {
    /// Raw traces, or one of several launches in them.
    Raw(Box<Cow<'a, TracedDispatch>>),
    Viewer(&'a ViewerFolder),
}

type Analysed = Result<DispatchAnalysis, ReportError>;

/// The traced dispatches of an analysis. An index names one of those that were kept.
#[derive(Clone)]
pub(in crate::report) struct TraceSources<'a> {
    kept: Vec<TraceSource<'a>>,
    run: &'a Run,
    options: &'a Options,
    /// The GPUs of each process that lists any, and those of the first.
    gpus: HashMap<&'a str, &'a [Agent]>,
    first_gpus: &'a [Agent],
}

impl<'a> TraceSources<'a> {
    pub(in crate::report) fn new(run: &'a Run, options: &'a Options) -> Self {
        let listed = run.processes.iter().map(|it| (it.name.as_str(), it.gpus()));
        let mut listed = listed.filter(|(_, gpus)| !gpus.is_empty());
        Self {
            gpus: listed.clone().rev().collect(),
            first_gpus: listed.next().map_or(&[], |(_, gpus)| gpus),
            kept: Vec::new(),
            run,
            options,
        }
    }

    /// Keeps `source`, and gives its index.
    pub(super) fn keep(&mut self, source: TraceSource<'a>) -> usize {
        self.kept.push(source);
        self.kept.len() - 1
    }

    /// Gives `take` each dispatch that `selection` can hold, in order. Only one for each thread is made ahead of it.
    pub(in crate::report) fn analyse_all(
        &self,
        selection: &Selection,
        take: &mut dyn FnMut(TraceSource<'a>, Analysed),
    ) {
        let mut sources = Vec::new();
        for dispatch in &self.run.traced {
            let mut ids = dispatch.later_launches.iter().map(|it| it.dispatch_id);
            let has_number =
                selection.wants_number(dispatch.id) || ids.any(|id| selection.wants_number(id));
            if has_number && selection.wants_rank(dispatch.rank) {
                sources.push(TraceSource::Raw(Box::new(Cow::Borrowed(dispatch))));
            }
        }
        for folder in &self.run.viewer_folders {
            if selection.wants_number(folder.id) && !folder.has_only_samples() {
                sources.push(TraceSource::Viewer(folder));
            }
        }

        for (source, analysed) in self.analyse_each(&sources) {
            let Some(launches) = self.launches_in(source, &analysed) else {
                take(source.clone(), analysed);
                continue;
            };
            let parts = launches.dispatches.into_iter();
            let parts = Vec::from_iter(parts.map(|it| TraceSource::Raw(Box::new(Cow::Owned(it)))));
            for (part, mut analysed) in self.analyse_each(&parts) {
                if let (Ok(analysis), left_out @ 1..) = (&mut analysed, launches.left_out) {
                    analysis
                        .warnings
                        .push(AnalysisWarning::TooManyLaunches(left_out));
                }
                take(part.clone(), analysed);
            }
        }
    }

    fn analyse_each<'s>(
        &'s self,
        sources: &'s [TraceSource<'a>],
    ) -> impl Iterator<Item = (&'s TraceSource<'a>, Analysed)> {
        let batches = sources.chunks(self.options.threads());
        let analysed = batches.flat_map(|batch| {
            let threads = self.options.threads().div_ceil(batch.len());
            self.options.map(batch, |source| {
                self.analyse_source(source, PassOptions::default(), threads)
            })
        });
        sources.iter().zip(analysed)
    }

    /// The launches that the analysis of `source` has mixed, if it has.
    fn launches_in(&self, source: &TraceSource<'_>, analysed: &Analysed) -> Option<Launches> {
        let (TraceSource::Raw(dispatch), Ok(analysis)) = (source, analysed) else {
            return None;
        };
        let is_mixed = analysis.has_several_kernels || !dispatch.later_launches.is_empty();
        is_mixed.then(|| Launches::of(dispatch, self.options))?
    }

    pub(super) fn analyse(&self, index: usize, pass: PassOptions) -> Analysed {
        self.analyse_source(&self.kept[index], pass, self.options.threads())
    }

    fn analyse_source(
        &self,
        source: &TraceSource<'_>,
        pass: PassOptions,
        threads: usize,
    ) -> Analysed {
        let (mut analysis, listed) = match source {
            TraceSource::Raw(dispatch) => {
                let decoded = DispatchAnalysis::decode(dispatch, self.options, pass, threads)?;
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
        let own = self.gpus.get(dispatch.process.as_str());
        own.copied().unwrap_or(self.first_gpus)
    }

    /// The source text of a dispatch that `audience` may see. Without an audience there is none.
    pub(super) fn source_text(&self, index: usize, audience: Option<Audience>) -> Sources {
        let Some(audience) = audience else {
            return Sources::default();
        };
        let mappings = self.options.source_paths();
        let places = match &self.kept[index] {
            TraceSource::Raw(dispatch) => SourcePlaces::of_traces(dispatch, mappings),
            TraceSource::Viewer(folder) => SourcePlaces::of_viewer_folder(folder, mappings),
        };
        Sources::new(SourceFiles::new(places, audience))
    }

    pub(in crate::report) fn raw(&self, index: usize) -> Option<&TracedDispatch> {
        match &self.kept[index] {
            TraceSource::Raw(dispatch) => Some(dispatch),
            TraceSource::Viewer(_) => None,
        }
    }
}

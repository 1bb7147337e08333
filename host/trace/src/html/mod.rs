//! A report as one web page that needs nothing else: no network, and no other file.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_trace::report::{Analysis, Selection};
//! use wavetap_trace::{capture::Capture, decode::Options, html::Page};
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! let options = Options::new(&Families::linked());
//! let analysis = Analysis::new(&capture, &options, Selection::default())?;
//! Page::new(&analysis, None)?.write(&mut std::fs::File::create("report.html")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Limits
//!
//! A page stays under 32 MB, however long the traces. It says what it left out, and its figures and overview always
//! cover everything.
//!
//! | Part | In a page | For one dispatch | Past that |
//! |---|---|---|---|
//! | Dispatches in detail | 8 | | A typical one of each of the costliest kernels |
//! | Executed instructions | 6 MiB | 3 MiB, about 1.9 million | The first are kept; later waves are plain bars |
//! | Waves | 32,768 | 16,384 | The first are kept |
//! | Listing | 6 MiB | 3 MiB | The costliest rows are kept |
//!
//! Dispatches share a page's room equally. These limits also hold the timelines to under 150 MB of memory, beside what
//! a report with a listing takes.

mod budget;
mod document;
mod origin;
mod traces;

use crate::report::{
    Analysis, Cause, Disturbance, Kind, Pipe, Query, Report, ReportError, Resource,
};
use crate::{Hints, Warnings};
use budget::Budget;
use origin::Origin;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use traces::DispatchDetail;
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_capture::source::Audience;
use wavetap_decode::export::check_replaceable;

/// The least length of each ranking. A page has more room than a screen.
const TOP: usize = 40;

/// A page, ready to be written. Its size, and the memory that making it takes, do not grow with the traces.
#[derive(Debug)]
pub struct Page(Data);

/// The data that the page's script reads. `page/types.js` is its other half.
#[derive(Debug, Serialize)]
struct Data {
    version: u32,
    generator: &'static str,
    capture: Origin,
    names: Names,
    hints: Hints,
    report: Report,
    /// The details of each of the report's dispatches.
    details: Vec<DispatchDetail>,
}

/// The terminal's words for the report's keys.
#[derive(Debug, Serialize)]
struct Names {
    pipes: BTreeMap<Pipe, String>,
    causes: BTreeMap<Cause, String>,
    kinds: BTreeMap<Kind, String>,
    resources: BTreeMap<Resource, String>,
    disturbances: BTreeMap<Disturbance, String>,
}

impl Names {
    fn new(report: &Report) -> Self {
        fn of<T: Copy + Ord + ToString>(all: &[T]) -> BTreeMap<T, String> {
            all.iter().map(|one| (*one, one.to_string())).collect()
        }
        // A dispatch's row can have been cut from the report, so the dispatches are asked too.
        let mut disturbances = Vec::new();
        disturbances.extend(report.kernels.iter().flat_map(|row| &row.disturbed));
        disturbances.extend(report.counters.iter().flat_map(|row| &row.disturbed));
        disturbances.extend(report.dispatches.iter().flat_map(|one| &one.disturbed));
        Self {
            pipes: of(Pipe::ALL),
            causes: of(Cause::ALL),
            kinds: of(Kind::ALL),
            resources: of(Resource::ALL),
            disturbances: of::<Disturbance>(&disturbances),
        }
    }
}

impl Page {
    /// The page of `analysis`. Each ranking has 40 entries, or `top` if that is more.
    pub fn new(analysis: &Analysis<'_>, top: Option<usize>) -> Result<Self, ReportError> {
        Self::within(Budget::PAGE, analysis, top)
    }

    fn within(
        budget: Budget,
        analysis: &Analysis<'_>,
        top: Option<usize>,
    ) -> Result<Self, ReportError> {
        let query = Query {
            top: top.unwrap_or(0).max(TOP),
            always_lists: true,
            source_for: Some(Audience::Others),
            ..Query::default()
        };
        let mut report = analysis.report(&query)?;
        let each = budget.for_one_of(report.dispatches.len());
        let mut details = Vec::new();
        for dispatch in &mut report.dispatches {
            details.push(DispatchDetail::take_from(dispatch, analysis, each));
        }
        report.fit(budget::REPORT_BYTES);
        details.truncate(report.dispatches.len());
        Ok(Self(Data {
            version: 1,
            generator: concat!("wavetap ", env!("CARGO_PKG_VERSION")),
            capture: Origin::of(analysis.capture()),
            names: Names::new(&report),
            hints: Hints::default(),
            report,
            details,
        }))
    }

    /// The file for a page at `path`. An earlier page is replaced, and any other file is refused.
    pub fn create_file(path: &Path) -> Result<OutputFile, WriteError> {
        check_replaceable(path, "a page", document::is_page)?;
        OutputFile::create(path)
    }

    /// The same page, with a program's hints.
    #[must_use]
    pub fn with_hints(mut self, hints: Hints) -> Self {
        self.0.hints = hints;
        self
    }

    /// The page's warnings, for a program to add its remedies to.
    pub fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.0.report.warnings
    }

    /// The warnings that the page shows.
    pub fn warnings(&self) -> &Warnings {
        &self.0.report.warnings
    }

    /// Writes the HTML.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        document::write(out, &self.0, self.0.report.simulated)
    }
}

#[cfg(test)]
mod tests;

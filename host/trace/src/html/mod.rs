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
//! | Compute units over time | | 512 | The first are kept |
//! | Kernels | 200 | | The costliest are kept |
//! | Counter values and metrics | 3 MiB | | Those of the costliest kernels are kept |
//!
//! Dispatches share a page's room equally. These limits also hold the timelines to under 150 MB of memory, beside what
//! a report with a listing takes.

mod budget;
mod counters;
mod diff;
mod document;
mod origin;
mod traces;
mod words;

pub use diff::DiffPage;

use crate::report::{Analysis, Query, Report, ReportError, Timeline};
use crate::{Hints, Warnings};
use budget::Budget;
use counters::CounterDetail;
use origin::Origin;
use serde::Serialize;
use std::io::{self, Write};
use std::path::Path;
use traces::DispatchDetail;
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_capture::source::Audience;
use wavetap_decode::export::check_replaceable;
use words::{Labels, Names};

/// The least length of each ranking. A page has more room than a screen.
const TOP: usize = 40;
/// The least length of each list of kernels. A roofline of a sweep needs all of its points.
const KERNELS: usize = 200;

/// A page, ready to be written. Its size, and the memory that making it takes, do not grow with the traces.
#[derive(Debug)]
pub struct Page {
    data: Data,
    /// They are apart from the report, since a program can add to them until the page is written.
    warnings: Warnings,
}

/// All that a page embeds.
#[derive(Serialize)]
struct Contents<'a> {
    #[serde(flatten)]
    data: &'a Data,
    warnings: Vec<String>,
}

/// The data that the page's script reads. `page/types.js` is its other half.
#[derive(Debug, Serialize)]
struct Data {
    version: u32,
    generator: &'static str,
    capture: Origin,
    names: Names,
    labels: Labels,
    hints: Hints,
    report: Report,
    /// The details of each of the report's dispatches.
    details: Vec<DispatchDetail>,
    /// The details of each of the report's counted kernels.
    counter_details: Vec<CounterDetail>,
    launches: Timeline,
}

impl Page {
    /// The page of `analysis`. Each ranking has 40 entries and each list of kernels 200, or `top` if that is more.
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
        let mut report = analysis.report_of_kernels(&query, query.top.max(KERNELS))?;
        let each = budget.for_one_of(report.dispatches.len());
        let mut details = Vec::new();
        for dispatch in &mut report.dispatches {
            details.push(DispatchDetail::take_from(dispatch, analysis, each));
        }
        let mut counter_details = counters::take_from(&mut report.counters, budget.counter_bytes);
        report.fit(budget::REPORT_BYTES);
        details.truncate(report.dispatches.len());
        counter_details.truncate(report.counters.len());
        let warnings = std::mem::take(&mut report.warnings);
        let data = Data {
            version: 1,
            generator: concat!("wavetap ", env!("CARGO_PKG_VERSION")),
            capture: Origin::of(analysis.capture()),
            names: Names::new(&report),
            labels: Labels::new(&report),
            hints: Hints::default(),
            report,
            details,
            counter_details,
            launches: analysis.timeline(),
        };
        Ok(Self { data, warnings })
    }

    /// The file for a page at `path`. An earlier page is replaced, and any other file is refused.
    pub fn create_file(path: &Path) -> Result<OutputFile, WriteError> {
        check_replaceable(path, "a page", |start| document::REPORT.begins(start))?;
        OutputFile::create(path)
    }

    /// The same page, with a program's hints.
    #[must_use]
    pub fn with_hints(mut self, hints: Hints) -> Self {
        self.data.hints = hints;
        self
    }

    /// The page's warnings, for a program to add its remedies to.
    pub fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    /// The warnings that the page shows.
    pub fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    /// Writes the HTML.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let data = &self.data;
        let warnings = self.warnings.iter();
        let contents = Contents {
            data,
            warnings: Vec::from_iter(warnings.map(|text| data.capture.without_folders(text))),
        };
        document::write(out, &contents, data.report.simulated)
    }
}

#[cfg(test)]
mod tests;

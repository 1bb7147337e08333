//! A report as one web page that needs nothing else: no network, and no other file.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_trace::{capture::Capture, decode::Options, html::Page, report::Settings};
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! let page = Page::new(&capture, &Options::new(&Families::linked()), &Settings::default())?;
//! page.write(&mut std::fs::File::create("report.html")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod budget;
mod document;
mod listing;
mod recorder;
mod steps;
mod timeline;

use crate::Warnings;
use crate::capture::Capture;
use crate::decode::Options;
use crate::report::{Cause, Focus, Kind, Pipe, Report, ReportError, Resource, Settings, report_with};
use budget::{Budget, Shares};
use listing::Listing;
use recorder::Recorder;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};
use timeline::Timeline;

/// How many entries each ranking has at least. A page has more room than a screen.
const TOP: usize = 40;

/// A page, ready to be written. Its size, and the memory that making it takes, do not grow with the traces.
#[derive(Debug)]
pub struct Page(Data);

/// What the page's script reads. `page/types.js` is its other half.
#[derive(Debug, Serialize)]
struct Data {
    version: u32,
    generator: &'static str,
    names: Names,
    report: Report,
    /// One for each of the report's dispatches.
    details: Vec<Detail>,
}

#[derive(Debug, Serialize)]
struct Detail {
    listing: Listing,
    timeline: Timeline,
}

/// The terminal's words for the report's keys.
#[derive(Debug, Serialize)]
struct Names {
    pipes: BTreeMap<Pipe, String>,
    causes: BTreeMap<Cause, String>,
    kinds: BTreeMap<Kind, String>,
    resources: BTreeMap<Resource, String>,
}

impl Names {
    fn new() -> Self {
        fn of<T: Copy + Ord + ToString>(all: &[T]) -> BTreeMap<T, String> {
            all.iter().map(|one| (*one, one.to_string())).collect()
        }
        Self { pipes: of(Pipe::ALL), causes: of(Cause::ALL), kinds: of(Kind::ALL), resources: of(Resource::ALL) }
    }
}

impl Page {
    /// Decodes `capture` once. Of `settings`, the focus and the wave are not used: a page has all of them.
    pub fn new(capture: &Capture, options: &Options, settings: &Settings) -> Result<Self, ReportError> {
        Self::within(Budget::PAGE, capture, options, settings)
    }

    fn within(budget: Budget, capture: &Capture, options: &Options, settings: &Settings) -> Result<Self, ReportError> {
        let mut settings = settings.clone();
        let ids = capture.dispatches().iter().map(|dispatch| dispatch.id);
        let ids = ids.chain(capture.viewer_folders().iter().map(|folder| folder.id));
        let traced = ids.filter(|id| settings.dispatch.is_none_or(|wanted| wanted == *id)).count();
        (settings.focus, settings.wave, settings.top) = (None, None, settings.top.max(TOP));
        let unlisted = settings.clone();
        settings.focus = (traced > 0).then_some(Focus::Listing);
        let each = budget.for_one_of(traced.min(settings.dispatches));
        let shares = Shares::of(capture);
        let run = |settings| report_with(capture, options, settings, |trace| Recorder::new(shares.room(each, trace)));
        let (mut report, rides) = match run(&settings) {
            // There is nothing to list, yet there may be waves without code, or counter results, to show.
            Err(ReportError::NoMatch(_)) if traced > 0 => run(&unlisted),
            outcome => outcome,
        }?;
        let details = report.dispatches.iter_mut().zip(rides).map(|(dispatch, rides)| {
            let listing = Listing::new(std::mem::take(&mut dispatch.listing), each.listing_bytes);
            Detail { timeline: Timeline::new(rides, &listing), listing }
        });
        let mut details: Vec<_> = details.collect();
        report.fit(budget::REPORT_BYTES);
        details.truncate(report.dispatches.len());
        let generator = concat!("wavetap ", env!("CARGO_PKG_VERSION"));
        Ok(Self(Data { version: 1, generator, names: Names::new(), report, details }))
    }

    /// What the reader should know. The page shows it too.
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

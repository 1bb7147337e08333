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
use crate::capture::{Capture, Trace};
use crate::decode::Options;
use crate::report::{
    Cause, Disturbance, Kind, Pipe, Report, ReportError, Resource, Ridden, Settings, reports,
};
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
    /// The dispatch's shape, in the terminal's words.
    shape: String,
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

/// Each dispatch's part of `budget`, and what makes a trace's recorder with its part of that.
fn recorders<'a>(
    budget: Budget,
    capture: &'a Capture,
    settings: &Settings,
) -> (Budget, impl Fn(&Trace) -> Recorder + use<'a>) {
    let ids = capture.dispatches().iter().map(|dispatch| dispatch.id);
    let ids = ids.chain(capture.viewer_folders().iter().map(|folder| folder.id));
    let traced = ids
        .filter(|id| settings.dispatch.is_none_or(|wanted| wanted == *id))
        .count();
    let (each, shares) = (
        budget.for_one_of(traced.min(settings.dispatches)),
        Shares::of(capture),
    );
    (each, move |trace: &Trace| {
        Recorder::new(shares.room(each, trace))
    })
}

impl Page {
    /// The page for `capture`. Of `settings` it takes `top` and the choice of kernel, dispatch and rank.
    pub fn new(
        capture: &Capture,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self, ReportError> {
        Self::within(Budget::PAGE, capture, options, settings)
    }

    /// The same, and from the same decoding what [`report`](crate::report::report) gives for `settings`.
    #[doc(hidden)]
    pub fn with_report(
        capture: &Capture,
        options: &Options,
        settings: &Settings,
    ) -> Result<(Self, Report), ReportError> {
        let own = settings.for_page(TOP);
        let (each, recorder) = recorders(Budget::PAGE, capture, &own);
        let [own, (report, _)] = reports(capture, options, [&own, settings], recorder)?;
        Ok((Self::of(own, each), report))
    }

    fn within(
        budget: Budget,
        capture: &Capture,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self, ReportError> {
        let own = settings.for_page(TOP);
        let (each, recorder) = recorders(budget, capture, &own);
        let [own] = reports(capture, options, [&own], recorder)?;
        Ok(Self::of(own, each))
    }

    fn of((mut report, rides): Ridden<Recorder>, each: Budget) -> Self {
        let details = report
            .dispatches
            .iter_mut()
            .zip(rides)
            .map(|(dispatch, rides)| {
                let listing =
                    Listing::new(std::mem::take(&mut dispatch.listing), each.listing_bytes);
                Detail {
                    shape: dispatch.shape.to_string(),
                    timeline: Timeline::new(rides, &listing),
                    listing,
                }
            });
        let mut details: Vec<_> = details.collect();
        report.fit(budget::REPORT_BYTES);
        details.truncate(report.dispatches.len());
        let generator = concat!("wavetap ", env!("CARGO_PKG_VERSION"));
        Self(Data {
            version: 1,
            generator,
            names: Names::new(&report),
            report,
            details,
        })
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

//! Reports and comparisons as text for a terminal.
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_trace::report::{Analysis, Query, Selection};
//! use wavetap_trace::{Hints, capture::Capture, decode::Options, text};
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! let options = Options::new(&Families::linked());
//! let report = Analysis::new(&capture, &options, Selection::default())?.report(&Query::default())?;
//! print!("{}", text::report(&report, None, text::Extent::default(), Hints::default()).ansi());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod counters;
pub(crate) mod diff;
mod marks;
mod names;
mod numbers;
mod samples;
mod screen;
mod table;
mod times;
mod timing;
mod traces;

pub(crate) use diff::short_label;
pub use diff::{diff, diff_markdown, some_kernels};
pub(crate) use names::distinct_labels;
pub(crate) use numbers::scaled;
pub use numbers::{counted, grouped, number, percent};
pub use screen::{Screen, Style};
pub use table::Table;

use crate::Hints;
use crate::report::{Focus, Report};

const SIMULATED: &str = "SIMULATED: these numbers come from wavetap's simulator and say nothing about a real GPU's speed.";

/// The lines of a default report.
const SCREEN_LINES: usize = 46;

/// The amount of a result that is shown. The default is what fits one screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// Whether every section is shown.
    pub all: bool,
    /// The length of each list.
    pub top: Option<usize>,
}

impl Extent {
    /// The first of `entries`: `usual` of them, unless the user asked for more.
    fn first<T>(self, entries: &[T], usual: usize) -> &[T] {
        let count = match self.top {
            Some(top) => top,
            None if self.all => usize::MAX,
            None => usual,
        };
        &entries[..entries.len().min(count)]
    }
}

/// The text of `report`, whose query had `focus`: which kernels matter, what limits each, and the first in detail.
pub fn report(report: &Report, focus: Option<Focus>, extent: Extent, hints: Hints) -> Screen {
    let mut screen = Screen::new(hints);
    if report.simulated {
        screen.line(Style::NOTE, SIMULATED);
    }
    // A question about some code or one wave gets only its answer.
    let is_question = focus.is_some()
        || report
            .dispatches
            .iter()
            .any(|dispatch| dispatch.wave.is_some());
    let ranks_by_time = !is_question && timing::is_shown(report);
    if ranks_by_time {
        timing::kernels(&mut screen, report, extent);
    }
    if !is_question {
        timing::ranges(&mut screen, report, extent);
    }
    if report.dispatch_count > 1 && (!ranks_by_time || extent.all) {
        traces::kernel_table(&mut screen, report, extent);
    }
    let ending = |screen: &mut Screen| {
        if !is_question || report.dispatches.is_empty() {
            samples::sections(screen, report, extent);
        }
        if is_question {
            return;
        }
        counters::sections(screen, report, extent);
        if !extent.all
            && let Some(dispatch) = report.dispatches.first()
        {
            traces::footer(screen, dispatch);
        }
    };
    let last_line = SCREEN_LINES.saturating_sub(screen.lines_of(ending));
    traces::sections(&mut screen, report, focus, extent, last_line);
    ending(&mut screen);
    screen
}

//! `wavetap report`

mod code;
mod details;
pub(super) mod kernels;
pub(super) mod overview;
mod page;

use crate::capture_args::CaptureArgs;
use crate::console;
use crate::failure::Outcome;
use crate::screen::{Screen, Style};
use clap::builder::RangedU64ValueParser;
use std::path::PathBuf;
use wavetap_host::Families;
use wavetap_trace::report::{self, Dispatch, Focus, Loop, Report, Settings, WaveId};

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// A folder that rocprofv3 or "wavetap record" left, a viewer folder, or .rgp, trace, code and counter files
    #[arg(required = true)]
    capture: Vec<PathBuf>,

    #[command(flatten)]
    extent: Extent,

    /// Write the report as one web page that works offline, with a timeline of the waves
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    selection: Selection,

    /// List the loop that closes at, or is around, this address
    #[arg(long = "loop", value_name = "ADDRESS", value_parser = address, group = "focus")]
    in_loop: Option<u64>,

    /// Show the instruction at this address, its neighbours, and what it waited for
    #[arg(long, value_parser = address, group = "focus")]
    address: Option<u64>,

    /// List every instruction that ran, with its cost and source
    #[arg(long, group = "focus")]
    listing: bool,

    /// Show the life of one wave
    #[arg(long, value_name = "ENGINE.NUMBER")]
    wave: Option<WaveId>,

    #[command(flatten)]
    reading: CaptureArgs,
}

/// Which dispatches count.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Drilling down")]
pub(crate) struct Selection {
    /// Only kernels whose names hold this text
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,

    /// Only the dispatch with this number
    #[arg(long, value_name = "N")]
    dispatch: Option<u64>,

    /// Only this rank of a parallel job
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
}

impl Selection {
    pub(crate) fn apply(&self, mut settings: Settings) -> Settings {
        (settings.kernel, settings.dispatch, settings.rank) =
            (self.kernel.clone(), self.dispatch, self.rank);
        settings
    }
}

fn address(text: &str) -> Result<u64, String> {
    wavetap_host::text::number(&text.replace(',', ""))
        .map_err(|_| "an address is decimal, as the report prints it, or starts with 0x".to_owned())
}

/// Adds what a bare `wavetap report` says about one traced dispatch.
pub(crate) fn summarise(screen: &mut Screen, dispatch: &Dispatch) {
    overview::health(screen, dispatch, false);
    whole_dispatch(screen, dispatch, Extent::default());
}

/// How much of a result is shown, and in which form.
#[derive(clap::Args, Clone, Copy, Default)]
pub(crate) struct Extent {
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,

    /// Show every section, not only what matters most
    #[arg(long, short)]
    pub(crate) all: bool,

    /// How many entries each list has [default: what fits a screen; 10 with --json]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    pub(crate) top: Option<usize>,
}

impl Extent {
    /// The first of `entries`: `usual` of them, unless the user asked for more.
    fn first<T>(self, entries: &[T], usual: usize) -> &[T] {
        &entries[..entries.len().min(
            self.top
                .unwrap_or(if self.all { usize::MAX } else { usual }),
        )]
    }
}

impl Args {
    /// The command line that names `capture` and gives no other options than these.
    pub(crate) fn of(capture: Vec<PathBuf>, json: bool, reading: CaptureArgs) -> Self {
        Self {
            capture,
            extent: Extent {
                json,
                ..Extent::default()
            },
            reading,
            ..Self::default()
        }
    }

    pub(crate) fn run(self, families: &Families) -> Outcome {
        let capture = self.reading.open(&self.capture)?;
        match &self.html {
            Some(path) => self.write_page(path, &capture, families),
            None => {
                let decoding = self.reading.decoding(families, capture.size())?;
                let report = report::report(&capture, &decoding.options, &self.settings())?;
                drop(decoding);
                self.show(report)
            }
        }
    }

    fn settings(&self) -> Settings {
        let mut settings = self.selection.apply(Settings::default());
        settings.focus = (self
            .in_loop
            .map(Focus::Loop)
            .or(self.address.map(Focus::Address)))
        .or(self.listing.then_some(Focus::Listing));
        settings.wave = self.wave;
        settings.top = self.extent.top.unwrap_or(settings.top);
        settings.dispatches = match self.extent.json && settings.focus.is_none() {
            true => settings.dispatches.max(self.extent.top.unwrap_or(0)),
            false => 1,
        };
        settings
    }

    fn show(&self, mut report: Report) -> Outcome {
        let (extent, focus) = (self.extent, self.settings().focus);
        report.warnings.rewrite(console::with_remedy);
        report.warnings.iter().for_each(console::warn);
        if extent.json {
            if extent.top.is_none() && focus.is_none() && !extent.all {
                report.fit(Report::DEFAULT_BYTES);
            }
            return console::print_json(&report);
        }
        let mut screen = Screen::new();
        render(&mut screen, &report, focus, extent);
        screen.print()
    }
}

pub(crate) const SIMULATED: &str = "SIMULATED: these numbers come from wavetap's simulator and say nothing about a real GPU's speed.";

const LEGEND: &str = "Exposed, busy and time are shares of all SIMD time; delay is a wave's mean wait there, in cycles.";

fn render(screen: &mut Screen, report: &Report, focus: Option<Focus>, extent: Extent) {
    if report.simulated {
        screen.line(Style::NOTE, SIMULATED);
    }
    let dispatch = report.dispatches.first();
    if report.dispatch_count > 1 {
        kernels::traced(screen, report, extent);
    }
    if let Some(dispatch) = dispatch {
        overview::health(screen, dispatch, report.dispatch_count > 1);
        if dispatch.wave.is_some() || focus.is_some() {
            dispatch
                .wave
                .iter()
                .for_each(|wave| details::wave(screen, wave));
            return focus
                .into_iter()
                .for_each(|focus| code::focus(screen, dispatch, focus, extent));
        }
        whole_dispatch(screen, dispatch, extent);
    }
    kernels::counted(screen, report, extent);
    if dispatch.is_some_and(|dispatch| dispatch.time.cycles > 0) && !extent.all {
        screen.gap();
        if dispatch.is_some_and(|dispatch| !dispatch.hotspots.is_empty()) {
            screen.line(Style::FAINT, LEGEND);
        }
        screen.line(
            Style::FAINT,
            "More: --all, --listing, --loop ADDRESS, --address ADDRESS, --wave 0.0, --top N, --json",
        );
    }
}

fn whole_dispatch(screen: &mut Screen, dispatch: &Dispatch, extent: Extent) {
    overview::occupancy(screen, dispatch);
    if dispatch.time.cycles > 0 {
        overview::time(screen, dispatch, extent.all);
    }
    overview::findings(screen, extent.first(&dispatch.findings, 3));
    let matters = |found: &&Loop| dispatch.time.percent(found.time.cycles) >= 5.0;
    let loops = extent.first(
        &dispatch.loops,
        dispatch.loops.iter().take(2).take_while(matters).count(),
    );
    code::loops(
        screen,
        dispatch,
        loops,
        if extent.all { loops.len() } else { 1 },
    );
    let has_source = !dispatch.source_lines.is_empty();
    code::hotspots(
        screen,
        dispatch,
        extent.first(&dispatch.hotspots, if has_source { 3 } else { 5 }),
    );
    code::source_lines(screen, dispatch, extent.first(&dispatch.source_lines, 3));
    if extent.all || extent.top.is_some() {
        code::waits(screen, dispatch, extent.first(&dispatch.waits, 0), 1);
        code::barriers(screen, dispatch, extent.first(&dispatch.barriers, 0));
    }
    details::trace_counters(screen, dispatch, extent.all);
    details::regions(screen, extent.first(&dispatch.regions, 3));
    if extent.all {
        details::limits(screen, dispatch);
        details::simds(screen, dispatch, extent.top.unwrap_or(16));
        details::waves(screen, dispatch);
    }
}

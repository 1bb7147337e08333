//! `wavetap report`

use crate::capture_args::CaptureArgs;
use crate::console;
use crate::failure::{Failure, Outcome};
use crate::remedies::HINTS;
use clap::builder::RangedU64ValueParser;
use std::path::{Path, PathBuf};
use wavetap_capture::output::WriteError;
use wavetap_host::Families;
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::Options;
use wavetap_trace::html::Page;
use wavetap_trace::report::{
    Analysis, Focus, Query, Report, ReportError, Selection, UserMetrics, WaveId,
};
use wavetap_trace::run::RunChoice;
use wavetap_trace::text::{self, Extent};

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// A folder that rocprofv3 or "wavetap record" left, a viewer folder, or .rgp, trace, code and counter files
    #[arg(required = true)]
    capture: Vec<PathBuf>,

    /// Which of a folder's runs: its number from 1, its name, newest, previous or all [default: newest]
    #[arg(long)]
    run: Option<RunChoice>,

    #[command(flatten)]
    output: OutputArgs,

    /// Write the report as one web page that works offline, with a timeline of the waves
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    selection: SelectionArgs,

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

    /// Work out a metric, a preset or a formula such as 'GBps=1024*FETCH_SIZE/nanoseconds' from the counters
    #[arg(long, short, value_name = "[NAME=]FORMULA")]
    metric: Vec<String>,

    /// Add the metrics of this file, in the form of ROCm's counter_defs.yaml, to those that --metric can name
    #[arg(short = 'E', long, value_name = "FILE", requires = "metric")]
    extra_counters: Vec<PathBuf>,

    #[command(flatten)]
    reading: CaptureArgs,

    /// The capture has just been recorded, so the user has seen that trouble.
    #[arg(skip)]
    follows_recording: bool,
}

/// The options that select dispatches.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Drilling down")]
pub(crate) struct SelectionArgs {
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

impl SelectionArgs {
    pub(crate) fn get(&self) -> Selection {
        Selection {
            kernel: self.kernel.clone(),
            dispatch: self.dispatch,
            rank: self.rank,
        }
    }
}

fn address(text: &str) -> Result<u64, String> {
    wavetap_host::text::number(&text.replace(',', ""))
        .map_err(|_| "an address is decimal, as the report prints it, or starts with 0x".to_owned())
}

/// How much of a result is shown, and in which form.
#[derive(clap::Args, Clone, Copy, Default)]
pub(crate) struct OutputArgs {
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

impl OutputArgs {
    pub(crate) fn extent(self) -> Extent {
        Extent {
            all: self.all,
            top: self.top,
        }
    }
}

/// The failure for an analysis that cannot be made or cannot answer, with the program's remedy.
pub(crate) fn refusal(error: ReportError) -> Failure {
    Failure::input(console::with_remedy(error))
}

impl Args {
    /// The command line that names `capture` and gives no other options than these.
    pub(crate) fn of(capture: Vec<PathBuf>, json: bool, reading: CaptureArgs) -> Self {
        Self {
            capture,
            output: OutputArgs {
                json,
                ..OutputArgs::default()
            },
            reading,
            follows_recording: true,
            ..Self::default()
        }
    }

    pub(crate) fn run(self, families: &Families) -> Outcome {
        let capture = self.reading.open_run(&self.capture, self.run.as_ref())?;
        if let Some(path) = &self.html {
            return self.write_page(path, &capture, families);
        }
        let decoding = self
            .reading
            .decoding(families, capture.run().trace_bytes())?;
        let analysis = self.analyse(&capture, &decoding.options).map_err(refusal)?;
        let report = analysis.report(&self.query()).map_err(refusal)?;
        // The progress bar goes before anything is printed.
        drop(decoding);
        self.print(report)
    }

    fn analyse<'a>(
        &self,
        capture: &'a Capture,
        options: &'a Options,
    ) -> Result<Analysis<'a>, ReportError> {
        Analysis::new(capture, options, self.selection.get())?.with_metrics(&UserMetrics {
            formulas: self.metric.clone(),
            definitions: self.extra_counters.clone(),
        })
    }

    /// Writes the page, and then prints whatever else the command line asks for.
    fn write_page(&self, path: &Path, capture: &Capture, families: &Families) -> Outcome {
        // Before decoding, so that a path that cannot be written is refused at once.
        let mut file = Page::create_file(path)?;
        let decoding = self
            .reading
            .decoding(families, capture.run().trace_bytes())?;
        let analysis = self.analyse(capture, &decoding.options).map_err(refusal)?;
        let prints_too =
            self.output.json || self.output.all || self.wave.is_some() || self.focus().is_some();
        let report = if prints_too {
            Some(analysis.report(&self.query()).map_err(refusal)?)
        } else {
            None
        };
        let mut page = Page::new(&analysis, self.output.top)
            .map_err(refusal)?
            .with_hints(HINTS);
        page.warnings_mut().rewrite(console::with_remedy);
        drop(decoding);
        page.write(&mut file)
            .map_err(|cause| WriteError::new(path, cause))?;
        file.finish()?;
        console::tell("wrote", path.display());
        // The page can have warnings that the report lacks, as it quotes less source.
        let printed_later = Vec::from_iter(
            report
                .iter()
                .flat_map(|report| report.warnings.diagnostics()),
        );
        for warning in page.warnings().diagnostics() {
            if !printed_later.contains(&warning) {
                console::warn(console::with_remedy(warning));
            }
        }
        match report {
            Some(report) => self.print(report),
            None => Ok(()),
        }
    }

    fn focus(&self) -> Option<Focus> {
        match (self.in_loop, self.address) {
            (Some(address), _) => Some(Focus::Loop(address)),
            (_, Some(address)) => Some(Focus::Address(address)),
            _ if self.listing => Some(Focus::Listing),
            _ => None,
        }
    }

    fn query(&self) -> Query {
        let usual = Query::default();
        // Text and listings are about one dispatch.
        let dispatches = if self.output.json && self.focus().is_none() {
            usual.dispatches.max(self.output.top.unwrap_or(0))
        } else {
            1
        };
        Query {
            top: self.output.top.unwrap_or(usual.top),
            dispatches,
            focus: self.focus(),
            wave: self.wave,
            ..usual
        }
    }

    fn print(&self, mut report: Report) -> Outcome {
        report.warnings.rewrite(console::with_remedy);
        for warning in report.warnings.diagnostics() {
            if !self.follows_recording || warning.code != "while_recording" {
                console::warn(&warning.message);
            }
        }
        if !self.output.json {
            return console::print_screen(&text::report(
                &report,
                self.focus(),
                self.output.extent(),
                HINTS,
            ));
        }
        if self.output.top.is_none() && self.focus().is_none() && !self.output.all {
            report.fit(Report::DEFAULT_BYTES);
        }
        console::print_json(&report)
    }
}

//! `wavetap record`: profiles an unmodified program.

mod flags;

use crate::capture_args::CaptureArgs;
use crate::failure::{Failure, Outcome};
use crate::{console, tool};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use wavetap_capture::capture::Capture;
use wavetap_capture::process::Process;
use wavetap_capture::source;
use wavetap_host::{Families, agent};
use wavetap_record::{
    Notice, Options, ProgramFailure, Progress, RecordError, Recorded, Recording, Settings, Severity,
};
use wavetap_trace::export::{self, Format};
use wavetap_trace::report::write_sample_tables;
use wavetap_trace::{coverage, decode};

#[derive(clap::Args)]
#[command(override_usage = "wavetap record [OPTIONS] -- PROGRAM [ARGUMENT]...")]
#[command(
    after_help = "With nothing named to collect, it times every kernel, and counts and traces those that take the most time.

Examples:
  wavetap record -- python train.py
  wavetap record --pmc memory -- ./train
  wavetap record --att --kernel-include-regex gemm -d out -- python bench.py
  mpirun -n 8 wavetap record --pmc SQ_WAVES -d out -o rank%rank% -- ./solver"
)]
pub(crate) struct Args {
    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,

    /// Print the report as JSON; the program's own output then goes to standard error
    #[arg(long)]
    json: bool,

    /// Only write the raw files: decode nothing and print no report
    #[arg(long, conflicts_with = "json")]
    no_report: bool,

    /// List the GPU's counters, as "wavetap counters list" does
    #[arg(short = 'L', long)]
    list_avail: bool,

    /// How long a kernel may keep other queues waiting before they are let in
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = period)]
    watchdog: Duration,

    /// End the program when a profiled dispatch takes this long; 0 is never
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    kernel_timeout: Duration,

    /// Go on at a performance level at which the counters of an RDNA GPU can read zero
    #[arg(long)]
    ignore_performance_level: bool,

    /// Delete earlier results under the same names once this run has succeeded, instead of moving them to earlier_runs/
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    flags: flags::Flags,

    #[command(flatten)]
    reading: CaptureArgs,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

fn period(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?)
        .filter(|period| !period.is_zero())
        .ok_or("expected more than 0 seconds")
}

fn failure(error: RecordError) -> Failure {
    if matches!(error, RecordError::Unavailable(_)) {
        Failure::unavailable(console::with_remedy(error))
    } else {
        Failure::input(console::with_remedy(error))
    }
}

fn tell_notice(notice: Notice) {
    let text = match crate::remedies::remedy(&notice.code) {
        Some(remedy) => format!("{}; {remedy}", notice.text),
        None => notice.text,
    };
    match notice.severity {
        Severity::Warning => console::tell("warning", text),
        _ => console::tell("error", text),
    }
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let mut options = Options::default();
        let flags = self.flags.0.iter();
        options
            .set_all(flags.map(|(flag, value)| (flag.as_str(), value.as_str())))
            .map_err(failure)?;
        if self.list_avail {
            return super::counters::list_available(families, self.json);
        }
        if self.program.is_empty() {
            return Err(Failure::input(
                "no program was given; put it after `--`, as in `wavetap record -- ./train`",
            ));
        }
        let settings = Settings {
            watchdog: self.watchdog,
            kernel_timeout: Some(self.kernel_timeout).filter(|timeout| !timeout.is_zero()),
            ignore_performance_level: self.ignore_performance_level,
            divert_output: self.json,
            overwrite: self.overwrite,
        };
        let advice = "under srun or mpirun, put `wavetap record` after the launcher; `wavetap demo` needs no GPU";
        let system = agent::discover(families)
            .map_err(|why| Failure::unavailable(format!("{why}\n{advice}")))?;
        let recording = Recording::plan(&options, &settings, families, &system).map_err(failure)?;

        let runs = recording.runs();
        let mut tell = |progress| match progress {
            Progress::Starting(run) if runs > 1 => {
                console::tell("wavetap", format!("run {run} of {runs}"))
            }
            Progress::Starting(_) => {}
            Progress::Notice(notice) => tell_notice(notice),
        };
        let recorded = recording
            .run(&self.program, &tool::library()?, &mut tell)
            .map_err(failure)?;
        let shown = if recorded.outputs.is_empty() {
            Ok(())
        } else {
            self.show(&recorded, families)
        };
        let Err(failed) = status(&recorded) else {
            return shown;
        };
        if let Err(unshown) = shown {
            unshown.report();
        }
        Err(failed)
    }

    fn show(self, recorded: &Recorded, families: &Families) -> Outcome {
        let process = Process::current();
        let folder = recorded.folder.display();
        for earlier in &recorded.earlier_runs {
            let earlier = earlier.display();
            console::tell(
                "wavetap",
                format!("the earlier run of this name is now in {earlier}"),
            );
        }
        for output in &recorded.outputs {
            let capture = self.reading.open(&output.files)?;
            for warning in source::keep(&capture)? {
                console::warn(warning);
            }
            if !self.no_report
                && let Some(folder) = &output.decoded_folder
            {
                self.decode(&capture, folder, families)?;
            }
        }
        // No rank knows when the others are done, and a report from each would bury the program's output.
        if process.ranks > Some(1) {
            if process.rank == Some(0) {
                let folder = wavetap_host::text::shell_word(&recorded.folder);
                console::tell(
                    "wavetap",
                    format!("when every rank has ended, run `wavetap report {folder}`"),
                );
            }
            return Ok(());
        }
        let files: Vec<_> = recorded
            .outputs
            .iter()
            .flat_map(|output| output.files.clone())
            .collect();
        let simulated = if recorded.simulated { "SIMULATED " } else { "" };
        console::tell("wavetap", format!("the {simulated}results are in {folder}"));
        if self.no_report {
            Ok(())
        } else {
            super::report::Args::of(files, self.json, self.reading).run(families)
        }
    }

    /// Writes the files that rocprofv3 decodes samples and traces into. The report repeats the decoder's warnings.
    fn decode(&self, capture: &Capture, folder: &Path, families: &Families) -> Outcome {
        const FORMATS: [Format; 2] = [Format::Stats, Format::Viewer];
        if capture
            .run()
            .passes()
            .any(|pass| !pass.sample_files().is_empty())
        {
            write_sample_tables(capture.run(), &self.reading.decoding(families, 0)?.options)?;
        }
        if capture.dispatches().is_empty() {
            return Ok(());
        }
        warn_of_missed_targets(&coverage::missed_targets(
            capture,
            &decode::Options::new(families),
        ));
        let decoding = self
            .reading
            .decoding(families, capture.size() * Format::passes(&FORMATS))?;
        export::export(capture, folder, &FORMATS, &decoding.options)?;
        Ok(())
    }
}

/// Names the first few dispatches that had no wave on the traced unit, each with the flags that would catch one.
fn warn_of_missed_targets(missed: &[coverage::MissedTarget]) {
    const MAX_NAMED: usize = 5;
    for miss in missed.iter().take(MAX_NAMED) {
        let remedy = match miss.better {
            None => "; widen --att-shader-engine-mask, or launch more".to_owned(),
            Some((cu, simd)) if miss.traces_simd(simd) => format!(", so try --att-target-cu {cu}"),
            Some((cu, simd)) => {
                // The flag is a SIMD's number from gfx10 on, and a mask before.
                let select = if miss.target.is_of_wgp() { simd } else { 0xf };
                format!(", so try --att-target-cu {cu} --att-simd-select {select}")
            }
        };
        console::warn(format!("{miss}{remedy}"));
    }
    if missed.len() > MAX_NAMED {
        let others = missed.len() - MAX_NAMED;
        console::warn(format!(
            "{others} more dispatches had no wave on the traced unit"
        ));
    }
}

/// The program's own failure comes first, unless it was ended for a hang.
fn status(recorded: &Recorded) -> Outcome {
    let kept = if recorded.outputs.is_empty() {
        ""
    } else {
        "; the dispatches that had finished are kept"
    };
    let ended = |status, how| {
        Err(Failure::with_status(
            status,
            format!("the program {how}{kept}"),
        ))
    };
    match (recorded.severity, recorded.failure) {
        (Some(Severity::Hung), _) => ended(3, "was ended because the GPU hangs".into()),
        (_, Some(failure @ ProgramFailure::Status(code))) => ended(code as u8, failure.to_string()),
        (_, Some(failure @ ProgramFailure::Signal(signal))) => {
            ended(128 + signal as u8, failure.to_string())
        }
        (Some(Severity::Unavailable), None) => Err(Failure::unavailable("")),
        (Some(Severity::Failed), None) => Err(Failure::input("")),
        _ => Ok(()),
    }
}

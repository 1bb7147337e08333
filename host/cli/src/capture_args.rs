//! The options of every command that reads a capture.

use crate::console;
use crate::failure::{Failure, Outcome};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::path::PathBuf;
use std::time::Duration;
use wavetap_capture::source::PathMapping;
use wavetap_host::Families;
use wavetap_trace::capture::{Capture, CaptureError, NamedCode};
use wavetap_trace::code::Disassembler;
use wavetap_trace::decode::Options;
use wavetap_trace::run::RunChoice;

/// Work that takes less than this shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(400);

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Reading captures")]
pub(crate) struct CaptureArgs {
    /// A code object, and for a trace without load markers where it was loaded; may be repeated
    #[arg(long, value_name = "FILE[@LOAD_ADDRESS]")]
    code_object: Vec<NamedCode>,

    /// A folder of source files, and the recorded path that it stands for; may be repeated
    #[arg(long, value_name = "[RECORDED=]FOLDER")]
    source_path: Vec<PathMapping>,

    /// How many threads decode [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The libLLVM that supplies operand text; no number depends on it [default: auto]
    #[arg(long, value_name = "auto|none|PATH")]
    disassembler: Option<PathBuf>,
}

/// Decoding options, with the progress bar that they drive. Dropping this clears the bar.
pub(crate) struct Decoding {
    pub(crate) options: Options,
    bar: ProgressBar,
}

impl Drop for Decoding {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// The failure for a capture that cannot be used, with the program's remedy.
pub(crate) fn unusable(error: CaptureError) -> Failure {
    Failure::input(console::with_remedy(error))
}

impl CaptureArgs {
    /// The capture at `paths`, narrowed to `run` if the user chose one.
    pub(crate) fn open_run(&self, paths: &[PathBuf], run: Option<&RunChoice>) -> Outcome<Capture> {
        let mut capture = self.open(paths)?;
        if let Some(choice) = run {
            capture.choose(choice).map_err(unusable)?;
        }
        Ok(capture)
    }

    pub(crate) fn open(&self, paths: &[PathBuf]) -> Outcome<Capture> {
        Ok(Capture::open(paths, &self.code_object)?)
    }

    /// Options for decoding `bytes` of traces.
    pub(crate) fn decoding(&self, families: &Families, bytes: u64) -> Outcome<Decoding> {
        let disassembler = match &self.disassembler {
            Some(word) if word.as_os_str().eq_ignore_ascii_case("none") => None,
            Some(path) if !path.as_os_str().eq_ignore_ascii_case("auto") => {
                Some(Disassembler::open(path)?)
            }
            _ => Disassembler::find(),
        };
        let style =
            ProgressStyle::with_template("decoding {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        let shown = std::sync::Once::new();
        let showing = bar.clone();
        let progress = move |bytes| {
            if showing.elapsed() > PATIENCE {
                shown.call_once(|| showing.set_draw_target(ProgressDrawTarget::stderr()));
            }
            showing.inc(bytes);
        };
        let options = Options::new(families).with_threads(self.threads.unwrap_or(0).into());
        Ok(Decoding {
            options: options
                .with_disassembler(disassembler)
                .with_source_paths(self.source_path.clone())
                .with_progress(progress),
            bar,
        })
    }
}

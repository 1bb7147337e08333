//! `wavetap decode`

use crate::capture_args::{CaptureArgs, unusable};
use crate::console;
use crate::failure::Outcome;
use std::path::PathBuf;
use wavetap_host::Families;
use wavetap_host::text::printable;
use wavetap_trace::export::{self, Exported};
use wavetap_trace::run::RunChoice;
use wavetap_trace::text::counted;
use wavetap_trace::text::grouped;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// *.records.jsonl: every wave and record, a line each
    Records,
    /// stats_*.csv: rocprofv3's sums for each instruction
    Stats,
    /// ui_output_*/: the folder that ROCprof Compute Viewer opens
    Viewer,
    /// timeline_*.pftrace: waves, instructions, occupancy and counters for Perfetto
    Perfetto,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder that rocprofv3 or "wavetap record" left, an .rgp file, or traces and code objects
    #[arg(required = true)]
    capture: Vec<PathBuf>,

    /// Only this one of a folder's runs: its number from 1, its name, newest or previous
    #[arg(long)]
    run: Option<RunChoice>,

    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// What to write
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "stats",
        ignore_case = true
    )]
    format: Vec<Format>,

    /// Print what was written as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    reading: CaptureArgs,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    version: u32,
    #[serde(flatten)]
    exported: &'a Exported,
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let formats = self.format.iter().map(|format| match format {
            Format::Records => export::Format::Records,
            Format::Stats => export::Format::Stats,
            Format::Viewer => export::Format::Viewer,
            Format::Perfetto => export::Format::Perfetto,
        });
        let formats: Vec<_> = formats.collect();
        let capture = self.reading.open_run(&self.capture, self.run.as_ref())?;
        capture.traced().map_err(unusable)?;
        let decoding = self
            .reading
            .decoding(families, capture.size() * export::Format::passes(&formats))?;
        let mut exported = export::export(&capture, &self.output, &formats, &decoding.options)?;
        drop(decoding);
        for warning in capture.passed_over() {
            exported.warnings.push(warning.clone());
        }
        exported.warnings.rewrite(console::with_remedy);
        for warning in exported.warnings.iter() {
            console::warn(warning);
        }
        if self.json {
            return console::print_json(&Json {
                version: 1,
                exported: &exported,
            });
        }
        let folders = exported.files.iter().filter(|path| path.is_dir()).count() as u64;
        let written = match (exported.files.len() as u64 - folders, folders) {
            (files, 0) => counted(files, "file", "files"),
            (0, folders) => counted(folders, "folder", "folders"),
            (files, folders) => {
                format!(
                    "{} and {}",
                    counted(files, "file", "files"),
                    counted(folders, "folder", "folders")
                )
            }
        };
        console::print(|out| {
            writeln!(
                out,
                "Decoded {} of {}: {}, {}, {} with an address.{}\nWrote {written} to {}",
                counted(exported.traces, "trace", "traces"),
                counted(exported.dispatches, "dispatch", "dispatches"),
                counted(exported.health.waves, "wave", "waves"),
                counted(exported.health.instructions, "instruction", "instructions"),
                grouped(exported.health.stitched),
                if exported.simulated {
                    " The data is simulated."
                } else {
                    ""
                },
                printable(&self.output.to_string_lossy()),
            )
        })
    }
}

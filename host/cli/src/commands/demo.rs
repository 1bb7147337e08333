//! `wavetap demo`: the whole path on the simulated GPU.

use crate::console;
use crate::failure::Outcome;
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;
use wavetap_capture::output::Scratch;
use wavetap_host::{Families, Gfx};
use wavetap_sim::demo::Demo;
use wavetap_trace::Hints;
use wavetap_trace::capture::Capture;
use wavetap_trace::code::Disassembler;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{Analysis, Query, Selection};
use wavetap_trace::text::{self, Extent, Style};

const USUAL_GPU: Gfx = Gfx::new(9, 4, 2);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The target to simulate, from gfx900 to gfx1250 [default: gfx942]
    #[arg(long, value_name = "GFX")]
    gpu: Option<Gfx>,
    /// Keep the capture and the counter files in this folder, under rocprofv3's names
    #[arg(short = 'd', long, value_name = "DIR")]
    output_directory: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        // A build without the usual GPU shows one that it has.
        let targets = families
            .iter()
            .flat_map(|family| family.targets())
            .map(|target| target.gfx);
        let fallback = families
            .get(USUAL_GPU)
            .map_or_else(|_| targets.last(), |_| None);
        let mut demo = Demo::run(families, self.gpu.or(fallback).unwrap_or(USUAL_GPU))?;
        for note in &mut demo.counters.notes {
            *note = console::with_remedy(note.clone());
        }
        let scratch;
        let folder = match &self.output_directory {
            Some(folder) => folder.as_path(),
            None => {
                scratch = Scratch::private_folder()?;
                scratch.path()
            }
        };
        let files = demo.save(folder)?;
        let options = Options::new(families).with_disassembler(Disassembler::find());
        let capture = Capture::open(&[folder.to_owned()], &[])?;
        let mut report =
            Analysis::new(&capture, &options, Selection::default())?.report(&Query::default())?;
        for warning in report.warnings.iter() {
            console::warn(warning);
        }
        let traced = report.dispatches.first();
        if self.json {
            let kept = self
                .output_directory
                .iter()
                .flat_map(|_| &files)
                .map(|path| path.to_string_lossy());
            return console::print_json(&json!({
                "version": 1, "simulated": true, "gfx": demo.agent.gfx.to_string(), "product": demo.product,
                "dispatch": demo.dispatch, "counters": demo.counters, "trace": traced,
                "verdict": report.counters.first().map(|kernel| &kernel.answer), "files": Vec::from_iter(kept),
            }));
        }
        console::print(|out| print_heading(out, &demo))?;
        // The heading has said that.
        report.simulated = false;
        let hints = Hints {
            after_report: "",
            ..crate::remedies::HINTS
        };
        let mut screen = text::report(&report, None, Extent::default(), hints);
        screen.gap();
        let next = match &self.output_directory {
            Some(folder) => format!("Saved in {}; `wavetap report` reads it.", folder.display()),
            None => "Next: `wavetap demo -d DIR` keeps the capture, and `--gpu gfx1201` tries another GPU.".to_owned(),
        };
        screen.wrapped(Style::FAINT, "", &next);
        console::print_screen(&screen)
    }
}

fn print_heading(out: &mut dyn Write, demo: &Demo) -> io::Result<()> {
    let Demo { agent, product, .. } = demo;
    writeln!(
        out,
        "SIMULATED {} ({product}, {} CUs). No GPU ran this, and the values come from a simple model.",
        agent.gfx, agent.compute_units
    )?;
    writeln!(
        out,
        "`wavetap record -- PROGRAM` ends with such a screen.\n"
    )
}

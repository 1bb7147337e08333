//! `wavetap demo`: the whole path on the simulated GPU.

use super::counters::print_results;
use crate::console;
use crate::failure::Outcome;
use crate::table::{Table, grouped};
use serde_json::json;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use wavetap_core::isa::Instruction;
use wavetap_host::text::printable;
use wavetap_host::{Families, Gfx};
use wavetap_sim::demo::Demo;
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::{Detail, Health, Options, decode};
use wavetap_trace::stats::{Statistics, Summer};

const USUAL_GPU: Gfx = Gfx::new(9, 4, 2);
const COSTLIEST: usize = 6;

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

#[derive(serde::Serialize)]
struct Traced {
    #[serde(flatten)]
    health: Health,
    cycles: u64,
    /// Every instruction that ran, the costliest first.
    costs: Vec<Cost>,
}

#[derive(serde::Serialize)]
struct Cost {
    address: u64,
    instruction: String,
    hits: u64,
    cycles: u64,
    stalled: u64,
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        // A build without the usual GPU shows one that it has.
        let targets = families.iter().flat_map(|family| family.targets()).map(|target| target.gfx);
        let fallback = families.get(USUAL_GPU).map_or_else(|_| targets.last(), |_| None);
        let demo = Demo::run(families, self.gpu.or(fallback).unwrap_or(USUAL_GPU))?;
        let scratch;
        let folder = match &self.output_directory {
            Some(folder) => folder.as_path(),
            None => {
                scratch = tempfile::tempdir()?;
                scratch.path()
            }
        };
        let files = demo.save(folder)?;
        let traced = Traced::read(folder, families)?;
        if self.json {
            let kept = self.output_directory.iter().flat_map(|_| &files).map(|path| path.to_string_lossy());
            return console::print_json(&json!({
                "version": 1, "simulated": true, "gfx": demo.agent.gfx.to_string(), "product": demo.product,
                "dispatch": demo.dispatch, "counters": demo.counters, "trace": traced, "files": Vec::from_iter(kept),
            }));
        }
        console::print(|out| self.print(out, &demo, &traced))
    }

    fn print(&self, out: &mut dyn Write, demo: &Demo, traced: &Traced) -> io::Result<()> {
        let Demo { agent, product, dispatch, counters, .. } = demo;
        writeln!(out, "SIMULATED {} ({product}, {} CUs). No GPU ran this.", agent.gfx, agent.compute_units)?;
        writeln!(out, "The packets and the decoding are the real ones; the values come from a simple model.\n")?;
        let (workgroups, size) = (grouped(dispatch.grid_size / dispatch.workgroup_size), dispatch.workgroup_size);
        writeln!(out, "Kernel {}: {workgroups} workgroups of {size} work-items\n", dispatch.kernel_name)?;
        writeln!(out, "Counters, in {} pass{}", counters.passes, if counters.passes == 1 { "" } else { "es" })?;
        print_results(out, counters)?;
        traced.print(out)?;
        match &self.output_directory {
            Some(folder) => writeln!(out, "\nSaved in {}", printable(&folder.to_string_lossy())),
            None => {
                writeln!(out, "\nNext: `wavetap demo -d DIR` keeps the capture, and `--gpu gfx1201` tries another GPU.")
            }
        }
    }
}

/// Its mnemonic with the counters that it waits on, which needs no disassembler.
fn spelled(instruction: &Instruction) -> String {
    let waits = instruction.waits().map(|(counter, left)| format!(" {counter}({left})"));
    [instruction.mnemonic().to_owned()].into_iter().chain(waits).collect()
}

impl Traced {
    fn read(folder: &Path, families: &Families) -> Outcome<Self> {
        let capture = Capture::open(&[folder.to_owned()], &[])?;
        let dispatch = &capture.traced()?[0];
        let (mut summer, mut statistics) = (Summer::default(), Statistics::default());
        let decoded = decode(dispatch, &dispatch.traces[0], &Options::new(families), Detail::PIECES, &mut summer)?;
        decoded.warnings.iter().for_each(console::warn);
        statistics.add(&summer, &decoded);
        let lines = statistics.by_code().flat_map(|(code, sums)| sums.iter().map(move |line| (code, line)));
        let costs = lines.map(|(code, (&address, sums))| Cost {
            address,
            instruction: spelled(&code.instruction_at(address).unwrap_or_default()),
            hits: sums.hits,
            cycles: sums.latency.unsigned_abs(),
            stalled: sums.stall.unsigned_abs(),
        });
        let mut costs: Vec<_> = costs.collect();
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.cycles));
        Ok(Self { health: decoded.health, cycles: costs.iter().map(|cost| cost.cycles).sum(), costs })
    }

    fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        let [waves, instructions] = [self.health.waves, self.health.instructions].map(grouped);
        writeln!(out, "\nThread trace: where {waves} waves spent their cycles, over {instructions} instructions")?;
        let mut table = Table::new(&["Address", "Instruction", ">Hits", ">Simulated cycles", ">Share"]);
        for Cost { address, instruction, hits, cycles, .. } in self.costs.iter().take(COSTLIEST) {
            let share = format!("{:.1}%", 100.0 * *cycles as f64 / self.cycles as f64);
            table.row([format!("{address:#x}"), instruction.clone(), grouped(*hits), grouped(*cycles), share]);
        }
        write!(out, "{table}")
    }
}

//! `wavetap agents`: the GPUs of this machine.

use crate::console;
use crate::failure::{Failure, Outcome};
use serde_json::{Value, json};
use std::path::PathBuf;
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent};
use wavetap_host::diagnostic::{Warning, texts};
use wavetap_trace::text::Table;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Read a copy of /sys/class/kfd/kfd/topology instead of this machine's
    #[arg(long, value_name = "DIR")]
    sysfs: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        let system = match &self.sysfs {
            Some(folder) => agent::discover_in(folder, families)?,
            None => agent::discover(families).map_err(no_gpu)?,
        };
        for node in &system.unreadable {
            console::warn(node);
        }
        if self.json {
            let agents: Vec<_> = system
                .agents
                .iter()
                .map(|agent| describe(agent, families))
                .collect();
            console::print_json(
                &json!({ "version": 1, "agents": agents, "unreadable": system.unreadable }),
            )?;
        } else if !system.agents.is_empty() {
            print_table(&system.agents, families)?;
        }
        if system.agents.is_empty() {
            Err(no_gpu("the driver lists no usable GPU"))
        } else {
            Ok(())
        }
    }
}

fn no_gpu(why: impl std::fmt::Display) -> Failure {
    Failure::unavailable(format!("{why}\n`wavetap demo` runs on a simulated GPU"))
}

/// Notes on a GPU: how far it is supported, and what had to be assumed.
fn notes(agent: &Agent, families: &Families) -> Vec<Warning> {
    let mut notes = Vec::new();
    match families.product(agent.gfx) {
        Ok(product) if product.counters_of == agent.gfx => {}
        Ok(product) => notes.push(Warning {
            code: "counter_list_borrowed",
            message: format!("{} uses the counters of {}", agent.gfx, product.counters_of),
        }),
        Err(missing) => notes.push(missing.into()),
    }
    notes.extend_from_slice(&agent.notes);
    notes
}

fn describe(agent: &Agent, families: &Families) -> Value {
    let notes = notes(agent, families);
    json!({
        "node": agent.node.number,
        "gpu_id": agent.node.gpu_id,
        "gfx": agent.gfx.to_string(),
        "family": families.get(agent.gfx).ok().map(|family| family.name()),
        "xccs": agent.xccs,
        "shader_engines": agent.shader_engines,
        "arrays_per_engine": agent.arrays_per_engine,
        "compute_units": agent.compute_units,
        "pci_address": agent.pci_address(),
        "render_node": agent.render_node(),
        "cu_bitmap": agent.cu_bitmap,
        "timestamp_hz": agent.timestamp_hz,
        "register_bases": { "gc": agent.gc_bases, "athub": agent.athub_bases },
        "notes": texts(&notes),
        "diagnostics": notes,
    })
}

fn print_table(agents: &[Agent], families: &Families) -> Outcome {
    let mut table = Table::new(&[
        ">GPU",
        ">Node",
        "Target",
        "Family",
        ">XCCs",
        ">Engines",
        ">CUs",
        "PCI address",
    ]);
    let mut all_notes = Vec::new();
    for (index, agent) in agents.iter().enumerate() {
        table.row([
            index.to_string(),
            agent.node.number.to_string(),
            agent.gfx.to_string(),
            families
                .get(agent.gfx)
                .map_or("none", |family| family.name())
                .to_owned(),
            agent.xccs.to_string(),
            agent.shader_engines.to_string(),
            agent.compute_units.to_string(),
            agent.pci_address().unwrap_or_default(),
        ]);
        all_notes.extend(notes(agent, families));
    }
    console::print(|out| write!(out, "{table}"))?;
    all_notes.dedup();
    for note in &all_notes {
        console::tell("note", note);
    }
    Ok(())
}

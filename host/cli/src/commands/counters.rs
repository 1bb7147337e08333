//! `wavetap counters`: the catalogue, and the passes that a request needs.

use crate::console;
use crate::failure::{Failure, Outcome};
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;
use wavetap_host::agent::{self, Agent};
use wavetap_host::counters::{Catalogue, Counter, Definition, Plan};
use wavetap_host::diagnostic::texts;
use wavetap_host::job::{Job, JobFile};
use wavetap_host::text::printable;
use wavetap_host::{Families, Gfx};
use wavetap_trace::text::Table;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// List a GPU's presets, metrics and events
    List(List),
    /// Show the passes that a set of counters needs
    Plan(Planning),
}

#[derive(clap::Args)]
struct Common {
    /// The target, such as gfx942 [default: the first GPU of this machine]
    #[arg(long, value_name = "GFX")]
    gpu: Option<Gfx>,
    /// More definitions, in the form of ROCm's counter_defs.yaml
    #[arg(
        short = 'E',
        long,
        value_name = "FILE",
        env = "ROCPROFILER_METRICS_PATH"
    )]
    extra_counters: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct List {
    /// Show only what has all these words in its name or description
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub(crate) struct Planning {
    /// Events, metrics, presets or BLOCK:EVENT
    #[arg(value_name = "NAME", required_unless_present_any = ["input", "all"])]
    names: Vec<String>,
    /// A job file of rocprofv3 (.txt, .yaml or .json); each job is planned by itself
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Plan every event and metric of the GPU
    #[arg(long, conflicts_with_all = ["names", "input"])]
    all: bool,
    #[command(flatten)]
    common: Common,
}

impl Args {
    pub(crate) fn run(self, families: &Families) -> Outcome {
        match self {
            Self::List(list) => list.run(families),
            Self::Plan(planning) => planning.run(families),
        }
    }
}

const NO_GPU: &str = "no GPU is here; name one, as in `wavetap counters list --gpu gfx942`";

/// rocprofv3's `--list-avail`.
pub(super) fn list_available(families: &Families, json: bool) -> Outcome {
    List {
        words: Vec::new(),
        common: Common {
            gpu: None,
            extra_counters: Vec::new(),
            json,
        },
    }
    .run(families)
}

impl Common {
    fn catalogue(&self, families: &Families) -> Outcome<Catalogue> {
        let present = || agent::discover(families).ok()?.agents.into_iter().next();
        let agent = match self.gpu {
            Some(gfx) => Agent::typical(families, gfx)?,
            None => present().ok_or_else(|| Failure::input(NO_GPU))?,
        };
        let mut catalogue = Catalogue::new(families, &agent)?;
        for file in &self.extra_counters {
            for warning in catalogue.add_definitions(file)? {
                console::warn(warning);
            }
        }
        Ok(catalogue)
    }
}

impl List {
    fn run(self, families: &Families) -> Outcome {
        let catalogue = self.common.catalogue(families)?;
        let mut presets = catalogue.presets();
        let mut counters = catalogue.counters();
        let matches = |text: String| {
            self.words
                .iter()
                .all(|word| text.to_lowercase().contains(&word.to_lowercase()))
        };
        presets.retain(|preset| matches(preset.name.clone()));
        counters.retain(|it| {
            matches(format!(
                "{} {}",
                it.name,
                it.description.as_deref().unwrap_or_default()
            ))
        });
        let gfx = catalogue.agent().gfx.to_string();
        let notes = Vec::from_iter(catalogue.borrowing());
        if self.common.json {
            let listing = json!({
                "version": 1,
                "gfx": gfx,
                "notes": texts(&notes),
                "diagnostics": notes,
                "presets": presets,
                "counters": counters,
            });
            return console::print_json(&listing);
        }
        for note in &notes {
            console::tell("note", note);
        }
        if presets.is_empty() && counters.is_empty() {
            console::tell(
                "note",
                format!("nothing of {gfx} matches `{}`", self.words.join(" ")),
            );
        }
        let (events, metrics): (Vec<_>, _) = counters
            .iter()
            .partition(|counter| matches!(counter.definition, Definition::Event { .. }));
        console::print(|out| {
            let presets = presets
                .iter()
                .map(|preset| vec![preset.name.clone(), preset.counters.join(" ")]);
            section(out, &["Preset", "Stands for"], presets)?;
            section(
                out,
                &["Metric", "Unit", "Meaning"],
                metrics.into_iter().map(listed),
            )?;
            section(
                out,
                &[
                    "Event (also with _sum, _min, _max, _avr)",
                    "Raw",
                    "Unit",
                    "Meaning",
                ],
                events.into_iter().map(listed),
            )
        })
    }
}

fn listed(counter: &Counter) -> Vec<String> {
    let name = counter.name.clone();
    let unit = counter.unit.clone().unwrap_or_default();
    let meaning = counter.description.clone();
    match &counter.definition {
        Definition::Event { block, event } => {
            vec![
                name,
                format!("{block}:{event}"),
                unit,
                meaning.unwrap_or_default(),
            ]
        }
        Definition::Metric { formula } => vec![
            name,
            unit,
            meaning.unwrap_or_else(|| format!("= {formula}")),
        ],
    }
}

fn section(
    out: &mut dyn Write,
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> io::Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    let mut table = Table::new(headings);
    for row in rows {
        table.row(row);
    }
    writeln!(out, "{table}")
}

impl Planning {
    fn run(self, families: &Families) -> Outcome {
        let catalogue = self.common.catalogue(families)?;
        let mut plans = Vec::new();
        if self.all {
            plans.push(catalogue.plan(catalogue.counters().iter().map(|counter| &counter.name))?);
        } else if !self.names.is_empty() {
            let mut job = Job::default();
            job.set("pmc", &self.names.join(" "))?;
            let planned = catalogue.plan_job(&job, None);
            plans.extend(planned.map_err(|error| Failure::input(console::with_remedy(error)))?);
        }
        if let Some(path) = &self.input {
            let file = JobFile::read(path)?;
            for warning in &file.warnings {
                console::warn(warning);
            }
            for (job, number) in file.jobs.iter().zip(1..) {
                let planned = catalogue.plan_job(job, None);
                plans.extend(planned.map_err(|why| {
                    let job = format!("{}: job {number}", path.display());
                    Failure::input(console::with_remedy(why).about(job))
                })?);
            }
        }
        if self.common.json {
            return console::print_json(&Plan::outline(catalogue.agent().gfx, &plans));
        }
        console::print(|out| print_plans(out, catalogue.agent().gfx, &plans))?;
        for note in Plan::notes_of(&plans) {
            console::tell("note", note);
        }
        Ok(())
    }
}

fn print_plans(out: &mut dyn Write, gfx: Gfx, plans: &[Plan]) -> io::Result<()> {
    let passes: Vec<_> = plans.iter().flat_map(Plan::passes).collect();
    match (
        passes.len(),
        plans.iter().map(Plan::lower_bound).sum::<usize>(),
    ) {
        (0, _) => writeln!(out, "No counters are asked for.")?,
        (1, _) => writeln!(out, "1 pass on {gfx}")?,
        (count, least) => writeln!(
            out,
            "{count} passes on {gfx} (the slots allow no fewer than {least})"
        )?,
    }
    for (pass, number) in passes.into_iter().zip(1..) {
        writeln!(out, "\nPass {number}")?;
        let metrics: Vec<_> = pass
            .reports()
            .filter(|name| pass.programmed().iter().all(|it| it.name != *name))
            .collect();
        for events in pass.programmed().chunk_by(|a, b| a.block == b.block) {
            let names: Vec<_> = events.iter().map(|event| event.name.as_str()).collect();
            writeln!(
                out,
                "  {:8} {}",
                printable(&events[0].block),
                names.join(" ")
            )?;
        }
        if !metrics.is_empty() {
            writeln!(out, "  {:8} {}", "gives", printable(&metrics.join(" ")))?;
        }
    }
    Ok(())
}

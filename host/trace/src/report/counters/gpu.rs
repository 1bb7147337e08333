//! The catalogue and the peaks of the GPU that ran a kernel.

use super::figures;
use super::sums::{Columns, Sums};
use super::totals::{NANOSECONDS, PEAK_CYCLES, Reader, Totals};
use crate::report::model::Shape;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use wavetap_capture::workload::Workload;
use wavetap_core::isa::OccupancyLimits;
use wavetap_core::peaks::{Observed, Peaks};
use wavetap_host::agent::Agent;
use wavetap_host::counters::{Catalogue, Recipes};
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;
use wavetap_host::{Families, Gfx};

/// The preset that has the inputs of every figure.
pub(super) const VERDICT: &str = "verdict";

/// What is known of a GPU.
#[derive(Debug, Default)]
pub(super) struct Facts {
    /// Its catalogue, or that of each target that it could be.
    pub catalogues: Vec<Arc<Catalogue>>,
    /// Its SIMDs, if the capture describes it.
    pub simds: Option<u32>,
    pub xccs: Option<u32>,
    pub peaks: Option<Peaks>,
    pub limits: Option<OccupancyLimits>,
    /// The description of a rocprof-compute folder, which can have measured ceilings.
    workload: Option<Workload>,
    /// The name and the unit of each metric.
    pub metrics: Vec<(String, Option<String>)>,
    /// For each figure that the preset [`VERDICT`] gives, the counters of the preset that it needs.
    pub needs: Vec<(String, Vec<String>)>,
}

impl Facts {
    /// The rate a second that a benchmark measured, by its name in `roofline.csv`.
    pub(super) fn measured(&self, ceiling: &str) -> Option<f64> {
        let billions = self.workload.as_ref()?.ceiling(ceiling)?;
        (billions > 0.0).then_some(billions * 1e9)
    }
}

/// A GPU, with the recipes of its kernels so far.
#[derive(Debug)]
pub(super) struct Gpu {
    pub facts: Facts,
    /// The fastest clock that it can have. A Radeon's driver gives one that is well below it.
    pub top_mhz: Option<f64>,
    /// By [`Totals::signature`].
    recipes: HashMap<Vec<usize>, Vec<Recipes>>,
}

impl Gpu {
    fn new(
        families: &Families,
        agent: Option<&Agent>,
        gfx: Option<Gfx>,
        columns: &Columns,
    ) -> Self {
        let mut facts = Facts::default();
        let mut top_mhz = None;
        if let Some(agent) = agent
            && let Ok(catalogue) = Catalogue::new(families, agent)
        {
            facts.catalogues.push(Arc::new(catalogue));
            facts.simds = agent
                .node
                .property("simd_count")
                .and_then(|count| count.try_into().ok());
            facts.xccs = Some(agent.xccs);
            facts.peaks = agent.peaks(families);
            let same_size = Observed {
                compute_units: Some(agent.compute_units),
                ..Observed::default()
            };
            let rows = [facts.peaks, families.peaks(agent.gfx, same_size)];
            top_mhz = rows
                .iter()
                .flatten()
                .map(|peaks| f64::from(peaks.clock_mhz))
                .reduce(f64::max);
        } else {
            facts.catalogues = possible_catalogues(families, gfx, columns);
        }
        facts.limits = gfx.and_then(|gfx| families.get(gfx).ok()?.occupancy_limits(gfx));
        if let Some(catalogue) = facts.catalogues.first() {
            let with_unit = |name: &str| (name.to_owned(), catalogue.unit(name));
            facts.metrics = catalogue.metric_names().map(with_unit).collect();
            facts.needs = verdict_needs(catalogue);
        }
        Self {
            facts,
            top_mhz,
            recipes: HashMap::new(),
        }
    }

    /// Its facts, and the reader of one of its kernels.
    pub(super) fn reader<'a>(&'a mut self, totals: &'a Totals) -> (&'a Facts, Reader<'a>) {
        let recipes = self.recipes.entry(totals.signature()).or_insert_with(|| {
            let catalogues = self.facts.catalogues.iter();
            catalogues
                .map(|catalogue| Recipes::new(catalogue.clone(), totals.names()))
                .collect()
        });
        let reader = Reader {
            totals,
            recipes,
            knows_shape: self.facts.simds.is_some(),
        };
        (&self.facts, reader)
    }
}

/// The catalogue of a usual `gfx`. Without a target, those of the chips that know most of the run's counters.
fn possible_catalogues(
    families: &Families,
    gfx: Option<Gfx>,
    columns: &Columns,
) -> Vec<Arc<Catalogue>> {
    let products = families.iter().flat_map(|family| family.products());
    let targets = products
        .filter(|product| product.gfx == gfx.unwrap_or(product.counters_of))
        .map(|product| product.gfx);
    let mut scored = Vec::new();
    for target in targets {
        if let Ok(agent) = Agent::typical(families, target)
            && let Ok(catalogue) = Catalogue::new(families, &agent)
        {
            let known = columns
                .all
                .iter()
                .filter(|column| catalogue.knows(&column.name));
            scored.push((known.count(), Arc::new(catalogue)));
        }
    }
    let most = scored.iter().map(|(known, _)| *known).max();
    scored.retain(|(known, _)| Some(*known) == most);
    scored.into_iter().map(|(_, catalogue)| catalogue).collect()
}

/// The counters among `offered` from which each of `formulas` can be worked out. One that cannot is left out.
pub(super) fn needs_among(
    catalogue: &Arc<Catalogue>,
    offered: &[String],
    formulas: impl IntoIterator<Item = String>,
) -> Vec<(String, Vec<String>)> {
    let names = offered
        .iter()
        .map(String::as_str)
        .chain([NANOSECONDS, PEAK_CYCLES]);
    let mut recipes = Recipes::new(catalogue.clone(), names.map(Arc::from));
    let mut needs = Vec::new();
    for formula in formulas {
        if let Some(recipe) = recipes.get(&formula) {
            let counters = recipe
                .columns()
                .iter()
                .filter_map(|column| offered.get(*column));
            needs.push((formula, counters.cloned().collect()));
        }
    }
    needs
}

fn verdict_needs(catalogue: &Arc<Catalogue>) -> Vec<(String, Vec<String>)> {
    let preset = catalogue.preset(VERDICT).map(|preset| preset.counters);
    needs_among(catalogue, &preset.unwrap_or_default(), figures::names())
}

/// The GPUs that a run's kernels have named so far.
#[derive(Debug)]
pub(super) struct Gpus<'a> {
    families: &'a Families,
    /// What tells each of `all` from the others.
    keys: Vec<(Option<&'a Agent>, Option<Gfx>)>,
    pub all: Vec<Gpu>,
}

impl<'a> Gpus<'a> {
    pub(super) fn new(families: &'a Families) -> Self {
        Self {
            families,
            keys: Vec::new(),
            all: Vec::new(),
        }
    }

    /// The place of the GPU that ran a kernel.
    pub(super) fn find(&mut self, sums: &Sums<'a>, shape: &Shape, columns: &Columns) -> usize {
        let agent = sums.agent;
        let gfx = agent
            .map(|agent| agent.gfx)
            .or_else(|| shape.gpu.as_ref()?.parse().ok());
        if let Some(place) = self.keys.iter().position(|key| *key == (agent, gfx)) {
            return place;
        }
        self.keys.push((agent, gfx));
        let mut gpu = Gpu::new(self.families, agent, gfx, columns);
        gpu.facts.workload = sums.workload.cloned();
        self.all.push(gpu);
        self.all.len() - 1
    }

    /// Adds a file of definitions to every catalogue. Those of targets that a GPU only might be give no warnings.
    pub(super) fn add_definitions(&mut self, path: &Path) -> Result<Vec<Warning>, InputError> {
        let mut warnings = Vec::new();
        for gpu in &mut self.all {
            gpu.recipes.clear();
            let is_known = gpu.facts.catalogues.len() == 1;
            for catalogue in &mut gpu.facts.catalogues {
                let found = Arc::make_mut(catalogue).add_definitions(path)?;
                if is_known {
                    warnings.extend(found);
                }
            }
        }
        Ok(warnings)
    }
}

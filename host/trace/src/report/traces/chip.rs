//! The product that a dispatch ran on. A trace names only the generation, and a code object only the target.

use super::dispatch::DispatchAnalysis;
use super::limits::SIMDS;
use crate::report::model::Chip;
use wavetap_core::Gfx;
use wavetap_core::isa::OccupancyLimits;
use wavetap_core::peaks::Peaks;
use wavetap_host::Families;
use wavetap_host::agent::Agent;

/// Targets whose memories differ by no more than this factor can stand for each other.
const SIMILAR_BANDWIDTH: f64 = 1.15;
/// Fewer compute units on each engine are too often the first few of a larger one.
const MIN_WHOLE_ENGINE: u64 = 4;

/// A product, with the facts that a report does not show.
#[derive(Clone, Debug)]
pub(in crate::report) struct ChipFacts {
    pub chip: Chip,
    pub peaks: Option<Peaks>,
    pub limits: Option<OccupancyLimits>,
}

/// The target of the GPUs of `generation` among `listed`, if they have just one.
pub(in crate::report) fn only_target(listed: &[Agent], generation: u8) -> Option<Gfx> {
    let targets = listed.iter().map(|agent| agent.gfx);
    let mut targets = targets.filter(|gfx| gfx.major == generation);
    let first = targets.next()?;
    targets.all(|other| other == first).then_some(first)
}

impl ChipFacts {
    /// The product among the `listed` GPUs, or else the likeliest.
    pub(super) fn of(
        analysis: &DispatchAnalysis,
        listed: &[Agent],
        families: &Families,
    ) -> Option<Self> {
        let named = analysis.gpu.as_ref().map(|(gfx, _)| *gfx);
        let gfx = named.or(only_target(listed, analysis.info.generation));
        if let Some(agent) = listed.iter().find(|agent| Some(agent.gfx) == gfx) {
            return Self::new(agent, false, families);
        }
        // A listing's instructions fit several targets, so they count only beside records of untraced units.
        let shows_other_units = analysis.units.iter().any(|sums| !sums.unit.traced);
        let suggested = analysis.suggested_gfx.filter(|_| shows_other_units);
        let gfx = gfx
            .or_else(|| by_engine_size(analysis, families))
            .or(suggested)?;
        let usual = Self::usual(gfx, families)?;
        // A smaller product or a partition has other peaks, and nothing says which.
        let is_smaller = engines_are_whole(analysis)
            && largest_engine(analysis) < usual.units_per_engine().floor() as u64;
        (!is_smaller).then_some(usual)
    }

    fn usual(gfx: Gfx, families: &Families) -> Option<Self> {
        Self::new(&Agent::typical(families, gfx).ok()?, true, families)
    }

    fn new(agent: &Agent, assumed: bool, families: &Families) -> Option<Self> {
        let limits = families.get(agent.gfx).ok()?.occupancy_limits(agent.gfx);
        let simds = u64::from(agent.compute_units) * u64::from(limits?.simds);
        let peaks = agent.peaks(families);
        let chip = Chip {
            product: peaks.map_or(agent.gfx.to_string(), |peaks| peaks.product.to_string()),
            assumed,
            engines: agent.shader_engines,
            compute_units: u32::try_from(simds / SIMDS).ok()?,
            peak_mhz: peaks.map(|peaks| peaks.clock_mhz).filter(|mhz| *mhz > 0),
            memory_bytes_per_second: peaks.and_then(|peaks| peaks.memory_bytes_per_second()),
        };
        (chip.engines > 0 && chip.compute_units > 0).then_some(Self {
            chip,
            peaks,
            limits,
        })
    }

    pub(super) fn units_per_engine(&self) -> f64 {
        f64::from(self.chip.compute_units) / f64::from(self.chip.engines)
    }
}

/// The number of compute units that ran a wave, on each traced engine.
fn units_by_engine(analysis: &DispatchAnalysis) -> impl Iterator<Item = u64> {
    analysis.engines.iter().map(|engine| {
        let units = analysis.units.iter();
        units
            .filter(|sums| sums.unit.engine == engine.engine)
            .count() as u64
    })
}

fn largest_engine(analysis: &DispatchAnalysis) -> u64 {
    units_by_engine(analysis).max().unwrap_or(0)
}

/// Whether the records themselves show that the dispatch had no other compute units on the traced engines.
pub(super) fn engines_are_whole(analysis: &DispatchAnalysis) -> bool {
    let largest = largest_engine(analysis);
    if units_by_engine(analysis).any(|units| units < MIN_WHOLE_ENGINE) {
        return false;
    }
    let mut units = analysis.units.iter().map(|sums| &sums.unit);
    // A workgroup waits for an earlier one to end only if no compute unit is free.
    let all_were_refilled = units
        .clone()
        .all(|unit| unit.waves > u64::from(unit.peak_waves));
    // The dispatcher starts anywhere, so a part of a larger engine has higher numbers too. One may be fused off.
    let all_are_alike = analysis.engines.len() > 1
        && units_by_engine(analysis).all(|units| units == largest)
        && units.all(|unit| u64::from(unit.cu) <= largest);
    all_were_refilled || all_are_alike
}

/// The newest target of the trace's generation whose engines have as many compute units as ran the dispatch, unless
/// one with quite another memory has too.
fn by_engine_size(analysis: &DispatchAnalysis, families: &Families) -> Option<Gfx> {
    let largest = largest_engine(analysis);
    let last_engine = analysis.engines.iter().map(|it| it.engine).max()?;
    if largest < MIN_WHOLE_ENGINE {
        return None;
    }
    let mut fitting = Vec::new();
    for product in families.iter().flat_map(|family| family.products()) {
        if product.gfx.major == analysis.info.generation
            && let Some(facts) = ChipFacts::usual(product.gfx, families)
            && (facts.units_per_engine() - largest as f64).abs() < 1.0
            && last_engine < facts.chip.engines
            && let Some(bandwidth) = facts.chip.memory_bytes_per_second
        {
            fitting.push((product.gfx, bandwidth));
        }
    }
    let &(newest, own) = fitting.iter().max_by_key(|(gfx, _)| *gfx)?;
    let is_similar = |other: f64| other.max(own) / other.min(own) <= SIMILAR_BANDWIDTH;
    fitting
        .iter()
        .all(|(_, other)| is_similar(*other))
        .then_some(newest)
}

//! Whether the waves of the traced compute unit spent their time as those of the whole GPU did.
//!
//! The two are compared at waits and barriers. There a trace and a sample agree on which instruction has the time;
//! elsewhere a trace gives it to the instruction that issued, and a sample to the one after.

use super::counts::Grouped;
use super::program::{Program, holds_waves};
use crate::report::model::{SampleShare, TraceCheck, tidy};
use crate::report::traces::DispatchAnalysis;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The difference, in percent of the waves' time, up to which a trace leads to the same conclusions.
const TOLERANCE_PERCENT: f64 = 10.0;

/// The traces of one kernel's code.
#[derive(Default)]
struct Traced {
    wave_cycles: f64,
    /// The cycles that waves spent at each wait and barrier, by its address.
    waited: BTreeMap<u64, u64>,
}

/// The traced kernels, by name and then by code.
#[derive(Default)]
pub(super) struct TracedWaits(BTreeMap<Arc<str>, BTreeMap<Option<Arc<str>>, Traced>>);

impl TracedWaits {
    pub(super) fn add(&mut self, dispatch: &DispatchAnalysis) {
        let row = dispatch.row();
        let (Some(name), false) = (
            row.kernel.name,
            row.is_disturbed || dispatch.places.is_empty(),
        ) else {
            return;
        };
        let traced = self
            .0
            .entry(name)
            .or_default()
            .entry(row.kernel.shape.code)
            .or_default();
        traced.wave_cycles += dispatch.wave_cycles.sum();
        for line in dispatch
            .lines
            .iter()
            .filter(|line| holds_waves(&line.instruction))
        {
            let waited = traced.waited.entry(line.at.address).or_default();
            *waited = waited.saturating_add(line.sums.waited);
        }
    }

    /// The comparison for the kernel `name`, whose samples are `all`, if exactly one traced kernel can be the same.
    pub(super) fn check(
        &self,
        name: &str,
        has_namesakes: bool,
        program: &Program<'_>,
        all: &Grouped,
    ) -> Option<TraceCheck> {
        let waits = program
            .all()
            .filter(|line| holds_waves(&program.line(*line).instruction));
        let by_address = BTreeMap::from_iter(
            waits.filter_map(|line| Some((program.line(line).at?.address, line))),
        );
        let is_same_code = |traced: &&Traced| {
            if program.is_whole() {
                traced
                    .waited
                    .keys()
                    .all(|address| by_address.contains_key(address))
            } else {
                !has_namesakes && !program.lands_after_waits
            }
        };
        let fitting = Vec::from_iter(self.0.get(name)?.values().filter(is_same_code));
        let [traced] = fitting[..] else { return None };
        if traced.wave_cycles <= 0.0 {
            return None;
        }

        let mut held = BTreeMap::<u32, Grouped>::new();
        let mut all_held = Grouped::default();
        for line in program.all() {
            if let Some((holder, counts)) = program.holder(line).zip(program.line(line).counts) {
                held.entry(holder).or_default().merge(&counts.all());
                all_held.merge(&counts.all());
            }
        }
        let compare = |samples: Grouped, cycles: f64| {
            (samples.share_of(all), 100.0 * cycles / traced.wave_cycles)
        };
        let total = traced.waited.values().map(|cycles| *cycles as f64).sum();
        let mut comparisons = vec![(None, compare(all_held, total))];
        for (address, &line) in by_address.iter().filter(|_| program.is_whole()) {
            let cycles = traced.waited.get(address).copied().unwrap_or(0);
            let samples = held.get(&line).copied().unwrap_or_default();
            comparisons.push((Some(line), compare(samples, cycles as f64)));
        }

        // The least and the most by which the two can truly differ.
        let bounds = |(_, (sampled, traced)): &(_, (SampleShare, f64))| {
            let difference = (sampled.percent - traced).abs();
            (
                difference - sampled.error_percent,
                difference + sampled.error_percent,
            )
        };
        let worst = comparisons
            .iter()
            .max_by(|a, b| bounds(a).0.total_cmp(&bounds(b).0))?;
        let (typical, (line, (sampled, traced_percent))) = if bounds(worst).0 > TOLERANCE_PERCENT {
            (Some(false), *worst)
        } else {
            let is_sure = comparisons
                .iter()
                .all(|it| bounds(it).1 <= TOLERANCE_PERCENT);
            (is_sure.then_some(true), comparisons[0])
        };
        Some(TraceCheck {
            typical,
            site: line.map(|line| program.site(line)),
            traced_percent: tidy(traced_percent),
            sampled,
        })
    }
}

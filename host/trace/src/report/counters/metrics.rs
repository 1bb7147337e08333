//! The catalogue's metrics, and the user's.

use super::gpu::{Facts, Gpu, Gpus, needs_among};
use super::totals::{Reader, Totals};
use super::validity::{NOT_A_SHARE, is_bad_share};
use crate::report::error::{NoMatch, ReportError};
use crate::report::model::{CounterAnswer, Metric, UserMetric, tidy};
use std::path::PathBuf;
use std::sync::Arc;
use wavetap_host::counters::Catalogue;

/// Adds every metric whose inputs are there.
pub(super) fn fill(answer: &mut CounterAnswer, reader: &mut Reader<'_>, facts: &Facts) {
    for (name, unit) in &facts.metrics {
        // One that rests on no launch is a property of the GPU.
        let Some(reading) = reader.get(name).filter(|reading| reading.launches > 0) else {
            continue;
        };
        if is_bad_share(reading.value, unit.as_deref()) {
            answer.invalid.insert(name.clone(), NOT_A_SHARE.to_owned());
            continue;
        }
        let metric = Metric {
            value: tidy(reading.value),
            unit: unit.clone(),
            launches: reading.launches,
        };
        answer.metrics.insert(name.clone(), metric);
    }
}

/// Metrics and formulas to work out for every kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UserMetrics {
    /// Each is a counter, a preset, a formula or `NAME=FORMULA`. An event stands for its sum over the GPU, and
    /// `nanoseconds` for the kernel's duration.
    pub formulas: Vec<String>,
    /// Files in the form of ROCm's `counter_defs.yaml`, whose metrics `formulas` can name.
    pub definitions: Vec<PathBuf>,
}

/// One of the user's formulas.
pub(super) struct UserFormula {
    name: String,
    text: String,
}

impl UserMetrics {
    /// The formulas, with presets spelled out. One is refused if no kernel has its inputs and no GPU could count them.
    pub(super) fn resolve(
        &self,
        gpus: &mut Gpus<'_>,
        kernels: &[(usize, Totals)],
    ) -> Result<Vec<UserFormula>, ReportError> {
        let catalogues: Vec<_> = gpus
            .all
            .iter()
            .flat_map(|gpu| &gpu.facts.catalogues)
            .cloned()
            .collect();
        let mut formulas = Vec::new();
        for typed in &self.formulas {
            let Some(first) = catalogues.first() else {
                return Err(NoMatch::Counters.into());
            };
            if let Some(preset) = first.preset(typed).filter(|_| !first.knows(typed)) {
                formulas.extend(preset.counters.iter().map(|name| UserFormula::new(name)));
                continue;
            }
            let formula = UserFormula::new(typed);
            let is_counted = |(place, totals): &(usize, Totals)| {
                gpus.all[*place].reader(totals).1.has_inputs(&formula.text)
            };
            let is_countable = |catalogue| formula.events(catalogue).is_some();
            if !kernels.iter().any(is_counted) && !catalogues.iter().any(is_countable) {
                first.counter(&formula.text)?;
            }
            formulas.push(formula);
        }
        Ok(formulas)
    }
}

impl UserFormula {
    fn new(typed: &str) -> Self {
        // A formula has `=` only within the brackets of a `select`.
        let named = typed
            .split_once('=')
            .filter(|(name, _)| !name.contains('['));
        let (name, text) = named.unwrap_or((typed, typed));
        Self {
            name: name.trim().to_owned(),
            text: text.trim().to_owned(),
        }
    }

    /// The events from whose sums it can be worked out.
    fn events(&self, catalogue: &Arc<Catalogue>) -> Option<Vec<String>> {
        let events: Vec<_> = catalogue.event_names().map(str::to_owned).collect();
        Some(
            needs_among(catalogue, &events, [self.text.clone()])
                .pop()?
                .1,
        )
    }

    pub(super) fn evaluate(&self, gpu: &mut Gpu, totals: &Totals) -> UserMetric {
        let (facts, mut reader) = gpu.reader(totals);
        let catalogue = facts.catalogues.first();
        let unit = catalogue.and_then(|catalogue| catalogue.unit(&self.text));
        let reading = reader.get(&self.text);
        let reading = reading.filter(|reading| !is_bad_share(reading.value, unit.as_deref()));
        let mut to_record = Vec::new();
        if !reader.has_inputs(&self.text) {
            // A formula over instances can only be worked out while they are counted.
            let events = catalogue.and_then(|catalogue| self.events(catalogue));
            to_record = events.unwrap_or_else(|| vec![self.text.clone()]);
        }
        UserMetric {
            name: self.name.clone(),
            value: reading.map(|reading| tidy(reading.value)),
            unit,
            launches: reading.map_or(0, |reading| reading.launches),
            to_record,
        }
    }
}

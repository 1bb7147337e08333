//! The values of a plan's counters.

use super::error::CounterWarning;
use super::plan::{Plan, PlannedCounter};
use super::program::Place;
use crate::diagnostic::{Warning, serialize_notes};

/// The values that a [`Plan`] counted. They serialise as a versioned JSON object.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Results {
    version: u32,
    /// The GPU's target.
    pub gfx: String,
    /// Whether the GPU was a simulated one, whose values say nothing about real hardware.
    pub simulated: bool,
    /// The runs that it took.
    pub passes: usize,
    /// A value for each counter that was asked for.
    pub counters: Vec<CounterValue>,
    /// Warnings about the values.
    #[serde(flatten, serialize_with = "serialize_notes")]
    pub notes: Vec<Warning>,
}

/// The value of one counter.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct CounterValue {
    /// The counter's name.
    pub name: String,
    /// The value; for a counter with several, their sum. `None` if it is undefined.
    pub value: Option<f64>,
    /// The reason that the value is undefined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<&'static str>,
    /// The value's unit.
    pub unit: Option<String>,
    /// The counter's description.
    pub description: Option<String>,
    /// Whether its inputs come from several runs.
    pub split: bool,
    /// The largest instance over their mean: 1 if work is spread evenly.
    pub imbalance: Option<f64>,
    /// The values that it sums or folds, if there are several. Fused-off units have none.
    pub instances: Vec<Instance>,
}

/// The count of one copy of a block.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Instance {
    /// The copy's coordinates.
    #[serde(flatten)]
    pub place: Place,
    /// The copy's value, or `None` if that is undefined.
    pub value: Option<f64>,
}

pub(super) fn defined(number: f64) -> Option<f64> {
    number.is_finite().then_some(number)
}

impl Results {
    pub(super) fn of(plan: &Plan, buffers: &[&[u8]]) -> Self {
        let mut numbers = Vec::new();
        plan.program.run(buffers, &mut numbers);
        let collected = |pass: usize| {
            buffers
                .get(pass)
                .filter(|cells| cells.len() >= plan.passes()[pass].output_bytes())
        };
        let value = |wanted: &PlannedCounter| {
            CounterValue::of(
                wanted,
                &numbers,
                wanted.passes.iter().all(|&at| collected(at).is_some()),
            )
        };
        let mut notes = plan.notes().to_vec();
        for (at, pass) in plan.passes().iter().enumerate() {
            if collected(at).is_some_and(|cells| pass.is_silent(cells)) {
                notes.push(CounterWarning::SilentPass(at + 1).into());
            }
        }
        Self {
            version: 1,
            gfx: plan.gfx.to_string(),
            simulated: plan.simulated,
            passes: plan.passes().len(),
            counters: plan.wanted.iter().map(value).collect(),
            notes,
        }
    }

    /// The counter `name`, spelled as the catalogue spells it.
    pub fn get(&self, name: &str) -> Option<&CounterValue> {
        self.counters.iter().find(|counter| counter.name == name)
    }

    /// Each counter's name and value, as a counter file's rows have them.
    pub fn totals(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.counters
            .iter()
            .map(|counter| (counter.name.as_str(), counter.value))
    }
}

impl CounterValue {
    fn of(
        PlannedCounter {
            counter,
            passes,
            output,
        }: &PlannedCounter,
        numbers: &[f64],
        collected: bool,
    ) -> Self {
        let value = defined(numbers[output.total as usize]);
        let mut instances = Vec::new();
        // A single instance would only repeat the total.
        if output.instances.len() > 1 {
            for &(place, at) in &output.instances {
                let value = defined(numbers[at as usize]);
                instances.push(Instance { place, value });
            }
        }
        let why = if collected {
            "it divides by zero"
        } else {
            "its pass was not collected"
        };
        Self {
            name: counter.name.clone(),
            value,
            undefined: value.is_none().then_some(why),
            unit: counter.unit.clone(),
            description: counter.description.clone(),
            split: passes.len() > 1,
            imbalance: imbalance(&instances),
            instances,
        }
    }
}

fn imbalance(instances: &[Instance]) -> Option<f64> {
    let values: Vec<_> = instances
        .iter()
        .map(|instance| instance.value.filter(|&value| value >= 0.0))
        .collect::<Option<_>>()?;
    defined(
        values.iter().copied().reduce(f64::max)? * values.len() as f64 / values.iter().sum::<f64>(),
    )
}

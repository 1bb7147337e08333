//! One kernel's means, and the value of a formula over them.

use super::sums::{Columns, Sums};
use crate::report::model::{Accumulator, Figure, Spread, tidy};
use std::collections::BTreeMap;
use std::sync::Arc;
use wavetap_host::counters::{Recipe, Recipes};

/// The columns that the report supplies to formulas: the kernel's duration, and that in cycles of the peak clock.
pub(super) const NANOSECONDS: &str = "nanoseconds";
pub(super) const PEAK_CYCLES: &str = "peak_cycles";

/// A column's samples in the launches that carry one set of counters.
#[derive(Clone, Copy, Debug)]
struct Share {
    /// The set's place in [`Totals::set_times`].
    set: usize,
    count: u64,
    mean: f64,
}

#[derive(Debug)]
struct Total {
    name: Arc<str>,
    /// Its place among the run's columns, or past them for one that the report supplies.
    id: usize,
    is_in_file: bool,
    samples: Accumulator,
    /// Its shares in the sets where it is defined, if the kernel has several sets.
    shares: Vec<Share>,
}

/// The means of one kernel's counters.
#[derive(Debug)]
pub(super) struct Totals {
    /// The columns that are defined, in the order of their names, and then those that the report supplies.
    columns: Vec<Total>,
    undefined: Vec<Arc<str>>,
    /// The durations of the launches of each set.
    set_times: Vec<Accumulator>,
    /// For each set, whether its launches were the kernel's first.
    is_cold: Vec<bool>,
}

/// The value of a formula.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub value: f64,
    pub launches: u64,
    /// The mean duration of those launches.
    pub nanoseconds: Option<f64>,
}

impl Reading {
    pub(super) fn per_second(self) -> Option<f64> {
        Some(self.value / self.nanoseconds? * 1e9)
    }

    pub(super) fn figure(self) -> Figure {
        Figure {
            value: tidy(self.value),
            launches: self.launches,
        }
    }
}

impl Totals {
    pub(super) fn new(sums: &Sums<'_>, columns: &Columns, peak_mhz: Option<f64>) -> Self {
        let mut totals = Self {
            columns: Vec::new(),
            undefined: Vec::new(),
            set_times: sums.sets.values().map(|set| set.nanoseconds).collect(),
            is_cold: sums.sets.keys().map(|key| key.is_cold).collect(),
        };
        let mut parts = Vec::new();
        for (set, (key, sums)) in sums.sets.iter().enumerate() {
            let ids = columns.sets[key.columns].iter();
            parts.extend(
                ids.zip(&sums.values)
                    .map(|(id, samples)| (*id, set, samples)),
            );
        }
        parts.sort_by_key(|(id, ..)| columns.all[*id].rank);
        for parts in parts.chunk_by(|a, b| a.0 == b.0) {
            let id = parts[0].0;
            let sets = parts.iter().map(|(_, set, samples)| (*set, **samples));
            totals.add(
                columns.all[id].name.clone(),
                id,
                columns.all[id].is_in_file,
                sets,
            );
        }

        let times = totals.set_times.clone();
        totals.add(
            NANOSECONDS.into(),
            columns.all.len(),
            false,
            times.iter().copied().enumerate(),
        );
        if let Some(mhz) = peak_mhz {
            let cycles = times.iter().map(|time| {
                let mut cycles = *time;
                cycles.mean *= mhz / 1e3;
                cycles
            });
            totals.add(
                PEAK_CYCLES.into(),
                columns.all.len() + 1,
                false,
                cycles.enumerate(),
            );
        }
        totals
    }

    fn add(
        &mut self,
        name: Arc<str>,
        id: usize,
        is_in_file: bool,
        sets: impl Iterator<Item = (usize, Accumulator)>,
    ) {
        let mut total = Total {
            name,
            id,
            is_in_file,
            samples: Accumulator::default(),
            shares: Vec::new(),
        };
        for (set, samples) in sets.filter(|(_, samples)| samples.count > 0) {
            total.samples.merge(&samples);
            if self.set_times.len() > 1 {
                total.shares.push(Share {
                    set,
                    count: samples.count,
                    mean: samples.mean,
                });
            }
        }
        if total.samples.count > 0 {
            self.columns.push(total);
        } else if is_in_file {
            self.undefined.push(total.name);
        }
    }

    /// The samples of each defined counter.
    pub(super) fn counters(&self) -> impl Iterator<Item = (&str, &Accumulator)> {
        let counters = self.columns.iter().filter(|total| total.is_in_file);
        counters.map(|total| (&*total.name, &total.samples))
    }

    /// The spread of each counter.
    pub(super) fn spreads(&self) -> BTreeMap<String, Spread> {
        let defined = self
            .counters()
            .map(|(name, samples)| (name.to_owned(), samples.spread()));
        let undefined = self
            .undefined
            .iter()
            .map(|name| (name.to_string(), Spread::default()));
        defined.chain(undefined).collect()
    }

    /// The names of its columns, in the order that recipes refer to.
    pub(super) fn names(&self) -> impl Iterator<Item = Arc<str>> {
        self.columns.iter().map(|total| total.name.clone())
    }

    /// A key that is the same for kernels with the same columns.
    pub(super) fn signature(&self) -> Vec<usize> {
        self.columns.iter().map(|total| total.id).collect()
    }

    pub(super) fn remove(&mut self, is_invalid: impl Fn(&str) -> bool) {
        self.columns.retain(|total| !is_invalid(&total.name));
        if is_invalid(NANOSECONDS) {
            self.columns.retain(|total| &*total.name != PEAK_CYCLES);
            self.set_times.fill(Accumulator::default());
        }
    }

    /// The value of `recipe` over the launches that have all its inputs. If none has, each input is the mean of its own.
    ///
    /// A first launch loads its code and misses in every cache, so it is used only where later ones lack an input.
    fn evaluate(&self, recipe: &Recipe) -> Option<Reading> {
        let carries = |set: usize, column: &usize| {
            let shares = &self.columns[*column].shares;
            shares.is_empty() || shares.iter().any(|share| share.set == set)
        };
        let inputs = recipe.columns();
        let sets = || 0..self.set_times.len();
        let mut used: Vec<_> = sets()
            .filter(|set| inputs.iter().all(|column| carries(*set, column)))
            .collect();
        if used.is_empty() {
            used.extend(sets().filter(|set| inputs.iter().any(|column| carries(*set, column))));
        }
        let warm = || used.iter().copied().filter(|set| !self.is_cold[*set]);
        let has_warm_value = |column| warm().any(|set| carries(set, column));
        if inputs.iter().all(has_warm_value) {
            used = warm().collect();
        }
        let samples = |column: usize| self.columns[column].over(&used);
        let mut time = Accumulator::default();
        for set in &used {
            time.merge(&self.set_times[*set]);
        }
        Some(Reading {
            value: recipe.evaluate(|column| samples(column).1)?,
            launches: inputs
                .iter()
                .map(|column| samples(*column).0)
                .min()
                .unwrap_or(0),
            nanoseconds: (time.count > 0).then_some(time.mean),
        })
    }
}

impl Total {
    /// The number of its samples in `sets`, and their mean.
    fn over(&self, sets: &[usize]) -> (u64, f64) {
        if self.shares.is_empty() {
            return (self.samples.count, self.samples.mean);
        }
        let shares = || {
            self.shares
                .iter()
                .filter(|share| sets.binary_search(&share.set).is_ok())
        };
        let count: u64 = shares().map(|share| share.count).sum();
        let sum: f64 = shares().map(|share| share.mean * share.count as f64).sum();
        (count, sum / count as f64)
    }
}

/// The values of names and formulas for one kernel.
pub(super) struct Reader<'a> {
    pub totals: &'a Totals,
    /// Those of the kernel's GPU, or of each target that it could be.
    pub recipes: &'a mut [Recipes],
    pub knows_shape: bool,
}

impl Reader<'_> {
    /// The value of a name or a formula. Where the GPU is not known, every target that it could be must give the same.
    pub(super) fn get(&mut self, text: &str) -> Option<Reading> {
        let mut agreed: Option<Reading> = None;
        for recipes in self.recipes.iter_mut() {
            let recipe = recipes.get(text)?;
            if recipe.needs_shape() && !self.knows_shape {
                return None;
            }
            let reading = self.totals.evaluate(&recipe)?;
            if agreed.get_or_insert(reading).value != reading.value {
                return None;
            }
        }
        agreed
    }

    /// Whether the inputs of a name or a formula are there. Its value can still be undefined.
    pub(super) fn has_inputs(&mut self, text: &str) -> bool {
        self.recipes
            .iter_mut()
            .any(|recipes| recipes.get(text).is_some())
    }
}

//! Finds the values that cannot be true, and takes them out before anything is worked out from them.

use super::gpu::{Facts, Gpu};
use super::sums::Columns;
use super::totals::{NANOSECONDS, Reader, Totals};
use super::warning::{CounterWarning, GATED};
use crate::report::CounterAnswer;
use crate::report::model::{KernelCounters, Spread};
use std::collections::{BTreeMap, BTreeSet};
use wavetap_host::counters::{Check, Test};

/// The reason of a percentage that is out of range.
pub(super) const NOT_A_SHARE: &str = "a share cannot be below 0 or above 100%";
const TOO_LONG: &str =
    "the timestamps span far more than the counted cycles, as when a spreadsheet has rounded them";

/// The largest valid percentage. A share and its whole are counted by different blocks, or even in different passes.
pub(super) const MAX_PERCENT: f64 = 105.0;
/// No GPU runs a kernel at a slower clock.
const MIN_GHZ: f64 = 0.01;

/// The reason for each invalid name.
type Invalid = BTreeMap<String, String>;

/// The checks of a run's kernels, and what they have found.
pub(super) struct Validator<'a> {
    columns: &'a Columns,
    /// For each reason, the names that it made invalid and the number of their kernels.
    invalid: BTreeMap<String, (BTreeSet<String>, u64)>,
    /// For each reason, the names that could not be checked.
    unchecked: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> Validator<'a> {
    pub(super) fn new(columns: &'a Columns) -> Self {
        Self {
            columns,
            invalid: BTreeMap::new(),
            unchecked: BTreeMap::new(),
        }
    }

    /// Takes the invalid values out of `kernel` and its `totals`. `is_foreign` says that another program wrote them.
    pub(super) fn remove_invalid(
        &mut self,
        kernel: &mut KernelCounters,
        totals: &mut Totals,
        gpu: &mut Gpu,
        is_foreign: bool,
    ) {
        let mut invalid = Invalid::new();
        let (facts, mut reader) = gpu.reader(totals);
        self.find_zeros(facts, totals, &mut invalid);
        self.find_below_floors(facts, &mut reader, is_foreign, &mut invalid);
        find_bad_shares(facts, totals, &mut invalid);
        if let Some(cycles) = reader.get("active_cycles")
            && let Some(hertz) = cycles.per_second()
            && cycles.value > 0.0
            && hertz < MIN_GHZ * 1e9
        {
            invalid.insert(NANOSECONDS.to_owned(), TOO_LONG.to_owned());
            kernel.nanoseconds = Spread::default();
        }
        if invalid.is_empty() {
            return;
        }
        totals.remove(|name| invalid.contains_key(name));
        for name in invalid.keys() {
            if let Some(spread) = kernel.values.get_mut(name) {
                *spread = Spread::default();
            }
        }
        kernel.answer.invalid = invalid;
    }

    fn find_zeros(&self, facts: &Facts, totals: &Totals, invalid: &mut Invalid) {
        let zeros: Vec<_> = totals
            .counters()
            .filter(|(_, samples)| samples.mean == 0.0)
            .collect();
        for check in facts
            .catalogues
            .iter()
            .flat_map(|catalogue| catalogue.checks())
        {
            let covered = || zeros.iter().filter(|(name, _)| check.covers(name));
            let fails = match check.test {
                Test::Zero => covered().next().is_some(),
                Test::AlwaysZero => covered().next().is_some() && !self.ever_counted(check),
                Test::Below(_) | Test::Unchecked => false,
            };
            if !fails {
                continue;
            }
            // Gated clocks leave any counter at 0, so none of the kernel's zeros can be told from a true one.
            for (name, _) in &zeros {
                match &check.reason {
                    Some(reason) if check.covers(name) => {
                        _ = invalid.insert((*name).to_owned(), reason.clone())
                    }
                    Some(_) => {}
                    None => {
                        _ = invalid
                            .entry((*name).to_owned())
                            .or_insert_with(|| GATED.to_owned())
                    }
                }
            }
        }
    }

    fn ever_counted(&self, check: &Check) -> bool {
        let mut columns = self.columns.all.iter();
        columns.any(|column| column.ever_counted && check.covers(&column.name))
    }

    /// Where the GPU is not known, only the checks that every possible target has apply.
    fn find_below_floors(
        &mut self,
        facts: &Facts,
        reader: &mut Reader<'_>,
        is_foreign: bool,
        invalid: &mut Invalid,
    ) {
        let Some((first, others)) = facts.catalogues.split_first() else {
            return;
        };
        let totals = reader.totals;
        let mut decided = BTreeSet::new();
        for check in first.checks() {
            let Some(reason) = &check.reason else {
                continue;
            };
            if !others.iter().all(|other| other.checks().contains(check)) {
                continue;
            }
            for (name, samples) in totals.counters().filter(|(name, _)| check.covers(name)) {
                if decided.contains(name) {
                    continue;
                }
                if let Test::Below(formula) = &check.test
                    && let Some(floor) = reader.get(formula)
                {
                    decided.insert(name);
                    if samples.mean < floor.value {
                        invalid.insert(name.to_owned(), reason.clone());
                    }
                } else if check.test == Test::Unchecked && is_foreign && !invalid.contains_key(name)
                {
                    self.unchecked
                        .entry(reason.clone())
                        .or_default()
                        .insert(name.to_owned());
                }
            }
        }
    }

    /// Notes all that is invalid in a finished kernel.
    pub(super) fn note_invalid(&mut self, kernel: &KernelCounters) {
        let invalid = &kernel.answer.invalid;
        for (name, reason) in invalid {
            self.invalid
                .entry(reason.clone())
                .or_default()
                .0
                .insert(name.clone());
        }
        for reason in BTreeSet::from_iter(invalid.values()) {
            self.invalid.entry(reason.clone()).or_default().1 += 1;
        }
    }

    /// One warning for each reason.
    pub(super) fn warnings(self) -> impl Iterator<Item = CounterWarning> {
        let invalid =
            self.invalid
                .into_iter()
                .map(|(reason, (names, kernels))| CounterWarning::Invalid {
                    names: names.into_iter().collect(),
                    kernels,
                    reason,
                });
        let unchecked =
            self.unchecked
                .into_iter()
                .map(|(reason, names)| CounterWarning::Unchecked {
                    names: names.into_iter().collect(),
                    reason,
                });
        invalid.chain(unchecked)
    }
}

/// Whether `value`, which is in `unit`, is a percentage that no share can have.
pub(super) fn is_bad_share(value: f64, unit: Option<&str>) -> bool {
    unit == Some("%") && !(100.0 - MAX_PERCENT..=MAX_PERCENT).contains(&value)
}

fn find_bad_shares(facts: &Facts, totals: &Totals, invalid: &mut Invalid) {
    for (name, samples) in totals.counters() {
        let is_metric = facts
            .metrics
            .binary_search_by(|(known, _)| known.as_str().cmp(name))
            .is_ok();
        let mut catalogues = facts.catalogues.iter();
        if is_metric
            && catalogues
                .all(|catalogue| is_bad_share(samples.mean, catalogue.unit(name).as_deref()))
        {
            invalid.insert(name.to_owned(), NOT_A_SHARE.to_owned());
        }
    }
}

impl CounterAnswer {
    /// Whether gated clocks left some of its counters at zero.
    pub(in crate::report) fn was_gated(&self) -> bool {
        self.invalid.values().any(|reason| reason == GATED)
    }
}

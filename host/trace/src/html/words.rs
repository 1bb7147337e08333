//! The terminal's words for a report's keys and kernels, so that the page says the same.

use crate::report::{Cause, Disturbance, Kind, Limiter, Pipe, Report, Resource, Unit};
use crate::text::distinct_labels;
use serde::Serialize;
use std::collections::BTreeMap;

/// The most characters of a kernel's label.
const LABEL_WIDTH: usize = 64;
const NO_NAME: &str = "(unknown kernel)";

/// The words for the keys that a report uses.
#[derive(Debug, Serialize)]
pub(super) struct Names {
    pipes: BTreeMap<Pipe, String>,
    causes: BTreeMap<Cause, String>,
    kinds: BTreeMap<Kind, String>,
    resources: BTreeMap<Resource, String>,
    disturbances: BTreeMap<Disturbance, String>,
    limiters: BTreeMap<Limiter, String>,
    units: BTreeMap<Unit, String>,
}

fn words<'a, T: Copy + Ord + ToString + 'a>(
    keys: impl IntoIterator<Item = &'a T>,
) -> BTreeMap<T, String> {
    keys.into_iter()
        .map(|key| (*key, key.to_string()))
        .collect()
}

impl Names {
    pub(super) fn new(report: &Report) -> Self {
        let mut disturbances = Vec::new();
        let mut limiters = Vec::new();
        let mut units = Vec::new();
        disturbances.extend(report.kernels.iter().flat_map(|row| &row.disturbed));
        limiters.extend(report.timing.iter().flat_map(|row| &row.limiter));
        limiters.extend(report.kernels.iter().flat_map(|row| &row.limiter));
        for dispatch in &report.dispatches {
            disturbances.extend(&dispatch.disturbed);
            limiters.push(&dispatch.limiter);
            limiters.extend(dispatch.verdict.utilisation.keys());
        }
        for kernel in &report.counters {
            disturbances.extend(&kernel.disturbed);
            limiters.extend(&kernel.answer.limiter);
            units.extend(kernel.answer.units.iter().map(|load| &load.unit));
        }
        Self {
            pipes: words(Pipe::ALL),
            causes: words(Cause::ALL),
            kinds: words(Kind::ALL),
            resources: words(Resource::ALL),
            disturbances: words(disturbances),
            limiters: words(limiters),
            units: words(units),
        }
    }
}

/// A short name for each entry of a report's lists. Different kernels get different ones, and a kernel the same in all.
#[derive(Debug, Serialize)]
pub(super) struct Labels {
    timing: Vec<String>,
    counters: Vec<String>,
    kernels: Vec<String>,
    dispatches: Vec<String>,
    samples: Vec<String>,
}

impl Labels {
    pub(super) fn new(report: &Report) -> Self {
        let mut names = Vec::new();
        names.extend(report.timing.iter().map(|row| row.name.as_str()));
        names.extend(report.counters.iter().map(|row| row.name.as_str()));
        names.extend(
            report
                .kernels
                .iter()
                .map(|row| row.name.as_deref().unwrap_or(NO_NAME)),
        );
        names.extend(
            report
                .dispatches
                .iter()
                .map(|row| row.kernel.as_deref().unwrap_or(NO_NAME)),
        );
        names.extend(
            report
                .samples
                .iter()
                .map(|row| row.name.as_deref().unwrap_or(NO_NAME)),
        );
        let mut labels = distinct_labels(&names, LABEL_WIDTH).into_iter();
        let mut next = |count| labels.by_ref().take(count).collect();
        Self {
            timing: next(report.timing.len()),
            counters: next(report.counters.len()),
            kernels: next(report.kernels.len()),
            dispatches: next(report.dispatches.len()),
            samples: next(report.samples.len()),
        }
    }
}

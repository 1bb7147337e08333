//! A report's rows, gathered by kernel, so that a kernel gets one outcome whatever was measured of it.

use crate::report::identity::is_runtime_kernel;
use crate::report::model::{Dispatch, Kernel, KernelCounters, KernelTiming, Report, Shape};
use std::collections::BTreeSet;

/// One kernel of one capture, with each kind of evidence that the capture has of it.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub name: Option<&'a str>,
    pub variant: Option<&'a str>,
    pub shape: &'a Shape,
    pub first_dispatch: u64,
    pub timed: Option<&'a KernelTiming>,
    pub traced: Option<&'a Kernel>,
    /// The typical one of its traced dispatches, if it is among the costliest kernels.
    pub dispatch: Option<&'a Dispatch>,
    pub counted: Option<&'a KernelCounters>,
    /// The time of all its launches, in one unit for all kernels of both captures.
    pub total: Option<f64>,
}

impl<'a> Subject<'a> {
    fn new(
        name: Option<&'a str>,
        variant: &'a Option<String>,
        shape: &'a Shape,
        first: u64,
    ) -> Self {
        Self {
            name,
            variant: variant.as_deref(),
            shape,
            first_dispatch: first,
            timed: None,
            traced: None,
            dispatch: None,
            counted: None,
            total: None,
        }
    }

    pub(super) fn is_runtime(&self) -> bool {
        is_runtime_kernel(self.name)
    }

    /// Its name, with its variant.
    pub(super) fn label(&self) -> String {
        super::model::label(self.name, self.variant)
    }
}

/// Whether both reports have times, whether both have traces, and whether both have counters.
fn shared_kinds(reports: [&Report; 2]) -> [bool; 3] {
    let has_traces = reports.iter().all(|report| !report.kernels.is_empty());
    let has_counters = reports.iter().all(|report| !report.counters.is_empty());
    // Counting and tracing slow a launch in different ways, so the times of the one are no match for those of the other.
    let are_only_profiled = reports
        .iter()
        .all(|report| !report.timing_total.every_launch);
    let are_unlike = are_only_profiled && !has_traces && !has_counters;
    let has_times = !are_unlike && reports.iter().all(|report| !report.timing.is_empty());
    [has_times, has_traces, has_counters]
}

/// Whether the reports have some kind of evidence in common.
pub(super) fn share_evidence(reports: [&Report; 2]) -> bool {
    shared_kinds(reports).contains(&true)
}

/// The kernels of both reports. A kind of evidence that one of them lacks altogether is left out of the other.
pub(super) fn of(reports: [&Report; 2]) -> [Vec<Subject<'_>>; 2] {
    let [has_times, has_traces, has_counters] = shared_kinds(reports);
    // Captures that share no kind still list their kernels, so that an error can name them.
    let shares_nothing = !share_evidence(reports);
    reports.map(|report| {
        let timed = some_if(has_times || shares_nothing, &report.timing);
        let traced = some_if(has_traces || shares_nothing, &report.kernels);
        let counted = some_if(has_counters || shares_nothing, &report.counters);
        let mut subjects = gather(timed, traced, counted);
        for subject in &mut subjects {
            let typical = subject.traced.and_then(|row| row.typical);
            subject.dispatch = typical.and_then(|place| report.dispatches.get(place));
            subject.total = if has_times {
                subject.timed.and_then(|row| row.total_nanoseconds)
            } else {
                subject
                    .traced
                    .map(|row| row.cycles.mean * row.cycles.count as f64)
            };
        }
        subjects
    })
}

fn some_if<T>(is_wanted: bool, rows: &[T]) -> &[T] {
    if is_wanted { rows } else { &[] }
}

fn gather<'a>(
    timed: &'a [KernelTiming],
    traced: &'a [Kernel],
    counted: &'a [KernelCounters],
) -> Vec<Subject<'a>> {
    let mut subjects = Vec::new();
    for row in timed {
        let first = row.first_dispatch.unwrap_or(0);
        subjects.push(Subject {
            timed: Some(row),
            traced: row.traced.and_then(|place| traced.get(place)),
            counted: row.counted.and_then(|place| counted.get(place)),
            ..Subject::new(Some(&row.name), &row.variant, &row.shape, first)
        });
    }

    // A kernel's clean row comes before its disturbed one, which is then passed over.
    let linked = subjects.iter().filter_map(|subject| subject.traced);
    let mut seen = BTreeSet::from_iter(linked.map(|row| (&row.name, &row.shape)));
    for row in traced {
        if seen.insert((&row.name, &row.shape)) {
            subjects.push(Subject {
                traced: Some(row),
                ..Subject::new(
                    row.name.as_deref(),
                    &row.variant,
                    &row.shape,
                    row.first_dispatch,
                )
            });
        }
    }
    let linked = subjects.iter().filter_map(|subject| subject.counted);
    let mut seen = BTreeSet::from_iter(linked.map(|row| (&row.name, &row.shape)));
    for row in counted {
        if seen.insert((&row.name, &row.shape)) {
            subjects.push(Subject {
                counted: Some(row),
                ..Subject::new(
                    Some(&row.name),
                    &row.variant,
                    &row.shape,
                    row.first_dispatch,
                )
            });
        }
    }
    subjects
}

/// One thing of each side, if both have it.
pub(super) fn both<'a, S, T>(
    sides: [&'a S; 2],
    get: impl Fn(&'a S) -> Option<T>,
) -> Option<[T; 2]> {
    Some([get(sides[0])?, get(sides[1])?])
}

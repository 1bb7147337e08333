//! Sums the launches of a run by kernel.

use super::histogram::Histogram;
use crate::report::Selection;
use crate::report::identity::KernelKey;
use crate::report::model::{Accumulator, Durations, KernelTiming, Shape, Spread, tidy};
use crate::report::times::ByProcess;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use wavetap_capture::rocprof_csv::NamedTimes;
use wavetap_capture::run::{Kernel, RunDispatch};
use wavetap_host::text::demangle;

/// The launches of a kernel whose durations are kept one by one.
const MAX_LISTED: usize = 512;

#[derive(Debug, Default)]
struct Samples {
    first: Vec<f64>,
    moments: Accumulator,
    histogram: Histogram,
    by_process: ByProcess,
}

impl Samples {
    fn add(&mut self, rank: Option<u32>, nanoseconds: f64) {
        self.moments.add(nanoseconds);
        if self.first.len() < MAX_LISTED {
            self.first.push(nanoseconds);
        }
        self.histogram.add(nanoseconds.round() as u64);
        // Processes without ranks need not do the same work, so their spread would mean nothing.
        if rank.is_some() {
            self.by_process.add(rank, "", nanoseconds);
        }
    }
}

/// The launches of one kernel.
#[derive(Debug)]
pub(super) struct KernelSums {
    pub(super) kernel: KernelKey,
    /// Launches that the user did not select count only towards the run's total.
    pub(super) is_selected: bool,
    /// The shapes under which its counted and traced launches are reported.
    pub(super) measured_shapes: BTreeSet<Shape>,
    pub(super) traced_dispatches: BTreeSet<u64>,
    first_dispatch: Option<u64>,
    launches: u64,
    undisturbed_launches: u64,
    undisturbed: Samples,
    disturbed: Samples,
}

impl KernelSums {
    fn new(kernel: KernelKey, is_selected: bool) -> Self {
        Self {
            kernel,
            is_selected,
            measured_shapes: BTreeSet::new(),
            traced_dispatches: BTreeSet::new(),
            first_dispatch: None,
            launches: 0,
            undisturbed_launches: 0,
            undisturbed: Samples::default(),
            disturbed: Samples::default(),
        }
    }

    fn add(&mut self, dispatch: &RunDispatch<'_>) {
        let rank = dispatch.process.rank;
        self.launches += 1;
        self.first_dispatch = Some(self.first_dispatch.unwrap_or(dispatch.id).min(dispatch.id));
        self.undisturbed_launches +=
            u64::from(dispatch.passes == 0 || dispatch.undisturbed_ns.is_some());
        if let Some(time) = &dispatch.undisturbed_ns {
            self.undisturbed.add(rank, (time.end - time.start) as f64);
        } else if let Some(nanoseconds) = dispatch.nanoseconds() {
            self.disturbed.add(rank, nanoseconds);
        }
        if let Some(kernel) = &dispatch.kernel
            && dispatch.passes > 0
        {
            self.measured_shapes.insert(kernel.shape.clone());
        }
        if dispatch.traced.is_some() {
            self.traced_dispatches.insert(dispatch.id);
        }
    }

    /// Its shape. What `record` saw of a measured launch, such as dynamic LDS, is more than a table of times has.
    pub(super) fn shape(&self) -> &Shape {
        match self.measured_shapes.first() {
            Some(shape) if self.measured_shapes.len() == 1 && shape.grid.is_some() => shape,
            _ => &self.kernel.shape,
        }
    }

    /// Its entry in a report, without what depends on other kernels.
    pub(super) fn timing(&self) -> KernelTiming {
        let samples = if self.undisturbed.moments.count > 0 {
            &self.undisturbed
        } else {
            &self.disturbed
        };
        let spread = samples.moments.spread();
        let nanoseconds = (spread.count > 0).then(|| Durations {
            spread,
            quartiles: samples.histogram.quartiles(spread.min, spread.max),
        });
        KernelTiming {
            name: self.kernel.name.as_deref().unwrap_or_default().to_owned(),
            variant: None,
            variant_number: None,
            shape: self.shape().clone(),
            first_dispatch: self.first_dispatch,
            launches: self.launches,
            undisturbed_launches: self.undisturbed_launches,
            nanoseconds,
            first_nanoseconds: samples.first.as_slice().into(),
            total_nanoseconds: nanoseconds
                .map(|_| tidy(samples.moments.mean * self.launches as f64)),
            percent: None,
            ranks: samples.by_process.ranks(),
            limiter: None,
            traced: None,
            counted: None,
        }
    }
}

fn name_of(symbol: &str) -> Arc<str> {
    demangle(symbol.trim_end_matches(".kd")).into()
}

/// The kernel by which a dispatch is summed, if it adds to the launches of the ranks that are selected.
pub(super) fn launched_kernel<'a>(
    dispatch: &'a RunDispatch<'_>,
    selection: &Selection,
) -> Option<&'a Kernel> {
    let is_wanted = dispatch.counts_as_launch && selection.wants_rank(dispatch.process.rank);
    dispatch
        .timed_kernel
        .as_ref()
        .or(dispatch.kernel.as_ref())
        .filter(|_| is_wanted)
}

/// The sums of all kernels so far.
#[derive(Debug, Default)]
pub(in crate::report) struct TimingSums {
    pub(super) rows: Vec<KernelSums>,
    /// The places in `rows` of each kernel's launches that have another number than the selected one, and of the rest.
    pub(super) places: HashMap<Kernel, [Option<usize>; 2]>,
    /// By name, the rows that come from statistics.
    summarised: HashMap<Arc<str>, usize>,
    pub(super) every_launch: bool,
}

impl TimingSums {
    pub(in crate::report) fn add(&mut self, dispatch: &RunDispatch<'_>, selection: &Selection) {
        let Some(kernel) = launched_kernel(dispatch, selection) else {
            return;
        };
        self.every_launch |= dispatch.timed_kernel.is_some();
        let side = usize::from(selection.wants_number(dispatch.id));
        let place = match self.places.get(kernel).and_then(|places| places[side]) {
            Some(place) => place,
            None => {
                let place = self.row_for(kernel, dispatch, selection);
                self.places.entry(kernel.clone()).or_default()[side] = Some(place);
                place
            }
        };
        self.rows[place].add(dispatch);
    }

    /// The place for a kernel that has not been met before.
    fn row_for(
        &mut self,
        kernel: &Kernel,
        dispatch: &RunDispatch<'_>,
        selection: &Selection,
    ) -> usize {
        let name = name_of(&kernel.symbol);
        let is_selected = selection.wants(dispatch.id, dispatch.process.rank, Some(&name));
        let key = KernelKey {
            name: Some(name),
            shape: kernel.shape.clone(),
        };
        // A killed program's table of times can lack its last launches, of which the other files still tell.
        if dispatch.timed_kernel.is_none() && dispatch.process.timing_pass().is_some() {
            let is_its_row = |row: &KernelSums| {
                let is_its_shape = match row.measured_shapes.is_empty() {
                    true => row.kernel.shape.matches(&key.shape),
                    false => row.measured_shapes.contains(&key.shape),
                };
                row.is_selected == is_selected && row.kernel.name == key.name && is_its_shape
            };
            if let Some(place) = self.rows.iter().position(is_its_row) {
                return place;
            }
        }
        self.rows.push(KernelSums::new(key, is_selected));
        self.rows.len() - 1
    }

    /// Adds the statistics of a process that has no table of times. They know kernels only by name.
    pub(super) fn add_statistics(
        &mut self,
        rank: Option<u32>,
        times: &NamedTimes,
        selection: &Selection,
    ) {
        if times.calls == 0 {
            return;
        }
        self.every_launch = true;
        let name = name_of(&times.name);
        let place = *self
            .summarised
            .entry(name.clone())
            .or_insert(self.rows.len());
        if place == self.rows.len() {
            let is_selected = selection.dispatch.is_none() && selection.wants(0, rank, Some(&name));
            let key = KernelKey {
                name: Some(name),
                shape: Shape::default(),
            };
            self.rows.push(KernelSums::new(key, is_selected));
        }
        let row = &mut self.rows[place];
        // No run comes near this, and it keeps the sums of a damaged file from overflowing.
        let calls = times.calls.min(u32::MAX.into());
        row.launches += calls;
        row.undisturbed_launches += calls;
        row.undisturbed
            .moments
            .merge(&Accumulator::of_spread(Spread {
                count: calls,
                mean: times.total_ns / times.calls as f64,
                deviation: times.deviation_ns,
                min: times.min_ns,
                max: times.max_ns,
            }));
    }

    /// Whether the row at `place` has only measured launches, which statistics include.
    pub(super) fn is_summarised_elsewhere(&self, place: usize) -> bool {
        let row = &self.rows[place];
        let summary = row
            .kernel
            .name
            .as_ref()
            .and_then(|name| self.summarised.get(name));
        summary.is_some_and(|&summary| self.rows[summary].is_selected == row.is_selected)
            && row.undisturbed_launches == 0
    }
}

//! Which kernels matter: the time of each, and of each ROCTx range.
//!
//! [`sums`] and [`ranges`] take a run's dispatches one by one. The finished [`Timing`] puts a report's counters and traced
//! kernels in its own order, and takes its verdicts from them. Memory grows with the number of kernels, not of launches.

mod histogram;
mod ranges;
mod sums;
mod timeline;

use super::Selection;
use super::identity::{KernelKey, RowKey, Variants, is_runtime_kernel};
use super::model::{KernelTiming, RangeTiming, Report, RunTiming, Shape, ratio, tidy};
use crate::Warnings;
use ranges::RangeSums;
use std::cmp::Reverse;
use std::collections::HashMap;
use sums::TimingSums;
use wavetap_capture::rocprof_csv::NamedTimes;
use wavetap_capture::run::{Kernel, Run, RunDispatch, RunProcess};
use wavetap_host::input::InputError;

/// The times of a run that is being read.
#[derive(Default)]
pub(super) struct TimingReader<'a> {
    kernels: TimingSums,
    ranges: RangeSums<'a>,
}

impl<'a> TimingReader<'a> {
    /// Reads the ranges and statistics, which must come before the dispatches. Returns the outcome for each file.
    pub(super) fn begin(
        &mut self,
        run: &'a Run,
        selection: &Selection,
        warnings: &mut Warnings,
    ) -> Vec<Result<(), InputError>> {
        let mut outcomes = Vec::new();
        for process in run
            .processes
            .iter()
            .filter(|process| selection.wants_rank(process.rank))
        {
            outcomes.extend(
                self.read_statistics(process, selection, warnings)
                    .transpose(),
            );
            // A range's time is not that of the selected kernels.
            if selection.kernel.is_some() || selection.dispatch.is_some() {
                continue;
            }
            // Every pass has the same ranges, so one is enough.
            let mut passes: Vec<_> = process.passes.iter().collect();
            passes.sort_by_key(|pass| {
                !process
                    .timing_pass()
                    .is_some_and(|timing| std::ptr::eq(timing, *pass))
            });
            for pass in passes {
                let has_ranges = self.ranges.read(process, pass, warnings);
                if has_ranges != Ok(false) {
                    outcomes.push(has_ranges.map(drop));
                    break;
                }
            }
        }
        outcomes
    }

    /// Reads the kernels' statistics, if they are all that `process` has of their times.
    fn read_statistics(
        &mut self,
        process: &RunProcess,
        selection: &Selection,
        warnings: &mut Warnings,
    ) -> Result<Option<()>, InputError> {
        let path = process
            .passes
            .iter()
            .find_map(|pass| pass.kernel_statistics.as_ref());
        let Some(path) = path.filter(|_| process.timing_pass().is_none()) else {
            return Ok(None);
        };
        let (rows, notes) = NamedTimes::read(path)?;
        for note in notes {
            warnings.push(note);
        }
        for times in &rows {
            self.kernels.add_statistics(process.rank, times, selection);
        }
        Ok((!rows.is_empty()).then_some(()))
    }

    pub(super) fn add(&mut self, dispatch: &RunDispatch<'_>, selection: &Selection) {
        self.kernels.add(dispatch, selection);
        self.ranges.add(dispatch);
    }

    pub(super) fn finish(self, warnings: &mut Warnings) -> Timing {
        let sums = self.kernels;
        let mut rows: Vec<_> = (0..sums.rows.len())
            .filter(|&place| !sums.is_summarised_elsewhere(place))
            .map(|place| (place, sums.rows[place].timing()))
            .collect();
        let totals = rows.iter().filter_map(|(_, row)| row.total_nanoseconds);
        let mut timing = Timing {
            total: RunTiming {
                every_launch: sums.every_launch,
                kernels: rows.len() as u64,
                launches: rows.iter().map(|(_, row)| row.launches).sum(),
                nanoseconds: totals.reduce(|sum, total| sum + total).map(tidy),
            },
            ranges: self.ranges.finish(warnings),
            ..Timing::default()
        };
        if sums.every_launch {
            number_variants(rows.iter_mut().map(|(_, row)| row).collect());
        }
        rows.retain(|(place, _)| sums.rows[*place].is_selected);
        rows.sort_by_key(|(_, row)| {
            Reverse((
                row.total_nanoseconds.map(|total| total as u64),
                row.launches,
            ))
        });

        let keys: Vec<_> = rows.iter().map(|(_, row)| key_of(row)).collect();
        let variants = Variants::new(keys.iter());
        let mut new_places = HashMap::new();
        for ((old_place, mut row), key) in rows.into_iter().zip(&keys) {
            let place = timing.kernels.len();
            row.variant = variants.of(key);
            row.percent = row
                .total_nanoseconds
                .zip(timing.total.nanoseconds)
                .map(|(own, all)| ratio(100.0 * own, all));
            timing.index.add(place, &row.name, &sums.rows[old_place]);
            timing.kernels.push(row);
            new_places.insert(old_place, place);
        }
        for (kernel, [_, selected]) in sums.places {
            if let Some(place) = selected.and_then(|old| new_places.get(&old)) {
                timing.places.insert(kernel, *place);
            }
        }
        timing
    }
}

/// Numbers the codes that share a name, as the tool library does when it is asked for one of them.
fn number_variants(mut rows: Vec<&mut KernelTiming>) {
    rows.sort_by(|a, b| (&a.name, a.first_dispatch).cmp(&(&b.name, b.first_dispatch)));
    for namesakes in rows.chunk_by_mut(|a, b| a.name == b.name) {
        let mut numbers = HashMap::new();
        for row in namesakes.iter() {
            let next = numbers.len() + 1;
            numbers.entry(row.shape.code.clone()).or_insert(next);
        }
        if numbers.len() > 1 && !numbers.contains_key(&None) {
            for row in namesakes {
                row.variant_number = Some(numbers[&row.shape.code]);
            }
        }
    }
}

fn key_of(row: &KernelTiming) -> RowKey {
    RowKey {
        kernel: KernelKey {
            name: Some(row.name.as_str().into()),
            shape: row.shape.clone(),
        },
        is_disturbed: false,
    }
}

/// A name without the spaces and brackets in which demanglers differ.
fn plain_name(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric() || *c == '_')
        .collect()
}

/// A shape without its GPU, which the counters' rows fill in where a process lacks it.
fn plain_shape(shape: &Shape) -> Shape {
    Shape {
        gpu: None,
        ..shape.clone()
    }
}

/// The ways from a counted or traced kernel to the places of its times.
#[derive(Debug, Default)]
struct Index {
    by_measured_shape: HashMap<(String, Shape), Vec<usize>>,
    by_traced_dispatch: HashMap<u64, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Index {
    fn add(&mut self, place: usize, name: &str, sums: &sums::KernelSums) {
        let name = plain_name(name);
        for shape in &sums.measured_shapes {
            self.by_measured_shape
                .entry((name.clone(), plain_shape(shape)))
                .or_default()
                .push(place);
        }
        for id in &sums.traced_dispatches {
            self.by_traced_dispatch.entry(*id).or_default().push(place);
        }
        self.by_name.entry(name).or_default().push(place);
    }
}

/// The times of a run's selected kernels, costliest first.
#[derive(Debug, Default)]
pub(super) struct Timing {
    pub(super) kernels: Vec<KernelTiming>,
    pub(super) total: RunTiming,
    pub(super) ranges: Vec<RangeTiming>,
    /// The place in `kernels` of each kernel that a dispatch can have.
    places: HashMap<Kernel, usize>,
    index: Index,
}

impl Timing {
    pub(super) fn is_empty(&self) -> bool {
        self.kernels.is_empty() && self.ranges.is_empty()
    }

    /// The places of the rows that a counted or traced kernel can be, costliest first. `traced` is the number of one of
    /// its traced dispatches.
    ///
    /// Where the launches that were timed are not those that were measured, only the name and the sizes can tell.
    fn find(&self, name: Option<&str>, shape: &Shape, traced: Option<u64>) -> Vec<usize> {
        let name = plain_name(name.unwrap_or_default());
        let has_its_sizes = |place: &usize| self.kernels[*place].shape.has_sizes_of(shape);
        let fitting = |places: Option<&Vec<usize>>| {
            Vec::from_iter(places.into_iter().flatten().copied().filter(has_its_sizes))
        };
        let measured = fitting(
            self.index
                .by_measured_shape
                .get(&(name.clone(), plain_shape(shape))),
        );
        if !measured.is_empty() {
            return measured;
        }
        let named = fitting(self.index.by_name.get(&name));
        let mut traced = fitting(traced.and_then(|id| self.index.by_traced_dispatch.get(&id)));
        // Several processes can have a dispatch of that number.
        if traced.len() > 1 {
            traced.retain(|place| named.contains(place));
        }
        if traced.is_empty() { named } else { traced }
    }

    /// The total time of a counted or traced kernel, if every launch was timed.
    pub(super) fn total_of(
        &self,
        name: Option<&str>,
        shape: &Shape,
        traced: Option<u64>,
    ) -> Option<u64> {
        let place = *self
            .find(name, shape, traced)
            .first()
            .filter(|_| self.total.every_launch)?;
        Some(self.kernels[place].total_nanoseconds? as u64)
    }

    /// The place of a counted or traced kernel's row, if just one can be it.
    pub(super) fn place_of(
        &self,
        name: Option<&str>,
        shape: &Shape,
        traced: Option<u64>,
    ) -> Option<usize> {
        match self.find(name, shape, traced)[..] {
            [place] => Some(place),
            _ => None,
        }
    }

    /// Puts the report's counters in the order of total time, and points each of its times to its counters and traces.
    pub(super) fn link(&self, report: &mut Report) {
        report.counters.sort_by_cached_key(|row| {
            let name = Some(row.name.as_str());
            (
                is_runtime_kernel(name),
                Reverse(self.total_of(name, &row.shape, None)),
            )
        });
        // A kernel's clean row comes before its disturbed one.
        for (index, row) in report.counters.iter().enumerate() {
            if let Some(place) = self.place_of(Some(&row.name), &row.shape, None) {
                report.timing[place].counted.get_or_insert(index);
            }
        }
        for (index, row) in report.kernels.iter().enumerate() {
            if let Some(place) =
                self.place_of(row.name.as_deref(), &row.shape, Some(row.first_dispatch))
            {
                report.timing[place].traced.get_or_insert(index);
            }
        }
    }
}

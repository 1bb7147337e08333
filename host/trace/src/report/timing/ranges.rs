//! Sums time by ROCTx range.
//!
//! A kernel often runs after its range has ended, so times cannot tell which range launched it. `record` notes that at
//! the launch. rocprofv3 gives a kernel the correlation id of the innermost range around its launch, unless it also
//! traces the launching call; the kernels' time is then unknown.

use crate::Warnings;
use crate::report::AnalysisWarning;
use crate::report::model::RangeTiming;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use wavetap_capture::range_times::RangeTime;
use wavetap_capture::rocprof_csv::NamedTimes;
use wavetap_capture::run::{Pass, RunDispatch, RunProcess};
use wavetap_host::input::InputError;

/// Programs put step numbers into their texts. Those beyond this many share one entry.
const MAX_NAMES: usize = 10_000;
const OTHER_NAMES: &str = "(other ranges)";

/// The most ranges that are held to match kernels with, at about 60 bytes each.
const MAX_HELD: usize = 1 << 19;

/// One range of a marker trace, with the kernels that were launched directly in it.
struct HeldRange {
    correlation_id: u64,
    thread_id: u64,
    time_ns: Range<u64>,
    /// The place of its text's entry.
    entry: usize,
    launches: u64,
    kernel_ns: u64,
}

#[derive(Default)]
pub(in crate::report) struct RangeSums<'a> {
    entries: Vec<RangeTiming>,
    places: HashMap<String, usize>,
    /// Each process's ranges, by correlation id.
    held: Vec<(&'a RunProcess, Vec<HeldRange>)>,
    /// The number of ranges that were to be held.
    held_count: usize,
}

fn add_to(sum: &mut Option<u64>, amount: u64) {
    *sum = Some(sum.unwrap_or(0).saturating_add(amount));
}

impl<'a> RangeSums<'a> {
    fn place(&mut self, name: &str) -> usize {
        if let Some(place) = self.places.get(name) {
            return *place;
        }
        if self.entries.len() >= MAX_NAMES && name != OTHER_NAMES {
            return self.place(OTHER_NAMES);
        }
        self.places.insert(name.to_owned(), self.entries.len());
        self.entries.push(RangeTiming {
            name: name.to_owned(),
            ..RangeTiming::default()
        });
        self.entries.len() - 1
    }

    /// Adds the ranges of one pass. Returns whether it has any.
    pub(super) fn read(
        &mut self,
        process: &'a RunProcess,
        pass: &Pass,
        warnings: &mut Warnings,
    ) -> Result<bool, InputError> {
        let mut has_ranges = false;
        let mut held = Vec::new();
        let holds = pass.range_times.is_none() && !pass.has_launcher();
        let mut notes = pass.read_ranges(|range| {
            has_ranges = true;
            let entry = self.place(range.name);
            add_to(&mut self.entries[entry].count, 1);
            add_to(
                &mut self.entries[entry].host_nanoseconds,
                range.time_ns.end - range.time_ns.start,
            );
            self.held_count += usize::from(holds);
            if holds && self.held_count <= MAX_HELD {
                held.push(HeldRange {
                    correlation_id: range.correlation_id,
                    thread_id: range.thread_id,
                    time_ns: range.time_ns,
                    entry,
                    launches: 0,
                    kernel_ns: 0,
                });
            }
        })?;
        // Correlation ids mean nothing in another pass.
        if !held.is_empty()
            && process
                .timing_pass()
                .is_some_and(|timing| std::ptr::eq(timing, pass))
        {
            held.sort_by_key(|range| range.correlation_id);
            self.held.push((process, held));
        }
        if let Some(path) = pass.marker_statistics.as_ref().filter(|_| !has_ranges) {
            let (rows, more_notes) = NamedTimes::read(path)?;
            notes.extend(more_notes);
            for times in rows.iter().filter(|times| times.total_ns > 0.0) {
                has_ranges = true;
                let entry = self.place(&times.name);
                add_to(&mut self.entries[entry].count, times.calls);
                add_to(
                    &mut self.entries[entry].host_nanoseconds,
                    times.total_ns as u64,
                );
            }
        }
        for note in notes {
            warnings.push(note);
        }
        if let Some(path) = &pass.range_times {
            RangeTime::read(path, |time| {
                has_ranges = true;
                // A range inside another of its name must not count its kernels twice.
                let entries: BTreeSet<_> =
                    time.ranges.iter().map(|name| self.place(name)).collect();
                for entry in entries {
                    self.add_kernels(entry, time.launches, time.nanoseconds);
                }
            })?;
        }
        Ok(has_ranges)
    }

    fn add_kernels(&mut self, entry: usize, launches: u64, nanoseconds: u64) {
        add_to(&mut self.entries[entry].launches, launches);
        add_to(&mut self.entries[entry].kernel_nanoseconds, nanoseconds);
    }

    /// Adds a launch to the range that has its correlation id and its thread, if one has.
    pub(in crate::report) fn add(&mut self, dispatch: &RunDispatch<'_>) {
        let mut held = self.held.iter_mut();
        if let Some((_, ranges)) =
            held.find(|(process, _)| std::ptr::eq(*process, dispatch.process))
            && let Some(id) = dispatch
                .correlation_id
                .filter(|_| dispatch.counts_as_launch)
            && let Ok(index) = ranges.binary_search_by_key(&id, |range| range.correlation_id)
            && dispatch.thread_id == Some(ranges[index].thread_id)
            && let Some(time) = &dispatch.own_pass_ns
        {
            let range = &mut ranges[index];
            range.launches += 1;
            range.kernel_ns = range.kernel_ns.saturating_add(time.end - time.start);
        }
    }

    /// Gives each range's kernels to its text and to those of the ranges around it.
    fn attribute(&mut self, mut ranges: Vec<HeldRange>) {
        if ranges.iter().all(|range| range.launches == 0) {
            return;
        }
        ranges.sort_by_key(|range| {
            (
                range.thread_id,
                range.time_ns.start,
                Reverse(range.time_ns.end),
            )
        });
        let mut open = Vec::new();
        let mut open_by_entry = vec![0usize; self.entries.len()];
        for range in ranges.into_iter().map(Some).chain([None]) {
            let has_ended = |outer: &HeldRange| {
                let is_around = |inner: &HeldRange| {
                    inner.thread_id == outer.thread_id && inner.time_ns.end <= outer.time_ns.end
                };
                !range.as_ref().is_some_and(is_around)
            };
            while let Some(ended) = open.pop_if(|outer| has_ended(outer)) {
                open_by_entry[ended.entry] -= 1;
                if open_by_entry[ended.entry] == 0 {
                    self.add_kernels(ended.entry, ended.launches, ended.kernel_ns);
                }
                if let Some(outer) = open.last_mut() {
                    outer.launches += ended.launches;
                    outer.kernel_ns = outer.kernel_ns.saturating_add(ended.kernel_ns);
                }
            }
            if let Some(range) = range {
                open_by_entry[range.entry] += 1;
                open.push(range);
            }
        }
    }

    /// The entries, by their kernels' time and then by their own.
    pub(super) fn finish(mut self, warnings: &mut Warnings) -> Vec<RangeTiming> {
        if self.held_count <= MAX_HELD {
            for (_, ranges) in std::mem::take(&mut self.held) {
                self.attribute(ranges);
            }
        } else if !self.held.is_empty() {
            warnings.push(AnalysisWarning::TooManyRanges(MAX_HELD));
        }
        self.entries
            .sort_by_key(|entry| Reverse((entry.kernel_nanoseconds, entry.host_nanoseconds)));
        self.entries
    }
}

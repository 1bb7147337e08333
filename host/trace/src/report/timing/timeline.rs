//! A run's kernels over time. The table of dispatches is read twice more: for the span of time, and for what is in it.

use super::Timing;
use super::sums::launched_kernel;
use crate::report::Selection;
use crate::report::model::{Timeline, TimelineKernel, TimelineLane, TimelineLaunch};
use std::collections::BTreeMap;
use std::ops::Range;
use wavetap_capture::run::{Run, RunDispatch};

/// A process's name and the node of one of its GPUs.
type LaneKey<'a> = (Option<u32>, &'a str, Option<u32>);

fn lane_of<'a>(dispatch: &RunDispatch<'a>) -> LaneKey<'a> {
    let process = dispatch.process;
    (
        process.rank,
        &process.name,
        dispatch.gpu.map(|gpu| gpu.node.number),
    )
}

/// A lane that is being filled.
struct Lane {
    clock_ns: Range<u64>,
    launch_count: usize,
    launches: Vec<TimelineLaunch>,
    /// For each of the first kernels and then for all others, the nanoseconds in each part.
    busy: Vec<Vec<f64>>,
}

impl Lane {
    fn part_ns(&self) -> f64 {
        (self.clock_ns.end - self.clock_ns.start) as f64 / Timeline::PARTS as f64
    }

    fn add(&mut self, launch: TimelineLaunch) {
        if self.launch_count <= Timeline::MAX_LAUNCHES {
            self.launches.push(launch);
        }
        let width = self.part_ns();
        let start = launch.start as f64;
        let end = start + launch.nanoseconds as f64;
        let parts = &mut self.busy[launch.kernel.min(Timeline::KERNELS)];
        parts.resize(Timeline::PARTS, 0.0);
        let touched = parts
            .iter_mut()
            .enumerate()
            .take((end / width) as usize + 1)
            .skip((start / width) as usize);
        for (part, busy) in touched {
            *busy += (end.min((part + 1) as f64 * width) - start.max(part as f64 * width)).max(0.0);
        }
    }

    fn finish(mut self, (rank, process, node): LaneKey<'_>) -> TimelineLane {
        let width = self.part_ns();
        let mut kernels = Vec::new();
        for (place, parts) in self
            .busy
            .iter()
            .enumerate()
            .filter(|(_, parts)| !parts.is_empty())
        {
            kernels.push(TimelineKernel {
                kernel: (place < Timeline::KERNELS).then_some(place),
                running: parts
                    .iter()
                    .map(|busy| (1000.0 * busy / width).round() / 1000.0)
                    .collect(),
            });
        }
        let mut name = rank.map_or_else(|| process.to_owned(), |rank| format!("rank {rank}"));
        if let Some(node) = node {
            name += &format!(", GPU node {node}");
        }
        self.launches.sort_by_key(|launch| launch.start);
        TimelineLane {
            name,
            nanoseconds: self.clock_ns.end - self.clock_ns.start,
            launches: self.launches,
            kernels,
        }
    }
}

impl Timing {
    /// The selected launches that have times, each with its kernel's place.
    fn placed<'a>(
        &self,
        run: &'a Run,
        selection: &Selection,
    ) -> impl Iterator<Item = (RunDispatch<'a>, usize, Range<u64>)> {
        // Files that cannot be used have been reported with the sums.
        run.dispatches().flatten().filter_map(move |dispatch| {
            let kernel = launched_kernel(&dispatch, selection)
                .filter(|_| selection.wants_number(dispatch.id))?;
            let place = *self.places.get(kernel)?;
            let time = dispatch.own_pass_ns.clone()?;
            Some((dispatch, place, time))
        })
    }

    pub(in crate::report) fn timeline(&self, run: &Run, selection: &Selection) -> Timeline {
        let mut lanes = BTreeMap::new();
        let mut clocks = BTreeMap::new();
        for (dispatch, _, time) in self.placed(run, selection) {
            let key = lane_of(&dispatch);
            *lanes.entry(key).or_insert(0) += 1;
            let clock = clocks.entry(key.1).or_insert(time.clone());
            *clock = clock.start.min(time.start)..clock.end.max(time.end);
        }
        let omitted_lanes = lanes.len().saturating_sub(Timeline::MAX_LANES) as u64;
        let empty_lane = |(key, launch_count): (LaneKey<'_>, _)| Lane {
            clock_ns: clocks[key.1].clone(),
            launch_count,
            launches: Vec::new(),
            busy: vec![Vec::new(); Timeline::KERNELS + 1],
        };
        let first_lanes = lanes.into_iter().take(Timeline::MAX_LANES);
        let mut lanes: BTreeMap<_, _> =
            first_lanes.map(|lane| (lane.0, empty_lane(lane))).collect();

        for (dispatch, kernel, time) in self.placed(run, selection) {
            if let Some(lane) = lanes.get_mut(&lane_of(&dispatch)) {
                lane.add(TimelineLaunch {
                    kernel,
                    dispatch: dispatch.id,
                    queue: dispatch.queue_id,
                    start: time.start.saturating_sub(lane.clock_ns.start),
                    nanoseconds: time.end - time.start,
                    disturbed: dispatch.undisturbed_ns.as_ref() != Some(&time),
                });
            }
        }
        Timeline {
            lanes: lanes
                .into_iter()
                .map(|(key, lane)| lane.finish(key))
                .collect(),
            omitted_lanes,
        }
    }
}

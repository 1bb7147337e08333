//! From kernels' times to the rows of the kernel trace, the time by range, and the schedule's ranking.

use crate::lock;
use crate::sampler::RingSlots;
use crate::schedule::{ShapeId, SharedSchedule};
use std::sync::Arc;
use wavetap_capture::range_times::RangeTime;
use wavetap_capture::rocprof_csv::KernelRow;
use wavetap_host::agent::Agent;
use wavetap_host::device::KernelTime;
use wavetap_record::inside::{Recorder, Trouble};

/// A launch that waits for its times.
#[derive(Clone)]
pub struct TimedLaunch {
    pub row: KernelRow,
    /// The launching thread's ROCTx ranges, from the outermost in.
    pub ranges: Option<Arc<[Arc<str>]>>,
    /// Its place in the schedule, if there is one.
    pub shape: Option<ShapeId>,
    /// Whether it is counted or traced, which changes its time.
    pub is_measured: bool,
    pub submitted_ns: u64,
    /// The table that needs its time to place its PC samples.
    pub slots: Option<&'static RingSlots>,
}

/// Gathers times, and writes many at once.
pub struct TimeWriter {
    recorder: &'static Recorder,
    agent: Agent,
    schedule: Option<SharedSchedule>,
    rows: String,
    ranges: Vec<RangeTime>,
    durations: Vec<(ShapeId, u64, bool)>,
}

impl TimeWriter {
    pub fn new(
        recorder: &'static Recorder,
        agent: Agent,
        schedule: Option<SharedSchedule>,
    ) -> Self {
        Self {
            recorder,
            agent,
            schedule,
            rows: String::new(),
            ranges: Vec::new(),
            durations: Vec::new(),
        }
    }

    /// Another writer of the same files.
    pub fn sibling(&self) -> Self {
        Self::new(self.recorder, self.agent.clone(), self.schedule.clone())
    }

    /// Adds a launch that was seen to have ended at `now_ns`.
    pub fn add(&mut self, launch: &mut TimedLaunch, time: Option<KernelTime>, now_ns: u64) {
        if let Some(slots) = launch.slots {
            slots.end(launch.row.dispatch.dispatch_id, time);
        }
        let Some(time) = time else {
            self.recorder.notice(Trouble::NotTimed);
            return;
        };
        let time = repaired(time, launch.submitted_ns, now_ns);
        let nanoseconds = time.end_ns - time.start_ns;
        launch.row.dispatch.start_ns = time.start_ns;
        launch.row.dispatch.end_ns = time.end_ns;
        launch.row.push_to(&mut self.rows);
        if let Some(shape) = launch.shape {
            self.durations
                .push((shape, nanoseconds, launch.is_measured));
        }
        let Some(ranges) = &launch.ranges else {
            return;
        };
        match self.ranges.last_mut() {
            Some(last) if last.ranges == *ranges => {
                last.launches += 1;
                last.nanoseconds += nanoseconds;
            }
            _ => self
                .ranges
                .push(RangeTime::new(ranges.clone(), nanoseconds)),
        }
    }

    /// Writes through to the files.
    pub fn flush(&mut self) {
        if let Some(schedule) = &self.schedule {
            let mut schedule = lock(schedule);
            for (shape, nanoseconds, is_measured) in self.durations.drain(..) {
                schedule.add_time(shape, nanoseconds, is_measured);
            }
        }
        if !self.rows.is_empty() {
            let range_lines = String::from_iter(self.ranges.drain(..).map(|range| range.line()));
            self.recorder
                .save_kernel_times(&self.agent, &self.rows, &range_lines);
            self.rows.clear();
        }
    }
}

/// rocprofv3's three repairs. The runtime matches the GPU's clock with the host's only now and then, so a time can lie
/// before its launch or in the future. The duration stays.
pub fn repaired(time: KernelTime, submitted_ns: u64, now_ns: u64) -> KernelTime {
    let duration = time.end_ns.abs_diff(time.start_ns);
    let end_ns = time.end_ns.max(time.start_ns).min(now_ns);
    let start_ns = end_ns.saturating_sub(duration).max(submitted_ns);
    KernelTime::new(start_ns, start_ns + duration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_turned_round_and_moved_between_its_launch_and_now() {
        let repair = |start, end| {
            let time = repaired(KernelTime::new(start, end), 100, 200);
            (time.start_ns, time.end_ns)
        };
        assert_eq!(repair(120, 150), (120, 150));
        assert_eq!(repair(150, 120), (120, 150));
        assert_eq!(repair(190, 220), (170, 200));
        assert_eq!(repair(90, 120), (100, 130));
        assert_eq!(repair(50, 250), (100, 300));
    }
}

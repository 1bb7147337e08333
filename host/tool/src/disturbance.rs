//! Work that cannot be held back while a dispatch is measured, and so may be in its counts and its trace.

use crate::queue::{InterceptedQueue, RuntimeQueue};
use crate::serialiser::QueueId;
use std::sync::Arc;
use wavetap_capture::launch::Disturbance;
use wavetap_hsa::{OtherProcesses, Runtime};

/// The watch on one GPU, from the admission of a measured dispatch to its end.
pub(crate) struct DisturbanceWatch {
    runtime: Runtime,
    /// `None` once this process has stopped profiling the GPU.
    other_processes: Option<OtherProcesses>,
    /// Another process holds the driver's lock on the counters.
    has_rival_profiler: bool,
    /// The runtime gives out one queue again and again, and it is listed as often.
    cooperative: Vec<CooperativeQueue>,
    found: Vec<Disturbance>,
}

/// The cooperative queue is not intercepted, so only its indices show what it does.
struct CooperativeQueue {
    queue: RuntimeQueue,
    /// The queue's write index when the last measurement ended.
    written_before: u64,
}

impl CooperativeQueue {
    /// The read index passes a kernel when it starts, and nothing shows when it ends. So any launch since the last
    /// measurement may still be running.
    fn may_have_run(&self, runtime: &Runtime) -> bool {
        let written = self.queue.write_index(runtime);
        written != self.written_before || written != self.queue.read_index(runtime)
    }
}

impl DisturbanceWatch {
    pub(crate) fn new(
        runtime: &Runtime,
        other_processes: OtherProcesses,
        has_rival_profiler: bool,
    ) -> Self {
        Self {
            runtime: runtime.clone(),
            other_processes: Some(other_processes),
            has_rival_profiler,
            cooperative: Vec::new(),
            found: Vec::new(),
        }
    }

    pub(crate) fn add_cooperative(&mut self, queue: RuntimeQueue) {
        let written_before = queue.write_index(&self.runtime);
        self.cooperative.push(CooperativeQueue {
            queue,
            written_before,
        });
    }

    /// Stops watching the queue at `address`, if it is the cooperative one.
    pub(crate) fn remove_cooperative(&mut self, address: usize) {
        let place = self
            .cooperative
            .iter()
            .position(|it| it.queue.address() == address);
        if let Some(place) = place
            && self
                .cooperative
                .swap_remove(place)
                .may_have_run(&self.runtime)
        {
            self.found.push(Disturbance::CooperativeLaunch);
        }
    }

    /// Takes a last look at a queue that has been destroyed.
    pub(crate) fn remove_queue(&mut self, queue: &InterceptedQueue) {
        if queue.ran_during_measurement() && !self.found.contains(&Disturbance::OtherStream) {
            self.found.push(Disturbance::OtherStream);
        }
    }

    /// Starts afresh, just before a measured dispatch is admitted.
    pub(crate) fn begin(&mut self, queues: &[Arc<InterceptedQueue>]) {
        self.found.clear();
        for queue in queues {
            queue.begin_measurement();
        }
        self.look_for_other_processes();
    }

    /// The other work that may have disturbed the dispatch that has just ended on the queue `measured`.
    pub(crate) fn end(
        &mut self,
        queues: &[Arc<InterceptedQueue>],
        measured: QueueId,
    ) -> Vec<Disturbance> {
        // Barriers keep the measured queue's own kernels away.
        let mut others = queues.iter().filter(|queue| queue.id() != measured);
        if others.any(|queue| queue.ran_during_measurement()) {
            self.found.push(Disturbance::OtherStream);
        }
        for cooperative in &mut self.cooperative {
            if cooperative.may_have_run(&self.runtime) {
                self.found.push(Disturbance::CooperativeLaunch);
            }
            cooperative.written_before = cooperative.queue.write_index(&self.runtime);
        }
        self.look_for_other_processes();
        self.found.sort();
        self.found.dedup();
        self.found.clone()
    }

    /// Stops showing this process to others as profiling the GPU.
    pub(crate) fn leave(&mut self) {
        self.other_processes = None;
    }

    fn look_for_other_processes(&mut self) {
        if self.has_rival_profiler
            || self
                .other_processes
                .as_mut()
                .is_some_and(OtherProcesses::are_present)
        {
            self.found.push(Disturbance::OtherProcess);
        }
    }
}

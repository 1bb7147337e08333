//! The barrier packets through which a queue and the host wait for each other.

use crate::serialiser::QueueId;
use wavetap_core::aql::{AqlPacket, Barrier, Signal};

/// A queue, as its packets know it.
#[derive(Clone, Copy, Debug)]
pub struct QueueSignals {
    pub id: QueueId,
    /// The signal that falls when a dispatch arrives at its gate, and when it is done.
    pub progress: Signal,
    /// The signal that wakes the host after each fall of `progress` or `holding`. All queues of a GPU share it.
    pub wake: Signal,
    pub gate: Signal,
    /// The completion signal of a measured kernel.
    pub timing: Signal,
    /// The signal that falls when a kernel that passes no gate may begin.
    pub begun: Signal,
    /// The signal that falls when such a kernel has ended, unless it is timed.
    pub ended: Signal,
    /// The signal that falls when the queue waits for the host to complete the program's signals.
    pub holding: Signal,
    /// The gate that opens when the host has done so.
    pub release: Signal,
}

fn barrier<const N: usize>(wait_for: [Signal; N], then: Signal) -> AqlPacket {
    AqlPacket::from(Barrier::all_of(wait_for)).with_signal(then)
}

impl QueueSignals {
    /// Tells the host that all earlier packets are complete, and that `dependency` has fallen.
    pub(crate) fn report(&self, dependency: Signal) -> [AqlPacket; 2] {
        [
            barrier([dependency], self.progress).fenced(),
            self.wake_host(),
        ]
    }

    fn wake_host(&self) -> AqlPacket {
        barrier([], self.wake).after_earlier_packets()
    }

    pub(crate) fn pass_gate(&self) -> AqlPacket {
        barrier([self.gate], self.gate).fenced()
    }

    /// With no barrier bit, the mark waits only for what the program's own barriers wait for.
    pub(crate) fn mark_beginning(&self, dependency: Signal) -> AqlPacket {
        barrier([dependency], self.begun)
    }

    pub(crate) fn mark_end(&self) -> AqlPacket {
        barrier([], self.ended).after_earlier_packets()
    }

    /// Holds the queue until the host has completed the program's signals on all earlier kernels.
    pub(crate) fn wait_for_release(&self) -> [AqlPacket; 3] {
        [
            barrier([], self.holding).after_earlier_packets(),
            self.wake_host(),
            barrier([self.release], self.release),
        ]
    }
}

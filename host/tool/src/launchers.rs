//! The thread that wrote each packet of a queue.
//!
//! The runtime hands a packet to the interceptor on whichever thread next rings the doorbell. HIP's streams share queues,
//! so that can be another stream's thread, and after a full ring it is one of the runtime's own. A packet's writer is the
//! thread that reserved its slot.

use crate::hooks::thread_id;
use crate::roctx::{self, OpenRanges};
use std::collections::VecDeque;
use std::ops::Range;

/// A thread at the moment of a launch.
#[derive(Clone)]
pub struct Launcher {
    pub thread: u32,
    /// Its ROCTx ranges, if it has any.
    pub ranges: Option<OpenRanges>,
}

impl Launcher {
    pub fn current() -> Self {
        Self {
            thread: thread_id(),
            ranges: roctx::open_ranges(),
        }
    }
}

/// The packets that are reserved and have not reached the interceptor, in the order of their indices.
#[derive(Default)]
pub struct Reservations(VecDeque<(Range<u64>, Launcher)>);

impl Reservations {
    pub fn add(&mut self, indices: Range<u64>, launcher: Launcher) {
        if !indices.is_empty() {
            self.0.push_back((indices, launcher));
        }
    }

    /// The launcher of the packet `index`, unless its writer moved the write index without the runtime.
    pub fn take(&mut self, index: u64) -> Option<Launcher> {
        while let Some((indices, launcher)) = self.0.front() {
            if index < indices.start {
                return None;
            }
            if index + 1 < indices.end {
                return Some(launcher.clone());
            }
            let (indices, launcher) = self.0.pop_front()?;
            if indices.contains(&index) {
                return Some(launcher);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_packet_has_the_thread_that_reserved_it_and_is_then_forgotten() {
        let mut reservations = Reservations::default();
        for (indices, thread) in [(0..1, 6), (1..3, 7), (3..3, 8), (3..4, 9), (5..6, 7)] {
            let ranges = None;
            reservations.add(indices, Launcher { thread, ranges });
        }
        let threads = [1, 2, 3, 4, 5].map(|index| Some(reservations.take(index)?.thread));
        assert_eq!(threads, [Some(7), Some(7), Some(9), None, Some(7)]);
        assert!(reservations.0.is_empty());
    }
}

//! Packets that are too many for the runtime to take at once, on their way into the hardware's ring.
//!
//! On ROCm 7.2 the interceptor gets all waiting packets in one call, and what stands for them can be longer than
//! the ring. The runtime then fills an empty ring to its last slot, with the barrier that is to wake it in front. If the
//! doorbell rings before the read index has passed that barrier, it overwrites packets that have not run, and the
//! program crashes (`InterceptQueue::Submit`). So the tool writes such a batch to the ring itself, as room appears, and
//! all later packets until it has caught up.
#![allow(unsafe_code)]

use crate::queue::RuntimeQueue;
use std::collections::VecDeque;
use std::time::Instant;
use wavetap_core::aql::{AqlPacket, InterceptMarker, View};
use wavetap_hsa::{Runtime, sys};

/// The type of a marker's function. It gets the hardware's queue, and the index of the next packet there.
type MarkerCallback = unsafe extern "C" fn(*const InterceptMarker, *mut sys::Queue, u64);

/// The runtime takes for granted that a ring has room for its barrier.
const SLOTS_LEFT_FREE: u64 = 1;

/// The packets that stand for some of the program's.
#[derive(Default)]
pub(crate) struct Rewritten {
    /// The index of the first of the program's in its own ring.
    pub(crate) first_index: u64,
    pub(crate) packets: Vec<AqlPacket>,
    /// The number of them for each of the program's packets.
    pub(crate) group_lengths: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Overflow {
    /// The queue behind the program's, from the first time that it is needed.
    hardware: Option<RuntimeQueue>,
    packets: VecDeque<AqlPacket>,
    /// As in [`Rewritten`]. A group enters the ring whole, so that no counter runs on while its stop waits here.
    group_lengths: VecDeque<usize>,
    /// The index, in the program's ring, of the packet that the first group stands for.
    first_index: u64,
    /// When packets last began to wait, or entered the ring.
    moved_at: Option<Instant>,
}

impl Overflow {
    /// The index of the first of the program's packets that waits, if any does.
    pub(crate) fn first_waiting(&self) -> Option<u64> {
        (!self.group_lengths.is_empty()).then_some(self.first_index)
    }

    /// The time since which the ring has had no room for the packets that wait, if any do.
    pub(crate) fn stalled_since(&self) -> Option<Instant> {
        self.first_waiting().and(self.moved_at)
    }

    /// Takes `rewritten`, unless the runtime does not show its hardware queue. `write` is the interceptor's writer.
    pub(crate) fn push(&mut self, rewritten: &Rewritten, write: impl Fn(&[AqlPacket])) -> bool {
        if self.hardware.is_none() {
            self.hardware = find_hardware_queue(write);
        }
        if self.hardware.is_none() {
            return false;
        }
        if self.group_lengths.is_empty() {
            self.first_index = rewritten.first_index;
            self.moved_at = Some(Instant::now());
        }
        self.packets.extend(&rewritten.packets);
        self.group_lengths.extend(&rewritten.group_lengths);
        true
    }

    /// Writes as many packets as the ring has room for.
    pub(crate) fn flush(&mut self, runtime: &Runtime) {
        let Some(hardware) = &self.hardware else {
            return;
        };
        while let Some(&length) = self.group_lengths.front() {
            let mut index = hardware.write_index(runtime);
            let used = index - hardware.read_index(runtime);
            if used + length as u64 + SLOTS_LEFT_FREE > hardware.slots() {
                return;
            }
            // As the runtime does, this calls a group's markers before the GPU can see any of its packets.
            for packet in self.packets.range(..length) {
                match packet.view() {
                    // SAFETY: the queue is alive, and whoever made the marker put a function of this type in it.
                    View::InterceptMarker(marker) => unsafe { call(marker, hardware, index) },
                    _ => index += 1,
                }
            }
            let now = Instant::now();
            for packet in self.packets.drain(..length) {
                if !matches!(packet.view(), View::InterceptMarker(_)) {
                    // SAFETY: the queue is alive, and the runtime is given no packet while any waits here.
                    unsafe { wavetap_hsa::publish(runtime, hardware.as_ptr(), &packet, now) };
                }
            }
            self.group_lengths.pop_front();
            self.first_index += 1;
            self.moved_at = Some(now);
        }
    }
}

/// # Safety
/// The marker's function is a [`MarkerCallback`].
unsafe fn call(marker: &InterceptMarker, queue: &RuntimeQueue, next_index: u64) {
    let function = std::ptr::with_exposed_provenance::<()>(marker.callback as usize);
    // SAFETY: the caller's promise.
    unsafe {
        let function = std::mem::transmute::<*const (), MarkerCallback>(function);
        function(marker, queue.as_ptr(), next_index);
    }
}

/// Asks with a marker. The runtime calls one that comes alone at once, however full the ring is.
fn find_hardware_queue(write: impl Fn(&[AqlPacket])) -> Option<RuntimeQueue> {
    unsafe extern "C" fn answer(marker: *const InterceptMarker, queue: *mut sys::Queue, _: u64) {
        // SAFETY: the marker is the one below, and `found` outlives the call to `write`. An `Overflow` is flushed
        // only while its queue is alive.
        unsafe {
            let found = marker.read_unaligned().user_data[0] as usize;
            *std::ptr::with_exposed_provenance_mut(found) = Some(RuntimeQueue::new(queue));
        }
    }
    let mut found: Option<RuntimeQueue> = None;
    let address = (&raw mut found).expose_provenance() as u64;
    let callback = answer as MarkerCallback as usize as u64;
    write(&[InterceptMarker::new(callback, [address, 0, 0, 0, 0, 0]).into()]);
    found
}

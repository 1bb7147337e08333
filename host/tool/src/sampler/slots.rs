//! The dispatch behind each slot of the hardware's rings.
//!
//! A sample names only a queue's doorbell and the slot of its packet. The runtime decides the slot, and tells it to a
//! marker packet, which it takes out of the stream and calls instead.
//!
//! A slot is free again once the GPU has read its packet, which can be long before that kernel ends. So a slot keeps
//! several dispatches, and the sample's time decides among them.
#![allow(unsafe_code)]

use crate::lock;
use std::collections::{HashMap, VecDeque};
use std::ffi::c_void;
use std::sync::Mutex;
use wavetap_core::aql::{AqlPacket, InterceptMarker};
use wavetap_core::sampling::RawSample;
use wavetap_host::device::KernelTime;
use wavetap_hsa::sys::{self, Queue, Status};

/// The distance at which a sample can lie from its kernel, whose times are converted at another moment.
const NEAR_NS: u64 = 10_000;
/// The same at worst. A sample that is further is of a queue that has taken over the doorbell.
const FAR_NS: u64 = 10_000_000;

/// `hsa_amd_queue_get_info`.
pub type QueueInfo = unsafe extern "C" fn(*mut Queue, u32, *mut c_void) -> Status;

/// A dispatch, as its samples need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampledLaunch {
    pub dispatch_id: u64,
    pub correlation_id: u64,
    pub submitted_ns: u64,
    /// Whether it was launched inside the regions that are collected.
    pub is_wanted: bool,
    /// Whether [`RingSlots::end`] will be told of it.
    pub is_timed: bool,
}

struct Occupant {
    launch: SampledLaunch,
    time: Option<KernelTime>,
}

impl Occupant {
    /// The time from which a sample with its slot is of `next`.
    fn gives_way_at(&self, next: &Self) -> u64 {
        match (self.time, next.time) {
            (Some(ours), Some(theirs)) => ours.end_ns.midpoint(theirs.start_ns),
            (Some(ours), None) => (ours.end_ns + NEAR_NS).max(next.launch.submitted_ns),
            (None, Some(theirs)) => theirs.start_ns.saturating_sub(NEAR_NS),
            (None, None) if self.launch.is_timed => u64::MAX,
            (None, None) => next.launch.submitted_ns,
        }
    }
}

#[derive(Default)]
struct Table {
    /// By [key](RawSample::packet_key), the dispatches whose samples may still come, oldest first.
    occupants: HashMap<u64, VecDeque<Occupant>>,
    /// The key of each dispatch that waits for its time.
    running: HashMap<u64, u64>,
    /// All samples from before this time have been saved.
    saved_until_ns: u64,
    has_wanted: bool,
}

/// The slots of one GPU's queues.
pub struct RingSlots {
    queue_info: QueueInfo,
    table: Mutex<Table>,
}

/// Runs under the queue's lock, before the GPU can see the packet in front of `marker`.
unsafe extern "C" fn note_slot(marker: *const InterceptMarker, queue: *mut Queue, next_index: u64) {
    // SAFETY: the runtime passes one of our markers and its live queue. A `RingSlots` with markers is never freed.
    unsafe {
        let [
            slots,
            dispatch_id,
            correlation_id,
            submitted_ns,
            is_wanted,
            is_timed,
        ] = marker.read_unaligned().user_data;
        let slots = &*std::ptr::with_exposed_provenance::<RingSlots>(slots as usize);
        let mut doorbell = 0u64;
        let answer = (&raw mut doorbell).cast();
        if (slots.queue_info)(queue, sys::HSA_AMD_QUEUE_INFO_DOORBELL_ID, answer)
            != sys::HSA_STATUS_SUCCESS
        {
            return;
        }
        let slot = next_index.wrapping_sub(1) % u64::from((*queue).size.max(1));
        let launch = SampledLaunch {
            dispatch_id,
            correlation_id,
            submitted_ns,
            is_wanted: is_wanted != 0,
            is_timed: is_timed != 0,
        };
        crate::hooks::guarded(|| slots.occupy(RawSample::key_of(doorbell, slot), launch));
    }
}

impl RingSlots {
    pub fn new(queue_info: QueueInfo) -> Self {
        Self {
            queue_info,
            table: Mutex::default(),
        }
    }

    /// The packet that must come directly after the kernel of `launch`.
    ///
    /// AMD's tools put theirs before it. But when the ring is full, the runtime calls a leading marker at once, and may
    /// then give that slot to a barrier of its own. It calls a trailing one together with the packet in front.
    pub fn marker(&'static self, launch: SampledLaunch) -> AqlPacket {
        let data = [
            std::ptr::from_ref(self).expose_provenance() as u64,
            launch.dispatch_id,
            launch.correlation_id,
            launch.submitted_ns,
            launch.is_wanted.into(),
            launch.is_timed.into(),
        ];
        InterceptMarker::new(note_slot as *const () as u64, data).into()
    }

    fn occupy(&self, key: u64, launch: SampledLaunch) {
        let table = &mut *lock(&self.table);
        let occupants = table.occupants.entry(key).or_default();
        occupants.push_back(Occupant { launch, time: None });
        while occupants.len() > 1 && occupants[0].gives_way_at(&occupants[1]) < table.saved_until_ns
        {
            table.running.remove(&occupants[0].launch.dispatch_id);
            occupants.pop_front();
        }
        if launch.is_timed {
            table.running.insert(launch.dispatch_id, key);
        }
        table.has_wanted |= launch.is_wanted;
    }

    /// Notes that a timed dispatch has ended, with its time if the GPU stamped it.
    pub fn end(&self, dispatch_id: u64, time: Option<KernelTime>) {
        let table = &mut *lock(&self.table);
        let key = table.running.remove(&dispatch_id);
        let occupants = key.and_then(|key| table.occupants.get_mut(&key));
        let mut occupants = occupants.into_iter().flatten();
        if let Some(occupant) = occupants.find(|it| it.launch.dispatch_id == dispatch_id) {
            occupant.time = time;
            occupant.launch.is_timed = time.is_some();
        }
    }

    /// The dispatch of `sample`. Every kernel that had ended when it was taken must have been [told of](Self::end).
    pub(super) fn launch_of(&self, sample: &RawSample) -> Option<SampledLaunch> {
        let table = lock(&self.table);
        let occupants = table.occupants.get(&sample.packet_key())?;
        let mut pairs = occupants.iter().zip(occupants.iter().skip(1));
        let earlier = pairs.find(|(occupant, next)| sample.timestamp < occupant.gives_way_at(next));
        let occupant = earlier.map(|(occupant, _)| occupant).or(occupants.back())?;
        let is_long_over = occupant
            .time
            .is_some_and(|time| sample.timestamp > time.end_ns + FAR_NS);
        (!is_long_over).then_some(occupant.launch)
    }

    /// Notes that the samples which had been taken by `time_ns` have been saved.
    pub(super) fn set_saved_until(&self, time_ns: u64) {
        lock(&self.table).saved_until_ns = time_ns.saturating_sub(FAR_NS);
    }

    /// Whether any dispatch was launched inside the regions that are collected.
    pub(super) fn has_wanted(&self) -> bool {
        lock(&self.table).has_wanted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: u64 = 3 << 32 | 5;
    const MILLISECOND: u64 = 1_000_000;

    extern "C" fn no_info(_: *mut Queue, _: u32, _: *mut c_void) -> Status {
        sys::HSA_STATUS_ERROR
    }

    fn occupy(slots: &RingSlots, dispatch_id: u64, submitted_ms: u64, is_timed: bool) {
        let launch = SampledLaunch {
            dispatch_id,
            submitted_ns: submitted_ms * MILLISECOND,
            is_timed,
            ..SampledLaunch::default()
        };
        slots.occupy(KEY, launch);
    }

    fn end(slots: &RingSlots, dispatch_id: u64, start_ms: u64, end_ms: u64) {
        let time = KernelTime::new(start_ms * MILLISECOND, end_ms * MILLISECOND);
        slots.end(dispatch_id, Some(time));
    }

    fn dispatch_at(slots: &RingSlots, milliseconds: u64) -> Option<u64> {
        let sample = RawSample {
            correlation: KEY,
            timestamp: milliseconds * MILLISECOND,
            ..RawSample::default()
        };
        slots.launch_of(&sample).map(|launch| launch.dispatch_id)
    }

    #[test]
    fn a_kernel_keeps_its_samples_while_a_later_packet_is_in_its_slot() {
        let slots = RingSlots::new(no_info);
        occupy(&slots, 1, 0, true);
        occupy(&slots, 65, 2, true);
        assert_eq!(dispatch_at(&slots, 50), Some(1));
        end(&slots, 1, 1, 60);
        assert_eq!(
            [50, 70].map(|at| dispatch_at(&slots, at)),
            [Some(1), Some(65)]
        );
        end(&slots, 65, 68, 80);
        assert_eq!(
            [61, 67, 100].map(|at| dispatch_at(&slots, at)),
            [Some(1), Some(65), None]
        );
    }

    #[test]
    fn a_slot_forgets_a_dispatch_only_once_its_samples_are_saved() {
        let slots = RingSlots::new(no_info);
        for dispatch in 1..=1000 {
            occupy(&slots, dispatch, 10 * dispatch, false);
            slots.set_saved_until((10 * dispatch).saturating_sub(50) * MILLISECOND);
        }
        assert_eq!(dispatch_at(&slots, 9955), Some(995));
        assert!(lock(&slots.table).occupants[&KEY].len() < 10);
    }
}

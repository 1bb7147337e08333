//! A queue of our own, and the order in which a packet is published on it.
#![allow(unsafe_code)]

use crate::runtime::call;
use crate::{Gpu, Runtime, Signal, sys};
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::time::{Duration, Instant};
use wavetap_core::aql::{AqlPacket, Barrier};
use wavetap_host::device::DeviceError;

const SLOTS: u32 = 64;

/// A ring with one producer.
#[derive(Debug)]
pub(crate) struct Queue {
    runtime: Runtime,
    queue: NonNull<sys::Queue>,
    /// The status with which the runtime stopped the queue, if it did.
    failure: Box<AtomicU32>,
}

// SAFETY: the runtime's queues may be used from any thread, and publishing takes `&mut self`.
unsafe impl Send for Queue {}

unsafe extern "C" fn note_failure(status: sys::Status, _: *mut sys::Queue, failure: *mut c_void) {
    // SAFETY: this is the `failure` of a queue that has not been destroyed.
    unsafe { (*failure.cast::<AtomicU32>()).store(status, Ordering::Release) };
}

impl Queue {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self, DeviceError> {
        let runtime = gpu.runtime.clone();
        let failure = Box::new(AtomicU32::new(sys::HSA_STATUS_SUCCESS));
        let mut queue = null_mut();
        let kind = sys::HSA_QUEUE_TYPE_SINGLE;
        let unknown = u32::MAX;
        // SAFETY: the boxed word outlives the queue.
        unsafe {
            let data = failure.as_ptr().cast();
            call!(
                runtime,
                hsa_queue_create(
                    gpu.handle,
                    SLOTS,
                    kind,
                    Some(note_failure),
                    data,
                    unknown,
                    unknown,
                    &mut queue
                )
            )?;
            let made = NonNull::new(queue).ok_or(DeviceError::Runtime(
                "hsa_queue_create made no queue".into(),
            ))?;
            let this = Self {
                runtime,
                queue: made,
                failure,
            };
            call!(
                this.runtime,
                hsa_amd_profiling_set_profiler_enabled(queue, 1)
            )?;
            // So that a sample is not held up behind the work that it samples. It works without, only later.
            (this.runtime.api().hsa_amd_queue_set_priority)(
                queue,
                sys::HSA_AMD_QUEUE_PRIORITY_HIGH,
            );
            Ok(this)
        }
    }

    /// Fails if the GPU has refused one of the queue's packets.
    pub(crate) fn check(&self) -> Result<(), DeviceError> {
        let stopped = self
            .runtime
            .check("a packet", self.failure.load(Ordering::Acquire));
        stopped.map_err(|cause| DeviceError::Fault(cause.to_string()))
    }

    /// Returns whether there was room for `packet` before `deadline`.
    pub(crate) fn publish(&mut self, packet: &AqlPacket, deadline: Instant) -> bool {
        // SAFETY: the queue is alive, and `&mut self` makes this its only producer.
        unsafe { publish(&self.runtime, self.queue.as_ptr(), packet, deadline) }
    }
}

/// A queue for single commands that must not wait behind the profiled program's.
#[derive(Debug)]
pub struct SideQueue {
    queue: Queue,
    done: Signal,
}

impl SideQueue {
    /// A new queue on `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self, DeviceError> {
        Ok(Self {
            queue: Queue::new(gpu)?,
            done: Signal::new(&gpu.runtime, 1)?,
        })
    }

    /// Runs `packet`, and waits until the host can see what it wrote.
    pub fn run(&mut self, packet: AqlPacket, timeout: Duration) -> Result<(), DeviceError> {
        // The closing barrier's fence is what makes the bytes visible to the host.
        let closing = AqlPacket::from(Barrier::all_of([]))
            .fenced()
            .with_signal(self.done.handle());
        let deadline = Instant::now() + timeout;
        self.done.store(1);
        let has_ended = self.queue.publish(&packet.fenced(), deadline)
            && self.queue.publish(&closing, deadline)
            && self.done.wait_until_complete(deadline);
        if !has_ended {
            self.queue.check()?;
            return Err(DeviceError::Timeout(timeout));
        }
        Ok(())
    }
}

/// Puts `packet` on `queue`. Returns whether there was room for it before `deadline`.
///
/// # Safety
/// The queue is alive, and has no other producer meanwhile.
pub unsafe fn publish(
    runtime: &Runtime,
    queue: *mut sys::Queue,
    packet: &AqlPacket,
    deadline: Instant,
) -> bool {
    let api = runtime.api();
    // SAFETY: the caller's promise. A slot is ours from the moment that it is reserved until its header is stored.
    unsafe {
        let header = *queue;
        let slots = u64::from(header.size);
        // With one producer the wait can come before the reservation, so a timeout leaves no hole in the ring.
        while (api.hsa_queue_load_write_index_relaxed)(queue)
            - (api.hsa_queue_load_read_index_scacquire)(queue)
            >= slots
        {
            if Instant::now() >= deadline {
                return false;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        let index = (api.hsa_queue_add_write_index_scacq_screl)(queue, 1);
        let slot = header
            .base_address
            .cast::<AqlPacket>()
            .add((index % slots) as usize)
            .cast::<u32>();
        let [first, rest @ ..] = packet.dwords();
        slot.add(1)
            .copy_from_nonoverlapping(rest.as_ptr(), rest.len());
        // The ring may be in the GPU's memory, where the CPU combines writes and release order does not hold them.
        fence(Ordering::SeqCst);
        AtomicU32::from_ptr(slot).store(*first, Ordering::Release);
        (api.hsa_signal_store_screlease)(header.doorbell_signal, index as i64);
    }
    true
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.runtime.is_alive() {
            // SAFETY: the queue is not used again.
            unsafe { (self.runtime.api().hsa_queue_destroy)(self.queue.as_ptr()) };
        }
    }
}

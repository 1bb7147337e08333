//! Signals, through which a GPU and the host tell each other how far they are.
#![allow(unsafe_code)]

use crate::runtime::{answer, call};
use crate::{Gpu, Runtime, sys};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;
use wavetap_core::aql;
use wavetap_host::device::{DeviceError, KernelTime};

/// The offsets at which the GPU stamps a kernel's start and end in its completion signal (`amd_signal_t`).
const STAMP_OFFSETS: [u64; 2] = [32, 40];

/// A 64-bit value that a packet decrements when it completes. It must outlive every packet that names it.
#[derive(Debug)]
pub struct Signal {
    runtime: Runtime,
    handle: sys::Signal,
}

impl Signal {
    /// A signal that any agent may wait for.
    pub fn new(runtime: &Runtime, value: i64) -> Result<Self, DeviceError> {
        Self::for_consumers(runtime, value, &[])
    }

    /// A signal that the host only looks at. Its changes raise no interrupt, and it takes none of the driver's events.
    pub fn without_interrupt(gpu: &Gpu, value: i64) -> Result<Self, DeviceError> {
        Self::for_consumers(&gpu.runtime, value, &[gpu.handle])
    }

    fn for_consumers(
        runtime: &Runtime,
        value: i64,
        consumers: &[sys::Agent],
    ) -> Result<Self, DeviceError> {
        let count = consumers.len() as u32;
        // SAFETY: the list has the length given, and the answer is a handle.
        let handle = answer(|to| unsafe {
            call!(
                runtime,
                hsa_signal_create(value, count, consumers.as_ptr(), to.cast())
            )
        })?;
        Ok(Self {
            runtime: runtime.clone(),
            handle,
        })
    }

    /// The handle by which a packet names this signal.
    pub fn handle(&self) -> aql::Signal {
        aql::Signal(self.handle.0)
    }

    /// The signal's value, read with acquire order.
    pub fn load(&self) -> i64 {
        // SAFETY: the handle lives as long as `self`.
        unsafe { (self.runtime.api().hsa_signal_load_scacquire)(self.handle) }
    }

    /// Sets it, with release order.
    pub fn store(&self, value: i64) {
        // SAFETY: the handle lives as long as `self`.
        unsafe { (self.runtime.api().hsa_signal_store_screlease)(self.handle, value) }
    }

    /// Returns whether it fell below 1 before `deadline`.
    ///
    /// There is no wait for several signals: from ROCm 6.4 to 7.2, `hsa_amd_signal_wait_any` corrupts memory.
    pub fn wait_until_complete(&self, deadline: Instant) -> bool {
        let wait = self.runtime.api().hsa_signal_wait_scacquire;
        // The runtime may return early, and treats the time limit as a hint.
        loop {
            let ticks = self
                .runtime
                .ticks(deadline.saturating_duration_since(Instant::now()));
            // SAFETY: the handle lives as long as `self`.
            let value = unsafe {
                wait(
                    self.handle,
                    sys::HSA_SIGNAL_CONDITION_LT,
                    1,
                    ticks,
                    sys::HSA_WAIT_STATE_BLOCKED,
                )
            };
            if value < 1 || Instant::now() >= deadline {
                return value < 1;
            }
        }
    }

    /// Sets it to 1, and wipes the times that an earlier kernel left in it.
    pub fn arm(&self) {
        for offset in STAMP_OFFSETS {
            self.stamp(offset).store(0, Ordering::Relaxed);
        }
        self.store(1);
    }

    /// Whether a kernel has left its start and end in it since [`arm`](Self::arm).
    pub fn is_stamped(&self) -> bool {
        let mut stamps = STAMP_OFFSETS.into_iter();
        stamps.all(|offset| self.stamp(offset).load(Ordering::Relaxed) != 0)
    }

    fn stamp(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: a handle is the address of its `amd_signal_t`, whose stamps are aligned words.
        unsafe { AtomicU64::from_ptr((self.handle.0 + offset) as *mut u64) }
    }

    /// Completes `other` as if it had been on the kernel that completed this signal: with that kernel's times.
    ///
    /// HIP reads the times straight from the signal, and a packet that completed it would stamp its own.
    ///
    /// # Safety
    /// `other` is a live signal of this runtime's.
    pub unsafe fn pass_completion_to(&self, other: aql::Signal) {
        // SAFETY: a handle is the address of its `amd_signal_t`, whose stamps are aligned words.
        unsafe {
            for offset in STAMP_OFFSETS {
                let stamp = self.stamp(offset).load(Ordering::Relaxed);
                AtomicU64::from_ptr((other.0 + offset) as *mut u64).store(stamp, Ordering::Relaxed);
            }
            (self.runtime.api().hsa_signal_subtract_screlease)(sys::Signal(other.0), 1);
        }
    }

    /// The start and end of the kernel that completed this signal, in nanoseconds. Without a stamp this is nonsense, not an error.
    pub fn dispatch_time(&self, gpu: &Gpu) -> Result<KernelTime, DeviceError> {
        let mut time = sys::DispatchTime { start: 0, end: 0 };
        // SAFETY: both handles are alive.
        unsafe {
            call!(
                self.runtime,
                hsa_amd_profiling_get_dispatch_time(gpu.handle, self.handle, &mut time)
            )
        }?;
        Ok(KernelTime::new(
            self.runtime.nanoseconds(time.start),
            self.runtime.nanoseconds(time.end),
        ))
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if self.runtime.is_alive() {
            // SAFETY: the handle is not used again.
            unsafe { (self.runtime.api().hsa_signal_destroy)(self.handle) };
        }
    }
}

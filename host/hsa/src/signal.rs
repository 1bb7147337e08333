//! Signals, through which a GPU and the host tell each other how far they are.
#![allow(unsafe_code)]

use crate::runtime::{answer, call};
use crate::{Gpu, Runtime, sys};
use std::time::{Duration, Instant};
use wavetap_core::aql;
use wavetap_host::device::{DeviceError, KernelTime};

/// A 64-bit value that a packet decrements when it completes. It must outlive every packet that names it.
#[derive(Debug)]
pub struct Signal {
    runtime: Runtime,
    handle: sys::Signal,
}

impl Signal {
    /// A signal that any agent may wait for.
    pub fn new(runtime: &Runtime, value: i64) -> Result<Self, DeviceError> {
        // SAFETY: no consumers are listed, and the answer is a handle.
        let handle = answer(|to| unsafe {
            call!(
                runtime,
                hsa_signal_create(value, 0, std::ptr::null(), to.cast())
            )
        })?;
        Ok(Self {
            runtime: runtime.clone(),
            handle,
        })
    }

    /// What a packet knows it by.
    pub fn handle(&self) -> aql::Signal {
        aql::Signal(self.handle.0)
    }

    /// Its value, with acquire order.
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
    pub(crate) fn wait_until_complete(&self, deadline: Instant) -> bool {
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

    /// When the kernel that completed this signal ran, in nanoseconds. Without a stamp this is nonsense, not an error.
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

/// Waits for any of several signals to change. It keeps its arrays from one wait to the next.
#[derive(Debug, Default)]
pub struct Watch {
    signals: Vec<sys::Signal>,
    conditions: Vec<u32>,
    values: Vec<i64>,
}

impl Watch {
    /// Sleeps until a signal differs from the value beside it, or for about `limit`. It may return early.
    pub fn wait<'a>(&mut self, seen: impl IntoIterator<Item = (&'a Signal, i64)>, limit: Duration) {
        let mut runtime = None;
        self.signals.clear();
        self.values.clear();
        for (signal, value) in seen {
            runtime = Some(&signal.runtime);
            self.signals.push(signal.handle);
            self.values.push(value);
        }
        let Some(runtime) = runtime else { return };
        self.conditions
            .resize(self.signals.len(), sys::HSA_SIGNAL_CONDITION_NE);
        // SAFETY: the three arrays have the length given, and the signals are borrowed for the whole call.
        unsafe {
            (runtime.api().hsa_amd_signal_wait_any)(
                self.signals.len() as u32,
                self.signals.as_ptr(),
                self.conditions.as_ptr(),
                self.values.as_ptr(),
                runtime.ticks(limit),
                sys::HSA_WAIT_STATE_BLOCKED,
                &mut 0,
            )
        };
    }
}

//! A session of the runtime's extension `hsa_ven_amd_pcs`.
#![allow(unsafe_code)]

use super::SamplingError;
use crate::sys::{self, Status};
use crate::{Gpu, Runtime};
use libloading::os::unix::{Library, RTLD_NOW};
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, PoisonError};
use wavetap_core::sampling::{Method, RawSample};
use wavetap_host::device::DeviceError;

/// The size that AMD's tools use. The GPU writes to two buffers of half of it in turn.
const BUFFER_BYTES: usize = 4 << 20;
/// The runtime takes a latency and ignores it.
const LATENCY_MICROSECONDS: usize = 1000;
/// The most samples that wait to be taken. More count as lost, so that a slow disk does not fill the program's memory.
const MAX_WAITING: usize = 1 << 20;

/// A function that came with ROCm 7.0. The runtime's own version number stood still, and so did its table of
/// sampling functions.
const SINCE_ROCM_7: &CStr = c"hsa_amd_portable_export_dmabuf_v2";

type CopySamples =
    unsafe extern "C" fn(token: *mut c_void, bytes: usize, to: *mut c_void) -> Status;
type Ready = unsafe extern "C" fn(
    data: *mut c_void,
    bytes: usize,
    lost: usize,
    CopySamples,
    token: *mut c_void,
);
type Create = unsafe extern "C" fn(
    sys::Agent,
    u32,
    u32,
    usize,
    usize,
    usize,
    Ready,
    *mut c_void,
    *mut u64,
) -> Status;
type Control = unsafe extern "C" fn(session: u64) -> Status;

/// The samples that the runtime has delivered.
#[derive(Debug, Default)]
struct Inbox {
    samples: Vec<RawSample>,
    lost: u64,
}

/// The sampling of one GPU for this process. It runs until it is [stopped](Self::stop) or dropped.
#[derive(Debug)]
pub struct SamplingSession {
    runtime: Runtime,
    handle: u64,
    stop: Control,
    flush: Control,
    destroy: Control,
    /// The runtime has its address until the session is destroyed.
    inbox: Arc<Mutex<Inbox>>,
}

/// One of the functions that `runtime` exports. The extension's are in none of the tables that a tool gets.
///
/// # Safety
/// `F` is the type of the function `name`.
unsafe fn exported<F: Copy>(runtime: &Runtime, name: &CStr) -> Option<F> {
    // SAFETY: the library is loaded already, so no initialiser runs, and it outlives this handle.
    unsafe {
        let library = Library::open(Some(runtime.path()?), RTLD_NOW | libc::RTLD_NOLOAD).ok()?;
        library
            .get::<F>(name.to_bytes_with_nul())
            .ok()
            .map(|function| *function)
    }
}

/// Runs under a lock of the runtime's, on its thread or on one that flushes.
unsafe extern "C" fn receive(
    inbox: *mut c_void,
    bytes: usize,
    lost: usize,
    copy: CopySamples,
    token: *mut c_void,
) {
    // SAFETY: the session keeps the inbox alive.
    let inbox = unsafe { &*inbox.cast::<Mutex<Inbox>>() };
    let inbox = &mut *inbox.lock().unwrap_or_else(PoisonError::into_inner);
    let waiting = inbox.samples.len();
    let count = bytes.div_ceil(RawSample::BYTES);
    inbox.lost += lost as u64;
    if waiting < MAX_WAITING {
        inbox.samples.resize(waiting + count, RawSample::default());
        // SAFETY: there is room for `bytes`, and any bits make a sample.
        let status = unsafe { copy(token, bytes, inbox.samples[waiting..].as_mut_ptr().cast()) };
        if status == sys::HSA_STATUS_SUCCESS {
            return;
        }
        inbox.samples.truncate(waiting);
    }
    inbox.lost += count as u64;
}

impl SamplingSession {
    /// Fails if `runtime` is from before ROCm 7.0.
    ///
    /// ROCm 6.3 clears four times as much of the GPU's memory as it allocates for a session, which faults or overwrites
    /// the program's data. It also accepts a stochastic session, and delivers nothing.
    pub fn check_runtime(runtime: &Runtime) -> Result<(), SamplingError> {
        // SAFETY: the symbol is only looked up.
        let found = unsafe { exported::<*const c_void>(runtime, SINCE_ROCM_7) };
        found.map(drop).ok_or(SamplingError::OldRuntime)
    }

    /// Starts to sample `gpu` at an interval that its [offer](super::SamplingOffer) has.
    pub fn start(
        gpu: &Gpu,
        runtime: &Runtime,
        method: Method,
        interval: u64,
    ) -> Result<Self, SamplingError> {
        Self::check_runtime(runtime)?;
        // SAFETY: these are the types in `hsa_ven_amd_pc_sampling.h`.
        let (create, [start, stop, flush, destroy]) = unsafe {
            let control =
                |name| exported::<Control>(runtime, name).ok_or(SamplingError::OldRuntime);
            (
                exported::<Create>(runtime, c"hsa_ven_amd_pcs_create")
                    .ok_or(SamplingError::OldRuntime)?,
                [
                    control(c"hsa_ven_amd_pcs_start")?,
                    control(c"hsa_ven_amd_pcs_stop")?,
                    control(c"hsa_ven_amd_pcs_flush")?,
                    control(c"hsa_ven_amd_pcs_destroy")?,
                ],
            )
        };
        // The runtime numbers methods and their units alike, from 0.
        let kind = match method {
            Method::HostTrap => 0,
            Method::Stochastic => 1,
        };
        let inbox = Arc::<Mutex<Inbox>>::default();
        let data = Arc::as_ptr(&inbox).cast_mut().cast();
        let mut handle = 0;
        // SAFETY: `receive` takes `data` for an inbox, which the session keeps.
        let status = unsafe {
            create(
                gpu.handle(),
                kind,
                kind,
                interval as usize,
                LATENCY_MICROSECONDS,
                BUFFER_BYTES,
                receive,
                data,
                &mut handle,
            )
        };
        runtime.check("hsa_ven_amd_pcs_create", status)?;
        let session = Self {
            runtime: runtime.clone(),
            handle,
            stop,
            flush,
            destroy,
            inbox,
        };
        session.call("hsa_ven_amd_pcs_start", start)?;
        Ok(session)
    }

    fn call(&self, name: &'static str, function: Control) -> Result<(), DeviceError> {
        // SAFETY: the session has not been destroyed.
        self.runtime.check(name, unsafe { function(self.handle) })
    }

    /// Takes no more samples. Those that are there can still be [taken](Self::take).
    pub fn stop(&self) -> Result<(), DeviceError> {
        self.call("hsa_ven_amd_pcs_stop", self.stop)
    }

    /// The samples since the last call, with their times in nanoseconds, and the least number that were lost.
    pub fn take(&self) -> Result<(Vec<RawSample>, u64), DeviceError> {
        // Each flush swaps the GPU's two buffers, but the runtime's thread goes on waiting for the one that was filling.
        // The second flush makes that the right one again.
        self.call("hsa_ven_amd_pcs_flush", self.flush)?;
        self.call("hsa_ven_amd_pcs_flush", self.flush)?;
        let Inbox { mut samples, lost } =
            std::mem::take(&mut *self.inbox.lock().unwrap_or_else(PoisonError::into_inner));
        for sample in &mut samples {
            sample.timestamp = self.runtime.nanoseconds(sample.timestamp);
        }
        Ok((samples, lost))
    }
}

impl Drop for SamplingSession {
    fn drop(&mut self) {
        if !self.runtime.is_alive() || self.call("hsa_ven_amd_pcs_destroy", self.destroy).is_err() {
            // The runtime's thread may still deliver.
            std::mem::forget(self.inbox.clone());
        }
    }
}

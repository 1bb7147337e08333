//! The runtime itself: opened by name, or met from inside a program that uses it.
#![allow(unsafe_code)]

use crate::library;
use crate::sys::{self, Api, Slot, Source, Status};
use bytemuck::Pod;
use libloading::os::unix::Library;
use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use wavetap_host::device::DeviceError;

/// Calls one of the runtime's functions and checks its status.
macro_rules! call {
    ($runtime:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $runtime.check(stringify!($function), ($runtime.api().$function)($($argument),*))
    };
}
pub(crate) use call;

/// The HSA runtime (ROCr). Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Runtime(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    api: Api,
    ticks_per_second: u64,
    alive: AtomicBool,
}

impl Source for Library {
    fn find<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        // SAFETY: a slot's type is that of the function of its name, and the library is never closed.
        unsafe {
            self.get::<F>(slot.name.to_bytes_with_nul())
                .ok()
                .map(|function| *function)
        }
    }
}

impl Runtime {
    /// Loads and starts the runtime, once for the process. It then stays loaded.
    ///
    /// A copy that the process already has is preferred, then `$ROCM_PATH`, the loader's search path and `/opt/rocm`.
    /// Failing those, `python3` is asked for its search path, and a ROCm wheel there gives the runtime.
    pub fn open() -> Result<Self, DeviceError> {
        static OPENED: Mutex<Option<Runtime>> = Mutex::new(None);
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(runtime) = &*opened {
            return Ok(runtime.clone());
        }
        let library = &library::load()?.library;
        let api = Api::find(library).map_err(|name| too_old(name.to_string_lossy()))?;
        // SAFETY: it takes no arguments, and counts its callers.
        check(&api, "hsa_init", unsafe { (api.hsa_init)() })
            .map_err(|cause| DeviceError::Unavailable(cause.to_string()))?;
        // SAFETY: it has just started, and is never shut down.
        Ok(opened.insert(unsafe { Self::running(api) }?).clone())
    }

    /// A runtime that someone else started.
    ///
    /// # Safety
    /// `api` is that runtime's, and [`retire`](Self::retire) is called before it shuts down.
    pub unsafe fn running(api: Api) -> Result<Self, DeviceError> {
        let mut ticks_per_second = 0u64;
        let answer = (&raw mut ticks_per_second).cast();
        // SAFETY: this attribute is a u64.
        let status =
            unsafe { (api.hsa_system_get_info)(sys::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, answer) };
        check(&api, "hsa_system_get_info", status)?;
        Ok(Self(Arc::new(Shared {
            api,
            ticks_per_second: ticks_per_second.max(1),
            alive: true.into(),
        })))
    }

    /// From now on, whatever is dropped is left to the runtime instead of being given back to it.
    pub fn retire(&self) {
        self.0.alive.store(false, Ordering::Release);
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.0.alive.load(Ordering::Acquire)
    }

    /// The runtime's functions.
    pub fn api(&self) -> &Api {
        &self.0.api
    }

    /// The `status` that `function` returned, as a result with the runtime's own message.
    pub fn check(&self, function: &'static str, status: Status) -> Result<(), DeviceError> {
        check(self.api(), function, status)
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> Option<PathBuf> {
        // SAFETY: `Dl_info` is plain data, and `dladdr` leaves a C string in it when it succeeds.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let found = libc::dladdr(self.api().hsa_init as *const c_void, &mut info) != 0;
            found.then(|| {
                CStr::from_ptr(info.dli_fname)
                    .to_string_lossy()
                    .into_owned()
                    .into()
            })
        }
    }

    /// Whether it is from ROCm 6.0 or later, whose queues a tool can intercept.
    pub(crate) fn can_intercept(&self) -> bool {
        // Its own version number stood still for years; this function came with 6.0.
        let Some(loaded) = library::loaded() else {
            return false;
        };
        // SAFETY: the symbol is only looked up.
        unsafe {
            loaded
                .library
                .get::<*const c_void>(b"hsa_amd_vmem_address_reserve\0")
        }
        .is_ok()
    }

    pub(crate) fn ticks(&self, time: Duration) -> u64 {
        u64::try_from(time.as_nanos() * u128::from(self.0.ticks_per_second) / 1_000_000_000)
            .unwrap_or(u64::MAX)
    }

    pub(crate) fn nanoseconds(&self, ticks: u64) -> u64 {
        (u128::from(ticks) * 1_000_000_000 / u128::from(self.0.ticks_per_second)) as u64
    }

    /// The time in nanoseconds, on the clock of dispatch timestamps.
    pub fn now(&self) -> u64 {
        // SAFETY: this attribute is a u64.
        let ticks = answer(|to| unsafe {
            call!(
                self,
                hsa_system_get_info(sys::HSA_SYSTEM_INFO_TIMESTAMP, to)
            )
        });
        self.nanoseconds(ticks.unwrap_or(0))
    }
}

fn check(api: &Api, function: &'static str, status: Status) -> Result<(), DeviceError> {
    if status == sys::HSA_STATUS_SUCCESS {
        return Ok(());
    }
    let mut text = c"unknown status".as_ptr();
    // SAFETY: the runtime leaves the pointer alone, or aims it at a static C string.
    let text = unsafe {
        (api.hsa_status_string)(status, &mut text);
        CStr::from_ptr(text).to_string_lossy().into_owned()
    };
    Err(DeviceError::Runtime(format!("{function} failed: {text}")))
}

pub(crate) fn too_old(lacking: impl std::fmt::Display) -> DeviceError {
    DeviceError::Unavailable(format!(
        "the HSA runtime lacks {lacking}; install ROCm 6.0 or later"
    ))
}

/// The value that `ask` has the runtime write.
pub(crate) fn answer<T: Pod>(
    ask: impl FnOnce(*mut c_void) -> Result<(), DeviceError>,
) -> Result<T, DeviceError> {
    let mut value = T::zeroed();
    ask((&raw mut value).cast()).map(|()| value)
}

/// The items that one of the runtime's `iterate` functions visits. `iterate` gets the data for [`gather`].
pub(crate) fn gathered<T>(
    iterate: impl FnOnce(*mut c_void) -> Result<(), DeviceError>,
) -> Result<Vec<T>, DeviceError> {
    let mut all = Vec::<T>::new();
    iterate((&raw mut all).cast()).map(|()| all)
}

/// # Safety
/// `all` comes from [`gathered`] for the same `T`.
pub(crate) unsafe extern "C" fn gather<T>(item: T, all: *mut c_void) -> Status {
    // SAFETY: the caller's promise.
    unsafe { (*all.cast::<Vec<T>>()).push(item) };
    sys::HSA_STATUS_SUCCESS
}

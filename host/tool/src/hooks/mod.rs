//! The runtime's entry points into the tool: loading, unloading, and the functions that are replaced in its tables.
//!
//! Each hook does what the runtime would have done whether or not the tool's own part works, and no panic leaves one.
#![allow(unsafe_code)]

mod counted;
mod indices;
mod queues;
mod signals;

use crate::session::Session;
use crate::{lock, roctx};
use std::ffi::{c_char, c_void};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;
use wavetap_host::device::DeviceError;
use wavetap_hsa::Runtime;
use wavetap_hsa::sys::{
    self, Agent, Api, Queue, QueueDescriptor, RootTable, Slot, Source, Status, slots,
};
use wavetap_record::inside::{Recorder, Trouble};

const SUCCESS: Status = sys::HSA_STATUS_SUCCESS;

/// Marks the library as a tool even when it is only preloaded. Tools with lower numbers load first.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 25;

/// The results go on in the same files if the program starts the runtime a second time.
static RECORDER: RwLock<Option<&'static Recorder>> = RwLock::new(None);
/// The process that last tried to start one.
static STARTED_BY: Mutex<Option<u32>> = Mutex::new(None);
static LOADED: RwLock<Option<Arc<Loaded>>> = RwLock::new(None);

/// The tool inside one run of the runtime.
///
/// It keeps the functions that were in the tables. The exported ones jump through the tables, and would come back here.
struct Loaded {
    api: Api,
    create_intercepted: queues::Create,
    register: unsafe extern "C" fn(*mut Queue, sys::Interceptor, *mut c_void) -> Status,
    // Older runtimes lack the next four.
    create_many: Option<unsafe extern "C" fn(Agent, *mut QueueDescriptor, u32) -> Status>,
    queue_info: Option<unsafe extern "C" fn(*mut Queue, u32, *mut c_void) -> Status>,
    acquire_counted: Option<sys::AcquireCountedQueue>,
    release_counted: Option<unsafe extern "C" fn(*mut Queue) -> Status>,
    counted: Mutex<counted::Pool>,
    session: Session,
}

#[derive(Debug, thiserror::Error)]
enum InstallError {
    #[error("this HSA runtime cannot be intercepted; wavetap needs ROCm 6.0 or later")]
    UnknownRuntime,
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// The tables of functions that the runtime hands to a tool.
struct Tables<'a>(&'a RootTable);

impl Source for Tables<'_> {
    fn find<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        // SAFETY: the root is the runtime's, and a slot's type is that of its function.
        unsafe { *slot.place(self.0)? }
    }
}

impl Tables<'_> {
    /// Replaces a function, if this runtime has it.
    fn replace<F: Copy>(&self, slot: Slot<F>, function: F) {
        // SAFETY: as above; the runtime hands its tables to a tool for this.
        unsafe {
            if let Some(place) = slot.place(self.0) {
                *place = Some(function);
            }
        }
    }

    /// Before ROCm 6.0 the slots lay elsewhere under one version number, and interception aborted on a full queue.
    fn are_known(&self) -> bool {
        let major = |table: *mut sys::TableVersion| {
            // SAFETY: each of the runtime's tables begins with its version.
            unsafe { table.as_ref() }.map(|version| version.major_id)
        };
        major(self.0.core_) == Some(sys::HSA_CORE_API_TABLE_MAJOR_VERSION)
            && major(self.0.amd_ext_) == Some(sys::HSA_AMD_EXT_API_TABLE_MAJOR_VERSION)
    }
}

fn loaded() -> Option<Arc<Loaded>> {
    LOADED
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .clone()
}

/// The recorder, unless this is a forked child, which has a copy of everything here but none of the threads.
fn recorder() -> Option<&'static Recorder> {
    let recorder = *RECORDER.read().unwrap_or_else(PoisonError::into_inner);
    recorder.filter(|recorder| recorder.is_of_this_process())
}

/// The recorder, which is started if this process has not tried that yet.
fn recorder_or_start() -> Option<&'static Recorder> {
    let pid = std::process::id();
    let mut started_by = lock(&STARTED_BY);
    if started_by.replace(pid) == Some(pid) {
        return recorder();
    }
    start_recorder()
}

/// The recorder for a ROCTx call, which may come before the runtime starts.
///
/// A forked child gets none this way. Data loaders are forked, and never use a GPU.
pub(crate) fn recorder_for_markers() -> Option<&'static Recorder> {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    let is_first = !HAS_LOOKED.load(Ordering::Acquire)
        && RECORDER.read().is_ok_and(|recorder| recorder.is_none());
    if !is_first {
        return recorder();
    }
    let recorder = recorder_or_start();
    HAS_LOOKED.store(true, Ordering::Release);
    recorder
}

/// The calling thread's id in the kernel.
pub(crate) fn thread_id() -> u32 {
    thread_local! {
        // SAFETY: the call has no arguments and cannot fail.
        static THREAD: u32 = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
    }
    THREAD.with(|&id| id)
}

/// Runs the tool's own part of a hook. A panic costs results, and not the program.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    if outcome.is_none()
        && let Some(recorder) = recorder()
    {
        recorder.notice(Trouble::Panic);
    }
    outcome
}

impl Loaded {
    /// Runs `work` on the session, [`guarded`], unless this is a forked child.
    fn with_session<T>(&self, work: impl FnOnce(&Session) -> T) -> Option<T> {
        recorder()?;
        guarded(|| work(&self.session))
    }
}

/// Starts a thread on which none of the program's signal handlers will ever run.
pub(crate) fn spawn_without_signals<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    // SAFETY: the sets are plain data, and the caller's own mask is put back.
    unsafe {
        let mut all = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let thread = std::thread::Builder::new()
            .name("wavetap".into())
            .spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread
    }
}

#[unsafe(export_name = "OnLoad")]
extern "C" fn on_load(
    root: Option<&RootTable>,
    _major: u64,
    _failed: u64,
    _names: *const *const c_char,
) -> bool {
    let load = || {
        let (Some(root), Some(recorder)) = (root, recorder_or_start()) else {
            return false;
        };
        let installed = install(&Tables(root), recorder);
        if let Err(why) = &installed {
            recorder.notice(Trouble::ProcessNotProfiled(why.to_string()));
        }
        installed.is_ok()
    };
    guarded(load) == Some(true)
}

fn start_recorder() -> Option<&'static Recorder> {
    wavetap_record::log::start_in_tool();
    let recorder = &*Box::leak(Box::new(Recorder::from_environment()?));
    *RECORDER.write().unwrap_or_else(PoisonError::into_inner) = Some(recorder);
    // SAFETY: the library is never unmapped, so the function is still there at exit.
    unsafe { libc::atexit(at_exit) };
    Some(recorder)
}

fn install(tables: &Tables, recorder: &'static Recorder) -> Result<(), InstallError> {
    use InstallError::UnknownRuntime;
    if !tables.are_known() {
        return Err(UnknownRuntime);
    }
    let api = Api::find(tables).or(Err(UnknownRuntime))?;
    // SAFETY: the runtime is running, and calls `OnUnload` before it stops.
    let runtime = unsafe { Runtime::running(api) }?;
    // SAFETY: `are_known` has found the table.
    let extensions = unsafe { *tables.0.amd_ext_ };
    tracing::info!(path = ?runtime.path(), ?extensions, "loaded into the HSA runtime");
    let earlier = loaded();
    let loaded = Loaded {
        api,
        create_intercepted: tables
            .find(slots::hsa_amd_queue_intercept_create)
            .ok_or(UnknownRuntime)?,
        register: tables
            .find(slots::hsa_amd_queue_intercept_register)
            .ok_or(UnknownRuntime)?,
        create_many: tables.find(slots::hsa_amd_queue_create),
        queue_info: tables.find(slots::hsa_amd_queue_get_info),
        acquire_counted: tables.find(slots::hsa_amd_counted_queue_acquire),
        release_counted: tables.find(slots::hsa_amd_counted_queue_release),
        counted: Mutex::default(),
        session: Session::new(
            runtime,
            recorder,
            tables.find(slots::hsa_amd_queue_get_info),
            earlier.as_ref().map(|earlier| &earlier.session),
        )?,
    };
    *LOADED.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(loaded));
    tables.replace(slots::hsa_queue_create, queues::create);
    tables.replace(slots::hsa_amd_queue_create, queues::create_many);
    tables.replace(slots::hsa_queue_destroy, queues::destroy);
    tables.replace(slots::hsa_amd_queue_get_info, queues::get_info);
    tables.replace(slots::hsa_amd_counted_queue_acquire, counted::acquire);
    tables.replace(slots::hsa_amd_counted_queue_release, counted::release);
    tables.replace(slots::hsa_executable_freeze, executable_freeze);
    tables.replace(slots::hsa_executable_destroy, executable_destroy);
    indices::install(tables);
    if recorder.times_kernels() {
        tables.replace(slots::hsa_signal_wait_scacquire, signals::wait);
        tables.replace(slots::hsa_signal_destroy, signals::destroy);
    }
    roctx::find_libraries();
    Ok(())
}

/// The runtime still works in here, and must not be called afterwards.
#[unsafe(export_name = "OnUnload")]
extern "C" fn on_unload() {
    if let Some(loaded) = loaded() {
        loaded.with_session(Session::end);
    }
}

/// A program need not shut the runtime down. HIP does, but only after this has run.
extern "C" fn at_exit() {
    if let Some(loaded) = loaded() {
        loaded.with_session(Session::finish);
    } else if let Some(recorder) = recorder() {
        guarded(|| recorder.finish(&[]));
    }
}

unsafe extern "C" fn executable_freeze(
    executable: sys::Executable,
    options: *const c_char,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    // SAFETY: the program's arguments go on, and it cannot destroy the executable before this call returns.
    unsafe {
        let status = (loaded.api.hsa_executable_freeze)(executable, options);
        if status == SUCCESS {
            loaded.with_session(|session| session.note_code(executable));
        }
        status
    }
}

unsafe extern "C" fn executable_destroy(executable: sys::Executable) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    loaded.with_session(|session| session.forget_code(executable));
    // SAFETY: the program's argument goes on to the function that it meant.
    unsafe { (loaded.api.hsa_executable_destroy)(executable) }
}

//! Where the runtime calls in: loading, unloading, and the functions that are replaced in its tables.
//!
//! Each hook does what the runtime would have done whether or not the tool's own part works, and no panic leaves one.
#![allow(unsafe_code)]

use crate::session::Session;
use crate::station::Tap;
use std::ffi::{c_char, c_void};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::JoinHandle;
use wavetap_core::aql::AqlPacket;
use wavetap_hsa::Runtime;
use wavetap_hsa::sys::{
    self, Agent, Api, Queue, QueueDescriptor, QueueErrorHandler, RootTable, Slot, Source, Status,
    slots,
};
use wavetap_record::inside::{Recorder, Severity};

const SUCCESS: Status = sys::HSA_STATUS_SUCCESS;

/// Marks the library as a tool even when it is only preloaded. Tools with lower numbers load first.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 25;

/// The results go on in the same files if the program starts the runtime a second time.
static RECORDER: RwLock<Option<&'static Recorder>> = RwLock::new(None);
static LOADED: RwLock<Option<Arc<Loaded>>> = RwLock::new(None);

thread_local! {
    // SAFETY: the call has no arguments and cannot fail.
    static THREAD: u32 = unsafe { libc::syscall(libc::SYS_gettid) } as u32;
}

type Create = unsafe extern "C" fn(
    Agent,
    u32,
    u32,
    QueueErrorHandler,
    *mut c_void,
    u32,
    u32,
    *mut *mut Queue,
) -> Status;

/// The functions that were in the tables. The exported ones jump through the tables, and would come back here.
struct Loaded {
    api: Api,
    create_intercepted: Create,
    register: unsafe extern "C" fn(*mut Queue, sys::Interceptor, *mut c_void) -> Status,
    create_many: Option<unsafe extern "C" fn(Agent, *mut QueueDescriptor, u32) -> Status>,
    session: Session,
}

struct Tables<'a>(&'a RootTable);

impl Source for Tables<'_> {
    fn find<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        // SAFETY: the root is the runtime's, and a slot's type is that of its function.
        unsafe { *slot.place(self.0)? }
    }
}

impl Tables<'_> {
    fn replace<F: Copy>(&self, slot: Slot<F>, function: F) {
        // SAFETY: as above; the runtime hands its tables to a tool for this.
        unsafe {
            slot.place(self.0)
                .into_iter()
                .for_each(|place| *place = Some(function))
        }
    }

    /// Before ROCm 6.0 the slots lay elsewhere under one version number, and interception aborted on a full queue.
    fn are_known(&self) -> bool {
        // SAFETY: each of the runtime's tables begins with its version.
        let major = |table: *mut sys::TableVersion| {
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

/// A forked child has a copy of everything here, but none of the threads.
fn recorder() -> Option<&'static Recorder> {
    RECORDER
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .filter(|recorder| recorder.is_of_this_process())
}

/// Runs the tool's own part of a hook.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    if let (None, Some(recorder)) = (&outcome, recorder()) {
        recorder.notice(
            Severity::Failed,
            "wavetap's library has a bug, shown above; some results are missing",
        );
    }
    outcome
}

/// Starts a thread on which none of the program's signal handlers will ever run.
pub(crate) fn spawn_without_signals<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    // SAFETY: the sets are plain data, and the caller's own mask is put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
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
        let recorder = recorder().or_else(start_recorder)?;
        install(&Tables(root?), recorder)
            .map_err(|why| recorder.notice(Severity::Unavailable, why))
            .ok()
    };
    guarded(load).flatten().is_some()
}

fn start_recorder() -> Option<&'static Recorder> {
    let recorder = &*Box::leak(Box::new(Recorder::from_environment()?));
    *RECORDER.write().unwrap_or_else(PoisonError::into_inner) = Some(recorder);
    // SAFETY: the library is never unmapped, so the function is still there at exit.
    unsafe { libc::atexit(at_exit) };
    Some(recorder)
}

fn install(tables: &Tables, recorder: &'static Recorder) -> Result<(), String> {
    let unknown =
        || "this HSA runtime cannot be intercepted; wavetap needs ROCm 6.0 or later".to_owned();
    if !tables.are_known() {
        return Err(unknown());
    }
    let api = Api::find(tables).map_err(|_| unknown())?;
    // SAFETY: the runtime is running, and calls `OnUnload` before it stops.
    let runtime = unsafe { Runtime::running(api) }.map_err(|cause| cause.to_string())?;
    let loaded = Loaded {
        api,
        create_intercepted: tables
            .find(slots::hsa_amd_queue_intercept_create)
            .ok_or_else(unknown)?,
        register: tables
            .find(slots::hsa_amd_queue_intercept_register)
            .ok_or_else(unknown)?,
        create_many: tables.find(slots::hsa_amd_queue_create),
        session: Session::new(runtime, recorder).map_err(|cause| cause.to_string())?,
    };
    *LOADED.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(loaded));
    tables.replace(slots::hsa_queue_create, queue_create);
    tables.replace(slots::hsa_amd_queue_create, queue_create_many);
    tables.replace(slots::hsa_queue_destroy, queue_destroy);
    tables.replace(slots::hsa_executable_freeze, executable_freeze);
    tables.replace(slots::hsa_executable_destroy, executable_destroy);
    Ok(())
}

/// The runtime still works in here, and must not be called afterwards.
#[unsafe(export_name = "OnUnload")]
extern "C" fn on_unload() {
    if let Some(loaded) = recorder().and_then(|_| loaded()) {
        guarded(|| loaded.session.end());
    }
}

/// A program need not shut the runtime down. HIP does, but only after this has run.
extern "C" fn at_exit() {
    if let Some(loaded) = recorder().and_then(|_| loaded()) {
        guarded(|| loaded.session.finish());
    }
}

unsafe extern "C" fn queue_create(
    agent: Agent,
    size: u32,
    kind: u32,
    on_error: QueueErrorHandler,
    data: *mut c_void,
    private_bytes: u32,
    group_bytes: u32,
    queue: *mut *mut Queue,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    // SAFETY: the program's arguments go on to a function that takes the same.
    let create = |how: Create| unsafe {
        how(
            agent,
            size,
            kind,
            on_error,
            data,
            private_bytes,
            group_bytes,
            queue,
        )
    };
    // SAFETY: `create` leaves the new queue in `queue`.
    let tapped = unsafe { loaded.create_tapped(agent, kind, create, queue) };
    if tapped {
        SUCCESS
    } else {
        create(loaded.api.hsa_queue_create)
    }
}

/// Newer runtimes have this second way to make queues.
unsafe extern "C" fn queue_create_many(
    agent: Agent,
    descriptors: *mut QueueDescriptor,
    count: u32,
) -> Status {
    let Some((loaded, original)) =
        loaded().and_then(|loaded| Some((loaded.clone(), loaded.create_many?)))
    else {
        return sys::HSA_STATUS_ERROR;
    };
    // SAFETY: the program passes `count` descriptors, each of which begins with its version.
    unsafe {
        // Descriptors of another version may have another size.
        if count == 0 || descriptors.is_null() || (*descriptors).version != QueueDescriptor::VERSION
        {
            return original(agent, descriptors, count);
        }
        let descriptors = std::slice::from_raw_parts_mut(descriptors, count as usize).iter_mut();
        let statuses = descriptors.map(|it| {
            if loaded.create_described(agent, it) {
                SUCCESS
            } else {
                original(agent, it, 1)
            }
        });
        statuses.fold(
            SUCCESS,
            |first, next| if first == SUCCESS { next } else { first },
        )
    }
}

impl Loaded {
    /// Makes a queue whose packets pass through the tool. If it returns false, none was made.
    ///
    /// # Safety
    /// `create` leaves a new queue in `queue` when it succeeds.
    unsafe fn create_tapped(
        &self,
        agent: Agent,
        kind: u32,
        create: impl FnOnce(Create) -> Status,
        queue: *mut *mut Queue,
    ) -> bool {
        let cooperative = kind == sys::HSA_QUEUE_TYPE_COOPERATIVE;
        let Some(station) =
            recorder().and_then(|_| guarded(|| self.session.station(agent, cooperative))?)
        else {
            return false;
        };
        if let status @ 1.. = create(self.create_intercepted) {
            let text = format!(
                "a queue is not profiled: the runtime would not intercept it (status {status:#x})"
            );
            self.session.recorder.notice(Severity::Warning, text);
            return false;
        }
        // SAFETY: the queue is new, and the session keeps the tap until the queue is destroyed.
        unsafe {
            let queue = *queue;
            let (ring, slots) = ((*queue).base_address.addr(), (*queue).size as usize);
            let tap = guarded(|| {
                self.session.attach(
                    &station,
                    queue.addr(),
                    ring..ring + slots * size_of::<AqlPacket>(),
                )
            });
            if let Some(tap) = tap.flatten() {
                (self.api.hsa_amd_profiling_set_profiler_enabled)(queue, 1);
                let status = (self.register)(queue, intercept, Arc::as_ptr(&tap).cast_mut().cast());
                if status != SUCCESS {
                    self.session.recorder.notice(
                        Severity::Unavailable,
                        format!("cannot intercept a queue: status {status:#x}"),
                    );
                }
            }
        }
        true
    }

    /// # Safety
    /// The descriptor's pointers are valid.
    unsafe fn create_described(&self, agent: Agent, it: &mut QueueDescriptor) -> bool {
        let (asked, queue) = (*it, &raw mut it.queue);
        let size = asked.ring_bytes / size_of::<AqlPacket>() as u32;
        // SAFETY: the caller's promise.
        unsafe {
            let create = |how: Create| {
                how(
                    agent,
                    size,
                    asked.queue_type,
                    asked.on_error,
                    asked.on_error_data,
                    asked.private_segment_size,
                    u32::MAX,
                    queue,
                )
            };
            let is_compute = asked.version == QueueDescriptor::VERSION
                && asked.engine == QueueDescriptor::COMPUTE_ENGINE;
            if !is_compute || !self.create_tapped(agent, asked.queue_type, create, queue) {
                return false;
            }
            if asked.priority != sys::HSA_AMD_QUEUE_PRIORITY_NORMAL {
                (self.api.hsa_amd_queue_set_priority)(*queue, asked.priority);
            }
            if asked.cu_mask_bits != 0 && !asked.cu_mask.is_null() {
                (self.api.hsa_amd_queue_cu_set_mask)(*queue, asked.cu_mask_bits, asked.cu_mask);
            }
        }
        true
    }
}

unsafe extern "C" fn queue_destroy(queue: *mut Queue) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    let tap = recorder().and_then(|_| guarded(|| loaded.session.drain(queue.addr()))?);
    // SAFETY: the program's argument goes on to the function that it meant.
    let status = unsafe { (loaded.api.hsa_queue_destroy)(queue) };
    guarded(|| tap.map(|tap| tap.detach()));
    status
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
        if status == SUCCESS && recorder().is_some() {
            guarded(|| loaded.session.note_code(executable));
        }
        status
    }
}

unsafe extern "C" fn executable_destroy(executable: sys::Executable) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    if recorder().is_some() {
        guarded(|| loaded.session.forget_code(executable));
    }
    // SAFETY: the program's argument goes on to the function that it meant.
    unsafe { (loaded.api.hsa_executable_destroy)(executable) }
}

/// Runs under the queue's lock, at times on the thread that serves every signal handler, so it must never wait.
unsafe extern "C" fn intercept(
    first: *const c_void,
    count: u64,
    _: u64,
    tap: *mut c_void,
    write: sys::PacketWriter,
) {
    // SAFETY: the tap outlives its queue, and the runtime passes `count` packets. The writer is called just once.
    unsafe {
        let tap = &*tap.cast::<Tap>();
        let packets = (0..count as usize)
            .map(|index| first.with_addr(tap.packet_address(first.addr(), index)));
        let packets = packets.map(|packet| packet.cast::<AqlPacket>().read_unaligned());
        let written = guarded(|| {
            tap.rewrite(packets, THREAD.with(|&id| id), |all| {
                write(all.as_ptr().cast(), all.len() as u64)
            })
        });
        if written.is_none() {
            write(first, count);
        }
    }
}

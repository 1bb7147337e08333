//! The hooks on queues: each that the program makes is replaced by one whose packets pass through the tool.

use super::{Loaded, SUCCESS, guarded, loaded};
use crate::lock;
use crate::queue::{InterceptedQueue, RuntimeQueue};
use std::ffi::c_void;
use std::sync::Arc;
use wavetap_core::aql::AqlPacket;
use wavetap_hsa::sys::{self, Agent, Queue, QueueDescriptor, QueueErrorHandler, Status};
use wavetap_record::inside::{DIRECT_DOORBELL, Trouble};

/// The type of `hsa_queue_create`, and of its intercepting twin.
pub(super) type Create = unsafe extern "C" fn(
    Agent,
    u32,
    u32,
    QueueErrorHandler,
    *mut c_void,
    u32,
    u32,
    *mut *mut Queue,
) -> Status;

/// The arguments of `hsa_queue_create`.
#[derive(Clone, Copy)]
pub(super) struct QueueRequest {
    pub(super) agent: Agent,
    pub(super) slots: u32,
    pub(super) kind: u32,
    pub(super) on_error: QueueErrorHandler,
    pub(super) on_error_data: *mut c_void,
    pub(super) private_bytes: u32,
    pub(super) group_bytes: u32,
}

impl QueueRequest {
    /// # Safety
    /// The arguments are the program's, and `queue` is where it wants the answer.
    unsafe fn send_to(&self, create: Create, queue: *mut *mut Queue) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            create(
                self.agent,
                self.slots,
                self.kind,
                self.on_error,
                self.on_error_data,
                self.private_bytes,
                self.group_bytes,
                queue,
            )
        }
    }
}

pub(super) unsafe extern "C" fn create(
    agent: Agent,
    slots: u32,
    kind: u32,
    on_error: QueueErrorHandler,
    on_error_data: *mut c_void,
    private_bytes: u32,
    group_bytes: u32,
    queue: *mut *mut Queue,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    let request = QueueRequest {
        agent,
        slots,
        kind,
        on_error,
        on_error_data,
        private_bytes,
        group_bytes,
    };
    // SAFETY: the program's arguments go on to functions that take the same.
    unsafe {
        if loaded.intercept_new_queue(&request, queue) {
            return SUCCESS;
        }
        let status = request.send_to(loaded.api.hsa_queue_create, queue);
        if status == SUCCESS {
            loaded.note_plain_queue(agent, kind, *queue);
        }
        status
    }
}

/// Newer runtimes have this second way to make queues.
pub(super) unsafe extern "C" fn create_many(
    agent: Agent,
    descriptors: *mut QueueDescriptor,
    count: u32,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    let Some(original) = loaded.create_many else {
        return sys::HSA_STATUS_ERROR;
    };
    // SAFETY: the program passes `count` descriptors, each of which begins with its version.
    unsafe {
        // Descriptors of another version may have another size.
        if count == 0 || descriptors.is_null() || (*descriptors).version != QueueDescriptor::VERSION
        {
            return original(agent, descriptors, count);
        }
        let mut first_failure = None;
        for descriptor in std::slice::from_raw_parts_mut(descriptors, count as usize) {
            let is_compute = descriptor.version == QueueDescriptor::VERSION
                && descriptor.engine == QueueDescriptor::COMPUTE_ENGINE;
            if is_compute && loaded.intercept_described_queue(agent, descriptor) {
                continue;
            }
            let status = original(agent, descriptor, 1);
            if status != SUCCESS {
                first_failure.get_or_insert(status);
            } else if is_compute {
                loaded.note_plain_queue(agent, descriptor.queue_type, descriptor.queue);
            }
        }
        first_failure.unwrap_or(SUCCESS)
    }
}

impl Loaded {
    /// Makes a queue whose packets pass through the tool, and leaves it in `queue`. If it returns false, none was made.
    ///
    /// # Safety
    /// The request's arguments are the program's, and `queue` is where it wants the answer.
    pub(super) unsafe fn intercept_new_queue(
        &self,
        request: &QueueRequest,
        queue: *mut *mut Queue,
    ) -> bool {
        // The runtime has one cooperative queue for each GPU, and crashes when two wrappers of it are destroyed.
        if request.kind == sys::HSA_QUEUE_TYPE_COOPERATIVE {
            return false;
        }
        let Some(monitor) = self
            .with_session(|session| session.monitor(request.agent))
            .flatten()
        else {
            return false;
        };
        let recorder = self.session.recorder;
        // SAFETY: the caller's promise.
        let status = unsafe { request.send_to(self.create_intercepted, queue) };
        if status != SUCCESS {
            recorder.notice(Trouble::QueueNotIntercepted(status));
            return false;
        }
        // SAFETY: the queue is new, and `destroy` takes it from the session before the runtime frees it.
        unsafe {
            let made = RuntimeQueue::new(*queue);
            if let Some(intercepted) = guarded(|| self.session.attach(&monitor, made)).flatten() {
                (self.api.hsa_amd_profiling_set_profiler_enabled)(*queue, 1);
                let status = (self.register)(
                    *queue,
                    intercept,
                    Arc::as_ptr(&intercepted).cast_mut().cast(),
                );
                if status != SUCCESS {
                    recorder.notice(Trouble::QueueNotRegistered(status));
                    self.session.release((*queue).addr());
                    intercepted.detach();
                }
            }
        }
        true
    }

    /// # Safety
    /// The descriptor is the program's, of a compute queue.
    unsafe fn intercept_described_queue(
        &self,
        agent: Agent,
        descriptor: &mut QueueDescriptor,
    ) -> bool {
        let request = QueueRequest {
            agent,
            slots: descriptor.ring_bytes / size_of::<AqlPacket>() as u32,
            kind: descriptor.queue_type,
            on_error: descriptor.on_error,
            on_error_data: descriptor.on_error_data,
            private_bytes: descriptor.private_segment_size,
            group_bytes: u32::MAX,
        };
        // SAFETY: the caller's promise.
        unsafe {
            if !self.intercept_new_queue(&request, &mut descriptor.queue) {
                return false;
            }
            if descriptor.priority != sys::HSA_AMD_QUEUE_PRIORITY_NORMAL {
                (self.api.hsa_amd_queue_set_priority)(descriptor.queue, descriptor.priority);
            }
            if descriptor.cu_mask_bits != 0 && !descriptor.cu_mask.is_null() {
                (self.api.hsa_amd_queue_cu_set_mask)(
                    descriptor.queue,
                    descriptor.cu_mask_bits,
                    descriptor.cu_mask,
                );
            }
        }
        true
    }

    /// Watches a queue that is not intercepted, if it is the cooperative one.
    ///
    /// # Safety
    /// `queue` has just been made.
    unsafe fn note_plain_queue(&self, agent: Agent, kind: u32, queue: *mut Queue) {
        if kind == sys::HSA_QUEUE_TYPE_COOPERATIVE {
            // SAFETY: `destroy` takes it from the session before the runtime frees it.
            let queue = unsafe { RuntimeQueue::new(queue) };
            self.with_session(|session| session.watch_cooperative(agent, queue));
        }
    }
}

pub(super) unsafe extern "C" fn destroy(queue: *mut Queue) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    // A counted queue belongs to its pool, and the runtime refuses to destroy one of its own too.
    if lock(&loaded.counted).users(queue.addr()).is_some() {
        return sys::HSA_STATUS_ERROR_INVALID_QUEUE;
    }
    let intercepted = loaded
        .with_session(|session| session.release(queue.addr()))
        .flatten();
    // SAFETY: the program's argument goes on to the function that it meant.
    let status = unsafe { (loaded.api.hsa_queue_destroy)(queue) };
    if let Some(intercepted) = intercepted {
        guarded(|| intercepted.detach());
    }
    status
}

pub(super) unsafe extern "C" fn get_info(
    queue: *mut Queue,
    attribute: u32,
    answer: *mut c_void,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    let Some(original) = loaded.queue_info else {
        return sys::HSA_STATUS_ERROR;
    };
    // The runtime would give the doorbell of the ring behind the interceptor, where the program's packets never
    // arrive. The launcher clears the variable, but a program can set it itself. Without an answer, HIP rings through
    // the runtime as usual.
    if attribute == sys::HSA_AMD_QUEUE_INFO_DOORBELL_ID
        && std::env::var_os(DIRECT_DOORBELL).is_some_and(|value| value != "0")
        && loaded.session.queue(queue.addr()).is_some()
    {
        return sys::HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
    let users = lock(&loaded.counted).users(queue.addr());
    // SAFETY: a counted queue is never destroyed, and both of its attributes are 32 bits wide.
    unsafe {
        let value = match (attribute, users) {
            (sys::HSA_QUEUE_INFO_USE_COUNT, Some(users)) => users,
            (sys::HSA_QUEUE_INFO_HW_ID, Some(_)) => (*queue).id as u32,
            _ => return original(queue, attribute, answer),
        };
        match answer.cast::<u32>().as_mut() {
            Some(answer) => *answer = value,
            None => return sys::HSA_STATUS_ERROR_INVALID_ARGUMENT,
        }
    }
    SUCCESS
}

/// Runs under the queue's lock, at times on the thread that serves every signal handler, so it must never wait.
unsafe extern "C" fn intercept(
    first: *const c_void,
    count: u64,
    first_index: u64,
    queue: *mut c_void,
    write: sys::PacketWriter,
) {
    // SAFETY: our queue outlives the runtime's, which passes `count` packets.
    unsafe {
        let queue = &*queue.cast::<InterceptedQueue>();
        let packets = (0..count as usize).map(|index| {
            let packet = first.with_addr(queue.packet_address(first.addr(), index));
            packet.cast::<AqlPacket>().read_unaligned()
        });
        let write_all = |all: &[AqlPacket]| write(all.as_ptr().cast(), all.len() as u64);
        let written = guarded(|| queue.rewrite(packets, first_index, write_all));
        if written.is_none() {
            write(first, count);
        }
    }
}

//! Counted queues: a few hardware queues that the runtime shares out among all who ask.
//!
//! The runtime makes them where no hook sees it, and they cannot be intercepted afterwards. So the tool keeps the pool
//! itself, by the runtime's rules, and fills it with intercepted queues.

use super::queues::QueueRequest;
use super::{SUCCESS, loaded};
use crate::lock;
use std::ffi::c_void;
use wavetap_hsa::sys::{self, Agent, Queue, QueueErrorHandler, Status};

const RING_SLOTS: u32 = 16384;
/// The variable that limits the queues of each GPU and priority.
const LIMIT_VARIABLE: &str = "GPU_MAX_HW_QUEUES";
const DEFAULT_LIMIT: usize = 4;

#[derive(Default)]
pub(super) struct Pool(Vec<CountedQueue>);

struct CountedQueue {
    agent: Agent,
    priority: u32,
    address: usize,
    users: u32,
}

impl Pool {
    /// How many share the queue at `address`, if it is one of the pool's.
    pub(super) fn users(&self, address: usize) -> Option<u32> {
        let queue = self.0.iter().find(|queue| queue.address == address)?;
        Some(queue.users)
    }

    /// Adds a user to the least used queue, unless there is room for a new one.
    fn share(&mut self, agent: Agent, priority: u32, limit: usize) -> Option<usize> {
        let fits = |queue: &&mut CountedQueue| queue.agent == agent && queue.priority == priority;
        if self.0.iter_mut().filter(fits).count() < limit {
            return None;
        }
        let queue = self
            .0
            .iter_mut()
            .filter(fits)
            .min_by_key(|queue| queue.users)?;
        queue.users += 1;
        Some(queue.address)
    }

    fn add(&mut self, agent: Agent, priority: u32, address: usize) {
        self.0.push(CountedQueue {
            agent,
            priority,
            address,
            users: 1,
        });
    }

    /// Takes a user from the queue at `address`, which stays for the next. Returns whether it is one of the pool's.
    fn release(&mut self, address: usize) -> bool {
        let Some(queue) = self.0.iter_mut().find(|queue| queue.address == address) else {
            return false;
        };
        queue.users = queue.users.saturating_sub(1);
        true
    }
}

pub(super) unsafe extern "C" fn acquire(
    agent: Agent,
    kind: u32,
    priority: u32,
    on_error: QueueErrorHandler,
    on_error_data: *mut c_void,
    flags: u64,
    queue: *mut *mut Queue,
) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    let Some(original) = loaded.acquire_counted else {
        return sys::HSA_STATUS_ERROR;
    };
    let request = QueueRequest {
        agent,
        slots: RING_SLOTS,
        kind,
        on_error,
        on_error_data,
        private_bytes: 0,
        group_bytes: 0,
    };
    let is_valid = !queue.is_null()
        && kind == sys::HSA_QUEUE_TYPE_MULTI
        && priority <= sys::HSA_AMD_QUEUE_PRIORITY_HIGH;
    // SAFETY: the program's arguments go on, and `queue` is where it wants the answer.
    unsafe {
        if is_valid {
            let mut pool = lock(&loaded.counted);
            if let Some(address) = pool.share(agent, priority, limit()) {
                *queue = std::ptr::with_exposed_provenance_mut(address);
                return SUCCESS;
            }
            if loaded.intercept_new_queue(&request, queue) {
                (loaded.api.hsa_amd_queue_set_priority)(*queue, priority);
                pool.add(agent, priority, (*queue).expose_provenance());
                return SUCCESS;
            }
        }
        original(agent, kind, priority, on_error, on_error_data, flags, queue)
    }
}

pub(super) unsafe extern "C" fn release(queue: *mut Queue) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    if lock(&loaded.counted).release(queue.addr()) {
        return SUCCESS;
    }
    match loaded.release_counted {
        // SAFETY: the program's argument goes on to the function that it meant.
        Some(original) => unsafe { original(queue) },
        None => sys::HSA_STATUS_ERROR,
    }
}

fn limit() -> usize {
    let asked = std::env::var(LIMIT_VARIABLE).ok();
    asked
        .and_then(|text| text.parse().ok())
        .unwrap_or(DEFAULT_LIMIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_pool_shares_out_the_least_used_queue_of_the_same_gpu_and_priority() {
        let gpu = Agent(1);
        let mut pool = Pool::default();
        for address in [100, 200] {
            assert_eq!(pool.share(gpu, 1, 2), None);
            pool.add(gpu, 1, address);
        }
        assert_eq!(pool.share(gpu, 2, 2), None);
        assert_eq!(pool.share(Agent(2), 1, 2), None);
        assert_eq!(pool.share(gpu, 1, 2), Some(100));
        assert_eq!(pool.share(gpu, 1, 2), Some(200));
        assert!(pool.release(200) && !pool.release(300));
        assert_eq!(
            [100, 200].map(|address| pool.users(address)),
            [Some(2), Some(1)]
        );
    }
}

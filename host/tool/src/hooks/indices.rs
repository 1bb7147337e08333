//! The hooks on a queue's indices. Moves of the write index tell [who](crate::launchers) writes each packet, and the
//! read index holds the program back while packets [wait for room](crate::overflow).
//!
//! The runtime has each function in several memory orders. One hook serves them all, and calls the strongest.

use super::{Tables, loaded};
use std::ops::Range;
use wavetap_hsa::sys::{Api, Queue, slots};

pub(super) fn install(tables: &Tables) {
    for slot in [
        slots::hsa_queue_add_write_index_relaxed,
        slots::hsa_queue_add_write_index_scacquire,
        slots::hsa_queue_add_write_index_screlease,
        slots::hsa_queue_add_write_index_scacq_screl,
    ] {
        tables.replace(slot, add);
    }
    for slot in [
        slots::hsa_queue_cas_write_index_relaxed,
        slots::hsa_queue_cas_write_index_scacquire,
        slots::hsa_queue_cas_write_index_screlease,
        slots::hsa_queue_cas_write_index_scacq_screl,
    ] {
        tables.replace(slot, compare_and_swap);
    }
    tables.replace(slots::hsa_queue_store_write_index_relaxed, store);
    tables.replace(slots::hsa_queue_store_write_index_screlease, store);
    tables.replace(slots::hsa_queue_load_read_index_relaxed, read_index);
    tables.replace(slots::hsa_queue_load_read_index_scacquire, read_index);
}

/// The runtime frees a slot once the interceptor has had its packet, even if that still waits in the tool.
unsafe extern "C" fn read_index(queue: *const Queue) -> u64 {
    let Some(loaded) = loaded() else {
        return 0;
    };
    // SAFETY: the program's argument goes on to a function that takes the same.
    let taken = unsafe { (loaded.api.hsa_queue_load_read_index_scacquire)(queue) };
    let intercepted = loaded.session.queue(queue.addr());
    let first_waiting = intercepted.and_then(|queue| queue.first_waiting());
    first_waiting.map_or(taken, |index| index.min(taken))
}

/// Calls `move_index`, which returns the write index before and after it. The result is the former.
fn reserve(queue: *const Queue, move_index: impl FnOnce(&Api) -> Range<u64>) -> u64 {
    let Some(loaded) = loaded() else {
        return 0;
    };
    match loaded.session.queue(queue.addr()) {
        Some(intercepted) => intercepted.reserve(|| move_index(&loaded.api)),
        None => move_index(&loaded.api).start,
    }
}

unsafe extern "C" fn add(queue: *const Queue, count: u64) -> u64 {
    reserve(queue, |api| {
        // SAFETY: the program's arguments go on to a function that takes the same.
        let before = unsafe { (api.hsa_queue_add_write_index_scacq_screl)(queue, count) };
        before..before.wrapping_add(count)
    })
}

unsafe extern "C" fn compare_and_swap(queue: *const Queue, expected: u64, after: u64) -> u64 {
    reserve(queue, |api| {
        // SAFETY: as above.
        let before = unsafe { (api.hsa_queue_cas_write_index_scacq_screl)(queue, expected, after) };
        before..if before == expected { after } else { before }
    })
}

/// Only a queue's sole producer does this.
unsafe extern "C" fn store(queue: *const Queue, after: u64) {
    // SAFETY: as above.
    reserve(queue, |api| unsafe {
        let before = (api.hsa_queue_load_write_index_relaxed)(queue);
        (api.hsa_queue_store_write_index_screlease)(queue, after);
        before..after
    });
}

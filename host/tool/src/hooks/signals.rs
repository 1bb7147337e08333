//! The hooks on signals, which keep the kernel trace level with what the program has seen.

use super::loaded;
use crate::session::Session;
use wavetap_hsa::sys::{self, Signal, Status};

/// Kernels that the program has waited for are in the file when it goes on, however it then ends.
pub(super) unsafe extern "C" fn wait(
    signal: Signal,
    condition: u32,
    value: i64,
    timeout: u64,
    state: u32,
) -> i64 {
    let Some(loaded) = loaded() else {
        return 0;
    };
    // SAFETY: the program's arguments go on to the function that it meant.
    let found =
        unsafe { (loaded.api.hsa_signal_wait_scacquire)(signal, condition, value, timeout, state) };
    loaded.with_session(Session::collect_times);
    found
}

/// A program may learn from memory that a kernel has ended, and destroy its signal before the host has completed it.
pub(super) unsafe extern "C" fn destroy(signal: Signal) -> Status {
    let Some(loaded) = loaded() else {
        return sys::HSA_STATUS_ERROR;
    };
    loaded.with_session(Session::collect_times);
    // SAFETY: the program's argument goes on to the function that it meant.
    unsafe { (loaded.api.hsa_signal_destroy)(signal) }
}

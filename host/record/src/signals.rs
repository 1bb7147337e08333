//! Keeps the launcher alive through the signals that are meant for its program, so that it can say what was saved.
#![allow(unsafe_code)]

use libc::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

/// A terminal sends these to the program too.
const OUTLIVED: [c_int; 2] = [libc::SIGINT, libc::SIGQUIT];
const PASSED_ON: [c_int; 4] = [libc::SIGTERM, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2];

static PROGRAM: AtomicI32 = AtomicI32::new(0);

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info`, and `kill` may be called from a handler.
    unsafe {
        let from_terminal = OUTLIVED.contains(&signal) && (*info).si_code > 0;
        if let (false, program @ 1..) = (from_terminal, PROGRAM.load(Ordering::Relaxed)) {
            libc::kill(program, signal);
        }
    }
}

/// Passes signals on to a program until it is dropped.
pub(crate) struct Relay(Vec<(c_int, libc::sigaction)>);

impl Relay {
    pub(crate) fn to(program: u32) -> Self {
        PROGRAM.store(program as i32, Ordering::Relaxed);
        // SAFETY: `sigaction` is plain data, and the handler has the form that its flag announces.
        let install = |signal| unsafe {
            let (mut action, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (
                handle as *const () as usize,
                libc::SA_SIGINFO | libc::SA_RESTART,
            );
            libc::sigaction(signal, &action, &mut before);
            (signal, before)
        };
        Self(OUTLIVED.into_iter().chain(PASSED_ON).map(install).collect())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        PROGRAM.store(0, Ordering::Relaxed);
        for (signal, before) in &self.0 {
            // SAFETY: this puts back what the kernel gave.
            unsafe { libc::sigaction(*signal, before, std::ptr::null_mut()) };
        }
    }
}

//! Ends the process on a signal, as the signal would have, but without its unfinished output.
#![allow(unsafe_code)]

use libc::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering};

const ENDING: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// A handler may do next to nothing, so it passes the signal's number through this pipe to a thread.
static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn pass_on(signal: c_int) {
    // SAFETY: `write` may be called from a handler, and reads one byte.
    unsafe {
        libc::write(
            PIPE.load(Ordering::Relaxed),
            [signal as u8].as_ptr().cast(),
            1,
        )
    };
}

/// Unlike ignoring a signal, this is not inherited by the programs that the process starts.
extern "C" fn carry_on(_: c_int) {}

/// Makes Ctrl-C, `SIGTERM` and `SIGHUP` remove all unfinished output before they end the process, and makes a write
/// past the limit on file size an error. Call it once, from a program's `main`.
///
/// A signal that is ignored, as under `nohup`, or that already has a handler is left alone.
pub fn clean_up_on_signals() -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    std::thread::Builder::new()
        .stack_size(1 << 18)
        .spawn(move || {
            let mut signal = [0];
            if reader.read_exact(&mut signal).is_ok() {
                super::drafts::abandon();
                end_by(signal[0].into());
            }
        })?;
    PIPE.store(writer.into_raw_fd(), Ordering::Relaxed);
    ENDING
        .into_iter()
        .for_each(|signal| handle(signal, pass_on));
    handle(libc::SIGXFSZ, carry_on);
    Ok(())
}

fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: `sigaction` is plain data, and the handler has the form that its flags announce.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
        {
            (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_RESTART);
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// A shell stops a loop only if the program died of the signal.
fn end_by(signal: c_int) -> ! {
    // SAFETY: none of these calls touches memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        // The first process of a container does not die of a signal.
        libc::_exit(128 + signal)
    }
}

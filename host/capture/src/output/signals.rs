//! What the program does on a signal: it ends without its unfinished output, or passes the signal on to its child.

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ, c_int};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::low_level;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};

const HANDLED: [c_int; 7] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXFSZ];

/// The id of the child that gets the signals, or 0.
static CHILD: AtomicI32 = AtomicI32::new(0);

/// Makes Ctrl-C, `SIGTERM` and `SIGHUP` remove all unfinished output before they end the process, and makes a write
/// past the limit on file size an error. Call it once, from a program's `main`.
///
/// A signal that is ignored, as under `nohup`, stays so.
pub fn clean_up_on_signals() -> io::Result<()> {
    let wanted = HANDLED.into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(wanted)?;
    let watch = move || {
        for info in signals.forever() {
            respond(&info);
        }
    };
    std::thread::Builder::new()
        .stack_size(1 << 18)
        .spawn(watch)?;
    Ok(())
}

/// While it lives, the signals of [`clean_up_on_signals`] go to a child instead of ending this process.
#[derive(Debug)]
pub struct SignalRelay(());

impl SignalRelay {
    /// Starts to pass signals on to `child`.
    pub fn to(child: &std::process::Child) -> Self {
        CHILD.store(Pid::from_child(child).as_raw_pid(), Ordering::Relaxed);
        Self(())
    }
}

impl Drop for SignalRelay {
    fn drop(&mut self) {
        CHILD.store(0, Ordering::Relaxed);
    }
}

fn respond(info: &libc::siginfo_t) {
    let signal = info.si_signo;
    // The write that caused this one fails with an error of its own.
    if signal == SIGXFSZ {
        return;
    }
    let Some(child) = Pid::from_raw(CHILD.load(Ordering::Relaxed)) else {
        super::drafts::abandon();
        end_by(signal);
    };
    // A terminal has already sent these to the child, which would take a second one as a stronger request.
    let is_from_terminal = matches!(signal, SIGINT | SIGQUIT) && info.si_code == libc::SI_KERNEL;
    if !is_from_terminal && let Some(signal) = Signal::from_named_raw(signal) {
        let _ = kill_process(child, signal);
    }
}

#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Dies of `signal`, since only then does a shell stop its loop.
fn end_by(signal: c_int) -> ! {
    // The first process of a container cannot die of a signal.
    if std::process::id() != 1 {
        let _ = low_level::emulate_default_handler(signal);
    }
    low_level::exit(128 + signal)
}

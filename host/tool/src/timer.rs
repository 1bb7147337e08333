//! The times of the kernels on one queue, taken without holding any of them back.
//!
//! The GPU stamps a kernel's start and end in its completion signal, so each kernel gets one from a pool and is
//! otherwise unchanged. If the program had a signal of its own there, the host completes that one, with the same stamps.
//! A packet cannot do it: it would stamp its own times, and the program's events would read zero.

use crate::lock;
use crate::times::{TimeWriter, TimedLaunch};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;
use wavetap_core::aql::{AqlPacket, Signal};
use wavetap_host::device::KernelTime;

/// A completion signal of the tool's.
pub trait TimingSignal: Send {
    /// The handle by which a packet names it.
    fn handle(&self) -> Signal;
    /// Readies it for a kernel.
    fn arm(&self);
    /// Whether that kernel has ended.
    fn has_fallen(&self) -> bool;
    /// That kernel's start and end, if the GPU stamped them.
    fn kernel_time(&self) -> Option<KernelTime>;
    /// Completes `other` as if it had been on that kernel.
    fn pass_completion_to(&self, other: Signal);
}

/// The source of signals and of the time.
pub trait Clock: Send + Sync {
    /// A new signal, if the runtime has one left.
    fn signal(&self) -> Option<Box<dyn TimingSignal>>;
    /// The time in nanoseconds, on the clock of the stamps.
    fn now(&self) -> u64;
}

struct TimedKernel {
    signal: Box<dyn TimingSignal>,
    /// The signal that the program gave it, or none.
    program_signal: Signal,
    /// Its barrier bit.
    waits_for_earlier: bool,
    /// Whether it passes no gate.
    is_free: bool,
    launch: TimedLaunch,
}

#[derive(Default)]
struct State {
    unused: Vec<Box<dyn TimingSignal>>,
    /// The kernels that have not been seen to end, in the queue's order.
    running: VecDeque<TimedKernel>,
    /// The program's signals that the host has yet to complete.
    owed: usize,
    /// When the host last began to owe one, or completed one.
    owed_since: Option<Instant>,
    /// One of them is behind the last packet that waits for the host.
    needs_release: bool,
    free_kernels_ended: u64,
}

/// The state of collecting, which one thread at a time does.
struct Collector {
    writer: TimeWriter,
    ended: Vec<TimedKernel>,
}

/// The work that a timer has left.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// The kernels that have not been seen to end.
    pub running: usize,
    /// How long the program may have been waiting for the host to complete a signal, if it owes one.
    pub owed_since: Option<Instant>,
}

pub struct KernelTimer {
    clock: Box<dyn Clock>,
    /// The interceptor takes this lock, so it is never held while a file is written.
    state: Mutex<State>,
    collector: Mutex<Collector>,
}

impl KernelTimer {
    pub fn new(clock: Box<dyn Clock>, writer: TimeWriter) -> Self {
        Self {
            clock,
            state: Mutex::default(),
            collector: Mutex::new(Collector {
                writer,
                ended: Vec::new(),
            }),
        }
    }

    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    /// The packet that stands for `kernel`, unless there is no signal to time it with.
    pub fn time(&self, kernel: AqlPacket, launch: TimedLaunch, is_free: bool) -> Option<AqlPacket> {
        let mut state = lock(&self.state);
        let signal = state.unused.pop().or_else(|| self.clock.signal())?;
        signal.arm();
        let timed = kernel.with_signal(signal.handle());
        if kernel.completion_signal != Signal::default() {
            state.owed += 1;
            state.owed_since.get_or_insert_with(Instant::now);
            state.needs_release = true;
        }
        state.running.push_back(TimedKernel {
            signal,
            program_signal: kernel.completion_signal,
            waits_for_earlier: kernel.header.barrier(),
            is_free,
            launch,
        });
        Some(timed)
    }

    /// Whether the next packet with a barrier bit must wait for the host. The caller then sees to that.
    ///
    /// A program that sees that packet complete takes its earlier signals for complete too, and may reuse them.
    pub fn take_need_for_release(&self) -> bool {
        let mut state = lock(&self.state);
        std::mem::take(&mut state.needs_release) && state.owed > 0
    }

    /// Saves the times of the kernels that have ended, and then completes the program's signals.
    pub fn collect(&self) {
        let Collector { writer, ended } = &mut *lock(&self.collector);
        lock(&self.state).take_ended(ended);
        if ended.is_empty() {
            return;
        }
        crate::hooks::guarded(|| {
            let now_ns = self.clock.now();
            for kernel in ended.iter_mut() {
                let time = kernel.signal.kernel_time();
                writer.add(&mut kernel.launch, time, now_ns);
            }
            writer.flush();
        });
        let mut completed = 0;
        for kernel in ended.iter() {
            if kernel.program_signal != Signal::default() {
                kernel.signal.pass_completion_to(kernel.program_signal);
                completed += 1;
            }
        }
        let mut state = lock(&self.state);
        state
            .unused
            .extend(ended.drain(..).map(|kernel| kernel.signal));
        if completed > 0 {
            state.owed -= completed;
            state.owed_since = (state.owed > 0).then(Instant::now);
        }
    }

    pub fn backlog(&self) -> Backlog {
        let state = lock(&self.state);
        Backlog {
            running: state.running.len(),
            owed_since: state.owed_since,
        }
    }

    /// The number of timed kernels that passed no gate and have ended.
    pub fn free_kernels_ended(&self) -> u64 {
        let state = lock(&self.state);
        let mut ended = state.free_kernels_ended;
        let mut is_earlier_running = false;
        for kernel in &state.running {
            if is_earlier_running && kernel.waits_for_earlier {
                break;
            }
            if kernel.signal.has_fallen() {
                ended += u64::from(kernel.is_free);
            } else {
                is_earlier_running = true;
            }
        }
        ended
    }
}

impl State {
    /// Kernels without a barrier bit end in any order. One that has it cannot have begun while an earlier one runs.
    fn take_ended(&mut self, ended: &mut Vec<TimedKernel>) {
        let mut still_running = 0;
        while let Some(kernel) = self.running.get(still_running) {
            if still_running > 0 && kernel.waits_for_earlier {
                break;
            }
            if kernel.signal.has_fallen() {
                self.free_kernels_ended += u64::from(kernel.is_free);
                ended.extend(self.running.remove(still_running));
            } else {
                still_running += 1;
            }
        }
    }
}

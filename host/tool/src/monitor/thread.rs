//! The thread that opens a GPU's gates and saves its results.
//!
//! It is our own. The runtime's handler thread also runs interceptors, so waiting or copying there can deadlock.

use super::{GpuMonitor, State};
use crate::hooks::guarded;
use crate::injector::PendingDispatch;
use crate::queue::InterceptedQueue;
use crate::results::{Conditions, ResultWriter};
use crate::serialiser::{Done, Turn};
use crate::{alarms, lock};
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};
use wavetap_host::device::KernelTime;
use wavetap_hsa::SideQueue;
use wavetap_record::inside::Trouble;

/// How often the thread looks for stuck queues and slow kernels while dispatches wait for it, and while none do.
const BUSY_STEP: Duration = Duration::from_millis(10);
const IDLE_STEP: Duration = Duration::from_millis(100);
/// The thread polls for a kernel that has a signal of the program's, since a packet that woke it would keep the next
/// kernel from overlapping. It delays the signal by a fiftieth of the wait so far, within these bounds.
const POLLS_PER_WAIT: u32 = 50;
const SHORTEST_POLL: Duration = Duration::from_micros(20);
const LONGEST_POLL: Duration = Duration::from_millis(1);
/// How long a scheduled measurement waits for other queues' kernels to end.
const LONGEST_WAIT_FOR_QUIET: Duration = Duration::from_millis(5);
/// A stop takes microseconds unless the GPU hangs.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// The two clocks behind a timestamp are matched only now and then.
const CLOCK_SLACK_NS: u64 = 10_000_000;

/// The things that only the thread uses.
pub(super) struct Equipment {
    pub(super) results: ResultWriter,
    /// The queue that stops the trace of a span that was cut.
    pub(super) side_queue: Option<SideQueue>,
}

/// The way in which the thread learns that a dispatch is done.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The queue said so, and if the dispatch was measured it now waits at its gate.
    Reported,
    /// The thread stopped the trace of a span that was cut.
    Cut,
    /// It failed to.
    Lost,
}

impl State {
    /// Whether the next measurement had better wait. An automatic run holds no other queue back, so it looks for a gap.
    fn waits_for_quiet(&mut self, now: Instant) -> bool {
        let waiting = self.serialiser.waiting();
        let mut others = self
            .queues
            .iter()
            .filter(|queue| !waiting.contains(&queue.id()));
        let is_next = !waiting.is_empty() && self.serialiser.running(Turn::Alone) == 0;
        let should_wait = is_next
            && others.any(|queue| queue.is_running_kernel())
            && now < *self.waiting_for_quiet.get_or_insert(now) + LONGEST_WAIT_FOR_QUIET;
        if !should_wait {
            self.waiting_for_quiet = None;
        }
        should_wait
    }
}

impl GpuMonitor {
    /// The thread's work, until the monitor is closed.
    pub(super) fn watch(&self, mut equipment: Equipment) -> Equipment {
        let mut queues = Vec::new();
        let mut last_rung = Instant::now();
        loop {
            // Whatever happens after this finds the signal set, and so ends the next wait.
            self.wake.store(1);
            fence(Ordering::SeqCst);
            {
                let state = &mut *lock(&self.state);
                if state.injector.is_none() {
                    return equipment;
                }
                queues.clone_from(&state.queues);
                self.cut_span_if_due(state);
            }
            let mut is_timing = false;
            for queue in &queues {
                is_timing |= queue.timer.backlog().running > 0;
                queue.collect_and_release();
                self.take_reports(queue, &mut equipment);
                queue.flush_overflow();
            }
            guarded(|| self.raise_alarms());
            guarded(|| self.open_gates(&mut equipment.results));
            if last_rung.elapsed() >= BUSY_STEP {
                last_rung = Instant::now();
                for queue in &queues {
                    queue.ring_if_quiet(&self.runtime);
                }
            }
            self.pause(&queues, is_timing);
        }
    }

    /// Waits until there may be something to do.
    fn pause(&self, queues: &[Arc<InterceptedQueue>], is_timing: bool) {
        let needed_since = queues
            .iter()
            .filter_map(|queue| queue.needs_polling_since())
            .max();
        let state = lock(&self.state);
        let is_busy = is_timing || state.serialiser.outstanding(None) > 0;
        let polling_since = needed_since.max(state.waiting_for_quiet);
        drop(state);
        if let Some(since) = polling_since {
            // The runtime would spin through so short a wait.
            if self.wake.load() > 0 {
                std::thread::sleep(
                    (since.elapsed() / POLLS_PER_WAIT).clamp(SHORTEST_POLL, LONGEST_POLL),
                );
            }
            return;
        }
        let step = if is_busy { BUSY_STEP } else { IDLE_STEP };
        self.wake.wait_until_complete(Instant::now() + step);
    }

    /// A span waits for more dispatches only until a pause, the program's end, or well before the watchdog would wake.
    fn cut_span_if_due(&self, state: &mut State) {
        let Some(injector) = &mut state.injector else {
            return;
        };
        if !injector.has_open_span() {
            return;
        }
        let age = Duration::from_nanos(self.runtime.now().saturating_sub(state.measuring_since_ns));
        let is_old = state.serialiser.running(Turn::Alone) > 0
            && age > self.recorder.settings().watchdog / 2;
        if is_old || state.draining > 0 || !self.recorder.regions().is_collecting() {
            injector.cut_span();
        }
    }

    fn take_reports(&self, queue: &InterceptedQueue, equipment: &mut Equipment) {
        loop {
            let has_report = queue.take_report();
            // A span that was cut sends no report of its own, so this one is the next dispatch's, and follows its kernels.
            let cut_dispatches = self.cut_span_dispatches(queue);
            if cut_dispatches.is_some_and(|dispatches| {
                has_report || queue.ended_during_measurement() >= dispatches
            }) {
                let is_stopped = guarded(|| self.stop_trace(equipment)) == Some(true);
                let ending = if is_stopped {
                    Ending::Cut
                } else {
                    Ending::Lost
                };
                self.advance(queue, &mut equipment.results, ending);
            }
            if !has_report {
                return;
            }
            self.advance(queue, &mut equipment.results, Ending::Reported);
        }
    }

    /// The number of dispatches in the span that runs on `queue`, if that was cut.
    fn cut_span_dispatches(&self, queue: &InterceptedQueue) -> Option<u64> {
        let state = lock(&self.state);
        let span = lock(state.serialiser.admitted(queue.id())?.span.as_ref()?);
        span.is_cut.then(|| span.dispatches())
    }

    fn stop_trace(&self, equipment: &mut Equipment) -> bool {
        let (Some(side_queue), Some(stop)) =
            (&mut equipment.side_queue, equipment.results.trace_stop())
        else {
            return false;
        };
        let stopped = side_queue.run(stop, STOP_TIMEOUT);
        if let Err(why) = &stopped {
            self.recorder
                .notice(Trouble::ResultsUnreadable(why.to_string()));
        }
        stopped.is_ok()
    }

    /// Moves the first dispatch of `queue` on, to its gate or to its end.
    fn advance(&self, queue: &InterceptedQueue, results: &mut ResultWriter, ending: Ending) {
        let mut state = lock(&self.state);
        let Some(done) = state.serialiser.report(queue.id()) else {
            return;
        };
        if done.dispatch.choice.is_measured() {
            let program_signal = done.dispatch.program_signal;
            let conditions = guarded(|| self.conditions(&mut state, queue, &done));
            state.is_saving = true;
            drop(state);
            // The program's signals on earlier kernels must fall before this one's.
            queue.timer.collect();
            if let Some(conditions) = conditions
                && ending != Ending::Lost
            {
                guarded(|| results.save(done.dispatch, conditions));
            }
            if ending == Ending::Reported {
                queue.complete(program_signal);
            }
            state = lock(&self.state);
            state.is_saving = false;
        }
        if state.draining > 0 {
            self.saved.notify_all();
        }
    }

    /// How the measured dispatch that has just ended on `queue` ran.
    fn conditions(
        &self,
        state: &mut State,
        queue: &InterceptedQueue,
        done: &Done<PendingDispatch>,
    ) -> Conditions {
        // The runtime converts whatever is in the signal, so a time outside the dispatch's turn was never stamped.
        let now_ns = self.runtime.now();
        let turn = state.measuring_since_ns.saturating_sub(CLOCK_SLACK_NS)..now_ns + CLOCK_SLACK_NS;
        let is_plausible = |time: &KernelTime| {
            time.start_ns <= time.end_ns
                && turn.contains(&time.start_ns)
                && turn.contains(&time.end_ns)
        };
        Conditions {
            time: queue.kernel_time().ok().filter(is_plausible),
            now_ns,
            disturbances: state.disturbances.end(&state.queues, queue.id()),
            gates_were_open: done.disturbed,
        }
    }

    fn raise_alarms(&self) {
        let now = Instant::now();
        let state = &mut *lock(&self.state);
        while let Some((alarm, id, pending)) = state.serialiser.check(now) {
            let has_kernel_ended = state
                .queues
                .iter()
                .any(|queue| queue.id() == id && queue.has_kernel_ended());
            alarms::raise(
                self.recorder,
                alarm,
                &pending.timed.row.dispatch,
                has_kernel_ended,
            );
        }
    }

    fn open_gates(&self, results: &mut ResultWriter) {
        let now = Instant::now();
        let state = &mut *lock(&self.state);
        if self.recorder.is_automatic() && state.waits_for_quiet(now) {
            return;
        }
        while let Some(id) = state.serialiser.admit(now) {
            let Some(queue) = state.queues.iter().find(|queue| queue.id() == id) else {
                continue;
            };
            // A second measured dispatch runs only when the watchdog has opened the gates, and the first one's watch
            // then serves both.
            let is_measured = state.serialiser.turn(id) == Some(Turn::Alone);
            if is_measured && state.serialiser.running(Turn::Alone) == 1 {
                state.measuring_since_ns = self.runtime.now();
                guarded(|| state.disturbances.begin(&state.queues));
                if let Some(pending) = state.serialiser.admitted(id) {
                    guarded(|| results.aim(pending.choice));
                }
            }
            tracing::trace!(queue = id.0, is_measured, "opening the gate");
            queue.admit();
        }
    }
}

//! One GPU: its intercepted queues, and the thread that opens their gates and saves their results.
//!
//! The thread is our own. The runtime's handler thread also runs interceptors, so waiting or copying there can deadlock.

use crate::alarms;
use crate::code::Code;
use crate::disturbance::DisturbanceWatch;
use crate::hooks::{guarded, spawn_without_signals};
use crate::injector::{Handling, Injector, PendingDispatch};
use crate::lock;
use crate::queue::{InterceptedQueue, RuntimeQueue};
use crate::results::{Conditions, ResultWriter};
use crate::serialiser::{Done, Limits, QueueId, Serialiser, Turn};
use std::error::Error;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use wavetap_core::aql::AqlPacket;
use wavetap_host::agent::Agent;
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_hsa::{Gpu, LockError, OtherProcesses, ProfilerLock, Runtime, Signal};
use wavetap_record::inside::{Recorder, Trouble};

/// How often the thread looks for stuck queues and slow kernels while dispatches wait for it, and while none do.
const BUSY_STEP: Duration = Duration::from_millis(10);
const IDLE_STEP: Duration = Duration::from_millis(100);
/// How long a queue's destruction or the program's end waits for dispatches that the program itself did not wait for.
const LONGEST_DRAIN: Duration = Duration::from_secs(10);
/// The two clocks behind a timestamp are matched only now and then.
const CLOCK_SLACK_NS: u64 = 10_000_000;

pub(crate) struct GpuMonitor {
    pub(crate) gpu: Gpu,
    /// The one signal that the thread sleeps on. Every queue decrements it after a report, and the host clears it.
    pub(crate) wake: Signal,
    recorder: &'static Recorder,
    runtime: Runtime,
    code: Arc<Mutex<Code>>,
    state: Mutex<State>,
    /// Told when a dispatch has been saved.
    saved: Condvar,
    thread: Mutex<Option<JoinHandle<ResultWriter>>>,
}

struct State {
    /// `None` once the monitor is closed, after which packets pass unchanged.
    injector: Option<Injector>,
    serialiser: Serialiser<PendingDispatch>,
    queues: Vec<Arc<InterceptedQueue>>,
    disturbances: DisturbanceWatch,
    /// The time at which the GPU last began a measured dispatch with no other under way, by the runtime's clock.
    measuring_since_ns: u64,
    is_saving: bool,
    /// The threads that wait for `saved`.
    draining: u32,
}

impl GpuMonitor {
    pub(crate) fn start(
        recorder: &'static Recorder,
        runtime: &Runtime,
        gpu: &Gpu,
        code: Arc<Mutex<Code>>,
        injector: Injector,
        results: ResultWriter,
    ) -> Result<Arc<Self>, Box<dyn Error>> {
        let limits = Limits {
            watchdog: recorder.settings().watchdog,
            timeout: recorder.settings().kernel_timeout,
        };
        let profiler_lock = results
            .has_counters()
            .then(|| take_profiler_lock(recorder, gpu.agent()));
        let has_rival_profiler = matches!(profiler_lock, Some(Err(LockError::Busy)));
        let state = State {
            injector: Some(injector),
            serialiser: Serialiser::new(limits),
            queues: Vec::new(),
            disturbances: DisturbanceWatch::new(
                runtime,
                OtherProcesses::watch(gpu.agent()),
                has_rival_profiler,
            ),
            measuring_since_ns: 0,
            is_saving: false,
            draining: 0,
        };
        let monitor = Arc::new(Self {
            gpu: gpu.clone(),
            wake: Signal::new(runtime, 1)?,
            recorder,
            runtime: runtime.clone(),
            code,
            state: Mutex::new(state),
            saved: Condvar::new(),
            thread: Mutex::default(),
        });
        let watched = monitor.clone();
        let thread = spawn_without_signals(move || {
            let _held_until_the_end = profiler_lock;
            watched.watch(results)
        })?;
        *lock(&monitor.thread) = Some(thread);
        Ok(monitor)
    }

    pub(crate) fn attach(
        self: &Arc<Self>,
        queue: RuntimeQueue,
    ) -> Result<Arc<InterceptedQueue>, DeviceError> {
        let id = QueueId(self.recorder.queues.next());
        let queue = Arc::new(InterceptedQueue::new(self, id, queue)?);
        lock(&self.state).queues.push(queue.clone());
        tracing::debug!(
            queue = id.0,
            gpu = self.gpu.agent().node.gpu_id,
            "intercepting a queue"
        );
        Ok(queue)
    }

    pub(crate) fn detach(&self, queue: &InterceptedQueue) {
        let mut state = lock(&self.state);
        state.queues.retain(|other| other.id() != queue.id());
        state.disturbances.remove_queue(queue);
        if let Some(injector) = &mut state.injector {
            injector.forget(queue.id());
        }
        let unfinished = state.serialiser.remove(queue.id());
        // Closing has told of them already.
        if state.injector.is_none() {
            return;
        }
        drop(state);
        tracing::debug!(
            queue = queue.id().0,
            unfinished = unfinished.len(),
            "a queue was destroyed"
        );
        self.report_unfinished(unfinished.len());
        self.wake.store(0);
    }

    pub(crate) fn watch_cooperative(&self, queue: RuntimeQueue) {
        lock(&self.state).disturbances.add_cooperative(queue);
    }

    pub(crate) fn forget_cooperative(&self, address: usize) {
        lock(&self.state).disturbances.remove_cooperative(address);
    }

    /// Appends what stands for the program's `packets` to `out`, and enters their dispatches for a turn.
    pub(crate) fn submit(
        &self,
        queue: &InterceptedQueue,
        packets: impl Iterator<Item = AqlPacket>,
        thread: u32,
        out: &mut Vec<AqlPacket>,
    ) {
        let state = &mut *lock(&self.state);
        let injector = match &mut state.injector {
            Some(injector) if !state.serialiser.has_given_up() => injector,
            _ => return out.extend(packets),
        };
        injector.set_several_queues(state.queues.len() > 1);
        let mut code = lock(&self.code);
        for packet in packets {
            match injector.rewrite(packet, &queue.signals, thread, &mut code, out) {
                Handling::Gated(turn, dispatch) => {
                    state.serialiser.submit(queue.id(), turn, dispatch)
                }
                Handling::StartUnmarked => queue.assume_kernel_begun(),
                Handling::Passed => {}
            }
        }
    }

    pub(crate) fn drain_queue(&self, queue: QueueId) {
        drop(self.drain(Some(queue)));
    }

    /// Waits, for a while, until the dispatches of `queue` or of all queues are saved.
    fn drain(&self, queue: Option<QueueId>) -> MutexGuard<'_, State> {
        let is_busy = |state: &mut State| {
            state.injector.is_some() && (state.is_saving || state.serialiser.outstanding(queue) > 0)
        };
        let mut state = lock(&self.state);
        state.draining += 1;
        let limit = self.recorder.settings().watchdog.min(LONGEST_DRAIN);
        (state, _) = self
            .saved
            .wait_timeout_while(state, limit, is_busy)
            .unwrap_or_else(PoisonError::into_inner);
        state.draining -= 1;
        state
    }

    /// Stops profiling once all is saved. With dispatches still on the GPU it stops only `for_good`, since until the
    /// runtime ends someone must open their gates. Their buffers are then leaked.
    pub(crate) fn close(&self, for_good: bool) {
        let mut state = self.drain(None);
        let unfinished = state.serialiser.outstanding(None);
        tracing::debug!(for_good, unfinished, "closing");
        if state.injector.is_some() {
            self.report_unfinished(unfinished);
        }
        if unfinished > 0 && !for_good {
            return;
        }
        let injector = state.injector.take();
        state.disturbances.leave();
        drop(state);
        let Some(thread) = lock(&self.thread).take() else {
            return;
        };
        self.wake.store(0);
        let results = thread.join();
        if unfinished > 0 {
            std::mem::forget(injector);
            std::mem::forget(results);
        }
    }

    fn report_unfinished(&self, dispatches: usize) {
        if dispatches > 0 {
            self.recorder.notice(Trouble::Unfinished(dispatches));
        }
    }

    /// The thread's work, until the monitor is closed.
    fn watch(&self, mut results: ResultWriter) -> ResultWriter {
        let mut queues = Vec::new();
        let mut last_rung = Instant::now();
        loop {
            // Whatever happens after this finds the signal set, and so ends the next wait.
            self.wake.store(1);
            fence(Ordering::SeqCst);
            {
                let state = lock(&self.state);
                if state.injector.is_none() {
                    return results;
                }
                queues.clone_from(&state.queues);
            }
            for queue in &queues {
                self.take_reports(queue, &mut results);
            }
            guarded(|| self.raise_alarms());
            guarded(|| self.open_gates());
            if last_rung.elapsed() >= BUSY_STEP {
                last_rung = Instant::now();
                for queue in &queues {
                    queue.ring_if_quiet(&self.runtime);
                }
            }
            let is_idle = lock(&self.state).serialiser.outstanding(None) == 0;
            let step = if is_idle { IDLE_STEP } else { BUSY_STEP };
            self.wake.wait_until_complete(Instant::now() + step);
        }
    }

    fn take_reports(&self, queue: &InterceptedQueue, results: &mut ResultWriter) {
        while queue.take_report() {
            let mut state = lock(&self.state);
            let Some(done) = state.serialiser.report(queue.id()) else {
                continue;
            };
            if done.dispatch.is_measured() {
                let program_signal = done.dispatch.program_signal;
                let conditions = guarded(|| self.conditions(&mut state, queue, &done));
                state.is_saving = true;
                drop(state);
                if let Some(conditions) = conditions {
                    guarded(|| results.save(done.dispatch, conditions));
                }
                queue.complete(program_signal);
                state = lock(&self.state);
                state.is_saving = false;
            }
            if state.draining > 0 {
                self.saved.notify_all();
            }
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
        let turn = state.measuring_since_ns.saturating_sub(CLOCK_SLACK_NS)
            ..self.runtime.now() + CLOCK_SLACK_NS;
        let is_plausible = |time: &KernelTime| {
            time.start_ns <= time.end_ns
                && turn.contains(&time.start_ns)
                && turn.contains(&time.end_ns)
        };
        Conditions {
            time: queue.kernel_time().ok().filter(is_plausible),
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
            alarms::raise(self.recorder, alarm, &pending.dispatch, has_kernel_ended);
        }
    }

    fn open_gates(&self) {
        let now = Instant::now();
        let state = &mut *lock(&self.state);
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
            }
            tracing::trace!(queue = id.0, is_measured, "opening the gate");
            queue.admit();
        }
    }
}

/// Takes the driver's lock on the counters, as rocprofv3 does. Counting works without it, except that parts with a
/// throughput limiter then hold some counters at zero.
fn take_profiler_lock(recorder: &Recorder, agent: &Agent) -> Result<ProfilerLock, LockError> {
    /// The PCI ids of MI308X.
    const LIMITED_DEVICES: [u64; 2] = [0x74a2, 0x74a8];
    let taken = ProfilerLock::take_for_dispatches(agent);
    tracing::info!(failure = ?taken.as_ref().err(), "asked for the profiler lock");
    let has_limiter = agent
        .node
        .property("device_id")
        .is_some_and(|id| LIMITED_DEVICES.contains(&id));
    match &taken {
        Err(LockError::Busy) => recorder.notice(Trouble::RivalProfiler),
        Err(why) if has_limiter => recorder.notice(Trouble::LimiterOn(why.to_string())),
        _ => {}
    }
    taken
}

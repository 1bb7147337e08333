//! One GPU: its intercepted queues, and the thread that opens their gates and saves their results.

mod thread;

use crate::code::Code;
use crate::describe::Origin;
use crate::disturbance::DisturbanceWatch;
use crate::hooks::spawn_without_signals;
use crate::injector::{Injector, Output, PendingDispatch};
use crate::lock;
use crate::queue::{InterceptedQueue, RuntimeQueue};
use crate::results::ResultWriter;
use crate::serialiser::{Limits, QueueId, Serialiser};
use crate::times::TimeWriter;
use std::error::Error;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use thread::Equipment;
use wavetap_core::aql::AqlPacket;
use wavetap_host::agent::Agent;
use wavetap_host::device::DeviceError;
use wavetap_hsa::{Gpu, LockError, OtherProcesses, ProfilerLock, Runtime, SideQueue, Signal};
use wavetap_record::inside::{Recorder, Trouble};

/// How long a queue's destruction or the program's end waits for dispatches that the program itself did not wait for.
const LONGEST_DRAIN: Duration = Duration::from_secs(10);
/// The same for kernels that are only timed. Some never end.
const LONGEST_TIMED_DRAIN: Duration = Duration::from_secs(2);

pub(crate) struct GpuMonitor {
    pub(crate) gpu: Gpu,
    /// The one signal that the thread sleeps on. Every queue decrements it after a report, and the host clears it.
    pub(crate) wake: Signal,
    recorder: &'static Recorder,
    pub(crate) runtime: Runtime,
    times: TimeWriter,
    code: Arc<Mutex<Code>>,
    state: Mutex<State>,
    /// Told when a dispatch has been saved.
    saved: Condvar,
    thread: Mutex<Option<JoinHandle<Equipment>>>,
}

struct State {
    /// `None` once the monitor is closed, after which packets pass unchanged.
    injector: Option<Injector>,
    serialiser: Serialiser<PendingDispatch>,
    queues: Vec<Arc<InterceptedQueue>>,
    disturbances: DisturbanceWatch,
    /// The time at which the GPU last began a measured dispatch with no other under way, by the runtime's clock.
    measuring_since_ns: u64,
    /// The time since which a measurement has been waiting for other queues' kernels to end.
    waiting_for_quiet: Option<Instant>,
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
            waiting_for_quiet: None,
            is_saving: false,
            draining: 0,
        };
        let monitor = Arc::new(Self {
            gpu: gpu.clone(),
            wake: Signal::new(runtime, 1)?,
            recorder,
            runtime: runtime.clone(),
            times: results.time_writer(),
            code,
            state: Mutex::new(state),
            saved: Condvar::new(),
            thread: Mutex::default(),
        });
        let side_queue = match recorder.job().att_consecutive_kernels {
            Some(2..) => Some(SideQueue::new(gpu)?),
            _ => None,
        };
        let watched = monitor.clone();
        let thread = spawn_without_signals(move || {
            let _held_until_the_end = profiler_lock;
            watched.watch(Equipment {
                results,
                side_queue,
            })
        })?;
        *lock(&monitor.thread) = Some(thread);
        Ok(monitor)
    }

    pub(crate) fn attach(
        self: &Arc<Self>,
        queue: RuntimeQueue,
    ) -> Result<Arc<InterceptedQueue>, DeviceError> {
        let id = QueueId(self.recorder.queues.next());
        let queue = Arc::new(InterceptedQueue::new(
            self,
            id,
            queue,
            self.times.sibling(),
        )?);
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
        let unfinished = state.serialiser.remove(queue.id()).len() + queue.timer.backlog().running;
        // Closing has told of them already.
        if state.injector.is_none() {
            return;
        }
        drop(state);
        tracing::debug!(queue = queue.id().0, unfinished, "a queue was destroyed");
        self.report_unfinished(unfinished);
        self.wake.store(0);
    }

    pub(crate) fn watch_cooperative(&self, queue: RuntimeQueue) {
        lock(&self.state).disturbances.add_cooperative(queue);
    }

    pub(crate) fn forget_cooperative(&self, address: usize) {
        lock(&self.state).disturbances.remove_cooperative(address);
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.state).injector.is_none()
    }

    /// Appends what stands for the program's `packet` to `out`, and enters its dispatch for a turn.
    pub(crate) fn submit(
        &self,
        queue: &InterceptedQueue,
        packet: AqlPacket,
        origin: &Origin,
        out: &mut Vec<AqlPacket>,
    ) {
        let state = &mut *lock(&self.state);
        let Some(injector) = &mut state.injector else {
            return out.push(packet);
        };
        if state.serialiser.has_given_up() {
            injector.stop_measuring();
        }
        injector.set_several_queues(state.queues.len() > 1);
        let was_owing = queue.timer.backlog().owed_since.is_some();
        let mut output = Output {
            queue: &queue.signals,
            timer: &queue.timer,
            packets: out,
            releases: 0,
        };
        let handling = injector.rewrite(packet, origin, &mut lock(&self.code), &mut output);
        if handling.is_start_unmarked {
            queue.assume_kernel_begun();
        }
        if let Some((turn, dispatch)) = handling.gated {
            state.serialiser.submit(queue.id(), turn, dispatch);
        }
        queue.add_releases(output.releases);
        if queue.timer.backlog().owed_since.is_some() && !was_owing {
            self.wake.store(0);
        }
    }

    /// Saves the times of the kernels that have ended, on the caller's thread.
    pub(crate) fn collect_times(&self) {
        let queues = lock(&self.state).queues.clone();
        for queue in queues {
            queue.timer.collect();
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
        self.drain_timers(queue);
        let mut state = lock(&self.state);
        state.draining += 1;
        self.wake.store(0);
        let limit = self.recorder.settings().watchdog.min(LONGEST_DRAIN);
        (state, _) = self
            .saved
            .wait_timeout_while(state, limit, is_busy)
            .unwrap_or_else(PoisonError::into_inner);
        state.draining -= 1;
        state
    }

    fn drain_timers(&self, queue: Option<QueueId>) {
        let mut queues = {
            let state = lock(&self.state);
            if state.injector.is_none() {
                return;
            }
            state.queues.clone()
        };
        queues.retain(|other| queue.is_none_or(|id| id == other.id()));
        let deadline = Instant::now() + LONGEST_TIMED_DRAIN;
        for queue in queues {
            queue.timer.collect();
            while (queue.timer.backlog().running > 0 || queue.needs_monitor())
                && Instant::now() < deadline
            {
                std::thread::sleep(Duration::from_millis(1));
                queue.timer.collect();
            }
        }
    }

    /// Stops profiling once all is saved. With dispatches still on the GPU it stops only `for_good`, since until the
    /// runtime ends someone must open their gates. Their buffers are then leaked.
    pub(crate) fn close(&self, for_good: bool) {
        let mut state = self.drain(None);
        let unfinished = state.serialiser.outstanding(None);
        let untimed: usize = state
            .queues
            .iter()
            .map(|queue| queue.timer.backlog().running)
            .sum();
        tracing::debug!(for_good, unfinished, untimed, "closing");
        if state.injector.is_some() {
            self.report_unfinished(unfinished + untimed);
        }
        let is_needed = unfinished > 0 || state.queues.iter().any(|queue| queue.needs_monitor());
        if is_needed && !for_good {
            return;
        }
        let injector = state.injector.take();
        state.disturbances.leave();
        drop(state);
        let Some(thread) = lock(&self.thread).take() else {
            return;
        };
        self.wake.store(0);
        let equipment = thread.join();
        if unfinished > 0 {
            std::mem::forget(injector);
            std::mem::forget(equipment);
        }
    }

    fn report_unfinished(&self, dispatches: usize) {
        if dispatches > 0 {
            self.recorder.notice(Trouble::Unfinished(dispatches));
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

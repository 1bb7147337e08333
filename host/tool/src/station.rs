//! One GPU: its intercepted queues, their signals, and the thread that watches them.
//!
//! The thread is our own. The runtime's handler thread also runs interceptors, so waiting or copying there can deadlock.

use crate::code::Code;
use crate::harvester::{Harvester, title};
use crate::hooks::{guarded, spawn_without_signals};
use crate::injector::{Injector, Lane, Ticket};
use crate::lock;
use crate::serialiser::{Alarm, Done, Limits, QueueId, Serialiser};
use std::error::Error;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use wavetap_core::aql::AqlPacket;
use wavetap_host::device::{DeviceError, KernelTime};
use wavetap_hsa::{Gpu, Runtime, Signal, Watch, mark_in_use};
use wavetap_record::inside::{Recorder, Severity};

/// Where `progress` starts. It falls twice for each dispatch, and never gets to 0.
const FIRST_PROGRESS: i64 = 1 << 62;
const OPEN: i64 = 0;
const CLOSED: i64 = 1;
const WATCHDOG_STEP: Duration = Duration::from_millis(100);
/// How long a queue's destruction or the program's end waits for dispatches that the program itself did not wait for.
const LONGEST_DRAIN: Duration = Duration::from_secs(10);
/// The two clocks behind a timestamp are matched only now and then.
const CLOCK_SLACK_NS: u64 = 10_000_000;

pub(crate) struct Station {
    recorder: &'static Recorder,
    runtime: Runtime,
    gpu: Gpu,
    code: Arc<Mutex<Code>>,
    state: Mutex<State>,
    /// Told when a dispatch has been saved.
    settled: Condvar,
    /// Non-zero when the thread should look at the state again.
    wake: Signal,
    thread: Mutex<Option<JoinHandle<Harvester>>>,
}

struct State {
    /// `None` once the station is closed, after which packets pass unchanged.
    injector: Option<Injector>,
    serialiser: Serialiser<Ticket>,
    taps: Vec<Arc<Tap>>,
    saving: bool,
    draining: u32,
}

/// One intercepted queue.
pub(crate) struct Tap {
    station: Arc<Station>,
    lane: Lane,
    /// The addresses of the ring that the program writes to.
    ring: Range<usize>,
    progress: Signal,
    gate: Signal,
    timing: Signal,
    seen: AtomicI64,
    admitted_ns: AtomicU64,
    rewritten: Mutex<Vec<AqlPacket>>,
}

impl Station {
    pub(crate) fn start(
        recorder: &'static Recorder,
        runtime: &Runtime,
        gpu: &Gpu,
        code: Arc<Mutex<Code>>,
        (injector, harvester): (Injector, Harvester),
    ) -> Result<Arc<Self>, Box<dyn Error>> {
        let limits = Limits {
            watchdog: recorder.settings().watchdog,
            timeout: recorder.settings().kernel_timeout,
        };
        let (injector, serialiser) = (Some(injector), Serialiser::new(limits));
        let station = Arc::new(Self {
            recorder,
            runtime: runtime.clone(),
            gpu: gpu.clone(),
            code,
            state: Mutex::new(State {
                injector,
                serialiser,
                taps: Vec::new(),
                saving: false,
                draining: 0,
            }),
            settled: Condvar::new(),
            wake: Signal::new(runtime, 1)?,
            thread: Mutex::default(),
        });
        let (watched, mark) = (station.clone(), mark_in_use(gpu.agent()));
        if let Ok(None) = mark {
            let shared = format!(
                "another process is being profiled on the same {}",
                gpu.agent().gfx
            );
            let danger = "kernels are serialised only within a process, so any that overlap have wrong results";
            recorder.notice(
                Severity::Warning,
                format!("{shared}: {danger}; give each process a GPU of its own"),
            );
        }
        let watch = move || {
            let _mark = mark;
            watched.watch(harvester)
        };
        *lock(&station.thread) = Some(spawn_without_signals(watch)?);
        Ok(station)
    }

    pub(crate) fn attach(self: &Arc<Self>, ring: Range<usize>) -> Result<Arc<Tap>, DeviceError> {
        let signal = |value| Signal::new(&self.runtime, value);
        let (progress, gate, timing) = (signal(FIRST_PROGRESS)?, signal(CLOSED)?, signal(1)?);
        let id = QueueId(self.recorder.queues.next());
        let lane = Lane {
            id,
            progress: progress.handle(),
            gate: gate.handle(),
            timing: timing.handle(),
        };
        let (seen, admitted_ns, rewritten) = (FIRST_PROGRESS.into(), 0.into(), Mutex::default());
        let tap = Arc::new(Tap {
            station: self.clone(),
            lane,
            ring,
            progress,
            gate,
            timing,
            seen,
            admitted_ns,
            rewritten,
        });
        lock(&self.state).taps.push(tap.clone());
        self.wake.store(1);
        Ok(tap)
    }

    /// Waits, for a while, until the dispatches of `queue` or of all queues are saved.
    fn drain(&self, queue: Option<QueueId>) -> MutexGuard<'_, State> {
        let busy = |state: &mut State| {
            state.injector.is_some() && (state.saving || state.serialiser.outstanding(queue) > 0)
        };
        let mut state = lock(&self.state);
        state.draining += 1;
        let limit = self.recorder.settings().watchdog.min(LONGEST_DRAIN);
        (state, _) = self
            .settled
            .wait_timeout_while(state, limit, busy)
            .unwrap_or_else(PoisonError::into_inner);
        state.draining -= 1;
        state
    }

    /// Stops profiling once all is saved. With dispatches still on the GPU it stops only `for_good`, since until the
    /// runtime ends someone must open their gates. Their buffers are then leaked.
    pub(crate) fn close(&self, for_good: bool) {
        let mut state = self.drain(None);
        let unfinished = state.serialiser.outstanding(None);
        if state.injector.is_some() {
            self.report_unfinished(unfinished);
        }
        if unfinished > 0 && !for_good {
            return;
        }
        let injector = state.injector.take();
        drop(state);
        let Some(thread) = lock(&self.thread).take() else {
            return;
        };
        self.wake.store(1);
        let buffers = (injector, thread.join());
        if unfinished > 0 {
            std::mem::forget(buffers);
        }
    }

    fn report_unfinished(&self, dispatches: usize) {
        if dispatches > 0 {
            let text = format!(
                "{dispatches} dispatches have no results, since the program did not wait for them to finish"
            );
            self.recorder.notice(Severity::Warning, text);
        }
    }

    fn watch(&self, mut harvester: Harvester) -> Harvester {
        let (mut taps, mut watch) = (Vec::new(), Watch::default());
        loop {
            if self.wake.load() != 0 {
                self.wake.store(0);
                // A change that this misses must find the signal cleared, and set it again.
                std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
                let state = lock(&self.state);
                if state.injector.is_none() {
                    return harvester;
                }
                let current = state.taps.clone();
                drop(state);
                taps = current;
            }
            taps.iter()
                .for_each(|tap| self.take_reports(tap, &mut harvester));
            guarded(|| self.open_gates());
            let progress = taps
                .iter()
                .map(|tap| (&tap.progress, tap.seen.load(Relaxed)));
            watch.wait(progress.chain([(&self.wake, 0)]), WATCHDOG_STEP);
        }
    }

    fn take_reports(&self, tap: &Tap, harvester: &mut Harvester) {
        while tap.progress.load() < tap.seen.load(Relaxed) {
            tap.seen.fetch_sub(1, Relaxed);
            let mut state = lock(&self.state);
            let Some(done) = state.serialiser.report(tap.lane.id) else {
                continue;
            };
            if done.dispatch.counters.is_some() || done.dispatch.trace.is_some() {
                state.saving = true;
                drop(state);
                guarded(|| self.save(tap, done, harvester));
                tap.gate.store(OPEN);
                state = lock(&self.state);
                state.saving = false;
            }
            if state.draining > 0 {
                self.settled.notify_all();
            }
        }
    }

    /// The runtime converts whatever is in the signal, so a time outside the dispatch's turn was never stamped.
    fn save(&self, tap: &Tap, done: Done<Ticket>, harvester: &mut Harvester) {
        let turn = tap.admitted_ns.load(Relaxed).saturating_sub(CLOCK_SLACK_NS)
            ..self.runtime.now() + CLOCK_SLACK_NS;
        let is_plausible = |it: &KernelTime| {
            it.start_ns <= it.end_ns && turn.contains(&it.start_ns) && turn.contains(&it.end_ns)
        };
        let time = tap
            .timing
            .dispatch_time(&self.gpu)
            .ok()
            .filter(is_plausible)
            .unwrap_or_else(|| {
                self.recorder.notice(
                    Severity::Warning,
                    "the GPU did not time some dispatches, whose timestamps are 0",
                );
                KernelTime::default()
            });
        harvester.save(done, time);
    }

    fn open_gates(&self) {
        let (now, mut state) = (Instant::now(), lock(&self.state));
        let State {
            serialiser, taps, ..
        } = &mut *state;
        let tap_of = |queue| taps.iter().find(|tap| tap.lane.id == queue);
        while let Some((alarm, queue, ticket)) = serialiser.check(now) {
            self.raise(
                alarm,
                ticket,
                tap_of(queue).is_some_and(|tap| tap.timing.load() < 1),
            );
        }
        while let Some(tap) = serialiser.admit(now).and_then(tap_of) {
            tap.admitted_ns.store(self.runtime.now(), Relaxed);
            tap.timing.store(1);
            tap.gate.store(OPEN);
        }
    }

    fn raise(&self, alarm: Alarm, ticket: &Ticket, kernel_ended: bool) {
        let (dispatch, settings) = (title(&ticket.dispatch), self.recorder.settings());
        let (watchdog, timeout) = (
            settings.watchdog,
            settings.kernel_timeout.unwrap_or_default(),
        );
        let stalled = format!(
            "{dispatch} has kept another queue waiting for {watchdog:?}, so every gate is opened; leave kernels that \
             must overlap out with --kernel-exclude-regex, or if it is only slow, raise --watchdog"
        );
        let (severity, text) = match alarm {
            Alarm::Slow => (
                Severity::Warning,
                format!("{dispatch} is still running after {watchdog:?}"),
            ),
            Alarm::Stalled => (Severity::Warning, stalled),
            Alarm::StalledForGood => (
                Severity::Failed,
                format!("{stalled}. After three such waits, no more is profiled"),
            ),
            Alarm::Hung if kernel_ended => (
                Severity::Hung,
                format!(
                    "the GPU hangs: {dispatch} ended, but wavetap's commands behind it did not within {timeout:?}; please report this with the output of `wavetap selftest`"
                ),
            ),
            Alarm::Hung => (
                Severity::Hung,
                format!(
                    "the GPU hangs: {dispatch} has not finished after {timeout:?}; if the kernel is only slow, raise --kernel-timeout"
                ),
            ),
        };
        self.recorder.notice(severity, text);
    }
}

impl Tap {
    /// Where the `index`th packet of a batch is. Some runtimes pass a batch that runs past the end of the ring.
    pub(crate) fn packet_address(&self, first: usize, index: usize) -> usize {
        let address = first + index * size_of::<AqlPacket>();
        if self.ring.contains(&first) {
            self.ring.start + (address - self.ring.start) % self.ring.len()
        } else {
            address
        }
    }

    /// Calls `write` once, with all that stands for `packets`.
    pub(crate) fn rewrite(
        &self,
        packets: impl Iterator<Item = AqlPacket>,
        thread: u32,
        write: impl FnOnce(&[AqlPacket]),
    ) {
        let mut out = lock(&self.rewritten);
        out.clear();
        match &mut *lock(&self.station.state) {
            State {
                injector: Some(injector),
                serialiser,
                ..
            } if !serialiser.has_given_up() => {
                let mut code = lock(&self.station.code);
                let tickets = packets.filter_map(|packet| {
                    injector.rewrite(packet, &self.lane, thread, &mut code, &mut out)
                });
                tickets.for_each(|(turn, ticket)| serialiser.submit(self.lane.id, turn, ticket));
            }
            _ => out.extend(packets),
        }
        write(&out);
    }

    /// Waits, for a while, until its dispatches are saved.
    pub(crate) fn drain(&self) {
        drop(self.station.drain(Some(self.lane.id)));
    }

    /// Forgets a queue that has been destroyed.
    pub(crate) fn detach(&self) {
        let mut state = lock(&self.station.state);
        state.taps.retain(|tap| tap.lane.id != self.lane.id);
        state
            .injector
            .iter_mut()
            .for_each(|injector| injector.forget(self.lane.id));
        let unfinished = state.serialiser.remove(self.lane.id);
        drop(state);
        self.station.report_unfinished(unfinished.len());
        self.station.wake.store(1);
    }
}

//! The PC samples of one GPU, from the runtime to their file.
//!
//! Sampling runs from the GPU's first queue to the program's end. A pause does not stop it, since kernels that were
//! launched before the pause run on after it. The samples of dispatches outside the regions are dropped instead.

mod slots;

pub use slots::{QueueInfo, RingSlots, SampledLaunch};

use crate::code::Code;
use crate::hooks::{guarded, spawn_without_signals};
use crate::lock;
use crate::monitor::GpuMonitor;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use wavetap_capture::pc_samples::{Block, StoredSample};
use wavetap_core::GpuAddress;
use wavetap_core::sampling::{Layout, Method, RawSample};
use wavetap_host::agent::Agent;
use wavetap_hsa::{Gpu, Runtime, SamplingError, SamplingSession};
use wavetap_record::inside::{Recorder, SamplingPlan, Trouble};

/// The time between two saves, which is as much as a crash loses.
const PERIOD: Duration = Duration::from_millis(50);

pub(crate) struct Sampler {
    recorder: &'static Recorder,
    runtime: Runtime,
    agent: Agent,
    plan: SamplingPlan,
    code: Arc<Mutex<Code>>,
    /// The runtime can call a marker that it kept back at any later time, so this is never freed.
    pub(crate) slots: &'static RingSlots,
    monitor: OnceLock<Arc<GpuMonitor>>,
    /// `None` once it is closed.
    state: Mutex<Option<State>>,
}

struct State {
    session: SamplingSession,
    /// The ids of the code objects that are among the results.
    kept_code: HashSet<u64>,
    has_samples: bool,
}

/// The loaded code objects by address: each one's first address, size and id.
struct CodeMap(Vec<(GpuAddress, u64, u64)>);

impl CodeMap {
    fn of(code: &Code) -> Self {
        let mut objects = Vec::from_iter(code.objects().map(|it| (it.base, it.bytes, it.id)));
        objects.sort_unstable();
        Self(objects)
    }

    /// The id of the code object at `pc`, and the ELF address there.
    fn locate(&self, pc: u64) -> Option<(u32, u32)> {
        let below = &self.0[..self.0.partition_point(|(base, ..)| base.0 <= pc)];
        let &(base, bytes, id) = below.last()?;
        let address = Some(pc - base.0).filter(|address| *address < bytes)?;
        Some((id.try_into().ok()?, address.try_into().ok()?))
    }
}

impl Sampler {
    /// Starts to sample `gpu`. Nothing is saved until it is told to [`watch`](Self::watch).
    pub(crate) fn start(
        recorder: &'static Recorder,
        runtime: &Runtime,
        gpu: &Gpu,
        plan: SamplingPlan,
        code: Arc<Mutex<Code>>,
        queue_info: QueueInfo,
    ) -> Result<Arc<Self>, SamplingError> {
        let state = State {
            session: SamplingSession::start(gpu, runtime, plan.method, plan.interval)?,
            kept_code: HashSet::new(),
            has_samples: false,
        };
        Ok(Arc::new(Self {
            recorder,
            runtime: runtime.clone(),
            agent: gpu.agent().clone(),
            plan,
            code,
            slots: Box::leak(Box::new(RingSlots::new(queue_info))),
            monitor: OnceLock::new(),
            state: Mutex::new(Some(state)),
        }))
    }

    /// Starts the thread that saves the samples of `monitor`'s queues. It ends by itself after [`close`](Self::close).
    pub(crate) fn watch(self: &Arc<Self>, monitor: Arc<GpuMonitor>) -> std::io::Result<()> {
        self.monitor.get_or_init(|| monitor);
        let sampler = self.clone();
        let keep_saving = move || {
            while lock(&sampler.state).is_some() {
                std::thread::sleep(PERIOD);
                guarded(|| sampler.save());
            }
        };
        spawn_without_signals(keep_saving).map(drop)
    }

    /// Saves the samples so far. This must come before a code object is unloaded, whose address the next may get.
    pub(crate) fn save(&self) {
        let mut state = lock(&self.state);
        // With nowhere to save them, samples would only slow the program.
        if state.as_mut().is_some_and(|state| !self.save_taken(state)) || !self.recorder.can_write()
        {
            *state = None;
        }
    }

    /// Ends the sampling, and saves the rest.
    pub(crate) fn close(&self) {
        let mut locked = lock(&self.state);
        let Some(mut state) = locked.take() else {
            return;
        };
        if let Err(cause) = state.session.stop() {
            tracing::warn!(%cause, "sampling goes on until its session is destroyed");
        }
        if self.save_taken(&mut state) && !state.has_samples && self.slots.has_wanted() {
            self.recorder.notice(Trouble::NoSamples(self.agent.gfx));
        }
    }

    /// Returns whether the runtime delivered.
    fn save_taken(&self, state: &mut State) -> bool {
        let now_ns = self.runtime.now();
        let (samples, lost) = match state.session.take() {
            Ok(taken) => taken,
            Err(cause) => {
                self.recorder
                    .notice(Trouble::NotSampled(self.agent.gfx, cause.to_string()));
                return false;
            }
        };
        if !samples.is_empty() || lost > 0 {
            if let Some(monitor) = self.monitor.get() {
                monitor.collect_times();
            }
            self.write(state, &samples, lost);
        }
        self.slots.set_saved_until(now_ns);
        true
    }

    fn write(&self, state: &mut State, samples: &[RawSample], lost: u64) {
        let code = CodeMap::of(&lock(&self.code));
        // A launch that wavetap did not see, such as a cooperative one, is in no range, and its region is a guess.
        let unseen = SampledLaunch {
            is_wanted: self.recorder.regions().is_collecting()
                && !self.recorder.selection().filters_by_range(),
            ..SampledLaunch::default()
        };
        let mut stored = Vec::with_capacity(samples.len());
        let mut invalid = 0;
        for raw in samples {
            let launch = self.slots.launch_of(raw).unwrap_or(unseen);
            if !launch.is_wanted {
                continue;
            }
            let Some(pc) = valid_pc(raw, self.plan.method, &self.plan.layout) else {
                invalid += 1;
                continue;
            };
            let (code_object, address) = code.locate(pc).unwrap_or_default();
            if code_object != 0 && state.kept_code.insert(code_object.into()) {
                self.recorder.keep_code(&self.agent, code_object.into());
            }
            stored.push(StoredSample {
                raw: *raw,
                dispatch_id: launch.dispatch_id,
                correlation_id: launch.correlation_id,
                code_object,
                address,
            });
        }
        if stored.is_empty() && lost + invalid == 0 {
            return;
        }
        state.has_samples |= !stored.is_empty();
        let block = Block {
            gpu_id: self.agent.node.gpu_id,
            gfx: self.agent.gfx,
            method: self.plan.method,
            interval: self.plan.interval,
            lost,
            invalid,
            samples: &stored,
        };
        self.recorder.save_samples(&self.agent, &block);
    }
}

fn valid_pc(sample: &RawSample, method: Method, layout: &Layout) -> Option<u64> {
    match method {
        Method::HostTrap => Some(sample.pc),
        Method::Stochastic => Some(layout.snapshot(sample)?.pc),
    }
}

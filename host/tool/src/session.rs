//! The state that lasts from the runtime's start to its end.
#![allow(unsafe_code)]

use crate::code::Code;
use crate::monitor::GpuMonitor;
use crate::queue::{InterceptedQueue, RuntimeQueue};
use crate::sampler::{QueueInfo, Sampler};
use crate::{injector, lock, roctx};
use std::collections::BTreeMap;
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use wavetap_core::GpuAddress;
use wavetap_host::device::DeviceError;
use wavetap_hsa::{Gpu, Inspector, OwnQueueAllocator, Runtime, sys};
use wavetap_record::inside::{Recorder, SamplingPlan, Setup, Trouble};

pub(crate) struct Session {
    pub(crate) recorder: &'static Recorder,
    runtime: Runtime,
    inspector: Inspector,
    /// The runtime's own function, which ROCm 6.0 lacks.
    queue_info: Option<QueueInfo>,
    gpus: Vec<GpuSlot>,
    /// By the address of the runtime's queue.
    queues: Mutex<BTreeMap<usize, Arc<InterceptedQueue>>>,
    /// The launcher has been told that the results are complete.
    is_finished: AtomicBool,
    /// The runtime has shut down.
    has_ended: AtomicBool,
}

/// A GPU. It gets a monitor, with its buffers, when the program first makes a queue on it.
struct GpuSlot {
    gpu: Gpu,
    code: Arc<Mutex<Code>>,
    monitor: OnceLock<Option<Arc<GpuMonitor>>>,
    sampler: OnceLock<Arc<Sampler>>,
}

impl Session {
    /// A session in which launches count on from those of `earlier`, if the program has run the runtime before.
    pub(crate) fn new(
        runtime: Runtime,
        recorder: &'static Recorder,
        queue_info: Option<QueueInfo>,
        earlier: Option<&Self>,
    ) -> Result<Self, DeviceError> {
        let earlier_gpus = earlier.map_or(&[][..], |session| &session.gpus);
        let mut gpus = Vec::new();
        for gpu in runtime.gpus(recorder.system())? {
            let before = earlier_gpus
                .iter()
                .find(|slot| slot.gpu.agent() == gpu.agent());
            let code = before.map(|slot| slot.code.clone()).unwrap_or_default();
            lock(&code).remove_all();
            gpus.push(GpuSlot {
                gpu,
                code,
                monitor: OnceLock::new(),
                sampler: OnceLock::new(),
            });
        }
        Ok(Self {
            recorder,
            inspector: Inspector::new(&runtime)?,
            queue_info,
            runtime,
            gpus,
            queues: Mutex::default(),
            is_finished: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        })
    }

    fn slot(&self, agent: sys::Agent) -> Option<&GpuSlot> {
        self.gpus.iter().find(|slot| slot.gpu.handle() == agent)
    }

    /// The monitor of `agent`, if that GPU is profiled.
    pub(crate) fn monitor(&self, agent: sys::Agent) -> Option<Arc<GpuMonitor>> {
        if self.is_finished.load(Ordering::Acquire) {
            return None;
        }
        let slot = self.slot(agent)?;
        let start = || {
            let mut setup = self.recorder.setup(slot.gpu.agent())?;
            let mut started = self.start_monitor(slot, &setup);
            // A program may leave no memory for a trace's buffer, and times need none.
            if let (Err(why), true) = (&started, self.recorder.is_automatic()) {
                self.recorder.notice(Trouble::OnlyTimed(why.to_string()));
                setup.groups.clear();
                setup.trace = None;
                started = self.start_monitor(slot, &setup);
            }
            if let Err(why) = &started {
                let gfx = slot.gpu.agent().gfx;
                let cause = why.to_string();
                self.recorder.notice(Trouble::GpuUnavailable { gfx, cause });
            }
            started.ok()
        };
        slot.monitor.get_or_init(start).clone()
    }

    fn start_monitor(
        &self,
        slot: &GpuSlot,
        setup: &Setup,
    ) -> Result<Arc<GpuMonitor>, Box<dyn Error>> {
        let agent = slot.gpu.agent();
        tracing::info!(
            gpu = agent.node.gpu_id,
            gfx = %agent.gfx,
            topology = ?agent.topology(),
            counter_groups = setup.groups.len(),
            traces = setup.trace.is_some(),
            "profiling a GPU"
        );
        let allocator = OwnQueueAllocator::new(&slot.gpu, agent.gpu(self.recorder.families())?);
        let (mut injector, results) =
            injector::prepare(self.recorder, agent, setup, Arc::new(allocator))?;
        let sampler = setup
            .sampling
            .and_then(|plan| self.start_sampler(slot, plan));
        if let Some(sampler) = &sampler {
            injector.set_ring_slots(sampler.slots);
        }
        let monitor = GpuMonitor::start(
            self.recorder,
            &self.runtime,
            &slot.gpu,
            slot.code.clone(),
            injector,
            results,
        )?;
        if let Some(sampler) = sampler {
            slot.sampler
                .get_or_init(|| sampler)
                .watch(monitor.clone())?;
        }
        Ok(monitor)
    }

    /// A GPU that cannot be sampled is still timed and traced.
    fn start_sampler(&self, slot: &GpuSlot, plan: SamplingPlan) -> Option<Arc<Sampler>> {
        let start = || -> Result<_, Box<dyn Error>> {
            let queue_info = self
                .queue_info
                .ok_or("its runtime is from before ROCm 7.0")?;
            let code = slot.code.clone();
            Ok(Sampler::start(
                self.recorder,
                &self.runtime,
                &slot.gpu,
                plan,
                code,
                queue_info,
            )?)
        };
        match start() {
            Ok(sampler) => Some(sampler),
            Err(why) => {
                let gfx = slot.gpu.agent().gfx;
                self.recorder
                    .notice(Trouble::NotSampled(gfx, why.to_string()));
                None
            }
        }
    }

    pub(crate) fn attach(
        &self,
        monitor: &Arc<GpuMonitor>,
        queue: RuntimeQueue,
    ) -> Option<Arc<InterceptedQueue>> {
        roctx::find_libraries();
        let address = queue.address();
        match monitor.attach(queue) {
            Ok(queue) => {
                lock(&self.queues).insert(address, queue.clone());
                Some(queue)
            }
            Err(why) => {
                self.recorder
                    .notice(Trouble::QueueUnavailable(why.to_string()));
                None
            }
        }
    }

    /// The queue at `address`, if it is intercepted.
    pub(crate) fn queue(&self, address: usize) -> Option<Arc<InterceptedQueue>> {
        lock(&self.queues).get(&address).cloned()
    }

    pub(crate) fn watch_cooperative(&self, agent: sys::Agent, queue: RuntimeQueue) {
        if let Some(monitor) = self.monitor(agent) {
            self.recorder.notice(Trouble::CooperativeLaunches);
            monitor.watch_cooperative(queue);
        }
    }

    /// Lets go of a queue that is about to be destroyed, once its dispatches are saved.
    pub(crate) fn release(&self, address: usize) -> Option<Arc<InterceptedQueue>> {
        for monitor in self.monitors() {
            monitor.forget_cooperative(address);
        }
        let queue = lock(&self.queues).remove(&address)?;
        queue.release();
        Some(queue)
    }

    /// # Safety
    /// `executable` has just been frozen, and the program's call to freeze it has not returned.
    pub(crate) unsafe fn note_code(&self, executable: sys::Executable) {
        roctx::find_libraries();
        // SAFETY: the caller's promise.
        if let Err(why) = unsafe { self.add_code(executable) } {
            self.recorder
                .notice(Trouble::CodeNotInspected(why.to_string()));
        }
    }

    /// # Safety
    /// As for [`note_code`](Self::note_code).
    unsafe fn add_code(&self, executable: sys::Executable) -> Result<(), DeviceError> {
        // SAFETY: until its call to freeze returns, the program keeps the memory that it loaded from.
        let objects = unsafe { self.inspector.code_objects(executable) }?;
        // SAFETY: the caller's promise.
        let kernels = unsafe { self.inspector.kernels(executable) }?;
        for object in objects {
            let Some(slot) = self.slot(object.agent) else {
                continue;
            };
            let identity = self.recorder.note_code_object(slot.gpu.agent(), object.elf);
            let base = GpuAddress(object.load_delta);
            tracing::debug!(id = identity.id, %base, bytes = object.load_bytes, "a code object was loaded");
            lock(&slot.code).add_object(executable, identity, base, object.load_bytes);
        }
        for kernel in kernels {
            let Some(slot) = self.slot(kernel.agent) else {
                continue;
            };
            let id = self.recorder.kernels.next();
            let descriptor = kernel.descriptor.unwrap_or_default();
            lock(&slot.code).add_kernel(
                executable,
                GpuAddress(kernel.object),
                id,
                &kernel.name,
                descriptor,
            );
        }
        Ok(())
    }

    pub(crate) fn forget_code(&self, executable: sys::Executable) {
        for slot in &self.gpus {
            let has_code = lock(&slot.code).objects_of(executable).next().is_some();
            if let Some(sampler) = slot.sampler.get().filter(|_| has_code) {
                sampler.save();
            }
            lock(&slot.code).remove(executable);
        }
    }

    fn monitors(&self) -> impl Iterator<Item = &Arc<GpuMonitor>> {
        self.gpus
            .iter()
            .filter_map(|slot| slot.monitor.get()?.as_ref())
    }

    /// Saves the times of the kernels that have ended.
    pub(crate) fn collect_times(&self) {
        if !self.has_ended.load(Ordering::Acquire) {
            for monitor in self.monitors() {
                monitor.collect_times();
            }
        }
    }

    /// The program is exiting. This may come before or after [`end`](Self::end).
    pub(crate) fn finish(&self) {
        self.close(false);
    }

    /// The runtime is shutting down, and must not be called afterwards.
    pub(crate) fn end(&self) {
        self.close(true);
        // The runtime frees all signals but stops no queue, and our last barriers may still be on one.
        for queue in std::mem::take(&mut *lock(&self.queues)).into_values() {
            queue.flush(&self.runtime);
            queue.detach();
        }
        self.has_ended.store(true, Ordering::Release);
        self.runtime.retire();
    }

    fn close(&self, for_good: bool) {
        if self.has_ended.load(Ordering::Acquire) {
            return;
        }
        for monitor in self.monitors() {
            monitor.close(for_good);
        }
        for sampler in self.gpus.iter().filter_map(|slot| slot.sampler.get()) {
            sampler.close();
        }
        if !self.is_finished.swap(true, Ordering::AcqRel) {
            let mut launches = Vec::new();
            for slot in &self.gpus {
                launches.extend(lock(&slot.code).launches());
            }
            self.recorder.finish(&launches);
        }
    }
}

//! The engine behind the [`Device`] trait, with memory and a queue of its own.

use crate::memory::{mapped, store};
use crate::{Engine, Fault, Heap, Memory, Model, Queue, SetupError, Work, loader};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wavetap_core::GpuAddress;
use wavetap_core::aql::AqlPacket;
use wavetap_host::agent::Agent;

use wavetap_host::device::{
    Allocator, Buffer, Device, DeviceError, KernelTime, LoadedCode, Purpose,
};
use wavetap_host::{Families, Gfx};

/// A simulated GPU that collectors can use in place of a real one.
///
/// A hang is reported at once as a timeout. As on hardware, the hung packet and those behind it stay in the queue: they
/// run before the next packets if the trouble has ended by then. A fault drops the rest of its batch.
#[derive(Debug)]
pub struct Simulator {
    model: Arc<Model>,
    heap: Arc<Mutex<Heap>>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    engine: Engine,
    queue: Queue,
    pending: VecDeque<AqlPacket>,
    code_objects: u64,
    last_work: Option<Arc<Work>>,
}

struct Allocation {
    heap: Arc<Mutex<Heap>>,
    address: GpuAddress,
    bytes: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Simulator {
    /// A GPU that has just been powered up.
    pub fn new(model: Model) -> Self {
        let model = Arc::new(model);
        let engine = Engine::new(model.clone());
        let queue = Queue::default();
        let pending = VecDeque::new();
        let state = State {
            engine,
            queue,
            pending,
            code_objects: 0,
            last_work: None,
        };
        Self {
            model,
            heap: Arc::default(),
            state: state.into(),
        }
    }

    /// A usual product of the target `gfx`.
    pub fn typical(families: &Families, gfx: Gfx) -> Result<Self, SetupError> {
        Ok(Self::new(Model::new(
            families,
            &Agent::typical(families, gfx)?,
        )?))
    }

    /// The model of the simulated GPU.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Lends its engine, to inject trouble, set loop trips or ask whether it is collecting.
    pub fn with_engine<T>(&self, use_it: impl FnOnce(&mut Engine) -> T) -> T {
        use_it(&mut lock(&self.state).engine)
    }

    /// The work of the latest kernel, for [`Model::expected`].
    pub fn last_work(&self) -> Option<Arc<Work>> {
        lock(&self.state).last_work.clone()
    }

    /// How many buffers and code objects are in its memory.
    pub fn allocations(&self) -> usize {
        lock(&self.heap).region_count()
    }
}

impl Allocator for Simulator {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        let address = lock(&self.heap)
            .allocate(purpose, bytes as u64)
            .ok_or(DeviceError::OutOfMemory { bytes })?;
        Ok(Box::new(Allocation {
            heap: self.heap.clone(),
            address,
            bytes,
        }))
    }
}

impl Device for Simulator {
    fn agent(&self) -> &Agent {
        self.model.agent()
    }

    fn load(&self, code_object: &[u8]) -> Result<LoadedCode, DeviceError> {
        let mut state = lock(&self.state);
        let code = loader::load(
            &self.model,
            &mut lock(&self.heap),
            code_object,
            state.code_objects + 1,
        )?;
        state.code_objects = code.id;
        Ok(code)
    }

    fn run(
        &self,
        packets: &[AqlPacket],
        timeout: Duration,
    ) -> Result<Vec<KernelTime>, DeviceError> {
        let State {
            engine,
            queue,
            pending,
            last_work,
            ..
        } = &mut *lock(&self.state);
        let mut heap = lock(&self.heap);
        let mut times = Vec::new();
        pending.extend(packets);
        while let Some(packet) = pending.front() {
            match engine.execute(queue, packet.dwords(), &mut *heap) {
                Ok(Some(ran)) => {
                    times.extend((pending.len() <= packets.len()).then_some(ran.time));
                    *last_work = Some(ran.work);
                }
                Ok(None) => {}
                Err(Fault::Hang) => return Err(DeviceError::Timeout(timeout)),
                Err(fault) => {
                    pending.clear();
                    return Err(fault.into());
                }
            }
            pending.pop_front();
        }
        Ok(times)
    }
}

impl Buffer for Allocation {
    fn address(&self) -> GpuAddress {
        self.address
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn read(&self, offset: usize, out: &mut [u8]) -> Result<(), DeviceError> {
        DeviceError::check_bounds(offset, out.len(), self.bytes)?;
        let address = self.address.offset(offset as u64);
        Ok(mapped(
            lock(&self.heap).read(address, out),
            address,
            out.len(),
        )?)
    }

    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError> {
        DeviceError::check_bounds(offset, data.len(), self.bytes)?;
        Ok(store(
            &mut *lock(&self.heap),
            self.address.offset(offset as u64),
            data,
        )?)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        lock(&self.heap).unmap(self.address);
    }
}

//! A real GPU behind the [`Device`] trait.
#![allow(unsafe_code)]

use crate::executable::Executable;
use crate::queue::Queue;
use crate::{Gpu, Inspector, KernelSymbol, Runtime, Signal, check_performance_level};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use wavetap_core::GpuAddress;
use wavetap_core::aql::{AqlPacket, Barrier};
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent};
use wavetap_host::collect::enable_counting;
use wavetap_host::device::{
    Allocator, Buffer, Device, DeviceError, KernelTime, LoadedCode, LoadedKernel, Purpose,
};

/// How often a wait looks whether the runtime has stopped the queue, after which no signal would ever come.
const FAULT_CHECK: Duration = Duration::from_millis(100);
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);

/// A GPU with a queue of its own, reached through the HSA runtime.
///
/// ```no_run
/// use wavetap_host::{Families, device::Device};
///
/// let device = wavetap_hsa::HsaDevice::open(&Families::linked(), None)?;
/// println!("{} is ready", device.agent().gfx);
/// # Ok::<(), wavetap_host::device::DeviceError>(())
/// ```
#[derive(Debug)]
pub struct HsaDevice {
    gpu: Gpu,
    /// Only `None` while it is dropped.
    state: Mutex<Option<State>>,
}

#[derive(Debug)]
struct State {
    queue: Queue,
    executables: Vec<Executable>,
    idle_signals: Vec<Signal>,
    /// The signals of packets that did not finish in time, and may still.
    busy_signals: Vec<Signal>,
}

impl HsaDevice {
    /// Opens the GPU with `index` in `wavetap agents`, or the first that is ready to be profiled.
    ///
    /// A missing driver, runtime or permission, or a performance level that gates the counters, is
    /// [`DeviceError::Unavailable`], with the remedy.
    pub fn open(families: &Families, index: Option<usize>) -> Result<Self, DeviceError> {
        let unavailable = |why: &dyn std::fmt::Display| DeviceError::Unavailable(why.to_string());
        let system = agent::discover(families).map_err(|why| unavailable(&why))?;
        let wanted = index.map(|index| system.agents.get(index));
        let mut gpus = Runtime::open()?.gpus(&system)?;
        gpus.retain(|gpu| wanted.is_none_or(|wanted| wanted == Some(gpu.agent())));
        let mut first_obstacle = None;
        for gpu in gpus {
            let served = families
                .get(gpu.agent().gfx)
                .map_err(|why| unavailable(&why));
            match served
                .and_then(|_| check_performance_level(gpu.agent()).map_err(|why| unavailable(&why)))
            {
                Ok(()) => return Self::new(families, gpu),
                Err(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            }
        }
        let which = index.map(|index| format!(" {index}")).unwrap_or_default();
        let none = format!("the HSA runtime shows no GPU{which}");
        Err(first_obstacle.unwrap_or(DeviceError::Unavailable(none)))
    }

    /// Makes a queue on `gpu`, whatever its performance level.
    pub fn new(families: &Families, gpu: Gpu) -> Result<Self, DeviceError> {
        let (executables, idle_signals, busy_signals) = Default::default();
        let state = State {
            queue: Queue::new(&gpu)?,
            executables,
            idle_signals,
            busy_signals,
        };
        let device = Self {
            gpu,
            state: Mutex::new(Some(state)),
        };
        let tables = device
            .agent()
            .gpu(families)
            .map_err(|why| DeviceError::Unavailable(why.to_string()))?;
        let (commands, enable) = enable_counting(&device, &tables)
            .map_err(|why| DeviceError::Runtime(why.to_string()))?;
        match device.run(&[enable], SETUP_TIMEOUT) {
            Ok(_) => Ok(device),
            Err(cause) => {
                std::mem::forget(commands);
                Err(cause)
            }
        }
    }

    /// The GPU that its queue is on.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn state(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Allocator for HsaDevice {
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError> {
        self.gpu.allocate(purpose, bytes)
    }
}

impl Device for HsaDevice {
    fn agent(&self) -> &Agent {
        self.gpu.agent()
    }

    fn load(&self, code_object: &[u8]) -> Result<LoadedCode, DeviceError> {
        let bad_code = |why: DeviceError| DeviceError::BadCode(why.to_string());
        if !code_object.starts_with(b"\x7fELF") {
            return Err(DeviceError::BadCode("it is not an ELF file".into()));
        }
        let executable = Executable::load(&self.gpu, code_object).map_err(bad_code)?;
        let inspector = Inspector::new(&self.gpu.runtime)?;
        // SAFETY: the executable is frozen, and neither result is used after it is gone.
        let (kernels, loaded) = unsafe {
            (
                inspector.kernels(executable.handle)?,
                inspector.code_objects(executable.handle)?,
            )
        };
        let loaded = loaded.first().ok_or(DeviceError::BadCode(
            "the runtime loaded nothing of it".into(),
        ))?;
        let kernel = |symbol: &KernelSymbol| {
            let descriptor = symbol.descriptor.unwrap_or_default();
            LoadedKernel::new(
                &symbol.name,
                GpuAddress(symbol.object),
                descriptor.lds_bytes,
                descriptor.scratch_bytes,
            )
        };
        let mut state = self.state();
        let executables = &mut state.as_mut().expect("the device is alive").executables;
        executables.push(executable);
        let kernels = kernels.iter().map(kernel).collect();
        Ok(LoadedCode::new(
            executables.len() as u64,
            GpuAddress(loaded.load_delta),
            loaded.load_bytes,
            kernels,
        ))
    }

    fn run(
        &self,
        packets: &[AqlPacket],
        timeout: Duration,
    ) -> Result<Vec<KernelTime>, DeviceError> {
        self.state()
            .as_mut()
            .expect("the device is alive")
            .run(&self.gpu, packets, timeout)
    }
}

impl State {
    fn run(
        &mut self,
        gpu: &Gpu,
        packets: &[AqlPacket],
        timeout: Duration,
    ) -> Result<Vec<KernelTime>, DeviceError> {
        const FOR_EVER: Duration = Duration::from_secs(1 << 32);
        let deadline = Instant::now() + timeout.min(FOR_EVER);
        let first = self.busy_signals.len();
        // The closing barrier's fence is what makes the results visible to the host.
        let closing = AqlPacket::from(Barrier::all_of([])).fenced();
        for (position, mut packet) in packets.iter().copied().chain([closing]).enumerate() {
            if packet.launch().is_some() || position == packets.len() {
                let signal = self
                    .idle_signals
                    .pop()
                    .map_or_else(|| Signal::new(&gpu.runtime, 1), Ok)?;
                signal.store(1);
                packet.completion_signal = signal.handle();
                self.busy_signals.push(signal);
            }
            if !self.queue.publish(&packet, deadline) {
                return self.queue.check().and(Err(DeviceError::Timeout(timeout)));
            }
        }
        let (done, kernels) = self.busy_signals[first..]
            .split_last()
            .expect("the closing barrier has a signal");
        while !done.wait_until_complete(deadline.min(Instant::now() + FAULT_CHECK)) {
            self.queue.check()?;
            if Instant::now() >= deadline {
                return Err(DeviceError::Timeout(timeout));
            }
        }
        let times = kernels
            .iter()
            .map(|signal| signal.dispatch_time(gpu))
            .collect();
        self.idle_signals.append(&mut self.busy_signals);
        times
    }
}

impl Drop for HsaDevice {
    /// Code and signals that a hung packet may still use are left to the end of the process.
    fn drop(&mut self) {
        if let Some(hung) = self
            .state()
            .take()
            .filter(|state| !state.busy_signals.is_empty())
        {
            std::mem::forget(hung);
        }
    }
}

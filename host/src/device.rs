//! The collectors' interface to a GPU, real or simulated: memory, loaded code and a queue.
//!
//! A tool that puts its packets into another program's queue has memory but no queue of its own, so [`Allocator`] stands apart
//! from [`Device`].

use crate::agent::Agent;
use crate::diagnostic::Diagnostic;
use std::time::Duration;
use wavetap_core::GpuAddress;
use wavetap_core::aql::AqlPacket;

/// The use of a buffer, which decides the pool that it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// PM4 commands: coherent host memory that the GPU may execute.
    Commands,
    /// Counter values and kernel arguments: uncached host memory.
    Results,
    /// Data that the GPU and the host both touch, such as a trace's status: coherent host memory.
    Shared,
    /// Trace tokens: the GPU's own memory, which the host reads only by copying.
    Trace,
}

/// Memory that the GPU can reach. Dropping it frees it, so one that the GPU may still use must be leaked.
pub trait Buffer: Send + Sync {
    /// The buffer's address on the GPU: a multiple of 4096.
    fn address(&self) -> GpuAddress;

    /// The buffer's size, as it was asked for.
    fn bytes(&self) -> usize;

    /// Fills `out` from `offset` on. Passing the end is [`DeviceError::OutOfBounds`].
    fn read(&self, offset: usize, out: &mut [u8]) -> Result<(), DeviceError>;

    /// Stores `data` from `offset` on. Passing the end is [`DeviceError::OutOfBounds`].
    fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), DeviceError>;
}

/// Gives out memory that one GPU can reach.
pub trait Allocator: Send + Sync {
    /// A buffer that shares no page with another. It is zeroed, unless it is for a [`Purpose::Trace`].
    fn allocate(&self, purpose: Purpose, bytes: usize) -> Result<Box<dyn Buffer>, DeviceError>;
}

/// A GPU with a queue of its own, on which waves count.
pub trait Device: Allocator {
    /// The kernel driver's description of the GPU.
    fn agent(&self) -> &Agent;

    /// Loads a code object (an ELF file), which stays loaded as long as the device lasts.
    fn load(&self, code_object: &[u8]) -> Result<LoadedCode, DeviceError>;

    /// Runs `packets` in order, and returns once all that they wrote is visible to the host.
    ///
    /// The packets come with their headers and without completion signals: the device adds the signals, and the
    /// closing barrier that it waits on. The result has an entry for each kernel dispatch among them.
    /// After a [`DeviceError::Timeout`] the packets may still be running.
    fn run(&self, packets: &[AqlPacket], timeout: Duration)
    -> Result<Vec<KernelTime>, DeviceError>;
}

/// A kernel's start and end, in nanoseconds of the system's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelTime {
    /// The kernel's start.
    pub start_ns: u64,
    /// The kernel's end.
    pub end_ns: u64,
}

impl KernelTime {
    /// A run from `start_ns` to `end_ns`.
    pub const fn new(start_ns: u64, end_ns: u64) -> Self {
        Self { start_ns, end_ns }
    }
}

/// A code object in a device's memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedCode {
    /// The code object's number in a trace's markers and in a capture's file names, from 1.
    pub id: u64,
    /// The GPU address of ELF address 0.
    pub base: GpuAddress,
    /// How far it reaches from there.
    pub bytes: u64,
    /// The code object's kernels.
    pub kernels: Vec<LoadedKernel>,
}

impl LoadedCode {
    /// The `id`th code object of a device.
    pub fn new(id: u64, base: GpuAddress, bytes: u64, kernels: Vec<LoadedKernel>) -> Self {
        Self {
            id,
            base,
            bytes,
            kernels,
        }
    }

    /// The kernel whose symbol is `name`.
    pub fn kernel(&self, name: &str) -> Result<&LoadedKernel, DeviceError> {
        self.kernels
            .iter()
            .find(|kernel| kernel.name == name)
            .ok_or_else(|| {
                let names: Vec<_> = self
                    .kernels
                    .iter()
                    .map(|kernel| kernel.name.as_str())
                    .collect();
                DeviceError::BadCode(format!("it has no kernel {name:?}, only {names:?}"))
            })
    }
}

/// A kernel that is ready to be dispatched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedKernel {
    /// The kernel's symbol, mangled, without `.kd`.
    pub name: String,
    /// The kernel's descriptor: the kernel object of a dispatch packet.
    pub descriptor: GpuAddress,
    /// The local data share that each workgroup needs.
    pub lds_bytes: u32,
    /// The scratch memory that each work-item needs.
    pub scratch_bytes: u32,
}

impl LoadedKernel {
    /// The kernel whose descriptor has the symbol `symbol`.
    pub fn new(symbol: &str, descriptor: GpuAddress, lds_bytes: u32, scratch_bytes: u32) -> Self {
        Self {
            name: symbol.strip_suffix(".kd").unwrap_or(symbol).to_owned(),
            descriptor,
            lds_bytes,
            scratch_bytes,
        }
    }
}

/// The reason that a device did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// There is no GPU, runtime or permission. The text says which, and what to do.
    #[error("{0}")]
    Unavailable(String),
    /// A pool has no room.
    #[error("the GPU has no room for a buffer of {bytes} bytes; ask for a smaller one")]
    OutOfMemory {
        /// The size that was asked for.
        bytes: usize,
    },
    /// An access passes the end of a buffer.
    #[error("{length} bytes at offset {offset} pass the end of a buffer of {bytes} bytes")]
    OutOfBounds {
        /// The offset at which the access begins.
        offset: usize,
        /// How long it is.
        length: usize,
        /// The size of the buffer.
        bytes: usize,
    },
    /// A code object is malformed, is for another GPU, or lacks a kernel.
    #[error("cannot use the code object: {0}")]
    BadCode(String),
    /// The packets did not complete in time.
    #[error("the GPU did not finish within {0:?}: it hangs, or the kernel needs a longer timeout")]
    Timeout(Duration),
    /// The GPU refused a packet or touched memory that it may not.
    #[error("the GPU faulted: {0}")]
    Fault(String),
    /// A call into the runtime failed.
    #[error("{0}")]
    Runtime(String),
}

impl Diagnostic for DeviceError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unavailable(_) => "device_unavailable",
            Self::OutOfMemory { .. } => "device_out_of_memory",
            Self::OutOfBounds { .. } => "buffer_out_of_bounds",
            Self::BadCode(_) => "code_not_loadable",
            Self::Timeout(_) => "device_timeout",
            Self::Fault(_) => "device_fault",
            Self::Runtime(_) => "runtime_failed",
        }
    }
}

impl DeviceError {
    /// The range of `length` bytes at `offset`, if a buffer of `bytes` holds it.
    pub fn check_bounds(
        offset: usize,
        length: usize,
        bytes: usize,
    ) -> Result<std::ops::Range<usize>, Self> {
        let end = offset.checked_add(length).filter(|&end| end <= bytes);
        end.map(|end| offset..end).ok_or(Self::OutOfBounds {
            offset,
            length,
            bytes,
        })
    }
}

//! Collects counters and thread traces on a [`Device`].
//!
//! Each collector has two halves:
//!
//! | | Builds the packets and reads the results | Submits, waits, and always stops |
//! |---|---|---|
//! | Counters | [`CounterPackets`] | [`CounterCollector`] |
//! | Trace | [`TracePackets`] | [`TraceCollector`] |
//!
//! The first half needs only an [`Allocator`], so a tool can put its packets into another program's queue. The second
//! stops what it started after an error and when it is dropped. If the GPU does not confirm that, the buffers are
//! leaked, since it may still write to them.

mod counters;
mod session;
mod trace;
mod workload;

pub use counters::{Counted, CounterCollector, CounterPackets, enable_counting, measure_plan};
pub use trace::{Announcement, EngineData, EngineWarning, TraceCollector, TracePackets, Traced};
pub use workload::Workload;

#[cfg(doc)]
use crate::device::Device;
use crate::device::{Allocator, Buffer, DeviceError, Purpose};
use crate::diagnostic::Diagnostic;
use std::time::Duration;
use wavetap_core::{BuildError, GpuAddress};

/// How long a collector waits for the GPU, unless it is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The reason that nothing was collected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CollectError {
    /// The request does not fit the GPU.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The device failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// Results were asked of a collector that is not running.
    #[error("the collector is not running; start it first")]
    NotStarted,
}

impl Diagnostic for CollectError {
    fn code(&self) -> &'static str {
        match self {
            Self::Build(_) => "packets_refused",
            Self::Device(cause) => cause.code(),
            Self::NotStarted => "collector_not_started",
        }
    }
}

/// A buffer of `dwords` commands, which `build` writes for the address that it is given.
fn command_buffer<T>(
    allocator: &dyn Allocator,
    dwords: usize,
    build: impl FnOnce(&mut [u32], GpuAddress) -> Result<T, BuildError>,
) -> Result<(Box<dyn Buffer>, T), CollectError> {
    let mut buffer = allocator.allocate(Purpose::Commands, 4 * dwords)?;
    let mut commands = vec![0; dwords];
    let built = build(&mut commands, buffer.address())?;
    buffer.write(0, bytemuck::cast_slice(&commands))?;
    Ok((buffer, built))
}

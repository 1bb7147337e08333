//! Counters: one pass at a time, or a whole plan.

use super::session::Session;
use super::{CollectError, command_buffer};
use crate::counters::{Plan, Results};
use crate::device::{Allocator, Buffer, Device, DeviceError, KernelTime, Purpose};
use std::time::Duration;
use wavetap_core::aql::AqlPacket;
use wavetap_core::counters::{Commands, Layout, Request, enable};
use wavetap_core::topology::Gpu;

/// The packets of one pass of counters, with their commands and output in the GPU's reach.
///
/// They serve one measurement at a time, and any number in turn with nothing to rebuild or clear. Keep a set for each
/// dispatch in flight. They must outlive the packets' execution. All have the barrier bit and system-wide fences.
pub struct CounterPackets {
    commands: Commands,
    output: Box<dyn Buffer>,
    output_bytes: usize,
    _streams: Box<dyn Buffer>,
}

impl CounterPackets {
    /// Allocates and fills the buffers of `layout`.
    pub fn new(allocator: &dyn Allocator, layout: &Layout<'_>) -> Result<Self, CollectError> {
        let _span = tracing::debug_span!("build_counter_packets").entered();
        let sizes = layout.sizes()?;
        tracing::debug!(
            sizes.start,
            sizes.read,
            sizes.stop,
            sizes.output_bytes,
            "laid out"
        );
        // A request may have no cells, and a pool gives no empty buffers.
        let output = allocator.allocate(Purpose::Results, sizes.output_bytes.max(1))?;
        let (streams, commands) = command_buffer(allocator, sizes.commands, |dwords, at| {
            layout.build(dwords, at, output.address())
        })?;
        Ok(Self {
            commands,
            output,
            output_bytes: sizes.output_bytes,
            _streams: streams,
        })
    }

    /// Zeroes and starts the counters, and lets the queue's waves count.
    pub fn start(&self) -> AqlPacket {
        self.commands.start.fenced()
    }

    /// Copies the counts to the output. It goes before [`stop`](Self::stop).
    pub fn read(&self) -> AqlPacket {
        self.commands.read.fenced()
    }

    /// Stops the counters.
    pub fn stop(&self) -> AqlPacket {
        self.commands.stop.fenced()
    }

    /// Replaces `output` with that of the latest completed [`read`](Self::read), for [`Layout::results`].
    pub fn fetch(&self, output: &mut Vec<u8>) -> Result<(), DeviceError> {
        output.resize(self.output_bytes, 0);
        self.output.read(0, output)
    }
}

/// The packet that lets the waves of a queue count, after the buffer that must outlive its execution.
pub fn enable_counting(
    allocator: &dyn Allocator,
    gpu: &Gpu<'_>,
) -> Result<(Box<dyn Buffer>, AqlPacket), CollectError> {
    const DWORDS: usize = 64;
    command_buffer(allocator, DWORDS, |dwords, at| {
        Ok(AqlPacket::pm4(gpu.chip(), at, enable(gpu, dwords)?)?.fenced())
    })
}

/// The results of one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counted {
    /// The output buffer, for [`Layout::results`].
    pub output: Vec<u8>,
    /// The start and end of each kernel.
    pub kernels: Vec<KernelTime>,
}

/// Runs one pass of counters on a device's own queue, around kernels or device-wide.
///
/// A GPU has one set of counters, so run one collector at a time.
pub struct CounterCollector<'a> {
    session: Session<'a, CounterPackets>,
}

impl<'a> CounterCollector<'a> {
    /// A collector of `layout` that has not started.
    pub fn new(device: &'a dyn Device, layout: &Layout<'_>) -> Result<Self, CollectError> {
        let packets = CounterPackets::new(device, layout)?;
        let stop = packets.stop();
        Ok(Self {
            session: Session::new(device, packets, stop),
        })
    }

    /// Sets the limit on each wait, in place of [`DEFAULT_TIMEOUT`](super::DEFAULT_TIMEOUT).
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.session.timeout = timeout;
        self
    }

    /// Counts from zero around `work`, in one submission, and leaves the counters stopped.
    pub fn measure(&mut self, work: &[AqlPacket]) -> Result<Counted, CollectError> {
        let _span = tracing::info_span!("count").entered();
        let start = self.session.buffers().start();
        let read = self.session.buffers().read();
        let kernels = self.session.run_and_stop(&[&[start], work, &[read]])?;
        Ok(Counted {
            output: self.fetch()?,
            kernels,
        })
    }

    /// Zeroes the counters and leaves them running.
    pub fn start(&mut self) -> Result<(), CollectError> {
        let _span = tracing::info_span!("start_counters").entered();
        self.session.run(&[self.session.buffers().start()])?;
        Ok(())
    }

    /// The output buffer, with the counts since [`start`](Self::start).
    ///
    /// Reading freezes the blocks whose slots share a result register.
    pub fn read(&mut self) -> Result<Vec<u8>, CollectError> {
        let _span = tracing::debug_span!("read_counters").entered();
        self.session.check_running()?;
        self.session.run(&[self.session.buffers().read()])?;
        self.fetch()
    }

    /// Stops the counters, if they run. A drop does the same, but cannot report a failure.
    pub fn stop(&mut self) -> Result<(), CollectError> {
        let _span = tracing::info_span!("stop_counters").entered();
        Ok(self.session.stop()?)
    }

    fn fetch(&self) -> Result<Vec<u8>, CollectError> {
        let mut output = Vec::new();
        self.session.buffers().fetch(&mut output)?;
        Ok(output)
    }
}

/// Runs `work` once for each pass of `plan`, and gives the values with the kernels' times in the last pass.
///
/// `gpu` is that of the device's [agent](crate::agent::Agent::gpu).
pub fn measure_plan(
    device: &dyn Device,
    gpu: &Gpu<'_>,
    plan: &Plan,
    work: &[AqlPacket],
) -> Result<(Results, Vec<KernelTime>), CollectError> {
    let mut outputs = Vec::new();
    let mut kernels = Vec::new();
    for (number, pass) in (1..).zip(plan.passes()) {
        let _span = tracing::info_span!("pass", number).entered();
        let counted =
            CounterCollector::new(device, &Layout::new(gpu, &Request::new(pass.events()))?)?
                .measure(work)?;
        outputs.push(counted.output);
        kernels = counted.kernels;
    }
    Ok((plan.results(&outputs), kernels))
}

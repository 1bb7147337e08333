//! Thread traces into one buffer.

use super::session::Session;
use super::{CollectError, command_buffer};
use crate::device::{Allocator, Buffer, Device, KernelTime, LoadedCode, Purpose};
use crate::diagnostic::Diagnostic;
use std::time::Duration;
use wavetap_core::aql::AqlPacket;
use wavetap_core::topology::{Gpu, ShaderEngine};
use wavetap_core::trace_control::{Buffers, Commands, EngineTrace, Marker, Trace};

/// The packets of a thread trace, with their commands and buffers in the GPU's reach.
///
/// They serve one trace at a time, and must outlive the packets' execution. All have the barrier bit and system-wide
/// fences.
pub struct TracePackets {
    trace: Trace<'static>,
    commands: Commands,
    control: Box<dyn Buffer>,
    data: Box<dyn Buffer>,
    announced: Announcement,
    streams: Box<dyn Buffer>,
}

/// The commands that tell a trace where code objects lie. They must outlive their execution.
pub struct Announcement(Option<(Box<dyn Buffer>, AqlPacket)>);

impl Announcement {
    /// An announcement that the caller keeps, for a caller with several traces queued while code comes and goes.
    pub fn new<'c>(
        allocator: &dyn Allocator,
        gpu: &Gpu<'_>,
        code: impl IntoIterator<Item = &'c LoadedCode>,
    ) -> Result<Self, CollectError> {
        let mut stream = Vec::new();
        for code in code {
            let mut marker = [0; Trace::SHORT_STREAM_DWORDS];
            let dwords = Marker::load(code.id, code.base, code.bytes)
                .from_start(true)
                .write(gpu, &mut marker)?;
            stream.extend_from_slice(&marker[..dwords]);
        }
        if stream.is_empty() {
            return Ok(Self(None));
        }
        let fill = |dwords: &mut [u32], at| {
            dwords.copy_from_slice(&stream);
            AqlPacket::pm4(gpu.chip(), at, dwords.len())
        };
        let commands = command_buffer(allocator, stream.len(), fill)?;
        Ok(Self(Some(commands)))
    }

    /// The packet that follows a trace's start, unless there is no code to announce.
    pub fn packet(&self) -> Option<AqlPacket> {
        self.0.as_ref().map(|(_, packet)| packet.fenced())
    }
}

impl TracePackets {
    /// Allocates and fills the buffers of `trace`, which must ask for one data buffer.
    pub fn new(allocator: &dyn Allocator, trace: &Trace<'static>) -> Result<Self, CollectError> {
        let _span = tracing::debug_span!("build_trace_packets").entered();
        let sizes = trace.sizes()?;
        tracing::debug!(sizes.start, sizes.stop, sizes.buffer_bytes, "laid out");
        let control = allocator.allocate(Purpose::Shared, sizes.control_bytes)?;
        let data = allocator.allocate(
            Purpose::Trace,
            sizes.buffer_bytes.try_into().unwrap_or(usize::MAX),
        )?;
        let (streams, commands) = command_buffer(allocator, sizes.commands, |dwords, at| {
            trace.build(
                dwords,
                at,
                &Buffers::new(control.address(), &[data.address()]),
            )
        })?;
        Ok(Self {
            trace: trace.clone(),
            commands,
            control,
            data,
            announced: Announcement(None),
            streams,
        })
    }

    /// Sets the code objects that later traces announce. The GPU must be done with earlier [`start`](Self::start)s.
    pub fn announce<'c>(
        &mut self,
        allocator: &dyn Allocator,
        code: impl IntoIterator<Item = &'c LoadedCode>,
    ) -> Result<(), CollectError> {
        self.announced = Announcement::new(allocator, self.trace.gpu(), code)?;
        Ok(())
    }

    /// The trace that its packets start.
    pub fn trace(&self) -> &Trace<'static> {
        &self.trace
    }

    /// Makes its packets trace another compute unit or SIMD, even those that are already on a queue.
    ///
    /// The GPU must not be between a start and a stop of them.
    pub fn retarget(&mut self, target_cu: u32, simd_select: u32) -> Result<(), CollectError> {
        let mut settings = self.trace.settings().clone();
        if settings.target_cu == target_cu && settings.simd_select == simd_select {
            return Ok(());
        }
        settings.target_cu = target_cu;
        settings.simd_select = simd_select;
        let trace = Trace::new(self.trace.gpu(), &settings)?;
        let mut dwords = vec![0; self.streams.bytes() / 4];
        let data = [self.data.address()];
        let buffers = Buffers::new(self.control.address(), &data);
        let commands = trace.build(&mut dwords, self.streams.address(), &buffers)?;
        // The target is a field of a register that is written anyway, so the streams keep their places.
        assert_eq!(commands.start, self.commands.start);
        assert_eq!(commands.stop, self.commands.stop);
        self.streams.write(0, bytemuck::cast_slice(&dwords))?;
        self.trace = trace;
        Ok(())
    }

    /// Starts the trace, and then announces the code objects if there are any.
    pub fn start(&self) -> impl Iterator<Item = AqlPacket> + use<> {
        [self.bare_start()]
            .into_iter()
            .chain(self.announced.packet())
    }

    /// Starts the trace, for a caller that keeps its own [`Announcement`]s.
    pub fn bare_start(&self) -> AqlPacket {
        self.commands.start.fenced()
    }

    /// Stops the trace, and records how far each engine got.
    pub fn stop(&self) -> AqlPacket {
        self.commands.stop.fenced()
    }

    /// Copies out what each engine wrote before the latest completed [`stop`](Self::stop).
    pub fn fetch(&self) -> Result<Vec<EngineData>, CollectError> {
        let _span = tracing::debug_span!("fetch_trace").entered();
        let mut control = vec![0; self.control.bytes()];
        self.control.read(0, &mut control)?;
        let engines = self.trace.results(&control, self.data.address())?;
        engines.map(|status| self.fetch_engine(status)).collect()
    }

    fn fetch_engine(&self, mut status: EngineTrace) -> Result<EngineData, CollectError> {
        // The start is read apart, so that a blank buffer of any size costs no more than that.
        let offset = status.offset as usize;
        let mut start = vec![0; EngineTrace::PROBE_BYTES.min(status.bytes as usize)];
        self.data.read(offset, &mut start)?;
        status.discard_if_blank(&start);
        tracing::debug!(?status, "copying");

        let mut bytes = Vec::new();
        if let Some(header) = status.header {
            bytes.extend(header.to_le_bytes());
        }
        let length = bytes.len() + status.bytes as usize;
        if !status.blank {
            bytes.extend(&start);
        }
        let copied = bytes.len();
        if copied < length {
            bytes.resize(length, 0);
            self.data.read(offset + start.len(), &mut bytes[copied..])?;
        }
        Ok(EngineData { status, bytes })
    }
}

/// The trace of one shader engine.
#[derive(Clone, PartialEq, Eq)]
pub struct EngineData {
    /// The engine's number, and how its trace ended.
    pub status: EngineTrace,
    /// The contents of its `.att` file. A [blank](EngineTrace::blank) trace has none, and needs no file.
    pub bytes: Vec<u8>,
}

impl EngineData {
    /// The gravest reason why the trace is incomplete, if it is.
    pub fn warning(&self) -> Option<EngineWarning> {
        let status = &self.status;
        let engine = status.engine;
        if status.blank {
            Some(EngineWarning::Blank(engine))
        } else if status.error {
            Some(EngineWarning::WriteFailed(engine))
        } else if status.full {
            Some(EngineWarning::BufferFull(engine, status.bytes))
        } else if let Some(tokens @ 1..) = status.dropped {
            Some(EngineWarning::TokensDropped(engine, tokens.into()))
        } else {
            None
        }
    }
}

/// The reason that the trace of a shader engine is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EngineWarning {
    /// The engine wrote nothing.
    #[error("the trace of shader engine {} is empty, as that of an engine that is fused off; trace another engine", .0.0)]
    Blank(ShaderEngine),
    /// The engine reported a memory error.
    #[error("the trace of shader engine {} could not be written to memory, so it may be damaged", .0.0)]
    WriteFailed(ShaderEngine),
    /// The engine stopped after this many bytes.
    #[error(
        "the trace of shader engine {engine} filled its buffer at {1} bytes, so its end is missing; \
         give a larger buffer or trace fewer engines",
        engine = .0.0
    )]
    BufferFull(ShaderEngine, u64),
    /// The engine made this many tokens more than memory took.
    #[error("the trace of shader engine {engine} lost {1} tokens; trace fewer engines or SIMDs", engine = .0.0)]
    TokensDropped(ShaderEngine, u64),
}

impl Diagnostic for EngineWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::Blank(_) => "engine_blank",
            Self::WriteFailed(_) => "engine_write_failed",
            Self::BufferFull(..) => "engine_buffer_full",
            Self::TokensDropped(..) => "engine_tokens_dropped",
        }
    }
}

impl std::fmt::Debug for EngineData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EngineData")
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}

/// The results of one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traced {
    /// Each traced engine.
    pub engines: Vec<EngineData>,
    /// The start and end of each kernel.
    pub kernels: Vec<KernelTime>,
}

/// Runs a thread trace on a device's own queue.
pub struct TraceCollector<'a> {
    device: &'a dyn Device,
    session: Session<'a, TracePackets>,
}

impl<'a> TraceCollector<'a> {
    /// A collector of `trace` that has not started.
    pub fn new(device: &'a dyn Device, trace: &Trace<'static>) -> Result<Self, CollectError> {
        let packets = TracePackets::new(device, trace)?;
        let stop = packets.stop();
        Ok(Self {
            device,
            session: Session::new(device, packets, stop),
        })
    }

    /// Sets the limit on each wait, in place of [`DEFAULT_TIMEOUT`](super::DEFAULT_TIMEOUT).
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.session.timeout = timeout;
        self
    }

    /// Traces `work`, whose kernels are in `code`, in one submission, and leaves the trace stopped.
    pub fn measure(
        &mut self,
        code: &[LoadedCode],
        work: &[AqlPacket],
    ) -> Result<Traced, CollectError> {
        let _span = tracing::info_span!("trace").entered();
        let start = self.prepare(code)?;
        let kernels = self.session.run_and_stop(&[&start, work])?;
        Ok(Traced {
            engines: self.session.buffers().fetch()?,
            kernels,
        })
    }

    /// Starts a trace of kernels that are in `code`, and leaves it running. One that was running is discarded.
    pub fn start(&mut self, code: &[LoadedCode]) -> Result<(), CollectError> {
        let _span = tracing::info_span!("start_trace").entered();
        let start = self.prepare(code)?;
        self.session.run(&start)?;
        Ok(())
    }

    /// Stops the trace, and gives what it recorded since [`start`](Self::start).
    pub fn finish(&mut self) -> Result<Vec<EngineData>, CollectError> {
        let _span = tracing::info_span!("stop_trace").entered();
        self.session.check_running()?;
        self.session.stop()?;
        self.session.buffers().fetch()
    }

    fn prepare(&mut self, code: &[LoadedCode]) -> Result<Vec<AqlPacket>, CollectError> {
        let packets = self.session.idle_buffers()?;
        packets.announce(self.device, code)?;
        Ok(packets.start().collect())
    }
}

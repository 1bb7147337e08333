//! A trace's settings, checked and laid out in memory.

use super::{Record, Settings};
use crate::aql::AqlPacket;
use crate::chip::{TraceFeatures, TraceTables};
use crate::pm4::{Sequencer, place_streams};
use crate::topology::{Gpu, ShaderEngine, Xcc};
use crate::{BuildError, GpuAddress};
use core::ops::Range;

pub(super) const PAGE_BYTES: u64 = 4096;
/// AMD's builder sets aside an idle engine's buffer for each bit of the mask, whether or not there is such an engine.
const MASK_BITS: u64 = 64;
const MAX_BUFFERS: u64 = 4096;

/// Trace settings, checked and laid out for one device.
#[derive(Clone, Debug)]
pub struct Trace<'a> {
    pub(super) gpu: Gpu<'a>,
    /// With the mask cut to the device's engines, and no counters if the chip cannot trace them.
    pub(super) settings: Settings,
    pub(super) engine_bytes: u64,
}

/// Where a trace's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffers<'a> {
    /// The control buffer, aligned to 8 bytes.
    pub control: GpuAddress,
    /// Each data buffer, aligned to 4 KiB, in the order in which they are filled.
    pub data: &'a [GpuAddress],
}

impl<'a> Buffers<'a> {
    /// A control buffer, and as many data buffers as the settings name.
    pub const fn new(control: GpuAddress, data: &'a [GpuAddress]) -> Self {
        Self { control, data }
    }
}

/// One engine's share of a data buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// The engine.
    pub engine: ShaderEngine,
    /// Where its share begins in the buffer.
    pub offset: u64,
    /// How large it is.
    pub bytes: u64,
}

/// The handing over of a new buffer in mid-trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swap {
    /// The buffer that the hardware is given.
    pub next: GpuAddress,
    /// The buffer that is full, and is flushed for the host.
    pub previous: GpuAddress,
    /// On a chip with two sets of buffer registers, whether `next` goes into the second.
    pub second: bool,
}

impl Swap {
    /// Hands over `next`, and takes back `previous`.
    pub const fn new(next: GpuAddress, previous: GpuAddress, second: bool) -> Self {
        Self {
            next,
            previous,
            second,
        }
    }
}

/// How much memory a [`Trace`] needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The start stream, in dwords.
    pub start: usize,
    /// The stop stream, in dwords.
    pub stop: usize,
    /// The buffer that [`Trace::build`] puts both in, in dwords.
    pub commands: usize,
    /// The control buffer, in bytes.
    pub control_bytes: usize,
    /// Each data buffer, in bytes.
    pub buffer_bytes: u64,
}

/// The two streams of a [`Trace`] in one command buffer, and the AQL packets that run them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commands {
    /// Starts the trace.
    pub start: AqlPacket,
    /// Stops it, and fills in the control buffer.
    pub stop: AqlPacket,
    /// Where the start stream lies in the buffer.
    pub start_dwords: Range<usize>,
    /// Where the stop stream lies in the buffer.
    pub stop_dwords: Range<usize>,
}

impl<'a> Trace<'a> {
    /// A buffer of this many dwords holds any poll, swap or marker stream.
    pub const SHORT_STREAM_DWORDS: usize = 64;

    /// Checks `settings` and shares the data buffer out among the engines.
    pub fn new(gpu: &Gpu<'a>, settings: &Settings) -> Result<Self, BuildError> {
        let tables = &gpu.chip().trace;
        let topology = gpu.topology();
        let mut settings = settings.clone();
        settings.engine_mask &= u64::MAX >> (u64::BITS - topology.shader_engines);
        let engines = settings.engine_mask.count_ones();
        BuildError::check_range(
            "the traced compute unit",
            settings.target_cu.into(),
            0,
            TraceTables::MAX_TARGET_CU.into(),
        )?;
        BuildError::check_range(
            "the number of trace buffers",
            settings.buffers.into(),
            1,
            MAX_BUFFERS,
        )?;
        if settings.buffers > 1 && !tables.features.has(TraceFeatures::SWAPS_BUFFERS) {
            return Err(BuildError::CannotSwap { gfx: topology.gfx });
        }
        if settings.buffers > 1 && engines > 1 {
            return Err(BuildError::SwapNeedsOneEngine { engines });
        }
        if tables.features.has(TraceFeatures::COUNTERS) {
            settings.check_counters()?;
        } else {
            settings.counters.clear();
        }
        if settings.timestamps {
            BuildError::check_range(
                "the timestamp rate in kHz",
                (topology.timestamp_hz / 1000).into(),
                0,
                0xf_ffff,
            )?;
        }
        let engine_bytes = engine_bytes(gpu, settings.buffer_bytes, engines.max(1))?;
        Ok(Self {
            gpu: *gpu,
            settings,
            engine_bytes,
        })
    }

    /// The device that it is for.
    pub fn gpu(&self) -> &Gpu<'a> {
        &self.gpu
    }

    /// The settings in effect: the mask names only engines that exist, and counters that the chip ignores are gone.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The size of the control buffer: a [`Record`] for each engine of the device. Zero it before the trace starts.
    pub fn control_bytes(&self) -> usize {
        self.gpu.topology().shader_engines as usize * size_of::<Record>()
    }

    /// The share of each traced engine.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.all_parts().filter(|part| self.traces(part.engine))
    }

    /// The sizes of everything.
    pub fn sizes(&self) -> Result<Sizes, BuildError> {
        let nowhere = Memory {
            control: GpuAddress(0),
            data: &[],
        };
        let ([start, stop], commands) = self.place(&mut [], nowhere)?;
        let control_bytes = self.control_bytes();
        let buffer_bytes = self.settings.buffer_bytes;
        Ok(Sizes {
            start: start.len(),
            stop: stop.len(),
            commands,
            control_bytes,
            buffer_bytes,
        })
    }

    /// Writes both streams into `commands`, which the GPU sees at `address`.
    pub fn build(
        &self,
        commands: &mut [u32],
        address: GpuAddress,
        buffers: &Buffers<'_>,
    ) -> Result<Commands, BuildError> {
        let ([start, stop], needed) = self.place(commands, self.check(buffers)?)?;
        if needed > commands.len() {
            return Err(BuildError::Full {
                needed,
                capacity: commands.len(),
            });
        }
        let packet = |at: &Range<usize>| {
            AqlPacket::pm4(
                self.gpu.chip(),
                address.offset(4 * at.start as u64),
                at.len(),
            )
        };
        Ok(Commands {
            start: packet(&start)?,
            stop: packet(&stop)?,
            start_dwords: start,
            stop_dwords: stop,
        })
    }

    /// Writes the start stream, and gives its length in dwords.
    pub fn start(&self, buffer: &mut [u32], buffers: &Buffers<'_>) -> Result<usize, BuildError> {
        let memory = self.check(buffers)?;
        Sequencer::run(&self.gpu, buffer, |out| self.write_start(out, memory))
    }

    /// Writes the stop stream, and gives its length in dwords.
    pub fn stop(&self, buffer: &mut [u32], buffers: &Buffers<'_>) -> Result<usize, BuildError> {
        let memory = self.check(buffers)?;
        Sequencer::run(&self.gpu, buffer, |out| self.write_stop(out, memory))
    }

    /// Writes the stream that fetches the one traced engine's status for [`progress`](Self::progress), and gives its
    /// length in dwords.
    pub fn poll(&self, buffer: &mut [u32], control: GpuAddress) -> Result<usize, BuildError> {
        let engine = self.swapping_engine()?;
        let memory = self.check_control(control)?;
        Sequencer::run(&self.gpu, buffer, |out| {
            self.write_poll(out, engine, memory)
        })
    }

    /// Writes the stream that hands the one traced engine a new buffer, and gives its length in dwords.
    pub fn swap(
        &self,
        buffer: &mut [u32],
        control: GpuAddress,
        swap: Swap,
    ) -> Result<usize, BuildError> {
        let engine = self.swapping_engine()?;
        let memory = self.check_control(control)?;
        self.check_data(swap.next)
            .and(self.check_data(swap.previous))?;
        Sequencer::run(&self.gpu, buffer, |out| {
            self.write_swap(out, engine, memory, swap)
        })
    }

    pub(super) fn tables(&self) -> &'a TraceTables {
        &self.gpu.chip().trace
    }

    pub(super) fn has(&self, feature: TraceFeatures) -> bool {
        self.tables().features.has(feature)
    }

    pub(super) fn traces(&self, engine: ShaderEngine) -> bool {
        self.settings.engine_mask >> engine.0 & 1 != 0
    }

    pub(super) fn xcc_of(&self, engine: ShaderEngine) -> Xcc {
        Xcc((u32::from(engine.0) / self.gpu.engines_per_xcc()) as u8)
    }

    /// The XCCs that have a traced engine.
    pub(super) fn live_xccs(&self) -> impl Iterator<Item = Xcc> {
        self.gpu
            .xccs()
            .filter(|&xcc| self.parts_on(xcc).any(|part| self.traces(part.engine)))
    }

    /// The share of every engine of `xcc`, traced or not.
    pub(super) fn parts_on(&self, xcc: Xcc) -> impl Iterator<Item = Part> {
        self.all_parts()
            .filter(move |part| self.xcc_of(part.engine) == xcc)
    }

    pub(super) fn swapping_engine(&self) -> Result<ShaderEngine, BuildError> {
        match self.settings.engine_mask.count_ones() {
            _ if !self.has(TraceFeatures::SWAPS_BUFFERS) => Err(BuildError::CannotSwap {
                gfx: self.gpu.topology().gfx,
            }),
            1 => Ok(ShaderEngine(
                self.settings.engine_mask.trailing_zeros() as u8
            )),
            engines => Err(BuildError::SwapNeedsOneEngine { engines }),
        }
    }

    fn all_parts(&self) -> impl Iterator<Item = Part> {
        (0..self.gpu.topology().shader_engines as u8)
            .map(ShaderEngine)
            .scan(0, |next, engine| {
                let bytes = if self.traces(engine) {
                    self.engine_bytes
                } else {
                    self.tables().idle_bytes.into()
                };
                *next += bytes;
                Some(Part {
                    engine,
                    offset: *next - bytes,
                    bytes,
                })
            })
    }

    fn check<'m>(
        &self,
        &Buffers { control, data }: &Buffers<'m>,
    ) -> Result<Memory<'m>, BuildError> {
        if data.len() != self.settings.buffers as usize {
            return Err(BuildError::WrongBufferCount {
                buffers: self.settings.buffers,
                addresses: data.len(),
            });
        }
        for &buffer in data {
            self.check_data(buffer)?;
        }
        Ok(Memory {
            data,
            ..self.check_control(control)?
        })
    }

    fn check_control(&self, control: GpuAddress) -> Result<Memory<'static>, BuildError> {
        control.check("a trace's control buffer", 8, self.control_bytes() as u64)?;
        Ok(Memory { control, data: &[] })
    }

    fn check_data(&self, data: GpuAddress) -> Result<(), BuildError> {
        data.check(
            "a trace buffer",
            PAGE_BYTES as u32,
            self.settings.buffer_bytes,
        )
    }

    fn place(
        &self,
        commands: &mut [u32],
        memory: Memory<'_>,
    ) -> Result<([Range<usize>; 2], usize), BuildError> {
        place_streams(commands, |index, buffer| {
            Sequencer::run(&self.gpu, buffer, |out| {
                if index == 0 {
                    self.write_start(out, memory)
                } else {
                    self.write_stop(out, memory)
                }
            })
        })
    }
}

/// Addresses that have been checked. Streams that are only measured have no data buffers.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub(super) control: GpuAddress,
    data: &'a [GpuAddress],
}

impl Memory<'_> {
    pub(super) fn data(&self, buffer: u32) -> GpuAddress {
        self.data.get(buffer as usize).copied().unwrap_or_default()
    }

    /// The address of the field at `offset` in the `index`th record.
    pub(super) fn record(&self, index: u8, offset: usize) -> GpuAddress {
        self.control
            .offset((usize::from(index) * size_of::<Record>() + offset) as u64)
    }
}

fn engine_bytes(gpu: &Gpu<'_>, bytes: u64, engines: u32) -> Result<u64, BuildError> {
    let gfx = gpu.topology().gfx;
    let tables = &gpu.chip().trace;
    let count = u64::from(engines);
    let idle = (MASK_BITS - count) * u64::from(tables.idle_bytes);
    let share = bytes.saturating_sub(idle) / count / PAGE_BYTES * PAGE_BYTES;
    if share < TraceTables::MIN_ENGINE_BYTES {
        Err(BuildError::TraceBufferTooSmall {
            gfx,
            bytes,
            engines,
            min: idle + count * TraceTables::MIN_ENGINE_BYTES,
        })
    } else if share > tables.max_engine_bytes() {
        let max = count
            .saturating_mul(tables.max_engine_bytes())
            .saturating_add(idle);
        Err(BuildError::TraceBufferTooLarge {
            gfx,
            bytes,
            engines,
            max,
        })
    } else {
        Ok(share)
    }
}

//! From the control buffer to each engine's bytes and status.

use super::{Part, Trace};
use crate::chip::{Control, TraceFeatures};
use crate::topology::ShaderEngine;
use crate::{BuildError, GpuAddress};
use bytemuck::{Pod, Zeroable};

/// The write pointer counts in these.
const POINTER_BYTES: u64 = 32;

/// One engine's entry in the control buffer, as the streams fill it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// `STATUS` at the stop.
    pub status: u32,
    /// `DROPPED_CNTR`, or on gfx9 `CNTR`, at the stop.
    pub count: u32,
    /// `WPTR` at the stop.
    pub write_pointer: u32,
    /// `STATUS2` at the stop, if the chip has it.
    pub status2: u32,
    /// The clock at the start, of the XCC that has this record's number.
    pub start_clock: u64,
    /// The same clock at the last swap or the stop.
    pub latest_clock: u64,
    /// The register with the full bits, at the last poll.
    pub polled_status: u32,
    /// On gfx9, `WPTR` at the last poll.
    pub polled_write_pointer: u32,
}

/// What one engine traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EngineTrace {
    /// The engine.
    pub engine: ShaderEngine,
    /// Where its bytes begin in the data buffer.
    pub offset: u64,
    /// How many it wrote, at most its share.
    pub bytes: u64,
    /// On gfx9, the word that goes before those bytes, little-endian, in a file or for a decoder.
    pub header: Option<u64>,
    /// Its share filled up, so the end of the kernel may be missing.
    pub full: bool,
    /// The tokens that it lost, on a chip that counts them.
    pub dropped: Option<u32>,
    /// A write to memory failed.
    pub error: bool,
    /// The bytes that the write pointer claimed, if that is more than the share. `bytes` is then the whole share.
    pub overrun: Option<u64>,
    /// It traced nothing, whatever its write pointer claimed: see [`discard_if_blank`](Self::discard_if_blank).
    pub blank: bool,
    /// Its XCC's clock at the start.
    pub start_clock: u64,
    /// Its XCC's clock at the stop.
    pub stop_clock: u64,
}

impl EngineTrace {
    /// The bytes that [`discard_if_blank`](Self::discard_if_blank) looks at.
    pub const PROBE_BYTES: usize = 1 << 16;

    /// Makes this an empty trace if `start`, the first [`PROBE_BYTES`](Self::PROBE_BYTES) of its bytes, holds no tokens.
    ///
    /// An engine that is fused off leaves its buffer zero, but for a few bytes at the very start, and its write pointer
    /// means nothing. It is often past the end, which would pass for a full buffer.
    pub fn discard_if_blank(&mut self, start: &[u8]) {
        let Some(tokens) = start.get(POINTER_BYTES as usize..Self::PROBE_BYTES) else {
            return;
        };
        if tokens.iter().all(|&byte| byte == 0) {
            self.blank = true;
            self.bytes = 0;
            self.header = None;
            self.full = false;
            self.overrun = None;
        }
    }

    /// Its bytes in a copy of the data `buffer`; `None` if the copy is too short.
    pub fn data<'b>(&self, buffer: &'b [u8]) -> Option<&'b [u8]> {
        buffer
            .get(usize::try_from(self.offset).ok()?..)?
            .get(..usize::try_from(self.bytes).ok()?)
    }
}

/// What a poll found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// A buffer is full, and should be swapped.
    pub full: bool,
    /// The bytes in the current buffer, on a chip whose poll reads the write pointer.
    pub bytes: Option<u64>,
}

impl Trace<'_> {
    /// What each traced engine wrote into the data buffer at `data`, from the `control` buffer after the stop stream.
    pub fn results(
        &self,
        control: &[u8],
        data: GpuAddress,
    ) -> Result<impl Iterator<Item = EngineTrace>, BuildError> {
        let record = self.records(control)?;
        Ok(self.parts().map(move |part| {
            self.result(
                part,
                data,
                record(part.engine.0),
                record(self.xcc_of(part.engine).0),
            )
        }))
    }

    /// What the last [`poll`](Self::poll) left in the `control` buffer.
    pub fn progress(&self, control: &[u8]) -> Result<Progress, BuildError> {
        let record = self.records(control)?(self.swapping_engine()?.0);
        let bytes = self.has_mode_register().then(|| {
            self.pointed_at(record.polled_write_pointer)
                .min(self.engine_bytes)
        });
        Ok(Progress {
            full: record.polled_status & self.tables().status_full != 0,
            bytes,
        })
    }

    fn records(&self, control: &[u8]) -> Result<impl Fn(u8) -> Record, BuildError> {
        let needed = self.control_bytes();
        let given = control.len();
        if given < needed {
            return Err(BuildError::ShortBuffer {
                what: "a trace's control buffer",
                needed,
                given,
            });
        }
        let (records, _) = control.as_chunks::<{ size_of::<Record>() }>();
        Ok(|index: u8| bytemuck::cast(records[usize::from(index)]))
    }

    fn pointed_at(&self, write_pointer: u32) -> u64 {
        u64::from(write_pointer & self.tables().write_pointer_mask) * POINTER_BYTES
    }

    fn result(&self, part: Part, data: GpuAddress, record: Record, clocks: Record) -> EngineTrace {
        let tables = self.tables();
        let mut written = self.pointed_at(record.write_pointer);
        if self.has(TraceFeatures::ABSOLUTE_WRITE_POINTER) {
            written = written.wrapping_sub(data.offset(part.offset).0)
                % tables.max_engine_bytes().next_power_of_two();
        }
        let fullness = if self.fullness_register() == Control::SQ_THREAD_TRACE_STATUS {
            record.status
        } else {
            record.status2
        };
        EngineTrace {
            engine: part.engine,
            offset: part.offset,
            bytes: written.min(part.bytes),
            header: self
                .has(TraceFeatures::HOST_HEADER)
                .then(|| self.header(part.engine)),
            // A chip with no full bit leaves its pointer on the last unit.
            full: fullness & tables.status_full != 0 || written + POINTER_BYTES >= part.bytes,
            dropped: self
                .gpu
                .control(Control::SQ_THREAD_TRACE_DROPPED_CNTR)
                .map(|_| record.count),
            error: record.status & tables.status_error != 0,
            overrun: (written > part.bytes).then_some(written),
            blank: false,
            start_clock: clocks.start_clock,
            stop_clock: clocks.latest_clock,
        }
    }

    fn header(&self, engine: ShaderEngine) -> u64 {
        const VERSION: u64 = 0x11;
        let settings = &self.settings;
        let variant = if self.has(TraceFeatures::HEADER_VARIANT_6) {
            6
        } else if self.has(TraceFeatures::HEADER_VARIANT_5) {
            5
        } else {
            4
        };
        VERSION
            | variant << 13
            | u64::from(settings.simd_select & 0xf) << 16
            | u64::from(settings.target_cu) << 20
            | u64::from(engine.0) << 26
            | u64::from(settings.buffers > 1) << 32
    }
}

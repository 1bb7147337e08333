//! How a chip's thread trace is set up.

use super::Field;
use bytemuck::{Pod, Zeroable};

flags! {
    /// What sets a chip's trace sequences apart, beyond which [`Control`](super::Control) registers it has.
    pub TraceFeatures: u32 {
        /// It can write SQ counters into the trace.
        COUNTERS = 0,
        /// It can go on into another buffer when one is full.
        SWAPS_BUFFERS = 1,
        /// It writes no clock tokens of its own, so readings go in as user data.
        CLOCK_AS_USER_DATA = 2,
        /// Its trace registers are written with `SET_UCONFIG_REG`, not with `COPY_DATA`.
        SET_REGISTERS = 3,
        /// It needs a finish event to drain.
        FINISH_EVENT = 4,
        /// The stop sequence flushes the control buffer too.
        FLUSHES_CONTROL = 5,
        /// The write pointer is an address, not an offset into the buffer.
        ABSOLUTE_WRITE_POINTER = 6,
        /// The trace does not begin with a header, so the host puts one before it.
        HOST_HEADER = 7,
        /// That header has variant 5, MI300's, in place of 4.
        HEADER_VARIANT_5 = 8,
        /// That header has variant 6, MI350's, which tells a decoder that LDS is counted in units of 1,280 bytes.
        HEADER_VARIANT_6 = 9,
    }
}

/// The values and fields of a chip's `SQ_THREAD_TRACE_*` registers, and the limits of its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TraceTables {
    /// The ways in which its sequences and results differ from those of other chips.
    pub features: TraceFeatures,
    /// `MASK`, less the two fields below.
    pub mask: u32,
    /// The compute unit, or on RDNA the WGP, in `MASK`.
    pub mask_cu: Field,
    /// The SIMDs in `MASK`: four bits are a mask, and two are an index.
    pub mask_simd: Field,
    /// `TOKEN_MASK` for a full trace.
    pub tokens: u32,
    /// `TOKEN_MASK` for wave starts and ends alone.
    pub occupancy_tokens: u32,
    /// `TOKEN_MASK` for an engine that is not traced but must still run.
    pub idle_tokens: u32,
    /// The buffer of such an engine; 0 if it can be left off.
    pub idle_bytes: u32,
    /// `MODE` if the chip has that register, else `CTRL`, while the trace is off.
    pub off: u32,
    /// The field of the same register that is 1 while the trace is on.
    pub mode: Field,
    /// The size in 4 KiB pages, in the size register.
    pub size: Field,
    /// The bit of the mode's register that lets the trace go on into another buffer.
    pub several_buffers: u32,
    /// An engine's buffer is smaller than 2 to this power.
    pub buffer_limit_log2: u32,
    /// The bits of `STATUS` that are set until the trace has drained.
    pub status_finish_pending: u32,
    /// The bit of `STATUS` that is set while the trace runs.
    pub status_busy: u32,
    /// The bit of `STATUS` that says that a write to memory failed.
    pub status_error: u32,
    /// The bits that say that a buffer is full: of `STATUS2` if the chip has it, else of `STATUS`. Some have none.
    pub status_full: u32,
    /// The bits of `WPTR` that are the pointer.
    pub write_pointer_mask: u32,
}

impl TraceTables {
    /// The smallest buffer for one engine.
    pub const MIN_ENGINE_BYTES: u64 = 1 << 17;
    /// The highest compute unit or WGP that can be traced.
    pub const MAX_TARGET_CU: u32 = 15;
    /// The most counters in a trace.
    pub const MAX_COUNTERS: usize = 8;
    /// The longest period of counters in a trace.
    pub const MAX_COUNTER_PERIOD: u32 = 31;

    /// The largest buffer for one engine.
    pub const fn max_engine_bytes(&self) -> u64 {
        1u64.wrapping_shl(self.buffer_limit_log2)
            .saturating_sub(4096)
    }
}

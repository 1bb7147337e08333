//! Registers as the tables name them: a segment and an offset.

use bytemuck::{Pod, Zeroable};

/// One of the address ranges of a hardware IP block. Where it lies is given by [`IpBases`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment(u32);

impl Segment {
    /// No segment: the offset is the address.
    pub const ABSOLUTE: Self = Self(0);
    /// The first segment of graphics and compute.
    pub const GC0: Self = Self(1);
    /// The second segment of graphics and compute.
    pub const GC1: Self = Self(2);
    /// The first segment of the address translation hub.
    pub const ATHUB0: Self = Self(6);
    /// The second segment of the part of graphics and compute that is on an I/O die.
    pub const AIGC1: Self = Self(12);

    /// The register `offset` dwords into the segment.
    pub const fn at(self, offset: u32) -> Register {
        Register(self.0 << Register::OFFSET_BITS | offset)
    }
}

/// A register in a table. [`Gpu::address`](crate::topology::Gpu::address) says where it is on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Register(u32);

impl Register {
    const OFFSET_BITS: u32 = 28;

    /// Stands where a slot or a chip has no such register.
    pub const NONE: Self = Self(0);

    /// Whether this is a register at all.
    pub const fn exists(self) -> bool {
        self.0 != 0
    }

    /// Whether it is on an I/O die that packets reach by chiplet addressing. Such registers have an address space of
    /// their own.
    pub const fn is_on_chiplet(self) -> bool {
        self.segment() > 10
    }

    pub(crate) const fn segment(self) -> usize {
        (self.0 >> Self::OFFSET_BITS) as usize
    }

    pub(crate) const fn offset(self) -> u32 {
        self.0 & ((1 << Self::OFFSET_BITS) - 1)
    }
}

/// The dword address of each segment of each IP block, as the driver's `ip_discovery` lists them.
///
/// In a [`Topology`](crate::topology::Topology), an IP that is all zero takes the chip's usual bases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct IpBases {
    /// Graphics and compute.
    pub gc: [u32; 5],
    /// The address translation hub.
    pub athub: [u32; 5],
    /// The part of graphics and compute that is on an I/O die.
    pub aigc: [u32; 5],
}

/// A run of bits in a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Field {
    /// Its lowest bit.
    pub shift: u8,
    /// How many bits it has.
    pub width: u8,
}

impl Field {
    /// Bits `low` to `high`, both included.
    pub const fn bits(low: u8, high: u8) -> Self {
        Self {
            shift: low,
            width: high - low + 1,
        }
    }

    /// The largest value that it holds.
    pub const fn max(self) -> u32 {
        !u32::MAX.unbounded_shl(self.width as u32)
    }

    /// Its value in `register`.
    pub const fn get(self, register: u32) -> u32 {
        register.wrapping_shr(self.shift as u32) & self.max()
    }

    /// As much of `value` as fits, moved into place.
    pub const fn place(self, value: u32) -> u32 {
        (value & self.max()).wrapping_shl(self.shift as u32)
    }
}

macro_rules! controls {
    ($($name:ident: $doc:literal,)*) => {
        /// A register that belongs to no one counter slot, under its name in AMD's headers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        pub enum Control {
            $(#[doc = $doc] $name,)*
        }

        impl Control {
            const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

// The order is part of the plugin ABI: add to the end.
controls! {
    GRBM_GFX_INDEX: "Steers accesses to one copy of a block or to all: see [`IndexFields`](super::IndexFields).",
    GRBMA_GFX_INDEX: "The same for the blocks of an I/O die.",
    CP_PERFMON_CNTL: "Resets, starts, samples and stops the counters: see [`CounterValues`](super::CounterValues).",
    AID_PERFMON_CNTL: "The same for the blocks of an I/O die.",
    COMPUTE_PERFCOUNT_ENABLE: "Bit 0 lets the queue's waves count.",
    RLC_PERFMON_CLK_CNTL: "Bit 0 keeps the counters' clock from being gated. Listed only where that is needed.",
    SQ_PERFCOUNTER_CTRL: "The shader stages that count; compute is bit 6.",
    SQ_PERFCOUNTER_CTRL2: "Bit 0 forces counting on, and bits 1 to 16 are the VMIDs that count.",
    SQ_PERFCOUNTER_MASK: "The compute units that count.",
    SQG_PERFCOUNTER_CTRL: "The shader stages that SQG counts.",
    GCR_GENERAL_CNTL: "GCR's control register, which no sequence writes.",
    GUS_PERFCOUNTER_RSLT_CNTL: "Clears and runs GUS's counters.",
    GUS_PERFCOUNTER2_LO: "The low half of what is read for GUS's second slot.",
    GUS_PERFCOUNTER2_HI: "The high half of the same.",
    SDMA0_CLK_CTRL: "Keeps the clock of an I/O die's first DMA engine running.",
    SDMA1_CLK_CTRL: "The same for its second.",
    SDMA2_CLK_CTRL: "The same for its third.",
    SDMA3_CLK_CTRL: "The same for its fourth.",
    COMPUTE_THREAD_TRACE_ENABLE: "Bit 0 lets the queue's waves be traced.",
    SPI_SQG_EVENT_CTL: "Lets top- and bottom-of-pipe events into the trace.",
    SQ_THREAD_TRACE_MASK: "The compute unit and SIMDs that are traced in detail.",
    SQ_THREAD_TRACE_PERF_MASK: "The compute units whose counters go into the trace.",
    SQ_THREAD_TRACE_TOKEN_MASK: "The kinds of token that are written.",
    SQ_THREAD_TRACE_TOKEN_MASK2: "The kinds of instruction that are written.",
    SQ_THREAD_TRACE_MODE: "Turns the trace on and off, on a chip that has this register.",
    SQ_THREAD_TRACE_CTRL: "Turns the trace on and off, or beside a mode register only resets the buffer.",
    SQ_THREAD_TRACE_HIWATER: "How full the token queue gets before waves stall.",
    SQ_THREAD_TRACE_BASE: "Bits 12 to 43 of the buffer's address.",
    SQ_THREAD_TRACE_BASE2: "Bits 44 and up of the buffer's address.",
    SQ_THREAD_TRACE_SIZE: "The buffer's size in 4 KiB pages.",
    SQ_THREAD_TRACE_BUF0_BASE: "Bits 12 to 43 of the buffer's address, where the size register has the rest.",
    SQ_THREAD_TRACE_BUF0_BASE_LO: "Bits 12 to 43 of the first buffer's address.",
    SQ_THREAD_TRACE_BUF0_BASE_HI: "Bits 44 and up of the first buffer's address.",
    SQ_THREAD_TRACE_BUF0_SIZE: "The first buffer's size in 4 KiB pages.",
    SQ_THREAD_TRACE_BUF1_BASE_LO: "Bits 12 to 43 of the second buffer's address.",
    SQ_THREAD_TRACE_BUF1_BASE_HI: "Bits 44 and up of the second buffer's address.",
    SQ_THREAD_TRACE_BUF1_SIZE: "The second buffer's size in 4 KiB pages.",
    SQ_THREAD_TRACE_STATUS: "Whether the trace is busy, finishing or has failed.",
    SQ_THREAD_TRACE_STATUS2: "Whether the buffers are full, on a chip that has this register.",
    SQ_THREAD_TRACE_STATUS_POLL: "Not in AMD's headers: the address at which its gfx9 sequence waits on the status.",
    SQ_THREAD_TRACE_CNTR: "A running count, saved with the status.",
    SQ_THREAD_TRACE_DROPPED_CNTR: "How many tokens were lost.",
    SQ_THREAD_TRACE_WPTR: "How far the trace has been written, in units of 32 bytes.",
    SQ_THREAD_TRACE_USERDATA_0: "What is written here goes into the trace.",
    SQ_THREAD_TRACE_USERDATA_1: "What is written here goes into the trace.",
    SQ_THREAD_TRACE_USERDATA_2: "What is written here goes into the trace: headers and code object markers.",
    SQ_THREAD_TRACE_USERDATA_3: "What is written here goes into the trace: clock readings.",
}

/// The control registers that a chip has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Controls([Register; 64]);

impl Controls {
    /// A chip that has the registers in `rows`.
    pub const fn new(rows: &[(Control, Register)]) -> Self {
        Self([Register::NONE; 64]).with(rows)
    }

    /// These registers, with `rows` added or moved. [`Register::NONE`] takes one away.
    #[must_use]
    pub const fn with(mut self, mut rows: &[(Control, Register)]) -> Self {
        while let [(control, register), rest @ ..] = rows {
            self.0[*control as usize] = *register;
            rows = rest;
        }
        self
    }

    /// The register, if the chip has it.
    pub fn get(&self, control: Control) -> Option<Register> {
        Some(self.0[control as usize]).filter(|register| register.exists())
    }

    /// All that the chip has.
    pub fn iter(&self) -> impl Iterator<Item = (Control, Register)> {
        Control::ALL
            .iter()
            .filter_map(|&control| Some((control, self.get(control)?)))
    }
}

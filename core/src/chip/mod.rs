//! A chip as plain data: its counter blocks, control registers and packet encodings.
//!
//! Each arch crate declares its chips as statics. The [`counters`](crate::counters) and
//! [`trace_control`](crate::trace_control) sequences interpret them, and never ask which GPU it is.

mod block;
mod name;
mod register;
mod service;
mod trace;

pub use block::{Attributes, Block, BlockId, Blocks, Slot};
pub use name::{Name, RegisterName};
pub use register::{Control, Controls, Field, IpBases, Register, Segment};
pub use service::ChipTables;
pub use trace::{TraceFeatures, TraceTables};

use crate::Gfx;
use bytemuck::{Pod, Zeroable};

/// Everything that the packet builders know about a chip.
///
/// A new chip of a known family is a relative's tables with its differences:
/// `Chip { gfx, blocks: RELATIVE.blocks.with(&[..]), ..RELATIVE }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Chip {
    /// The chip that these tables were made for.
    pub gfx: Gfx,
    /// The most compute dies that one device has.
    pub max_xccs: u8,
    /// Compute dies on each I/O die.
    pub xccs_per_io_die: u32,
    /// Workgroup processors in the even and the odd shader arrays, where the design fixes them. Zero where they
    /// follow from the number of compute units.
    pub wgps_per_array: [u16; 2],
    /// What sets it apart.
    pub features: Features,
    /// Where its register segments lie, unless the driver says otherwise.
    pub bases: IpBases,
    /// How its command processor wants packets encoded.
    pub encoding: Pm4Encoding,
    /// Its control registers.
    pub controls: Controls,
    /// The layout of `GRBM_GFX_INDEX`.
    pub index: IndexFields,
    /// What the counter sequences write to the control registers.
    pub counters: CounterValues,
    /// How a thread trace is set up.
    pub trace: TraceTables,
    /// Its counter blocks.
    pub blocks: Blocks,
}

impl Chip {
    /// The block with this id.
    pub fn block(&self, id: BlockId) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == id)
    }

    /// The block with this name, in any letter case.
    pub fn block_named(&self, name: &str) -> Option<&Block> {
        self.blocks
            .iter()
            .find(|block| block.name.as_str().eq_ignore_ascii_case(name))
    }
}

flags! {
    /// What sets a chip's counter sequences apart.
    pub Features: u32 {
        /// The tables are relative to [`Chip::bases`], whatever bases the driver reports.
        FIXED_BASES = 0,
        /// Every read begins with a throwaway copy of a GRBM counter, so one is always programmed.
        GRBM_PRIMES_READS = 1,
        /// With several XCCs the firmware hangs on the perf-counter space, so counters use plain register access.
        PLAIN_ACCESS_ON_MANY_XCCS = 2,
        /// What the driver calls a compute unit is a whole WGP, so its bitmap has one bit for each and not two.
        CU_IS_WGP = 3,
    }
}

/// How a generation's command processor wants packets encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Pm4Encoding {
    /// Which packets and forms it takes.
    pub features: Pm4Features,
    /// The cache policy for data that is used once.
    pub streaming_policy: u32,
    /// The cache policy of a `COPY_DATA` into a register.
    pub register_write_policy: u32,
    /// The cache policy of a `COPY_DATA` into memory.
    pub memory_write_policy: u32,
    /// The destination of a `COPY_DATA` into memory: 2 through L2, 5 direct.
    pub memory_destination: u32,
    /// Clocks between two looks of a `WAIT_REG_MEM`.
    pub poll_interval: u32,
    /// The cache actions of `ACQUIRE_MEM` that make a range visible to the host.
    pub flush_range: u32,
    /// The cache actions of `ACQUIRE_MEM` for L2, the vector caches, the scalar cache and the instruction cache.
    pub flush_caches: [u32; 4],
    /// The cache actions of `RELEASE_MEM` that write L2 back, in their place in its first dword.
    pub release_actions: u32,
}

flags! {
    /// Which packets and forms a command processor takes.
    pub Pm4Features: u32 {
        /// `ACQUIRE_MEM` has its cache actions in an eighth dword, `GCR_CNTL`.
        GCR_CONTROL = 0,
        /// One `COPY_DATA` reads both halves of a counter.
        WIDE_COUNTER_COPY = 1,
        /// Every register outside the user-config range is written with `COPY_DATA`, not only the privileged ones.
        COPY_OUTSIDE_UCONFIG = 2,
    }
}

/// The layout of `GRBM_GFX_INDEX`, which steers register accesses to one copy of a block or to all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct IndexFields {
    /// The instance, or for a block inside a WGP, `wgp << 2 | instance << wgp_instance_shift`.
    pub instance: Field,
    /// The shader array.
    pub array: Field,
    /// The shader engine within its XCC.
    pub engine: Field,
    /// Where the instance lies beside the number of a WGP.
    pub wgp_instance_shift: u16,
}

impl IndexFields {
    /// The bit that addresses every shader array.
    pub const ALL_ARRAYS: u32 = 1 << 29;
    /// The bit that addresses every instance.
    pub const ALL_INSTANCES: u32 = 1 << 30;
    /// The bit that addresses every shader engine.
    pub const ALL_ENGINES: u32 = 1 << 31;
    /// The value that addresses everything.
    pub const BROADCAST: u32 = Self::ALL_ARRAYS | Self::ALL_INSTANCES | Self::ALL_ENGINES;
    /// Where the number of a WGP lies in the instance field.
    pub const WGP_SHIFT: u32 = 2;

    /// The value that addresses the given parts, and all of each part that is not given.
    pub(crate) fn select(
        &self,
        engine: Option<u32>,
        array: Option<u32>,
        instance: Option<u32>,
    ) -> u32 {
        engine.map_or(Self::ALL_ENGINES, |engine| self.engine.place(engine))
            | array.map_or(Self::ALL_ARRAYS, |array| self.array.place(array))
            | instance.map_or(Self::ALL_INSTANCES, |instance| {
                self.instance.place(instance)
            })
    }
}

/// What the counter sequences write to the control registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct CounterValues {
    /// `CP_PERFMON_CNTL` to stop counting.
    pub perfmon_stop: u32,
    /// `SQ_PERFCOUNTER_CTRL` for a request with a [`TC`](Attributes::TC) block: the shader stages that count.
    pub stages_for_caches: u32,
    /// The control register of an [`SQ`](Attributes::SQ) slot: the shader stages that count.
    pub stages_for_sq: u32,
    /// The SQ events that sum the slot before them at low and at high resolution.
    pub accumulate_events: [u32; 2],
}

impl CounterValues {
    /// `CP_PERFMON_CNTL` to zero the counters.
    pub const PERFMON_RESET: u32 = 0;
    /// `CP_PERFMON_CNTL` to count.
    pub const PERFMON_START: u32 = 1;
    /// The bit of `CP_PERFMON_CNTL` that latches the counts into the result registers.
    pub const PERFMON_SAMPLE: u32 = 1 << 10;
    /// The bit of a shared result's control register that lets its slots count. The low bits choose the slot to read.
    pub const RESULT_RUN: u32 = 1 << 24;
    /// The bit of a shared result's control register that zeroes its slots.
    pub const RESULT_CLEAR: u32 = 1 << 25;
}

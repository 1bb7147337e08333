//! What a trace says besides instructions. All are plain data, so that batches can cross a plugin's C table.
//!
//! Times are shader clock cycles from the start of the engine's trace.

use super::named::named;
use super::token::{Layout, Token};
use bytemuck::{Pod, Zeroable};

/// An address in a code object, or with code object 0 a GPU address. All zero means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Pc {
    /// The id that the trace's load marker gave the code object.
    pub code_object: u64,
    /// The ELF virtual address.
    pub address: u64,
}

impl Pc {
    /// No address is known.
    pub const NULL: Self = Self::new(0, 0);

    /// `address` in the code object with the id `code_object`.
    pub const fn new(code_object: u64, address: u64) -> Self {
        Self {
            code_object,
            address,
        }
    }
}

/// A wave slot of one shader engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Location {
    /// The compute unit. From gfx10 on it is the workgroup processor, with the shader array in bit 7.
    pub cu: u8,
    /// The SIMD.
    pub simd: u8,
    /// The slot.
    pub slot: u8,
}

/// Where a wave came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Origin {
    /// The command processor's micro-engine.
    pub me: u8,
    /// Its pipe.
    pub pipe: u8,
    /// The workgroup's slot in the compute unit.
    pub workgroup: u8,
    /// The cluster of workgroups.
    pub cluster: u8,
}

named! {
    /// The type of an executed instruction, as far as the trace tells.
    Category {
        /// None.
        NONE = 0,
        /// Scalar memory.
        SMEM = 1,
        /// Scalar arithmetic.
        SALU = 2,
        /// Vector memory.
        VMEM = 3,
        /// Flat memory.
        FLAT = 4,
        /// Local data share.
        LDS = 5,
        /// Vector arithmetic, matrix instructions included.
        VALU = 6,
        /// A branch that was taken.
        JUMP = 7,
        /// A branch that was not.
        NEXT = 8,
        /// An instruction that uses no pipe, such as a wait.
        IMMED = 9,
        /// A trap or a context switch.
        CONTEXT = 10,
        /// A message, such as a barrier signal or the end of the program.
        MESSAGE = 11,
        /// Ray tracing.
        BVH = 12,
        /// Issued, but the token that gives its type never came.
        PENDING = 14,
    }
}

named! {
    /// What an [`Event`] reports.
    EventKind {
        /// Compute work was drained.
        CS_PARTIAL_FLUSH = 1,
        /// A timestamp reached the bottom of the pipe.
        BOTTOM_OF_PIPE = 2,
        /// Waves were asked to save their context.
        SAVE_CONTEXT = 3,
        /// Caches were flushed.
        CACHE_FLUSH = 5,
        /// Tokens were lost.
        PACKET_LOSS = 6,
        /// The code object whose id is the payload was loaded.
        CODE_OBJECT_LOAD = 7,
        /// It was unloaded.
        CODE_OBJECT_UNLOAD = 8,
        /// The shaders stall because the trace cannot keep up.
        TRACE_STALL_BEGIN = 9,
        /// They run again.
        TRACE_STALL_END = 10,
        /// The trace was flushed.
        TRACE_FLUSH = 11,
        /// The shaders stall to limit a current surge.
        DIDT_STALL_BEGIN = 12,
        /// They run again.
        DIDT_STALL_END = 13,
        /// The graphics core was rinsed.
        GC_RINSE = 16,
        /// The streaming counters were sampled.
        SPM_SAMPLE = 17,
    }
}

/// A wave started or ended, on any compute unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Occupancy {
    /// Where the wave started.
    pub pc: Pc,
    /// When; 0 for a start that the trace missed.
    pub time: i64,
    /// Its slot.
    pub location: Location,
    /// Where it came from.
    pub origin: Origin,
    pub(super) flags: OccupancyFlags,
}

flags! {
    /// The kind of an [`Occupancy`] record. With none, it is a plain end.
    pub(super) OccupancyFlags: u8 {
        START = 0,
        EXTENDED = 1,
    }
}

impl Occupancy {
    /// A start or an end that some other source than a trace describes.
    pub fn new(time: i64, location: Location, is_start: bool) -> Self {
        Self {
            time,
            location,
            flags: if is_start {
                OccupancyFlags::START
            } else {
                OccupancyFlags::empty()
            },
            ..Self::default()
        }
    }

    /// Whether the wave starts here, rather than ends.
    pub const fn is_start(&self) -> bool {
        self.flags.has(OccupancyFlags::START)
    }

    /// Whether the token named the workgroup.
    pub const fn is_extended(&self) -> bool {
        self.flags.has(OccupancyFlags::EXTENDED)
    }
}

/// A kernel was launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Dispatch {
    /// Its first instruction.
    pub entry: Pc,
    /// When.
    pub time: i64,
    /// Vector registers a wave, counted in eights as AMD's decoder counts them.
    pub vgprs: u32,
    /// Scalar registers a wave.
    pub sgprs: u32,
    /// Bytes of LDS a workgroup.
    pub lds_bytes: u32,
    /// Threads a workgroup in x, y and z.
    pub workgroup: [u32; 3],
    /// AMD's dispatch flags; 8 says that scratch is enabled.
    pub flags: u32,
    /// Scalar registers that the launch fills.
    pub user_sgprs: u16,
    /// The micro-engine.
    pub me: u8,
    /// Its pipe.
    pub pipe: u8,
}

/// Something happened to the pipeline or the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// When.
    pub time: i64,
    /// A code object's id, else 0.
    pub payload: u32,
    /// What.
    pub kind: EventKind,
    /// The micro-engine, with [`PER_PIPE`](Self::PER_PIPE).
    pub me: u8,
    /// Its pipe.
    pub pipe: u8,
    /// The flags below.
    pub flags: u8,
}

impl Event {
    /// The event belongs to one pipe.
    pub const PER_PIPE: u8 = 1;
    /// The event reached the bottom of the pipe.
    pub const BOTTOM_OF_PIPE: u8 = 2;
}

/// A sample of four in-trace counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct CounterSample {
    /// When.
    pub time: i64,
    /// Counters `4 * bank` to `4 * bank + 3`.
    pub values: [u16; 4],
    /// The compute unit.
    pub cu: u8,
    /// Which four counters.
    pub bank: u8,
    pub(super) unused: [u8; 6],
}

/// A value that a wave wrote with `s_ttracedata`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ShaderData {
    /// When.
    pub time: i64,
    /// What.
    pub value: u32,
    /// The wave's slot.
    pub location: Location,
    /// The flags below.
    pub flags: u8,
}

impl ShaderData {
    /// The value was the instruction's immediate.
    pub const IMMEDIATE: u8 = 1;
    /// The trap handler wrote it.
    pub const PRIVILEGED: u8 = 2;
}

/// The shader clock and the constant-rate clock, read together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Realtime {
    /// The shader clock.
    pub time: i64,
    /// The constant-rate clock.
    pub ticks: u64,
}

/// A memory instruction of the SIMD that shares the traced one's bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct OtherSimd {
    /// When it issued.
    pub time: i64,
    /// How long it held the bus.
    pub cycles: u16,
    /// The workgroup processor.
    pub cu: u8,
    /// Its type.
    pub category: Category,
    pub(super) unused: [u8; 4],
}

/// A token with its place and time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TimedToken {
    /// The clock after the token.
    pub time: i64,
    /// Bits from the start of the trace.
    pub offset: u64,
    raw: [u64; 2],
    layout: Layout,
}

impl TimedToken {
    pub(super) fn new(token: Token<'_>, time: i64, offset: u64) -> Self {
        Self {
            time,
            offset,
            raw: [token.raw as u64, (token.raw >> 64) as u64],
            layout: *token.layout,
        }
    }

    /// The token itself.
    pub fn token(&self) -> Token<'_> {
        Token {
            layout: &self.layout,
            raw: u128::from(self.raw[0]) | u128::from(self.raw[1]) << 64,
        }
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* $tag:literal $variant:ident($record:ty),)*) => {
        /// A batch of records of one kind.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum Records<'a> {
            $($(#[$doc])* $variant(&'a [$record]),)*
        }

        impl<'a> Records<'a> {
            /// The batch as a number for its kind and its bytes.
            pub fn to_raw(self) -> (u32, &'a [u8]) {
                match self {
                    $(Self::$variant(records) => ($tag, bytemuck::cast_slice(records)),)*
                }
            }

            /// The reverse of [`to_raw`](Self::to_raw); `None` for an unknown kind or misshapen bytes.
            pub fn from_raw(kind: u32, bytes: &'a [u8]) -> Option<Self> {
                match kind {
                    $($tag => bytemuck::try_cast_slice(bytes).ok().map(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

records! {
    /// Wave starts and ends.
    1 Occupancy(Occupancy),
    /// Kernel launches.
    2 Dispatches(Dispatch),
    /// Events.
    3 Events(Event),
    /// In-trace counters.
    4 Counters(CounterSample),
    /// Values from shaders.
    5 ShaderData(ShaderData),
    /// Clock pairs.
    6 Realtime(Realtime),
    /// The neighbouring SIMD's memory instructions.
    7 OtherSimd(OtherSimd),
    /// Tokens, when a listing was asked for.
    8 Tokens(TimedToken),
}

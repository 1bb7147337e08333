//! PC samples: the 64 bytes that the runtime's trap handler writes for an interrupted wave, and their meaning.
//!
//! The record is the same on every GPU. A family's [`Sampling`] says where its registers keep their fields, and from
//! which driver on each [`Method`] is safe.
//!
//! ```
//! use wavetap_core::sampling::RawSample;
//! use wavetap_core::Family;
//!
//! let layout = &wavetap_gfx9::Gfx9.sampling()[0].layout;
//! let mut bytes = [0; RawSample::BYTES];
//! bytes[32..36].copy_from_slice(&0x4520u32.to_le_bytes());
//! let (_, sample) = RawSample::parse(&bytes).unwrap();
//! let place = layout.place(&sample);
//! assert_eq!((place.engine, place.unit, place.simd), (2, 5, 2));
//! ```

use crate::Gfx;
use crate::chip::Field;
use crate::sqtt::named::named;
use bytemuck::{Pod, Zeroable};
use core::fmt;
use nom::{IResult, Parser};

/// The way in which waves are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Method {
    /// A thread of the driver interrupts waves every so many microseconds. A sample can be two instructions off.
    HostTrap,
    /// The hardware takes a snapshot of a wave every so many cycles. A sample is exact, and has a [`Snapshot`].
    Stochastic,
}

impl Method {
    /// Both, with the one that says more first.
    pub const ALL: [Self; 2] = [Self::Stochastic, Self::HostTrap];

    /// Its name in rocprofv3's flags and files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::HostTrap => "host_trap",
            Self::Stochastic => "stochastic",
        }
    }

    /// The unit of its interval.
    pub const fn unit(self) -> &'static str {
        match self {
            Self::HostTrap => "µs",
            Self::Stochastic => "cycles",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One sample, as the trap handler wrote it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct RawSample {
    /// The wave's program counter.
    pub pc: u64,
    /// Its active lanes, a bit each.
    pub exec_mask: u64,
    /// Its workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// Its number in that workgroup, and its XCC.
    pub wave_and_xcc: u32,
    /// The register that says where it runs.
    pub hardware_id: u32,
    /// The registers of a stochastic sample's snapshot.
    pub snapshot: [u32; 3],
    /// The time. The runtime converts it to its own clock before it hands the sample on.
    pub timestamp: u64,
    /// The [key](Self::packet_key) of the packet that launched the wave.
    pub correlation: u64,
}

const _: () = assert!(size_of::<RawSample>() == RawSample::BYTES);

impl RawSample {
    /// Its size.
    pub const BYTES: usize = 64;

    const SLOT_MASK: u64 = (1 << 25) - 1;
    const DOORBELL_MASK: u64 = (1 << 10) - 1;
    const DOORBELL_SHIFT: u32 = 32;

    /// The sample at the start of `bytes`, which need not be aligned.
    pub fn parse(bytes: &[u8]) -> IResult<&[u8], Self> {
        nom::bytes::complete::take(Self::BYTES)
            .map(bytemuck::pod_read_unaligned)
            .parse(bytes)
    }

    /// The queue and the slot in its ring of the packet that launched the wave.
    pub const fn packet_key(&self) -> u64 {
        self.correlation & (Self::DOORBELL_MASK << Self::DOORBELL_SHIFT | Self::SLOT_MASK)
    }

    /// The [`packet_key`](Self::packet_key) of the waves of the packet in `slot` of the queue with this doorbell.
    pub const fn key_of(doorbell_address: u64, slot: u64) -> u64 {
        let doorbell = (doorbell_address / size_of::<u64>() as u64) & Self::DOORBELL_MASK;
        doorbell << Self::DOORBELL_SHIFT | slot & Self::SLOT_MASK
    }
}

named! {
    /// The kind of instruction that a wave issued, with rocprofv3's names and numbers.
    InstructionType {
        /// The hardware's number has no known meaning.
        NONE = 0,
        /// Vector arithmetic.
        VALU = 1,
        /// Matrix arithmetic.
        MATRIX = 2,
        /// Scalar arithmetic or memory.
        SCALAR = 3,
        /// Vector memory.
        TEX = 4,
        /// The LDS.
        LDS = 5,
        /// A direct load from the LDS.
        LDS_DIRECT = 6,
        /// A flat access.
        FLAT = 7,
        /// An export.
        EXPORT = 8,
        /// A message.
        MESSAGE = 9,
        /// A barrier.
        BARRIER = 10,
        /// A branch that fell through.
        BRANCH_NOT_TAKEN = 11,
        /// A branch that was taken.
        BRANCH_TAKEN = 12,
        /// An indirect jump.
        JUMP = 13,
        /// Something else.
        OTHER = 14,
        /// Nothing.
        NO_INST = 15,
        /// A pair of vector instructions.
        DUAL_VALU = 16,
    }
}

named! {
    /// The reason why a wave issued nothing, with rocprofv3's names and numbers.
    StallReason {
        /// The hardware's number has no known meaning.
        NONE = 0,
        /// Its next instruction was still being fetched.
        NO_INSTRUCTION_AVAILABLE = 1,
        /// An operand was not ready.
        ALU_DEPENDENCY = 2,
        /// It waited for a counter.
        WAITCNT = 3,
        /// The sequencer was handling the instruction itself, as it does `s_nop`.
        INTERNAL_INSTRUCTION = 4,
        /// It waited for its workgroup.
        BARRIER_WAIT = 5,
        /// Another wave got the pipe.
        ARBITER_NOT_WIN = 6,
        /// It was chosen, but the pipe took nothing.
        ARBITER_WIN_EX_STALL = 7,
        /// Something else.
        OTHER_WAIT = 8,
        /// It slept.
        SLEEP_WAIT = 9,
    }
}

impl StallReason {
    /// The number of known reasons, which are numbered from 0.
    pub const COUNT: usize = 10;
}

/// The doing of a wave in the cycle of a stochastic sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveState {
    /// It issued the instruction at its PC.
    Issued(InstructionType),
    /// It did not.
    Stalled(StallReason),
}

/// The part of a sample that only the stochastic method has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The program counter, with the chip's correction.
    pub pc: u64,
    /// Whether the wave issued an instruction.
    pub issued: bool,
    /// The kind of that instruction. It means nothing otherwise.
    pub instruction_type: InstructionType,
    /// The reason why not. It means nothing otherwise.
    pub stall_reason: StallReason,
    /// The waves on its compute unit.
    pub wave_count: u8,
    /// The pipes to which any wave of its SIMD issued, a bit each in the chip's order.
    pub pipes_issued: u8,
    /// Those of them that did not take the instruction.
    pub pipes_stalled: u8,
}

impl Snapshot {
    /// The wave's doing.
    pub const fn state(&self) -> WaveState {
        if self.issued {
            WaveState::Issued(self.instruction_type)
        } else {
            WaveState::Stalled(self.stall_reason)
        }
    }
}

/// The place at which a sampled wave ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Its XCC.
    pub xcc: u8,
    /// Its shader engine within that.
    pub engine: u8,
    /// Its shader array.
    pub array: u8,
    /// Its compute unit, or from gfx10 on its workgroup processor.
    pub unit: u8,
    /// Its SIMD.
    pub simd: u8,
    /// Its slot there.
    pub slot: u8,
}

/// A run of bits in one of a snapshot's three registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SnapshotField {
    register: u8,
    field: Field,
}

impl SnapshotField {
    /// A field that the chip lacks, and which reads as 0.
    pub const ABSENT: Self = Self {
        register: 0,
        field: Field { shift: 0, width: 0 },
    };

    /// Bits `low` to `high` of the register with this number, both included.
    pub const fn bits(register: u8, low: u8, high: u8) -> Self {
        let field = Field::bits(low, high);
        Self { register, field }
    }

    fn get(self, sample: &RawSample) -> u8 {
        let register = sample.snapshot.get(usize::from(self.register));
        register.map_or(0, |register| self.field.get(*register) as u8)
    }
}

/// The places of a chip's fields within a [`RawSample`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    /// The XCC, in [`RawSample::wave_and_xcc`].
    pub xcc: Field,
    /// The shader engine, in [`RawSample::hardware_id`] as are the next four.
    pub engine: Field,
    /// The shader array.
    pub array: Field,
    /// The compute unit or workgroup processor.
    pub unit: Field,
    /// The SIMD.
    pub simd: Field,
    /// The wave's slot.
    pub slot: Field,
    /// The bit that a usable snapshot has.
    pub valid: SnapshotField,
    /// The bit that it has not.
    pub error: SnapshotField,
    /// The slot of the wave that the snapshot is of. On a chip that has it, another wave can read the snapshot first.
    pub snapshot_slot: SnapshotField,
    /// The bit that says that the wave issued.
    pub issued: SnapshotField,
    /// The index into `types`.
    pub instruction_type: SnapshotField,
    /// The index into `reasons`.
    pub stall_reason: SnapshotField,
    /// The waves on the compute unit.
    pub wave_count: SnapshotField,
    /// The pipes that were issued to.
    pub pipes_issued: SnapshotField,
    /// The pipes that stalled.
    pub pipes_stalled: SnapshotField,
    /// The bit that says that the PC is past the prefix of a scaled matrix instruction.
    pub past_prefix: SnapshotField,
    /// The meaning of each number of a type.
    pub types: [InstructionType; 16],
    /// The meaning of each number of a reason.
    pub reasons: [StallReason; 8],
}

impl Layout {
    /// The size of the prefix of a scaled matrix instruction.
    const PREFIX_BYTES: u64 = 8;

    /// The place of `sample`'s wave.
    pub fn place(&self, sample: &RawSample) -> Place {
        let get = |field: Field| field.get(sample.hardware_id) as u8;
        Place {
            xcc: self.xcc.get(sample.wave_and_xcc) as u8,
            engine: get(self.engine),
            array: get(self.array),
            unit: get(self.unit),
            simd: get(self.simd),
            slot: get(self.slot),
        }
    }

    /// The snapshot in a stochastic sample, or `None` if the hardware marks it as invalid.
    pub fn snapshot(&self, sample: &RawSample) -> Option<Snapshot> {
        let is_of_this_wave = self.snapshot_slot == SnapshotField::ABSENT
            || self.snapshot_slot.get(sample) == self.place(sample).slot;
        if self.valid.get(sample) == 0 || self.error.get(sample) != 0 || !is_of_this_wave {
            return None;
        }
        let instruction_type = self
            .types
            .get(usize::from(self.instruction_type.get(sample)));
        let stall_reason = self.reasons.get(usize::from(self.stall_reason.get(sample)));
        let correction = Self::PREFIX_BYTES * u64::from(self.past_prefix.get(sample));
        Some(Snapshot {
            pc: sample.pc.wrapping_sub(correction),
            issued: self.issued.get(sample) != 0,
            instruction_type: instruction_type.copied().unwrap_or_default(),
            stall_reason: stall_reason.copied().unwrap_or_default(),
            wave_count: self.wave_count.get(sample),
            pipes_issued: self.pipes_issued.get(sample),
            pipes_stalled: self.pipes_stalled.get(sample),
        })
    }
}

/// A version of the driver's sampling interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Version {
    /// The major number.
    pub major: u8,
    /// The minor number.
    pub minor: u8,
}

impl Version {
    /// The version from which a chip has a method that it never has.
    pub const NEVER: Self = Self::new(u8::MAX, u8::MAX);

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

flags! {
    /// The ways in which a chip's samples differ from gfx9's.
    pub SamplingFeatures: u8 {
        /// A waiting wave takes a host trap only when its wait is over, so the sample is at the instruction after.
        /// A streaming read on gfx1201 has 98% of its samples at the addition behind its wait.
        TRAPS_AFTER_WAITS = 0,
    }
}

/// The PC sampling of one target.
///
/// Older drivers offer methods that hang or fault the GPU, so AMD's tools trust the versions here and not the offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Sampling {
    /// The target.
    pub gfx: Gfx,
    /// The first interface with which [`Method::HostTrap`] is safe.
    pub host_trap_since: Version,
    /// The same for [`Method::Stochastic`].
    pub stochastic_since: Version,
    /// Its peculiarities.
    pub features: SamplingFeatures,
    /// The layout of its samples.
    pub layout: Layout,
}

impl Sampling {
    /// The first interface with which `method` is safe, if the target has it at all.
    pub fn since(&self, method: Method) -> Option<Version> {
        let version = match method {
            Method::HostTrap => self.host_trap_since,
            Method::Stochastic => self.stochastic_since,
        };
        (version != Version::NEVER).then_some(version)
    }
}

//! AQL: the 64-byte packets of an HSA queue.
//!
//! An [`AqlPacket`] is a queue's slot. Each kind of packet is a Pod of the same size, which converts into one, and
//! [`AqlPacket::view`] goes back.
//!
//! ```
//! use wavetap_core::GpuAddress;
//! use wavetap_core::aql::{AqlPacket, Signal, View};
//!
//! # let chip = &wavetap_gfx9::GFX90A;
//! let packet = AqlPacket::pm4(chip, GpuAddress(0x7f00_0000_1000), 121)?.fenced().with_signal(Signal(0x9000));
//! assert_eq!(packet.dwords()[0], 0x0001_1500);
//!
//! let View::Pm4(pm4) = packet.view() else { panic!("not PM4") };
//! assert_eq!(pm4.commands.dwords(), 121);
//! # Ok::<(), wavetap_core::BuildError>(())
//! ```

mod launch;
mod print;

pub use launch::{ClusterDispatch, KernelLaunch};

use crate::chip::Chip;
use crate::pm4::IndirectBuffer;
use crate::{BuildError, GpuAddress, WirePacket};
use bytemuck::{Pod, Zeroable};
use core::fmt;
use nom::IResult;

/// The handle of an HSA signal; 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Signal(pub u64);

/// The kind of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketType(pub u8);

impl PacketType {
    /// AMD's own; a format follows the header.
    pub const VENDOR: Self = Self(0);
    /// An empty slot.
    pub const INVALID: Self = Self(1);
    /// A kernel.
    pub const KERNEL_DISPATCH: Self = Self(2);
    /// A wait for all of its signals.
    pub const BARRIER_AND: Self = Self(3);
    /// A call to another agent.
    pub const AGENT_DISPATCH: Self = Self(4);
    /// A wait for any of its signals.
    pub const BARRIER_OR: Self = Self(5);
}

/// How far a memory fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(u8);

impl Scope {
    /// No fence.
    pub const NONE: Self = Self(0);
    /// This GPU.
    pub const AGENT: Self = Self(1);
    /// The whole machine.
    pub const SYSTEM: Self = Self(2);
}

/// The first 16 bits of every packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Header(pub u16);

impl Header {
    const BARRIER: u16 = 1 << 8;
    const ACQUIRE_SHIFT: u16 = 9;
    const RELEASE_SHIFT: u16 = 11;

    /// A header with no barrier and no fences.
    pub const fn new(kind: PacketType) -> Self {
        Self(kind.0 as u16)
    }

    /// With the barrier bit: the packet waits until all before it are complete.
    #[must_use]
    pub const fn with_barrier(self) -> Self {
        Self(self.0 | Self::BARRIER)
    }

    /// With these fences before and after the packet.
    #[must_use]
    pub const fn with_fences(self, acquire: Scope, release: Scope) -> Self {
        let rest = self.0 & !(0b1111 << Self::ACQUIRE_SHIFT);
        Self(
            rest | (acquire.0 as u16) << Self::ACQUIRE_SHIFT
                | (release.0 as u16) << Self::RELEASE_SHIFT,
        )
    }

    /// The kind of packet.
    pub const fn kind(self) -> PacketType {
        PacketType(self.0 as u8)
    }

    /// Whether it has the barrier bit.
    pub const fn barrier(self) -> bool {
        self.0 & Self::BARRIER != 0
    }

    /// The fences before and after the packet.
    pub const fn fences(self) -> (Scope, Scope) {
        (
            Scope((self.0 >> Self::ACQUIRE_SHIFT & 3) as u8),
            Scope((self.0 >> Self::RELEASE_SHIFT & 3) as u8),
        )
    }
}

/// One slot of a queue: a packet of any kind.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct AqlPacket {
    /// Its kind, barrier and fences.
    pub header: Header,
    format: u16,
    body: [u32; 13],
    /// Decremented when it is complete. An [`InterceptMarker`] has user data here.
    pub completion_signal: Signal,
}

/// AMD's vendor packet that runs a buffer of PM4 commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Pm4 {
    /// Its barrier and fences.
    pub header: Header,
    format: u16,
    /// Where the commands are.
    pub commands: IndirectBuffer,
    dwords_left: u32,
    reserved: [u32; 8],
    /// Decremented when they have run.
    pub completion_signal: Signal,
}

/// Runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct KernelDispatch {
    /// Its barrier and fences.
    pub header: Header,
    /// The number of dimensions, in the low two bits.
    pub setup: u16,
    /// Work-items in a workgroup.
    pub workgroup: [u16; 3],
    reserved: u16,
    /// Work-items in the grid.
    pub grid: [u32; 3],
    /// Scratch bytes for each work-item.
    pub private_segment_bytes: u32,
    /// LDS bytes for each workgroup.
    pub group_segment_bytes: u32,
    /// The kernel's descriptor.
    pub kernel_object: GpuAddress,
    /// Its arguments.
    pub arguments: GpuAddress,
    reserved_too: u64,
    /// Decremented when it has run.
    pub completion_signal: Signal,
}

/// Waits until all (barrier-AND) or any (barrier-OR) of its signals are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Barrier {
    /// Which of the two it is, and its barrier and fences.
    pub header: Header,
    reserved: [u16; 3],
    /// What it waits for.
    pub signals: [Signal; 5],
    reserved_too: u64,
    /// Decremented when the wait is over.
    pub completion_signal: Signal,
}

/// AMD's vendor packet that an intercepted queue turns into a call on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct InterceptMarker {
    /// Its barrier and fences.
    pub header: Header,
    format: u8,
    reserved: [u8; 5],
    /// The address of the host's function.
    pub callback: u64,
    /// For the function's own use.
    pub user_data: [u64; 6],
}

impl Pm4 {
    const FORMAT: u16 = 1;
    /// The dwords of the packet after the command.
    const DWORDS_LEFT: u32 = 10;
}

impl KernelDispatch {
    /// A dispatch with as many dimensions as `grid` needs, and no scratch, LDS, barrier, fences or signal.
    pub fn new(
        kernel_object: GpuAddress,
        arguments: GpuAddress,
        grid: [u32; 3],
        workgroup: [u16; 3],
    ) -> Self {
        let setup = grid
            .iter()
            .rposition(|&size| size > 1)
            .map_or(1, |last| last as u16 + 1);
        let header = Header::new(PacketType::KERNEL_DISPATCH);
        Self {
            header,
            setup,
            workgroup,
            grid,
            kernel_object,
            arguments,
            ..Self::zeroed()
        }
    }
}

impl Barrier {
    /// Waits for all of up to five signals.
    pub fn all_of<const N: usize>(signals: [Signal; N]) -> Self {
        Self::new(PacketType::BARRIER_AND, signals)
    }

    /// Waits for any of up to five signals.
    pub fn any_of<const N: usize>(signals: [Signal; N]) -> Self {
        Self::new(PacketType::BARRIER_OR, signals)
    }

    fn new<const N: usize>(kind: PacketType, signals: [Signal; N]) -> Self {
        const { assert!(N <= 5, "a barrier packet holds five signals") };
        let mut barrier = Self {
            header: Header::new(kind),
            ..Self::zeroed()
        };
        barrier.signals[..N].copy_from_slice(&signals);
        barrier
    }
}

impl InterceptMarker {
    const FORMAT: u8 = 0xfe;

    /// A marker that calls the function at `callback`.
    pub fn new(callback: u64, user_data: [u64; 6]) -> Self {
        Self {
            header: Header::new(PacketType::VENDOR),
            format: Self::FORMAT,
            reserved: [0; 5],
            callback,
            user_data,
        }
    }
}

/// Makes each kind a [`WirePacket`] that converts into a queue's slot. The pattern is its [`View`].
macro_rules! kinds {
    ($($kind:ty => $view:pat,)*) => {$(
        impl From<$kind> for AqlPacket {
            fn from(packet: $kind) -> Self {
                bytemuck::cast(packet)
            }
        }

        impl WirePacket for $kind {
            fn has_own_header(&self) -> bool {
                matches!(AqlPacket::from(*self).view(), $view)
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&AqlPacket::from(*self), f)
            }
        }
    )*};
}

kinds! {
    Pm4 => View::Pm4(_),
    KernelDispatch => View::KernelDispatch(_),
    ClusterDispatch => View::ClusterDispatch(_),
    Barrier => View::BarrierAnd(_) | View::BarrierOr(_),
    InterceptMarker => View::InterceptMarker(_),
}

impl From<[u32; 16]> for AqlPacket {
    fn from(dwords: [u32; 16]) -> Self {
        bytemuck::cast(dwords)
    }
}

impl WirePacket for AqlPacket {
    /// A slot holds a packet of any kind.
    fn has_own_header(&self) -> bool {
        true
    }
}

/// A packet as what its header says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View<'a> {
    /// An empty slot.
    Null,
    /// PM4 commands.
    Pm4(&'a Pm4),
    /// A kernel.
    KernelDispatch(&'a KernelDispatch),
    /// A kernel in clusters.
    ClusterDispatch(&'a ClusterDispatch),
    /// A wait for all of its signals.
    BarrierAnd(&'a Barrier),
    /// A wait for any of its signals.
    BarrierOr(&'a Barrier),
    /// A call on the host.
    InterceptMarker(&'a InterceptMarker),
    /// Another type or vendor format.
    Other,
}

impl AqlPacket {
    /// An empty slot. It is not all zero, which would be a vendor packet.
    pub const NULL: Self = Self {
        header: Header::new(PacketType::INVALID),
        format: 0,
        body: [0; 13],
        completion_signal: Signal(0),
    };

    /// A packet that runs the `dwords` dwords of PM4 at `address`, with no barrier, fences or signal.
    pub fn pm4(chip: &Chip, address: GpuAddress, dwords: usize) -> Result<Self, BuildError> {
        let commands = IndirectBuffer::for_commands(&chip.encoding, address, dwords)?;
        Ok(Pm4 {
            format: Pm4::FORMAT,
            commands,
            dwords_left: Pm4::DWORDS_LEFT,
            ..Pm4::zeroed()
        }
        .into())
    }

    /// With the barrier bit and system-wide fences on both sides: the strictest ordering.
    #[must_use]
    pub const fn fenced(self) -> Self {
        Self {
            header: self
                .header
                .with_barrier()
                .with_fences(Scope::SYSTEM, Scope::SYSTEM),
            ..self
        }
    }

    /// With the barrier bit: the packet waits until all before it are complete.
    #[must_use]
    pub const fn after_earlier_packets(self) -> Self {
        Self {
            header: self.header.with_barrier(),
            ..self
        }
    }

    /// With this completion signal.
    #[must_use]
    pub const fn with_signal(self, completion_signal: Signal) -> Self {
        Self {
            completion_signal,
            ..self
        }
    }

    /// Its dwords. On a live queue the first is stored last.
    pub fn dwords(&self) -> &[u32; 16] {
        bytemuck::cast_ref(self)
    }

    /// The packet as what its header says that it is.
    pub fn view(&self) -> View<'_> {
        use bytemuck::cast_ref;
        match self.header.kind() {
            PacketType::INVALID => View::Null,
            PacketType::KERNEL_DISPATCH => View::KernelDispatch(cast_ref(self)),
            PacketType::BARRIER_AND => View::BarrierAnd(cast_ref(self)),
            PacketType::BARRIER_OR => View::BarrierOr(cast_ref(self)),
            PacketType::VENDOR if self.format == Pm4::FORMAT => View::Pm4(cast_ref(self)),
            PacketType::VENDOR if self.format as u8 == InterceptMarker::FORMAT => {
                View::InterceptMarker(cast_ref(self))
            }
            PacketType::VENDOR if self.format as u8 == ClusterDispatch::FORMAT => {
                View::ClusterDispatch(cast_ref(self))
            }
            _ => View::Other,
        }
    }

    /// The kernel that the packet launches, whichever kind of dispatch it is.
    pub fn launch(&self) -> Option<KernelLaunch> {
        match self.view() {
            View::KernelDispatch(packet) => Some(packet.into()),
            View::ClusterDispatch(packet) => Some(packet.into()),
            _ => None,
        }
    }

    /// The packet for changing, if it is a kernel dispatch.
    pub fn as_dispatch_mut(&mut self) -> Option<&mut KernelDispatch> {
        (self.header.kind() == PacketType::KERNEL_DISPATCH).then(|| bytemuck::cast_mut(self))
    }
}

/// A nom parser for one packet.
pub fn packet(input: &[u8]) -> IResult<&[u8], AqlPacket> {
    AqlPacket::parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::string::ToString;

    #[test]
    fn a_dispatch_has_its_fields_where_the_hsa_specification_puts_them() {
        let mut kernel = KernelDispatch::new(
            GpuAddress(0xa_0000_0001),
            GpuAddress(0xb_0000_0002),
            [7, 8, 1],
            [4, 5, 6],
        );
        kernel.private_segment_bytes = 16;
        kernel.group_segment_bytes = 32;
        let packet = AqlPacket::from(kernel)
            .fenced()
            .with_signal(Signal(0xc_0000_0003));
        assert_eq!(
            packet.dwords(),
            &[
                0x2_1502, 0x5_0004, 6, 7, 8, 1, 16, 32, 1, 0xa, 2, 0xb, 0, 0, 3, 0xc
            ]
        );
        assert_eq!(
            packet.to_string(),
            "KERNEL_DISPATCH kernel=0xa00000001 arguments=0xb00000002 grid=7x8x1 workgroup=4x5x6 scratch=16 lds=32 \
             barrier acquire=system release=system signal=0xc00000003"
        );
    }

    #[test]
    fn barriers_markers_and_the_null_packet_have_their_layouts() {
        let start = |packet: AqlPacket| *packet.dwords().first_chunk::<6>().unwrap();
        assert_eq!(
            start(Barrier::all_of([Signal(8), Signal(9)]).into()),
            [3, 0, 8, 0, 9, 0]
        );
        assert_eq!(
            start(Barrier::any_of([Signal(8)]).into()),
            [5, 0, 8, 0, 0, 0]
        );
        assert_eq!(
            start(InterceptMarker::new(7, [6; 6]).into()),
            [0xfe_0000, 0, 7, 0, 6, 0]
        );
        assert_eq!(start(AqlPacket::NULL), [1, 0, 0, 0, 0, 0]);
        assert_eq!(
            (AqlPacket::NULL.view(), AqlPacket::zeroed().view()),
            (View::Null, View::Other)
        );
    }

    proptest::proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]

        #[test]
        fn what_is_built_parses_back_to_itself(words: [u64; 6], grid: [u32; 3], workgroup: [u16; 3]) {
            let parsed = |built: AqlPacket| packet(bytemuck::bytes_of(&built)).unwrap().1;
            let [a, b, c, ..] = words;
            let kernel = KernelDispatch::new(GpuAddress(a), GpuAddress(b), grid, workgroup);
            let all = Barrier::all_of([a, b, c].map(Signal));
            let any = Barrier::any_of([Signal(c); 5]);
            let marker = InterceptMarker::new(a, words);
            assert_eq!(parsed(kernel.into()).view(), View::KernelDispatch(&kernel));
            assert_eq!(parsed(all.into()).view(), View::BarrierAnd(&all));
            assert_eq!(parsed(any.into()).view(), View::BarrierOr(&any));
            assert_eq!(parsed(marker.into()).view(), View::InterceptMarker(&marker));
        }
    }
}

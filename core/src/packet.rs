//! The trait that PM4 and AQL packets share.

use crate::BuildError;
use bytemuck::Pod;
use core::fmt::Display;
use nom::bytes::complete::take;
use nom::combinator::verify;
use nom::{IResult, Parser};

/// A packet of one kind and length, whose bytes in memory are those that the GPU reads.
///
/// Every packet of [`pm4`](crate::pm4) and [`aql`](crate::aql) is one. `Display` prints it on one line.
///
/// ```
/// use wavetap_core::WirePacket;
/// use wavetap_core::pm4::{CopyData, PredExec};
///
/// let guard = PredExec::new().with_xccs(0b11)?;
/// let mut buffer = [0; 2];
/// guard.write(&mut buffer)?;
///
/// let bytes = bytemuck::bytes_of(&buffer);
/// assert_eq!(PredExec::parse(bytes).unwrap().1, guard);
/// assert!(CopyData::parse(bytes).is_err());
/// # Ok::<(), wavetap_core::BuildError>(())
/// ```
pub trait WirePacket: Pod + Display {
    /// The length in dwords, header included.
    const DWORDS: usize = size_of::<Self>() / 4;

    /// Whether the header says that the packet is of this kind.
    fn has_own_header(&self) -> bool;

    /// Writes the packet at the start of `buffer`, and gives its length in dwords.
    fn write(&self, buffer: &mut [u32]) -> Result<usize, BuildError> {
        let capacity = buffer.len();
        let Some(room) = buffer.get_mut(..Self::DWORDS) else {
            return Err(BuildError::Full {
                needed: Self::DWORDS,
                capacity,
            });
        };
        bytemuck::cast_slice_mut(room).copy_from_slice(bytemuck::bytes_of(self));
        Ok(Self::DWORDS)
    }

    /// A nom parser for one packet of this kind, from little-endian bytes.
    fn parse(input: &[u8]) -> IResult<&[u8], Self> {
        let packet = take(size_of::<Self>()).map(bytemuck::pod_read_unaligned);
        verify(packet, Self::has_own_header).parse(input)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::aql::{AqlPacket, Barrier, ClusterDispatch, InterceptMarker, KernelDispatch, Pm4};
    use std::string::ToString;

    /// Checks the packet of kind `P` that starts with `header`, goes on with `noise`, and prints as `name`.
    pub(crate) fn check<P: WirePacket>(header: u32, noise: [u32; 16], name: &str) {
        let mut dwords = noise;
        dwords[0] = header;
        let bytes = bytemuck::bytes_of(&dwords);
        let (rest, packet) = P::parse(bytes).unwrap();
        assert_eq!(rest, &bytes[size_of::<P>()..]);
        assert!(
            packet.to_string().starts_with(name),
            "{packet} is no {name}"
        );

        let mut written = [0; 16];
        assert_eq!(packet.write(&mut written), Ok(P::DWORDS));
        assert_eq!(written[..P::DWORDS], dwords[..P::DWORDS]);

        assert!(packet.write(&mut written[..P::DWORDS - 1]).is_err());
        assert!(P::parse(&bytes[..size_of::<P>() - 1]).is_err());
    }

    /// Checks as [`check`] does, and that the parser refuses the header of another kind.
    pub(crate) fn check_kind<P: WirePacket>(header: u32, noise: [u32; 16], name: &str) {
        check::<P>(header, noise, name);
        let mut other = noise;
        other[0] = header ^ 0x4000_0040;
        assert!(P::parse(bytemuck::bytes_of(&other)).is_err(), "{name}");
    }

    proptest::proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]

        #[test]
        fn every_packet_parses_prints_and_is_written_back_as_it_was(noise: [u32; 16]) {
            crate::pm4::check_every_packet(noise);
            check_kind::<Pm4>(0x1_0000, noise, "VENDOR_PM4");
            check_kind::<KernelDispatch>(2, noise, "KERNEL_DISPATCH");
            check_kind::<ClusterDispatch>(0x3_0000, noise, "VENDOR_DISPATCH");
            check_kind::<Barrier>(3, noise, "BARRIER_AND");
            check_kind::<Barrier>(5, noise, "BARRIER_OR");
            check_kind::<InterceptMarker>(0xfe_0000, noise, "INTERCEPT_MARKER");
            check::<AqlPacket>(0x40, noise, "OTHER");
        }
    }
}

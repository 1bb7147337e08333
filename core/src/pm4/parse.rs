//! Dwords to packets.

use super::constants::packet_dwords;
use super::{Opcode, Packet};
use nom::bytes::complete::take;
use nom::combinator::{peek, verify};
use nom::error::ErrorKind;
use nom::number::complete::le_u32;
use nom::{IResult, Parser};

/// A `NOP` with the largest count is a filler with no body.
const FILLER: u32 = 0xffff_1000;

/// A nom parser for one type-3 packet, from little-endian bytes.
pub fn packet(input: &[u8]) -> IResult<&[u8], Packet<'_>> {
    let (input, header) = peek(verify(le_u32, |header| header >> 30 == 3)).parse(input)?;
    let dwords = if header == FILLER {
        1
    } else {
        packet_dwords(header)
    };
    take(4 * dwords)
        .map(|bytes| Packet::recognise(Opcode::of_header(header), bytes))
        .parse(input)
}

impl Packet<'_> {
    /// Its dwords, header included.
    pub fn dwords(&self) -> impl ExactSizeIterator<Item = u32> {
        self.bytes()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes))
    }

    /// What it does.
    pub fn opcode(&self) -> Opcode {
        Opcode::of_header(self.dwords().next().unwrap_or(0))
    }
}

/// Why dwords are not packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ParseError {
    #[error("dword {offset} is {found:08x}, where a PM4 header (c0000000 or above) should be")]
    NotAHeader { offset: usize, found: u32 },

    #[error(
        "the {opcode} packet at dword {offset} has {needed} dwords, and the stream ends after {left}"
    )]
    Truncated {
        offset: usize,
        opcode: Opcode,
        needed: usize,
        left: usize,
    },
}

/// The packets of a stream. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Packets<'a> {
    rest: &'a [u32],
    offset: usize,
}

impl<'a> Packets<'a> {
    /// The packets in `dwords`.
    pub fn new(dwords: &'a [u32]) -> Self {
        Self {
            rest: dwords,
            offset: 0,
        }
    }

    /// The dword at which the next packet begins.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl<'a> Iterator for Packets<'a> {
    type Item = Result<Packet<'a>, ParseError>;

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        let rest = core::mem::take(&mut self.rest);
        let &header = rest.first()?;
        Some(match packet(bytemuck::cast_slice(rest)) {
            Ok((_, packet)) => {
                self.rest = &rest[packet.dwords().len()..];
                self.offset += packet.dwords().len();
                Ok(packet)
            }
            Err(nom::Err::Error(error)) if error.code == ErrorKind::Verify => {
                Err(ParseError::NotAHeader {
                    offset,
                    found: header,
                })
            }
            Err(_) => {
                let opcode = Opcode::of_header(header);
                let needed = packet_dwords(header);
                Err(ParseError::Truncated {
                    offset,
                    opcode,
                    needed,
                    left: rest.len(),
                })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::string::ToString;
    use std::vec::Vec;

    #[test]
    fn an_unknown_packet_is_kept_and_a_broken_one_is_named() {
        let packets: Vec<_> = Packets::new(&[0xc000_ab00, 7, FILLER, 0xc004_4000, 5]).collect();
        assert_eq!(
            packets[0].unwrap().dwords().collect::<Vec<_>>(),
            [0xc000_ab00, 7]
        );
        assert_eq!(packets[1].unwrap().opcode(), Opcode::NOP);
        let message = "the COPY_DATA packet at dword 3 has 6 dwords, and the stream ends after 2";
        assert_eq!(
            (packets[2].unwrap_err().to_string().as_str(), packets.len()),
            (message, 3)
        );
        assert_eq!(
            Packets::new(&[7]).next(),
            Some(Err(ParseError::NotAHeader {
                offset: 0,
                found: 7
            }))
        );
    }

    proptest::proptest! {
        #![proptest_config(wavetap_testkit::seeded(256))]

        #[test]
        fn any_packet_parses_to_its_own_dwords_and_prints(opcode in 0x10..0x7au8, count in 2..10u32, body: [u32; 8]) {
            let dwords = [&[Opcode(opcode).header(count)], &body[..count as usize - 1]].concat();
            let packets: Vec<_> = Packets::new(&dwords).map(Result::unwrap).collect();
            assert_eq!(packets.iter().flat_map(Packet::dwords).collect::<Vec<_>>(), dwords);
            assert!(packets[0].display(None).to_string().starts_with(&Opcode(opcode).to_string()));
        }
    }
}

//! All the tokens of one family.

use super::layout::Bits;
use super::{Field, Kind, Layout, Token};
use nom::error::{Error, ErrorKind};
use nom::{IResult, Needed, Parser};

/// A place in a trace: the bytes from there on, and how many bits of the first are already used.
pub type Input<'a> = (&'a [u8], usize);

const MAX_LAYOUTS: usize = 64;

/// The token layouts of one family. A family starts from its predecessor's and overwrites what differs.
#[derive(Clone, Debug)]
pub struct Format {
    layouts: [Layout; MAX_LAYOUTS],
    count: usize,
    by_first_byte: [u8; 256],
}

impl Format {
    /// A format in which no prefix is assigned.
    pub const EMPTY: Self = Self {
        layouts: [Layout::new(Kind::UNASSIGNED, "0", 4); MAX_LAYOUTS],
        count: 1,
        by_first_byte: [0; 256],
    };

    /// This format with more layouts. Each takes over every first byte that its prefix matches.
    pub const fn with(&self, mut layouts: &[Layout]) -> Self {
        let mut format = Self {
            layouts: self.layouts,
            count: self.count,
            by_first_byte: self.by_first_byte,
        };
        while let [layout, rest @ ..] = layouts {
            format.layouts[format.count] = *layout;
            let mut byte = 0;
            while byte < 256 {
                if layout.matches(byte as u8) {
                    format.by_first_byte[byte] = format.count as u8;
                }
                byte += 1;
            }
            format.count += 1;
            layouts = rest;
        }
        format
    }

    /// This format with every length rounded up to whole bytes.
    pub const fn in_whole_bytes(mut self) -> Self {
        let mut index = 0;
        while index < self.count {
            self.layouts[index].bits = self.layouts[index].bits.next_multiple_of(8);
            index += 1;
        }
        self
    }

    /// The layout of the tokens that start with `first_byte`.
    pub const fn layout_at(&self, first_byte: u8) -> &Layout {
        &self.layouts[self.by_first_byte[first_byte as usize] as usize]
    }

    /// The newest layout of `kind`, if the format has that kind.
    pub const fn layout(&self, kind: Kind) -> Option<&Layout> {
        let mut index = self.count;
        while index > 0 {
            index -= 1;
            if self.layouts[index].kind.0 == kind.0 {
                return Some(&self.layouts[index]);
            }
        }
        None
    }

    /// Where `field` lies in tokens of `kind`.
    pub(crate) const fn bits(&self, kind: Kind, field: Field) -> Bits {
        match self.layout(kind) {
            Some(layout) => layout.find(field),
            None => Bits::NONE,
        }
    }

    /// The token that `raw` starts with.
    pub(crate) const fn token(&self, raw: u128) -> Token<'_> {
        let layout = self.layout_at(raw as u8);
        Token {
            layout,
            raw: raw & ((1 << layout.bits) - 1),
        }
    }

    pub(crate) const fn is_in_whole_bytes(&self) -> bool {
        let mut byte = 0;
        while byte < 256 && self.layout_at(byte as u8).bits.is_multiple_of(8) {
            byte += 1;
        }
        byte == 256
    }

    /// Parses one token. This is a [`nom`] parser over bits, which come least significant first.
    pub fn parse<'a>(&self, input: Input<'a>) -> IResult<Input<'a>, Token<'_>> {
        let layout = self.layout_at(padded(input) as u8);
        take(layout.bits.into())
            .map(|raw| Token { layout, raw })
            .parse(input)
    }
}

/// The next 120 bits or more. Those past the end read as 0.
pub(crate) fn padded((bytes, used): Input<'_>) -> u128 {
    let whole = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut whole = [0; 16];
        whole[..bytes.len()].copy_from_slice(bytes);
        whole
    });
    u128::from_le_bytes(whole) >> (used % 8)
}

/// nom's own `take` reads the most significant bit first.
fn take<'a>(bits: usize) -> impl Parser<Input<'a>, Output = u128, Error = Error<Input<'a>>> {
    move |input @ (bytes, used): Input<'a>| {
        if used >= 8 {
            return Err(nom::Err::Error(Error::new(input, ErrorKind::TooLarge)));
        }
        let end = used + bits;
        match end.checked_sub(bytes.len() * 8) {
            Some(missing @ 1..) => Err(nom::Err::Incomplete(Needed::new(missing))),
            _ => Ok((
                (&bytes[end / 8..], end % 8),
                padded(input) & ((1 << bits) - 1),
            )),
        }
    }
}

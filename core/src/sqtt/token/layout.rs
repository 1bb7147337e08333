//! The declaration of one token, and a token read or written by it.

use super::{Field, Kind};
use bytemuck::{Pod, Zeroable};
use core::fmt;

/// A range of bits, counted from a token's first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Bits {
    pub(crate) start: u8,
    pub(crate) len: u8,
}

impl Bits {
    /// An absent field, which reads as 0.
    pub(crate) const NONE: Self = Self { start: 0, len: 0 };

    /// The largest value that fits.
    #[inline(always)]
    pub(crate) const fn max(self) -> u64 {
        if self.len >= 64 {
            u64::MAX
        } else {
            (1 << self.len) - 1
        }
    }

    #[inline(always)]
    pub(crate) const fn of(self, raw: u64) -> u64 {
        raw.wrapping_shr(self.start as u32) & self.max()
    }

    const fn of_wide(self, raw: u128) -> u64 {
        raw.wrapping_shr(self.start as u32) as u64 & self.max()
    }

    const fn put(self, raw: u128, value: u64) -> u128 {
        let mask = (self.max() as u128).wrapping_shl(self.start as u32);
        raw & !mask | (value as u128).wrapping_shl(self.start as u32) & mask
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Placed {
    field: Field,
    bits: Bits,
}

const MAX_FIELDS: usize = 13;

/// How one kind of token is framed, and where its fields lie. The parser, the printer, the writer and the tables of
/// the decoding loop all come from this.
///
/// ```
/// use wavetap_core::sqtt::token::{Field, Kind, Layout};
///
/// const VALU: Layout = Layout::new(Kind::VALU, "011", 12).delta(3, 6).fields(&[(Field::SLOT, 7, 12)]);
/// assert_eq!(VALU.token().with(Field::SLOT, 5).to_string(), "VALU slot=5");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    pub(crate) kind: Kind,
    prefix: u8,
    prefix_mask: u8,
    pub(crate) bits: u8,
    pub(crate) delta: Bits,
    /// What the token adds to the clock when its delta is 0.
    pub(crate) least_delta: u8,
    /// Each unit of delta is two to this power cycles.
    pub(crate) delta_shift: u8,
    field_count: u8,
    fields: [Placed; MAX_FIELDS],
}

impl Layout {
    /// A token of `bits` bits. `prefix` is a binary number, so its rightmost digit is the token's first bit;
    /// an `x` stands for either digit.
    pub const fn new(kind: Kind, prefix: &str, bits: u8) -> Self {
        let mut digits = prefix.as_bytes();
        let mut value = 0;
        let mut mask = 0;
        while let [digit, rest @ ..] = digits {
            value = value << 1 | (*digit == b'1') as u8;
            mask = mask << 1 | (*digit != b'x') as u8;
            digits = rest;
        }
        Self {
            kind,
            prefix: value,
            prefix_mask: mask,
            bits,
            delta: Bits::NONE,
            least_delta: 0,
            delta_shift: 0,
            field_count: 0,
            fields: [Placed {
                field: Field(0),
                bits: Bits::NONE,
            }; MAX_FIELDS],
        }
    }

    /// Bits `start` to `end - 1` hold the cycles since the token before.
    pub const fn delta(mut self, start: u8, end: u8) -> Self {
        self.delta = Bits {
            start,
            len: end - start,
        };
        self
    }

    /// The token adds `cycles` more than its delta says.
    pub const fn plus(mut self, cycles: u8) -> Self {
        self.least_delta = cycles;
        self
    }

    /// The delta counts units of `cycles`, a power of two.
    pub const fn unit(mut self, cycles: u8) -> Self {
        self.delta_shift = cycles.ilog2() as u8;
        self
    }

    /// Adds fields, each with its first bit and the bit after its last.
    pub const fn fields(mut self, mut fields: &[(Field, u8, u8)]) -> Self {
        while let [(field, start, end), rest @ ..] = fields {
            assert!(*end <= self.bits, "a field lies inside its token");
            self.fields[self.field_count as usize] = Placed {
                field: *field,
                bits: Bits {
                    start: *start,
                    len: *end - *start,
                },
            };
            self.field_count += 1;
            fields = rest;
        }
        self
    }

    /// Where `field` lies. Of a repeated field, this is the first.
    pub(crate) const fn find(&self, field: Field) -> Bits {
        let mut index = 0;
        while index < MAX_FIELDS {
            if self.fields[index].field.0 == field.0 {
                return self.fields[index].bits;
            }
            index += 1;
        }
        Bits::NONE
    }

    pub(crate) const fn matches(&self, first_byte: u8) -> bool {
        first_byte & self.prefix_mask == self.prefix
    }

    /// The most cycles that one such token can add to the clock.
    pub(crate) const fn most_delta(&self) -> u64 {
        (self.delta.max() << self.delta_shift) + self.least_delta as u64
    }

    /// A token of this layout with every field 0.
    pub const fn token(&self) -> Token<'_> {
        Token {
            layout: self,
            raw: self.prefix as u128,
        }
    }
}

/// One token: its bits, and the layout that gives them meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) raw: u128,
}

impl<'a> Token<'a> {
    /// What it says.
    pub const fn kind(self) -> Kind {
        self.layout.kind
    }

    /// Its length.
    pub const fn bits(self) -> u32 {
        self.layout.bits as u32
    }

    /// Its bits, the first in the lowest place.
    pub const fn raw(self) -> u128 {
        self.raw
    }

    /// The cycles that it adds to the clock, not counting a timestamp's value.
    pub const fn delta(self) -> u64 {
        (self.layout.delta.of_wide(self.raw) << self.layout.delta_shift)
            + self.layout.least_delta as u64
    }

    /// The value of `field`, or 0 if this token has none.
    pub const fn get(self, field: Field) -> u64 {
        self.layout.find(field).of_wide(self.raw)
    }

    /// The same token with `field` set to the bits of `value` that fit. A field that it lacks is passed over.
    pub const fn with(self, field: Field, value: u64) -> Self {
        Self {
            raw: self.layout.find(field).put(self.raw, value),
            ..self
        }
    }

    /// The same token with the largest delta that adds no more than `cycles`, or else the smallest.
    pub const fn after(self, cycles: u64) -> Self {
        let layout = self.layout;
        let units = cycles.saturating_sub(layout.least_delta as u64) >> layout.delta_shift;
        let most = layout.delta.max();
        Self {
            raw: layout
                .delta
                .put(self.raw, if units < most { units } else { most }),
            ..self
        }
    }

    /// Every field with its value, in the order of their declaration.
    pub fn fields(self) -> impl Iterator<Item = (Field, u64)> + 'a {
        let declared = self
            .layout
            .fields
            .iter()
            .take(self.layout.field_count.into());
        declared.map(move |placed| (placed.field, placed.bits.of_wide(self.raw)))
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind())?;
        for (field, value) in self.fields() {
            f.write_str(" ")?;
            match field.name() {
                Some(name) => {
                    for letter in name.chars() {
                        write!(f, "{}", letter.to_ascii_lowercase())?;
                    }
                }
                None => write!(f, "{field}")?,
            }
            match field {
                Field::MASK | Field::PC | Field::ADDRESS | Field::DATA => write!(f, "={value:#x}")?,
                _ => write!(f, "={value}")?,
            }
        }
        Ok(())
    }
}

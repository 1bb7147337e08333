//! The macros that turn one declaration into a packet's writer, parser and printer.

use super::RegisterPath;
use crate::chip::RegisterName;
use crate::{BuildError, GpuAddress};

/// The value of a packet's field, for printing.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A single bit.
    Flag(bool),
    /// A count or a small choice.
    Number(u64),
    /// An address, a mask or raw data.
    Bits(u64),
    /// A constant that has a name.
    Named(&'static str),
    /// A register, with its name if the chip's tables have it.
    Register(RegisterPath, Option<RegisterName<'a>>),
}

/// What a field can hold.
pub(super) trait FieldType: Copy {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn value(self) -> Value<'static>;
}

macro_rules! field_type {
    ($($ty:ty: |$bits:ident| $from:expr, |$this:ident| $to:expr, $value:expr;)*) => {$(
        impl FieldType for $ty {
            #[inline]
            fn from_bits($bits: u64) -> Self {
                $from
            }

            #[inline]
            fn bits(self) -> u64 {
                let $this = self;
                $to
            }

            fn value(self) -> Value<'static> {
                let $this = self;
                $value
            }
        }
    )*};
}

field_type! {
    bool: |bits| bits != 0, |flag| flag.into(), Value::Flag(flag);
    u32: |bits| bits as u32, |number| number.into(), Value::Bits(number.into());
    u64: |bits| bits, |number| number, Value::Bits(number);
    usize: |bits| bits as usize, |count| count as u64, Value::Number(count as u64);
    GpuAddress: |bits| GpuAddress(bits), |address| address.0, Value::Bits(address.0);
}

/// Where a field lies. Bits past 31 run on into the next dword.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub(super) dword: usize,
    pub(super) low: u32,
    pub(super) high: u32,
}

impl Bits {
    #[inline]
    const fn max(self) -> u64 {
        u64::MAX >> (63 - (self.high - self.low))
    }

    #[inline]
    fn both(self, dwords: &[u32]) -> u64 {
        u64::from(dwords[self.dword])
            | if self.high > 31 {
                u64::from(dwords[self.dword + 1]) << 32
            } else {
                0
            }
    }

    #[inline]
    pub(super) fn get(self, dwords: &[u32]) -> u64 {
        self.both(dwords) >> self.low & self.max()
    }

    // Once the field is a constant this is a few instructions, and often none.
    #[inline(always)]
    pub(super) fn set(
        self,
        dwords: &mut [u32],
        what: &'static str,
        value: u64,
    ) -> Result<(), BuildError> {
        BuildError::check_range(what, value, 0, self.max())?;
        let both = self.both(dwords) & !(self.max() << self.low) | value << self.low;
        dwords[self.dword] = both as u32;
        if self.high > 31 {
            dwords[self.dword + 1] = (both >> 32) as u32;
        }
        Ok(())
    }
}

/// Declares a newtype with a table of named values. Unknown values survive, and print as numbers.
macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident { $($constant:ident = $value:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(pub u8);

        impl $name {
            $(#[doc = concat!("`", stringify!($value), "`")] pub const $constant: Self = Self($value);)*

            /// Its name, if it has one.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some(stringify!($constant)),)*
                    _ => None,
                }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "{:#x}", self.0),
                }
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }

        impl FieldType for $name {
            #[inline]
            fn from_bits(bits: u64) -> Self {
                Self(bits as u8)
            }

            #[inline]
            fn bits(self) -> u64 {
                self.0.into()
            }

            fn value(self) -> Value<'static> {
                self.name().map_or(Value::Bits(self.0.into()), Value::Named)
            }
        }
    )*};
}

/// Declares the packets. A field's row is `getter, setter: type = dword[low..=high]`.
macro_rules! packets {
    ($(
        $(#[$doc:meta])*
        $name:ident = $opcode:ident[$dwords:literal] {
            $($(#[$field_doc:meta])* $field:ident, $with:ident: $ty:ty = $dword:literal[$low:literal..=$high:literal],)*
        }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(transparent)]
            pub struct $name(pub [u32; $dwords]);

            impl $name {
                /// Its first dword.
                pub const HEADER: u32 = Opcode::$opcode.header($dwords);

                /// The packet with every field zero.
                #[inline]
                pub const fn new() -> Self {
                    let mut dwords = [0; $dwords];
                    dwords[0] = Self::HEADER;
                    Self(dwords)
                }

                $(
                    $(#[$field_doc])*
                    #[inline]
                    pub fn $field(&self) -> $ty {
                        FieldType::from_bits(Bits { dword: $dword, low: $low, high: $high }.get(&self.0))
                    }

                    #[doc = concat!("With a new [`", stringify!($field), "`](Self::", stringify!($field), "), if it fits.")]
                    #[inline(always)]
                    pub fn $with(mut self, value: $ty) -> Result<Self, BuildError> {
                        let what = concat!("the field `", stringify!($field), "` of ", stringify!($opcode));
                        Bits { dword: $dword, low: $low, high: $high }.set(&mut self.0, what, value.bits())?;
                        Ok(self)
                    }
                )*
            }

            impl Default for $name {
                fn default() -> Self {
                    Self::new()
                }
            }

            impl From<$name> for [u32; $dwords] {
                #[inline]
                fn from(packet: $name) -> Self {
                    packet.0
                }
            }

            impl crate::WirePacket for $name {
                fn has_own_header(&self) -> bool {
                    // The low byte holds the predicate and shader-type bits, which any packet may have.
                    self.0[0] >> 8 == Self::HEADER >> 8
                }
            }

            impl core::fmt::Display for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    core::fmt::Display::fmt(&Packet::$name(*self).display(None), f)
                }
            }

            impl core::fmt::Debug for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    core::fmt::Display::fmt(self, f)
                }
            }
        )*

        /// Any packet.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Packet<'a> {
            $($(#[$doc])* $name($name),)*
            /// A packet with another opcode or length, header included.
            Other(&'a [u8]),
        }

        impl<'a> Packet<'a> {
            /// The packet that `bytes` are, all of them.
            pub(super) fn recognise(opcode: Opcode, bytes: &'a [u8]) -> Self {
                match (opcode, bytes.len() / 4) {
                    $((Opcode::$opcode, $dwords) => Self::$name(bytemuck::pod_read_unaligned(bytes)),)*
                    _ => Self::Other(bytes),
                }
            }

            /// Its bytes, header included.
            pub fn bytes(&self) -> &[u8] {
                match self {
                    $(Self::$name(packet) => bytemuck::bytes_of(packet),)*
                    Self::Other(bytes) => bytes,
                }
            }

            /// The name and value of its `index`th field.
            pub(super) fn field(&self, index: usize) -> Option<(&'static str, Value<'static>)> {
                match self {
                    $(Self::$name(packet) => {
                        [$((stringify!($field), packet.$field().value())),*].get(index).copied()
                    })*
                    Self::Other(_) => None,
                }
            }
        }

        /// Runs the check of [`WirePacket`](crate::WirePacket) on every declared packet.
        #[cfg(test)]
        pub(crate) fn check_every_packet(noise: [u32; 16]) {
            $(crate::packet::tests::check_kind::<$name>($name::HEADER, noise, stringify!($opcode));)*
        }

        /// Checks that each setter changes its own field and no other bit, and refuses what does not fit.
        #[cfg(test)]
        pub(super) fn check_every_field(noise: [u32; 9], value: u64) {
            $({
                let mut packet = $name::new();
                packet.0[1..].copy_from_slice(&noise[1..$dwords]);
                let mut taken = [0u32; $dwords];
                $(
                    let bits = Bits { dword: $dword, low: $low, high: $high };
                    let max = bits.get(&[u32::MAX; $dwords]);
                    assert_eq!(bits.get(&taken), 0, "{} overlaps another field", stringify!($field));
                    bits.set(&mut taken, "", max).unwrap();

                    let changed = packet.$with(FieldType::from_bits(value & max)).unwrap();
                    assert_eq!(changed.$field().bits(), value & max);
                    assert_eq!(changed.$with(packet.$field()), Ok(packet));
                    assert_eq!(super::packet(bytemuck::bytes_of(&changed)), Ok((&[][..], Packet::$name(changed))));
                    let too_large = <$ty as FieldType>::from_bits(max.wrapping_add(1));
                    assert_eq!(packet.$with(too_large).is_err(), too_large.bits() > max);
                )*
            })*
        }
    };
}

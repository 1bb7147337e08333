//! Opcodes that a family's tables lack. The format still gives the length, and nearly always the class.

use super::Class;
use super::tables::Format;
use core::fmt;

const PREFIX: &str = "unknown_";

/// Each format that has opcodes, with its name in AMD's instruction set guides and the class of most of its opcodes.
const FORMATS: [(Format, &str, Class); 23] = [
    (Format::Sop1, "sop1", Class::Salu),
    (Format::Sop2, "sop2", Class::Salu),
    (Format::Sopc, "sopc", Class::Salu),
    (Format::Sopk, "sopk", Class::Salu),
    (Format::Sopp, "sopp", Class::Immed),
    (Format::Smem, "smem", Class::Smem),
    (Format::Vop1, "vop1", Class::Valu),
    (Format::Vop2, "vop2", Class::Valu),
    (Format::Vopc, "vopc", Class::Valu),
    (Format::Vop3, "vop3", Class::Valu),
    (Format::Vop3p, "vop3p", Class::Valu),
    (Format::Vopd, "vopd", Class::Valu),
    (Format::Vopd3, "vopd3", Class::Valu),
    (Format::Interp, "vinterp", Class::Valu),
    (Format::LdsDirect, "ldsdir", Class::Lds),
    (Format::Ds, "ds", Class::Lds),
    (Format::Flat, "flat", Class::Flat),
    (Format::Scratch, "scratch", Class::Vmem),
    (Format::Global, "global", Class::Vmem),
    (Format::Buffer, "buffer", Class::Vmem),
    (Format::TypedBuffer, "tbuffer", Class::Vmem),
    (Format::Image, "image", Class::Vmem),
    (Format::Sample, "sample", Class::Vmem),
];

/// An opcode that wavetap does not know, in a format that it does. It prints as a mnemonic: `unknown_vop1_0x7f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownOpcode {
    /// The format's name, in lower case.
    pub format: &'static str,
    /// The opcode's number in that format.
    pub number: u16,
    pub(super) class: Class,
}

impl UnknownOpcode {
    /// `None` for a format without opcodes.
    pub(super) fn new(format: Format, number: u16) -> Option<Self> {
        let &(_, format, class) = FORMATS.iter().find(|(known, ..)| *known == format)?;
        Some(Self {
            format,
            number,
            class,
        })
    }

    /// The opcode that prints as `mnemonic`. Listings that wavetap wrote hold such names.
    pub(super) fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        let (name, digits) = mnemonic.strip_prefix(PREFIX)?.split_once("_0x")?;
        let &(format, ..) = FORMATS.iter().find(|(_, known, _)| *known == name)?;
        Self::new(format, u16::from_str_radix(digits, 16).ok()?)
    }
}

impl fmt::Display for UnknownOpcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}_{:#x}", self.format, self.number)
    }
}

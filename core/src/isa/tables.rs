//! A target's [`InstructionSet`], and the vocabulary in which a family states it.

use super::Instruction;
use super::instruction::InstructionFlags;

pub use super::generation::{Generation, WaitField};

/// A space of opcodes. Each is one of the microcode formats of AMD's instruction set guides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalar ALU with one source.
    Sop1,
    /// Scalar ALU with two sources.
    Sop2,
    /// Scalar compare.
    Sopc,
    /// Scalar ALU with a 16-bit immediate.
    Sopk,
    /// Program control.
    Sopp,
    /// Scalar memory.
    Smem,
    /// Vector ALU with one source.
    Vop1,
    /// Vector ALU with two sources.
    Vop2,
    /// Vector compare.
    Vopc,
    /// Vector ALU with up to three sources. The short vector formats repeat in it, and need not be listed again.
    Vop3,
    /// Packed and matrix arithmetic.
    Vop3p,
    /// A dual-issue pair, by its first opcode.
    Vopd,
    /// A dual-issue pair with three sources each, by its first opcode.
    Vopd3,
    /// Parameter interpolation.
    Interp,
    /// Parameter and direct loads from the LDS.
    LdsDirect,
    /// The data shares.
    Ds,
    /// Flat addressing.
    Flat,
    /// Scratch memory.
    Scratch,
    /// Global memory.
    Global,
    /// Buffers.
    Buffer,
    /// Buffers with the data format in the instruction.
    TypedBuffer,
    /// Images.
    Image,
    /// Images read through a sampler.
    Sample,
    /// Exports.
    Export,
}

/// What may follow the fixed words of an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Tail {
    /// Nothing.
    None,
    /// A literal, if one of the first so many 8-bit sources asks for it.
    Scalar(u8),
    /// A literal or a DPP or SDWA word, if the 9-bit source asks for it.
    Vector,
    /// A literal for any of the second word's three sources, or a DPP word for the first.
    Vector3,
    /// A literal that the halves of a dual-issue pair share.
    Dual,
    /// As many words of further address registers as the field from this high bit to this low bit says.
    Addresses(u8, u8),
}

/// How to recognise a format and find its opcode and length.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub(super) format: Format,
    pub(super) mask: u32,
    pub(super) bits: u32,
    pub(super) words: u8,
    pub(super) opcode: Option<(u8, u8)>,
    pub(super) opcode_top: Option<u8>,
    pub(super) returns: Option<u8>,
    pub(super) tail: Tail,
}

impl Encoding {
    /// A format of `words` words, whose first starts with the binary digits of `prefix`. A `.` stands for any bit.
    pub const fn new(format: Format, prefix: &str, words: u8) -> Self {
        let mut mask = 0;
        let mut bits = 0;
        let mut index = 0;
        while index < prefix.len() {
            let digit = prefix.as_bytes()[index];
            mask |= ((digit != b'.') as u32) << (31 - index);
            bits |= ((digit == b'1') as u32) << (31 - index);
            index += 1;
        }
        Self {
            format,
            mask,
            bits,
            words,
            opcode: None,
            opcode_top: None,
            returns: None,
            tail: Tail::None,
        }
    }

    /// Its opcode is in bits `high` to `low`.
    pub const fn opcode(self, high: u8, low: u8) -> Self {
        Self {
            opcode: Some((high, low)),
            ..self
        }
    }

    /// Its opcode has one more bit, the most significant, at `bit`.
    pub const fn opcode_top(self, bit: u8) -> Self {
        Self {
            opcode_top: Some(bit),
            ..self
        }
    }

    /// Its atomics return a result if `bit` is set.
    pub const fn returns(self, bit: u8) -> Self {
        Self {
            returns: Some(bit),
            ..self
        }
    }

    /// More words may follow.
    pub const fn tail(self, tail: Tail) -> Self {
        Self { tail, ..self }
    }
}

/// The one-word ALU formats, which every generation encodes alike. The first that matches applies.
pub(super) const ALU_ENCODINGS: &[Encoding] = &[
    Encoding::new(Format::Vop1, "0111111", 1)
        .opcode(16, 9)
        .tail(Tail::Vector),
    Encoding::new(Format::Vopc, "0111110", 1)
        .opcode(24, 17)
        .tail(Tail::Vector),
    Encoding::new(Format::Vop2, "0", 1)
        .opcode(30, 25)
        .tail(Tail::Vector),
    Encoding::new(Format::Sop1, "101111101", 1)
        .opcode(15, 8)
        .tail(Tail::Scalar(1)),
    Encoding::new(Format::Sopc, "101111110", 1)
        .opcode(22, 16)
        .tail(Tail::Scalar(2)),
    Encoding::new(Format::Sopp, "101111111", 1).opcode(22, 16),
    Encoding::new(Format::Sopk, "1011", 1).opcode(27, 23),
    Encoding::new(Format::Sop2, "10", 1)
        .opcode(29, 23)
        .tail(Tail::Scalar(2)),
];

/// Consecutive opcodes: the first one, a pattern, and the words that take the place of its `*` in turn.
///
/// The word `-` marks an opcode that does not exist, whatever a base set says.
pub type Run = (u16, &'static str, &'static str);

/// The mnemonics of one format.
#[derive(Clone, Copy, Debug)]
pub struct Opcodes {
    pub(super) format: Format,
    pub(super) runs: &'static [Run],
    pub(super) complete: bool,
}

impl Opcodes {
    /// Every opcode of the format, in rising order.
    pub const fn all(format: Format, runs: &'static [Run]) -> Self {
        Self {
            format,
            runs,
            complete: true,
        }
    }

    /// The opcodes that differ from the base set's, in rising order.
    pub const fn changed(format: Format, runs: &'static [Run]) -> Self {
        Self {
            format,
            runs,
            complete: false,
        }
    }
}

/// A prefix instruction, one that may follow it, and the name of the single instruction that the two make.
pub type Fusion = (&'static str, &'static str, &'static str);

/// Cycles of the matrix instructions whose mnemonics contain any of these words. The first row that matches applies.
///
/// An `f8f6f4` MFMA takes half as long when neither matrix has 8-bit elements, and such a WMMA when both have 4-bit ones.
pub type MatrixCycles = (u32, &'static str);

/// The instructions of one target, mostly as differences from another's.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub(super) generation: &'static Generation,
    pub(super) base: Option<&'static InstructionSet>,
    pub(super) opcodes: &'static [Opcodes],
    pub(super) encodings: &'static [Encoding],
    pub(super) vop1_in_vop3: u16,
    pub(super) long_literals: bool,
    pub(super) fusions: &'static [Fusion],
    matrix: &'static [MatrixCycles],
}

impl InstructionSet {
    /// A set that builds on no other, with the one-word ALU formats and `encodings`. VOP1's opcodes repeat in VOP3 from `vop1_in_vop3` on.
    pub const fn new(
        generation: &'static Generation,
        encodings: &'static [Encoding],
        opcodes: &'static [Opcodes],
        vop1_in_vop3: u16,
    ) -> Self {
        Self {
            generation,
            base: None,
            opcodes,
            encodings,
            vop1_in_vop3,
            long_literals: false,
            fusions: &[],
            matrix: &[],
        }
    }

    /// This set with some opcodes changed.
    pub const fn with(&'static self, opcodes: &'static [Opcodes]) -> Self {
        Self {
            base: Some(self),
            opcodes,
            encodings: &[],
            ..*self
        }
    }

    /// Replaces the rules for classes and wait counters.
    pub const fn generation(self, generation: &'static Generation) -> Self {
        Self { generation, ..self }
    }

    /// The formats that are new or encoded anew. The first that matches applies.
    pub const fn encodings(self, encodings: &'static [Encoding]) -> Self {
        Self { encodings, ..self }
    }

    /// Source 254 asks for a 64-bit literal.
    pub const fn long_literals(self) -> Self {
        Self {
            long_literals: true,
            ..self
        }
    }

    /// Replaces the pairs that make one instruction.
    pub const fn fusions(self, fusions: &'static [Fusion]) -> Self {
        Self { fusions, ..self }
    }

    /// Replaces the cycles of matrix instructions.
    pub const fn matrix(self, matrix: &'static [MatrixCycles]) -> Self {
        Self { matrix, ..self }
    }

    /// See [`InstructionSets::classify_text`](super::InstructionSets::classify_text).
    pub fn classify_text(&self, text: &str, size: u32) -> Option<Instruction> {
        Instruction::from_text(self.generation, text, size)
    }

    /// See [`InstructionSets::matrix_cycles`](super::InstructionSets::matrix_cycles).
    pub fn matrix_cycles(&self, instruction: &Instruction) -> Option<u32> {
        if !instruction.is_matrix() {
            return None;
        }
        let name = instruction.mnemonic();
        let (cycles, _) = self
            .matrix
            .iter()
            .find(|(_, words)| words.split(' ').any(|word| name.contains(word)))?;
        Some(cycles >> u32::from(instruction.has(InstructionFlags::NARROW)))
    }
}

/// Implements [`InstructionSets`](crate::isa::InstructionSets) for a family, given its function from a target to an
/// optional [`InstructionSet`].
#[macro_export]
macro_rules! serve_instruction_sets {
    ($family:ty, $set_of:path) => {
        impl $crate::isa::InstructionSets for $family {
            fn classify(
                &self,
                gfx: $crate::Gfx,
                code: &[u8],
                out: &mut [$crate::isa::Instruction],
            ) -> usize {
                $set_of(gfx).map_or(0, |set| set.classify(code, out))
            }

            fn classify_text(
                &self,
                gfx: $crate::Gfx,
                text: &str,
                size: u32,
            ) -> Option<$crate::isa::Instruction> {
                $set_of(gfx)?.classify_text(text, size)
            }

            fn matrix_cycles(
                &self,
                gfx: $crate::Gfx,
                instruction: &$crate::isa::Instruction,
            ) -> Option<u32> {
                $set_of(gfx)?.matrix_cycles(instruction)
            }
        }
    };
}

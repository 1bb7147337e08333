//! The instructions of RDNA 4.

mod generation;
mod kernels;
mod opcodes;

pub use generation::GFX12;
pub use kernels::{GFX12_LAUNCH, RDNA4_LIMITS};

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Encoding, Format::*, InstructionSet, MatrixCycles};
use wavetap_gfx11::isa::GFX1150;

/// The lowest bit of the temporal hint, which on an atomic asks for the old value.
const RETURNS: u8 = 52;

const ENCODINGS: &[Encoding] = &[
    Encoding::new(Smem, "111101", 2).opcode(18, 13),
    Encoding::new(Flat, "11101100", 3)
        .opcode(21, 14)
        .returns(RETURNS),
    Encoding::new(Scratch, "11101101", 3).opcode(21, 14),
    Encoding::new(Global, "11101110", 3)
        .opcode(21, 14)
        .returns(RETURNS),
    Encoding::new(Buffer, "110001", 3)
        .opcode(21, 14)
        .returns(RETURNS),
    Encoding::new(Image, "110100", 3)
        .opcode(21, 14)
        .returns(RETURNS),
    Encoding::new(Sample, "111001", 3).opcode(21, 14),
];

const MATRIX: &[MatrixCycles] = &[(16, "f16"), (8, "_iu _fp8 _bf8")];

/// RDNA 4's instructions, on which MI400's build.
pub static GFX1200: InstructionSet = GFX1150
    .with(opcodes::GFX1200)
    .generation(&GFX12)
    .encodings(ENCODINGS)
    .matrix(MATRIX);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    (gfx.major == 12 && gfx.minor == 0).then_some(&GFX1200)
}

wavetap_core::serve_instruction_sets!(crate::Gfx12, instruction_set);

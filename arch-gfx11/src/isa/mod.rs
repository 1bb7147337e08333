//! The instructions of RDNA 2, 3 and 3.5.

mod generation;
mod kernels;
mod opcodes;
mod opcodes_gfx10;

pub use generation::{GFX10, GFX11};
pub use kernels::{GFX11_LAUNCH, LARGE_LIMITS};

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Encoding, Format::*, InstructionSet, MatrixCycles, Tail};

const GFX10_ENCODINGS: &[Encoding] = &[
    Encoding::new(Vop3, "110101", 2)
        .opcode(25, 16)
        .tail(Tail::Vector3),
    Encoding::new(Vop3p, "11001100", 2)
        .opcode(23, 16)
        .tail(Tail::Vector3),
    Encoding::new(Ds, "110110", 2).opcode(25, 18),
    Encoding::new(Export, "111110", 2),
    Encoding::new(Smem, "111101", 2).opcode(25, 18),
    Encoding::new(Interp, "110010", 1).opcode(17, 16),
    Encoding::new(Flat, "110111..........00", 2)
        .opcode(24, 18)
        .returns(16),
    Encoding::new(Scratch, "110111..........01", 2).opcode(24, 18),
    Encoding::new(Global, "110111..........10", 2)
        .opcode(24, 18)
        .returns(16),
    Encoding::new(Buffer, "111000", 2)
        .opcode(25, 18)
        .returns(14),
    Encoding::new(TypedBuffer, "111010", 2)
        .opcode(18, 16)
        .opcode_top(53),
    Encoding::new(Image, "111100", 2)
        .opcode(24, 18)
        .opcode_top(0)
        .returns(13)
        .tail(Tail::Addresses(2, 1)),
];

const GFX11_ENCODINGS: &[Encoding] = &[
    Encoding::new(Vopd, "110010", 2)
        .opcode(25, 22)
        .tail(Tail::Dual),
    Encoding::new(Interp, "11001101", 2).opcode(22, 16),
    Encoding::new(LdsDirect, "11001110", 1).opcode(21, 20),
    Encoding::new(Flat, "110111........00", 2)
        .opcode(24, 18)
        .returns(14),
    Encoding::new(Scratch, "110111........01", 2).opcode(24, 18),
    Encoding::new(Global, "110111........10", 2)
        .opcode(24, 18)
        .returns(14),
    Encoding::new(TypedBuffer, "111010", 2).opcode(18, 15),
    Encoding::new(Image, "111100", 2)
        .opcode(25, 18)
        .returns(14)
        .tail(Tail::Addresses(0, 0)),
];

const MATRIX: &[MatrixCycles] = &[(16, "_iu4"), (32, "v_wmma_")];

static GFX1030: InstructionSet =
    InstructionSet::new(&GFX10, GFX10_ENCODINGS, opcodes_gfx10::GFX1030, 0x180);
static GFX1100: InstructionSet = GFX1030
    .with(opcodes::GFX1100)
    .generation(&GFX11)
    .encodings(GFX11_ENCODINGS)
    .matrix(MATRIX);
/// RDNA 3.5's instructions, on which RDNA 4's build.
pub static GFX1150: InstructionSet = GFX1100.with(opcodes::GFX1150);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    match (gfx.major, gfx.minor) {
        (10, 3) => Some(&GFX1030),
        (11, 0) => Some(&GFX1100),
        (11, 5) => Some(&GFX1150),
        _ => None,
    }
}

wavetap_core::serve_instruction_sets!(crate::Gfx11, instruction_set);

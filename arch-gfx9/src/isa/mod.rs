//! The instructions of Vega, MI50, MI100 and MI200.

mod generation;
mod kernels;
mod opcodes;

pub use generation::GFX9;
pub use kernels::{MI200_KERNELS, MI200_LIMITS};

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Encoding, Format::*, InstructionSet, MatrixCycles};

const ENCODINGS: &[Encoding] = &[
    Encoding::new(Smem, "110000", 2).opcode(25, 18),
    Encoding::new(Export, "110001", 2),
    Encoding::new(Vop3p, "110100111", 2).opcode(22, 16),
    Encoding::new(Vop3, "110100", 2).opcode(25, 16),
    Encoding::new(Interp, "110101", 1).opcode(17, 16),
    Encoding::new(Ds, "110110", 2).opcode(24, 17),
    Encoding::new(Flat, "110111..........00", 2)
        .opcode(24, 18)
        .returns(16),
    Encoding::new(Scratch, "110111..........01", 2).opcode(24, 18),
    Encoding::new(Global, "110111..........10", 2)
        .opcode(24, 18)
        .returns(16),
    Encoding::new(Buffer, "111000", 2)
        .opcode(24, 18)
        .returns(14),
    Encoding::new(TypedBuffer, "111010", 2).opcode(18, 15),
    Encoding::new(Image, "111100", 2)
        .opcode(24, 18)
        .opcode_top(0)
        .returns(13),
];

const MATRIX: &[MatrixCycles] = &[
    (16, "f64_4x4x"),
    (8, "_4x4x"),
    (32, "_16x16x"),
    (64, "_32x32x"),
];

static GFX900: InstructionSet = InstructionSet::new(&GFX9, ENCODINGS, opcodes::GFX900, 0x140);
static GFX904: InstructionSet = GFX900.with(opcodes::GFX904);
static GFX906: InstructionSet = GFX904.with(opcodes::GFX906);
static GFX908: InstructionSet = GFX906.with(opcodes::GFX908).matrix(MATRIX);
/// MI200's instructions, on which MI300's build.
pub static GFX90A: InstructionSet = GFX908.with(opcodes::GFX90A);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    match (gfx.major, gfx.minor, gfx.step) {
        (9, 0, 4) => Some(&GFX904),
        (9, 0, 6) => Some(&GFX906),
        (9, 0, 8) => Some(&GFX908),
        (9, 0, 10) => Some(&GFX90A),
        (9, 0, _) => Some(&GFX900),
        _ => None,
    }
}

wavetap_core::serve_instruction_sets!(crate::Gfx9, instruction_set);

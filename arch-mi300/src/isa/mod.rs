//! The instructions of MI300 and MI350.

mod kernels;
mod opcodes;

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Fusion, InstructionSet, MatrixCycles};
use wavetap_gfx9::isa::GFX90A;

/// MI350 adds the first two rows to MI300's, and halves the rate of double precision.
const MATRIX: &[MatrixCycles] = &[
    (64, "32x32x64_f8f6f4 f64_16x16x"),
    (32, "16x16x128_f8f6f4"),
    (16, "f64_4x4x"),
    (8, "_4x4x"),
    (64, "_2b_ 32x32x2_f32"),
    (32, "16x16x1_ 16x16x4_ _32x32x"),
    (16, "_16x16x"),
];

const SCALED_MATRICES: &[Fusion] = &[
    (
        "v_mfma_ld_scale_b32",
        "v_mfma_f32_16x16x128_f8f6f4",
        "v_mfma_scale_f32_16x16x128_f8f6f4",
    ),
    (
        "v_mfma_ld_scale_b32",
        "v_mfma_f32_32x32x64_f8f6f4",
        "v_mfma_scale_f32_32x32x64_f8f6f4",
    ),
];

static GFX942: InstructionSet = GFX90A.with(opcodes::GFX942).matrix(MATRIX.split_at(2).1);
static GFX950: InstructionSet = GFX942
    .with(opcodes::GFX950)
    .matrix(MATRIX)
    .fusions(SCALED_MATRICES);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    match (gfx.major, gfx.minor) {
        (9, 4) => Some(&GFX942),
        (9, 5) => Some(&GFX950),
        _ => None,
    }
}

wavetap_core::serve_instruction_sets!(crate::Mi300, instruction_set);

//! The instructions of MI400.

mod kernels;
mod opcodes;

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Encoding, Format::Vopd3, Fusion, InstructionSet, MatrixCycles};
use wavetap_gfx12::isa::GFX1200;

const ENCODINGS: &[Encoding] = &[Encoding::new(Vopd3, "11001111", 3).opcode(23, 18)];

const SCALED_MATRICES: &[Fusion] = &[
    (
        "v_wmma_ld_scale_paired_b32",
        "v_wmma_f32_16x16x128_f8f6f4",
        "v_wmma_scale_f32_16x16x128_f8f6f4",
    ),
    (
        "v_wmma_ld_scale_paired_b32",
        "v_wmma_f32_32x16x128_f4",
        "v_wmma_scale_f32_32x16x128_f4",
    ),
    (
        "v_wmma_ld_scale16_paired_b64",
        "v_wmma_f32_16x16x128_f8f6f4",
        "v_wmma_scale16_f32_16x16x128_f8f6f4",
    ),
    (
        "v_wmma_ld_scale16_paired_b64",
        "v_wmma_f32_32x16x128_f4",
        "v_wmma_scale16_f32_32x16x128_f4",
    ),
];

/// The cycles of `GFX1250SpeedModel` in LLVM's `SISchedule.td`.
///
/// No row matches a shape of RDNA 4, so a listing's matrix instructions tell the two families apart.
#[rustfmt::skip]
const MATRIX: &[MatrixCycles] = &[
    (4, "16x16x64_fp8 16x16x64_bf8"),
    (16, "16x16x64_iu8 16x16x128_iu8 16x16x4_f32"),
    (8, "x16x128_ 16x16x64_f16 16x16x64_bf16"),
    (8, "wmma_f32_16x16x32_ wmma_f16_16x16x32_ wmma_bf16_16x16x32_ wmma_bf16f32_16x16x32_"),
];

static GFX1250: InstructionSet = GFX1200
    .with(opcodes::GFX1250)
    .encodings(ENCODINGS)
    .long_literals()
    .fusions(SCALED_MATRICES)
    .matrix(MATRIX);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    (gfx.major == 12 && gfx.minor == 5).then_some(&GFX1250)
}

wavetap_core::serve_instruction_sets!(crate::Mi400, instruction_set);

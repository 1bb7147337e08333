//! The instructions of MI400.

mod kernels;
mod opcodes;

use wavetap_core::Gfx;
use wavetap_core::isa::tables::{Encoding, Format::Vopd3, Fusion, InstructionSet};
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

// RDNA 4's matrix cycles do not carry over, and there is no published table to put in their place.
static GFX1250: InstructionSet = GFX1200
    .with(opcodes::GFX1250)
    .encodings(ENCODINGS)
    .long_literals()
    .fusions(SCALED_MATRICES)
    .matrix(&[]);

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    (gfx.major == 12 && gfx.minor == 5).then_some(&GFX1250)
}

wavetap_core::serve_instruction_sets!(crate::Mi400, instruction_set);

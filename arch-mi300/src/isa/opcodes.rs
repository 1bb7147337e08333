//! The mnemonics of MI300 and MI350, as changes to MI200's.

use wavetap_core::isa::tables::{Format::*, Opcodes};

/// MI300.
#[rustfmt::skip]
pub(super) const GFX942: &[Opcodes] = &[
    Opcodes::changed(Vop1, &[
        (0x038, "v_*", "mov_b64"),
        (0x054, "v_cvt_*", "f32_fp8 f32_bf8 pk_f32_fp8 pk_f32_bf8"),
    ]),
    Opcodes::changed(Vop2, &[(0x016, "v_*_f32", "- fmamk fmaak")]),
    Opcodes::changed(Vop3, &[
        (0x1c0, "*", "- -"),
        (0x208, "v_*", "lshl_add_u64"),
        (0x2a2, "v_cvt_*_f32", "pk_fp8 pk_bf8 sr_fp8 sr_bf8"),
    ]),
    Opcodes::changed(Vop3p, &[
        (0x03e, "v_mfma_f32_*_xf32", "16x16x8 32x32x4"),
        (0x040, "v_mfma_f32_*_f32", "32x32x1_2b 16x16x1_4b 4x4x1_16b - 32x32x2 16x16x4"),
        (0x048, "v_mfma_f32_*_f16", "32x32x4_2b 16x16x4_4b 4x4x4_16b - 32x32x8 16x16x16"),
        (0x050, "v_mfma_i32_*_i8", "32x32x4_2b 16x16x4_4b 4x4x4_16b - - - 32x32x16 16x16x32"),
        (0x05d, "v_mfma_f32_*_bf16", "32x32x4_2b 16x16x4_4b 4x4x4_16b 32x32x8 16x16x16"),
        (0x062, "v_smfmac_f32_*", "16x16x32_f16 - 32x32x16_f16 - 16x16x32_bf16 - 32x32x16_bf16 -"),
        (0x06a, "v_*", "smfmac_i32_16x16x64_i8 - smfmac_i32_32x32x32_i8 - mfma_f64_16x16x4_f64 mfma_f64_4x4x4_4b_f64"),
        (0x070, "v_mfma_f32_16x16x32_*", "bf8_bf8 bf8_fp8 fp8_bf8 fp8_fp8"),
        (0x074, "v_mfma_f32_32x32x16_*", "bf8_bf8 bf8_fp8 fp8_bf8 fp8_fp8"),
        (0x078, "v_smfmac_f32_16x16x64_*", "bf8_bf8 bf8_fp8 fp8_bf8 fp8_fp8"),
        (0x07c, "v_smfmac_f32_32x32x32_*", "bf8_bf8 bf8_fp8 fp8_bf8 fp8_fp8"),
    ]),
    Opcodes::changed(Ds, &[
        (0x017, "ds_pk_add_*", "f16 bf16"),
        (0x0b7, "ds_pk_add_rtn_*", "f16 bf16"),
    ]),
    Opcodes::changed(Flat, &[
        (0x04d, "flat_atomic_*", "add_f32 pk_add_f16"),
        (0x052, "flat_*", "atomic_pk_add_bf16"),
    ]),
    Opcodes::changed(Scratch, &[(0x026, "scratch_load_lds_*", "ubyte sbyte ushort sshort dword")]),
    Opcodes::changed(Global, &[
        (0x026, "global_load_lds_*", "ubyte sbyte ushort sshort dword"),
        (0x052, "global_*", "atomic_pk_add_bf16"),
    ]),
    Opcodes::changed(Buffer, &[
        (0x029, "buffer_*", "inv"),
        (0x03d, "*", "- - -"),
    ]),
    Opcodes::all(Image, &[]),
];

/// MI350 adds formats of four and six bits, with scales.
#[rustfmt::skip]
pub(super) const GFX950: &[Opcodes] = &[
    Opcodes::changed(Vop1, &[(0x058, "v_*", "prng_b32 permlane16_swap_b32 permlane32_swap_b32 cvt_f32_bf16")]),
    Opcodes::changed(Vop2, &[(0x016, "v_*", "dot2c_f32_bf16")]),
    Opcodes::changed(Vop3, &[
        (0x233, "v_bitop3_*", "b16 b32"),
        (0x235, "v_cvt_scalef32_*", "pk_fp8_f32 pk_bf8_f32 sr_fp8_f32 sr_bf8_f32 pk_f32_fp8 pk_f32_bf8 f32_fp8"),
        (0x23c, "v_cvt_scalef32_*", "f32_bf8 pk_fp4_f32 sr_pk_fp4_f32 pk_f32_fp4 pk_fp8_f16 pk_bf8_f16 sr_fp8_f16"),
        (0x243, "v_cvt_scalef32_*", "sr_bf8_f16 pk_fp8_bf16 pk_bf8_bf16 sr_fp8_bf16 sr_bf8_bf16 pk_f16_fp8 pk_f16_bf8"),
        (0x24a, "v_cvt_scalef32_*", "f16_fp8 f16_bf8 pk_fp4_f16 pk_fp4_bf16 sr_pk_fp4_f16 sr_pk_fp4_bf16 pk_f16_fp4"),
        (0x251, "v_cvt_scalef32_*", "pk_bf16_fp4 2xpk16_fp6_f32 2xpk16_bf6_f32 sr_pk32_fp6_f32 sr_pk32_bf6_f32"),
        (0x256, "v_cvt_scalef32_pk32_*", "f32_fp6 f32_bf6 fp6_f16 fp6_bf16 bf6_f16 bf6_bf16"),
        (0x25c, "v_cvt_scalef32_sr_pk32_*", "fp6_f16 fp6_bf16 bf6_f16 bf6_bf16"),
        (0x260, "v_cvt_scalef32_pk32_*", "f16_fp6 bf16_fp6 f16_bf6 bf16_bf6"),
        (0x265, "v_ashr_pk_*_i32", "i8 u8"),
        (0x267, "v_cvt_*", "pk_f16_f32 pk_bf16_f32 scalef32_pk_bf16_fp8 scalef32_pk_bf16_bf8"),
        (0x2a6, "v_*_f32", "cvt_sr_f16 cvt_sr_bf16 minimum3 maximum3"),
    ]),
    Opcodes::changed(Vop3p, &[
        (0x01a, "v_*", "dot2_f32_bf16 pk_minimum3_f16 pk_maximum3_f16"),
        (0x02c, "v_mfma_*", "ld_scale_b32 f32_16x16x128_f8f6f4 f32_32x32x64_f8f6f4"),
        (0x035, "v_mfma_*", "f32_16x16x32_bf16 i32_16x16x64_i8 f32_32x32x16_bf16 i32_32x32x32_i8"),
        (0x039, "v_smfmac_*", "f32_16x16x64_bf16 i32_16x16x128_i8"),
        (0x03b, "v_smfmac_f32_16x16x128_*", "bf8_bf8 bf8_fp8 fp8_bf8 - -"),
        (0x043, "v_*", "smfmac_f32_16x16x128_fp8_fp8"),
        (0x046, "v_smfmac_*", "f32_32x32x32_bf16 i32_32x32x64_i8"),
        (0x04b, "v_*", "smfmac_f32_32x32x64_bf8_bf8"),
        (0x04e, "v_smfmac_f32_32x32x64_*", "bf8_fp8 fp8_bf8"),
        (0x053, "v_*", "smfmac_f32_32x32x64_fp8_fp8 mfma_f32_16x16x32_f16 mfma_f32_32x32x16_f16"),
        (0x05a, "v_smfmac_f32_*_f16", "16x16x64 32x32x32"),
    ]),
    Opcodes::changed(Ds, &[(0x0e0, "ds_read_*", "b64_tr_b4 b96_tr_b6 b64_tr_b8 b64_tr_b16")]),
    Opcodes::changed(Global, &[(0x07d, "global_load_lds_*", "dwordx4 dwordx3")]),
    Opcodes::changed(Buffer, &[(0x052, "buffer_*", "atomic_pk_add_bf16")]),
];

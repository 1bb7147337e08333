//! The occupancy limits and sample kernels of MI400.

use wavetap_core::Gfx;
use wavetap_core::isa::{KernelTables, Launch, OccupancyLimits, SampleKernels};
use wavetap_gfx12::isa::{GFX12_LAUNCH, RDNA4_LIMITS};

/// The SIMDs are the Linux driver's `simd_per_cu`, and the LDS is LLVM's `FeatureAddressableLocalMemorySize327680`.
const LIMITS: OccupancyLimits = OccupancyLimits {
    simds: 4,
    vgprs: 1024,
    vgpr_granule: 16,
    vgpr_block: 16,
    lds_bytes: 320 << 10,
    lds_granule: 2048,
    ..RDNA4_LIMITS
};

const LAUNCH: Launch = Launch {
    rsrc: [0xc00f_0000, 0x84, 0x20],
    vgprs: 16,
    elf_features: Launch::ANY_XNACK | Launch::ANY_SRAMECC,
    ..GFX12_LAUNCH
};

impl KernelTables for crate::Mi400 {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        super::instruction_set(gfx).map(|_| LIMITS)
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        super::instruction_set(gfx).map(|_| SampleKernels::new(LAUNCH, STORE_LANES, GEMM))
    }
}

#[rustfmt::skip]
const STORE_LANES: &[u32] = &[
    0xb9800641, 0x00000001,             // s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
    0xf4002000, 0xf8000000,             // s_load_b64 s[0:1], s[0:1], 0x0
    0x360000bf,                         // v_and_b32_e32 v0, 63, v0
    0xbfc70000,                         // s_wait_kmcnt 0x0
    0xee068000, 0x00010000, 0x00000000, // global_store_b32 v0, v0, s[0:1] scale_offset
    0xbfb00000,                         // s_endpgm
];

#[rustfmt::skip]
const GEMM: &[u32] = &[
    0xb9800641, 0x00000001,             // s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
    0xf4002000, 0xf8000000,             // s_load_b64 s[0:1], s[0:1], 0x0
    0xcf212080, 0x000000bf, 0x01400000, // v_dual_mov_b32 v0, 0 :: v_dual_bitop2_b32 v1, 63, v0 bitop3:0x40
    0xbe820080,                         // s_mov_b32 s2, 0
    0xbf870121,                         // s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_2)
    0xcf448082, 0x00010100, 0x01000009, // v_dual_lshlrev_b32 v9, 2, v1 :: v_dual_mov_b32 v1, v0
    0xca100100, 0x02020100,             // v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v0
    0xcf208100, 0x00000109, 0x08000004, // v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v8, v9
    0x3a1412ff, 0x00000080,             // v_xor_b32_e32 v10, 0x80, v9
    0xca100100, 0x05060100,             // v_dual_mov_b32 v5, v0 :: v_dual_mov_b32 v6, v0
    0x7e0e0300,                         // v_mov_b32_e32 v7, v0
    // The loop.
    0xbfc70000,                         // s_wait_kmcnt 0x0
    0xbf850001,                         // s_clause 0x1
    0xee050000, 0x0000000b, 0x00000008, // global_load_b32 v11, v8, s[0:1]
    0xee050000, 0x0000000c, 0x00010008, // global_load_b32 v12, v8, s[0:1] offset:256
    0xbfc50000,                         // s_wait_xcnt 0x0
    0x4a1010ff, 0x00000200,             // v_add_nc_u32_e32 v8, 0x200, v8
    0x81028102,                         // s_add_co_i32 s2, s2, 1
    0xbf870009,                         // s_delay_alu instid0(SALU_CYCLE_1)
    0xbf0a8802,                         // s_cmp_lt_u32 s2, 8
    0xbfc00001,                         // s_wait_loadcnt 0x1
    0xd8340000, 0x00000b09,             // ds_store_b32 v9, v11
    0xbfc60000,                         // s_wait_dscnt 0x0
    0xbe804ec1,                         // s_barrier_signal -1
    0xbf94ffff,                         // s_barrier_wait 0xffff
    0xd8d80000, 0x0e00000a,             // ds_load_b32 v14, v10
    0xbfc80000,                         // s_wait_loadcnt_dscnt 0x0
    0xcf20810c, 0x0000010e, 0x0f00000d, // v_dual_mov_b32 v13, v12 :: v_dual_mov_b32 v15, v14
    0xbf870001,                         // s_delay_alu instid0(VALU_DEP_1)
    0xcc5d0000, 0x1c02190e,             // v_wmma_f32_16x16x4_f32 v[0:7], v[14:15], v[12:13], v[0:7]
    0xbe804ec1,                         // s_barrier_signal -1
    0xbf94ffff,                         // s_barrier_wait 0xffff
    0xbfa2ffe0,                         // s_cbranch_scc1 65504
    0xee068000, 0x00000000, 0x00000008, // global_store_b32 v8, v0, s[0:1]
    0xbfb00000,                         // s_endpgm
];

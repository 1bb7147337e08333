//! The occupancy limits and sample kernels of RDNA 4.

use wavetap_core::Gfx;
use wavetap_core::isa::{KernelTables, Launch, OccupancyLimits, SampleKernels};
use wavetap_gfx11::isa::{GFX11_LAUNCH, LARGE_LIMITS};

/// RDNA 4's limits.
pub const RDNA4_LIMITS: OccupancyLimits = LARGE_LIMITS;
/// RDNA 4's launch.
pub const GFX12_LAUNCH: Launch = Launch {
    rsrc: [0xe00f_0002, 0x84, 0x20],
    vgprs: 19,
    ..GFX11_LAUNCH
};

impl KernelTables for crate::Gfx12 {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        super::instruction_set(gfx).map(|_| RDNA4_LIMITS)
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        super::instruction_set(gfx).map(|_| SampleKernels::new(GFX12_LAUNCH, STORE_LANES, GEMM))
    }
}

#[rustfmt::skip]
const STORE_LANES: &[u32] = &[
    0xf4002000, 0xf8000000,             // s_load_b64 s[0:1], s[0:1], 0x0
    0x360000bf,                         // v_and_b32_e32 v0, 63, v0
    0xbf870001,                         // s_delay_alu instid0(VALU_DEP_1)
    0x30020082,                         // v_lshlrev_b32_e32 v1, 2, v0
    0xbfc70000,                         // s_wait_kmcnt 0x0
    0xee068000, 0x00000000, 0x00000001, // global_store_b32 v1, v0, s[0:1]
    0xbfb00000,                         // s_endpgm
];

#[rustfmt::skip]
const GEMM: &[u32] = &[
    0xf4002000, 0xf8000000,             // s_load_b64 s[0:1], s[0:1], 0x0
    0xca240080, 0x000000bf,             // v_dual_mov_b32 v0, 0 :: v_dual_and_b32 v1, 63, v0
    0xbe820080,                         // s_mov_b32 s2, 0
    0xbf870121,                         // s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_2)
    0xca220100, 0x01080282,             // v_dual_mov_b32 v1, v0 :: v_dual_lshlrev_b32 v8, 2, v1
    0xca100100, 0x02020100,             // v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v0
    0xca100100, 0x04080108,             // v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v9, v8
    0x3a1410ff, 0x00000080,             // v_xor_b32_e32 v10, 0x80, v8
    0xca100100, 0x05060100,             // v_dual_mov_b32 v5, v0 :: v_dual_mov_b32 v6, v0
    0x7e0e0300,                         // v_mov_b32_e32 v7, v0
    // The loop.
    0xbfc70000,                         // s_wait_kmcnt 0x0
    0xbf850001,                         // s_clause 0x1
    0xee050000, 0x0000000c, 0x00000009, // global_load_b32 v12, v9, s[0:1]
    0xee050000, 0x0000000b, 0x00010009, // global_load_b32 v11, v9, s[0:1] offset:256
    0x81028102,                         // s_add_co_i32 s2, s2, 1
    0x4a1212ff, 0x00000200,             // v_add_nc_u32_e32 v9, 0x200, v9
    0xbf0a8802,                         // s_cmp_lt_u32 s2, 8
    0xbfc00001,                         // s_wait_loadcnt 0x1
    0xd8340000, 0x00000c08,             // ds_store_b32 v8, v12
    0xbfc00000,                         // s_wait_loadcnt 0x0
    0xca10010b, 0x0c0c010b,             // v_dual_mov_b32 v12, v11 :: v_dual_mov_b32 v13, v11
    0xbfc60000,                         // s_wait_dscnt 0x0
    0xbe804ec1,                         // s_barrier_signal -1
    0xbf94ffff,                         // s_barrier_wait 0xffff
    0xd8d80000, 0x0f00000a,             // ds_load_b32 v15, v10
    0xbfc60000,                         // s_wait_dscnt 0x0
    0xca10010b, 0x0e10010f,             // v_dual_mov_b32 v14, v11 :: v_dual_mov_b32 v17, v15
    0x7e20030f,                         // v_mov_b32_e32 v16, v15
    0x7e24030f,                         // v_mov_b32_e32 v18, v15
    0xbf870001,                         // s_delay_alu instid0(VALU_DEP_1)
    0xcc404000, 0x1c02170f,             // v_wmma_f32_16x16x16_f16 v[0:7], v[15:18], v[11:14], v[0:7]
    0xbe804ec1,                         // s_barrier_signal -1
    0xbf94ffff,                         // s_barrier_wait 0xffff
    0xbfa2ffde,                         // s_cbranch_scc1 65502
    0xee068000, 0x00000000, 0x00000009, // global_store_b32 v9, v0, s[0:1]
    0xbfb00000,                         // s_endpgm
];

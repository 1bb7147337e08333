//! The occupancy limits and sample kernels of Vega, MI50, MI100 and MI200.

use wavetap_core::Gfx;
use wavetap_core::isa::{KernelTables, Launch, OccupancyLimits, SampleKernels};

const VEGA: OccupancyLimits = OccupancyLimits {
    wave_size: 64,
    wave_slots: 10,
    simds: 4,
    vgprs: 256,
    vgpr_granule: 4,
    vgpr_block: 4,
    sgprs: 800,
    sgpr_granule: 16,
    lds_bytes: 64 << 10,
    lds_granule: 512,
};
/// MI200's limits. It joins the vector and accumulation registers in one file.
pub const MI200_LIMITS: OccupancyLimits = OccupancyLimits {
    wave_slots: 8,
    vgprs: 512,
    vgpr_granule: 8,
    vgpr_block: 8,
    ..VEGA
};

const GFX900: Launch = Launch {
    rsrc: [0x00af_0041, 0x84, 0],
    wave_size: 64,
    vgprs: 6,
    agprs: 0,
    sgprs: 10,
    elf_features: Launch::ANY_XNACK,
    padding: 0xbf80_0000,
};
const GFX906: Launch = Launch {
    elf_features: Launch::ANY_XNACK | Launch::ANY_SRAMECC,
    ..GFX900
};
const GFX908: Launch = Launch {
    vgprs: 5,
    agprs: 4,
    ..GFX906
};
/// RSRC3 starts the accumulation registers after eight vector registers.
const GFX90A: Launch = Launch {
    rsrc: [0x00af_0041, 0x84, 1],
    vgprs: 12,
    ..GFX908
};

/// MI200's kernels, which MI300 and MI350 run too.
pub const MI200_KERNELS: SampleKernels = SampleKernels::new(GFX90A, STORE_LANES, GFX90A_GEMM);

impl KernelTables for crate::Gfx9 {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        super::instruction_set(gfx).map(|_| if gfx.step == 10 { MI200_LIMITS } else { VEGA })
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        super::instruction_set(gfx).map(|_| match gfx.step {
            6 => SampleKernels::new(GFX906, STORE_LANES, GFX900_GEMM),
            8 => SampleKernels::new(GFX908, STORE_LANES, GFX908_GEMM),
            10 => MI200_KERNELS,
            _ => SampleKernels::new(GFX900, STORE_LANES, GFX900_GEMM),
        })
    }
}

#[rustfmt::skip]
const STORE_LANES: &[u32] = &[
    0xc0060000, 0x00000000, // s_load_dwordx2 s[0:1], s[0:1], 0x0
    0x260000bf,             // v_and_b32_e32 v0, 63, v0
    0x24020082,             // v_lshlrev_b32_e32 v1, 2, v0
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xdc708000, 0x00000001, // global_store_dword v1, v0, s[0:1]
    0xbf810000,             // s_endpgm
];

#[rustfmt::skip]
const GFX900_GEMM: &[u32] = &[
    0xc0060000, 0x00000000, // s_load_dwordx2 s[0:1], s[0:1], 0x0
    0x260000bf,             // v_and_b32_e32 v0, 63, v0
    0x24000082,             // v_lshlrev_b32_e32 v0, 2, v0
    0x2a0200ff, 0x00000080, // v_xor_b32_e32 v1, 0x80, v0
    0xbe820080,             // s_mov_b32 s2, 0
    0x7e040280,             // v_mov_b32_e32 v2, 0
    0x7e060300,             // v_mov_b32_e32 v3, v0
    // The loop.
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xdc508000, 0x04000003, // global_load_dword v4, v3, s[0:1]
    0xdc508100, 0x05000003, // global_load_dword v5, v3, s[0:1] offset:256
    0x81028102,             // s_add_i32 s2, s2, 1
    0xbf0a8802,             // s_cmp_lt_u32 s2, 8
    0x680606ff, 0x00000200, // v_add_u32_e32 v3, 0x200, v3
    0xbf8c0f71,             // s_waitcnt vmcnt(1)
    0xd81a0000, 0x00000400, // ds_write_b32 v0, v4
    0xbf8c0070,             // s_waitcnt vmcnt(0) lgkmcnt(0)
    0xbf8a0000,             // s_barrier
    0xd86c0000, 0x04000001, // ds_read_b32 v4, v1
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xd1cb0002, 0x040a0b04, // v_fma_f32 v2, v4, v5, v2
    0xbf8a0000,             // s_barrier
    0xbf85ffeb,             // s_cbranch_scc1 65515
    0xdc708000, 0x00000203, // global_store_dword v3, v2, s[0:1]
    0xbf810000,             // s_endpgm
];

#[rustfmt::skip]
const GFX908_GEMM: &[u32] = &[
    0xc0060000, 0x00000000, // s_load_dwordx2 s[0:1], s[0:1], 0x0
    0x260000bf,             // v_and_b32_e32 v0, 63, v0
    0x24000082,             // v_lshlrev_b32_e32 v0, 2, v0
    0xd3d94003, 0x18000080, // v_accvgpr_write_b32 a3, 0
    0xd3d94002, 0x18000080, // v_accvgpr_write_b32 a2, 0
    0xd3d94001, 0x18000080, // v_accvgpr_write_b32 a1, 0
    0xd3d94000, 0x18000080, // v_accvgpr_write_b32 a0, 0
    0x2a0200ff, 0x00000080, // v_xor_b32_e32 v1, 0x80, v0
    0xbe820080,             // s_mov_b32 s2, 0
    0x7e040300,             // v_mov_b32_e32 v2, v0
    // The loop.
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xdc508000, 0x03000002, // global_load_dword v3, v2, s[0:1]
    0xdc508100, 0x04000002, // global_load_dword v4, v2, s[0:1] offset:256
    0x81028102,             // s_add_i32 s2, s2, 1
    0x680404ff, 0x00000200, // v_add_u32_e32 v2, 0x200, v2
    0xbf0a8802,             // s_cmp_lt_u32 s2, 8
    0xbf8c0f71,             // s_waitcnt vmcnt(1)
    0xd81a0000, 0x00000300, // ds_write_b32 v0, v3
    0xbf8c0070,             // s_waitcnt vmcnt(0) lgkmcnt(0)
    0xbf8a0000,             // s_barrier
    0xd86c0000, 0x03000001, // ds_read_b32 v3, v1
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xd3c50000, 0x04020903, // v_mfma_f32_16x16x4f32 a[0:3], v3, v4, a[0:3]
    0xbf8a0000,             // s_barrier
    0xbf85ffeb,             // s_cbranch_scc1 65515
    0xbf800007,             // s_nop 7
    0xbf800007,             // s_nop 7
    0xd3d84003, 0x18000100, // v_accvgpr_read_b32 v3, a0
    0xdc708000, 0x00000302, // global_store_dword v2, v3, s[0:1]
    0xbf810000,             // s_endpgm
];

/// No interlock holds a read of the sums back until the last MFMA is done, hence the `s_nop`s.
#[rustfmt::skip]
const GFX90A_GEMM: &[u32] = &[
    0xc0060000, 0x00000000, // s_load_dwordx2 s[0:1], s[0:1], 0x0
    0x260000bf,             // v_and_b32_e32 v0, 63, v0
    0x24000082,             // v_lshlrev_b32_e32 v0, 2, v0
    0xd3d94003, 0x18000080, // v_accvgpr_write_b32 a3, 0
    0xd3d94002, 0x18000080, // v_accvgpr_write_b32 a2, 0
    0xd3d94001, 0x18000080, // v_accvgpr_write_b32 a1, 0
    0xd3d94000, 0x18000080, // v_accvgpr_write_b32 a0, 0
    0x2a0200ff, 0x00000080, // v_xor_b32_e32 v1, 0x80, v0
    0xbe820080,             // s_mov_b32 s2, 0
    0x7e040300,             // v_mov_b32_e32 v2, v0
    // The loop.
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xdc508000, 0x03000002, // global_load_dword v3, v2, s[0:1]
    0xdc508100, 0x04000002, // global_load_dword v4, v2, s[0:1] offset:256
    0x81028102,             // s_add_i32 s2, s2, 1
    0x680404ff, 0x00000200, // v_add_u32_e32 v2, 0x200, v2
    0xbf0a8802,             // s_cmp_lt_u32 s2, 8
    0xbf8c0f71,             // s_waitcnt vmcnt(1)
    0xd81a0000, 0x00000300, // ds_write_b32 v0, v3
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xbf8a0000,             // s_barrier
    0xd86c0000, 0x03000001, // ds_read_b32 v3, v1
    0xbf8c0070,             // s_waitcnt vmcnt(0) lgkmcnt(0)
    0xd3c58000, 0x04020903, // v_mfma_f32_16x16x4f32 a[0:3], v3, v4, a[0:3]
    0xbf8a0000,             // s_barrier
    0xbf85ffeb,             // s_cbranch_scc1 65515
    0xbf800007,             // s_nop 7
    0xbf800007,             // s_nop 7
    0xd3d84003, 0x18000100, // v_accvgpr_read_b32 v3, a0
    0xdc708000, 0x00000302, // global_store_dword v2, v3, s[0:1]
    0xbf810000,             // s_endpgm
];

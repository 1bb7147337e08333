//! The occupancy limits and sample kernels of RDNA 2, 3 and 3.5.

use wavetap_core::Gfx;
use wavetap_core::isa::{KernelTables, Launch, OccupancyLimits, SampleKernels};

const RDNA2: OccupancyLimits = OccupancyLimits {
    wave_size: 32,
    wave_slots: 16,
    simds: 2,
    vgprs: 1024,
    vgpr_granule: 16,
    vgpr_block: 8,
    sgprs: 0,
    sgpr_granule: 0,
    lds_bytes: 64 << 10,
    lds_granule: 1024,
};
/// The limits of the larger RDNA 3 and 3.5 chips, which have half as many vector registers again.
pub const LARGE_LIMITS: OccupancyLimits = OccupancyLimits {
    vgprs: 1536,
    vgpr_granule: 24,
    ..RDNA2
};

const GFX10: Launch = Launch {
    rsrc: [0xe0af_0000, 0x84, 0],
    wave_size: 32,
    vgprs: 6,
    agprs: 0,
    sgprs: 3,
    elf_features: 0,
    padding: 0xbf9f_0000,
};
/// RDNA 3's launch. gfx1100 and gfx1102 start a 32-lane wave rightly only if 16 scalar registers are initialised, so
/// RSRC2 asks for 15 user registers and the workgroup's number.
pub const GFX11_LAUNCH: Launch = Launch {
    rsrc: [0xe0af_0003, 0x9e, 0x20],
    vgprs: 28,
    ..GFX10
};

impl KernelTables for crate::Gfx11 {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        let large = matches!(
            (gfx.major, gfx.minor, gfx.step),
            (11, 0, 0 | 1) | (11, 5, 1)
        );
        super::instruction_set(gfx).map(|_| if large { LARGE_LIMITS } else { RDNA2 })
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        super::instruction_set(gfx).map(|_| match gfx.major {
            10 => SampleKernels::new(GFX10, GFX10_STORE_LANES, GFX10_GEMM),
            _ => SampleKernels::new(GFX11_LAUNCH, GFX11_STORE_LANES, GFX11_GEMM),
        })
    }
}

#[rustfmt::skip]
const GFX10_STORE_LANES: &[u32] = &[
    0xf4040000, 0xfa000000, // s_load_dwordx2 s[0:1], s[0:1], null
    0x360000bf,             // v_and_b32_e32 v0, 63, v0
    0x34020082,             // v_lshlrev_b32_e32 v1, 2, v0
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xdc708000, 0x00000001, // global_store_dword v1, v0, s[0:1]
    0xbf810000,             // s_endpgm
];

#[rustfmt::skip]
const GFX10_GEMM: &[u32] = &[
    0xf4040000, 0xfa000000, // s_load_dwordx2 s[0:1], s[0:1], null
    0x360000bf,             // v_and_b32_e32 v0, 63, v0
    0x7e040280,             // v_mov_b32_e32 v2, 0
    0xbe820380,             // s_mov_b32 s2, 0
    0x34000082,             // v_lshlrev_b32_e32 v0, 2, v0
    0x3a0200ff, 0x00000080, // v_xor_b32_e32 v1, 0x80, v0
    0x7e060300,             // v_mov_b32_e32 v3, v0
    // The loop.
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xbfa10001,             // s_clause 0x1
    0xdc308000, 0x04000003, // global_load_dword v4, v3, s[0:1]
    0xdc308100, 0x05000003, // global_load_dword v5, v3, s[0:1] offset:256
    0x4a0606ff, 0x00000200, // v_add_nc_u32_e32 v3, 0x200, v3
    0x81028102,             // s_add_i32 s2, s2, 1
    0xbf0a8802,             // s_cmp_lt_u32 s2, 8
    0xbf8c3f71,             // s_waitcnt vmcnt(1)
    0xd8340000, 0x00000400, // ds_write_b32 v0, v4
    0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
    0xbf8a0000,             // s_barrier
    0xd8d80000, 0x04000001, // ds_read_b32 v4, v1
    0xbf8c0070,             // s_waitcnt vmcnt(0) lgkmcnt(0)
    0x56040b04,             // v_fmac_f32_e32 v2, v4, v5
    0xbf8a0000,             // s_barrier
    0xbf85ffeb,             // s_cbranch_scc1 65515
    0xdc708000, 0x00000203, // global_store_dword v3, v2, s[0:1]
    0xbf810000,             // s_endpgm
];

#[rustfmt::skip]
const GFX11_STORE_LANES: &[u32] = &[
    0xf4040000, 0xf8000000, // s_load_b64 s[0:1], s[0:1], null
    0x360000bf,             // v_and_b32_e32 v0, 63, v0
    0xbf870001,             // s_delay_alu instid0(VALU_DEP_1)
    0x30020082,             // v_lshlrev_b32_e32 v1, 2, v0
    0xbf89fc07,             // s_waitcnt lgkmcnt(0)
    0xdc6a0000, 0x00000001, // global_store_b32 v1, v0, s[0:1]
    0xbfb00000,             // s_endpgm
];

/// RDNA 3's WMMA needs lanes 16 to 31 to repeat lanes 0 to 15, so loads ignore bit 4 of the lane's number.
#[rustfmt::skip]
const GFX11_GEMM: &[u32] = &[
    0xf4040000, 0xf8000000,             // s_load_b64 s[0:1], s[0:1], null
    0xca240080, 0x010200af,             // v_dual_mov_b32 v1, 0 :: v_dual_and_b32 v2, 47, v0
    0x360000bf,                         // v_and_b32_e32 v0, 63, v0
    0xbe820080,                         // s_mov_b32 s2, 0
    0xbf870242,                         // s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_3) | instid1(VALU_DEP_4)
    0xca220101, 0x02080482,             // v_dual_mov_b32 v2, v1 :: v_dual_lshlrev_b32 v9, 2, v2
    0x7e060301,                         // v_mov_b32_e32 v3, v1
    0x7e080301,                         // v_mov_b32_e32 v4, v1
    0x7e0a0301,                         // v_mov_b32_e32 v5, v1
    0x3a1412ff, 0x00000080,             // v_xor_b32_e32 v10, 0x80, v9
    0x7e160309,                         // v_mov_b32_e32 v11, v9
    0x7e0c0301,                         // v_mov_b32_e32 v6, v1
    0x7e0e0301,                         // v_mov_b32_e32 v7, v1
    0x7e100301,                         // v_mov_b32_e32 v8, v1
    // The loop.
    0xbf89fc07,                         // s_waitcnt lgkmcnt(0)
    0xbf850001,                         // s_clause 0x1
    0xdc520000, 0x0d00000b,             // global_load_b32 v13, v11, s[0:1]
    0xdc520100, 0x0c00000b,             // global_load_b32 v12, v11, s[0:1] offset:256
    0x81028102,                         // s_add_i32 s2, s2, 1
    0x4a1616ff, 0x00000200,             // v_add_nc_u32_e32 v11, 0x200, v11
    0xbf0a8802,                         // s_cmp_lt_u32 s2, 8
    0xbf8907f7,                         // s_waitcnt vmcnt(1)
    0xd8340000, 0x00000d09,             // ds_store_b32 v9, v13
    0xbf8903f7,                         // s_waitcnt vmcnt(0)
    0x7e1a030c,                         // v_mov_b32_e32 v13, v12
    0x7e1c030c,                         // v_mov_b32_e32 v14, v12
    0x7e1e030c,                         // v_mov_b32_e32 v15, v12
    0x7e20030c,                         // v_mov_b32_e32 v16, v12
    0x7e22030c,                         // v_mov_b32_e32 v17, v12
    0x7e24030c,                         // v_mov_b32_e32 v18, v12
    0x7e26030c,                         // v_mov_b32_e32 v19, v12
    0xbf89fc07,                         // s_waitcnt lgkmcnt(0)
    0xbfbd0000,                         // s_barrier
    0xd8d80000, 0x1400000a,             // ds_load_b32 v20, v10
    0xbf89fc07,                         // s_waitcnt lgkmcnt(0)
    0x7e2a0314,                         // v_mov_b32_e32 v21, v20
    0x7e2c0314,                         // v_mov_b32_e32 v22, v20
    0x7e2e0314,                         // v_mov_b32_e32 v23, v20
    0x7e300314,                         // v_mov_b32_e32 v24, v20
    0x7e320314,                         // v_mov_b32_e32 v25, v20
    0x7e340314,                         // v_mov_b32_e32 v26, v20
    0x7e360314,                         // v_mov_b32_e32 v27, v20
    0xbf870001,                         // s_delay_alu instid0(VALU_DEP_1)
    0xcc404001, 0x1c061914,             // v_wmma_f32_16x16x16_f16 v[1:8], v[20:27], v[12:19], v[1:8]
    0xbfbd0000,                         // s_barrier
    0xbfa2ffda,                         // s_cbranch_scc1 65498
    0xd6560000, 0x03fd0500, 0x00001000, // v_lshl_or_b32 v0, v0, 2, 0x1000
    0xdc6a0000, 0x00000100,             // global_store_b32 v0, v1, s[0:1]
    0xbfb00000,                         // s_endpgm
];

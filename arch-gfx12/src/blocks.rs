//! The counter blocks of RDNA 4. A slot is a row of `[select, lo, hi]` register offsets.
//! A run of slots is their count, the first row, and the step between selects.

use wavetap_core::chip::{Attributes as A, Block, Blocks, Segment as S};

const RDNA3: &Blocks = &wavetap_gfx11::GFX1100.blocks;

pub(crate) const NAVI44: Blocks = Blocks::new(&[
    RDNA3.take("CPC"),
    RDNA3.take("CPF"),
    RDNA3.take("SQG"),
    Block::new("GRBM", 3).is(&[A::PERFMON, A::GRBM]).slots(
        S::GC1,
        &[[0x3840, 0x3040, 0x3041], [0x3841, 0x3043, 0x3044]],
    ),
    Block::new("SPI", 5)
        .is(&[A::PERFMON, A::PER_SE, A::SPI])
        .slot_run(S::GC1, 6, [0x3980, 0x3181, 0x3180], 1),
    // AMD's table claims 16 counters, but has registers for eight.
    Block::new("SQ", 6)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP, A::SQ])
        .select(0, 0x1ff)
        .slot_run(S::GC1, 8, [0x39c0, 0x31c0, 0], 2)
        .control(S::GC1.at(0x39e0)),
    Block::new("TA", 10)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP, A::TC])
        .slots(
            S::GC1,
            &[[0x3ac0, 0x32c0, 0x32c1], [0x3ac2, 0x32c2, 0x32c3]],
        ),
    Block::new("TCP", 13)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3b40, 0x3340, 0x3341],
                [0x3b42, 0x3342, 0x3343],
                [0x3b44, 0x3344, 0x3345],
                [0x3b45, 0x3346, 0x3347],
            ],
        ),
    Block::new("TD", 14)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP, A::TC])
        .slots(
            S::GC1,
            &[[0x3b00, 0x3300, 0x3301], [0x3b02, 0x3302, 0x3303]],
        ),
    Block::new("GCEA", 23)
        .instances(18)
        .is(&[A::PERFMON])
        .slots(
            S::GC1,
            &[[0x3a00, 0x3260, 0x3261], [0x3a02, 0x3262, 0x3263]],
        )
        .registers_named("GC_EA_CPWD_PERFCOUNTER#"),
    Block::new("RPB", 24).is(&[A::RPB, A::IO_DIE]).shared_slots(
        S::ATHUB0,
        0x92..0x96,
        [0x96, 0x99, 0x98],
    ),
    Block::new("SDMA", 25)
        .instances(2)
        .is(&[A::PERFMON])
        .slots(
            S::GC1,
            &[
                [0x3e24, 0x3662, 0x3663],
                [0x3e26, 0x3664, 0x3665],
                [0x3e30, 0x366e, 0x366f],
                [0x3e32, 0x3670, 0x3671],
            ],
        )
        .slots_per_instance(2)
        .registers_named("SDMA@_PERFCOUNTER#"),
    Block::new("GL1A", 26)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::TC])
        .slot_run(S::GC1, 4, [0x3dc0, 0x35c0, 0x35c1], 2),
    Block::new("GL1C", 27)
        .instances(4)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::TC])
        .slot_run(S::GC1, 4, [0x3ba0, 0x33a0, 0x33a1], 2),
    Block::new("GL2A", 28)
        .instances(4)
        .is(&[A::PERFMON, A::TC])
        .slot_run(S::GC1, 4, [0x3b90, 0x3390, 0x3391], 2),
    Block::new("GL2C", 29)
        .instances(16)
        .is(&[A::PERFMON, A::TC])
        .slot_run(S::GC1, 4, [0x3b80, 0x3380, 0x3381], 2),
    Block::new("GCR", 30)
        .is(&[A::PERFMON, A::TC])
        .slots(
            S::GC1,
            &[[0x3d60, 0x3520, 0x3521], [0x3d62, 0x3522, 0x3523]],
        )
        .control(S::GC1.at(0x1990)),
    Block::new("CPG", 40).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3802, 0x3002, 0x3003], [0x3800, 0x3000, 0x3001]],
    ),
    Block::new("RLC", 41).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3cc1, 0x3480, 0x3481], [0x3cc2, 0x3482, 0x3483]],
    ),
    Block::new("CHA", 42)
        .is(&[A::PERFMON, A::TC])
        .slot_run(S::GC1, 4, [0x3de0, 0x3600, 0x3601], 2),
    Block::new("CHC", 43)
        .instances(2)
        .is(&[A::PERFMON, A::TC])
        .slot_run(S::GC1, 4, [0x3bc0, 0x33c0, 0x33c1], 2),
    Block::new("GC_UTCL1", 47)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE])
        .slot_run(S::GC1, 4, [0x3da0, 0x35a0, 0x35a1], 1)
        .registers_named("UTCL1_PERFCOUNTER#"),
    Block::new("GC_UTCL2", 48)
        .is(&[A::RPB, A::IO_DIE])
        .shared_slots(S::GC1, 0x3d39..0x3d3d, [0x3d3d, 0x34e6, 0x34e7])
        .registers_named("GCUTCL2_PERFCOUNTER#"),
    Block::new("GC_VML2", 49)
        .is(&[A::RPB, A::IO_DIE])
        .shared_slots(S::GC1, 0x3d30..0x3d38, [0x3d38, 0x34e4, 0x34e5])
        .registers_named("GCMC_VM_L2_PERFCOUNTER#"),
    Block::new("GC_VML2_SPM", 50)
        .is(&[A::PERFMON])
        .slots(
            S::GC1,
            &[[0x3d20, 0x34e0, 0x34e2], [0x3d21, 0x34e1, 0x34e3]],
        )
        .registers_named("GCVML2_PERFCOUNTER2_#"),
    Block::new("GCEA_SE", 51)
        .instances(8)
        .is(&[A::PERFMON, A::PER_SE])
        .slots(
            S::GC1,
            &[[0x3a20, 0x3270, 0x3271], [0x3a22, 0x3272, 0x3273]],
        )
        .registers_named("GC_EA_SE_PERFCOUNTER#"),
    Block::new("GRBMH", 52).is(&[A::PERFMON, A::PER_SE]).slots(
        S::GC1,
        &[[0x38f8, 0x30fa, 0x30fb], [0x38f9, 0x30fc, 0x30fd]],
    ),
]);

pub(crate) const NAVI48: Blocks = NAVI44.with(&[
    NAVI44.take("GCEA").instances(36),
    NAVI44.take("GL2C").instances(32),
    NAVI44.take("CHC").instances(4),
    NAVI44.take("GCEA_SE").instances(4),
]);

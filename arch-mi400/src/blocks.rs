//! The counter blocks of MI400. A slot is a row of `[select, lo, hi]` register offsets.
//! A run of slots is their count, the first row, and the step between selects.

use wavetap_core::chip::{Attributes as A, Block, Blocks, Segment as S};

const RDNA4: &Blocks = &wavetap_gfx12::GFX1200.blocks;

const SQ: Block = Block::new("SQ", 6)
    .is(&[
        A::PERFMON,
        A::PER_SE,
        A::PER_SA,
        A::PER_WGP,
        A::SQ,
        A::ACCUMULATES,
    ])
    .slot_run(S::GC1, 8, [0x39c0, 0x31c0, 0], 2)
    .control(S::GC1.at(0x39e0));

pub(crate) const MI400: Blocks = Blocks::new(&[
    RDNA4.take("CPC"),
    RDNA4.take("CPF"),
    RDNA4.take("GRBM"),
    RDNA4.take("SPI"),
    RDNA4.take("GCR"),
    RDNA4.take("CPG"),
    RDNA4.take("RLC"),
    RDNA4.take("CHA"),
    RDNA4.take("CHC"),
    SQ,
    Block::new("TCP", 13)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3b40, 0x3340, 0x3341],
                [0x3b42, 0x3342, 0x3343],
                [0x3b44, 0x3344, 0x3345],
                [0x3b46, 0x3346, 0x3347],
                [0x3b4a, 0x3348, 0x3349],
                [0x3b4b, 0x334a, 0x334b],
                [0x3b4c, 0x334c, 0x334d],
                [0x3b4d, 0x334e, 0x334f],
            ],
        ),
    Block::new("ATCL2", 22)
        .is(&[A::UTCL2])
        .shared_slots(S::GC1, 0x3ed8..0x3ee8, [0x3ee8, 0x34f0, 0x34f1])
        .registers_named("GC_ATC_L2_PERFCOUNTER#"),
    Block::new("SDMA", 25)
        .instances(2)
        .is(&[A::PERFMON])
        .slots(
            S::GC1,
            &[
                [0x3e25, 0x3662, 0x3663],
                [0x3e27, 0x3664, 0x3665],
                [0x3e29, 0x3666, 0x3667],
                [0x3e2b, 0x3668, 0x3669],
                [0x3e2d, 0x366a, 0x366b],
                [0x3e2f, 0x366c, 0x366d],
                [0x3e3d, 0x367a, 0x367b],
                [0x3e3f, 0x367c, 0x367d],
                [0x3e41, 0x367e, 0x367f],
                [0x3e43, 0x3680, 0x3681],
                [0x3e45, 0x3682, 0x3683],
                [0x3e47, 0x3684, 0x3685],
            ],
        )
        .slots_per_instance(6)
        .registers_named("SDMA@_SDMA_PERFCOUNTER#"),
    Block::new("GL1A", 26)
        .is(&[A::PERFMON, A::PER_SE, A::TC])
        .slot_run(S::GC1, 4, [0x3dc0, 0x35c0, 0x35c1], 2),
    Block::new("GL1C", 27)
        .instances(12)
        .is(&[A::PERFMON, A::PER_SE, A::TC])
        .slot_run(S::GC1, 4, [0x3ba0, 0x33a0, 0x33a1], 2),
    Block::new("GL2A", 28)
        .instances(26)
        .is(&[A::TC, A::CHIPLET])
        .slot_run(S::AIGC1, 4, [0x4f0, 0x4a8, 0x4a9], 2),
    Block::new("GL2C", 29)
        .instances(104)
        .is(&[A::TC, A::CHIPLET])
        .slot_run(S::AIGC1, 4, [0x4e8, 0x4a0, 0x4a1], 2),
    Block::new("GC_CANE", 44)
        .is(&[A::PERFMON, A::TC])
        .slots(S::GC1, &[[0x3e80, 0x36c0, 0x36c1]]),
    Block::new("GC_FFBM", 45)
        .is(&[A::UTCL2])
        .shared_slots(S::GC1, 0x3eec..0x3efc, [0x3efc, 0x34f4, 0x34f5])
        .registers_named("GCUTCL2_FFBM_PERFCOUNTER#"),
    Block::new("GC_L2TLB", 46).is(&[A::UTCL2]).shared_slots(
        S::GC1,
        0x3f14..0x3f18,
        [0x3f18, 0x34fc, 0x34fd],
    ),
    Block::new("GC_UTCL1", 47)
        .instances(6)
        .is(&[A::PERFMON, A::PER_SE])
        .slots(
            S::GC1,
            &[
                [0x3da0, 0x35a0, 0x35a1],
                [0x3da2, 0x35a2, 0x35a3],
                [0x3da4, 0x35a4, 0x35a5],
                [0x3da5, 0x35a6, 0x35a7],
            ],
        )
        .registers_named("UTCL1_PERFCOUNTER#"),
    Block::new("GC_UTCL2", 48)
        .is(&[A::UTCL2])
        .shared_slots(S::GC1, 0x3ed1..0x3ed5, [0x3ed5, 0x34e2, 0x34e3])
        .registers_named("GCUTCL2_PERFCOUNTER#"),
    Block::new("GC_VML2", 49)
        .is(&[A::UTCL2])
        .shared_slots(S::GC1, 0x3ec0..0x3ed0, [0x3ed0, 0x34e0, 0x34e1])
        .registers_named("GCMC_VM_L2_PERFCOUNTER#"),
    Block::new("GCEA_SE", 51)
        .instances(104)
        .is(&[A::CHIPLET])
        .slots(S::AIGC1, &[[0x4c8, 0x490, 0x491], [0x4ca, 0x492, 0x493]])
        .registers_named("GC_EA_SE_PERFCOUNTER#"),
    Block::new("GRBMH", 52).is(&[A::PERFMON, A::PER_SE]).slots(
        S::GC1,
        &[[0x38f8, 0x30f8, 0x30f9], [0x38f9, 0x30fa, 0x30fb]],
    ),
    Block::new("SQG", 53)
        .is(&[A::PERFMON, A::PER_SE, A::SQ])
        .slot_run(S::GC1, 8, [0x39d0, 0x31e4, 0x31e5], 1)
        .control(S::GC1.at(0x39d8)),
    Block::new("GLARBA", 54)
        .instances(2)
        .is(&[A::PERFMON, A::TC, A::TWO_GROUPS])
        .slot_run(S::GC1, 4, [0x3be0, 0x33e0, 0x33e1], 2),
    Block::new("GLARBC", 55)
        .instances(24)
        .is(&[A::PERFMON, A::TC, A::TWO_GROUPS])
        .slot_run(S::GC1, 4, [0x3bf0, 0x33f0, 0x33f1], 2),
    Block::new("GRBMA", 56)
        .is(&[A::CHIPLET])
        .slots(S::AIGC1, &[[0x4c0, 0x480, 0x481], [0x4c1, 0x482, 0x483]]),
    Block::new("GC_NHTTLB", 57)
        .is(&[A::UTCL2])
        .shared_slots(S::GC1, 0x3f00..0x3f10, [0x3f10, 0x34f8, 0x34f9])
        .registers_named("GCUTCL2_NHTTLB_PERFCOUNTER#"),
    Block::new("SP", 58)
        .is(&[
            A::PERFMON,
            A::PER_SE,
            A::PER_SA,
            A::PER_WGP,
            A::SQ,
            A::EVEN_SLOTS,
        ])
        .slots(
            S::GC1,
            &[
                [0x39c0, 0x31c0, 0],
                [0x39c4, 0x31c4, 0],
                [0x39c8, 0x31c8, 0],
                [0x39cc, 0x31cc, 0],
            ],
        )
        .control(S::GC1.at(0x39e0))
        .shares_slots_with(&SQ),
]);

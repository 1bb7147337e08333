//! The counter blocks of gfx9. A slot is a row of `[select, lo, hi]` register offsets.
//! A run of slots is their count, the first row, and the step between selects.

use wavetap_core::chip::{Attributes as A, Block, Blocks, Segment as S};

const fn sequencer(name: &str, id: u32) -> Block {
    Block::new(name, id)
        .is(&[A::PERFMON, A::PER_SE, A::SQ])
        .select(0x0f0f_f000, 0x1ff)
        .slot_run(S::GC1, 8, [0x39c0, 0x31c0, 0x31c1], 1)
        .control(S::GC1.at(0x39e0))
}

const SQ: Block = sequencer("SQ", 6);

/// Meant for compute waves alone, but AMD's builder programs it exactly as it does SQ.
const SQ_CS: Block = sequencer("SQ_CS", 7).shares_slots_with(&SQ);

pub(crate) const VEGA: Blocks = Blocks::new(&[
    Block::new("CPC", 0).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3809, 0x3006, 0x3007], [0x3803, 0x3004, 0x3005]],
    ),
    Block::new("CPF", 1).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3807, 0x300a, 0x300b], [0x3805, 0x3008, 0x3009]],
    ),
    // AMD's builder drops the event numbers of GDS and SX, so they always count event 0.
    Block::new("GDS", 2)
        .is(&[A::PERFMON])
        .select(0, 0)
        .slot_run(S::GC1, 4, [0x3a80, 0x3280, 0x3281], 1),
    Block::new("GRBM", 3)
        .is(&[A::PERFMON, A::GRBM])
        .select(0, 0x3f)
        .slots(
            S::GC1,
            &[[0x3840, 0x3040, 0x3041], [0x3841, 0x3043, 0x3044]],
        ),
    Block::new("GRBM_SE", 4)
        .is(&[A::PERFMON])
        .select(0, 0x3f)
        .slot_run(S::GC1, 4, [0x3842, 0x3045, 0x3046], 1)
        .registers_named("GRBM_SE#_PERFCOUNTER"),
    Block::new("SPI", 5)
        .is(&[A::PERFMON, A::PER_SE, A::SPI])
        .slots(
            S::GC1,
            &[
                [0x3980, 0x3181, 0x3180],
                [0x3981, 0x3183, 0x3182],
                [0x3982, 0x3185, 0x3184],
                [0x3983, 0x3187, 0x3186],
                [0x3988, 0x3189, 0x3188],
                [0x3989, 0x318b, 0x318a],
            ],
        ),
    SQ,
    SQ_CS,
    Block::new("SX", 9)
        .is(&[A::PERFMON, A::PER_SE, A::CLEAN])
        .select(0, 0)
        .slot_run(S::GC1, 4, [0x3a40, 0x3240, 0x3241], 1),
    Block::new("TA", 10)
        .instances(16)
        .is(&[A::PERFMON, A::PER_SE, A::PER_CU, A::TC])
        .select(0, 0xff)
        .slots(
            S::GC1,
            &[[0x3ac0, 0x32c0, 0x32c1], [0x3ac2, 0x32c2, 0x32c3]],
        ),
    Block::new("TCA", 11)
        .instances(2)
        .is(&[A::PERFMON, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3b90, 0x3390, 0x3391],
                [0x3b92, 0x3392, 0x3393],
                [0x3b94, 0x3394, 0x3395],
                [0x3b95, 0x3396, 0x3397],
            ],
        ),
    Block::new("TCC", 12)
        .instances(16)
        .is(&[A::PERFMON, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3b80, 0x3380, 0x3381],
                [0x3b82, 0x3382, 0x3383],
                [0x3b84, 0x3384, 0x3385],
                [0x3b85, 0x3386, 0x3387],
            ],
        ),
    Block::new("TCP", 13)
        .instances(16)
        .is(&[A::PERFMON, A::PER_SE, A::PER_CU, A::TC])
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
        .instances(16)
        .is(&[A::PERFMON, A::PER_SE, A::PER_CU, A::TC])
        .select(0, 0xff)
        .slots(
            S::GC1,
            &[[0x3b00, 0x3300, 0x3301], [0x3b02, 0x3302, 0x3303]],
        ),
    Block::new("MCVML2", 19)
        .is(&[A::PERFMON, A::MC])
        .shared_slots(S::GC1, 0x3d4c..0x3d54, [0x3d54, 0x3508, 0x3509])
        .registers_named("MC_VM_L2_PERFCOUNTER#"),
    Block::new("ATC", 21).is(&[A::ATC, A::IO_DIE]).shared_slots(
        S::ATHUB0,
        0x1e..0x22,
        [0x22, 0x23, 0x24],
    ),
    Block::new("ATCL2", 22)
        .is(&[A::PERFMON, A::MC])
        .shared_slots(S::GC1, 0x3d40..0x3d42, [0x3d42, 0x3500, 0x3501])
        .registers_named("ATC_L2_PERFCOUNTER#"),
    Block::new("GCEA", 23)
        .instances(16)
        .is(&[A::PERFMON, A::MC])
        .shared_slots(S::GC0, 0xafe..0xb00, [0x700, 0xafc, 0xafd]),
    Block::new("RPB", 24).is(&[A::RPB, A::IO_DIE]).shared_slots(
        S::ATHUB0,
        0xe3..0xe7,
        [0xe7, 0xe1, 0xe2],
    ),
]);

pub(crate) const MI100: Blocks = VEGA.with(&[
    SQ.is(&[A::ACCUMULATES]),
    VEGA.take("TCA").instances(32),
    VEGA.take("TCC").instances(32),
    VEGA.take("GCEA").instances(32),
    Block::new("SDMA", 25)
        .instances(8)
        .is(&[A::UNVERIFIED, A::IO_DIE, A::SDMA, A::PACKED_SELECT])
        .select(0, 0xff)
        .slots(
            S::ABSOLUTE,
            &[
                [0x12b7, 0x12b8, 0],
                [0x12b7, 0x12b9, 0],
                [0x18b7, 0x18b8, 0],
                [0x18b7, 0x18b9, 0],
                [0x1e057, 0x1e058, 0],
                [0x1e057, 0x1e059, 0],
                [0x1e457, 0x1e458, 0],
                [0x1e457, 0x1e459, 0],
                [0x1e857, 0x1e858, 0],
                [0x1e857, 0x1e859, 0],
                [0x1ec57, 0x1ec58, 0],
                [0x1ec57, 0x1ec59, 0],
                [0x1f057, 0x1f058, 0],
                [0x1f057, 0x1f059, 0],
                [0x1f457, 0x1f458, 0],
                [0x1f457, 0x1f459, 0],
            ],
        )
        .slots_per_instance(2)
        .registers_named("SDMA@_PERFCOUNTER#"),
]);

pub(crate) const MI200: Blocks = MI100.with(&[Block::new("SDMA", 25)
    .instances(5)
    .is(&[A::UNVERIFIED, A::IO_DIE, A::SDMA])
    .shared_slots(S::ABSOLUTE, 0x12b7..0x12b9, [0x12b9, 0x12bb, 0x12bc])
    .shared_slots(S::ABSOLUTE, 0x18b7..0x18b9, [0x18b9, 0x18bb, 0x18bc])
    .shared_slots(S::ABSOLUTE, 0x1e057..0x1e059, [0x1e059, 0x1e05b, 0x1e05c])
    .shared_slots(S::ABSOLUTE, 0x1e457..0x1e459, [0x1e459, 0x1e45b, 0x1e45c])
    .shared_slots(S::ABSOLUTE, 0x1e857..0x1e859, [0x1e859, 0x1e85b, 0x1e85c])
    .slots_per_instance(2)
    .registers_named("SDMA@_PERFCNT_PERFCOUNTER#")]);

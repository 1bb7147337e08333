//! The counter blocks of RDNA 2, 3 and 3.5. A slot is a row of `[select, lo, hi]` register offsets.
//! A run of slots is their count, the first row, and the step between selects.

use wavetap_core::chip::{Attributes as A, Block, Blocks, Segment as S};

pub(crate) const RDNA2: Blocks = Blocks::new(&[
    Block::new("CPC", 0).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3809, 0x3006, 0x3007], [0x3803, 0x3004, 0x3005]],
    ),
    Block::new("CPF", 1).is(&[A::PERFMON]).slots(
        S::GC1,
        &[[0x3807, 0x300a, 0x300b], [0x3805, 0x3008, 0x3009]],
    ),
    Block::new("GDS", 2)
        .is(&[A::PERFMON])
        .slot_run(S::GC1, 4, [0x3a80, 0x3280, 0x3281], 1),
    Block::new("GRBM", 3)
        .is(&[A::PERFMON, A::GRBM])
        .select(0, 0x3f)
        .slots(
            S::GC1,
            &[[0x3840, 0x3040, 0x3041], [0x3841, 0x3043, 0x3044]],
        ),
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
    Block::new("SQ", 6)
        .is(&[A::PERFMON, A::PER_SE, A::SQ, A::ACCUMULATES])
        .select(0xf000, 0x1ff)
        .slot_run(S::GC1, 8, [0x39c0, 0x31c0, 0x31c1], 1)
        .control(S::GC1.at(0x39e0)),
    Block::new("SX", 9)
        .is(&[A::PERFMON, A::PER_SE, A::CLEAN])
        .slot_run(S::GC1, 4, [0x3a40, 0x3240, 0x3241], 1),
    Block::new("TA", 10)
        .instances(16)
        .is(&[A::PERFMON, A::PER_SE, A::TC])
        .slots(
            S::GC1,
            &[[0x3ac0, 0x32c0, 0x32c1], [0x3ac2, 0x32c2, 0x32c3]],
        ),
    Block::new("GCEA", 23)
        .instances(16)
        .is(&[A::PERFMON, A::MC])
        .shared_slots(S::GC1, 0x3a03..0x3a05, [0x3a05, 0x3262, 0x3263]),
    Block::new("GL1A", 26)
        .instances(8)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3dc0, 0x35c0, 0x35c1],
                [0x3dc2, 0x35c2, 0x35c3],
                [0x3dc3, 0x35c4, 0x35c5],
                [0x3dc4, 0x35c6, 0x35c7],
            ],
        ),
    Block::new("GL1C", 27)
        .instances(8)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::TC])
        .slots(
            S::GC1,
            &[
                [0x3ba0, 0x33a0, 0x33a1],
                [0x3ba2, 0x33a2, 0x33a3],
                [0x3ba3, 0x33a4, 0x33a5],
                [0x3ba4, 0x33a6, 0x33a7],
            ],
        ),
    Block::new("GL2A", 28).instances(32).is(&[A::TC]).slots(
        S::GC1,
        &[
            [0x3b90, 0x3390, 0x3391],
            [0x3b92, 0x3392, 0x3393],
            [0x3b94, 0x3394, 0x3395],
            [0x3b95, 0x3396, 0x3397],
        ],
    ),
    Block::new("GL2C", 29).instances(32).is(&[A::TC]).slots(
        S::GC1,
        &[
            [0x3b80, 0x3380, 0x3381],
            [0x3b82, 0x3382, 0x3383],
            [0x3b84, 0x3384, 0x3385],
            [0x3b85, 0x3386, 0x3387],
        ],
    ),
    Block::new("GCR", 30)
        .is(&[A::TC])
        .slots(
            S::GC1,
            &[[0x3d60, 0x3520, 0x3521], [0x3d62, 0x3522, 0x3523]],
        )
        .control(S::GC0.at(0x1580)),
    // AMD's table configures the second slot as counter 1 and reads it from counter 2.
    Block::new("GUS", 31)
        .is(&[A::GUS, A::SHARED_RESULT])
        .select(0x1000_0000, 0xff)
        .slots(
            S::GC1,
            &[[0x3e03, 0x3642, 0x3643], [0x3e04, 0x3640, 0x3641]],
        )
        .control(S::GC1.at(0x3e05)),
]);

pub(crate) const RDNA3: Blocks = Blocks::new(&[
    RDNA2.take("CPC"),
    RDNA2.take("CPF"),
    RDNA2.take("GDS"),
    RDNA2.take("GRBM"),
    RDNA2.take("SPI"),
    RDNA2.take("SX"),
    RDNA2.take("TA"),
    RDNA2.take("GCEA"),
    RDNA2.take("GL1A").instances(4),
    RDNA2.take("GL1C").instances(4),
    RDNA2.take("GUS"),
    Block::new("SQ", 6)
        .is(&[
            A::PERFMON,
            A::PER_SE,
            A::PER_SA,
            A::PER_WGP,
            A::SQ,
            A::ACCUMULATES,
        ])
        .select(0, 0x1ff)
        .slot_run(S::GC1, 8, [0x39c0, 0x31c0, 0], 2)
        .control(S::GC1.at(0x39e0)),
    // AMD's table claims 16 instances, but only two fit beside the number of the WGP.
    Block::new("TCP", 13)
        .instances(2)
        .is(&[A::PERFMON, A::PER_SE, A::PER_SA, A::PER_WGP])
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
        .is(&[A::PERFMON, A::PER_SE, A::TC])
        .slots(
            S::GC1,
            &[[0x3b00, 0x3300, 0x3301], [0x3b02, 0x3302, 0x3303]],
        ),
    Block::new("GL2A", 28)
        .instances(32)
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
    Block::new("GL2C", 29)
        .instances(32)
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
    Block::new("GCR", 30)
        .is(&[A::TC])
        .slots(
            S::GC1,
            &[[0x3d60, 0x3520, 0x3521], [0x3d62, 0x3522, 0x3523]],
        )
        .control(S::GC1.at(0x1990)),
    Block::new("SQG", 53)
        .is(&[A::PERFMON, A::PER_SE, A::SQ])
        .select(0, 0x1ff)
        .slot_run(S::GC1, 8, [0x39d0, 0x31e4, 0x31e5], 1)
        .control(S::GC1.at(0x39d8)),
]);

pub(crate) const RDNA3_5: Blocks = RDNA3.with(&[
    RDNA3.take("TA").instances(2),
    RDNA3.take("TD").instances(2),
    RDNA3.take("GL2A").instances(4),
    RDNA3.take("GL2C").instances(8),
    RDNA3.take("GUS").is(&[A::NOT_ON_CHIP]),
]);

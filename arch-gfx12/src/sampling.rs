//! The layout of PC samples. The hardware takes snapshots, but no driver that AMD's tools trust offers them.

use wavetap_core::Gfx;
use wavetap_core::chip::Field;
use wavetap_core::sampling::{
    InstructionType as Type, Layout, Sampling, SamplingFeatures, SnapshotField,
    StallReason as Reason, Version,
};

/// The layout. The runtime's trap handler packs the hardware id together from `HW_ID1` and `HW_ID2`.
#[rustfmt::skip]
pub const LAYOUT: Layout = Layout {
    xcc: Field { shift: 0, width: 0 },
    engine: Field::bits(18, 19),
    array: Field::bits(16, 16),
    unit: Field::bits(10, 13),
    simd: Field::bits(14, 15),
    slot: Field::bits(0, 4),
    valid: SnapshotField::bits(0, 0, 0),
    error: SnapshotField::ABSENT,
    snapshot_slot: SnapshotField::ABSENT,
    issued: SnapshotField::bits(0, 1, 1),
    instruction_type: SnapshotField::bits(0, 2, 5),
    stall_reason: SnapshotField::bits(0, 6, 8),
    wave_count: SnapshotField::bits(1, 0, 5),
    pipes_issued: SnapshotField::bits(1, 6, 13),
    pipes_stalled: SnapshotField::bits(1, 14, 21),
    past_prefix: SnapshotField::ABSENT,
    types: [
        Type::VALU, Type::SCALAR, Type::TEX, Type::LDS, Type::LDS_DIRECT, Type::EXPORT, Type::MESSAGE, Type::BARRIER,
        Type::BRANCH_NOT_TAKEN, Type::BRANCH_TAKEN, Type::JUMP, Type::OTHER, Type::NO_INST, Type::DUAL_VALU,
        Type::FLAT, Type::MATRIX,
    ],
    reasons: [
        Reason::NO_INSTRUCTION_AVAILABLE, Reason::ALU_DEPENDENCY, Reason::WAITCNT, Reason::ARBITER_NOT_WIN,
        Reason::SLEEP_WAIT, Reason::BARRIER_WAIT, Reason::OTHER_WAIT, Reason::INTERNAL_INSTRUCTION,
    ],
};

const fn gfx120(step: u8) -> Sampling {
    Sampling {
        gfx: Gfx::new(12, 0, step),
        host_trap_since: Version::new(1, 5),
        stochastic_since: Version::NEVER,
        features: SamplingFeatures::TRAPS_AFTER_WAITS,
        layout: LAYOUT,
    }
}

pub(crate) const SAMPLING: &[Sampling] = &[gfx120(0), gfx120(1)];

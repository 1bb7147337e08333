//! The layout of PC samples. Of this family only gfx90a samples, and only through the host trap.

use wavetap_core::Gfx;
use wavetap_core::chip::Field;
use wavetap_core::sampling::{
    InstructionType as Type, Layout, Sampling, SamplingFeatures, SnapshotField,
    StallReason as Reason, Version,
};

/// The layout of a chip without snapshots, whose hardware id is the register `HW_ID`.
pub const LAYOUT: Layout = Layout {
    xcc: Field { shift: 0, width: 0 },
    engine: Field::bits(13, 15),
    array: Field::bits(12, 12),
    unit: Field::bits(8, 11),
    simd: Field::bits(4, 5),
    slot: Field::bits(0, 3),
    valid: SnapshotField::ABSENT,
    error: SnapshotField::ABSENT,
    snapshot_slot: SnapshotField::ABSENT,
    issued: SnapshotField::ABSENT,
    instruction_type: SnapshotField::ABSENT,
    stall_reason: SnapshotField::ABSENT,
    wave_count: SnapshotField::ABSENT,
    pipes_issued: SnapshotField::ABSENT,
    pipes_stalled: SnapshotField::ABSENT,
    past_prefix: SnapshotField::ABSENT,
    types: [Type::NONE; 16],
    reasons: [Reason::NONE; 8],
};

pub(crate) const SAMPLING: &[Sampling] = &[Sampling {
    gfx: Gfx::new(9, 0, 10),
    host_trap_since: Version::new(0, 1),
    stochastic_since: Version::NEVER,
    features: SamplingFeatures::empty(),
    layout: LAYOUT,
}];

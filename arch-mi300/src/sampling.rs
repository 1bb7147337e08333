//! The layout of PC samples: gfx9's, with the XCC and the stochastic method's snapshot.

use wavetap_core::Gfx;
use wavetap_core::chip::Field;
use wavetap_core::sampling::{
    InstructionType as Type, Layout, Sampling, SamplingFeatures, SnapshotField,
    StallReason as Reason, Version,
};

#[rustfmt::skip]
const LAYOUT: Layout = Layout {
    // The runtime's header says bits 6 to 8, but its trap handler and AMD's parser both use 8 and up.
    xcc: Field::bits(8, 11),
    valid: SnapshotField::bits(0, 0, 0),
    issued: SnapshotField::bits(0, 1, 1),
    instruction_type: SnapshotField::bits(0, 3, 6),
    stall_reason: SnapshotField::bits(0, 7, 9),
    pipes_issued: SnapshotField::bits(0, 10, 17),
    pipes_stalled: SnapshotField::bits(0, 18, 25),
    error: SnapshotField::bits(0, 26, 26),
    wave_count: SnapshotField::bits(1, 0, 5),
    types: [
        Type::VALU, Type::MATRIX, Type::SCALAR, Type::TEX, Type::LDS, Type::FLAT, Type::EXPORT, Type::MESSAGE,
        Type::BARRIER, Type::BRANCH_NOT_TAKEN, Type::BRANCH_TAKEN, Type::JUMP, Type::OTHER, Type::NO_INST,
        Type::NONE, Type::NONE,
    ],
    reasons: [
        Reason::NO_INSTRUCTION_AVAILABLE, Reason::ALU_DEPENDENCY, Reason::WAITCNT, Reason::INTERNAL_INSTRUCTION,
        Reason::BARRIER_WAIT, Reason::ARBITER_NOT_WIN, Reason::ARBITER_WIN_EX_STALL, Reason::OTHER_WAIT,
    ],
    ..wavetap_gfx9::sampling::LAYOUT
};

const fn gfx94(step: u8) -> Sampling {
    Sampling {
        gfx: Gfx::new(9, 4, step),
        host_trap_since: Version::new(0, 3),
        stochastic_since: Version::new(1, 3),
        features: SamplingFeatures::empty(),
        layout: LAYOUT,
    }
}

const GFX950: Sampling = Sampling {
    gfx: Gfx::new(9, 5, 0),
    host_trap_since: Version::new(1, 2),
    stochastic_since: Version::new(1, 4),
    features: SamplingFeatures::empty(),
    layout: Layout {
        past_prefix: SnapshotField::bits(1, 31, 31),
        ..LAYOUT
    },
};

pub(crate) const SAMPLING: &[Sampling] = &[gfx94(0), gfx94(1), gfx94(2), GFX950];

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_core::sampling::{RawSample, WaveState};

    fn sample(snapshot: [u32; 3]) -> RawSample {
        RawSample {
            pc: 0x1108,
            snapshot,
            ..RawSample::default()
        }
    }

    #[test]
    fn a_snapshot_says_what_was_issued_or_why_nothing_was() {
        let state = |first| LAYOUT.snapshot(&sample([first, 0, 0])).map(|it| it.state());
        assert_eq!(state(0x38b), Some(WaveState::Issued(Type::MATRIX)));
        assert_eq!(state(0x169), Some(WaveState::Stalled(Reason::WAITCNT)));
        assert_eq!(state(0x168), None);
        assert_eq!(state(0x400_0169), None);
    }

    #[test]
    fn only_gfx950_steps_back_to_the_start_of_a_scaled_instruction() {
        let past_prefix = sample([1, 0x8000_0011, 0]);
        let read = |layout: &Layout| {
            layout
                .snapshot(&past_prefix)
                .map(|it| (it.pc, it.wave_count))
        };
        assert_eq!(read(&LAYOUT), Some((0x1108, 17)));
        assert_eq!(read(&GFX950.layout), Some((0x1100, 17)));
    }
}

//! The layout of PC samples: gfx12's, with the XCC and a check that a snapshot is the wave's own.

use wavetap_core::Gfx;
use wavetap_core::chip::Field;
use wavetap_core::sampling::{Layout, Sampling, SamplingFeatures, SnapshotField, Version};

const LAYOUT: Layout = Layout {
    xcc: Field::bits(8, 11),
    snapshot_slot: SnapshotField::bits(0, 9, 13),
    pipes_issued: SnapshotField::bits(1, 9, 16),
    pipes_stalled: SnapshotField::bits(1, 17, 24),
    ..wavetap_gfx12::sampling::LAYOUT
};

pub(crate) const SAMPLING: &[Sampling] = &[Sampling {
    gfx: Gfx::new(12, 5, 0),
    // AMD's version for the host trap is not known, so it waits for that of the later method.
    host_trap_since: Version::new(1, 7),
    stochastic_since: Version::new(1, 7),
    features: SamplingFeatures::TRAPS_AFTER_WAITS,
    layout: LAYOUT,
}];

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_core::sampling::{Place, RawSample, StallReason, WaveState};

    #[test]
    fn a_snapshot_of_another_wave_is_invalid() {
        let mut sample = RawSample {
            wave_and_xcc: 0x502,
            hardware_id: 0xd_9c13,
            snapshot: [0x2741, 0, 0],
            ..RawSample::default()
        };
        let place = Place {
            xcc: 5,
            engine: 3,
            array: 1,
            unit: 7,
            simd: 2,
            slot: 19,
        };
        assert_eq!(LAYOUT.place(&sample), place);
        let state = LAYOUT.snapshot(&sample).map(|snapshot| snapshot.state());
        assert_eq!(state, Some(WaveState::Stalled(StallReason::BARRIER_WAIT)));
        sample.hardware_id -= 1;
        assert_eq!(LAYOUT.snapshot(&sample), None);
    }
}

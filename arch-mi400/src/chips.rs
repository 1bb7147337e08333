//! The chips of this family, as the packet builders see them.

use crate::blocks;
use wavetap_core::chip::{
    Chip, ChipTables, Control as C, Features, IpBases, Pm4Encoding, Segment as S, TraceTables,
};
use wavetap_core::{Family, Gfx};
use wavetap_gfx12::GFX1200;

/// MI450, whole or partitioned.
pub static GFX1250: Chip = Chip {
    gfx: Gfx::new(12, 5, 0),
    max_xccs: 8,
    xccs_per_io_die: 4,
    wgps_per_array: [9, 8],
    features: Features::of(&[GFX1200.features, Features::CU_IS_WGP]),
    bases: IpBases {
        aigc: [0, 0x6000, 0, 0, 0],
        ..GFX1200.bases
    },
    encoding: Pm4Encoding {
        // L2 actions take a scope here, and 2 is the one that the kernel driver uses.
        flush_caches: [2 << 4 | 1 << 14 | 1 << 15, 1 << 8, 1 << 7, 1 << 0],
        release_actions: 2 << 12 | 1 << 21 | 1 << 22 | 1 << 24,
        ..GFX1200.encoding
    },
    controls: GFX1200.controls.with(&[
        (C::GRBMA_GFX_INDEX, S::AIGC1.at(0x11)),
        (C::AID_PERFMON_CNTL, S::AIGC1.at(0x4c2)),
        (C::COMPUTE_THREAD_TRACE_ENABLE, S::GC0.at(0x1bba)),
    ]),
    trace: TraceTables {
        tokens: 0x8c1f_0003,
        ..GFX1200.trace
    },
    blocks: blocks::MI400,
    ..GFX1200
};

impl ChipTables for crate::Mi400 {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        let chip = &GFX1250;
        self.targets()
            .iter()
            .any(|target| target.gfx == gfx)
            .then_some(chip)
    }
}

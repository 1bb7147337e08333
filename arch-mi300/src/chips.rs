//! The chips of this family, as the packet builders see them.

use crate::blocks;
use wavetap_core::chip::{
    Chip, ChipTables, Control as C, CounterValues, Features, Segment as S, TraceFeatures as T,
    TraceTables,
};
use wavetap_core::{Family, Gfx};
use wavetap_gfx9::GFX90A;

/// MI300A and MI300X, whole or partitioned. Its tables also serve gfx940 and gfx941.
pub static GFX942: Chip = Chip {
    gfx: Gfx::new(9, 4, 2),
    max_xccs: 8,
    xccs_per_io_die: 2,
    features: Features::of(&[Features::FIXED_BASES, Features::PLAIN_ACCESS_ON_MANY_XCCS]),
    controls: GFX90A.controls.with(&[
        (C::SDMA0_CLK_CTRL, S::ABSOLUTE.at(0x12cc)),
        (C::SDMA1_CLK_CTRL, S::ABSOLUTE.at(0x18cc)),
        (C::SDMA2_CLK_CTRL, S::ABSOLUTE.at(0x1946c)),
        (C::SDMA3_CLK_CTRL, S::ABSOLUTE.at(0x1986c)),
    ]),
    counters: CounterValues {
        accumulate_events: [1, 184],
        ..GFX90A.counters
    },
    trace: TraceTables {
        features: T::of(&[GFX90A.trace.features, T::HEADER_VARIANT_5]),
        ..GFX90A.trace
    },
    blocks: blocks::MI300,
    ..GFX90A
};

/// MI350 and MI355.
pub static GFX950: Chip = Chip {
    gfx: Gfx::new(9, 5, 0),
    counters: CounterValues {
        accumulate_events: [1, 200],
        ..GFX942.counters
    },
    trace: TraceTables {
        features: T::of(&[GFX90A.trace.features, T::HEADER_VARIANT_6]),
        ..GFX942.trace
    },
    ..GFX942
};

impl ChipTables for crate::Mi300 {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        let chip = if gfx.minor == 5 { &GFX950 } else { &GFX942 };
        self.targets()
            .iter()
            .any(|target| target.gfx == gfx)
            .then_some(chip)
    }
}

//! A whole GPU family in one file: gfx1390, which does not exist. It is RDNA 4 with one more counter block.
//!
//! ```text
//! cargo build -p wavetap-made-up
//! cargo run -- --plugin target/debug/libwavetap_made_up.so counters plan --gpu gfx1390 rays
//! ```

use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};
use wavetap_core::chip::{Attributes, Block, Chip, ChipTables, Segment};
use wavetap_core::isa::tables::InstructionSet;
use wavetap_core::isa::{KernelTables, OccupancyLimits, SampleKernels};
use wavetap_core::{Family, Gfx, Target};
use wavetap_gfx12::{GFX1201, Gfx12};

struct MadeUp;

const GFX1390: Gfx = Gfx::new(13, 9, 0);

impl Family for MadeUp {
    fn name(&self) -> &str {
        "made_up"
    }

    fn targets(&self) -> &[Target] {
        const { &[Target::new(GFX1390, 0xfe)] }
    }
}

// Packets: a relative's tables, with the differences.

const RAY: Block = Block::new("RAY", 200)
    .is(&[Attributes::PERFMON, Attributes::PER_SE])
    .slots(
        Segment::GC1,
        &[[0x3f80, 0x3780, 0x3781], [0x3f82, 0x3782, 0x3783]],
    );

static CHIP: Chip = Chip {
    gfx: GFX1390,
    blocks: GFX1201.blocks.with(&[RAY]),
    ..GFX1201
};

impl ChipTables for MadeUp {
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip> {
        (gfx == GFX1390).then_some(&CHIP)
    }
}

// Counters: a usual shape, and names for the events.

const SHEET: &str = "\
block RAY gfx1390
RAY_CAST        1
RAY_HIT         2
RAY_BOX_TESTS   7

block SQ  gfx1390
SQ_WAVES        4

metric RayHitRate = 100 * RAY_HIT_sum / RAY_CAST_sum
about RayHitRate [%] Rays that hit something
preset rays = RayHitRate RAY_BOX_TESTS Wavefronts
";

impl CounterCatalogue for MadeUp {
    fn products(&self) -> &[Product] {
        const {
            &[Product::with_compute_unit(2, 16, 32)
                .named(GFX1390, "Made Up 9000")
                .shape(1, 3, 2, 8, 48)]
        }
    }

    fn sheets(&self) -> &[&str] {
        &[COMMON_SHEET, SHEET]
    }
}

// Instructions and traces: those of RDNA 4.

fn instruction_set(gfx: Gfx) -> Option<&'static InstructionSet> {
    (gfx == GFX1390).then_some(&wavetap_gfx12::isa::GFX1200)
}

wavetap_core::serve_instruction_sets!(MadeUp, instruction_set);
wavetap_core::trace_formats!(MadeUp: 13 => wavetap_gfx12::trace::Gfx12Trace);

impl KernelTables for MadeUp {
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits> {
        Gfx12
            .occupancy_limits(GFX1201.gfx)
            .filter(|_| gfx == GFX1390)
    }

    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels> {
        Gfx12.sample_kernels(GFX1201.gfx).filter(|_| gfx == GFX1390)
    }
}

wavetap_plugin::export!(MadeUp);

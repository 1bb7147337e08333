//! How the counter blocks of MI300 differ from those of MI200.

use wavetap_core::chip::{Attributes as A, Block, Blocks, Segment as S};

const MI200: &Blocks = &wavetap_gfx9::GFX90A.blocks;

pub(crate) const MI300: Blocks = MI200.with(&[
    MI200.take("TCC").instances(16),
    // One on each of the four I/O dies.
    MI200.take("ATC").instances(4),
    MI200.take("RPB").instances(4),
    // AMD's table keeps Vega's offsets, which are not those of the kernel's header for this chip.
    MI200.take("MCVML2").is(&[A::NOT_ON_CHIP]),
    // Four on each I/O die.
    Block::new("SDMA", 25)
        .instances(16)
        .is(&[A::UNVERIFIED, A::IO_DIE, A::SDMA])
        .shared_slots(S::ABSOLUTE, 0x12b7..0x12b9, [0x12b9, 0x12bb, 0x12bc])
        .shared_slots(S::ABSOLUTE, 0x18b7..0x18b9, [0x18b9, 0x18bb, 0x18bc])
        .shared_slots(S::ABSOLUTE, 0x19457..0x19459, [0x19459, 0x1945b, 0x1945c])
        .shared_slots(S::ABSOLUTE, 0x19857..0x19859, [0x19859, 0x1985b, 0x1985c])
        .slots_per_instance(2)
        .registers_named("SDMA@_PERFCNT_PERFCOUNTER#"),
]);

//! The meaning of instructions on gfx10 and gfx11, where generations differ.

use wavetap_core::isa::WaitCounter::*;
use wavetap_core::isa::tables::Generation;

/// The classes and wait counters of RDNA 1 and 2.
pub const GFX10: Generation = Generation {
    special_classes: &[],
    waitcnt_fields: &[
        (Vm, &[(0, 4), (14, 2)]),
        (Lgkm, &[(8, 6)]),
        (Export, &[(4, 3)]),
    ],
    max_lgkmcnt: 63,
    store_counter: Vs,
    idle_counters: &[Vm, Vs, Lgkm, Export],
    scalar_counter: Lgkm,
    lds_counter: Lgkm,
    load_counter: Vm,
    special_counters: &[],
};

/// The classes and wait counters of RDNA 3 and 3.5.
pub const GFX11: Generation = Generation {
    waitcnt_fields: &[(Vm, &[(10, 6)]), (Lgkm, &[(4, 6)]), (Export, &[(0, 3)])],
    ..GFX10
};

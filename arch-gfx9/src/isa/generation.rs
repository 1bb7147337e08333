//! The meaning of instructions on gfx9, where generations differ.

use wavetap_core::isa::Class;
use wavetap_core::isa::WaitCounter::*;
use wavetap_core::isa::tables::Generation;

/// The classes and wait counters of Vega and CDNA.
pub const GFX9: Generation = Generation {
    special_classes: &[
        ("v_mfma_scale_", Class::ScaledMatrix),
        ("s_barrier", Class::Barrier),
    ],
    waitcnt_fields: &[
        (Vm, &[(0, 4), (14, 2)]),
        (Lgkm, &[(8, 4)]),
        (Export, &[(4, 3)]),
    ],
    idle_counters: &[Vm, Vs, Lgkm, Export],
    max_lgkmcnt: 15,
    scalar_counter: Lgkm,
    lds_counter: Lgkm,
    load_counter: Vm,
    store_counter: Vm,
    special_counters: &[],
};

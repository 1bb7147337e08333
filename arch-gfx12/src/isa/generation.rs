//! The meaning of instructions on gfx12, where generations differ.

use wavetap_core::isa::Class;
use wavetap_core::isa::WaitCounter::*;
use wavetap_core::isa::tables::Generation;
use wavetap_gfx11::isa::GFX11;

/// The classes and wait counters of RDNA 4 and MI400.
pub const GFX12: Generation = Generation {
    special_classes: &[("v_mov_b64", Class::Move64), ("ds_bvh", Class::Bvh)],
    waitcnt_fields: &[],
    idle_counters: &[Export, Load, Store, Sample, Bvh, Ds, Km],
    scalar_counter: Km,
    lds_counter: Ds,
    load_counter: Load,
    store_counter: Store,
    special_counters: &[
        ("tensor_", Tensor),
        ("_async_", Async),
        ("global_wb", Store),
        ("image_bvh", Bvh),
        ("image_sample", Sample),
        ("image_gather", Sample),
        ("image_get_lod", Sample),
        ("image_msaa", Sample),
    ],
    ..GFX11
};

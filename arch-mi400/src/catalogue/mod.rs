//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

/// The four SIMDs and the LDS are as the Linux driver reports them (`gfx_v12_1.c`). No listing of a real MI450 is
/// public, so its shape is inferred and its clock is a placeholder.
const CDNA: Product = Product::with_compute_unit(4, 16, 32);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    CDNA.named(Gfx::new(12, 5, 0), "MI450").shape(8, 16, 2, 9, 256).mhz(2400).lds(320),
];

impl CounterCatalogue for crate::Mi400 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[
            COMMON_SHEET,
            wavetap_gfx12::catalogue::METRICS,
            METRICS,
            EVENTS,
        ]
    }
}

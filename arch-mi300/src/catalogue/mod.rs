//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

const CDNA: Product = Product::with_compute_unit(4, 8, 64);
const MI300: Gfx = Gfx::new(9, 4, 2);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    CDNA.named(Gfx::new(9, 4, 0),  "MI300A").shape(6, 24, 1, 10, 228).mhz(2100).like(MI300),
    CDNA.named(Gfx::new(9, 4, 1),  "MI300X").shape(8, 32, 1, 10, 304).mhz(2100).like(MI300),
    CDNA.named(Gfx::new(9, 4, 2),  "MI300X").shape(8, 32, 1, 10, 304).mhz(2100),
    CDNA.named(Gfx::new(9, 5, 0),  "MI355X").shape(8, 32, 1,  9, 256).mhz(2400).lds(160),
];

impl CounterCatalogue for crate::Mi300 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[
            COMMON_SHEET,
            wavetap_gfx9::catalogue::METRICS,
            METRICS,
            EVENTS,
        ]
    }
}

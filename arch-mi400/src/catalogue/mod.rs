//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

/// No listing of a real MI450 is public: its figures are inferred or placeholders.
const CDNA: Product = Product::with_compute_unit(2, 16, 32);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    CDNA.named(Gfx::new(12, 5, 0), "MI450").shape(8, 16, 2, 18, 256).mhz(2400).lds(320),
];

impl CounterCatalogue for crate::Mi400 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[COMMON_SHEET, wavetap_gfx12::catalogue::METRICS, METRICS, EVENTS]
    }
}

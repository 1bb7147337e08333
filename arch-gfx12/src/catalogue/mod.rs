//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

/// The formulas that later families build on.
pub const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

const RDNA: Product = Product::with_compute_unit(2, 16, 32);
const NAVI48: Gfx = Gfx::new(12, 0, 1);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    RDNA.named(Gfx::new(12, 0, 0), "Radeon RX 9060 XT").shape(1,  2, 2,  8,  32).mhz(3130).like(NAVI48),
    RDNA.named(Gfx::new(12, 0, 1), "Radeon RX 9070 XT").shape(1,  4, 2,  8,  64).mhz(2970),
];

impl CounterCatalogue for crate::Gfx12 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[
            COMMON_SHEET,
            wavetap_gfx11::catalogue::METRICS,
            METRICS,
            EVENTS,
        ]
    }
}

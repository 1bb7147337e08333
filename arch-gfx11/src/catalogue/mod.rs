//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

/// The formulas that later families build on.
pub const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

const RDNA: Product = Product::with_compute_unit(2, 16, 32);
const NAVI21: Gfx = Gfx::new(10, 3, 0);
const NAVI31: Gfx = Gfx::new(11, 0, 0);
const HALO: Gfx = Gfx::new(11, 5, 1);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    RDNA.named(Gfx::new(10, 3, 0), "Radeon RX 6900 XT") .shape(1,  4, 2, 10,  80).mhz(2250).pci(0x73a0, 0x73bf),
    RDNA.named(Gfx::new(10, 3, 1), "Radeon RX 6700 XT") .shape(1,  2, 2, 10,  40).mhz(2580).pci(0x73c0, 0x73df).like(NAVI21),
    RDNA.named(Gfx::new(10, 3, 2), "Radeon RX 6600 XT") .shape(1,  2, 2,  8,  32).mhz(2590).pci(0x73e0, 0x73ff).like(NAVI21),
    RDNA.named(Gfx::new(10, 3, 3), "Van Gogh")          .shape(1,  1, 1,  8,   8).mhz(1600).pci(0x163f, 0x163f).like(NAVI21),
    RDNA.named(Gfx::new(10, 3, 4), "Radeon RX 6500 XT") .shape(1,  1, 2,  8,  16).mhz(2815).pci(0x7420, 0x743f).like(NAVI21),
    RDNA.named(Gfx::new(10, 3, 5), "Radeon 680M")       .shape(1,  1, 2,  6,  12).mhz(2200).like(NAVI21),
    RDNA.named(Gfx::new(10, 3, 6), "Raphael")           .shape(1,  1, 1,  2,   2).mhz(2200).like(NAVI21),
    RDNA.named(Gfx::new(11, 0, 0), "Radeon RX 7900 XTX").shape(1,  6, 2,  8,  96).mhz(2500),
    RDNA.named(Gfx::new(11, 0, 1), "Radeon RX 7800 XT") .shape(1,  3, 2, 10,  60).mhz(2430).like(NAVI31),
    RDNA.named(Gfx::new(11, 0, 2), "Radeon RX 7600")    .shape(1,  2, 2,  8,  32).mhz(2655).like(NAVI31),
    RDNA.named(Gfx::new(11, 0, 3), "Radeon 780M")       .shape(1,  1, 2,  6,  12).mhz(2700).like(NAVI31),
    RDNA.named(Gfx::new(11, 5, 0), "Radeon 890M")       .shape(1,  1, 2,  8,  16).mhz(2900).like(HALO),
    RDNA.named(Gfx::new(11, 5, 1), "Radeon 8060S")      .shape(1,  2, 2, 10,  40).mhz(2900),
    RDNA.named(Gfx::new(11, 5, 2), "Radeon 860M")       .shape(1,  1, 2,  4,   8).mhz(3000).like(HALO),
    RDNA.named(Gfx::new(11, 5, 3), "Radeon 820M")       .shape(1,  1, 1,  2,   2).mhz(2800).like(HALO),
];

impl CounterCatalogue for crate::Gfx11 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[COMMON_SHEET, METRICS, EVENTS]
    }
}

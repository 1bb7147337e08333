//! The family's chips, and the names of their counters.

use wavetap_core::Gfx;
use wavetap_core::catalogue::{COMMON_SHEET, CounterCatalogue, Product};

/// The formulas that later families build on.
pub const METRICS: &str = include_str!("metrics.sheet");
const EVENTS: &str = include_str!("events.sheet");

const GCN: Product = Product::with_compute_unit(4, 10, 64);
const CDNA: Product = Product::with_compute_unit(4, 8, 64);
const VEGA: Gfx = Gfx::new(9, 0, 0);

/// A shape is: compute dies, engines, arrays in an engine, CU slots in an array, working CUs.
#[rustfmt::skip]
const PRODUCTS: &[Product] = &[
    GCN.named(Gfx::new(9, 0, 0),   "Radeon RX Vega 64") .shape(1,  4, 1, 16,  64).mhz(1500).pci(0x6860, 0x687f),
    GCN.named(Gfx::new(9, 0, 2),   "Raven Ridge")       .shape(1,  1, 1, 11,  11).mhz(1250).pci(0x15d8, 0x15dd).like(VEGA),
    GCN.named(Gfx::new(9, 0, 4),   "Radeon Pro Vega 20").shape(1,  4, 1,  5,  20).mhz(1280).pci(0x69a0, 0x69af).like(VEGA),
    GCN.named(Gfx::new(9, 0, 6),   "MI50")              .shape(1,  4, 1, 16,  60).mhz(1725).pci(0x66a0, 0x66af),
    GCN.named(Gfx::new(9, 0, 8),   "MI100")             .shape(1,  8, 1, 16, 120).mhz(1502).pci(0x7388, 0x7390),
    GCN.named(Gfx::new(9, 0, 9),   "Raven 2")           .shape(1,  1, 1,  3,   3).mhz(1200).like(VEGA),
    CDNA.named(Gfx::new(9, 0, 10), "MI250X, one die")   .shape(1,  8, 1, 14, 110).mhz(1700).pci(0x7408, 0x7410),
    GCN.named(Gfx::new(9, 0, 12),  "Renoir")            .shape(1,  1, 1,  8,   8).mhz(1750).pci(0x1636, 0x1638).like(VEGA),
];

impl CounterCatalogue for crate::Gfx9 {
    fn products(&self) -> &[Product] {
        PRODUCTS
    }

    fn sheets(&self) -> &[&str] {
        &[COMMON_SHEET, METRICS, EVENTS]
    }
}

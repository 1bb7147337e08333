//! The peak rates of the family's products, from AMD's data sheets.

use wavetap_core::Gfx;
use wavetap_core::peaks::NumberType::{Bf16, F16, F32, F64, I8, I32};
use wavetap_core::peaks::{Peaks, UnitRates};

const VEGA10: UnitRates =
    UnitRates::new(64, 128).vector(&[(F64, 8), (F32, 128), (F16, 256), (I32, 128)]);
const VEGA20: UnitRates = VEGA10.vector(&[(F64, 64)]);
const CDNA1: UnitRates = VEGA20.matrix(&[(F32, 256), (F16, 1024), (Bf16, 512), (I8, 1024)]);
/// MI200's compute unit, on which MI300's builds.
pub const CDNA2: UnitRates = CDNA1
    .vector(&[(F64, 128), (F32, 256)])
    .matrix(&[(F64, 256), (Bf16, 1024)]);

const fn gfx90(step: u8) -> Gfx {
    Gfx::new(9, 0, step)
}

/// An APU has no memory rate, since that depends on the computer. An MI250 is two GPUs, and its rows are one of them.
#[rustfmt::skip]
pub(crate) const PEAKS: &[Peaks] = &[
    Peaks::of(gfx90(0),  "Radeon RX Vega 64", VEGA10) .shape(1,  64, 1500).l2(4096, 16,  64).memory( 484, 80),
    Peaks::of(gfx90(0),  "Radeon RX Vega 56", VEGA10) .shape(1,  56, 1471).l2(4096, 16,  64).memory( 410, 80),
    Peaks::of(gfx90(2),  "Raven Ridge", VEGA10)       .shape(1,  11, 1250),
    Peaks::of(gfx90(4),  "Radeon Pro Vega 20", VEGA10).shape(1,  20, 1280).memory(189, 80),
    Peaks::of(gfx90(6),  "MI50", VEGA20)              .shape(1,  60, 1725).l2(4096, 16,  64).memory(1024, 82),
    Peaks::of(gfx90(6),  "MI60", VEGA20)              .shape(1,  64, 1800).l2(4096, 16,  64).memory(1024, 82),
    Peaks::of(gfx90(8),  "MI100", CDNA1)              .shape(1, 120, 1502).l2(8192, 32,  64).memory(1229, 82),
    Peaks::of(gfx90(9),  "Raven 2", VEGA10)           .shape(1,   3, 1200),
    Peaks::of(gfx90(10), "MI250X", CDNA2)             .shape(1, 110, 1700).l2(8192, 32, 128).memory(1638, 86),
    Peaks::of(gfx90(10), "MI210 or MI250", CDNA2)     .shape(1, 104, 1700).l2(8192, 32, 128).memory(1638, 86),
    Peaks::of(gfx90(12), "Renoir", VEGA10)            .shape(1,   8, 1750),
];

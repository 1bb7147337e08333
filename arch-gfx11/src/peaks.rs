//! The peak rates of the family's products, from AMD's data sheets.

use wavetap_core::Gfx;
use wavetap_core::peaks::NumberType::{Bf16, F16, F32, F64, I4, I8, I32};
use wavetap_core::peaks::{Peaks, UnitRates};

const RDNA2: UnitRates =
    UnitRates::new(128, 128).vector(&[(F64, 8), (F32, 128), (F16, 256), (I32, 128)]);
/// RDNA 3's compute unit, on which RDNA 4's builds.
#[rustfmt::skip]
pub const RDNA3: UnitRates = RDNA2
    .vector(&[(F64, 4), (F32, 256), (F16, 512)])
    .matrix(&[(F16, 512), (Bf16, 512), (I8, 512), (I4, 1024)]);

const fn rdna2(step: u8, name: &str, units: u32, mhz: u32) -> Peaks {
    Peaks::of(Gfx::new(10, 3, step), name, RDNA2).shape(1, units, mhz)
}

const fn rdna3(minor: u8, step: u8, name: &str, units: u32, mhz: u32) -> Peaks {
    Peaks::of(Gfx::new(11, minor, step), name, RDNA3).shape(1, units, mhz)
}

/// An APU has a memory rate only where its memory is always the same.
#[rustfmt::skip]
pub(crate) const PEAKS: &[Peaks] = &[
    rdna2(0,    "Radeon RX 6900 XT",  80, 2250).l2(4096, 16, 128).memory(512, 92).cache(128, 1987),
    rdna2(0,    "Radeon RX 6800 XT",  72, 2250).l2(4096, 16, 128).memory(512, 92).cache(128, 1987),
    rdna2(0,    "Radeon RX 6800",     60, 2105).l2(4096, 16, 128).memory(512, 92).cache(128, 1987),
    rdna2(1,    "Radeon RX 6700 XT",  40, 2580).l2(3072, 12, 128).memory(384, 92).cache( 96, 1490),
    rdna2(2,    "Radeon RX 6600 XT",  32, 2590).l2(2048,  8, 128).memory(256, 92).cache( 32,  993),
    rdna2(2,    "Radeon RX 6600",     28, 2491).l2(2048,  8, 128).memory(224, 92).cache( 32,  993),
    rdna2(3,    "Van Gogh",            8, 1600),
    rdna2(4,    "Radeon RX 6500 XT",  16, 2815).memory(144, 92).cache(16, 0),
    rdna2(5,    "Radeon 680M",        12, 2200),
    rdna2(6,    "Raphael",             2, 2200),
    rdna3(0, 0, "Radeon RX 7900 XTX", 96, 2500).l2(6144, 24, 128).memory(960, 92).cache(96, 5300),
    rdna3(0, 0, "Radeon PRO W7900",   96, 2500).l2(6144, 24, 128).memory(864, 92).cache(96, 5300).pci(0x7448),
    rdna3(0, 0, "Radeon RX 7900 XT",  84, 2400).l2(6144, 24, 128).memory(800, 92).cache(80, 4400),
    rdna3(0, 0, "Radeon RX 7900 GRE", 80, 2245).l2(6144, 24, 128).memory(576, 92).cache(64, 3500),
    rdna3(0, 0, "Radeon PRO W7800",   70, 2525).l2(6144, 24, 128).memory(576, 92).cache(64, 3500),
    rdna3(0, 1, "Radeon RX 7800 XT",  60, 2430).l2(4096, 16, 128).memory(624, 92).cache(64, 3500),
    rdna3(0, 1, "Radeon RX 7700 XT",  54, 2544).l2(2048, 16, 128).memory(432, 92).cache(48, 2600),
    rdna3(0, 2, "Radeon RX 7600",     32, 2655).l2(2048,  8, 128).memory(288, 92).cache(32, 0),
    rdna3(0, 3, "Radeon 780M",        12, 2700).l2(2048,  4, 128),
    rdna3(5, 0, "Radeon 890M",        16, 2900).l2(2048,  4, 128),
    rdna3(5, 1, "Radeon 8060S",       40, 2900).l2(2048,  8, 128).memory(256, 90).cache(32, 1000),
    rdna3(5, 1, "Radeon 8050S",       32, 2800).l2(2048,  8, 128).memory(256, 90).cache(32, 1000),
    rdna3(5, 2, "Radeon 860M",         8, 3000),
    rdna3(5, 3, "Radeon 820M",         2, 2800),
];

//! The peak rates of the family's products, from AMD's data sheets.

use wavetap_core::Gfx;
use wavetap_core::peaks::NumberType::{Bf16, F8, F16, I4, I8};
use wavetap_core::peaks::{Peaks, UnitRates};
use wavetap_gfx11::peaks::RDNA3;

#[rustfmt::skip]
const RDNA4: UnitRates = RDNA3.matrix(&[(F16, 1024), (Bf16, 1024), (F8, 2048), (I8, 2048), (I4, 4096)]);

const fn product(step: u8, name: &str, units: u32, mhz: u32) -> Peaks {
    Peaks::of(Gfx::new(12, 0, step), name, RDNA4).shape(1, units, mhz)
}

#[rustfmt::skip]
pub(crate) const PEAKS: &[Peaks] = &[
    product(0, "Radeon RX 9060 XT",   32, 3130).l2(4096, 16, 128).memory(320, 92).cache(32, 0),
    product(1, "Radeon RX 9070 XT",   64, 2970).l2(8192, 32, 128).memory(640, 92).cache(64, 0),
    product(1, "Radeon AI PRO R9700", 64, 2970).l2(8192, 32, 128).memory(640, 92).cache(64, 0).pci(0x7551),
    product(1, "Radeon RX 9070",      56, 2520).l2(8192, 32, 128).memory(640, 92).cache(64, 0),
    product(1, "Radeon RX 9070 GRE",  48, 2790).l2(6144, 24, 128).memory(432, 92).cache(48, 0),
];

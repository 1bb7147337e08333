//! The peak rates of the family's products, from AMD's data sheets and the CDNA 3 and CDNA 4 white papers.

use wavetap_core::Gfx;
use wavetap_core::peaks::NumberType::{Bf16, F4, F6, F8, F16, F64, I8, Xf32};
use wavetap_core::peaks::{Peaks, UnitRates};
use wavetap_gfx9::peaks::CDNA2;

#[rustfmt::skip]
const CDNA3: UnitRates = CDNA2.matrix(&[(Xf32, 1024), (F16, 2048), (Bf16, 2048), (F8, 4096), (I8, 4096)]);
#[rustfmt::skip]
const CDNA4: UnitRates = UnitRates { lds_bytes: 256, ..CDNA3 }
    .matrix(&[(F64, 128), (Xf32, 0), (F16, 4096), (Bf16, 4096), (F8, 8192), (I8, 8192), (F6, 16384), (F4, 16384)]);

/// Each compute die has 4 MiB of L2 in 16 channels, and every product the same cache in front of its memory.
const fn product(gfx: Gfx, name: &str, unit: UnitRates, xccs: u32, units: u32, mhz: u32) -> Peaks {
    Peaks::of(gfx, name, unit)
        .shape(xccs, units, mhz)
        .l2(4096 * xccs, 16 * xccs, 128)
        .cache(256, 17_200)
}

#[rustfmt::skip]
pub(crate) const PEAKS: &[Peaks] = &[
    product(Gfx::new(9, 4, 0), "MI300A", CDNA3, 6, 228, 2100).memory(5325, 72),
    product(Gfx::new(9, 4, 1), "MI300X", CDNA3, 8, 304, 2100).memory(5325, 81),
    product(Gfx::new(9, 4, 2), "MI300X", CDNA3, 8, 304, 2100).memory(5325, 81),
    product(Gfx::new(9, 4, 2), "MI325X", CDNA3, 8, 304, 2100).memory(6000, 81).pci(0x74a5),
    product(Gfx::new(9, 4, 2), "MI300A", CDNA3, 6, 228, 2100).memory(5325, 72).pci(0x74a0),
    product(Gfx::new(9, 4, 2), "MI308X", CDNA3, 4,  80, 1420).memory(5325, 60),
    product(Gfx::new(9, 5, 0), "MI355X", CDNA4, 8, 256, 2400).memory(8000, 80),
    product(Gfx::new(9, 5, 0), "MI350X", CDNA4, 8, 256, 2200).memory(8000, 80),
];

//! The peak rates of MI400. The matrix rates follow from LLVM's cycle counts, and give the 20 and 40 PFLOP/s of FP8 and
//! FP4 that AMD has announced. The rates of its caches and LDS are not public.

use wavetap_core::Gfx;
use wavetap_core::peaks::NumberType::{Bf16, F4, F6, F8, F16, F32, I8, I32};
use wavetap_core::peaks::{Peaks, UnitRates};

#[rustfmt::skip]
const CDNA5: UnitRates = UnitRates::new(0, 0)
    .vector(&[(F32, 512), (F16, 512), (I32, 256)])
    .matrix(&[(F32, 512), (F16, 8192), (Bf16, 8192), (I8, 8192), (F8, 32768), (F6, 32768), (F4, 65536)]);

#[rustfmt::skip]
pub(crate) const PEAKS: &[Peaks] = &[
    Peaks::of(Gfx::new(12, 5, 0), "MI450", CDNA5).shape(8, 256, 2400).memory(19_600, 80),
];

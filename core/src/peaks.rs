//! The most that a GPU can move and compute in a second.
//!
//! A family lists a [`Peaks`] row for each product that it knows. Products of one target share the rates of a compute
//! unit, and differ in their number of units, their clock and their memory. [`Peaks::find`] picks the row that is
//! nearest to the GPU at hand, and scales it.
//!
//! ```
//! use wavetap_core::Gfx;
//! use wavetap_core::peaks::{NumberType, Observed, Peaks, UnitRates};
//!
//! let gfx = Gfx::new(9, 4, 2);
//! let unit = UnitRates::new(64, 128).matrix(&[(NumberType::F16, 2048)]);
//! let rows = [Peaks::of(gfx, "MI300X", unit).shape(8, 304, 2100).memory(5325, 81)];
//!
//! let one_die = Observed { compute_units: Some(38), ..Observed::default() };
//! let peaks = Peaks::find(&rows, gfx, one_die).expect("the target has a row");
//! assert_eq!(peaks.matrix_per_second(NumberType::F16), Some(38.0 * 2048.0 * 2.1e9));
//! assert_eq!(peaks.memory_bytes_per_second(), Some(665e9));
//! ```

use crate::Gfx;
use crate::chip::Name;
use bytemuck::{Pod, Zeroable};

/// The type of an arithmetic instruction's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NumberType {
    /// Double precision.
    F64,
    /// Single precision.
    F32,
    /// Single precision with a 10-bit mantissa.
    Xf32,
    /// Half precision.
    F16,
    /// The upper half of single precision.
    Bf16,
    /// Either 8-bit float.
    F8,
    /// Either 6-bit float.
    F6,
    /// The 4-bit float.
    F4,
    /// 32-bit integers.
    I32,
    /// 8-bit integers.
    I8,
    /// 4-bit integers.
    I4,
}

impl NumberType {
    /// The type's name in lower case, such as `bf16`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::Xf32 => "xf32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F8 => "f8",
            Self::F6 => "f6",
            Self::F4 => "f4",
            Self::I32 => "i32",
            Self::I8 => "i8",
            Self::I4 => "i4",
        }
    }
}

/// The places in a table by [`NumberType`], some of them spare.
const NUMBER_TYPES: usize = 16;

/// The most that one compute unit does in a cycle. Zero stands for a rate that is unknown, or a type that it lacks.
///
/// A multiply-add is two operations. The rates are those of dense matrices, and of packed or dual instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct UnitRates {
    /// Bytes between the first vector cache and the registers.
    pub l1_bytes: u32,
    /// Bytes between the LDS and the registers.
    pub lds_bytes: u32,
    /// Vector operations, by [`NumberType`].
    pub vector: [u32; NUMBER_TYPES],
    /// Matrix operations, by [`NumberType`].
    pub matrix: [u32; NUMBER_TYPES],
}

impl UnitRates {
    /// A compute unit with these rates of bytes, and no arithmetic yet.
    pub const fn new(l1_bytes: u32, lds_bytes: u32) -> Self {
        Self {
            l1_bytes,
            lds_bytes,
            vector: [0; NUMBER_TYPES],
            matrix: [0; NUMBER_TYPES],
        }
    }

    /// Sets the vector rates of some types.
    pub const fn vector(self, rates: &[(NumberType, u32)]) -> Self {
        Self {
            vector: with_rates(self.vector, rates),
            ..self
        }
    }

    /// Sets the matrix rates of some types.
    pub const fn matrix(self, rates: &[(NumberType, u32)]) -> Self {
        Self {
            matrix: with_rates(self.matrix, rates),
            ..self
        }
    }
}

const fn with_rates(
    mut table: [u32; NUMBER_TYPES],
    mut rates: &[(NumberType, u32)],
) -> [u32; NUMBER_TYPES] {
    while let [(number_type, rate), rest @ ..] = rates {
        table[*number_type as usize] = *rate;
        rates = rest;
    }
    table
}

/// The peak rates of one product. Zero stands for a figure that is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Peaks {
    /// The target.
    pub gfx: Gfx,
    /// The share of `memory_gbps` that a streaming kernel reaches. Refresh and turnarounds take the rest.
    pub memory_sustained_percent: u8,
    /// Compute dies.
    pub xccs: u32,
    /// Working compute units, over all compute dies.
    pub compute_units: u32,
    /// The peak shader clock.
    pub clock_mhz: u32,
    /// The bandwidth of the memory's pins, in GB/s.
    pub memory_gbps: u32,
    /// The cache between the L2 and the memory. Data that fits in it can arrive faster than `memory_gbps`.
    pub memory_cache_mib: u32,
    /// The bandwidth of that cache, in GB/s.
    pub memory_cache_gbps: u32,
    /// The L2 cache, over all compute dies.
    pub l2_kib: u32,
    /// Channels of the L2 cache, over all compute dies.
    pub l2_channels: u32,
    /// Bytes that one channel reads in a cycle.
    pub l2_channel_bytes: u32,
    /// The PCI device id, where nothing else tells the product from another.
    pub pci_device: u32,
    /// The rates of one compute unit.
    pub unit: UnitRates,
    /// The product's name.
    pub product: Name,
}

/// What is known of the GPU at hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Observed {
    /// Its working compute units.
    pub compute_units: Option<u32>,
    /// Its peak shader clock.
    pub clock_mhz: Option<u32>,
    /// Its PCI device id.
    pub pci_device: Option<u32>,
}

impl Peaks {
    /// The start of a product's row.
    pub const fn of(gfx: Gfx, product: &str, unit: UnitRates) -> Self {
        Self {
            gfx,
            memory_sustained_percent: 0,
            xccs: 1,
            compute_units: 1,
            clock_mhz: 0,
            memory_gbps: 0,
            memory_cache_mib: 0,
            memory_cache_gbps: 0,
            l2_kib: 0,
            l2_channels: 0,
            l2_channel_bytes: 0,
            pci_device: 0,
            unit,
            product: Name::new(product),
        }
    }

    /// Sets the compute dies, their working compute units in all, and the peak clock.
    pub const fn shape(self, xccs: u32, compute_units: u32, clock_mhz: u32) -> Self {
        Self {
            xccs,
            compute_units,
            clock_mhz,
            ..self
        }
    }

    /// Sets the memory's bandwidth, and the share of it that a kernel can reach.
    pub const fn memory(self, memory_gbps: u32, memory_sustained_percent: u8) -> Self {
        Self {
            memory_gbps,
            memory_sustained_percent,
            ..self
        }
    }

    /// Sets the size and bandwidth of the cache in front of the memory.
    pub const fn cache(self, memory_cache_mib: u32, memory_cache_gbps: u32) -> Self {
        Self {
            memory_cache_mib,
            memory_cache_gbps,
            ..self
        }
    }

    /// Sets the L2 cache's size, its channels, and the bytes that one reads in a cycle.
    pub const fn l2(self, l2_kib: u32, l2_channels: u32, l2_channel_bytes: u32) -> Self {
        Self {
            l2_kib,
            l2_channels,
            l2_channel_bytes,
            ..self
        }
    }

    /// Sets the PCI device id.
    pub const fn pci(self, pci_device: u32) -> Self {
        Self { pci_device, ..self }
    }

    /// The peaks of a GPU with the target `gfx`: the nearest of `rows`, with what was observed in place of its own.
    ///
    /// Where nothing tells rows apart, the first is taken. A partition gets its dies' share of the caches and the memory.
    pub fn find(rows: &[Self], gfx: Gfx, observed: Observed) -> Option<Self> {
        let units = observed.compute_units.filter(|&units| units > 0);
        let clock = observed.clock_mhz.filter(|&clock| clock > 0);
        let nearest = rows.iter().filter(|row| row.gfx == gfx).min_by_key(|row| {
            let units = units.unwrap_or(row.compute_units);
            let distance = match row.dies_with(units) {
                Some(_) => 0,
                None => units.abs_diff(row.compute_units),
            };
            (
                observed.pci_device != Some(row.pci_device) || row.pci_device == 0,
                distance,
                units != row.compute_units,
                clock.map_or(0, |clock| clock.abs_diff(row.clock_mhz)),
            )
        })?;
        let compute_units = units.unwrap_or(nearest.compute_units);
        let xccs = nearest.dies_with(compute_units).unwrap_or(nearest.xccs);
        let share = |whole: u32| whole * xccs / nearest.xccs.max(1);
        Some(Self {
            xccs,
            compute_units,
            clock_mhz: clock.unwrap_or(nearest.clock_mhz),
            memory_gbps: share(nearest.memory_gbps),
            memory_cache_mib: share(nearest.memory_cache_mib),
            memory_cache_gbps: share(nearest.memory_cache_gbps),
            l2_kib: share(nearest.l2_kib),
            l2_channels: share(nearest.l2_channels),
            ..*nearest
        })
    }

    /// The number of this product's dies that have exactly `compute_units`.
    fn dies_with(&self, compute_units: u32) -> Option<u32> {
        let per_die = self.compute_units.checked_div(self.xccs)?;
        let dies = compute_units.checked_div(per_die)?;
        (dies * per_die == compute_units && dies <= self.xccs).then_some(dies)
    }

    /// The same GPU at another shader clock, such as the one measured during a kernel. The memory keeps its rate.
    pub const fn at_mhz(self, clock_mhz: u32) -> Self {
        Self { clock_mhz, ..self }
    }

    /// The bandwidth of the memory's pins.
    pub fn memory_bytes_per_second(&self) -> Option<f64> {
        known(f64::from(self.memory_gbps) * 1e9)
    }

    /// The memory bandwidth that a streaming kernel reaches.
    pub fn sustained_bytes_per_second(&self) -> Option<f64> {
        known(self.memory_bytes_per_second()? * f64::from(self.memory_sustained_percent) / 100.0)
    }

    /// The bandwidth of the cache in front of the memory.
    pub fn memory_cache_bytes_per_second(&self) -> Option<f64> {
        known(f64::from(self.memory_cache_gbps) * 1e9)
    }

    /// The bandwidth of the L2 cache.
    pub fn l2_bytes_per_second(&self) -> Option<f64> {
        self.per_second(self.l2_channels, self.l2_channel_bytes)
    }

    /// The bandwidth of all first vector caches.
    pub fn l1_bytes_per_second(&self) -> Option<f64> {
        self.per_second(self.compute_units, self.unit.l1_bytes)
    }

    /// The bandwidth of all local data shares.
    pub fn lds_bytes_per_second(&self) -> Option<f64> {
        self.per_second(self.compute_units, self.unit.lds_bytes)
    }

    /// The vector operations of a type in a second.
    pub fn vector_per_second(&self, number_type: NumberType) -> Option<f64> {
        self.per_second(self.compute_units, self.unit.vector[number_type as usize])
    }

    /// The matrix operations of a type in a second.
    pub fn matrix_per_second(&self, number_type: NumberType) -> Option<f64> {
        self.per_second(self.compute_units, self.unit.matrix[number_type as usize])
    }

    fn per_second(&self, units: u32, per_cycle: u32) -> Option<f64> {
        known(f64::from(units) * f64::from(per_cycle) * f64::from(self.clock_mhz) * 1e6)
    }
}

fn known(rate: f64) -> Option<f64> {
    (rate > 0.0).then_some(rate)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GFX: Gfx = Gfx::new(9, 4, 2);
    const UNIT: UnitRates = UnitRates::new(64, 128);
    #[rustfmt::skip]
    const ROWS: &[Peaks] = &[
        Peaks::of(GFX, "usual", UNIT) .shape(8, 304, 2100).memory(5000, 80).l2(32768, 128, 128),
        Peaks::of(GFX, "faster", UNIT).shape(8, 304, 2100).memory(6000, 80).pci(0x74a5),
        Peaks::of(GFX, "slower", UNIT).shape(8, 304, 1800).memory(4000, 80),
        Peaks::of(GFX, "small", UNIT) .shape(6, 228, 2100).memory(3000, 80),
    ];

    fn found(units: u32, clock: u32, device: u32) -> Peaks {
        let observed = Observed {
            compute_units: Some(units),
            clock_mhz: Some(clock),
            pci_device: Some(device),
        };
        Peaks::find(ROWS, GFX, observed).unwrap()
    }

    #[test]
    fn the_device_id_then_the_units_then_the_clock_pick_the_product() {
        assert_eq!(found(304, 2100, 0x74a5).product.as_str(), "faster");
        assert_eq!(found(228, 1800, 1).product.as_str(), "small");
        assert_eq!(found(304, 1850, 1).product.as_str(), "slower");
        assert_eq!(found(0, 0, 0), ROWS[0]);
        assert_eq!(
            Peaks::find(ROWS, Gfx::new(9, 5, 0), Observed::default()),
            None
        );
    }

    #[test]
    fn a_partition_has_its_share_and_a_chip_with_fewer_units_keeps_its_memory() {
        let quarter = found(76, 2100, 1);
        assert_eq!(
            (quarter.xccs, quarter.memory_gbps, quarter.l2_channels),
            (2, 1250, 32)
        );
        let cut_down = found(300, 2000, 1);
        assert_eq!(cut_down.memory_gbps, 5000);
        assert_eq!(cut_down.lds_bytes_per_second(), Some(300.0 * 128.0 * 2e9));
        assert_eq!(cut_down.matrix_per_second(NumberType::F16), None);
    }
}

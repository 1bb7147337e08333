//! What a family knows about its chips beyond their registers: their usual shapes and their counters' names.
//!
//! # Sheets
//!
//! Events, formulas and presets are text, so that they read as tables and cross a plugin's C table as they are.
//!
//! ```text
//! # A table of event numbers, with a column for each chip. A dash: that chip lacks the event.
//! block SQ       gfx908 gfx90a
//! SQ_WAVES            4      4
//! SQ_INSTS_MFMA       -     56
//!
//! # What follows holds for these chips only. `for all` ends that, and so does the end of the sheet.
//! for gfx90a
//! metric MfmaPerWave = SQ_INSTS_MFMA_sum / SQ_WAVES_sum
//! about MfmaPerWave [instructions] Matrix instructions that an average wave ran
//! preset matrix = MfmaPerWave SQ_INSTS_MFMA
//! ```
//!
//! - An indented line continues the line before it.
//! - A later `metric`, `about` or `preset` replaces an earlier one of its name.
//! - A chip has a metric only if it has all its inputs, and a preset keeps the names that the chip has.
//! - Every event `X` also gives `X_sum`, `X_min`, `X_max` and `X_avr`.
//!
//! Two more kinds of line serve reports, which have only the totals that some program wrote to a file:
//!
//! ```text
//! derive lds_cycles = SQ_LDS_IDX_ACTIVE / CU_NUM
//! derive lds_cycles = LdsUtil / 100 * window_cycles
//! distrust GRBM_COUNT SQ_WAVES if zero
//! distrust FETCH_SIZE if below TCC_EA0_RDREQ / 16 because AMD's formula halves it
//! ```
//!
//! - `derive` adds a way to a name, and the first whose inputs are in the file is taken. The common sheet lists the
//!   names in lower case from which a report makes its verdict.
//! - `distrust` marks values as invalid if one is `zero`, if all are `always zero` in a run, or if one is `below` a
//!   formula. Without `because`, the cause is gated clocks. `if unchecked` only warns, where no `below` can be worked out.

use crate::Gfx;
use bytemuck::{Pod, Zeroable};

/// The formulas, descriptions and presets that hold for every family. A family lists it before its own sheets.
pub const COMMON_SHEET: &str = include_str!("catalogue.sheet");

/// The service that describes a family's chips and names their counters.
pub trait CounterCatalogue {
    /// A usual product of each target.
    fn products(&self) -> &[Product];

    /// The family's [sheets](self#sheets), in reading order.
    fn sheets(&self) -> &[&str];
}

/// A usual product of one target: what planning and simulation assume when there is no GPU to ask.
///
/// ```
/// use wavetap_core::{Gfx, catalogue::Product};
///
/// const CDNA: Product = Product::with_compute_unit(4, 8, 64);
/// const MI300X: Product = CDNA.named(Gfx::new(9, 4, 2), "MI300X").shape(8, 32, 1, 10, 304).mhz(2100);
/// assert_eq!((MI300X.name(), MI300X.compute_units), ("MI300X", 304));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Product {
    /// The target.
    pub gfx: Gfx,
    /// The target whose columns and sections of the sheets apply: `gfx`, unless the chip has none of its own.
    pub counters_of: Gfx,
    /// Compute dies.
    pub xccs: u16,
    /// Shader engines, over all compute dies.
    pub shader_engines: u16,
    /// Shader arrays in an engine.
    pub arrays_per_engine: u16,
    /// Places for compute units in an array, fused-off ones included.
    pub cu_slots_per_array: u16,
    /// Working compute units, over all compute dies.
    pub compute_units: u16,
    /// SIMDs in a compute unit.
    pub simds_per_cu: u16,
    /// The most waves that a SIMD holds.
    pub waves_per_simd: u16,
    /// Lanes in a wave, by default.
    pub wave_size: u16,
    /// The local data share that a workgroup can have, in KiB.
    pub lds_kib: u16,
    /// The peak shader clock.
    pub clock_mhz: u16,
    pci_devices: [u16; 2],
    product: [u8; 30],
}

impl Product {
    /// What the chips of a generation share, to start their rows from.
    pub const fn with_compute_unit(simds: u16, waves_per_simd: u16, wave_size: u16) -> Self {
        Self {
            gfx: Gfx::new(0, 0, 0),
            counters_of: Gfx::new(0, 0, 0),
            xccs: 1,
            shader_engines: 1,
            arrays_per_engine: 1,
            cu_slots_per_array: 2,
            compute_units: 2,
            simds_per_cu: simds,
            waves_per_simd,
            wave_size,
            lds_kib: 64,
            clock_mhz: 1000,
            pci_devices: [1, 0],
            product: [0; 30],
        }
    }

    /// Sets the target and the product's name, of which 30 bytes are kept.
    pub const fn named(mut self, gfx: Gfx, product: &str) -> Self {
        let mut at = 0;
        while at < self.product.len() {
            self.product[at] = if at < product.len() {
                product.as_bytes()[at]
            } else {
                0
            };
            at += 1;
        }
        Self {
            gfx,
            counters_of: gfx,
            ..self
        }
    }

    /// Sets the compute dies, their engines in all, an engine's arrays, an array's CU slots, and the working CUs.
    pub const fn shape(
        self,
        xccs: u16,
        engines: u16,
        arrays: u16,
        cu_slots: u16,
        compute_units: u16,
    ) -> Self {
        Self {
            xccs,
            shader_engines: engines,
            arrays_per_engine: arrays,
            cu_slots_per_array: cu_slots,
            compute_units,
            ..self
        }
    }

    /// Sets the peak shader clock.
    pub const fn mhz(self, clock_mhz: u16) -> Self {
        Self { clock_mhz, ..self }
    }

    /// Sets the size of the local data share.
    pub const fn lds(self, lds_kib: u16) -> Self {
        Self { lds_kib, ..self }
    }

    /// Borrows the counters of another target of the family.
    pub const fn like(self, counters_of: Gfx) -> Self {
        Self {
            counters_of,
            ..self
        }
    }

    /// Sets the range of PCI device ids, for chips that ran on kernels too old to name the target.
    pub const fn pci(self, first: u16, last: u16) -> Self {
        Self {
            pci_devices: [first, last],
            ..self
        }
    }

    /// Whether `device` is among the ids given to [`pci`](Self::pci).
    pub fn has_pci_device(&self, device: u16) -> bool {
        (self.pci_devices[0]..=self.pci_devices[1]).contains(&device)
    }

    /// The product's name.
    pub fn name(&self) -> &str {
        self.product
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid().trim_end_matches('\0'))
    }
}

//! The mi400 family: MI400.
//!
//! ```
//! use wavetap_core::{Gfx, chip::ChipTables};
//!
//! let chip = wavetap_mi400::Mi400.chip(Gfx::new(12, 5, 0)).expect("the family serves gfx1250");
//! assert!(chip.block_named("GRBM").is_some());
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;
mod peaks;
mod sampling;

mod catalogue;
mod isa;

pub mod trace;

pub use chips::GFX1250;

use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::{Family, Gfx, Target};

/// The family, as a host sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mi400;

const TARGETS: &[Target] = &[Target::new(Gfx::new(12, 5, 0), 0x49)];

impl Family for Mi400 {
    fn name(&self) -> &str {
        "mi400"
    }

    fn targets(&self) -> &[Target] {
        TARGETS
    }

    fn peaks(&self) -> &[Peaks] {
        peaks::PEAKS
    }

    fn sampling(&self) -> &[Sampling] {
        sampling::SAMPLING
    }
}

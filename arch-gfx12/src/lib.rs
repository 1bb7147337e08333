//! The gfx12 family: RDNA 4.
//!
//! ```
//! use wavetap_core::isa::{Instruction, InstructionSets};
//!
//! let mut found = [Instruction::UNKNOWN];
//! wavetap_gfx12::Gfx12.classify(wavetap_gfx12::GFX1201.gfx, &0xbfb0_0000_u32.to_le_bytes(), &mut found);
//! assert_eq!(found[0].mnemonic(), "s_endpgm");
//! ```
//!
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;
mod peaks;

pub mod catalogue;
pub mod isa;
pub mod sampling;
pub mod trace;

pub use chips::{GFX1200, GFX1201};

use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::{Family, Gfx, Target};

/// The family, as a host sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gfx12;

const TARGETS: &[Target] = &[
    Target::new(Gfx::new(12, 0, 0), 0x48),
    Target::new(Gfx::new(12, 0, 1), 0x4e),
];

impl Family for Gfx12 {
    fn name(&self) -> &str {
        "gfx12"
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

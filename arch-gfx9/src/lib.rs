//! The gfx9 family: Vega, MI50, MI100 and MI200.
//!
//! ```
//! let sq = wavetap_gfx9::GFX90A.block_named("SQ").expect("every chip has an SQ");
//! assert_eq!(sq.slot_count(), 8);
//! ```
//!
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;

pub mod catalogue;
pub mod isa;
pub mod peaks;
pub mod sampling;
pub mod trace;

pub use chips::{GFX90A, GFX906, GFX908};

use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::{Family, Gfx, Target};

/// The family, as a host sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gfx9;

const TARGETS: &[Target] = &[
    Target::new(Gfx::new(9, 0, 0), 0x2c),
    Target::new(Gfx::new(9, 0, 2), 0x2d),
    Target::new(Gfx::new(9, 0, 4), 0x2e),
    Target::new(Gfx::new(9, 0, 6), 0x2f),
    Target::new(Gfx::new(9, 0, 8), 0x30),
    Target::new(Gfx::new(9, 0, 9), 0x31),
    Target::new(Gfx::new(9, 0, 10), 0x3f),
    Target::new(Gfx::new(9, 0, 12), 0x32),
];

impl Family for Gfx9 {
    fn name(&self) -> &str {
        "gfx9"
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

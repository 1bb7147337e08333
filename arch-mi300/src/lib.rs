//! The mi300 family: MI300 and MI350.
//!
//! ```
//! use wavetap_core::topology::{Gpu, Topology};
//!
//! let chip = &wavetap_mi300::GFX942;
//! let mi300x = Gpu::new(chip, &Topology::new(chip.gfx, 8, 32, 1, 304))?;
//! assert_eq!(mi300x.engines_per_xcc(), 4);
//! # Ok::<(), wavetap_core::BuildError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;
mod peaks;
mod sampling;

mod catalogue;
mod isa;
mod trace;

pub use chips::{GFX942, GFX950};

use wavetap_core::peaks::Peaks;
use wavetap_core::sampling::Sampling;
use wavetap_core::{Family, Gfx, Target};

/// The family, as a host sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mi300;

const TARGETS: &[Target] = &[
    Target::new(Gfx::new(9, 4, 0), 0x40),
    Target::new(Gfx::new(9, 4, 1), 0x4b),
    Target::new(Gfx::new(9, 4, 2), 0x4c),
    Target::new(Gfx::new(9, 5, 0), 0x4f),
];

impl Family for Mi300 {
    fn name(&self) -> &str {
        "mi300"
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

//! The gfx11 family: RDNA 2, 3 and 3.5.
//!
//! ```
//! use wavetap_core::sqtt::TraceFormats;
//!
//! let header = 0x6890_0191_u64.to_le_bytes();
//! assert_eq!(wavetap_gfx11::Gfx11.recognise(&header).map(|info| info.generation), Some(11));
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
pub mod trace;

pub use chips::{GFX1030, GFX1100, GFX1151};

use wavetap_core::peaks::Peaks;
use wavetap_core::{Family, Gfx, Target};

/// The family, as a host sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gfx11;

const TARGETS: &[Target] = &[
    Target::new(Gfx::new(10, 3, 0), 0x36),
    Target::new(Gfx::new(10, 3, 1), 0x37),
    Target::new(Gfx::new(10, 3, 2), 0x38),
    Target::new(Gfx::new(10, 3, 3), 0x39),
    Target::new(Gfx::new(10, 3, 4), 0x3e),
    Target::new(Gfx::new(10, 3, 5), 0x3d),
    Target::new(Gfx::new(10, 3, 6), 0x45),
    Target::new(Gfx::new(11, 0, 0), 0x41),
    Target::new(Gfx::new(11, 0, 1), 0x46),
    Target::new(Gfx::new(11, 0, 2), 0x47),
    Target::new(Gfx::new(11, 0, 3), 0x44),
    Target::new(Gfx::new(11, 5, 0), 0x43),
    Target::new(Gfx::new(11, 5, 1), 0x4a),
    Target::new(Gfx::new(11, 5, 2), 0x55),
    Target::new(Gfx::new(11, 5, 3), 0x58),
];

impl Family for Gfx11 {
    fn name(&self) -> &str {
        "gfx11"
    }

    fn targets(&self) -> &[Target] {
        TARGETS
    }

    fn peaks(&self) -> &[Peaks] {
        peaks::PEAKS
    }
}

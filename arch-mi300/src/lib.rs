//! The mi300 family: MI300 and MI350.

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;

mod catalogue;
mod isa;

pub mod trace;

pub use chips::{GFX942, GFX950};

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
}

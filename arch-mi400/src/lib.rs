//! The mi400 family: MI400.

#![no_std]
#![forbid(unsafe_code)]

mod blocks;
mod chips;

mod catalogue;
mod isa;

pub mod trace;

pub use chips::GFX1250;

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
}

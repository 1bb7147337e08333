//! What every AMD GPU family shares, for any environment: no `std`, and no allocator unless asked for.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(test)]
extern crate std;

mod address;
mod error;
mod family;
mod gfx;

pub mod catalogue;
pub mod chip;
pub mod isa;
pub mod sqtt;
pub mod topology;

pub use address::{GpuAddress, RegisterAddress};
pub use error::BuildError;
pub use family::{Family, Target};
pub use gfx::{Gfx, ParseGfxError};

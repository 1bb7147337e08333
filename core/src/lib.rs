//! What every AMD GPU family shares, for any environment: no `std`, and no allocator unless asked for.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(test)]
extern crate std;

mod family;
mod gfx;

pub mod catalogue;
pub mod isa;

pub use family::{Family, Target};
pub use gfx::{Gfx, ParseGfxError};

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

pub mod aql;
pub mod catalogue;
pub mod chip;
pub mod counters;
pub mod isa;
pub mod pm4;
pub mod sqtt;
pub mod topology;
pub mod trace_control;

pub use address::{GpuAddress, RegisterAddress};
pub use error::BuildError;
pub use family::{Family, Target};
pub use gfx::{Gfx, ParseGfxError};

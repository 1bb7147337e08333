//! What every AMD GPU family shares, for any environment: no `std`, and no allocator unless asked for.
//!
//! | To | Use |
//! |---|---|
//! | Describe a device | [`topology`], with a [`chip`] from a family's crate |
//! | Collect counters | [`counters`] |
//! | Collect a thread trace | [`trace_control`] |
//! | Write, parse or print single packets | [`pm4`], [`aql`] |
//! | Decode a thread trace | [`sqtt`], with instructions from [`isa`] |
//! | Add a GPU family | [`Family`], with [`chip`] and [`catalogue`] |
//!
//! What these pages show is stable. Items that are hidden from them serve wavetap's own crates, and may change.
//! A family's tables, such as [`Chip`](chip::Chip), can gain fields in a later release: write them as differences from
//! a relative's, with `..RELATIVE`.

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

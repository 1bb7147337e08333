//! What every AMD GPU family shares, for any environment: no `std`, and no allocator unless asked for.
//!
//! | To | Use |
//! |---|---|
//! | Describe a device | [`topology`], with a [`chip`] from a family's crate |
//! | Collect counters | [`counters`] |
//! | Collect a thread trace | [`trace_control`] |
//! | Write, parse or print single packets | [`pm4`], [`aql`] |
//! | Decode a thread trace | [`sqtt`], with instructions from [`isa`] |
//! | Read PC samples | [`sampling`] |
//! | Add a GPU family | [`Family`], with [`chip`], [`catalogue`] and [`peaks`] |
//!
//! # Packets and tokens
//!
//! Packets go to the GPU, and tokens come back in a thread trace. This crate has the algorithms for both and never asks
//! which GPU it is: a [`Family`] answers with tables.
//!
//! | | Packets | Tokens |
//! |---|---|---|
//! | The format, which is written, parsed by nom and printed | [`WirePacket`], for each PM4 and AQL packet | [`sqtt::Dialect`], for each kind of trace |
//! | The family's part | [`PacketTables`] | [`TokenTables`] |
//! | The traits that it implements for that | [`chip::ChipTables`], [`catalogue::CounterCatalogue`] | [`sqtt::TraceFormats`], [`isa::InstructionSets`] |
//!
//! Packet layouts are the same on every GPU, so no family implements `WirePacket`. It picks among their forms with a
//! [`chip::Pm4Encoding`]. Token layouts differ, so a family declares its own `Dialect`. [`isa::KernelTables`] adds
//! occupancy limits and sample kernels.
//!
//! # Stability
//!
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.
//! A family's tables, such as [`Chip`](chip::Chip), can gain fields: write them as differences from a relative's, with
//! `..RELATIVE`.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(test)]
extern crate std;

#[macro_use]
mod flags;

mod address;
mod error;
mod family;
mod gfx;
mod packet;

pub mod aql;
pub mod catalogue;
pub mod chip;
pub mod counters;
pub mod isa;
pub mod peaks;
pub mod pm4;
pub mod sampling;
pub mod sqtt;
pub mod topology;
pub mod trace_control;

pub use address::{GpuAddress, RegisterAddress};
pub use error::BuildError;
pub use family::{Family, PacketTables, Target, TokenTables};
pub use gfx::{Gfx, ParseGfxError};
pub use packet::WirePacket;

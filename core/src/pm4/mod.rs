//! PM4: the commands that a GPU's command processor runs.
//!
//! Each packet is a Pod whose fields are declared once, which gives its getters and setters, its parser and its
//! printer. A [`Stream`] writes packets in a chip's own encodings into the caller's buffer, and [`Packets`] reads them
//! back.
//!
//! ```
//! use wavetap_core::GpuAddress;
//! use wavetap_core::pm4::{Atomic, Packet, Packets, Stream};
//!
//! # let chip = &wavetap_gfx9::GFX90A;
//! let mut buffer = [0; 32];
//! let mut out = Stream::new(chip, &mut buffer);
//! out.barrier();
//! out.atomic64(GpuAddress(0x7f00_0000_1000), Atomic::Increment);
//! let dwords = out.finish()?;
//!
//! let Some(Ok(Packet::AtomicMem(atomic))) = Packets::new(dwords).nth(1) else { panic!("not an atomic") };
//! assert_eq!((atomic.address(), atomic.source()), (GpuAddress(0x7f00_0000_1000), 1));
//! # Ok::<(), wavetap_core::BuildError>(())
//! ```

#[macro_use]
mod declare;
mod constants;
mod memory;
mod packets;
mod parse;
mod patch;
mod print;
mod registers;
mod sequencer;
mod stream;
mod sync;

pub use constants::{AtomicOp, Compare, CopyFrom, CopyTo, EventType, Opcode};
pub use declare::Value;
pub use memory::{Atomic, CopyOptions, Destination, Source};
pub use packets::*;
pub use parse::{Packets, ParseError, packet};
pub use registers::RegisterPath;
pub use stream::Stream;
pub use sync::{Caches, Condition};

pub(crate) use patch::move_copies;
pub(crate) use registers::CounterCopy;
pub(crate) use sequencer::Sequencer;
pub(crate) use stream::place_streams;

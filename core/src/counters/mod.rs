//! Performance counters: from a request to the commands that collect it, and from their output to values.
//!
//! One [`Layout`] gives the sizes, the start, read and stop streams, and the meaning of each cell of the output, so
//! these cannot disagree. Nothing here allocates.
//!
//! ```
//! use wavetap_core::counters::{Event, Layout, Request};
//! use wavetap_core::topology::{Gpu, Topology};
//! use wavetap_core::GpuAddress;
//!
//! let chip = &wavetap_gfx9::GFX90A;
//! let gpu = Gpu::new(chip, &Topology::new(chip.gfx, 1, 8, 1, 110))?;
//! let sq = chip.block_named("SQ").expect("every chip has an SQ").id;
//! let layout = Layout::new(&gpu, &Request::new(&[Event::new(sq, 0, 4)]))?;
//!
//! // In a runtime, both of these are memory that the GPU can reach.
//! let mut commands = [0; 256];
//! let output = [0; 64];
//! let packets = layout.build(&mut commands, GpuAddress(0x10_0000), GpuAddress(0x20_0000))?;
//! // Submit packets.start, the kernel, packets.read and packets.stop, and wait. Then:
//! let waves: u64 = layout.results(&output)?.filter_map(|sample| sample.value).sum();
//! assert_eq!(layout.results(&output)?.count(), 8);
//! # Ok::<(), wavetap_core::BuildError>(())
//! ```
//!
//! # Quirks kept from aqlprofile
//!
//! A sequence that AMD ships is safer on hardware than our reasoning, so the counter and trace builders keep these
//! quirks. The planner in `wavetap-host` avoids or refuses the requests that would miscount.
//!
//! - Event numbers, the engine mask and the SIMD select are cut to fit. An empty engine mask, counters in an RDNA
//!   trace, and an empty request on gfx10 are accepted.
//! - Blocks inside a WGP are programmed by broadcast, so different events on their two instances overwrite each other.
//! - With both sums of one event, the high-resolution one sums the low-resolution one.
//! - On gfx11 a request of only GCR or GUS never starts. GUS's second slot is configured as counter 1 and read from
//!   counter 2.
//! - gfx9's SX and GDS always count event 0, and `SQ_CS` counts what SQ counts.
//! - MI300's MCVML2 and gfx115x's GUS use registers that the kernel's headers do not have there. The tables mark them
//!   `NOT_ON_CHIP`.
//! - gfx9's trace stop waits on register 0x338, not on the status register.
//!
//! AMD turned the trace's autoflush off in July 2026, as it corrupted traces. Its sources since then clear
//! `AUTO_FLUSH_MODE` from gfx10 on, and still set gfx9's `AUTOFLUSH_EN`. wavetap's streams do the same.
//!
//! There is no reference stream for a chip that borrows tables, for `unverified_paths`, or for the commands that the
//! counter and trace sequences do not use, such as atomics, DMA and end-of-pipe notification. aqlprofile's SDMA path
//! has its order of writes but now gives 0 for every value, so the values are from an earlier revision of it (MI100)
//! and from the layout that other shared-result blocks have (MI200, MI300). MI100's second SDMA engine is where the
//! kernel's headers put it.

mod cells;
mod layout;
mod plan;
mod read;
mod request;
mod route;
mod start;
mod stop;

pub use cells::{Cell, Coordinates, Sample, Width};
pub use layout::{Commands, Layout, Sizes, disable, enable, wait_idle};
pub use plan::Counter;
pub use request::{Accumulate, Event, Request};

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

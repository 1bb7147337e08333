//! Thread trace: the commands that start and stop it, and what they leave in the control buffer.
//!
//! A [`Trace`] gives the sizes of the buffers, the streams, and each engine's share of the data with its status.
//! Nothing here allocates. Decoding the data is the job of `sqtt`.
//!
//! ```
//! use wavetap_core::topology::{Gpu, Topology};
//! use wavetap_core::trace_control::{Buffers, Settings, Trace};
//! use wavetap_core::GpuAddress;
//!
//! let chip = &wavetap_gfx9::GFX90A;
//! let gpu = Gpu::new(chip, &Topology::new(chip.gfx, 1, 8, 1, 110))?;
//! let mut settings = Settings::default();
//! settings.engine_mask = 0b11;
//! let trace = Trace::new(&gpu, &settings)?;
//!
//! let data = [GpuAddress(0x1000_0000)];
//! let buffers = Buffers::new(GpuAddress(0x20_0000), &data);
//! let mut commands = [0; 512];
//! let control = [0; 320];
//! let packets = trace.build(&mut commands, GpuAddress(0x10_0000), &buffers)?;
//! // Submit packets.start, the kernel and packets.stop, and wait. Then:
//! for engine in trace.results(&control, data[0])? {
//!     println!("engine {}: {} bytes at offset {}", engine.engine.0, engine.bytes, engine.offset);
//! }
//! # Ok::<(), wavetap_core::BuildError>(())
//! ```

mod by_control;
mod by_mode;
mod marker;
mod results;
mod sequence;
mod settings;
mod target;
mod trace;

pub use marker::Marker;
pub use results::{EngineTrace, Progress, Record};
pub use settings::{Settings, TraceCounter};
pub use target::FusedOff;
pub use trace::{Buffers, Commands, Part, Sizes, Swap, Trace};

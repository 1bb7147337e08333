//! The host side of wavetap: picks the GPU family, linked in or loaded, and drives it.

mod document;
mod families;
mod plugin;

pub mod agent;
pub mod collect;
pub mod counters;
pub mod device;
pub mod input;
pub mod job;
pub mod kernel;
pub mod output;
pub mod packets;
pub mod process;
pub mod rocprof_csv;
pub mod sidecar;
pub mod text;

pub use families::{Families, MissingFamily};
pub use plugin::PluginError;
pub use wavetap_core::{Family, Gfx};

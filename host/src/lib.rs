//! The host side of wavetap: picks the GPU family, linked in or loaded, and drives it.

mod families;

pub mod agent;
pub mod input;
pub mod output;
pub mod text;

pub use families::{Families, MissingFamily};
pub use wavetap_core::{Family, Gfx};

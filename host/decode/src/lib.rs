//! The decoder of thread traces.
//!
//! [`decode`] streams a trace's waves to an observer, such as the one in [`stats`]. [`export`] writes files for
//! other tools.

mod warnings;

pub mod coverage;
pub mod decode;
pub mod export;
pub mod launches;
pub mod markers;
pub mod stats;

pub use warnings::Warnings;
pub use wavetap_capture::{capture, code};

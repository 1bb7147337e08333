//! The host side of wavetap: finds GPUs, picks their families, plans counters and collects them.
//!
//! | To | Use |
//! |---|---|
//! | Get the GPU families, linked in or loaded | [`Families`] |
//! | Find the GPUs, or describe a usual one | [`agent`] |
//! | Turn counter names into passes, and counts into values | [`counters`], with rocprofv3's jobs in [`job`] |
//! | Collect counters and traces | [`collect`], on a [`device`]; [`kernel`] has something to measure |
//!
//! ```
//! # #[cfg(feature = "mi300")] {
//! use wavetap_host::{Families, agent::Agent, counters::Catalogue};
//!
//! let families = Families::linked();
//! let catalogue = Catalogue::new(&families, &Agent::typical(&families, "gfx942".parse()?)?)?;
//! assert_eq!(catalogue.plan(["FETCH_SIZE", "WRITE_SIZE"])?.passes().len(), 2);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.

mod document;
mod families;
mod plugin;

pub mod agent;
pub mod collect;
pub mod counters;
pub mod device;
pub mod diagnostic;
pub mod input;
pub mod job;
pub mod kernel;
pub mod packets;
pub mod text;

pub use families::{Families, ListingReader, MissingFamily};
pub use plugin::PluginError;
pub use wavetap_core::{Family, Gfx};

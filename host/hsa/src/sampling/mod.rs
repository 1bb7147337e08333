//! PC sampling: whether a GPU and its driver can, and a session of the runtime's extension for it.
//!
//! The runtime's trap handler writes the samples, so none of this sends a packet of wavetap's.

mod offer;
mod session;

pub use offer::{SamplingError, SamplingOffer};
pub use session::SamplingSession;

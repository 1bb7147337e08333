//! A report's entries for the times of dispatches.

use super::Spread;
use serde::Serialize;

/// The spread of a kernel's mean time over the ranks, or other processes, that ran it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranks {
    /// A sample for each.
    #[serde(flatten)]
    pub spread: Spread,
    /// The one with the least, as `rank 3` or `process node1/812`.
    pub fastest: String,
    /// The one with the most.
    pub slowest: String,
}

//! What a caller asks to have counted.

use crate::chip::BlockId;

/// Whether an event is counted, or its level is summed over time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Accumulate {
    /// It is counted.
    #[default]
    No,
    /// Its level is summed at low resolution.
    Low,
    /// Its level is summed at high resolution.
    High,
}

/// One event on one instance of a block.
///
/// A sum takes the slot after that of the plain event. If the request does not have the plain event, it is added
/// unseen, so a sum may use up two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Event {
    /// The block.
    pub block: BlockId,
    /// Its instance.
    pub instance: u32,
    /// The event's number. Bits outside the block's [`event_mask`](crate::chip::Block::event_mask) are dropped.
    pub number: u32,
    /// Whether it is counted or summed.
    pub accumulate: Accumulate,
}

impl Event {
    /// An event that is counted.
    pub const fn new(block: BlockId, instance: u32, number: u32) -> Self {
        Self {
            block,
            instance,
            number,
            accumulate: Accumulate::No,
        }
    }

    /// The same event, summed as `accumulate` says.
    #[must_use]
    pub const fn accumulated(self, accumulate: Accumulate) -> Self {
        Self { accumulate, ..self }
    }
}

/// The events of one pass, and how they are collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The events. Results name them by their index here.
    pub events: &'a [Event],
    /// Leaves the waits out of the start stream, so that kernels may overlap it.
    pub concurrent: bool,
    /// Turns on what AMD's builder has code for but never reaches: SDMA on MI100, MI200 and MI300, and clearing and
    /// starting GUS. There is no reference stream for these.
    pub unverified_paths: bool,
}

impl<'a> Request<'a> {
    /// A serial collection of `events`.
    pub const fn new(events: &'a [Event]) -> Self {
        Self {
            events,
            concurrent: false,
            unverified_paths: false,
        }
    }

    /// With [`concurrent`](field@Self::concurrent) set as given.
    #[must_use]
    pub const fn concurrent(self, concurrent: bool) -> Self {
        Self { concurrent, ..self }
    }

    /// With [`unverified_paths`](field@Self::unverified_paths) set as given.
    #[must_use]
    pub const fn unverified_paths(self, unverified_paths: bool) -> Self {
        Self {
            unverified_paths,
            ..self
        }
    }
}

//! One trace over consecutive dispatches of a queue.
//!
//! The trace starts behind the gate of the first dispatch, the others run freely, and the stop follows the last. If the
//! last never comes, the span is *cut*: the tool cannot add to the program's queue by itself, so the monitor stops the
//! trace from a queue of its own once the span's kernels have ended.

use crate::serialiser::QueueId;
use std::sync::{Arc, Mutex};
use wavetap_capture::launch::Launch;
use wavetap_host::collect::Announcement;

/// Each selected dispatch restarts the count, so a span could otherwise grow without end.
const MAX_LATER_DISPATCHES: usize = 65_536;

pub type SharedSpan = Arc<Mutex<Span>>;

#[derive(Default)]
pub struct Span {
    /// The dispatches after the first.
    pub later: Vec<Launch>,
    /// The commands that name the code which was loaded meanwhile. They must outlive the trace.
    pub announcements: Vec<Arc<Announcement>>,
    pub is_cut: bool,
}

impl Span {
    pub fn dispatches(&self) -> u64 {
        1 + self.later.len() as u64
    }
}

/// A span that takes the next dispatches of its queue.
pub(crate) struct OpenSpan {
    pub(crate) queue: QueueId,
    pub(crate) first_dispatch: u64,
    /// The dispatches that it still takes.
    pub(crate) remaining: u32,
    pub(crate) latest_announcement: Arc<Announcement>,
    pub(crate) span: SharedSpan,
}

impl OpenSpan {
    /// Adds a dispatch, and returns whether it is the last.
    pub(crate) fn add(&mut self, launch: Launch) -> bool {
        let mut span = crate::lock(&self.span);
        span.later.push(Launch {
            traced: true,
            trace_dispatch: Some(self.first_dispatch),
            ..launch
        });
        self.remaining -= 1;
        self.remaining == 0 || span.later.len() == MAX_LATER_DISPATCHES
    }
}

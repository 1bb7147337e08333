//! The runtime's signals, as the GPU sees them: `amd_signal_t`.

use crate::events::Events;
use crate::memory::Mapped;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT: u64 = 24;
const START: u64 = 32;
const END: u64 = 40;

#[derive(Clone, Copy)]
pub(crate) struct Signal(u64);

impl Signal {
    /// `None` for the null handle.
    pub(crate) fn new(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    pub(crate) fn value(self, memory: &Mapped) -> Result<i64, String> {
        Ok(memory.atomic(self.0 + VALUE)?.load(Acquire) as i64)
    }

    /// Notes when its packet ran, in ticks of the timestamp clock.
    pub(crate) fn set_times(self, memory: &Mapped, start: u64, end: u64) -> Result<(), String> {
        memory.atomic(self.0 + START)?.store(start, Release);
        memory.atomic(self.0 + END)?.store(end, Release);
        Ok(())
    }

    /// Takes one from its value, and wakes those who sleep on it.
    pub(crate) fn complete(self, memory: &Mapped, events: &Events) -> Result<(), String> {
        self.change(memory, events, |value| value.fetch_sub(1, AcqRel))
    }

    /// Sets its value to 0, and wakes them.
    pub(crate) fn clear(self, memory: &Mapped, events: &Events) -> Result<(), String> {
        self.change(memory, events, |value| value.swap(0, AcqRel))
    }

    fn change(
        self,
        memory: &Mapped,
        events: &Events,
        change: fn(&AtomicU64) -> u64,
    ) -> Result<(), String> {
        // Once its value changes, the signal may be destroyed.
        let mailbox: u64 = memory.load(self.0 + MAILBOX)?;
        let event: u32 = memory.load(self.0 + EVENT)?;
        change(memory.atomic(self.0 + VALUE)?);
        if mailbox != 0 {
            events.set(event);
        }
        Ok(())
    }
}

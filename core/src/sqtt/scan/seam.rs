//! Forks a scanner, and takes its [`Snapshot`].

use super::Scanner;
use super::packed::Tail;
use crate::sqtt::{Dialect, Snapshot};

impl<D: Dialect> Scanner<D> {
    /// A copy that is at the start of a window, or `None` if damage has stopped this one.
    pub(in crate::sqtt) fn fork(&self) -> Option<Self> {
        let mut fork = Self {
            realtime: heapless::Vec::new(),
            ..*self
        };
        fork.jump(self.origin, 0);
        (!self.stopped).then_some(fork)
    }

    /// The byte at which the next window starts.
    pub(in crate::sqtt) fn origin(&self) -> u64 {
        self.origin
    }

    /// Lets the next window start at the byte `origin`, with its first token `bits` later.
    pub(in crate::sqtt) fn jump(&mut self, origin: u64, bits: u64) {
        self.origin = origin;
        self.at = bits as usize / 4;
        self.resets.claimed = None;
    }

    pub(in crate::sqtt) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            block,
            len,
            ready,
            clock,
            at,
            origin,
            stopped,
            resets,
            tail,
            valu_waves,
            places: _,
            realtime: _,
            summary: _,
            listing: _,
            dialect: _,
        } = self;
        // The block's ready tokens have been applied, so places count from the first that waits.
        let mut tail: Tail = *tail;
        tail.floor = tail.floor.saturating_sub(*ready);
        out.add((&block[*ready..*len], tail));
        out.add((clock, at, origin, stopped, resets, valu_waves.named()));
    }
}

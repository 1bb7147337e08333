//! Every token of a trace, in the order of the stream.

use super::{Scanner, Window};
use crate::sqtt::token::padded;
use crate::sqtt::{Dialect, Summary, TimedToken, recognise};

/// The tokens of a whole trace, padding and time tokens included, or `None` if it is not in the dialect `D`.
/// It allocates nothing.
pub fn tokens<D: Dialect>(trace: &[u8]) -> Option<Tokens<'_, D>> {
    let scanner = Scanner::new(recognise::<D>(trace)?, true);
    Some(Tokens {
        scanner,
        window: Window {
            bytes: trace,
            last: true,
        },
        next: 0,
        more: true,
    })
}

/// The iterator of [`tokens`].
#[derive(Debug)]
pub struct Tokens<'a, D> {
    scanner: Scanner<D>,
    window: Window<'a>,
    next: usize,
    more: bool,
}

impl<D: Dialect> Tokens<'_, D> {
    /// The damage found so far.
    pub fn summary(&self) -> Summary {
        self.scanner.summary
    }
}

impl<D: Dialect> Iterator for Tokens<'_, D> {
    type Item = TimedToken;

    #[inline]
    fn next(&mut self) -> Option<TimedToken> {
        loop {
            if self.next < self.scanner.block().len() {
                self.next += 1;
                return Some(self.scanner.list(self.next - 1, &self.window));
            }
            if !self.more {
                return None;
            }
            self.more = self.scanner.advance(&self.window);
            self.next = 0;
        }
    }
}

impl<D: Dialect> Scanner<D> {
    /// The token at `index` in the block.
    #[inline]
    pub(in crate::sqtt) fn list(&self, index: usize, window: &Window<'_>) -> TimedToken {
        let token = &self.block[index];
        let at = self.places[index];
        let raw = padded((&window.bytes[at / 2..], 4 * (at % 2)));
        TimedToken::new(D::FORMAT.token(raw), token.time, self.start(index))
    }

    /// The bit of the trace at which the token at `index` in the block starts.
    #[inline]
    pub(in crate::sqtt) fn start(&self, index: usize) -> u64 {
        8 * self.origin + 4 * self.places[index] as u64
    }
}

//! Scans gfx9's design, whose clock is set afresh by pairs of a reset and a timestamp.

use super::{BLOCK, Scanner, Window};
use crate::sqtt::token::{Field, Kind, Token};
use crate::sqtt::{Damage, Dialect, Limit};

/// The codes of a `MISC` token.
pub(in crate::sqtt) mod misc {
    pub(in crate::sqtt) const TIME_RESET: u64 = 1;
    pub(in crate::sqtt) const PACKET_LOST: u64 = 2;
    pub(in crate::sqtt) const STALL_BEGIN: u64 = 4;
    pub(in crate::sqtt) const STALL_END: u64 = 5;
    pub(in crate::sqtt) const SAVE_CONTEXT: u64 = 6;
}

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Resets {
    /// The timestamp that stands for time 0.
    base: i64,
    /// The offset in the trace of a token that a reset has already used.
    pub(super) claimed: Option<u64>,
}

impl<D: Dialect> Scanner<D> {
    fn is_reset(token: Token<'_>) -> bool {
        token.kind() == Kind::MISC && token.get(Field::CODE) == misc::TIME_RESET
    }

    /// The part of `window` before any token that a reset has already used.
    pub(super) fn unclaimed<'a>(&self, window: &Window<'a>) -> &'a [u8] {
        let claimed = self
            .resets
            .claimed
            .map_or(u64::MAX, |offset| offset.saturating_sub(self.origin));
        &window.bytes[..if self.stopped {
            0
        } else {
            claimed.min(window.bytes.len() as u64) as usize
        }]
    }

    /// Scans a block for a listing, and else the one token at which a [`run`](Self::run) stopped.
    pub(super) fn scan_issue(&mut self, window: &Window<'_>) -> bool {
        let more = loop {
            if self.listing {
                self.scan_plain(self.unclaimed(window));
            }
            if self.len >= if self.listing { BLOCK } else { 1 } {
                break true;
            }
            if self.stopped || !self.scan_one_issue(window) {
                break false;
            }
        };
        self.ready = self.len;
        more
    }

    /// Scans any one token, and says whether the window allowed it.
    fn scan_one_issue(&mut self, window: &Window<'_>) -> bool {
        let Some(rest @ [_, ..]) = window.bytes.get(self.at / 2..) else {
            return false;
        };
        let Ok(((ahead, _), token)) = D::FORMAT.parse((rest, 0)) else {
            if window.last {
                self.stop(Damage::CUT_TOKEN, self.at);
            }
            return false;
        };
        let offset = self.offset(self.at);
        let length = rest.len() - ahead.len();
        if self.resets.claimed == Some(offset) {
            self.resets.claimed = None;
        } else if Self::is_reset(token) {
            if !window.last && rest.len() < Limit::LOOK_AHEAD_BYTES + 16 {
                return false;
            }
            self.clock += token.delta() as i64;
            self.reset(ahead, offset + length as u64);
        } else {
            self.clock += token.delta() as i64;
        }
        self.push(token.raw as u64, token.raw as u64, self.clock);
        self.at += 2 * length;
        true
    }

    /// Sets the clock from the timestamp that follows a reset, perhaps after other tokens. `ahead` starts at `offset`.
    fn reset(&mut self, ahead: &[u8], offset: u64) {
        let mut rest = ahead;
        let stamp = loop {
            let distance = ahead.len() - rest.len();
            if rest.is_empty() {
                return;
            } else if distance > Limit::LOOK_AHEAD_BYTES {
                return self.summary.pass(Limit::LOOK_AHEAD);
            }
            // AMD's decoder reads a cut token as a timestamp of 0.
            let Ok(((after, _), token)) = D::FORMAT.parse((rest, 0)) else {
                break 0;
            };
            if token.kind() == Kind::TIMESTAMP || Self::is_reset(token) {
                self.resets.claimed = Some(offset + distance as u64);
                if token.kind() != Kind::TIMESTAMP {
                    return;
                }
                break token.get(Field::DATA) as i64;
            }
            rest = after;
        };
        if self.resets.base == 0 {
            self.resets.base = stamp - self.clock + 4;
        }
        if stamp > self.resets.base {
            self.clock = (stamp - self.resets.base) & !3;
        }
    }
}

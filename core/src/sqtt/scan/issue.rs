//! Scans gfx9's design, whose clock is set afresh by pairs of a reset and a timestamp.

use super::{BLOCK, Scanned, Scanner, Window, field};
use crate::sqtt::token::{Field, Kind, padded};
use crate::sqtt::{Damage, Dialect, Limit};

/// The codes of a `MISC` token.
pub(in crate::sqtt) mod misc {
    pub(in crate::sqtt) const TIME_RESET: u64 = 1;
    pub(in crate::sqtt) const PACKET_LOST: u64 = 2;
    pub(in crate::sqtt) const STALL_BEGIN: u64 = 4;
    pub(in crate::sqtt) const STALL_END: u64 = 5;
    pub(in crate::sqtt) const SAVE_CONTEXT: u64 = 6;
}

#[derive(Debug, Default)]
pub(super) struct Resets {
    /// The timestamp that stands for time 0.
    base: i64,
    /// The offset in the trace of a token that a reset has already used.
    claimed: Option<u64>,
}

impl<D: Dialect> Scanner<D> {
    /// The bits that tell a `MISC` token and its code, and their values when the code is 0 and when it is a reset.
    const MISC: (u64, u64, u64) = {
        let misc = D::FORMAT.layout(Kind::MISC).expect("the format has a MISC token").token();
        let (all, reset) = (misc.with(Field::CODE, u64::MAX), misc.with(Field::CODE, misc::TIME_RESET));
        (all.raw() as u64 | 0xf, misc.raw() as u64, reset.raw() as u64)
    };

    pub(super) fn scan_issue(&mut self, window: &Window<'_>) -> bool {
        let more = loop {
            if self.stopped {
                break false;
            }
            self.scan_plain_issue(window);
            if self.len >= BLOCK {
                break true;
            }
            if !self.scan_one_issue(window) {
                break false;
            }
        };
        self.ready = self.len;
        more
    }

    /// Scans up to the next reset, claimed token or end.
    #[inline]
    fn scan_plain_issue(&mut self, window: &Window<'_>) {
        let claimed = self.resets.claimed.map_or(usize::MAX, |offset| offset.saturating_sub(self.origin) as usize);
        let bytes = &window.bytes[..window.bytes.len().min(claimed.saturating_add(7))];
        let (tell, time_only, reset) = Self::MISC;
        let dropped = if self.listing { u64::MAX } else { time_only };
        let (mut at, mut len, mut clock) = (self.at / 2, self.len, self.clock);
        let Some(last_start) = bytes.len().checked_sub(8) else { return };
        while len < BLOCK && at <= last_start {
            let Some(word) = bytes[at..].first_chunk() else { break };
            let raw = u64::from_le_bytes(*word);
            if raw & tell == reset {
                break;
            }
            let framing = &Self::FRAMING[usize::from(word[0])];
            clock += framing.delta(raw);
            self.block[len] = Scanned { raw, time: clock, at: 2 * at as u32, kind: framing.kind };
            len += usize::from(raw & tell != dropped);
            at += usize::from(const { &Self::bytes_by_first_byte() }[usize::from(word[0])]);
        }
        (self.at, self.len, self.clock) = (2 * at, len, clock);
    }

    const fn bytes_by_first_byte() -> [u8; 256] {
        let mut lengths = [0; 256];
        let mut byte = 0;
        while byte < 256 {
            lengths[byte] = Self::FRAMING[byte].nibbles / 2;
            byte += 1;
        }
        lengths
    }

    /// Scans any one token, and says whether the window allowed it.
    fn scan_one_issue(&mut self, window: &Window<'_>) -> bool {
        let Some(rest @ [_, ..]) = window.bytes.get(self.at / 2..) else { return false };
        let raw = padded((rest, 0)) as u64;
        let framing = &Self::FRAMING[usize::from(rest[0])];
        let length = usize::from(framing.nibbles / 2);
        if length > rest.len() {
            if window.last {
                self.stop(Damage::CUT_TOKEN, self.at);
            }
            return false;
        }
        if self.resets.claimed == Some(self.offset(self.at)) {
            self.resets.claimed = None;
        } else if raw & Self::MISC.0 == Self::MISC.2 {
            if !window.last && rest.len() < Limit::LOOK_AHEAD_BYTES + 16 {
                return false;
            }
            self.clock += framing.delta(raw);
            self.reset(&rest[length..], self.offset(self.at) + length as u64);
        } else {
            self.clock += framing.delta(raw);
        }
        if self.listing || !matches!(raw & Self::MISC.0, code if code == Self::MISC.1 || code == Self::MISC.2) {
            self.push(framing.kind, raw, self.clock);
        }
        self.at += 2 * length;
        true
    }

    /// Sets the clock from the timestamp that follows a reset, perhaps after other tokens. `ahead` starts at `offset`.
    fn reset(&mut self, ahead: &[u8], offset: u64) {
        let mut at = 0;
        let stamp = loop {
            let Some(rest @ [first, ..]) = ahead.get(at..) else { return };
            if at > Limit::LOOK_AHEAD_BYTES {
                return self.summary.pass(Limit::LOOK_AHEAD);
            }
            let (raw, framing) = (padded((rest, 0)) as u64, &Self::FRAMING[usize::from(*first)]);
            let length = usize::from(framing.nibbles / 2);
            if length > rest.len() {
                // AMD's decoder reads a cut token as a timestamp of 0.
                break 0;
            }
            let is_stamp = framing.kind == Kind::TIMESTAMP;
            if is_stamp || raw & Self::MISC.0 == Self::MISC.2 {
                self.resets.claimed = Some(offset + at as u64);
                if !is_stamp {
                    return;
                }
                break field!(raw, TIMESTAMP.DATA) as i64;
            }
            at += length;
        };
        if self.resets.base == 0 {
            self.resets.base = stamp - self.clock + 4;
        }
        if stamp > self.resets.base {
            self.clock = (stamp - self.resets.base) & !3;
        }
    }
}

//! Scans the design of gfx10 and later, whose tokens are packed by the half byte.

use super::{Action, BLOCK, END, LOSS, Scanner, Window, field};
use crate::sqtt::token::{Field, Kind, padded};
use crate::sqtt::{Damage, Dialect, Packed, Realtime};

/// AMD's decoder reads a trace's last 128 bits by slightly different rules. In half bytes:
const TAIL: usize = 32;
/// This far from a window's end, a token is whole and cannot be in the tail.
const MARGIN: usize = 2 * TAIL;
pub(in crate::sqtt) const MARGIN_BYTES: usize = MARGIN / 2;
const LATEST_TIME: i64 = 1 << 60;

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Tail {
    /// The last token started in the trace's last 128 bits.
    reached: bool,
    /// No token can pass the block's tokens before this one.
    pub(super) floor: usize,
    /// Bytes with their first bit set extend the last `WAVE_START_EXT`.
    extended: bool,
}

impl<D: Dialect> Scanner<D> {
    #[inline]
    pub(super) fn scan_packed(&mut self, window: &Window<'_>, design: Packed) -> bool {
        let end = 2 * window.bytes.len();
        let more = loop {
            if self.stopped {
                break false;
            }
            if !self.tail.extended {
                self.scan_plain(&window.bytes[..window.bytes.len().saturating_sub(MARGIN_BYTES)]);
            }
            if self.len >= BLOCK || self.realtime.is_full() {
                break true;
            }
            if !window.last && self.at + MARGIN >= end {
                break false;
            }
            if self.at >= end {
                self.end(design);
            } else {
                self.scan_one_packed(window, design);
            }
        };
        let waiting = if design.ready_is_early && !self.listing && !self.stopped {
            self.first_waiting()
        } else {
            self.len
        };
        // A whole block in one cycle is damage; holding it all back would be a hang.
        self.ready = if waiting == 0 && self.len >= BLOCK {
            self.len
        } else {
            waiting
        };
        more
    }

    /// Moves the token at `index` ahead of the later-dated ones before it.
    #[inline]
    pub(super) fn sort_back(&mut self, mut index: usize) {
        let token = self.block[index];
        while !self.listing && index > self.tail.floor && self.block[index - 1].time > token.time {
            self.block[index] = self.block[index - 1];
            index -= 1;
        }
        self.block[index] = token;
    }

    /// The first of the tokens that share the latest cycle. A `READY` can still pass those.
    fn first_waiting(&self) -> usize {
        let floor = self.tail.floor.min(self.len);
        let open = &self.block[floor..self.len];
        let latest = open.last().map(|token| token.time);
        floor
            + open
                .iter()
                .rposition(|token| Some(token.time) != latest)
                .map_or(0, |index| index + 1)
    }

    /// Scans any one token.
    fn scan_one_packed(&mut self, window: &Window<'_>, design: Packed) {
        let wide = padded((&window.bytes[self.at / 2..], 4 * (self.at % 2)));
        if self.tail.extended && wide & 1 != 0 {
            self.at += 2;
            return;
        }
        let token = D::FORMAT.token(wide);
        let kind = token.kind();
        let length = token.bits() as usize / 4;
        let left = 2 * window.bytes.len() - self.at;
        let cut = length > left;
        if cut && !design.completes_cut_token {
            return self.end(design);
        }
        let near_end = left <= TAIL;
        // AMD quirk: a 72-bit token near the end is read without the shift past its first byte.
        let misses_shift = if design.completes_cut_token {
            cut
        } else {
            near_end
        };
        let shifted = length > 16 && !misses_shift;
        let raw = if shifted {
            wide >> (4 * (length - 16))
        } else {
            wide
        } as u64;

        self.clock += token.delta() as i64;
        match kind {
            Kind::TIMESTAMP => self.timestamp(raw, design),
            Kind::UNASSIGNED => self
                .summary
                .damaged(Damage::UNKNOWN_TOKEN, self.offset(self.at)),
            _ => {}
        }
        if kind != Kind::NOP {
            self.tail.extended = design.extension_bytes && kind == Kind::WAVE_START_EXT;
        }
        if !matches!(kind, Kind::NOP | Kind::TIME | Kind::TIMESTAMP) || self.listing {
            let early = i64::from(design.ready_is_early && kind == Kind::READY);
            self.push(wide as u64, raw, self.clock - early);
            self.sort_back(self.len - 1);
        }
        self.at += length;

        if design.ready_is_early && near_end {
            let waiting = &self.block[self.tail.floor.min(self.len)..self.len];
            if !self.tail.reached
                || waiting.first().map(|token| token.time) != waiting.last().map(|token| token.time)
            {
                self.tail.floor = self.len;
            }
            self.stopped |= self.tail.floor == self.len && wide as u64 == 0 && !self.listing;
        }
        self.tail.reached = near_end;
    }

    fn timestamp(&mut self, raw: u64, design: Packed) {
        let value = field!(raw, TIMESTAMP.DATA);
        let realtime = field!(raw, TIMESTAMP.REALTIME) != 0;
        let lost = field!(raw, TIMESTAMP.LOST) != 0;
        let elapsed = field!(raw, TIMESTAMP.ELAPSED) != 0;
        if realtime {
            if !lost && !elapsed && value != 0 {
                let merge = design.merges_realtime[usize::from(self.tail.reached)];
                // The scan pauses whenever this list is full.
                let _ = self.realtime.push((
                    Realtime {
                        time: self.clock,
                        ticks: value,
                    },
                    merge,
                ));
            }
            return;
        }
        if elapsed || const { D::FORMAT.bits(Kind::TIMESTAMP, Field::ELAPSED).len == 0 } {
            if self.clock + value as i64 > LATEST_TIME {
                return self.stop(Damage::CLOCK_OVERFLOW, self.at);
            }
            self.clock += value as i64;
        }
        if lost && !self.listing {
            // Tokens that still wait for a READY see the loss, though they came before it.
            let place = if design.ready_is_early {
                self.first_waiting()
            } else {
                self.len
            };
            let time = if place < self.len {
                self.block[place].time
            } else {
                self.clock
            };
            self.push_action(Action::bare(LOSS), 0, time);
            self.block[place..self.len].rotate_right(1);
        }
    }

    fn end(&mut self, design: Packed) {
        let waiting = design.ready_is_early
            && self.block[self.first_waiting()..self.len]
                .iter()
                .any(|token| token.kind() != LOSS);
        if !self.listing && !waiting {
            self.push_action(Action::bare(END), 0, 0);
        }
        self.stopped = true;
    }
}

//! The loop that scans nearly all tokens of either design, and the tables that drive it.

use super::{BLOCK, Scanned, Scanner};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{Design, Dialect};

/// What the loop needs to know of a token, by its first byte. Each is an array of its own, in the width in which it is
/// used, so that using it takes one instruction.
#[derive(Debug)]
pub(super) struct Strides {
    /// A token that has any of these bits is left to the careful way.
    unusual: [u64; 256],
    /// The cycles that the first byte adds, and the bits of the rest, once shifted, that add more.
    delta: [i64; 256],
    more_delta: [u64; 256],
    /// 1 if the token is dated a cycle early.
    early: [i64; 256],
    /// The token's length, in the loop's unit.
    length: [usize; 256],
    /// 1 if the token is kept.
    kept: [usize; 256],
    kind: [Kind; 256],
}

impl<D: Dialect> Scanner<D> {
    const READY_IS_EARLY: bool = matches!(D::DESIGN, Design::Packed(design) if design.ready_is_early);
    /// The loop counts in bytes if every token is whole bytes long, and else in half bytes.
    const NIBBLES_A_UNIT: usize = if D::FORMAT.is_in_whole_bytes() { 2 } else { 1 };
    /// Where one frequent token has a delta that reaches past its first byte: the shift that makes it cycles.
    const DELTA_SHIFT: Option<u8> = {
        let kind = if matches!(D::DESIGN, Design::Issue(_)) { Kind::MISC } else { Kind::IMMED_ONE };
        match D::FORMAT.layout(kind) {
            Some(layout) if layout.delta.start + layout.delta.len > 8 => Some(layout.delta.start - layout.delta_shift),
            _ => None,
        }
    };

    pub(super) const DECODING: &'static Strides = &Self::strides(false);
    pub(super) const LISTING: &'static Strides = &Self::strides(true);

    const fn strides(listing: bool) -> Strides {
        let mut table = Strides {
            unusual: [0; 256],
            delta: [0; 256],
            more_delta: [0; 256],
            early: [0; 256],
            length: [0; 256],
            kept: [0; 256],
            kind: [Kind::NOP; 256],
        };
        let mut byte = 0;
        while byte < 256 {
            let token = D::FORMAT.token(byte as u128);
            let (layout, kind) = (token.layout, token.kind());
            let beyond = layout.delta.max() << layout.delta.start & !0xff;
            let has_shift =
                matches!(Self::DELTA_SHIFT, Some(shift) if shift + layout.delta_shift == layout.delta.start);
            let is_loaded_whole = layout.bits as usize <= 56 + 4 * Self::NIBBLES_A_UNIT;
            let is_time = matches!((D::DESIGN, kind), (Design::Issue(_), Kind::MISC) | (_, Kind::NOP | Kind::TIME));
            table.unusual[byte] = match kind {
                Kind::TIMESTAMP | Kind::WAVE_START_EXT | Kind::UNASSIGNED => u64::MAX,
                _ if !is_loaded_whole || beyond != 0 && !has_shift => u64::MAX,
                // On gfx9 a MISC token only moves the clock, unless it has a code.
                _ if is_time => layout.token().with(Field::CODE, u64::MAX).raw as u64 ^ layout.token().raw as u64,
                _ => 0,
            };
            table.delta[byte] = token.delta() as i64;
            table.more_delta[byte] = beyond >> layout.delta.start << layout.delta_shift;
            table.early[byte] = (Self::READY_IS_EARLY && matches!(kind, Kind::READY)) as i64;
            table.length[byte] = layout.bits as usize / 4 / Self::NIBBLES_A_UNIT;
            table.kept[byte] = (listing || !is_time) as usize;
            table.kind[byte] = kind;
            byte += 1;
        }
        table
    }

    /// Scans until the block is full, a token is unusual, or fewer than eight of `bytes` are left.
    #[inline(never)]
    pub(super) fn scan_plain(&mut self, bytes: &[u8]) {
        let Some(last_start) = bytes.len().checked_sub(8) else { return };
        let (strides, units_a_byte) = (self.strides, 2 / Self::NIBBLES_A_UNIT);
        let (mut at, mut len, mut clock) = (self.at / Self::NIBBLES_A_UNIT, self.len, self.clock);
        while len < BLOCK && at / units_a_byte <= last_start {
            let Some(word) = bytes[at / units_a_byte..].first_chunk() else { break };
            let raw = u64::from_le_bytes(*word) >> (4 * (at % units_a_byte));
            let first = usize::from(raw as u8);
            if raw & strides.unusual[first] != 0 {
                break;
            }
            clock += strides.delta[first];
            if let Some(shift) = Self::DELTA_SHIFT {
                clock += (raw >> shift & strides.more_delta[first]) as i64;
            }
            let early = if Self::READY_IS_EARLY { strides.early[first] } else { 0 };
            self.block[len] = Scanned { raw, time: clock - early, at: at as u32, kind: strides.kind[first] };
            if Self::READY_IS_EARLY && strides.delta[first] < early {
                self.sort_back(len);
            }
            len += strides.kept[first];
            at += strides.length[first];
        }
        (self.at, self.len, self.clock) = (at * Self::NIBBLES_A_UNIT, len, clock);
    }

    /// Where `token`, which is in the block, starts in the window: in half bytes.
    pub(super) fn place(&self, token: &Scanned) -> usize {
        let behind = ((self.at / Self::NIBBLES_A_UNIT) as u32).wrapping_sub(token.at);
        self.at.saturating_sub(behind as usize * Self::NIBBLES_A_UNIT)
    }

    pub(super) fn push(&mut self, kind: Kind, raw: u64, time: i64) {
        self.block[self.len] = Scanned { raw, time, at: (self.at / Self::NIBBLES_A_UNIT) as u32, kind };
        self.len += 1;
    }
}

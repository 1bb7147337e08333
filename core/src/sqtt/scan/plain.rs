//! The loop that scans the usual tokens one by one, and the tables that drive it.

use super::action::{Action, Actions, Pages, pages};
use super::{BLOCK, Scanned, Scanner};
use crate::sqtt::token::{Field, Kind};
use crate::sqtt::{Design, Dialect};

/// What the loop needs to know of a token, by its first byte. Each is an array of its own, in the width in which it is
/// used, so that using it takes one instruction.
#[derive(Debug)]
struct Strides {
    /// A token that has any of these bits is left to the careful way.
    unusual: [u64; 256],
    /// 1 if the token is dated a cycle early.
    early: [i64; 256],
    /// The token's length in bits.
    length: [usize; 256],
    /// 1 if the token does more than move the clock.
    kept: [usize; 256],
    actions: Actions,
}

impl<D: Dialect> Scanner<D> {
    pub(super) const READY_IS_EARLY: bool =
        matches!(D::DESIGN, Design::Packed(design) if design.ready_is_early);
    const IN_WHOLE_BYTES: bool = D::FORMAT.is_in_whole_bytes();
    const PAGES: &'static Pages = &pages(D::FORMAT);

    const STRIDES: &'static Strides = &{
        let actions = Actions::new(D::FORMAT, Self::PAGES);
        let mut table = Strides {
            unusual: [0; 256],
            early: [0; 256],
            length: [0; 256],
            kept: [0; 256],
            actions,
        };
        let mut byte = 0;
        while byte < 256 {
            let layout = D::FORMAT.layout_at(byte as u8);
            // One load must hold the token and the first byte of the next.
            let is_loaded_whole = layout.bits <= if Self::IN_WHOLE_BYTES { 56 } else { 52 };
            let is_time = matches!(
                (D::DESIGN, layout.kind),
                (Design::Issue(_), Kind::MISC) | (_, Kind::NOP | Kind::TIME)
            );
            table.unusual[byte] = match layout.kind {
                Kind::TIMESTAMP | Kind::WAVE_START_EXT | Kind::UNASSIGNED => u64::MAX,
                _ if !is_loaded_whole || !Actions::have_delta(D::FORMAT, layout) => u64::MAX,
                // On gfx9 a MISC token only moves the clock, unless it has a code.
                _ if is_time => {
                    layout.token().with(Field::CODE, u64::MAX).raw as u64
                        ^ layout.token().raw as u64
                }
                _ => 0,
            };
            table.early[byte] = (Self::READY_IS_EARLY && matches!(layout.kind, Kind::READY)) as i64;
            table.length[byte] = layout.bits as usize;
            table.kept[byte] = !is_time as usize;
            byte += 1;
        }
        table
    };

    /// Scans until the block is full, a token is unusual, or fewer than eight of `bytes` are left.
    #[inline]
    pub(super) fn scan_plain(&mut self, bytes: &[u8]) {
        if self.listing {
            self.scan_plain_as::<true>(bytes)
        } else {
            self.scan_plain_as::<false>(bytes)
        }
    }

    #[inline(never)]
    fn scan_plain_as<const LISTING: bool>(&mut self, bytes: &[u8]) {
        let Some(last_start) = bytes.len().checked_sub(8) else {
            return;
        };
        let load = |bit: usize| {
            if bit / 8 > last_start {
                return None;
            }
            let word = bytes.get(bit / 8..)?.first_chunk()?;
            Some(u64::from_le_bytes(*word) >> if Self::IN_WHOLE_BYTES { 0 } else { bit % 8 })
        };
        let strides = Self::STRIDES;
        let mut bit = 4 * self.at;
        let mut len = self.len;
        let mut clock = self.clock;
        // Taken from the load of the token before, the first byte is there sooner than from its own.
        let Some(mut first) = load(bit).map(|raw| usize::from(raw as u8)) else {
            return;
        };
        while len < BLOCK {
            let Some(raw) = load(bit).filter(|raw| raw & strides.unusual[first] == 0) else {
                break;
            };
            let action = strides.actions.of(first, raw);
            let early = if Self::READY_IS_EARLY {
                strides.early[first]
            } else {
                0
            };
            clock += action.delta();
            self.block[len] = Scanned {
                raw,
                time: clock - early,
                action,
            };
            if LISTING {
                self.places[len] = bit / 4;
            } else if Self::READY_IS_EARLY && action.delta() < early {
                self.sort_back(len);
            }
            len += if LISTING { 1 } else { strides.kept[first] };
            let length = strides.length[first];
            bit += length;
            first = usize::from(raw.wrapping_shr(length as u32) as u8);
        }
        self.at = bit / 4;
        self.len = len;
        self.clock = clock;
    }

    /// Adds the token that starts with the bits `start`, and whose last 64 are `raw`.
    pub(super) fn push(&mut self, start: u64, raw: u64, time: i64) {
        self.push_action(
            Self::STRIDES.actions.of(usize::from(start as u8), start),
            raw,
            time,
        );
    }

    pub(super) fn push_action(&mut self, action: Action, raw: u64, time: i64) {
        self.block[self.len] = Scanned { raw, time, action };
        self.places[self.len] = self.at;
        self.len += 1;
    }
}

//! Finds gfx9's common tokens 64 half words at a time.
//!
//! A token's length is in its first byte, so a walk from token to token waits for two loads at each. But nearly all
//! of gfx9's tokens are one half word long, or else an `ISSUE` of two. Their starts follow from a mask of the half
//! words that look like an `ISSUE`, which compilers build with vector instructions.

use super::{Action, Scanned, Scanner, Window, field};
use crate::sqtt::token::{Format, Kind, Layout};
use crate::sqtt::{Damage, Dialect};

const LANES: usize = 64;
/// The last token of a chunk may end after it.
type Chunk = [u8; 2 * LANES + 6];
/// The largest delta of a `MISC` token that is passed over in bulk. A chunk's sum of them fits a byte.
const SMALL_DELTA: u8 = 3;
/// A run ends after this many chunks, so that the caller can hand on what it made.
const CHUNKS_IN_A_RUN: usize = 32;

/// Takes tokens straight from the trace.
pub(in crate::sqtt) trait TokenSink {
    /// Takes an `ISSUE` token.
    fn issue(&mut self, raw: u32, time: i64);

    /// Takes an `INST` token, or says that it is to come as [`other`](Self::other).
    fn inst(&mut self, raw: u32, time: i64) -> bool;

    /// Takes any token.
    fn other(&mut self, token: &Scanned) -> Result<(), Damage>;
}

/// What each half word of a chunk would be, if a token started there.
struct Lanes {
    issues: u64,
    /// Padding, and other `MISC` tokens that do nothing but add a small delta.
    fillers: u64,
    deltas: [u8; LANES],
}

const fn layout(format: &Format, kind: Kind) -> &Layout {
    // The other design has no such tokens, and never comes here.
    if let Some(layout) = format.layout(kind) {
        layout
    } else {
        format.layout_at(0)
    }
}

impl<D: Dialect> Scanner<D> {
    const ISSUE: &'static Layout = layout(D::FORMAT, Kind::ISSUE);
    const INST: &'static Layout = layout(D::FORMAT, Kind::INST);
    /// Every other token has its delta in the lowest bit of this one's.
    const MISC: &'static Layout = layout(D::FORMAT, Kind::MISC);

    /// Gives `sink` the next tokens, and says whether it could go on. If not, the next token must come in a block:
    /// it is a `MISC` token with a code, or near the end of `window`.
    #[inline(always)]
    pub(in crate::sqtt) fn run(&mut self, window: &Window<'_>, sink: &mut impl TokenSink) -> bool {
        let bytes = self.unclaimed(window);
        (0..CHUNKS_IN_A_RUN).all(|_| {
            let chunk = bytes.get(self.at / 2..).and_then(<[u8]>::first_chunk);
            chunk.is_some_and(|chunk| self.run_chunk(chunk, sink))
        })
    }

    #[inline(always)]
    fn run_chunk(&mut self, chunk: &Chunk, sink: &mut impl TokenSink) -> bool {
        let start = self.at;
        let delta = Self::MISC.delta.start;
        let half = |lane: usize| u16::from_le_bytes(chunk.as_chunks().0[lane]);
        let low = each_lane(|lane| half(lane) as u8);
        let high = each_lane(|lane| (half(lane) >> 8) as u8);
        let is_filler = |lane: usize| (low[lane] & !(SMALL_DELTA << delta)) | high[lane] == 0;
        let lanes = Lanes {
            issues: mask(each_lane(|lane| Self::ISSUE.matches(low[lane]).into())),
            fillers: mask(each_lane(|lane| is_filler(lane).into())),
            deltas: each_lane(|lane| {
                low[lane] >> delta & if is_filler(lane) { SMALL_DELTA } else { 1 }
            }),
        };
        let mut lane = 0;
        loop {
            (lane, self.clock) = Self::run_common(chunk, &lanes, lane, self.clock, sink);
            self.at = start + 4 * lane;
            let Some(word) = chunk.get(2 * lane..).and_then(<[u8]>::first_chunk) else {
                return true;
            };
            let token = D::FORMAT.token(u64::from_le_bytes(*word).into());
            if token.kind() == Kind::MISC {
                return false;
            }
            self.clock += token.delta() as i64;
            let scanned = Scanned {
                raw: token.raw() as u64,
                time: self.clock,
                action: Action::bare(token.kind()),
            };
            if let Err(damage) = sink.other(&scanned) {
                self.stop(damage, self.at);
                return false;
            }
            lane += token.bits() as usize / 16;
        }
    }

    /// Takes the common tokens from the lane `first` on, and returns the lane and the clock after them.
    #[inline(never)]
    fn run_common(
        chunk: &Chunk,
        lanes: &Lanes,
        first: usize,
        mut clock: i64,
        sink: &mut impl TokenSink,
    ) -> (usize, i64) {
        let Some(ahead) = u64::MAX.checked_shl(first as u32) else {
            return (first, clock);
        };
        let issues = first_halves(lanes.issues & ahead);
        let inside = issues << 1 | !ahead;
        let mut starts = !(inside | lanes.fillers);
        let elapsed = running_sums(lanes.deltas, inside);
        let cycles = |units: u8| i64::from(units) << Self::MISC.delta_shift;
        while starts != 0 {
            let lane = starts.trailing_zeros() as usize % LANES;
            let raw = chunk[2 * lane..]
                .first_chunk()
                .map_or(0, |word| u32::from_le_bytes(*word));
            let time = clock + cycles(elapsed[lane]);
            if issues >> lane & 1 != 0 {
                sink.issue(raw, time);
            } else if !(Self::INST.matches(raw as u8) && sink.inst(raw, time)) {
                if !Self::MISC.matches(raw as u8) || field!(raw.into(), MISC.CODE) != 0 {
                    return (lane, time - cycles(lanes.deltas[lane]));
                }
                clock += cycles(Self::MISC.delta.of(raw.into()) as u8 - lanes.deltas[lane]);
            }
            starts &= starts - 1;
        }
        (
            LANES + (issues >> (LANES - 1)) as usize,
            clock + cycles(elapsed[LANES - 1]),
        )
    }
}

#[inline(always)]
fn each_lane(each: impl Fn(usize) -> u8) -> [u8; LANES] {
    core::array::from_fn(each)
}

/// A bit for each of `flags`, which are 0 or 1.
#[inline(always)]
fn mask(flags: [u8; LANES]) -> u64 {
    /// Multiplying by this gathers the low bits of eight bytes in the top one.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let groups: [[u8; 8]; LANES / 8] = bytemuck::cast(flags);
    u64::from_le_bytes(
        groups.map(|group| (u64::from_le_bytes(group).wrapping_mul(GATHER) >> 56) as u8),
    )
}

/// For each lane, the sum of the `values` up to and with it, leaving out the lanes in `skipped`.
#[inline(always)]
fn running_sums(values: [u8; LANES], skipped: u64) -> [u8; LANES] {
    const ONES: u64 = u64::MAX / 0xff;
    /// By a mask, a full byte for each bit that is clear.
    const KEPT: [u64; 256] = {
        let mut table = [0; 256];
        let mut index = 0;
        while index < 8 * 256 {
            table[index / 8] |= if (index / 8) >> (index % 8) & 1 == 0 {
                0xff << (8 * (index % 8))
            } else {
                0
            };
            index += 1;
        }
        table
    };
    let mut groups: [[u8; 8]; LANES / 8] = bytemuck::cast(values);
    let mut before: u64 = 0;
    for (group, skipped) in groups.iter_mut().zip(skipped.to_le_bytes()) {
        let sums =
            ((u64::from_le_bytes(*group) & KEPT[usize::from(skipped)]) + before).wrapping_mul(ONES);
        *group = sums.to_le_bytes();
        before = sums >> 56;
    }
    bytemuck::cast(groups)
}

/// Of the half words that look like the start of a long token, those that are one: every other of each run.
#[inline(always)]
fn first_halves(long: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    // A bit added at a run's start carries through the run and clears it.
    let in_even_runs = long & !long.wrapping_add(long & !(long << 1) & EVEN);
    long & !(in_even_runs ^ EVEN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(256))]
        #[test]
        fn long_tokens_start_where_a_walk_finds_them(some: u64, more: u64) {
            let long = some | more;
            let mut walked = 0;
            let mut lane = 0;
            while lane < LANES {
                walked |= long & 1 << lane;
                lane += 1 + (long >> lane & 1) as usize;
            }
            prop_assert_eq!(first_halves(long), walked);
        }
    }
}

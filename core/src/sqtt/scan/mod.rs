//! Bytes to timed tokens. Nothing here allocates.
//!
//! From gfx10 on they come a block at a time: as a pass of its own, scanning drops padding and time tokens without a
//! branch, and puts early tokens in order. gfx9's go [straight](halfwords) to their sink.

mod action;
mod halfwords;
mod issue;
mod listing;
mod packed;
mod plain;
#[cfg(feature = "alloc")]
mod seam;
mod valu_waves;

pub(super) use action::{Action, op};
pub(super) use halfwords::TokenSink;
pub(super) use issue::misc;
pub use listing::{Tokens, tokens};
pub(super) use packed::MARGIN_BYTES;

use super::token::{Field, Kind};
use super::{Design, Dialect, Realtime, Summary, TraceInfo};
use core::marker::PhantomData;

/// The bits of `$field` in a `$kind` token of the dialect `D`, found at compile time.
macro_rules! field {
    ($raw:expr, $kind:ident.$field:ident) => {
        const {
            D::FORMAT.bits(
                $crate::sqtt::token::Kind::$kind,
                $crate::sqtt::token::Field::$field,
            )
        }
        .of($raw)
    };
}
pub(super) use field;

/// Stands before the first token that can see that others were lost.
pub(super) const LOSS: Kind = Kind(0xfe);
/// Stands after the last token.
pub(super) const END: Kind = Kind(0xff);

/// A token as the wave builders take it.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Scanned {
    /// The token's bits and whatever follows them; of a token longer than 64 bits, its last 64.
    pub(super) raw: u64,
    pub(super) time: i64,
    pub(super) action: Action,
}

impl Scanned {
    #[inline(always)]
    pub(super) const fn kind(&self) -> Kind {
        self.action.kind()
    }
}

/// A stretch of a trace.
#[derive(Debug)]
pub(super) struct Window<'a> {
    pub(super) bytes: &'a [u8],
    /// Whether the trace ends with it.
    pub(super) last: bool,
}

const BLOCK: usize = 256;
/// Room for the markers that one token can add to a full block.
const SPARE: usize = 4;

/// The clock and the place of a pass over one trace.
#[derive(Debug)]
pub(super) struct Scanner<D> {
    block: [Scanned; BLOCK + SPARE],
    /// Where each starts in the window, in half bytes. This is kept up only for a listing and for a block of one.
    places: [usize; BLOCK + SPARE],
    len: usize,
    /// The block's tokens from here on wait for the next block, since a later token may yet pass them.
    ready: usize,
    /// Real-time samples found with this block, and whether each is to be merged with the one before.
    pub(super) realtime: heapless::Vec<(Realtime, bool), 8>,
    pub(super) summary: Summary,
    clock: i64,
    /// Half bytes into the window.
    at: usize,
    /// The bytes before the window.
    origin: u64,
    /// Every token is kept, in the order of the stream.
    listing: bool,
    stopped: bool,
    resets: issue::Resets,
    tail: packed::Tail,
    valu_waves: valu_waves::ValuWaves,
    dialect: PhantomData<fn() -> D>,
}

impl<D: Dialect> Scanner<D> {
    pub(super) fn new(info: TraceInfo, listing: bool) -> Self {
        Self {
            block: [Scanned::default(); BLOCK + SPARE],
            places: [0; BLOCK + SPARE],
            len: 0,
            ready: 0,
            realtime: heapless::Vec::new(),
            summary: Summary::default(),
            clock: 0,
            at: 2 * usize::from(info.header_bytes),
            origin: 0,
            listing,
            stopped: false,
            resets: issue::Resets::default(),
            tail: packed::Tail::default(),
            valu_waves: valu_waves::ValuWaves::EMPTY,
            dialect: PhantomData,
        }
    }

    /// Scans the next block, and says whether the window may hold more.
    pub(super) fn advance(&mut self, window: &Window<'_>) -> bool {
        self.block.copy_within(self.ready..self.len, 0);
        self.len -= self.ready;
        self.tail.floor = self.tail.floor.saturating_sub(self.ready);
        self.realtime.clear();
        let more = match D::DESIGN {
            Design::Issue(_) => self.scan_issue(window),
            Design::Packed(design) => self.scan_packed(window, design),
        };
        if const { D::FORMAT.bits(Kind::VALU, Field::SELECTOR).len != 0 } && !self.listing {
            self.valu_waves.resolve(&mut self.block[..self.ready]);
        }
        self.summary.end_time = self.clock;
        more
    }

    pub(super) fn block(&self) -> &[Scanned] {
        &self.block[..self.ready]
    }

    /// How many bytes of the trace are scanned.
    pub(super) fn position(&self) -> u64 {
        self.offset(self.at)
    }

    /// No token after the block's is dated before this, unless the clock is reset.
    pub(super) fn earliest_time(&self) -> i64 {
        let next = self.clock - i64::from(Self::READY_IS_EARLY);
        self.block[self.ready..self.len]
            .first()
            .map_or(next, |waiting| next.min(waiting.time - 1))
    }

    /// The byte of the trace that holds the half byte `at` of the window.
    fn offset(&self, at: usize) -> u64 {
        self.origin + at as u64 / 2
    }

    fn stop(&mut self, damage: super::Damage, at: usize) {
        self.summary.damaged(damage, self.offset(at));
        self.stopped = true;
    }

    /// Reads no further than the block's first token, which is damaged.
    pub(super) fn stop_at_block(&mut self, damage: super::Damage) {
        self.stop(damage, self.places[0]);
    }

    /// Leaves `window`, and returns how many of its bytes were used.
    pub(super) fn leave(&mut self, window: &Window<'_>) -> usize {
        let used = if window.last || self.stopped {
            window.bytes.len()
        } else {
            window.bytes.len().min(self.at / 2)
        };
        self.at = self.at.saturating_sub(2 * used);
        self.origin += used as u64;
        used
    }
}

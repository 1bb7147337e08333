//! Timed tokens to waves and records, by the rules of AMD's decoder.
//!
//! Each [`Design`] has a builder: `issue` for gfx9, `packed` for gfx10 and later. A builder routes tokens to wave
//! slots, whose rules are in `issue_wave` and `packed_wave`. A slot keeps its wave in a `Track`, and `Output` hands
//! waves and records to the [`Sink`].
//!
//! The comment on each rule starts with where it comes from:
//!
//! - *Hardware:* the GPU reports this way, as far as AMD's sources and real captures show.
//! - *AMD quirk:* a choice or fault of AMD's decoder, kept so that results equal its own.
//! - *Unlike AMD:* a deliberate difference.
//!
//! Each module names the files under rocprof-trace-decoder's `source/` that have AMD's rules.

mod chunks;
mod issue;
mod issue_wave;
mod markers;
mod output;
mod packed;
mod packed_wave;
mod registers;
mod samples;
mod survey;
mod track;

pub use chunks::{ChunkScanner, ChunkTokens, CutPoint};
pub(super) use markers::{ENABLE as MARKERS_ENABLE, USERDATA, USERDATA_REALTIME};
pub(super) use registers::address as register;
pub use survey::survey;

use super::scan::{Scanned, Scanner, Window};
use super::{
    Damage, Decoder, Design, Detail, Dialect, Piece, Records, Seam, Sink, Snapshot, Summary,
    Survey, TimedToken, recognise,
};
use alloc::{boxed::Box, vec::Vec};
use output::Output;
use track::Track;

/// A decoder of any dialect.
pub type BoxedDecoder = Box<dyn Decoder>;

/// A decoder for the trace that starts with `trace`, if it is in the dialect `D`.
pub fn decoder<D: Dialect>(trace: &[u8], detail: Detail) -> Option<BoxedDecoder> {
    let info = recognise::<D>(trace)?;
    let scanner = Scanner::<D>::new(info, detail == Detail::TOKENS);
    if detail == Detail::TOKENS {
        return Some(Box::new(Lister {
            scanner,
            listed: Vec::new(),
        }));
    }
    let header = u64::from_le_bytes(*trace.first_chunk()?);
    let output = Output::new(info, detail == Detail::WHOLE_WAVES);
    Some(match D::DESIGN {
        Design::Issue(_) => Pipeline::boxed(scanner, issue::Builder::<D>::new(header), output),
        Design::Packed(_) => Pipeline::boxed(scanner, packed::Builder::<D>::new(header), output),
    })
}

/// The wave logic of one design.
trait Build<D>: Send + 'static {
    /// Applies tokens that need no block, and says whether more may follow at once.
    fn run(
        &mut self,
        _scanner: &mut Scanner<D>,
        _window: &Window<'_>,
        _out: &mut Output,
        _sink: &mut dyn Sink,
    ) -> bool {
        false
    }

    /// Applies `tokens`. Only a design whose blocks hold one token can find it damaged.
    fn apply(
        &mut self,
        tokens: &[Scanned],
        out: &mut Output,
        sink: &mut dyn Sink,
    ) -> Result<(), Damage>;

    /// Hands on what no later token can change, and returns the time of the earliest thing still held.
    fn flush_ready(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64;

    /// The waves that are left, in order of delivery.
    fn remaining(&mut self) -> impl Iterator<Item = &mut Track>;

    /// A copy without the waves.
    fn fork(&self) -> Self;

    fn snapshot(&self, out: &mut Snapshot);
}

struct Pipeline<D, B> {
    scanner: Scanner<D>,
    builder: B,
    output: Output,
    /// The byte of the trace after which what is ready is next handed on.
    next_flush: u64,
}

/// Often enough that the waves' instructions are still in the cache when they are stitched.
const BYTES_BETWEEN_FLUSHES: u64 = 8 << 10;

/// The byte of the flush after `position`. It does not depend on earlier flushes, so that a fork falls into step.
fn flush_after(position: u64) -> u64 {
    (position + 1).next_multiple_of(BYTES_BETWEEN_FLUSHES)
}

/// A sink that drops everything.
struct Discard;

impl Sink for Discard {
    fn records(&mut self, _: Records<'_>) {}

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        piece.ready
    }
}

impl<D: Dialect, B: Build<D>> Pipeline<D, B> {
    fn boxed(scanner: Scanner<D>, builder: B, output: Output) -> Box<Self> {
        Box::new(Self {
            scanner,
            builder,
            output,
            next_flush: BYTES_BETWEEN_FLUSHES,
        })
    }

    /// Scans and applies a block, and says whether the window may hold more.
    fn apply_block(&mut self, window: &Window<'_>, sink: &mut dyn Sink) -> bool {
        let more = self.scanner.advance(window);
        for &(sample, merge) in &self.scanner.realtime {
            self.output.realtime(sample, merge);
        }
        if let Err(damage) = self
            .builder
            .apply(self.scanner.block(), &mut self.output, sink)
        {
            self.scanner.stop_at_block(damage);
        }
        more
    }
}

impl<D: Dialect, B: Build<D>> Decoder for Pipeline<D, B> {
    fn feed(&mut self, bytes: &[u8], last: bool, sink: &mut dyn Sink) -> usize {
        let window = Window { bytes, last };
        loop {
            let mut more = self
                .builder
                .run(&mut self.scanner, &window, &mut self.output, sink);
            if !more {
                more = self.apply_block(&window, sink);
            }
            if self.scanner.position() >= self.next_flush && !self.output.whole {
                self.next_flush = flush_after(self.scanner.position());
                self.output.flush(false, sink);
                let now = self.scanner.earliest_time();
                let watermark = self.builder.flush_ready(now, &mut self.output, sink);
                sink.horizon(watermark);
            }
            if !more {
                return self.scanner.leave(&window);
            }
        }
    }

    fn finish(&mut self, sink: &mut dyn Sink) -> Summary {
        self.output.flush(true, sink);
        for track in self.builder.remaining().filter(|track| track.live) {
            self.output.emit(track, sink);
        }
        self.output.close(self.scanner.summary, sink)
    }

    fn fork(&self, skipped: &Survey) -> Option<BoxedDecoder> {
        let mut fork = Self::boxed(
            self.scanner.fork()?,
            self.builder.fork(),
            self.output.fork(skipped.counts.waves)?,
        );
        // In a last window, a gfx9 reset does not wait for more bytes. The other design would end the trace.
        let last = matches!(D::DESIGN, Design::Issue(_));
        fork.feed(&skipped.tokens, last, &mut Discard);
        let origin = self.scanner.origin() + skipped.counts.bytes;
        fork.scanner.jump(origin, skipped.counts.overrun_bits);
        fork.next_flush = origin;
        Some(fork)
    }

    fn seam(&mut self) -> Option<Seam> {
        let summary = self.output.summary_with(self.scanner.summary);
        self.output.summary.start_afresh();
        self.scanner.summary.start_afresh();
        self.output.is_warming_up = false;

        let mut snapshot = Snapshot::default();
        snapshot.add(self.next_flush);
        self.scanner.snapshot(&mut snapshot);
        self.builder.snapshot(&mut snapshot);
        self.output.snapshot(&mut snapshot);
        Some(Seam {
            snapshot,
            summary,
            longest_life: core::mem::take(&mut self.output.oldest) * BYTES_BETWEEN_FLUSHES,
        })
    }
}

struct Lister<D> {
    scanner: Scanner<D>,
    listed: Vec<TimedToken>,
}

impl<D: Dialect> Decoder for Lister<D> {
    fn feed(&mut self, bytes: &[u8], last: bool, sink: &mut dyn Sink) -> usize {
        let window = Window { bytes, last };
        loop {
            let more = self.scanner.advance(&window);
            self.listed.clear();
            self.listed.extend(
                (0..self.scanner.block().len()).map(|index| self.scanner.list(index, &window)),
            );
            sink.records(Records::Tokens(&self.listed));
            if !more {
                return self.scanner.leave(&window);
            }
        }
    }

    fn finish(&mut self, _: &mut dyn Sink) -> Summary {
        self.scanner.summary
    }
}

/// The positions of the set bits of `mask`, lowest first.
#[inline(always)]
fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let bit = core::num::NonZero::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(bit as usize)
    })
}

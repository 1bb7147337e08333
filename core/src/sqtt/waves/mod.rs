//! Timed tokens to waves and records, by the rules of AMD's decoder.

mod issue;
mod issue_wave;
mod markers;
mod output;
mod packed;
mod packed_wave;
mod registers;
mod samples;
mod scout;
mod track;
mod valu_waves;

pub(super) use markers::{ENABLE as MARKERS_ENABLE, USERDATA, USERDATA_REALTIME};
pub(super) use registers::address as register;
pub use scout::{Landmark, Scout, Survey};

use super::scan::{Scanned, Scanner, Window};
use super::{Damage, Decoder, Design, Detail, Dialect, Records, Sink, Summary, TimedToken, recognise};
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
        return Some(Box::new(Lister { scanner, listed: Vec::new() }));
    }
    let header = u64::from_le_bytes(*trace.first_chunk()?);
    let output = Output::new(info, detail == Detail::WHOLE_WAVES);
    Some(match D::DESIGN {
        Design::Issue(_) => {
            Box::new(Pipeline { scanner, builder: issue::Builder::<D>::new(header), output, blocks: 0 })
        }
        Design::Packed(_) => {
            Box::new(Pipeline { scanner, builder: packed::Builder::<D>::new(header), output, blocks: 0 })
        }
    })
}

/// The wave logic of one design.
trait Build: Send {
    /// Applies `tokens`, or those before the one that it returns as damaged.
    fn apply(&mut self, tokens: &[Scanned], out: &mut Output, sink: &mut dyn Sink) -> Result<(), (Scanned, Damage)>;

    /// Hands on what no later token can change, and returns the time of the earliest thing still held.
    fn relieve(&mut self, now: i64, out: &mut Output, sink: &mut dyn Sink) -> i64;

    /// The waves that are left, in order of delivery.
    fn remaining(&mut self) -> impl Iterator<Item = &mut Track>;
}

struct Pipeline<D, B> {
    scanner: Scanner<D>,
    builder: B,
    output: Output,
    blocks: u32,
}

/// Often enough that the waves' instructions are still in the cache when they are stitched.
const BLOCKS_BETWEEN_RELIEFS: u32 = 16;

impl<D: Dialect, B: Build> Decoder for Pipeline<D, B> {
    fn feed(&mut self, bytes: &[u8], last: bool, sink: &mut dyn Sink) -> usize {
        let window = Window { bytes, last };
        loop {
            let more = self.scanner.advance(&window);
            for &(sample, merge) in &self.scanner.realtime {
                self.output.realtime(sample, merge);
            }
            let block = self.scanner.block();
            let now = block.last().map(|token| token.time);
            if let Err((token, damage)) = self.builder.apply(block, &mut self.output, sink) {
                self.scanner.stop_at(token, damage);
            }
            self.blocks = (self.blocks + 1) % BLOCKS_BETWEEN_RELIEFS;
            if self.blocks == 0 && !self.output.whole {
                self.output.flush(false, sink);
                if let Some(now) = now {
                    let horizon = self.builder.relieve(now, &mut self.output, sink);
                    sink.horizon(horizon);
                }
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
            self.listed.extend(self.scanner.block().iter().map(|token| self.scanner.list(token, &window)));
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

//! Finds dispatches in a trace that arrives in chunks, and cuts out stretches that decode alone.

use super::markers::{Markers, USERDATA};
use super::output::Output;
use super::registers::Registers;
use super::{Build, issue, packed};
use crate::sqtt::scan::{Scanned, Scanner, Window};
use crate::sqtt::token::{Field, Format, Kind, Token, Writer};
use crate::sqtt::{
    Design, Dialect, Dispatch, Event, EventKind, Origin, Piece, Records, Sink, TraceInfo, recognise,
};
use alloc::vec::Vec;
use core::ops::Range;

/// The class of the userdata registers in gfx9's register token.
const USERDATA_CLASS: u64 = 3;

/// A place in a chunk at which a cut can begin or end. Its record has the time 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CutPoint {
    /// A kernel was launched.
    Dispatch(Dispatch),
    /// An event passed down the pipeline.
    Event(Event),
}

/// The register and event tokens of a chunk. Finding them takes no state, so chunks can be scanned in parallel.
#[derive(Debug)]
pub struct ChunkTokens {
    /// Each with the byte in which it starts.
    tokens: Vec<(usize, Scanned)>,
    /// The bit at which the first token past the scanned bytes starts.
    next: Option<u64>,
}

/// What the registers and the profiler's markers say at the start of a chunk of one trace. Cloning is cheap.
///
/// Only the first chunk has the trace's header, and each starts with a whole token.
#[derive(Clone, Debug)]
pub struct ChunkScanner {
    header: u64,
    info: TraceInfo,
    format: &'static Format,
    design: Design,
    scan: fn(TraceInfo, &[u8], usize) -> ChunkTokens,
    follow: fn(u64, &ChunkTokens, &mut Output, &mut CutPoints),
    registers: Registers,
    markers: Markers,
}

impl ChunkScanner {
    /// The state at the start of `trace`, if it is in the dialect `D`.
    pub fn new<D: Dialect>(trace: &[u8]) -> Option<Self> {
        Some(Self {
            header: u64::from_le_bytes(*trace.first_chunk()?),
            info: recognise::<D>(trace)?,
            format: D::FORMAT,
            design: D::DESIGN,
            scan: scan::<D>,
            follow: |header, tokens, out, found| match D::DESIGN {
                Design::Issue(_) => follow(issue::Builder::<D>::new(header), tokens, out, found),
                Design::Packed(_) => follow(packed::Builder::<D>::new(header), tokens, out, found),
            },
            registers: Registers::default(),
            markers: Markers::default(),
        })
    }

    /// Scans any chunk of the trace; `first` says whether it is the one with the header.
    pub fn scan(&self, chunk: &[u8], first: bool) -> ChunkTokens {
        (self.scan)(self.info_of(first), chunk, usize::MAX)
    }

    /// Moves on to the end of the scanned chunk, and gives its cut points, each with the byte in which it starts.
    pub fn follow(&mut self, tokens: &ChunkTokens) -> Vec<(usize, CutPoint)> {
        let mut out = Output::new(self.info, false);
        let mut found = CutPoints::default();
        out.registers = self.registers.clone();
        out.markers = self.markers.clone();
        (self.follow)(self.header, tokens, &mut out, &mut found);
        self.registers = out.registers;
        self.markers = out.markers;
        found.list
    }

    /// A trace of the bytes `range` of the chunk at whose start the scanner stands: the header, register writes that
    /// rebuild the state, and those bytes. `None` unless they lie in the chunk and a token starts in the first.
    pub fn cut(mut self, chunk: &[u8], first: bool, range: Range<usize>) -> Option<Vec<u8>> {
        let info = self.info_of(first);
        let begin = range.start.max(info.header_bytes.into());
        let slice = chunk.get(begin..range.end)?;
        let before = (self.scan)(info, chunk, begin);
        let next = before.next.filter(|next| next / 8 == begin as u64)?;
        self.follow(&before);

        let mut out = Writer::new(Vec::from(self.header.to_le_bytes()));
        for (origin, address, value) in self.registers.writes() {
            out.push(self.write(origin, address, value)?);
        }
        for word in self.markers.words() {
            out.push(self.write(Origin::default(), USERDATA, word)?);
        }
        let mut trace = out.finish();
        // The end of a token that shares the first byte becomes padding.
        let (shared, rest) = slice.split_first()?;
        trace.push(shared & 0xff << (next % 8));
        trace.extend_from_slice(rest);
        Some(trace)
    }

    fn info_of(&self, first: bool) -> TraceInfo {
        TraceInfo {
            header_bytes: if first { self.info.header_bytes } else { 0 },
            ..self.info
        }
    }

    /// The token that writes a register and takes no time.
    fn write(&self, origin: Origin, address: u64, value: u32) -> Option<Token<'static>> {
        let token = |kind| Some(self.format.layout(kind)?.token());
        let (token, me) = match (self.design, address) {
            (Design::Packed(_), _) => (
                token(Kind::REG)?.with(Field::COMPUTE, (address != USERDATA).into()),
                origin.me,
            ),
            // This design stores the micro-engine off by one.
            (Design::Issue(_), USERDATA) => (
                token(Kind::REG)?
                    .with(Field::VALID, 1)
                    .with(Field::CLASS, USERDATA_CLASS),
                origin.me ^ 1,
            ),
            (Design::Issue(_), _) => (token(Kind::REG_CS)?, origin.me ^ 1),
        };
        let token = token
            .with(Field::ME, me.into())
            .with(Field::PIPE, origin.pipe.into());
        Some(
            token
                .with(Field::ADDRESS, address)
                .with(Field::DATA, value.into()),
        )
    }
}

/// Scans the tokens that start before the byte `until`.
fn scan<D: Dialect>(info: TraceInfo, bytes: &[u8], until: usize) -> ChunkTokens {
    let mut scanner = Scanner::<D>::new(info, true);
    let window = Window { bytes, last: true };
    let mut tokens = Vec::new();
    loop {
        let more = scanner.advance(&window);
        for (index, token) in scanner.block().iter().enumerate() {
            let start = scanner.start(index);
            if start / 8 >= until as u64 {
                return ChunkTokens {
                    tokens,
                    next: Some(start),
                };
            } else if matches!(
                token.kind(),
                Kind::REG | Kind::REG_CS | Kind::REG_INIT | Kind::EVENT
            ) {
                tokens.push(((start / 8) as usize, *token));
            }
        }
        if !more {
            return ChunkTokens { tokens, next: None };
        }
    }
}

/// The wave builder knows what each of these tokens means, and needs no others for that.
fn follow<D>(
    mut builder: impl Build<D>,
    tokens: &ChunkTokens,
    out: &mut Output,
    found: &mut CutPoints,
) {
    for (offset, token) in &tokens.tokens {
        found.offset = *offset;
        // Only a token about a wave can be damaged.
        let _ = builder.apply(core::slice::from_ref(token), out, found);
    }
}

#[derive(Default)]
struct CutPoints {
    offset: usize,
    list: Vec<(usize, CutPoint)>,
}

impl Sink for CutPoints {
    fn records(&mut self, records: Records<'_>) {
        let cut_point = match records {
            Records::Events(
                [
                    Event {
                        kind: EventKind::CODE_OBJECT_LOAD | EventKind::CODE_OBJECT_UNLOAD,
                        ..
                    },
                ],
            ) => {
                return;
            }
            Records::Events([event]) => CutPoint::Event(Event { time: 0, ..*event }),
            Records::Dispatches([dispatch]) => CutPoint::Dispatch(Dispatch {
                time: 0,
                ..*dispatch
            }),
            _ => return,
        };
        self.list.push((self.offset, cut_point));
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        piece.ready
    }
}

//! Keeps calls to a sink, to be made later or on another thread.

use std::ops::Range;
use wavetap_core::sqtt::{Anchor, Executed, Piece, Records, Sink, Wave};

#[derive(Debug)]
enum Call {
    Records {
        kind: u32,
        start: usize,
        bytes: usize,
    },
    Piece {
        wave: Wave,
        instructions: Range<usize>,
        ready: Option<usize>,
        anchors: Range<usize>,
    },
    Horizon(i64),
}

/// Calls to a sink, with what they point to. Pieces lose their timelines.
#[derive(Debug, Default)]
pub(super) struct Batch {
    calls: Vec<Call>,
    instructions: Vec<Executed>,
    anchors: Vec<Anchor>,
    /// In units that align every record.
    records: Vec<u128>,
}

impl Batch {
    pub(super) fn bytes(&self) -> usize {
        let Self {
            calls,
            instructions,
            anchors,
            records,
        } = self;
        size_of_val(&calls[..])
            + size_of_val(&instructions[..])
            + size_of_val(&anchors[..])
            + size_of_val(&records[..])
    }

    /// Makes the calls, and forgets them. `sink` must take just the ready instructions of each piece.
    pub(super) fn deliver(&mut self, sink: &mut dyn Sink) {
        for call in self.calls.drain(..) {
            match call {
                Call::Records { kind, start, bytes } => {
                    let raw = &bytemuck::cast_slice(&self.records[start..])[..bytes];
                    if let Some(records) = Records::from_raw(kind, raw) {
                        sink.records(records);
                    }
                }
                Call::Piece {
                    wave,
                    instructions,
                    ready,
                    anchors,
                } => {
                    let instructions = &mut self.instructions[instructions];
                    let anchors = &self.anchors[anchors];
                    sink.piece(Piece::new(wave, instructions, ready, anchors, &[]));
                }
                Call::Horizon(time) => sink.horizon(time),
            }
        }
        self.instructions.clear();
        self.anchors.clear();
        self.records.clear();
    }
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<usize> {
    list.extend_from_slice(items);
    list.len() - items.len()..list.len()
}

impl Sink for Batch {
    fn records(&mut self, records: Records<'_>) {
        let (kind, raw) = records.to_raw();
        let list = &mut self.records;
        let start = list.len();
        list.resize(start + raw.len().div_ceil(size_of::<u128>()), 0);
        bytemuck::cast_slice_mut(&mut list[start..])[..raw.len()].copy_from_slice(raw);
        self.calls.push(Call::Records {
            kind,
            start,
            bytes: raw.len(),
        });
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let instructions = append(&mut self.instructions, piece.instructions);
        let anchors = append(&mut self.anchors, piece.anchors);
        self.calls.push(Call::Piece {
            wave: piece.wave,
            instructions,
            ready: (!piece.last).then_some(piece.ready),
            anchors,
        });
        piece.ready
    }

    fn horizon(&mut self, time: i64) {
        self.calls.push(Call::Horizon(time));
    }
}

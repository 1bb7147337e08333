//! Carries what a decoder finds to a sink on another thread, so that one trace can use two cores.
//!
//! A trace cannot be split by byte range instead: an instruction's address follows from every instruction of its wave
//! before it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use wavetap_core::sqtt::{Anchor, Executed, Piece, Records, Sink, Wave};

/// A batch is sent when it is this large, which makes the cost of waking a thread small beside it.
const BATCH_BYTES: usize = 1 << 19;
/// The most batches under way.
const DEPTH: usize = 4;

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

/// Calls to a sink, with what they point to.
#[derive(Debug, Default)]
struct Batch {
    calls: Vec<Call>,
    instructions: Vec<Executed>,
    anchors: Vec<Anchor>,
    /// In units that align every record.
    records: Vec<u128>,
}

impl Batch {
    fn bytes(&self) -> usize {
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

    fn clear(&mut self) {
        self.calls.clear();
        self.instructions.clear();
        self.anchors.clear();
        self.records.clear();
    }
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<usize> {
    list.extend_from_slice(items);
    list.len() - items.len()..list.len()
}

/// The two ends of a relay for waves in pieces, which have no timelines.
pub(super) fn relay() -> (RelaySink, RelayReceiver) {
    let (send, receive) = sync_channel(DEPTH);
    // Emptied batches go back for reuse. Beside those under way, each end holds one.
    let (give_back, take_back) = sync_channel(DEPTH + 2);
    (
        RelaySink {
            batch: Batch::default(),
            send,
            take_back,
            closed: false,
        },
        RelayReceiver {
            receive,
            give_back,
            carried: HashMap::new(),
        },
    )
}

/// The sink for the decoder. Dropping it sends what is left.
#[derive(Debug)]
pub(super) struct RelaySink {
    batch: Batch,
    send: SyncSender<Batch>,
    take_back: Receiver<Batch>,
    closed: bool,
}

impl RelaySink {
    /// Whether the receiver is gone.
    pub(super) fn is_closed(&self) -> bool {
        self.closed
    }

    fn add(&mut self, call: Call) {
        self.batch.calls.push(call);
        if self.batch.bytes() >= BATCH_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let empty = self.take_back.try_recv().unwrap_or_default();
        self.closed = self
            .send
            .send(std::mem::replace(&mut self.batch, empty))
            .is_err();
    }
}

impl Drop for RelaySink {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Sink for RelaySink {
    fn records(&mut self, records: Records<'_>) {
        let (kind, raw) = records.to_raw();
        let list = &mut self.batch.records;
        let start = list.len();
        list.resize(start + raw.len().div_ceil(size_of::<u128>()), 0);
        bytemuck::cast_slice_mut(&mut list[start..])[..raw.len()].copy_from_slice(raw);
        self.add(Call::Records {
            kind,
            start,
            bytes: raw.len(),
        });
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let instructions = append(&mut self.batch.instructions, piece.instructions);
        let anchors = append(&mut self.batch.anchors, piece.anchors);
        self.add(Call::Piece {
            wave: piece.wave,
            instructions,
            ready: (!piece.last).then_some(piece.ready),
            anchors,
        });
        piece.ready
    }

    fn horizon(&mut self, time: i64) {
        self.add(Call::Horizon(time));
    }
}

/// What the real sink did to the first instruction that was not ready, which the decoder never learns.
#[derive(Clone, Copy, Debug)]
enum Carried {
    Taken,
    Changed(Executed),
}

/// The end that calls the real sink.
#[derive(Debug)]
pub(super) struct RelayReceiver {
    receive: Receiver<Batch>,
    give_back: SyncSender<Batch>,
    /// By the wave's serial number.
    carried: HashMap<u64, Carried>,
}

impl RelayReceiver {
    /// Waits for the next batch and gives it to `sink`. Says whether there was one.
    pub(super) fn deliver(&mut self, sink: &mut dyn Sink) -> bool {
        let Ok(mut batch) = self.receive.recv() else {
            return false;
        };
        for call in batch.calls.drain(..) {
            match call {
                Call::Records { kind, start, bytes } => {
                    let raw = &bytemuck::cast_slice(&batch.records[start..])[..bytes];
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
                    self.piece(
                        wave,
                        &mut batch.instructions[instructions],
                        ready,
                        &mut batch.anchors[anchors],
                        sink,
                    );
                }
                Call::Horizon(time) => sink.horizon(time),
            }
        }
        batch.clear();
        // The other end makes a new batch if it gets none back.
        let _ = self.give_back.try_send(batch);
        true
    }

    /// Gives one piece to `sink`.
    ///
    /// A stitcher may take or change the first instruction that is not ready. The decoder is ahead and sends that
    /// instruction again as it was, so the effect is repeated here on the wave's next piece.
    fn piece(
        &mut self,
        wave: Wave,
        mut list: &mut [Executed],
        mut ready: Option<usize>,
        mut anchors: &mut [Anchor],
        sink: &mut dyn Sink,
    ) {
        if ready == Some(0) && self.carried.contains_key(&wave.serial) {
            return;
        }
        match (self.carried.remove(&wave.serial), list.first_mut()) {
            (Some(Carried::Changed(changed)), Some(first)) => *first = changed,
            (Some(Carried::Taken), Some(_)) => {
                let used = anchors
                    .iter()
                    .take_while(|anchor| anchor.index == 0)
                    .count();
                list = &mut list[1..];
                anchors = &mut anchors[used..];
                ready = ready.map(|ready| ready - 1);
                for anchor in anchors.iter_mut() {
                    anchor.index = anchor.index.saturating_sub(1);
                }
            }
            _ => {}
        }
        let next = ready.and_then(|ready| Some((ready, *list.get(ready)?)));
        let taken = sink.piece(Piece::new(wave, list, ready, anchors, &[]));
        let carried = match next {
            Some((ready, _)) if taken > ready => Carried::Taken,
            Some((ready, next)) if list[ready] != next => Carried::Changed(list[ready]),
            _ => return,
        };
        self.carried.insert(wave.serial, carried);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use wavetap_core::sqtt::{Category, Pc};

    /// Does to the first instruction that is not ready what its time says: takes it, changes it, or nothing.
    #[derive(Debug, Default, PartialEq)]
    struct Greedy(Vec<(Executed, bool)>);

    impl Sink for Greedy {
        fn records(&mut self, _: Records<'_>) {}

        fn piece(&mut self, piece: Piece<'_>) -> usize {
            let mut taken = piece.ready;
            match piece.instructions.get_mut(taken) {
                Some(next) if next.time() % 3 == 0 => taken += 1,
                Some(next) if next.time() % 3 == 1 => {
                    *next = Executed::new(Category::LDS, next.time(), 0, 1)
                }
                _ => {}
            }
            let is_anchored = |index| {
                piece
                    .anchors
                    .iter()
                    .any(|anchor| anchor.index == index as u64)
            };
            self.0
                .extend((0..taken).map(|index| (piece.instructions[index], is_anchored(index))));
            taken
        }
    }

    /// Hands on a wave of 40 instructions, every other with an anchor, in pieces that end at `ends`.
    fn hand_on(ends: &[usize], sink: &mut dyn Sink) {
        let mut list =
            Vec::from_iter((0..40).map(|time| Executed::new(Category::VALU, time, 0, 1)));
        let mut from = 0;
        for end in ends.iter().map(Some).chain([None]) {
            let anchor = |index: usize| Anchor {
                index: (index - from) as u64,
                pc: Pc::NULL,
            };
            let anchors = Vec::from_iter((from..40).filter(|index| index % 2 == 0).map(anchor));
            let ready = end.map(|end| end - from);
            from += sink.piece(Piece::new(
                Wave::default(),
                &mut list[from..],
                ready,
                &anchors,
                &[],
            ));
        }
    }

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(64))]
        #[test]
        fn a_sink_that_takes_or_changes_the_next_instruction_gets_the_same_through_a_relay(
            ends in prop::sample::subsequence(Vec::from_iter(1..39), 0..20),
        ) {
            let mut direct = Greedy::default();
            let mut relayed = Greedy::default();
            let (mut sender, mut receiver) = relay();
            hand_on(&ends, &mut direct);
            hand_on(&ends, &mut sender);
            drop(sender);
            while receiver.deliver(&mut relayed) {}
            prop_assert_eq!(direct.0.len(), 40);
            prop_assert_eq!(relayed, direct);
        }
    }
}

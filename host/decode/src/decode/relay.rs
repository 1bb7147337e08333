//! Carries what a decoder finds to a sink on another thread, so that a trace can use two cores where it cannot be split
//! into [ranges](super::ranges).

use super::batch::Batch;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use wavetap_core::sqtt::{Piece, Records, Sink};

/// A batch is sent when it is this large, which makes the cost of waking a thread small beside it.
const BATCH_BYTES: usize = 1 << 19;
/// The most batches under way.
const DEPTH: usize = 4;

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
        RelayReceiver { receive, give_back },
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

    fn flush_if_full(&mut self) {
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
        self.batch.records(records);
        self.flush_if_full();
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let taken = self.batch.piece(piece);
        self.flush_if_full();
        taken
    }

    fn horizon(&mut self, time: i64) {
        self.batch.horizon(time);
        self.flush_if_full();
    }
}

/// The end that calls the real sink.
#[derive(Debug)]
pub(super) struct RelayReceiver {
    receive: Receiver<Batch>,
    give_back: SyncSender<Batch>,
}

impl RelayReceiver {
    /// Waits for the next batch and gives it to `sink`. Says whether there was one.
    pub(super) fn deliver(&self, sink: &mut dyn Sink) -> bool {
        let Ok(mut batch) = self.receive.recv() else {
            return false;
        };
        batch.deliver(sink);
        // The other end makes a new batch if it gets none back.
        let _ = self.give_back.try_send(batch);
        true
    }
}

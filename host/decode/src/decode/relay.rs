//! Carries what a decoder finds to a sink on another thread, so that a trace can use two cores where it cannot be split
//! into [ranges](super::ranges).

use super::batch::Batch;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wavetap_core::sqtt::{Piece, Records, Sink};

/// A batch is sent when it is this large, which makes the cost of waking a thread small beside it.
const BATCH_BYTES: usize = 1 << 19;
/// The most batches under way.
const DEPTH: usize = 4;

/// Emptied batches. They outlast a relay, which ends with its range: new ones would cost a page fault for each 4 KiB.
#[derive(Clone, Debug, Default)]
pub(super) struct SpareBatches(Arc<Mutex<Vec<Batch>>>);

impl SpareBatches {
    fn lock(&self) -> MutexGuard<'_, Vec<Batch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Batch {
        self.lock().pop().unwrap_or_default()
    }
}

/// The two ends of a relay for waves in pieces, which have no timelines.
pub(super) fn relay(spare: SpareBatches) -> (RelaySink, RelayReceiver) {
    let (send, receive) = sync_channel(DEPTH);
    let sink = RelaySink {
        batch: spare.take(),
        send,
        spare: spare.clone(),
        closed: false,
    };
    (sink, RelayReceiver { receive, spare })
}

/// The sink for the decoder. Dropping it sends what is left.
#[derive(Debug)]
pub(super) struct RelaySink {
    batch: Batch,
    send: SyncSender<Batch>,
    spare: SpareBatches,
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
            self.batch = self.spare.take();
        }
    }

    fn flush(&mut self) {
        self.closed = self.send.send(std::mem::take(&mut self.batch)).is_err();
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
    spare: SpareBatches,
}

impl RelayReceiver {
    /// Waits for the next batch and gives it to `sink`. Says whether there was one.
    pub(super) fn deliver(&self, sink: &mut dyn Sink) -> bool {
        let Ok(mut batch) = self.receive.recv() else {
            return false;
        };
        batch.deliver(sink);
        self.spare.lock().push(batch);
        true
    }
}

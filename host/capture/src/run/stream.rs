//! Turns the scan of a file into an iterator.
//!
//! The JSON and SQLite libraries call their user for each row, but a merge must ask several files in turn. So each
//! scan has a thread, which runs a few batches ahead.

use super::file::DispatchFile;
use super::row::{Row, Table};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use wavetap_host::input::InputError;

/// The weight of a batch, in counter values. A row without any weighs as much as [`ROW_WEIGHT`] of them.
const BATCH_WEIGHT: usize = 4096;
const ROW_WEIGHT: usize = 8;
const BATCHES_AHEAD: usize = 2;

/// Some rows of one table, in the file's order. Dropping it ends the scan.
pub(super) struct RowStream {
    batches: Receiver<Vec<Row>>,
    batch: std::vec::IntoIter<Row>,
    scan: Option<JoinHandle<Result<(), InputError>>>,
}

impl RowStream {
    /// The rows whose dispatch ids `wanted` accepts. It sees every id, in the file's order.
    pub(super) fn start(
        file: &Arc<DispatchFile>,
        table: Table,
        wanted: impl FnMut(u64) -> bool + Send + 'static,
    ) -> Result<Self, InputError> {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        let scanned = file.clone();
        let scan = std::thread::Builder::new()
            .spawn(move || send_rows(&scanned, table, wanted, &sender))
            .map_err(|cause| {
                InputError::new(&file.path, format!("no thread can read it: {cause}"))
            })?;
        Ok(Self {
            batches,
            batch: Vec::new().into_iter(),
            scan: Some(scan),
        })
    }
}

fn send_rows(
    file: &DispatchFile,
    table: Table,
    mut wanted: impl FnMut(u64) -> bool,
    sender: &SyncSender<Vec<Row>>,
) -> Result<(), InputError> {
    let mut batch = Vec::new();
    let mut weight = 0;
    file.scan(&[table], &mut |_, row| {
        if wanted(row.dispatch.dispatch_id) {
            let values = row
                .counters
                .iter()
                .map(|counter| 1 + counter.instances.len());
            weight += ROW_WEIGHT + values.sum::<usize>();
            batch.push(row);
        }
        if weight >= BATCH_WEIGHT {
            weight = 0;
            if sender.send(std::mem::take(&mut batch)).is_err() {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    })?;
    // This fails only if the rows are no longer wanted.
    let _ = sender.send(batch);
    Ok(())
}

impl Iterator for RowStream {
    type Item = Result<Row, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(row) = self.batch.next() {
                return Some(Ok(row));
            }
            match self.batches.recv() {
                Ok(batch) => self.batch = batch.into_iter(),
                Err(_) => break,
            }
        }
        match self.scan.take()?.join() {
            Ok(outcome) => outcome.err().map(Err),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }
}

//! A long trace that arrives as numbered chunks: the state at the start of each, quick scans and cuts.

use crate::code::writer_of;
use crate::layouts::Status;
use crate::lock;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use wavetap_core::sqtt::{ChunkScanner, CutPoint};

/// How long a scan waits for that of the chunk before it.
const PATIENCE: Duration = Duration::from_millis(100);

/// The state at the start of each chunk whose predecessor was scanned. It is `None` after an unknown header.
#[derive(Default)]
pub(crate) struct Chunks {
    entries: Mutex<BTreeMap<u64, Option<ChunkScanner>>>,
    changed: Condvar,
}

fn at_start(trace: &[u8]) -> Option<ChunkScanner> {
    writer_of(trace)?.1.chunk_scanner(trace)
}

impl Chunks {
    /// The cut points of a chunk. The next chunk's state is saved before the caller sees any.
    pub(crate) fn scan(&self, number: u64, chunk: &[u8]) -> Result<Vec<(usize, CutPoint)>, Status> {
        if number == 0 {
            self.save(0, at_start(chunk));
        }
        // The long part needs only the header, so it runs while earlier chunks are still being scanned.
        let tokens = self
            .wait_for(0)?
            .map(|scanner| scanner.scan(chunk, number == 0));
        let mut scanner = self.wait_for(number)?;
        let cut_points = scanner
            .as_mut()
            .zip(tokens)
            .map(|(scanner, tokens)| scanner.follow(&tokens));
        self.save(number.saturating_add(1), scanner);
        Ok(cut_points.unwrap_or_default())
    }

    /// A trace of the bytes `range` of a chunk.
    pub(crate) fn cut(
        &self,
        number: u64,
        chunk: &[u8],
        range: Range<usize>,
    ) -> Result<Vec<u8>, Status> {
        let scanner = match number {
            0 => at_start(chunk),
            _ => lock(&self.entries)
                .get(&number)
                .cloned()
                .ok_or(Status::INVALID_ARGUMENT)?,
        };
        scanner
            .ok_or(Status::NOT_IMPLEMENTED)?
            .cut(chunk, number == 0, range)
            .ok_or(Status::INVALID_ARGUMENT)
    }

    fn save(&self, number: u64, scanner: Option<ChunkScanner>) {
        lock(&self.entries).insert(number, scanner);
        self.changed.notify_all();
    }

    fn wait_for(&self, number: u64) -> Result<Option<ChunkScanner>, Status> {
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.entries), PATIENCE, |all| {
                !all.contains_key(&number)
            });
        let (entries, _) = waited.unwrap_or_else(PoisonError::into_inner);
        entries
            .get(&number)
            .cloned()
            .ok_or(Status::OUT_OF_RESOURCES)
    }
}

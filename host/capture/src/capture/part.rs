//! A stretch of a file, which may be compressed.

use ruzstd::decoding::StreamingDecoder;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub(super) offset: u64,
    /// Its length in the file.
    pub(super) stored: u64,
    /// The length that it claims to unpack to, if it is a zstd frame.
    pub(super) unpacked: Option<u64>,
}

impl Part {
    pub(super) fn plain(offset: u64, stored: u64) -> Self {
        Self {
            offset,
            stored,
            unpacked: None,
        }
    }

    pub(super) fn size(&self) -> u64 {
        self.unpacked.unwrap_or(self.stored)
    }

    /// Reads it from the file at `path`, unpacking as it goes.
    pub(super) fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let stored = file.take(self.stored);
        let Some(size) = self.unpacked else {
            return Ok(Box::new(stored));
        };
        let frame = StreamingDecoder::new(BufReader::new(stored)).map_err(damaged)?;
        Ok(Box::new(Exactly { frame, left: size }))
    }

    pub(super) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("a compressed chunk is damaged ({cause})"))
}

/// Holds a frame to the size that it claims, which is what the limits were checked against.
struct Exactly<R> {
    frame: R,
    left: u64,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.frame.read(buffer).map_err(damaged)?;
        if read == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(damaged("it unpacks to less than the index says"));
        }
        self.left = self
            .left
            .checked_sub(read as u64)
            .ok_or_else(|| damaged("it unpacks to more than the index says"))?;
        Ok(read)
    }
}

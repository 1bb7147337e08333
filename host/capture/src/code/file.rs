//! The bytes of a code object's file.
//!
//! They are read and not mapped: a mapped file that shrinks, as when a rerun rewrites it, kills its reader with SIGBUS.

use object::elf::ELFMAG;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 2 << 30;
/// A pipe or a device may never end.
const MAX_STREAM_BYTES: u64 = 128 << 20;
/// Enough to tell what a file is.
const START_BYTES: u64 = 4096;

/// The contents of the file at `path`, or only its start if that shows it to be no code object.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut bytes = Vec::new();
    file.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    // tinygrad leaves the magic zero.
    if !bytes.starts_with(&ELFMAG) && !bytes.starts_with(&[0; 4]) {
        return Ok(bytes);
    }

    if metadata.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 30;
        return Err(io::Error::other(format!("it is larger than {limit} GiB")));
    }
    if metadata.is_file() {
        file.read_to_end(&mut bytes)?;
        return Ok(bytes);
    }
    file.take(MAX_STREAM_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_STREAM_BYTES {
        let limit = MAX_STREAM_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it is a stream of more than {limit} MiB; save it to a file"
        )));
    }
    Ok(bytes)
}

//! A file's bytes, mapped if there are many.

#![allow(unsafe_code)]

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reading is quicker up to about here, and a folder of thousands of small files uses up no mappings.
const LARGEST_READ: u64 = 64 << 10;
/// A pipe or device cannot be mapped, and may never end.
const LARGEST_STREAM: u64 = 128 << 20;

/// Bytes that neither move nor change for as long as this lives.
pub(super) enum Bytes {
    Owned(Vec<u8>),
    Mapped(Mapping),
}

pub(super) struct Mapping {
    start: *mut c_void,
    length: usize,
}

// SAFETY: the pages are read-only and belong to this value alone.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Bytes {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() > LARGEST_READ {
            let length = usize::try_from(metadata.len()).map_err(io::Error::other)?;
            // SAFETY: a new private read-only mapping, at an address that the kernel picks, aliases nothing of ours.
            let start = unsafe {
                mmap(
                    std::ptr::null_mut(),
                    length,
                    ProtFlags::READ,
                    MapFlags::PRIVATE,
                    &file,
                    0,
                )
            };
            // Some file systems cannot map.
            return start
                .map(|start| Self::Mapped(Mapping { start, length }))
                .or_else(|_| std::fs::read(path).map(Self::Owned));
        }
        let mut bytes = Vec::with_capacity(metadata.len().min(LARGEST_READ) as usize);
        if file.take(LARGEST_STREAM + 1).read_to_end(&mut bytes)? as u64 > LARGEST_STREAM {
            let limit = LARGEST_STREAM >> 20;
            return Err(io::Error::other(format!(
                "it is a stream of more than {limit} MiB; save it to a file"
            )));
        }
        Ok(Self::Owned(bytes))
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            // SAFETY: the mapping is readable over `length` bytes until it is dropped.
            Self::Mapped(map) => unsafe {
                std::slice::from_raw_parts(map.start.cast(), map.length)
            },
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `open` made, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.start, self.length) };
    }
}

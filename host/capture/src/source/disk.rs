//! A source file on this machine.

use super::{MAX_FILE_BYTES, SourceWarning};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wavetap_host::input::read_text;

/// A code object can name any file, so only files with the extension of a programming language are read.
const EXTENSIONS: &str = "amdgcn asm c c++ cc cl comp cpp cu cuh cxx def f f03 f08 f90 f95 frag glsl h h++ hh hip hlsl \
                          hpp hxx inc inl ipp jl ll llir mlir mojo py rs s slang tcc tpp ttgir ttir vert zig";

/// A regular file.
#[derive(Clone, Debug)]
pub(super) struct DiskFile {
    pub(super) path: PathBuf,
    metadata: Metadata,
}

impl DiskFile {
    /// The program text at `path`. Links are resolved first, so that it is the true name that is judged.
    pub(super) fn source(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let extension = path.extension()?;
        let mut known = EXTENSIONS.split(' ');
        if !known.any(|known| extension.eq_ignore_ascii_case(known)) {
            return None;
        }
        Self::regular(path)
    }

    /// The copy `name` in a viewer folder. A link or a longer path could lead out of the capture, and is no copy.
    pub(super) fn snapshot(folder: &Path, name: &str) -> Option<Self> {
        if name.contains('/') {
            return None;
        }
        Self::regular(folder.join(name))
    }

    fn regular(path: PathBuf) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        metadata.is_file().then_some(Self { path, metadata })
    }

    pub(super) fn changed_after(&self, time: SystemTime) -> bool {
        !self
            .metadata
            .modified()
            .is_ok_and(|changed| changed <= time)
    }

    /// The text, if it takes no more than `room` bytes.
    pub(super) fn read(&self, room: u64) -> Result<String, SourceWarning> {
        if self.metadata.len() > MAX_FILE_BYTES.min(room) {
            return Err(SourceWarning::TooLarge(self.path.display().to_string()));
        }
        Ok(read_text(&self.path, MAX_FILE_BYTES)?)
    }
}

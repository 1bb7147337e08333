//! One engine's trace, wherever its bytes lie.

use super::part::Part;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
    /// A stream in a container, after the header that it lacks.
    Part {
        file: PathBuf,
        header: Option<[u8; 8]>,
        part: Part,
    },
    /// A container that cannot be read.
    Unusable {
        file: PathBuf,
        why: String,
    },
}

/// One shader engine's trace.
#[derive(Clone, Debug)]
pub struct Trace {
    /// Its file name, or for a trace in an `.rgp` file the name that it would have by itself.
    pub name: String,
    /// The shader engine.
    pub engine: u32,
    pub(super) source: Source,
}

impl Trace {
    /// The trace in the file at `path`.
    pub fn file(path: &Path, engine: u32) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            name,
            engine,
            source: Source::File(path.to_owned()),
        }
    }

    /// A trace in memory. `name` stands for its file name.
    pub fn in_memory(name: &str, engine: u32, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self {
            name: name.to_owned(),
            engine,
            source: Source::Memory(bytes.into()),
        }
    }

    /// Its path, or for a trace in memory its name.
    pub fn path(&self) -> &Path {
        match &self.source {
            Source::File(file) | Source::Part { file, .. } | Source::Unusable { file, .. } => file,
            Source::Memory(_) => Path::new(&self.name),
        }
    }

    /// Its length in bytes, or 0 if that cannot be told.
    pub fn size(&self) -> u64 {
        match &self.source {
            Source::File(path) => path.metadata().map_or(0, |file| file.len()),
            Source::Memory(bytes) => bytes.len() as u64,
            Source::Part { part, .. } => part.size(),
            Source::Unusable { .. } => 0,
        }
    }

    /// Whether it can be read only once, as a pipe can.
    pub fn is_stream(&self) -> bool {
        matches!(&self.source, Source::File(path) if path.metadata().is_ok_and(|file| !file.is_file()))
    }

    /// A reader of the bytes.
    pub fn open(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(match &self.source {
            Source::File(path) => Box::new(File::open(path)?),
            Source::Memory(bytes) => Box::new(&bytes[..]),
            Source::Part {
                file,
                header: None,
                part,
            } => part.open(file)?,
            Source::Part {
                file,
                header: Some(header),
                part,
            } => Box::new(header.chain(part.open(file)?)),
            Source::Unusable { why, .. } => return Err(io::Error::other(why.clone())),
        })
    }

    /// A reader of the bytes from `offset` on, which is past the header. It is an error if the earlier bytes would have
    /// to be read first, as in a pipe or a compressed stream.
    pub fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read + Send + '_>> {
        match &self.source {
            Source::File(path) if !self.is_stream() => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(offset))?;
                Ok(Box::new(file))
            }
            Source::Memory(bytes) => Ok(Box::new(&bytes[bytes.len().min(offset as usize)..])),
            Source::Part { file, header, part } if part.unpacked.is_none() => {
                let added = header.map_or(0, |header| header.len() as u64);
                let skipped = offset.saturating_sub(added).min(part.stored);
                Part::plain(part.offset + skipped, part.stored - skipped).open(file)
            }
            _ => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}

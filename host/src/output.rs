//! Output files that appear whole or not at all.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A file could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
#[non_exhaustive]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl WriteError {
    /// Names the file that `cause` is about.
    pub fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

/// A file being written. It takes its name at [`finish`](Self::finish); dropped before that, it leaves nothing.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    draft: BufWriter<NamedTempFile>,
}

impl OutputFile {
    /// Starts a file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self, WriteError> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = std::fs::create_dir_all(folder).and_then(|()| {
            tempfile::Builder::new().prefix(".wavetap-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
        });
        let draft = draft.map_err(|cause| WriteError::new(path, cause))?;
        Ok(Self { path: path.to_owned(), draft: BufWriter::with_capacity(1 << 16, draft) })
    }

    /// Puts the file in place, replacing any other of its name.
    pub fn finish(self) -> Result<(), WriteError> {
        let draft = self.draft.into_inner().map_err(io::IntoInnerError::into_error);
        let placed = draft.and_then(|draft| draft.persist(&self.path).map_err(|failed| failed.error));
        placed.map(drop).map_err(|cause| WriteError::new(&self.path, cause))
    }
}

impl Write for OutputFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

/// Writes a file in one go.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut OutputFile) -> io::Result<()>) -> Result<(), WriteError> {
    let mut file = OutputFile::create(path)?;
    fill(&mut file).map_err(|cause| WriteError::new(path, cause))?;
    file.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("deep/stats.csv");
        write_file(&path, |file| file.write_all(b"old")).unwrap();
        let failed = write_file(&path, |file| file.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into())));
        assert!(failed.unwrap_err().to_string().contains("stats.csv"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }
}

//! Output files appear whole or not at all, and a [`WriteError`] says why not.

mod drafts;
mod signals;

pub use drafts::{Scratch, uninterrupted};
pub use signals::{SignalRelay, clean_up_on_signals};

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// A file could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl WriteError {
    /// Names the file that `cause` is about.
    pub fn new(path: &Path, cause: io::Error) -> Self {
        Self {
            path: path.to_owned(),
            cause,
        }
    }
}

/// A file being written. It takes its name at [`finish`](Self::finish); dropped before that, it leaves nothing.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// The hidden file that has the bytes until then. A pipe or a device has none, since it cannot be replaced.
    draft: Option<Scratch>,
    bytes: BufWriter<File>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn open_draft(path: &Path) -> io::Result<(File, Option<Scratch>)> {
    let replaced = path.metadata().ok();
    if replaced.as_ref().is_some_and(|there| !there.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    let folder = folder_of(path);
    uninterrupted(|| std::fs::create_dir_all(folder))?;
    let (file, draft) = Scratch::make_in(folder, |name| File::create_new(name))?;
    if let Some(replaced) = replaced {
        file.set_permissions(replaced.permissions())?;
    }
    Ok((file, Some(draft)))
}

impl OutputFile {
    /// Starts a file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self, WriteError> {
        // A link stays a link: what it points to is replaced.
        let path = &match path.canonicalize() {
            Ok(linked) if path.is_symlink() => linked,
            _ => path.to_owned(),
        };
        let (file, draft) = open_draft(path).map_err(|cause| WriteError::new(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            draft,
            bytes: BufWriter::with_capacity(1 << 16, file),
        })
    }

    /// Puts the file in place. It replaces any other of its name, and keeps that one's mode.
    pub fn finish(mut self) -> Result<(), WriteError> {
        self.place()
            .map_err(|cause| WriteError::new(&self.path, cause))
    }

    fn place(&mut self) -> io::Result<()> {
        self.bytes.flush()?;
        let Some(draft) = &self.draft else {
            return Ok(());
        };
        // A network file system may not say until now that it is full, and the old file must outlive that.
        if self.path.exists() {
            self.bytes.get_ref().sync_data()?;
        }
        uninterrupted(|| std::fs::rename(draft.path(), &self.path))
    }
}

impl Write for OutputFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes.flush()
    }
}

/// Writes a file in one go.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut OutputFile) -> io::Result<()>,
) -> Result<(), WriteError> {
    let mut file = OutputFile::create(path)?;
    fill(&mut file).map_err(|cause| WriteError::new(path, cause))?;
    file.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustix::fs::{CWD, Mode};
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_replaced_file_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("private.html");
        std::fs::write(&path, "old").unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        write_file(&path, |file| file.write_all(b"new")).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("deep/stats.csv");
        write_file(&path, |file| file.write_all(b"old")).unwrap();
        let failed = write_file(&path, |file| {
            file.write_all(b"new")
                .and(Err(io::ErrorKind::StorageFull.into()))
        });
        assert!(failed.unwrap_err().to_string().contains("stats.csv"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(
            std::fs::read_dir(path.parent().unwrap()).unwrap().count(),
            1
        );
    }

    #[test]
    fn a_link_or_a_pipe_is_written_through_and_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let [real, link, pipe] = ["real", "link", "pipe"].map(|name| folder.path().join(name));
        std::fs::write(&real, "old")
            .and_then(|()| std::os::unix::fs::symlink(&real, &link))
            .unwrap();
        write_file(&link, |file| file.write_all(b"new")).unwrap();
        assert_eq!(
            (std::fs::read(&real).unwrap(), link.is_symlink()),
            (b"new".to_vec(), true)
        );

        rustix::fs::mkfifoat(CWD, &pipe, Mode::RWXU).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| write_file(&pipe, |file| file.write_all(b"piped")).unwrap());
            assert_eq!(std::fs::read(&pipe).unwrap(), b"piped");
        });
    }
}

//! Output files appear whole or not at all, and a [`WriteError`] says why not.

mod drafts;
mod signals;

pub use drafts::{Scratch, uninterrupted};
pub use signals::clean_up_on_signals;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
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
    #[doc(hidden)]
    pub fn new(path: &Path, cause: io::Error) -> Self {
        Self {
            path: path.to_owned(),
            cause,
        }
    }
}

/// Where the bytes are until the file is finished.
#[derive(Debug)]
enum Draft {
    /// In a file without a name, which vanishes even if the process is killed.
    Nameless,
    /// In a hidden file, where the file system has no nameless ones.
    Hidden(Scratch),
    /// At their destination: a pipe or a device, which cannot be replaced.
    Direct,
}

/// A file being written. It takes its name at [`finish`](Self::finish); dropped before that, it leaves nothing.
#[derive(Debug)]
#[doc(hidden)]
pub struct OutputFile {
    path: PathBuf,
    draft: Draft,
    bytes: BufWriter<File>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The only path by which a nameless file can be given a name without privilege.
fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn open_draft(path: &Path) -> io::Result<(File, Draft)> {
    if path.metadata().is_ok_and(|there| !there.is_file()) {
        return Ok((File::options().write(true).open(path)?, Draft::Direct));
    }
    let folder = folder_of(path);
    uninterrupted(|| std::fs::create_dir_all(folder))?;
    let nameless = rustix::fs::open(
        folder,
        OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC,
        Mode::from_raw_mode(0o666),
    );
    if let Some(file) = nameless
        .ok()
        .map(File::from)
        .filter(|file| descriptor_path(file).exists())
    {
        return Ok((file, Draft::Nameless));
    }
    let (file, name) = Scratch::make_in(folder, |name| File::create_new(name))?;
    Ok((file, Draft::Hidden(name)))
}

impl OutputFile {
    /// Starts a file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self, WriteError> {
        // A link stays a link: what it points to is replaced.
        let linked = path
            .is_symlink()
            .then(|| path.canonicalize().ok())
            .flatten();
        let path = linked.as_deref().unwrap_or(path);
        let (file, draft) = open_draft(path).map_err(|cause| WriteError::new(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            draft,
            bytes: BufWriter::with_capacity(1 << 16, file),
        })
    }

    /// Puts the file in place, replacing any other of its name.
    pub fn finish(mut self) -> Result<(), WriteError> {
        let placed = self.bytes.flush().and_then(|()| {
            let source = descriptor_path(self.bytes.get_ref());
            let link = |name: &Path| {
                Ok(rustix::fs::linkat(
                    CWD,
                    &source,
                    CWD,
                    name,
                    AtFlags::SYMLINK_FOLLOW,
                )?)
            };
            let name = match self.draft {
                Draft::Nameless => Scratch::make_in(folder_of(&self.path), link)?.1,
                // A network file system may not say until now that it is full.
                Draft::Hidden(name) => self.bytes.get_ref().sync_data().map(|()| name)?,
                Draft::Direct => return Ok(()),
            };
            uninterrupted(|| std::fs::rename(name.path(), &self.path))
        });
        placed.map_err(|cause| WriteError::new(&self.path, cause))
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
#[doc(hidden)]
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

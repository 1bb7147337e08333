//! The names that unfinished output has, so that a program that is interrupted can remove them.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

static DRAFTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Shared by the steps that make or move names, and taken for good by [`abandon`].
static GATE: RwLock<()> = RwLock::new(());

/// Runs a short `step` that makes or moves names. An interruption takes effect before it or after it.
///
/// `step` must not use anything else of this module.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _open = GATE.read();
    step()
}

/// Removes every draft. Threads that go on writing come to a halt, so the process must end after this.
pub(super) fn abandon() {
    std::mem::forget(GATE.write());
    for path in drafts().iter() {
        remove(path);
    }
}

fn drafts() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// A hidden folder or file. Whatever has its name is removed when it is dropped, or when the program is
/// [interrupted](super::clean_up_on_signals).
///
/// ```
/// let scratch = wavetap_capture::output::Scratch::private_folder()?;
/// let path = scratch.path().to_owned();
/// assert!(path.is_dir());
/// drop(scratch);
/// assert!(!path.exists());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// A new folder beside `path`, whose own folder is made if need be.
    pub fn folder_beside(path: &Path) -> io::Result<Self> {
        Self::folder(super::folder_of(path), 0o777)
    }

    /// A new folder among the system's temporary files, for this user alone.
    pub fn private_folder() -> io::Result<Self> {
        Self::folder(&std::env::temp_dir(), 0o700)
    }

    fn folder(parent: &Path, mode: u32) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let mut builder = hidden();
        builder.permissions(Permissions::from_mode(mode));
        uninterrupted(|| Ok(Self::adopt(builder.tempdir_in(parent)?.keep())))
    }

    /// A new name in `parent`, with what `make` puts there.
    pub(super) fn make_in<T>(
        parent: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        uninterrupted(|| {
            let (made, path) = hidden().make_in(parent, make)?.keep()?;
            Ok((made, Self::adopt(path)))
        })
    }

    fn adopt(path: PathBuf) -> Self {
        drafts().insert(path.clone());
        Self(path)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
        uninterrupted(|| drafts().remove(&self.0));
    }
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".wavetap-");
    builder
}

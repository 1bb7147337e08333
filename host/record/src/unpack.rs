//! Puts the tool library where a program can load it, and where nobody else can swap it.

use rustix::fs::StatVfsMountFlags;
use std::fs::{DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The tool library, as a file.
#[derive(Debug)]
pub struct ToolLibrary {
    pub(crate) path: PathBuf,
    _temporary: Option<TempDir>,
}

impl ToolLibrary {
    /// A library that is already installed.
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.canonicalize()?,
            _temporary: None,
        })
    }

    /// Writes `image` to the user's cache, which other nodes usually share, or failing that to a temporary folder.
    pub fn unpack(image: &[u8]) -> io::Result<Self> {
        let folder = |name| {
            std::env::var_os(name)
                .map(PathBuf::from)
                .filter(|folder| folder.is_absolute())
        };
        let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        let mut lasting = cache.into_iter().chain(folder("XDG_RUNTIME_DIR"));
        if let Some(path) =
            lasting.find_map(|folder| unpack_in(&folder.join("wavetap"), image).ok())
        {
            return Ok(Self {
                path,
                _temporary: None,
            });
        }
        let temporary = tempfile::Builder::new()
            .prefix("wavetap-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        Ok(Self {
            path: unpack_in(temporary.path(), image)?,
            _temporary: Some(temporary),
        })
    }
}

fn unpack_in(folder: &Path, image: &[u8]) -> io::Result<PathBuf> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let folder = folder.canonicalize()?;
    check_private(&folder)?;
    let mut hasher = DefaultHasher::new();
    hasher.write(image);
    let path = folder.join(format!("libwavetap_tool-{:016x}.so", hasher.finish()));
    let is_ours = path
        .symlink_metadata()
        .is_ok_and(|file| file.is_file() && is_private(&file));
    if !is_ours || std::fs::read(&path)? != image {
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(image)?;
        draft.persist(&path)?;
    }
    Ok(path)
}

fn is_private(entry: &std::fs::Metadata) -> bool {
    entry.uid() == rustix::process::geteuid().as_raw() && entry.mode() & 0o022 == 0
}

/// Whoever may write to a folder above could move ours aside, unless that folder is sticky, as `/tmp` is.
fn check_private(folder: &Path) -> io::Result<()> {
    let refuse = |place: &Path, why| Err(io::Error::other(format!("{} {why}", place.display())));
    if !is_private(&folder.metadata()?) {
        return refuse(folder, "can be written by other users");
    }
    for above in folder.ancestors().skip(1) {
        let entry = above.metadata()?;
        let trusted_owner = entry.uid() == 0 || entry.uid() == rustix::process::geteuid().as_raw();
        if !trusted_owner || entry.mode() & 0o022 != 0 && entry.mode() & 0o1000 == 0 {
            return refuse(above, "can be written by other users");
        }
    }
    if rustix::fs::statvfs(folder)?
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC)
    {
        return refuse(folder, "is mounted noexec");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn private_folder() -> TempDir {
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .unwrap()
    }

    #[test]
    fn a_damaged_copy_is_replaced_and_another_version_gets_another_name() {
        let folder = private_folder();
        let path = unpack_in(&folder.path().join("cache"), b"one").unwrap();
        std::fs::write(&path, b"on").unwrap();
        assert_eq!(
            unpack_in(&folder.path().join("cache"), b"one").unwrap(),
            path
        );
        assert_eq!(std::fs::read(&path).unwrap(), b"one");
        assert_ne!(
            unpack_in(&folder.path().join("cache"), b"two").unwrap(),
            path
        );
    }

    #[test]
    fn a_folder_that_others_can_write_or_move_is_refused() {
        let folder = private_folder();
        std::fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).unwrap();
        for place in [folder.path().to_owned(), folder.path().join("below")] {
            assert!(
                unpack_in(&place, b"one")
                    .unwrap_err()
                    .to_string()
                    .contains("other users")
            );
        }
    }
}

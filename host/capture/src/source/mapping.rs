//! The user's word on where source files are.

use super::disk::DiskFile;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// A folder of source files, as `RECORDED=FOLDER`, or as `FOLDER` if the files are still where the compiler saw them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathMapping {
    /// The start of the recorded paths that it applies to.
    recorded: Option<PathBuf>,
    /// The folder, without links.
    folder: PathBuf,
}

/// The folder of a [`PathMapping`] cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the folder {}: {cause}", folder.display())]
pub struct BadPathMapping {
    folder: PathBuf,
    cause: std::io::Error,
}

impl PathMapping {
    /// The mapping that looks in `folder` for the paths that start with `recorded`.
    pub fn new(recorded: Option<&Path>, folder: &Path) -> Result<Self, BadPathMapping> {
        // With a slash at its end, the path of a file is refused too.
        match folder.join("").canonicalize() {
            Ok(folder) => Ok(Self {
                recorded: recorded.map(Path::to_owned),
                folder,
            }),
            Err(cause) => Err(BadPathMapping {
                folder: folder.to_owned(),
                cause,
            }),
        }
    }

    /// The file for a recorded `path`. It is inside the folder, whatever `..` or links the path holds.
    pub(super) fn find(&self, path: &str) -> Option<DiskFile> {
        let rest = match &self.recorded {
            Some(recorded) => Path::new(path).strip_prefix(recorded).ok()?,
            None => Path::new(path),
        };
        DiskFile::source(&self.folder.join(rest)).filter(|file| file.path.starts_with(&self.folder))
    }
}

impl FromStr for PathMapping {
    type Err = BadPathMapping;

    /// A folder whose own name holds a `=` is taken as it is.
    fn from_str(text: &str) -> Result<Self, BadPathMapping> {
        match text.split_once('=') {
            Some((recorded, folder)) if !Path::new(text).is_dir() => {
                Self::new(Some(recorded.as_ref()), folder.as_ref())
            }
            _ => Self::new(None, text.as_ref()),
        }
    }
}

//! Where a page's data came from, which tells it from other pages of the same kernel.

use crate::capture::Capture;
use serde::Serialize;
use std::path::Path;

const NANOSECONDS_A_SECOND: u64 = 1_000_000_000;

#[derive(Debug, Serialize)]
pub(super) struct Origin {
    /// The capture's first path. It is empty for a capture that was made in memory.
    name: String,
    /// The run's start in Unix time.
    started_seconds: Option<u64>,
    /// The folders above the capture's absolute paths, each with a slash at its end.
    #[serde(skip)]
    folders: Vec<String>,
}

impl Origin {
    pub(super) fn of(capture: &Capture) -> Self {
        let first = capture.paths().first();
        let started_ns = capture.run().started_ns;
        Self {
            name: first.map(|path| name(path)).unwrap_or_default(),
            started_seconds: started_ns.map(|ns| ns / NANOSECONDS_A_SECOND),
            folders: Vec::from_iter(capture.paths().iter().filter_map(|path| folder_above(path))),
        }
    }

    /// `text`, in which files are named from the capture down, as the capture itself is.
    pub(super) fn without_folders(&self, mut text: String) -> String {
        for folder in &self.folders {
            text = text.replace(folder, "");
        }
        text
    }
}

/// The folder above an absolute `path`, unless that is the root.
fn folder_above(path: &Path) -> Option<String> {
    let folder = path.parent()?;
    (folder.is_absolute() && folder.parent().is_some()).then(|| format!("{}/", folder.display()))
}

/// A relative path as it was given, and only the last part of any other. Pages are passed on, and the folders above a
/// capture often name its owner.
fn name(path: &Path) -> String {
    if path.is_relative() && path.file_name().is_some() {
        return path.components().as_path().display().to_string();
    }
    let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    whole.file_name().unwrap_or_default().display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capture_is_named_without_the_folders_above_the_working_one() {
        assert_eq!(name("before/results/".as_ref()), "before/results");
        assert_eq!(name("/home/someone/results".as_ref()), "results");
        // Cargo runs a test in its crate's folder.
        assert_eq!(name(".".as_ref()), "trace");
    }
}

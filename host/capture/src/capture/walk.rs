//! Finds the files of a capture.

use super::CaptureError;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// How deep a capture's folders may nest.
const DEEPEST: usize = 32;

#[derive(Debug)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    /// The folders between the one that the user named and the file.
    pub(super) within: PathBuf,
    /// The user named this very file.
    pub(super) named: bool,
    /// Which of the user's paths it was found through.
    pub(super) root: usize,
}

impl Found {
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

/// Every file at or below `paths`, once each, in order of name. Hidden files and folders are passed over.
pub(super) fn files(paths: &[PathBuf]) -> Result<Vec<Found>, CaptureError> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (root, path) in paths.iter().enumerate() {
        // A pipe from the shell exists, but has no real path.
        let real = path
            .canonicalize()
            .or_else(|_| path.metadata().map(|_| path.clone()));
        let real = real.map_err(|cause| CaptureError::unreadable(path, cause))?;
        if real.is_dir() {
            // Several folders are told apart by their names.
            let within = if paths.len() > 1 {
                PathBuf::from(real.file_name().unwrap_or_default())
            } else {
                PathBuf::new()
            };
            folder(path, (root, &within), &mut seen, &mut found)?;
        } else if seen.insert(real) {
            found.push(Found {
                path: path.clone(),
                within: PathBuf::new(),
                named: true,
                root,
            });
        }
    }
    Ok(found)
}

fn folder(
    path: &Path,
    (root, within): (usize, &Path),
    seen: &mut HashSet<PathBuf>,
    found: &mut Vec<Found>,
) -> Result<(), CaptureError> {
    let unreadable = |cause| CaptureError::unreadable(path, cause);
    let real = path.canonicalize().map_err(unreadable)?;
    if within.components().count() > DEEPEST {
        return Err(unreadable(std::io::Error::other(format!(
            "it lies more than {DEEPEST} folders deep"
        ))));
    }
    if !seen.insert(real.clone()) {
        return Ok(());
    }
    let mut entries = path
        .read_dir()
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(unreadable)?;
    entries.sort_by_cached_key(|entry| entry.file_name());
    for entry in entries {
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let plain = entry.file_type().is_ok_and(|kind| kind.is_file());
        if !plain && path.is_dir() {
            folder(&path, (root, &within.join(name)), seen, found)?;
        } else if (plain || path.is_file()) && seen.insert(real.join(name)) {
            found.push(Found {
                path,
                within: within.to_owned(),
                named: false,
                root,
            });
        }
    }
    Ok(())
}

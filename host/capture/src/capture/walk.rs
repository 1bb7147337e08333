//! Finds the files of a capture.

use super::inventory::parent;
use super::{CaptureError, CaptureWarning, PassedOver};
use crate::names::EARLIER_RUNS;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::WalkDir;

/// How deep a capture's folders may nest.
const MAX_DEPTH: usize = 32;

#[derive(Debug)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    /// The folders between the one that the user named and the file.
    pub(super) within: PathBuf,
    /// Whether the user named this very file.
    pub(super) named: bool,
    /// The index of the user's path that led to it.
    pub(super) root: usize,
}

impl Found {
    pub(super) fn folder(&self) -> &Path {
        parent(&self.path)
    }

    pub(super) fn archive(&self) -> Option<PathBuf> {
        archive(&self.within)
    }
}

/// The folder of a replaced run, such as `earlier_runs/<run>`, if `within` is or lies in one.
pub(super) fn archive(within: &Path) -> Option<PathBuf> {
    let folder = within
        .ancestors()
        .find(|folder| parent(folder).ends_with(EARLIER_RUNS))?;
    Some(folder.to_owned())
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// The search of the user's paths.
#[derive(Default)]
pub(super) struct Walk {
    /// Every file, once each, in order of name. Hidden ones, such as `record`'s drafts, are left out.
    pub(super) files: Vec<Found>,
    pub(super) warnings: Vec<CaptureWarning>,
    /// The real paths of the folders, and for each file its folder's real path with its own name.
    seen: HashSet<PathBuf>,
}

impl Walk {
    pub(super) fn of(paths: &[PathBuf]) -> Result<Self, CaptureError> {
        let mut walk = Self::default();
        for (root, path) in paths.iter().enumerate() {
            let unreadable = |cause| CaptureError::Unreadable {
                path: path.clone(),
                cause,
            };
            match path.metadata() {
                Ok(entry) if entry.is_dir() => {
                    let real = path.canonicalize().map_err(unreadable)?;
                    // Several folders are told apart by their names.
                    let name = if paths.len() > 1 {
                        real.file_name()
                    } else {
                        None
                    };
                    walk.folder(path, Path::new(name.unwrap_or_default()), root);
                }
                Ok(_) => {
                    let folder = parent(path).join(".").canonicalize().map_err(unreadable)?;
                    if walk
                        .seen
                        .insert(folder.join(path.file_name().unwrap_or_default()))
                    {
                        walk.files.push(Found {
                            path: path.clone(),
                            within: PathBuf::new(),
                            named: true,
                            root,
                        });
                    }
                }
                // A shell's wildcard names dangling links too.
                Err(cause) if path.is_symlink() => {
                    walk.pass_over(path, why_unreadable(path, &cause))
                }
                Err(cause) => return Err(unreadable(cause)),
            }
        }
        Ok(walk)
    }

    fn folder(&mut self, top: &Path, top_name: &Path, root: usize) {
        let mut entries = WalkDir::new(top)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()));
        // The real paths of the folders from `top` down to the entry.
        let mut real_folders = Vec::new();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    // A link to a folder above it has no `io_error`, and hides nothing.
                    let path = error.path().unwrap_or(top);
                    if let Some(cause) = error.io_error()
                        && (error.depth() == 0 || !is_hidden(path))
                    {
                        self.pass_over(path, why_unreadable(path, cause));
                    }
                    continue;
                }
            };
            let path = entry.path();
            real_folders.truncate(entry.depth());
            if entry.file_type().is_dir() {
                let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                if entry.depth() > MAX_DEPTH {
                    self.pass_over(path, PassedOver::TooDeep(MAX_DEPTH));
                    entries.skip_current_dir();
                } else if !self.seen.insert(real.clone()) {
                    entries.skip_current_dir();
                }
                real_folders.push(real);
            } else if let Some(real) = real_folders.last()
                && self.seen.insert(real.join(entry.file_name()))
            {
                let below = parent(path).strip_prefix(top).unwrap_or(Path::new(""));
                let within = top_name.components().chain(below.components()).collect();
                self.files.push(Found {
                    path: path.to_owned(),
                    within,
                    named: false,
                    root,
                });
            }
        }
    }

    fn pass_over(&mut self, path: &Path, reason: PassedOver) {
        self.warnings.push(CaptureWarning::PassedOver {
            path: path.to_owned(),
            reason,
        });
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn why_unreadable(path: &Path, cause: &io::Error) -> PassedOver {
    match path.read_link() {
        Ok(target) if cause.kind() == io::ErrorKind::NotFound => PassedOver::DanglingLink(target),
        _ => PassedOver::Unreadable(cause.to_string()),
    }
}

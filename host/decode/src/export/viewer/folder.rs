//! A viewer folder that appears whole or not at all.

use crate::capture::ViewerFolder;
use crate::decode::Health;
use crate::export::listing::Listing;
use crate::export::replace::{Obstacle, may_lack_code};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::de::IgnoredAny;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use wavetap_capture::output::{Scratch, WriteError, uninterrupted};
use wavetap_capture::sidecar::Sidecar;

/// A folder being written. Dropped before it is finished, it leaves nothing.
pub(super) struct Draft {
    path: PathBuf,
    hidden: Scratch,
}

impl Draft {
    pub(super) fn new(path: &Path) -> Result<Self, WriteError> {
        let hidden = Scratch::folder_beside(path).map_err(|cause| WriteError::new(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            hidden,
        })
    }

    pub(super) fn file(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        let failed = |cause| WriteError::new(&self.path.join(name), cause);
        let file =
            uninterrupted(|| File::create_new(self.hidden.path().join(name))).map_err(failed)?;
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out).map_err(failed)?;
        out.flush().map_err(failed)
    }

    pub(super) fn json(&self, name: &str, value: &impl serde::Serialize) -> Result<(), WriteError> {
        self.file(name, |out| Ok(serde_json::to_writer(out, value)?))
    }

    /// Puts the folder in place. An earlier one ends up under a hidden name, and is deleted from there.
    pub(super) fn finish(self) -> Result<(), WriteError> {
        check_replaceable(&self.path)?;
        let new = self.hidden.path();
        let path = &self.path;
        if uninterrupted(|| renameat_with(CWD, new, CWD, path, RenameFlags::EXCHANGE)).is_ok() {
            return Ok(());
        }
        // There is nothing to exchange with, or this is a network file system.
        replace_in_two_steps(new, path).map_err(|cause| WriteError::new(path, cause))
    }
}

fn replace_in_two_steps(new: &Path, path: &Path) -> io::Result<()> {
    if !path.exists() {
        return uninterrupted(|| fs::rename(new, path));
    }
    let old = Scratch::folder_beside(path)?;
    uninterrupted(|| {
        fs::rename(path, old.path())?;
        let placed = fs::rename(new, path);
        if placed.is_err() {
            fs::rename(old.path(), path)?;
        }
        placed
    })
}

/// Whether rocprofv3 or wavetap could have put a file of this name in a viewer folder, or a file manager its own.
fn belongs(name: &str) -> bool {
    let known = [
        "code",
        "filenames",
        "occupancy",
        "realtime",
        "snapshots",
        "wavetap",
    ];
    let numbered = |stem: &str, prefix| {
        stem.strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(char::is_numeric))
    };
    match name.strip_suffix(".json") {
        _ if numbered(name, "source_") || matches!(name, "att_output.csv" | ".DS_Store") => true,
        Some(stem) if known.contains(&stem) => true,
        Some(stem) => ["se", "wstates", "shaderdata_", "other_simd_se"]
            .into_iter()
            .any(|prefix| numbered(stem, prefix)),
        None => false,
    }
}

/// Refuses unless `path` is free, an empty folder, or a viewer folder of wavetap's with nothing else in it.
pub(in crate::export) fn check_replaceable(path: &Path) -> Result<(), WriteError> {
    match obstacle(path) {
        Ok(None) => Ok(()),
        Ok(Some(obstacle)) => Err(obstacle.at(path)),
        Err(cause) => Err(WriteError::new(path, cause)),
    }
}

fn obstacle(path: &Path) -> io::Result<Option<Obstacle>> {
    let Ok(there) = path.symlink_metadata() else {
        return Ok(None);
    };
    if !there.is_dir() {
        return Ok(Some(Obstacle::NotAFolder));
    }
    let mut is_empty = true;
    for entry in path.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() || !belongs(&name) {
            return Ok(Some(Obstacle::Holds(name)));
        }
        is_empty = false;
    }
    Ok(if is_empty {
        None
    } else if !path.join(ViewerFolder::INDEX).is_file() {
        Some(Obstacle::Lacks(ViewerFolder::INDEX))
    } else if !path.join(Sidecar::FILE_NAME).is_file() {
        Some(Obstacle::Foreign("a viewer folder"))
    } else {
        None
    })
}

/// Refuses if the folder at `path` lists code that the new `listing`, made from traces of this `health`, may lack.
pub(in crate::export) fn check_no_code_is_lost(
    path: &Path,
    listing: &Listing,
    health: &Health,
) -> Result<(), WriteError> {
    #[derive(serde::Deserialize)]
    struct CodeFile {
        code: Vec<IgnoredAny>,
    }

    if may_lack_code(health)
        && let Ok(old) = ViewerFolder::read::<CodeFile>(&path.join("code.json"))
        && old.code.len() > listing.rows.len()
    {
        return Err(Obstacle::BetterListing.at(path));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_that_fails_keeps_the_old_folder_and_leaves_no_other() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("ui_output");
        let first = Draft::new(&path).unwrap();
        first.json(ViewerFolder::INDEX, &1).unwrap();
        first.json(Sidecar::FILE_NAME, &1).unwrap();
        first.finish().unwrap();

        let second = Draft::new(&path).unwrap();
        second.json(ViewerFolder::INDEX, &2).unwrap();
        let failure = second
            .file("code.json", |_| Err(io::ErrorKind::StorageFull.into()))
            .unwrap_err();
        assert_eq!(failure.path, path.join("code.json"));
        drop(second);
        assert_eq!(
            fs::read_to_string(path.join(ViewerFolder::INDEX)).unwrap(),
            "1"
        );
        assert_eq!(parent.path().read_dir().unwrap().count(), 1);
    }
}

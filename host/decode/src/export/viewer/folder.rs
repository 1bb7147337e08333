//! A viewer folder that appears whole or not at all.

use crate::capture::ViewerFolder;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use wavetap_capture::output::{Scratch, WriteError, uninterrupted};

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
        let written =
            uninterrupted(|| File::create_new(self.hidden.path().join(name))).and_then(|file| {
                let mut out = BufWriter::with_capacity(1 << 16, file);
                fill(&mut out).and_then(|()| out.flush())
            });
        written.map_err(|cause| WriteError::new(&self.path.join(name), cause))
    }

    pub(super) fn json(&self, name: &str, value: &impl serde::Serialize) -> Result<(), WriteError> {
        self.file(name, |out| Ok(serde_json::to_writer(out, value)?))
    }

    /// Puts the folder in place. An earlier one ends up under a hidden name, and is deleted from there.
    pub(super) fn finish(self) -> Result<(), WriteError> {
        check_replaceable(&self.path)?;
        let (new, path) = (self.hidden.path(), &self.path);
        if uninterrupted(|| renameat_with(CWD, new, CWD, path, RenameFlags::EXCHANGE)).is_ok() {
            return Ok(());
        }
        // There is nothing to exchange with, or this is a network file system.
        let in_two_steps = || {
            let old = path
                .exists()
                .then(|| Scratch::folder_beside(path))
                .transpose()?;
            let old = old.as_ref().map(Scratch::path);
            uninterrupted(|| {
                old.map_or(Ok(()), |old| fs::rename(path, old))?;
                fs::rename(new, path).inspect_err(|_| drop(old.map(|old| fs::rename(old, path))))
            })
        };
        in_two_steps().map_err(|cause| WriteError::new(path, cause))
    }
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

/// Refuses unless `path` is free, an empty folder, or a viewer folder with nothing else in it.
pub(in crate::export) fn check_replaceable(path: &Path) -> Result<(), WriteError> {
    let objection = || -> io::Result<Option<String>> {
        match path.symlink_metadata() {
            Err(_) => return Ok(None),
            Ok(there) if !there.is_dir() => {
                return Ok(Some("a file or link of that name is in the way".to_owned()));
            }
            Ok(_) => {}
        }
        let mut is_empty = true;
        for entry in path.read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type()?.is_dir() || !belongs(&name) {
                return Ok(Some(format!(
                    "it exists and holds \"{name}\", which is no part of a viewer folder"
                )));
            }
            is_empty = false;
        }
        let is_viewer = is_empty || path.join(ViewerFolder::INDEX).is_file();
        Ok((!is_viewer).then(|| {
            format!(
                "it exists and is no viewer folder, as it has no {}",
                ViewerFolder::INDEX
            )
        }))
    };
    let refusal =
        |why| io::Error::other(format!("{why}; move it, or choose another output folder"));
    let checked =
        objection().and_then(|objection| objection.map_or(Ok(()), |why| Err(refusal(why))));
    checked.map_err(|cause| WriteError::new(path, cause))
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

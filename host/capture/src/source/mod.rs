//! The text of the source files that a run's code names.
//!
//! Debug information holds only paths. The file at such a path may have been edited since the run, and in someone
//! else's capture the path may name any file of the reader's. So [`SourceFiles`] looks in this order:
//!
//! 1. the copies that [`keep`] saved with the run;
//! 2. the snapshots in the dispatch's viewer folder;
//! 3. the places that the user's [`PathMapping`]s give;
//! 4. the path itself, if that file is older than the capture and the text is not for [`Audience::Others`].

mod disk;
mod kept;
mod mapping;
mod snapshots;

pub use kept::keep;
pub use mapping::{BadPathMapping, PathMapping};
pub use snapshots::SNAPSHOT_INDEX;

use crate::capture::{TracedDispatch, ViewerFolder};
use crate::names::FileKind;
use disk::DiskFile;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::input::InputError;

/// The size of the largest source file that is read.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// The most source text that is kept with one process, or read for one dispatch.
const MAX_TOTAL_BYTES: u64 = 256 << 20;

/// The readers of whatever quotes the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    /// The user, who can read this machine's files anyway.
    #[default]
    User,
    /// Whoever gets a file that is made for sharing, such as a page or a viewer folder.
    Others,
}

/// A reason why source text is missing or in doubt.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum SourceWarning {
    /// The file is newer than the capture.
    #[error("{0} changed after the kernel ran, so its text is left out")]
    Changed(String),
    /// A mapping leads to a file that is newer than the capture, as a fresh checkout is.
    #[error("{0} is newer than the capture; its text is right only if it is the version that ran")]
    MappedIsNewer(String),
    /// The file is here, but is kept out of a file for [`Audience::Others`].
    #[error("{0} did not come with the capture, so it is left out of what is made for sharing")]
    NotShared(String),
    /// The file is over a limit.
    #[error(
        "{0} is left out: the limit is {each} MiB a source file, and {all} MiB in all",
        each = MAX_FILE_BYTES >> 20,
        all = MAX_TOTAL_BYTES >> 20
    )]
    TooLarge(String),
    /// A file cannot be read. The text names it and the cause.
    #[error("{0}")]
    Unreadable(String),
}

impl Diagnostic for SourceWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::Changed(_) => "source_changed",
            Self::MappedIsNewer(_) => "mapped_source_is_newer",
            Self::NotShared(_) => "source_not_shared",
            Self::TooLarge(_) => "source_too_large",
            Self::Unreadable(_) => "source_unreadable",
        }
    }
}

impl From<InputError> for SourceWarning {
    fn from(error: InputError) -> Self {
        Self::Unreadable(error.to_string())
    }
}

/// The places where one dispatch's source can be, and the time at which it ran. Making one reads no source.
#[derive(Clone, Debug, Default)]
pub struct SourcePlaces {
    kept: Option<PathBuf>,
    viewer_folder: Option<PathBuf>,
    captured: Option<SystemTime>,
    mappings: Vec<PathMapping>,
}

impl SourcePlaces {
    /// The places for a dispatch that has its traces.
    pub fn of_traces(dispatch: &TracedDispatch, mappings: &[PathMapping]) -> Self {
        let times = dispatch.traces.iter().map(|trace| modified(trace.path()));
        Self {
            kept: Some(FileKind::Source.path(&dispatch.prefix)),
            viewer_folder: dispatch
                .viewer_folder
                .as_ref()
                .map(|folder| folder.path.clone()),
            captured: times.flatten().min(),
            mappings: mappings.to_vec(),
        }
    }

    /// The places for the PC samples in `file`, which is one of the files that start with `prefix`.
    pub fn of_samples(prefix: &Path, file: &Path, mappings: &[PathMapping]) -> Self {
        Self {
            kept: Some(FileKind::Source.path(prefix)),
            viewer_folder: None,
            captured: modified(file),
            mappings: mappings.to_vec(),
        }
    }

    /// The places for a dispatch of which only the viewer folder is left.
    pub fn of_viewer_folder(folder: &ViewerFolder, mappings: &[PathMapping]) -> Self {
        Self {
            kept: None,
            viewer_folder: Some(folder.path.clone()),
            captured: modified(&folder.path.join(ViewerFolder::INDEX)),
            mappings: mappings.to_vec(),
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    let file = path.metadata().ok()?;
    // A pipe's time is now, and says nothing about the run.
    file.modified().ok().filter(|_| file.is_file())
}

/// The source files of one dispatch, each read when it is first asked for.
#[derive(Debug, Default)]
pub struct SourceFiles {
    places: SourcePlaces,
    audience: Audience,
    /// Whether `kept` and `snapshots` have been read. Most code names no source, and then they never are.
    has_indexes: bool,
    kept: kept::Kept,
    /// The names of the viewer folder's copies.
    snapshots: BTreeMap<String, String>,
    /// The text, or its absence, for each path that has been asked for.
    texts: BTreeMap<String, Option<String>>,
    bytes_read: u64,
    warnings: BTreeSet<SourceWarning>,
}

impl SourceFiles {
    /// The files at `places` that `audience` may see.
    pub fn new(places: SourcePlaces, audience: Audience) -> Self {
        Self {
            places,
            audience,
            ..Self::default()
        }
    }

    /// The text of the file that the compiler recorded as `path`.
    pub fn text(&mut self, path: &str) -> Option<&str> {
        if !self.has_indexes {
            self.read_indexes();
        }
        if !self.texts.contains_key(path) {
            let text = match self.find(path) {
                Ok(text) => text,
                Err(warning) => {
                    self.warnings.insert(warning);
                    None
                }
            };
            self.bytes_read += text.as_ref().map_or(0, |text| text.len() as u64);
            self.texts.insert(path.to_owned(), text);
        }
        self.texts[path].as_deref()
    }

    /// The warnings about the files that were asked for.
    pub fn into_warnings(self) -> impl Iterator<Item = SourceWarning> {
        self.warnings.into_iter()
    }

    fn read_indexes(&mut self) {
        self.has_indexes = true;
        if let Some(path) = &self.places.kept {
            match kept::read(path) {
                Ok(kept) => self.kept = kept,
                Err(error) => _ = self.warnings.insert(error.into()),
            }
        }
        if let Some(folder) = &self.places.viewer_folder {
            match snapshots::index(folder) {
                Ok(names) => self.snapshots = names,
                Err(error) => _ = self.warnings.insert(error.into()),
            }
        }
    }

    fn find(&mut self, path: &str) -> Result<Option<String>, SourceWarning> {
        if let Some(text) = self.kept.files.remove(path) {
            return Ok(Some(text));
        }
        let file = match self.snapshot(path) {
            Some(copy) => Some(copy),
            None => self.outside_the_capture(path)?,
        };
        let room = MAX_TOTAL_BYTES.saturating_sub(self.bytes_read);
        file.map(|file| file.read(room)).transpose()
    }

    fn snapshot(&self, path: &str) -> Option<DiskFile> {
        let name = self.snapshots.get(path)?;
        DiskFile::snapshot(self.places.viewer_folder.as_ref()?, name)
    }

    /// The file of this machine that may stand for `path`. Sources are often elsewhere, so having none is no warning.
    fn outside_the_capture(&mut self, path: &str) -> Result<Option<DiskFile>, SourceWarning> {
        let in_place = DiskFile::source(Path::new(path));
        let mut mappings = self.places.mappings.iter();
        let mapped = mappings.find_map(|mapping| mapping.find(path));
        let is_pointed_to = mapped.is_some();
        let Some(file) = mapped.or(in_place.clone()) else {
            return Ok(None);
        };
        let Some(captured) = self.places.captured else {
            // Nothing tells whether the file is the one that ran, so only the user can vouch for it.
            return Ok(is_pointed_to.then_some(file));
        };

        let is_in_place = in_place.is_some_and(|in_place| in_place.path == file.path);
        let is_newer = file.changed_after(captured);
        if is_in_place && (is_newer || self.kept.changed.contains(path)) {
            return Err(SourceWarning::Changed(path.to_owned()));
        }
        if self.audience == Audience::Others && !is_pointed_to {
            return Err(SourceWarning::NotShared(path.to_owned()));
        }
        if is_newer {
            // A copy is as new as the day it was made, so its time does not prove an edit.
            let name = file.path.display().to_string();
            self.warnings.insert(SourceWarning::MappedIsNewer(name));
        }
        Ok(Some(file))
    }
}

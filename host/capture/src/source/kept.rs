//! `<prefix>_source.json`: the source files of one process, as they were when it ran.

use super::disk::DiskFile;
use super::{MAX_TOTAL_BYTES, SourceWarning, modified};
use crate::capture::Capture;
use crate::code::CodeObject;
use crate::names::FileKind;
use crate::output::{WriteError, write_file};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;
use wavetap_host::input::{InputError, read_versioned_up_to};

const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    version: u32,
    /// The texts, by the path that the compiler recorded.
    pub(super) files: BTreeMap<String, String>,
    /// The paths of files that were edited while the program ran. No later copy of one can be trusted.
    pub(super) changed: BTreeSet<String>,
}

/// The file at `path`. A run without one has kept nothing.
pub(super) fn read(path: &Path) -> Result<Kept, InputError> {
    if !path.is_file() {
        return Ok(Kept::default());
    }
    // Escapes make JSON longer than the text that it holds.
    let max_bytes = 2 * MAX_TOTAL_BYTES;
    let kept = read_versioned_up_to(path, VERSION, "a run's source", max_bytes)?;
    Ok(kept.unwrap_or_default())
}

/// Saves, beside each process's results, the source files that the traced and the sampled code objects name.
///
/// This trusts the code objects, so it is only for a program that the user has just run on this machine.
pub fn keep(capture: &Capture) -> Result<Vec<SourceWarning>, WriteError> {
    let mut code_by_prefix = BTreeMap::<&Path, BTreeSet<&Path>>::new();
    for pass in capture.run().passes() {
        // A run that only samples saves no code object without samples.
        if pass.samples.raw.is_some() && pass.traced.is_empty() {
            let paths = pass.sampled_code().iter().map(|code| code.path.as_path());
            code_by_prefix
                .entry(&pass.prefix)
                .or_default()
                .extend(paths);
        }
    }
    for dispatch in capture.dispatches() {
        // A process can load gigabytes of libraries, so only the code that was launched is read.
        let launched = dispatch
            .launch
            .as_ref()
            .and_then(|launch| launch.code_object_id);
        let paths = code_by_prefix.entry(&dispatch.prefix).or_default();
        for code in dispatch.code.iter() {
            if launched.is_none() || code.id == launched {
                paths.insert(&code.path);
            }
        }
    }

    let mut warnings = Vec::new();
    for (prefix, code) in code_by_prefix {
        let kept = collect(named_files(&code), &mut warnings);
        if !kept.files.is_empty() || !kept.changed.is_empty() {
            write_file(&FileKind::Source.path(prefix), |file| {
                Ok(serde_json::to_writer(file, &kept)?)
            })?;
        }
    }
    Ok(warnings)
}

/// The source files that the code objects at `paths` name, each with a time by which it had been compiled.
///
/// A compiler that runs inside the program writes source too. So that time is not the program's start, but the moment
/// at which the first code object that names the file was saved.
fn named_files(paths: &BTreeSet<&Path>) -> BTreeMap<String, SystemTime> {
    let mut compiled_by = BTreeMap::new();
    for path in paths {
        let Some(saved) = modified(path) else {
            continue;
        };
        // Decoding tells of a code object that cannot be used.
        let Ok(object) = CodeObject::open(path) else {
            continue;
        };
        for source in object.source_files() {
            let time = compiled_by.entry(source).or_insert(saved);
            *time = saved.min(*time);
        }
    }
    compiled_by
}

fn collect(compiled_by: BTreeMap<String, SystemTime>, warnings: &mut Vec<SourceWarning>) -> Kept {
    let mut kept = Kept {
        version: VERSION,
        ..Kept::default()
    };
    let mut room = MAX_TOTAL_BYTES;
    for (path, time) in compiled_by {
        let Some(file) = DiskFile::source(Path::new(&path)) else {
            continue;
        };
        if file.changed_after(time) {
            warnings.push(SourceWarning::Changed(path.clone()));
            kept.changed.insert(path);
            continue;
        }
        match file.read(room) {
            Ok(text) => {
                room = room.saturating_sub(text.len() as u64);
                kept.files.insert(path, text);
            }
            Err(warning) => warnings.push(warning),
        }
    }
    kept
}

//! Finds the processes in a capture's rocpd databases, and the files that only repeat them.

use super::inventory::ResultFile;
use super::{CaptureWarning, PassedOver};
use crate::database;
use crate::names::FileKind;
use crate::rocprof_csv::converted_from;
use std::collections::HashMap;
use std::path::Path;

/// The databases among a capture's results.
#[derive(Default)]
pub(super) struct Databases<'a> {
    /// The processes of each file, as [`database::processes`] names them.
    processes: HashMap<&'a Path, Vec<String>>,
    /// By a process's id, the file from which it is read.
    by_guid: HashMap<String, &'a Path>,
}

impl<'a> Databases<'a> {
    /// Opens each database. A process that is in several, as after `rocpd merge`, is left to the first.
    pub(super) fn among(results: &[ResultFile<'a>], warnings: &mut Vec<CaptureWarning>) -> Self {
        let mut databases = Self::default();
        for result in results
            .iter()
            .filter(|result| result.kind == FileKind::Database)
        {
            let path = result.file.path.as_path();
            match database::processes(path) {
                Ok(processes) => databases.add(path, processes, warnings),
                Err(problem) => warnings.push(CaptureWarning::PassedOver {
                    path: path.to_owned(),
                    reason: PassedOver::Unreadable(problem),
                }),
            }
        }
        databases
    }

    fn add(&mut self, path: &'a Path, processes: Vec<String>, warnings: &mut Vec<CaptureWarning>) {
        let mut own = Vec::new();
        let mut original = path;
        for process in processes {
            let guid = database::guid(&process);
            if !guid.is_empty() {
                original = self.by_guid.entry(guid).or_insert(path);
            }
            if original == path {
                own.push(process);
            }
        }
        if own.is_empty() {
            warnings.push(CaptureWarning::Copy {
                path: path.to_owned(),
                original: original.to_owned(),
            });
        }
        self.processes.insert(path, own);
    }

    pub(super) fn processes(&self, path: &Path) -> &[String] {
        self.processes.get(path).map_or(&[], Vec::as_slice)
    }

    /// A database that has all of `result`, if `rocpd convert` made that.
    pub(super) fn original_of(&self, result: &ResultFile<'_>) -> Option<&'a Path> {
        let is_convertible = matches!(
            result.kind,
            FileKind::Counters | FileKind::KernelTrace | FileKind::MarkerTrace
        );
        if self.by_guid.is_empty() || !is_convertible || !result.file.path.is_file() {
            return None;
        }
        let mut original = None;
        for guid in converted_from(&result.file.path).ok()? {
            original = Some(*self.by_guid.get(&guid)?);
        }
        original
    }
}

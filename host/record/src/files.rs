//! The files of one profiled process, which are written as its results come.

use crate::append::AppendFile;
use crate::claim::Claim;
use crate::prefix::Prefix;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::path::Path;
use wavetap_capture::names::FileKind;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::pc_samples::Block;
use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch, KernelRow, MarkerRow};

/// The files of lines that grow while a program runs, besides that of the counters.
pub(crate) const LINE_FILES: [FileKind; 4] = [
    FileKind::Launches,
    FileKind::KernelTrace,
    FileKind::MarkerTrace,
    FileKind::RangeTimes,
];

/// The files under a claimed prefix. Those that grow are made when their first record comes.
pub(crate) struct ProcessFiles {
    claim: Claim,
    lines: HashMap<FileKind, AppendFile>,
    counters: Option<CounterWriter<AppendFile>>,
    samples: Option<AppendFile>,
}

impl ProcessFiles {
    pub(crate) fn new(claim: Claim) -> Self {
        Self {
            claim,
            lines: HashMap::new(),
            counters: None,
            samples: None,
        }
    }

    fn prefix(&self) -> &Prefix {
        &self.claim.prefix
    }

    /// Appends whole `lines` to one of the [`LINE_FILES`], and returns its length.
    pub(crate) fn append(&mut self, kind: FileKind, lines: &str) -> Result<u64, WriteError> {
        debug_assert!(LINE_FILES.contains(&kind));
        let prefix = &self.claim.prefix;
        let failed = |cause| WriteError::new(&prefix.path(kind), cause);
        let file = match self.lines.entry(kind) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(place) => {
                place.insert(AppendFile::resume(&prefix.path(kind)).map_err(failed)?)
            }
        };
        let header = match kind {
            FileKind::KernelTrace => KernelRow::header,
            FileKind::MarkerTrace => MarkerRow::header,
            _ => String::new,
        };
        if file.length() == 0 {
            file.write_all(header().as_bytes()).map_err(failed)?;
        }
        file.write_all(lines.as_bytes()).map_err(failed)?;
        Ok(file.length())
    }

    pub(crate) fn append_counters<'a>(
        &mut self,
        dispatch: &Dispatch,
        values: impl Iterator<Item = (&'a str, Option<f64>)>,
    ) -> Result<(), WriteError> {
        let prefix = &self.claim.prefix;
        let failed = |cause| WriteError::new(&prefix.counters(), cause);
        let writer = match &mut self.counters {
            Some(writer) => writer,
            none => {
                let file = AppendFile::create(&prefix.counters()).map_err(failed)?;
                none.insert(CounterWriter::new(file).map_err(failed)?)
            }
        };
        writer.append(dispatch, values).map_err(failed)
    }

    pub(crate) fn append_samples(&mut self, block: &Block<'_>) -> Result<(), WriteError> {
        let path = self.prefix().path(FileKind::RawSamples);
        let failed = |cause| WriteError::new(&path, cause);
        let file = match &mut self.samples {
            Some(file) => file,
            none => none.insert(AppendFile::create(&path).map_err(failed)?),
        };
        file.write_all(&block.to_bytes()).map_err(failed)
    }

    /// Writes a whole trace or code object.
    pub(crate) fn write(&self, kind: FileKind, bytes: &[u8]) -> Result<(), WriteError> {
        write_file(&self.prefix().path(kind), |file| file.write_all(bytes))
    }

    /// Makes the file at `source` one of the results, unless that has been done.
    pub(crate) fn copy_in(&self, kind: FileKind, source: &Path) -> Result<(), WriteError> {
        let path = self.prefix().path(kind);
        if path.exists() {
            return Ok(());
        }
        write_file(&path, |file| {
            std::io::copy(&mut std::fs::File::open(source)?, file).map(drop)
        })
    }

    /// Removes a file that this process wrote.
    pub(crate) fn remove(&self, kind: FileKind) -> Result<(), WriteError> {
        let path = self.prefix().path(kind);
        std::fs::remove_file(&path).map_err(|cause| WriteError::new(&path, cause))
    }
}

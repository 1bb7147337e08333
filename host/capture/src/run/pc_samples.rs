//! The PC samples of a pass.

use super::Pass;
use super::file::Format;
use crate::capture::CodeFile;
use crate::pc_samples::SampleFile;
use crate::results_json;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use wavetap_host::Families;

/// The files of a pass that are there only for PC samples, and the code that those can be in.
#[derive(Clone, Debug, Default)]
pub(crate) struct SampleFiles {
    pub(crate) raw: Option<PathBuf>,
    pub(crate) tables: Vec<PathBuf>,
    pub(crate) code: Arc<[Arc<CodeFile>]>,
    clock_ns: OnceLock<Option<Range<u64>>>,
}

impl SampleFiles {
    pub(crate) fn is_empty(&self) -> bool {
        self.raw.is_none() && self.tables.is_empty()
    }
}

impl Pass {
    /// The files with its PC samples. Where several formats have the same samples, the one that says most counts.
    pub fn sample_files(&self) -> Vec<SampleFile> {
        if let Some(path) = &self.samples.raw {
            return vec![SampleFile::Raw(path.clone())];
        }
        let mut files = self.files.iter();
        let json = files.find(|file| {
            file.format == Format::ResultsJson && results_json::has_samples(&file.path)
        });
        match json {
            Some(file) => vec![SampleFile::ResultsJson(file.path.clone())],
            None => Vec::from_iter(self.samples.tables.iter().cloned().map(SampleFile::Table)),
        }
    }

    /// The code objects that its samples can be in. Those that the user named come first.
    pub fn sampled_code(&self) -> &[Arc<CodeFile>] {
        &self.samples.code
    }

    /// The time from its first sample to its last, for which its files are read once more.
    pub(super) fn sample_clock_ns(&self) -> Option<Range<u64>> {
        let read = || {
            let mut clock_ns: Option<Range<u64>> = None;
            // A pipe can be read only once.
            for file in self
                .sample_files()
                .iter()
                .filter(|file| file.path().is_file())
            {
                // A file that cannot be used is reported when its samples are wanted.
                let _ = file.read(&Families::default(), &mut |sample, _| {
                    if let Some(time) = sample.timestamp_ns {
                        let clock = clock_ns.get_or_insert(time..time);
                        *clock = clock.start.min(time)..clock.end.max(time);
                    }
                });
            }
            clock_ns
        };
        self.samples.clock_ns.get_or_init(read).clone()
    }
}

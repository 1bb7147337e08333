//! The files that one process wrote in one execution of the program.

use super::in_order::Disorder;
use crate::capture::CaptureWarning;
use crate::names::PassFolder;
use crate::process::Process;
use crate::rocprof_csv::{AgentTable, CounterReader};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use wavetap_host::diagnostic::Warning;
use wavetap_host::input::InputError;

/// The files that share one prefix, apart from traces and code objects.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// The start of their paths, such as `out/pass_2/node3/812`.
    pub prefix: PathBuf,
    /// The same within the capture, such as `pass_2/node3/812`.
    pub name: String,
    /// The description that `record` left.
    pub description: Option<Process>,
    /// Whether the simulator made the data. Whatever shows or saves it must say so.
    pub simulated: bool,
    /// The GPUs of the machine. The table is empty if its file is missing.
    pub gpus: Arc<AgentTable>,
    /// The counter results.
    pub counters: Option<Arc<CounterFile>>,
    /// The file of [launches](crate::launch).
    pub launches: Option<PathBuf>,
    /// The trouble that was met while recording it or opening its files.
    pub warnings: Vec<Warning>,
    /// The folders in its path that number passes, outermost first.
    pub(crate) folders: Vec<PassFolder>,
    /// The folder to which `record` moved it when a later run took its prefix.
    pub(crate) archive: Option<PathBuf>,
    /// The time at which its results were last written.
    pub(crate) modified: Option<SystemTime>,
    /// The GPU and the number of each of its traced dispatches.
    pub(crate) traced: BTreeSet<(Option<u64>, u64)>,
    /// Whether its files have the names of other files in their folder, but for an addition such as ` (1)`.
    pub(crate) is_namesake: bool,
}

impl Pass {
    /// The rank of its process in a parallel job.
    pub fn rank(&self) -> Option<u32> {
        self.description.as_ref()?.rank
    }

    /// Its description, if that is of the whole run: the run's name is then the same in all ranks and passes.
    pub(crate) fn run_description(&self) -> Option<&Process> {
        self.description
            .as_ref()
            .filter(|process| process.started_ns.is_some())
    }

    /// The name that one launcher of `record` gave to all the processes that it started.
    pub(crate) fn launcher(&self) -> Option<&str> {
        Some(self.description.as_ref()?.run.as_str()).filter(|name| !name.is_empty())
    }

    /// The outline of its counter file, if it has a usable one.
    pub(super) fn outline(&self) -> Option<&CounterOutline> {
        self.counters.as_ref()?.outline().ok()
    }

    /// The process id, from its description or else from its prefix.
    pub(super) fn pid(&self) -> Option<u32> {
        match &self.description {
            Some(process) => Some(process.pid),
            None => self.prefix.file_name()?.to_str()?.parse().ok(),
        }
    }

    /// The name of its machine. rocprofv3 names a folder after it, unless the user chose the prefix.
    pub(super) fn host(&self) -> Option<&str> {
        if let Some(process) = &self.description {
            return Some(&process.hostname);
        }
        self.pid()?;
        let folder = self.prefix.parent()?.file_name()?.to_str()?;
        PassFolder::parse(folder).is_none().then_some(folder)
    }
}

/// A file of counter results.
#[derive(Debug)]
pub struct CounterFile {
    /// The file.
    pub path: PathBuf,
    outline: OnceLock<Result<CounterOutline, InputError>>,
}

/// The facts about a counter file that must be known before its first dispatch is handed on.
#[derive(Debug, Default)]
pub(crate) struct CounterOutline {
    pub(crate) counters: BTreeSet<Arc<str>>,
    /// The label of the GPU in its first row.
    pub(crate) first_gpu: Option<Arc<str>>,
    /// The time from its first dispatch to its last, on its machine's clock.
    pub(crate) clock_ns: Option<Range<u64>>,
    pub(super) disorder: Disorder,
    pub(super) warnings: Vec<Warning>,
}

impl CounterFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            outline: OnceLock::new(),
        }
    }

    /// The outline, for which the whole file is read once. So a damaged file is refused before any of it is used.
    pub(crate) fn outline(&self) -> Result<&CounterOutline, InputError> {
        let outline = self.outline.get_or_init(|| self.read_outline());
        outline.as_ref().map_err(InputError::clone)
    }

    fn read_outline(&self) -> Result<CounterOutline, InputError> {
        let mut outline = CounterOutline::default();
        // A pipe can be read only once, so its rows are all held.
        if self.path.exists() && !self.path.is_file() {
            outline.disorder = Disorder::UNKNOWN;
            return Ok(outline);
        }
        let mut reader = CounterReader::open(&self.path)?;
        for part in &mut reader {
            let part = part?;
            let dispatch = part.dispatch;
            outline.disorder.note(dispatch.dispatch_id);
            outline
                .counters
                .extend(part.values.into_iter().map(|(name, _)| name));
            outline.first_gpu.get_or_insert(dispatch.agent);
            if dispatch.start_ns > 0 {
                let clock = outline
                    .clock_ns
                    .get_or_insert(dispatch.start_ns..dispatch.end_ns);
                clock.start = clock.start.min(dispatch.start_ns);
                clock.end = clock.end.max(dispatch.end_ns);
            }
        }
        if let Some(cut) = reader.cut_line() {
            outline
                .warnings
                .push(Warning::from(cut).about(self.path.display()));
        }
        if outline.first_gpu.is_none() {
            outline
                .warnings
                .push(CaptureWarning::NoCounterRows(self.path.clone()).into());
        }
        Ok(outline)
    }
}

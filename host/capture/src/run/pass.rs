//! The files that one process wrote in one execution of the program.

use super::file::{DispatchFile, Outline};
use super::pc_samples::SampleFiles;
use super::row::Table;
use crate::names::PassFolder;
use crate::process::Process;
use crate::rocprof_csv::AgentTable;
use crate::workload::Workload;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use wavetap_host::agent::Agent;
use wavetap_host::diagnostic::Warning;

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
    /// The rest of what is known of the GPU, if the files are rocprof-compute's.
    pub workload: Option<Arc<Workload>>,
    /// The file of [kernel times by range](crate::range_times).
    pub range_times: Option<PathBuf>,
    /// The kernels' [statistics](crate::rocprof_csv::NamedTimes), which add nothing to a table of their times.
    pub kernel_statistics: Option<PathBuf>,
    /// The ranges' statistics, which add nothing to [the ranges](Self::read_ranges).
    pub marker_statistics: Option<PathBuf>,
    /// The table of ranges and marks.
    pub(crate) marker_trace: Option<PathBuf>,
    /// The files that list dispatches, with those that say most first.
    pub(crate) files: Vec<Arc<DispatchFile>>,
    /// The outline of all those files.
    pub(crate) outline: OnceLock<Outline>,
    /// The files of PC samples.
    pub(crate) samples: SampleFiles,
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

    /// Whether `record` made it.
    pub fn has_launcher(&self) -> bool {
        self.launcher().is_some()
    }

    /// Whether it has counter results, or a file that is meant for them.
    pub fn has_counters(&self) -> bool {
        self.files
            .iter()
            .any(|file| file.is_for_counters() || file.has(Table::Counters))
    }

    /// Whether it has a table with the times of all its dispatches.
    pub fn has_times(&self) -> bool {
        self.files.iter().any(|file| file.has(Table::Times))
    }

    /// The outline of its dispatches, if a usable file lists any.
    pub(super) fn outline(&self) -> Option<&Outline> {
        let outline = self.outline.get_or_init(|| {
            let mut outline = Outline::default();
            for survey in self.files.iter().filter_map(|file| file.survey().ok()) {
                outline.merge(&survey.outline);
            }
            outline
        });
        outline.first_gpu.is_some().then_some(outline)
    }

    /// The GPU that its files call `label`. rocprof-compute describes one GPU, whatever their labels.
    pub(super) fn gpu(&self, label: &str) -> Option<&Agent> {
        match self.workload {
            Some(_) => self.gpus.agents.first(),
            None => self.gpus.find(label),
        }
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

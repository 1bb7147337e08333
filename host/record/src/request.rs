//! What the launcher asks of the library in the program: a file in the run's folder, which a variable names.

use crate::RequestError;
use crate::placeholders::expand;
use crate::prefix::Prefix;
use crate::run_name::RunName;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;
use wavetap_capture::names::PassFolder;
use wavetap_capture::process::Process;
use wavetap_host::Families;
use wavetap_host::job::Job;

pub(crate) const FOLDER_VARIABLE: &str = "WAVETAP_RECORD";
/// The request and the journals are private to one release, so both ends must be of it.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const FILE_NAME: &str = "request.json";
const DEFAULT_FILE: &str = "%hostname%/%pid%";

/// How a recording goes, beyond what rocprofv3's keys say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// How long a kernel may keep other queues waiting before they are let in.
    pub watchdog: Duration,
    /// How long a profiled dispatch may take before it counts as hung, and the program is ended. By default, for ever.
    pub kernel_timeout: Option<Duration>,
    /// Profile a GPU even at a performance level at which its counters can read zero.
    pub ignore_performance_level: bool,
    /// Send the program's standard output to standard error.
    pub divert_output: bool,
    /// Delete the earlier results under the same names, once the new ones are there.
    pub overwrite: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            watchdog: Duration::from_secs(30),
            kernel_timeout: None,
            ignore_performance_level: false,
            divert_output: false,
            overwrite: false,
        }
    }
}

/// One launch of the program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) job: Job,
    /// The user named nothing to collect, so everything is timed and the tool library chooses what else to measure.
    pub(crate) is_automatic: bool,
    pub(crate) settings: Settings,
    /// The GPU families that the launcher loaded, in their order.
    pub(crate) plugins: Vec<PathBuf>,
    /// Where the launcher was started. The program may change its own working folder.
    pub(crate) base: PathBuf,
    /// The job's folder within the output directory, such as `pmc_2`.
    pub(crate) job_folder: Option<String>,
    /// Which of the job's passes this is, if it has several.
    pub(crate) pass: Option<usize>,
    /// The run that all jobs, passes and ranks belong to.
    pub(crate) run: RunName,
    /// The program and its arguments.
    pub(crate) command: Vec<String>,
}

/// Whether `job` names any counter.
pub(crate) fn names_counters(job: &Job) -> bool {
    let mut sets = job.pmc.iter().chain(job.pmc_groups.iter().flatten());
    sets.any(|names| !names.is_empty())
}

impl Request {
    /// The request for `job`, with what its keys imply spelled out.
    pub(crate) fn of_job(mut job: Job) -> Self {
        if job.has_trace_options() {
            job.advanced_thread_trace.get_or_insert(true);
        }
        if job.asks_for_every_trace() {
            job.marker_trace.get_or_insert(true);
        }
        // A range's own time is only that of its launching. Users want the time of its kernels.
        if job.stats == Some(true) || job.marker_trace == Some(true) {
            job.kernel_trace.get_or_insert(true);
        }
        // A sample names its kernel through its dispatch, and the dispatches' times tell apart those that share a slot.
        let samples = job.sampling_method().is_some();
        if samples {
            job.kernel_trace.get_or_insert(true);
        }
        let switches = [
            Some(samples),
            job.advanced_thread_trace,
            job.kernel_trace,
            job.marker_trace,
        ];
        let is_automatic = !names_counters(&job) && !switches.contains(&Some(true));
        if is_automatic {
            job.advanced_thread_trace.get_or_insert(true);
            job.kernel_trace = Some(true);
            job.spread_passes = Some(true);
        }
        Self {
            job,
            is_automatic,
            ..Self::default()
        }
    }

    pub(crate) fn write(&self, folder: &Path) -> std::io::Result<()> {
        let file =
            serde_json::json!({ "version": VERSION, "request": serde_json::to_value(self)? });
        std::fs::write(folder.join(FILE_NAME), file.to_string())
    }

    pub(crate) fn read(folder: &Path) -> std::io::Result<Self> {
        let file: serde_json::Value =
            serde_json::from_slice(&std::fs::read(folder.join(FILE_NAME))?)?;
        if file["version"] != VERSION {
            let launcher = &file["version"];
            return Err(std::io::Error::other(format!(
                "the tool library is that of wavetap {VERSION}, and the program's version is {launcher}; unset WAVETAP_TOOL"
            )));
        }
        Ok(Self::deserialize(&file["request"])?)
    }

    /// Only the launcher's plugins are loaded, and none from beside the profiled program.
    pub(crate) fn families(&self) -> Result<Families, Box<dyn std::error::Error>> {
        let mut families = Families::default();
        for plugin in &self.plugins {
            families.load(plugin)?;
        }
        for family in Families::linked().iter() {
            families.add(family.clone());
        }
        Ok(families)
    }

    /// Of a job's passes, the first also takes the trace.
    pub(crate) fn traces(&self) -> bool {
        self.job.advanced_thread_trace == Some(true) && self.pass.unwrap_or(0) == 0
    }

    /// Whether its results refer to code objects.
    pub(crate) fn needs_code(&self) -> bool {
        self.traces() || self.job.sampling_method().is_some()
    }

    pub(crate) fn counts(&self) -> bool {
        self.is_automatic || names_counters(&self.job)
    }

    /// Of a job's passes, only the first is timed.
    pub(crate) fn times_kernels(&self) -> bool {
        self.job.kernel_trace == Some(true) && self.pass.unwrap_or(0) == 0
    }

    pub(crate) fn times_markers(&self) -> bool {
        self.job.marker_trace == Some(true) && self.pass.unwrap_or(0) == 0
    }

    /// Whether a process of this rank is profiled. One that no parallel launcher started always is.
    pub(crate) fn covers_rank(&self, rank: Option<u32>) -> bool {
        match (&self.job.profile_mpi_ranks, rank) {
            (Some(ranks), Some(rank)) => ranks.contains(rank),
            _ => true,
        }
    }

    /// The output directory and the start of the file names, for `process`.
    fn place(&self, process: &Process) -> Result<Place, RequestError> {
        let directory = expand(self.job.output_directory.as_deref().unwrap_or(""), process)?;
        let file = match self.job.output_file.as_deref() {
            None | Some("") => DEFAULT_FILE,
            Some(given) => given,
        };
        let file = PathBuf::from(expand(file, process)?);
        let Some(name) = file.file_name() else {
            return Err(RequestError::NamelessOutput(file));
        };
        // An absolute name overrides the directory, but each job still needs a folder of its own.
        Ok(match file.parent() {
            Some(parent) if file.is_absolute() => Place {
                directory: parent.to_owned(),
                file: name.into(),
            },
            _ => Place {
                directory: self.base.join(directory),
                file,
            },
        })
    }

    /// The output directory of `process`, with the job's folder.
    pub(crate) fn job_directory(&self, process: &Process) -> Result<PathBuf, RequestError> {
        let mut directory = self.place(process)?.directory;
        directory.extend(&self.job_folder);
        Ok(directory.components().collect())
    }

    /// Where `process` writes. The first pass writes where the joined results will be.
    pub(crate) fn prefix(&self, process: &Process) -> Result<Prefix, RequestError> {
        let mut path = self.job_directory(process)?;
        if let Some(pass @ 1..) = self.pass {
            path.push(PassFolder::Part(pass as u64 + 1).to_string());
        }
        path.push(self.place(process)?.file);
        Ok(Prefix(path.components().collect()))
    }

    /// The deepest folder that holds every process's files: what the directories of two unlike processes share.
    pub(crate) fn common_folder(&self) -> Result<PathBuf, RequestError> {
        let one = Process::current();
        let mut other = one.clone();
        other.hostname.push('-');
        other.pid += 1;
        other.rank = Some(one.rank.unwrap_or(0) + 1);
        other.ranks = Some(one.ranks.unwrap_or(1) + 1);

        let one = self.place(&one)?.directory;
        let other = self.place(&other)?.directory;
        let pairs = one.components().zip(other.components());
        Ok(pairs
            .take_while(|(one, other)| one == other)
            .map(|(part, _)| part)
            .collect())
    }
}

/// The two output options, with their placeholders filled in.
struct Place {
    directory: PathBuf,
    file: PathBuf,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(folder: &str, file: &str, job_folder: Option<&str>) -> Request {
        let job = Job {
            output_directory: Some(folder.into()),
            output_file: Some(file.into()),
            ..Job::default()
        };
        let job_folder = job_folder.map(String::from);
        Request {
            job,
            base: "/100%rank%".into(),
            job_folder,
            ..Request::default()
        }
    }

    #[test]
    fn only_a_job_that_names_nothing_to_collect_is_automatic() {
        let outline = |keys: &[(&str, &str)]| {
            let mut job = Job::default();
            for (key, value) in keys {
                job.set(key, value).unwrap();
            }
            let request = Request::of_job(job);
            let parts = [
                (request.is_automatic, "automatic"),
                (request.times_kernels(), "times"),
                (request.times_markers(), "markers"),
                (request.counts(), "counters"),
                (request.traces(), "traces"),
            ];
            Vec::from_iter(
                parts
                    .iter()
                    .filter(|(is_on, _)| *is_on)
                    .map(|(_, name)| *name),
            )
            .join(" ")
        };
        assert_eq!(outline(&[]), "automatic times counters traces");
        assert_eq!(outline(&[("hip_trace", "true")]), outline(&[]));
        assert_eq!(outline(&[("att", "false")]), "automatic times counters");
        assert_eq!(outline(&[("att_target_cu", "2")]), "traces");
        assert_eq!(outline(&[("pmc", "SQ_WAVES")]), "counters");
        assert_eq!(
            outline(&[("stats", "true"), ("att", "true")]),
            "times traces"
        );
        assert_eq!(outline(&[("sys_trace", "true")]), "times markers");
    }

    #[test]
    fn files_go_where_rocprofv3_puts_them() {
        let mut process = Process::current();
        process.hostname = "n3".into();
        process.pid = 812;
        process.rank = Some(5);
        for (folder, file, job_folder, expected) in [
            ("", "", None, "/100%rank%/n3/812"),
            ("out/", "r%rank%", Some("pmc_2"), "/100%rank%/out/pmc_2/r5"),
            ("/scratch/%hostname%", "./a", None, "/scratch/n3/a"),
            ("out", "/scratch/a", Some("pass_1"), "/scratch/pass_1/a"),
        ] {
            assert_eq!(
                request(folder, file, job_folder)
                    .prefix(&process)
                    .unwrap()
                    .0,
                Path::new(expected)
            );
        }
    }

    #[test]
    fn a_library_refuses_the_request_of_another_release() {
        let folder = tempfile::tempdir().unwrap();
        request("out", "a", None).write(folder.path()).unwrap();
        assert_eq!(
            Request::read(folder.path())
                .unwrap()
                .job
                .output_file
                .as_deref(),
            Some("a")
        );

        let file = folder.path().join(FILE_NAME);
        std::fs::write(
            &file,
            std::fs::read_to_string(&file)
                .unwrap()
                .replace(VERSION, "99.0.0"),
        )
        .unwrap();
        assert!(
            Request::read(folder.path())
                .unwrap_err()
                .to_string()
                .contains("99.0.0")
        );
    }

    #[test]
    fn the_common_folder_ends_where_processes_part() {
        for folder in ["/scratch/run/%rank%/deep", "/scratch/run/of_%tag%"] {
            assert_eq!(
                request(folder, "", None).common_folder().unwrap(),
                Path::new("/scratch/run")
            );
        }
    }
}

//! What the launcher asks of the library in the program: a file in the run's folder, which a variable names.

use crate::naming::{self, Prefix};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;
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
#[non_exhaustive]
pub struct Settings {
    /// How long a kernel may keep other queues waiting before they are let in.
    pub watchdog: Duration,
    /// How long a profiled dispatch may take before it counts as hung, and the program is ended. By default, for ever.
    pub kernel_timeout: Option<Duration>,
    /// Profile a GPU even at a performance level at which its counters can read zero.
    pub ignore_performance_level: bool,
    /// Send the program's standard output to standard error.
    pub divert_output: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            watchdog: Duration::from_secs(30),
            kernel_timeout: None,
            ignore_performance_level: false,
            divert_output: false,
        }
    }
}

/// One run of the program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) job: Job,
    pub(crate) settings: Settings,
    /// The GPU families that the launcher loaded, in their order.
    pub(crate) plugins: Vec<PathBuf>,
    /// Where the launcher was started. The program may change its own working folder.
    pub(crate) base: PathBuf,
    /// The job's folder within the output directory, such as `pmc_2`.
    pub(crate) job_folder: Option<String>,
    /// Which of the job's passes this is, if it has several.
    pub(crate) pass: Option<usize>,
}

impl Request {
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
    pub(crate) fn families(&self) -> Result<Families, String> {
        let mut families = Families::default();
        self.plugins
            .iter()
            .try_for_each(|plugin| families.load(plugin))
            .map_err(|why| why.to_string())?;
        Families::linked()
            .iter()
            .cloned()
            .for_each(|family| families.add(family));
        Ok(families)
    }

    /// Of a job's passes, the first also takes the trace.
    pub(crate) fn traces(&self) -> bool {
        self.job.advanced_thread_trace == Some(true) && self.pass.unwrap_or(0) == 0
    }

    /// The output directory and the start of the file names, for `process`.
    fn place(&self, process: &Process) -> Result<(PathBuf, PathBuf), String> {
        let given = |key: &Option<String>, default| {
            naming::expand(
                key.as_deref()
                    .filter(|text| !text.is_empty())
                    .unwrap_or(default),
                process,
            )
            .map(PathBuf::from)
        };
        let (folder, file) = (
            given(&self.job.output_directory, "")?,
            given(&self.job.output_file, DEFAULT_FILE)?,
        );
        // An absolute name overrides the directory, but each job still needs a folder of its own.
        match (file.is_absolute(), file.parent(), file.file_name()) {
            (true, Some(parent), Some(name)) => Ok((parent.to_owned(), name.into())),
            (_, _, Some(_)) => Ok((self.base.join(folder), file)),
            _ => Err(format!(
                "the output file `{}` does not end in a name",
                file.display()
            )),
        }
    }

    /// The output directory of `process`, with the job's folder.
    pub(crate) fn job_directory(&self, process: &Process) -> Result<PathBuf, String> {
        Ok(self
            .place(process)?
            .0
            .components()
            .chain(
                self.job_folder
                    .iter()
                    .flat_map(|it| Path::new(it).components()),
            )
            .collect())
    }

    /// Where `process` writes. The first pass writes where the joined results will be.
    pub(crate) fn prefix(&self, process: &Process) -> Result<Prefix, String> {
        let (mut path, file) = (self.job_directory(process)?, self.place(process)?.1);
        path.extend(
            self.pass
                .filter(|&pass| pass > 0)
                .map(|pass| format!("part_{}", pass + 1)),
        );
        Ok(Prefix(path.join(file).components().collect()))
    }

    /// The deepest folder that holds every process's files.
    pub(crate) fn common_folder(&self) -> Result<PathBuf, String> {
        let one = Process::current();
        let mut other = one.clone();
        (other.hostname, other.pid) = (format!("{}-", one.hostname), one.pid + 1);
        (other.rank, other.ranks) = (
            Some(one.rank.unwrap_or(0) + 1),
            Some(one.ranks.unwrap_or(1) + 1),
        );
        let (one, other) = (self.place(&one)?.0, self.place(&other)?.0);
        Ok(one
            .components()
            .zip(other.components())
            .take_while(|(one, other)| one == other)
            .map(|(part, _)| part)
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(folder: &str, file: &str, job_folder: Option<&str>) -> Request {
        let mut job = Job::default();
        (job.output_directory, job.output_file) = (Some(folder.into()), Some(file.into()));
        let job_folder = job_folder.map(String::from);
        Request {
            job,
            base: "/100%rank%".into(),
            job_folder,
            ..Request::default()
        }
    }

    #[test]
    fn files_go_where_rocprofv3_puts_them() {
        let mut process = Process::current();
        (process.hostname, process.pid, process.rank) = ("n3".into(), 812, Some(5));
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

//! Job files: text, YAML and JSON.

use super::error::JobWarning;
use super::{Job, JobError};
use crate::diagnostic::Warning;
use crate::document::{self, SyntaxError, Value, field, items};
use crate::input::{InputError, read_text};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;
const MAX_JOBS: usize = 1024;
const MAX_REFUSALS: usize = 20;
/// A file that is no job file at all would get a warning for every line.
const MAX_IGNORED_LINE_WARNINGS: usize = 10;

/// The reason that a file gives no jobs.
#[derive(Debug, thiserror::Error)]
enum JobFileError {
    #[error("a job file's name must end in .txt, .yaml, .yml or .json")]
    Extension,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("has no line such as `pmc: SQ_WAVES`")]
    NoPmcLine,
    #[error("expected the key `jobs`, with a list of jobs under it")]
    NoJobs,
    #[error("has {0} jobs, and the limit is {MAX_JOBS}")]
    TooManyJobs(usize),
    #[error("job {0} is not a map of keys such as `pmc`")]
    NotAMap(usize),
    #[error("line {0}: {1}")]
    InLine(usize, JobError),
    #[error("{}", refusals(.0))]
    InJobs(Vec<(usize, JobError)>),
}

/// Each refused key with its job's number, so that one try shows all that must change.
fn refusals(errors: &[(usize, JobError)]) -> String {
    let shown = errors.iter().take(MAX_REFUSALS);
    Vec::from_iter(shown.map(|(number, error)| format!("job {number}: {error}"))).join("; ")
}

/// The jobs of one of rocprofv3's `-i` files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFile {
    /// The jobs, in order. There is at least one.
    pub jobs: Vec<Job>,
    /// Warnings about what the file asks for and will not get, its jobs' [warnings](Job::warnings) included.
    pub warnings: Vec<Warning>,
    folder_prefix: &'static str,
}

impl JobFile {
    /// Reads a `.txt`, `.yaml`, `.yml` or `.json` file.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_ascii_lowercase();
        Self::parse(&read_text(path, MAX_BYTES)?, &extension)
            .map_err(|problem| InputError::new(path, problem))
    }

    /// The folder, within the output directory, that rocprofv3 gives the job at `index`.
    pub fn folder(&self, index: usize) -> Option<String> {
        let has_one = self.jobs.len() > 1 || self.jobs.get(index)?.pmc.is_some();
        has_one.then(|| format!("{}_{}", self.folder_prefix, index + 1))
    }

    fn parse(text: &str, extension: &str) -> Result<Self, JobFileError> {
        let mut warnings = Vec::new();
        let (jobs, folder_prefix) = match extension {
            "txt" => (text_jobs(text, &mut warnings)?, "pmc"),
            "yaml" | "yml" => (
                listed_jobs(&document::parse_yaml(text)?, &mut warnings)?,
                "pass",
            ),
            "json" => (
                listed_jobs(&document::parse_json(text)?, &mut warnings)?,
                "pass",
            ),
            _ => return Err(JobFileError::Extension),
        };
        if jobs.len() > MAX_JOBS {
            return Err(JobFileError::TooManyJobs(jobs.len()));
        }
        warnings.extend(jobs.iter().flat_map(Job::warnings));
        warnings.sort();
        warnings.dedup();
        Ok(Self {
            jobs,
            warnings,
            folder_prefix,
        })
    }
}

/// A job for each `pmc:` line.
fn text_jobs(text: &str, warnings: &mut Vec<Warning>) -> Result<Vec<Job>, JobFileError> {
    let mut jobs = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let line = line.split('#').next().unwrap_or(line).trim();
        let (key, value) = line.split_once(':').unwrap_or(("", line));
        // rocprof's sample files have lines such as `range:`, which ask for nothing.
        if value.trim().is_empty() {
            continue;
        }
        let last_word = key.split_whitespace().last().unwrap_or_default();
        if last_word.eq_ignore_ascii_case("pmc") {
            let mut job = Job::default();
            job.set("pmc", value)
                .map_err(|error| JobFileError::InLine(number, error))?;
            jobs.push(job);
        } else if warnings.len() < MAX_IGNORED_LINE_WARNINGS {
            let start = line.chars().take(60).collect();
            warnings.push(JobWarning::IgnoredLine { number, start }.into());
        }
    }
    if jobs.is_empty() {
        return Err(JobFileError::NoPmcLine);
    }
    Ok(jobs)
}

/// A job for each map under `jobs`.
fn listed_jobs(tree: &Value, warnings: &mut Vec<Warning>) -> Result<Vec<Job>, JobFileError> {
    let listed = field(tree, "jobs").map(items).unwrap_or_default();
    if listed.is_empty() {
        return Err(JobFileError::NoJobs);
    }
    let outer_keys = tree.as_object().into_iter().flat_map(|map| map.keys());
    for key in outer_keys.take(MAX_IGNORED_LINE_WARNINGS) {
        if !key.trim().eq_ignore_ascii_case("jobs") {
            warnings.push(JobWarning::KeyOutsideJobs(key.clone()).into());
        }
    }
    let mut jobs = Vec::new();
    let mut errors = Vec::new();
    for (keys, number) in listed.iter().zip(1..) {
        let mut job = Job::default();
        for (key, value) in keys.as_object().ok_or(JobFileError::NotAMap(number))? {
            if let Err(error) = job.set_value(key, value) {
                errors.push((number, error));
            }
        }
        if let Err(error) = job.check() {
            errors.push((number, error));
        }
        jobs.push(job);
    }
    if errors.is_empty() {
        Ok(jobs)
    } else {
        Err(JobFileError::InJobs(errors))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pmc_line_of_a_text_file_is_a_job_and_other_lines_are_pointed_out() {
        let file = JobFile::parse(
            "# pmc: A\npmc : B,C # D\n\nPMC:\tSQ:4\nrange:\nkernel: gemm",
            "txt",
        )
        .unwrap();
        let names: Vec<_> = file.jobs.iter().map(|job| job.counters_on(0)).collect();
        assert_eq!(names, [vec!["B", "C"], vec!["SQ:4"]]);
        assert_eq!(file.folder(1).as_deref(), Some("pmc_2"));
        assert!(
            matches!(&file.warnings[..], [only] if only.message.starts_with("line 6 (`kernel: gemm`)"))
        );
    }

    #[test]
    fn yaml_and_json_say_the_same() {
        let yaml = "Jobs:\n- att: yes\n  att_buffer_size: 0x100000\n  kernel_iteration_range: [1, [5-8]]\n\
                    \x20 output_format: [CSV, otf2]\n  hip_trace: false\n  output_file:\n";
        let json = r#"{"jobs": [{"advanced_thread_trace": true, "att_buffer_size": "1048576",
                      "kernel_iteration_range": "1,5-8", "output_format": "CSV otf2"}]}"#;
        let file = JobFile::parse(yaml, "yml").unwrap();
        assert_eq!(file, JobFile::parse(json, "json").unwrap());
        assert_eq!(
            (file.jobs[0].att_buffer_size, file.folder(0)),
            (Some(1 << 20), None)
        );
        assert!(matches!(&file.warnings[..], [only] if only.message.contains("`otf2`")));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_cause() {
        for (text, extension, cause) in [
            ("", "txt", "no line"),
            ("pmc: A", "csv", ".txt, .yaml"),
            ("jobs: []", "yaml", "`jobs`"),
            (
                "jobs: [{pmc: [A]}, {att_target_cu: -1}]",
                "yaml",
                "job 2: `att_target_cu`",
            ),
            (
                r#"{"jobs": [{"pmc": ["A"], "pmc": ["B"]}]}"#,
                "json",
                "duplicate",
            ),
            ("jobs:\n\t- pmc: [A]\n", "yaml", "tab"),
        ] {
            let problem = JobFile::parse(text, extension).unwrap_err().to_string();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn every_refused_key_is_named_at_once() {
        let text = "jobs: [{spm: [A], att_target_cu: 99}, {attach: 7}]";
        let problem = JobFile::parse(text, "yaml").unwrap_err().to_string();
        for key in ["job 1: `spm`", "job 1: `att_target_cu`", "job 2: `attach`"] {
            assert!(problem.contains(key), "{problem}");
        }
    }

    #[test]
    fn a_key_beside_the_jobs_is_pointed_out() {
        let file = JobFile::parse("jobs: [{att: true}]\npmc: [SQ_WAVES]", "yaml").unwrap();
        assert!(
            matches!(&file.warnings[..], [only] if only.message.starts_with("`pmc` is ignored"))
        );
    }

    #[test]
    fn no_break_spaces_indent_and_separate_as_spaces_do() {
        let text = "jobs:\n  - pmc: [SQ_WAVES]\n    att_target_cu: 2\n";
        assert_eq!(
            JobFile::parse(&text.replace(' ', "\u{a0}"), "yaml").unwrap(),
            JobFile::parse(text, "yaml").unwrap()
        );
    }
}

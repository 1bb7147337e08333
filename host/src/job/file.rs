//! Job files: text, YAML and JSON.

use super::{Job, JobError};
use crate::document::{self, Value, field, items, scalar};
use crate::input::{InputError, read_text};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;
const MAX_JOBS: usize = 1024;

/// The jobs of one of rocprofv3's `-i` files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobFile {
    /// The jobs, in order. There is at least one.
    pub jobs: Vec<Job>,
    /// What the file asks for and will not get, its jobs' [warnings](Job::warnings) included.
    pub warnings: Vec<String>,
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
    #[doc(hidden)]
    pub fn folder(&self, index: usize) -> Option<String> {
        let has_one = self.jobs.len() > 1 || self.jobs.get(index)?.pmc.is_some();
        has_one.then(|| format!("{}_{}", self.folder_prefix, index + 1))
    }

    fn parse(text: &str, extension: &str) -> Result<Self, String> {
        let mut warnings = Vec::new();
        let (jobs, folder_prefix) = match extension {
            "txt" => (text_jobs(text, &mut warnings)?, "pmc"),
            "yaml" | "yml" => (listed_jobs(&document::parse_yaml(text)?)?, "pass"),
            "json" => (listed_jobs(&document::parse_json(text)?)?, "pass"),
            _ => return Err("a job file's name must end in .txt, .yaml, .yml or .json".into()),
        };
        if jobs.len() > MAX_JOBS {
            return Err(format!(
                "has {} jobs, and the limit is {MAX_JOBS}",
                jobs.len()
            ));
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

fn text_jobs(text: &str, warnings: &mut Vec<String>) -> Result<Vec<Job>, String> {
    let mut jobs = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let line = line.split('#').next().unwrap_or(line).trim();
        let (key, value) = line.split_once(':').unwrap_or(("", line));
        if value.trim().is_empty() {
            continue;
        }
        if key
            .split_whitespace()
            .last()
            .is_some_and(|word| word.eq_ignore_ascii_case("pmc"))
        {
            let mut job = Job::default();
            job.set("pmc", value)
                .map_err(|error| format!("line {number}: {error}"))?;
            jobs.push(job);
        } else if warnings.len() < 10 {
            let start: String = line.chars().take(60).collect();
            warnings.push(format!(
                "line {number} (`{start}`) is ignored: a text job file has only `pmc:` lines"
            ));
        }
    }
    if jobs.is_empty() {
        Err("has no line such as `pmc: SQ_WAVES`".into())
    } else {
        Ok(jobs)
    }
}

fn listed_jobs(tree: &Value) -> Result<Vec<Job>, String> {
    let listed = field(tree, "jobs")
        .map(items)
        .filter(|jobs| !jobs.is_empty());
    let listed = listed.ok_or("expected the key `jobs`, with a list of jobs under it")?;
    let job = |(keys, number): (&Value, u32)| {
        let keys = keys
            .as_mapping()
            .ok_or(format!("job {number} is not a map of keys such as `pmc`"))?;
        job_of(keys).map_err(|error| format!("job {number}: {error}"))
    };
    listed.iter().zip(1..).map(job).collect()
}

fn job_of(keys: &serde_norway::Mapping) -> Result<Job, JobError> {
    let mut job = Job::default();
    for (key, value) in keys {
        job.set_value(&scalar(key).unwrap_or_default(), value)?;
    }
    job.check().map(|()| job)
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
            matches!(&file.warnings[..], [only] if only.starts_with("line 6 (`kernel: gemm`)"))
        );
    }

    #[test]
    fn yaml_and_json_say_the_same() {
        let yaml = "Jobs:\n\t- att: yes\n\t  att_buffer_size: 0x100000\n\t  kernel_iteration_range: [1, [5-8]]\n\
                    \t  output_format: [CSV, otf2]\n\t  hip_trace: false\n\t  output_file:\n";
        let json = r#"{"jobs": [{"advanced_thread_trace": true, "att_buffer_size": "1048576",
                      "kernel_iteration_range": "1,5-8", "output_format": "CSV otf2"}]}"#;
        let file = JobFile::parse(yaml, "yml").unwrap();
        assert_eq!(file, JobFile::parse(json, "json").unwrap());
        assert_eq!(
            (file.jobs[0].att_buffer_size, file.folder(0)),
            (Some(1 << 20), None)
        );
        assert!(matches!(&file.warnings[..], [only] if only.contains("`otf2`")));
    }

    #[test]
    fn tabs_for_indents_comments_in_json_and_trailing_commas_do_no_harm() {
        let clean = JobFile::parse("jobs:\n  - pmc: [A]\n    att: no\n", "yaml").unwrap();
        assert_eq!(
            JobFile::parse("jobs:\n\t- pmc: [A]\n\t\tatt: no\n", "yaml").unwrap(),
            clean
        );
        let json = "// mine\n{\"jobs\": [{\"pmc\": [\"A\",], \"att\": false},]}";
        assert_eq!(JobFile::parse(json, "json").unwrap(), clean);
    }

    #[test]
    fn a_bad_file_is_refused_with_its_cause() {
        let laughs = (b'b'..=b'k').fold("a: &a [x,x]\n".to_owned(), |text, name| {
            format!(
                "{text}{0}: &{0} [{1}]\n",
                name as char,
                format!("*{},", (name - 1) as char).repeat(9)
            )
        });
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
            (&"[".repeat(100_000), "yaml", "nested"),
            (&laughs, "yaml", "repetition limit"),
        ] {
            let problem = JobFile::parse(text, extension).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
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

//! From rocprofv3's flags and job files to the list of jobs.

use crate::placeholders::expand;
use crate::selection::Selection;
use crate::{RecordError, RequestError};
use std::path::Path;
use wavetap_capture::names::PassFolder;
use wavetap_capture::process::Process;
use wavetap_host::diagnostic::Warning;
use wavetap_host::job::{Job, JobFile};

/// What the user asked for.
///
/// ```
/// let mut options = wavetap_record::Options::default();
/// options.set("pmc", "SQ_WAVES GRBM_COUNT")?;
/// options.set("kernel-include-regex", "gemm")?;
/// assert!(options.set("hip-trace", "true").unwrap_err().to_string().contains("--hip-trace"));
/// # Ok::<(), wavetap_record::RecordError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    flags: Job,
    /// One for each `--pmc`.
    counter_sets: Vec<Job>,
    file: Option<JobFile>,
}

/// A job, and its folder within the output directory.
#[derive(Debug)]
pub(crate) struct PlacedJob {
    pub(crate) job: Job,
    pub(crate) folder: Option<String>,
}

impl Options {
    /// Takes one of rocprofv3's long flags, without its dashes. Each `pmc` is a job of its own.
    pub fn set(&mut self, flag: &str, value: &str) -> Result<(), RecordError> {
        let flag = format!("--{flag}");
        match flag.as_str() {
            "--input" => self.file = Some(JobFile::read(Path::new(value))?),
            "--pmc" => {
                let mut job = Job::default();
                job.set(&flag, value)?;
                if !counts(&job) {
                    return Err(RequestError::NoCounter.into());
                }
                self.counter_sets.push(job);
            }
            _ => self.flags.set(&flag, value)?,
        }
        Ok(())
    }

    /// Refuses what no GPU could do. [`Recording::plan`](crate::Recording::plan) does so too, but needs the GPUs.
    pub fn check(&self) -> Result<(), RecordError> {
        self.jobs().map(drop)
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        self.file
            .iter()
            .flat_map(|file| file.warnings.clone())
            .chain(self.flags.warnings())
            .collect()
    }

    /// The jobs, each with the flags applied to it.
    pub(crate) fn jobs(&self) -> Result<Vec<PlacedJob>, RecordError> {
        let mut jobs = Vec::new();
        for PlacedJob { job, folder } in self.listed_jobs()? {
            let mut job = job.merge(&self.flags)?;
            // Asked for nothing in particular, say where the cycles go.
            job.advanced_thread_trace = job.advanced_thread_trace.or(Some(!counts(&job)));
            check(&job)?;
            jobs.push(PlacedJob { job, folder });
        }
        Ok(jobs)
    }

    /// The jobs of the `--pmc` flags and of the file, in the folders that rocprofv3 gives them.
    fn listed_jobs(&self) -> Result<Vec<PlacedJob>, RecordError> {
        let alone = |job| vec![PlacedJob { job, folder: None }];
        let in_file = self.file.as_ref().map_or(&[][..], |file| &file.jobs);
        Ok(match (&self.counter_sets[..], in_file) {
            ([], []) => alone(Job::default()),
            ([set], []) => alone(set.clone()),
            ([set], [job]) if !counts(job) => alone(job.clone().merge(set)?),
            (sets, _) => {
                let folder = |index| match &self.file {
                    Some(file) if sets.is_empty() => file.folder(index),
                    _ => Some(PassFolder::Job(index as u64 + 1).to_string()),
                };
                let jobs = sets.iter().chain(in_file).cloned().enumerate();
                jobs.map(|(index, job)| PlacedJob {
                    job,
                    folder: folder(index),
                })
                .collect()
            }
        })
    }
}

pub(crate) fn counts(job: &Job) -> bool {
    job.pmc
        .iter()
        .chain(job.pmc_groups.iter().flatten())
        .any(|names| !names.is_empty())
}

/// Refuses what rocprofv3 can do and wavetap cannot, mistyped patterns, and requests that would collect nothing.
fn check(job: &Job) -> Result<(), RequestError> {
    const BY_KERNEL: &str =
        "choose dispatches with --kernel-include-regex and --kernel-iteration-range";
    let unsupported = |flag, instead| Err(RequestError::Unsupported { flag, instead });
    if job
        .replay_mode
        .as_deref()
        .is_some_and(|mode| mode != "application")
    {
        return unsupported("--replay-mode", "each pass reruns the program");
    }
    if job.att_consecutive_kernels > Some(1) {
        return unsupported("--att-consecutive-kernels", BY_KERNEL);
    }
    if job.selected_regions == Some(true) {
        return unsupported("--selected-regions", BY_KERNEL);
    }
    if job.att_no_intercept == Some(true) {
        return unsupported("--att-no-intercept", BY_KERNEL);
    }
    for template in [&job.output_directory, &job.output_file]
        .into_iter()
        .flatten()
    {
        expand(template, &Process::current())?;
    }
    Selection::new(job)?;

    let traces = job.advanced_thread_trace == Some(true);
    if !traces && !counts(job) {
        return Err(RequestError::NothingToCollect);
    }
    let (sampled, period) = job.trace_counters();
    if traces && !sampled.is_empty() && period == 0 {
        return Err(RequestError::NoSamplingPeriod);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(
        flags: &[(&str, &str)],
        file: Option<(&str, &str)>,
    ) -> Result<Vec<PlacedJob>, RecordError> {
        let folder = tempfile::tempdir().unwrap();
        let mut options = Options::default();
        if let Some((name, text)) = file {
            std::fs::write(folder.path().join(name), text).unwrap();
            options.set("input", folder.path().join(name).to_str().unwrap())?;
        }
        flags
            .iter()
            .try_for_each(|(flag, value)| options.set(flag, value))?;
        options.jobs()
    }

    fn outline(flags: &[(&str, &str)], file: Option<(&str, &str)>) -> Vec<String> {
        let line = |PlacedJob { job, folder }| {
            format!(
                "{}/{}",
                folder.unwrap_or_default(),
                job.counters_on(0).join("+")
            )
        };
        jobs(flags, file).unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn jobs_get_the_folders_that_rocprofv3_gives_them() {
        let text = Some(("in.txt", "pmc: C\npmc: D E"));
        assert_eq!(outline(&[("pmc", "A,B")], None), ["/A+B"]);
        assert_eq!(
            outline(&[("pmc", "A"), ("pmc", "B")], None),
            ["pass_1/A", "pass_2/B"]
        );
        assert_eq!(outline(&[], text), ["pmc_1/C", "pmc_2/D+E"]);
        assert_eq!(
            outline(&[("pmc", "A")], text),
            ["pass_1/A", "pass_2/C", "pass_3/D+E"]
        );
        assert_eq!(
            outline(
                &[("pmc", "A")],
                Some(("in.yaml", "jobs: [{advanced_thread_trace: true}]"))
            ),
            ["/A"]
        );
    }

    #[test]
    fn a_job_without_counters_is_a_trace() {
        let traces = |flags| jobs(flags, None).unwrap()[0].job.advanced_thread_trace;
        assert_eq!(
            [traces(&[]), traces(&[("pmc", "A")])],
            [Some(true), Some(false)]
        );
    }

    #[test]
    fn what_cannot_be_done_is_refused_by_name() {
        for (flag, value) in [
            ("replay-mode", "kernel"),
            ("att-consecutive-kernels", "4"),
            ("selected-regions", "true"),
        ] {
            assert!(
                jobs(&[("att", "true"), (flag, value)], None)
                    .unwrap_err()
                    .to_string()
                    .contains(flag)
            );
        }
        assert!(
            jobs(&[("att", "false")], None)
                .unwrap_err()
                .to_string()
                .contains("nothing to collect")
        );
    }
}

//! From rocprofv3's flags and job files to the list of jobs.

use crate::placeholders::expand;
use crate::request::{Request, names_counters};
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
/// assert!(options.set("spm", "SQ_WAVES").unwrap_err().to_string().contains("--spm"));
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
struct PlacedJob {
    job: Job,
    folder: Option<String>,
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
                if !names_counters(&job) {
                    return Err(RequestError::NoCounter.into());
                }
                self.counter_sets.push(job);
            }
            _ => self.flags.set(&flag, value)?,
        }
        Ok(())
    }

    /// Takes several flags, and names all that it refuses at once.
    pub fn set_all<'a>(
        &mut self,
        flags: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(), RecordError> {
        let mut refusals = Vec::new();
        for (flag, value) in flags {
            refusals.extend(self.set(flag, value).err());
        }
        refusals.extend(self.check().err());
        RecordError::of_all(refusals)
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

    /// The request of each job, with the flags applied to it.
    pub(crate) fn jobs(&self) -> Result<Vec<Request>, RecordError> {
        let mut jobs = Vec::new();
        for PlacedJob { job, folder } in self.listed_jobs()? {
            let request = Request {
                job_folder: folder,
                ..Request::of_job(job.merge(&self.flags)?)
            };
            check(&request.job)?;
            jobs.push(request);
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
            ([set], [job]) if !names_counters(job) => alone(job.clone().merge(set)?),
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

/// Refuses what rocprofv3 can do and wavetap cannot, and mistyped patterns.
fn check(job: &Job) -> Result<(), RecordError> {
    let mut refusals = Vec::new();
    if job
        .replay_mode
        .as_deref()
        .is_some_and(|mode| mode != "application")
    {
        refusals.push(RequestError::Unsupported {
            flag: "--replay-mode",
            instead: "give --spread-passes to count in one run",
        });
    }
    if job.att_no_intercept == Some(true) {
        refusals.push(RequestError::Unsupported {
            flag: "--att-no-intercept",
            instead: "trace several dispatches with --att-consecutive-kernels",
        });
    }
    for template in job.output_directory.iter().chain(&job.output_file) {
        refusals.extend(expand(template, &Process::current()).err());
    }
    refusals.extend(Selection::new(job).err());
    let hints_at_sampling =
        job.pc_sampling_interval.is_some() || job.pc_sampling_beta_enabled == Some(true);
    if hints_at_sampling && job.sampling_method().is_none() {
        refusals.push(RequestError::NoSamplingMethod);
    }
    let (sampled, period) = job.trace_counters();
    if job.advanced_thread_trace == Some(true) && !sampled.is_empty() && period == 0 {
        refusals.push(RequestError::NoSamplingPeriod);
    }
    RecordError::of_all(refusals.into_iter().map(RecordError::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(
        flags: &[(&str, &str)],
        file: Option<(&str, &str)>,
    ) -> Result<Vec<Request>, RecordError> {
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
        let line = |Request {
                        job, job_folder, ..
                    }| {
            format!(
                "{}/{}",
                job_folder.unwrap_or_default(),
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
    fn all_that_cannot_be_done_is_refused_at_once_by_name() {
        let flags = [
            ("replay-mode", "kernel"),
            ("spm", "SQ_WAVES"),
            ("att-no-intercept", "true"),
            ("pid", "7"),
        ];
        let refusal = Options::default().set_all(flags).unwrap_err().to_string();
        for (flag, _) in flags {
            assert!(refusal.contains(flag), "{refusal}");
        }
    }

    #[test]
    fn outputs_that_wavetap_lacks_get_one_warning() {
        let mut options = Options::default();
        options
            .set_all([
                ("hip-trace", "true"),
                ("log-level", "info"),
                ("att", "true"),
            ])
            .unwrap();
        let warnings = options.warnings();
        assert!(
            matches!(&warnings[..], [only] if only.message.contains("`hip_trace`, `log_level`"))
        );
    }
}

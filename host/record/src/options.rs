//! From rocprofv3's flags and job files to the list of jobs.

use crate::RecordError;
use crate::naming::expand;
use crate::selection::Selection;
use std::path::Path;
use wavetap_capture::process::Process;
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
pub(crate) type PlacedJob = (Job, Option<String>);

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
                    return Err(RecordError::Request(
                        "--pmc names no counter; `wavetap counters list` has them".into(),
                    ));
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

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.file
            .iter()
            .flat_map(|file| file.warnings.clone())
            .chain(self.flags.warnings())
            .map(|warning| warning.message)
            .collect()
    }

    pub(crate) fn jobs(&self) -> Result<Vec<PlacedJob>, RecordError> {
        let listed = self.file.as_ref().map_or(&[][..], |file| &file.jobs);
        let folder_in_file = |index| self.file.as_ref()?.folder(index);
        let jobs: Vec<PlacedJob> = match (&self.counter_sets[..], listed) {
            ([], []) => vec![(Job::default(), None)],
            ([set], []) => vec![(set.clone(), None)],
            ([], _) => listed
                .iter()
                .cloned()
                .zip((0..).map(folder_in_file))
                .collect(),
            ([set], [job]) if !counts(job) => vec![(job.clone().merge(set)?, None)],
            (sets, _) => sets
                .iter()
                .chain(listed)
                .cloned()
                .zip((1..).map(|n| Some(format!("pass_{n}"))))
                .collect(),
        };
        let complete = |(job, folder): PlacedJob| {
            let mut job = job.merge(&self.flags)?;
            // Asked for nothing in particular, say where the cycles go.
            job.advanced_thread_trace = job.advanced_thread_trace.or(Some(!counts(&job)));
            refusal(&job).map_or(Ok((job, folder)), |why| Err(RecordError::Request(why)))
        };
        jobs.into_iter().map(complete).collect()
    }
}

pub(crate) fn counts(job: &Job) -> bool {
    job.pmc
        .iter()
        .chain(job.pmc_groups.iter().flatten())
        .any(|names| !names.is_empty())
}

/// What rocprofv3 can do and wavetap cannot, mistyped patterns, and requests that would collect nothing.
fn refusal(job: &Job) -> Option<String> {
    let on = |switch: Option<bool>| switch == Some(true);
    let by_kernel = "choose dispatches with --kernel-include-regex and --kernel-iteration-range";
    let unsupported = [
        (
            job.replay_mode
                .as_deref()
                .is_some_and(|mode| mode != "application"),
            "--replay-mode",
            "each pass reruns the program",
        ),
        (
            job.att_consecutive_kernels > Some(1),
            "--att-consecutive-kernels",
            by_kernel,
        ),
        (on(job.selected_regions), "--selected-regions", by_kernel),
        (on(job.att_no_intercept), "--att-no-intercept", by_kernel),
    ];
    if let Some((_, flag, instead)) = unsupported.into_iter().find(|&(asked, ..)| asked) {
        return Some(format!("{flag} is not supported; {instead}"));
    }
    let mut templates = [&job.output_directory, &job.output_file]
        .into_iter()
        .flatten();
    if let Some(why) = templates
        .find_map(|it| expand(it, &Process::current()).err())
        .or(Selection::new(job).err())
    {
        return Some(why);
    }
    let (sampled, period) = job.trace_counters();
    let why = match on(job.advanced_thread_trace) {
        false if !counts(job) => {
            "nothing to collect; give --pmc NAME... for counters, or --att for a thread trace"
        }
        true if !sampled.is_empty() && period == 0 => {
            "--att-perfcounters needs a period: --att-perfcounter-ctrl 1 to 32"
        }
        _ => return None,
    };
    Some(why.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(
        flags: &[(&str, &str)],
        file: Option<(&str, &str)>,
    ) -> Result<Vec<PlacedJob>, RecordError> {
        let (folder, mut options) = (tempfile::tempdir().unwrap(), Options::default());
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
        let line = |(job, folder): PlacedJob| {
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
        let traces = |flags| jobs(flags, None).unwrap()[0].0.advanced_thread_trace;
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

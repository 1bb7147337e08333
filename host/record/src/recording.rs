//! A recording: the launches of the program that a request takes, made one after another.

use crate::append::drop_torn_line;
use crate::claim::Earlier;
use crate::diagnose::diagnose;
use crate::files::LINE_FILES;
use crate::join::join;
use crate::journal::{Destination, ProcessLog};
use crate::labels;
use crate::launch::launch;
use crate::plan::PlannedJob;
use crate::request::{Request, Settings};
use crate::run_name::{ParallelJob, RunName};
use crate::statistics;
use crate::trouble::{Notice, Severity, Trouble};
use crate::{Options, RecordError, ToolLibrary};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use wavetap_capture::names::FileKind;
use wavetap_capture::output::WriteError;
use wavetap_capture::process::Process;
use wavetap_host::Families;
use wavetap_host::agent::{Agent, System};
use wavetap_host::diagnostic::Warning;

/// A request that has been checked against the machine's GPUs.
#[derive(Debug)]
pub struct Recording {
    jobs: Vec<PlannedJob>,
    warnings: BTreeSet<Warning>,
    simulated: bool,
}

/// What to tell the user while a recording goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The program is about to run for this time, from 1.
    Starting(usize),
    /// Something about the results.
    Notice(Notice),
}

/// What a recording left.
#[derive(Clone, Debug, Default)]
pub struct Recorded {
    /// What each process left in each job, if it measured anything.
    pub outputs: Vec<Output>,
    /// The folder that holds them all.
    pub folder: PathBuf,
    /// The folders to which earlier results under the same names were moved.
    pub earlier_runs: BTreeSet<PathBuf>,
    /// Whether the GPUs were simulated ones.
    pub simulated: bool,
    /// The worst of the notices.
    pub severity: Option<Severity>,
    /// How the program failed, if it did. No further pass was run then.
    pub failure: Option<ProgramFailure>,
}

/// The way in which the profiled program failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProgramFailure {
    /// Its exit status, which is not 0.
    #[error("exited with status {0}")]
    Status(i32),
    /// The signal that ended it.
    #[error("was killed by signal {0}")]
    Signal(i32),
}

impl ProgramFailure {
    fn of(status: ExitStatus) -> Option<Self> {
        match status.code() {
            Some(0) => None,
            Some(code) => Some(Self::Status(code)),
            None => status.signal().map(Self::Signal),
        }
    }
}

/// The results of one process.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its times, counters, traces and code objects.
    pub files: Vec<PathBuf>,
    /// Where its decoded traces belong, if the user asked for traces. Their names do not tell processes apart, so with
    /// several each has a folder.
    pub decoded_folder: Option<PathBuf>,
}

/// Whether this launcher is one of several, as under `mpirun wavetap record`.
fn has_other_ranks() -> bool {
    Process::current().ranks > Some(1)
}

impl Recording {
    /// Checks every name and option against the GPUs of `system`, and plans the passes.
    ///
    /// A GPU that cannot do a job is only an error here if no GPU can, since the program may never use it.
    pub fn plan(
        options: &Options,
        settings: &Settings,
        families: &Families,
        system: &System,
    ) -> Result<Self, RecordError> {
        let mut recording = Self {
            jobs: Vec::new(),
            warnings: options.warnings().into_iter().collect(),
            simulated: system.agents.iter().any(Agent::is_simulated),
        };
        for job in options.jobs()? {
            let job = PlannedJob::new(job, settings, families, system)?;
            for setup in job.setups.values() {
                recording.warnings.extend(setup.warnings.iter().cloned());
            }
            recording.jobs.push(job);
        }
        if recording.runs() > 1 && has_other_ranks() {
            recording
                .warnings
                .insert(Trouble::SeveralRunsUnderMpi(recording.runs()).into());
        }
        Ok(recording)
    }

    /// How often the program will run.
    pub fn runs(&self) -> usize {
        self.jobs.iter().map(|job| job.passes).sum()
    }

    /// Runs `program`, a name with its arguments, once for each pass.
    pub fn run(
        &self,
        program: &[OsString],
        tool: &ToolLibrary,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Recorded, RecordError> {
        let folder = self.jobs[0].request.common_folder()?;
        let mut launcher = Launcher {
            program,
            tool,
            tell,
            run: name_run(&folder)?,
            told: BTreeSet::new(),
            launches: 0,
            recorded: Recorded {
                folder,
                simulated: self.simulated,
                ..Recorded::default()
            },
        };
        for warning in &self.warnings {
            launcher.notice(Notice::new(Severity::Warning, warning.clone()));
        }
        for job in &self.jobs {
            launcher.run_job(job)?;
        }
        Ok(launcher.recorded)
    }
}

fn name_run(folder: &Path) -> Result<RunName, WriteError> {
    let process = Process::current();
    match (process.rank, process.ranks) {
        (Some(rank), Some(ranks @ 2..)) => {
            RunName::shared(folder, ParallelJob::current(ranks), rank)
                .map_err(|cause| WriteError::new(folder, cause))
        }
        _ => Ok(RunName::new()),
    }
}

/// The state of a recording that is under way.
struct Launcher<'a> {
    program: &'a [OsString],
    tool: &'a ToolLibrary,
    tell: &'a mut dyn FnMut(Progress),
    run: RunName,
    /// The notices that the user has seen. Every pass and every rank would say the same.
    told: BTreeSet<String>,
    launches: usize,
    recorded: Recorded,
}

impl Launcher<'_> {
    fn notice(&mut self, notice: impl Into<Notice>) {
        let notice = notice.into();
        self.recorded.severity = self.recorded.severity.max(Some(notice.severity));
        if self.told.insert(notice.text.clone()) {
            (self.tell)(Progress::Notice(notice));
        }
    }

    fn may_go_on(&self) -> bool {
        self.recorded.failure.is_none() && self.recorded.severity < Some(Severity::Unavailable)
    }

    /// Launches the program for each pass of `job`, and joins the passes' counters into the first one's files.
    fn run_job(&mut self, job: &PlannedJob) -> Result<(), RecordError> {
        let mut passes = Vec::new();
        while passes.len() < job.passes && self.may_go_on() {
            let request = Request {
                pass: (job.passes > 1).then_some(passes.len()),
                run: self.run.clone(),
                command: self
                    .program
                    .iter()
                    .map(|word| word.to_string_lossy().into_owned())
                    .collect(),
                ..job.request.clone()
            };
            passes.push(self.run_pass(&request)?);
        }
        if passes.len() > 1 {
            for trouble in join(&passes, &job.setups)? {
                self.notice(trouble);
            }
        }
        for log in passes.iter().flatten() {
            self.see_to_earlier_run(log, &job.request.settings);
        }
        if let Some(first) = passes.first() {
            self.recorded.outputs.extend(outputs(&job.request, first)?);
        }
        Ok(())
    }

    fn run_pass(&mut self, request: &Request) -> Result<Vec<ProcessLog>, RecordError> {
        self.launches += 1;
        (self.tell)(Progress::Starting(self.launches));
        let ended = launch(request, self.program, self.tool, |process, notice| {
            let mut notice = notice.clone();
            if let Some(rank) = process.and_then(|process| process.rank) {
                notice.text = format!("rank {rank}: {}", notice.text);
            }
            self.notice(notice);
        })?;
        self.recorded.failure = ProgramFailure::of(ended.status);
        for log in &ended.logs {
            self.close_files(request, log);
        }
        if let Some(trouble) = diagnose(request, &ended.logs, ended.status.success()) {
            let mut notice = Notice::from(trouble);
            // A rank that fails takes the whole job down, and it may simply have no work for a GPU.
            if has_other_ranks() {
                notice.severity = Severity::Warning;
            }
            self.notice(notice);
        }
        Ok(ended.logs)
    }

    /// Leaves a process's files whole, with word of what went wrong. On a full disk that fails, as the user has heard.
    fn close_files(&mut self, request: &Request, log: &ProcessLog) {
        if log.outlives_program {
            let pid = log.process.as_ref().map_or(0, |process| process.pid);
            self.notice(Trouble::ProcessOutlives(pid));
            return;
        }
        let Some(prefix) = log.prefix() else {
            return;
        };
        if log.tally.is_none() {
            for kind in LINE_FILES.into_iter().chain([FileKind::Counters]) {
                let _ = drop_torn_line(&prefix.path(kind));
            }
        }
        if log.has_timed
            && request.job.stats == Some(true)
            && let Err(cause) = statistics::write(prefix)
        {
            self.notice(Trouble::CannotWrite(cause.to_string()));
        }
        let failure = self.recorded.failure.map(|failure| failure.to_string());
        let _ = labels::note_outcome(prefix, &log.notices, failure.as_deref());
    }

    /// Puts back the run that a process displaced if the process measured nothing, or else keeps or deletes that run.
    fn see_to_earlier_run(&mut self, log: &ProcessLog, settings: &Settings) {
        let Some(destination) = &log.destination else {
            return;
        };
        let Destination {
            prefix, earlier, ..
        } = destination;
        if log.outlives_program {
            return;
        }
        let outcome = if !log.has_results() {
            earlier.restore(prefix)
        } else if settings.overwrite && self.may_go_on() {
            earlier.discard(prefix)
        } else {
            if let Earlier::MovedTo(folder) = earlier {
                self.recorded.earlier_runs.insert(folder.clone());
            }
            Ok(())
        };
        if let Err(cause) = outcome {
            let folder = prefix.folder().to_owned();
            self.notice(Trouble::EarlierRunStuck { folder, cause });
        }
    }
}

/// The results of the processes that measured anything. Code objects and launches alone are no result.
fn outputs(request: &Request, logs: &[ProcessLog]) -> Result<Vec<Output>, RecordError> {
    let measured = logs.iter().filter(|log| log.has_results());
    let destinations = Vec::from_iter(measured.filter_map(|log| log.destination.as_ref()));
    let of_all_ranks = request
        .common_folder()?
        .join(request.job_folder.as_deref().unwrap_or(""));
    let mut outputs = Vec::new();
    for destination in &destinations {
        let directory = &destination.directory;
        let processes = destinations
            .iter()
            .filter(|other| other.directory == *directory)
            .count();
        let is_shared = processes > 1 || (has_other_ranks() && *directory == of_all_ranks);
        let decoded_folder = if is_shared {
            destination.prefix.decoded()
        } else {
            directory.clone()
        };
        outputs.push(Output {
            files: destination.prefix.results(),
            decoded_folder: (!request.is_automatic).then_some(decoded_folder),
        });
    }
    Ok(outputs)
}

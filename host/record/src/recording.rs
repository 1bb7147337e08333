//! The runs that a request takes: planned before the program starts, then made one after another.

use crate::append::drop_torn_line;
use crate::clocks::ClockTrouble;
use crate::emptiness;
use crate::join::{Setups, join};
use crate::journal::{Account, Severity};
use crate::labels;
use crate::launch::{Run, launch};
use crate::naming::Prefix;
use crate::request::{Request, Settings};
use crate::setup::Setup;
use crate::{Options, RecordError, ToolLibrary};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::agent_label;
use wavetap_host::Families;
use wavetap_host::agent::{Agent, System};
use wavetap_host::job::Job;

/// A request that has been checked against the machine's GPUs.
#[derive(Debug)]
pub struct Recording {
    jobs: Vec<PlannedJob>,
    warnings: BTreeSet<String>,
    simulated: bool,
}

#[derive(Debug)]
struct PlannedJob {
    request: Request,
    setups: Setups,
    passes: usize,
}

/// What to tell the user while a recording goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// The program is about to run for this time, from 1.
    Starting(usize),
    /// Something about the results.
    Notice(Severity, String),
}

/// What a recording left.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recorded {
    /// What each process left in each job, if it measured anything.
    pub outputs: Vec<Output>,
    /// The folder that holds them all.
    pub folder: PathBuf,
    /// Whether the GPUs were simulated ones.
    pub simulated: bool,
    /// The worst of the notices.
    pub severity: Option<Severity>,
    /// How the program ended, if it failed. No further pass was run then.
    pub failure: Option<ExitStatus>,
}

/// The results of one process.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its counters, traces and code objects.
    pub files: Vec<PathBuf>,
    /// Where its decoded traces belong. Their names do not tell processes apart, so with several each has a folder.
    pub decoded_folder: PathBuf,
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
        let base = std::env::current_dir()
            .map_err(|cause| RecordError::Request(format!("no working folder: {cause}")))?;
        let simulated = system.agents.iter().any(Agent::is_simulated);
        let mut recording = Self {
            jobs: Vec::new(),
            warnings: options.warnings().into_iter().collect(),
            simulated,
        };
        for (mut job, job_folder) in options.jobs()? {
            job.extra_counters = job
                .extra_counters
                .map(|file| base.join(file).display().to_string());
            let setups = setups(&job, settings, families, system)?;
            let (settings, plugins) = (settings.clone(), families.plugins().to_vec());
            let request = Request {
                job,
                settings,
                plugins,
                base: base.clone(),
                job_folder,
                pass: None,
            };
            request.common_folder().map_err(RecordError::Request)?;
            recording
                .warnings
                .extend(setups.values().flat_map(|setup| setup.warnings.clone()));
            let passes = setups.values().map(Setup::passes).max().unwrap_or(1);
            tracing::info!(gpus = setups.len(), passes, job = ?request.job, "planned a job");
            recording.jobs.push(PlannedJob {
                request,
                setups,
                passes,
            });
        }
        if recording.runs() > 1 && Process::current().ranks > Some(1) {
            let (runs, remedy) = (
                recording.runs(),
                "if it fails, give one pass at a time: see `wavetap counters plan`",
            );
            recording.warnings.insert(format!(
                "this takes {runs} runs, and MPI may not start twice in one job; {remedy}"
            ));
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
        let mut log = Log {
            tell,
            told: BTreeSet::new(),
            runs: 0,
            recorded: Recorded {
                simulated: self.simulated,
                ..Recorded::default()
            },
        };
        self.warnings
            .iter()
            .for_each(|warning| log.notice(Severity::Warning, warning.clone()));
        log.recorded.folder = self.jobs[0]
            .request
            .common_folder()
            .map_err(RecordError::Request)?;
        for job in &self.jobs {
            let mut passes = Vec::new();
            while passes.len() < job.passes && log.may_go_on() {
                let request = Request {
                    pass: (job.passes > 1).then_some(passes.len()),
                    ..job.request.clone()
                };
                passes.push(log.run(&request, program, tool)?);
            }
            if passes.len() > 1 {
                join(&passes, &job.setups)?
                    .into_iter()
                    .for_each(|warning| log.notice(Severity::Warning, warning));
            }
            log.recorded.outputs.extend(
                passes
                    .first()
                    .into_iter()
                    .flat_map(|accounts| outputs(&job.request, accounts)),
            );
        }
        Ok(log.recorded)
    }
}

fn outputs(request: &Request, accounts: &[Account]) -> Vec<Output> {
    let results = accounts
        .iter()
        .filter_map(|it| Some((it.prefix.as_ref()?, &it.directory, emptiness::results(it)?)));
    let results: Vec<_> = results.collect();
    let other_ranks_share = |directory: &Path| {
        let common = request
            .common_folder()
            .map(|common| common.join(request.job_folder.as_deref().unwrap_or("")));
        Process::current().ranks > Some(1) && common.is_ok_and(|common| common == directory)
    };
    let is_shared = |directory: &Path| {
        other_ranks_share(directory) || results.iter().filter(|it| it.1 == directory).count() > 1
    };
    let output = |(prefix, directory, files): &(&Prefix, &PathBuf, Vec<PathBuf>)| Output {
        files: files.clone(),
        decoded_folder: if is_shared(directory.as_path()) {
            prefix.file("decoded")
        } else {
            directory.into()
        },
    };
    results.iter().map(output).collect()
}

fn setups(
    job: &Job,
    settings: &Settings,
    families: &Families,
    system: &System,
) -> Result<Setups, RecordError> {
    let named = job
        .pmc
        .iter()
        .chain(job.pmc_groups.iter().flatten())
        .flatten()
        .filter_map(|counter| counter.device);
    let gpus = system.agents.len();
    if gpus == 0 {
        return Err(RecordError::Unavailable(
            "the driver lists no usable GPU; `wavetap doctor` says more".into(),
        ));
    }
    if let Some(index) = named
        .chain(job.att_gpu_index.iter().flatten().copied())
        .find(|&index| index as usize >= gpus)
    {
        return Err(RecordError::Request(format!(
            "there is no GPU {index}; `wavetap agents` lists 0 to {}",
            gpus - 1
        )));
    }
    let mut setups = Setups::new();
    let mut obstacles = Vec::new();
    for (agent, index) in system.agents.iter().zip(0..) {
        match setup_on(job, settings, families, agent, index) {
            Ok(Some(setup)) => {
                let label = agent_label(system, agent, job.agent_index.unwrap_or_default());
                setups.insert(label, setup);
            }
            Ok(None) => {}
            Err(obstacle) => {
                tracing::info!(index, gfx = %agent.gfx, %obstacle, "a GPU cannot do the job");
                obstacles.push(obstacle);
            }
        }
    }
    // A mistyped name is the likelier trouble than a GPU that is not served.
    obstacles.sort_by_key(|obstacle| !matches!(obstacle, RecordError::Request(_)));
    match obstacles.into_iter().next() {
        Some(obstacle) if setups.is_empty() => Err(obstacle),
        _ => Ok(setups),
    }
}

/// What `job` can collect on the GPU with this `index`. `None` if it asks nothing of that GPU.
fn setup_on(
    job: &Job,
    settings: &Settings,
    families: &Families,
    agent: &Agent,
    index: u32,
) -> Result<Option<Setup>, RecordError> {
    let mut setup = match (
        Setup::new(job, families, agent, index),
        families.get(agent.gfx),
    ) {
        (Ok(None), _) => return Ok(None),
        (_, Err(missing)) => return Err(RecordError::Unavailable(missing.to_string())),
        (Err(why), _) => return Err(RecordError::Request(why)),
        (Ok(Some(setup)), _) => setup,
    };
    // If a trace is left, the tool library tells of the trouble, and only if the program uses this GPU.
    if let Some(trouble) = ClockTrouble::apply(&mut setup, agent, settings)
        && setup.is_empty()
    {
        return Err(RecordError::Unavailable(format!(
            "GPU {index} ({}): {trouble}",
            agent.gfx
        )));
    }
    Ok(Some(setup))
}

struct Log<'a> {
    tell: &'a mut dyn FnMut(Progress),
    told: BTreeSet<String>,
    runs: usize,
    recorded: Recorded,
}

impl Log<'_> {
    /// Every pass and every rank would say the same.
    fn notice(&mut self, severity: Severity, text: String) {
        self.recorded.severity = self.recorded.severity.max(Some(severity));
        if self.told.insert(text.clone()) {
            (self.tell)(Progress::Notice(severity, text));
        }
    }

    fn may_go_on(&self) -> bool {
        self.recorded.failure.is_none() && self.recorded.severity < Some(Severity::Unavailable)
    }

    fn run(
        &mut self,
        request: &Request,
        program: &[OsString],
        tool: &ToolLibrary,
    ) -> Result<Vec<Account>, RecordError> {
        self.runs += 1;
        (self.tell)(Progress::Starting(self.runs));
        let run = launch(
            request,
            program,
            tool,
            |process, severity, text| match process.and_then(|it| it.rank) {
                Some(rank) => self.notice(severity, format!("rank {rank}: {text}")),
                None => self.notice(severity, text.to_owned()),
            },
        )?;
        self.recorded.failure = Some(run.status).filter(|status| !status.success());
        run.accounts
            .iter()
            .filter(|account| account.tally.is_none())
            .for_each(|account| self.tidy(&run, account));
        for (prefix, account) in run
            .accounts
            .iter()
            .filter_map(|account| Some((account.prefix.as_ref()?, account)))
        {
            // The user has seen them, and on a full disk this is bound to fail.
            let _ = labels::warn(
                prefix,
                &Vec::from_iter(account.notices.iter().map(|(_, text)| text.as_str())),
            );
        }
        if let Some((severity, why)) =
            emptiness::explain(request, &run.accounts, run.status.success())
        {
            // A rank that fails takes the whole job down, and it may simply have no work for a GPU.
            self.notice(
                if Process::current().ranks > Some(1) {
                    Severity::Warning
                } else {
                    severity
                },
                why,
            );
        }
        Ok(run.accounts)
    }

    /// Sees to a process that has not said that it finished.
    fn tidy(&mut self, run: &Run, account: &Account) {
        let pid = account.process.as_ref().map_or(0, |process| process.pid);
        if run.left_running(account) {
            self.notice(
                Severity::Warning,
                format!("process {pid} outlives the program, and is still adding to its results"),
            );
        } else if let Some(prefix) = &account.prefix {
            let _ = drop_torn_line(&prefix.counters());
        }
    }
}

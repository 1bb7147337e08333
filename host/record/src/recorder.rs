//! The launcher's counterpart inside a profiled process: it knows the request, and owns the process's files.

use crate::append::AppendFile;
use crate::journal::{Event, Severity, Tally, Writer};
use crate::labels;
use crate::naming::Claim;
use crate::request::{FOLDER_VARIABLE, Request, Settings};
use crate::selection::Selection;
use crate::setup::Setup;
use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent, System};
use wavetap_host::collect::{EngineData, code_object_file_name};
use wavetap_host::job::{Job, TraceCounter};
use wavetap_host::output::{WriteError, write_file};
use wavetap_host::process::Process;
use wavetap_host::rocprof_csv::{CounterWriter, Dispatch, agent_label, write_agents};
use wavetap_host::sidecar::Sidecar;
use wavetap_hsa::check_performance_level;

/// A warning about each of a million dispatches would bury the first.
const MAX_WARNINGS: usize = 20;
const MAX_TALLIED_KERNELS: usize = 50;

/// Hands out numbers from 1.
#[derive(Debug, Default)]
pub struct Numbering(AtomicU64);

impl Numbering {
    /// The next number.
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// The latest number, or 0.
    pub fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Everything about a profiled process that outlasts the runtime's being shut down and started again.
#[allow(missing_docs, reason = "each numbering is named after what it numbers")]
pub struct Recorder {
    pub dispatches: Numbering,
    pub kernels: Numbering,
    pub code_objects: Numbering,
    pub queues: Numbering,
    request: Request,
    process: Process,
    families: Families,
    system: System,
    selection: Selection,
    journal: Writer,
    said: Mutex<HashSet<String>>,
    tally: Mutex<Tally>,
    /// Taken at the first result, so that a process with none leaves the name to one that has some.
    claim: OnceLock<Option<Claim>>,
    counters: Mutex<Option<CounterWriter<AppendFile>>>,
    cannot_write: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// The recorder of a process that `wavetap record` started. If there can be none, the user is told why.
    pub fn from_environment() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
        let complain = |why| {
            writeln!(
                std::io::stderr(),
                "wavetap: this process is not profiled: {why}"
            )
        };
        let request = Request::read(&folder)
            .map_err(|cause| complain(format!("{}: {cause}", folder.display())))
            .ok()?;
        let mut process = Process::current();
        process.run = folder.file_name()?.to_string_lossy().into_owned();
        let journal = Writer::create(&folder, &process);
        let machine = request.families().and_then(|families| {
            Ok((
                agent::discover(&families).map_err(|cause| cause.to_string())?,
                families,
            ))
        });
        let (system, families) = machine
            .map_err(|why| journal.write(&Event::Notice(Severity::Unavailable, why)))
            .ok()?;
        Self::new(request, process, journal, families, system)
            .map_err(complain)
            .ok()
    }

    /// A recorder with no launcher, which writes `job`'s results for the GPUs of `system` into `folder`.
    pub fn standalone(
        job: Job,
        folder: &Path,
        families: Families,
        system: System,
    ) -> Result<Self, String> {
        let request = Request {
            job,
            base: folder.into(),
            ..Request::default()
        };
        Self::new(
            request,
            Process::current(),
            Writer::create(folder, &Process::current()),
            families,
            system,
        )
    }

    fn new(
        request: Request,
        process: Process,
        journal: Writer,
        families: Families,
        system: System,
    ) -> Result<Self, String> {
        let selection = Selection::new(&request.job)?;
        let (dispatches, kernels, code_objects, queues, said, tally, claim, counters, cannot_write) =
            <_>::default();
        Ok(Self {
            dispatches,
            kernels,
            code_objects,
            queues,
            request,
            process,
            families,
            system,
            selection,
            journal,
            said,
            tally,
            claim,
            counters,
            cannot_write,
        })
    }

    /// False in a forked child.
    pub fn is_of_this_process(&self) -> bool {
        self.process.pid == std::process::id()
    }

    /// The id of its process.
    pub fn pid(&self) -> u32 {
        self.process.pid
    }

    /// What the user asked for.
    pub fn job(&self) -> &Job {
        &self.request.job
    }

    /// The limits on waiting.
    pub fn settings(&self) -> &Settings {
        &self.request.settings
    }

    /// Which of the job's passes this run collects.
    pub fn pass(&self) -> usize {
        self.request.pass.unwrap_or(0)
    }

    /// The job's filters.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The GPU families at hand.
    pub fn families(&self) -> &Families {
        &self.families
    }

    /// The machine's GPUs.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// What results call `agent`.
    pub fn label(&self, agent: &Agent) -> String {
        agent_label(
            &self.system,
            agent,
            self.job().agent_index.unwrap_or_default(),
        )
    }

    /// What this run collects on `agent`, if anything. If it cannot collect what was asked, the user is told why.
    pub fn setup(&self, agent: &Agent) -> Option<Setup> {
        let index = self
            .system
            .agents
            .iter()
            .position(|listed| listed == agent)? as u32;
        let refuse = |severity, why| {
            self.notice(
                severity,
                format!("GPU {index} ({}) is not profiled: {why}", agent.gfx),
            )
        };
        let setup = Setup::new(self.job(), &self.families, agent, index);
        let mut setup = setup.map_err(|why| refuse(Severity::Failed, why)).ok()??;
        if !self.settings().ignore_performance_level {
            check_performance_level(agent)
                .map_err(|why| refuse(Severity::Unavailable, why.to_string()))
                .ok()?;
        }
        if self.request.pass.is_none() && setup.passes() > 1 {
            refuse(
                Severity::Failed,
                "it needs more passes than the launcher's GPUs; start wavetap on this node".into(),
            );
            return None;
        }
        setup
            .groups
            .retain(|group| self.pass() < group.plan.passes().len());
        setup.trace = setup.trace.filter(|_| self.request.traces());
        (!setup.groups.is_empty() || setup.trace.is_some()).then_some(setup)
    }

    /// Tells the user something, once.
    pub fn notice(&self, severity: Severity, text: impl Into<String>) {
        let (mut text, mut said) = (text.into(), lock(&self.said));
        if severity == Severity::Warning && said.len() >= MAX_WARNINGS {
            text = "further warnings from this process are left out".into();
        }
        if said.insert(text.clone()) {
            self.journal.write(&Event::Notice(severity, text));
        }
    }

    /// Whether results can still be saved. If not, measuring would only slow the program.
    pub fn can_write(&self) -> bool {
        !self.cannot_write.load(Ordering::Relaxed)
    }

    /// Writes a dispatch's counters through to the file.
    pub fn save_counters<'a>(
        &self,
        agent: &Agent,
        dispatch: &Dispatch,
        values: impl Iterator<Item = (&'a str, Option<f64>)>,
    ) {
        self.save(agent, |claim| {
            let failed = |cause| WriteError::new(&claim.prefix.counters(), cause);
            let mut counters = lock(&self.counters);
            let writer = match &mut *counters {
                Some(writer) => writer,
                none => none.insert(
                    AppendFile::create(&claim.prefix.counters())
                        .and_then(CounterWriter::new)
                        .map_err(failed)?,
                ),
            };
            writer.append(dispatch, values).map_err(failed)
        });
    }

    /// Writes one engine's trace of a dispatch.
    pub fn save_trace(&self, agent: &Agent, dispatch: &Dispatch, engine: &EngineData) {
        if engine.status.blank {
            return;
        }
        self.save(agent, |claim| {
            let name = engine.file_name(
                &claim.prefix.name(),
                agent.node.gpu_id.into(),
                dispatch.dispatch_id,
            );
            write_file(&claim.prefix.folder().join(name), |file| {
                file.write_all(&engine.bytes)
            })
        });
    }

    /// Keeps a copy of a code object, if traces may need it.
    pub fn save_code_object(&self, agent: &Agent, id: u64, elf: Option<&[u8]>) {
        match elf {
            _ if !self.request.traces() => {}
            Some(elf) => self.save(agent, |claim| {
                let name = code_object_file_name(&claim.prefix.name(), agent.gfx, id);
                write_file(&claim.prefix.folder().join(name), |file| {
                    file.write_all(elf)
                })
            }),
            None => {
                let advice = "give its file to `wavetap report --code-object`";
                self.notice(
                    Severity::Warning,
                    format!("the runtime has no copy of code object {id}; {advice}"),
                );
            }
        }
    }

    fn save(&self, agent: &Agent, write: impl FnOnce(&Claim) -> Result<(), WriteError>) {
        let give_up = |why: String| {
            self.cannot_write.store(true, Ordering::Relaxed);
            self.notice(
                Severity::Failed,
                format!(
                    "{why}; what was written before is whole, and the program goes on unprofiled"
                ),
            );
        };
        if let Some(claim) = self
            .claim
            .get_or_init(|| self.open_files(agent).map_err(give_up).ok())
            && self.can_write()
            && let Err(why) = write(claim)
        {
            give_up(why.to_string());
        }
    }

    /// The sidecar comes before any data, so that simulated data is never there unmarked.
    fn open_files(&self, agent: &Agent) -> Result<Claim, String> {
        let wanted = self.request.prefix(&self.process)?;
        let open = || -> Result<Claim, WriteError> {
            let claim = Claim::new(&wanted, &self.process)?;
            let mut sidecar = Sidecar::new(
                agent.gfx,
                self.system.agents.iter().any(Agent::is_simulated),
            );
            sidecar.trace_counters = self
                .job()
                .trace_counters()
                .0
                .iter()
                .map(TraceCounter::label)
                .collect();
            labels::begin(&claim.prefix, sidecar)?;
            write_file(&claim.prefix.agents(), |file| {
                write_agents(file, &self.system)
            })?;
            Ok(claim)
        };
        let claim = open().map_err(|why| why.to_string())?;
        if claim.prefix != wanted && self.pass() == 0 {
            let (wanted, got) = (wanted.name(), claim.prefix.name());
            let text = format!("another process writes `{wanted}`, so this one writes `{got}`");
            self.notice(
                Severity::Warning,
                text + "; put %rank% or %pid% in --output-file",
            );
        }
        self.journal.write(&Event::Writing(
            claim.prefix.clone(),
            self.request.job_directory(&self.process)?,
        ));
        Ok(claim)
    }

    /// Tells the launcher that the results are complete, and how often each kernel was launched since the last call.
    pub fn finish<'a>(&self, launches: impl Iterator<Item = (&'a str, u64)>) {
        let mut tally = lock(&self.tally);
        (tally.code_objects, tally.queues, tally.dispatches) = (
            self.code_objects.count(),
            self.queues.count(),
            self.dispatches.count(),
        );
        let mut launches: Vec<_> = launches.collect();
        launches.sort_by_key(|&(_, launches)| std::cmp::Reverse(launches));
        for (name, launches) in launches.into_iter().take(MAX_TALLIED_KERNELS) {
            *tally.kernels.entry(name.to_owned()).or_default() += launches;
        }
        self.journal.write(&Event::Finished(tally.clone()));
    }
}

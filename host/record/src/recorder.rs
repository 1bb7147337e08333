//! The launcher's counterpart inside a profiled process: it knows the request, numbers what the process does, saves the
//! results, and tells the launcher about any trouble.
//!
//! Nothing here returns an error to the tool library. Trouble becomes a notice, and the program goes on.

use crate::claim::{Claim, Kinds, Obstacle};
use crate::clocks::ClockTrouble;
use crate::code_store::{CodeIdentity, CodeStore, SpooledCode};
use crate::files::ProcessFiles;
use crate::journal::{Destination, Event, Tally, Writer};
use crate::regions::Regions;
use crate::request::{FOLDER_VARIABLE, Request, Settings};
use crate::selection::Selection;
use crate::setup::Setup;
use crate::trouble::{Notice, Severity, Trouble};
use crate::{RecordError, RequestError, labels};
use std::collections::HashSet;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wavetap_capture::launch::{self, Launch};
use wavetap_capture::names::FileKind;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::pc_samples::Block;
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::{Dispatch, MarkerRow, agent_label, write_agents};
use wavetap_capture::sidecar::Sidecar;
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent, System};
use wavetap_host::collect::EngineData;
use wavetap_host::job::{Job, TraceCounter};

/// A warning about each of a million dispatches would bury the first.
const MAX_WARNINGS: usize = 20;
/// The length at which a kernel trace that nobody asked for ends. A server would otherwise fill the disk.
const MAX_AUTOMATIC_TIMES_BYTES: u64 = 1 << 30;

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
pub struct Recorder {
    /// The ids of dispatches, measured or not.
    pub dispatches: Numbering,
    /// The ids of launches and of the markers that are written, which share one series.
    pub correlations: Numbering,
    /// The ids of kernels.
    pub kernels: Numbering,
    /// The ids of intercepted queues.
    pub queues: Numbering,
    code_objects: Numbering,
    code: Mutex<CodeStore>,
    request: Request,
    /// The folder of the request and the journals, which goes when the launch ends.
    launch_folder: PathBuf,
    process: Process,
    families: Families,
    system: System,
    selection: Selection,
    regions: Regions,
    journal: Writer,
    /// The notices that have been given.
    said: Mutex<HashSet<String>>,
    /// Opened at the first result, so that a process with none leaves the name to one that has some.
    files: Mutex<Option<ProcessFiles>>,
    has_measured: AtomicBool,
    has_timed: AtomicBool,
    has_timed_enough: AtomicBool,
    cannot_write: AtomicBool,
}

fn code_file(agent: &Agent, id: u64) -> FileKind {
    let gfx = Some(agent.gfx);
    FileKind::CodeObject { gfx, id }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The filters and the families that the launcher had, and this machine's GPUs.
struct Surroundings {
    selection: Selection,
    families: Families,
    system: System,
}

impl Surroundings {
    fn of(request: &Request) -> Result<Self, Box<dyn Error>> {
        let families = request.families()?;
        Ok(Self {
            selection: Selection::new(&request.job)?,
            system: agent::discover(&families)?,
            families,
        })
    }
}

impl Recorder {
    /// The recorder of a process that `wavetap record` started. If there can be none, the user is told why.
    pub fn from_environment() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
        let request = match Request::read(&folder) {
            Ok(request) => request,
            Err(cause) => {
                // The journal would lie in the folder that cannot be read.
                let folder = folder.display();
                let _ = writeln!(
                    std::io::stderr(),
                    "wavetap: this process is not profiled: {folder}: {cause}"
                );
                return None;
            }
        };
        let mut process = Process::current();
        process.run.clone_from(&request.run.name);
        process.started_ns = Some(request.run.started_ns);
        process.command.clone_from(&request.command);
        tracing::info!(?process, pass = request.pass, "recording this process");
        let journal = Writer::create(&folder, &process);
        if !request.covers_rank(process.rank) {
            journal.write(&Event::LeftOut);
            return None;
        }
        match Surroundings::of(&request) {
            Ok(surroundings) => Some(Self::new(request, folder, process, journal, surroundings)),
            Err(cause) => {
                journal.write(&Event::Notice(
                    Trouble::ProcessNotProfiled(cause.to_string()).into(),
                ));
                None
            }
        }
    }

    /// A recorder with no launcher, which writes `job`'s results for the GPUs of `system` into `folder`.
    pub fn standalone(
        job: Job,
        folder: &Path,
        families: Families,
        system: System,
    ) -> Result<Self, RequestError> {
        let surroundings = Surroundings {
            selection: Selection::new(&job)?,
            families,
            system,
        };
        let request = Request {
            base: folder.into(),
            ..Request::of_job(job)
        };
        let process = Process::current();
        let journal = Writer::create(folder, &process);
        Ok(Self::new(
            request,
            folder.into(),
            process,
            journal,
            surroundings,
        ))
    }

    fn new(
        request: Request,
        launch_folder: PathBuf,
        process: Process,
        journal: Writer,
        surroundings: Surroundings,
    ) -> Self {
        Self {
            dispatches: Numbering::default(),
            correlations: Numbering::default(),
            kernels: Numbering::default(),
            queues: Numbering::default(),
            code_objects: Numbering::default(),
            code: Mutex::default(),
            regions: Regions::new(&request.job),
            request,
            launch_folder,
            process,
            families: surroundings.families,
            system: surroundings.system,
            selection: surroundings.selection,
            journal,
            said: Mutex::default(),
            files: Mutex::default(),
            has_measured: AtomicBool::new(false),
            has_timed: AtomicBool::new(false),
            has_timed_enough: AtomicBool::new(false),
            cannot_write: AtomicBool::new(false),
        }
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

    /// Whether the user left it to wavetap which launches are counted and traced.
    pub fn is_automatic(&self) -> bool {
        self.request.is_automatic
    }

    /// Whether dispatches get a row in the kernel trace.
    pub fn times_kernels(&self) -> bool {
        self.request.times_kernels() && !self.has_timed_enough.load(Ordering::Relaxed)
    }

    /// Whether ROCTx calls get a row in the marker trace.
    pub fn times_markers(&self) -> bool {
        self.request.times_markers()
    }

    /// The switch that pauses and resumes act on.
    pub fn regions(&self) -> &Regions {
        &self.regions
    }

    /// The limits on waiting.
    pub fn settings(&self) -> &Settings {
        &self.request.settings
    }

    /// Which of the job's passes this run collects.
    fn pass(&self) -> usize {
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
        let gfx = agent.gfx;
        let mut setup = match Setup::new(&self.request, &self.families, agent, index) {
            Ok(setup) => setup?,
            Err(cause) => {
                self.notice(Trouble::RequestRefused { index, gfx, cause });
                return None;
            }
        };
        if let Some(trouble) = ClockTrouble::apply(&mut setup, agent, &self.request) {
            self.notice(Trouble::PerformanceLevel {
                index,
                gfx,
                trouble,
            });
        }
        // The launcher planned one run, for GPUs of another kind than this node has.
        if self.request.pass.is_none() && setup.passes() > 1 {
            self.notice(Trouble::UnplannedPasses { index, gfx });
            return None;
        }
        setup.keep_only_pass(self.pass());
        (!setup.is_empty()).then_some(setup)
    }

    /// Tells the user something, once.
    pub fn notice(&self, notice: impl Into<Notice>) {
        let mut notice = notice.into();
        tracing::debug!(?notice);
        let mut said = lock(&self.said);
        if notice.severity == Severity::Warning
            && said.len() >= MAX_WARNINGS
            && !said.contains(&notice.text)
        {
            notice = Trouble::TooManyWarnings.into();
        }
        if said.insert(notice.text.clone()) {
            self.journal.write(&Event::Notice(notice));
        }
    }

    /// Whether results can still be saved. If not, measuring would only slow the program.
    pub fn can_write(&self) -> bool {
        !self.cannot_write.load(Ordering::Relaxed)
    }

    /// Writes what a measured dispatch's launch knew.
    pub fn save_launch(&self, agent: &Agent, launch: &Launch) {
        self.save(agent, |files| {
            files.append(FileKind::Launches, &launch.line()).map(drop)
        });
    }

    /// Writes a dispatch's counters through to the file.
    pub fn save_counters<'a>(
        &self,
        agent: &Agent,
        dispatch: &Dispatch,
        values: impl Iterator<Item = (&'a str, Option<f64>)>,
    ) {
        self.save_measurement(agent, |files| files.append_counters(dispatch, values));
    }

    /// Writes one engine's trace of a dispatch, and returns the file's kind unless the trace is blank.
    pub fn save_trace(
        &self,
        agent: &Agent,
        dispatch_id: u64,
        engine: &EngineData,
    ) -> Option<FileKind> {
        if engine.status.blank {
            return None;
        }
        let kind = FileKind::Trace {
            agent: Some(agent.node.gpu_id.into()),
            engine: engine.status.engine.0.into(),
            dispatch: dispatch_id,
        };
        self.save_measurement(agent, |files| files.write(kind, &engine.bytes));
        Some(kind)
    }

    /// Writes PC samples through to their file.
    pub fn save_samples(&self, agent: &Agent, block: &Block<'_>) {
        self.save_measurement(agent, |files| files.append_samples(block));
    }

    /// Removes a trace that this process saved.
    pub fn remove_trace(&self, agent: &Agent, file: FileKind) {
        self.save(agent, |files| files.remove(file));
    }

    /// Writes lines of the kernel trace, and the lines that give the same launches' time by range.
    pub fn save_kernel_times(&self, agent: &Agent, rows: &str, range_lines: &str) {
        let mut length = 0;
        self.save_times(agent, |files| {
            length = files.append(FileKind::KernelTrace, rows)?;
            if !range_lines.is_empty() {
                files.append(FileKind::RangeTimes, range_lines)?;
            }
            Ok(())
        });
        if self.is_automatic() && length >= MAX_AUTOMATIC_TIMES_BYTES {
            self.has_timed_enough.store(true, Ordering::Relaxed);
            self.notice(Trouble::TimedEnough(MAX_AUTOMATIC_TIMES_BYTES));
        }
    }

    /// Writes a line of the marker trace.
    pub fn save_marker(&self, row: &MarkerRow<'_>) {
        // A marker belongs to no GPU, but the description of the files names one.
        if let Some(agent) = self.system.agents.first() {
            self.save_times(agent, |files| {
                files.append(FileKind::MarkerTrace, &row.line()).map(drop)
            });
        }
    }

    /// Numbers a code object that has been loaded, and keeps a copy if traces or samples may need it.
    ///
    /// Identical bytes get the same number and one copy, however often and on however many GPUs they are loaded.
    pub fn note_code_object(&self, agent: &Agent, elf: Option<&[u8]>) -> CodeIdentity {
        let Some(elf) = elf else {
            let id = self.code_objects.next();
            if self.request.needs_code() {
                self.notice(Trouble::CodeNotSaved(id));
            }
            return CodeIdentity { id, hash: None };
        };
        let hash = launch::code_hash(elf);
        let key = (agent.gfx, hash.clone());
        let hash = Some(hash);
        // The lock is held while the copy is written, so that no thread launches code whose file is not there yet.
        let mut code = lock(&self.code);
        if let Some(&id) = code.ids.get(&key) {
            return CodeIdentity { id, hash };
        }
        let id = self.code_objects.next();
        code.ids.insert(key, id);
        if self.request.traces() && !self.is_automatic() {
            self.save(agent, |files| files.write(code_file(agent, id), elf));
        } else if self.request.needs_code() {
            code.spooled
                .extend(self.spool(id, elf).map(|copy| (id, copy)));
        }
        CodeIdentity { id, hash }
    }

    fn spool(&self, id: u64, elf: &[u8]) -> Option<SpooledCode> {
        let name = format!(".wavetap-code-{id}-");
        let write = || {
            let mut file = tempfile::Builder::new()
                .prefix(&name)
                .tempfile_in(&self.launch_folder)?;
            file.write_all(elf)?;
            std::io::Result::Ok(file.keep()?.1)
        };
        match write() {
            Ok(path) => Some(SpooledCode { path, traces: 0 }),
            Err(cause) => {
                self.notice(Trouble::CodeNotCopied(cause));
                None
            }
        }
    }

    /// Makes sure that the code object `id` is among the results, for one more trace that ran it.
    pub fn keep_code(&self, agent: &Agent, id: u64) {
        if let Some(copy) = lock(&self.code).spooled.get_mut(&id) {
            copy.traces += 1;
            self.save(agent, |files| {
                files.copy_in(code_file(agent, id), &copy.path)
            });
        }
    }

    /// Undoes one [`keep_code`](Self::keep_code).
    pub fn release_code(&self, agent: &Agent, id: u64) {
        if let Some(copy) = lock(&self.code).spooled.get_mut(&id) {
            copy.traces -= 1;
            if copy.traces == 0 {
                self.save(agent, |files| files.remove(code_file(agent, id)));
            }
        }
    }

    fn save_times(
        &self,
        agent: &Agent,
        write: impl FnOnce(&mut ProcessFiles) -> Result<(), WriteError>,
    ) {
        self.save(agent, |files| {
            if !self.has_timed.swap(true, Ordering::Relaxed) {
                self.journal.write(&Event::Timed);
            }
            write(files)
        });
    }

    /// Saves counters or a trace. The launcher hears of the first, which makes this run worth keeping.
    fn save_measurement(
        &self,
        agent: &Agent,
        write: impl FnOnce(&mut ProcessFiles) -> Result<(), WriteError>,
    ) {
        self.save(agent, |files| {
            // The word comes first: after a kill between the two, the launcher would remove what it had not heard of.
            if !self.has_measured.swap(true, Ordering::Relaxed) {
                self.journal.write(&Event::Measured);
            }
            write(files)
        });
    }

    /// Runs `write` on the process's files. The first failure ends the recording.
    fn save(&self, agent: &Agent, write: impl FnOnce(&mut ProcessFiles) -> Result<(), WriteError>) {
        let mut files = lock(&self.files);
        if !self.can_write() {
            return;
        }
        let open_and_write = || -> Result<(), RecordError> {
            let files = match &mut *files {
                Some(files) => files,
                none => none.insert(self.open_files(agent)?),
            };
            Ok(write(files)?)
        };
        if let Err(cause) = open_and_write() {
            self.cannot_write.store(true, Ordering::Relaxed);
            self.notice(Trouble::CannotWrite(cause.to_string()));
        }
    }

    /// Claims a prefix, and writes the files that describe the results before any data, so that simulated data is never
    /// there unmarked.
    fn open_files(&self, agent: &Agent) -> Result<ProcessFiles, RecordError> {
        let process = self.describe_process(agent);
        let wanted = self.request.prefix(&process)?;
        let kinds = Kinds {
            traces: self.request.needs_code(),
            counters: self.request.counts(),
            times: self.request.times_kernels(),
        };
        let claim = Claim::new(&wanted, &process, kinds)?;
        let prefix = &claim.prefix;
        tracing::info!(prefix = %prefix.0.display(), "writing results");
        self.journal.write(&Event::Writing(Destination {
            prefix: prefix.clone(),
            directory: self.request.job_directory(&process)?,
            earlier: claim.earlier.clone(),
        }));

        let mut sidecar = Sidecar::new(agent.gfx, process.simulated);
        sidecar.trace_counters = process.trace_counters;
        labels::mark_folder(prefix, sidecar)?;
        write_file(&prefix.agents(), |file| write_agents(file, &self.system))?;

        // A later pass meets the same obstacle under another process id.
        if let (Some(obstacle), 0) = (claim.obstacle, self.pass()) {
            let wanted = wanted.name().into_owned();
            let taken = prefix.name().into_owned();
            self.notice(match obstacle {
                Obstacle::InUse => Trouble::PrefixInUse { wanted, taken },
                Obstacle::NotOurs => Trouble::PrefixNotOurs { wanted, taken },
            });
        }
        Ok(ProcessFiles::new(claim))
    }

    /// The description that stays with the results, of which the first come from `agent`.
    fn describe_process(&self, agent: &Agent) -> Process {
        let mut process = self.process.clone();
        process.gpu = Some(agent.gfx.to_string());
        process.simulated = self.system.agents.iter().any(Agent::is_simulated);
        if self.request.traces() {
            let (sampled, _period) = self.job().trace_counters();
            process.trace_counters = sampled.iter().map(TraceCounter::label).collect();
        }
        process
    }

    /// Tells the launcher that the results are complete, and how often each kernel has been launched.
    pub fn finish(&self, launches: &[(Arc<str>, u64)]) {
        let mut tally = Tally {
            code_objects: self.code_objects.count(),
            queues: self.queues.count(),
            dispatches: self.dispatches.count(),
            resumes: self.regions.resumes(),
            ..Tally::default()
        };
        tracing::info!(
            tally.code_objects,
            tally.queues,
            tally.dispatches,
            "finished"
        );
        tally.set_kernels(launches, |name| self.selection.matches(name));
        self.journal.write(&Event::Finished(tally));
    }
}

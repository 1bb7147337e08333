//! One run of a program under a profiler: its processes, their GPUs, and one table of dispatches.
//!
//! A [`Run`] knows where its measurements are and holds none of them. [`Run::dispatches`] reads them as a stream.
//!
//! ```no_run
//! use wavetap_capture::capture::Capture;
//!
//! let capture = Capture::open(&["results".into()], &[])?;
//! for dispatch in capture.run().dispatches().flatten() {
//!     println!("dispatch {} had {:?} waves", dispatch.id, dispatch.counter("SQ_WAVES"));
//! }
//! # Ok::<(), wavetap_capture::capture::CaptureError>(())
//! ```

mod choice;
mod dispatch;
mod file;
mod in_order;
mod kernels;
mod pass;
mod pass_reader;
mod pc_samples;
mod processes;
mod ranges;
mod registers;
mod row;
mod shape;
mod sorting;
mod stream;
mod table;

pub use choice::{RunChoice, RunList};
pub use dispatch::{Kernel, RunDispatch};
pub(crate) use file::{DispatchFile, Format};
pub use pass::Pass;
pub use ranges::MarkerRange;
pub(crate) use ranges::TakeRange;
pub(crate) use row::{Counter, Repeat, Row, Table, TakeRow};
pub use shape::{Shape, volume};
pub(crate) use sorting::sort_into_runs;
pub use table::Dispatches;

use crate::capture::{Trace, TracedDispatch, ViewerFolder};
use crate::workload::Workload;
use wavetap_host::agent::Agent;
use wavetap_host::diagnostic::Warning;

/// The results of one launch of a program, with all its ranks and passes.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The id that `record` gave it, or else the name of its first process.
    pub id: String,
    /// Its start in nanoseconds of Unix time, if `record` noted it.
    pub started_ns: Option<u64>,
    /// The program and its arguments, if `record` noted them.
    pub command: Vec<String>,
    /// The processes that left results.
    pub processes: Vec<RunProcess>,
    /// The dispatches that have thread traces, by process and number.
    pub traced: Vec<TracedDispatch>,
    /// The viewer folders of dispatches whose traces are gone.
    pub viewer_folders: Vec<ViewerFolder>,
}

/// One process of a run. Where the program ran once for each pass, it stands for the same process in all of them.
#[derive(Clone, Debug)]
pub struct RunProcess {
    /// The folder of its first pass within the capture, and the prefix of its files.
    pub name: String,
    /// Its rank in a parallel job.
    pub rank: Option<u32>,
    /// The files of each pass. There is at least one.
    pub passes: Vec<Pass>,
}

impl RunProcess {
    /// The GPUs of its machine, as the first pass that lists any has them.
    pub fn gpus(&self) -> &[Agent] {
        let mut listed = self.passes.iter().map(|pass| &pass.gpus.agents[..]);
        listed.find(|gpus| !gpus.is_empty()).unwrap_or_default()
    }

    /// The rest of what rocprof-compute found out about its GPU, if that recorded it.
    pub fn workload(&self) -> Option<&Workload> {
        self.passes.iter().find_map(|pass| pass.workload.as_deref())
    }

    /// The pass that timed all its launches and measured the least else, if any timed them.
    pub fn timing_pass(&self) -> Option<&Pass> {
        let timed = self.passes.iter().filter(|pass| pass.has_times());
        timed.min_by_key(|pass| (pass.has_counters(), !pass.traced.is_empty()))
    }
}

impl Run {
    /// The run that `passes` make up, as yet without its traces.
    pub(crate) fn of_passes(passes: Vec<Pass>) -> Self {
        let mut run = Self::default();
        if let Some(process) = passes.iter().find_map(Pass::run_description) {
            run.id.clone_from(&process.run);
            run.started_ns = process.started_ns;
            run.command.clone_from(&process.command);
        } else if let Some(first) = passes.first() {
            run.id.clone_from(&first.name);
        }
        run.processes = processes::join_passes(passes);
        run
    }

    /// The passes of all its processes.
    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.processes.iter().flat_map(|process| &process.passes)
    }

    /// The trouble that was met while recording it or opening its files.
    pub fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.passes().flat_map(|pass| &pass.warnings)
    }

    /// The table of dispatches, by process and number, with the passes joined.
    ///
    /// Memory does not grow with the number of dispatches, as long as each file is roughly in their order.
    pub fn dispatches(&self) -> Dispatches<'_> {
        Dispatches::new(self)
    }

    /// Whether any process has a file of counter results.
    pub fn has_counters(&self) -> bool {
        self.passes().any(Pass::has_counters)
    }

    /// The bytes of all traces.
    pub fn trace_bytes(&self) -> u64 {
        let traces = self.traced.iter().flat_map(|dispatch| &dispatch.traces);
        traces.map(Trace::size).sum()
    }

    /// The results of several runs as one. Runs that counted different things become passes.
    pub(crate) fn pooled(runs: &[Self]) -> Self {
        let mut pool = Self::of_passes(runs.iter().flat_map(Self::passes).cloned().collect());
        pool.id = "all".to_owned();
        for run in runs {
            pool.traced.extend_from_slice(&run.traced);
            pool.viewer_folders.extend_from_slice(&run.viewer_folders);
        }
        pool
    }
}

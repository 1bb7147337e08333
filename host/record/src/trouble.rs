//! All that can go wrong while a program is recorded, with how bad it is and what the user is told.

use crate::clocks::ClockTrouble;
use crate::diagnose::EmptyRun;
use crate::setup::CANARY;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;
use wavetap_host::Gfx;
use wavetap_host::diagnostic::{Diagnostic, Warning};

/// How bad a notice is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// The results stand, with a caveat.
    Warning,
    /// Results are missing because a request cannot be met or a file cannot be written.
    Failed,
    /// Results are missing because of the GPU, the runtime or a permission.
    Unavailable,
    /// A dispatch has passed the timeout that the user set, and the program is to be ended.
    Hung,
}

/// Something to tell the user, in the form in which it passes from a profiled process to the launcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// What it means for the results.
    pub severity: Severity,
    /// Its [stable code](Diagnostic::code).
    pub code: String,
    /// Its text.
    pub text: String,
}

impl Notice {
    /// A notice of a library's warning or error.
    pub fn new(severity: Severity, diagnostic: impl Into<Warning>) -> Self {
        let Warning { code, message } = diagnostic.into();
        Self {
            severity,
            code: code.into(),
            text: message,
        }
    }
}

impl From<Trouble> for Notice {
    fn from(trouble: Trouble) -> Self {
        let (severity, _) = trouble.kind();
        Self::new(severity, trouble)
    }
}

/// The trouble that the launcher and the tool library know of. A `dispatch` is one's number with its kernel's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Trouble {
    // Getting into the program.
    #[error("this process is not profiled: {0}")]
    ProcessNotProfiled(String),
    #[error("GPU {index} ({gfx}) is not profiled: {cause}")]
    RequestRefused {
        index: u32,
        gfx: Gfx,
        cause: crate::RequestError,
    },
    #[error(
        "GPU {index} ({gfx}) is not profiled: it needs more passes than the launcher's GPUs; start wavetap on this node"
    )]
    UnplannedPasses { index: u32, gfx: Gfx },
    #[error("a {gfx} is not profiled: {cause}")]
    GpuUnavailable { gfx: Gfx, cause: String },
    #[error("GPU {index} ({gfx}): {trouble}")]
    PerformanceLevel {
        index: u32,
        gfx: Gfx,
        trouble: ClockTrouble,
    },
    #[error("a queue is not profiled: the runtime would not intercept it (status {0:#x})")]
    QueueNotIntercepted(u32),
    #[error("cannot intercept a queue: status {0:#x}")]
    QueueNotRegistered(u32),
    #[error("a queue is not profiled: {0}")]
    QueueUnavailable(String),
    #[error(
        "the program uses cooperative launches, whose kernels are neither profiled nor serialised"
    )]
    CooperativeLaunches,
    #[error(
        "the program sends vendor packets of format {0}, which wavetap does not know; kernels launched that way are \
         neither profiled nor serialised"
    )]
    UnknownPacket(u8),
    #[error("some kernels will have no name: {0}")]
    CodeNotInspected(String),
    #[error("the runtime has no copy of code object {0}")]
    CodeNotSaved(u64),
    #[error(
        "cannot keep a copy of a code object, so its traces and samples have no instructions: {0}"
    )]
    CodeNotCopied(std::io::Error),
    #[error("wavetap's library has a bug, shown above; some results are missing")]
    Panic,

    // Options that do less than they say.
    #[error("--att-shader-engine-mask is {mask:#x}, and this {gfx} has {engines} shader engines")]
    MaskTooWide { mask: u64, gfx: Gfx, engines: u32 },
    #[error("--att-simd-select is one SIMD's number on {gfx}, so {given:#x} traces SIMD {}", given % 4)]
    SimdIsNumber { gfx: Gfx, given: u32 },
    #[error("{0}")]
    FusedOff(String),
    #[error(
        "wavetap knows no counters that give a verdict on a {0}, so the results have only times and traces"
    )]
    NoVerdictCounters(Gfx),
    #[error(transparent)]
    Unheeded(#[from] crate::regions::Unheeded),

    // Sharing the GPU.
    #[error("another profiler holds this GPU's counters; `fuser -v /dev/kfd` lists the candidates")]
    RivalProfiler,
    #[error("this GPU's throughput limiter stays on, so some counters read zero: {0}")]
    LimiterOn(String),
    #[error(
        "another process uses the same {0}: kernels take turns only within a process, so the results are marked as \
         disturbed; give each process a GPU of its own"
    )]
    SharedGpu(Gfx),

    // The watchdog.
    #[error("{dispatch} is still running after {after:?}")]
    Slow { dispatch: String, after: Duration },
    #[error(
        "{dispatch} has kept another queue waiting for {after:?}, so every gate is opened; leave kernels that must \
         overlap out with --kernel-exclude-regex, or if it is only slow, raise --watchdog"
    )]
    Stalled { dispatch: String, after: Duration },
    #[error("after three such waits, no more is profiled")]
    StalledForGood,
    #[error("{dispatch} ended, but wavetap's commands behind it did not within {after:?}")]
    CommandsStuck { dispatch: String, after: Duration },
    #[error(
        "the GPU hangs: {dispatch} ended, but wavetap's commands behind it did not within {after:?}"
    )]
    CommandsHung { dispatch: String, after: Duration },
    #[error(
        "the GPU hangs: {dispatch} has not finished after {after:?}; if the kernel is only slow, raise --kernel-timeout"
    )]
    Hung { dispatch: String, after: Duration },

    // Results.
    #[error("{dispatch} ran while the gates were open, so it has `nan` for counters and no trace")]
    GatesWereOpen { dispatch: String },
    #[error("the GPU did not time some dispatches, whose timestamps are 0")]
    NoTimestamps,
    #[error("some dispatches have no row in the kernel trace, since the GPU did not time them")]
    NotTimed,
    #[error("the kernel trace has reached {} MiB, so later dispatches are left out; --kernel-trace has no limit", .0 >> 20)]
    TimedEnough(u64),
    #[error("only times were recorded: {0}")]
    OnlyTimes(EmptyRun),
    #[error(
        "{CANARY} read zero, so the counters' clocks were gated and such dispatches have `nan`; set the performance \
         level to `profile_standard`"
    )]
    GatedCounters,
    #[error(
        "the counters' clocks are gated, so the results have only times and traces; for counters set the performance \
         level to `profile_standard`"
    )]
    GatedAutomaticCounters,
    #[error("a GPU's kernels are only timed: {0}")]
    OnlyTimed(String),
    #[error("a {0} is not sampled: {1}")]
    NotSampled(Gfx, String),
    #[error(
        "a {0} took no PC sample while its kernels ran; shorten --pc-sampling-interval, or run longer"
    )]
    NoSamples(Gfx),
    #[error("a dispatch is not traced: {0}")]
    NotTraced(String),
    #[error("cannot read a dispatch's results: {0}")]
    ResultsUnreadable(String),
    #[error(
        "the GPU did not copy out a trace within {0:?}, so that trace and the later ones are missing"
    )]
    CopyStuck(Duration),
    #[error("{0} dispatches have no results, since the program did not wait for them to finish")]
    Unfinished(usize),
    #[error("nothing was recorded: {0}")]
    NothingRecorded(EmptyRun),
    #[error("further warnings from this process are left out")]
    TooManyWarnings,

    // Files.
    #[error("{0}; what was written before is whole, and the program goes on unprofiled")]
    CannotWrite(String),
    #[error(
        "another process writes `{wanted}`, so this one writes `{taken}`; put %rank% or %pid% in --output-file"
    )]
    PrefixInUse { wanted: String, taken: String },
    #[error(
        "`{wanted}` has files that wavetap did not write, which are left alone; this run writes `{taken}`"
    )]
    PrefixNotOurs { wanted: String, taken: String },
    #[error("the earlier run in {} stays under `earlier_runs`: {cause}", folder.display())]
    EarlierRunStuck {
        folder: PathBuf,
        cause: std::io::Error,
    },
    #[error("a process's journal is damaged: {0}")]
    JournalDamaged(serde_json::Error),
    #[error("process {0} outlives the program, and is still adding to its results")]
    ProcessOutlives(u32),

    // Passes.
    #[error(
        "this takes {0} runs, and MPI may not start twice in one job; if it fails, give one pass at a time"
    )]
    SeveralRunsUnderMpi(usize),
    #[error(
        "the program did not launch the same kernels in every pass: {dispatches} dispatches in {} have no match, so \
         some values are `nan`; the later passes are kept in the `part_` folders",
        file.display()
    )]
    PassesDiffer { dispatches: usize, file: PathBuf },
    #[error(
        "a later pass had more processes than the first; their results are in the `part_` folders"
    )]
    MoreProcessesLater,
}

impl Trouble {
    /// Its severity and its code.
    fn kind(&self) -> (Severity, &'static str) {
        use Severity::{Failed, Hung, Unavailable, Warning};
        match self {
            Self::ProcessNotProfiled(_) => (Unavailable, "process_not_profiled"),
            Self::RequestRefused { .. } => (Failed, "request_refused"),
            Self::UnplannedPasses { .. } => (Failed, "unplanned_passes"),
            Self::GpuUnavailable { .. } => (Unavailable, "gpu_unavailable"),
            Self::PerformanceLevel { trouble, .. } => match trouble {
                ClockTrouble::NoCounters(_) => (Unavailable, "counters_need_stable_level"),
                ClockTrouble::NoAutomaticCounters(_) => (Warning, "counters_need_stable_level"),
                ClockTrouble::VaryingClock(_) => (Warning, "varying_clock"),
            },
            Self::QueueNotIntercepted(_) => (Warning, "queue_not_intercepted"),
            Self::QueueNotRegistered(_) | Self::QueueUnavailable(_) => {
                (Unavailable, "queue_unavailable")
            }
            Self::CooperativeLaunches => (Warning, "cooperative_launches"),
            Self::UnknownPacket(_) => (Warning, "unknown_packet"),
            Self::CodeNotInspected(_) => (Warning, "code_not_inspected"),
            Self::CodeNotSaved(_) => (Warning, "code_not_saved"),
            Self::CodeNotCopied(_) => (Warning, "code_not_saved"),
            Self::Panic => (Failed, "tool_panic"),
            Self::MaskTooWide { .. } => (Warning, "engine_mask_too_wide"),
            Self::SimdIsNumber { .. } => (Warning, "simd_is_a_number"),
            Self::FusedOff(_) => (Warning, "target_fused_off"),
            Self::NoVerdictCounters(_) => (Warning, "no_verdict_counters"),
            Self::Unheeded(_) => (Warning, "pause_ignored"),
            Self::RivalProfiler => (Warning, "rival_profiler"),
            Self::LimiterOn(_) => (Warning, "limiter_on"),
            Self::SharedGpu(_) => (Warning, "shared_gpu"),
            Self::Slow { .. } => (Warning, "slow_kernel"),
            Self::Stalled { .. } => (Warning, "stalled"),
            Self::StalledForGood => (Failed, "stalled_for_good"),
            Self::CommandsStuck { .. } => (Warning, "commands_stuck"),
            Self::CommandsHung { .. } => (Hung, "commands_stuck"),
            Self::Hung { .. } => (Hung, "hung"),
            Self::GatesWereOpen { .. } => (Warning, "gates_were_open"),
            Self::NoTimestamps => (Warning, "no_timestamps"),
            Self::NotTimed => (Warning, "no_timestamps"),
            Self::TimedEnough(_) => (Warning, "kernel_trace_full"),
            Self::OnlyTimes(_) => (Failed, "only_times"),
            Self::GatedCounters => (Unavailable, "gated_counters"),
            Self::GatedAutomaticCounters => (Warning, "gated_counters"),
            Self::OnlyTimed(_) => (Warning, "only_timed"),
            Self::NotSampled(..) => (Unavailable, "not_sampled"),
            Self::NoSamples(_) => (Warning, "no_samples"),
            Self::NotTraced(_) => (Failed, "not_traced"),
            Self::ResultsUnreadable(_) => (Unavailable, "results_unreadable"),
            Self::CopyStuck(_) => (Unavailable, "copy_stuck"),
            Self::Unfinished(_) => (Warning, "unfinished_dispatches"),
            Self::NothingRecorded(EmptyRun::FailedEarly) => (Warning, "nothing_recorded"),
            Self::NothingRecorded(EmptyRun::NeverLoaded) => (Unavailable, "library_not_loaded"),
            Self::NothingRecorded(_) => (Failed, "nothing_recorded"),
            Self::TooManyWarnings => (Warning, "too_many_warnings"),
            Self::CannotWrite(_) => (Failed, "cannot_write"),
            Self::PrefixInUse { .. } => (Warning, "prefix_in_use"),
            Self::PrefixNotOurs { .. } => (Warning, "prefix_not_ours"),
            Self::EarlierRunStuck { .. } => (Warning, "earlier_run_stuck"),
            Self::JournalDamaged(_) => (Warning, "journal_damaged"),
            Self::ProcessOutlives(_) => (Warning, "process_outlives_program"),
            Self::SeveralRunsUnderMpi(_) => (Warning, "several_runs_under_mpi"),
            Self::PassesDiffer { .. } => (Warning, "passes_differ"),
            Self::MoreProcessesLater => (Warning, "more_processes_later"),
        }
    }
}

impl Diagnostic for Trouble {
    fn code(&self) -> &'static str {
        let (_, code) = self.kind();
        code
    }
}

//! The warnings that the analysis itself gives. Those of reading and decoding pass through with their own codes.

use crate::launches::MAX_LAUNCHES;
use wavetap_host::diagnostic::Diagnostic;

/// A reason to doubt a part of a report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnalysisWarning {
    /// The kernel's markers have more pairs of values than this limit.
    #[error("s_ttracedata wrote over {0} pairs of values; only the first are timed")]
    TooManyRegions(usize),
    /// The kernel's scopes are nested in more ways than this limit.
    #[error(
        "marked scopes are nested over 32 deep, or in over {0} ways; the others count with the scope around them"
    )]
    TooManyScopes(usize),
    /// A trace runs through this many more launches than are told apart.
    #[error("a trace runs through {} launches; only the first {MAX_LAUNCHES} are in the report", MAX_LAUNCHES + .0)]
    TooManyLaunches(usize),
    /// The marker traces have more ranges than this limit.
    #[error("there are over {0} ranges, so the kernels' time in them is not worked out")]
    TooManyRanges(usize),
    /// At least this many PC samples found the runtime's buffer full.
    #[error(
        "at least {0} PC samples were lost to a full buffer, so the busiest stretches count for too little"
    )]
    SamplesLost(u64),
    /// The code object with this id has PC samples, and no usable file.
    #[error("code object {0} is missing or unusable, so its samples have only addresses")]
    SampledCodeMissing(u64),
    /// A wave began before a time up to which all waves had been decoded.
    #[error("a trace's clock runs backwards, so its waves overlap and its times cannot be trusted")]
    ClockRunsBackwards,
    /// Time was attributed without waiting for some waves, to keep memory bounded.
    #[error(
        "some waves fell more than {delays} delays or {} million issue slots behind others, \
         so part of their time is shown as unattributed or as no wave",
        issue_slots / 1_000_000
    )]
    WavesFellBehind {
        /// The limit on the delays that are held back.
        delays: usize,
        /// The limit on the issue slots that are held back.
        issue_slots: i64,
    },
}

impl Diagnostic for AnalysisWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::TooManyRegions(_) => "too_many_regions",
            Self::TooManyScopes(_) => "too_many_scopes",
            Self::TooManyLaunches(_) => "too_many_launches",
            Self::TooManyRanges(_) => "too_many_ranges",
            Self::SamplesLost(_) => "samples_lost",
            Self::SampledCodeMissing(_) => "sampled_code_missing",
            Self::ClockRunsBackwards => "clock_runs_backwards",
            Self::WavesFellBehind { .. } => "waves_fell_behind",
        }
    }
}

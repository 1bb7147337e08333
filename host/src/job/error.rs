//! Errors and warnings about jobs.

use super::setting::{MAX_GROUPS, MAX_LIST};
use crate::diagnostic::Diagnostic;
use crate::text::NumberError;
use std::ops::RangeInclusive;

/// A key of a job is unknown, has an unusable value, or goes against another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}`: {problem}")]
pub struct JobError {
    /// The key.
    pub key: String,
    /// The fault in the key or its value.
    pub problem: KeyError,
}

impl JobError {
    pub(super) fn new(key: &str, problem: KeyError) -> Self {
        Self {
            key: key.to_owned(),
            problem,
        }
    }
}

impl Diagnostic for JobError {
    fn code(&self) -> &'static str {
        match self.problem {
            KeyError::Unknown | KeyError::Misspelled(_) => "unknown_job_key",
            KeyError::TwoValues | KeyError::Excluded(_) | KeyError::SlotsTaken => {
                "conflicting_job_keys"
            }
            _ => "bad_job_value",
        }
    }
}

/// A fault in one key of a job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// No key has this name, or one like it.
    #[error("not supported; remove it")]
    Unknown,
    /// No key has this name, but the one given here is like it.
    #[error("not supported; remove it, or did you mean `{0}`?")]
    Misspelled(&'static str),
    /// Two jobs that are merged disagree.
    #[error("the job file and the command line give different values; drop one")]
    TwoValues,
    /// The value is of another kind than the key takes.
    #[error("expected {expected}, and found {found}")]
    WrongKind {
        /// The kind of value that the key takes.
        expected: &'static str,
        /// The value that was given.
        found: String,
    },
    /// The value is not a whole number that fits.
    #[error(transparent)]
    Number(#[from] NumberError),
    /// The number does not fit the hardware's field.
    #[error("{value} is outside {} to {}", range.start(), range.end())]
    OutOfRange {
        /// The number.
        value: u32,
        /// The numbers that the key takes.
        range: RangeInclusive<u32>,
    },
    /// A list is too long.
    #[error("a list can have {MAX_LIST} items at most")]
    TooManyItems,
    /// There are too many groups of counters.
    #[error("a job can have {MAX_GROUPS} groups at most")]
    TooManyGroups,
    /// More counters are to be sampled than a trace's tokens hold.
    #[error("a trace can sample 8 counters at most")]
    TooManyTraceCounters,
    /// The mask after this in-trace counter names no SIMD, or more than a compute unit has.
    #[error("the SIMD mask in `{0}` is not one of 0x1 to 0xf")]
    SimdMask(String),
    /// This word is neither a launch number nor a range of them.
    #[error("`{0}` is no launch or range of launches; they count from 1, as in [1,[5-8]]")]
    Launches(String),
    /// This word is neither a rank nor a range of them.
    #[error("`{0}` is no rank or range of ranks, as in 0-3,8")]
    Ranks(String),
    /// The mask of shader engines is empty.
    #[error("0 selects no engine to trace")]
    NoEngine,
    /// The keys that are given here exclude this one.
    #[error("cannot go with {0}")]
    Excluded(&'static str),
    /// Counters are asked for both around the dispatch and inside its trace.
    #[error("needs the slots that in-trace counters use; run twice")]
    SlotsTaken,
}

/// Something that a job asks for and will not get.
#[derive(Debug, thiserror::Error)]
pub(super) enum JobWarning {
    #[error("output format `{0}` is not supported; results are written as CSV")]
    OutputFormat(String),
    #[error("line {number} (`{start}`) is ignored: a text job file has only `pmc:` lines")]
    IgnoredLine { number: usize, start: String },
    #[error("`{0}` is ignored, since it is not inside a job under `jobs`")]
    KeyOutsideJobs(String),
    #[error("wavetap has no output for `{}`, and records the rest", .0.join("`, `"))]
    Lacking(Vec<String>),
    #[error("`collection_period_unit` is ignored without `collection_period`")]
    UnitWithoutPeriod,
}

impl Diagnostic for JobWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::OutputFormat(_) => "output_format_unsupported",
            Self::IgnoredLine { .. } => "job_line_ignored",
            Self::KeyOutsideJobs(_) | Self::UnitWithoutPeriod => "job_key_ignored",
            Self::Lacking(_) => "output_lacking",
        }
    }
}

//! The warnings about counter values.

use std::sync::Arc;
use wavetap_host::diagnostic::Diagnostic;

/// A reason to doubt some counter values.
#[derive(Debug, thiserror::Error)]
pub(in crate::report) enum CounterWarning {
    #[error(
        "{counter} is undefined (nan) in {undefined} of {collected} dispatches, which its means leave out{}",
        if *others > 0 { format!("; so are {others} more counters in some") } else { String::new() }
    )]
    PartlyUndefined {
        counter: Arc<str>,
        undefined: u64,
        collected: u64,
        others: usize,
    },
    #[error("{} invalid in {}, because {reason}", subject(names), kernel_count(*kernels))]
    Invalid {
        names: Vec<String>,
        kernels: u64,
        reason: String,
    },
    #[error("{} not checked and may be wrong, because {reason}", subject(names))]
    Unchecked { names: Vec<String>, reason: String },
}

/// The reason of values that gated clocks left at zero.
pub(super) const GATED: &str = "the GPU's clocks were gated, which leaves counters at 0";

fn subject(names: &[String]) -> String {
    match names {
        [only] => format!("{only} is"),
        [first, second] => format!("{first} and {second} are"),
        [first, second, rest @ ..] => format!("{first}, {second} and {} more are", rest.len()),
        [] => "nothing is".to_owned(),
    }
}

fn kernel_count(kernels: u64) -> String {
    format!("{kernels} kernel{}", if kernels == 1 { "" } else { "s" })
}

impl Diagnostic for CounterWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::PartlyUndefined { .. } => "counter_partly_undefined",
            Self::Invalid { reason, .. } if reason == GATED => "gated_counters",
            Self::Invalid { .. } => "counter_invalid",
            Self::Unchecked { .. } => "counter_unchecked",
        }
    }
}

//! The reason why there is no analysis or no report.

use super::model::WaveId;
use super::query::{Focus, Selection};
use crate::capture::CaptureError;
use crate::decode::DecodeError;
use wavetap_capture::names::FileKind;
use wavetap_host::counters::CounterError;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::input::InputError;
use wavetap_host::text::shortened;

/// The reason why there is no analysis or no report.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// The capture has no traces, counter results or times.
    #[error(
        "{0}; nor are there counter results (*_{file}) or kernel times",
        file = FileKind::Counters
    )]
    Empty(#[from] CaptureError),
    /// No trace can be decoded. This is the first one's error.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// No other file can be read. This is the first one's error.
    #[error(transparent)]
    Input(#[from] InputError),
    /// One of the user's metrics cannot be worked out on the run's GPU.
    #[error(transparent)]
    Metric(#[from] CounterError),
    /// The run lacks what the selection or the query asks for.
    #[error(transparent)]
    NoMatch(#[from] NoMatch),
}

impl Diagnostic for ReportError {
    fn code(&self) -> &'static str {
        match self {
            Self::Empty(_) => "no_results",
            Self::Decode(error) => error.code(),
            Self::Input(error) => error.code(),
            Self::Metric(error) => error.code(),
            Self::NoMatch(missing) => missing.code(),
        }
    }
}

/// Something that a selection or a query asks for and the run lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoMatch {
    /// The query needs a thread trace.
    #[error("loops, addresses, waves and listings need a thread trace, and the capture has none")]
    Trace,
    /// The query needs counter results.
    #[error("metrics need counter results, and the capture has none")]
    Counters,
    /// No dispatch is selected.
    #[error("no dispatch has {0}")]
    Dispatch(Selection),
    /// No dispatch is selected, and the traces have these kernels.
    #[error("no dispatch has {}; the kernels include {}", .0, first_few(.1))]
    Kernel(Selection, Vec<String>),
    /// No loop ran, so none holds this address.
    #[error("no loop holds address {0}: none ran")]
    AnyLoop(u64),
    /// No loop holds this address. The others are those at which loops close, hottest first.
    #[error("no loop holds address {}; the hottest close at {}", .0, first_few(.1))]
    Loop(u64, Vec<u64>),
    /// This wave was not traced.
    #[error("wave {0} was not traced")]
    Wave(WaveId),
    /// No traced wave reached this address.
    #[error("no traced wave ran an instruction at address {0}")]
    Address(u64),
    /// No sampled kernel has the instruction or the loop.
    #[error("no sampled kernel has {}", match .0 {
        Focus::Loop(address) => format!("a loop around address {address}"),
        Focus::Address(address) => format!("an instruction at address {address}"),
        Focus::Listing => "anything to list".to_owned(),
    })]
    SampledCode(Focus),
    /// No traced instruction has an address.
    #[error("there is nothing to list, as no traced instruction has an address")]
    Code,
}

impl Diagnostic for NoMatch {
    fn code(&self) -> &'static str {
        match self {
            Self::Trace => "trace_needed",
            Self::Counters => "counters_needed",
            Self::Dispatch(_) => "no_such_dispatch",
            Self::Kernel(..) => "no_such_kernel",
            Self::AnyLoop(_) | Self::Loop(..) | Self::SampledCode(Focus::Loop(_)) => "no_such_loop",
            Self::Wave(_) => "no_such_wave",
            Self::Address(_) | Self::SampledCode(Focus::Address(_)) => "no_such_address",
            Self::Code | Self::SampledCode(Focus::Listing) => "nothing_to_list",
        }
    }
}

fn first_few(items: &[impl ToString]) -> String {
    let shown: Vec<_> = items
        .iter()
        .take(6)
        .map(|item| shortened(&item.to_string(), 60))
        .collect();
    shown.join(", ")
}

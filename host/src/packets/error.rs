//! Errors and warnings about packet requests and dumps.

use super::lines::MAX_LINE_BYTES;
use crate::diagnostic::Diagnostic;
use crate::{Gfx, MissingFamily};
use wavetap_core::BuildError;
use wavetap_core::chip::TraceTables;

/// The reason that a request or a dump cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PacketsError {
    /// The builder refused.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// No family serves the GPU.
    #[error(transparent)]
    Family(#[from] MissingFamily),
    /// The GPU's family only decodes.
    #[error("the {family} family has no packet tables for {gfx}")]
    NoTables {
        /// The family's name.
        family: String,
        /// The GPU.
        gfx: Gfx,
    },
    /// The line is not JSON of the right shape, as its parser says here.
    #[error("{0}")]
    Json(String),
    /// The line is too long.
    #[error("a request must be shorter than {} MiB", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    /// The request lacks this key.
    #[error("this request needs the key {0}")]
    MissingKey(&'static str),
    /// The request is of this kind, which does not exist.
    #[error("the kind must be counters, trace or marker, not {0:?}")]
    UnknownKind(String),
    /// The agent gives only a part of its shape.
    #[error("an agent needs all of se_num, shader_arrays_per_se and cu_num, or only gfx")]
    PartialAgent,
    /// The chip has no block of this name.
    #[error("{gfx} has no block {name:?}; it has {}", known.join(", "))]
    UnknownBlock {
        /// The GPU.
        gfx: Gfx,
        /// The name, as it was given.
        name: String,
        /// The blocks that the chip has.
        known: Vec<String>,
    },
    /// An event has these flags, which mean nothing.
    #[error("flags must be 0, or 1 or 2 to accumulate, not {0}")]
    UnknownFlags(u32),
    /// A trace was asked to sample this many counters.
    #[error("a trace holds {max} counters, and {0} were asked for", max = TraceTables::MAX_COUNTERS)]
    TooManyTraceCounters(usize),
    /// The marker of a load does not say where the code lies.
    #[error("a marker needs an address and a size, unless it is an unload")]
    PartialMarker,
    /// A dump's input is empty.
    #[error("the input has no dwords")]
    NoDwords,
    /// A dump's input has this many bytes, the last of which make no dword.
    #[error("{0} bytes are not a whole number of dwords")]
    PartialDword(usize),
    /// A dump's input has this word.
    #[error("{0:?} is not a dword such as c0004600 or 0x407")]
    NotADword(String),
    /// A dump's input is JSON, but not an answer.
    #[error("there is no stream here")]
    NoStream,
    /// The line with this number, counted from 1, is wrong.
    #[error("line {0}: {1}")]
    InLine(usize, Box<PacketsError>),
}

impl PacketsError {
    pub(super) fn in_line(self, number: usize) -> Self {
        Self::InLine(number, Box::new(self))
    }
}

impl From<serde_json::Error> for PacketsError {
    fn from(error: serde_json::Error) -> Self {
        // The parser sees one line at a time, so its own line number is always 1.
        let mut text = error
            .to_string()
            .replace(" at line 1 column ", " at column ");
        if error.is_eof() {
            text.push_str("; a request must be all on one line");
        }
        Self::Json(text)
    }
}

impl Diagnostic for PacketsError {
    fn code(&self) -> &'static str {
        match self {
            Self::Build(_) => "packets_refused",
            Self::Family(missing) => missing.code(),
            Self::NoTables { .. } => "no_packet_tables",
            Self::NoDwords => "no_dwords",
            Self::PartialDword(_) => "partial_dword",
            Self::NotADword(_) => "not_a_dword",
            Self::NoStream => "no_packet_stream",
            Self::InLine(_, cause) => cause.code(),
            _ => "bad_packet_request",
        }
    }
}

/// A warning about an answer or a dump.
#[derive(Debug, thiserror::Error)]
pub(super) enum PacketsWarning {
    #[error("{gfx} has no tables of its own and uses those of {lender}")]
    BorrowedTables { gfx: Gfx, lender: Gfx },
    #[error("the key {0:?} is not part of a request, and was ignored")]
    IgnoredKey(String),
    #[error("these streams take paths that have no reference stream")]
    UnverifiedPaths,
    #[error("se_mask names no engine of this device, so nothing is traced")]
    NoEngine,
    /// The builder's own words on an engine or a compute unit.
    #[error("{0}")]
    FusedOff(String),
    #[error("{0} cannot trace counters, so perf_counters was ignored")]
    NoTraceCounters(Gfx),
    #[error("registers are shown by address, since the GPU is not known")]
    UnnamedRegisters,
    #[error("{name} was refused: {error}")]
    Refused { name: String, error: String },
}

impl Diagnostic for PacketsWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::BorrowedTables { .. } => "packet_tables_borrowed",
            Self::IgnoredKey(_) => "request_key_ignored",
            Self::UnverifiedPaths => "unverified_paths",
            Self::NoEngine => "no_engine_traced",
            Self::FusedOff(_) => "target_fused_off",
            Self::NoTraceCounters(_) => "trace_counters_ignored",
            Self::UnnamedRegisters => "registers_unnamed",
            Self::Refused { .. } => "request_refused",
        }
    }
}

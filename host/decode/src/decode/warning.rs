//! What the user should know about a trace that could be decoded.

use std::path::PathBuf;
use wavetap_core::sqtt::{Damage, Limit};
use wavetap_host::diagnostic::Diagnostic;

/// A reason to trust a decoded trace less. The text does not name the trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(super) enum DecodeWarning {
    #[error("decoding stopped at byte {offset} of {size}, as {}; all before it is kept", damage.describe())]
    Stopped {
        damage: Damage,
        offset: u64,
        size: u64,
    },
    #[error("at byte {offset} {}; what follows may be misread", damage.describe())]
    Damaged { damage: Damage, offset: u64 },
    #[error(
        "{unfinished} of {waves} traced waves have no end: the trace stops at cycle {cycle}, byte {offset}"
    )]
    TracedWavesCutOff {
        unfinished: u64,
        waves: u64,
        cycle: i64,
        offset: u64,
    },
    #[error(
        "{open} of the {waves} waves on this engine have a start and no end, so its occupancy is too high: \
         the trace is cut off or lost tokens, or it was stopped while they ran"
    )]
    WavesWithoutEnd { open: u64, waves: u64 },
    #[error(
        "{missed} of the {waves} waves on this engine have an end and no start: \
         they were running when the trace began, or it lost tokens"
    )]
    WavesWithoutStart { missed: u64, waves: u64 },
    #[error(
        "it has a header, but neither a launch nor a wave as the other engines have: it is blank or cut off"
    )]
    EmptyEngine,
    #[error(
        "its waves span {cycles} cycles, and those of no other engine more than {others}: \
         it is damaged or from another run, unless the kernel's work is that uneven"
    )]
    LongEngine { cycles: i64, others: i64 },
    #[error(
        "the GPU dropped tokens, so some times and addresses are wrong; trace fewer SIMDs or counters"
    )]
    TokensLost,
    #[error("{}", .0.describe())]
    LimitPassed(Limit),
    #[error(
        "{unstitched} of {instructions} instructions have no address, and {mismatches} lines of code matched none; \
         the code object may not be the one that ran, or waves were interrupted"
    )]
    Unstitched {
        unstitched: u64,
        instructions: u64,
        mismatches: u64,
    },
    #[error(
        "wavetap does not know {}; an unknown opcode gets the length and class of its format, \
         so waits and matrix time near it may be misattributed",
        .0.join(", ")
    )]
    UnknownOpcodes(Vec<String>),
    #[error("cannot use {}: {reason}", path.display())]
    UnusableCode { path: PathBuf, reason: String },
    #[error(
        "waves start at {address:#x} in code object {id}, and its file has no usable code there"
    )]
    NoCodeAtEntry { id: u64, address: u64 },
    #[error(
        "code object {0} is missing, so its waves have no addresses; add *_code_object_id_{0}.out"
    )]
    MissingCode(u64),
    #[error("there is no code object, so instructions have no addresses")]
    NoCode,
    /// `choices` are the first few, each as `FILE@LOAD_ADDRESS`.
    #[error("the trace has no load markers, and {count} kernels fit its waves, as with {}", choices.join(" or "))]
    SeveralKernelsFit { count: usize, choices: Vec<String> },
    /// `candidate` is the only `FILE@LOAD_ADDRESS` that has a kernel's entry at that address.
    #[error(
        "the trace has no load markers, and no code object fits the waves that start at {address:#x}{}",
        candidate.as_ref().map(|only| format!(", though {only} has a kernel there")).unwrap_or_default()
    )]
    NoKernelFits {
        address: u64,
        candidate: Option<String>,
    },
}

impl Diagnostic for DecodeWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::Stopped { .. } => "decoding_stopped",
            Self::Damaged { .. } => "trace_damaged",
            Self::TracedWavesCutOff { .. } => "trace_cut_off",
            Self::WavesWithoutEnd { .. } => "waves_without_end",
            Self::WavesWithoutStart { .. } => "waves_without_start",
            Self::EmptyEngine => "engine_empty",
            Self::LongEngine { .. } => "engine_too_long",
            Self::TokensLost => "tokens_lost",
            Self::LimitPassed(_) => "decoder_limit_passed",
            Self::Unstitched { .. } => "instructions_without_address",
            Self::UnknownOpcodes(_) => "unknown_opcodes",
            Self::UnusableCode { .. } => "code_object_unusable",
            Self::NoCodeAtEntry { .. } => "no_code_at_entry",
            Self::MissingCode(_) => "code_object_missing",
            Self::NoCode => "no_code_object",
            Self::SeveralKernelsFit { .. } => "several_kernels_fit",
            Self::NoKernelFits { .. } => "no_kernel_fits",
        }
    }
}

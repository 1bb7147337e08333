//! Errors and warnings about counters.

use super::expression::MAX_BYTES;
use super::formula::{MAX_NODES, MAX_REFERENCES};
use super::plan::MAX_COUNTERS;
use super::program::{MAX_VALUES, Place};
use crate::agent::Unsupported;
use crate::diagnostic::Diagnostic;
use std::path::PathBuf;
use wavetap_core::{BuildError, Gfx};

/// A counter cannot be collected.
#[derive(Debug, thiserror::Error)]
pub enum CounterError {
    /// The GPU cannot be profiled.
    #[error(transparent)]
    Gpu(#[from] Unsupported),
    /// The GPU has nothing of this name.
    #[error("{gfx} has no counter `{name}`{}", did_you_mean(suggestions))]
    Unknown {
        /// The name, as it was typed.
        name: String,
        /// The GPU.
        gfx: Gfx,
        /// Names that are like it.
        suggestions: Vec<String>,
    },
    /// The name or formula is known, but no value can come of it.
    #[error("`{name}` cannot be collected on {gfx}: {problem}")]
    Unusable {
        /// The name or formula.
        name: String,
        /// The GPU.
        gfx: Gfx,
        /// The fault in the name or formula.
        problem: FormulaError,
    },
    /// A request has no names, or too many.
    #[error("a request takes 1 to {MAX_COUNTERS} counters, and this one has {0}")]
    Count(usize),
    /// A family's own tables are wrong.
    #[error("the {family} family has a line in its counter sheets that makes no sense: `{line}`")]
    Sheet {
        /// The family.
        family: String,
        /// The line.
        line: String,
    },
    /// A file of definitions cannot be read.
    #[error(transparent)]
    Definitions(#[from] crate::input::InputError),
    /// The packet builder refused a pass.
    #[error(transparent)]
    Build(#[from] BuildError),
}

impl Diagnostic for CounterError {
    fn code(&self) -> &'static str {
        match self {
            Self::Gpu(cause) => cause.code(),
            Self::Unknown { .. } => "unknown_counter",
            Self::Unusable { .. } => "unusable_counter",
            Self::Count(_) => "counter_count",
            Self::Sheet { .. } => "bad_counter_sheet",
            Self::Definitions(cause) => cause.code(),
            Self::Build(_) => "packets_refused",
        }
    }
}

fn did_you_mean(suggestions: &[String]) -> String {
    match suggestions {
        [] => String::new(),
        [only] => format!("; did you mean {only}?"),
        [others @ .., last] => format!("; did you mean {} or {last}?", others.join(", ")),
    }
}

/// The reason that a name or a formula gives no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormulaError {
    /// The text is too long.
    #[error("a formula can have {MAX_BYTES} bytes at most")]
    TooLong,
    /// The text ends where this was expected.
    #[error("expected {0} at the end")]
    UnexpectedEnd(String),
    /// The text breaks the grammar.
    #[error("expected {expected} at `{found}`")]
    Unexpected {
        /// The text that the grammar allows here.
        expected: String,
        /// The start of the rest of the text.
        found: String,
    },
    /// The formula of this metric, which the outer formula uses, is wrong.
    #[error("{0}: {1}")]
    InMetric(String, Box<FormulaError>),
    /// A metric uses this name, which the GPU lacks.
    #[error("it needs {0}, which this GPU does not have")]
    MissingInput(String),
    /// The GPU lacks every counter of a preset.
    #[error("it has none of that preset's counters")]
    EmptyPreset,
    /// The formula is too large with its metrics spelled out.
    #[error("its formula has more than {MAX_NODES} steps")]
    TooManySteps,
    /// Metrics are nested too deeply.
    #[error("it goes through more than {MAX_REFERENCES} metrics, one within the other")]
    TooDeep,
    /// A cycle of metrics: each uses the next, and the last is among those before it.
    #[error("its definition goes in a circle: {}", .0.join(" -> "))]
    Circular(Vec<String>),
    /// `accumulate` was given this metric or constant.
    #[error("only an event can be accumulated, and {0} is none")]
    NotAnEvent(String),
    /// The block has no hardware to add up a level.
    #[error("block {block} cannot accumulate {event} on this GPU")]
    CannotAccumulate {
        /// The block.
        block: &'static str,
        /// The event's name.
        event: String,
    },
    /// The event's number does not fit the block's select register.
    #[error("the events of block {block} end at {last}")]
    EventOutOfRange {
        /// The block.
        block: &'static str,
        /// The highest number that fits.
        last: u32,
    },
    /// The chip has no block of this name.
    #[error("there is no block {name}, only {}", offered.join(", "))]
    UnknownBlock {
        /// The name, as it was typed.
        name: String,
        /// The blocks that can be used.
        offered: Vec<&'static str>,
    },
    /// The block's counts cannot be trusted.
    #[error("block {block} {reason}")]
    WithheldBlock {
        /// The block.
        block: &'static str,
        /// The reason for the refusal.
        reason: &'static str,
    },
    /// Every unit that counts this event is fused off.
    #[error("no working unit counts {0}")]
    NoWorkingUnit(String),
    /// The request takes too much memory to evaluate.
    #[error("the request works out more than {MAX_VALUES} values; ask for less at once")]
    TooManyValues,
    /// An operator's two sides have these numbers of values, at places that do not match.
    #[error("{0} values do not pair up with {1}; reduce one side first")]
    Unpaired(usize, usize),
    /// A selection is past the last value, which is at this place.
    #[error("it selects no value; the last is at {0}")]
    EmptySelection(Place),
}

/// A warning about a catalogue, a plan or its values.
#[derive(Debug, thiserror::Error)]
pub(super) enum CounterWarning {
    #[error("{gfx} has no counter list of its own, and uses that of {lender}")]
    BorrowedList { gfx: Gfx, lender: Gfx },
    #[error("{} defines no counter for {gfx}", path.display())]
    NoDefinitions { path: PathBuf, gfx: Gfx },
    #[error("{}: {cause}", path.display())]
    UnusableDefinition { path: PathBuf, cause: CounterError },
    #[error("{name} needs more counters than one pass has, so it mixes {passes} runs")]
    SplitMetric { name: String, passes: usize },
    #[error(
        "{0} adds up whichever counter gets the slot before it, so its value means nothing here"
    )]
    UntiedAccumulator(String),
    #[error(
        "every counter of pass {0} read zero: either none of its events happened, or clocks were gated"
    )]
    SilentPass(usize),
}

impl Diagnostic for CounterWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::BorrowedList { .. } => "counter_list_borrowed",
            Self::NoDefinitions { .. } => "no_counter_defined",
            Self::UnusableDefinition { .. } => "unusable_definition",
            Self::SplitMetric { .. } => "metric_split",
            Self::UntiedAccumulator(_) => "accumulator_untied",
            Self::SilentPass(_) => "pass_read_zero",
        }
    }
}

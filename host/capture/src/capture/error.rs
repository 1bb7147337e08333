//! Why a capture cannot be opened, and what its reader should know.

use crate::code::CodeError;
use crate::run::{RunChoice, RunList};
use std::io;
use std::path::PathBuf;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::input::InputError;

/// Why a capture cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// A path that the user named cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file that the user named as a code object is none.
    #[error("cannot use {}: {cause}", path.display())]
    Code {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        cause: CodeError,
    },
    /// A folder's `wavetap.json` cannot be read, so its data may be simulated without anyone knowing.
    #[error(transparent)]
    Sidecar(#[from] InputError),
    /// The traces have been decoded, and only the results are there.
    #[error("{place} holds only decoded results (ui_output_*), not the *.att traces")]
    OnlyDecoded {
        /// The paths that were searched.
        place: String,
    },
    /// There is no trace among the files.
    #[error(
        "no thread trace (*.att, *.rgp) in {place}{}",
        in_brackets(passed_over)
    )]
    NoTraces {
        /// The paths that were searched.
        place: String,
        /// The warnings about the files that were passed over.
        passed_over: Vec<CaptureWarning>,
    },
    /// The capture has no such run, or several that fit.
    #[error("\"{choice}\" does not name one run of {place}, which has {runs}")]
    NoSuchRun {
        /// The paths that were searched.
        place: String,
        /// The run that was asked for.
        choice: RunChoice,
        /// The runs that are there.
        runs: RunList,
    },
}

fn in_brackets(warnings: &[CaptureWarning]) -> String {
    const MAX_NAMED: usize = 3;
    let mut texts: Vec<_> = warnings
        .iter()
        .take(MAX_NAMED)
        .map(ToString::to_string)
        .collect();
    if texts.is_empty() {
        return String::new();
    }
    if warnings.len() > MAX_NAMED {
        texts.push(format!("and {} more", warnings.len() - MAX_NAMED));
    }
    format!(" ({})", texts.join("; "))
}

impl Diagnostic for CaptureError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable { .. } | Self::Sidecar(_) => "file_unreadable",
            Self::Code { .. } => "code_object_unusable",
            Self::OnlyDecoded { .. } => "only_decoded",
            Self::NoTraces { .. } => "no_traces",
            Self::NoSuchRun { .. } => "no_such_run",
        }
    }
}

/// Something about a capture's files that the reader of its results should know.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CaptureWarning {
    /// A file or folder is left out.
    #[error("{} is passed over: {reason}", path.display())]
    PassedOver {
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        reason: PassedOver,
    },
    /// A copy of a result, or a link to one, is left out.
    #[error("{} is passed over: it is the same as {}", path.display(), original.display())]
    Copy {
        /// The copy.
        path: PathBuf,
        /// The one that is read.
        original: PathBuf,
    },
    /// The capture has several runs, and the user chose none.
    #[error("{place} holds several runs, and this is only the newest: it has {runs}")]
    OtherRuns {
        /// The paths that were searched.
        place: String,
        /// All its runs.
        runs: RunList,
    },
    /// A counter file has no rows.
    #[error("{} has a header and no results; no dispatch was counted", .0.display())]
    NoCounterRows(PathBuf),
    /// A file of launches cannot be read to its end.
    #[error("{0}; from there on launches are unknown, and a disturbed value is not marked")]
    LaunchesUnreadable(InputError),
    /// A table of GPUs cannot be read.
    #[error("{0}; the counted GPUs' targets are unknown")]
    GpusUnreadable(InputError),
    /// A table of measured rates cannot be read.
    #[error("{0}; its measured ceilings are not used")]
    CeilingsUnreadable(InputError),
    /// `record` warned of this.
    #[error("{0}")]
    WhileRecording(String),
    /// The program failed in this way.
    #[error("the recorded program {0}, so its results may be incomplete")]
    ProgramFailed(String),
}

impl Diagnostic for CaptureWarning {
    fn code(&self) -> &'static str {
        match self {
            Self::PassedOver { .. } => "file_passed_over",
            Self::Copy { .. } => "copy_passed_over",
            Self::OtherRuns { .. } => "other_runs",
            Self::NoCounterRows(_) => "no_counter_rows",
            Self::LaunchesUnreadable(_) => "launches_unreadable",
            Self::GpusUnreadable(_) => "gpus_unreadable",
            Self::CeilingsUnreadable(_) => "ceilings_unreadable",
            Self::WhileRecording(_) => "while_recording",
            Self::ProgramFailed(_) => "program_failed",
        }
    }
}

/// The reason why a file or folder is left out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PassedOver {
    /// A link leads nowhere.
    #[error("it is a link to {}, which is not there", .0.display())]
    DanglingLink(PathBuf),
    /// The system refused to read it, in these words.
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    /// A folder lies deeper than this limit.
    #[error("it lies more than {0} folders deep")]
    TooDeep(usize),
    /// A pipe or a device has a result's name.
    #[error("it is not a regular file")]
    NotRegular,
    /// A result is compressed, or the user named an archive.
    #[error("it is compressed or an archive, and must be unpacked first")]
    Packed,
    /// A file of rocprofv3's has no reader. This is what it holds.
    #[error("it is rocprofv3's {0}, which this wavetap does not read")]
    NoReader(&'static str),
    /// A file with a result's name has no bytes.
    #[error("it is empty")]
    Empty,
    /// The user named a JSON file or a database that no profiler wrote.
    #[error("it is neither a trace, a code object nor a table of counters or times")]
    NotAResult,
}

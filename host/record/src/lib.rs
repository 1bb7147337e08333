//! Profiles an unmodified HIP or HSA program: plans the runs, launches each with the tool library inside, and leaves
//! the files that rocprofv3 would.
//!
//! **This crate is a part of the `wavetap` program, and has no stable interface.**
//!
//! ```no_run
//! use wavetap_host::{Families, agent};
//! use wavetap_record::{Options, Recording, Settings, ToolLibrary};
//!
//! let mut options = Options::default();
//! options.set("pmc", "SQ_WAVES L2CacheHit")?;
//! let families = Families::linked();
//! let recording = Recording::plan(&options, &Settings::default(), &families, &agent::discover(&families)?)?;
//!
//! let tool = ToolLibrary::at("libwavetap_tool.so".as_ref())?;
//! let recorded = recording.run(&["./train".into()], &tool, &mut |progress| eprintln!("{progress:?}"))?;
//! println!("{:?}", recorded.outputs);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod log;

mod append;
mod clocks;
mod emptiness;
mod files;
mod join;
mod journal;
mod labels;
mod launch;
mod naming;
mod options;
mod recorder;
mod recording;
mod request;
mod selection;
mod setup;
mod signals;
mod unpack;

pub use journal::Severity;
pub use options::Options;
pub use recording::{Output, Progress, Recorded, Recording};
pub use request::Settings;
pub use unpack::ToolLibrary;

/// For the tool library, which is always built with this crate.
#[doc(hidden)]
pub mod inside {
    pub use crate::journal::Severity;
    pub use crate::launch::DIRECT_DOORBELL;
    pub use crate::recorder::{CodeIdentity, Numbering, Recorder};
    pub use crate::selection::Selection;
    pub use crate::setup::{CANARY, Group, Setup};
}

use wavetap_capture::output::WriteError;
use wavetap_host::{input::InputError, job::JobError};

/// Why a recording did not start, or its results could not be put together.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// What was asked for cannot be done.
    #[error("{0}")]
    Request(String),
    /// There is no GPU that is ready for it.
    #[error("{0}")]
    Unavailable(String),
    /// A flag or a job's key is wrong.
    #[error(transparent)]
    Job(#[from] JobError),
    /// A file cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A file cannot be written.
    #[error(transparent)]
    Output(#[from] WriteError),
    /// The program cannot be started.
    #[error("cannot run {}: {cause}", program.display())]
    #[non_exhaustive]
    Program {
        /// Its name.
        program: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
}

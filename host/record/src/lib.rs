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
mod claim;
mod clocks;
mod code_store;
mod diagnose;
mod error;
mod files;
mod join;
mod journal;
mod labels;
mod launch;
mod options;
mod placeholders;
mod plan;
mod prefix;
mod recorder;
mod recording;
mod regions;
mod request;
mod roctx_stand_in;
mod run_name;
mod selection;
mod setup;
mod statistics;
mod trouble;
mod unpack;

pub use error::{RecordError, RequestError, Unavailable};
pub use options::Options;
pub use recording::{Output, ProgramFailure, Progress, Recorded, Recording};
pub use request::Settings;
pub use trouble::{Notice, Severity};
pub use unpack::ToolLibrary;

/// What the tool library uses, inside the profiled program.
pub mod inside {
    pub use crate::code_store::CodeIdentity;
    pub use crate::launch::DIRECT_DOORBELL;
    pub use crate::recorder::{Numbering, Recorder};
    pub use crate::regions::Regions;
    pub use crate::selection::Selection;
    pub use crate::setup::{CANARY, Group, SamplingPlan, Setup, SetupPass};
    pub use crate::trouble::{Notice, Severity, Trouble};
}

//! The files that a profiling run leaves. Each format's reader and writer lie side by side.
//!
//! The feature `readers` adds what only a reader of results needs: `capture` finds the files, and `code` reads the
//! code objects among them.

#[cfg(feature = "readers")]
pub mod capture;
#[cfg(feature = "readers")]
pub mod code;
pub mod launch;
pub mod output;
pub mod process;
pub mod rocprof_csv;
pub mod sidecar;

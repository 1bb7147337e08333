//! The files that a profiling run leaves, and the model of a run that is read from them.
//!
//! # Writing
//!
//! [`names`] writes and parses every file's name. Each format's reader and writer lie side by side: [`rocprof_csv`] for
//! counters and GPUs, [`launch`] for launches, and [`process`] and [`sidecar`] for the description of a run. [`output`]
//! makes a file appear whole or not at all. The tool library, which lives in other people's processes, needs no more.
//!
//! # Reading
//!
//! The feature `readers` adds three layers.
//!
//! 1. `capture` finds the files at the user's paths, leaves out copies, and sorts the rest into runs. A `Capture` shows
//!    its newest run unless another is chosen.
//! 2. `run` is the model of one: its processes, each with its GPUs and passes, and one table of dispatches. A row of the
//!    table has the dispatch's kernel, and the counters, times and traces of all passes. The table is a stream, so
//!    memory does not grow with the length of the run. It reads rocprofv3's CSV and JSON files, rocprof-compute's
//!    `workload` folders and, with the feature `databases`, rocpd databases. [`pc_samples`] are a stream of their own.
//! 3. `code` reads the code objects that the traces ran.
//!
//! ```
//! # #[cfg(feature = "readers")] {
//! use wavetap_capture::capture::Capture;
//! use wavetap_capture::names::FileKind;
//! use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
//!
//! // Two passes count one dispatch.
//! let folder = tempfile::tempdir()?;
//! let gemm = Dispatch { dispatch_id: 1, kernel_name: "gemm".into(), ..Dispatch::default() };
//! for (prefix, counter, value) in [("first", "SQ_WAVES", 256.0), ("second", "FETCH_SIZE", 8192.0)] {
//!     let file = std::fs::File::create(folder.path().join(FileKind::Counters.name(prefix)))?;
//!     CounterWriter::new(file)?.append(&gemm, [(counter, Some(value))])?;
//! }
//!
//! let capture = Capture::open(&[folder.path().into()], &[])?;
//! let dispatches = capture.run().dispatches().collect::<Result<Vec<_>, _>>()?;
//! assert_eq!((dispatches.len(), dispatches[0].passes), (1, 2));
//! assert_eq!(dispatches[0].counter("FETCH_SIZE"), Some(8192.0));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "readers")]
pub mod capture;
#[cfg(feature = "readers")]
pub mod code;
#[cfg(feature = "databases")]
mod database;
mod gzip;
mod json_lines;
pub mod launch;
pub mod names;
pub mod output;
pub mod pc_samples;
pub mod process;
pub mod range_times;
#[cfg(feature = "readers")]
mod results_json;
pub mod rocprof_csv;
#[cfg(feature = "readers")]
pub mod run;
pub mod sidecar;
#[cfg(feature = "readers")]
pub mod source;
#[cfg(feature = "readers")]
pub mod workload;

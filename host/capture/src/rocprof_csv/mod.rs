//! rocprofv3's tables of counters, GPUs, times and markers: written, and read back.
//!
//! ```
//! use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
//!
//! let dispatch = Dispatch { dispatch_id: 1, kernel_name: "gemm".into(), ..Dispatch::default() };
//!
//! let mut file = CounterWriter::new(Vec::new())?;
//! file.append(&dispatch, [("SQ_WAVES", Some(256.0))])?;
//! assert!(String::from_utf8_lossy(&file.into_inner()).contains(r#""SQ_WAVES",256.000000"#));
//! # Ok::<(), std::io::Error>(())
//! ```

mod agents;
mod collection;
mod counter_reader;
mod sheet;
#[cfg(feature = "readers")]
mod time_reader;
mod time_rows;
mod time_statistics;
mod timestamps;

pub use agents::{AgentTable, agent_label, write_agents};
pub use collection::{CounterWriter, Dispatch};
pub use counter_reader::{CounterReader, CounterTable, CutLine, DispatchCounters};
pub use time_rows::{KernelRow, MarkerRow};
pub use time_statistics::TimeStatistics;

#[cfg(feature = "readers")]
pub use time_reader::NamedTimes;
#[cfg(feature = "databases")]
pub(crate) use time_reader::converted_from;
#[cfg(feature = "readers")]
pub(crate) use {
    counter_reader::scan_counters,
    sheet::{Sheet, Texts, header, push_integers, push_text},
    time_reader::{scan_kernel_trace, scan_markers},
    timestamps::timestamp_step,
};

//! rocprofv3's two counter files, `*_counter_collection.csv` and `*_agent_info.csv`: written, and read back.
//!
//! ```
//! use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
//!
//! let mut dispatch = Dispatch::default();
//! (dispatch.dispatch_id, dispatch.kernel_name) = (1, "gemm".into());
//!
//! let mut file = CounterWriter::new(Vec::new())?;
//! file.append(&dispatch, [("SQ_WAVES", Some(256.0))])?;
//! assert!(String::from_utf8_lossy(&file.into_inner()).contains(r#""SQ_WAVES",256.000000"#));
//! # Ok::<(), std::io::Error>(())
//! ```

mod agents;
mod collection;
mod sheet;

pub use agents::{AgentTable, agent_label, write_agents};
pub use collection::{CounterTable, CounterWriter, Dispatch, DispatchCounters};

/// How the name of a file of counter values ends.
pub const COUNTERS_SUFFIX: &str = "counter_collection.csv";

/// How the name of the file that lists the same run's GPUs ends.
pub const AGENTS_SUFFIX: &str = "agent_info.csv";

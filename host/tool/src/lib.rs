//! The library that `wavetap record` loads into a program. The HSA runtime finds it as a tool.
//!
//! | Module | Job |
//! |---|---|
//! | `hooks` | The runtime's calls into the library, and the functions that it replaces |
//! | `session` | What lasts from the runtime's start to its end |
//! | `code` | The kernels and code objects that are loaded |
//! | `monitor` | One GPU: the thread that opens its queues' gates and has their results saved |
//! | `queue` | One intercepted queue and its signals |
//! | `launchers` | The thread that wrote each of its packets |
//! | `overflow` | Its packets that are too many for the runtime |
//! | `serialiser` | Whose turn it is on a GPU, and the watchdog |
//! | `alarms` | What the watchdog tells the user |
//! | `disturbance` | Work that could not be held back during a measurement |
//! | `roctx` | The program's ranges, pauses and resumes |
//! | `choice`, `schedule` | Which launches are counted and traced, on request and in an automatic run |
//! | `injector`, `packets`, `span` | The packets that go around a dispatch, or around several |
//! | `timer`, `clock` | The signals that time kernels which run freely |
//! | `describe`, `results`, `times` | From a launch and its results to the files |
//! | `sampler` | PC samples, and the dispatch of each |
//! | `placement` | Whether a trace caught the kernel at work |
//!
//! **This crate is a part of the `wavetap` program, and has no stable interface.** The modules that need no runtime are
//! public for its tests and benchmark. Here two queues each bring a measured kernel, and take turns:
//!
//! ```
//! use std::time::{Duration, Instant};
//! use wavetap_tool::serialiser::{Limits, QueueId, Serialiser, Turn};
//!
//! let mut gpu = Serialiser::new(Limits { watchdog: Duration::from_secs(30), timeout: None });
//! for (queue, kernel) in [(QueueId(1), "gemm"), (QueueId(2), "softmax")] {
//!     gpu.submit(queue, Turn::Alone, kernel);
//!     gpu.report(queue); // It has reached its gate.
//! }
//! assert_eq!([gpu.admit(Instant::now()), gpu.admit(Instant::now())], [Some(QueueId(1)), None]);
//! assert_eq!(gpu.report(QueueId(1)).map(|done| done.dispatch), Some("gemm"));
//! assert_eq!(gpu.admit(Instant::now()), Some(QueueId(2)));
//! ```
#![allow(missing_docs)]

mod alarms;
mod choice;
mod clock;
mod disturbance;
mod hooks;
mod monitor;
mod overflow;
mod queue;
mod session;

pub mod code;
pub mod describe;
pub mod injector;
pub mod launchers;
pub mod packets;
pub mod placement;
pub mod results;
pub mod roctx;
pub mod sampler;
pub mod schedule;
pub mod serialiser;
pub mod span;
pub mod timer;
pub mod times;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere must not stop the gates from opening.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! The library that `wavetap record` loads into a program. The HSA runtime finds it as a tool.
//!
//! | Module | Job |
//! |---|---|
//! | `hooks` | The runtime's calls into the library, and the functions that it replaces |
//! | `session` | What lasts from the runtime's start to its end |
//! | `code` | The kernels and code objects that are loaded |
//! | `station` | One GPU: its intercepted queues, their signals, and the thread that watches them |
//! | `serialiser` | Whose turn it is on that GPU, and the watchdog |
//! | `injector` | The packets that go around a dispatch |
//! | `harvester` | From a finished dispatch to its files |
//!
//! It has no interface for Rust. The modules that need no runtime are public for the benchmark alone.
#![allow(missing_docs, clippy::exhaustive_enums)]

mod hooks;
mod session;
mod station;

#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod harvester;
#[doc(hidden)]
pub mod injector;
#[doc(hidden)]
pub mod serialiser;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere must not stop the gates from opening.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! wavetap's decoder behind the C interface of AMD's `librocprof-trace-decoder`, versions 0.1 to 0.2.2.
//!
//! The header in `include/` is the contract. [`exports`] checks arguments and stops panics, [`parse`] is one call,
//! [`code`] finds its instructions, and [`records`] puts what it finds in AMD's [`layouts`].

mod callbacks;
mod chunks;
mod code;
mod exports;
mod handle;
mod layouts;
mod parse;
mod records;
#[cfg(test)]
mod tests;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use wavetap_host::Families;

static FAMILIES: LazyLock<Families> = LazyLock::new(Families::linked);

/// No lock is held across a callback or a step that could leave its data half changed, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

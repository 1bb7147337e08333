//! wavetap's decoder behind the C interface of AMD's `librocprof-trace-decoder`, versions 0.1 to 0.2.2.
//!
//! The header in `include/` is the contract. [`exports`] checks arguments and stops panics, [`parse`] is one call,
//! [`code`] finds its instructions, and [`records`] puts what it finds in AMD's [`layouts`].
//!
//! # Differences from AMD's library
//!
//! | AMD's library | wavetap's |
//! |---|---|
//! | Gives up at a damaged token, and `parse_data` lets an exception escape | Delivers all from before the damage, then returns `INVALID_SHADER_DATA` |
//! | A branch to an address without an instruction makes the buffer invalid | The rest of that wave has no addresses, and the parse succeeds |
//! | Whether an `s_barrier_wait` leaves a token is remembered from buffer to buffer | Each buffer is judged alone; only text is kept for the whole call |
//! | Asks for text at addresses that never run | Asks for a line only when a wave's walk gets to it |
//! | Quick scan and cuts need AVX-512, and leave out gfx10 and gfx11 | Any CPU, and every family |
//! | A cut is made wherever it is asked for | One that starts where no token does is `INVALID_ARGUMENT`. If the token starts in mid-byte, the half byte before it becomes padding |
//! | `dump_data` is declared in 0.1 and missing from the open source | Lists tokens |
//! | Development branches have `set_record_filter`, `set_analysis`, and marker and hidden-latency records | Absent |
//! | Has the soname `librocprof-trace-decoder.so.0.2`, a static library, a CMake package and C++ helpers | No soname, so it works under any file name; none of the others |
//!
//! The interface demands whole waves, so memory grows with the longest waves. A handle also keeps under 2 KiB for each
//! scanned chunk, and a list of the loaded code objects for each chunk that changes it.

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

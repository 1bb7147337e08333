//! wavetap on the real HSA runtime and real HIP, over the mock driver. `.ci/rocr` builds and runs these; plain
//! `cargo test` leaves them out.

mod counters;
mod headers;
mod machine;
mod memcheck;
mod own_queue;
mod runtime;
mod survival;
mod traces;

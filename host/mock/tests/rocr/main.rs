//! wavetap on the real HSA runtime and real HIP, over the mock driver. `.ci/rocr` builds and runs these; plain
//! `cargo test` leaves them out.

mod aqlprofile;
mod automatic;
mod counters;
mod headers;
mod machine;
mod memcheck;
mod own_queue;
mod pc_samples;
mod queues;
mod reruns;
mod roctx;
mod runtime;
mod scenarios;
mod spans;
mod survival;
mod times;
mod traces;
mod triton;
mod units;
mod wheels;

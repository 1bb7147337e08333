//! Runs wavetap's packets on a real AMD GPU, through the HSA runtime (ROCr), which is opened at run time.
//!
//! | To | Use |
//! |---|---|
//! | Collect around kernels of your own | [`HsaDevice`], with the collectors of `wavetap-host` |
//! | Count the waves of every process | [`ProfilerLock`] as well |
//! | Learn what is in the way | [`doctor`] |
//!
//! This crate has been run on the real runtime over a stand-in for the kernel driver, and not yet on a GPU.

mod check;
mod copier;
mod device;
mod doctor;
mod driver;
mod executable;
mod gpu;
mod library;
mod memory;
mod neighbours;
mod queue;
mod runtime;
mod sampling;
mod signal;
mod wheel;

pub use check::{Check, Verdict};
pub use device::HsaDevice;
pub use doctor::doctor;
pub use driver::{GatedClocks, LockError, ProfilerLock, check_performance_level};
pub use gpu::Gpu;
pub use runtime::Runtime;

// For the tool library, which runs inside a profiled program.
pub mod sys;
pub use copier::OwnQueueAllocator;
pub use executable::{CodeObject, Descriptor, Inspector, KernelSymbol};
pub use neighbours::OtherProcesses;
pub use queue::{SideQueue, publish};
pub use sampling::{SamplingError, SamplingOffer, SamplingSession};
pub use signal::Signal;

//! A simulated AMD GPU that executes profiling packets. It models registers, not performance.
//!
//! Its layers can be used alone:
//!
//! | Type | Is |
//! |---|---|
//! | [`Model`] | The facts of one GPU. It says what a counter [must hold](Model::expected), and [makes traces](Model::trace) without packets |
//! | [`Engine`] | Its registers. It executes one AQL packet against any [`Memory`] |
//! | [`Simulator`] | An engine with memory and a queue: a [`Device`](wavetap_host::device::Device) for the collectors |
//!
//! It is an independent witness: it takes register addresses from the families' tables, and shares no sequence or
//! layout logic with the packet builders.

mod device;
mod engine;
mod fault;
mod loader;
mod memory;
mod model;
mod program;
mod schedule;
mod shape;
mod steps;
mod timing;
mod values;
mod work;

pub use device::Simulator;
pub use engine::{Engine, Queue, Ran, Trouble};
pub use fault::Fault;
pub use memory::{Heap, Memory};
pub use model::{Cell, Model, SetupError};
pub use program::Program;
pub use shape::Place;
pub use work::{Launch, Work};

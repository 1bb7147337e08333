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
//! It is an independent witness: it takes register addresses and the lists of counter blocks from the families'
//! tables, and knows by itself what the control and trace registers do.
//!
//! What these pages show is stable, though the modelled values and times are not. Hidden items may change.
//!
//! # Counters around a kernel
//!
//! ```
//! use wavetap_host::collect::{Workload, measure_plan};
//! use wavetap_host::{Families, counters::Catalogue, device::Device, kernel::Kernel};
//! use wavetap_sim::Simulator;
//!
//! let (families, gfx) = (Families::linked(), "gfx942".parse()?);
//! let device = Simulator::typical(&families, gfx)?;
//! let workload = Workload::new(&device, &Kernel::sample(families.get(gfx)?.as_ref(), gfx)?)?;
//!
//! let plan = Catalogue::new(&families, device.agent())?.plan(["SQ_WAVES"])?;
//! let (results, _) = measure_plan(&device, &device.agent().gpu(&families)?, &plan, &[workload.dispatch(100)])?;
//! assert_eq!(results.counters[0].value, Some(100.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A trace without packets
//!
//! ```
//! use wavetap_host::{Families, agent::Agent, kernel::Kernel};
//! use wavetap_sim::{Launch, Model, Program};
//!
//! let (families, gfx) = (Families::linked(), "gfx1201".parse()?);
//! let model = Model::new(&families, &Agent::typical(&families, gfx)?)?;
//! let kernel = Kernel::sample(families.get(gfx)?.as_ref(), gfx)?;
//!
//! // Six waves a SIMD, each looping 20 times. The trace knows `kernel.elf()` as code object 1.
//! let program = Program::new(&model, kernel.elf(), kernel.name(), 20)?;
//! let trace = model.trace(&program, &Launch::filling(&model, &program, 6))?;
//! assert!(trace.len() > 6 * program.instructions());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod device;
mod engine;
mod fault;
mod hardware;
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

pub mod demo;

pub use device::Simulator;
pub use engine::{Engine, Queue, Ran, Trouble};
pub use fault::Fault;
pub use memory::{Heap, Memory};
pub use model::{Cell, Model, SetupError};
pub use program::Program;
pub use shape::Place;
pub use work::{Launch, Work};

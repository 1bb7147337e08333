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
//! The names that the README, the manual and the examples show are stable. The rest may change in any release.
//!
//! # Counters around a kernel
//!
//! ```
//! use wavetap_host::collect::{Workload, measure_plan};
//! use wavetap_host::{Families, counters::Catalogue, device::Device, kernel::Kernel};
//! use wavetap_sim::Simulator;
//!
//! let families = Families::linked();
//! let gfx = "gfx942".parse()?;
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
//! let families = Families::linked();
//! let gfx = "gfx1201".parse()?;
//! let model = Model::new(&families, &Agent::typical(&families, gfx)?)?;
//! let kernel = Kernel::sample(families.get(gfx)?.as_ref(), gfx)?;
//!
//! // Six waves a SIMD, each looping 20 times. The trace knows `kernel.elf()` as code object 1.
//! let program = Program::new(&model, kernel.elf(), kernel.name(), 20)?;
//! let trace = model.trace(&program, &Launch::filling(&model, &program, 6))?;
//! assert!(trace.len() > 6 * program.instructions());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What it models
//!
//! - Counters are banked by XCC or I/O die, engine, array, WGP and instance, and steered by `GRBM_GFX_INDEX`,
//!   `PRED_EXEC`, SMN and chiplet addresses. Under broadcast the first copy answers. A fused-off WGP aliases its
//!   nearest neighbour.
//! - A fused-off engine writes no trace, and leaves its write pointer past the end of the buffer.
//! - A slot counts only with its select written, its perfmon or result control started, and its clock on. Sequencer and
//!   cache blocks also need the compute stage and the queue's `COMPUTE_PERFCOUNT_ENABLE`.
//! - An unknown register or opcode, a copy that does not exist, an unmapped address and commands outside executable
//!   memory are faults. A wait whose condition is false is a hang. `Engine::set_trouble` injects a hang, a full trace
//!   buffer or gated counters.
//! - Workgroups are dealt in turn to the units (compute units, or on RDNA WGPs), as wave slots, registers and the LDS
//!   allow. One unit is scheduled, and the waves of the others start and end with its waves. After about 2²²
//!   instructions the trace ends as if its buffer were full, and the rest of the kernel is taken to run like its
//!   beginning.
//! - No values are computed, so all waves take one path: a loop runs 8 trips, other conditional branches are not taken,
//!   a call returns at once, and a computed jump or an endless loop ends the wave.
//! - `SQ_WAVES` adds up to the launch. Instruction counts, wave cycles and waits come from the schedule. Cache requests
//!   are 64 bytes, and one read in eight misses. Any other event counts once a wave. With `Model::with_fingerprints` each
//!   event on each copy has a different full-width number instead.
//!
//! A wave issues every cycle on RDNA and every four on gfx9, and pipes serve waves in order of arrival:
//!
//! | Instruction | Holds its pipe for (cycles) | Then completes after |
//! |---|---|---|
//! | Scalar; branch | 1; a taken branch costs its wave 16 | |
//! | Vector | 1 for 32 lanes (gfx9: 16); four times that if transcendental or double | |
//! | Matrix | AMD's published figure, else 32 | |
//! | Scalar memory | 1 | 120 |
//! | LDS, shared by the unit | 1 for 128 bytes | 64 |
//! | Vector memory, shared by the unit | 1 for 64 bytes | 480 |
//!
//! It has no caches or concurrency, so it cannot show a missing flush or barrier. It does not model in-trace counters,
//! buffer swaps, context switches or the SDMA blocks of gfx9. gfx1250 has 272 WGPs here, as in AMD's packet builder,
//! though its agent lists 256.

mod device;
mod engine;
mod fault;
mod hardware;
mod loader;
mod memory;
mod model;
mod program;
mod sampling;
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
pub use sampling::{Activity, SamplingClock, WaveSample};
pub use shape::Place;
pub use work::{Launch, Work};

//! Counters by name: the [`Catalogue`] of a GPU, the [`Plan`] that collects a set of names, and their values.
//!
//! ```
//! use wavetap_host::counters::Catalogue;
//! use wavetap_host::{Families, agent::Agent};
//!
//! # if cfg!(feature = "mi300") {
//! let families = Families::linked();
//! let catalogue = Catalogue::new(&families, &Agent::typical(&families, "gfx942".parse()?)?)?;
//! let plan = catalogue.plan(["L2CacheHit", "SQ_WAVES"])?;
//! assert_eq!(plan.passes().len(), 1);
//!
//! // A collector programs `events()` and gets the output, in which each cell here has counted 5.
//! let pass = &plan.passes()[0];
//! let output = 5u64.to_le_bytes().repeat(pass.output_bytes() / 8);
//! let totals: Vec<_> = pass.evaluator().totals(&output).map(|(_, total)| total).collect();
//! assert_eq!(totals, [Some(50.0), Some(160.0)]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Differences from AMD's definitions
//!
//! | AMD's software | wavetap |
//! |---|---|
//! | `FETCH_SIZE` on gfx12 lacked 256-byte reads before 2026, and read 0 | They are counted |
//! | `FETCH_SIZE` on gfx950 used gfx942's formula before 2026 | Each size of read is counted, as in AMD's later formula |
//! | `BANDWIDTH_EA` on gfx942 and gfx950 subtracts the 64-byte reads | `FETCH_SIZE` plus `WRITE_SIZE` for each cycle, as on gfx90a |
//! | gfx12 has no `WRITE_SIZE` | A write that is not of 64 bytes is taken to be of 256 |
//! | gfx1250 lists two events of a TA block, which it lacks | Left out |
//! | Many metrics, `L2CacheHit` among them, are missing on chips that have their events | A chip has every metric of its family that it has the events for |
//! | Counters of GDS and SX on gfx9, MCVML2 on MI300, and GUS give wrong values | Refused, with the reason |
//!
//! The gfx12 `FETCH_SIZE` and `WRITE_SIZE` were checked against published counts of gfx1201 kernels that read and wrote
//! known sizes, taking the requests of no smaller size as the 256-byte ones.

mod catalogue;
mod check;
mod definitions;
mod error;
mod expression;
mod formula;
mod packing;
mod pass;
mod plan;
mod program;
mod recipe;
mod results;
mod sheet;

pub use catalogue::{Catalogue, Counter, Preset};
pub use check::{Check, Test};
pub use error::{CounterError, FormulaError};
pub use pass::{Evaluator, Pass, PassEvent};
pub use plan::{Plan, Split};
pub use program::Place;
pub use recipe::{Recipe, Recipes};
pub use results::{CounterValue, Instance, Results};
pub use sheet::Definition;

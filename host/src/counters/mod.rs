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

mod catalogue;
mod definitions;
mod error;
mod expression;
mod formula;
mod packing;
mod pass;
mod plan;
mod program;
mod results;
mod sheet;

pub use catalogue::{Catalogue, Counter, Preset};
pub use error::{CounterError, FormulaError};
pub use pass::{Evaluator, Pass, PassEvent};
pub use plan::{Plan, Split};
pub use program::Place;
pub use results::{CounterValue, Instance, Results};
pub use sheet::Definition;

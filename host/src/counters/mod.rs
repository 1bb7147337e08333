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
mod expression;
mod formula;
mod packing;
mod pass;
mod plan;
mod program;
mod results;
mod sheet;

pub use catalogue::{Catalogue, Counter, Preset};
pub use pass::{Evaluator, Pass, PassEvent};
pub use plan::{Plan, Split};
pub use program::Place;
pub use results::{Instance, Results, Value};
pub use sheet::Definition;

use crate::agent::Unsupported;
use wavetap_core::{BuildError, Gfx};

/// A counter cannot be collected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CounterError {
    /// The GPU cannot be profiled.
    #[error(transparent)]
    Gpu(#[from] Unsupported),
    /// The GPU has nothing of this name.
    #[error("{gfx} has no counter `{name}`; {}", advice(suggestions, *gfx))]
    #[non_exhaustive]
    Unknown {
        /// The name, as it was typed.
        name: String,
        /// The GPU.
        gfx: Gfx,
        /// Names that are like it.
        suggestions: Vec<String>,
    },
    /// The name or formula is known, but no value can come of it.
    #[error("`{name}` cannot be collected on {gfx}: {problem}")]
    #[non_exhaustive]
    Unusable {
        /// The name or formula.
        name: String,
        /// The GPU.
        gfx: Gfx,
        /// Why not.
        problem: String,
    },
    /// A request has no names, or too many.
    #[error("a request takes 1 to {most} counters, and this one has {0}", most = plan::MAX_COUNTERS)]
    Count(usize),
    /// A family's own tables are wrong.
    #[error("the {family} family has a line in its counter sheets that makes no sense: `{line}`")]
    #[non_exhaustive]
    Sheet {
        /// The family.
        family: String,
        /// The line.
        line: String,
    },
    /// A file of definitions cannot be read.
    #[error(transparent)]
    Definitions(#[from] crate::input::InputError),
    /// The packet builder refused a pass.
    #[error(transparent)]
    Build(#[from] BuildError),
}

fn advice(suggestions: &[String], gfx: Gfx) -> String {
    match suggestions {
        [] => format!("`wavetap counters list --gpu {gfx}` shows those it has"),
        [only] => format!("did you mean {only}?"),
        [others @ .., last] => format!("did you mean {} or {last}?", others.join(", ")),
    }
}

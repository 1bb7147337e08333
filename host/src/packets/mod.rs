//! Packets as text, for `wavetap packets`: JSON requests to dwords, and dwords to readable packets.
//!
//! ```
//! # #[cfg(feature = "mi300")] {
//! use wavetap_host::{Families, packets};
//!
//! let request = r#"{"agent": {"gfx": "gfx942"}, "events": [{"block": "SQ", "event": 4}], "output_address": "0x1000"}"#;
//! let answer = packets::answer(request, &Families::linked());
//! assert_eq!(answer["output_bytes"], 32 * 8);
//! # }
//! ```

mod answer;
mod dump;
mod lines;
mod request;

pub use answer::answer;
pub use dump::{Dump, Listing};
pub use lines::{Tally, answer_lines};

use crate::{Families, Gfx, MissingFamily};
use wavetap_core::BuildError;
use wavetap_core::chip::Chip;

/// Why a request or a dump cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketsError {
    /// The builder refused.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// No family serves the GPU.
    #[error(transparent)]
    Family(#[from] MissingFamily),
    /// The text does not say what it should.
    #[error("{0}")]
    Malformed(String),
}

fn malformed(problem: impl ToString) -> PacketsError {
    PacketsError::Malformed(problem.to_string())
}

fn chip_of(gfx: Gfx, families: &Families) -> Result<&'static Chip, PacketsError> {
    let family = families.get(gfx)?;
    family.chip(gfx).ok_or_else(|| {
        malformed(format!(
            "the {} family has no packet tables for {gfx}",
            family.name()
        ))
    })
}

/// What to tell the user if `gfx` has no tables of its own.
fn borrowed_tables(gfx: Gfx, chip: &Chip) -> Option<String> {
    (gfx != chip.gfx).then(|| {
        format!(
            "{gfx} has no tables of its own and uses those of {}",
            chip.gfx
        )
    })
}

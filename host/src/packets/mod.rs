//! Packets as text: JSON requests to dwords, and dwords to readable packets.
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
mod error;
mod lines;
mod request;

pub use answer::answer;
pub use dump::{Dump, PacketListing};
pub use error::PacketsError;
pub use lines::{BatchSummary, answer_lines};

use crate::diagnostic::Warning;
use crate::{Families, Gfx};
use error::PacketsWarning;
use wavetap_core::chip::Chip;

fn chip_of(gfx: Gfx, families: &Families) -> Result<&'static Chip, PacketsError> {
    let family = families.get(gfx)?;
    family.chip(gfx).ok_or_else(|| PacketsError::NoTables {
        family: family.name().to_owned(),
        gfx,
    })
}

/// A note for a target that has no tables of its own.
fn borrowed_tables(gfx: Gfx, chip: &Chip) -> Option<Warning> {
    let lender = chip.gfx;
    (gfx != lender).then(|| PacketsWarning::BorrowedTables { gfx, lender }.into())
}

//! The service through which a family hands out its chips.

use super::Chip;
use crate::Gfx;

/// Hands out the tables from which packets are built.
///
/// A [`Chip`] is one block of plain data, so this crosses a plugin's C table as one pointer. All the logic that reads
/// it is in this crate.
pub trait ChipTables {
    /// The tables that serve `gfx`, if it is one of the family's targets.
    ///
    /// Where [`Chip::gfx`] is not `gfx`, the target borrows the tables of a relative, and users should be told so.
    fn chip(&self, gfx: Gfx) -> Option<&'static Chip>;
}

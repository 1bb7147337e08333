//! Tokens: declared once, then parsed, printed and written. Nothing here allocates.

mod format;
mod layout;
mod names;
mod writer;

pub(crate) use format::padded;
pub use format::{Format, Input};
pub(crate) use layout::Bits;
pub use layout::{Layout, Token};
pub use names::{Field, Kind};
pub use writer::Writer;

//! The comparison of a kernel's PC samples.

use crate::report::model::SampleShare;
use serde::Serialize;

/// The parts of a kernel's samples whose shares moved, with the largest move first in each list.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampleDiff {
    /// Its names.
    pub names: [Option<String>; 2],
    /// The words that tell it from other kernels of its name.
    pub variants: [Option<String>; 2],
    /// Its numbers of samples.
    pub counts: [u64; 2],
    /// The causes of stalls, and `issuing`.
    pub causes: Vec<MovedShare>,
    /// Source lines. They pair by their file's name and their text, or without the text by their number.
    pub source_lines: Vec<MovedShare>,
}

impl SampleDiff {
    /// Whether any share moved.
    pub fn changed(&self) -> bool {
        !self.causes.is_empty() || !self.source_lines.is_empty()
    }

    /// Its names, each with its variant.
    pub fn labels(&self) -> [String; 2] {
        [0, 1].map(|side| super::label(self.names[side].as_deref(), self.variants[side].as_deref()))
    }
}

/// A share that moved by more than the sum of its two errors, and by a point or more.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MovedShare {
    /// The cause in words, or the line's `path:line` in the last capture that has it.
    pub name: String,
    /// Its share in the first capture.
    pub before: SampleShare,
    /// Its share in the second.
    pub after: SampleShare,
}

impl MovedShare {
    /// The move in percentage points.
    pub fn points(&self) -> f64 {
        self.after.percent - self.before.percent
    }
}

//! The traces that an automatic run keeps: one each for the kernels with the most time.

use super::{Schedule, ShapeId};
use wavetap_capture::names::FileKind;

const MAX_TRACES: usize = 16;
const MAX_BYTES: u64 = 1 << 30;

/// How much a trace tells of its kernel. The fields are in the order of their weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quality {
    /// The traced unit did the kernel's work.
    pub is_on_target: bool,
    /// No other stream ran beside it.
    pub is_alone: bool,
    /// The kernel had run before.
    pub is_warm: bool,
}

impl Quality {
    pub const BEST: Self = Self {
        is_on_target: true,
        is_alone: true,
        is_warm: true,
    };
}

/// A trace among the results.
#[derive(Debug)]
pub struct KeptTrace {
    pub shape: ShapeId,
    pub quality: Quality,
    /// Its engines' files.
    pub files: Vec<FileKind>,
    /// The id of its kernel's code object.
    pub code: Option<u64>,
    pub bytes: u64,
}

impl Schedule {
    /// Whether a trace of `shape` that has this `quality` would be kept.
    pub fn would_keep(&self, shape: ShapeId, quality: Quality) -> bool {
        if let Some(earlier) = self.shapes[shape.0].kept {
            return quality >= earlier;
        }
        let weight = self.weight(shape);
        self.kept.len() < MAX_TRACES
            || self
                .kept
                .iter()
                .any(|kept| self.weight(kept.shape) < weight)
    }

    /// Adds a trace that has been saved, and returns those whose files must go.
    pub fn keep(&mut self, trace: KeptTrace) -> Vec<KeptTrace> {
        let shape = trace.shape;
        let mut dropped = Vec::from_iter(self.kept.extract_if(.., |kept| kept.shape == shape));
        self.shapes[shape.0].kept = Some(trace.quality);
        self.kept.push(trace);
        while self.kept.len() > MAX_TRACES
            || self.kept.iter().map(|kept| kept.bytes).sum::<u64>() > MAX_BYTES
        {
            let places = 0..self.kept.len();
            let Some(lightest) = places.min_by_key(|&place| self.weight(self.kept[place].shape))
            else {
                break;
            };
            let trace = self.kept.remove(lightest);
            self.shapes[trace.shape.0].kept = None;
            dropped.push(trace);
        }
        dropped
    }
}

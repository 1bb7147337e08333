//! What a host needs to decode parts of one trace at the same time.
//!
//! A [`Survey`] lets a decoder be [forked](super::Decoder::fork) to a later byte. The fork knows no wave at first, and
//! its other state is a guess. So it is trusted only from a [`Seam`] at which its [`Snapshot`] equals that of the
//! decoder which came all the way.

use super::Summary;
use alloc::vec::Vec;
use bytemuck::{Pod, Zeroable};
use core::hash::{Hash, Hasher};

/// What a stretch of a trace does to a decoder, apart from its waves.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Its numbers.
    pub counts: SurveyCounts,
    /// Its tokens that have a lasting effect, such as register writes. Time tokens stand in for the others.
    pub tokens: Vec<u8>,
}

/// The numbers of a [`Survey`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SurveyCounts {
    /// The length of the stretch.
    pub bytes: u64,
    /// The bits by which its last token reaches past its end.
    pub overrun_bits: u64,
    /// The traced waves that start in it.
    pub waves: u64,
}

impl Survey {
    /// The bytes before a stretch from which a survey finds where tokens start. A walk from any byte of a real trace
    /// falls into step within 600.
    pub const LEAD_IN_BYTES: usize = 2048;
    /// The bytes after a stretch that its last token can take.
    pub const OVERRUN_BYTES: usize = 16;

    /// Adds the survey of the stretch that follows.
    pub fn append(&mut self, next: &Self) {
        self.counts = SurveyCounts {
            bytes: self.counts.bytes + next.counts.bytes,
            overrun_bits: next.counts.overrun_bits,
            waves: self.counts.waves + next.counts.waves,
        };
        self.tokens.extend_from_slice(&next.tokens);
    }
}

/// A decoder between two windows.
#[derive(Debug, Default)]
pub struct Seam {
    /// Its state.
    pub snapshot: Snapshot,
    /// How decoding went since the seam before. Later summaries do not repeat the counts and faults in it.
    pub summary: Summary,
    /// The most bytes for which a wave was held since the seam before, roughly.
    pub longest_life: u64,
}

/// Some state as bytes, to be compared. Equal snapshots mean that the same input gives the same results from there on.
///
/// A snapshot has everything that can affect those results, and nothing else: no sums, spare memory or caches. The
/// functions that make one name every field, so that the compiler asks about a new one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot(pub Vec<u8>);

impl Snapshot {
    /// Adds a part of the state.
    pub fn add(&mut self, part: impl Hash) {
        part.hash(self);
    }

    /// Adds each of `parts`, and marks their end.
    pub fn add_each(&mut self, parts: impl IntoIterator<Item: Hash>) {
        for part in parts {
            self.add((true, part));
        }
        self.add(false);
    }

    /// Adds a list of plain data.
    pub fn add_plain(&mut self, list: &[impl Pod]) {
        self.add(bytemuck::cast_slice::<_, u8>(list));
    }
}

/// `Hash` writes different bytes for different values. These are kept whole, so that no collision is possible.
impl Hasher for Snapshot {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

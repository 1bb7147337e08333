//! rocprofv3's sums for each instruction.

use crate::decode::{Code, Decoded, Divisible, Observer, Snapshot, Stitched};
use std::collections::BTreeMap;
use wavetap_core::sqtt::stitch::LineId;

/// What all executions of one instruction add up to. Times are cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    /// The durations.
    pub latency: i64,
    /// The part of that spent stalled or waiting.
    pub stall: i64,
    /// Executions. An `s_barrier` on gfx9 counts twice.
    pub hits: u64,
    /// The time between the end of the wave's earlier instructions and this one's start.
    pub idle: i64,
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.latency = self.latency.wrapping_add(other.latency);
        self.stall = self.stall.wrapping_add(other.stall);
        self.idle = self.idle.wrapping_add(other.idle);
    }
}

/// Sums one trace, by line.
#[derive(Debug, Default)]
pub struct Summer {
    by_line: Vec<Sums>,
    /// By live index, the latest end of the wave's instructions.
    ends: Vec<i64>,
}

impl Summer {
    /// The sums so far, by [`LineId::index`].
    pub fn by_line(&self) -> &[Sums] {
        &self.by_line
    }
}

impl Observer for Summer {
    fn piece(&mut self, piece: &Stitched<'_>) {
        self.by_line
            .resize(piece.program.lines().len(), Sums::default());
        self.ends
            .resize(self.ends.len().max(piece.live_index + 1), 0);
        let mut end = if piece.first {
            piece.wave.begin
        } else {
            self.ends[piece.live_index]
        };
        // Without the line for no address, one comparison serves as the test for it and as the bounds check.
        let by_line = &mut self.by_line[LineId::NONE.index() + 1..];
        for (executed, line) in piece.instructions.iter().zip(piece.lines) {
            if let Some(sums) = by_line.get_mut(line.index().wrapping_sub(1)) {
                let idle = (executed.time() - end).max(0);
                sums.add(Sums {
                    hits: 1,
                    latency: executed.duration(),
                    stall: executed.stall(),
                    idle,
                });
                end = end.max(executed.end());
            }
        }
        self.ends[piece.live_index] = end;
    }
}

impl Divisible for Summer {
    type Sums = Vec<Sums>;

    fn fork(&self) -> Option<Self> {
        Some(Self::default())
    }

    fn end_range(&mut self) -> Vec<Sums> {
        std::mem::take(&mut self.by_line)
    }

    fn add_range(&mut self, range: Vec<Sums>) {
        let lines = self.by_line.len().max(range.len());
        self.by_line.resize(lines, Sums::default());
        for (sums, more) in self.by_line.iter_mut().zip(range) {
            sums.add(more);
        }
    }

    fn snapshot(&self, live: &[usize], out: &mut Snapshot) {
        out.add_each(live.iter().map(|&index| self.ends[index]));
    }

    fn resume(&mut self, fork: Self) {
        self.add_range(fork.by_line);
        self.ends = fork.ends;
    }
}

/// The sums of several traces, by code object and ELF address.
#[derive(Debug, Default)]
pub struct Statistics {
    by_code: BTreeMap<u64, (Code, BTreeMap<u64, Sums>)>,
}

impl Statistics {
    /// Adds one trace.
    pub fn add(&mut self, summer: &Summer, decoded: &Decoded) {
        for (line, sums) in decoded
            .program
            .lines()
            .iter()
            .zip(&summer.by_line)
            .filter(|(_, sums)| sums.hits > 0)
        {
            if let Some((code, address)) = decoded.locate(line.pc) {
                let (_, by_address) = self
                    .by_code
                    .entry(code.id)
                    .or_insert_with(|| (code.clone(), BTreeMap::new()));
                by_address.entry(address).or_default().add(*sums);
            }
        }
    }

    /// Each code object that ran, by id, with the sums of its instructions that did.
    pub fn by_code(&self) -> impl Iterator<Item = (&Code, &BTreeMap<u64, Sums>)> {
        self.by_code.values().map(|(code, sums)| (code, sums))
    }
}

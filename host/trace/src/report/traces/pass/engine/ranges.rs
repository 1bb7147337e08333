//! Divides the pass over a long trace among threads. A fork follows waves, and the first observer takes all records.

use super::{EngineAnalysis, Stragglers, keep_slowest};
use crate::decode::{Divisible, Snapshot};
use crate::report::model::{self, Accumulator};
use crate::report::traces::pass::simd::{Simd, SimdSums};
use crate::report::traces::pass::{Histogram, PassOptions, SIMDS, Sums};
use std::mem::take;

/// The sums over whole waves, and what was noticed on the way.
#[derive(Debug, Default)]
pub(super) struct WaveSums {
    pub cycles: Accumulator,
    pub instructions: Accumulator,
    pub histogram: Histogram,
    pub slowest: Vec<model::Wave>,
    pub matrix_modelled: bool,
    pub overflowed: bool,
    pub ran_backwards: bool,
}

/// The sums of one range of a trace.
#[derive(Debug)]
pub(in crate::report) struct RangeSums {
    /// The lines that have sums in it. Ranges number their lines alike.
    lines: Vec<(u32, Sums)>,
    simds: [SimdSums; SIMDS],
    waves: WaveSums,
    memory_stall_cycles: u64,
}

/// The sums of all ranges so far.
#[derive(Debug, Default)]
pub(super) struct TraceSums {
    /// By index, as far as the last line that has any.
    pub lines: Vec<Sums>,
    pub simds: [SimdSums; SIMDS],
    pub waves: WaveSums,
    pub memory_stall_cycles: u64,
}

impl TraceSums {
    /// Adds the next range, and keeps the `top` slowest waves.
    fn add(&mut self, next: RangeSums, top: usize) {
        let lines = next.lines.last().map_or(0, |(last, _)| *last as usize + 1);
        self.lines
            .resize_with(lines.max(self.lines.len()), Sums::default);
        for (index, more) in next.lines {
            let sums = &mut self.lines[index as usize];
            if sums.is_empty() {
                *sums = more;
            } else {
                sums.add(&more, 1, |line| line);
            }
        }
        for (sums, more) in self.simds.iter_mut().zip(&next.simds) {
            sums.add(more);
        }
        self.memory_stall_cycles += next.memory_stall_cycles;

        let waves = &mut self.waves;
        waves.cycles.merge(&next.waves.cycles);
        waves.instructions.merge(&next.waves.instructions);
        waves.histogram.merge(&next.waves.histogram);
        keep_slowest(&mut waves.slowest, top);
        waves.slowest.extend(next.waves.slowest);
        waves.matrix_modelled |= next.waves.matrix_modelled;
        waves.overflowed |= next.waves.overflowed;
        waves.ran_backwards |= next.waves.ran_backwards;
    }
}

impl EngineAnalysis {
    /// Takes the sums of the present range.
    pub(super) fn take_sums(&mut self) -> RangeSums {
        RangeSums {
            lines: self.lines.take_sums(),
            simds: self.simds.each_mut().map(|simd| take(&mut simd.sums)),
            waves: take(&mut self.wave_sums),
            memory_stall_cycles: take(&mut self.stalls.cycles),
        }
    }
}

impl Divisible for EngineAnalysis {
    type Sums = RangeSums;

    fn fork(&self) -> Option<Self> {
        // These three are kept wave by wave, and not range by range.
        let watches = self.watched_id.is_some_and(|id| id.engine == self.engine);
        if watches || self.scopes.is_some() || self.residents.is_empty() {
            return None;
        }
        // The waves then overlap ones from long before, which no warm-up reaches.
        if self.ranges.waves.ran_backwards {
            return None;
        }
        let pass = PassOptions {
            wave: None,
            top: self.top,
        };
        Some(Self {
            info: self.info,
            clock: self.clock,
            gpu: self.gpu.clone(),
            lines: self.lines.fork(),
            simds: self.simds.each_ref().map(Simd::fork),
            stalls: self.stalls.fork(),
            horizon: self.horizon,
            span: self.span,
            cu: self.cu,
            ..Self::new(self.engine, pass)
        })
    }

    fn end_range(&mut self) -> RangeSums {
        // What is left then does not depend on when time was attributed before.
        self.attribute(self.clock.issue_slot(self.horizon), Stragglers::Await);
        let attributed = self.simds.iter().map(|simd| simd.attributed).min();
        self.stalls
            .close_before(attributed.unwrap_or(0) << self.clock.shift);
        self.take_sums()
    }

    fn add_range(&mut self, sums: RangeSums) {
        self.ranges.add(sums, self.top);
    }

    fn snapshot(&self, live: &[usize], out: &mut Snapshot) {
        let Self {
            gpu,
            lines,
            waves,
            simds,
            stays,
            stalls,
            kept,
            horizon,
            span,
            cu,
            // Constants and working space.
            engine: _,
            info: _,
            clock: _,
            top: _,
            notes: _,
            idle: _,
            // Sums.
            wave_sums: _,
            ranges: _,
            // What forks have no part in.
            residents: _,
            traced_residents: _,
            units: _,
            readings: _,
            regions: _,
            scopes: _,
            watched_id: _,
            found: _,
        } = self;
        out.add(gpu.as_ref().map(|(gfx, _)| gfx));
        out.add((stays, stalls, kept, horizon, span, cu));
        lines.snapshot(out);
        for &index in live {
            waves[index].snapshot(out);
        }
        for simd in simds {
            simd.snapshot(out);
        }
    }

    fn resume(&mut self, fork: Self) {
        self.gpu = fork.gpu;
        self.lines = fork.lines;
        self.waves = fork.waves;
        self.simds = fork.simds;
        self.stays = fork.stays;
        self.stalls = fork.stalls;
        self.kept = fork.kept;
        self.horizon = fork.horizon;
        self.span = fork.span;
        self.cu = fork.cu;
        self.wave_sums = fork.wave_sums;
    }
}

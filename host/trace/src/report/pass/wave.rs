//! Follows one wave through its instructions, and divides its life into work and gaps.

use super::barriers::{Stay, Stays};
use super::busy::Busy;
use super::laps::Stopwatch;
use super::line::{Line, Reason, Role};
use super::simd::Gap;
use super::waits::{InFlight, Moment};
use super::{Clock, Lines};
use crate::decode::Stitched;
use crate::report::model::{Cause, Pipe};
use wavetap_core::sqtt::{Category, Executed};

/// No instruction holds a pipe for longer. The rest of a damaged duration becomes a gap.
const LONGEST_WORK: i64 = 1 << 10;

/// The pipe that works on each category.
const PIPES: [Option<Pipe>; 256] = {
    let mut pipes = [None; 256];
    let known = [
        (Category::VALU, Pipe::Vector),
        (Category::VMEM, Pipe::VectorMemory),
        (Category::FLAT, Pipe::VectorMemory),
        (Category::BVH, Pipe::VectorMemory),
        (Category::LDS, Pipe::Lds),
        (Category::SALU, Pipe::Scalar),
        (Category::SMEM, Pipe::Scalar),
        (Category::JUMP, Pipe::Scalar),
        (Category::NEXT, Pipe::Scalar),
    ];
    let mut index = 0;
    while index < known.len() {
        pipes[known[index].0.0 as usize] = Some(known[index].1);
        index += 1;
    }
    pipes
};

/// What lasts from one piece of a wave to the next. Times are turns.
#[derive(Debug, Default)]
pub(super) struct Lane {
    /// The wave's SIMD, while there is a wave.
    pub simd: Option<usize>,
    pub begin: i64,
    /// Its life is accounted for up to here.
    pub at: i64,
    pub instructions: u64,
    pub stopwatch: Stopwatch,
    /// By line, when a wave of this lane last came to it, plus `offset`.
    visits: Vec<i64>,
    /// Puts this wave's visits after those of the lane's earlier waves, so that those need no clearing.
    offset: i64,
    in_flight: InFlight,
    /// The line and category of the latest instruction.
    previous: (u32, Category),
    /// The length and line of the longest delay since the last barrier.
    longest: (i64, u32),
}

/// Where the gaps and work of one piece go.
pub(super) struct Walk<'a> {
    pub lane: &'a mut Lane,
    pub lines: &'a mut Lines,
    pub busy: &'a mut Busy,
    pub gaps: &'a mut Vec<Gap>,
    pub stays: &'a mut Stays,
    pub clock: Clock,
    /// Work before this turn can no longer be marked.
    pub floor: i64,
    /// Whether a matrix instruction was given more time than the trace shows.
    pub modelled: &'a mut bool,
}

impl Lane {
    pub(super) fn start(&mut self, simd: usize, begin: i64) {
        self.offset = self.offset.wrapping_add(self.at + 1 - begin);
        (self.simd, self.begin, self.at, self.instructions) = (Some(simd), begin, begin, 0);
        (self.previous, self.longest) = ((0, Category::JUMP), (0, 0));
        self.in_flight.clear();
    }
}

/// Accounts for a wave's time up to `end` as a gap, if it is not yet accounted for.
#[inline(always)]
fn delay(at: &mut i64, longest: &mut (i64, u32), gaps: &mut Vec<Gap>, line: &mut Line, gap: Gap) {
    let turns = gap.end - *at;
    if turns > 0 {
        line.sums.waited = line.sums.waited.wrapping_add(turns as u64);
        if turns > longest.0 {
            *longest = (turns, gap.line);
        }
        gaps.push(gap);
        *at = gap.end;
    }
}

impl Walk<'_> {
    pub(super) fn follow(&mut self, piece: &Stitched<'_>) {
        self.lane.visits.resize(self.lines.all.len().max(self.lane.visits.len()), -1);
        let count = piece.instructions.len().min(piece.lines.len());
        let mut done = 0;
        while done < count {
            self.step(piece, done);
            done += 1;
            if self.is_quiet() {
                done += self.plain_steps(piece, done..count);
            }
        }
        self.lane.instructions += count as u64;
    }

    /// Whether the latest instruction has no bearing on the next.
    fn is_quiet(&self) -> bool {
        let (line, category) = self.lane.previous;
        category != Category::JUMP && !matches!(self.lines.all[line as usize].facts.role, Role::Control | Role::Sleep)
    }

    /// Does what [`step`](Self::step) would for as many instructions as only work, and returns how many.
    #[inline(never)]
    fn plain_steps(&mut self, piece: &Stitched<'_>, range: std::ops::Range<usize>) -> usize {
        let Self { lane, busy, gaps, clock, floor, .. } = self;
        let (clock, floor, offset, mut at, mut longest) = (*clock, *floor, lane.offset, lane.at, lane.longest);
        let lines = &mut self.lines.all[..];
        let visits = &mut lane.visits[..lines.len()];
        let mut done = 0;
        for (executed, id) in piece.instructions[range.clone()].iter().zip(&piece.lines[range.clone()]) {
            let (line, category) = (&mut lines[id.index()], executed.category());
            let plain = line.facts.role == Role::Plain && category != Category::JUMP;
            let Some(pipe) = PIPES[usize::from(category.0)].filter(|_| plain) else { break };
            let ([ready, issue, end], index) = (clock.work(*executed), id.index() as u32);
            visits[id.index()] = at.wrapping_add(offset);
            line.sums.hits += 1;
            if issue > at {
                delay(
                    &mut at,
                    &mut longest,
                    gaps,
                    line,
                    Gap { end: ready, line: index, reason: Reason::of(Cause::Dependency) },
                );
                delay(&mut at, &mut longest, gaps, line, Gap { end: issue, line: index, reason: Reason::stall(pipe) });
            }
            line.sums.executing[pipe as usize] += (end - issue) as u64;
            busy.mark(pipe, issue.max(floor), end);
            at = at.max(end);
            done += 1;
        }
        (lane.at, lane.longest) = (at, longest);
        if done > 0 {
            let last = range.start + done - 1;
            lane.previous = (piece.lines[last].index() as u32, piece.instructions[last].category());
        }
        done
    }

    #[inline(always)]
    pub(super) fn delay(&mut self, end: i64, line: usize, reason: Reason) {
        let gap = Gap { end, line: line as u32, reason };
        delay(&mut self.lane.at, &mut self.lane.longest, self.gaps, &mut self.lines.all[line], gap);
    }

    fn step(&mut self, piece: &Stitched<'_>, index: usize) {
        let (executed, line) = (piece.instructions[index], piece.lines[index].index());
        let (facts, category) = (self.lines.all[line].facts, executed.category());
        let idle = self.arrive(line);
        let ordinal = (self.lane.instructions as u32).wrapping_add(index as u32);
        let moment = |cycle| Moment { cycle: Clock::bounded(cycle), ordinal, line: line as u32 };
        if let Some(pipe) = PIPES[usize::from(category.0)] {
            self.work(executed, line, if facts.role == Role::Matrix { Pipe::Matrix } else { pipe }, idle);
        } else {
            let ends = piece.last && index + 1 == piece.instructions.len() && category == Category::MESSAGE;
            let start = moment(executed.time());
            let end = start.cycle + executed.duration().max(0);
            let cause =
                if ends { Cause::WaveEnd } else { self.hold(category, start, end, piece.wave.serial).unwrap_or(idle) };
            self.delay(
                self.clock.turn(start.cycle),
                line,
                Reason::of(if cause == Cause::WaveEnd { cause } else { idle }),
            );
            self.delay(self.clock.turn(end), line, Reason::of(cause));
            if cause == Cause::Barrier && category == Category::IMMED || facts.role == Role::Barrier {
                self.lane.longest = (0, 0);
            }
        }
        match facts.role {
            Role::Access => self.lane.in_flight.issue(facts, moment(executed.time().wrapping_add(executed.stall()))),
            Role::Control => self.time_lap(line, category == Category::JUMP),
            _ => {}
        }
        self.lane.previous = (line as u32, category);
    }

    /// Counts a visit to `line`, and says what any time before its instruction is ready is put down to.
    #[inline(always)]
    fn arrive(&mut self, line: usize) -> Cause {
        self.lane.visits[line] = self.lane.at.wrapping_add(self.lane.offset);
        self.lines.all[line].sums.hits += 1;
        let (previous, category) = self.lane.previous;
        let previous = &mut self.lines.all[previous as usize];
        match previous.facts.role {
            Role::Control => {
                previous.sums.rare().successors.update(line as u32, |count| *count += 1);
                if category == Category::NEXT { Cause::Dependency } else { Cause::Fetch }
            }
            Role::Sleep => Cause::Other,
            _ if category == Category::JUMP => Cause::Fetch,
            _ => Cause::Dependency,
        }
    }

    #[inline(always)]
    fn work(&mut self, executed: Executed, line: usize, pipe: Pipe, idle: Cause) {
        let [ready, issue, end] = self.clock.work(executed);
        self.delay(ready, line, Reason::of(idle));
        self.delay(issue, line, Reason::stall(pipe));
        let line = &mut self.lines.all[line];
        // The wave goes on once a matrix instruction is issued, while the unit is still at work on it.
        let pipe_end = end.max(issue + i64::from(line.facts.matrix_turns));
        *self.modelled |= pipe_end > end;
        line.sums.executing[pipe as usize] += (pipe_end - issue) as u64;
        let start = issue.max(self.floor);
        match pipe {
            // From gfx11 on several can issue in a row. The unit then works through them one at a time.
            Pipe::Matrix => self.busy.queue(pipe, start, pipe_end - start),
            _ => self.busy.mark(pipe, start, pipe_end),
        }
        self.lane.at = self.lane.at.max(end);
    }

    /// What an instruction that uses no pipe holds the wave up for, if it is for anything in particular.
    #[inline(always)]
    fn hold(&mut self, category: Category, start: Moment, end: i64, wave: u64) -> Option<Cause> {
        let line = &mut self.lines.all[start.line as usize];
        let after_arrival = self.lane.previous == (start.line, Category::MESSAGE);
        match (line.facts.role, category) {
            (_, Category::CONTEXT | Category::PENDING) | (Role::Sleep, _) => Some(Cause::Other),
            (Role::Wait, _) => self.lane.in_flight.wait(start, end, &mut self.lines.all),
            (Role::End, _) => Some(Cause::WaveEnd),
            (Role::BarrierSignal, _) | (Role::TwoPartBarrier, Category::MESSAGE) => Some(Cause::Barrier),
            (role @ (Role::Barrier | Role::TwoPartBarrier), _) => {
                line.sums.hits -= u64::from(role == Role::TwoPartBarrier && after_arrival);
                line.sums.rare().cycles.add((end - start.cycle) as f64);
                let (wave, delayed_at) = (wave as u32, self.lane.longest.1);
                self.stays.0.push(Stay { release: end, arrival: start.cycle, line: start.line, wave, delayed_at });
                Some(Cause::Barrier)
            }
            // Without code, a barrier is known by its message.
            _ if start.line == 0 && (category == Category::MESSAGE || after_arrival) => Some(Cause::Barrier),
            _ if start.line == 0 => Some(Cause::UnknownWait),
            (_, Category::MESSAGE) => Some(Cause::Other),
            _ => None,
        }
    }

    fn time_lap(&mut self, line: usize, taken: bool) {
        let Some((number, target)) = self.lines.back_edge(line) else { return };
        let (start, end) = (self.lane.visits[target].wrapping_sub(self.lane.offset), self.lane.at);
        if (self.lane.begin..=end).contains(&start) && self.lane.stopwatch.lap(number, line, [start, end]) {
            let laps = &mut self.lines.all[line].sums.rare().laps;
            if taken { &mut laps.taken } else { &mut laps.not_taken }.add(self.clock.cycles(end - start) as f64);
        }
    }
}

impl Clock {
    pub(super) fn work_if_any(self, executed: Executed) -> Option<[i64; 3]> {
        PIPES[usize::from(executed.category().0)].map(|_| self.work(executed))
    }

    /// The turns in which an instruction that uses a pipe was ready, issued, and done.
    #[inline(always)]
    fn work(self, executed: Executed) -> [i64; 3] {
        let ready = self.turn(executed.time());
        let issue = ready + (executed.stall() >> self.shift);
        [ready, issue, issue + ((executed.duration() - executed.stall()) >> self.shift).clamp(1, LONGEST_WORK)]
    }
}

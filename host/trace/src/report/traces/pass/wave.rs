//! Follows one wave through its instructions: what each did, in which pipe, and what it waited for.
//!
//! These are the rules for every instruction. [`fast_path`](super::fast_path) repeats them for the usual ones.

use super::Clock;
use super::barriers::{BarrierStays, Stay};
use super::busy::Busy;
use super::delays::DelaySample;
use super::facts::{Role, pipe};
use super::fast_path::usual_steps;
use super::gaps::Gaps;
use super::iterations::LoopTimer;
use super::line::{BackEdge, LineState};
use super::reason::Reason;
use super::stalls::{MIN_STALL_CYCLES, PipeStalls};
use super::steps::{CHUNK, ChunkNotes, Delay, Progress, Step};
use super::sums::PhaseSums;
use super::waits::{InFlight, Moment};
use crate::bins::bounded;
use crate::decode::{Snapshot, Stitched};
use crate::report::model::{Cause, Pipe};
use wavetap_core::sqtt::stitch::LineId;
use wavetap_core::sqtt::{Category, Executed};

/// The state of a live wave, which lasts from one of its pieces to the next. Times are issue slots.
///
/// A later wave with the same live index reuses it, so that a wave costs no allocation.
#[derive(Debug, Default)]
pub(super) struct WaveState {
    /// The wave's SIMD, while there is a wave.
    pub simd: Option<usize>,
    pub begin: i64,
    pub progress: Progress,
    pub instructions: u64,
    pub loop_timer: LoopTimer,
    /// The time at which the wave last came to each line, plus `offset`.
    pub visits: Vec<i64>,
    /// A shift that puts this wave's visits after those of earlier users of the state, so that those need no clearing.
    pub offset: i64,
    in_flight: InFlight,
    /// The line and category of the last instruction of the previous chunk.
    previous: (u32, Category),
    /// The reason for any time that passes before the next instruction is ready.
    pub idle: Reason,
    /// The start of its present phase, once it has passed a barrier.
    phase: Option<PhaseStart>,
}

/// The moment at which a wave left a barrier.
#[derive(Clone, Copy, Debug, Hash)]
struct PhaseStart {
    /// The line of the barrier that names the wave's group.
    group: u32,
    /// The barriers that the wave has passed, with this one.
    passed: u64,
    line: u32,
    cycle: i64,
    /// The number of its earlier instructions.
    ordinal: u64,
}

impl WaveState {
    /// Whether the wave has followed an instruction of `line`.
    #[inline]
    pub(super) fn has_visited(&self, line: usize) -> bool {
        self.visits[line].wrapping_sub(self.offset) >= self.begin
    }

    pub(super) fn start(&mut self, simd: usize, begin: i64) {
        self.offset = self.offset.wrapping_add(self.progress.at + 1 - begin);
        self.simd = Some(simd);
        self.begin = begin;
        self.instructions = 0;
        self.progress = Progress {
            at: begin,
            ..Progress::default()
        };
        // A new wave must fetch its first instruction, as after a jump.
        self.previous = (0, Category::JUMP);
        self.idle = Reason::of(Cause::Fetch);
        self.in_flight.clear();
        self.phase = None;
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            simd,
            begin,
            progress,
            instructions,
            loop_timer,
            visits,
            offset,
            in_flight,
            previous,
            idle,
            phase,
        } = self;
        out.add((simd, begin, progress, instructions, previous, idle, phase));
        let visited = (0..visits.len()).filter(|&line| self.has_visited(line));
        out.add_each(visited.map(|line| (line, visits[line].wrapping_sub(*offset))));
        loop_timer.snapshot(out);
        in_flight.snapshot(out);
    }
}

/// One piece of a wave, and where its work goes.
pub(super) struct Follower<'a> {
    pub piece: &'a Stitched<'a>,
    pub state: &'a mut WaveState,
    pub lines: &'a mut [LineState],
    pub busy: &'a mut Busy,
    pub stays: &'a mut BarrierStays,
    pub stalls: &'a mut PipeStalls,
    pub delays: &'a mut DelaySample,
    pub notes: &'a mut ChunkNotes,
    pub clock: Clock,
    /// The first issue slot in which work can still be marked. Earlier ones have been attributed.
    pub floor: i64,
    /// Whether a matrix instruction was given more time than the trace shows.
    pub modelled: &'a mut bool,
}

/// Up to [`CHUNK`] instructions, and the line of each.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub instructions: &'a [Executed],
    pub lines: &'a [LineId],
    /// Whether they are the wave's last.
    last: bool,
}

impl Chunk<'_> {
    #[inline(always)]
    fn get(&self, place: usize) -> (Executed, u32) {
        (self.instructions[place], self.lines[place].index() as u32)
    }
}

impl Follower<'_> {
    pub(super) fn follow(&mut self, gaps: &mut Gaps) {
        let piece = self.piece;
        let count = self.piece.instructions.len().min(self.piece.lines.len());
        self.state.visits.resize(self.lines.len(), -1);
        for start in (0..count).step_by(CHUNK) {
            let end = count.min(start + CHUNK);
            let instructions = &piece.instructions[start..end];
            let lines = &piece.lines[start..end];
            self.follow_chunk(Chunk {
                instructions,
                lines,
                last: piece.last && end == count,
            });
            self.hand_on(gaps);
        }
        if piece.last {
            // The wave holds its place on the SIMD until it ends, so the time after its last instruction is a gap too.
            let line = piece.lines.last().map_or(0, |line| line.index());
            let end = self.clock.issue_slot(piece.wave.end);
            let reason = Reason::of(if piece.wave.is_finished() {
                Cause::WaveEnd
            } else {
                Cause::Other
            });
            self.take(Step {
                line: line as u32,
                ends: [end; 3],
                reasons: [reason; 2],
            });
            self.hand_on(gaps);
        }
    }

    fn hand_on(&mut self, gaps: &mut Gaps) {
        let count = std::mem::take(&mut self.state.progress.gaps);
        gaps.extend(&self.notes.gaps[..usize::from(count)]);
    }

    #[inline(always)]
    fn take(&mut self, step: Step) -> u8 {
        self.state.progress.take(
            step,
            &mut self.lines[step.line as usize].waited,
            &mut self.notes.gaps,
        )
    }

    fn follow_chunk(&mut self, chunk: Chunk<'_>) {
        let serial = self.piece.wave.serial;
        self.delays
            .add(&chunk, serial, self.state, self.lines, self.clock);
        self.note_successor(self.state.previous.0, chunk.lines.first());
        let mut place = 0;
        loop {
            place = self.follow_usual(&chunk, place);

            if place >= chunk.instructions.len() {
                break;
            }
            self.step(&chunk, place);
            place += 1;
        }
        self.mark_work(chunk);
        self.link_waits(chunk);
        self.state.previous = self.before(&chunk, place);
        self.state.instructions += place as u64;
    }

    /// Follows the usual instructions from `place` on by the fast path, and returns the place of the first other one.
    #[inline(always)]
    fn follow_usual(&mut self, chunk: &Chunk<'_>, place: usize) -> usize {
        let is_usual = |id: &LineId| self.lines[id.index()].facts.role.is_usual();
        // The fast path marks work without asking whether its time has been attributed already.
        let is_late = self.state.progress.at < self.floor;
        if is_late || !chunk.lines.get(place).is_some_and(is_usual) {
            return place;
        }
        // A shift by a constant is a third of the work of one by a variable, and GPUs have only these two.
        match self.clock.shift {
            0 => usual_steps::<0>(chunk, place, self.state, self.lines, self.busy, self.notes),
            2 => usual_steps::<2>(chunk, place, self.state, self.lines, self.busy, self.notes),
            _ => place,
        }
    }

    /// Follows any instruction.
    #[inline(always)]
    fn step(&mut self, chunk: &Chunk<'_>, place: usize) {
        let (executed, id) = chunk.get(place);
        let line = &mut self.lines[id as usize];
        let category = executed.category();
        let role = line.facts.role;
        let idle = self.state.idle;
        self.state.visits[id as usize] = self.state.progress.at.wrapping_add(self.state.offset);
        line.hits += 1;
        if let Some(pipe) = pipe(category, role) {
            self.take(Step {
                line: id,
                ends: self.clock.work(executed),
                reasons: [idle, Reason::stall(pipe)],
            });
            self.notes.work.push(place as u8);
        } else {
            self.step_without_pipe(chunk, place);
        }
        self.state.idle = Reason::of(cause_after(role, category));
        if role == Role::Access {
            self.notes.memory.push((place as u8, 0));
        } else if role == Role::Control {
            self.time_iteration(id, category == Category::JUMP);
            self.note_successor(id, chunk.lines.get(place + 1));
        }
    }

    /// Follows an instruction that uses no pipe. All of its time is a gap.
    #[inline(always)]
    fn step_without_pipe(&mut self, chunk: &Chunk<'_>, place: usize) {
        let (executed, id) = chunk.get(place);
        let role = self.lines[id as usize].facts.role;
        let category = executed.category();
        let is_last = chunk.last && place + 1 == chunk.instructions.len();
        let follows_arrival = self.before(chunk, place) == (id, Category::MESSAGE);
        let cause = match (role, category) {
            // `s_endpgm` shows as a message, which identifies it even without code.
            (_, Category::MESSAGE) if is_last => Some(Cause::WaveEnd),
            // The wave was saved, restored or asleep, or the trace never says what it issued. No access is to blame.
            (_, Category::CONTEXT | Category::PENDING) | (Role::Sleep, _) => Some(Cause::Other),
            // The cause is the access that the wait needed, which `link_waits` finds.
            (Role::Wait, _) => None,
            (Role::End, _) => Some(Cause::WaveEnd),
            // Arriving at a barrier is not yet a stay there.
            (Role::BarrierSignal, _) | (Role::TwoPartBarrier, Category::MESSAGE) => {
                Some(Cause::Barrier)
            }
            (Role::Barrier | Role::TwoPartBarrier, _) => {
                if role == Role::TwoPartBarrier && follows_arrival {
                    // The arrival and the wait are one execution, which has been counted twice.
                    self.lines[id as usize].hits -= 1;
                }
                self.note_stay(id, executed, self.state.instructions + place as u64);
                Some(Cause::Barrier)
            }
            // Without code, a barrier is known by its message.
            _ if id == 0 && (category == Category::MESSAGE || follows_arrival) => {
                Some(Cause::Barrier)
            }
            _ if id == 0 => Some(Cause::UnknownWait),
            (_, Category::MESSAGE) => Some(Cause::Other),
            // An `s_nop` or its like only prolongs whatever kept the wave idle before it.
            _ => None,
        };
        // A wave cannot end until its stores are done, so the time before its end is part of ending.
        let idle = match cause {
            Some(Cause::WaveEnd) => Reason::of(Cause::WaveEnd),
            _ => self.state.idle,
        };
        let [start, end] = span(executed).map(|cycle| self.clock.issue_slot(cycle));
        let gap = self.take(Step {
            line: id,
            ends: [start, end, end],
            reasons: [idle, cause.map_or(idle, Reason::of)],
        });
        let left_barrier =
            role == Role::Barrier || (cause == Some(Cause::Barrier) && category == Category::IMMED);
        if role == Role::Wait && cause.is_none() {
            self.notes.memory.push((place as u8, gap));
        } else if left_barrier {
            // The waves leave together, so no earlier delay can make this one late at the next barrier.
            self.state.progress.longest = Delay::default();
        }
    }

    /// Notes the wave's stay at the barrier on the line `id`, and the phase that ends there.
    #[inline(always)]
    fn note_stay(&mut self, id: u32, executed: Executed, ordinal: u64) {
        let [arrival, release] = span(executed);
        let passed = self.state.phase.map_or(0, |start| start.passed);
        let group = self.group_from(id);
        let sums = self.lines[id as usize].extra();
        sums.cycles.add((release - arrival) as f64);
        if let Some(start) = self.state.phase {
            let run = PhaseSums {
                count: 1,
                cycles: (arrival - start.cycle).max(0) as u64,
                wait_cycles: (release - arrival) as u64,
                instructions: ordinal - start.ordinal,
            };
            sums.barrier().phases.update(group, |phases| {
                phases.update(start.line, |phase| phase.add(&run));
            });
        }
        self.state.phase = Some(PhaseStart {
            group,
            passed: passed + 1,
            line: id,
            cycle: release,
            ordinal,
        });
        let longest = self.state.progress.longest;
        self.stays.0.push(Stay {
            release,
            arrival,
            line: id,
            wave: self.piece.wave.serial as u16,
            passed: passed as u16,
            delayed_at: longest.line,
            delay: u32::try_from(self.clock.cycles(longest.issue_slots)).unwrap_or(u32::MAX),
        });
    }

    /// The wave's group from the barrier `id` on: its first barrier, or an early one that other waves may skip.
    #[inline(always)]
    fn group_from(&mut self, id: u32) -> u32 {
        /// The extra barrier that sets groups apart is among a wave's first few. A later one brings them together.
        const PROLOGUE_BARRIERS: u64 = 4;
        if let Some(start) = self.state.phase {
            let is_guarded = |line: u32| self.lines[line as usize].facts.is_guarded;
            if start.passed >= PROLOGUE_BARRIERS || !is_guarded(id) || is_guarded(start.group) {
                return start.group;
            }
            self.lines[start.group as usize]
                .extra()
                .barrier()
                .group_waves -= 1;
        }
        self.lines[id as usize].extra().barrier().group_waves += 1;
        id
    }

    /// The line and category of the instruction before the one at `place`.
    #[inline(always)]
    fn before(&self, chunk: &Chunk<'_>, place: usize) -> (u32, Category) {
        let before = place.checked_sub(1).map(|place| chunk.get(place));
        before.map_or(self.state.previous, |(executed, id)| {
            (id, executed.category())
        })
    }

    #[inline(always)]
    fn note_successor(&mut self, id: u32, next: Option<&LineId>) {
        let line = &mut self.lines[id as usize];
        if line.facts.role == Role::Control
            && let Some(next) = next
        {
            line.extra()
                .successors
                .update(next.index() as u32, |count| *count += 1);
        }
    }

    /// Times the iteration that ends now, if the line `id` is a backward branch.
    fn time_iteration(&mut self, id: u32, taken: bool) {
        let state = &mut *self.state;
        let line = &mut self.lines[id as usize];
        let Some(BackEdge { number, target }) = line.back_edge else {
            return;
        };
        let start = state.visits[target as usize].wrapping_sub(state.offset);
        let end = state.progress.at;
        // A visit from outside this wave's life is an earlier wave's: this one entered the loop in its middle.
        if !(state.begin..=end).contains(&start) {
            return;
        }
        if !state
            .loop_timer
            .add(number as usize, id as usize, [start, end])
        {
            return;
        }
        let cycles = self.clock.cycles(end - start);
        let iterations = line.extra().iterations();
        let is_first = state.loop_timer.is_first(number as usize);
        iterations.trips.add(is_first, cycles, 1);
        if taken {
            iterations.taken.add(cycles as f64);
        } else {
            iterations.not_taken.add(cycles as f64);
        }
    }

    /// Marks the pipes as busy for the instructions whose work was deferred.
    #[inline(never)]
    fn mark_work(&mut self, chunk: Chunk<'_>) {
        for &place in self.notes.work.drain() {
            let (executed, id) = chunk.get(place.into());
            let line = &mut self.lines[id as usize];
            let [_, mut issue, end] = self.clock.work(executed);
            let Some(pipe) = pipe(executed.category(), line.facts.role) else {
                continue;
            };
            // A scaled WMMA lasts a cycle longer than it holds the matrix unit: the vector ALU loads its scales
            // while the unit finishes the one before.
            if line.facts.is_scaled && end - issue > i64::from(line.facts.matrix_slots.max(1)) {
                line.executing[Pipe::Vector as usize] += 1;
                if issue >= self.floor {
                    self.busy.mark(Pipe::Vector, issue, 1);
                }
                issue += 1;
            }
            // The wave goes on once a matrix instruction is issued, while the unit is still at work on it.
            let pipe_end = end.max(issue + i64::from(line.facts.matrix_slots));
            *self.modelled |= pipe_end > end;
            line.executing[pipe as usize] += (pipe_end - issue) as u64;
            let start = issue.max(self.floor);
            match pipe {
                // From gfx11 on several can issue in a row. The unit then works through them one at a time.
                Pipe::Matrix => self.busy.queue(pipe, start, pipe_end - start),
                _ => self.busy.mark(pipe, start, pipe_end - start),
            }
        }
    }

    /// Follows the wave's counters, and puts each wait that blocked down to what it waited for.
    #[inline(never)]
    fn link_waits(&mut self, chunk: Chunk<'_>) {
        let lines = &mut *self.lines;
        let in_flight = &mut self.state.in_flight;
        let before = self.state.instructions as u32;
        for &(place, gap) in self.notes.memory.drain() {
            let (executed, line) = chunk.get(place.into());
            let ordinal = before.wrapping_add(place.into());
            if lines[line as usize].facts.role == Role::Access {
                let cycle = bounded(executed.time().wrapping_add(executed.stall()));
                let access = Moment {
                    cycle,
                    ordinal,
                    line,
                };
                let facts = &lines[line as usize].facts;
                in_flight.issue(facts, access);
                if facts.memory == Cause::VectorMemory && executed.stall() >= MIN_STALL_CYCLES {
                    self.stalls.pending.push([bounded(executed.time()), cycle]);
                }
            } else {
                let [cycle, end] = span(executed);
                let gap = &mut self.notes.gaps[usize::from(gap)];
                let wait = Moment {
                    cycle,
                    ordinal,
                    line,
                };
                let reason = in_flight.wait(wait, end, gap.reason(), lines);
                gap.set_reason(reason);
            }
        }
    }
}

/// The cause of any time between an instruction and the moment when the next is ready. The trace does not state it.
#[inline(always)]
fn cause_after(role: Role, category: Category) -> Cause {
    match (role, category) {
        // A branch that is not taken goes on with instructions that are already fetched.
        (Role::Control, Category::NEXT) => Cause::Dependency,
        // The sleep itself shows as time before the next instruction.
        (Role::Sleep, _) => Cause::Other,
        // A jump discards the instructions that were fetched ahead.
        (Role::Control, _) | (_, Category::JUMP) => Cause::Fetch,
        _ => Cause::Dependency,
    }
}

/// The cycles in which an instruction that uses no pipe began and ended.
#[inline(always)]
pub(super) fn span(executed: Executed) -> [i64; 2] {
    let start = bounded(executed.time());
    [start, start + executed.duration().max(0)]
}

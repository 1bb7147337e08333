//! Follows one wave through its instructions: what each did, in which pipe, and what it waited for.
//!
//! This is the report's inner loop. It branches on what an instruction is, which repeats with the kernel's loops and
//! so is predicted, and not on its times, which do not.

use super::Clock;
use super::barriers::{Stay, Stays};
use super::busy::Busy;
use super::gaps::Gaps;
use super::laps::Stopwatch;
use super::line::{Line, Reason, Role};
use super::steps::{CHUNK, Notes, Progress, Step};
use super::waits::{InFlight, Moment};
use crate::bins::{LAST_CYCLE, bounded};
use crate::decode::Stitched;
use crate::report::model::{Cause, Pipe};
use wavetap_core::sqtt::stitch::LineId;
use wavetap_core::sqtt::{Category, Executed};

/// No instruction holds a pipe for longer. The rest of a damaged duration becomes a gap.
const LONGEST_WORK: i64 = 1 << 10;

/// The pipe that works on each category but taken branches, which bear on the next instruction.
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
        (Category::NEXT, Pipe::Scalar),
    ];
    let mut index = 0;
    while index < known.len() {
        pipes[known[index].0.0 as usize] = Some(known[index].1);
        index += 1;
    }
    pipes
};

/// The pipe that works on an instruction, if any does.
#[inline(always)]
pub(super) fn pipe(category: Category, role: Role) -> Option<Pipe> {
    let pipe = if category == Category::JUMP {
        Pipe::Scalar
    } else {
        PIPES[usize::from(category.0)]?
    };
    Some(if role == Role::Matrix {
        Pipe::Matrix
    } else {
        pipe
    })
}

/// What lasts from one piece of a wave to the next. Times are turns.
#[derive(Debug, Default)]
pub(super) struct Lane {
    /// The wave's SIMD, while there is a wave.
    pub simd: Option<usize>,
    pub begin: i64,
    pub progress: Progress,
    pub instructions: u64,
    pub stopwatch: Stopwatch,
    /// By line, when a wave of this lane last came to it, plus `offset`.
    visits: Vec<i64>,
    /// Puts this wave's visits after those of the lane's earlier waves, so that those need no clearing.
    offset: i64,
    in_flight: InFlight,
    /// The line and category of the last instruction of the previous chunk.
    previous: (u32, Category),
    /// What any time before the next instruction is ready is put down to.
    idle: Reason,
}

impl Lane {
    pub(super) fn start(&mut self, simd: usize, begin: i64) {
        self.offset = self.offset.wrapping_add(self.progress.at + 1 - begin);
        (self.simd, self.begin, self.instructions) = (Some(simd), begin, 0);
        self.progress = Progress {
            at: begin,
            ..Progress::default()
        };
        (self.previous, self.idle) = ((0, Category::JUMP), Reason::of(Cause::Fetch));
        self.in_flight.clear();
    }
}

/// One piece of a wave, and where its work goes.
pub(super) struct Walk<'a> {
    pub piece: &'a Stitched<'a>,
    pub lane: &'a mut Lane,
    pub lines: &'a mut [Line],
    pub busy: &'a mut Busy,
    pub stays: &'a mut Stays,
    pub notes: &'a mut Notes,
    pub clock: Clock,
    /// Work before this turn can no longer be marked.
    pub floor: i64,
    /// Whether a matrix instruction was given more time than the trace shows.
    pub modelled: &'a mut bool,
}

/// Up to [`CHUNK`] instructions, and the line of each.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    instructions: &'a [Executed],
    lines: &'a [LineId],
    /// Whether they are the wave's last.
    last: bool,
}

impl Chunk<'_> {
    #[inline(always)]
    fn get(&self, place: usize) -> (Executed, u32) {
        (self.instructions[place], self.lines[place].index() as u32)
    }
}

impl Walk<'_> {
    pub(super) fn follow(&mut self, gaps: &mut Gaps) {
        let (piece, count) = (
            self.piece,
            self.piece.instructions.len().min(self.piece.lines.len()),
        );
        self.lane.visits.resize(self.lines.len(), -1);
        for start in (0..count).step_by(CHUNK) {
            let end = count.min(start + CHUNK);
            let (instructions, lines) = (&piece.instructions[start..end], &piece.lines[start..end]);
            self.follow_chunk(Chunk {
                instructions,
                lines,
                last: piece.last && end == count,
            });
            self.hand_on(gaps);
        }
        if piece.last {
            let (line, end) = (
                piece.lines.last().map_or(0, |line| line.index()),
                self.clock.turn(piece.wave.end),
            );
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
        gaps.extend(&self.notes.gaps[..usize::from(std::mem::take(&mut self.lane.progress.gaps))]);
    }

    #[inline(always)]
    fn take(&mut self, step: Step) -> u8 {
        self.lane.progress.take(
            step,
            &mut self.lines[step.line as usize].waited,
            &mut self.notes.gaps,
        )
    }

    fn follow_chunk(&mut self, chunk: Chunk<'_>) {
        self.note_successor(self.lane.previous.0, chunk.lines.first());
        let mut place = 0;
        loop {
            let Self {
                lane,
                lines,
                busy,
                notes,
                floor,
                ..
            } = self;
            let is_usual = |id: &LineId| lines[id.index()].facts.role.is_usual();
            // A shift by a constant is a third of the work of one by a variable, and GPUs have only these two.
            place = match self.clock.shift {
                _ if lane.progress.at < *floor || !chunk.lines.get(place).is_some_and(is_usual) => {
                    place
                }
                0 => usual_steps::<0>(&chunk, place, lane, lines, busy, notes),
                2 => usual_steps::<2>(&chunk, place, lane, lines, busy, notes),
                _ => place,
            };
            if place >= chunk.instructions.len() {
                break;
            }
            self.step(&chunk, place);
            place += 1;
        }
        self.mark_work(chunk);
        self.tie_waits(chunk);
        self.lane.previous = self.before(&chunk, place);
        self.lane.instructions += place as u64;
    }

    /// Follows any instruction.
    #[inline(always)]
    fn step(&mut self, chunk: &Chunk<'_>, place: usize) {
        let (executed, id) = chunk.get(place);
        let (line, category) = (&mut self.lines[id as usize], executed.category());
        let (role, idle) = (line.facts.role, self.lane.idle);
        self.lane.visits[id as usize] = self.lane.progress.at.wrapping_add(self.lane.offset);
        line.hits += 1;
        if let Some(pipe) = pipe(category, role) {
            self.take(Step {
                line: id,
                ends: self.clock.work(executed),
                reasons: [idle, Reason::stall(pipe)],
            });
            self.notes.work.push(place as u8);
        } else {
            self.hold(chunk, place);
        }
        self.lane.idle = Reason::of(match (role, category) {
            (Role::Control, Category::NEXT) => Cause::Dependency,
            (Role::Sleep, _) => Cause::Other,
            (Role::Control, _) | (_, Category::JUMP) => Cause::Fetch,
            _ => Cause::Dependency,
        });
        if role == Role::Access {
            self.notes.memory.push((place as u8, 0));
        } else if role == Role::Control {
            self.time_lap(id, category == Category::JUMP);
            self.note_successor(id, chunk.lines.get(place + 1));
        }
    }

    /// Follows an instruction that uses no pipe.
    #[inline(always)]
    fn hold(&mut self, chunk: &Chunk<'_>, place: usize) {
        let ((executed, id), mut idle) = (chunk.get(place), self.lane.idle);
        let (role, category, [start, end]) = (
            self.lines[id as usize].facts.role,
            executed.category(),
            span(executed),
        );
        let after_arrival = |walk: &Self| walk.before(chunk, place) == (id, Category::MESSAGE);
        let cause = match (role, category) {
            (_, Category::MESSAGE) if chunk.last && place + 1 == chunk.instructions.len() => {
                Some(Cause::WaveEnd)
            }
            (_, Category::CONTEXT | Category::PENDING) | (Role::Sleep, _) => Some(Cause::Other),
            (Role::Wait, _) => None,
            (Role::End, _) => Some(Cause::WaveEnd),
            (Role::BarrierSignal, _) | (Role::TwoPartBarrier, Category::MESSAGE) => {
                Some(Cause::Barrier)
            }
            (Role::Barrier | Role::TwoPartBarrier, _) => {
                self.lines[id as usize].hits -=
                    u64::from(role == Role::TwoPartBarrier && after_arrival(self));
                self.lines[id as usize]
                    .rare()
                    .cycles
                    .add((end - start) as f64);
                let (wave, delayed_at) =
                    (self.piece.wave.serial as u32, self.lane.progress.longest.1);
                self.stays.0.push(Stay {
                    release: end,
                    arrival: start,
                    line: id,
                    wave,
                    delayed_at,
                });
                Some(Cause::Barrier)
            }
            // Without code, a barrier is known by its message.
            _ if id == 0 && (category == Category::MESSAGE || after_arrival(self)) => {
                Some(Cause::Barrier)
            }
            _ if id == 0 => Some(Cause::UnknownWait),
            (_, Category::MESSAGE) => Some(Cause::Other),
            _ => None,
        };
        if cause == Some(Cause::WaveEnd) {
            idle = Reason::of(Cause::WaveEnd);
        }
        let [start, end] = [self.clock.turn(start), self.clock.turn(end)];
        let gap = self.take(Step {
            line: id,
            ends: [start, end, end],
            reasons: [idle, cause.map_or(idle, Reason::of)],
        });
        if role == Role::Wait && cause.is_none() {
            self.notes.memory.push((place as u8, gap));
        } else if role == Role::Barrier
            || cause == Some(Cause::Barrier) && category == Category::IMMED
        {
            self.lane.progress.longest = (0, 0);
        }
    }

    /// The line and category of the instruction before the one at `place`.
    #[inline(always)]
    fn before(&self, chunk: &Chunk<'_>, place: usize) -> (u32, Category) {
        let before = place.checked_sub(1).map(|place| chunk.get(place));
        before.map_or(self.lane.previous, |(executed, id)| {
            (id, executed.category())
        })
    }

    #[inline(always)]
    fn note_successor(&mut self, id: u32, next: Option<&LineId>) {
        let line = &mut self.lines[id as usize];
        if let Some(next) = next.filter(|_| line.facts.role == Role::Control) {
            line.rare()
                .successors
                .update(next.index() as u32, |count| *count += 1);
        }
    }

    /// Times the lap that ends now, if the line `id` is a backward branch.
    fn time_lap(&mut self, id: u32, taken: bool) {
        let (lane, line) = (&mut *self.lane, &mut self.lines[id as usize]);
        let Some((number, target)) = line.back_edge else {
            return;
        };
        let (start, end) = (
            lane.visits[target as usize].wrapping_sub(lane.offset),
            lane.progress.at,
        );
        if (lane.begin..=end).contains(&start)
            && lane
                .stopwatch
                .lap(number as usize, id as usize, [start, end])
        {
            let laps = &mut line.rare().laps;
            if taken {
                &mut laps.taken
            } else {
                &mut laps.not_taken
            }
            .add(self.clock.cycles(end - start) as f64);
        }
    }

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
            if line.facts.is_scaled && end - issue > i64::from(line.facts.matrix_turns.max(1)) {
                line.executing[Pipe::Vector as usize] += 1;
                if issue >= self.floor {
                    self.busy.mark(Pipe::Vector, issue, 1);
                }
                issue += 1;
            }
            // The wave goes on once a matrix instruction is issued, while the unit is still at work on it.
            let pipe_end = end.max(issue + i64::from(line.facts.matrix_turns));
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
    fn tie_waits(&mut self, chunk: Chunk<'_>) {
        let (lines, in_flight, before) = (
            &mut *self.lines,
            &mut self.lane.in_flight,
            self.lane.instructions as u32,
        );
        for &(place, gap) in self.notes.memory.drain() {
            let ((executed, line), ordinal) =
                (chunk.get(place.into()), before.wrapping_add(place.into()));
            if lines[line as usize].facts.role == Role::Access {
                let cycle = bounded(executed.time().wrapping_add(executed.stall()));
                in_flight.issue(
                    &lines[line as usize].facts,
                    Moment {
                        cycle,
                        ordinal,
                        line,
                    },
                );
            } else {
                let ([cycle, end], gap) = (span(executed), &mut self.notes.gaps[usize::from(gap)]);
                gap.set_reason(in_flight.wait(
                    Moment {
                        cycle,
                        ordinal,
                        line,
                    },
                    end,
                    gap.reason(),
                    lines,
                ));
            }
        }
    }
}

/// Does what [`Walk::step`] would from `place` on, for as long as there is no branch, barrier or other rarity, and
/// returns the place of that. It calls nothing, so that its state stays in registers.
#[inline(never)]
fn usual_steps<const SHIFT: u32>(
    chunk: &Chunk<'_>,
    mut place: usize,
    lane: &mut Lane,
    lines: &mut [Line],
    busy: &mut Busy,
    notes: &mut Notes,
) -> usize {
    let (ids, visits) = (
        &chunk.lines[..chunk.instructions.len()],
        &mut lane.visits[..lines.len()],
    );
    let (mut progress, mut idle, offset) = (lane.progress, lane.idle, lane.offset);
    let (floor, clock) = (progress.at, Clock { shift: SHIFT });
    while let Some(executed) = chunk.instructions.get(place) {
        let (id, category, at) = (ids[place].index(), executed.category(), progress.at);
        let (line, ready) = (&mut lines[id], executed.time() >> SHIFT);
        let role = line.facts.role;
        // Any earlier time needs no bounding, even with a duration added.
        if executed.time() as u64 >= LAST_CYCLE as u64 / 2 {
            break;
        }
        visits[id] = at.wrapping_add(offset);
        if let Some(pipe) = PIPES[usize::from(category.0)] {
            let issue = ready + (executed.stall() >> SHIFT);
            if matches!(role, Role::Plain | Role::Access)
                && executed.duration() - executed.stall() < 2 << SHIFT
                && issue >= floor
                && busy.try_mark(pipe, issue)
            {
                line.executing[pipe as usize] += 1;
                let step = Step {
                    line: id as u32,
                    ends: [ready, issue, issue + 1],
                    reasons: [idle, Reason::stall(pipe)],
                };
                progress.take(step, &mut line.waited, &mut notes.gaps);
            } else if matches!(role, Role::Plain | Role::Access | Role::Matrix) {
                notes.work.push(place as u8);
                let pipe = if role == Role::Matrix {
                    Pipe::Matrix
                } else {
                    pipe
                };
                let ends = clock.work_from(ready, *executed);
                let step = Step {
                    line: id as u32,
                    ends,
                    reasons: [idle, Reason::stall(pipe)],
                };
                progress.take(step, &mut line.waited, &mut notes.gaps);
            } else {
                break;
            }
            if role == Role::Access {
                notes.memory.push((place as u8, 0));
            }
        } else if category == Category::IMMED
            && (role == Role::Wait || role == Role::Plain && id != 0)
        {
            let end = (executed.time() + executed.duration().max(0)) >> SHIFT;
            let step = Step {
                line: id as u32,
                ends: [ready, end, end],
                reasons: [idle; 2],
            };
            let gap = progress.take(step, &mut line.waited, &mut notes.gaps);
            if role == Role::Wait {
                notes.memory.push((place as u8, gap));
            }
        } else {
            break;
        }
        line.hits += 1;
        (place, idle) = (place + 1, Reason::of(Cause::Dependency));
    }
    (lane.progress, lane.idle) = (progress, idle);
    place
}

/// The cycles in which an instruction that uses no pipe began and ended.
#[inline(always)]
fn span(executed: Executed) -> [i64; 2] {
    let start = bounded(executed.time());
    [start, start + executed.duration().max(0)]
}

impl Clock {
    /// The turns in which an instruction that uses a pipe was ready, issued, and done.
    #[inline(always)]
    pub(super) fn work(self, executed: Executed) -> [i64; 3] {
        self.work_from(self.turn(executed.time()), executed)
    }

    #[inline(always)]
    fn work_from(self, ready: i64, executed: Executed) -> [i64; 3] {
        let issue = ready + (executed.stall() >> self.shift);
        [
            ready,
            issue,
            issue + ((executed.duration() - executed.stall()) >> self.shift).clamp(1, LONGEST_WORK),
        ]
    }
}

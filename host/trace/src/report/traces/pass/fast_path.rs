//! The inner loop of following a wave, for the instructions that most of a trace consists of.
//!
//! It branches on what an instruction is, which repeats with the kernel's loops and so is predicted, and not on its
//! times, which do not. A property test holds its results equal to those of the general way in [`wave`](super::wave).

use super::Clock;
use super::busy::Busy;
use super::facts::{PIPE_OF_CATEGORY, Role};
use super::line::LineState;
use super::reason::Reason;
use super::steps::{ChunkNotes, Step};
use super::wave::{Chunk, WaveState};
use crate::bins::LAST_CYCLE;
use crate::report::model::{Cause, Pipe};
use wavetap_core::sqtt::Category;

/// Follows instructions from `place` on until a branch, a barrier or another rare one, and returns the place of that.
/// It calls nothing, so that its state stays in registers.
#[inline(never)]
pub(super) fn usual_steps<const SHIFT: u32>(
    chunk: &Chunk<'_>,
    mut place: usize,
    state: &mut WaveState,
    lines: &mut [LineState],
    busy: &mut Busy,
    notes: &mut ChunkNotes,
) -> usize {
    let ids = &chunk.lines[..chunk.instructions.len()];
    let visits = &mut state.visits[..lines.len()];
    let mut progress = state.progress;
    let mut idle = state.idle;
    let offset = state.offset;
    let floor = progress.at;
    let clock = Clock { shift: SHIFT };
    while let Some(executed) = chunk.instructions.get(place) {
        let id = ids[place].index();
        let category = executed.category();
        let at = progress.at;
        let line = &mut lines[id];
        let ready = executed.time() >> SHIFT;
        let role = line.facts.role;
        // Any earlier time needs no bounding, even with a duration added.
        if executed.time() as u64 >= LAST_CYCLE as u64 / 2 {
            break;
        }
        visits[id] = at.wrapping_add(offset);
        if let Some(pipe) = PIPE_OF_CATEGORY[usize::from(category.0)] {
            let issue = ready + (executed.stall() >> SHIFT);
            // Work of one issue slot is one bit, which is set at once. Longer work is deferred.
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
        place += 1;
        idle = Reason::of(Cause::Dependency);
    }
    state.progress = progress;
    state.idle = idle;
    place
}

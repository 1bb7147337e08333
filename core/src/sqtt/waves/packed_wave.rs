//! What tokens do to one wave, from gfx10 on.

use super::track::Track;
use crate::sqtt::{Category, Effect, Executed, Limit, Pc, State, Wave};

/// The slot is empty.
const EMPTY: u8 = 1;
/// The wave is in the trap handler, or saved.
const SUSPENDED: u8 = 2;
/// Its last instruction is a barrier that ends with its next token.
const AT_BARRIER: u8 = 4;
/// Its next instruction began a cycle earlier, with the load of its scale.
const SCALED: u8 = 8;
/// It is about to issue a memory instruction again.
const REPLAYING: u8 = 16;
const FINISHED: u8 = 32;
/// It keeps a timeline.
const TIMED: u8 = 64;

const STALL: usize = 0;
const LAST_END: usize = 1;

#[derive(Debug)]
pub(super) struct Slot {
    /// None of the flags above is set for most of a wave's life.
    flags: u8,
    /// When an instruction that issues now began, if that is earlier: first for most, then for a wait. These are the
    /// start of the present stall and the end of the last instruction, or the end of time if there is none.
    began: [i64; 2],
    last_replay: i64,
    pub(super) track: Track,
}

impl Default for Slot {
    fn default() -> Self {
        Self { flags: EMPTY, began: [i64::MAX; 2], last_replay: -1, track: Track::default() }
    }
}

impl Slot {
    /// Follows the start of a wave in [`track`](Self::track), or its delivery.
    pub(super) fn reset(&mut self) {
        self.flags = if self.track.live { 0 } else { EMPTY } | if self.track.keeps_timeline { TIMED } else { 0 };
        (self.began, self.last_replay) = ([i64::MAX; 2], -1);
    }

    /// Whether the wave needs nothing but its instructions added, and a timeline if `TIMELINE`.
    #[inline(always)]
    pub(super) fn is_plain<const TIMELINE: bool>(&self) -> bool {
        self.flags == if TIMELINE { TIMED } else { 0 }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.flags & FINISHED != 0
    }

    fn is_running(&self) -> bool {
        self.flags & (EMPTY | SUSPENDED) == 0
    }

    pub(super) fn suspend(&mut self) {
        self.flags |= SUSPENDED;
    }

    #[inline(always)]
    fn push(&mut self, instruction: Executed) {
        self.track.instructions.push(instruction);
        self.began[LAST_END] = instruction.end();
    }

    /// Follows a change to the last instruction.
    fn refresh(&mut self) {
        self.began[LAST_END] = self.track.instructions.last().map_or(i64::MAX, |last| last.end());
    }

    #[inline(always)]
    fn switch<const TIMELINE: bool>(&mut self, state: State, time: i64) {
        if TIMELINE {
            self.track.switch(state, time);
        } else {
            self.track.since = self.track.since.max(time);
        }
        self.began[STALL] = if state == State::STALL { self.track.since } else { i64::MAX };
    }

    /// Adds an instruction that issued at `time`. A wait began when the one before ended; any other, when it stalled.
    #[inline(always)]
    pub(super) fn execute<const TIMELINE: bool>(&mut self, category: Category, is_wait: bool, cycles: i64, time: i64) {
        // A plain minimum of the two times would compile to a branch that cannot be predicted.
        let began = self.began[usize::from(is_wait)];
        let stall = core::hint::select_unpredictable(began < time, time.wrapping_sub(began), 0);
        let start = time - stall;
        self.push(Executed::new(category, start, stall, stall + cycles));
        if TIMELINE && is_wait {
            self.track.switch(State::WAIT, start);
        }
        self.switch::<TIMELINE>(State::EXEC, time + i64::from(is_wait));
    }

    /// Takes a token that has no code: a plain VALU instruction, or a wait.
    pub(super) fn uncoded(&mut self, category: Category, time: i64) {
        self.leave_barrier(time);
        if self.is_running() {
            self.execute::<true>(category, category == Category::IMMED, 1, time);
        }
    }

    pub(super) fn ready(&mut self, time: i64) {
        self.leave_barrier(time - 1);
        if self.flags & (EMPTY | REPLAYING) == 0 {
            self.stall::<true>(time);
        }
    }

    #[inline(always)]
    pub(super) fn stall<const TIMELINE: bool>(&mut self, time: i64) {
        if time > self.last_replay {
            self.switch::<TIMELINE>(State::STALL, time);
        }
    }

    pub(super) fn new_pc(&mut self, pc: Pc, time: i64) -> Result<(), Limit> {
        self.leave_barrier(time);
        if self.is_running() { self.track.fill_anchor(pc) } else { Ok(()) }
    }

    /// Takes a token with an instruction code.
    pub(super) fn coded(
        &mut self,
        category: Category,
        cycles: i64,
        effect: Effect,
        time: i64,
        barrier_is_open_ended: bool,
    ) -> Result<(), Limit> {
        match effect {
            _ if self.flags & EMPTY != 0 => return Ok(()),
            Effect::Rewind => return self.rewind(),
            Effect::Scale => {
                self.flags |= SCALED;
                return Ok(());
            }
            _ => {}
        }
        let scaled = i64::from(self.flags & SCALED != 0);
        let (time, cycles) = (time - scaled, cycles + scaled);
        self.flags &= !SCALED;
        self.leave_barrier(time);
        match effect {
            Effect::TrapReturn => {
                self.track.anchor(self.track.instructions.len(), Pc::NULL);
                self.flags &= !SUSPENDED;
                self.stretch_context_switch(time);
                return Ok(());
            }
            Effect::Trap => self.interrupt(time),
            _ => {}
        }
        if !self.is_running() {
            return Ok(());
        }
        self.track.wave.end = time;
        match category {
            Category::NONE => {}
            Category::IMMED => {
                self.execute::<true>(category, true, 1, time);
                self.flags |= if barrier_is_open_ended { AT_BARRIER } else { 0 };
            }
            category => {
                if self.flags & REPLAYING != 0 && self.began[STALL] < time {
                    (self.flags, self.last_replay) = (self.flags & !REPLAYING, time);
                }
                self.execute::<true>(category, false, cycles, time);
                if effect == Effect::IndirectJump {
                    self.track.anchor(self.track.instructions.len(), Pc::NULL);
                }
            }
        }
        Ok(())
    }

    /// The wave traps or is saved.
    pub(super) fn interrupt(&mut self, time: i64) {
        self.push(Executed::new(Category::CONTEXT, time, 0, 1));
        self.suspend();
    }

    pub(super) fn stretch_context_switch(&mut self, time: i64) {
        if let Some(last) = self.track.last_context_switch() {
            last.duration = last.duration().max(time + 1 - last.time) as i32;
            self.refresh();
        }
    }

    pub(super) fn end(&mut self, time: i64) {
        self.switch::<true>(State::EMPTY, time);
        self.track.wave.end = time;
        self.track.wave.flags |= Wave::FINISHED;
        self.flags |= FINISHED;
        if self.is_running() && self.began[LAST_END] < time {
            // `s_endpgm` has no token of its own.
            self.push(Executed::new(Category::MESSAGE, self.began[LAST_END], 0, time - self.began[LAST_END]));
        }
    }

    fn leave_barrier(&mut self, time: i64) {
        if self.flags & AT_BARRIER == 0 {
            return;
        }
        self.flags &= !AT_BARRIER;
        let Some(last) = self.track.instructions.last_mut().filter(|last| last.category() == Category::IMMED) else {
            return;
        };
        let arrived = last.end();
        *last = Executed::new(Category::MESSAGE, last.time, last.stall(), (time - last.time).max(0));
        self.track.switch(State::WAIT, arrived);
        self.switch::<true>(State::EXEC, time + 1);
        self.refresh();
    }

    /// Takes back the last memory instruction and the waits after it: it will be issued again.
    fn rewind(&mut self) -> Result<(), Limit> {
        let track = &mut self.track;
        while track.instructions.pop_if(|last| last.category() == Category::IMMED).is_some() {}
        let within = if track.instructions.is_empty() && track.handed_on { Err(Limit::LOOK_BACK) } else { Ok(()) };
        if let Some(&last) = track.instructions.last() {
            let again = last.time - 1;
            let mut start = track.since;
            while let Some(span) = track.timeline.last_mut() {
                start -= span.cycles();
                if start <= again {
                    span.cycles = (again - start) as i32;
                    break;
                }
                track.timeline.pop();
            }
            if track.since > track.wave.begin {
                track.since = again.max(track.wave.begin);
            }
            if matches!(last.category(), Category::VMEM | Category::LDS | Category::SMEM) {
                track.instructions.pop();
                track.wave.end = track.wave.end.max(last.time + last.stall());
            }
        }
        (track.state, self.began[STALL]) = (State::STALL, track.since);
        self.flags |= REPLAYING;
        self.refresh();
        within
    }
}

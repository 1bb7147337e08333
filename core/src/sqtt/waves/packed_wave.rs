//! What tokens do to one wave, from gfx10 on.

use super::track::Track;
use crate::sqtt::{Category, Code, Effect, Executed, Limit, Pc, State, Wave};
use core::hint::select_unpredictable;

type Flags = u16;

/// The slot is empty.
const EMPTY: Flags = 1;
/// The wave is in the trap handler, or saved.
const SUSPENDED: Flags = 2;
/// Its last instruction is a barrier that ends with its next token.
const AT_BARRIER: Flags = 4;
/// Its next instruction began a cycle earlier, with the load of its scale.
const SCALED: Flags = 8;
/// It is about to issue a memory instruction again.
const REPLAYING: Flags = 16;
/// Its last replay is so recent that a `READY` may still belong to it.
const REPLAYED: Flags = 32;
const FINISHED: Flags = 64;

/// The times that a slot remembers. Each is the end of time if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
enum Mark {
    /// The start of the present stall, which is when most instructions begin.
    Stall,
    /// The end of the last instruction, which is when a wait begins.
    LastEnd,
    /// Takes the end of what is no instruction.
    Unused,
}

/// What a token does to a wave, as numbers, so that instructions, waits and stalls need no branch between them.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(super) struct Update {
    /// All bits of a time, unless the wave stalls.
    ends_stall: i64,
    pub(super) cycles: u32,
    pub(super) category: Category,
    /// The flags with which a wave needs nothing more done, and those that it has then.
    expects: Flags,
    leaves: Flags,
    begins: Mark,
    ends: Mark,
    is_instruction: bool,
    is_wait: bool,
    /// It is a plain instruction with a code, and no wait.
    is_scalable: bool,
}

impl Update {
    pub(super) const STALL: Self = Self {
        ends_stall: 0,
        cycles: 0,
        category: Category::NONE,
        expects: 0,
        leaves: 0,
        begins: Mark::Stall,
        ends: Mark::Unused,
        is_instruction: false,
        is_wait: false,
        is_scalable: false,
    };

    #[inline(always)]
    pub(super) fn instruction(category: Category, cycles: u32) -> Self {
        let is_wait = category == Category::IMMED;
        let begins = if is_wait { Mark::LastEnd } else { Mark::Stall };
        let ends = Mark::LastEnd;
        Self {
            ends_stall: i64::MAX,
            cycles,
            category,
            begins,
            ends,
            is_instruction: true,
            is_wait,
            ..Self::STALL
        }
    }

    /// The update of `code`, which takes `cycles`.
    pub(super) fn coded(code: &Code, cycles: u32, barrier_is_open_ended: bool) -> Self {
        let update = Self::instruction(code.category, cycles).with_more(!code.is_plain());
        let leaves = match code.effect {
            Effect::Scale => SCALED,
            _ if update.is_wait && barrier_is_open_ended => AT_BARRIER,
            _ => 0,
        };
        Self {
            leaves,
            is_scalable: code.is_plain() && !update.is_wait,
            ..update
        }
    }

    /// The same, for a token that does more than the update says if `more` is set.
    pub(super) const fn with_more(self, more: bool) -> Self {
        Self {
            expects: if more { Flags::MAX } else { 0 },
            ..self
        }
    }
}

#[derive(Debug)]
#[repr(C)]
pub(super) struct Slot {
    marks: [i64; 3],
    /// None is set for most of a wave's life.
    flags: Flags,
    pub(super) track: Track,
    last_replay: i64,
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            flags: EMPTY,
            marks: [i64::MAX; 3],
            last_replay: -1,
            track: Track::default(),
        }
    }
}

impl Slot {
    /// Follows the start of a wave in [`track`](Self::track), or its delivery.
    pub(super) fn reset(&mut self) {
        self.flags = if self.track.live { REPLAYED } else { EMPTY };
        (self.marks, self.last_replay) = ([i64::MAX; 3], -1);
    }

    /// A slot that takes the updates of tokens that concern no wave.
    pub(super) fn nobody() -> Self {
        let mut slot = Self {
            flags: 0,
            ..Self::default()
        };
        slot.track.instructions.reserve(1);
        slot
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
        self.marks[Mark::LastEnd as usize] = instruction.end();
    }

    /// Follows a change to the last instruction.
    fn refresh(&mut self) {
        self.marks[Mark::LastEnd as usize] = self
            .track
            .instructions
            .last()
            .map_or(i64::MAX, |last| last.end());
    }

    fn switch(&mut self, state: State, time: i64) {
        self.track.switch(state, time);
        self.marks[Mark::Stall as usize] = i64::MAX;
    }

    /// Takes `update` at `time`, if that is all that the token needs, and says whether it did.
    #[inline(always)]
    pub(super) fn try_update<const TIMELINE: bool>(
        &mut self,
        update: &Update,
        time: i64,
        barriers_are_open: bool,
    ) -> bool {
        if self.flags != update.expects {
            if !barriers_are_open
                || self.flags != update.expects | AT_BARRIER
                || !self.track.has_room()
            {
                return self.try_scaled::<TIMELINE>(update, time);
            }
            self.leave_barrier(time - i64::from(!update.is_instruction));
        }
        if !self.track.has_room() {
            return false;
        }
        self.update::<TIMELINE>(update, time);
        if barriers_are_open {
            self.flags = update.leaves;
        }
        true
    }

    /// The same for the two tokens of a scaled matrix instruction.
    #[cold]
    #[inline(never)]
    fn try_scaled<const TIMELINE: bool>(&mut self, update: &Update, time: i64) -> bool {
        match self.flags {
            0 if update.leaves == SCALED => self.flags = SCALED,
            SCALED if update.is_scalable => {
                self.flags = 0;
                self.update::<TIMELINE>(
                    &Update {
                        cycles: update.cycles + 1,
                        ..*update
                    },
                    time - 1,
                );
            }
            _ => return false,
        }
        true
    }

    /// A wait began when the instruction before it ended; any other instruction, when it stalled.
    #[inline(always)]
    fn update<const TIMELINE: bool>(&mut self, update: &Update, time: i64) {
        // A plain minimum or maximum of these times would compile to a branch that cannot be predicted.
        let (began, track) = (self.marks[update.begins as usize], &mut self.track);
        let stall = select_unpredictable(began < time, time.wrapping_sub(began), 0);
        let start = time - stall;
        let executed = Executed::new(
            update.category,
            start,
            stall,
            stall + i64::from(update.cycles),
        );
        let kept = track.instructions.len() + usize::from(update.is_instruction);
        track.instructions.push(executed);
        track.instructions.truncate(kept);
        let next = time + i64::from(update.is_wait);
        if TIMELINE {
            if update.is_wait {
                track.switch(State::WAIT, start);
            }
            track.switch(
                if update.is_instruction {
                    State::EXEC
                } else {
                    State::STALL
                },
                next,
            );
        } else {
            track.since = select_unpredictable(track.since < next, next, track.since);
        }
        self.marks[Mark::Stall as usize] = track.since | update.ends_stall;
        self.marks[update.ends as usize] = executed.end();
    }

    fn execute(&mut self, category: Category, cycles: u32, time: i64) {
        self.update::<true>(&Update::instruction(category, cycles), time);
    }

    /// Ends what lasts until the wave's next token, which is at `time`.
    fn reach(&mut self, time: i64) {
        if time > self.last_replay + 1 {
            self.flags &= !REPLAYED;
        }
        self.leave_barrier(time);
    }

    /// Takes a token that has no code: a plain VALU instruction, or a wait.
    pub(super) fn uncoded(&mut self, category: Category, time: i64) {
        self.reach(time);
        if self.is_running() {
            self.execute(category, 1, time);
        }
    }

    pub(super) fn ready(&mut self, time: i64) {
        self.reach(time - 1);
        if self.flags & (EMPTY | REPLAYING) == 0 && time > self.last_replay {
            self.update::<true>(&Update::STALL, time);
        }
    }

    pub(super) fn new_pc(&mut self, pc: Pc, time: i64) -> Result<(), Limit> {
        self.leave_barrier(time);
        if self.is_running() {
            self.track.fill_anchor(pc)
        } else {
            Ok(())
        }
    }

    /// Takes a token with an instruction code.
    pub(super) fn coded(
        &mut self,
        category: Category,
        cycles: u32,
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
        let scaled = self.flags & SCALED != 0;
        let (time, cycles) = (time - i64::from(scaled), cycles + u32::from(scaled));
        self.flags &= !SCALED;
        self.reach(time);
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
                self.execute(category, 1, time);
                self.flags |= if barrier_is_open_ended { AT_BARRIER } else { 0 };
            }
            category => {
                if self.flags & REPLAYING != 0 && self.marks[Mark::Stall as usize] < time {
                    (self.flags, self.last_replay) = (self.flags & !REPLAYING | REPLAYED, time);
                }
                self.execute(category, cycles, time);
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
        self.switch(State::EMPTY, time);
        self.track.wave.end = time;
        self.track.wave.flags |= Wave::FINISHED;
        self.flags |= FINISHED;
        if self.is_running() && self.marks[Mark::LastEnd as usize] < time {
            // `s_endpgm` has no token of its own.
            self.push(Executed::new(
                Category::MESSAGE,
                self.marks[Mark::LastEnd as usize],
                0,
                time - self.marks[Mark::LastEnd as usize],
            ));
        }
    }

    #[inline(always)]
    fn leave_barrier(&mut self, time: i64) {
        if self.flags & AT_BARRIER == 0 {
            return;
        }
        self.flags &= !AT_BARRIER;
        let Some(last) = self
            .track
            .instructions
            .last_mut()
            .filter(|last| last.category() == Category::IMMED)
        else {
            return;
        };
        let arrived = last.end();
        *last = Executed::new(
            Category::MESSAGE,
            last.time,
            last.stall(),
            (time - last.time).max(0),
        );
        self.track.switch(State::WAIT, arrived);
        self.switch(State::EXEC, time + 1);
        self.refresh();
    }

    /// Takes back the last memory instruction and the waits after it: it will be issued again.
    fn rewind(&mut self) -> Result<(), Limit> {
        let track = &mut self.track;
        while track
            .instructions
            .pop_if(|last| last.category() == Category::IMMED)
            .is_some()
        {}
        let within = if track.instructions.is_empty() && track.handed_on {
            Err(Limit::LOOK_BACK)
        } else {
            Ok(())
        };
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
            if matches!(
                last.category(),
                Category::VMEM | Category::LDS | Category::SMEM
            ) {
                track.instructions.pop();
                track.wave.end = track.wave.end.max(last.time + last.stall());
            }
        }
        (track.state, self.marks[Mark::Stall as usize]) = (State::STALL, track.since);
        self.flags |= REPLAYING;
        self.refresh();
        within
    }
}

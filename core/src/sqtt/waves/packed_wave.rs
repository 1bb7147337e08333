//! What tokens do to one wave, from gfx10 on.
//!
//! AMD has these rules in `gfx10/gfx10wave.cpp`, whose functions the comments name, and MI400's in `gfx10/rdna_sqtt.cpp`
//! and `mi400/`.

use super::track::Track;
use crate::sqtt::wave::WaveFlags;
use crate::sqtt::{Category, Code, Effect, Executed, Limit, Pc, Snapshot, State};
use core::hint::select_unpredictable;

flags! {
    /// The unusual states of a slot. None is set for most of a wave's life.
    Flags: u16 {
        /// The slot is empty.
        EMPTY = 0,
        /// The wave is in the trap handler, or saved.
        SUSPENDED = 1,
        /// Its last instruction is a barrier that ends with its next token.
        AT_BARRIER = 2,
        /// Its next instruction began a cycle earlier, with the load of its scale.
        SCALED = 3,
        /// It is about to issue a memory instruction again.
        REPLAYING = 4,
        /// Its last replay is so recent that a `READY` may still belong to it.
        REPLAYED = 5,
        /// It has ended, and is held for tokens that come late.
        FINISHED = 6,
        /// No slot has this, so an update that expects it never takes the fast path.
        SLOW_PATH = 7,
    }
}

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
        expects: Flags::empty(),
        leaves: Flags::empty(),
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
        let update = Self::instruction(code.category, cycles).with_slow_path(!code.is_plain());
        let leaves = match code.effect {
            Effect::Scale => Flags::SCALED,
            _ if update.is_wait && barrier_is_open_ended => Flags::AT_BARRIER,
            _ => Flags::empty(),
        };
        Self {
            leaves,
            is_scalable: code.is_plain() && !update.is_wait,
            ..update
        }
    }

    /// This update, left to the slow path if `more` is set: its token does more than the update says.
    pub(super) const fn with_slow_path(self, more: bool) -> Self {
        Self {
            expects: if more {
                Flags::SLOW_PATH
            } else {
                Flags::empty()
            },
            ..self
        }
    }
}

/// A wave slot of the traced SIMD.
#[derive(Debug)]
#[repr(C)]
pub(super) struct Slot {
    /// A time for each [`Mark`].
    marks: [i64; 3],
    flags: Flags,
    pub(super) track: Track,
    /// When a replayed instruction last issued.
    last_replay: i64,
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            flags: Flags::EMPTY,
            marks: [i64::MAX; 3],
            last_replay: -1,
            track: Track::default(),
        }
    }
}

impl Slot {
    /// Clears the state, after a wave started in [`track`](Self::track) or was handed on.
    pub(super) fn reset(&mut self) {
        self.flags = if self.track.live {
            Flags::REPLAYED
        } else {
            Flags::EMPTY
        };
        self.marks = [i64::MAX; 3];
        self.last_replay = -1;
    }

    /// A slot that takes the updates of tokens that concern no wave.
    pub(super) fn dummy() -> Self {
        let mut slot = Self {
            flags: Flags::empty(),
            ..Self::default()
        };
        slot.track.instructions.reserve(1);
        slot
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            marks: [stall, last_end, _unused],
            flags,
            track,
            last_replay,
        } = self;
        if track.snapshot(out) {
            out.add((stall, last_end, flags, last_replay));
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.flags.has(Flags::FINISHED)
    }

    fn is_running(&self) -> bool {
        !self.flags.has(Flags::EMPTY | Flags::SUSPENDED)
    }

    pub(super) fn suspend(&mut self) {
        self.flags |= Flags::SUSPENDED;
    }

    #[inline(always)]
    fn push(&mut self, instruction: Executed) {
        self.track.instructions.push(instruction);
        self.marks[Mark::LastEnd as usize] = instruction.end();
    }

    /// Updates the mark of the last instruction's end, after a change to that instruction.
    fn mark_last_end(&mut self) {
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
            // Leaving a barrier is common enough on gfx10 and gfx11 to stay on the fast path.
            let only_leaves_barrier =
                barriers_are_open && self.flags == update.expects | Flags::AT_BARRIER;
            if !only_leaves_barrier || !self.track.has_room() {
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

    /// Does what `try_update` does for the two tokens of a scaled matrix instruction. [`coded`](Self::coded) has the rule.
    #[cold]
    #[inline(never)]
    fn try_scaled<const TIMELINE: bool>(&mut self, update: &Update, time: i64) -> bool {
        if self.flags.is_empty() && update.leaves == Flags::SCALED {
            self.flags = Flags::SCALED;
            return true;
        }
        if self.flags == Flags::SCALED && update.is_scalable {
            self.flags = Flags::empty();
            let longer = Update {
                cycles: update.cycles + 1,
                ..*update
            };
            self.update::<TIMELINE>(&longer, time - 1);
            return true;
        }
        false
    }

    /// Adds an instruction or a stall.
    ///
    /// Hardware: an instruction's token comes when it issues, after a `READY` if it stalled first (`apply_inst`). A
    /// wait's token comes when it is over, so it began when the instruction before it ended (`apply_immediate`).
    #[inline(always)]
    fn update<const TIMELINE: bool>(&mut self, update: &Update, time: i64) {
        let began = self.marks[update.begins as usize];
        let track = &mut self.track;
        // A plain minimum or maximum of these times would compile to a branch that cannot be predicted.
        let stall = select_unpredictable(began < time, time.wrapping_sub(began), 0);
        let start = time - stall;
        let executed = Executed::new(
            update.category,
            start,
            stall,
            stall + i64::from(update.cycles),
        );
        // A stall is pushed too and dropped again, which is faster than a branch.
        let kept = track.instructions.len() + usize::from(update.is_instruction);
        track.instructions.push(executed);
        track.instructions.truncate(kept);
        let next = time + i64::from(update.is_wait);
        if TIMELINE {
            if update.is_wait {
                track.switch(State::WAIT, start);
            }
            let state = if update.is_instruction {
                State::EXEC
            } else {
                State::STALL
            };
            track.switch(state, next);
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
    fn advance_to(&mut self, time: i64) {
        if time > self.last_replay + 1 {
            self.flags.remove(Flags::REPLAYED);
        }
        self.leave_barrier(time);
    }

    /// Takes a token that has no code: a plain VALU instruction, or a wait.
    pub(super) fn uncoded(&mut self, category: Category, time: i64) {
        self.advance_to(time);
        if self.is_running() {
            self.execute(category, 1, time);
        }
    }

    /// Takes a `READY` token: the wave has an instruction to issue, and stalls until it does (`apply_wave_rdy`).
    pub(super) fn ready(&mut self, time: i64) {
        self.advance_to(time - 1);
        // Hardware: the `READY` of a replay belongs to the stall that `rewind` began.
        // AMD quirk: a suspended wave stalls too.
        if !self.flags.has(Flags::EMPTY | Flags::REPLAYING) && time > self.last_replay {
            self.update::<true>(&Update::STALL, time);
        }
    }

    /// Takes the address that an indirect jump went to. Those of the trap handler are ignored (`new_pc`).
    pub(super) fn new_pc(&mut self, pc: Pc, time: i64) -> Result<(), Limit> {
        self.leave_barrier(time);
        if self.is_running() {
            self.track.fill_anchor(pc)
        } else {
            Ok(())
        }
    }

    /// Takes a token with an instruction code (`apply_inst`).
    pub(super) fn coded(
        &mut self,
        category: Category,
        cycles: u32,
        effect: Effect,
        time: i64,
        barrier_is_open_ended: bool,
    ) -> Result<(), Limit> {
        // Hardware: the wave started before the trace. AMD quirk: its instructions are dropped, though gfx9's are kept.
        if self.flags.has(Flags::EMPTY) {
            return Ok(());
        }
        if effect == Effect::Rewind {
            return self.rewind();
        }
        // Hardware: MI400 loads a matrix instruction's scale under a token of its own.
        if effect == Effect::Scale {
            self.flags |= Flags::SCALED;
            return Ok(());
        }
        // AMD quirk: the load counts as one cycle at the start of the next instruction.
        let scaled = self.flags.has(Flags::SCALED);
        let time = time - i64::from(scaled);
        let cycles = cycles + u32::from(scaled);
        self.flags.remove(Flags::SCALED);
        self.advance_to(time);

        // Hardware: the trap handler returns to an address that a `NEW_PC` gives. Nothing else resumes a wave.
        if effect == Effect::TrapReturn {
            self.track.anchor(self.track.instructions.len(), Pc::NULL);
            self.flags.remove(Flags::SUSPENDED);
            self.stretch_context_switch(time);
            return Ok(());
        }
        if effect == Effect::Trap {
            self.interrupt(time);
        }
        // Hardware: the trap handler's instructions are traced too. They are not the kernel's.
        if !self.is_running() {
            return Ok(());
        }
        // AMD quirk: an unfinished wave's end moves only with tokens that have a code.
        self.track.wave.end = time;
        match category {
            // AMD quirk: exports, and codes that it does not know, are no instructions.
            Category::NONE => {}
            // Hardware: the only wait with a code is a barrier. Up to gfx11 its token comes when the wave arrives.
            Category::IMMED => {
                self.execute(category, 1, time);
                if barrier_is_open_ended {
                    self.flags |= Flags::AT_BARRIER;
                }
            }
            category => {
                // Hardware: a replay is over when the stalled instruction issues again.
                if self.flags.has(Flags::REPLAYING) && self.marks[Mark::Stall as usize] < time {
                    self.flags.remove(Flags::REPLAYING);
                    self.flags |= Flags::REPLAYED;
                    self.last_replay = time;
                }
                self.execute(category, cycles, time);
                // Hardware: the target follows in a `NEW_PC`.
                if effect == Effect::IndirectJump {
                    self.track.anchor(self.track.instructions.len(), Pc::NULL);
                }
            }
        }
        Ok(())
    }

    /// Suspends a wave that traps or is saved. One instruction stands for all its time away.
    pub(super) fn interrupt(&mut self, time: i64) {
        self.push(Executed::new(Category::CONTEXT, time, 0, 1));
        self.suspend();
    }

    /// Makes the last instruction last through `time`, if it is a context switch.
    pub(super) fn stretch_context_switch(&mut self, time: i64) {
        if let Some(last) = self.track.last_context_switch() {
            last.duration = last.duration().max(time + 1 - last.time) as i32;
            self.mark_last_end();
        }
    }

    /// Ends the wave (`complete_wave`). AMD quirk: a barrier that is still open stays as it is.
    pub(super) fn end(&mut self, time: i64) {
        self.switch(State::EMPTY, time);
        self.track.wave.end = time;
        self.track.wave.flags |= WaveFlags::FINISHED;
        self.flags |= Flags::FINISHED;
        // Hardware: `s_endpgm` has no token of its own. AMD quirk: it gets the time that is left, and is absent if none is.
        let last_end = self.marks[Mark::LastEnd as usize];
        if self.is_running() && last_end < time {
            self.push(Executed::new(
                Category::MESSAGE,
                last_end,
                0,
                time - last_end,
            ));
        }
    }

    /// Ends an open barrier at `time` (`update_barrier_gfx11`).
    ///
    /// Hardware: no token says when the wave leaves, so its next token does. AMD quirk: the barrier becomes a message.
    #[inline(always)]
    fn leave_barrier(&mut self, time: i64) {
        if !self.flags.has(Flags::AT_BARRIER) {
            return;
        }
        self.flags.remove(Flags::AT_BARRIER);
        let Some(last) = self.track.instructions.last_mut() else {
            return;
        };
        if last.category() != Category::IMMED {
            return;
        }
        let arrived = last.end();
        *last = Executed::new(
            Category::MESSAGE,
            last.time,
            last.stall(),
            (time - last.time).max(0),
        );
        self.track.switch(State::WAIT, arrived);
        self.switch(State::EXEC, time + 1);
        self.mark_last_end();
    }

    /// Takes back the last memory instruction and the waits after it.
    ///
    /// Hardware: MI400 can replay a memory instruction, and then reports it and those waits again.
    fn rewind(&mut self) -> Result<(), Limit> {
        let track = &mut self.track;
        while track
            .instructions
            .pop_if(|last| last.category() == Category::IMMED)
            .is_some()
        {}
        // Unlike AMD: what was handed on cannot be taken back, and the summary says so.
        let within = if track.instructions.is_empty() && track.handed_on {
            Err(Limit::LOOK_BACK)
        } else {
            Ok(())
        };
        if let Some(&last) = track.instructions.last() {
            // AMD quirk: the timeline is cut back to the cycle before the last instruction, even one that stays.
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
        track.state = State::STALL;
        self.marks[Mark::Stall as usize] = track.since;
        self.flags |= Flags::REPLAYING;
        self.mark_last_end();
        within
    }
}

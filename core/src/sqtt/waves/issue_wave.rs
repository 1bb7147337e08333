//! What tokens do to one wave on gfx9, where an instruction issues in one token and gets its type from a later one.

use super::track::Track;
use crate::sqtt::{Category, Code, Effect, Executed, Limit, Pc, Span, State, Wave};

/// A SIMD gets a turn to issue every four cycles.
pub(super) const TURN: i64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Empty,
    Running,
    /// It was asked to save its context.
    Requested,
    Saved,
    /// It is on its way back from the trap handler.
    Returning,
}

/// A queue that drops its oldest entry when it is full. Real waves have two entries at most.
#[derive(Debug)]
struct Ring<T, const N: usize> {
    head: usize,
    tail: usize,
    entries: [T; N],
}

impl<T: Copy + Default, const N: usize> Default for Ring<T, N> {
    fn default() -> Self {
        Self { head: 0, tail: 0, entries: [T::default(); N] }
    }
}

impl<T: Copy, const N: usize> Ring<T, N> {
    #[inline(always)]
    fn push(&mut self, entry: T) {
        self.entries[self.tail % N] = entry;
        self.tail += 1;
    }

    /// Whether entries were dropped since the last call.
    #[inline(always)]
    fn overflowed(&mut self) -> bool {
        let overflowed = self.tail - self.head > N;
        if overflowed {
            self.head = self.tail - N;
        }
        overflowed
    }

    #[inline(always)]
    fn pop_if(&mut self, wanted: impl FnOnce(T) -> bool) -> Option<T> {
        let front = self.entries[self.head % N];
        let pops = (self.head != self.tail) & wanted(front);
        self.head += usize::from(pops);
        pops.then_some(front)
    }
}

/// The codes below this one can be replayed.
const REPLAYABLE: usize = 17;

#[derive(Debug, Default)]
pub(super) struct Slot {
    pub(super) mode: Mode,
    /// How many instructions were handed on. Stored indices count them too.
    pub(super) base: usize,
    pub(super) track: Track,
    /// The instructions that wait for their type.
    pending: Ring<usize, 16>,
    stalls: Ring<i64, 16>,
    /// For each code, one more than the index of the latest instruction that had it.
    recent: [usize; REPLAYABLE + 1],
}

/// Why a token could not be applied.
pub(super) enum Unapplied {
    Passed(Limit),
    NoSuchInstruction,
}

/// Makes `instruction` end by `time`, but keeps one turn of it.
#[inline(always)]
fn trim(instruction: &mut Executed, time: i64) {
    if instruction.end() > time {
        let duration = (time - instruction.time).max(TURN) as i32 as i64;
        *instruction =
            Executed::new(instruction.category(), instruction.time, instruction.stall().min(duration), duration);
    }
}

impl Slot {
    /// Follows the start of a wave in [`track`](Self::track).
    pub(super) fn reset(&mut self) {
        (self.mode, self.base, self.recent) = (Mode::Running, 0, Default::default());
        (self.pending.head, self.stalls.head) = (self.pending.tail, self.stalls.tail);
    }

    #[inline(always)]
    fn switch(&mut self, state: State, time: i64) {
        if self.track.keeps_timeline {
            self.track.switch(state, time);
        }
    }

    #[inline(always)]
    pub(super) fn stall(&mut self, time: i64) {
        self.switch(State::STALL, time);
        self.stalls.push(time);
    }

    #[inline(always)]
    pub(super) fn issue(&mut self, time: i64) {
        self.switch(State::EXEC, time);
        self.pending.push(self.base + self.track.instructions.len());
        self.track.instructions.push(Executed::new(Category::PENDING, time, 0, 0));
    }

    #[inline]
    pub(super) fn immediate(&mut self, time: i64) {
        let mut start = time;
        if let Some(last) = self.track.instructions.last_mut().filter(|last| last.category() != Category::PENDING) {
            trim(last, time);
            start = last.end().min(time);
        }
        let cycles = time - start + TURN;
        self.track.instructions.push(Executed::new(Category::IMMED, start, cycles, cycles));
        if self.track.keeps_timeline {
            self.track.switch(State::EXEC, start);
            self.track.timeline.push(Span::new(State::WAIT, cycles));
            self.track.since = time + TURN;
        }
    }

    /// Gives the oldest pending instruction its type.
    ///
    /// `phase` follows the arbiter's rotation over the SIMDs, which delays this token by a varying number of turns.
    #[inline(always)]
    pub(super) fn name(
        &mut self,
        number: usize,
        code: Code,
        time: i64,
        simd: u32,
        phase: &mut u32,
    ) -> Result<(), Unapplied> {
        if self.mode != Mode::Running {
            if self.mode == Mode::Returning && code.effect == Effect::IndirectJump {
                self.resume(time);
            }
            return Ok(());
        }
        if self.pending.overflowed() {
            return Err(Unapplied::Passed(Limit::LOOK_BACK));
        }
        let Some(stored) = self.pending.pop_if(|_| true) else { return Ok(()) };
        let index = stored.checked_sub(self.base).ok_or(Unapplied::Passed(Limit::LOOK_BACK))?;
        let list = &mut self.track.instructions[..];
        let issued = *list.get(index).ok_or(Unapplied::NoSuchInstruction)?;
        if let [.., last_but_one, _] = list {
            *phase = phase.wrapping_add(u32::from(issued.time < last_but_one.end()));
        }
        let previous_end = list.get_mut(index.wrapping_sub(1)).map_or(0, |previous| {
            trim(previous, issued.time);
            previous.end()
        });
        self.recent[number.min(REPLAYABLE)] = stored + 1;
        if code.category == Category::NONE {
            return self.discard(index, code.effect, time);
        }

        let trailing_turns = (phase.wrapping_add(simd) % 4 + u32::from(code.cycles)) / 4;
        let duration = TURN + (time - issued.time - TURN * i64::from(trailing_turns)).max(0);
        let mut named = Executed::new(code.category, issued.time, issued.stall(), duration);
        self.stalls.overflowed();
        if let Some(mut stalled) = self.stalls.pop_if(|stall| stall < issued.time) {
            while let Some(later) = self.stalls.pop_if(|stall| stall < issued.time) {
                stalled = later;
            }
            let start = stalled.max(previous_end);
            named = Executed::new(code.category, start, (issued.time - start).max(0), (named.end() - start).max(TURN));
        }
        list[index] = named;
        if code.effect != Effect::None {
            self.leave_program(index, code.effect);
        }
        Ok(())
    }

    #[cold]
    fn leave_program(&mut self, index: usize, effect: Effect) {
        if effect == Effect::IndirectJump {
            self.track.anchor(index + 1, Pc::NULL);
        } else if effect == Effect::Trap {
            self.mode = Mode::Returning;
            self.track.wave.flags |= Wave::TRAPPED;
            let last = self.track.instructions.len() as u64 - 1;
            for anchor in self.track.anchors.iter_mut().rev().take_while(|anchor| anchor.index >= last) {
                anchor.index += u64::from(anchor.index == last);
            }
        }
    }

    #[cold]
    fn resume(&mut self, time: i64) {
        self.track.anchor(self.track.instructions.len(), Pc::NULL);
        self.mode = Mode::Running;
        if let Some(last) = self.track.last_context_switch() {
            last.duration = (time + TURN - last.time) as i32;
        }
    }

    /// Removes an issue that was no instruction of its own. A replay lengthens the instruction that it repeats.
    ///
    /// As in AMD's decoder, the other stored indices stay as they are.
    #[cold]
    fn discard(&mut self, index: usize, effect: Effect, time: i64) -> Result<(), Unapplied> {
        self.track.instructions.remove(index);
        let Effect::ReplayOf(original) = effect else { return Ok(()) };
        let after = core::mem::take(&mut self.recent[usize::from(original).min(REPLAYABLE)]);
        if after == 0 || after >= self.base + index {
            return Ok(());
        }
        let repeated = (after - 1).checked_sub(self.base).ok_or(Unapplied::Passed(Limit::LOOK_BACK))?;
        let repeated = &mut self.track.instructions[repeated];
        let longer = (time + TURN - repeated.end()).max(0);
        *repeated =
            Executed::new(repeated.category(), repeated.time, repeated.stall() + longer, repeated.duration() + longer);
        Ok(())
    }

    /// The wave is saved or restored.
    pub(super) fn switch_context(&mut self, time: i64) {
        if self.mode == Mode::Requested {
            self.mode = Mode::Saved;
            self.track.wave.flags |= Wave::TRAPPED;
            self.track.wave.contexts = self.track.wave.contexts.saturating_add(1);
            self.track.instructions.push(Executed::new(Category::CONTEXT, time, 0, TURN));
        } else if self.mode == Mode::Saved {
            self.mode = Mode::Returning;
        }
    }

    pub(super) fn end(&mut self, time: i64) {
        let (track, end) = (&mut self.track, time + TURN);
        if !track.instructions.is_empty() && !track.timeline.is_empty() && end > track.since {
            track.timeline.push(Span::new(track.state, end - track.since));
        }
        track.wave.end = end;
        track.wave.flags |= Wave::FINISHED;
        self.mode = Mode::Empty;
    }
}

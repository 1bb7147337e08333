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
    /// Tokens can name the slot, but the hardware does not have it.
    Absent,
}

/// The room in a wave's queues.
const QUEUE: u32 = 16;

/// A queue that overwrites its oldest entry when it is full.
#[derive(Debug, Default)]
struct Ring<T> {
    head: u32,
    tail: u32,
    entries: [T; QUEUE as usize],
}

impl<T: Copy> Ring<T> {
    #[inline(always)]
    fn push(&mut self, entry: T) {
        self.entries[(self.tail % QUEUE) as usize] = entry;
        self.tail = self.tail.wrapping_add(1);
    }

    /// Counts the entries that were overwritten too.
    #[inline(always)]
    fn len(&self) -> u32 {
        self.tail.wrapping_sub(self.head)
    }

    /// The oldest entry, if the length is 1 to `QUEUE`.
    #[inline(always)]
    fn front(&self) -> T {
        self.entries[(self.head % QUEUE) as usize]
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.head = self.head.wrapping_add(1);
    }

    fn keep_latest(&mut self, most: u32) {
        self.head = self.tail.wrapping_sub(self.len().min(most));
    }
}

impl Ring<i64> {
    /// Takes the entries at the front that are before `time`, and returns the last of them.
    fn take_before(&mut self, time: i64) -> Option<i64> {
        self.keep_latest(QUEUE);
        let mut taken = None;
        while self.len() > 0 && self.front() < time {
            taken = Some(self.front());
            self.advance();
        }
        taken
    }
}

/// The times of a wave's latest stalls or issues, oldest first. A real wave is two instructions ahead of the tokens
/// that name them at most, so nearly all are named from here and never reach a [`Ring`].
#[derive(Debug, Default)]
struct Inbox {
    len: usize,
    times: [i64; 2],
}

impl Inbox {
    #[inline(always)]
    fn pop(&mut self) -> i64 {
        self.len -= 1;
        let [first, second] = self.times;
        self.times[0] = second;
        first
    }

    /// As [`Ring::take_before`].
    #[inline(always)]
    fn take_before(&mut self, time: i64) -> Option<i64> {
        let first = (self.len > 0 && self.times[0] < time).then(|| self.pop())?;
        if self.len > 0 && self.times[0] < time {
            Some(self.pop_again())
        } else {
            Some(first)
        }
    }

    /// A call keeps this rare case a branch. Inlined, it becomes selects that every stall pays for.
    #[cold]
    #[inline(never)]
    fn pop_again(&mut self) -> i64 {
        self.pop()
    }

    fn drain(&mut self) -> impl Iterator<Item = i64> + use<> {
        self.times.into_iter().take(core::mem::take(&mut self.len))
    }
}

const STALLS: usize = 0;
const ISSUES: usize = 1;

/// An instruction code has five bits.
const CODES: usize = 32;

#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Slot {
    /// What is not yet in the queues and the track. [`Slot::settled`] moves it there.
    inboxes: [Inbox; 2],
    /// The wave runs, its queues are empty, and its last instruction ends at `last_end`.
    plain: bool,
    last_end: i64,
    pub(super) mode: Mode,
    pub(super) track: Track,
    /// The indices of the instructions that wait for their type. One that was handed on is negative.
    pending: Ring<i32>,
    stalls: Ring<i64>,
    /// For each code, the index of the latest instruction that had it.
    recent: [i32; CODES],
}

/// In place of an index in `recent`.
const NEVER: i32 = i32::MIN;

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
        *instruction = Executed::new(
            instruction.category(),
            instruction.time,
            instruction.stall().min(duration),
            duration,
        );
    }
}

/// The token that gives an instruction its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Naming {
    pub(super) number: usize,
    pub(super) code: &'static Code,
    pub(super) time: i64,
    pub(super) simd: u32,
}

impl Naming {
    /// The instruction that issued at `issued`, perhaps after it had `stalled`.
    ///
    /// `phase` follows the arbiter's rotation over the SIMDs, which delays this token by a varying number of turns.
    #[inline(always)]
    fn apply(self, issued: i64, previous_end: i64, stalled: Option<i64>, phase: u32) -> Executed {
        let trailing_turns = (phase.wrapping_add(self.simd) % 4 + u32::from(self.code.cycles)) / 4;
        let end = TURN + issued.max(self.time - TURN * i64::from(trailing_turns));
        let Some(stalled) = stalled else {
            return Executed::new(self.code.category, issued, 0, end - issued);
        };
        let start = stalled.max(previous_end);
        Executed::new(
            self.code.category,
            start,
            (issued - start).max(0),
            (end - start).max(TURN),
        )
    }
}

impl Slot {
    /// Follows the start of a wave in [`track`](Self::track).
    pub(super) fn reset(&mut self) {
        (self.mode, self.recent) = (Mode::Running, [NEVER; CODES]);
        self.pending.keep_latest(0);
        self.stalls.keep_latest(0);
    }

    /// Follows the handing on of the first `count` instructions.
    pub(super) fn rebase(&mut self, count: usize) {
        for index in self
            .pending
            .entries
            .iter_mut()
            .chain(&mut self.recent)
            .filter(|index| **index != NEVER)
        {
            *index = index.saturating_sub(count as i32).max(-1);
        }
    }

    /// Takes a stall or, if `issued`, an issue.
    #[inline(always)]
    pub(super) fn receive<const TIMELINE: bool>(&mut self, issued: bool, time: i64) {
        if TIMELINE && self.mode == Mode::Running {
            self.track
                .switch(if issued { State::EXEC } else { State::STALL }, time);
        }
        let inbox = &mut self.inboxes[usize::from(issued)];
        match inbox.times.get_mut(inbox.len) {
            Some(entry) => (*entry, inbox.len) = (time, inbox.len + 1),
            None => self.overflow(issued, time),
        }
    }

    #[cold]
    #[inline(never)]
    fn overflow(&mut self, issued: bool, time: i64) {
        self.settled(|slot| {
            slot.inboxes[usize::from(issued)] = Inbox {
                len: 1,
                times: [time; 2],
            }
        });
    }

    /// Empties the inboxes and then acts. All but [`receive`](Self::receive) and [`name_plain`](Self::name_plain)
    /// must change the wave through this.
    #[inline]
    pub(super) fn settled<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        if self.inboxes[STALLS].len | self.inboxes[ISSUES].len != 0 {
            self.settle();
        }
        let result = act(self);
        let last = self.track.instructions.last();
        self.plain = self.mode == Mode::Running
            && self.pending.len() | self.stalls.len() == 0
            && last.is_some();
        self.last_end = last.map_or(0, |last| last.end());
        result
    }

    fn settle(&mut self) {
        let (stalls, issues) = (self.inboxes[STALLS].drain(), self.inboxes[ISSUES].drain());
        if self.mode == Mode::Running {
            stalls.for_each(|time| self.stalls.push(time));
            for time in issues {
                self.pending.push(self.track.instructions.len() as i32);
                self.track
                    .instructions
                    .push(Executed::new(Category::PENDING, time, 0, 0));
            }
        }
    }

    #[inline]
    pub(super) fn immediate(&mut self, time: i64) {
        if self.mode != Mode::Running {
            return;
        }
        let mut start = time;
        if let Some(last) = self
            .track
            .instructions
            .last_mut()
            .filter(|last| last.category() != Category::PENDING)
        {
            trim(last, time);
            start = last.end().min(time);
        }
        let cycles = time - start + TURN;
        self.track
            .instructions
            .push(Executed::new(Category::IMMED, start, cycles, cycles));
        if self.track.keeps_timeline {
            self.track.switch(State::EXEC, start);
            self.track.timeline.push(Span::new(State::WAIT, cycles));
            self.track.since = time + TURN;
        }
    }

    /// Gives the oldest pending instruction its type, if nothing about it is unusual, and says whether it did.
    #[inline(always)]
    pub(super) fn name_plain(&mut self, naming: Naming, phase: &mut u32) -> bool {
        if !self.plain || !naming.code.is_plain() || self.inboxes[ISSUES].len == 0 {
            return false;
        }
        let issued = self.inboxes[ISSUES].pop();
        if self.last_end > issued {
            self.overlap(issued, phase);
        }
        let stalls = &mut self.inboxes[STALLS];
        let named = if stalls.len == 0 {
            naming.apply(issued, 0, None, *phase)
        } else {
            naming.apply(issued, self.last_end, stalls.take_before(issued), *phase)
        };
        self.last_end = named.end();
        self.recent[naming.number % CODES] = self.track.instructions.len() as i32;
        self.track.instructions.push(named);
        true
    }

    /// The last instruction seems to end after the next was `issued`, so the rotation is not where it was thought.
    #[cold]
    #[inline(never)]
    fn overlap(&mut self, issued: i64, phase: &mut u32) {
        *phase = phase.wrapping_add((self.inboxes[ISSUES].len == 0).into());
        if let Some(last) = self.track.instructions.last_mut() {
            trim(last, issued);
            self.last_end = last.end();
        }
    }

    /// Gives the oldest pending instruction its type, whatever that takes.
    pub(super) fn name(&mut self, naming: Naming, phase: &mut u32) -> Result<(), Unapplied> {
        let Naming { code, time, .. } = naming;
        if self.mode == Mode::Returning && code.effect == Effect::IndirectJump {
            self.resume(time);
            return Ok(());
        }
        if self.mode != Mode::Running || self.pending.len() == 0 {
            return Ok(());
        }
        let overflowed = self.pending.len() > QUEUE;
        self.pending.keep_latest(QUEUE);
        let stored = self.pending.front();
        self.pending.advance();
        let index = usize::try_from(stored)
            .ok()
            .filter(|_| !overflowed)
            .ok_or(Unapplied::Passed(Limit::LOOK_BACK))?;
        let list = &mut self.track.instructions[..];
        let issued = *list.get(index).ok_or(Unapplied::NoSuchInstruction)?;
        if let [.., last_but_one, _] = list {
            *phase = phase.wrapping_add(u32::from(issued.time < last_but_one.end()));
        }
        let previous_end = list[..index].last_mut().map_or(0, |previous| {
            trim(previous, issued.time);
            previous.end()
        });
        self.recent[naming.number % CODES] = stored;
        if code.category == Category::NONE {
            return self.discard(index, code.effect, time);
        }
        list[index] = naming.apply(
            issued.time,
            previous_end,
            self.stalls.take_before(issued.time),
            *phase,
        );
        self.leave_program(index, code.effect);
        Ok(())
    }

    fn leave_program(&mut self, index: usize, effect: Effect) {
        if effect == Effect::IndirectJump {
            self.track.anchor(index + 1, Pc::NULL);
        } else if effect == Effect::Trap {
            self.mode = Mode::Returning;
            self.track.wave.flags |= Wave::TRAPPED;
            let last = self.track.instructions.len() as u64 - 1;
            for anchor in self
                .track
                .anchors
                .iter_mut()
                .rev()
                .take_while(|anchor| anchor.index >= last)
            {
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
        let Effect::ReplayOf(original) = effect else {
            return Ok(());
        };
        let repeated = core::mem::replace(&mut self.recent[usize::from(original) % CODES], NEVER);
        if repeated == NEVER || i64::from(repeated) + 1 >= index as i64 {
            return Ok(());
        }
        let repeated =
            usize::try_from(repeated).map_err(|_| Unapplied::Passed(Limit::LOOK_BACK))?;
        let repeated = &mut self.track.instructions[repeated];
        let longer = (time + TURN - repeated.end()).max(0);
        *repeated = Executed::new(
            repeated.category(),
            repeated.time,
            repeated.stall() + longer,
            repeated.duration() + longer,
        );
        Ok(())
    }

    /// The wave is saved or restored.
    pub(super) fn switch_context(&mut self, time: i64) {
        if self.mode == Mode::Requested {
            self.mode = Mode::Saved;
            self.track.wave.flags |= Wave::TRAPPED;
            self.track.wave.contexts = self.track.wave.contexts.saturating_add(1);
            self.track
                .instructions
                .push(Executed::new(Category::CONTEXT, time, 0, TURN));
        } else if self.mode == Mode::Saved {
            self.mode = Mode::Returning;
        }
    }

    pub(super) fn end(&mut self, time: i64) {
        let (track, end) = (&mut self.track, time + TURN);
        if !track.instructions.is_empty() && !track.timeline.is_empty() && end > track.since {
            track
                .timeline
                .push(Span::new(track.state, end - track.since));
        }
        track.wave.end = end;
        track.wave.flags |= Wave::FINISHED;
        self.mode = Mode::Empty;
    }
}

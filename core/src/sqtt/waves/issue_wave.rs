//! What tokens do to one wave on gfx9, where an instruction issues in one token and gets its type from a later one.
//!
//! AMD has these rules in `gfx9/gfx9wave.cpp`, whose functions the comments name.

use super::track::Track;
use crate::sqtt::wave::WaveFlags;
use crate::sqtt::{Category, Code, Effect, Executed, Limit, Pc, Snapshot, Span, State};

/// The cycles from one issue slot of a SIMD to its next. The arbiter serves the four SIMDs in rotation.
pub(super) const ISSUE_CYCLES: i64 = 4;

/// What a slot holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
        debug_assert!((1..=QUEUE).contains(&self.len()));
        self.entries[(self.head % QUEUE) as usize]
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.head = self.head.wrapping_add(1);
    }

    fn keep_latest(&mut self, most: u32) {
        self.head = self.tail.wrapping_sub(self.len().min(most));
    }

    /// The entries that were not overwritten, latest first.
    fn latest(&self) -> impl Iterator<Item = T> {
        let place = |back| (self.tail.wrapping_sub(back) % QUEUE) as usize;
        (1..=self.len().min(QUEUE)).map(move |back| self.entries[place(back)])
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
/// that give their types at most, so nearly all are taken from here and never reach a [`Ring`].
#[derive(Debug, Default)]
struct Inbox {
    len: usize,
    times: [i64; 2],
}

impl Inbox {
    #[inline(always)]
    fn pop(&mut self) -> i64 {
        debug_assert!((1..=self.times.len()).contains(&self.len));
        self.len -= 1;
        let [first, second] = self.times;
        self.times[0] = second;
        first
    }

    /// As [`Ring::take_before`].
    #[inline(always)]
    fn take_before(&mut self, time: i64) -> Option<i64> {
        if self.len == 0 || self.times[0] >= time {
            return None;
        }
        let first = self.pop();
        if self.len > 0 && self.times[0] < time {
            Some(self.pop_again())
        } else {
            Some(first)
        }
    }

    /// A call keeps this apply_token case a branch. Inlined, it becomes selects that every stall pays for.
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

/// A wave slot of the traced compute unit.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Slot {
    /// What is not yet in the queues and the track. [`Slot::with_drained`] moves it there.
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

/// Makes `instruction` end by `time`, but keeps one issue slot of it.
///
/// AMD quirk (`mend_inst_time`): durations are estimates, so one that overlaps the next instruction is cut.
#[inline(always)]
fn trim(instruction: &mut Executed, time: i64) {
    if instruction.end() > time {
        let duration = (time - instruction.time).max(ISSUE_CYCLES) as i32 as i64;
        *instruction = Executed::new(
            instruction.category(),
            instruction.time,
            instruction.stall().min(duration),
            duration,
        );
    }
}

/// An `INST` token, which gives the oldest pending instruction its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstToken {
    pub(super) number: usize,
    pub(super) code: &'static Code,
    pub(super) time: i64,
    pub(super) simd: u32,
}

impl InstToken {
    /// The instruction that issued at `issued`, perhaps after it had `stalled`.
    ///
    /// Hardware: this token trails the instruction by a number of issue slots that depends on its unit and on the
    /// arbiter's rotation. AMD quirk (`apply_inst`): the rotation is not in the trace, so `phase` is a guess.
    #[inline(always)]
    fn apply(self, issued: i64, previous_end: i64, stalled: Option<i64>, phase: u32) -> Executed {
        let trailing_slots = (phase.wrapping_add(self.simd) % 4 + u32::from(self.code.cycles)) / 4;
        let end = ISSUE_CYCLES + issued.max(self.time - ISSUE_CYCLES * i64::from(trailing_slots));
        let Some(stalled) = stalled else {
            return Executed::new(self.code.category, issued, 0, end - issued);
        };
        // AMD quirk: of several stalls only the last counts, and not while the instruction before still ran.
        let start = stalled.max(previous_end);
        Executed::new(
            self.code.category,
            start,
            (issued - start).max(0),
            (end - start).max(ISSUE_CYCLES),
        )
    }
}

impl Slot {
    /// Clears the state, after a wave started in [`track`](Self::track).
    pub(super) fn reset(&mut self) {
        self.mode = Mode::Running;
        self.recent = [NEVER; CODES];
        self.pending.keep_latest(0);
        self.stalls.keep_latest(0);
    }

    /// Lowers the stored indices, after the first `count` instructions were handed on.
    pub(super) fn rebase(&mut self, count: usize) {
        for index in self.pending.entries.iter_mut().chain(&mut self.recent) {
            if *index != NEVER {
                *index = index.saturating_sub(count as i32).max(-1);
            }
        }
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            inboxes,
            plain,
            last_end,
            mode,
            track,
            pending,
            stalls,
            recent,
        } = self;
        out.add(mode);
        if track.snapshot(out) {
            out.add((plain, last_end, recent, pending.len(), stalls.len()));
            out.add_each(inboxes.iter().map(|inbox| &inbox.times[..inbox.len]));
            out.add_each(pending.latest());
            out.add_each(stalls.latest());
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
            Some(entry) => {
                *entry = time;
                inbox.len += 1;
            }
            None => self.overflow(issued, time),
        }
    }

    #[cold]
    #[inline(never)]
    fn overflow(&mut self, issued: bool, time: i64) {
        self.with_drained(|slot| {
            slot.inboxes[usize::from(issued)] = Inbox {
                len: 1,
                times: [time; 2],
            }
        });
    }

    /// Empties the inboxes and then acts. All but [`receive`](Self::receive) and [`apply_plain_inst`](Self::apply_plain_inst)
    /// must change the wave through this.
    #[inline]
    pub(super) fn with_drained<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        if self.inboxes[STALLS].len | self.inboxes[ISSUES].len != 0 {
            self.drain_inboxes();
        }
        let result = act(self);
        let last = self.track.instructions.last();
        self.plain = self.mode == Mode::Running
            && self.pending.len() | self.stalls.len() == 0
            && last.is_some();
        self.last_end = last.map_or(0, |last| last.end());
        result
    }

    fn drain_inboxes(&mut self) {
        let stalls = self.inboxes[STALLS].drain();
        let issues = self.inboxes[ISSUES].drain();
        // Hardware: the trap handler's instructions are traced too. They are not the kernel's.
        if self.mode != Mode::Running {
            return;
        }
        for time in stalls {
            self.stalls.push(time);
        }
        for time in issues {
            self.pending.push(self.track.instructions.len() as i32);
            self.track
                .instructions
                .push(Executed::new(Category::PENDING, time, 0, 0));
        }
    }

    /// Adds an instruction that needs no unit, such as a wait (`apply_issue`).
    ///
    /// Hardware: it has no `INST` token, and shows when it is over. So it began when the one before it ended.
    #[inline]
    pub(super) fn immediate(&mut self, time: i64) {
        if self.mode != Mode::Running {
            return;
        }
        let mut start = time;
        if let Some(last) = self.track.instructions.last_mut()
            && last.category() != Category::PENDING
        {
            trim(last, time);
            start = last.end().min(time);
        }
        // AMD quirk: all of it counts as stall, and its span of the timeline is never merged with the one before.
        let cycles = time - start + ISSUE_CYCLES;
        self.track
            .instructions
            .push(Executed::new(Category::IMMED, start, cycles, cycles));
        if self.track.keeps_timeline {
            self.track.switch(State::EXEC, start);
            self.track.timeline.push(Span::new(State::WAIT, cycles));
            self.track.since = time + ISSUE_CYCLES;
        }
    }

    /// Gives the oldest pending instruction its type, if nothing about it is unusual, and says whether it did.
    ///
    /// This is only a shortcut for [`apply_inst`](Self::apply_inst), which has the rules.
    #[inline(always)]
    pub(super) fn apply_plain_inst(&mut self, inst: InstToken, phase: &mut u32) -> bool {
        if !self.plain || !inst.code.is_plain() || self.inboxes[ISSUES].len == 0 {
            return false;
        }
        debug_assert!(self.mode == Mode::Running && self.pending.len() == 0);
        let issued = self.inboxes[ISSUES].pop();
        if self.last_end > issued {
            self.overlap(issued, phase);
        }
        let stalls = &mut self.inboxes[STALLS];
        let executed = if stalls.len == 0 {
            inst.apply(issued, 0, None, *phase)
        } else {
            inst.apply(issued, self.last_end, stalls.take_before(issued), *phase)
        };
        self.last_end = executed.end();
        self.recent[inst.number % CODES] = self.track.instructions.len() as i32;
        self.track.instructions.push(executed);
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

    /// Gives the oldest pending instruction its type, by every rule (`apply_inst`).
    pub(super) fn apply_inst(&mut self, inst: InstToken, phase: &mut u32) -> Result<(), Unapplied> {
        let InstToken { code, time, .. } = inst;
        // Hardware: the trap handler returns with an indirect jump.
        if self.mode == Mode::Returning && code.effect == Effect::IndirectJump {
            self.resume(time);
            return Ok(());
        }
        // Hardware: the instruction was the trap handler's, or its `ISSUE` is not in the trace.
        if self.mode != Mode::Running || self.pending.len() == 0 {
            return Ok(());
        }
        let overflowed = self.pending.len() > QUEUE;
        self.pending.keep_latest(QUEUE);
        let stored = self.pending.front();
        self.pending.advance();
        // Unlike AMD: the queue is bounded, and what was handed on cannot be changed. The summary says so.
        if overflowed || stored < 0 {
            return Err(Unapplied::Passed(Limit::LOOK_BACK));
        }
        let index = stored as usize;
        let list = &mut self.track.instructions[..];
        // AMD quirk: `discard` can leave an index past the end, which ends the decoding.
        let issued = *list.get(index).ok_or(Unapplied::NoSuchInstruction)?;
        // AMD quirk: an overlap moves the guess at the rotation on. It is measured against the list's last but one,
        // which is not the instruction before if several are pending.
        if let [.., last_but_one, _] = list
            && issued.time < last_but_one.end()
        {
            *phase = phase.wrapping_add(1);
        }
        let mut previous_end = 0;
        if let Some(previous) = list[..index].last_mut() {
            trim(previous, issued.time);
            previous_end = previous.end();
        }
        self.recent[inst.number % CODES] = stored;
        // Hardware: a replay issues again, but is no new instruction. AMD quirk: exports are dropped too.
        if code.category == Category::NONE {
            return self.discard(index, code.effect, time);
        }
        let stalled = self.stalls.take_before(issued.time);
        list[index] = inst.apply(issued.time, previous_end, stalled, *phase);
        self.leave_program(index, code.effect);
        Ok(())
    }

    /// Applies the `effect` of the instruction `index`, if it is an indirect jump or a trap.
    fn leave_program(&mut self, index: usize, effect: Effect) {
        if effect == Effect::IndirectJump {
            // Hardware: the target follows in a `NEW_PC`.
            self.track.anchor(index + 1, Pc::NULL);
        } else if effect == Effect::Trap {
            self.mode = Mode::Returning;
            self.track.wave.flags |= WaveFlags::TRAPPED;
            let last = self.track.instructions.len() as u64 - 1;
            // A trap is no line of the program, so an anchor at it belongs to the instruction after it.
            // AMD quirk: the trap is taken to be the last instruction, whatever its index.
            for anchor in self.track.anchors.iter_mut().rev() {
                if anchor.index < last {
                    break;
                }
                if anchor.index == last {
                    anchor.index += 1;
                }
            }
        }
    }

    /// Lets the wave go on after the trap handler, at an address that a `NEW_PC` will give.
    #[cold]
    fn resume(&mut self, time: i64) {
        self.track.anchor(self.track.instructions.len(), Pc::NULL);
        self.mode = Mode::Running;
        if let Some(last) = self.track.last_context_switch() {
            last.duration = (time + ISSUE_CYCLES - last.time) as i32;
        }
    }

    /// Removes an issue that was no instruction of its own. A replay lengthens the instruction that it repeats.
    ///
    /// AMD quirk: the other stored indices stay as they are, so those after `index` are then one too high.
    #[cold]
    fn discard(&mut self, index: usize, effect: Effect, time: i64) -> Result<(), Unapplied> {
        self.track.instructions.remove(index);
        let Effect::ReplayOf(original) = effect else {
            return Ok(());
        };
        let repeated = core::mem::replace(&mut self.recent[usize::from(original) % CODES], NEVER);
        // AMD quirk: a replay straight after its original lengthens nothing.
        if repeated == NEVER || i64::from(repeated) + 1 >= index as i64 {
            return Ok(());
        }
        let repeated =
            usize::try_from(repeated).map_err(|_| Unapplied::Passed(Limit::LOOK_BACK))?;
        let repeated = &mut self.track.instructions[repeated];
        let longer = (time + ISSUE_CYCLES - repeated.end()).max(0);
        *repeated = Executed::new(
            repeated.category(),
            repeated.time,
            repeated.stall() + longer,
            repeated.duration() + longer,
        );
        Ok(())
    }

    /// Saves or restores the wave. Hardware: both have the same token, so the first after a request is the save.
    pub(super) fn switch_context(&mut self, time: i64) {
        if self.mode == Mode::Requested {
            self.mode = Mode::Saved;
            self.track.wave.flags |= WaveFlags::TRAPPED;
            self.track.wave.contexts = self.track.wave.contexts.saturating_add(1);
            self.track
                .instructions
                .push(Executed::new(Category::CONTEXT, time, 0, ISSUE_CYCLES));
        } else if self.mode == Mode::Saved {
            self.mode = Mode::Returning;
        }
    }

    /// Ends the wave (`complete_wave`). AMD quirk: it ends one issue slot after its token.
    pub(super) fn end(&mut self, time: i64) {
        let track = &mut self.track;
        let end = time + ISSUE_CYCLES;
        // AMD quirk: the last span is never merged with the one before.
        if !track.instructions.is_empty() && !track.timeline.is_empty() && end > track.since {
            track
                .timeline
                .push(Span::new(track.state, end - track.since));
        }
        track.wave.end = end;
        track.wave.flags |= WaveFlags::FINISHED;
        self.mode = Mode::Empty;
    }
}

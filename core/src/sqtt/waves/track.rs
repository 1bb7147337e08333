//! A traced wave while it is being built.

use crate::sqtt::{Anchor, Category, Executed, Limit, Pc, Snapshot, Span, State, Wave};
use alloc::vec::Vec;

/// More anchors than this among the held instructions are damage.
const MAX_ANCHORS: usize = 16 * Limit::HELD_INSTRUCTIONS;

/// The instructions, anchors and timeline of one wave. The fields that every instruction touches come first.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Track {
    /// The instructions that are not yet handed on.
    pub(super) instructions: Vec<Executed>,
    /// When the present state began.
    pub(super) since: i64,
    pub(super) state: State,
    /// The slot holds a wave.
    pub(super) live: bool,
    pub(super) keeps_timeline: bool,
    /// A piece of the wave has been handed on.
    pub(super) handed_on: bool,
    /// The wave has had an anchor, perhaps in an earlier piece.
    anchored: bool,
    /// How many of the latest anchors wait for an address, counting those handed on.
    open: usize,
    pub(super) anchors: Vec<Anchor>,
    pub(super) timeline: Vec<Span>,
    pub(super) wave: Wave,
    /// How many flushes the wave has been held through.
    pub(super) age: u64,
}

impl Track {
    /// Starts `wave` here, in the memory of the one before.
    pub(super) fn start(&mut self, wave: Wave, pc: Pc, keeps_timeline: bool) {
        self.instructions.clear();
        self.anchors.clear();
        self.timeline.clear();
        self.wave = wave;
        self.since = wave.begin;
        self.state = State::IDLE;
        self.keeps_timeline = keeps_timeline;
        self.live = true;
        self.handed_on = false;
        self.anchored = false;
        self.open = 0;
        self.age = 0;
        if pc != Pc::NULL {
            self.anchor(0, pc);
        }
    }

    /// Whether an instruction can be added without a call to the allocator, which would cost a loop its registers.
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.instructions.len() != self.instructions.capacity()
    }

    /// Makes room for an instruction, and says whether there was none.
    pub(super) fn make_room(&mut self) -> bool {
        let was_full = !self.has_room();
        self.instructions.reserve(1);
        was_full
    }

    /// Says that the instruction `index` is at `pc`. A null `pc` leaves the anchor open for a later token to fill.
    pub(super) fn anchor(&mut self, index: usize, pc: Pc) {
        self.anchors.push(Anchor {
            index: index as u64,
            pc,
        });
        self.anchored = true;
        self.open = if pc == Pc::NULL { self.open + 1 } else { 0 };
    }

    /// Gives `pc` to the earliest anchor that waits for one, or else to the next instruction.
    pub(super) fn fill_anchor(&mut self, pc: Pc) -> Result<(), Limit> {
        // AMD quirk (`wave_t::new_pc`): a wave that never had an anchor gets none from this token.
        if self.open == 0 && self.anchored {
            self.anchor(self.instructions.len(), pc);
        } else if self.open > 0 && pc != Pc::NULL {
            // Hardware: a jump's address follows in a token of its own, perhaps after the next jump.
            let index = self.anchors.len().checked_sub(self.open);
            self.open -= 1;
            self.anchors[index.ok_or(Limit::LOOK_BACK)?].pc = pc;
        }
        Ok(())
    }

    /// Ends the present state at `time`, if that is later than it began, and enters `state`.
    #[inline(always)]
    pub(super) fn switch(&mut self, state: State, time: i64) {
        if self.keeps_timeline && time > self.since {
            let span = Span::new(self.state, time - self.since);
            match self.timeline.last_mut() {
                Some(last) if last.state() == self.state => {
                    last.cycles = last.cycles.wrapping_add(span.cycles)
                }
                _ => self.timeline.push(span),
            }
        }
        self.state = state;
        self.since = self.since.max(time);
    }

    /// The last instruction, if it is a context switch.
    pub(super) fn last_context_switch(&mut self) -> Option<&mut Executed> {
        self.instructions
            .last_mut()
            .filter(|last| last.category() == Category::CONTEXT)
    }

    /// How many instructions can be handed on, if they are enough to be worth it.
    pub(super) fn surplus(&self) -> Option<usize> {
        let surplus = self
            .instructions
            .len()
            .saturating_sub(Limit::HELD_INSTRUCTIONS);
        (surplus >= Limit::HELD_INSTRUCTIONS || self.anchors.len() > MAX_ANCHORS).then_some(surplus)
    }

    /// Drops the first `count` instructions, which were handed on, and their anchors.
    pub(super) fn forget(&mut self, count: usize) -> Result<(), Limit> {
        debug_assert!(self.live);
        self.instructions.drain(..count);
        let used = self
            .anchors
            .iter()
            .take_while(|anchor| anchor.index < count as u64)
            .count();
        let excess = (self.anchors.len() - used).saturating_sub(MAX_ANCHORS);
        self.anchors.drain(..used + excess);
        for anchor in &mut self.anchors {
            anchor.index = anchor.index.saturating_sub(count as u64);
        }
        self.handed_on = true;
        if excess > 0 {
            Err(Limit::LOOK_BACK)
        } else {
            Ok(())
        }
    }

    /// When the first thing that is not yet handed on began.
    pub(super) fn held_since(&self) -> i64 {
        match self.instructions.first() {
            _ if !self.live => i64::MAX,
            Some(first) if self.handed_on => first.time,
            _ => self.wave.begin,
        }
    }

    /// Adds the wave to `out`, and says whether there is one.
    pub(super) fn snapshot(&self, out: &mut Snapshot) -> bool {
        let Self {
            instructions,
            since,
            state,
            live,
            handed_on,
            anchored,
            open,
            anchors,
            wave,
            // Only whole waves have a timeline, and their decoders have no forks.
            keeps_timeline: _,
            timeline: _,
            age: _,
        } = self;
        out.add(live);
        if *live {
            out.add((since, state, handed_on, anchored, open));
            out.add_plain(&[*wave]);
            out.add_plain(instructions);
            out.add_plain(anchors);
        }
        *live
    }
}

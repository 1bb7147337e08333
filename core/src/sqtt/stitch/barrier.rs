//! gfx12's `s_barrier_wait`, which may leave no token: telling whether it did, and filling in one that did not.

use super::program::{Edge, LineId};
use super::walk::PieceWalk;
use crate::isa::Class;
use crate::sqtt::{Category, Executed, Limit, Span, State};
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The wait left no token.
    Silent,
    /// The present instruction is the wait.
    Token,
}

/// A silent wait at `line`, before the instruction `index`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub(super) index: usize,
    pub(super) line: LineId,
}

impl PieceWalk<'_, '_> {
    /// Whether the present instruction is the token of the barrier wait `wait`.
    ///
    /// Unlike AMD: its decoder guesses, and guesses wrong when more immediates follow. Its guess stands here unless the code
    /// contradicts it and bears out the opposite.
    pub(super) fn judge_barrier_wait(&mut self, wait: LineId) -> Verdict {
        // Hardware: a wait that leaves a token leaves an immediate.
        if self.piece.instructions[self.at].category() != Category::IMMED {
            return Verdict::Silent;
        }
        let end = self
            .piece
            .instructions
            .len()
            .min(self.at + Limit::HELD_INSTRUCTIONS);
        let until = end.min(self.anchored_at);
        let silence_fits = self.fits(wait, self.at..until);
        let token_fits = self.fits(wait, self.at + 1..until);
        match (silence_fits, token_fits) {
            (true, false) => Verdict::Silent,
            (false, true) => Verdict::Token,
            _ => self.guess(wait, end),
        }
    }

    /// Whether the instructions in `range` are those of the lines after `wait`, up to the next barrier wait.
    fn fits(&mut self, wait: LineId, range: Range<usize>) -> bool {
        let mut edge = Edge::new(wait, false);
        for index in range.clone() {
            let Some(id) = self.program.follow(edge, self.code) else {
                return false;
            };
            if self.program[id].has_unknown_opcode {
                return self.any_reading_fits(edge, index..range.end);
            }
            let line = &self.program[id];
            let category = self.piece.instructions[index].category();
            let mnemonic = line.instruction.mnemonic();
            let fits = match category {
                // After another doubtful wait, or a context switch, a mismatch would prove nothing.
                _ if mnemonic.starts_with("s_barrier_wait") => return true,
                Category::CONTEXT => return true,
                // Hardware: these two always show as messages. Allowing them as immediates would let both readings fit.
                Category::IMMED => {
                    let is_message = mnemonic.starts_with("s_barrier_signal")
                        || line.instruction.is_program_end();
                    (line.is_maskable() || line.class == Class::Move64) && !is_message
                }
                Category::VALU if line.class == Class::Move64 => true,
                _ => line.matches(category),
            };
            if !fits {
                return false;
            }
            edge = Edge::after(id, category);
        }
        true
    }

    /// AMD's test of whether the instructions up to `end` fit the code without the wait.
    fn guess(&mut self, wait: LineId, end: usize) -> Verdict {
        let mut index = self.at;
        let mut edge = Edge::new(wait, false);
        let mut first_class = None;
        while index < end {
            let Some(id) = self.program.neighbour(edge, self.code) else {
                return Verdict::Silent;
            };
            let line = &self.program[id];
            let category = self.piece.instructions[index].category();
            edge = Edge::new(
                id,
                line.class == Class::Branch && category == Category::JUMP,
            );
            // AMD quirk: a line that leaves no token uses up an instruction all the same.
            if line.leaves_no_token() {
                index += 1;
                continue;
            }
            if !(line.matches(category) || category == Category::IMMED && line.is_maskable()) {
                return Verdict::Token;
            }
            // AMD quirk: two matches of different classes, not counting immediates and VALU, are taken as proof.
            if category != Category::IMMED
                && line.class != Class::Valu
                && *first_class.get_or_insert(line.class) != line.class
            {
                return Verdict::Silent;
            }
            // AMD quirk: it steps over two instructions for each line.
            index += 2;
        }
        self.looked_too_far |= end < self.piece.instructions.len();
        Verdict::Silent
    }
}

/// A piece with its gaps filled.
#[derive(Debug, Default)]
pub(super) struct Filled {
    pub(super) instructions: Vec<Executed>,
    pub(super) lines: Vec<LineId>,
    pub(super) timeline: Vec<Span>,
}

impl Filled {
    /// Copies a piece, and inserts a wait that lasts from each gap's previous instruction to its next.
    ///
    /// The trace has no times for a silent wait. These are AMD's, from `insert_gfx12_barrier_wait`.
    pub(super) fn fill(
        &mut self,
        gaps: &[Gap],
        list: &mut [Executed],
        lines: &[LineId],
        previous_end: i64,
        wave_begin: i64,
        timeline: &[Span],
    ) {
        debug_assert!(gaps.is_sorted_by(|one, next| one.index < next.index));
        self.instructions.clear();
        self.lines.clear();
        self.timeline.clear();
        let mut copied = 0;
        let mut clock = wave_begin;
        let mut spans = timeline;
        for &Gap { index, line } in gaps {
            let begin = list[..index]
                .last()
                .map_or(previous_end, |previous| previous.end());
            let next = &mut list[index];
            // AMD quirk: with no gap between the two, the wait takes the next instruction's first cycle.
            if next.time == begin && next.duration > 1 {
                next.time += 1;
                next.duration -= 1;
            }
            let end = next.time;
            self.instructions.extend_from_slice(&list[copied..index]);
            self.lines.extend_from_slice(&lines[copied..index]);
            self.instructions
                .push(Executed::new(Category::IMMED, begin, 0, end - begin));
            self.lines.push(line);
            copied = index;

            while let [span, rest @ ..] = spans
                && clock <= begin
            {
                self.timeline.push(*span);
                clock += span.cycles();
                spans = rest;
            }
            // AMD quirk: only a state that covers the whole gap is split around the wait. Parts of length 0 stay.
            if let Some(last) = self.timeline.last_mut()
                && last.cycles() >= clock - begin
                && clock >= end
            {
                let state = last.state();
                *last = Span::new(state, last.cycles() - (clock - begin));
                self.timeline.extend([
                    Span::new(State::WAIT, end - begin),
                    Span::new(state, clock - end),
                ]);
            }
        }
        self.instructions.extend_from_slice(&list[copied..]);
        self.lines.extend_from_slice(&lines[copied..]);
        self.timeline.extend_from_slice(spans);
    }
}

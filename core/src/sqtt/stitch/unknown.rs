//! Lines with an unknown opcode: telling whether one left a token.
//!
//! AMD's decoder has none of this, since it reads the text of a disassembler that knows every opcode.
//!
//! The format does not tell. SOPP holds waits, branches and hints that leave none, and VOP3P holds prefixes
//! that share a token with the next instruction. A wrong guess would shift every later address, so both readings are
//! followed through the instructions to come until one fails.

use super::program::{BarrierWait, Edge, LineId};
use super::walk::PieceWalk;
use crate::isa::Class;
use crate::sqtt::{Category, Limit};
use core::ops::Range;

/// A reading is followed at this many places at most. Only data that is taken for code needs more.
const MAX_PLACES: usize = 16;

/// The places in the program at which a wave can be under one reading. Each further doubtful line adds one.
type Places = heapless::Vec<Edge, MAX_PLACES>;

/// What the instructions after an unknown opcode say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// The present instruction is its token.
    Token,
    /// It left no token.
    Silent,
    /// Both readings fit.
    Either,
    /// Neither fits, so the code is not what ran.
    Neither,
}

impl Evidence {
    fn of(token_fits: bool, silence_fits: bool) -> Self {
        match (token_fits, silence_fits) {
            (true, false) => Self::Token,
            (false, true) => Self::Silent,
            (true, true) => Self::Either,
            (false, false) => Self::Neither,
        }
    }
}

impl PieceWalk<'_, '_> {
    /// Whether `evidence` is to be read as saying that the line `id` left no token. In doubt its format decides.
    pub(super) fn is_silent(&self, id: LineId, evidence: Evidence) -> bool {
        let category = self.piece.instructions[self.at].category();
        match evidence {
            Evidence::Silent => true,
            Evidence::Either => !self.program[id].matches(category),
            Evidence::Token | Evidence::Neither => false,
        }
    }

    /// Tries the present instruction as the token of the line `id`, and as that of a later line.
    #[cold]
    pub(super) fn weigh_unknown(&mut self, id: LineId) -> Evidence {
        self.program.unknown.insert(id);
        let category = self.piece.instructions[self.at].category();
        let mut if_token = Places::new();
        if self.program[id].may_show_as(category) {
            add(&mut if_token, Edge::after(id, category));
        }
        let mut if_silent = self.advance(&[Edge::new(id, false)], category);

        let count = self.piece.instructions.len();
        let until = count
            .min(self.anchored_at)
            .min(self.at + Limit::HELD_INSTRUCTIONS);
        for index in self.at + 1..until {
            let is_decided = if_token.is_empty() || if_silent.is_empty();
            if is_decided || if_token == if_silent || if_token.is_full() {
                return Evidence::of(!if_token.is_empty(), !if_silent.is_empty());
            }
            let category = self.piece.instructions[index].category();
            if category != Category::CONTEXT {
                if_token = self.advance(&if_token, category);
                if_silent = self.advance(&if_silent, category);
            }
        }

        // A wave ends with `s_endpgm`, and gets a new address from an indirect jump. Either tells apart two readings
        // that are a line out of step.
        let ends_wave = until == count && self.piece.last && self.piece.wave.is_finished();
        if ends_wave || until == self.anchored_at {
            let evidence = Evidence::of(self.has_left(&if_token), self.has_left(&if_silent));
            if evidence != Evidence::Neither {
                return evidence;
            }
        }
        Evidence::of(!if_token.is_empty(), !if_silent.is_empty())
    }

    /// Whether the instructions in `range` can be those of the lines from `edge` on.
    #[cold]
    pub(super) fn any_reading_fits(&mut self, edge: Edge, range: Range<usize>) -> bool {
        let mut places = Places::new();
        add(&mut places, edge);
        for index in range {
            let category = self.piece.instructions[index].category();
            if category != Category::CONTEXT {
                places = self.advance(&places, category);
            }
            if places.is_empty() {
                return false;
            }
        }
        true
    }

    /// Whether one of `places` is just after the program's end or an indirect jump.
    fn has_left(&self, places: &[Edge]) -> bool {
        places.iter().any(|edge| {
            let instruction = &self.program[edge.source()].instruction;
            instruction.is_program_end() || instruction.is_indirect_jump()
        })
    }

    /// The places that an instruction of `category` leads to from `places`.
    fn advance(&mut self, places: &[Edge], category: Category) -> Places {
        let mut reached = Places::new();
        for &place in places {
            let mut edge = place;
            for _ in 0..MAX_PLACES {
                let Some(id) = self.program.follow(edge, self.code) else {
                    break;
                };
                let line = &self.program[id];
                if line.class == Class::Barrier && category == Category::MESSAGE {
                    // This is the arrival. The wait follows as a second instruction on the same line.
                    add(&mut reached, edge);
                } else if line.may_show_as(category) {
                    add(&mut reached, Edge::after(id, category));
                }
                let may_be_silent = line.has_unknown_opcode || line.wait != BarrierWait::No;
                if !may_be_silent {
                    break;
                }
                edge = Edge::new(id, false);
            }
        }
        reached
    }
}

fn add(places: &mut Places, edge: Edge) {
    if !places.contains(&edge) {
        // A full list ends the comparison.
        let _ = places.push(edge);
    }
}

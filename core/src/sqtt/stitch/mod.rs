//! Gives each executed instruction its address.
//!
//! A trace gives an instruction's category, but an address only at a wave's start and after an indirect jump. The
//! [`Stitcher`] walks the program in step with the wave, by the rules of AMD's decoder.
//!
//! # Terms
//!
//! - An **instruction** is one execution, as the trace has it. A **line** is one instruction of the program.
//! - An **anchor** gives the address of one instruction. The walk starts from it.
//! - In a **hit** the present instruction gets the next line, and both move on. In a **miss** only the line does.
//!
//! # Reasons
//!
//! The comment on each rule starts with where it comes from:
//!
//! - *Hardware:* the GPU reports this way, as far as AMD's sources and real captures show.
//! - *AMD quirk:* a choice or fault of AMD's decoder, kept so that results equal its own.
//! - *Unlike AMD:* a deliberate difference.
//!
//! AMD's rules are in rocprof-trace-decoder's `source/stitch/stitch.cpp`, in `Stitcher::stitchWave` unless another
//! function is named.

mod barrier;
mod paths;
mod program;
mod unknown;
mod walk;

pub use program::{CodeSource, Line, LineId, Program};

use super::{Executed, Limit, Piece, Snapshot, Span, Summary, TokenFeatures, TraceInfo, Wave};
use alloc::vec::Vec;
use barrier::{Filled, Gap};
use paths::Paths;
use walk::{PieceWalk, Walk};

/// A piece of a wave, with a line of the program for each instruction.
#[derive(Clone, Copy, Debug)]
pub struct Stitched<'a> {
    /// The wave. In the last piece of one that is not finished, `end` is just after the piece's instructions.
    pub wave: Wave,
    /// A small number that no other unfinished wave has: an index for state that lasts from piece to piece.
    pub live_index: usize,
    /// The instructions, in the order of the program.
    pub instructions: &'a [Executed],
    /// The line of each.
    pub lines: &'a [LineId],
    /// What the lines are.
    pub program: &'a Program,
    /// The wave's states. Only whole waves have them.
    pub timeline: &'a [Span],
    /// Whether this is the wave's first piece.
    pub first: bool,
    /// Whether it is the last.
    pub last: bool,
    /// How many of the decoder's instructions went into it: the answer to [`Sink::piece`](super::Sink::piece).
    pub taken: usize,
    /// How many lines were passed over because no instruction matched them. The right code has none.
    pub mismatches: u32,
    /// In a last piece: the wave began in a known code object, and the walk did not get to its end.
    pub gave_up: bool,
}

impl<'a> Stitched<'a> {
    /// A whole wave whose addresses came from some other source than a trace. There is a line for each instruction.
    pub fn whole(
        wave: Wave,
        instructions: &'a [Executed],
        lines: &'a [LineId],
        program: &'a Program,
    ) -> Self {
        Self {
            wave,
            live_index: 0,
            instructions,
            lines,
            program,
            timeline: &[],
            first: true,
            last: true,
            taken: instructions.len(),
            mismatches: 0,
            gave_up: false,
        }
    }
}

/// Stitches the waves of one trace.
#[derive(Debug, Default)]
pub struct Stitcher {
    features: TokenFeatures,
    program: Program,
    paths: Paths,
    /// By live index, the serial number and the walk of each wave that has more pieces to come.
    walks: Vec<Option<(u64, Walk)>>,
    lines: Vec<LineId>,
    gaps: Vec<Gap>,
    filled: Filled,
    looked_too_far: bool,
}

impl Stitcher {
    /// A stitcher for a trace with this header.
    pub fn new(info: TraceInfo) -> Self {
        Self {
            features: info.features,
            ..Self::default()
        }
    }

    /// Stitches the ready instructions of `piece` to `code`. Each wave's pieces must come in order.
    pub fn stitch<'a>(
        &'a mut self,
        mut piece: Piece<'a>,
        code: &mut dyn CodeSource,
    ) -> Stitched<'a> {
        let (live_index, known) = self.live_index(piece.wave.serial);
        let mut walk = known.unwrap_or_default();
        self.gaps.clear();
        self.lines.clear();
        // One more than is ready, since a gfx9 barrier takes the instruction after it too.
        self.lines
            .resize(piece.instructions.len().min(piece.ready + 1), LineId::NONE);
        let mut piece_walk = PieceWalk {
            program: &mut self.program,
            paths: &mut self.paths,
            code,
            walk: &mut walk,
            piece: &mut piece,
            lines: &mut self.lines,
            gaps: &mut self.gaps,
            features: self.features,
            at: 0,
            anchored_at: usize::MAX,
            mismatches: 0,
            looked_too_far: false,
        };
        let complete = piece_walk.run();
        let PieceWalk {
            at,
            mismatches,
            looked_too_far,
            ..
        } = piece_walk;
        self.looked_too_far |= looked_too_far;

        let Piece {
            mut wave,
            instructions,
            ready,
            mut timeline,
            last,
            ..
        } = piece;
        // A walk that stopped still takes every ready instruction. Those that it did not reach have no line.
        let taken = at.clamp(ready, self.lines.len());
        let list = &mut instructions[..taken];
        let mut lines = &self.lines[..taken];
        let previous_end = walk.previous_end;
        walk.previous_end = list.last().map(|last| last.end()).or(previous_end);
        self.walks[live_index] = (!last).then_some((wave.serial, walk));
        let instructions = if self.gaps.is_empty() {
            &*list
        } else {
            self.filled.fill(
                &self.gaps,
                list,
                lines,
                previous_end.unwrap_or(wave.begin),
                wave.begin,
                timeline,
            );
            lines = &self.filled.lines;
            timeline = &self.filled.timeline;
            &self.filled.instructions
        };
        debug_assert_eq!(instructions.len(), lines.len());
        // AMD quirk (`Stitcher::stitch`): a wave whose end the trace lacks ends 4 cycles after its instructions.
        if last && !wave.is_finished() {
            for instruction in instructions {
                wave.end = wave.end.max(instruction.end() + 4);
            }
        }
        // AMD quirk (`Stitcher::stitch`): a wave that starts at a bare GPU address is not expected to stitch.
        let gave_up = last && !complete && walk.start.is_some_and(|start| start.code_object != 0);
        Stitched {
            wave,
            live_index,
            instructions,
            lines,
            program: &self.program,
            timeline,
            first: known.is_none(),
            last,
            taken,
            mismatches,
            gave_up,
        }
    }

    /// The live index of the wave `serial`, with its walk if it has had a piece.
    fn live_index(&mut self, serial: u64) -> (usize, Option<Walk>) {
        for (index, entry) in self.walks.iter().enumerate() {
            if let Some((owner, walk)) = entry
                && *owner == serial
            {
                return (index, Some(*walk));
            }
        }
        if let Some(free) = self.walks.iter().position(Option::is_none) {
            return (free, None);
        }
        self.walks.push(None);
        (self.walks.len() - 1, None)
    }

    /// Whether a piece of the wave `serial` has come, and more will.
    pub fn is_under_way(&self, serial: u64) -> bool {
        self.walks
            .iter()
            .flatten()
            .any(|(owner, _)| *owner == serial)
    }

    /// A stitcher for a [fork](super::Decoder::fork) of the decoder: it knows the same lines, and no wave.
    pub fn fork(&self) -> Self {
        Self {
            features: self.features,
            program: self.program.clone(),
            paths: self.paths.clone(),
            looked_too_far: self.looked_too_far,
            ..Self::default()
        }
    }

    /// Adds what it has learnt of the program to `code`, and its waves to `waves`. Returns their live indices, which
    /// differ from fork to fork, in the order of their starts.
    pub fn snapshot(&self, code: &mut Snapshot, waves: &mut Snapshot) -> Vec<usize> {
        let Self {
            program,
            paths,
            walks,
            looked_too_far,
            features: _,
            lines: _,
            gaps: _,
            filled: _,
        } = self;
        program.snapshot(code);
        code.add((paths, looked_too_far));
        let mut live = Vec::from_iter((0..walks.len()).filter(|&index| walks[index].is_some()));
        live.sort_by_key(|&index| walks[index].map(|(serial, _)| serial));
        waves.add_each(live.iter().map(|&index| walks[index]));
        live
    }

    /// Gives the lines that were reached, and adds to `summary` any cap that stitching passed.
    pub fn finish(self, summary: &mut Summary) -> Program {
        if self.looked_too_far {
            summary.pass(Limit::BARRIER_WAIT);
        }
        self.program
    }
}

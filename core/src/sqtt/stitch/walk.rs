//! Walks the program in step with a wave's instructions.

use super::barrier::{Gap, Verdict};
use super::paths::Paths;
use super::program::{BarrierWait, CodeSource, Edge, Line, LineId, Program, namesake};
use super::unknown::Evidence;
use crate::isa::Class;

use crate::sqtt::{Category, Pc, Piece, TokenFeatures, Wave};
use alloc::vec::Vec;

/// The walk gives up after this many lines in a row that do not match.
const MAX_MISSES: u32 = 1000;

/// Where a wave is in the program. It lasts from piece to piece.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Walk {
    next: Option<Edge>,
    misses: u32,
    /// Instructions that showed as immediates. Each excuses a wait that left no token.
    credit: u32,
    stopped: bool,
    /// An anchor had no instruction, so the walk starts afresh at the next.
    resumes: bool,
    /// The end of the last instruction of the piece before.
    pub(super) previous_end: Option<i64>,
    /// The wave's first anchor, once there has been one.
    pub(super) start: Option<Pc>,
}

/// The walk over one piece.
pub(super) struct Pass<'a, 'p> {
    pub(super) program: &'a mut Program,
    pub(super) paths: &'a mut Paths,
    pub(super) code: &'a mut dyn CodeSource,
    pub(super) walk: &'a mut Walk,
    pub(super) piece: &'a mut Piece<'p>,
    /// One for each instruction, all `NONE` at first.
    pub(super) lines: &'a mut [LineId],
    pub(super) gaps: &'a mut Vec<Gap>,
    pub(super) features: TokenFeatures,
    pub(super) at: usize,
    /// The index of the next anchor.
    pub(super) anchored_at: usize,
    pub(super) mismatches: u32,
    pub(super) looked_too_far: bool,
}

impl Pass<'_, '_> {
    /// Stitches the ready instructions, and says whether the walk got exactly to the end of the piece.
    pub(super) fn run(&mut self) -> bool {
        let ready = self.piece.ready;
        let mut anchors = self.piece.anchors;
        self.walk.start = self.walk.start.or(anchors.first().map(|anchor| anchor.pc));
        while self.at < ready && (!self.walk.stopped || self.walk.resumes) {
            let mut anchored = None;
            while let [anchor, rest @ ..] = anchors
                && anchor.index <= self.at as u64
            {
                anchors = rest;
                if anchor.index == self.at as u64 {
                    let line = self.program.fetch(anchor.pc, self.code);
                    // A jump into code that is not at hand, such as a trap handler, may come back with a later anchor.
                    self.walk.resumes = line.is_none();
                    self.walk.stopped = line.is_none() && !rest.is_empty();
                    if line.is_some() && anchor.pc != Pc::NULL {
                        anchored = line;
                    }
                }
            }
            self.anchored_at = anchors
                .first()
                .map_or(usize::MAX, |anchor| anchor.index as usize);
            if let Some(line) = anchored {
                self.trust(line);
            }
            let until = self.anchored_at.min(ready);
            while self.at < until && !self.walk.stopped {
                if !self.retrace(until) {
                    self.step();
                }
            }
            if self.walk.stopped && self.walk.resumes {
                self.at = self.at.max(until);
            }
        }
        let all = self.piece.instructions.len();
        if self.walk.stopped {
            self.walk.resumes && self.anchored_at == all
        } else {
            self.at == all
        }
    }

    /// Stitches the instructions that take a way that a wave took before, and says whether there were any.
    #[inline]
    fn retrace(&mut self, until: usize) -> bool {
        let Some(place) = self
            .walk
            .next
            .and_then(|edge| self.program.links[edge.0].place)
        else {
            return false;
        };
        let lines = self
            .paths
            .retrace(place, &self.piece.instructions[self.at..until]);
        let Some(&last) = lines.last() else {
            return false;
        };
        self.lines[self.at..][..lines.len()].copy_from_slice(lines);
        for step in self.paths.adjusted(place, lines.len()) {
            adjust(
                self.piece,
                self.at + step,
                self.program[lines[step]].class,
                self.walk.previous_end,
            );
        }
        self.at += lines.len();
        self.walk.next = Some(Edge::after(
            last,
            self.piece.instructions[self.at - 1].category(),
        ));
        self.walk.misses = 0;
        true
    }

    /// Lets later waves retrace the hit along `edge`, if it is the first.
    fn remember(&mut self, edge: Edge, category: Category, is_adjusted: bool) {
        let link = &mut self.program.links[edge.0];
        link.place = link
            .place
            .or_else(|| self.paths.add(edge, link.line, category, is_adjusted));
    }

    /// Takes an anchor's word for the present instruction.
    fn trust(&mut self, line: LineId) {
        let category = self.piece.instructions[self.at].category();
        if category == Category::CONTEXT {
            self.assign(line);
            return;
        }
        let Some(id) = self.first_with_token(line) else {
            self.assign(LineId::NONE);
            self.walk.next = None;
            return;
        };
        self.assign(id);
        let line = &self.program[id];
        let may_branch = line.class == Class::Branch || line.has_unknown_opcode;
        self.walk.next = Some(Edge::new(id, may_branch && category == Category::JUMP));
        // The arrival and the wait are two instructions.
        if line.class == Class::Barrier && self.at < self.lines.len() {
            self.assign(id);
        }
    }

    /// The line that left the present instruction's token, when the wave is known to be at `line`.
    fn first_with_token(&mut self, line: LineId) -> Option<LineId> {
        let is_hint = |line: &Line| line.class == Class::Skip;
        let mut id = self.program.pass_over(line, is_hint, self.code)?;
        for _ in 0..MAX_MISSES {
            if !self.program[id].has_unknown_opcode {
                return Some(id);
            }
            let evidence = self.weigh_unknown(id);
            if !self.is_silent(id, evidence) {
                return Some(id);
            }
            id = self.program.follow(Edge::new(id, false), self.code)?;
        }
        None
    }

    /// Gives the present instruction its line, and moves on to the next.
    fn assign(&mut self, line: LineId) {
        self.lines[self.at] = line;
        self.at += 1;
    }

    /// Counts a line that took no instruction.
    fn miss(&mut self) {
        self.walk.misses += 1;
        self.walk.stopped |= self.walk.misses >= MAX_MISSES;
    }

    fn is_at_wave_start(&self) -> bool {
        self.at == 0 && self.walk.previous_end.is_none()
    }

    /// Tries the present instruction against the next line, by every rule.
    #[inline(never)]
    fn step(&mut self) {
        let category = self.piece.instructions[self.at].category();
        // A context switch is no instruction of the program.
        if category == Category::CONTEXT {
            self.at += 1;
            return;
        }
        if self.features.has(TokenFeatures::STARTS_AT_NULL) && self.is_at_wave_start() {
            self.walk.next.get_or_insert(Edge::TO_NULL);
        }
        // The trace never said what a pending instruction was. It may have been a branch, so the way on is unknown.
        let (Some(edge), false) = (self.walk.next, category == Category::PENDING) else {
            self.walk.stopped = true;
            return;
        };
        let Some(id) = self.program.follow(edge, self.code) else {
            self.walk.stopped = true;
            return;
        };
        self.walk.next = Some(Edge::new(id, false));
        if self.program[id].wait != BarrierWait::No && self.passes_silently(id) {
            return;
        }
        if self.program[id].has_unknown_opcode && self.step_over_unknown(edge, id, category) {
            return;
        }
        let line = &self.program[id];
        match (line.class, category) {
            (class, _) if line.matches_adjusted(category) => {
                adjust(self.piece, self.at, class, self.walk.previous_end);
                self.remember(edge, category, true);
            }
            _ if line.matches(category) => {
                self.walk.next = Some(Edge::after(id, category));
                // A barrier wait that was silent once must be judged each time.
                if line.wait == BarrierWait::No {
                    self.remember(edge, category, false);
                }
            }
            (Class::Barrier, Category::IMMED) => {}
            (Class::Barrier, Category::MESSAGE) => {
                // The arrival and the wait are two instructions.
                self.assign(id);
                let wait = self.piece.instructions.get(self.at);
                if wait.is_none_or(|wait| wait.category() != Category::IMMED) {
                    // AMD's decoder passes over whatever is in the wait's place.
                    self.at += 1;
                    self.walk.misses = 0;
                    return;
                }
            }
            _ if self.recover(edge, id, category) => {}
            _ => return,
        }
        self.assign(id);
        self.walk.misses = 0;
    }

    /// Steps over the line `id`, whose opcode is unknown, and says whether any reading of it fits.
    #[cold]
    fn step_over_unknown(&mut self, edge: Edge, id: LineId, category: Category) -> bool {
        let evidence = self.weigh_unknown(id);
        if evidence == Evidence::Neither {
            return false;
        }
        if self.is_silent(id, evidence) {
            self.miss();
            return true;
        }
        // Later waves retrace only what was proved.
        if evidence == Evidence::Token {
            self.remember(edge, category, false);
        }
        self.walk.next = Some(Edge::after(id, category));
        self.assign(id);
        self.walk.misses = 0;
        true
    }

    /// Decides whether the barrier wait `id` left no token, and if so notes the gap.
    fn passes_silently(&mut self, id: LineId) -> bool {
        let may_be_silent = self.piece.wave.flags & Wave::SILENT_BARRIER_WAITS != 0;
        let verdict = if may_be_silent {
            self.judge_barrier_wait(id)
        } else {
            Verdict::Token
        };
        let wait = &mut self.program.lines[id.index()].wait;
        if verdict == Verdict::Token {
            if *wait == BarrierWait::Unseen {
                *wait = BarrierWait::No;
            }
            return false;
        }
        *wait = BarrierWait::Silent;
        // The wait fills the gap between two instructions, so it needs one before it, and a gap takes only one.
        if !self.is_at_wave_start() && self.gaps.last().is_none_or(|gap| gap.index < self.at) {
            self.gaps.push(Gap {
                index: self.at,
                line: id,
            });
        }
        true
    }

    /// Deals with an instruction that does not match the line `id`, and says whether it belongs to it all the same.
    #[cold]
    fn recover(&mut self, edge: Edge, id: LineId, category: Category) -> bool {
        let line = self.program[id];
        let mnemonic = line.instruction.mnemonic();
        let is_wait = mnemonic.starts_with("s_waitcnt");
        if line.class == Class::Branch {
            // Only a branch's own token says which way the wave went.
            self.walk.stopped = true;
        } else if line.class == Class::Barrier {
            // A barrier is never swapped or masked, and has one way on.
            self.mismatches += 1;
        } else if self.features.has(TokenFeatures::SWAPS_NEIGHBOURS)
            && self.is_swapped(id, category)
        {
            // With the two in order, the same line is tried again.
            self.piece.instructions.swap(self.at, self.at + 1);
            self.walk.next = Some(edge);
        } else if self.features.has(TokenFeatures::MASKS_AS_IMMEDIATES)
            && category == Category::IMMED
            && line.is_maskable()
        {
            // No lane was active, so the sequencer retired the instruction itself.
            self.walk.credit = self.walk.credit.saturating_add(1);
            return true;
        } else if is_wait && self.walk.credit > 0 {
            // An immediate that went to a masked line may have been this wait's.
            self.walk.credit -= 1;
            return true;
        } else if (is_wait || mnemonic.contains("_load_")) && !mnemonic.contains("scratch_") {
            // AMD's decoder counts on waits and loads to leave a token, and takes a missing one for a lost place.
            self.walk.stopped = true;
        } else {
            // The line is passed over, and the instruction is tried against the next.
            self.mismatches += 1;
        }
        self.miss();
        false
    }

    /// gfx9 can report two neighbours in the wrong order.
    fn is_swapped(&mut self, id: LineId, category: Category) -> bool {
        let following = self
            .piece
            .instructions
            .get(self.at + 1)
            .map(|next| next.category());
        following.is_some()
            && following == namesake(self.program[id].class)
            && (self.program.neighbour(Edge::new(id, false), self.code))
                .is_some_and(|successor| namesake(self.program[successor].class) == Some(category))
    }
}

/// Corrects the times of the instruction `at`, which the trace understates for a line of `class`.
#[inline]
fn adjust(piece: &mut Piece<'_>, at: usize, class: Class, previous_end: Option<i64>) {
    let list = &mut *piece.instructions;
    let wave = &piece.wave;
    if class == Class::Move64 {
        list[at].duration = list[at].duration().max(list[at].stall() + 2) as i32;
        return;
    }
    // A scaled matrix instruction is a pair of which the trace shows one. This makes room for the other's turn.
    let previous = list[..at]
        .last()
        .map(|last| last.end())
        .or(previous_end)
        .unwrap_or(wave.begin);
    let next = list.get(at + 1).map_or(wave.end, |next| next.time);
    let has_room_before = list[at].time > previous;
    let end = list[at].end();
    let has_room_after = if has_room_before {
        end < next
    } else {
        end + 4 <= next
    };
    list[at].time -= 4 * i64::from(has_room_before);
    list[at].duration = list[at]
        .duration
        .wrapping_add(4 * (i32::from(has_room_before) + i32::from(has_room_after)));
}

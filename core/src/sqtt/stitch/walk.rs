//! Walks the program in step with a wave's instructions. The [parent module](super) explains the terms.

use super::barrier::{Gap, Verdict};
use super::paths::Paths;
use super::program::{BarrierWait, CodeSource, Edge, Line, LineId, Program, category_of};
use super::unknown::Evidence;
use crate::isa::Class;
use crate::sqtt::wave::WaveFlags;
use crate::sqtt::{Anchor, Category, Pc, Piece, TokenFeatures};
use alloc::vec::Vec;

/// The walk gives up after this many lines in a row that do not match, as AMD's does.
const MAX_MISSES: u32 = 1000;
/// The cycles that gfx9 takes to load the scale of a matrix instruction.
const SCALE_LOAD_CYCLES: i32 = 4;

/// Where a wave is in the program. It lasts from piece to piece.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Walk {
    /// The way to the line that is expected next. `None` if it is not known.
    next: Option<Edge>,
    /// The misses since the last hit.
    misses: u32,
    /// Instructions that showed as immediates. Each excuses a wait that left no token.
    credit: u32,
    /// The walk has lost its place. Unless it `resumes`, no later instruction gets a line.
    stopped: bool,
    /// There was no code at an anchor, so the walk starts afresh at the next.
    resumes: bool,
    /// The end of the last instruction of the piece before.
    pub(super) previous_end: Option<i64>,
    /// The wave's first anchor, once there has been one.
    pub(super) start: Option<Pc>,
}

/// The walk over one piece.
pub(super) struct PieceWalk<'a, 'p> {
    pub(super) program: &'a mut Program,
    pub(super) paths: &'a mut Paths,
    pub(super) code: &'a mut dyn CodeSource,
    pub(super) walk: &'a mut Walk,
    pub(super) piece: &'a mut Piece<'p>,
    /// One for each instruction, all `NONE` at first.
    pub(super) lines: &'a mut [LineId],
    pub(super) gaps: &'a mut Vec<Gap>,
    pub(super) features: TokenFeatures,
    /// The index of the present instruction.
    pub(super) at: usize,
    /// The index of the instruction that has the next anchor, or `usize::MAX`.
    pub(super) anchored_at: usize,
    pub(super) mismatches: u32,
    pub(super) looked_too_far: bool,
}

impl PieceWalk<'_, '_> {
    /// Stitches the ready instructions, and says whether the walk got exactly to the end of the piece.
    pub(super) fn run(&mut self) -> bool {
        let ready = self.piece.ready;
        let mut anchors = self.piece.anchors;
        debug_assert!(ready <= self.lines.len());
        if self.walk.start.is_none() {
            self.walk.start = anchors.first().map(|anchor| anchor.pc);
        }
        // AMD quirk: a walk that lost its place stays stopped, even if anchors lie ahead.
        while self.at < ready && (!self.walk.stopped || self.walk.resumes) {
            if let Some(line) = self.take_anchors(&mut anchors) {
                self.start_at_anchor(line);
            }
            let until = self.anchored_at.min(ready);
            while self.at < until && !self.walk.stopped {
                if !self.retrace(until) {
                    self.step();
                }
            }
            // The instructions in code that is not at hand get no line.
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

    /// Takes the anchors up to the present instruction off `anchors`, and gives that instruction's line if one says it.
    #[inline]
    fn take_anchors(&mut self, anchors: &mut &[Anchor]) -> Option<LineId> {
        let mut anchored = None;
        while let [anchor, rest @ ..] = *anchors
            && anchor.index <= self.at as u64
        {
            *anchors = rest;
            if anchor.index < self.at as u64 {
                continue;
            }
            let line = self.program.fetch(anchor.pc, self.code);
            // Hardware: a jump into code that is not at hand, such as a trap handler, comes back with a later anchor.
            self.walk.resumes = line.is_none();
            // AMD quirk: if no anchor follows, this one is ignored and the walk goes on where it was.
            self.walk.stopped = line.is_none() && !rest.is_empty();
            if line.is_some() && anchor.pc != Pc::NULL {
                anchored = line;
            }
        }
        self.anchored_at = anchors
            .first()
            .map_or(usize::MAX, |anchor| anchor.index as usize);
        anchored
    }

    /// Stitches the instructions that keep to a path that a wave took before, and says whether there were any.
    ///
    /// This is only a shortcut. It gives the lines that [`step`](Self::step) would.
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
        if link.place.is_none() {
            link.place = self.paths.add(edge, link.line, category, is_adjusted);
        }
    }

    /// Gives the present instruction the line of its anchor. The hardware wrote the address, so nothing is compared.
    fn start_at_anchor(&mut self, line: LineId) {
        let category = self.piece.instructions[self.at].category();
        // AMD quirk: a context switch keeps the address, and the walk does not start from it.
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
        // Hardware: gfx9 reports a barrier's arrival and its wait as two instructions.
        // AMD quirk: after an anchor the second is taken unseen.
        if line.class == Class::Barrier && self.at < self.lines.len() {
            self.assign(id);
        }
    }

    /// The line that left the present instruction's token, when the wave is known to be at `line`.
    fn first_with_token(&mut self, line: LineId) -> Option<LineId> {
        // Hardware: hints such as `s_delay_alu` leave no token, so the anchor can lie before the instruction.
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
        debug_assert_eq!(
            self.lines[self.at],
            LineId::NONE,
            "an instruction is stitched once"
        );
        self.lines[self.at] = line;
        self.at += 1;
    }

    /// Gives the present instruction the line that it matched.
    fn hit(&mut self, line: LineId) {
        self.assign(line);
        self.walk.misses = 0;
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
        // Hardware: a context switch is no instruction of the program.
        if category == Category::CONTEXT {
            self.at += 1;
            return;
        }
        // AMD quirk: on gfx12 a wave with no start address is tried from address 0.
        if self.features.has(TokenFeatures::STARTS_AT_NULL) && self.is_at_wave_start() {
            self.walk.next.get_or_insert(Edge::TO_NULL);
        }
        // Hardware: the token that says what a gfx9 instruction was can be lost, or come after the trace's end. It may
        // have been a branch, so the way on is unknown.
        if category == Category::PENDING {
            self.walk.stopped = true;
            return;
        }
        // Without a start address, or past the end of the code, there is no line to try.
        let Some(edge) = self.walk.next else {
            self.walk.stopped = true;
            return;
        };
        let Some(id) = self.program.follow(edge, self.code) else {
            self.walk.stopped = true;
            return;
        };
        self.walk.next = Some(Edge::new(id, false));

        // Hardware: gfx12's `s_barrier_wait` may leave no token.
        if self.program[id].wait != BarrierWait::No && self.passes_silently(id) {
            return;
        }
        // Unlike AMD: its decoder reads text, and so never meets an opcode that has no name.
        if self.program[id].has_unknown_opcode && self.step_over_unknown(edge, id, category) {
            return;
        }

        let line = &self.program[id];
        if line.matches_adjusted(category) {
            adjust(self.piece, self.at, line.class, self.walk.previous_end);
            self.remember(edge, category, true);
            self.hit(id);
        } else if line.matches(category) {
            // Hardware: a branch's token says whether it was taken.
            self.walk.next = Some(Edge::after(id, category));
            // A barrier wait that was silent once must be judged each time.
            if line.wait == BarrierWait::No {
                self.remember(edge, category, false);
            }
            self.hit(id);
        } else if line.class == Class::Barrier {
            self.step_over_barrier(id, category);
        } else {
            self.recover(edge, id, category);
        }
    }

    /// Tries the present instruction against the line `id`, which is gfx9's `s_barrier`.
    fn step_over_barrier(&mut self, id: LineId, category: Category) {
        match category {
            // Hardware: a barrier shows as a message when the wave arrives, then as an immediate when it leaves.
            Category::MESSAGE => {
                self.hit(id);
                let wait = self.piece.instructions.get(self.at);
                if wait.is_some_and(|wait| wait.category() == Category::IMMED) {
                    self.hit(id);
                } else {
                    // AMD quirk: whatever is in the immediate's place is passed over, and gets no line.
                    self.at += 1;
                }
            }
            // Hardware: the message can be absent.
            Category::IMMED => self.hit(id),
            // AMD quirk: none of the rules of `recover` is tried on a barrier.
            _ => {
                self.mismatches += 1;
                self.miss();
            }
        }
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
        self.hit(id);
        true
    }

    /// Decides whether the barrier wait `id` left no token, and if so notes the gap.
    fn passes_silently(&mut self, id: LineId) -> bool {
        // Hardware: a bit of the trace's header says whether waits can be left out at all.
        let may_be_silent = self.piece.wave.flags.has(WaveFlags::SILENT_BARRIER_WAITS);
        let verdict = if may_be_silent {
            self.judge_barrier_wait(id)
        } else {
            Verdict::Token
        };
        let wait = &mut self.program.lines[id.index()].wait;
        if verdict == Verdict::Token {
            // AMD quirk: a wait whose first execution in the trace left a token is never doubted again.
            if *wait == BarrierWait::Unseen {
                *wait = BarrierWait::No;
            }
            return false;
        }
        *wait = BarrierWait::Silent;
        // AMD quirk (`insert_gfx12_barrier_wait`): the wait fills the gap between two instructions, so it needs one
        // before it, and a gap takes only one.
        if !self.is_at_wave_start() && self.gaps.last().is_none_or(|gap| gap.index < self.at) {
            self.gaps.push(Gap {
                index: self.at,
                line: id,
            });
        }
        true
    }

    /// Deals with an instruction that does not match the line `id`. The rules are in the order in which AMD tries them.
    #[cold]
    fn recover(&mut self, edge: Edge, id: LineId, category: Category) {
        let line = self.program[id];
        let mnemonic = line.instruction.mnemonic();
        let is_wait = mnemonic.starts_with("s_waitcnt");
        let is_load = mnemonic.contains("_load_");
        let may_swap = self.features.has(TokenFeatures::SWAPS_NEIGHBOURS);
        let may_mask = self.features.has(TokenFeatures::MASKS_AS_IMMEDIATES);

        if line.class == Class::Branch {
            // Hardware: only a branch's own token says which way the wave went.
            self.walk.stopped = true;
        } else if may_swap && self.is_swapped(id, category) {
            // Hardware: gfx9 can report two neighbours in the wrong order (`PCTranslator::try_match_swapped`).
            // With the two in order, the same line is tried again.
            self.piece.instructions.swap(self.at, self.at + 1);
            self.walk.next = Some(edge);
        } else if may_mask && category == Category::IMMED && line.is_maskable() {
            // Hardware: from gfx10 on, an instruction with no active lane shows as an immediate.
            self.walk.credit = self.walk.credit.saturating_add(1);
            return self.hit(id);
        } else if is_wait && self.walk.credit > 0 {
            // AMD quirk: an immediate that went to a masked line may have been this wait's, so the wait takes the
            // present instruction, whatever that is.
            self.walk.credit -= 1;
            return self.hit(id);
        } else if (is_wait || is_load) && !mnemonic.contains("scratch_") {
            // AMD quirk: waits and loads, except those from scratch, are counted on to leave a token. A missing one
            // is taken for a lost place.
            self.walk.stopped = true;
        } else {
            // AMD quirk: any other line is taken to have left no token, and the instruction is tried against the next.
            self.mismatches += 1;
        }
        self.miss();
    }

    /// Whether the present instruction and the next would match the line `id` and its successor if they changed places.
    fn is_swapped(&mut self, id: LineId, category: Category) -> bool {
        let Some(following) = self.piece.instructions.get(self.at + 1) else {
            return false;
        };
        if category_of(self.program[id].class) != Some(following.category()) {
            return false;
        }
        let Some(successor) = self.program.neighbour(Edge::new(id, false), self.code) else {
            return false;
        };
        category_of(self.program[successor].class) == Some(category)
    }
}

/// Corrects the times of the instruction `at`, which the trace understates for a line of `class`.
#[inline]
fn adjust(piece: &mut Piece<'_>, at: usize, class: Class, previous_end: Option<i64>) {
    debug_assert!(matches!(class, Class::Move64 | Class::ScaledMatrix));
    let list = &mut *piece.instructions;
    let wave = &piece.wave;
    if class == Class::Move64 {
        // AMD quirk: gfx12's `v_mov_b64` is given two cycles, whatever its token says.
        list[at].duration = list[at].duration().max(list[at].stall() + 2) as i32;
        return;
    }
    // Hardware: a scaled matrix instruction first loads its scale, and the trace shows only the second step.
    // AMD quirk: the load is put before the instruction if there is any gap, and as much again after it if that fits.
    let previous = match list[..at].last() {
        Some(previous) => previous.end(),
        None => previous_end.unwrap_or(wave.begin),
    };
    let next = list.get(at + 1).map_or(wave.end, |next| next.time);
    let instruction = &mut list[at];
    let has_room_before = instruction.time > previous;
    let has_room_after = if has_room_before {
        instruction.end() < next
    } else {
        instruction.end() + i64::from(SCALE_LOAD_CYCLES) <= next
    };
    let before = SCALE_LOAD_CYCLES * i32::from(has_room_before);
    let after = SCALE_LOAD_CYCLES * i32::from(has_room_after);
    instruction.time -= i64::from(before);
    instruction.duration = instruction.duration.wrapping_add(before + after);
}

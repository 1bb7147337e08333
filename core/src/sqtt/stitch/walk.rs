//! Walks the program in step with a wave's instructions.

use super::barrier::{Gap, Verdict};
use super::program::{BarrierWait, CodeSource, Edge, LineId, Program, namesake};
use crate::isa::Class;
use crate::sqtt::{Category, Executed, Pc, Piece, Wave};
use alloc::vec::Vec;

/// The walk gives up after this many lines in a row that do not match.
const MOST_MISSES: u32 = 1000;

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
    pub(super) code: &'a mut dyn CodeSource,
    pub(super) walk: &'a mut Walk,
    pub(super) piece: &'a mut Piece<'p>,
    /// One for each instruction, all `NONE` at first.
    pub(super) lines: &'a mut [LineId],
    pub(super) gaps: &'a mut Vec<Gap>,
    pub(super) generation: u8,
    pub(super) at: usize,
    /// The index of the next anchor.
    pub(super) anchored_at: usize,
    pub(super) mismatches: u32,
    pub(super) looked_too_far: bool,
}

impl Pass<'_, '_> {
    /// Stitches the ready instructions, and says whether the walk got exactly to the end of the piece.
    pub(super) fn run(&mut self) -> bool {
        let (ready, mut anchors) = (self.piece.ready, self.piece.anchors);
        self.walk.start = self.walk.start.or(anchors.first().map(|anchor| anchor.pc));
        while self.at < ready && (!self.walk.stopped || self.walk.resumes) {
            let mut anchored = None;
            while let [anchor, rest @ ..] = anchors
                && anchor.index <= self.at as u64
            {
                anchors = rest;
                if anchor.index == self.at as u64 {
                    let line = self.program.fetch(anchor.pc, self.code);
                    (self.walk.resumes, self.walk.stopped) = (line.is_none(), line.is_none() && !rest.is_empty());
                    anchored = line.filter(|_| anchor.pc != Pc::NULL).or(anchored);
                }
            }
            self.anchored_at = anchors.first().map_or(usize::MAX, |anchor| anchor.index as usize);
            if let Some(line) = anchored {
                self.trust(line);
            }
            let until = self.anchored_at.min(ready);
            while self.at < until && !self.walk.stopped {
                self.hit_while_plain(until);
                if self.at < until && !self.hit_with_adjustment() {
                    self.step();
                }
            }
            if self.walk.stopped && self.walk.resumes {
                self.at = self.at.max(until);
            }
        }
        let all = self.piece.instructions.len();
        if self.walk.stopped { self.walk.resumes && self.anchored_at == all } else { self.at == all }
    }

    /// Nearly every instruction matches the next line exactly and needs nothing else.
    #[inline]
    fn hit_while_plain(&mut self, until: usize) {
        let Some(mut edge) = self.walk.next else { return };
        let Program { links, straight, .. } = &*self.program;
        let (instructions, lines) = (&self.piece.instructions[..until], &mut self.lines[..until]);
        let is_in = |hits: u32, instruction: &Executed| hits >> (instruction.category().0 % 32) & 1 != 0;
        let mut at = self.at;
        while let Some(instruction) = instructions.get(at)
            && let Some(link) = links.get(edge.0).filter(|link| is_in(link.hits, instruction))
        {
            (lines[at], at) = (link.line, at + 1);
            if instruction.category() == Category::JUMP {
                edge = Edge::new(link.line, true);
                continue;
            }
            // Within a block no step waits for the load of the one before.
            let block = instructions[at..].iter().zip(&mut lines[at..]).zip(&straight[link.line.index() + 1..]);
            let mut last = link.line;
            for ((_, line), _) in block.take_while(|((instruction, _), hits)| is_in(**hits, instruction)) {
                last = last.after(1);
                *line = last;
            }
            (at, edge) = (at + last.index() - link.line.index(), Edge::new(last, false));
        }
        if at > self.at {
            (self.at, self.walk.next, self.walk.misses) = (at, Some(edge), 0);
        }
    }

    /// Matches the vector instructions whose times the trace understates. Matrix kernels are full of them.
    #[inline]
    fn hit_with_adjustment(&mut self) -> bool {
        let Some(id) = self.walk.next.map(|edge| self.program.links[edge.0].line) else { return false };
        let instruction = &mut self.piece.instructions[self.at];
        match (self.program[id].class, instruction.category()) {
            (Class::Move64, Category::VALU) => {
                instruction.duration = instruction.duration().max(instruction.stall() + 2) as i32
            }
            (Class::ScaledMatrix, Category::VALU) => self.add_scale_load(),
            _ => return false,
        }
        self.lines[self.at] = id;
        (self.at, self.walk.next, self.walk.misses) = (self.at + 1, Some(Edge::new(id, false)), 0);
        true
    }

    /// Takes an anchor's word for the present instruction.
    fn trust(&mut self, line: LineId) {
        let category = self.piece.instructions[self.at].category();
        self.lines[self.at] = line;
        self.at += 1;
        if category == Category::CONTEXT {
            return;
        }
        let line = self.program.pass_over(line, |line| line.class == Class::Skip, self.code);
        self.lines[self.at - 1] = line.unwrap_or(LineId::NONE);
        self.walk.next = line.map(|line| {
            let class = self.program[line].class;
            if class == Class::Barrier && self.at < self.lines.len() {
                self.lines[self.at] = line;
                self.at += 1;
            }
            Edge::new(line, class == Class::Branch && category == Category::JUMP)
        });
    }

    /// Tries the present instruction against the next line, by every rule.
    #[inline(never)]
    fn step(&mut self) {
        let category = self.piece.instructions[self.at].category();
        if category == Category::CONTEXT {
            self.at += 1;
            return;
        }
        if self.generation >= 12 && self.at == 0 && self.walk.previous_end.is_none() {
            self.walk.next.get_or_insert(Edge::TO_NULL);
        }
        let edge = self.walk.next.filter(|_| category != Category::PENDING);
        let Some((edge, id)) = edge.and_then(|edge| Some((edge, self.program.follow(edge, self.code)?))) else {
            self.walk.stopped = true;
            return;
        };
        if self.hit_with_adjustment() {
            return;
        }
        self.walk.next = Some(Edge::new(id, false));
        if self.program[id].wait != BarrierWait::No && self.passes_silently(id) {
            return;
        }
        let line = &self.program[id];
        match (line.class, category) {
            _ if line.matches(category) => {
                self.walk.next = Some(Edge::new(id, category == Category::JUMP));
                self.program.open(edge);
            }
            (Class::Barrier, Category::IMMED) => {}
            (Class::Barrier, Category::MESSAGE) => {
                // The arrival and the wait are two instructions.
                self.lines[self.at] = id;
                self.at += 1;
                if self.piece.instructions.get(self.at).is_none_or(|wait| wait.category() != Category::IMMED) {
                    (self.at, self.walk.misses) = (self.at + 1, 0);
                    return;
                }
            }
            _ if self.recover(edge, id, category) => {}
            _ => return,
        }
        self.lines[self.at] = id;
        (self.at, self.walk.misses) = (self.at + 1, 0);
    }

    /// Decides whether the barrier wait `id` left no token, and if so notes the gap.
    fn passes_silently(&mut self, id: LineId) -> bool {
        let may_be_silent = self.piece.wave.flags & Wave::SILENT_BARRIER_WAITS != 0;
        let verdict = if may_be_silent { self.judge_barrier_wait(id) } else { Verdict::Token };
        let wait = &mut self.program.lines[id.index()].wait;
        if verdict == Verdict::Token {
            *wait = if *wait == BarrierWait::Unseen { BarrierWait::No } else { *wait };
            return false;
        }
        *wait = BarrierWait::Silent;
        let is_first = self.at == 0 && self.walk.previous_end.is_none();
        if !is_first && self.gaps.last().is_none_or(|gap| gap.index < self.at) {
            self.gaps.push(Gap { index: self.at, line: id });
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
            self.walk.stopped = true;
        } else if line.class == Class::Barrier {
            self.mismatches += 1;
        } else if self.generation == 9 && self.is_swapped(id, category) {
            self.piece.instructions.swap(self.at, self.at + 1);
            self.walk.next = Some(edge);
        } else if self.generation != 9 && category == Category::IMMED && line.is_maskable() {
            self.walk.credit = self.walk.credit.saturating_add(1);
            return true;
        } else if is_wait && self.walk.credit > 0 {
            self.walk.credit -= 1;
            return true;
        } else if (is_wait || mnemonic.contains("_load_")) && !mnemonic.contains("scratch_") {
            self.walk.stopped = true;
        } else {
            self.mismatches += 1;
        }
        self.walk.misses += 1;
        self.walk.stopped |= self.walk.misses >= MOST_MISSES;
        false
    }

    /// gfx9 can report two neighbours in the wrong order.
    fn is_swapped(&mut self, id: LineId, category: Category) -> bool {
        let following = self.piece.instructions.get(self.at + 1).map(|next| next.category());
        following.is_some()
            && following == namesake(self.program[id].class)
            && (self.program.neighbour(Edge::new(id, false), self.code))
                .is_some_and(|successor| namesake(self.program[successor].class) == Some(category))
    }

    /// A scaled matrix instruction is a pair of which the trace shows one. This makes room for the other's turn.
    #[inline]
    fn add_scale_load(&mut self) {
        let (list, wave) = (&mut *self.piece.instructions, &self.piece.wave);
        let previous = list[..self.at].last().map(|last| last.end()).or(self.walk.previous_end).unwrap_or(wave.begin);
        let next = list.get(self.at + 1).map_or(wave.end, |next| next.time);
        let Executed { time, duration, .. } = &mut list[self.at];
        let end = *time + i64::from(*duration);
        let added = if *time > previous {
            *time -= 4;
            if end < next { 8 } else { 4 }
        } else if end + 4 > next {
            0
        } else {
            4
        };
        *duration = duration.wrapping_add(added);
    }
}

//! Walks the program in step with a wave's instructions.

use super::barrier::{Gap, Verdict};
use super::paths::Paths;
use super::program::{BarrierWait, CodeSource, Edge, LineId, Program, namesake};
use crate::isa::Class;
use crate::sqtt::{Category, Pc, Piece, Wave};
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
    pub(super) paths: &'a mut Paths,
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
                    (self.walk.resumes, self.walk.stopped) =
                        (line.is_none(), line.is_none() && !rest.is_empty());
                    anchored = line.filter(|_| anchor.pc != Pc::NULL).or(anchored);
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
        self.lines[self.at] = line;
        self.at += 1;
        if category == Category::CONTEXT {
            return;
        }
        let line = self
            .program
            .pass_over(line, |line| line.class == Class::Skip, self.code);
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
        let Some((edge, id)) =
            edge.and_then(|edge| Some((edge, self.program.follow(edge, self.code)?)))
        else {
            self.walk.stopped = true;
            return;
        };
        self.walk.next = Some(Edge::new(id, false));
        if self.program[id].wait != BarrierWait::No && self.passes_silently(id) {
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
                if line.wait == BarrierWait::No {
                    self.remember(edge, category, false);
                }
            }
            (Class::Barrier, Category::IMMED) => {}
            (Class::Barrier, Category::MESSAGE) => {
                // The arrival and the wait are two instructions.
                self.lines[self.at] = id;
                self.at += 1;
                if self
                    .piece
                    .instructions
                    .get(self.at)
                    .is_none_or(|wait| wait.category() != Category::IMMED)
                {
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
        let verdict = if may_be_silent {
            self.judge_barrier_wait(id)
        } else {
            Verdict::Token
        };
        let wait = &mut self.program.lines[id.index()].wait;
        if verdict == Verdict::Token {
            *wait = if *wait == BarrierWait::Unseen {
                BarrierWait::No
            } else {
                *wait
            };
            return false;
        }
        *wait = BarrierWait::Silent;
        let is_first = self.at == 0 && self.walk.previous_end.is_none();
        if !is_first && self.gaps.last().is_none_or(|gap| gap.index < self.at) {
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
    let (list, wave) = (&mut *piece.instructions, &piece.wave);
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
    let (has_room_before, end) = (list[at].time > previous, list[at].end());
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

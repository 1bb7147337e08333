//! The instructions that waves have reached, as a flat array with their links.

use super::paths::Place;
use crate::isa::{Class, Instruction};
use crate::sqtt::{Category, Pc, Snapshot};
use alloc::collections::{BTreeMap, BTreeSet, btree_map::Entry};
use alloc::{vec, vec::Vec};

/// Where the stitcher finds instructions.
pub trait CodeSource {
    /// The instruction at `pc`, if there is one. It is asked only for addresses that a wave has reached or is
    /// about to, and once for each that it has.
    fn fetch(&mut self, pc: Pc) -> Option<Instruction>;
}

impl<F: FnMut(Pc) -> Option<Instruction>> CodeSource for F {
    fn fetch(&mut self, pc: Pc) -> Option<Instruction> {
        self(pc)
    }
}

/// An index into a [`Program`]'s lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineId(u32);

impl LineId {
    /// The line of an instruction that could not be stitched. Its address is null.
    pub const NONE: Self = Self(0);

    /// The place in [`Program::lines`].
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One instruction of the program.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Its address, as the trace spells it.
    pub pc: Pc,
    /// What it is.
    pub instruction: Instruction,
    pub(super) class: Class,
    pub(super) wait: BarrierWait,
    pub(super) has_unknown_opcode: bool,
}

/// What is known of an `s_barrier_wait`, which may or may not leave a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum BarrierWait {
    /// The line is something else, or has only been seen to leave a token.
    No,
    /// No wave has reached it yet.
    Unseen,
    /// It has left no token at least once.
    Silent,
}

/// A way out of a line: to its successor, or to its branch target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Edge(pub(super) usize);

impl Edge {
    /// The edge that leads to the null address, where some callers put a kernel's first instruction.
    pub(super) const TO_NULL: Self = Self::new(LineId::NONE, false);

    #[inline(always)]
    pub(super) const fn new(from: LineId, taken: bool) -> Self {
        Self(2 * from.index() + taken as usize)
    }

    /// The line that it leaves.
    pub(super) const fn source(self) -> LineId {
        LineId((self.0 / 2) as u32)
    }

    const fn is_taken(self) -> bool {
        self.0 % 2 == 1
    }

    /// The edge that a wave takes after an instruction of `category` matched the line `from`.
    #[inline(always)]
    pub(super) fn after(from: LineId, category: Category) -> Self {
        Self::new(from, category == Category::JUMP)
    }
}

/// Where an edge leads, past the lines that leave no token.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Link {
    pub(super) line: LineId,
    /// `None` until an instruction has been a hit there.
    pub(super) place: Option<Place>,
}

/// The lines that the waves of one trace have reached, in the order in which they first did.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) lines: Vec<Line>,
    pub(super) links: Vec<Link>,
    by_pc: BTreeMap<Pc, LineId>,
    /// The lines with an unknown opcode that a wave came to. Looking ahead adds lines that none does.
    pub(super) unknown: BTreeSet<LineId>,
}

impl Default for Program {
    fn default() -> Self {
        let none = Line {
            pc: Pc::NULL,
            instruction: Instruction::UNKNOWN,
            class: Class::Unknown,
            wait: BarrierWait::No,
            has_unknown_opcode: false,
        };
        Self {
            lines: vec![none],
            links: vec![Link::default(); 2],
            by_pc: BTreeMap::new(),
            unknown: BTreeSet::new(),
        }
    }
}

/// The category that bears the name of `class`.
pub(super) fn category_of(class: Class) -> Option<Category> {
    Some(match class {
        Class::Smem => Category::SMEM,
        Class::Salu => Category::SALU,
        Class::Vmem => Category::VMEM,
        Class::Flat => Category::FLAT,
        Class::Lds => Category::LDS,
        Class::Valu => Category::VALU,
        Class::Immed => Category::IMMED,
        Class::Bvh => Category::BVH,
        _ => return None,
    })
}

impl Line {
    /// Whether `category` is what this line normally leaves in a trace. AMD has this in `is_trivial_match`.
    #[inline]
    pub(super) fn matches(&self, category: Category) -> bool {
        match (self.class, category) {
            // Hardware: a branch has one code for taken and one for not taken.
            (Class::Branch, Category::NEXT | Category::JUMP) => true,
            // Hardware: `s_sendmsg`, `s_endpgm` and barriers are classed with the waits, but show as messages.
            (Class::Immed, Category::MESSAGE) => true,
            // Hardware: global and scratch accesses can have the codes of flat ones.
            (Class::Vmem, Category::FLAT) => true,
            (class, _) => category_of(class) == Some(category),
        }
    }

    /// Whether `category` belongs to this line, whose times the trace understates. Matrix kernels are full of them.
    #[inline]
    pub(super) fn matches_adjusted(&self, category: Category) -> bool {
        matches!(
            (self.class, category),
            (Class::Move64 | Class::ScaledMatrix, Category::VALU)
        )
    }

    /// Whether the line can show as an immediate, as it does from gfx10 on when no lane is active.
    /// AMD has this in `skippable`.
    pub(super) fn is_maskable(&self) -> bool {
        matches!(
            self.class,
            Class::Smem | Class::Vmem | Class::Flat | Class::Lds | Class::Valu | Class::Immed
        )
    }

    /// Whether any rule lets this line show as `category`.
    pub(super) fn may_show_as(&self, category: Category) -> bool {
        if !self.has_unknown_opcode {
            let may_be_immediate =
                self.is_maskable() || matches!(self.class, Class::Barrier | Class::Move64);
            return self.matches(category)
                || self.matches_adjusted(category)
                || category == Category::IMMED && may_be_immediate;
        }
        match category {
            Category::PENDING => false,
            Category::IMMED => true,
            Category::NEXT | Category::JUMP => self.instruction.possible_target(0).is_some(),
            // The vector ALU has formats of its own. Each of the others has opcodes of more than one category.
            _ => (category == Category::VALU) == (self.class == Class::Valu),
        }
    }

    /// Whether the line never gets an instruction: it is a hint, an export, or no instruction at all.
    pub(super) fn leaves_no_token(&self) -> bool {
        matches!(self.class, Class::Skip | Class::Unknown)
    }
}

impl Program {
    /// Every line. The first stands for [`LineId::NONE`].
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The lines that a wave came to and whose [opcode is unknown](Instruction::unknown_opcode).
    pub fn unknown_lines(&self) -> impl Iterator<Item = &Line> {
        self.unknown.iter().map(|&id| &self[id])
    }

    /// The line at `pc`, which is added if `code` has it.
    pub fn fetch(&mut self, pc: Pc, code: &mut dyn CodeSource) -> Option<LineId> {
        let place = match self.by_pc.entry(pc) {
            Entry::Occupied(known) => return Some(*known.get()),
            Entry::Vacant(place) => place,
        };
        let id = LineId(u32::try_from(self.lines.len()).ok()?);
        let instruction = code.fetch(pc)?;
        let is_wait = instruction.mnemonic().starts_with("s_barrier_wait");
        let wait = if is_wait {
            BarrierWait::Unseen
        } else {
            BarrierWait::No
        };
        self.lines.push(Line {
            pc,
            instruction,
            class: instruction.class(),
            wait,
            has_unknown_opcode: instruction.unknown_opcode().is_some(),
        });
        self.links.extend([Link::default(); 2]);
        debug_assert_eq!(self.links.len(), 2 * self.lines.len());
        Some(*place.insert(id))
    }

    pub(super) fn snapshot(&self, out: &mut Snapshot) {
        let Self {
            lines,
            links,
            unknown,
            by_pc: _,
        } = self;
        // The rest of a line follows from its address.
        out.add_each(lines.iter().map(|line| (line.pc, line.wait)));
        out.add((links, unknown));
    }

    /// The line that `edge` leads to directly.
    pub(super) fn neighbour(&mut self, edge: Edge, code: &mut dyn CodeSource) -> Option<LineId> {
        let Line {
            pc, instruction, ..
        } = &self[edge.source()];
        let address = if edge == Edge::TO_NULL {
            0
        } else if edge.is_taken() {
            instruction.possible_target(pc.address)?
        } else {
            pc.address.wrapping_add(instruction.size().into())
        };
        self.fetch(Pc { address, ..*pc }, code)
    }

    /// The first line from `line` on that is not `passed`.
    pub(super) fn pass_over(
        &mut self,
        mut line: LineId,
        passed: fn(&Line) -> bool,
        code: &mut dyn CodeSource,
    ) -> Option<LineId> {
        // A source that answers every address would otherwise keep this going for ever.
        const MAX_PASSED_LINES: usize = 1 << 12;
        for _ in 0..MAX_PASSED_LINES {
            if !passed(&self[line]) {
                return Some(line);
            }
            line = self.neighbour(Edge::new(line, false), code)?;
        }
        None
    }

    /// The first line along `edge` that leaves a token.
    #[inline]
    pub(super) fn follow(&mut self, edge: Edge, code: &mut dyn CodeSource) -> Option<LineId> {
        if self.links[edge.0].line == LineId::NONE {
            let neighbour = self.neighbour(edge, code)?;
            self.links[edge.0].line = self.pass_over(neighbour, Line::leaves_no_token, code)?;
        }
        Some(self.links[edge.0].line)
    }
}

impl core::ops::Index<LineId> for Program {
    type Output = Line;

    #[inline]
    fn index(&self, line: LineId) -> &Line {
        &self.lines[line.index()]
    }
}

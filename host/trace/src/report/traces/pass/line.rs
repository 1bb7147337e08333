//! What is known of each line of the program, and what is summed for it.

use super::busy::PIPES;
use super::waits::{Needs, queue};
use crate::report::model::{Accumulator, Cause, Kind, Pipe};
use wavetap_core::isa::{Class, Instruction};

/// How many successors, waits or culprits are told apart for one line. Real code has a few.
const MOST_LINKS: usize = 64;

/// A [`Cause`], with pipe stalls told apart by pipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::report) struct Reason(u32);

pub(in crate::report) const REASONS: usize = 16;

impl Reason {
    /// No wave is ever charged with this cause or a later one.
    const FIRST_STALL: u32 = Cause::Unattributed as u32;

    pub(in crate::report) const fn of(cause: Cause) -> Self {
        Self(cause as u32)
    }

    pub(in crate::report) const fn stall(pipe: Pipe) -> Self {
        Self(Self::FIRST_STALL + pipe as u32)
    }

    #[inline(always)]
    pub(super) const fn from_low_bits(bits: u32) -> Self {
        Self(bits % REASONS as u32)
    }

    pub(in crate::report) fn all() -> impl Iterator<Item = Self> {
        (0..Self::FIRST_STALL + PIPES as u32).map(Self)
    }

    #[inline(always)]
    pub(in crate::report) const fn index(self) -> usize {
        self.0 as usize % REASONS
    }

    pub(in crate::report) fn cause(self) -> Cause {
        if self.0 < Self::FIRST_STALL {
            Cause::ALL[self.index()]
        } else {
            Cause::PipeStall
        }
    }
}

impl From<Reason> for u32 {
    #[inline(always)]
    fn from(reason: Reason) -> Self {
        reason.0
    }
}

/// What an instruction needs done besides the counting of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// It raises wait counters.
    Access,
    Matrix,
    Wait,
    /// A branch or an indirect jump.
    Control,
    Barrier,
    /// gfx9's barrier, which shows as an arrival and then a wait.
    TwoPartBarrier,
    BarrierSignal,
    Sleep,
    End,
}

impl Role {
    /// Whether it bears neither on the next instruction nor on other waves.
    #[inline(always)]
    pub(super) fn is_usual(self) -> bool {
        matches!(self, Self::Plain | Self::Access | Self::Matrix | Self::Wait)
    }
}

/// What is worked out once for a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub role: Role,
    /// For an access, what a wave that waits for it waits for.
    pub memory: Cause,
    /// For an access, the queues that it joins, a bit each.
    pub queues: u32,
    /// For an access, by how much it raises them.
    pub step: u8,
    /// The published turns of a matrix instruction, or 0.
    pub matrix_turns: u16,
    /// Whether it is a matrix instruction that loads its scales first.
    pub is_scaled: bool,
}

impl Facts {
    pub(super) fn of(instruction: &Instruction, matrix_turns: u16) -> Self {
        let (name, class) = (instruction.mnemonic(), instruction.class());
        let (mut queues, mut step) = (0, 0);
        for (counter, by) in instruction.raises() {
            (queues, step) = (
                queues | 1 << queue(counter, instruction.returns_out_of_order()),
                by,
            );
        }
        let role = match kind(instruction) {
            Kind::Matrix => Role::Matrix,
            Kind::Wait => Role::Wait,
            Kind::Barrier if class == Class::Barrier => Role::TwoPartBarrier,
            Kind::Barrier => Role::Barrier,
            Kind::Branch => Role::Control,
            _ if instruction.is_indirect_jump() => Role::Control,
            _ if instruction.is_program_end() => Role::End,
            _ if queues != 0 || instruction.waits().next().is_some() => Role::Access,
            _ if name.starts_with("s_barrier") => Role::BarrierSignal,
            _ if name.starts_with("s_sleep") => Role::Sleep,
            _ => Role::Plain,
        };
        let memory = match class {
            Class::Vmem | Class::Flat | Class::Bvh => Cause::VectorMemory,
            Class::Lds => Cause::Lds,
            Class::Smem => Cause::ScalarMemory,
            _ => Cause::Other,
        };
        Self {
            role,
            memory,
            queues,
            step,
            matrix_turns,
            is_scaled: role == Role::Matrix && name.contains("_scale"),
        }
    }
}

pub(in crate::report) fn kind(instruction: &Instruction) -> Kind {
    match instruction.class() {
        Class::Valu | Class::ScaledMatrix if instruction.is_matrix() => Kind::Matrix,
        Class::Valu | Class::ScaledMatrix | Class::Move64 => Kind::Vector,
        Class::Vmem | Class::Flat | Class::Bvh => Kind::VectorMemory,
        Class::Lds => Kind::Lds,
        Class::Salu => Kind::Scalar,
        Class::Smem => Kind::ScalarMemory,
        Class::Branch => Kind::Branch,
        _ if instruction.is_barrier() => Kind::Barrier,
        _ if instruction.waits().next().is_some() => Kind::Wait,
        _ => Kind::Other,
    }
}

/// What following a wave reads and writes of a line. Times are turns.
#[derive(Debug)]
pub(super) struct Line {
    pub facts: Facts,
    pub executing: [u64; PIPES],
    pub waited: u64,
    pub hits: u64,
    pub rare: Option<Box<Rare>>,
    /// For a wait, what it needs.
    pub needs: Needs,
    /// For a backward branch, its number among those and the first line from its target on that is traced.
    pub back_edge: Option<(u32, u32)>,
}

impl Line {
    pub(super) fn new(facts: Facts, needs: Needs) -> Self {
        Self {
            facts,
            executing: [0; PIPES],
            waited: 0,
            hits: 0,
            rare: None,
            needs,
            back_edge: None,
        }
    }

    #[inline(always)]
    pub(super) fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_with(new_rare)
    }

    pub(super) fn into_sums(self, exposed: [f64; REASONS]) -> Sums {
        Sums {
            executing: self.executing,
            waited: self.waited,
            exposed,
            hits: self.hits,
            rare: self.rare,
        }
    }
}

#[cold]
#[inline(never)]
fn new_rare() -> Box<Rare> {
    Box::default()
}

/// The sums of one line. From a pass the first three times are in turns; all others are always in cycles.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Sums {
    pub executing: [u64; PIPES],
    pub waited: u64,
    pub exposed: [f64; REASONS],
    pub hits: u64,
    pub rare: Option<Box<Rare>>,
}

/// The sums that only some lines have. Other lines are named by their index.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Rare {
    /// How many waves started here.
    pub starts: u64,
    /// Of a branch: where waves went next.
    pub successors: Links<u64>,
    pub laps: Laps,
    /// Of a wait or barrier: how long it took.
    pub cycles: Accumulator,
    pub blocked: u64,
    /// Of an access: the waits that needed it.
    pub awaited_by: Links<Tie>,
    pub skew: Accumulator,
    /// Of a barrier: the skew, by where the last wave had been held up.
    pub late_at: Links<u64>,
}

/// The times from a backward branch's target to the branch.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct Laps {
    pub taken: Accumulator,
    pub not_taken: Accumulator,
    pub by_wave: Accumulator,
    /// Summed over the waves of `by_wave`.
    pub prologue: f64,
    pub epilogue: f64,
}

/// The sums for one access and one wait.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::report) struct Tie {
    pub count: u64,
    pub instructions: u64,
    pub cycles: u64,
    pub blocked: u64,
    pub latency: u64,
}

/// A value for each of a few other lines.
#[derive(Clone, Debug, Default)]
pub(in crate::report) struct Links<T>(pub Vec<(u32, T)>);

impl<T: Default> Links<T> {
    #[inline(always)]
    pub(super) fn update(&mut self, line: u32, change: impl FnOnce(&mut T)) {
        let value = match self.0.first_mut() {
            Some((first, value)) if *first == line => Some(value),
            _ => self.find_or_add(line),
        };
        if let Some(value) = value {
            change(value);
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, line: u32) -> Option<&mut T> {
        let place = self
            .0
            .iter()
            .position(|(known, _)| *known == line)
            .unwrap_or(self.0.len());
        if place == self.0.len() && place < MOST_LINKS {
            self.0.push((line, T::default()));
        }
        self.0.get_mut(place).map(|(_, value)| value)
    }
}

impl Tie {
    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.instructions = self.instructions.wrapping_add(other.instructions);
        self.cycles = self.cycles.wrapping_add(other.cycles);
        self.blocked += other.blocked;
        self.latency = self.latency.wrapping_add(other.latency);
    }
}

impl Sums {
    /// Adds a pass's sums, which count turns of `turn` cycles and whose lines are `renamed` here.
    pub(in crate::report) fn add(&mut self, other: &Self, turn: u64, renamed: &[u32]) {
        self.hits += other.hits;
        self.waited = self
            .waited
            .saturating_add(other.waited.saturating_mul(turn));
        self.executing
            .iter_mut()
            .zip(other.executing)
            .for_each(|(sum, turns)| *sum += turns * turn);
        self.exposed
            .iter_mut()
            .zip(other.exposed)
            .for_each(|(sum, turns)| *sum += turns * turn as f64);
        if let Some(other) = &other.rare {
            self.rare.get_or_insert_default().add(other, |line| {
                renamed.get(line as usize).copied().unwrap_or(0)
            });
        }
    }
}

impl Rare {
    fn add(&mut self, other: &Self, rename: impl Fn(u32) -> u32) {
        self.starts += other.starts;
        self.blocked += other.blocked;
        self.cycles.merge(&other.cycles);
        self.skew.merge(&other.skew);
        self.laps.taken.merge(&other.laps.taken);
        self.laps.not_taken.merge(&other.laps.not_taken);
        self.laps.by_wave.merge(&other.laps.by_wave);
        self.laps.prologue += other.laps.prologue;
        self.laps.epilogue += other.laps.epilogue;
        for (own, others) in [
            (&mut self.successors, &other.successors),
            (&mut self.late_at, &other.late_at),
        ] {
            others.0.iter().for_each(|(line, more)| {
                own.update(rename(*line), |sum| *sum = sum.saturating_add(*more))
            });
        }
        other
            .awaited_by
            .0
            .iter()
            .for_each(|(line, tie)| self.awaited_by.update(rename(*line), |sum| sum.add(tie)));
    }
}

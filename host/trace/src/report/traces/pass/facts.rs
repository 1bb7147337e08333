//! The facts about an instruction that are worked out once, and not at each execution.

use super::waits::queue;
use crate::report::model::{Cause, Kind, Pipe};
use wavetap_core::isa::{Class, Instruction};
use wavetap_core::sqtt::Category;

/// The pipe that works on each category but taken branches, which bear on the next instruction.
pub(super) const PIPE_OF_CATEGORY: [Option<Pipe>; 256] = {
    let mut pipes = [None; 256];
    let known = [
        (Category::VALU, Pipe::Vector),
        (Category::VMEM, Pipe::VectorMemory),
        (Category::FLAT, Pipe::VectorMemory),
        (Category::BVH, Pipe::VectorMemory),
        (Category::LDS, Pipe::Lds),
        (Category::SALU, Pipe::Scalar),
        (Category::SMEM, Pipe::Scalar),
        (Category::NEXT, Pipe::Scalar),
    ];
    let mut index = 0;
    while index < known.len() {
        pipes[known[index].0.0 as usize] = Some(known[index].1);
        index += 1;
    }
    pipes
};

/// The pipe that works on an instruction, if any does.
#[inline(always)]
pub(super) fn pipe(category: Category, role: Role) -> Option<Pipe> {
    let pipe = if category == Category::JUMP {
        Pipe::Scalar
    } else {
        PIPE_OF_CATEGORY[usize::from(category.0)]?
    };
    Some(if role == Role::Matrix {
        Pipe::Matrix
    } else {
        pipe
    })
}

/// The treatment that an instruction needs, besides the counting of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// An instruction that raises wait counters.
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

/// The facts about one line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub role: Role,
    /// The cause that a wait for this access is charged with.
    pub memory: Cause,
    /// The queues that this access joins, a bit each.
    pub queues: u32,
    /// The amount by which this access raises its counters.
    pub step: u8,
    /// The published issue slots of a matrix instruction, or 0.
    pub matrix_slots: u16,
    /// Whether it is a matrix instruction that loads its scales first.
    pub is_scaled: bool,
    /// Whether a branch just before it can skip it.
    pub is_guarded: bool,
}

impl Facts {
    pub(super) fn of(instruction: &Instruction, matrix_slots: u16) -> Self {
        let name = instruction.mnemonic();
        let class = instruction.class();
        let mut queues = 0;
        let mut step = 0;
        for (counter, by) in instruction.raises() {
            queues |= 1 << queue(counter, instruction.returns_out_of_order());
            step = by;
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
            matrix_slots,
            is_scaled: role == Role::Matrix && name.contains("_scale"),
            is_guarded: false,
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

//! Machine instructions, classified from their bits.
//!
//! A family turns code into [`Instruction`]s through [`InstructionSets`], from the [`tables`] in its crate. A caller
//! that has only a listing gets the same through [`InstructionSets::classify_text`].

mod class;
mod counter;
mod decode;
mod effects;
mod generation;
mod instruction;
mod kernels;
mod text;
mod unknown;

pub mod tables;

pub use class::Class;
pub use counter::WaitCounter;
pub use instruction::Instruction;
pub use kernels::{KernelTables, Launch, OccupancyLimits, Program, SampleKernels};
pub use unknown::UnknownOpcode;

use crate::Gfx;

/// The service of a family that knows its instructions.
pub trait InstructionSets {
    /// Fills `out` with consecutive instructions from the start of `code`, and returns how many.
    ///
    /// An [`UnknownOpcode`] has the length and class of its format. A word in no format, or an instruction that
    /// `code` cuts off, comes out as four bytes of [`Class::Unknown`]. The count is 0 for a target of another family.
    fn classify(&self, gfx: Gfx, code: &[u8], out: &mut [Instruction]) -> usize;

    /// The instruction of `size` bytes that a line of disassembly stands for, as [`Instruction::from_text`] reads it.
    ///
    /// The result is also `None` for a target of another family.
    fn classify_text(&self, _gfx: Gfx, _text: &str, _size: u32) -> Option<Instruction> {
        None
    }

    /// How many cycles a matrix instruction keeps its SIMD's matrix unit busy, by AMD's published figures.
    ///
    /// This is a model, not a measurement. It is `None` for other instructions, and where no figure is published.
    fn matrix_cycles(&self, gfx: Gfx, instruction: &Instruction) -> Option<u32>;
}

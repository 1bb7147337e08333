//! Machine instructions, classified from their bits.
//!
//! A family turns code into [`Instruction`]s through [`InstructionSets`], from the [`tables`] in its crate. A caller
//! that has only a listing gets the same through [`InstructionSets::classify_text`].
//!
//! # Unknown opcodes
//!
//! An opcode that the tables lack is named for its format and number, as in `unknown_vop1_0x7f`. It has the format's
//! length, with any literal, DPP or SDWA word, and the class of most opcodes in that format. A memory access counts as
//! a load, and none counts as a matrix instruction. The rest of the wave keeps its addresses, and a warning gives the
//! format, number and address. A new opcode that always carries a constant, as `v_fmaak_f32` does, would be read a word
//! short.
//!
//! # Matrix cycles
//!
//! The families' tables hold these cycles. They are modelled from AMD's published figures, not measured.
//!
//! | Target | Cycles |
//! |---|---|
//! | gfx908, gfx90a | 4x4: 8 (f64: 16). 16x16: 32. 32x32: 64 |
//! | gfx942 | 4x4: 8 (f64: 16). 16x16: 16, 32x32: 32; twice that for f32 and f64 inputs and multi-block forms |
//! | gfx950 | As gfx942, but f64 16x16: 64. `f8f6f4`: 16x16: 32, 32x32: 64; half that if neither matrix has 8-bit elements |
//! | gfx11 | 32; 4-bit integers: 16 |
//! | gfx12 | 16 for 16-bit floats, otherwise 8 |
//! | gfx1250 | 8. 8-bit integers and f32 inputs: 16. 16x16x64 of 8-bit floats, and `f8f6f4` with two 4-bit matrices: 4 |
//!
//! A scaled WMMA lasts one cycle more in a trace. That cycle loads its scales, and counts as vector ALU time.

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

//! The one interface between a GPU family and the host.

use crate::Gfx;
use crate::catalogue::CounterCatalogue;
use crate::chip::ChipTables;
use crate::isa::{InstructionSets, KernelTables};
use crate::peaks::Peaks;
use crate::sampling::Sampling;
use crate::sqtt::TraceFormats;
use bytemuck::{Pod, Zeroable};

/// A GPU that a family serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Target {
    /// Its name.
    pub gfx: Gfx,
    /// Its number in the low byte of a code object's ELF flags.
    pub elf_machine: u8,
}

impl Target {
    /// A row of a family's list of targets.
    pub const fn new(gfx: Gfx, elf_machine: u8) -> Self {
        Self { gfx, elf_machine }
    }
}

/// A family's tables for building packets: its chips' registers, and the names of their counters.
///
/// A type is one as soon as it has both supertraits.
pub trait PacketTables: ChipTables + CounterCatalogue {}

impl<T: ChipTables + CounterCatalogue> PacketTables for T {}

/// A family's tables for reading tokens: its trace formats, and the instructions that tokens stand for.
///
/// A type is one as soon as it has both supertraits.
pub trait TokenTables: TraceFormats + InstructionSets {}

impl<T: TraceFormats + InstructionSets> TokenTables for T {}

/// A GPU family, linked in or loaded.
///
/// The calls of its supertraits are coarse and take plain data, so that they can cross a plugin's C table.
pub trait Family: PacketTables + TokenTables + KernelTables + Send + Sync {
    /// The name of the family's cargo feature and plugin, such as `mi300`.
    fn name(&self) -> &str;

    /// The GPUs that it serves.
    fn targets(&self) -> &[Target];

    /// The peak rates of its products, each target's usual one first. Without any, reports give rates but no peaks.
    fn peaks(&self) -> &[Peaks] {
        &[]
    }

    /// Those of its targets that can take PC samples.
    fn sampling(&self) -> &[Sampling] {
        &[]
    }
}

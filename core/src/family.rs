//! The one interface between a GPU family and the host.

use crate::Gfx;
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

/// A GPU family, linked in or loaded.
///
/// Each supertrait is one service. Their calls are coarse and take plain data, so that they can cross a plugin's
/// C table.
pub trait Family:
    crate::chip::ChipTables
    + crate::catalogue::CounterCatalogue
    + crate::isa::InstructionSets
    + crate::sqtt::TraceFormats
    + crate::isa::KernelTables
    + Send
    + Sync
{
    /// The name of the family's cargo feature and plugin, such as `mi300`.
    fn name(&self) -> &str;

    /// The GPUs that it serves.
    fn targets(&self) -> &[Target];
}

//! A code object, together with the GPU that ran it.

use crate::capture::CodeFile;
use crate::code::{CodeObject, Disassembler, Function};
use std::sync::Arc;
use wavetap_core::isa::Instruction;
use wavetap_core::{Family, Gfx};

/// A code object that a trace's waves ran. Cloning is cheap.
#[derive(Clone)]
pub struct Code {
    /// The id in the capture.
    pub id: u64,
    /// The code object.
    pub object: Arc<CodeObject>,
    /// The GPU that it was compiled for, or failing that the newest that could have written the trace.
    pub gfx: Gfx,
    /// That GPU's family.
    pub family: Arc<dyn Family>,
    /// The file that holds it.
    pub file: Arc<CodeFile>,
}

impl Code {
    /// The instruction at an ELF address, if the bytes there are one.
    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        let mut found = [Instruction::UNKNOWN];
        self.family
            .classify(self.gfx, self.object.code_at(address), &mut found);
        Some(found[0]).filter(|instruction| *instruction != Instruction::UNKNOWN)
    }

    /// Every instruction of `function`, with its ELF address.
    pub fn listing(&self, function: &Function) -> Vec<(u64, Instruction)> {
        let code = self.object.code_at(function.address);
        let mut code = &code[..code.len().min(function.size as usize)];
        let mut listing = Vec::new();
        let mut address = function.address;
        let mut batch = [Instruction::UNKNOWN; 256];
        while let count @ 1.. = self.family.classify(self.gfx, code, &mut batch) {
            for instruction in batch.iter().take(count) {
                listing.push((address, *instruction));
                // A word in no known format has no size, and is stepped over.
                let size = instruction.size().max(4);
                address = address.wrapping_add(size.into());
                code = code.get(size as usize..).unwrap_or_default();
            }
        }
        listing
    }

    /// The text of `instruction`, which is at `address`: LLVM's if there is one that knows it, else its mnemonic.
    pub fn text(
        &self,
        address: u64,
        instruction: &Instruction,
        disassembler: Option<&Disassembler>,
    ) -> String {
        let text = disassembler
            .and_then(|llvm| llvm.text(self.gfx, self.object.code_at(address), address));
        text.unwrap_or_else(|| instruction.mnemonic().to_owned())
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "code object {} for {} ({})",
            self.id,
            self.gfx,
            self.file.path.display()
        )
    }
}

/// Code, and where a trace sees it.
#[derive(Clone, Debug)]
pub(super) struct Placement {
    pub(super) code: Code,
    /// The code object in the trace's addresses; 0 for GPU addresses.
    pub(super) seen_as: u64,
    /// What the trace's addresses have added to the ELF's.
    pub(super) base: u64,
}

impl Placement {
    /// The ELF address that `pc` stands for, if it lies in this code.
    pub(super) fn address(&self, pc: wavetap_core::sqtt::Pc) -> Option<u64> {
        if pc.code_object != self.seen_as {
            return None;
        }
        let address = pc.address.checked_sub(self.base)?;
        (!self.code.object.code_at(address).is_empty()).then_some(address)
    }
}

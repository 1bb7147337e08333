//! All that a report needs to know of a program.

use crate::code::{Disassembler, KernelResources, SourceLine, demangle};
use crate::decode::Code;
use crate::report::identity::fingerprint;
use std::sync::Arc;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::Pc;

/// The most of a function that is read without a wave having run it.
const MAX_FUNCTION_BYTES: u64 = 1 << 20;

/// A program, by code object id and ELF address. It need not have machine code: a listing will do.
pub(in crate::report) trait CodeView: Send + Sync {
    /// The instruction at `at`. It is asked for those that leave no token, to fill holes in a listing.
    fn instruction(&self, at: Pc) -> Option<Instruction>;

    /// The instruction's disassembly. It is asked only for lines that are shown.
    fn text(&self, at: Pc, disassembler: Option<&Disassembler>) -> Option<String>;

    /// The instruction's innermost source line, as a path and a number.
    fn source(&self, at: Pc) -> Option<(String, u32)>;

    /// The demangled name of its function.
    fn function(&self, at: Pc) -> Option<String>;

    /// A word that is the same wherever its function's instructions are the same.
    fn fingerprint(&self, _at: Pc) -> Option<Arc<str>> {
        None
    }

    /// Whether it is only a listing, whose fingerprints are those of text and not of machine code.
    fn is_listing(&self) -> bool {
        false
    }

    /// The instructions of the function around `at`, whether or not a wave ran them.
    fn function_instructions(&self, _at: Pc) -> Vec<Instruction> {
        Vec::new()
    }

    /// The resources that the kernel around the instruction needs.
    fn resources(&self, _at: Pc) -> Option<KernelResources> {
        None
    }
}

/// The code objects that a dispatch ran.
#[derive(Debug, Default)]
pub(in crate::report) struct CodeObjects(Vec<Code>);

impl Default for Box<dyn CodeView> {
    fn default() -> Self {
        Box::new(CodeObjects::default())
    }
}

impl CodeObjects {
    pub(in crate::report) fn add(&mut self, code: &Code) {
        if self.0.iter().all(|known| known.id != code.id) {
            self.0.push(code.clone());
        }
    }

    fn get(&self, at: Pc) -> Option<&Code> {
        self.0.iter().find(|code| code.id == at.code_object)
    }
}

impl CodeView for CodeObjects {
    fn instruction(&self, at: Pc) -> Option<Instruction> {
        self.get(at)?.instruction_at(at.address)
    }

    fn text(&self, at: Pc, disassembler: Option<&Disassembler>) -> Option<String> {
        let code = self.get(at)?;
        disassembler?.text(code.gfx, code.object.code_at(at.address), at.address)
    }

    fn source(&self, at: Pc) -> Option<(String, u32)> {
        let known = self
            .get(at)?
            .object
            .source_at(at.address)
            .into_iter()
            .find(|source| source.line > 0);
        known.map(|SourceLine { path, line }| (path, line))
    }

    fn function(&self, at: Pc) -> Option<String> {
        Some(demangle(
            &self.get(at)?.object.function_at(at.address)?.name,
        ))
    }

    fn fingerprint(&self, at: Pc) -> Option<Arc<str>> {
        let object = &self.get(at)?.object;
        let function = object.function_at(at.address)?;
        let bytes = object.code_at(function.address);
        Some(fingerprint(
            &bytes[..bytes.len().min(function.size as usize)],
        ))
    }

    fn function_instructions(&self, at: Pc) -> Vec<Instruction> {
        let mut instructions = Vec::new();
        let Some(code) = self.get(at) else {
            return instructions;
        };
        let Some(function) = code.object.function_at(at.address) else {
            return instructions;
        };
        let mut offset = 0;
        while offset < function.size.min(MAX_FUNCTION_BYTES)
            && let Some(next) = code.instruction_at(function.address.wrapping_add(offset))
        {
            offset += u64::from(next.size().max(1));
            instructions.push(next);
        }
        instructions
    }

    fn resources(&self, at: Pc) -> Option<KernelResources> {
        self.get(at)?.object.kernel_at(at.address)
    }
}

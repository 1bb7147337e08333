//! The names of loaded kernels. A code object is loaded with its ELF header and its dynamic symbols.

use crate::memory::Mapped;

/// The loader aligns a code object at least as well as its kernels' entries.
const ALIGNMENT: u64 = 256;
const MAGIC: [u8; 4] = *b"\x7fELF";
const PROGRAM_HEADER_BYTES: u64 = 56;
const SYMBOL_BYTES: u64 = 24;
const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;

/// The symbol of the kernel descriptor at `descriptor`, if a code object holds that.
pub(crate) fn descriptor_symbol(memory: &Mapped, descriptor: u64) -> Option<String> {
    let mut base = descriptor - descriptor % ALIGNMENT;
    while memory.load::<[u8; 4]>(base).ok()? != MAGIC {
        base = base.checked_sub(ALIGNMENT)?;
    }
    let image = Image { memory, base };
    let symbols = image.table(DT_SYMTAB)?;
    let count: u32 = image.load(image.table(DT_HASH)? + 4)?;
    let symbol = (0..u64::from(count))
        .map(|index| symbols + index * SYMBOL_BYTES)
        .find(|symbol| image.load(symbol + 8) == Some(descriptor - base))?;
    let name = image.table(DT_STRTAB)? + u64::from(image.load::<u32>(symbol)?);
    let bytes = (name..).map_while(|at| image.load::<u8>(at).filter(|&byte| byte != 0));
    String::from_utf8(bytes.collect()).ok()
}

struct Image<'a> {
    memory: &'a Mapped,
    base: u64,
}

impl Image<'_> {
    fn load<T: bytemuck::Pod>(&self, offset: u64) -> Option<T> {
        self.memory.load(self.base.checked_add(offset)?).ok()
    }

    /// The offset that the dynamic section gives for `tag`.
    fn table(&self, tag: u64) -> Option<u64> {
        let headers: u64 = self.load(32)?;
        let count: u16 = self.load(56)?;
        let header = (0..u64::from(count))
            .map(|index| headers + index * PROGRAM_HEADER_BYTES)
            .find(|&header| self.load(header) == Some(PT_DYNAMIC))?;
        let section: u64 = self.load(header + 16)?;
        let mut entries = (section..)
            .step_by(16)
            .map_while(|at| self.load::<[u64; 2]>(at).filter(|entry| entry[0] != 0));
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1])
    }
}

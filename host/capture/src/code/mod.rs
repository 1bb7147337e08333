//! Code objects: their instructions, functions, kernels and source lines, and LLVM's text for an instruction.
//!
//! Opening one parses only its section table. Symbols, metadata and debug information are parsed when first asked for.
//!
//! # Files that load
//!
//! | Kind | Addresses | Functions |
//! |---|---|---|
//! | HSA code object, version 3 or later (`*.out`, `*.hsaco`, `*.co`) | ELF virtual addresses | From the symbols |
//! | Relocatable, as Mesa writes | From the start of the code | From the symbols |
//! | tinygrad's minimal ELF | The section's own | One, named `.text` |
//!
//! Some of tinygrad's files have zeros in place of the ELF magic, and load only when the user names them. Code that no
//! symbol covers is a function named for its place, such as `.text+0x40`. An offload bundle, a host program, bitcode or
//! a cut-off file is refused with a message that says which it is.
//!
//! Source lines come from DWARF (compile with `-g` or `-gline-tables-only`): the innermost line, then each inlining
//! call site. Line 0 is the compiler's mark for code that belongs to no one line. Compressed debug sections and those
//! of relocatable files are not read.
//!
//! # Operand text
//!
//! Operands are for display, and come from a `libLLVM` loaded when text is first needed. wavetap takes the newest one
//! that knows the target from `$ROCM_PATH`, `/opt/rocm`, the system's library folders and rustup's toolchains, and
//! never from the working directory. Without one, instructions show as mnemonics. From gfx11 on, 16-bit operands show
//! as halves of registers (`v1.h`), with LLVM's `+real-true16`.
//!
//! LLVM's disassembler crashes on some illegal operands, so it runs in a forked child process, and such an instruction
//! only loses its text.

mod elf;
mod file;
mod functions;
mod kernels;
mod llvm;
mod llvm_process;
mod llvm_search;
mod markers;
mod message_pack;
mod source;

pub use functions::Function;
pub use kernels::KernelResources;
pub use llvm::{Disassembler, DisassemblerError};
pub use markers::{ClockBits, MarkerKind, MarkerMap, MarkerName};
pub use source::SourceLine;
pub use wavetap_host::text::demangle;

use elf::Elf;
use functions::Functions;
use source::SourceLines;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// Why a file cannot be used as a code object. The message reads on from the file's name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is something else, as described.
    #[error("it is {0}, not an AMD GPU code object")]
    Foreign(&'static str),
    /// It holds code objects, but is not one.
    #[error(
        "it is an offload bundle, not a code object; unpack it with \"clang-offload-bundler --unbundle\""
    )]
    Bundle,
    /// It looks like one of tinygrad's, and was not read leniently.
    #[error(
        "it has zeros in place of the ELF magic; if it is a code object, name it with --code-object"
    )]
    NoMagic,
    /// It ends too soon.
    #[error("it is cut off: it has {size} bytes and its ELF headers call for {needed}")]
    CutOff {
        /// The size of the file.
        size: u64,
        /// The least size that its headers allow.
        needed: u64,
    },
    /// It has no instructions.
    #[error("it is an ELF file without a code section")]
    NoCode,
}

/// A compiled GPU program: an HSA code object, one of Mesa's relocatable ones, or a minimal one of tinygrad's.
///
/// Addresses are ELF virtual addresses. In a relocatable file they count from the start of its code.
///
/// ```no_run
/// use wavetap_capture::code::{CodeObject, demangle};
///
/// let object = CodeObject::open("382_gfx950_code_object_id_4.out")?;
/// for &entry in object.entry_points() {
///     if let Some(function) = object.function_at(entry) {
///         println!("{entry:#x} {}", demangle(&function.name));
///     }
/// }
/// # Ok::<(), wavetap_capture::code::CodeError>(())
/// ```
pub struct CodeObject {
    elf: Arc<Elf>,
    functions: OnceLock<Functions>,
    entry_points: OnceLock<Vec<u64>>,
    source_lines: OnceLock<Option<SourceLines>>,
    markers: OnceLock<Option<MarkerMap>>,
}

impl CodeObject {
    /// Reads a code object in memory.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, CodeError> {
        Self::new(bytes, false)
    }

    /// The code object in a file. Later changes to the file do not affect it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, CodeError> {
        Self::new(file::read(path.as_ref())?, false)
    }

    /// As [`parse`](Self::parse), but also takes zeros in place of the ELF magic, as some of tinygrad's files have.
    pub fn parse_lenient(bytes: Vec<u8>) -> Result<Self, CodeError> {
        Self::new(bytes, true)
    }

    /// The code object in a file, read as by [`parse_lenient`](Self::parse_lenient).
    pub fn open_lenient(path: &Path) -> Result<Self, CodeError> {
        Self::new(file::read(path)?, true)
    }

    fn new(bytes: Vec<u8>, lenient: bool) -> Result<Self, CodeError> {
        let elf = Arc::new(Elf::parse(bytes, lenient)?);
        Ok(Self {
            elf,
            functions: OnceLock::new(),
            entry_points: OnceLock::new(),
            source_lines: OnceLock::new(),
            markers: OnceLock::new(),
        })
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.elf.bytes()
    }

    /// The GPU's number in the ELF flags, to compare with [`Target::elf_machine`](wavetap_core::Target::elf_machine).
    ///
    /// It is `None` where the file names no single GPU: in tinygrad's, and for generic targets such as `gfx11-generic`.
    pub fn elf_machine(&self) -> Option<u8> {
        const GENERIC_VERSION_SHIFT: u32 = 24;
        let flags = self.elf.flags();
        Some(flags as u8).filter(|machine| *machine != 0 && flags >> GENERIC_VERSION_SHIFT == 0)
    }

    /// The target that the metadata names, such as `gfx942` or `gfx90a:xnack-`.
    pub fn target_name(&self) -> Option<&str> {
        kernels::target_name(&self.elf)
    }

    /// The hash by which a graphics driver's loader events name it.
    pub fn pipeline_hash(&self) -> Option<[u64; 2]> {
        kernels::pipeline_hash(&self.elf)
    }

    /// The bytes from `address` to the end of its code section. Empty outside code.
    pub fn code_at(&self, address: u64) -> &[u8] {
        self.elf
            .code_sections()
            .find_map(|section| self.elf.data_at(section, address))
            .unwrap_or_default()
    }

    /// The function that holds `address`, which is `None` only outside code.
    ///
    /// A stretch of code that no symbol covers is a function named for its place, such as `.text` or `.text+0x40`.
    pub fn function_at(&self, address: u64) -> Option<&Function> {
        self.functions().at(&self.elf, address)
    }

    /// The addresses at which a wave can start, in rising order.
    ///
    /// Those are the kernels' first instructions, and 256 bytes on for a kernel whose arguments the firmware preloads.
    /// Without kernel descriptors, every function's start counts.
    pub fn entry_points(&self) -> &[u64] {
        self.entry_points.get_or_init(|| {
            let described = kernels::entry_points(&self.elf);
            if described.is_empty() {
                self.functions().starts()
            } else {
                described
            }
        })
    }

    /// What the kernel that holds `address` needs of the GPU, if a descriptor or the metadata says.
    pub fn kernel_at(&self, address: u64) -> Option<KernelResources> {
        kernels::resources(&self.elf, self.function_at(address)?)
    }

    /// The source line of `address`, then each inlining call site outwards. Empty without debug information.
    pub fn source_at(&self, address: u64) -> Vec<SourceLine> {
        match self.source_lines() {
            Some(lines) if !self.code_at(address).is_empty() => lines.at(address),
            _ => Vec::new(),
        }
    }

    /// Every path that [`source_at`](Self::source_at) can give.
    pub fn source_files(&self) -> BTreeSet<String> {
        self.source_lines()
            .map(SourceLines::files)
            .unwrap_or_default()
    }

    /// The names of the markers that its kernels write, if it has any.
    pub fn markers(&self) -> Option<&MarkerMap> {
        let read = || Some(MarkerMap::parse(self.elf.section_named(markers::SECTION)?));
        self.markers.get_or_init(read).as_ref()
    }

    fn source_lines(&self) -> Option<&SourceLines> {
        self.source_lines
            .get_or_init(|| SourceLines::load(&self.elf))
            .as_ref()
    }

    fn functions(&self) -> &Functions {
        self.functions.get_or_init(|| Functions::index(&self.elf))
    }
}

impl std::fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CodeObject")
            .field("bytes", &self.bytes().len())
            .finish_non_exhaustive()
    }
}

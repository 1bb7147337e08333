//! Sections, symbols and notes. Stricter readers refuse tinygrad's files, which leave most of the header zero.

use super::CodeError;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::pod;
use object::read::elf::NoteIterator;
use std::ops::Range;

type Header = FileHeader64<Le>;

const NT_AMDGPU_METADATA: elf::NoteType = elf::NoteType(32);

pub(super) struct Elf {
    bytes: Vec<u8>,
    flags: u32,
    relocatable: bool,
    sections: Vec<Section>,
    section_names: usize,
}

pub(super) struct Section {
    name: u32,
    kind: elf::SectionType,
    link: u32,
    is_code: bool,
    pub(super) address: u64,
    /// Within the file. Empty for a section that takes no room there.
    range: Range<usize>,
}

impl Section {
    pub(super) fn end(&self) -> u64 {
        self.address.saturating_add(self.range.len() as u64)
    }
}

pub(super) struct Symbol<'a> {
    pub(super) section: &'a Section,
    pub(super) address: u64,
    pub(super) size: u64,
    /// Where its name starts in the file. Names are long, and most are never read.
    pub(super) name: usize,
    info: elf::SymbolInfo,
}

impl Symbol<'_> {
    /// Assembly written without `.type` leaves only a global label.
    pub(super) fn starts_function(&self) -> bool {
        let binding = self.info.st_bind();
        let kind = self.info.st_type();
        self.section.is_code
            && (kind == elf::STT_FUNC || (kind == elf::STT_NOTYPE && binding != elf::STB_LOCAL))
    }

    pub(super) fn is_data(&self) -> bool {
        self.info.st_type() == elf::STT_OBJECT
    }
}

impl Elf {
    pub(super) fn parse(bytes: Vec<u8>, lenient: bool) -> Result<Self, CodeError> {
        if bytes.starts_with(&elf::ELFMAG) {
            return Self::read_sections(bytes);
        }
        let foreign = identify(&bytes);
        match bytes
            .starts_with(&[0; 4])
            .then(|| Self::read_sections(bytes))
        {
            Some(Ok(elf)) if lenient => Ok(elf),
            Some(Ok(_)) => Err(CodeError::NoMagic),
            _ => Err(foreign),
        }
    }

    fn read_sections(bytes: Vec<u8>) -> Result<Self, CodeError> {
        let within = |offset: u64, size: u64| match offset.saturating_add(size) {
            end if end <= bytes.len() as u64 => Ok(offset as usize..end as usize),
            needed => Err(CodeError::CutOff {
                size: bytes.len() as u64,
                needed,
            }),
        };
        let header: &Header = &table(&bytes[within(0, size_of::<Header>() as u64)?])[0];
        check_machine(header)?;
        let relocatable = header.e_type.get(Le) == elf::ET_REL;
        let table_size =
            u64::from(header.e_shnum.get(Le)) * size_of::<SectionHeader64<Le>>() as u64;
        let mut sections = Vec::new();
        let mut code_end = 0u64;
        for raw in table::<SectionHeader64<Le>>(&bytes[within(header.e_shoff.get(Le), table_size)?])
        {
            let kind = raw.sh_type.get(Le);
            let in_file = !matches!(kind, elf::SHT_NULL | elf::SHT_NOBITS);
            let range = if in_file {
                within(raw.sh_offset.get(Le), raw.sh_size.get(Le))?
            } else {
                0..0
            };
            let is_code = in_file && raw.sh_flags.get(Le).contains(elf::SHF_EXECINSTR);
            let name = raw.sh_name.get(Le);
            let link = raw.sh_link.get(Le);
            let address = raw.sh_addr.get(Le);
            let mut section = Section {
                name,
                kind,
                link,
                is_code,
                address,
                range,
            };
            if relocatable && is_code {
                // Every section of an unlinked file claims address 0, so they are laid end to end.
                section.address = code_end
                    .checked_next_multiple_of(raw.sh_addralign.get(Le))
                    .unwrap_or(code_end);
                code_end = section.end();
            }
            sections.push(section);
        }
        if !sections.iter().any(|section| section.is_code) {
            return Err(CodeError::NoCode);
        }
        let flags = header.e_flags.get(Le).0;
        let section_names = header.e_shstrndx.get(Le).0.into();
        Ok(Self {
            bytes,
            flags,
            relocatable,
            sections,
            section_names,
        })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn flags(&self) -> u32 {
        self.flags
    }

    pub(super) fn is_relocatable(&self) -> bool {
        self.relocatable
    }

    pub(super) fn code_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| section.is_code)
    }

    pub(super) fn data(&self, section: &Section) -> &[u8] {
        &self.bytes[section.range.clone()]
    }

    /// The rest of `section` from `address` on, if it holds that address.
    pub(super) fn data_at(&self, section: &Section, address: u64) -> Option<&[u8]> {
        let offset = usize::try_from(address.checked_sub(section.address)?).ok()?;
        self.data(section)
            .get(offset..)
            .filter(|rest| !rest.is_empty())
    }

    /// The text from `offset` in the file up to a zero byte.
    pub(super) fn string(&self, offset: usize) -> &[u8] {
        let text =
            std::ffi::CStr::from_bytes_until_nul(self.bytes.get(offset..).unwrap_or_default());
        text.map_or(&[], |text| text.to_bytes())
    }

    fn string_offset(&self, table: usize, index: u32) -> usize {
        let offset = self
            .sections
            .get(table)
            .and_then(|table| table.range.clone().nth(index as usize));
        offset.unwrap_or(self.bytes.len())
    }

    pub(super) fn section_name(&self, section: &Section) -> &[u8] {
        self.string(self.string_offset(self.section_names, section.name))
    }

    pub(super) fn section_named(&self, name: &str) -> Option<&[u8]> {
        self.sections
            .iter()
            .find(|it| self.section_name(it) == name.as_bytes())
            .map(|section| self.data(section))
    }

    /// The defined symbols of the full table, or of the dynamic one in a stripped file.
    pub(super) fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        of_kind(elf::SHT_SYMTAB)
            .or_else(|| of_kind(elf::SHT_DYNSYM))
            .into_iter()
            .flat_map(move |symbols| {
                table::<Sym64<Le>>(self.data(symbols))
                    .iter()
                    .filter_map(move |raw| {
                        let section = self.sections.get(usize::from(raw.st_shndx.get(Le).0))?;
                        let address = raw.st_value.get(Le).checked_add(if self.relocatable {
                            section.address
                        } else {
                            0
                        })?;
                        let name = self.string_offset(symbols.link as usize, raw.st_name.get(Le));
                        let symbol = Symbol {
                            section,
                            address,
                            size: raw.st_size.get(Le),
                            name,
                            info: raw.st_info,
                        };
                        (section.address..section.end())
                            .contains(&address)
                            .then_some(symbol)
                    })
            })
    }

    /// The MessagePack documents of the metadata notes.
    pub(super) fn metadata(&self) -> impl Iterator<Item = &[u8]> {
        let sections = self
            .sections
            .iter()
            .filter(|section| section.kind == elf::SHT_NOTE);
        let notes = sections
            .filter_map(|section| NoteIterator::<Header>::new(Le, 4, self.data(section)).ok());
        notes
            .flat_map(|notes| notes.map_while(Result::ok))
            .filter(|note| note.name() == b"AMDGPU" && note.n_type(Le) == NT_AMDGPU_METADATA)
            .map(|note| note.desc())
    }
}

/// As many whole entries as `bytes` holds.
fn table<T: pod::Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}

fn check_machine(header: &Header) -> Result<(), CodeError> {
    Err(CodeError::Foreign(match header.e_machine.get(Le) {
        elf::EM_X86_64 | elf::EM_386 => "an ELF file for x86 processors",
        elf::EM_AARCH64 | elf::EM_ARM => "an ELF file for Arm processors",
        elf::EM_CUDA => "an ELF file for NVIDIA GPUs",
        _ if header.e_ident.class == elf::ELFCLASS32 => "a 32-bit ELF file",
        elf::EM_AMDGPU | elf::EM_NONE => return Ok(()),
        _ => "an ELF file for another kind of processor",
    }))
}

/// What a file without the ELF magic is.
fn identify(bytes: &[u8]) -> CodeError {
    let starts = |magic: &[u8]| bytes.starts_with(magic);
    if starts(b"__CLANG_OFFLOAD_BUNDLE__") || starts(b"CCOB") {
        return CodeError::Bundle;
    }
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    CodeError::Foreign(match bytes {
        [] => "an empty file",
        _ if starts(b"BC\xc0\xde") => "LLVM bitcode",
        _ if starts(b"version https://git-lfs") => "a Git LFS pointer",
        _ if bytes.iter().take(256).all(is_text) => "text",
        _ => "a file without an ELF header",
    })
}

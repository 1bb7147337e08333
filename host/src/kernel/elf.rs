//! Writes a linked code object in which every address equals its offset in the file.

use super::{Kernel, Parts, descriptor_symbol, metadata};

/// The fields of a record, each little-endian in the width of its type.
macro_rules! record {
    ($($field:expr),* $(,)?) => { [$(&$field.to_le_bytes()[..]),*].concat() };
}

/// 64 bits, little-endian, version 1, the HSA ABI, code object version 5.
const IDENTIFICATION: &[u8; 16] = b"\x7fELF\x02\x01\x01\x40\x03\0\0\0\0\0\0\0";
const ET_DYN: u16 = 3;
const EM_AMDGPU: u16 = 224;
const NT_AMDGPU_METADATA: u32 = 32;

const HEADER_BYTES: usize = 64;
const SEGMENT_BYTES: usize = 56;
const SECTION_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;
const DESCRIPTOR_BYTES: usize = 64;
const PAGE: usize = 0x1000;
/// MI200 prefetches furthest past the last instruction: sixteen cache lines.
const PADDING_WORDS: usize = 256 + 32;

/// A row of the section table.
struct Section {
    name: &'static str,
    kind: u32,
    flags: u64,
    link: usize,
    alignment: usize,
    entry_bytes: usize,
}

const fn section(
    name: &'static str,
    kind: u32,
    flags: u64,
    link: usize,
    alignment: usize,
    entry_bytes: usize,
) -> Section {
    Section {
        name,
        kind,
        flags,
        link,
        alignment,
        entry_bytes,
    }
}

const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHT_HASH: u32 = 5;
const SHT_DYNAMIC: u32 = 6;
const SHT_NOTE: u32 = 7;
const SHT_DYNSYM: u32 = 11;
const WRITE: u64 = 1;
const ALLOC: u64 = 2;
const EXECUTE: u64 = 4;

const NOTE: usize = 1;
const DYNSYM: usize = 2;
const HASH: usize = 3;
const DYNSTR: usize = 4;
const RODATA: usize = 5;
const TEXT: usize = 6;
const DYNAMIC: usize = 7;
const SYMTAB: usize = 8;
const STRTAB: usize = 9;
const SHSTRTAB: usize = 10;

const SECTIONS: [Section; 11] = [
    section("", 0, 0, 0, 0, 0),
    section(".note", SHT_NOTE, ALLOC, 0, 4, 0),
    section(".dynsym", SHT_DYNSYM, ALLOC, DYNSTR, 8, SYMBOL_BYTES),
    section(".hash", SHT_HASH, ALLOC, DYNSYM, 4, 4),
    section(".dynstr", SHT_STRTAB, ALLOC, 0, 1, 0),
    section(".rodata", SHT_PROGBITS, ALLOC, 0, DESCRIPTOR_BYTES, 0),
    section(".text", SHT_PROGBITS, ALLOC | EXECUTE, 0, PAGE, 0),
    section(".dynamic", SHT_DYNAMIC, ALLOC | WRITE, DYNSTR, PAGE, 16),
    section(".symtab", SHT_SYMTAB, 0, STRTAB, 8, SYMBOL_BYTES),
    section(".strtab", SHT_STRTAB, 0, 0, 1, 0),
    section(".shstrtab", SHT_STRTAB, 0, 0, 1, 0),
];

/// Each segment's type, permissions (4 read, 2 write, 1 execute), first and last section, and alignment.
const SEGMENTS: [(u32, u32, usize, usize, usize); 5] = {
    let load = 1;
    let dynamic = 2;
    let note = 4;
    [
        (load, 4, 0, RODATA, PAGE),
        (load, 5, TEXT, TEXT, PAGE),
        (load, 6, DYNAMIC, DYNAMIC, PAGE),
        (dynamic, 6, DYNAMIC, DYNAMIC, 8),
        (note, 4, NOTE, NOTE, 4),
    ]
};

type Offsets = [u64; SECTIONS.len()];
type Contents = [Vec<u8>; SECTIONS.len()];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) descriptor: usize,
    pub(super) entry: usize,
}

pub(super) fn write(parts: &Parts<'_>) -> Image {
    // Sections refer to each other's addresses, but their sizes do not depend on them: one dry run settles the layout.
    let (_, offsets) = lay_out(&contents(parts, &Offsets::default()));
    let contents = contents(parts, &offsets);
    let (mut bytes, _) = lay_out(&contents);
    let headers = [
        file_header(parts, bytes.len()),
        segment_table(&offsets, &contents),
    ]
    .concat();
    bytes[..headers.len()].copy_from_slice(&headers);
    bytes.extend(section_table(&offsets, &contents));
    Image {
        bytes,
        descriptor: offsets[RODATA] as usize,
        entry: offsets[TEXT] as usize,
    }
}

/// The sections after room for the headers, and where each starts.
fn lay_out(contents: &Contents) -> (Vec<u8>, Offsets) {
    let mut bytes = vec![0; HEADER_BYTES + SEGMENTS.len() * SEGMENT_BYTES];
    let mut offsets = Offsets::default();
    for index in 1..SECTIONS.len() {
        align(&mut bytes, SECTIONS[index].alignment);
        offsets[index] = bytes.len() as u64;
        bytes.extend(&contents[index]);
    }
    align(&mut bytes, 8);
    (bytes, offsets)
}

fn align(bytes: &mut Vec<u8>, alignment: usize) {
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
}

fn contents(parts: &Parts<'_>, at: &Offsets) -> Contents {
    let names = format!("\0{}\0{}\0", parts.name, descriptor_symbol(parts.name)).into_bytes();
    let padding = std::iter::repeat_n(&parts.launch.padding, PADDING_WORDS);
    let mut all = Contents::default();
    all[NOTE] = note(parts);
    all[RODATA] = descriptor(parts, at);
    all[TEXT] = parts
        .words
        .iter()
        .chain(padding)
        .flat_map(|word| word.to_le_bytes())
        .collect();
    // One bucket, which chains both symbols.
    all[HASH] = [1u32, 3, 1, 0, 2, 0].map(u32::to_le_bytes).concat();
    all[DYNAMIC] = dynamic_tags(at, names.len());
    all[DYNSYM] = symbols(parts, at);
    all[SYMTAB] = symbols(parts, at);
    all[DYNSTR] = names.clone();
    all[STRTAB] = names;
    all[SHSTRTAB] = SECTIONS
        .iter()
        .flat_map(|section| section.name.bytes().chain([0]))
        .collect();
    all
}

fn note(parts: &Parts<'_>) -> Vec<u8> {
    let owner = b"AMDGPU\0";
    let document = metadata::document(parts);
    let mut note = record![
        owner.len() as u32,
        document.len() as u32,
        NT_AMDGPU_METADATA
    ];
    for part in [owner.as_slice(), &document] {
        note.extend(part);
        align(&mut note, 4);
    }
    note
}

fn descriptor(parts: &Parts<'_>, at: &Offsets) -> Vec<u8> {
    const ARGUMENTS_ADDRESS: u32 = 1 << 3;
    const WAVE32: u32 = 1 << 10;
    let properties = ARGUMENTS_ADDRESS
        | if parts.launch.wave_size == 32 {
            WAVE32
        } else {
            0
        };
    let [rsrc1, rsrc2, rsrc3] = parts.launch.rsrc;
    let scratch_bytes = 0u32;
    let sizes = record![parts.lds_bytes, scratch_bytes, Kernel::ARGUMENT_BYTES, 0u32];
    [
        sizes,
        record![at[TEXT] - at[RODATA]],
        vec![0; 20],
        record![rsrc3, rsrc1, rsrc2, properties, 0u32],
    ]
    .concat()
}

fn symbols(parts: &Parts<'_>, at: &Offsets) -> Vec<u8> {
    const GLOBAL_OBJECT: u8 = 0x11;
    const GLOBAL_FUNCTION: u8 = 0x12;
    const PROTECTED: u8 = 3;
    let symbol = |name: usize, kind: u8, section: usize, size: usize| {
        record![
            name as u32,
            kind,
            PROTECTED,
            section as u16,
            at[section],
            size as u64
        ]
    };
    let code = symbol(1, GLOBAL_FUNCTION, TEXT, size_of_val(parts.words));
    [
        vec![0; SYMBOL_BYTES],
        code,
        symbol(
            parts.name.len() + 2,
            GLOBAL_OBJECT,
            RODATA,
            DESCRIPTOR_BYTES,
        ),
    ]
    .concat()
}

fn dynamic_tags(at: &Offsets, names_bytes: usize) -> Vec<u8> {
    let end = 0u64;
    let hash = 4;
    let strings = 5;
    let symbols = 6;
    let strings_size = 10;
    let symbol_size = 11;
    let tags = [
        (symbols, at[DYNSYM]),
        (symbol_size, SYMBOL_BYTES as u64),
        (strings, at[DYNSTR]),
        (strings_size, names_bytes as u64),
        (hash, at[HASH]),
        (end, 0),
    ];
    tags.map(|(tag, value)| record![tag, value]).concat()
}

fn file_header(parts: &Parts<'_>, section_table: usize) -> Vec<u8> {
    let version = 1u32;
    let entry = 0u64;
    let flags = u32::from(parts.target.elf_machine) | parts.launch.elf_features;
    let fields = record![
        ET_DYN,
        EM_AMDGPU,
        version,
        entry,
        HEADER_BYTES as u64,
        section_table as u64,
        flags
    ];
    let counts = [
        HEADER_BYTES,
        SEGMENT_BYTES,
        SEGMENTS.len(),
        SECTION_BYTES,
        SECTIONS.len(),
        SHSTRTAB,
    ];
    [
        IDENTIFICATION.to_vec(),
        fields,
        counts.map(|count| (count as u16).to_le_bytes()).concat(),
    ]
    .concat()
}

fn segment_table(at: &Offsets, contents: &Contents) -> Vec<u8> {
    let row = |(kind, permissions, first, last, alignment): (u32, u32, usize, usize, usize)| {
        let start = at[first];
        let size = at[last] + contents[last].len() as u64 - at[first];
        record![
            kind,
            permissions,
            start,
            start,
            start,
            size,
            size,
            alignment as u64
        ]
    };
    SEGMENTS.map(row).concat()
}

fn section_table(at: &Offsets, contents: &Contents) -> Vec<u8> {
    let mut table = Vec::new();
    let mut name = 0u32;
    for ((section, offset), content) in SECTIONS.iter().zip(at).zip(contents) {
        let address = if section.flags & ALLOC == 0 {
            0
        } else {
            *offset
        };
        let first_global = u32::from(matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM));
        table.extend(record![
            name,
            section.kind,
            section.flags,
            address,
            offset,
            content.len() as u64
        ]);
        table.extend(record![
            section.link as u32,
            first_global,
            section.alignment as u64,
            section.entry_bytes as u64
        ]);
        name += section.name.len() as u32 + 1;
    }
    table
}

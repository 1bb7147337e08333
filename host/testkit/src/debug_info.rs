//! Debug information for code objects that tests make.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Offsets in an ELF header.
const SECTION_TABLE: usize = 40;
const SECTION_COUNT: usize = 60;
const NAMES_INDEX: usize = 62;
/// The size of a section header, and the offsets in one.
const HEADER_BYTES: usize = 64;
const OFFSET: usize = 24;
const SIZE: usize = 32;

/// The code object `elf`, with DWARF 4 that puts its first 64 KiB of addresses on line 1 of `source`.
pub fn with_source_file(elf: &[u8], source: &Path) -> Vec<u8> {
    let sized = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    // One unit, with a first address, a length and a line table.
    let abbreviations = b"\x01\x11\0\x11\x01\x12\x05\x10\x17\0\0\0".to_vec();
    let info = sized(b"\x04\0\0\0\0\0\x08\x01\x10\0\0\0\0\0\0\0\xf0\xff\0\0\0\0");
    let parameters = b"\x01\x01\x01\xfb\x0e\x0d\0\x01\x01\x01\x01\0\0\0\x01\0\0\x01\0";
    let header = sized(&[parameters, source.as_os_str().as_bytes(), &[0; 5]].concat());
    // Set the address, add a row, advance, and end the sequence.
    let rows = b"\0\x09\x02\x10\0\0\0\0\0\0\0\x01\x09\xf0\xff\0\x01\x01";
    let lines = sized(&[&[4, 0][..], &header, rows].concat());
    with_sections(
        elf,
        &[
            (".debug_abbrev", abbreviations),
            (".debug_info", info),
            (".debug_line", lines),
        ],
    )
}

/// `elf`, followed by `sections`, and by new tables of names and sections.
pub fn with_sections(elf: &[u8], sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let count = usize::from(elf[SECTION_COUNT]);
    let mut table = elf[number(elf, SECTION_TABLE)..][..count * HEADER_BYTES].to_vec();
    let names_header = usize::from(elf[NAMES_INDEX]) * HEADER_BYTES;
    let old_names = &elf[number(&table, names_header + OFFSET)..];
    let mut names = old_names[..number(&table, names_header + SIZE)].to_vec();

    let mut file = elf.to_vec();
    for (name, data) in sections {
        const PROGBITS: usize = 1 << 32;
        let mut header = [0; HEADER_BYTES];
        set_number(&mut header, 0, names.len() | PROGBITS);
        append(&mut file, &mut header, data);
        table.extend(header);
        names.extend(name.bytes().chain([0]));
    }
    append(&mut file, &mut table[names_header..], &names);
    let table_offset = file.len().next_multiple_of(8);
    file.resize(table_offset, 0);
    set_number(&mut file, SECTION_TABLE, table_offset);
    file[SECTION_COUNT] += sections.len() as u8;
    file.extend(table);
    file
}

fn append(file: &mut Vec<u8>, header: &mut [u8], data: &[u8]) {
    set_number(header, OFFSET, file.len());
    set_number(header, SIZE, data.len());
    file.extend(data);
}

fn number(bytes: &[u8], offset: usize) -> usize {
    usize::from_le_bytes(std::array::from_fn(|byte| bytes[offset + byte]))
}

fn set_number(bytes: &mut [u8], offset: usize, number: usize) {
    bytes[offset..][..8].copy_from_slice(&number.to_le_bytes());
}

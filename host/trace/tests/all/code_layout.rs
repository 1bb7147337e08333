//! Functions and source lines in files of the shapes that assemblers and graphics drivers write.

use wavetap_trace::code::CodeObject;

const RELOCATABLE: u8 = 1;
const LINKED: u8 = 3;

/// An ELF file whose sections are the names, then `sections`. Those named `.text…` are code at address 0.
fn elf(kind: u8, sections: &[(&str, &[u8])]) -> CodeObject {
    let mut names = b"\0first\0second\0alias\0".to_vec();
    let (mut file, mut table) = (vec![0; 64], vec![0; 64]);
    let mut add = |name: usize, kind: u32, flags: u64, data: &[u8]| {
        table.extend([name as u32, kind].map(u32::to_le_bytes).concat());
        // The link, of a symbol table to its names, is section 1.
        table.extend(
            [flags, 0, file.len() as u64, data.len() as u64, 1, 256, 0]
                .map(u64::to_le_bytes)
                .concat(),
        );
        file.extend(data);
    };
    let starts: Vec<_> = sections
        .iter()
        .map(|(name, _)| (names.len(), names.extend(name.bytes().chain([0]))).0)
        .collect();
    add(0, 3, 0, &names);
    for (start, (name, data)) in starts.into_iter().zip(sections) {
        add(
            start,
            if *name == ".symtab" { 2 } else { 1 },
            if name.starts_with(".text") { 6 } else { 0 },
            data,
        );
    }
    let table_offset = (file.len() as u64).to_le_bytes();
    for (offset, field) in [
        (0, &b"\x7fELF"[..]),
        (16, &[kind]),
        (40, &table_offset),
        (60, &[sections.len() as u8 + 2, 0, 1]),
    ] {
        file[offset..][..field.len()].copy_from_slice(field);
    }
    CodeObject::parse([file, table].concat()).unwrap()
}

const FIRST: u8 = 1;
const SECOND: u8 = 7;
const ALIAS: u8 = 14;
const GLOBAL_LABEL: u8 = 0x10;
const FUNCTION: u8 = 0x12;

fn symbol(name: u8, kind: u8, section: u8, value: u64, size: u64) -> Vec<u8> {
    [
        [name, 0, 0, 0, kind, 0, section, 0],
        value.to_le_bytes(),
        size.to_le_bytes(),
    ]
    .concat()
}

fn function(object: &CodeObject, address: u64) -> (&str, u64, u64) {
    object
        .function_at(address)
        .map(|it| (it.name.as_str(), it.address, it.size))
        .unwrap()
}

#[test]
fn a_label_without_a_size_runs_to_the_next_and_one_inside_a_function_is_ignored() {
    let symbols = [
        symbol(FIRST, GLOBAL_LABEL, 2, 8, 0),
        symbol(SECOND, FUNCTION, 2, 32, 999),
        symbol(ALIAS, GLOBAL_LABEL, 2, 40, 0),
    ];
    let object = elf(
        LINKED,
        &[(".text", &[0; 64]), (".symtab", &symbols.concat())],
    );
    assert_eq!(
        [4, 28, 44].map(|at| function(&object, at)),
        [(".text", 0, 8), ("first", 8, 24), ("second", 32, 32)]
    );
    assert_eq!(object.entry_points(), [8, 32]);
}

#[test]
fn the_code_sections_of_an_unlinked_file_follow_each_other() {
    let symbols = [
        symbol(FIRST, FUNCTION, 2, 0, 16),
        symbol(SECOND, FUNCTION, 3, 0, 8),
    ]
    .concat();
    let object = elf(
        RELOCATABLE,
        &[
            (".text.a", &[1; 16]),
            (".text.b", &[2; 8]),
            (".symtab", &symbols),
        ],
    );
    assert_eq!(
        [0, 260].map(|at| function(&object, at)),
        [("first", 0, 16), ("second", 256, 8)]
    );
    assert_eq!(object.code_at(260), [2; 4]);
}

#[test]
fn an_inlined_line_comes_before_its_call_site() {
    let sized = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    let range = |start: u64, size: u8| [&start.to_le_bytes()[..], &[size]].concat();
    // A unit with a line table, a function and an inlined call with its file and line. Each has an address and a size.
    let abbreviations = b"\x01\x11\x01\x11\x01\x12\x0b\x10\x17\0\0\x02\x2e\x01\x11\x01\x12\x0b\0\0\
                          \x03\x1d\0\x11\x01\x12\x0b\x58\x0b\x59\x0b\0\0\0";
    let (unit_header, call_site) = ([4, 0, 0, 0, 0, 0, 8], [1, 11]);
    let entries = [
        &[1][..],
        &range(16, 16),
        &[0; 4],
        &[2],
        &range(16, 16),
        &[3],
        &range(24, 8),
        &call_site,
        &[0, 0],
    ];
    let info = sized(&[&unit_header[..], &entries.concat()].concat());
    let files = sized(b"\x01\x01\x01\xfb\x0e\x0d\0\x01\x01\x01\x01\0\0\0\x01\0\0\x01\0/k.hip\0\0\0\0/dot.h\0\0\0\0\0");
    // Line 10 of the first file at address 16, then line 30 of the second from 24 to 32.
    let rows =
        b"\0\x09\x02\x10\0\0\0\0\0\0\0\x03\x09\x01\x04\x02\x02\x08\x03\x14\x01\x02\x08\0\x01\x01";
    let lines = sized(&[&[4, 0][..], &files, rows].concat());
    let sections = [
        (".text", &[0; 64][..]),
        (".debug_abbrev", abbreviations),
        (".debug_info", &info),
        (".debug_line", &lines),
    ];

    let object = elf(LINKED, &sections);
    let source = |address| {
        object
            .source_at(address)
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" -> ")
    };
    assert_eq!(
        [20, 28, 32, u64::MAX].map(source),
        ["/k.hip:10", "/dot.h:30 -> /k.hip:11", "", ""]
    );
    assert_eq!(Vec::from_iter(object.source_files()), ["/dot.h", "/k.hip"]);
    assert_eq!(elf(RELOCATABLE, &sections).source_at(20), []);
}

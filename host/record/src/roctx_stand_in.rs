//! A stand-in for `libroctx64.so`, so that a program which opens that library by name finds the tool's functions.
//!
//! A plain link to the tool would do, but the loader then complains that the symbol version `ROCTX_4.1` is missing,
//! and Rust cannot give a library one. So this is an ELF file with no code and no symbols. It defines the version and
//! depends on the tool, where the loader goes on to look.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const SONAME: &str = "libroctx64.so.4";
const LINK_NAME: &str = "libroctx64.so";
const SYMBOL_VERSION: &str = "ROCTX_4.1";

// The file's layout: the header, three segments, the dynamic section, and the tables that this names.
const HEADER_BYTES: u64 = 64;
const SEGMENTS: u16 = 3;
const SEGMENT_BYTES: u16 = 56;
const DYNAMIC: u64 = HEADER_BYTES + (SEGMENTS * SEGMENT_BYTES) as u64;
const DYNAMIC_BYTES: u64 = 11 * 16;
const SYMBOLS: u64 = DYNAMIC + DYNAMIC_BYTES;
const SYMBOL_BYTES: u64 = 24;
const HASH_TABLE: u64 = SYMBOLS + SYMBOL_BYTES;
const SYMBOL_VERSIONS: u64 = HASH_TABLE + 16;
const DEFINITIONS: u64 = SYMBOL_VERSIONS + 4;
const DEFINITION_BYTES: u32 = 28;
const STRINGS: u64 = DEFINITIONS + 2 * DEFINITION_BYTES as u64;

/// Writes the stand-in for the tool library at `tool` into `folder`, under both of the library's names.
pub(crate) fn write(folder: &Path, tool: &Path) -> io::Result<()> {
    let mut header = [0; HEADER_BYTES as usize];
    std::fs::File::open(tool)?.read_exact(&mut header)?;
    std::fs::write(folder.join(SONAME), image(&header, tool))?;
    std::fs::copy(folder.join(SONAME), folder.join(LINK_NAME))?;
    Ok(())
}

/// The bytes of a file that is being put together.
#[derive(Default)]
struct Image(Vec<u8>);

impl Image {
    fn halves(&mut self, values: &[u16]) {
        self.0
            .extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    }

    fn words(&mut self, values: &[u32]) {
        self.0
            .extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    }

    fn doublewords(&mut self, values: &[u64]) {
        self.0
            .extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    }

    /// A segment that is readable and writable, and lies in memory as it does in the file.
    fn segment(&mut self, kind: u32, start: u64, bytes: u64, alignment: u64) {
        self.words(&[kind, libc::PF_R | libc::PF_W]);
        self.doublewords(&[start, start, start, bytes, bytes, alignment]);
    }

    /// An `Elf64_Verdef` with its one name. The first is always the file's own, and the second is the last here.
    fn version_definition(&mut self, index: u16, name: &str, name_offset: u64) {
        const NAME_PLACE: u32 = 20;
        let is_base = index == 1;
        let next = if is_base { DEFINITION_BYTES } else { 0 };
        self.halves(&[1, is_base.into(), index, 1]);
        self.words(&[elf_hash(name), NAME_PLACE, next]);
        self.words(&[name_offset as u32, 0]);
    }
}

fn image(tool_header: &[u8; HEADER_BYTES as usize], tool: &Path) -> Vec<u8> {
    let mut strings = vec![0];
    let mut add_string = |text: &[u8]| {
        let offset = strings.len() as u64;
        strings.extend(text);
        strings.push(0);
        offset
    };
    let needed = add_string(tool.as_os_str().as_bytes());
    let soname = add_string(SONAME.as_bytes());
    let version = add_string(SYMBOL_VERSION.as_bytes());
    let string_bytes = strings.len() as u64;

    // The class, the machine and its flags are the tool's. There is no entry point and no section.
    let mut image = Image::default();
    image.0.extend(&tool_header[..24]);
    image.doublewords(&[0, HEADER_BYTES, 0]);
    image.0.extend(&tool_header[48..52]);
    image.halves(&[HEADER_BYTES as u16, SEGMENT_BYTES, SEGMENTS, 0, 0, 0]);

    image.segment(libc::PT_LOAD, 0, STRINGS + string_bytes, 1 << 16);
    image.segment(libc::PT_DYNAMIC, DYNAMIC, DYNAMIC_BYTES, 8);
    // Without this one the loader would make the program's stack executable.
    image.segment(libc::PT_GNU_STACK, 0, 0, 16);

    image.doublewords(&[1, needed]); // DT_NEEDED
    image.doublewords(&[14, soname]); // DT_SONAME
    image.doublewords(&[4, HASH_TABLE]); // DT_HASH
    image.doublewords(&[5, STRINGS]); // DT_STRTAB
    image.doublewords(&[10, string_bytes]); // DT_STRSZ
    image.doublewords(&[6, SYMBOLS]); // DT_SYMTAB
    image.doublewords(&[11, SYMBOL_BYTES]); // DT_SYMENT
    image.doublewords(&[0x6fff_fff0, SYMBOL_VERSIONS]); // DT_VERSYM
    image.doublewords(&[0x6fff_fffc, DEFINITIONS]); // DT_VERDEF
    image.doublewords(&[0x6fff_fffd, 2]); // DT_VERDEFNUM
    image.doublewords(&[0, 0]); // DT_NULL

    // The null symbol, a hash table of one empty bucket and one chain, and the null symbol's version.
    image.doublewords(&[0, 0, 0]);
    image.words(&[1, 1, 0, 0]);
    image.halves(&[0, 0]);
    image.version_definition(1, SONAME, soname);
    image.version_definition(2, SYMBOL_VERSION, version);
    debug_assert_eq!(image.0.len() as u64, STRINGS);
    image.0.extend(strings);
    image.0
}

/// The hash of the System V ABI, by which the loader compares versions before their names.
fn elf_hash(name: &str) -> u32 {
    let mut hash = 0u32;
    for byte in name.bytes() {
        hash = (hash << 4).wrapping_add(byte.into());
        let top = hash & 0xf000_0000;
        hash = (hash ^ top >> 24) & !top;
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_in_every_program_that_needs_the_c_library() {
        assert_eq!(elf_hash("GLIBC_2.2.5"), 0x0969_1a75);
    }
}

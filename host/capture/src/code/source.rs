//! Source lines from DWARF.

// The index borrows the file's bytes for as long as both live.
#![allow(unsafe_code)]

use super::elf::Elf;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use addr2line::{Context, Location};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use wavetap_host::text::clipped;

/// Listings repeat an instruction's source lines in every row, so a few bytes of DWARF could fill a disk.
const MAX_PATH_BYTES: usize = 4096;
const MAX_FRAMES: usize = 128;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    /// The file, as the compiler recorded it.
    pub path: String,
    /// Counted from 1. It is 0 for code that the compiler made up or merged from several lines.
    pub line: u32,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

pub(super) struct SourceLines {
    /// Declared first, so that it is dropped before the bytes that it borrows.
    context: Mutex<Context<EndianSlice<'static, LittleEndian>>>,
    _elf: Arc<Elf>,
}

impl SourceLines {
    pub(super) fn load(elf: &Arc<Elf>) -> Option<Self> {
        // An unlinked file's offsets and addresses are still zero, so its lines would be wrong.
        if elf.is_relocatable() || elf.section_named(".debug_info").is_none() {
            return None;
        }
        let Ok(dwarf) = Dwarf::load(|section: SectionId| {
            let data = elf.section_named(section.name()).unwrap_or_default();
            // SAFETY: `_elf` keeps these bytes alive and in place, and nothing that borrows them leaves `Self`.
            Ok::<_, Infallible>(EndianSlice::new(
                unsafe { &*std::ptr::from_ref(data) },
                LittleEndian,
            ))
        });
        let context = match Context::from_dwarf(dwarf) {
            Ok(context) => context,
            Err(error) => {
                tracing::warn!(
                    "no source lines: the debug information is compressed or damaged ({error})"
                );
                return None;
            }
        };
        Some(Self {
            context: Mutex::new(context),
            _elf: Arc::clone(elf),
        })
    }

    /// The paths of all lines. A file that only calls inlined code has no row of its own, so each row's frames count.
    pub(super) fn files(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        for address in self.row_addresses() {
            files.extend(self.at(address).into_iter().map(|line| line.path));
        }
        files
    }

    fn row_addresses(&self) -> Vec<u64> {
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        match context.find_location_range(0, u64::MAX) {
            Ok(rows) => rows.map(|(address, ..)| address).collect(),
            Err(_) => Vec::new(),
        }
    }

    pub(super) fn at(&self, address: u64) -> Vec<SourceLine> {
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        let Ok(mut frames) = context.find_frames(address).skip_all_loads() else {
            return Vec::new();
        };
        let line = |place: Location<'_>| {
            Some(SourceLine {
                path: clipped(place.file?, MAX_PATH_BYTES),
                line: place.line.unwrap_or(0),
            })
        };
        std::iter::from_fn(|| frames.next().ok().flatten())
            .take(MAX_FRAMES)
            .filter_map(|frame| line(frame.location?))
            .collect()
    }
}

//! Instructions that have been classified, so that other engines, dispatches and ranks need not do it again.

use super::Code;
use foldhash::HashMap;
use std::sync::{PoisonError, RwLock};
use wavetap_core::Gfx;
use wavetap_core::isa::Instruction;

/// No instruction is longer, even with its prefix and its literal.
const LONGEST: usize = 32;
/// The number of entries at which all are forgotten. They take about 16 MiB.
const MAX_ENTRIES: usize = 100_000;

/// The code from an instruction on. Keyed by bytes, equal code in different files is one entry.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    gfx: Gfx,
    bytes: [u8; LONGEST],
    length: u8,
}

#[derive(Default)]
pub(super) struct Classified(RwLock<HashMap<Key, Option<Instruction>>>);

impl Classified {
    /// As [`Code::instruction_at`].
    pub(super) fn instruction_at(&self, code: &Code, address: u64) -> Option<Instruction> {
        let bytes = code.object.code_at(address);
        let bytes = &bytes[..bytes.len().min(LONGEST)];
        let mut key = Key {
            gfx: code.gfx,
            bytes: [0; LONGEST],
            length: bytes.len() as u8,
        };
        key.bytes[..bytes.len()].copy_from_slice(bytes);
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries.get(&key) {
            return *known;
        }
        drop(entries);

        let found = code.instruction_at(address);
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() == MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, found);
        found
    }
}

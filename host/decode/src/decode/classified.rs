//! Instructions that have been classified, so that other engines, dispatches and ranks need not do it again.

use super::Code;
use foldhash::HashMap;
use std::sync::{PoisonError, RwLock};
use wavetap_core::isa::Instruction;
use wavetap_core::{Family, Gfx};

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
pub(super) struct Classified(RwLock<HashMap<Key, Instruction>>);

impl Classified {
    /// As [`Code::instruction_at`].
    pub(super) fn instruction_at(&self, code: &Code, address: u64) -> Option<Instruction> {
        let found = self.first(code.family.as_ref(), code.gfx, code.object.code_at(address));
        (found != Instruction::UNKNOWN).then_some(found)
    }

    fn first(&self, family: &dyn Family, gfx: Gfx, code: &[u8]) -> Instruction {
        let code = &code[..code.len().min(LONGEST)];
        let mut key = Key {
            gfx,
            bytes: [0; LONGEST],
            length: code.len() as u8,
        };
        key.bytes[..code.len()].copy_from_slice(code);
        if let Some(known) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
        {
            return *known;
        }

        let mut found = [Instruction::UNKNOWN];
        family.classify(gfx, code, &mut found);
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() == MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, found[0]);
        found[0]
    }
}

//! The warning about opcodes that the tables lack.

use super::placed::Placement;
use super::warning::DecodeWarning;
use std::collections::BTreeMap;
use wavetap_core::sqtt::stitch::Program;

/// The warning names this many opcodes, and counts the rest.
const MAX_NAMED: usize = 8;

/// The warning that names each unknown opcode that the waves reached, with its lowest address.
pub(super) fn warning(program: &Program, placements: &[Placement]) -> Option<DecodeWarning> {
    let mut first_places = BTreeMap::new();
    for line in program.unknown_lines() {
        let Some(opcode) = line.instruction.unknown_opcode() else {
            continue;
        };
        let Some(place) = placements
            .iter()
            .find_map(|placement| Some((placement.code.id, placement.address(line.pc)?)))
        else {
            continue;
        };
        let first = first_places
            .entry((opcode.format, opcode.number))
            .or_insert(place);
        *first = place.min(*first);
    }
    if first_places.is_empty() {
        return None;
    }

    let mut named = Vec::new();
    for ((format, number), (code_object, address)) in first_places.iter().take(MAX_NAMED) {
        let format = format.to_uppercase();
        named.push(format!(
            "{format} opcode {number:#x} at {address:#x} in code object {code_object}"
        ));
    }
    if first_places.len() > MAX_NAMED {
        named.push(format!("and {} more", first_places.len() - MAX_NAMED));
    }
    Some(DecodeWarning::UnknownOpcodes(named))
}

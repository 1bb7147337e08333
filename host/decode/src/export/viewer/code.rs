//! `code.json`: the listing, whose rows the wave files refer to by number.

use super::folder::Draft;
use crate::export::Rows;
use crate::export::first_pass::FirstPass;
use crate::export::listing::Row;
use crate::markers::Marker;
use crate::stats::Sums;
use std::borrow::Cow;
use std::collections::BTreeSet;
use wavetap_capture::output::WriteError;
use wavetap_core::isa::{Instruction, WaitCounter};

/// A marker's code object, id, kind, name and source.
type MarkerRow<'a> = (u64, u32, &'static str, &'a str, Option<&'a str>);

pub(super) fn write(draft: &Draft, first_pass: &FirstPass<'_>) -> Result<(), WriteError> {
    #[derive(serde::Serialize)]
    struct File<'a, R> {
        code: R,
        header: &'static str,
        #[serde(skip_serializing_if = "BTreeSet::is_empty")]
        sqtt_funcmap: BTreeSet<MarkerRow<'a>>,
        #[serde(skip_serializing_if = "BTreeSet::is_empty")]
        sqtt_funcmap_payloads: BTreeSet<(u64, u32, u32)>,
        version: &'static str,
    }

    // The viewer draws no scope without a row, so bare numbers have theirs too. It refuses code object 0.
    let mut sqtt_funcmap = BTreeSet::new();
    let mut sqtt_funcmap_payloads = BTreeSet::new();
    let engines = first_pass.engines.iter().flat_map(|it| &it.markers);
    for marker in engines.flat_map(|it| &it.markers) {
        let Marker {
            code_object: object @ 1..,
            id,
            row,
            payload_words,
        } = marker
        else {
            continue;
        };
        sqtt_funcmap.insert((
            *object,
            *id,
            row.kind.letter(),
            &*row.name,
            row.source.as_deref(),
        ));
        if *payload_words > 0 {
            sqtt_funcmap_payloads.insert((*object, *id, *payload_words));
        }
    }

    let rows = first_pass
        .listing
        .rows
        .iter()
        .enumerate()
        .map(|(line, row)| {
            let Sums {
                hits,
                latency,
                stall,
                idle,
            } = row.sums;
            (
                text(row),
                0,
                line,
                &row.source,
                row.code_object,
                row.address,
                hits,
                latency,
                stall,
                idle,
            )
        });
    let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
    draft.json(
        "code.json",
        &File {
            code: Rows(rows),
            header,
            sqtt_funcmap,
            sqtt_funcmap_payloads,
            version: super::VERSION,
        },
    )
}

/// Readers of the folder have nothing but this text, so even without LLVM it has the operands that carry meaning.
fn text(row: &Row) -> Cow<'_, str> {
    let bare = row
        .instruction
        .as_ref()
        .filter(|instruction| instruction.mnemonic() == row.text);
    match bare.and_then(operands) {
        Some(operands) => format!("{} {operands}", row.text).into(),
        None => row.text.as_str().into(),
    }
}

/// A branch's distance or a wait's counts, as LLVM spells them.
fn operands(instruction: &Instruction) -> Option<String> {
    const NO_WAIT: u16 = 0x3f;
    if let Some(target) = instruction.branch_target(0) {
        return Some(((target.wrapping_sub(4) / 4) as u16).to_string());
    }
    let (_, first) = instruction.waits().next()?;
    let count = |is_ds| {
        let mut waits = instruction
            .waits()
            .filter(|(counter, _)| (*counter == WaitCounter::Ds) == is_ds);
        waits.next().map_or(NO_WAIT, |(_, count)| count.into())
    };
    Some(match instruction.mnemonic() {
        "s_wait_idle" => return None,
        "s_waitcnt" => instruction
            .waits()
            .map(|(name, count)| format!("{name}({count})"))
            .collect::<Vec<_>>()
            .join(" "),
        name if name.ends_with("cnt_dscnt") => format!("{:#x}", count(false) << 8 | count(true)),
        name if name.starts_with("s_waitcnt_") => format!("null, {first:#x}"),
        _ => format!("{first:#x}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_and_branches_are_spelled_as_they_were_read() {
        for (major, text) in [
            (9, "s_waitcnt vmcnt(17) lgkmcnt(0)"),
            (9, "s_cbranch_scc1 65522"),
            (9, "s_branch 58"),
            (11, "s_waitcnt_vscnt null, 0x3"),
            (12, "s_wait_kmcnt 0x0"),
            (12, "s_wait_loadcnt_dscnt 0x201"),
            (12, "s_wait_storecnt_dscnt 0x3f00"),
        ] {
            let instruction = wavetap_host::Families::linked()
                .listing_reader(major)
                .unwrap()
                .read(text, 4)
                .unwrap();
            assert_eq!(
                format!(
                    "{} {}",
                    instruction.mnemonic(),
                    operands(&instruction).unwrap()
                ),
                text
            );
        }
    }
}

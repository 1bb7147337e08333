//! Two listings, side by side.
//!
//! Instructions align by their mnemonics, since any edit moves addresses and renames registers.

use super::model::{AlignedRow, Edit, ListedInstruction};
use crate::report::model::{Dispatch, Row, ratio};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::HashMap;

/// The most instructions of a side that are aligned. The time to align unlike code grows with their square.
const MAX_ROWS: usize = 10_000;

/// The aligned rows, and the number of instructions that are left out.
pub(super) fn align(dispatches: [&Dispatch; 2]) -> (Vec<AlignedRow>, u64) {
    let listings = dispatches.map(|it| &it.listing[..it.listing.len().min(MAX_ROWS)]);
    let left_out = dispatches.map(|it| it.listing.len().saturating_sub(MAX_ROWS) as u64);
    let [old, new] =
        listings.map(|rows| Vec::from_iter(rows.iter().map(|row| row.cost.site.mnemonic())));
    let listed = |side: usize, place: usize| instruction(&listings[side][place], dispatches[side]);

    let mut rows = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old_places, new_places) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            for (i, j) in old_places.zip(new_places) {
                let [before, after] = [listed(0, i), listed(1, j)];
                let edit = if before.text == after.text {
                    Edit::Same
                } else {
                    Edit::Operands
                };
                rows.push(AlignedRow {
                    edit,
                    sides: [Some(before), Some(after)],
                });
            }
            continue;
        }
        rows.extend(old_places.map(|place| AlignedRow {
            edit: Edit::Removed,
            sides: [Some(listed(0, place)), None],
        }));
        rows.extend(new_places.map(|place| AlignedRow {
            edit: Edit::Added,
            sides: [None, Some(listed(1, place))],
        }));
    }
    mark_moves(&mut rows);
    (rows, left_out[0] + left_out[1])
}

fn instruction(row: &Row, dispatch: &Dispatch) -> ListedInstruction {
    let cost = &row.cost;
    let cycles = cost.exposed_cycles as f64 + cost.busy_cycles as f64;
    ListedInstruction {
        address: cost.site.address,
        text: cost.site.text.clone(),
        depth: row.depth,
        cycles: ratio(cycles, dispatch.wave_cycles.count as f64),
        cause: cost.cause,
    }
}

/// Marks an instruction as moved if its text is removed in one place and added in one other.
fn mark_moves(rows: &mut [AlignedRow]) {
    let mut places = HashMap::<&str, [Vec<usize>; 2]>::new();
    for (place, row) in rows.iter().enumerate() {
        match &row.sides {
            [Some(removed), None] => places.entry(&removed.text).or_default()[0].push(place),
            [None, Some(added)] => places.entry(&added.text).or_default()[1].push(place),
            _ => {}
        }
    }
    let unique = places
        .into_values()
        .filter(|sides| sides.iter().all(|side| side.len() == 1));
    let moved = Vec::from_iter(unique.flatten().flatten());
    for place in moved {
        rows[place].edit = Edit::Moved;
    }
}

//! The lines and loops that a query's focus selects.

use super::view::View;
use crate::report::Focus;

/// The number of instructions on each side of an address that are listed.
const AROUND: usize = 12;

/// The code that a query is about.
pub(super) struct Scope {
    /// The lines that rankings draw from.
    pub lines: Vec<u32>,
    /// The lines of the listing.
    pub listed: Vec<u32>,
    /// The numbers of the loops, hottest first.
    pub loops: Vec<usize>,
}

/// The code that `focus` names, or `None` if the dispatch lacks the loop or address in focus.
pub(super) fn scope(view: &View<'_>, focus: Option<Focus>) -> Option<Scope> {
    let all: Vec<u32> = view.placed().collect();
    let mut loops = view.hottest_loops();
    let holder = |address: u64| {
        let holds = |line: &u32| {
            address.wrapping_sub(view.line(*line).at.address)
                < view.line(*line).instruction.size().into()
        };
        all.iter().position(holds)
    };
    match focus {
        None => Some(Scope {
            lines: all,
            listed: Vec::new(),
            loops,
        }),
        Some(Focus::Listing) if all.is_empty() => None,
        Some(Focus::Listing) => Some(Scope {
            lines: all.clone(),
            listed: all,
            loops,
        }),
        Some(Focus::Loop(address)) => {
            let closed = loops
                .iter()
                .copied()
                .find(|number| view.back_edge(*number).address == address);
            let number = closed.or_else(|| view.flow.innermost[all[holder(address)?] as usize])?;
            loops.retain(|inner| view.flow.holds(number, view.flow.loops[*inner].header));
            let lines: Vec<_> = all
                .into_iter()
                .filter(|line| view.flow.holds(number, *line))
                .collect();
            Some(Scope {
                listed: lines.clone(),
                lines,
                loops,
            })
        }
        Some(Focus::Address(address)) => {
            let place = holder(address)?;
            loops.retain(|number| view.flow.holds(*number, all[place]));
            let waits = view
                .extra(all[place])
                .awaited_by
                .0
                .iter()
                .map(|(wait, _)| *wait)
                .filter(|wait| *wait != 0);
            let listed =
                all[place.saturating_sub(AROUND)..all.len().min(place + AROUND + 1)].to_vec();
            Some(Scope {
                lines: [all[place]].into_iter().chain(waits).collect(),
                listed,
                loops,
            })
        }
    }
}

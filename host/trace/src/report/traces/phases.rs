//! The stretches between barriers, for each group of waves. A barrier names a group: the first that its waves
//! reach, or else an early one that a branch lets other waves skip.

use super::pass::{PhaseSums, kind};
use super::view::View;
use crate::report::model::{Kind, Phase, ratio, totals};
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

/// One phase of one group. Its barriers are lines.
pub(super) struct PhaseRuns {
    pub group: u32,
    pub from: u32,
    pub to: u32,
    pub sums: PhaseSums,
}

/// The phases that end at one of `lines`, those with the most time first.
pub(super) fn runs(view: &View<'_>, lines: &[u32]) -> Vec<PhaseRuns> {
    let mut all = Vec::new();
    for &to in lines {
        for (group, phases) in &view.barrier_sums(to).phases.0 {
            for &(from, sums) in &phases.0 {
                let group = *group;
                if group != 0 && from != 0 {
                    all.push(PhaseRuns {
                        group,
                        from,
                        to,
                        sums,
                    });
                }
            }
        }
    }
    all.sort_by_key(|run| {
        let cycles = run.sums.cycles.saturating_add(run.sums.wait_cycles);
        (
            Reverse(cycles),
            view.line(run.group).at,
            view.line(run.from).at,
        )
    });
    all
}

pub(super) fn describe(view: &View<'_>, run: &PhaseRuns) -> Phase {
    let address = |line: u32| view.line(line).at.address;
    let mean = |sum: u64| ratio(sum as f64, run.sums.count as f64);
    let path = shortest_path(view, run.from, run.to);
    // The count includes the barrier itself, which can take two tokens.
    let is_usual_path = mean(run.sums.instructions) <= 1.1 * path.len() as f64 + 2.0;
    let kinds = path
        .iter()
        .map(|line| (kind(&view.line(*line).instruction), 1));
    Phase {
        group: address(run.group),
        waves: view.barrier_sums(run.group).group_waves as u64,
        from: address(run.from),
        to: address(run.to),
        count: run.sums.count,
        cycles: mean(run.sums.cycles),
        wait_cycles: mean(run.sums.wait_cycles),
        mix: totals(kinds.filter(|_| is_usual_path)),
    }
}

/// The lines between two barriers, on the shortest way that waves took without passing another.
fn shortest_path(view: &View<'_>, from: u32, to: u32) -> Vec<u32> {
    let mut before = BTreeMap::new();
    let mut pending = VecDeque::from([from]);
    while let Some(line) = pending.pop_front() {
        for &(next, _) in &view.flow.edges[line as usize] {
            if next == to {
                let back = std::iter::successors(Some(line), |line| before.get(line).copied());
                return back.filter(|line| *line != from).collect();
            }
            let is_barrier = kind(&view.line(next).instruction) == Kind::Barrier;
            if !is_barrier && next != from && !before.contains_key(&next) {
                before.insert(next, line);
                pending.push_back(next);
            }
        }
    }
    Vec::new()
}

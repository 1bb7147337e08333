//! Finds what in one capture stands for what in the other. Addresses are no guide, since any edit moves them.

use crate::report::identity::is_runtime_kernel;
use crate::report::model::{Kind, Loop, Wait};
use std::collections::BTreeMap;

/// An index into each side. One of them may be missing.
pub(super) type Pair = (Option<usize>, Option<usize>);

/// Takes the best-scoring pairs first. The result is in the order of the first side, then the rest of the second.
fn greedy(counts: [usize; 2], mut scored: Vec<(f64, usize, usize)>) -> Vec<Pair> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut partners, mut taken) = (vec![None; counts[0]], vec![false; counts[1]]);
    for (_, a, b) in scored {
        if partners[a].is_none() && !taken[b] {
            (partners[a], taken[b]) = (Some(b), true);
        }
    }
    let rest = (0..counts[1])
        .filter(|b| !taken[*b])
        .map(|b| (None, Some(b)));
    partners
        .into_iter()
        .enumerate()
        .map(|(a, b)| (Some(a), b))
        .chain(rest)
        .collect()
}

/// Kernels pair by name. Then one pairs with the only other that has its name but for template arguments and
/// parameters, and the two kernels of captures that have only one pair whatever they are called, unless one is HIP's.
pub(super) fn kernels(a: &[&str], b: &[&str]) -> Vec<Pair> {
    let places: BTreeMap<_, _> = b.iter().zip(0..).collect();
    let mut scored: Vec<_> = a
        .iter()
        .zip(0..)
        .filter_map(|(name, index)| Some((2.0, index, *places.get(name)?)))
        .collect();
    let mut by_stem = BTreeMap::<String, [Vec<usize>; 2]>::new();
    for (left, right) in greedy([a.len(), b.len()], scored.clone()) {
        let (side, index, name) = match (left, right) {
            (Some(index), None) => (0, index, a[index]),
            (None, Some(index)) => (1, index, b[index]),
            _ => continue,
        };
        let name = name.replace("(anonymous namespace)", "");
        by_stem
            .entry(name.split(['<', '(']).next().unwrap_or_default().to_owned())
            .or_default()[side]
            .push(index);
    }
    scored.extend(
        by_stem
            .values()
            .filter(|sides| sides.iter().all(|side| side.len() == 1))
            .map(|[a, b]| (1.0, a[0], b[0])),
    );
    if let ([first], [second]) = (a, b)
        && !is_runtime_kernel(Some(first))
        && !is_runtime_kernel(Some(second))
    {
        scored.push((0.0, 0, 0));
    }
    greedy([a.len(), b.len()], scored)
}

/// Loops pair by their mix, their depth, their share of the time and their order.
pub(super) fn loops(a: &[Loop], b: &[Loop], cycles: [u64; 2]) -> Vec<Pair> {
    const LEAST_SCORE: f64 = 1.5;
    let traits = |all: &[Loop], cycles: u64| -> Vec<_> {
        let one = |found: &Loop| {
            let instructions = found.mix.values().sum::<f64>().max(1.0);
            let mix: Vec<_> = Kind::ALL
                .iter()
                .map(|kind| found.mix.get(kind).unwrap_or(&0.0) / instructions)
                .collect();
            let place = all
                .iter()
                .filter(|other| other.back_edge < found.back_edge)
                .count() as f64
                / all.len() as f64;
            (
                mix,
                found.depth,
                found.time.cycles as f64 / cycles.max(1) as f64,
                place,
            )
        };
        all.iter().map(one).collect()
    };
    let (left, right, mut scored) = (traits(a, cycles[0]), traits(b, cycles[1]), Vec::new());
    for (i, (mix, depth, share, place)) in left.iter().enumerate() {
        for (j, (other_mix, other_depth, other_share, other_place)) in right.iter().enumerate() {
            let alike: f64 = mix.iter().zip(other_mix).map(|(a, b)| a.min(*b)).sum();
            let weight = share.min(*other_share);
            let score = 2.0 * alike + weight + 0.3 * f64::from(depth == other_depth)
                - 0.3 * (place - other_place).abs();
            scored.extend((score >= LEAST_SCORE).then_some((score, i, j)));
        }
    }
    greedy([a.len(), b.len()], scored)
}

/// How alike two waits are, or 0 if they wait for different things.
fn likeness(a: &Wait, b: &Wait) -> u32 {
    let [first, second] =
        [a, b].map(|wait| wait.awaited.first().map(|access| access.site.mnemonic()));
    let memory = |name: &str| (name.starts_with("ds_"), name.starts_with("s_"));
    let (a, b) = (&a.cost.site, &b.cost.site);
    if first.map(memory) != second.map(memory) && a.text != b.text {
        return 0;
    }
    let [a_counters, b_counters] =
        [a, b].map(|site| site.text.bytes().filter(|byte| !byte.is_ascii_digit()));
    let alike = [
        a.text == b.text,
        a_counters.eq(b_counters),
        a.source.is_some() && a.source == b.source,
    ];
    1 + 2 * u32::from(first == second) + alike.map(u32::from).iter().sum::<u32>()
}

/// Aligns two lists of waits that are in the order of the program, and keeps that order.
pub(super) fn waits(a: &[&Wait], b: &[&Wait]) -> Vec<Pair> {
    // The best score for the waits from `i` and from `j` on.
    let mut best = vec![vec![0; b.len() + 1]; a.len() + 1];
    for i in (0..a.len()).rev() {
        for j in (0..b.len()).rev() {
            best[i][j] = (likeness(a[i], b[j]) + best[i + 1][j + 1])
                .max(best[i + 1][j])
                .max(best[i][j + 1]);
        }
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < a.len() || j < b.len() {
        let score = a.get(i).zip(b.get(j)).map_or(0, |(a, b)| likeness(a, b));
        pairs.push(match score {
            1.. if best[i][j] == score + best[i + 1][j + 1] => (Some(i), Some(j)),
            _ if i < a.len() && best[i][j] == best[i + 1][j] => (Some(i), None),
            _ => (None, Some(j)),
        });
        let (left, right) = pairs[pairs.len() - 1];
        (i, j) = (
            i + usize::from(left.is_some()),
            j + usize::from(right.is_some()),
        );
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_pair_by_name_and_then_by_name_without_arguments() {
        let pairs = kernels(
            &["gemm<64>(int)", "copy", "old"],
            &["new", "copy", "gemm<128>(int)"],
        );
        assert_eq!(
            pairs,
            [
                (Some(0), Some(2)),
                (Some(1), Some(1)),
                (Some(2), None),
                (None, Some(0))
            ]
        );
        assert_eq!(kernels(&["old"], &["new"]), [(Some(0), Some(0))]);
    }

    #[test]
    fn kernels_that_differ_only_in_arguments_are_not_guessed_among() {
        assert!(
            kernels(&["f<1>", "f<2>"], &["f<3>", "f<4>"])
                .iter()
                .all(|(a, b)| a.is_none() || b.is_none())
        );
    }
}

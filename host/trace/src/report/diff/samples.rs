//! Finds the shares of PC samples that moved. A share says where time goes and not how much, so it decides no outcome.

use super::model::{MovedShare, SampleDiff, label};
use super::pairing;
use crate::report::model::{KernelSamples, Report, SampleShare};
use std::collections::BTreeMap;

/// Smaller moves are not listed, however many samples show them.
const LEAST_POINTS: f64 = 1.0;

/// A kernel's shares with their names, by the keys that pair them.
type Shares<K> = BTreeMap<K, (String, SampleShare)>;

/// The kernels that both reports sampled by one method, hottest in the first report first.
pub(super) fn kernels(reports: [&Report; 2]) -> Vec<SampleDiff> {
    let labels = reports.map(|report| {
        let all = report.samples.iter();
        Vec::from_iter(all.map(|it| label(it.name.as_deref(), it.variant.as_deref())))
    });
    let [a, b] = labels
        .each_ref()
        .map(|all| Vec::from_iter(all.iter().map(String::as_str)));
    let pairs = pairing::kernels(&a, &b).into_iter();
    pairs
        .filter_map(|(a, b)| Some([&reports[0].samples[a?], &reports[1].samples[b?]]))
        .filter(|[a, b]| a.method == b.method)
        .map(kernel)
        .collect()
}

fn kernel(pair: [&KernelSamples; 2]) -> SampleDiff {
    let counts = pair.map(|it| it.share.count);
    let mut source_lines = Vec::new();
    if pair.iter().all(|it| !it.source_lines.is_empty()) {
        let by_text = pair
            .iter()
            .all(|it| it.source_lines.iter().any(|line| line.text.is_some()));
        let are_whole = pair.map(|it| !it.omitted.contains_key("source_lines"));
        source_lines = moved(pair.map(|it| lines(it, by_text)), counts, are_whole);
    }
    SampleDiff {
        names: pair.map(|it| it.name.clone()),
        variants: pair.map(|it| it.variant.clone()),
        counts,
        causes: moved(pair.map(causes), counts, [true; 2]),
        source_lines,
    }
}

fn causes(kernel: &KernelSamples) -> Shares<String> {
    let stalls = kernel
        .stalls
        .iter()
        .map(|(cause, share)| (cause.to_string(), *share));
    let issued = kernel.issued.map(|share| ("issuing".to_owned(), share));
    stalls
        .chain(issued)
        .map(|named| (named.0.clone(), named))
        .collect()
}

/// Folders differ between checkouts, and any edit renumbers lines. Equal lines of one file count as one.
fn lines(kernel: &KernelSamples, by_text: bool) -> Shares<(&str, &str)> {
    let mut shares = Shares::new();
    for line in &kernel.source_lines {
        let place = line.source.rsplit('/').next().unwrap_or_default();
        let (file, number) = place.rsplit_once(':').unwrap_or((place, ""));
        let text = line.text.as_deref().filter(|_| by_text);
        let entry = shares.entry((file, text.map_or(number, str::trim)));
        let (_, sum) = entry.or_insert_with(|| (line.source.clone(), SampleShare::default()));
        sum.count += line.cost.share.count;
        sum.percent += line.cost.share.percent;
        sum.error_percent += line.cost.share.error_percent;
    }
    shares
}

/// `counts` are each side's samples. A key that a side lacks has none of them, if that side's list is whole.
fn moved<K: Ord>(
    shares: [Shares<K>; 2],
    counts: [u64; 2],
    are_whole: [bool; 2],
) -> Vec<MovedShare> {
    let share = |side: usize, key| match shares[side].get(key) {
        Some((_, share)) => Some(*share),
        None => are_whole[side].then(|| SampleShare::none_of(counts[side])),
    };
    let names = BTreeMap::from_iter(shares.iter().flatten().map(|(key, (name, _))| (key, name)));
    let all = names.into_iter().filter_map(|(key, name)| {
        Some(MovedShare {
            name: name.clone(),
            before: share(0, key)?,
            after: share(1, key)?,
        })
    });
    let mut moved = Vec::from_iter(all.filter(|it| {
        it.points().abs() > LEAST_POINTS.max(it.before.error_percent + it.after.error_percent)
    }));
    moved.sort_by(|a, b| b.points().abs().total_cmp(&a.points().abs()));
    moved
}

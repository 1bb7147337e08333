//! A dispatch's marked scopes, as a report lists them.

use super::pass::{Path, ScopeSums};
use crate::code::demangle;
use crate::report::model::{Marker, ratio, totals};

/// Every scope and point, each followed by those in it, in the order in which waves come to them.
pub(super) fn describe(sums: &ScopeSums) -> Vec<Marker> {
    let order = |path: &Path| {
        let prefixes = (1..=path.len()).map(|length| &path[..length]);
        Vec::from_iter(prefixes.map(|it| (sums.by_path[it].earliest, it.last().copied())))
    };
    let mut scopes = Vec::from_iter(&sums.by_path);
    scopes.sort_by_cached_key(|(path, _)| order(path));

    let mut markers = Vec::new();
    for (path, scope) in scopes {
        let is_timed = scope.cycles.count > 0;
        markers.push(Marker {
            name: demangle(&scope.marker.row.name),
            kind: scope.marker.row.kind,
            id: scope.marker.id,
            source: scope.marker.row.source.clone(),
            depth: path.len() - 1,
            count: scope.count,
            cycles: is_timed.then(|| scope.cycles.spread()),
            percent: is_timed.then(|| ratio(100.0 * scope.cycles.sum(), sums.wave_cycles)),
            traced_cycles: scope.traced_cycles,
            waited: totals(scope.waited.clone()),
        });
    }
    markers
}

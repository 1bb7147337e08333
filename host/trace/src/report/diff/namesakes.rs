//! Pairs the kernels of two reports, where one name can stand for several kernels.

use super::pairing::{self, Pair};
use super::subjects::Subject;
use crate::report::model::Shape;
use std::collections::BTreeMap;

/// What must stay the same for two kernels to pair. `None` keeps a kernel out of that round.
type Likeness = fn(&Shape) -> Option<Shape>;

/// The rounds of pairing, strictest first. An edit changes code and registers sooner than the launch.
const ROUNDS: [Likeness; 9] = [
    |shape| {
        let is_fingerprint = !shape.code.as_ref()?.starts_with(Shape::LOAD);
        is_fingerprint.then(|| shape.clone())
    },
    |shape| {
        Some(Shape {
            lds_bytes: shape.lds_bytes,
            ..sizes(shape)
        })
    },
    |shape| Some(without_code(shape)),
    |shape| Some(sizes(shape)),
    |shape| {
        Some(Shape {
            gpu: None,
            ..sizes(shape)
        })
    },
    |shape| {
        Some(Shape {
            workgroup_size: None,
            ..sizes(shape)
        })
    },
    |shape| {
        Some(Shape {
            grid_size: None,
            ..sizes(shape)
        })
    },
    |shape| {
        Some(Shape {
            gpu: shape.gpu.clone(),
            ..Shape::default()
        })
    },
    |_| Some(Shape::default()),
];

/// The GPU and the products of the sizes, which captures with and without launches both have.
fn sizes(shape: &Shape) -> Shape {
    Shape {
        gpu: shape.gpu.clone(),
        grid_size: shape.grid_size,
        workgroup_size: shape.workgroup_size,
        ..Shape::default()
    }
}

fn without_code(shape: &Shape) -> Shape {
    Shape {
        code: None,
        ..shape.clone()
    }
}

/// The indexes of the kernels of each name.
fn by_name<'a>(rows: &[Subject<'a>]) -> BTreeMap<&'a str, Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, row) in rows.iter().enumerate() {
        groups
            .entry(row.name.unwrap_or_default())
            .or_default()
            .push(index);
    }
    groups
}

/// Pairs names, and then the kernels of each pair of names. The result is in the order of the first side, then the
/// rest of the second.
pub(super) fn rows(sides: &[Vec<Subject<'_>>; 2]) -> Vec<Pair> {
    let groups = sides.each_ref().map(|rows| by_name(rows));
    let names = groups
        .each_ref()
        .map(|groups| Vec::from_iter(groups.keys().copied()));
    let members = |side: usize, name: Option<usize>| {
        name.map_or_else(Vec::new, |name| groups[side][names[side][name]].clone())
    };
    let mut pairs = Vec::new();
    for (first, second) in pairing::kernels(&names[0], &names[1]) {
        let mut unpaired = [members(0, first), members(1, second)];
        for likeness in ROUNDS {
            unpaired = pair_alike(sides, unpaired, likeness, &mut pairs);
        }
        pairs.extend(unpaired[0].iter().map(|&index| (Some(index), None)));
        pairs.extend(unpaired[1].iter().map(|&index| (None, Some(index))));
    }
    pairs.sort_by_key(|&(first, second)| (first.is_none(), first, second));
    pairs
}

/// One round: where both sides have equally many kernels that are alike, pairs those. Returns the rest.
fn pair_alike(
    sides: &[Vec<Subject<'_>>; 2],
    unpaired: [Vec<usize>; 2],
    likeness: Likeness,
    pairs: &mut Vec<Pair>,
) -> [Vec<usize>; 2] {
    let mut alike = BTreeMap::<_, [Vec<usize>; 2]>::new();
    for (side, indexes) in unpaired.into_iter().enumerate() {
        for index in indexes {
            let key = likeness(sides[side][index].shape);
            alike.entry(key).or_default()[side].push(index);
        }
    }
    let mut rest = [Vec::new(), Vec::new()];
    for (key, mut group) in alike {
        if key.is_none() || group[0].len() != group[1].len() {
            rest[0].append(&mut group[0]);
            rest[1].append(&mut group[1]);
            continue;
        }
        line_up(sides, &mut group);
        let [first, second] = group;
        pairs.extend(
            first
                .into_iter()
                .map(Some)
                .zip(second.into_iter().map(Some)),
        );
    }
    rest
}

/// Orders both sides by shape if they have the same shapes. Otherwise an edit has changed them, and they go by their
/// first launch, since an autotuner tries its candidates in a fixed order.
fn line_up(sides: &[Vec<Subject<'_>>; 2], group: &mut [Vec<usize>; 2]) {
    let mut shapes = Vec::new();
    for (rows, indexes) in sides.iter().zip(&mut *group) {
        indexes.sort_by_cached_key(|&index| {
            (without_code(rows[index].shape), rows[index].first_dispatch)
        });
        let sorted = indexes.iter().map(|&index| without_code(rows[index].shape));
        shapes.push(Vec::from_iter(sorted));
    }
    if shapes[0] != shapes[1] {
        for (rows, indexes) in sides.iter().zip(group) {
            indexes.sort_by_key(|&index| rows[index].first_dispatch);
        }
    }
}

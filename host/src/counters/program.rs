//! Formulas compiled against the cells of an output buffer.
//!
//! Coordinates are matched once, here. What is left for each dispatch is a list of steps over one array of numbers.

use super::FormulaError;
use super::expression::{Dimension, Fold, IndexSelection, Operator};
use super::formula::{CounterSignal, Formula, FormulaNode};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use wavetap_core::counters::Cell;

/// Far above all of a GPU's metrics at once, which take under 200,000.
pub(super) const MAX_VALUES: usize = 1 << 21;

/// The place on the GPU where a value was counted. It has only the coordinates that tell its block's copies apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub(super) [Option<u16>; 6]);

impl Place {
    /// The coordinates' names, in the order of [`Dimension`].
    const NAMES: [&str; 6] = ["xcc", "aid", "se", "sa", "wgp", "instance"];

    /// The coordinates, outermost first: some of `xcc`, `aid`, `se` (within its XCC), `sa`, `wgp` and `instance`.
    pub fn coordinates(&self) -> impl Iterator<Item = (&'static str, u16)> + use<> {
        Self::NAMES
            .into_iter()
            .zip(self.0)
            .filter_map(|(name, index)| Some((name, index?)))
    }

    fn along(self, dimension: Dimension) -> u16 {
        self.0
            .get(dimension as usize)
            .copied()
            .flatten()
            .unwrap_or(0)
    }

    fn without(mut self, dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        for dimension in dimensions {
            // `Dimension::Agent` has no coordinate.
            if let Some(coordinate) = self.0.get_mut(dimension as usize) {
                *coordinate = None;
            }
        }
        self
    }

    /// Only the coordinates that `other` has too.
    fn within(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| other.0[at].and(self.0[at])))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self
            .coordinates()
            .map(|(name, index)| format!("{name} {index}"))
            .collect();
        f.write_str(&parts.join(", "))
    }
}

impl serde::Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.coordinates())
    }
}

/// Values, each with its place and its position in an array. They are in order of place.
pub(super) type Spread = Vec<(Place, u32)>;

/// Each step appends to the array of numbers, and its operands are positions in it.
#[derive(Clone, Debug)]
enum CalculationStep {
    Constant(f64),
    Load { buffer: usize, cells: Vec<Cell> },
    Binary(Operator, Vec<(u32, u32)>),
    Fold(Fold, Vec<u32>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Calculation {
    steps: Vec<CalculationStep>,
}

impl Calculation {
    /// Fills `numbers`. A cell past the end of its buffer was not collected, and is undefined.
    pub(super) fn run(&self, buffers: &[&[u8]], numbers: &mut Vec<f64>) {
        numbers.clear();
        for step in &self.steps {
            match step {
                CalculationStep::Constant(value) => numbers.push(*value),
                CalculationStep::Load { buffer, cells } => {
                    let buffer = buffers.get(*buffer).copied().unwrap_or_default();
                    numbers.extend(
                        cells
                            .iter()
                            .map(|cell| cell.value(buffer).map_or(f64::NAN, |count| count as f64)),
                    );
                }
                CalculationStep::Binary(operator, pairs) => {
                    for &(left, right) in pairs {
                        numbers
                            .push(operator.apply(numbers[left as usize], numbers[right as usize]));
                    }
                }
                CalculationStep::Fold(fold, of) => {
                    numbers.push(fold.apply(of.iter().map(|&at| numbers[at as usize])))
                }
            }
        }
    }
}

/// The location of a compiled formula's result.
#[derive(Clone, Debug)]
pub(super) struct CompiledFormula {
    /// The sum of its values.
    pub(super) total: u32,
    /// The formula's values; if it only reduces an operand to one value, that operand's values.
    pub(super) instances: Spread,
}

#[derive(Default)]
pub(super) struct Compiler {
    pub(super) program: Calculation,
    numbers: usize,
    /// The numbers and the positions that refer to them.
    size: usize,
    loaded: HashMap<(usize, CounterSignal), Spread>,
}

impl Compiler {
    /// Adds `formula`. `source` gives the buffer that holds a signal, and its cells there.
    pub(super) fn add<'a>(
        &mut self,
        formula: &Formula,
        source: impl Fn(CounterSignal) -> Option<(usize, &'a [(Place, Cell)])>,
    ) -> Result<CompiledFormula, FormulaError> {
        let mut values: Vec<Spread> = Vec::with_capacity(formula.nodes.len());
        for node in &formula.nodes {
            let spread = match node {
                FormulaNode::Constant(value) => {
                    vec![(
                        Place::default(),
                        self.emit(CalculationStep::Constant(*value), 1),
                    )]
                }
                FormulaNode::Signal(signal, name) => {
                    let (buffer, cells) =
                        source(*signal).ok_or_else(|| FormulaError::NoWorkingUnit(name.clone()))?;
                    self.load(buffer, *signal, cells)
                }
                FormulaNode::Binary(operator, left, right) => {
                    self.binary(*operator, &values[*left], &values[*right])?
                }
                FormulaNode::Reduce(of, fold, dimensions) => {
                    self.reduce(&values[*of], *fold, dimensions.as_deref())
                }
                FormulaNode::Select(of, selections) => select(&values[*of], selections)?,
            };
            self.size += spread.len();
            if self.size > MAX_VALUES {
                return Err(FormulaError::TooManyValues);
            }
            values.push(spread);
        }
        let result = values.pop().unwrap_or_default();
        let total = self
            .reduce(&result, Fold::Sum, None)
            .first()
            .map_or(0, |&(_, total)| total);
        let instances = match formula.nodes.last() {
            Some(&FormulaNode::Reduce(of, _, None)) => values.swap_remove(of),
            _ => result,
        };
        Ok(CompiledFormula { total, instances })
    }

    /// Returns the position of the first of the step's `count` results.
    fn emit(&mut self, step: CalculationStep, count: usize) -> u32 {
        debug_assert!(
            u32::try_from(self.numbers + count).is_ok(),
            "MAX_VALUES bounds the positions"
        );
        self.program.steps.push(step);
        self.numbers += count;
        (self.numbers - count) as u32
    }

    fn load(&mut self, buffer: usize, signal: CounterSignal, cells: &[(Place, Cell)]) -> Spread {
        if let Some(loaded) = self.loaded.get(&(buffer, signal)) {
            return loaded.clone();
        }
        let first = self.emit(
            CalculationStep::Load {
                buffer,
                cells: cells.iter().map(|&(_, cell)| cell).collect(),
            },
            cells.len(),
        );
        let loaded: Spread = cells.iter().map(|&(place, _)| place).zip(first..).collect();
        self.loaded.insert((buffer, signal), loaded.clone());
        loaded
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: &Spread,
        right: &Spread,
    ) -> Result<Spread, FormulaError> {
        let unpaired = || FormulaError::Unpaired(left.len(), right.len());
        let positions = |values: &Spread| Vec::from_iter(values.iter().map(|&(_, at)| at));
        // The side with fewer values is broadcast, so that each engine's count can be divided by its XCC's cycles.
        let (wide, lefts, rights) = if left.len() >= right.len() {
            (
                left,
                positions(left),
                partners(left, right).ok_or_else(unpaired)?,
            )
        } else {
            (
                right,
                partners(right, left).ok_or_else(unpaired)?,
                positions(right),
            )
        };
        let pairs = lefts.into_iter().zip(rights).collect();
        let first = self.emit(CalculationStep::Binary(operator, pairs), wide.len());
        Ok(wide.iter().map(|&(place, _)| place).zip(first..).collect())
    }

    fn reduce(&mut self, values: &Spread, fold: Fold, dimensions: Option<&[Dimension]>) -> Spread {
        let mut groups = BTreeMap::<Place, Vec<u32>>::new();
        match dimensions {
            None => {
                groups.insert(Place::default(), values.iter().map(|&(_, at)| at).collect());
            }
            Some(dimensions) => {
                for &(place, at) in values {
                    let group = place.without(dimensions.iter().copied());
                    groups.entry(group).or_default().push(at);
                }
            }
        }
        self.size += values.len();
        let folded = |(place, group): (Place, Vec<u32>)| match group[..] {
            [only] => (place, only),
            _ => (place, self.emit(CalculationStep::Fold(fold, group), 1)),
        };
        groups.into_iter().map(folded).collect()
    }
}

/// For each value of `wide`, the value of `narrow` that goes with it: the only one, the one whose place contains its
/// own, or failing those the one at the same position.
fn partners(wide: &Spread, narrow: &Spread) -> Option<Vec<u32>> {
    debug_assert!(wide.len() >= narrow.len());
    if let [(_, only)] = narrow[..] {
        return Some(vec![only; wide.len()]);
    }
    let containing = |&(place, _): &(Place, u32)| {
        let found =
            narrow.binary_search_by_key(&place.within(narrow.first()?.0), |&(place, _)| place);
        Some(narrow[found.ok()?].1)
    };
    let by_position =
        || (wide.len() == narrow.len()).then(|| narrow.iter().map(|&(_, at)| at).collect());
    wide.iter()
        .map(containing)
        .collect::<Option<_>>()
        .or_else(by_position)
}

/// The values at the selected indices. A dimension that is left with one index is dropped.
fn select(values: &Spread, selections: &[IndexSelection]) -> Result<Spread, FormulaError> {
    let keeps = |place: Place, by: &IndexSelection| {
        by.indices
            .iter()
            .any(|range| range.contains(&place.along(by.dimension)))
    };
    let pinned = selections
        .iter()
        .filter(|by| matches!(&by.indices[..], [range] if range.start() == range.end()));
    let kept = values
        .iter()
        .filter(|&&(place, _)| selections.iter().all(|by| keeps(place, by)));
    let kept: Spread = kept
        .map(|&(place, at)| (place.without(pinned.clone().map(|by| by.dimension)), at))
        .collect();
    match values.last() {
        Some((last, _)) if kept.is_empty() => Err(FormulaError::EmptySelection(*last)),
        _ => Ok(kept),
    }
}

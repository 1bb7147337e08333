//! Works out metrics and formulas from the totals in a file, which have no instances left.

use super::catalogue::{Catalogue, Lookup};
use super::expression::{self, Dimension, Expression, Fold, IndexSelection, Operator, Resolution};
use super::formula::MAX_REFERENCES;
use super::sheet::Definition;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// One step of a recipe. Its operands are the positions of earlier steps.
#[derive(Clone, Debug)]
enum Step {
    Number(f64),
    /// A property of the GPU.
    Property(f64),
    Column(usize),
    Binary(Operator, usize, usize),
}

/// The way to one value from some of a file's columns.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    steps: Vec<Step>,
    columns: Vec<usize>,
}

impl Recipe {
    /// The positions of the columns that it reads.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Whether it depends on the size of the GPU, and not only on its target.
    pub fn needs_shape(&self) -> bool {
        let is_property = |step: &Step| matches!(step, Step::Property(_));
        self.steps.iter().any(is_property)
    }

    /// Its value, given that of each column. It is `None` after a division by zero.
    pub fn evaluate(&self, column: impl Fn(usize) -> f64) -> Option<f64> {
        let mut values: Vec<f64> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            values.push(match step {
                Step::Number(value) | Step::Property(value) => *value,
                Step::Column(position) => column(*position),
                Step::Binary(operator, left, right) => {
                    operator.apply(values[*left], values[*right])
                }
            });
        }
        values.pop().filter(|value| value.is_finite())
    }
}

/// The recipes for one GPU and one set of columns.
///
/// An event stands for its sum. A metric is worked out from its inputs where the columns have them, so that a ratio is
/// one of sums. Failing that it is the column of its name, or what a sheet's `derive` line makes of other columns.
#[derive(Debug)]
pub struct Recipes {
    catalogue: Arc<Catalogue>,
    columns: HashMap<Arc<str>, usize>,
    /// The steps of all recipes so far.
    steps: Vec<Step>,
    /// The step of each name. A name that is being resolved has none, which ends a circle.
    names: HashMap<String, Option<usize>>,
    depth: usize,
    finished: HashMap<String, Option<Arc<Recipe>>>,
}

impl Recipes {
    /// The recipes that `columns`, in their order, allow.
    pub fn new(catalogue: Arc<Catalogue>, columns: impl IntoIterator<Item = Arc<str>>) -> Self {
        Self {
            catalogue,
            columns: columns.into_iter().zip(0..).collect(),
            steps: Vec::new(),
            names: HashMap::new(),
            depth: 0,
            finished: HashMap::new(),
        }
    }

    /// The recipe for a name or a formula, if the columns settle it.
    pub fn get(&mut self, text: &str) -> Option<Arc<Recipe>> {
        if let Some(recipe) = self.finished.get(text) {
            return recipe.clone();
        }
        let last = self.formula(text).or_else(|| self.column(text));
        let recipe = last.map(|last| Arc::new(self.recipe(last)));
        self.finished.insert(text.to_owned(), recipe.clone());
        recipe
    }

    /// The step `last` with all that it needs.
    fn recipe(&self, last: usize) -> Recipe {
        let mut recipe = Recipe::default();
        let mut positions = BTreeMap::new();
        let mut pending = vec![last];
        while let Some(step) = pending.pop() {
            if positions.insert(step, 0).is_none()
                && let Step::Binary(_, left, right) = self.steps[step]
            {
                pending.extend([left, right]);
            }
        }
        for (position, new) in positions.values_mut().zip(0..) {
            *position = new;
        }
        for &old in positions.keys() {
            let mut step = self.steps[old].clone();
            match &mut step {
                Step::Binary(_, left, right) => {
                    (*left, *right) = (positions[left], positions[right])
                }
                Step::Column(column) => recipe.columns.push(*column),
                Step::Number(_) | Step::Property(_) => {}
            }
            recipe.steps.push(step);
        }
        recipe
    }

    fn push(&mut self, step: Step) -> Option<usize> {
        self.steps.push(step);
        Some(self.steps.len() - 1)
    }

    fn column(&mut self, name: &str) -> Option<usize> {
        self.push(Step::Column(*self.columns.get(name)?))
    }

    fn formula(&mut self, text: &str) -> Option<usize> {
        self.expression(&expression::parse(text).ok()?)
    }

    fn expression(&mut self, expression: &Expression) -> Option<usize> {
        match expression {
            Expression::Number(value) => self.push(Step::Number(*value)),
            Expression::Name(name) | Expression::Accumulate(name, None) => self.name(name),
            Expression::Chain(first, rest) => {
                let mut left = self.expression(first)?;
                for (operator, right) in rest {
                    let right = self.expression(right)?;
                    left = self.push(Step::Binary(*operator, left, right))?;
                }
                Some(left)
            }
            Expression::Accumulate(event, Some(resolution)) => {
                let own = self.column(&format!("accumulate({event},{})", resolution.name()));
                // rocprof-compute has this name for a level that was added up every cycle.
                let is_high = *resolution == Resolution::High;
                own.or_else(|| self.column(&format!("{event}_ACCUM")).filter(|_| is_high))
            }
            Expression::Reduce(of, fold, None) => match (&**of, fold) {
                (Expression::Name(_) | Expression::Accumulate(..), Fold::Sum) => {
                    self.expression(of)
                }
                (Expression::Name(event), _) => self.name(&format!("{event}_{}", fold.name())),
                _ => None,
            },
            Expression::Select(of, selections) => self.instance(of, selections),
            Expression::Reduce(..) => None,
        }
    }

    /// The column `EVENT[N]`.
    fn instance(&mut self, of: &Expression, selections: &[IndexSelection]) -> Option<usize> {
        if let (Expression::Name(event), [selection]) = (of, selections)
            && selection.dimension == Dimension::Instance
            && let [indices] = &selection.indices[..]
            && indices.start() == indices.end()
        {
            return self.column(&format!("{event}[{}]", indices.start()));
        }
        None
    }

    fn name(&mut self, typed: &str) -> Option<usize> {
        if let Some(step) = self.names.get(typed) {
            return *step;
        }
        if self.depth == MAX_REFERENCES {
            return None;
        }
        self.names.insert(typed.to_owned(), None);
        self.depth += 1;
        let step = self.resolve(typed);
        self.depth -= 1;
        self.names.insert(typed.to_owned(), step);
        step
    }

    fn resolve(&mut self, typed: &str) -> Option<usize> {
        let catalogue = self.catalogue.clone();
        let (name, meaning) = catalogue.lookup(typed).unzip();
        let name = name.as_deref().unwrap_or(typed);
        let defined = match meaning {
            Some(Lookup::Constant(value)) => self.push(Step::Property(value)),
            Some(Lookup::Defined(Definition::Metric { formula })) => self.formula(formula),
            Some(Lookup::Defined(_) | Lookup::Raw(..)) => self.folded(name, Fold::Sum),
            Some(Lookup::Folded(event, fold)) => self.folded(event, fold),
            None => None,
        };
        if let Some(step) = defined.or_else(|| self.column(name)) {
            return Some(step);
        }
        let mut derivations = catalogue.derivations(name).iter();
        derivations.find_map(|formula| self.formula(formula))
    }

    fn folded(&mut self, event: &str, fold: Fold) -> Option<usize> {
        let own = self.column(&format!("{event}_{}", fold.name()));
        match fold {
            Fold::Sum => own.or_else(|| self.column(event)),
            Fold::Min | Fold::Max => own,
            Fold::Average => own.or_else(|| {
                let sum = self.folded(event, Fold::Sum)?;
                let count = self.push(Step::Property(self.catalogue.cells(event)? as f64))?;
                self.push(Step::Binary(Operator::Divide, sum, count))
            }),
        }
    }
}

//! A name or a formula, resolved down to what the hardware counts.

use super::catalogue::{Catalogue, Lookup};
use super::expression::{self, Dimension, Expression, Fold, IndexSelection, Operator, Resolution};
use super::sheet::Definition;
use super::{CounterError, FormulaError};
use std::collections::HashMap;
use wavetap_core::chip::{Attributes, BlockId};

pub(super) const MAX_NODES: usize = 4096;
/// How many metrics may be defined one by the next.
pub(super) const MAX_REFERENCES: usize = 24;

/// The event that one slot counts, on every instance of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CounterSignal {
    pub(super) block: BlockId,
    pub(super) event: u32,
    pub(super) accumulate: Option<Resolution>,
}

impl CounterSignal {
    /// The level that an accumulating slot adds up, which the slot before it must count.
    pub(super) fn level(self) -> Self {
        Self {
            accumulate: None,
            ..self
        }
    }

    /// The signal's label, given the name of its event.
    pub(super) fn label(self, event: &str) -> String {
        self.accumulate.map_or_else(
            || event.into(),
            |resolution| format!("accumulate({event},{})", resolution.name()),
        )
    }
}

/// One step of a formula. Its operands are the positions of earlier steps.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum FormulaNode {
    Constant(f64),
    /// A signal, with the name of its event.
    Signal(CounterSignal, String),
    Binary(Operator, usize, usize),
    Reduce(usize, Fold, Option<Vec<Dimension>>),
    Select(usize, Vec<IndexSelection>),
}

/// Steps, of which the last gives the value. A name that is used twice is resolved once.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Formula {
    pub(super) nodes: Vec<FormulaNode>,
}

impl Formula {
    /// Resolves a name, or any formula. An unknown name comes without suggestions, which take time to find.
    pub(super) fn of(catalogue: &Catalogue, text: &str) -> Result<Self, CounterError> {
        Self::measured(catalogue, text, &mut 0)
    }

    /// The same, and adds to `bytes` the length of each metric's formula that it reads.
    pub(super) fn measured(
        catalogue: &Catalogue,
        text: &str,
        bytes: &mut usize,
    ) -> Result<Self, CounterError> {
        let unusable = |problem| CounterError::Unusable {
            name: text.chars().take(80).collect(),
            gfx: catalogue.agent.gfx,
            problem,
        };
        let expression = expression::parse(text).map_err(unusable)?;
        let mut resolver = Resolver {
            catalogue,
            nodes: Vec::new(),
            resolved: HashMap::new(),
            within: Vec::new(),
            bytes,
        };
        match resolver.expression(&expression) {
            Ok(_) => Ok(Self {
                nodes: resolver.nodes,
            }),
            Err(Unresolved::Unknown(name)) if resolver.within.is_empty() => {
                Err(CounterError::Unknown {
                    name,
                    gfx: catalogue.agent.gfx,
                    suggestions: Vec::new(),
                })
            }
            Err(Unresolved::Unknown(name)) => Err(unusable(FormulaError::MissingInput(name))),
            Err(Unresolved::Problem(problem)) => Err(unusable(problem)),
        }
    }

    /// The signals that it reads, with the names of their events.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (CounterSignal, &str)> {
        self.nodes.iter().filter_map(|node| match node {
            FormulaNode::Signal(signal, event) => Some((*signal, event.as_str())),
            _ => None,
        })
    }

    /// The signal, if the formula is nothing more.
    pub(super) fn as_signal(&self) -> Option<(CounterSignal, &str)> {
        match &self.nodes[..] {
            [FormulaNode::Signal(signal, event)] => Some((*signal, event)),
            _ => None,
        }
    }

    /// The names whose totals [`evaluate_totals`](Self::evaluate_totals) asks for.
    pub(super) fn parts(&self) -> Vec<String> {
        let sums = self.inputs().map(|(signal, event)| signal.label(event));
        let folds = self.nodes.iter().filter_map(|node| match *node {
            FormulaNode::Reduce(of, fold, None) if fold != Fold::Sum => self.folded_name(of, fold),
            _ => None,
        });
        sums.chain(folds).collect()
    }

    fn folded_name(&self, of: usize, fold: Fold) -> Option<String> {
        match &self.nodes[of] {
            FormulaNode::Signal(signal, event)
                if signal.accumulate.is_some() || event.contains(':') =>
            {
                Some(format!("reduce({},{})", signal.label(event), fold.name()))
            }
            FormulaNode::Signal(_, event) => Some(format!("{event}_{}", fold.name())),
            _ => None,
        }
    }

    /// The formula's total from the totals of its inputs, where it is linear in their instances.
    pub(super) fn evaluate_totals(&self, total: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
        let mut known: Vec<Option<Total>> = Vec::new();
        for (at, node) in self.nodes.iter().enumerate() {
            let folded = |of, fold| total(&self.folded_name(of, fold)?);
            known.push(match *node {
                FormulaNode::Constant(value) => Some(Total::Single(value)),
                FormulaNode::Signal(signal, ref event) => total(&signal.label(event))
                    .or_else(|| folded(at, Fold::Sum))
                    .map(Total::Spread),
                FormulaNode::Binary(operator, left, right) => known[left]
                    .zip(known[right])
                    .and_then(|(left, right)| left.combine(operator, right)),
                FormulaNode::Reduce(of, Fold::Sum, None) => {
                    known[of].map(|sum| Total::Single(sum.value()))
                }
                FormulaNode::Reduce(of, fold, None) => folded(of, fold).map(Total::Single),
                FormulaNode::Reduce(..) | FormulaNode::Select(..) => None,
            });
        }
        known
            .pop()?
            .map(Total::value)
            .filter(|value| value.is_finite())
    }
}

#[derive(Clone, Copy)]
enum Total {
    Single(f64),
    /// The sum of several values, which are not known themselves.
    Spread(f64),
}

impl Total {
    fn value(self) -> f64 {
        let (Self::Single(value) | Self::Spread(value)) = self;
        value
    }

    /// The total of an operation, if the totals of its operands settle it: a sum of products is no product of sums.
    fn combine(self, operator: Operator, right: Self) -> Option<Self> {
        let value = operator.apply(self.value(), right.value());
        match (self, operator, right) {
            (Self::Single(_), _, Self::Single(_)) => Some(Self::Single(value)),
            (Self::Spread(_), Operator::Add | Operator::Subtract, Self::Spread(_))
            | (Self::Spread(_), Operator::Multiply | Operator::Divide, Self::Single(_))
            | (Self::Single(_), Operator::Multiply, Self::Spread(_)) => Some(Self::Spread(value)),
            _ => None,
        }
    }
}

/// The reason that resolving stopped. An unknown name is kept apart, since only one that the user typed gets suggestions.
enum Unresolved {
    Unknown(String),
    Problem(FormulaError),
}

impl From<FormulaError> for Unresolved {
    fn from(problem: FormulaError) -> Self {
        Self::Problem(problem)
    }
}

struct Resolver<'a> {
    catalogue: &'a Catalogue,
    nodes: Vec<FormulaNode>,
    resolved: HashMap<String, usize>,
    /// The metrics whose formulas are being resolved, outermost first.
    within: Vec<String>,
    bytes: &'a mut usize,
}

impl Resolver<'_> {
    fn push(&mut self, node: FormulaNode) -> Result<usize, Unresolved> {
        if self.nodes.len() == MAX_NODES {
            return Err(FormulaError::TooManySteps.into());
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn expression(&mut self, expression: &Expression) -> Result<usize, Unresolved> {
        let node = match expression {
            Expression::Name(name) => return self.name(name),
            Expression::Chain(first, rest) => return self.chain(first, rest),
            Expression::Number(value) => FormulaNode::Constant(*value),
            Expression::Reduce(of, fold, dimensions) => {
                FormulaNode::Reduce(self.expression(of)?, *fold, dimensions.clone())
            }
            Expression::Select(of, selections) => {
                FormulaNode::Select(self.expression(of)?, selections.clone())
            }
            Expression::Accumulate(name, resolution) => self.event(name, *resolution)?,
        };
        self.push(node)
    }

    fn chain(
        &mut self,
        first: &Expression,
        rest: &[(Operator, Expression)],
    ) -> Result<usize, Unresolved> {
        rest.iter()
            .try_fold(self.expression(first)?, |left, (operator, right)| {
                let right = self.expression(right)?;
                self.push(FormulaNode::Binary(*operator, left, right))
            })
    }

    fn name(&mut self, typed: &str) -> Result<usize, Unresolved> {
        let (name, meaning) = self
            .catalogue
            .lookup(typed)
            .ok_or_else(|| Unresolved::Unknown(typed.into()))?;
        if let Some(&node) = self.resolved.get(&name) {
            return Ok(node);
        }
        let node = match meaning {
            Lookup::Defined(Definition::Metric { formula }) => self.metric(&name, formula)?,
            Lookup::Constant(value) => self.push(FormulaNode::Constant(value))?,
            Lookup::Folded(event, fold) => {
                let operand = self.name(event)?;
                self.push(FormulaNode::Reduce(operand, fold, None))?
            }
            Lookup::Defined(_) | Lookup::Raw(..) => {
                let event = self.event(typed, None)?;
                self.push(event)?
            }
        };
        self.resolved.insert(name, node);
        Ok(node)
    }

    fn metric(&mut self, name: &str, formula: &str) -> Result<usize, Unresolved> {
        if self.within.iter().any(|outer| outer == name) {
            let mut circle = self.within.clone();
            circle.push(name.into());
            return Err(FormulaError::Circular(circle).into());
        }
        if self.within.len() == MAX_REFERENCES {
            return Err(FormulaError::TooDeep.into());
        }
        self.within.push(name.into());
        *self.bytes += formula.len();
        let parsed = expression::parse(formula)
            .map_err(|problem| FormulaError::InMetric(name.into(), problem.into()))?;
        let node = self.expression(&parsed)?;
        self.within.pop();
        Ok(node)
    }

    fn event(
        &self,
        typed: &str,
        accumulate: Option<Resolution>,
    ) -> Result<FormulaNode, Unresolved> {
        let (name, meaning) = self
            .catalogue
            .lookup(typed)
            .ok_or_else(|| Unresolved::Unknown(typed.into()))?;
        let (block, event) = match meaning {
            Lookup::Defined(Definition::Event { block, event }) => {
                (self.catalogue.block(block)?, *event)
            }
            Lookup::Raw(block, event) => (self.catalogue.block(block)?, event),
            _ => {
                return Err(FormulaError::NotAnEvent(name).into());
            }
        };
        // The select register would drop the high bits, and count another event.
        if event & !block.event_mask != 0 {
            return Err(FormulaError::EventOutOfRange {
                block: block.name.as_str(),
                last: block.event_mask,
            }
            .into());
        }
        if accumulate.is_some() && !block.has(Attributes::ACCUMULATES) {
            return Err(FormulaError::CannotAccumulate {
                block: block.name.as_str(),
                event: name,
            }
            .into());
        }
        Ok(FormulaNode::Signal(
            CounterSignal {
                block: block.id,
                event,
                accumulate,
            },
            name,
        ))
    }
}

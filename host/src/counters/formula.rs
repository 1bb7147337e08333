//! A name or a formula, resolved down to what the hardware counts.

use super::CounterError;
use super::catalogue::{Catalogue, Meaning};
use super::expression::{self, Dimension, Expression, Fold, Operator, Resolution, Selection};
use super::sheet::Definition;
use std::collections::HashMap;
use wavetap_core::chip::{Attributes, BlockId};

const MAX_NODES: usize = 4096;
/// How many metrics may be defined one by the next.
const MAX_REFERENCES: usize = 24;

/// What one slot counts, on every instance of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Signal {
    pub(super) block: BlockId,
    pub(super) event: u32,
    pub(super) accumulate: Option<Resolution>,
}

impl Signal {
    /// The level that an accumulating slot adds up, which the slot before it must count.
    pub(super) fn level(self) -> Self {
        Self {
            accumulate: None,
            ..self
        }
    }

    /// What to call it, given the name of its event.
    pub(super) fn label(self, event: &str) -> String {
        self.accumulate.map_or_else(
            || event.into(),
            |resolution| format!("accumulate({event},{})", resolution.name()),
        )
    }
}

/// One step of a formula. Its operands are the positions of earlier steps.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Constant(f64),
    /// With the name of its event.
    Signal(Signal, String),
    Binary(Operator, usize, usize),
    Reduce(usize, Fold, Option<Vec<Dimension>>),
    Select(usize, Vec<Selection>),
}

/// Steps, of which the last gives the value. A name that is used twice is resolved once.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Formula {
    pub(super) nodes: Vec<Node>,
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
            Err(Stop::Unknown(name)) if resolver.within.is_empty() => Err(CounterError::Unknown {
                name,
                gfx: catalogue.agent.gfx,
                suggestions: Vec::new(),
            }),
            Err(Stop::Unknown(name)) => Err(unusable(format!(
                "it needs {name}, which this GPU does not have"
            ))),
            Err(Stop::Problem(problem)) => Err(unusable(problem)),
        }
    }

    /// The signals that it reads, with the names of their events.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (Signal, &str)> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Signal(signal, event) => Some((*signal, event.as_str())),
            _ => None,
        })
    }

    /// The signal, if the formula is nothing more.
    pub(super) fn as_signal(&self) -> Option<(Signal, &str)> {
        self.inputs().next().filter(|_| self.nodes.len() == 1)
    }

    /// The names whose totals [`evaluate_totals`](Self::evaluate_totals) asks for.
    pub(super) fn parts(&self) -> Vec<String> {
        let sums = self.inputs().map(|(signal, event)| signal.label(event));
        let folds = self.nodes.iter().filter_map(|node| match *node {
            Node::Reduce(of, fold, None) if fold != Fold::Sum => self.folded_name(of, fold),
            _ => None,
        });
        sums.chain(folds).collect()
    }

    fn folded_name(&self, of: usize, fold: Fold) -> Option<String> {
        match &self.nodes[of] {
            Node::Signal(signal, event) if signal.accumulate.is_some() || event.contains(':') => {
                Some(format!("reduce({},{})", signal.label(event), fold.name()))
            }
            Node::Signal(_, event) => Some(format!("{event}_{}", fold.name())),
            _ => None,
        }
    }

    /// The formula's total from the totals of its inputs, where it is linear in their instances.
    pub(super) fn evaluate_totals(&self, total: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
        let mut known: Vec<Option<Total>> = Vec::new();
        for (at, node) in self.nodes.iter().enumerate() {
            let folded = |of, fold| total(&self.folded_name(of, fold)?);
            known.push(match *node {
                Node::Constant(value) => Some(Total::Single(value)),
                Node::Signal(signal, ref event) => total(&signal.label(event))
                    .or_else(|| folded(at, Fold::Sum))
                    .map(Total::Spread),
                Node::Binary(operator, left, right) => known[left]
                    .zip(known[right])
                    .and_then(|(left, right)| left.combine(operator, right)),
                Node::Reduce(of, Fold::Sum, None) => {
                    known[of].map(|sum| Total::Single(sum.value()))
                }
                Node::Reduce(of, fold, None) => folded(of, fold).map(Total::Single),
                Node::Reduce(..) | Node::Select(..) => None,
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

enum Stop {
    Unknown(String),
    Problem(String),
}

impl From<String> for Stop {
    fn from(problem: String) -> Self {
        Self::Problem(problem)
    }
}

struct Resolver<'a> {
    catalogue: &'a Catalogue,
    nodes: Vec<Node>,
    resolved: HashMap<String, usize>,
    /// The metrics whose formulas are being resolved, outermost first.
    within: Vec<String>,
    bytes: &'a mut usize,
}

impl Resolver<'_> {
    fn push(&mut self, node: Node) -> Result<usize, Stop> {
        if self.nodes.len() == MAX_NODES {
            return Err(format!("its formula has more than {MAX_NODES} steps").into());
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn expression(&mut self, expression: &Expression) -> Result<usize, Stop> {
        let node = match expression {
            Expression::Name(name) => return self.name(name),
            Expression::Chain(first, rest) => return self.chain(first, rest),
            Expression::Number(value) => Node::Constant(*value),
            Expression::Reduce(of, fold, dimensions) => {
                Node::Reduce(self.expression(of)?, *fold, dimensions.clone())
            }
            Expression::Select(of, selections) => {
                Node::Select(self.expression(of)?, selections.clone())
            }
            Expression::Accumulate(name, resolution) => self.event(name, *resolution)?,
        };
        self.push(node)
    }

    fn chain(
        &mut self,
        first: &Expression,
        rest: &[(Operator, Expression)],
    ) -> Result<usize, Stop> {
        rest.iter()
            .try_fold(self.expression(first)?, |left, (operator, right)| {
                let right = self.expression(right)?;
                self.push(Node::Binary(*operator, left, right))
            })
    }

    fn name(&mut self, typed: &str) -> Result<usize, Stop> {
        let (name, meaning) = self
            .catalogue
            .lookup(typed)
            .ok_or_else(|| Stop::Unknown(typed.into()))?;
        if let Some(&node) = self.resolved.get(&name) {
            return Ok(node);
        }
        let node = match meaning {
            Meaning::Defined(Definition::Metric { formula }) => self.metric(&name, formula)?,
            Meaning::Constant(value) => self.push(Node::Constant(value))?,
            Meaning::Folded(event, fold) => self
                .name(event)
                .and_then(|of| self.push(Node::Reduce(of, fold, None)))?,
            Meaning::Defined(_) | Meaning::Raw(..) => {
                self.event(typed, None).and_then(|event| self.push(event))?
            }
        };
        self.resolved.insert(name, node);
        Ok(node)
    }

    fn metric(&mut self, name: &str, formula: &str) -> Result<usize, Stop> {
        if self.within.iter().any(|outer| outer == name) {
            return Err(format!(
                "its definition goes in a circle: {} -> {name}",
                self.within.join(" -> ")
            )
            .into());
        }
        if self.within.len() == MAX_REFERENCES {
            return Err(format!(
                "it goes through more than {MAX_REFERENCES} metrics, one within the other"
            )
            .into());
        }
        self.within.push(name.into());
        *self.bytes += formula.len();
        let node = self.expression(
            &expression::parse(formula).map_err(|problem| format!("{name}: {problem}"))?,
        )?;
        self.within.pop();
        Ok(node)
    }

    fn event(&self, typed: &str, accumulate: Option<Resolution>) -> Result<Node, Stop> {
        let (name, meaning) = self
            .catalogue
            .lookup(typed)
            .ok_or_else(|| Stop::Unknown(typed.into()))?;
        let (block, event) = match meaning {
            Meaning::Defined(Definition::Event { block, event }) => {
                (self.catalogue.block(block)?, *event)
            }
            Meaning::Raw(block, event) => (self.catalogue.block(block)?, event),
            _ => {
                return Err(format!("only an event can be accumulated, and {name} is none").into());
            }
        };
        if event & !block.event_mask != 0 {
            return Err(format!(
                "the events of block {} end at {}",
                block.name.as_str(),
                block.event_mask
            )
            .into());
        }
        if accumulate.is_some() && !block.has(Attributes::ACCUMULATES) {
            return Err(format!(
                "block {} cannot accumulate {name} on this GPU",
                block.name.as_str()
            )
            .into());
        }
        Ok(Node::Signal(
            Signal {
                block: block.id,
                event,
                accumulate,
            },
            name,
        ))
    }
}

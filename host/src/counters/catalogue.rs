//! The names that one GPU's counters go by.

use super::error::CounterWarning;
use super::expression::{self, Expression, Fold};
use super::formula::{Formula, MAX_REFERENCES};
use super::sheet::{About, Definition, Sheets};
use super::{Check, CounterError, FormulaError, definitions};
use crate::diagnostic::Warning;

use crate::Families;
use crate::agent::{Agent, Unsupported};
use crate::input::InputError;
use crate::text::closest;
use std::path::Path;
use wavetap_core::Gfx;
use wavetap_core::chip::{Attributes, Block};
use wavetap_core::topology::Gpu;

/// The bytes of formula that all the definitions of a file may stand for, since each may use every other.
const MAX_SPELLED_OUT: usize = 2 << 20;

/// The events, metrics and presets of one GPU.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub(super) agent: Agent,
    pub(super) gpu: Gpu<'static>,
    counters_of: Gfx,
    sheets: Sheets,
}

/// An event or a metric that can be asked for.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Counter {
    /// The counter's name.
    pub name: String,
    /// The unit of its values, such as `cycles` or `%`.
    pub unit: Option<String>,
    /// A description in one line.
    pub description: Option<String>,
    /// The event or formula that the name stands for.
    #[serde(flatten)]
    pub definition: Definition,
}

/// A name for counters that go together.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Preset {
    /// The preset's name, such as `memory`.
    pub name: String,
    /// The counters that it stands for on this GPU.
    pub counters: Vec<String>,
}

/// The result of looking up a name that the user typed.
pub(super) enum Lookup<'a> {
    Defined(&'a Definition),
    /// `X_sum` and its like, of the event `X`.
    Folded(&'a str, Fold),
    Raw(&'a str, u32),
    Constant(f64),
}

impl Catalogue {
    /// The built-in catalogue of `agent`.
    pub fn new(families: &Families, agent: &Agent) -> Result<Self, CounterError> {
        let gpu = agent.gpu(families)?;
        let family = families.get(agent.gfx).map_err(Unsupported::from)?;
        let counters_of = families
            .product(agent.gfx)
            .map_or(agent.gfx, |product| product.counters_of);
        let sheets = Sheets::read(family.sheets(), counters_of);
        let sheets = sheets.map_err(|line| CounterError::Sheet {
            family: family.name().into(),
            line,
        })?;
        Ok(Self {
            agent: agent.clone(),
            gpu,
            counters_of,
            sheets,
        })
    }

    /// The GPU that it is for.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// A warning that names the chip whose tables are used, if this chip has none of its own.
    pub fn borrowing(&self) -> Option<Warning> {
        let gfx = self.agent.gfx;
        let lender = self.counters_of;
        (gfx != lender).then(|| CounterWarning::BorrowedList { gfx, lender }.into())
    }

    /// Adds the definitions in one of rocprofv3's `-E` files, or in ROCm's `counter_defs.yaml` or its folder. They
    /// replace those of the same name. Returns a warning for each that cannot be collected on this GPU.
    pub fn add_definitions(&mut self, path: &Path) -> Result<Vec<Warning>, InputError> {
        let gfx = self.agent.gfx;
        let found = definitions::read(path, [gfx, self.counters_of])?;
        if found.is_empty() {
            let path = path.to_owned();
            return Ok(vec![CounterWarning::NoDefinitions { path, gfx }.into()]);
        }
        // A file that is refused below must leave the catalogue as it was.
        let mut extended = self.clone();
        for (name, definition, description) in &found {
            extended.sheets.define(name, definition.clone());
            let about = extended.sheets.abouts.entry(name.clone()).or_default();
            about.description.clone_from(description);
        }
        // Definitions may use each other in any order, so they are checked only once all are in.
        let mut warnings = Vec::new();
        let mut spelled_out = 0;
        for (name, ..) in &found {
            if let Err(cause) = Formula::measured(&extended, name, &mut spelled_out) {
                let path = path.to_owned();
                warnings.push(CounterWarning::UnusableDefinition { path, cause }.into());
            }
            if spelled_out > MAX_SPELLED_OUT {
                let limit = MAX_SPELLED_OUT >> 20;
                let problem = format!(
                    "its formulas, with the metrics in them spelled out, pass the limit of {limit} MiB"
                );
                return Err(InputError::new(path, problem));
            }
        }
        *self = extended;
        Ok(warnings)
    }

    /// Every event and metric, by name. The forms `X_sum`, `X_min`, `X_max` and `X_avr` of each event are not listed.
    pub fn counters(&self) -> Vec<Counter> {
        let usable = self
            .sheets
            .definitions
            .keys()
            .filter(|name| Formula::of(self, name).is_ok());
        usable.map(|name| self.describe(name)).collect()
    }

    /// Whether `name` can be collected.
    pub fn knows(&self, name: &str) -> bool {
        Formula::of(self, name).is_ok()
    }

    /// The names of its events.
    pub fn event_names(&self) -> impl Iterator<Item = &str> {
        let definitions = self.sheets.definitions.iter();
        definitions
            .filter(|(_, definition)| matches!(definition, Definition::Event { .. }))
            .map(|(name, _)| name.as_str())
    }

    /// The names of its family's metrics, also those for which this GPU lacks events.
    pub fn metric_names(&self) -> impl Iterator<Item = &str> {
        let definitions = self.sheets.definitions.iter();
        definitions
            .filter(|(_, definition)| matches!(definition, Definition::Metric { .. }))
            .map(|(name, _)| name.as_str())
    }

    /// The unit of the counter `name`.
    pub fn unit(&self, name: &str) -> Option<String> {
        self.about(&self.lookup(name)?.0, 0)?.unit
    }

    /// The signs that a value in a file is wrong.
    pub fn checks(&self) -> &[Check] {
        &self.sheets.checks
    }

    pub(super) fn derivations(&self, name: &str) -> &[String] {
        self.sheets.derivations.get(name).map_or(&[], Vec::as_slice)
    }

    /// The number of values that the GPU has of `event`.
    pub(super) fn cells(&self, event: &str) -> Option<usize> {
        let (signal, _) = Formula::of(self, event).ok()?.as_signal()?;
        let plan = self.plan([event]).ok()?;
        Some(plan.passes().first()?.cells_of(signal)?.len())
    }

    /// The counter `name`, which may be anything that [`plan`](Self::plan) takes but a preset.
    pub fn counter(&self, name: &str) -> Result<Counter, CounterError> {
        self.resolve(name).map(|_| self.describe(name))
    }

    /// The presets that this GPU has counters for.
    pub fn presets(&self) -> Vec<Preset> {
        self.sheets
            .presets
            .keys()
            .filter_map(|name| self.preset(name))
            .collect()
    }

    /// The preset `name`, in any letter case.
    pub fn preset(&self, name: &str) -> Option<Preset> {
        let (name, members) = self
            .sheets
            .presets
            .get_key_value(&name.to_ascii_lowercase())?;
        let counters: Vec<_> = members
            .iter()
            .filter(|member| Formula::of(self, member).is_ok())
            .cloned()
            .collect();
        (!counters.is_empty()).then(|| Preset {
            name: name.clone(),
            counters,
        })
    }

    /// Works out `name` from the totals of other counters, such as one dispatch's rows in CSV files.
    ///
    /// `total` is asked for `name` and then for its inputs: `X` or `X_sum`, `X_max` and so on. The result is `None`
    /// if those do not settle it, or if it is undefined.
    pub fn derive(&self, name: &str, total: impl Fn(&str) -> Option<f64>) -> Option<f64> {
        total(name).or_else(|| Formula::of(self, name).ok()?.evaluate_totals(&total))
    }

    pub(super) fn describe(&self, typed: &str) -> Counter {
        let (name, meaning) = self
            .lookup(typed)
            .map_or((typed.into(), None), |(name, meaning)| {
                (name, Some(meaning))
            });
        let definition = match meaning {
            Some(Lookup::Defined(definition)) => definition.clone(),
            Some(Lookup::Raw(block, event)) => Definition::Event {
                block: block.to_ascii_uppercase(),
                event,
            },
            Some(Lookup::Folded(event, fold)) => Definition::Metric {
                formula: format!("reduce({event}, {})", fold.name()),
            },
            Some(Lookup::Constant(_)) | None => Definition::Metric {
                formula: name.clone(),
            },
        };
        let about = self.about(&name, 0).unwrap_or_default();
        let description = Some(about.description).filter(|description| !description.is_empty());
        Counter {
            name,
            unit: about.unit,
            description,
            definition,
        }
    }

    /// A name's own description, or that of the counter that it is another name for.
    fn about(&self, name: &str, depth: usize) -> Option<About> {
        if depth > MAX_REFERENCES {
            return None;
        }
        if let Some(about) = self.sheets.abouts.get(name) {
            return Some(about.clone());
        }
        match self.lookup(name)?.1 {
            Lookup::Folded(event, Fold::Sum) => self.about(event, depth + 1),
            Lookup::Folded(event, fold) => {
                let about = self.about(event, depth + 1)?;
                Some(About {
                    description: format!("{} ({} over instances)", about.description, fold.name()),
                    ..about
                })
            }
            Lookup::Defined(Definition::Metric { formula }) => match expression::parse(formula) {
                Ok(Expression::Name(other)) => self.about(&other, depth + 1),
                _ => None,
            },
            _ => None,
        }
    }

    /// The proper spelling of `typed`, and what it stands for.
    pub(super) fn lookup<'a>(&'a self, typed: &'a str) -> Option<(String, Lookup<'a>)> {
        if let Some((block, event)) = typed.split_once(':') {
            let event = crate::text::number(event).ok()?;
            return Some((
                format!("{}:{event}", block.to_ascii_uppercase()),
                Lookup::Raw(block, event),
            ));
        }
        let exact = |name: &str| self.sheets.definitions.get_key_value(name);
        // Two names differ only in case (LDSBankConflict, LdsBankConflict), so another case must fit just one.
        let any_case = |name: &str| match &self.sheets.spellings.get(&name.to_ascii_lowercase())?[..]
        {
            [only] => exact(only),
            _ => None,
        };
        let constant = || Some((typed.to_owned(), Lookup::Constant(self.constant(typed)?)));
        defined(typed, exact)
            .or_else(constant)
            .or_else(|| defined(typed, any_case))
    }

    fn constant(&self, name: &str) -> Option<f64> {
        if name == "num_xcc" {
            Some(self.agent.xccs.into())
        } else {
            Some(self.agent.node.property(name)? as f64)
        }
    }

    /// Resolves what a user typed.
    pub(super) fn resolve(&self, typed: &str) -> Result<Formula, CounterError> {
        Formula::of(self, typed).map_err(|error| match error {
            CounterError::Unknown { name, gfx, .. } if self.sheets.presets.contains_key(&name) => {
                CounterError::Unusable {
                    name,
                    gfx,
                    problem: FormulaError::EmptyPreset,
                }
            }
            CounterError::Unknown { name, gfx, .. } => CounterError::Unknown {
                suggestions: self.suggestions(&name),
                name: name.chars().take(80).collect(),
                gfx,
            },
            other => other,
        })
    }

    fn suggestions(&self, name: &str) -> Vec<String> {
        let known = self
            .sheets
            .definitions
            .keys()
            .chain(self.sheets.presets.keys())
            .map(String::as_str);
        let (stem, suffix) =
            split_fold(name).map_or((name, ""), |(stem, _)| name.split_at(stem.len()));
        let offered = |known: &str| match self.sheets.definitions.get(known) {
            Some(Definition::Event { .. }) => Some(format!("{known}{suffix}")),
            Some(_) => Formula::of(self, known).is_ok().then(|| known.to_owned()),
            None => self.preset(known).map(|preset| preset.name),
        };
        closest(stem, known)
            .into_iter()
            .filter_map(offered)
            .collect()
    }

    /// The block `name` if its counts can be trusted, or why they cannot.
    pub(super) fn block(&self, name: &str) -> Result<&'static Block, FormulaError> {
        let chip = self.gpu.chip();
        let Some(block) = chip.block_named(name) else {
            let offered = chip.blocks.iter().filter(|block| withheld(block).is_none());
            return Err(FormulaError::UnknownBlock {
                name: name.to_owned(),
                offered: offered.map(|block| block.name.as_str()).collect(),
            });
        };
        match withheld(block) {
            Some(reason) => Err(FormulaError::WithheldBlock {
                block: block.name.as_str(),
                reason,
            }),
            None => Ok(block),
        }
    }
}

/// The reason why a block is not offered. The packet builder takes such a block, as AMD's does, but its counts would
/// be wrong without a sign of it.
fn withheld(block: &Block) -> Option<&'static str> {
    if block.has(Attributes::NOT_ON_CHIP) {
        Some("does not have its known registers on this chip")
    } else if block.event_mask == 0 {
        Some("counts its event 0 whatever is selected")
    } else if block.has(Attributes::GUS | Attributes::UNVERIFIED) {
        Some("has no sequence that is known to start it")
    } else {
        None
    }
}

fn split_fold(name: &str) -> Option<(&str, Fold)> {
    let (stem, suffix) = name.rsplit_once('_')?;
    Fold::NAMES
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(suffix))
        .map(|&(_, fold)| (stem, fold))
}

fn defined<'a>(
    typed: &str,
    find: impl Fn(&str) -> Option<(&'a String, &'a Definition)>,
) -> Option<(String, Lookup<'a>)> {
    if let Some((name, definition)) = find(typed) {
        return Some((name.clone(), Lookup::Defined(definition)));
    }
    let (stem, fold) = split_fold(typed)?;
    let (event, _) =
        find(stem).filter(|(_, definition)| matches!(definition, Definition::Event { .. }))?;
    Some((
        format!("{event}_{}", fold.name()),
        Lookup::Folded(event, fold),
    ))
}

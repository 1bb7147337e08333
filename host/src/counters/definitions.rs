//! Reads ROCm's `counter_defs.yaml`, and rocprofv3's `-E` files, which have the same shape.

use super::FormulaError;
use super::expression::{self, Expression};
use super::sheet::Definition;
use crate::document::{self, SyntaxError, Value, field, items, scalar};
use crate::input::{InputError, read_text};
use crate::text::{NumberError, number};
use std::path::Path;
use wavetap_core::Gfx;

/// ROCm's own file has under 1 MiB.
const MAX_BYTES: u64 = 4 << 20;

/// A name, its definition and its description.
type Entry = (String, Definition, String);

/// The counters that are defined for one of `targets`, of which the earlier is preferred.
pub(super) fn read(path: &Path, targets: [Gfx; 2]) -> Result<Vec<Entry>, InputError> {
    let in_folder = ["config.yaml", "counter_defs.yaml"]
        .into_iter()
        .map(|name| path.join(name))
        .find(|file| file.exists());
    let path = in_folder.as_deref().unwrap_or(path);
    parse(&read_text(path, MAX_BYTES)?, targets).map_err(|problem| InputError::new(path, problem))
}

/// The reason that a file gives no definitions.
#[derive(Debug, thiserror::Error)]
enum DefinitionsError {
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("expected the key `rocprofiler-sdk`, or counters that each have `architectures`")]
    UnknownLayout,
    #[error("has counters-schema-version {0}, and only 1 is known")]
    UnknownVersion(String),
    #[error("expected a list of `counters` under `rocprofiler-sdk`")]
    NoCounters,
    #[error("counter {0} has no `name`")]
    NoName(usize),
    #[error("{0} has no `definitions`")]
    NoDefinitions(String),
    #[error("{0}: a name has only letters, digits and `_`, and does not start with a digit")]
    BadName(String),
    #[error("{0}: a definition has either an `expression`, or a `block` and an `event`")]
    BadDefinition(String),
    #[error("{0}: {1}")]
    BadFormula(String, FormulaError),
    #[error("{0}: {1}")]
    BadEvent(String, NumberError),
}

fn parse(text: &str, targets: [Gfx; 2]) -> Result<Vec<Entry>, DefinitionsError> {
    let tree = document::parse_yaml(text)?;
    let counters = match field(&tree, "rocprofiler-sdk") {
        Some(top) => listed(top)?,
        None => keyed_by_name(&tree).ok_or(DefinitionsError::UnknownLayout)?,
    };
    let mut entries = Vec::new();
    for counter in &counters {
        entries.extend(counter.entry(targets)?);
    }
    Ok(entries)
}

/// A counter as either layout has it.
struct DefinedCounter<'a> {
    name: String,
    description: Option<&'a Value>,
    /// Each definition, after the targets that it is for.
    definitions: Vec<(Vec<String>, &'a Value)>,
}

/// The layout of ROCm 7: a list of counters, each with a list of definitions that name their architectures.
fn listed(top: &Value) -> Result<Vec<DefinedCounter<'_>>, DefinitionsError> {
    if let Some(version) = field(top, "counters-schema-version").and_then(scalar)
        && version != "1"
    {
        return Err(DefinitionsError::UnknownVersion(version));
    }
    let list = field(top, "counters").ok_or(DefinitionsError::NoCounters)?;
    let mut counters = Vec::new();
    for (counter, number) in items(list).iter().zip(1..) {
        let name = field(counter, "name")
            .and_then(scalar)
            .ok_or(DefinitionsError::NoName(number))?;
        let Some(given) = field(counter, "definitions") else {
            return Err(DefinitionsError::NoDefinitions(name));
        };
        let mut definitions = Vec::new();
        for definition in items(given) {
            let targets = field(definition, "architectures")
                .map(items)
                .unwrap_or_default();
            definitions.push((targets.iter().filter_map(scalar).collect(), definition));
        }
        counters.push(DefinedCounter {
            name,
            description: field(counter, "description"),
            definitions,
        });
    }
    Ok(counters)
}

/// The layout of ROCm 6: a map of names, each with a map from `gfx90a/gfx942` to a definition.
fn keyed_by_name(tree: &Value) -> Option<Vec<DefinedCounter<'_>>> {
    let mut counters = Vec::new();
    for (name, counter) in tree.as_object()? {
        let mut definitions = Vec::new();
        for (targets, definition) in field(counter, "architectures")?.as_object()? {
            definitions.push((targets.split('/').map(String::from).collect(), definition));
        }
        counters.push(DefinedCounter {
            name: name.clone(),
            description: field(counter, "description"),
            definitions,
        });
    }
    Some(counters)
}

impl DefinedCounter<'_> {
    fn entry(&self, targets: [Gfx; 2]) -> Result<Option<Entry>, DefinitionsError> {
        let is_for = |listed: &[String], gfx| listed.iter().any(|target| target.parse() == Ok(gfx));
        let for_target = |gfx| {
            self.definitions
                .iter()
                .find(|(listed, _)| is_for(listed, gfx))
        };
        let Some((_, chosen)) = targets.into_iter().find_map(for_target) else {
            return Ok(None);
        };
        let name = self.name.trim();
        // Formulas must be able to refer to it, and a colon would make it a raw `BLOCK:EVENT`.
        if name.contains(':') || expression::parse(name) != Ok(Expression::Name(name.into())) {
            return Err(DefinitionsError::BadName(name.into()));
        }
        let text = |key| field(chosen, key).and_then(scalar);
        let definition = match (text("expression"), text("block"), text("event")) {
            (Some(formula), None, None) => {
                expression::parse(&formula)
                    .map_err(|cause| DefinitionsError::BadFormula(name.into(), cause))?;
                Definition::Metric {
                    formula: formula.trim().into(),
                }
            }
            (None, Some(block), Some(event)) => Definition::Event {
                block: block.trim().into(),
                event: number(&event)
                    .map_err(|cause| DefinitionsError::BadEvent(name.into(), cause))?,
            },
            _ => return Err(DefinitionsError::BadDefinition(name.into())),
        };
        let description = self.description.and_then(scalar).unwrap_or_default();
        Ok(Some((
            name.into(),
            definition,
            Vec::from_iter(description.split_whitespace()).join(" "),
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGETS: [Gfx; 2] = [Gfx::new(9, 4, 0), Gfx::new(9, 4, 2)];

    #[test]
    fn both_layouts_give_the_definition_for_the_chip_itself_before_that_of_its_relative() {
        let old = "A: {description: Mine, architectures: {gfx9/gfx942: {block: SQ, event: 4}, gfx940: {expression: B}}}";
        let new = "rocprofiler-sdk: {counters: [{name: A, description: Mine, definitions: [
                     {architectures: [gfx9, gfx942], block: SQ, event: 4}, {architectures: [gfx940], expression: B}]}]}";
        for text in [old, new] {
            assert_eq!(
                parse(text, TARGETS).unwrap(),
                [(
                    "A".into(),
                    Definition::Metric {
                        formula: "B".into()
                    },
                    "Mine".into()
                )]
            );
        }
    }

    #[test]
    fn a_bad_file_is_refused_with_the_counter_and_the_cause() {
        for (text, problem) in [
            ("jobs: [{pmc: A}]", "expected the key `rocprofiler-sdk`"),
            (
                "rocprofiler-sdk: {counters-schema-version: 2}",
                "only 1 is known",
            ),
            (
                "A: {architectures: {gfx942: {expression: B +}}}",
                "A: expected a number",
            ),
            (
                "A: {architectures: {gfx942: {block: SQ}}}",
                "A: a definition has either",
            ),
        ] {
            assert!(
                parse(text, TARGETS)
                    .unwrap_err()
                    .to_string()
                    .contains(problem),
                "{text}"
            );
        }
    }
}

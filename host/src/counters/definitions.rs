//! Reads ROCm's `counter_defs.yaml`, and rocprofv3's `-E` files, which have the same shape.

use super::expression::{self, Expression};
use super::sheet::Definition;
use crate::document::{self, Value, field, items, scalar};
use crate::input::{InputError, read_text};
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

fn parse(text: &str, targets: [Gfx; 2]) -> Result<Vec<Entry>, String> {
    let tree = document::parse_yaml(text)?;
    let counters = field(&tree, "rocprofiler-sdk").map_or_else(|| keyed_by_name(&tree), listed)?;
    counters
        .iter()
        .filter_map(|counter| {
            counter
                .entry(targets)
                .map_err(|why| format!("{}: {why}", counter.name))
                .transpose()
        })
        .collect()
}

/// A counter as either layout has it.
struct Counter<'a> {
    name: String,
    description: Option<&'a Value>,
    /// Each definition, after the targets that it is for.
    definitions: Vec<(Vec<String>, &'a Value)>,
}

/// The layout of ROCm 7.
fn listed(top: &Value) -> Result<Vec<Counter<'_>>, String> {
    if let Some(version) = field(top, "counters-schema-version")
        .and_then(scalar)
        .filter(|version| version != "1")
    {
        return Err(format!(
            "has counters-schema-version {version}, and only 1 is known"
        ));
    }
    let counters =
        field(top, "counters").ok_or("expected a list of `counters` under `rocprofiler-sdk`")?;
    let targets = |definition| {
        field(definition, "architectures")
            .map_or(&[][..], items)
            .iter()
            .filter_map(scalar)
            .collect()
    };
    let counter = |(counter, number): (_, u32)| {
        let name = field(counter, "name")
            .and_then(scalar)
            .ok_or(format!("counter {number} has no `name`"))?;
        let definitions =
            items(field(counter, "definitions").ok_or(format!("{name} has no `definitions`"))?);
        let definitions = definitions
            .iter()
            .map(|definition| (targets(definition), definition))
            .collect();
        Ok(Counter {
            name,
            description: field(counter, "description"),
            definitions,
        })
    };
    items(counters).iter().zip(1..).map(counter).collect()
}

/// The layout of ROCm 6: a map of names, each with a map from `gfx90a/gfx942` to a definition.
fn keyed_by_name(tree: &Value) -> Result<Vec<Counter<'_>>, String> {
    let counter = |(name, counter)| {
        let by_targets = field(counter, "architectures")?.as_mapping()?.iter();
        let split = |targets| {
            scalar(targets)
                .unwrap_or_default()
                .split('/')
                .map(Into::into)
                .collect()
        };
        let definitions = by_targets
            .map(|(targets, definition)| (split(targets), definition))
            .collect();
        Some(Counter {
            name: scalar(name)?,
            description: field(counter, "description"),
            definitions,
        })
    };
    let counters = tree
        .as_mapping()
        .and_then(|names| names.iter().map(counter).collect());
    counters.ok_or_else(|| {
        "expected the key `rocprofiler-sdk`, or counters that each have `architectures`".into()
    })
}

impl Counter<'_> {
    fn entry(&self, targets: [Gfx; 2]) -> Result<Option<Entry>, String> {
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
        if name.contains(':') || expression::parse(name) != Ok(Expression::Name(name.into())) {
            return Err(
                "a name has only letters, digits and `_`, and does not start with a digit".into(),
            );
        }
        let definition = match ["expression", "block", "event"]
            .map(|key| field(chosen, key).and_then(scalar))
        {
            [Some(formula), None, None] => {
                expression::parse(&formula).map(|_| Definition::Metric {
                    formula: formula.trim().into(),
                })?
            }
            [None, Some(block), Some(event)] => Definition::Event {
                block: block.trim().into(),
                event: crate::text::number(&event)?,
            },
            _ => {
                return Err(
                    "a definition has either an `expression`, or a `block` and an `event`".into(),
                );
            }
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
                parse(text, TARGETS).unwrap_err().contains(problem),
                "{text}"
            );
        }
    }
}

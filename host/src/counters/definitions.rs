//! Reads ROCm's `counter_defs.yaml`, and rocprofv3's `-E` files, which have the same shape.

use super::expression;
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
    let in_folder =
        ["config.yaml", "counter_defs.yaml"].into_iter().map(|name| path.join(name)).find(|file| file.exists());
    let path = in_folder.as_deref().unwrap_or(path);
    parse(&read_text(path, MAX_BYTES)?, targets).map_err(|problem| InputError::new(path, problem))
}

fn parse(text: &str, targets: [Gfx; 2]) -> Result<Vec<Entry>, String> {
    let tree = document::parse_yaml(text)?;
    let top = field(&tree, "rocprofiler-sdk").ok_or("expected the key `rocprofiler-sdk`, as in ROCm 7's files")?;
    if let Some(version) = field(top, "counters-schema-version").and_then(scalar).filter(|version| version != "1") {
        return Err(format!("has counters-schema-version {version}, and only 1 is known"));
    }
    let counters = field(top, "counters").ok_or("expected a list of `counters` under `rocprofiler-sdk`")?;
    let mut entries = Vec::new();
    for (counter, number) in items(counters).iter().zip(1..) {
        let name = field(counter, "name").and_then(scalar).ok_or(format!("counter {number} has no `name`"))?;
        let name = name.trim();
        if let Some(definition) = definition(name, counter, targets).map_err(|problem| format!("{name}: {problem}"))? {
            let description = field(counter, "description").and_then(scalar).unwrap_or_default();
            entries.push((name.to_owned(), definition, description.split_whitespace().collect::<Vec<_>>().join(" ")));
        }
    }
    Ok(entries)
}

fn definition(name: &str, counter: &Value, targets: [Gfx; 2]) -> Result<Option<Definition>, String> {
    if name.contains(':') || expression::parse(name) != Ok(expression::Expression::Name(name.into())) {
        return Err("a name has only letters, digits and `_`, and does not start with a digit".into());
    }
    let all = items(field(counter, "definitions").ok_or("has no `definitions`")?);
    let is_for = |definition: &Value, gfx| {
        let listed = field(definition, "architectures").map_or(&[][..], items);
        listed.iter().filter_map(scalar).any(|architecture| architecture.parse() == Ok(gfx))
    };
    let Some(chosen) = targets.iter().find_map(|&gfx| all.iter().find(|definition| is_for(definition, gfx))) else {
        return Ok(None);
    };
    match ["expression", "block", "event"].map(|key| field(chosen, key).and_then(scalar)) {
        [Some(formula), None, None] => {
            expression::parse(&formula).map(|_| Some(Definition::Metric { formula: formula.trim().into() }))
        }
        [None, Some(block), Some(event)] => {
            Ok(Some(Definition::Event { block: block.trim().into(), event: document::number(&event)? }))
        }
        _ => Err("a definition has either an `expression`, or a `block` and an `event`".into()),
    }
}

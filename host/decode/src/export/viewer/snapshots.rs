//! Copies of the source files that the listing names, and `snapshots.json`, which finds them by path.

use super::folder::Draft;
use crate::export::first_pass::FirstPass;
use crate::warnings::Warnings;
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::io::Write;
use wavetap_capture::output::WriteError;
use wavetap_capture::source::{Audience, SNAPSHOT_INDEX, SourceFiles, SourcePlaces};

/// Each folder of a path is a level of JSON, and readers limit those.
const MAX_FOLDERS: usize = 100;
/// With its prefix, a copy's name stays below the 255 bytes that file systems allow.
const MAX_NAME_CHARS: usize = 50;

pub(super) fn write(
    draft: &Draft,
    first_pass: &FirstPass<'_>,
    warnings: &mut Warnings,
) -> Result<(), WriteError> {
    let mut paths = BTreeSet::new();
    for row in &first_pass.listing.rows {
        paths.extend(row.source_lines.iter().map(|line| line.path.as_str()));
    }
    let places = SourcePlaces::of_traces(first_pass.dispatch, first_pass.options.source_paths());
    let mut files = SourceFiles::new(places, Audience::Others);
    let mut tree = Map::new();
    let mut copies = 0;
    for path in paths {
        let Some(text) = files.text(path) else {
            continue;
        };
        let file_name = path.rsplit('/').next().unwrap_or(path);
        let file_name = String::from_iter(file_name.chars().take(MAX_NAME_CHARS));
        let name = format!("source_{copies}_{file_name}");
        if enter(&mut tree, path, &name).is_some() {
            draft.file(&name, |copy| copy.write_all(text.as_bytes()))?;
            copies += 1;
        }
    }
    for warning in files.into_warnings() {
        warnings.push(warning);
    }
    if copies > 0 {
        draft.json(SNAPSHOT_INDEX, &tree)?;
    }
    Ok(())
}

/// Enters `path` under keys that the viewer joins into the very same text, so `..` and doubled slashes stay.
fn enter(tree: &mut Map<String, Value>, path: &str, copy: &str) -> Option<()> {
    let mut keys: Vec<String> = Vec::new();
    for part in path.split('/') {
        match keys.last_mut() {
            None if part.is_empty() => keys.push("/".to_owned()),
            // The viewer adds no slash after a key that ends in one.
            Some(last) if part.is_empty() => {
                last.push_str(if last.ends_with('/') { "/" } else { "//" })
            }
            _ => keys.push(part.to_owned()),
        }
    }
    let file = keys.pop()?;
    if keys.len() > MAX_FOLDERS {
        return None;
    }
    let mut folder = tree;
    for key in keys {
        folder = folder
            .entry(key)
            .or_insert(Map::new().into())
            .as_object_mut()?;
    }
    folder.insert(file, copy.into());
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_entered_as_it_is_spelled() {
        let mut tree = Map::new();
        for (path, copy) in [("/src/../k.hip", "0"), ("/src//k.h", "1"), ("./k.py", "2")] {
            enter(&mut tree, path, copy).unwrap();
        }
        let expected = r#"{"/":{"src":{"..":{"k.hip":"0"}},"src//":{"k.h":"1"}},".":{"k.py":"2"}}"#;
        assert_eq!(Value::from(tree).to_string(), expected);
    }
}

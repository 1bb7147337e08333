//! The index of the copies of source files in a viewer folder.

use crate::capture::ViewerFolder;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use wavetap_host::input::InputError;

/// The index's file name. It holds a tree with a level for each folder of a path, and a copy's name at each leaf.
pub const SNAPSHOT_INDEX: &str = "snapshots.json";

/// The names of the copies in `folder`, by recorded path.
pub(super) fn index(folder: &Path) -> Result<BTreeMap<String, String>, InputError> {
    let path = folder.join(SNAPSHOT_INDEX);
    let mut names = BTreeMap::new();
    if path.exists() {
        add(&ViewerFolder::read(&path)?, "", &mut names);
    }
    Ok(names)
}

fn add(tree: &Value, path: &str, names: &mut BTreeMap<String, String>) {
    match tree {
        Value::String(name) => _ = names.insert(path.to_owned(), name.clone()),
        Value::Object(entries) => {
            // The viewer joins keys in this way: the root's key is `/`, and takes no second slash.
            let has_slash = path.is_empty() || path.ends_with('/');
            let slash = if has_slash { "" } else { "/" };
            for (key, entry) in entries {
                add(entry, &format!("{path}{slash}{key}"), names);
            }
        }
        _ => {}
    }
}

//! Copies of the source files that the listing names, and `snapshots.json`, which finds them by path.

use super::folder::Draft;
use crate::export::listing::Listing;
use crate::warnings::Warnings;
use rustix::fs::OFlags;
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use wavetap_capture::output::WriteError;

const LARGEST_FILE: u64 = 8 << 20;
const MOST_BYTES: u64 = 256 << 20;
/// Each folder of a path is a level of JSON, and readers limit those.
const MOST_FOLDERS: usize = 100;
/// With its prefix, a copy's name stays below the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 50;

pub(super) fn write(
    draft: &Draft,
    listing: &Listing,
    warnings: &mut Warnings,
) -> Result<(), WriteError> {
    let paths: BTreeSet<_> = listing
        .rows
        .iter()
        .flat_map(|row| &row.source_lines)
        .map(|at| &*at.path)
        .collect();
    let (mut tree, mut copies, mut room) = (Map::new(), 0, MOST_BYTES);
    for path in paths {
        // Sources are often on another machine, so a missing one is not worth a word.
        let Some(size) = std::fs::metadata(path)
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len())
        else {
            continue;
        };
        if size > LARGEST_FILE.min(room) {
            let (each, all) = (LARGEST_FILE >> 20, MOST_BYTES >> 20);
            warnings.add(format!(
                "{path} is not copied: the limit is {each} MiB a source file, and {all} MiB in all"
            ));
        } else if let Some(text) = read(path, size) {
            let base: String = path
                .rsplit('/')
                .next()
                .unwrap_or(path)
                .chars()
                .take(LONGEST_NAME)
                .collect();
            let name = format!("source_{copies}_{base}");
            if enter(&mut tree, path, &name).is_some() {
                draft.file(&name, |copy| copy.write_all(&text))?;
                (copies, room) = (copies + 1, room - size);
            }
        }
    }
    if copies == 0 {
        Ok(())
    } else {
        draft.json("snapshots.json", &tree)
    }
}

/// At most `size` bytes. The files of `/proc` pass for regular, and their size of 0 keeps them from being read.
fn read(path: &str, size: u64) -> Option<Vec<u8>> {
    // The name may have come to mean a pipe since it was looked at.
    let file = File::options()
        .read(true)
        .custom_flags(OFlags::NONBLOCK.bits() as i32)
        .open(path)
        .ok()?;
    let mut text = Vec::new();
    file.metadata().ok().filter(|file| file.is_file())?;
    file.take(size)
        .read_to_end(&mut text)
        .ok()
        .filter(|read| *read > 0)
        .map(|_| text)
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
    let file = keys.pop().filter(|_| keys.len() <= MOST_FOLDERS)?;
    let folder = keys.into_iter().try_fold(tree, |at, key| {
        at.entry(key).or_insert(Map::new().into()).as_object_mut()
    })?;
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

    #[test]
    fn only_small_regular_files_are_copied() {
        use crate::code::SourceLine;
        use crate::export::listing::Row;

        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::write(path("kernel.hip"), "text").unwrap();
        File::create(path("huge.h"))
            .unwrap()
            .set_len(LARGEST_FILE + 1)
            .unwrap();
        std::fs::create_dir(path("folder.h")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, path("pipe.h"), rustix::fs::Mode::RWXU).unwrap();
        let named = ["kernel.hip", "huge.h", "folder.h", "pipe.h", "absent.h"];
        let source_lines = named
            .map(|name| SourceLine {
                path: path(name).display().to_string(),
                line: 1,
            })
            .into();
        let (code_object, address, text, instruction, sums, source) = Default::default();
        let mut listing = Listing::default();
        listing.rows.push(Row {
            code_object,
            address,
            text,
            instruction,
            sums,
            source,
            source_lines,
        });

        let (draft, mut warnings) = (Draft::new(&path("out")).unwrap(), Warnings::default());
        write(&draft, &listing, &mut warnings).unwrap();
        draft.finish().unwrap();
        assert_eq!(
            wavetap_testkit::files(&path("out"), ""),
            [path("out/snapshots.json"), path("out/source_0_kernel.hip")]
        );
        assert_eq!(
            std::fs::read(path("out/source_0_kernel.hip")).unwrap(),
            b"text"
        );
        assert!(
            matches!(&warnings.iter().collect::<Vec<_>>()[..], [only] if only.contains("huge.h is not copied"))
        );
    }
}

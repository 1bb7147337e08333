//! The text of source lines, where the files are on this machine.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use wavetap_host::input::read_text;

/// A capture may be someone else's and name any file, so only program text is read.
const EXTENSIONS: &str = "asm c cc cl cpp cu cuh cxx h hh hip hpp inc inl ll mlir py s";
const MOST_BYTES: u64 = 4 << 20;
const MOST_FILES: usize = 64;
const LONGEST_LINE: usize = 200;

#[derive(Debug, Default)]
pub(super) struct Sources(RefCell<HashMap<String, Vec<String>>>);

impl Sources {
    pub(super) fn line(&self, path: &str, number: u32) -> Option<String> {
        let mut files = self.0.borrow_mut();
        if !files.contains_key(path) && files.len() < MOST_FILES {
            files.insert(path.to_owned(), read(Path::new(path)).unwrap_or_default());
        }
        files
            .get(path)?
            .get(number.checked_sub(1)? as usize)
            .cloned()
    }
}

fn read(path: &Path) -> Option<Vec<String>> {
    let real = path.canonicalize().ok().filter(|real| real.is_file())?;
    EXTENSIONS.split(' ').find(|known| {
        real.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case(known))
    })?;
    let text = read_text(&real, MOST_BYTES).ok()?;
    Some(
        text.lines()
            .map(|line| line.trim().chars().take(LONGEST_LINE).collect())
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_program_text_is_shown() {
        let folder = tempfile::tempdir().unwrap();
        let second_line = |name: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, "one\r\n  two\r\n").unwrap();
            Sources::default().line(path.to_str().unwrap(), 2)
        };
        assert_eq!(
            (
                second_line("kernel.py").as_deref(),
                second_line("notes.txt")
            ),
            (Some("two"), None)
        );
    }
}

//! The text of the source lines that a report quotes.

use std::cell::RefCell;
use std::collections::HashMap;
use wavetap_capture::source::{SourceFiles, SourceWarning};

const MAX_LINE_CHARS: usize = 200;

/// One dispatch's source, by line. The default has none.
#[derive(Debug, Default)]
pub(super) struct Sources {
    files: RefCell<SourceFiles>,
    lines_by_path: RefCell<HashMap<String, Vec<String>>>,
}

impl Sources {
    pub(super) fn new(files: SourceFiles) -> Self {
        Self {
            files: RefCell::new(files),
            lines_by_path: RefCell::default(),
        }
    }

    /// The line `number` of the file `path`, counted from 1, without its indent.
    pub(super) fn line(&self, path: &str, number: u32) -> Option<String> {
        let index = number.checked_sub(1)? as usize;
        let mut lines_by_path = self.lines_by_path.borrow_mut();
        let lines = lines_by_path
            .entry(path.to_owned())
            .or_insert_with(|| self.read(path));
        lines.get(index).cloned()
    }

    fn read(&self, path: &str) -> Vec<String> {
        let mut files = self.files.borrow_mut();
        let lines = files.text(path).unwrap_or_default().lines();
        lines
            .map(|line| line.trim().chars().take(MAX_LINE_CHARS).collect())
            .collect()
    }

    /// The reasons why lines that were asked for are missing or in doubt.
    pub(super) fn into_warnings(self) -> impl Iterator<Item = SourceWarning> {
        self.files.into_inner().into_warnings()
    }
}

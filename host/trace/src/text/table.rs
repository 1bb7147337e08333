//! Aligned columns of text.

use std::fmt;
use unicode_width::UnicodeWidthStr;
use wavetap_host::text::printable;

#[derive(Debug)]
struct Column {
    is_right_aligned: bool,
    /// The terminal columns of its widest cell.
    width: usize,
}

/// A table that prints, indented, through `Display`. Cells are made safe for a terminal.
#[derive(Debug)]
pub struct Table {
    columns: Vec<Column>,
    /// The headings, and then the body.
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows. A heading that starts with `>` aligns its column to the right.
    pub fn new(headings: &[&str]) -> Self {
        let column = |heading: &&str| Column {
            is_right_aligned: heading.starts_with('>'),
            width: 0,
        };
        let mut table = Self {
            columns: headings.iter().map(column).collect(),
            rows: Vec::new(),
        };
        table.row(
            headings
                .iter()
                .map(|heading| heading.trim_start_matches('>').to_owned()),
        );
        table
    }

    /// Adds a row. Cells beyond the last heading are left out.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let mut row = Vec::new();
        for (cell, column) in cells.into_iter().zip(&mut self.columns) {
            let cell = printable(&cell).into_owned();
            column.width = column.width.max(cell.width());
            row.push(cell);
        }
        self.rows.push(row);
    }

    pub(super) fn heading(&self) -> String {
        self.aligned(&self.rows[0])
    }

    pub(super) fn body(&self) -> impl Iterator<Item = String> {
        self.rows[1..].iter().map(|row| self.aligned(row))
    }

    fn aligned(&self, row: &[String]) -> String {
        let mut cells = Vec::new();
        for (cell, column) in row.iter().zip(&self.columns) {
            let padding = " ".repeat(column.width - cell.width());
            cells.push(if column.is_right_aligned {
                format!("{padding}{cell}")
            } else {
                format!("{cell}{padding}")
            });
        }
        cells.join("  ").trim_end().to_owned()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            writeln!(f, "{}", format!("  {}", self.aligned(row)).trim_end())?;
        }
        Ok(())
    }
}

//! The dialect that both files share.

use csv::ByteRecord;
use std::borrow::Cow;
use std::fmt::Write;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take};
use std::path::Path;
use wavetap_host::text::inert_cell;

/// Far more than the longest mangled name, and little enough to refuse a file that is not text.
const MAX_ROW_BYTES: u64 = 16 << 20;

pub(super) fn push_text(row: &mut String, text: &str) {
    row.push('"');
    for (index, piece) in inert_cell(text).split('"').enumerate() {
        row.push_str(if index == 0 { "" } else { "\"\"" });
        row.push_str(piece);
    }
    row.push('"');
}

/// Appends each number with a comma after it.
pub(super) fn push_integers(row: &mut String, numbers: &[u64]) {
    let mut digits = itoa::Buffer::new();
    for &number in numbers {
        row.push_str(digits.format(number));
        row.push(',');
    }
}

/// Appends `value` as C's `%.Ne` prints it, with a sign and two digits in the exponent.
pub(super) fn push_scientific(row: &mut String, value: f64, decimals: usize) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let _ = write!(row, "{digits}e{:+03}", exponent.parse().unwrap_or(0));
}

pub(super) fn header<'a>(columns: impl IntoIterator<Item = &'a str>) -> String {
    columns
        .into_iter()
        .map(|column| format!("\"{column}\""))
        .collect::<Vec<_>>()
        .join(",")
        + "\n"
}

/// A file being read row by row, with its columns found by name.
pub(super) struct Sheet {
    reader: csv::Reader<Take<BufReader<File>>>,
    /// The lines before those of `reader`.
    above: u64,
    header: ByteRecord,
    row: ByteRecord,
}

impl Sheet {
    /// The header is the first line that names the column `key`. Spreadsheets put titles or `sep=;` above it.
    pub(super) fn open(path: &Path, key: &str) -> Result<Self, String> {
        let mut file = BufReader::new(File::open(path).map_err(|cause| cause.to_string())?);
        let start = file.fill_buf().map_err(|cause| cause.to_string())?;
        if start.starts_with(&[0xff, 0xfe]) || start.starts_with(&[0xfe, 0xff]) {
            return Err("is in UTF-16; save it as UTF-8".into());
        }
        let names_key = |line: &[u8]| {
            line.windows(key.len())
                .any(|word| word.eq_ignore_ascii_case(key.as_bytes()))
        };
        let lines = start.split_inclusive(|byte| *byte == b'\n');
        let above = lines
            .clone()
            .position(|line| !line.starts_with(b"#") && names_key(line))
            .unwrap_or(0);
        let skipped = lines.take(above).map(<[u8]>::len).sum();
        let delimiter = start[skipped..]
            .iter()
            .copied()
            .find(|byte| b",;\t".contains(byte))
            .unwrap_or(b',');
        file.consume(skipped);
        let mut dialect = csv::ReaderBuilder::new();
        dialect
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .comment(Some(b'#'));
        let (reader, header, row) = (
            dialect.from_reader(file.take(0)),
            ByteRecord::new(),
            ByteRecord::new(),
        );
        let mut sheet = Self {
            reader,
            above: above as u64,
            header,
            row,
        };
        sheet.advance()?;
        sheet.header = sheet.row.clone();
        Ok(sheet)
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.header
            .iter()
            .position(|heading| plain(unquoted(heading)).eq_ignore_ascii_case(name))
    }

    pub(super) fn required(&self, name: &str) -> Result<usize, String> {
        self.column(name)
            .ok_or_else(|| format!("its header has no column {name}, so it is not rocprofv3's"))
    }

    /// Moves to the next row that is not blank. Returns whether there is one.
    pub(super) fn advance(&mut self) -> Result<bool, String> {
        loop {
            self.reader.get_mut().set_limit(MAX_ROW_BYTES);
            let more = self
                .reader
                .read_byte_record(&mut self.row)
                .map_err(|cause| cause.to_string())?;
            if self.reader.get_ref().limit() == 0 {
                return Err(format!(
                    "line {} is longer than {} MiB",
                    self.line(),
                    MAX_ROW_BYTES >> 20
                ));
            }
            if !more || !self.row.as_slice().trim_ascii().is_empty() {
                return Ok(more);
            }
        }
    }

    pub(super) fn line(&self) -> u64 {
        self.above + self.row.position().map_or(0, csv::Position::line)
    }

    /// rocprofv3 does not escape a quote in a string, which then falls apart at its commas. This joins it again.
    pub(super) fn rejoin(&mut self, column: usize) {
        let surplus = self.row.len().saturating_sub(self.header.len());
        let pieces = self.row.iter().skip(column).take(surplus + 1);
        if surplus > 0
            && pieces
                .clone()
                .next_back()
                .is_some_and(|piece| piece.ends_with(b"\""))
        {
            let whole = pieces.collect::<Vec<_>>().join(&b',');
            let (before, after) = (
                self.row.iter().take(column),
                self.row.iter().skip(column + surplus + 1),
            );
            let mut row: ByteRecord = before
                .chain([&whole[..whole.len() - 1]])
                .chain(after)
                .collect();
            row.set_position(self.row.position().cloned());
            self.row = row;
        }
    }

    /// Whether the row equals `earlier` in all cells but those of the columns in `except`.
    pub(super) fn repeats(&self, earlier: &ByteRecord, except: [usize; 2]) -> bool {
        let mut cells = self.row.iter().zip(earlier).enumerate();
        self.row.len() == earlier.len()
            && cells.all(|(column, (ours, theirs))| ours == theirs || except.contains(&column))
    }

    /// Moves the row into `kept`. It cannot be read again before the next one.
    pub(super) fn keep_row(&mut self, kept: &mut ByteRecord) {
        std::mem::swap(&mut self.row, kept);
    }

    /// Refuses a row whose cells do not line up with the header.
    pub(super) fn check_width(&self) -> Result<(), String> {
        let (cells, columns) = (self.row.len(), self.header.len());
        if cells < columns || self.row.iter().skip(columns).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "line {} has {cells} cells, and the header has {columns}",
                self.line()
            ));
        }
        Ok(())
    }

    /// The text in a cell, without the apostrophe that kept it from being a formula.
    pub(super) fn text(&self, column: Option<usize>) -> Cow<'_, str> {
        plain(
            match column
                .and_then(|column| self.row.get(column))
                .unwrap_or_default()
                .trim_ascii()
            {
                cell @ [b'\'', b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..] => &cell[1..],
                cell => cell,
            },
        )
    }

    /// The number in a cell; 0 if the file lacks the column.
    pub(super) fn integer(&self, column: Option<usize>) -> Result<u64, String> {
        let Some(column) = column else { return Ok(0) };
        let text = self.text(Some(column));
        text.strip_suffix(".0")
            .unwrap_or(&text)
            .parse()
            .map_err(|_| self.misfit(column, "a whole number"))
    }

    pub(super) fn misfit(&self, column: usize, expected: &str) -> String {
        let heading = String::from_utf8_lossy(self.header.get(column).unwrap_or_default());
        let found: String = self.text(Some(column)).chars().take(40).collect();
        format!(
            "line {}: {heading} is `{found}`, which is not {expected}",
            self.line()
        )
    }
}

/// Text that went through a web page or a word processor comes back with other kinds of space.
fn plain(cell: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(cell);
    if text.is_ascii() {
        text
    } else {
        text.trim()
            .replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ")
            .into()
    }
}

fn unquoted(heading: &[u8]) -> &[u8] {
    let heading = heading.trim_ascii();
    heading
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""))
        .unwrap_or(heading)
}

//! The dialect that all the CSV files share.

use super::timestamps::Timestamp;
use csv::ByteRecord;
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::Write;
use std::io::{BufRead, BufReader, Read, Take};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use wavetap_host::text::inert_cell;
#[cfg(feature = "readers")]
use {
    super::CutLine, super::timestamps::TimestampsRounded, std::ops::ControlFlow,
    wavetap_host::diagnostic::Warning,
};

/// Far more than the longest mangled name, and little enough to refuse a file that is not text.
const MAX_ROW_BYTES: u64 = 16 << 20;

pub(crate) fn push_text(row: &mut String, text: &str) {
    row.push('"');
    for (index, piece) in inert_cell(text).split('"').enumerate() {
        row.push_str(if index == 0 { "" } else { "\"\"" });
        row.push_str(piece);
    }
    row.push('"');
}

/// Appends each number with a comma after it.
pub(crate) fn push_integers(row: &mut String, numbers: &[u64]) {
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

pub(crate) fn header<'a>(columns: impl IntoIterator<Item = &'a str>) -> String {
    columns
        .into_iter()
        .map(|column| format!("\"{column}\""))
        .collect::<Vec<_>>()
        .join(",")
        + "\n"
}

/// The texts that a file has had so far. Kernel names run to kilobytes and repeat on every row, so each is kept once.
#[derive(Default)]
pub(crate) struct Texts(HashSet<Arc<str>>);

impl Texts {
    pub(crate) fn get(&mut self, text: &str) -> Arc<str> {
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        let text = Arc::<str>::from(text);
        self.0.insert(text.clone());
        text
    }
}

/// A file being read row by row, with its columns found by name.
pub(crate) struct Sheet {
    reader: csv::Reader<Take<BufReader<Box<dyn Read + Send>>>>,
    /// The lines before those of `reader`.
    above: u64,
    header: ByteRecord,
    row: ByteRecord,
    /// Whether semicolons part the cells, as they do where spreadsheets write a decimal comma.
    has_semicolons: bool,
    /// The number of rows so far whose timestamps were rounded.
    rounded_rows: Cell<u64>,
}

impl Sheet {
    /// The header is the first line that names the column `key`. Spreadsheets put titles or `sep=;` above it.
    pub(crate) fn open(path: &Path, key: &str) -> Result<Self, String> {
        let mut file = crate::gzip::open(path).map_err(|cause| cause.to_string())?;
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
        let header_end = start[skipped..].iter().position(|byte| *byte == b'\n');
        let has_returns = header_end.is_some_and(|end| start[skipped..][..end].ends_with(b"\r"));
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
            has_semicolons: delimiter == b';',
            rounded_rows: Cell::new(0),
        };
        sheet.advance()?;
        sheet.header = sheet.row.clone();
        // The csv crate ends a row at its carriage return, and so starts the next one on the line before.
        sheet.above += u64::from(has_returns);
        Ok(sheet)
    }

    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        let name = name.replace(' ', "_");
        self.header.iter().position(|heading| {
            let heading = plain(unquoted(heading)).replace(' ', "_");
            heading.eq_ignore_ascii_case(&name)
        })
    }

    pub(crate) fn required(&self, name: &str) -> Result<usize, String> {
        self.column(name)
            .ok_or_else(|| format!("its header has no column {name}, so it is not rocprofv3's"))
    }

    /// Moves to the next row that is not blank. Returns whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool, String> {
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

    pub(crate) fn line(&self) -> u64 {
        self.above + self.row.position().map_or(0, csv::Position::line)
    }

    /// rocprofv3 does not escape a quote in a string, which then falls apart at its commas. This joins it again.
    pub(crate) fn rejoin(&mut self, column: usize) {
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
    pub(crate) fn repeats(&self, earlier: &ByteRecord, except: [usize; 2]) -> bool {
        let mut cells = self.row.iter().zip(earlier).enumerate();
        self.row.len() == earlier.len()
            && cells.all(|(column, (ours, theirs))| ours == theirs || except.contains(&column))
    }

    /// Moves the row into `kept`. It cannot be read again before the next one.
    pub(crate) fn keep_row(&mut self, kept: &mut ByteRecord) {
        std::mem::swap(&mut self.row, kept);
    }

    /// Refuses a row whose cells do not line up with the header.
    pub(crate) fn check_width(&self) -> Result<(), String> {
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
    pub(crate) fn text(&self, column: Option<usize>) -> Cow<'_, str> {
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
    pub(crate) fn integer(&self, column: Option<usize>) -> Result<u64, String> {
        let Some(column) = column else { return Ok(0) };
        let number = whole_number(&self.text(Some(column)), self.has_semicolons);
        number.ok_or_else(|| self.misfit(column, "a whole number"))
    }

    /// The number in a cell; NaN if the cell is empty.
    pub(crate) fn number(&self, column: usize) -> Result<f64, String> {
        let mut text = self.text(Some(column));
        if text.is_empty() {
            return Ok(f64::NAN);
        }
        if self.has_semicolons && text.contains(',') {
            text = text.replace(',', ".").into();
        }
        text.parse()
            .map_err(|_| self.misfit(column, "a number such as 1024.5"))
    }

    /// The time between the row's two timestamps. It is `0..0` if they are missing or were rounded.
    pub(crate) fn times(&self, columns: [Option<usize>; 2]) -> Result<Range<u64>, String> {
        let [Some(start), Some(end)] = columns else {
            return Ok(0..0);
        };
        if self.text(Some(start)).is_empty() && self.text(Some(end)).is_empty() {
            return Ok(0..0);
        }
        let read = |column| {
            Timestamp::parse(&self.text(Some(column)))
                .ok_or_else(|| self.misfit(column, "a whole number"))
        };
        let (start, end) = (read(start)?, read(end)?);
        if end.nanoseconds < start.nanoseconds / 2 {
            return Err(format!(
                "line {}: End_Timestamp has lost digits",
                self.line()
            ));
        }
        let time = start.until(end);
        self.rounded_rows
            .set(self.rounded_rows.get() + u64::from(time.is_none()));
        Ok(time.unwrap_or(0..0))
    }

    pub(crate) fn misfit(&self, column: usize, expected: &str) -> String {
        let heading = String::from_utf8_lossy(self.header.get(column).unwrap_or_default());
        let found: String = self.text(Some(column)).chars().take(40).collect();
        format!(
            "line {}: {heading} is `{found}`, which is not {expected}",
            self.line()
        )
    }
}

#[cfg(feature = "readers")]
impl Sheet {
    pub(crate) fn headings(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.header.iter().map(|heading| plain(unquoted(heading)))
    }

    /// The column with the first of `names` that the header has.
    pub(crate) fn any_column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.column(name))
    }

    /// The long whole number in a cell, unless it is empty or was rounded on its way through a float.
    pub(crate) fn unrounded(&self, column: usize) -> Result<Option<u64>, String> {
        let text = self.text(Some(column));
        if let whole @ Some(_) = whole_number(&text, self.has_semicolons) {
            return Ok(whole);
        }
        // Rounding takes the largest number past 64 bits.
        let is_empty_or_too_large = text.bytes().all(|byte| byte.is_ascii_digit());
        let has_exponent = text.contains(['e', 'E']) && self.number(column).is_ok();
        if !has_exponent && !is_empty_or_too_large {
            return Err(self.misfit(column, "a whole number"));
        }
        let exact = Timestamp::parse(&text).and_then(Timestamp::exact);
        Ok(exact.filter(|number| *number < 1 << f64::MANTISSA_DIGITS))
    }

    pub(crate) fn cells(&self) -> &ByteRecord {
        &self.row
    }

    /// Gives `read` each row, and returns the warnings about the file. `name_column` has text of the user's.
    pub(crate) fn each_row(
        &mut self,
        name_column: usize,
        mut read: impl FnMut(&Self) -> Result<ControlFlow<()>, String>,
    ) -> Result<Vec<Warning>, String> {
        let mut has_good_rows = false;
        let mut cut_line = None;
        while self.advance()? {
            self.rejoin(name_column);
            match self.check_width().and_then(|()| read(self)) {
                Ok(ControlFlow::Continue(())) => has_good_rows = true,
                Ok(ControlFlow::Break(())) => break,
                // Only a last line that follows good ones can be the work of a killed writer.
                Err(problem) if !has_good_rows || self.advance()? => return Err(problem),
                Err(problem) => cut_line = Some(CutLine(problem)),
            }
        }
        Ok(self.warnings(cut_line))
    }

    /// The warnings about a file that has been read to its end.
    pub(super) fn warnings(&self, cut_line: Option<CutLine>) -> Vec<Warning> {
        let mut warnings = Vec::from_iter(cut_line.map(Warning::from));
        if self.rounded_rows.get() > 0 {
            warnings.push(TimestampsRounded(self.rounded_rows.get()).into());
        }
        warnings
    }
}

/// Reads `12`, and what spreadsheets make of whole numbers: `12.0`, `65,535` or `4 294 967 295`.
fn whole_number(text: &str, has_decimal_commas: bool) -> Option<u64> {
    if let Ok(number) = text.strip_suffix(".0").unwrap_or(text).parse() {
        return Some(number);
    }
    let separator = text.chars().find(|it| [',', '.', ' '].contains(it))?;
    let (first, rest) = text.split_once(separator)?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3);
    let can_mark_decimals = separator == '.' || separator == ',' && has_decimal_commas;
    let is_ambiguous = can_mark_decimals && !rest.contains(separator);
    let number = text.replace(separator, "").parse().ok()?;
    (is_grouped && !is_ambiguous).then_some(number)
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

#[cfg(test)]
mod tests {
    use super::whole_number;

    #[test]
    fn whole_numbers_may_have_groups_of_digits_unless_those_could_be_decimals() {
        for text in ["65535", "65535.0", "65,535", "65 535"] {
            assert_eq!(whole_number(text, false), Some(65_535), "{text}");
        }
        assert_eq!(whole_number("4.000.000", true), Some(4_000_000));
        assert_eq!(whole_number("12,500", true), None);
        for text in [
            "12.500",
            "0,125",
            "1,5",
            "1234,567",
            "1,234.567",
            ",123",
            "",
        ] {
            assert_eq!(whole_number(text, false), None, "{text}");
        }
    }
}

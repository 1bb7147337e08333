//! Reads `*_counter_collection.csv`, as wavetap, rocprofv3 or a spreadsheet wrote it.

use super::collection::{COLUMNS, Dispatch};
use super::sheet::{Sheet, Texts};
#[cfg(feature = "readers")]
use crate::run::{Counter, Repeat, Row, Table, TakeRow};
use csv::ByteRecord;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavetap_host::diagnostic::Diagnostic;
use wavetap_host::input::InputError;

/// A dispatch with what was counted for it.
#[derive(Clone, Debug, PartialEq)]
pub struct DispatchCounters {
    /// The dispatch.
    pub dispatch: Dispatch,
    /// Each counter's sum over the GPU, or `None` where it is undefined.
    pub values: Vec<(Arc<str>, Option<f64>)>,
}

impl DispatchCounters {
    /// The value of the counter `name`, if it was collected and is defined.
    pub fn value(&self, name: &str) -> Option<f64> {
        self.values.iter().find(|(known, _)| **known == *name)?.1
    }

    /// Whole dispatches from a [`CounterReader`]'s `parts`, in the order in which they first appear.
    pub fn gather(parts: Vec<Self>) -> Vec<Self> {
        if parts.len() < 2 {
            return parts;
        }
        let mut positions = HashMap::new();
        let mut gathered: Vec<Self> = Vec::new();
        for part in parts {
            let dispatch = &part.dispatch;
            let identity = (
                dispatch.process_id,
                dispatch.agent.clone(),
                dispatch.dispatch_id,
                dispatch.start_ns,
            );
            match positions.entry(identity) {
                Entry::Vacant(position) => {
                    position.insert(gathered.len());
                    gathered.push(part);
                }
                Entry::Occupied(position) => {
                    for (name, value) in part.values {
                        gathered[*position.get()].add(name, value);
                    }
                }
            }
        }
        gathered
    }

    /// Early versions of rocprofv3 wrote a row for each instance of a counter, so rows of one name add up.
    fn add(&mut self, name: Arc<str>, value: Option<f64>) {
        match self.values.iter_mut().rfind(|(known, _)| *known == name) {
            Some((_, sum)) => *sum = sum.zip(value).map(|(sum, value)| sum + value),
            None => self.values.push((name, value)),
        }
    }
}

/// The warning about a file's last line, which a killed program left unfinished.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the last line is left out, as it seems cut short: {0}")]
pub struct CutLine(pub(super) String);

impl Diagnostic for CutLine {
    fn code(&self) -> &'static str {
        "last_line_cut"
    }
}

/// The contents of a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterTable {
    /// Its dispatches, in the order in which they first appear.
    pub dispatches: Vec<DispatchCounters>,
    /// The lines that were left out.
    pub warnings: Vec<CutLine>,
}

impl CounterTable {
    /// Reads a whole file. A last line that was cut short is left out, with a warning.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut reader = CounterReader::open(path)?;
        let parts = reader.by_ref().collect::<Result<_, _>>()?;
        Ok(Self {
            dispatches: DispatchCounters::gather(parts),
            warnings: reader.cut_line().into_iter().collect(),
        })
    }
}

/// A file of any size, as parts of dispatches: each part is a dispatch's adjacent rows. It ends after an error.
pub struct CounterReader {
    path: PathBuf,
    sheet: Sheet,
    /// The position in the file of each of `COLUMNS`.
    columns: [Option<usize>; COLUMNS.len()],
    kernel_column: usize,
    name_column: usize,
    value_column: usize,
    texts: Texts,
    /// Whether the rows of a counter's instances stay apart, and are not added up.
    keeps_instances: bool,
    /// The part whose rows are being read, and its first row.
    part: Option<DispatchCounters>,
    part_row: ByteRecord,
    cut_line: Option<CutLine>,
    failed: bool,
}

impl CounterReader {
    /// Opens the file at `path` and reads its header.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let refusal = |problem| InputError::new(path, problem);
        let sheet = Sheet::open(path, "Dispatch_Id").map_err(refusal)?;
        let required = |name| sheet.required(name).map_err(refusal);
        required("Dispatch_Id")?;
        Ok(Self {
            path: path.to_owned(),
            columns: COLUMNS.map(|name| sheet.column(name)),
            name_column: required("Counter_Name")?,
            kernel_column: required("Kernel_Name")?,
            value_column: required("Counter_Value")?,
            sheet,
            texts: Texts::default(),
            keeps_instances: false,
            part: None,
            part_row: ByteRecord::new(),
            cut_line: None,
            failed: false,
        })
    }

    /// The warning about the last line, once the file has been read to its end.
    pub fn cut_line(&self) -> Option<CutLine> {
        self.cut_line.clone()
    }

    fn next_part(&mut self) -> Result<Option<DispatchCounters>, String> {
        while self.sheet.advance()? {
            match self.add_row() {
                Ok(None) => {}
                Ok(finished) => return Ok(finished),
                // Only a last line that follows good ones can be the work of a killed writer.
                Err(problem) if self.part.is_none() || self.sheet.advance()? => {
                    return Err(problem);
                }
                Err(problem) => self.cut_line = Some(CutLine(problem)),
            }
        }
        Ok(self.part.take())
    }

    /// Adds the sheet's row. If that begins a new part, returns the one before.
    fn add_row(&mut self) -> Result<Option<DispatchCounters>, String> {
        self.sheet.rejoin(self.kernel_column);
        self.sheet.check_width()?;
        let name = self.text(Some(self.name_column));
        let value = self.sheet.number(self.value_column)?;
        let value = value.is_finite().then_some(value);
        if let Some(part) = &mut self.part
            && self
                .sheet
                .repeats(&self.part_row, [self.name_column, self.value_column])
        {
            if self.keeps_instances {
                part.values.push((name, value));
            } else {
                part.add(name, value);
            }
            return Ok(None);
        }
        let part = DispatchCounters {
            dispatch: self.dispatch()?,
            values: vec![(name, value)],
        };
        self.sheet.keep_row(&mut self.part_row);
        Ok(self.part.replace(part))
    }

    fn dispatch(&mut self) -> Result<Dispatch, String> {
        let agent = self.text(self.columns[2]);
        let kernel_name = self.text(self.columns[8]);
        let integer = |column: usize| self.sheet.integer(self.columns[column]);
        let time_ns = self.sheet.times([self.columns[17], self.columns[18]])?;
        Ok(Dispatch {
            correlation_id: integer(0)?,
            dispatch_id: integer(1)?,
            agent,
            queue_id: integer(3)?,
            process_id: integer(4)?,
            thread_id: integer(5)?,
            grid_size: integer(6)?,
            kernel_id: integer(7)?,
            kernel_name,
            workgroup_size: integer(9)?,
            lds_bytes: integer(10)?,
            scratch_bytes: integer(11)?,
            vgprs: integer(12)?,
            accum_vgprs: integer(13)?,
            sgprs: integer(14)?,
            start_ns: time_ns.start,
            end_ns: time_ns.end,
        })
    }

    fn text(&mut self, column: Option<usize>) -> Arc<str> {
        self.texts.get(&self.sheet.text(column))
    }
}

impl Iterator for CounterReader {
    type Item = Result<DispatchCounters, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let part = self.next_part();
        self.failed = part.is_err();
        part.map_err(|problem| InputError::new(&self.path, problem))
            .transpose()
    }
}

/// Gives `take` the parts of dispatches in a file.
#[cfg(feature = "readers")]
pub(crate) fn scan_counters(
    path: &Path,
    take: TakeRow<'_>,
) -> Result<Vec<wavetap_host::diagnostic::Warning>, String> {
    let mut reader = CounterReader::open(path).map_err(|error| error.problem)?;
    reader.keeps_instances = true;
    while let Some(part) = reader.next_part()? {
        let mut row = Row::new(part.dispatch);
        for (name, value) in part.values {
            row.add(
                Counter::new(name, value.unwrap_or(f64::NAN)),
                Repeat::NextInstance,
            );
        }
        if take(Table::Counters, row).is_break() {
            break;
        }
    }
    Ok(reader.sheet.warnings(reader.cut_line()))
}

//! rocprofv3's `*_pc_sampling_host_trap.csv` and `*_pc_sampling_stochastic.csv`.

use super::reading::{REASON_PREFIX, TYPE_PREFIX};
use super::{ListedInstruction, PcSample, SampleLegend, TakeSample, named_state};
use crate::rocprof_csv::{Sheet, header, push_integers, push_text, timestamp_step};
use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use wavetap_core::sampling::{InstructionType, Method, StallReason, WaveState};
use wavetap_host::diagnostic::Diagnostic;

const COLUMNS: [&str; 6] = [
    "Sample_Timestamp",
    "Exec_Mask",
    "Dispatch_Id",
    "Instruction",
    "Instruction_Comment",
    "Correlation_Id",
];
/// The columns that the stochastic method adds.
const SNAPSHOT_COLUMNS: [&str; 4] = [
    "Wave_Issued_Instruction",
    "Instruction_Type",
    "Stall_Reason",
    "Wave_Count",
];

/// The warning about cells that a spreadsheet has rounded or emptied, with the number of rows.
#[derive(Debug, thiserror::Error)]
enum CellsLost {
    #[error(
        "{0} samples lack an exact Sample_Timestamp, as after a spreadsheet, so the errors of shares may be too small"
    )]
    Timestamps(u64),
    #[error(
        "{0} samples lack an exact Exec_Mask, as after a spreadsheet, so their lanes are left out"
    )]
    Masks(u64),
}

impl Diagnostic for CellsLost {
    fn code(&self) -> &'static str {
        "sample_cells_lost"
    }
}

/// The writer of one method's table.
#[derive(Debug)]
pub struct TableWriter<W> {
    file: W,
    method: Method,
    row: String,
}

impl<W: Write> TableWriter<W> {
    /// Writes the header.
    pub fn new(mut file: W, method: Method) -> io::Result<Self> {
        let added = match method {
            Method::HostTrap => &[][..],
            Method::Stochastic => &SNAPSHOT_COLUMNS,
        };
        file.write_all(header(COLUMNS.iter().chain(added).copied()).as_bytes())?;
        Ok(Self {
            file,
            method,
            row: String::new(),
        })
    }

    /// Writes the row of `sample`, which is at `instruction`.
    pub fn append(&mut self, sample: &PcSample, instruction: &ListedInstruction) -> io::Result<()> {
        let row = &mut self.row;
        row.clear();
        let timestamp = sample.timestamp_ns.unwrap_or(0);
        let exec_mask = sample.exec_mask.unwrap_or(0);
        push_integers(row, &[timestamp, exec_mask, sample.dispatch_id]);
        push_text(row, &instruction.text);
        row.push(',');
        push_text(row, instruction.source.as_deref().unwrap_or(""));
        let _ = write!(row, ",{}", sample.correlation_id);
        if self.method == Method::Stochastic {
            // The column that does not apply has the value that gfx942 gives it.
            let (issued, instruction_type, reason) = match sample.state {
                Some(WaveState::Issued(issued)) => (1, issued, StallReason::OTHER_WAIT),
                Some(WaveState::Stalled(reason)) => (0, InstructionType::NO_INST, reason),
                None => (0, InstructionType::NONE, StallReason::NONE),
            };
            let waves = sample.wave_count.unwrap_or(0);
            let _ = write!(
                row,
                ",{issued},\"{TYPE_PREFIX}{instruction_type}\",\"{REASON_PREFIX}{reason}\",{waves}"
            );
        }
        row.push('\n');
        self.file.write_all(row.as_bytes())
    }

    /// The file.
    pub fn into_inner(self) -> W {
        self.file
    }
}

pub(super) fn scan(
    path: &Path,
    legend: &mut SampleLegend,
    take: TakeSample<'_>,
) -> Result<(), String> {
    let mut sheet = Sheet::open(path, "Instruction")?;
    let text_column = sheet.required("Instruction")?;
    let mut timestamps = LongColumn::new(sheet.required("Sample_Timestamp")?, timestamp_step);
    let mut masks = LongColumn::new(sheet.required("Exec_Mask")?, mask_step);
    let [_, _, dispatch, _, comment, correlation] = COLUMNS.map(|name| sheet.column(name));
    let snapshot = SnapshotColumns::of(&sheet)?;
    let method = match snapshot {
        Some(_) => Method::Stochastic,
        None => Method::HostTrap,
    };
    let mut indexes = HashMap::<String, u32>::new();
    let mut key = String::new();
    legend.warnings = sheet.each_row(comment.unwrap_or(text_column), |sheet| {
        let mut sample = PcSample {
            timestamp_ns: timestamps.read(sheet)?,
            exec_mask: masks.read(sheet)?,
            dispatch_id: sheet.integer(dispatch)?,
            correlation_id: sheet.integer(correlation)?,
            ..PcSample::new(method)
        };
        if let Some(snapshot) = &snapshot {
            snapshot.read(sheet, &mut sample)?;
        }
        // A sample outside every code object has no text, and a comment with its address.
        let (text, comment) = (sheet.text(Some(text_column)), sheet.text(comment));
        if !text.is_empty() {
            key.clear();
            key.extend([&*text, "\n", &*comment]);
            sample.listed = indexes.get(&key).copied();
            if sample.listed.is_none() {
                let index = legend.instructions.len() as u32;
                legend
                    .instructions
                    .push(ListedInstruction::new(&text, &comment));
                indexes.insert(key.clone(), index);
                sample.listed = Some(index);
            }
        }
        take(&sample, legend);
        Ok(ControlFlow::Continue(()))
    })?;
    if timestamps.lost > 0 {
        legend
            .warnings
            .push(CellsLost::Timestamps(timestamps.lost).into());
    }
    if masks.lost > 0 {
        legend.warnings.push(CellsLost::Masks(masks.lost).into());
    }
    Ok(())
}

/// The places of the [`SNAPSHOT_COLUMNS`].
struct SnapshotColumns {
    issued: usize,
    instruction_type: usize,
    reason: usize,
    waves: usize,
}

impl SnapshotColumns {
    /// `None` for a table of the host trap, which has none of them.
    fn of(sheet: &Sheet) -> Result<Option<Self>, String> {
        let columns = SNAPSHOT_COLUMNS.map(|name| sheet.required(name));
        if columns.iter().all(Result::is_err) {
            return Ok(None);
        }
        let [issued, instruction_type, reason, waves] = columns;
        Ok(Some(Self {
            issued: issued?,
            instruction_type: instruction_type?,
            reason: reason?,
            waves: waves?,
        }))
    }

    fn read(&self, sheet: &Sheet, sample: &mut PcSample) -> Result<(), String> {
        let text = |column| sheet.text(Some(column));
        let has_issued = match &*text(self.issued) {
            "1" | "1.0" | "true" | "True" | "TRUE" => true,
            "0" | "0.0" | "false" | "False" | "FALSE" => false,
            _ => return Err(sheet.misfit(self.issued, "0 or 1")),
        };
        let (instruction_type, reason) = (text(self.instruction_type), text(self.reason));
        sample.state = Some(named_state(has_issued, &instruction_type, &reason));
        sample.wave_count = sheet.integer(Some(self.waves))?.try_into().ok();
        Ok(())
    }
}

/// A column of long numbers, whose last digits a spreadsheet may have turned into zeros.
struct LongColumn {
    index: usize,
    /// The multiple to which a spreadsheet would round a number.
    step: fn(u64) -> u64,
    /// Whether a number has kept such digits. Zeros in later ones are then chance.
    is_whole: bool,
    /// The number of cells that were rounded or empty.
    lost: u64,
}

impl LongColumn {
    fn new(index: usize, step: fn(u64) -> u64) -> Self {
        Self {
            index,
            step,
            is_whole: false,
            lost: 0,
        }
    }

    fn read(&mut self, sheet: &Sheet) -> Result<Option<u64>, String> {
        let mut number = sheet.unrounded(self.index)?;
        if let Some(found) = number
            && !self.is_whole
            && let step @ 2.. = (self.step)(found)
        {
            self.is_whole = !found.is_multiple_of(step);
            number = self.is_whole.then_some(found);
        }
        self.lost += u64::from(number.is_none());
        Ok(number)
    }
}

/// A spreadsheet keeps 15 digits of any number.
fn mask_step(mask: u64) -> u64 {
    let digits = mask.checked_ilog10().unwrap_or(0) + 1;
    10u64.pow(digits.saturating_sub(15))
}

//! The sums of PC samples in a viewer folder's `code.json`, which has them in columns that its header names.

use super::{ListedInstruction, PcSample, SampleLegend, TakeSample};
use crate::capture::{ViewerFolder, or_empty};
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;
use wavetap_core::sampling::{InstructionType, Method, StallReason, WaveState};
use wavetap_core::sqtt::Pc;
use wavetap_host::input::InputError;

/// More samples at one instruction than a year brings. A larger count is damage.
const MAX_COUNT: u64 = 1 << 40;

#[derive(Deserialize)]
pub(super) struct Listing {
    header: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    code: Vec<Vec<Value>>,
}

/// A row of the listing.
struct Row<'a> {
    text: &'a str,
    comment: &'a str,
    at: Pc,
    issued: u64,
    stalled: u64,
    /// The stalled samples, by the number of their reason.
    reasons: Vec<u64>,
}

pub(super) fn read(path: &Path) -> Result<Listing, InputError> {
    ViewerFolder::read(path)
}

impl Listing {
    fn rows(&self) -> Result<Vec<Row<'_>>, String> {
        let column = |name: &str| self.header.iter().position(|heading| heading == name);
        let required =
            |name| column(name).ok_or_else(|| format!("its header has no column {name}"));
        let (issued, stalled) = (required("PC_Issued")?, required("PC_Stalled")?);
        let reasons = column("Stall_Reasons");
        let count = |cell: &Value| cell.as_u64().filter(|count| *count <= MAX_COUNT);
        let mut rows = Vec::new();
        for (number, cells) in self.code.iter().enumerate() {
            let row = || {
                let [text, _, _, comment, code_object, address] = cells.first_chunk()?;
                let reasons = reasons.and_then(|column| cells.get(column)?.as_array());
                Some(Row {
                    text: text.as_str()?.trim(),
                    comment: comment.as_str().unwrap_or_default(),
                    at: Pc::new(code_object.as_u64()?, address.as_u64()?),
                    issued: count(cells.get(issued)?)?,
                    stalled: count(cells.get(stalled)?)?,
                    reasons: Option::from_iter(reasons.into_iter().flatten().map(count))?,
                })
            };
            rows.push(row().ok_or_else(|| format!("row {number} does not fit its header"))?);
        }
        Ok(rows)
    }
}

pub(super) fn scan(
    listing: &Listing,
    legend: &mut SampleLegend,
    take: TakeSample<'_>,
) -> Result<(), String> {
    let mut rows = listing.rows()?;
    for row in &rows {
        if let Some(symbol) = row.text.strip_prefix(';') {
            legend.kernels.insert(row.at, symbol.trim().to_owned());
        }
    }
    rows.retain(|row| !row.text.starts_with(';') && !row.text.ends_with(':'));
    legend.is_whole_listing = true;
    // AMD's own example has reasons although its index says `"is_pcs_stochastic": false`, so the data decides.
    let has_reasons = |row: &Row<'_>| row.reasons.iter().skip(1).any(|count| *count > 0);
    let method = if rows.iter().any(has_reasons) {
        Method::Stochastic
    } else {
        Method::HostTrap
    };
    for row in &rows {
        let sample = PcSample {
            pc: Some(row.at),
            listed: Some(legend.instructions.len() as u32),
            ..PcSample::new(method)
        };
        legend
            .instructions
            .push(ListedInstruction::new(row.text, row.comment));
        let mut give = |count, state| {
            let state = Some(state).filter(|_| method == Method::Stochastic);
            take(
                &PcSample {
                    count,
                    state,
                    ..sample
                },
                legend,
            );
        };
        give(row.issued, WaveState::Issued(InstructionType::NONE));
        let mut unexplained = row.stalled;
        for (reason, &count) in (0..StallReason::COUNT as u8).zip(&row.reasons) {
            let count = count.min(unexplained);
            unexplained -= count;
            give(count, WaveState::Stalled(StallReason(reason)));
        }
        give(unexplained, WaveState::Stalled(StallReason::NONE));
    }
    Ok(())
}

//! Writes decoded traces as files for other tools.

mod records;
mod stats_csv;

use crate::capture::{Capture, CaptureError, Trace, TracedDispatch};
use crate::decode::{DecodeError, Decoded, Detail, Health, InOrder, Options, decode};
use crate::stats::{Statistics, Summer};
use crate::warnings::Warnings;
use std::path::{Path, PathBuf};
use wavetap_host::output::{OutputFile, WriteError, write_file};

/// A kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `<trace>.records.jsonl`: every record of AMD's decoder, a line each.
    Records,
    /// `stats_*.csv`: rocprofv3's sums for each instruction.
    Stats,
}

/// Why nothing, or not everything, was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The capture has no traces.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// None of its traces can be decoded. This is the first.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// A file cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// What [`export`] did.
#[derive(Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The dispatches that were decoded.
    pub dispatches: u64,
    /// Their traces.
    pub traces: u64,
    /// The totals of those.
    pub health: Health,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub files: Vec<PathBuf>,
    /// What the user should know.
    pub warnings: Warnings,
    #[serde(skip)]
    first_refusal: Option<DecodeError>,
}

fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// Decodes `capture` and writes it into `folder`. Each file appears whole or not at all.
///
/// A file that is no trace is a warning, unless all are.
pub fn export(
    capture: &Capture,
    folder: &Path,
    formats: &[Format],
    options: &Options,
) -> Result<Exported, ExportError> {
    let mut all = Exported::default();
    // In batches, so that a failure to write ends the work soon.
    for batch in capture.traced()?.chunks(64) {
        for one in options
            .map(batch, |dispatch| export_dispatch(dispatch, &folder.join(&dispatch.subfolder), formats, options))
        {
            let one = one?;
            (all.dispatches, all.traces) = (all.dispatches + one.dispatches, all.traces + one.traces);
            all.health += one.health;
            all.files.extend(one.files);
            all.warnings.merge(one.warnings);
            all.first_refusal = all.first_refusal.or(one.first_refusal);
        }
    }
    match all.first_refusal.take() {
        Some(refusal) if all.traces == 0 => Err(refusal.into()),
        _ => Ok(all),
    }
}

fn export_dispatch(
    dispatch: &TracedDispatch,
    folder: &Path,
    formats: &[Format],
    options: &Options,
) -> Result<Exported, WriteError> {
    let records = |trace: &Trace| {
        formats.contains(&Format::Records).then(|| folder.join(format!("{}.records.jsonl", trace.name)))
    };
    let results =
        options.map(&dispatch.traces, |trace| export_trace(dispatch, trace, records(trace).as_deref(), options));
    let (mut done, mut statistics) = (Exported::default(), Statistics::default());
    for (trace, result) in dispatch.traces.iter().zip(results) {
        match result {
            Ok((summer, decoded)) => {
                statistics.add(&summer, &decoded);
                done.traces += 1;
                done.health += decoded.health;
                done.files.extend(records(trace));
                done.warnings.about(trace, decoded.warnings);
            }
            Err(ExportError::Write(error)) => return Err(error),
            Err(error) => {
                done.warnings.add(error.to_string());
                if let ExportError::Decode(refusal) = error {
                    done.first_refusal.get_or_insert(refusal);
                }
            }
        }
    }
    done.dispatches = done.traces.min(1);
    if done.traces > 0 && formats.contains(&Format::Stats) {
        let path = folder.join(format!("stats_{}.csv", dispatch.output_name()));
        write_file(&path, |file| stats_csv::write(file, &statistics, options.disassembler()))?;
        done.files.push(path);
    }
    Ok(done)
}

fn export_trace(
    dispatch: &TracedDispatch,
    trace: &Trace,
    records: Option<&Path>,
    options: &Options,
) -> Result<(Summer, Decoded), ExportError> {
    let mut summer = Summer::default();
    let Some(path) = records else {
        let decoded = decode(dispatch, trace, options, Detail::PIECES, &mut summer)?;
        return Ok((summer, decoded));
    };
    let (mut file, mut written) = (OutputFile::create(path)?, Ok(()));
    let lines = InOrder::new(|delivery| {
        written = records::write(&mut file, delivery);
        written.is_ok()
    });
    let mut both = (summer, lines);
    let decoded = decode(dispatch, trace, options, Detail::WHOLE_WAVES, &mut both)?;
    let (summer, _) = both;
    written.map_err(|cause| WriteError::new(path, cause))?;
    file.finish()?;
    Ok((summer, decoded))
}

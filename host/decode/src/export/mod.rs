//! Writes decoded traces as files for other tools.

mod listing;
mod perfetto;
mod records;
mod stats_csv;
mod survey;
mod viewer;

use crate::capture::{Capture, CaptureError, Trace, TracedDispatch};
use crate::decode::{DecodeError, Detail, Health, InOrder, Options, decode};
use crate::stats::{Statistics, Summer};
use crate::warnings::Warnings;
use listing::{Lister, Listing};
use std::path::{Path, PathBuf};
use survey::{Engine, Forecast, Survey};
use wavetap_capture::output::{OutputFile, WriteError, write_file};
use wavetap_host::diagnostic::{Diagnostic, Warning};

/// A kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `<trace>.records.jsonl`: every record of AMD's decoder, a line each.
    Records,
    /// `stats_*.csv`: rocprofv3's sums for each instruction.
    Stats,
    /// `ui_output_*`: the folder that ROCprof Compute Viewer opens.
    Viewer,
    /// `timeline_*.pftrace`: waves, instructions, occupancy and counters for Perfetto.
    Perfetto,
}

impl Format {
    /// How many times [`export`] reads each trace to write `formats`.
    #[doc(hidden)]
    pub fn passes(formats: &[Self]) -> u64 {
        1 + [Self::Viewer, Self::Perfetto]
            .iter()
            .filter(|format| formats.contains(format))
            .count() as u64
    }
}

/// A JSON list that is made as it is written.
struct Rows<I>(I);

impl<I: Iterator<Item: serde::Serialize> + Clone> serde::Serialize for Rows<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Why nothing, or not everything, was written.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The capture has no traces.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// None of its traces can be decoded. This is the first.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// A trace did not read the same a second time.
    #[error("{}: this format needs to read a trace twice, and it changed or is a pipe; save it to a file", path.display())]
    Changed {
        /// The trace.
        path: PathBuf,
    },
    /// A file cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// What [`export`] did.
#[derive(Debug, Default, serde::Serialize)]
pub struct Exported {
    /// The dispatches that were decoded.
    pub dispatches: u64,
    /// Their traces.
    pub traces: u64,
    /// The totals of those.
    pub health: Health,
    /// Whether the simulator made any of them.
    pub simulated: bool,
    /// The files and viewer folders that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub files: Vec<PathBuf>,
    /// What the user should know.
    #[serde(flatten, serialize_with = "Warnings::serialize_both")]
    pub warnings: Warnings,
    #[serde(skip)]
    first_refusal: Option<DecodeError>,
}

fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// Decodes `capture` and writes it into `folder`. Each file and viewer folder appears whole or not at all.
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
        for one in options.map(batch, |dispatch| {
            export_dispatch(
                dispatch,
                &folder.join(&dispatch.subfolder),
                formats,
                options,
            )
        }) {
            let one = one?;
            (all.dispatches, all.traces) =
                (all.dispatches + one.dispatches, all.traces + one.traces);
            all.health += one.health;
            all.simulated |= one.simulated;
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
) -> Result<Exported, ExportError> {
    let path = |format, name: String| formats.contains(&format).then(|| folder.join(name));
    let viewer = path(Format::Viewer, dispatch.output_name().viewer_folder());
    viewer
        .as_deref()
        .map_or(Ok(()), viewer::check_replaceable)?;
    if let Some(pipe) = dispatch
        .traces
        .iter()
        .find(|trace| Format::passes(formats) > 1 && trace.is_stream())
    {
        return Err(ExportError::Changed {
            path: pipe.path().to_owned(),
        });
    }

    let mut done = Exported {
        simulated: dispatch.simulated,
        ..Exported::default()
    };
    let engines = first_pass(dispatch, folder, formats, options, &mut done)?;
    if engines.is_empty() {
        return Ok(done);
    }
    let mut statistics = Statistics::default();
    engines
        .iter()
        .for_each(|engine| statistics.add(&engine.summer, &engine.decoded));
    let lister = Lister {
        llvm: options.disassembler(),
        dispatch,
    };
    if let Some(path) = path(Format::Stats, dispatch.output_name().statistics()) {
        write_file(&path, |file| stats_csv::write(file, &statistics, lister))?;
        done.files.push(path);
    }
    if Format::passes(formats) == 1 {
        return Ok(done);
    }
    let listing = Listing::new(
        lister,
        &statistics,
        engines
            .iter()
            .map(|engine| (&engine.summer, &engine.decoded)),
    );
    let survey = Survey {
        dispatch,
        options,
        engines,
        listing,
    };
    if let Some(path) = viewer {
        viewer::write(&survey, &path, &mut done.warnings)?;
        done.files.push(path);
    }
    if let Some(path) = path(
        Format::Perfetto,
        format!("timeline_{}.pftrace", dispatch.output_name()),
    ) {
        perfetto::write(&survey, &path)?;
        done.files.push(path);
    }
    Ok(done)
}

/// Sums each trace that can be decoded, and writes its records if they are wanted.
fn first_pass<'a>(
    dispatch: &'a TracedDispatch,
    folder: &Path,
    formats: &[Format],
    options: &Options,
    done: &mut Exported,
) -> Result<Vec<Engine<'a>>, ExportError> {
    let records = |trace: &Trace| {
        formats
            .contains(&Format::Records)
            .then(|| folder.join(format!("{}.records.jsonl", trace.name)))
    };
    let traces: Vec<_> = dispatch.traces.iter().collect();
    let results = options.map(&traces, |trace| {
        sum_trace(dispatch, trace, records(trace).as_deref(), formats, options)
    });
    let mut engines = Vec::new();
    for result in results {
        match result {
            Ok(mut engine) => {
                (done.dispatches, done.traces) = (1, done.traces + 1);
                done.health += engine.decoded.health;
                done.files.extend(records(engine.trace));
                done.warnings
                    .about(engine.trace, std::mem::take(&mut engine.decoded.warnings));
                engines.push(engine);
            }
            Err(ExportError::Decode(refusal)) => {
                done.warnings.push(Warning {
                    code: refusal.code(),
                    message: refusal.to_string(),
                });
                done.first_refusal.get_or_insert(refusal);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(engines)
}

fn sum_trace<'a>(
    dispatch: &TracedDispatch,
    trace: &'a Trace,
    records: Option<&Path>,
    formats: &[Format],
    options: &Options,
) -> Result<Engine<'a>, ExportError> {
    let (mut file, mut written) = (records.map(OutputFile::create).transpose()?, Ok(()));
    let lines = file.as_mut().map(|file| {
        InOrder::new(|delivery| {
            written = records::write(file, delivery, dispatch);
            written.is_ok()
        })
    });
    // The viewer's sums must be of the very waves that its second pass will see.
    let detail = if lines.is_some() || formats.contains(&Format::Viewer) {
        Detail::WHOLE_WAVES
    } else {
        Detail::PIECES
    };
    let mut all = (
        Summer::default(),
        ((Format::passes(formats) > 1).then(Forecast::default), lines),
    );
    let decoded = decode(dispatch, trace, options, detail, &mut all)?;
    let (summer, (forecast, _)) = all;
    if let Some((file, path)) = file.zip(records) {
        written.map_err(|cause| WriteError::new(path, cause))?;
        file.finish()?;
    }
    Ok(Engine {
        trace,
        decoded,
        summer,
        forecast: forecast.unwrap_or_default(),
    })
}

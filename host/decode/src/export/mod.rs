//! Writes decoded traces as files for other tools.

mod first_pass;
mod listing;
mod perfetto;
mod records;
mod replace;
mod stats_csv;
mod viewer;

pub use replace::check_replaceable;

use crate::capture::{Capture, CaptureError, Trace, TracedDispatch};
use crate::decode::{
    Activity, DecodeError, Detail, Health, InOrder, Options, compare_engines, decode,
    decode_in_ranges,
};
use crate::markers::Markers;
use crate::stats::{Statistics, Summer};
use crate::warnings::Warnings;
use first_pass::{EarlyRecords, Engine, FirstPass};
use listing::{Lister, Listing};
use replace::Ledger;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use wavetap_capture::output::{OutputFile, WriteError};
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

/// The reason why nothing, or not everything, was written.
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

/// The results of [`export`].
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

impl Exported {
    fn add(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        self.traces += other.traces;
        self.health += other.health;
        self.simulated |= other.simulated;
        self.files.extend(other.files);
        self.warnings.merge(other.warnings);
        self.first_refusal = self.first_refusal.take().or(other.first_refusal);
    }
}

fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// Decodes `capture` and writes it into `folder`. Each file and viewer folder appears whole or not at all.
///
/// A file that is no trace is a warning, unless all are. Only files that wavetap wrote are replaced.
pub fn export(
    capture: &Capture,
    folder: &Path,
    formats: &[Format],
    options: &Options,
) -> Result<Exported, ExportError> {
    let ledger = Ledger::default();
    let mut all = Exported::default();
    // In batches, so that a failure to write ends the work soon.
    for batch in capture.traced()?.chunks(64) {
        let results = options.map(batch, |dispatch| {
            let export = DispatchExport {
                dispatch,
                folder: folder.join(&dispatch.subfolder),
                formats,
                options,
                ledger: &ledger,
            };
            export.run()
        });
        for result in results {
            all.add(result?);
        }
    }
    match all.first_refusal.take() {
        Some(refusal) if all.traces == 0 => Err(refusal.into()),
        _ => Ok(all),
    }
}

/// The outcome of the first pass over a trace.
struct Summed<'a> {
    health: Health,
    activity: Activity,
    warnings: Vec<Warning>,
    /// Its tables, if there is to be a second pass.
    engine: Option<Engine<'a>>,
}

/// The export of one dispatch.
struct DispatchExport<'a> {
    dispatch: &'a TracedDispatch,
    folder: PathBuf,
    formats: &'a [Format],
    options: &'a Options,
    ledger: &'a Ledger,
}

impl<'a> DispatchExport<'a> {
    fn run(&self) -> Result<Exported, ExportError> {
        self.check_before_decoding()?;
        let mut done = Exported {
            simulated: self.dispatch.simulated,
            ..Exported::default()
        };
        let (statistics, mut engines) = self.sum_traces(&mut done)?;
        if done.traces == 0 {
            return Ok(done);
        }
        done.dispatches = 1;

        let lister = Lister {
            llvm: self.options.disassembler(),
            dispatch: self.dispatch,
        };
        if let Some(path) = self.stats_path() {
            let mut table = Vec::new();
            stats_csv::write(&mut table, &statistics, lister)
                .map_err(|cause| WriteError::new(&path, cause))?;
            self.ledger.write(&path, &table, &done.health)?;
            done.files.push(path);
        }
        if !self.reads_twice() {
            return Ok(done);
        }

        for engine in &mut engines {
            engine.markers =
                Markers::read(self.dispatch, engine.trace, self.options, &engine.decoded)?;
            let warnings = engine.markers.iter().flat_map(|it| &it.warnings);
            done.warnings
                .about(engine.trace, warnings.copied().map(Warning::from).collect());
        }
        let traces = engines
            .iter()
            .map(|engine| (&engine.summer, &engine.decoded));
        let first_pass = FirstPass {
            dispatch: self.dispatch,
            options: self.options,
            listing: Listing::new(lister, &statistics, traces),
            engines,
        };
        if let Some(path) = self.viewer_path() {
            viewer::check_no_code_is_lost(&path, &first_pass.listing, &done.health)?;
            viewer::write(&first_pass, &path, &mut done.warnings)?;
            done.files.push(path);
        }
        if let Some(path) = self.perfetto_path() {
            perfetto::write(&first_pass, &path)?;
            done.files.push(path);
        }
        Ok(done)
    }

    /// Refuses what can be refused without decoding.
    fn check_before_decoding(&self) -> Result<(), ExportError> {
        if let Some(path) = self.viewer_path() {
            viewer::check_replaceable(&path)?;
        }
        if let Some(path) = self.perfetto_path() {
            check_replaceable(&path, "a timeline", perfetto::is_timeline)?;
        }
        for trace in &self.dispatch.traces {
            if let Some(path) = self.records_path(trace) {
                check_replaceable(&path, "a file of records", records::is_records)?;
            }
            if self.reads_twice() && trace.is_stream() {
                return Err(ExportError::Changed {
                    path: trace.path().to_owned(),
                });
            }
        }
        Ok(())
    }

    /// Sums each trace that can be decoded, and writes its records if they are wanted. An engine's tables are as large as
    /// its code, so they are kept only for a second pass.
    fn sum_traces(
        &self,
        done: &mut Exported,
    ) -> Result<(Statistics, Vec<Engine<'a>>), ExportError> {
        let statistics = Mutex::new(Statistics::default());
        let traces = Vec::from_iter(&self.dispatch.traces);
        let results = self.options.map(&traces, |trace| {
            let mut engine = self.sum_trace(trace)?;
            let mut statistics = statistics.lock().unwrap_or_else(PoisonError::into_inner);
            statistics.add(&engine.summer, &engine.decoded);
            Ok(Summed {
                health: engine.decoded.health,
                activity: engine.decoded.activity,
                warnings: std::mem::take(&mut engine.decoded.warnings),
                engine: self.reads_twice().then_some(engine),
            })
        });
        let mut engines = Vec::new();
        let mut activities = Vec::new();
        for (trace, result) in traces.into_iter().zip(results) {
            match result {
                Ok(summed) => {
                    done.traces += 1;
                    done.health += summed.health;
                    done.files.extend(self.records_path(trace));
                    done.warnings.about(trace, summed.warnings);
                    activities.push((trace, summed.activity));
                    engines.extend(summed.engine);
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
        for warning in compare_engines(activities) {
            done.warnings.push(warning);
        }
        let statistics = statistics.into_inner();
        Ok((statistics.unwrap_or_else(PoisonError::into_inner), engines))
    }

    fn sum_trace(&self, trace: &'a Trace) -> Result<Engine<'a>, ExportError> {
        let records_path = self.records_path(trace);
        if records_path.is_none() && !self.reads_twice() {
            let mut summer = Summer::default();
            return Ok(Engine {
                trace,
                decoded: decode_in_ranges(self.dispatch, trace, self.options, &mut summer)?,
                summer,
                early_records: EarlyRecords::default(),
                markers: None,
            });
        }
        let mut file = records_path
            .as_deref()
            .map(OutputFile::create)
            .transpose()?;
        let mut written = Ok(());
        let record_writer = file.as_mut().map(|file| {
            InOrder::new(|delivery| {
                written = records::write(file, delivery, self.dispatch);
                written.is_ok()
            })
        });
        // The viewer's sums must be of the very waves that its second pass will see.
        let detail = if record_writer.is_some() || self.formats.contains(&Format::Viewer) {
            Detail::WHOLE_WAVES
        } else {
            Detail::PIECES
        };
        let early_records = self.reads_twice().then(EarlyRecords::default);
        let mut observers = (Summer::default(), (early_records, record_writer));
        let decoded = decode(self.dispatch, trace, self.options, detail, &mut observers)?;
        let (summer, (early_records, _)) = observers;
        if let Some((file, path)) = file.zip(records_path) {
            written.map_err(|cause| WriteError::new(&path, cause))?;
            file.finish()?;
        }
        Ok(Engine {
            trace,
            decoded,
            summer,
            early_records: early_records.unwrap_or_default(),
            markers: None,
        })
    }

    fn reads_twice(&self) -> bool {
        Format::passes(self.formats) > 1
    }

    fn records_path(&self, trace: &Trace) -> Option<PathBuf> {
        self.path_if_wanted(Format::Records, format!("{}.records.jsonl", trace.name))
    }

    fn stats_path(&self) -> Option<PathBuf> {
        let name = self.dispatch.output_name();
        self.path_if_wanted(Format::Stats, name.statistics())
    }

    fn viewer_path(&self) -> Option<PathBuf> {
        let name = self.dispatch.output_name();
        self.path_if_wanted(Format::Viewer, name.viewer_folder())
    }

    fn perfetto_path(&self) -> Option<PathBuf> {
        let name = self.dispatch.output_name();
        self.path_if_wanted(Format::Perfetto, format!("timeline_{name}.pftrace"))
    }

    fn path_if_wanted(&self, format: Format, name: String) -> Option<PathBuf> {
        self.formats
            .contains(&format)
            .then(|| self.folder.join(name))
    }
}

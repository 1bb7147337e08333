//! Gives each pass its files of dispatches, times and ranges, and the GPUs that they name.

use super::CaptureWarning;
use super::walk::{Found, modified};
use crate::names::FileKind;
use crate::results_json;
use crate::rocprof_csv::AgentTable;
use crate::run::{DispatchFile, Format, Pass};
use crate::workload::{self, Workload, WorkloadFile};
use std::path::Path;
use std::sync::Arc;
use wavetap_host::input::InputError;

/// Adds the file at `path`, if it is of a kind that holds a table.
pub(super) fn add(pass: &mut Pass, kind: FileKind, path: &Path) {
    match kind {
        FileKind::Counters => add_dispatches(pass, path, Format::CounterCsv),
        FileKind::KernelTrace => add_dispatches(pass, path, Format::KernelTrace),
        FileKind::ResultsJson => add_dispatches(pass, path, Format::ResultsJson),
        FileKind::MarkerTrace => pass.marker_trace = Some(path.to_owned()),
        FileKind::RangeTimes => pass.range_times = Some(path.to_owned()),
        FileKind::KernelStatistics => pass.kernel_statistics = Some(path.to_owned()),
        FileKind::MarkerStatistics => pass.marker_statistics = Some(path.to_owned()),
        FileKind::RawSamples => pass.samples.raw = Some(path.to_owned()),
        FileKind::HostTrapSamples | FileKind::StochasticSamples => {
            pass.samples.tables.push(path.to_owned());
        }
        _ => return,
    }
    pass.modified = pass.modified.max(modified(path));
}

pub(super) fn add_dispatches(pass: &mut Pass, path: &Path, format: Format) {
    pass.files.push(DispatchFile::new(path.to_owned(), format));
    pass.files.sort_by(|a, b| a.format.cmp(&b.format));
    pass.modified = pass.modified.max(modified(path));
}

/// Reads the GPUs from `*_agent_info.csv`, or else from a file that has them beside its dispatches.
pub(super) fn read_gpus(pass: &mut Pass) {
    let listed = FileKind::Agents.path(&pass.prefix);
    let is_needed = !pass.files.is_empty() || !pass.samples.is_empty();
    let table = match pass.files.first().map(|file| (&file.format, &file.path)) {
        _ if is_needed && listed.is_file() => AgentTable::read(&listed),
        #[cfg(feature = "databases")]
        Some((Format::Database(process), path)) => {
            crate::database::gpus(path, process).map_err(|problem| InputError::new(path, problem))
        }
        Some((Format::ResultsJson, path)) => {
            results_json::gpus(path).map_err(|problem| InputError::new(path, problem))
        }
        _ => return,
    };
    match table {
        Ok(table) => pass.gpus = Arc::new(table),
        Err(error) => pass
            .warnings
            .push(CaptureWarning::GpusUnreadable(error).into()),
    }
}

/// The pass of the rocprof-compute workload that `member` is in. A file with a name of the user's stands alone.
pub(super) fn open_workload(member: &Found) -> std::io::Result<Pass> {
    let path = &member.path;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (files, stem) = match WorkloadFile::named(&name) {
        Some(_) => (workload::files(path)?, "pmc_perf".as_ref()),
        None => (
            vec![DispatchFile::new(path.clone(), Format::Workload)],
            path.file_stem().unwrap_or_default(),
        ),
    };
    let mut pass = Pass {
        prefix: path.with_file_name(stem),
        name: member.within.join(stem).to_string_lossy().into_owned(),
        modified: modified(path),
        files,
        ..Pass::default()
    };
    let mut workload = Workload::default();
    let system = path.with_file_name("sysinfo.csv");
    if system.is_file() {
        match workload.read_system(&system) {
            Ok(gpu) => pass.gpus = Arc::new(AgentTable { agents: vec![gpu] }),
            Err(problem) => pass
                .warnings
                .push(CaptureWarning::GpusUnreadable(InputError::new(&system, problem)).into()),
        }
    }
    let ceilings = path.with_file_name("roofline.csv");
    if ceilings.is_file()
        && let Err(problem) = workload.read_ceilings(&ceilings)
    {
        pass.warnings
            .push(CaptureWarning::CeilingsUnreadable(InputError::new(&ceilings, problem)).into());
    }
    pass.workload = Some(Arc::new(workload));
    Ok(pass)
}

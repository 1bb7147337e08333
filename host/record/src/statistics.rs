//! The files of `--stats`. The launcher sums them up from a process's traces, so they are there after a kill too.

use crate::prefix::Prefix;
use std::io::{self, Write};
use wavetap_capture::names::FileKind;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::rocprof_csv::{KernelRow, TimeStatistics};

/// A trace file, and what its statistics are called.
struct Domain {
    name: &'static str,
    trace: FileKind,
    name_column: &'static str,
    statistics: FileKind,
}

const DOMAINS: [Domain; 2] = [
    Domain {
        name: KernelRow::KIND,
        trace: FileKind::KernelTrace,
        name_column: "Kernel_Name",
        statistics: FileKind::KernelStatistics,
    },
    Domain {
        name: "MARKER_API",
        trace: FileKind::MarkerTrace,
        name_column: "Function",
        statistics: FileKind::MarkerStatistics,
    },
];

pub(crate) fn write(prefix: &Prefix) -> Result<(), WriteError> {
    let mut domains = TimeStatistics::default();
    for domain in DOMAINS {
        let trace = prefix.path(domain.trace);
        if !trace.exists() {
            continue;
        }
        let statistics = TimeStatistics::of_trace(&trace, domain.name_column).map_err(|cause| {
            WriteError::new(&prefix.path(domain.statistics), io::Error::from(cause))
        })?;
        write_table(prefix, domain.statistics, &statistics)?;
        domains.add_domain(domain.name, &statistics);
    }
    write_table(prefix, FileKind::DomainStatistics, &domains)
}

fn write_table(prefix: &Prefix, kind: FileKind, table: &TimeStatistics) -> Result<(), WriteError> {
    if table.is_empty() {
        return Ok(());
    }
    write_file(&prefix.path(kind), |file| {
        file.write_all(table.to_csv().as_bytes())
    })
}

//! The folder that `rocprof-compute profile` leaves, which it calls a workload.
//!
//! | File | Holds |
//! |---|---|
//! | `pmc_perf.csv` | All passes, joined: *wide* with a column for each counter, or *long* with a row for each |
//! | `pmc_perf_*.csv`, `results_*.csv` | One pass each. They are read only if the joined file is missing |
//! | `SQ_*LEVEL*.csv` | The pass that accumulates the level counter of that name |
//! | `sysinfo.csv` | The GPU |
//! | `roofline.csv` | The rates that microbenchmarks reached on it |
//!
//! Versions of 2026 pack the files of counters with gzip, as in `results_pmc_perf_0.csv.gz`.

mod counters;
mod system;

pub(crate) use counters::scan;

use crate::run::{DispatchFile, Format};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// The facts about a workload's GPU that an [`Agent`](wavetap_host::agent::Agent) has no place for.
///
/// A fact that the folder lacks, or gives as 0, is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// rocprof-compute's name for the product, such as `MI300X_A1`.
    pub model: Option<String>,
    /// The memory's highest clock.
    pub memory_clock_mhz: Option<f64>,
    /// The memory's peak bandwidth, as rocprof-compute worked it out.
    pub memory_gb_per_second: Option<f64>,
    /// The memory's channels.
    pub memory_channels: Option<u64>,
    /// The L2's channels, over all compute dies.
    pub l2_channels: Option<u64>,
    /// By the column's name in lower case.
    ceilings: BTreeMap<String, f64>,
}

impl Workload {
    /// A measured rate in GB/s or GFLOP/s, by its column in `roofline.csv`, such as `HBMBw` or `MFMAF16Flops`.
    ///
    /// The file has a row for each GPU of the machine and does not say which was profiled, so this is the highest.
    pub fn ceiling(&self, column: &str) -> Option<f64> {
        self.ceilings.get(&column.to_ascii_lowercase()).copied()
    }
}

/// The part that a file plays in a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WorkloadFile {
    Joined,
    Pass,
    /// The pass of the level counter of this name.
    Level(String),
    /// A file that has no counters.
    Description,
}

impl WorkloadFile {
    /// The part of the file `name`, if that is one of rocprof-compute's.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
        let stem = unpacked.strip_suffix(".csv")?;
        let pass = stem.strip_prefix("results_").unwrap_or(stem);
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        let is_level = |text: &str| {
            let is_word = text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            is_word && text.starts_with("sq") && text.contains("_level")
        };
        match (stem, pass.strip_prefix("pmc_perf_")) {
            ("pmc_perf", _) => Some(Self::Joined),
            ("sysinfo" | "roofline" | "timestamps" | "pmc_dispatch_info" | "pmc_kernel_top", _) => {
                Some(Self::Description)
            }
            _ if is_level(stem) => Some(Self::Level(stem.to_ascii_uppercase())),
            (_, Some(rest)) if is_number(rest) || is_level(rest) => Some(Self::Pass),
            _ if is_level(pass) => Some(Self::Pass),
            _ => None,
        }
    }
}

/// The files of the workload that `member` is in, with the joined file or the passes first.
pub(crate) fn files(member: &Path) -> std::io::Result<Vec<Arc<DispatchFile>>> {
    let mut found = BTreeMap::new();
    for entry in member.with_file_name(".").read_dir()? {
        let name = entry?.file_name();
        let path = member.with_file_name(&name);
        let is_packed = path.extension().is_some_and(|ending| ending == "gz");
        if is_packed && path.with_extension("").is_file() {
            continue;
        }
        if let Some(part) = WorkloadFile::named(&name.to_string_lossy())
            && (path.is_file() || path == member)
        {
            found.insert(path, part);
        }
    }
    let is_joined = found.values().any(|part| *part == WorkloadFile::Joined);
    let mut files = Vec::new();
    for (path, part) in found {
        match part {
            WorkloadFile::Pass if is_joined => {}
            WorkloadFile::Joined | WorkloadFile::Pass => {
                files.push(DispatchFile::new(path, Format::Workload))
            }
            WorkloadFile::Level(level) => {
                files.push(DispatchFile::new(path, Format::WorkloadLevel(level)))
            }
            WorkloadFile::Description => {}
        }
    }
    files.sort_by(|a, b| a.format.cmp(&b.format));
    Ok(files)
}

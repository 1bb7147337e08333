//! `<prefix>_process.json`: which process, of which run, wrote the files that begin with a prefix.
//!
//! rocprofv3's names do not hold the rank unless the user asked for `%rank%`, so `wavetap record` leaves this beside them.
//!
//! ```
//! use wavetap_capture::process::Process;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("812_process.json"), r#"{"version": 1, "hostname": "n3", "pid": 812, "rank": 5}"#)?;
//! assert_eq!(Process::read(&folder.path().join("812"))?.and_then(|process| process.rank), Some(5));
//! assert_eq!(Process::read(&folder.path().join("813"))?, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use wavetap_host::input::{InputError, read_versioned};

/// Version 1 ends with `run`, which there differs between passes, and between ranks that have a launcher each.
const VERSION: u32 = 2;

/// The variables that hold a rank and the number of ranks. Slurm's come last: under `mpirun` inside an allocation
/// they number the launcher's daemons, not the ranks.
const RANK_VARIABLES: [(&str, &str); 6] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MPI_RANK", "MPI_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// A profiled process. Keys that this version does not know are ignored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    version: u32,
    /// Its machine.
    pub hostname: String,
    /// Its process id there.
    pub pid: u32,
    /// Its rank, if a parallel launcher started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// How many ranks the job has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
    /// The run's name, which every rank, pass and job of one recording shares.
    #[serde(default)]
    pub run: String,
    /// When the run began, in nanoseconds of Unix time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_ns: Option<u64>,
    /// The program that was recorded, and its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// The target of the first GPU that it used, such as `gfx942`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    /// Whether the simulator made its data.
    #[serde(default)]
    pub simulated: bool,
    /// The counters that its traces sample, spelled as in [`Sidecar`](crate::sidecar::Sidecar).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace_counters: Vec<String>,
    /// What went wrong while it was recorded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How the program failed, if it did, such as `exited with status 7`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Process {
    /// The calling process.
    pub fn current() -> Self {
        let (rank, ranks) = rank_in(|name| std::env::var(name).ok()).unzip();
        let hostname = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        Self {
            version: VERSION,
            hostname,
            pid: std::process::id(),
            rank,
            ranks,
            run: String::new(),
            started_ns: None,
            command: Vec::new(),
            gpu: None,
            simulated: false,
            trace_counters: Vec::new(),
            warnings: Vec::new(),
            failure: None,
        }
    }

    /// Whether the file is of version 1, which leaves all that follows `run` to the folder's `wavetap.json`.
    pub fn relies_on_sidecar(&self) -> bool {
        self.version == 1
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("numbers, text and lists are always valid JSON")
            + "\n"
    }

    /// The file that belongs to `prefix`, such as `out/node3/812`.
    pub fn path(prefix: &Path) -> PathBuf {
        crate::names::FileKind::Process.path(prefix)
    }

    /// The process that wrote the files that begin with `prefix`, if it said.
    pub fn read(prefix: &Path) -> Result<Option<Self>, InputError> {
        read_versioned(&Self::path(prefix), VERSION, "a process's description")
    }
}

fn rank_in(variable: impl Fn(&str) -> Option<String>) -> Option<(u32, u32)> {
    let number = |name| variable(name)?.trim().parse().ok();
    RANK_VARIABLES
        .iter()
        .find_map(|(rank, ranks)| number(rank).zip(number(ranks)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank_with(set: &[(&str, &str)]) -> Option<(u32, u32)> {
        rank_in(|name| {
            set.iter()
                .find(|(variable, _)| *variable == name)
                .map(|(_, value)| (*value).to_owned())
        })
    }

    #[test]
    fn mpirun_inside_an_allocation_outranks_slurm_and_a_batch_script_has_no_rank() {
        let srun = [("SLURM_PROCID", "1"), ("SLURM_STEP_NUM_TASKS", "2")];
        assert_eq!(rank_with(&srun), Some((1, 2)));
        let mpirun = [
            ("OMPI_COMM_WORLD_RANK", "9"),
            ("OMPI_COMM_WORLD_SIZE", "16"),
        ];
        assert_eq!(rank_with(&[srun, mpirun].concat()), Some((9, 16)));
        assert_eq!(
            rank_with(&[("SLURM_PROCID", "0"), ("SLURM_NTASKS", "8")]),
            None
        );
    }
}

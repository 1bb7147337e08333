//! The name of a run, on which the launchers of a parallel job's ranks must agree.
//!
//! Under `mpirun wavetap record`, each rank has a launcher of its own, and no variable names the job under every
//! parallel launcher. So they meet in a file among the results, which is the one place that all nodes share.

use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const MEETING_FILE: &str = ".wavetap-ranks.json";
/// A run that still lacks ranks after this long was aborted, or has ranks that are not recorded.
const LONGEST_START: Duration = Duration::from_secs(600);
/// Variables that the ranks of one job share, and that differ between most jobs.
const JOB_VARIABLES: [&str; 7] = [
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "TORCHELASTIC_RUN_ID",
    "TORCHELASTIC_RESTART_COUNT",
    "MASTER_PORT",
];

/// A run's name and its start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunName {
    /// Such as `2026-03-01T09-30-00-5f3a`: the time in UTC, and random digits, since containers reuse host names and
    /// process ids.
    pub(crate) name: String,
    pub(crate) started_ns: u64,
}

/// A parallel job's run that some ranks have yet to join.
#[derive(Serialize, Deserialize)]
struct OpenRun {
    run: RunName,
    job: ParallelJob,
    joined: BTreeSet<u32>,
}

/// What tells one parallel job from another.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ParallelJob {
    ranks: u32,
    /// A hash, since one of the variables is a key.
    variables: u64,
}

impl ParallelJob {
    /// The job of `ranks` ranks that this process is in.
    pub(crate) fn current(ranks: u32) -> Self {
        let mut hasher = DefaultHasher::new();
        JOB_VARIABLES.map(std::env::var_os).hash(&mut hasher);
        Self {
            ranks,
            variables: hasher.finish(),
        }
    }
}

impl RunName {
    /// A run that starts now.
    pub(crate) fn new() -> Self {
        let now = SystemTime::now();
        let time = humantime::format_rfc3339_seconds(now)
            .to_string()
            .replace(':', "-");
        let random = RandomState::new().hash_one(now) as u16;
        Self {
            name: format!("{}-{random:04x}", time.trim_end_matches('Z')),
            started_ns: now
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_nanos() as u64,
        }
    }

    /// The run that the other ranks of `job` have opened in `folder`, or a new one if `rank` is the first to come.
    pub(crate) fn shared(folder: &Path, job: ParallelJob, rank: u32) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let path = folder.join(MEETING_FILE);
        let mut file = open_locked(&path)?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        // The file is empty when it is new.
        let mut open: Vec<OpenRun> = serde_json::from_slice(&text).unwrap_or_default();

        let new = Self::new();
        let oldest_ns = new
            .started_ns
            .saturating_sub(LONGEST_START.as_nanos() as u64);
        open.retain(|it| it.run.started_ns > oldest_ns);
        let run = match open
            .iter_mut()
            .find(|it| it.job == job && !it.joined.contains(&rank))
        {
            Some(found) => {
                found.joined.insert(rank);
                found.run.clone()
            }
            None => {
                open.push(OpenRun {
                    run: new.clone(),
                    job,
                    joined: [rank].into(),
                });
                new
            }
        };
        open.retain(|it| it.joined.len() < it.job.ranks as usize);

        if open.is_empty() {
            std::fs::remove_file(&path)?;
        } else {
            let text = serde_json::to_vec(&open)?;
            file.write_all_at(&text, 0)?;
            file.set_len(text.len() as u64)?;
        }
        Ok(run)
    }
}

/// Opens the file that has the name `path` once the lock is ours. The holder before may have removed the first one.
fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        // Where the file system has no locks, ranks that start together may get a run each.
        let _ = flock(&file, FlockOperation::LockExclusive);
        let locked = file.metadata()?.ino();
        if path.metadata().is_ok_and(|named| named.ino() == locked) {
            return Ok(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_that_start_together_share_a_run_and_leave_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let join = |rank| {
            RunName::shared(folder.path(), ParallelJob::current(16), rank)
                .unwrap()
                .name
        };
        let names: BTreeSet<_> = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..16).map(|rank| scope.spawn(move || join(rank))));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert_eq!(names.len(), 1);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_rank_that_comes_again_and_another_job_start_runs_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let join = |variables, rank| {
            RunName::shared(
                folder.path(),
                ParallelJob {
                    ranks: 2,
                    variables,
                },
                rank,
            )
            .unwrap()
        };
        let first = join(7, 0);
        let second = join(7, 0);
        assert_ne!(first, second);
        assert!(![&first, &second].contains(&&join(8, 1)));
        assert_eq!([join(7, 1), join(7, 1)], [first, second]);
    }
}

//! Takes a prefix for one process, without losing what is there.
//!
//! | Under the prefix | What happens |
//! |---|---|
//! | Files of a live process, of another rank or of this same run | The prefix gets a suffix |
//! | Files that wavetap did not write | The same |
//! | An earlier run's traces, counters or times, when this one makes none of that kind | They stay, and this run adds to them |
//! | Any other results of an earlier run | They move to `earlier_runs/<run>/`, and come back if this run measures nothing |

use crate::prefix::Prefix;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use wavetap_capture::names::{EARLIER_RUNS, FileKind};
use wavetap_capture::output::WriteError;
use wavetap_capture::process::Process;
use wavetap_capture::sidecar::Sidecar;

const MAX_SUFFIXES: u32 = 100;

/// The kinds of measurement that a run makes, or has left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds {
    /// Traces or PC samples. Both number the code objects, so those of two runs cannot share a prefix.
    pub(crate) traces: bool,
    pub(crate) counters: bool,
    pub(crate) times: bool,
}

impl Kinds {
    fn under(prefix: &Prefix, files: &[PathBuf]) -> Self {
        Self {
            traces: files
                .iter()
                .any(|file| file.extension().is_some_and(|extension| extension == "att"))
                || files.contains(&prefix.path(FileKind::RawSamples)),
            counters: files.contains(&prefix.counters()),
            times: [FileKind::KernelTrace, FileKind::MarkerTrace]
                .iter()
                .any(|&kind| files.contains(&prefix.path(kind))),
        }
    }

    fn overlaps(self, other: Self) -> bool {
        (self.traces && other.traces)
            || (self.counters && other.counters)
            || (self.times && other.times)
    }
}

/// Why a prefix could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    InUse,
    NotOurs,
}

/// A prefix that no other live process, other rank or process of the same run will write under.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) prefix: Prefix,
    /// Why it is not the prefix that was wanted.
    pub(crate) obstacle: Option<Obstacle>,
    pub(crate) earlier: Earlier,
    _lock: File,
}

/// What became of the earlier run under a prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Earlier {
    #[default]
    None,
    /// Its files stay. This is the description that it had.
    AddedTo(Box<Process>),
    /// Its files are in this folder.
    MovedTo(PathBuf),
}

impl Claim {
    /// Claims `wanted`, or if that cannot be had, `wanted` with the rank or the process id added.
    pub(crate) fn new(
        wanted: &Prefix,
        process: &Process,
        kinds: Kinds,
    ) -> Result<Self, WriteError> {
        std::fs::create_dir_all(wanted.folder())
            .map_err(|cause| WriteError::new(wanted.folder(), cause))?;
        let mut suffixes = Vec::from_iter(process.rank.map(|rank| format!("rank{rank}")));
        suffixes.push(process.pid.to_string());
        suffixes.extend((2..MAX_SUFFIXES).map(|number| format!("{}-{number}", process.pid)));
        let others = suffixes.iter().map(|suffix| Prefix(wanted.file(suffix)));

        let mut first_obstacle = None;
        for prefix in std::iter::once(wanted.clone()).chain(others) {
            let failed = |cause| WriteError::new(&Process::path(&prefix.0), cause);
            match try_claim(&prefix, process, kinds).map_err(failed)? {
                Ok(claim) => {
                    return Ok(Self {
                        obstacle: first_obstacle,
                        ..claim
                    });
                }
                Err(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            }
        }
        Err(WriteError::new(
            &wanted.0,
            io::ErrorKind::AlreadyExists.into(),
        ))
    }
}

/// The process's description is the claim: it is locked while the process lives, and says whose the files are afterwards.
fn try_claim(
    prefix: &Prefix,
    process: &Process,
    kinds: Kinds,
) -> io::Result<Result<Claim, Obstacle>> {
    let path = Process::path(&prefix.0);
    // wavetap writes the description first. It is looked for last, since another process may be claiming just now.
    if !prefix.files().is_empty() && !path.exists() {
        return Ok(Err(Obstacle::NotOurs));
    }
    let mut file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(&path)?;
    // A file system without locks leaves just the check of the content.
    if flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK)
    {
        return Ok(Err(Obstacle::InUse));
    }
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    let files = prefix.files();
    let mut process = process.clone();
    let earlier = match serde_json::from_slice::<Process>(&text) {
        Err(_) if text.is_empty() && files.is_empty() => Earlier::None,
        Err(_) => return Ok(Err(Obstacle::NotOurs)),
        Ok(owner) if is_beside(&owner, &process) => return Ok(Err(Obstacle::InUse)),
        Ok(owner) => {
            let left = Kinds::under(prefix, &files);
            // Simulated and real data never share a description.
            let is_alike = owner.relies_on_sidecar() || owner.simulated == process.simulated;
            if left != Kinds::default() && !left.overlaps(kinds) && is_alike {
                if left.traces {
                    process.trace_counters = trace_counters(&owner, prefix);
                }
                process.warnings.clone_from(&owner.warnings);
                Earlier::AddedTo(Box::new(owner))
            } else {
                Earlier::MovedTo(move_aside(prefix, &owner, &text, &files)?)
            }
        }
    };
    let text = process.to_json();
    let written = file
        .write_all_at(text.as_bytes(), 0)
        .and_then(|()| file.set_len(text.len() as u64));
    if written.is_err() && earlier == Earlier::None {
        let _ = std::fs::remove_file(&path);
    }
    written?;
    Ok(Ok(Claim {
        prefix: prefix.clone(),
        obstacle: None,
        earlier,
        _lock: file,
    }))
}

/// Whether `owner`'s results belong beside those of `process`, rather than before them.
fn is_beside(owner: &Process, process: &Process) -> bool {
    let is_another_rank = owner
        .rank
        .zip(process.rank)
        .is_some_and(|(theirs, ours)| theirs != ours);
    owner.run == process.run || is_another_rank
}

fn trace_counters(owner: &Process, prefix: &Prefix) -> Vec<String> {
    match Sidecar::read(prefix.folder()) {
        Ok(Some(sidecar)) if owner.relies_on_sidecar() => sidecar.trace_counters,
        _ => owner.trace_counters.clone(),
    }
}

/// Moves `files` into a folder of their run's, with copies of what describes them, and returns that folder.
fn move_aside(
    prefix: &Prefix,
    owner: &Process,
    description: &[u8],
    files: &[PathBuf],
) -> io::Result<PathBuf> {
    // The name comes from a file, so nothing of it that could mean a path is kept.
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
    let run: String = owner.run.chars().filter(is_plain).take(64).collect();
    let mut number = 1;
    let (folder, moved) = loop {
        let name = if number == 1 && !run.is_empty() {
            run.clone()
        } else {
            format!("{run}_{number}")
        };
        let folder = prefix.folder().join(EARLIER_RUNS).join(name);
        let moved = Prefix(folder.join(&*prefix.name()));
        if !Process::path(&moved.0).exists() {
            break (folder, moved);
        }
        number += 1;
    };
    std::fs::create_dir_all(&folder)?;
    let sidecar = prefix.folder().join(Sidecar::FILE_NAME);
    if sidecar.exists() && !folder.join(Sidecar::FILE_NAME).exists() {
        std::fs::copy(sidecar, folder.join(Sidecar::FILE_NAME))?;
    }
    std::fs::write(Process::path(&moved.0), description)?;
    move_into(&folder, files)?;
    Ok(folder)
}

fn move_into(folder: &Path, files: &[PathBuf]) -> io::Result<()> {
    for file in files {
        std::fs::rename(file, folder.join(file.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

fn remove_files(prefix: &Prefix) -> io::Result<()> {
    for file in prefix.files() {
        if file.is_dir() {
            std::fs::remove_dir_all(file)?;
        } else {
            std::fs::remove_file(file)?;
        }
    }
    Ok(())
}

impl Earlier {
    /// Gives `prefix` back to the earlier run, after the process that took it has ended with no measurement.
    pub(crate) fn restore(&self, prefix: &Prefix) -> io::Result<()> {
        let description = Process::path(&prefix.0);
        let folder = match self {
            Self::None => return Ok(()),
            Self::AddedTo(owner) => return std::fs::write(description, owner.to_json()),
            Self::MovedTo(folder) => folder,
        };
        remove_files(prefix)?;
        let moved = Prefix(folder.join(&*prefix.name()));
        std::fs::rename(Process::path(&moved.0), description)?;
        move_into(prefix.folder(), &moved.files())?;
        // The folder goes too, unless it holds other processes of that run.
        if std::fs::read_dir(folder)?.count() == 1 {
            std::fs::rename(
                folder.join(Sidecar::FILE_NAME),
                prefix.folder().join(Sidecar::FILE_NAME),
            )?;
        }
        if std::fs::remove_dir(folder).is_ok() {
            let _ = std::fs::remove_dir(prefix.folder().join(EARLIER_RUNS));
        }
        Ok(())
    }

    /// Deletes the files that were moved aside, once the user has asked for that and new results are there.
    pub(crate) fn discard(&self, prefix: &Prefix) -> io::Result<()> {
        let Self::MovedTo(folder) = self else {
            return Ok(());
        };
        let moved = Prefix(folder.join(&*prefix.name()));
        remove_files(&moved)?;
        std::fs::remove_file(Process::path(&moved.0))?;
        if std::fs::read_dir(folder)?.count() == 1 {
            std::fs::remove_file(folder.join(Sidecar::FILE_NAME))?;
        }
        if std::fs::remove_dir(folder).is_ok() {
            let _ = std::fs::remove_dir(prefix.folder().join(EARLIER_RUNS));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;
    use tempfile::TempDir;

    const TRACES: Kinds = Kinds {
        traces: true,
        counters: false,
        times: false,
    };
    const COUNTERS: Kinds = Kinds {
        traces: false,
        counters: true,
        times: false,
    };
    const TRACE: &str = "7_shader_engine_0_3.att";

    struct Folder(TempDir);

    impl Folder {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn prefix(&self) -> Prefix {
            Prefix(self.0.path().join("out"))
        }

        /// Every process has one host name and one id, as in containers.
        fn claim(&self, run: &str, rank: Option<u32>, kinds: Kinds) -> Claim {
            let mut process = Process::current();
            process.run = run.into();
            process.pid = 1;
            process.rank = rank;
            process.trace_counters = Vec::from_iter(kinds.traces.then(|| format!("of {run}")));
            Claim::new(&self.prefix(), &process, kinds).unwrap()
        }

        fn write(&self, kinds: &[&str], text: &str) {
            for kind in kinds {
                std::fs::write(self.prefix().file(kind), text).unwrap();
            }
        }

        /// The text of every file below the folder, by its path from there.
        fn contents(&self) -> BTreeMap<String, String> {
            let entry = |path: PathBuf| {
                let name = path
                    .strip_prefix(self.0.path())
                    .unwrap()
                    .display()
                    .to_string();
                (name, std::fs::read_to_string(path).unwrap())
            };
            let files = walkdir::WalkDir::new(self.0.path())
                .into_iter()
                .map(|it| it.unwrap().into_path());
            files.filter(|path| path.is_file()).map(entry).collect()
        }
    }

    #[test]
    fn processes_of_one_run_and_other_ranks_get_names_of_their_own() {
        let folder = Folder::new();
        let name = |run, rank| folder.claim(run, rank, TRACES).prefix.name().into_owned();
        assert_eq!(name("a", Some(0)), "out");
        assert_eq!(name("a", Some(1)), "out_rank1");
        let live = folder.claim("c", None, TRACES);
        assert_eq!(live.prefix, folder.prefix());
        assert_eq!(name("d", None), "out_1");
        drop(live);
        assert_eq!(name("c", None), "out_1");
    }

    #[test]
    fn a_new_run_moves_the_last_one_s_results_aside_and_nothing_else() {
        let folder = Folder::new();
        drop(folder.claim("a", None, TRACES));
        let results = [
            TRACE,
            "counter_collection.csv",
            "gfx942_code_object_id_2.out",
        ];
        folder.write(&results, "first");
        folder.write(&["notes.txt"], "mine");
        let claim = folder.claim("b", None, TRACES);
        let contents = folder.contents();
        for kind in results {
            assert_eq!(contents[&format!("earlier_runs/a/out_{kind}")], "first");
        }
        assert!(contents["earlier_runs/a/out_process.json"].contains("of a"));
        assert!(folder.prefix().files().is_empty());

        claim.earlier.discard(&claim.prefix).unwrap();
        assert_eq!(
            Vec::from_iter(folder.contents().into_keys()),
            ["out_notes.txt", "out_process.json"]
        );
    }

    #[test]
    fn a_run_that_measures_nothing_leaves_the_earlier_one_as_it_was() {
        for kinds in [TRACES, COUNTERS] {
            let folder = Folder::new();
            drop(folder.claim("a", None, TRACES));
            folder.write(&[TRACE, "gfx942_code_object_id_1.out"], "good");
            let before = folder.contents();
            let claim = folder.claim("b", None, kinds);
            if kinds.traces {
                folder.write(
                    &["gfx942_code_object_id_1.out", "gfx942_code_object_id_2.out"],
                    "failed",
                );
            }
            claim.earlier.restore(&claim.prefix).unwrap();
            assert_eq!(folder.contents(), before);
        }
    }

    #[test]
    fn counters_are_added_to_a_trace_which_keeps_the_names_of_its_own_counters() {
        let folder = Folder::new();
        drop(folder.claim("a", None, TRACES));
        folder.write(&[TRACE], "trace");
        let claim = folder.claim("b", None, COUNTERS);
        assert_eq!(claim.prefix.files(), [claim.prefix.file(TRACE)]);
        assert_eq!(
            Process::read(&claim.prefix.0)
                .unwrap()
                .unwrap()
                .trace_counters,
            ["of a"]
        );
    }

    #[test]
    fn files_that_wavetap_did_not_write_are_left_alone() {
        for theirs in [
            TRACE,
            "counter_collection.csv",
            "agent_info.csv",
            "process.json",
        ] {
            let folder = Folder::new();
            folder.write(&[theirs], "rocprofv3's");
            let claim = folder.claim("a", None, COUNTERS);
            assert_eq!(claim.obstacle, Some(Obstacle::NotOurs));
            let mut contents = folder.contents();
            assert!(contents.remove("out_1_process.json").is_some());
            assert_eq!(
                contents,
                [(format!("out_{theirs}"), "rocprofv3's".to_owned())].into()
            );
        }
    }

    #[test]
    fn a_run_s_name_cannot_lead_out_of_the_folder() {
        let folder = Folder::new();
        drop(folder.claim("../../up", None, TRACES));
        let claim = folder.claim("b", None, TRACES);
        assert_eq!(
            claim.earlier,
            Earlier::MovedTo(folder.0.path().join("earlier_runs/up"))
        );
    }
}

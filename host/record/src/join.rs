//! Joins the passes of one job, each a run of the program, into one file of counters for each process.
//!
//! Process ids differ between runs, and threads can reorder dispatches. So processes are matched by rank and by the
//! order in which they started, and dispatches by GPU, kernel, size, and their order within each queue.

use crate::RecordError;
use crate::append::AppendFile;
use crate::journal::ProcessLog;
use crate::plan::Setups;
use crate::prefix::Prefix;
use crate::setup::{CANARY, Setup};
use crate::trouble::Trouble;
use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use wavetap_capture::launch;
use wavetap_capture::names::PassFolder;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::{CounterTable, CounterWriter, Dispatch, DispatchCounters};
use wavetap_capture::sidecar::Sidecar;

/// Rewrites the first pass's files with the values of all. Returns what did not match.
///
/// A later pass's files are removed only when every dispatch in them has found its place.
pub(crate) fn join(
    passes: &[Vec<ProcessLog>],
    setups: &Setups,
) -> Result<Vec<Trouble>, RecordError> {
    let later_passes: Vec<HashMap<_, _>> = passes[1..]
        .iter()
        .map(|logs| counting_processes(logs).into_iter().collect())
        .collect();
    let processes = counting_processes(&passes[0]);
    let mut troubles = Vec::new();
    for (key, first) in &processes {
        let later = Vec::from_iter(
            later_passes
                .iter()
                .filter_map(|pass| pass.get(key).copied()),
        );
        let unmatched = join_process(first, &later, setups)?;
        if unmatched > 0 {
            troubles.push(Trouble::PassesDiffer {
                dispatches: unmatched,
                file: first.counters(),
            });
            continue;
        }
        for prefix in later {
            remove(prefix);
        }
    }
    if later_passes.iter().any(|pass| pass.len() > processes.len()) {
        troubles.push(Trouble::MoreProcessesLater);
    }
    Ok(troubles)
}

/// A key, and how many items with that key came before.
type Nth<K> = (K, u64);

/// Tells items of one key apart by their order.
fn numbered<K: Clone + Eq + std::hash::Hash, T>(
    items: impl IntoIterator<Item = (K, T)>,
) -> Vec<(Nth<K>, T)> {
    let mut counts = HashMap::new();
    let mut numbered = Vec::new();
    for (key, item) in items {
        let count = counts.entry(key.clone()).or_insert(0);
        numbered.push(((key, *count), item));
        *count += 1;
    }
    numbered
}

/// The prefixes of the processes that wrote counters, by rank.
fn counting_processes(logs: &[ProcessLog]) -> Vec<(Nth<Option<u32>>, &Prefix)> {
    let mut processes = Vec::new();
    for log in logs {
        if let (Some(process), Some(prefix)) = (&log.process, log.prefix())
            && log.has_measured
            && prefix.counters().exists()
        {
            processes.push((process.rank, prefix));
        }
    }
    numbered(processes)
}

/// What a dispatch has in common with its matches in other passes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    agent: Arc<str>,
    kernel: Arc<str>,
    grid: u64,
    workgroup: u64,
}

impl Shape {
    fn of(dispatch: &Dispatch) -> Self {
        Self {
            agent: dispatch.agent.clone(),
            kernel: dispatch.kernel_name.clone(),
            grid: dispatch.grid_size,
            workgroup: dispatch.workgroup_size,
        }
    }
}

/// The dispatches of a pass. A queue's own order is the same in every run, whereas threads race for dispatch ids.
fn dispatches(prefix: &Prefix) -> Result<Vec<(Nth<Shape>, DispatchCounters)>, RecordError> {
    let mut dispatches = CounterTable::read(&prefix.counters())?.dispatches;
    dispatches.sort_by_key(|it| (it.dispatch.queue_id, it.dispatch.dispatch_id));
    Ok(numbered(
        dispatches
            .into_iter()
            .map(|it| (Shape::of(&it.dispatch), it)),
    ))
}

/// A dispatch of the first pass, with the values of its matches.
struct Joined {
    key: Nth<Shape>,
    counters: DispatchCounters,
    passes: usize,
}

/// Returns how many dispatches lack a match in some pass.
fn join_process(first: &Prefix, later: &[&Prefix], setups: &Setups) -> Result<usize, RecordError> {
    let mut joined = Vec::new();
    for (key, counters) in dispatches(first)? {
        joined.push(Joined {
            key,
            counters,
            passes: 1,
        });
    }
    joined.sort_by_key(|it| it.counters.dispatch.dispatch_id);
    let mut unmatched = 0;
    for prefix in later {
        let mut pass: HashMap<_, _> = dispatches(prefix)?.into_iter().collect();
        let mut first_ids = HashMap::new();
        for ours in &mut joined {
            if let Some(theirs) = pass.remove(&ours.key) {
                first_ids.insert(
                    theirs.dispatch.dispatch_id,
                    ours.counters.dispatch.dispatch_id,
                );
                ours.counters.values.extend(theirs.values);
                ours.passes += 1;
            }
        }
        unmatched += pass.len();
        carry_marks(prefix, first, &first_ids)?;
    }
    write_file(&first.counters(), |file| {
        let mut writer = CounterWriter::new(file)?;
        for Joined {
            counters, passes, ..
        } in &joined
        {
            let Some(setup) = setups.get(&*counters.dispatch.agent) else {
                let values = counters
                    .values
                    .iter()
                    .map(|(name, value)| (&**name, *value));
                writer.append(&counters.dispatch, values)?;
                continue;
            };
            if *passes < setup.passes() {
                unmatched += 1;
            }
            writer.append(&counters.dispatch, wanted_values(setup, counters))?;
        }
        Ok(())
    })?;
    Ok(unmatched)
}

/// Marks the first pass's dispatches as disturbed where their matches in a `later` pass were.
fn carry_marks(
    later: &Prefix,
    first: &Prefix,
    first_ids: &HashMap<u64, u64>,
) -> Result<(), RecordError> {
    let mut lines = String::new();
    for launch in launch::Reader::open(&launch::path(&later.0))? {
        let mut launch = launch?;
        if let Some(&id) = first_ids.get(&launch.dispatch_id)
            && !launch.disturbed.is_empty()
        {
            launch.dispatch_id = id;
            lines += &launch.line();
        }
    }
    let path = launch::path(&first.0);
    let append = || AppendFile::resume(&path)?.write_all(lines.as_bytes());
    Ok(append().map_err(|cause| WriteError::new(&path, cause))?)
}

/// The values that the user asked for. A metric whose inputs are in several passes is worked out here.
fn wanted_values<'a>(setup: &'a Setup, measured: &DispatchCounters) -> Vec<(&'a str, Option<f64>)> {
    let mut values = Vec::new();
    for group in &setup.groups {
        for name in group.plan.counters().map(|counter| counter.name.as_str()) {
            if group.hides_canary && name == CANARY {
                continue;
            }
            let mut value = measured.value(name);
            if value.is_none() && group.plan.splits().any(|split| split.name == name) {
                value = setup.catalogue.derive(name, |input| measured.value(input));
            }
            values.push((name, value));
        }
    }
    values
}

/// Removes a pass's files, and the folders that were made for it once they are empty.
fn remove(prefix: &Prefix) {
    for file in [
        prefix.counters(),
        prefix.agents(),
        launch::path(&prefix.0),
        Process::path(&prefix.0),
    ] {
        let _ = std::fs::remove_file(file);
    }
    let mut left = std::fs::read_dir(prefix.folder())
        .into_iter()
        .flatten()
        .flatten();
    if !left.all(|entry| entry.file_name() == Sidecar::FILE_NAME) {
        return;
    }
    let _ = std::fs::remove_file(prefix.folder().join(Sidecar::FILE_NAME));
    for folder in prefix.folder().ancestors() {
        let name = folder.file_name().unwrap_or_default();
        if std::fs::remove_dir(folder).is_err()
            || matches!(
                PassFolder::parse(&name.to_string_lossy()),
                Some(PassFolder::Part(_))
            )
        {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Destination;
    use std::path::Path;

    /// A dispatch with this value is marked as disturbed.
    const DISTURBED: f64 = 30.0;

    /// Writes a pass of one counter, whose dispatches are a queue, a grid and a value each.
    fn pass(folder: &Path, counter: &str, dispatches: &[(u64, u64, f64)]) -> Vec<ProcessLog> {
        let prefix = Prefix(folder.join("a"));
        let written = write_file(&prefix.counters(), |file| {
            let mut writer = CounterWriter::new(file)?;
            let mut dispatch = Dispatch::default();
            for &(queue, grid, value) in dispatches {
                dispatch.dispatch_id += 1;
                dispatch.queue_id = queue;
                dispatch.grid_size = grid;
                writer.append(&dispatch, [(counter, Some(value))])?;
            }
            Ok(())
        });
        written.unwrap();
        let line = |(index, &(.., value)): (usize, &(u64, u64, f64))| {
            let mut launch = launch::Launch {
                dispatch_id: index as u64 + 1,
                ..Default::default()
            };
            if value == DISTURBED {
                launch.disturbed.push(launch::Disturbance::OtherProcess);
            }
            launch.line()
        };
        let lines: String = dispatches.iter().enumerate().map(line).collect();
        std::fs::write(launch::path(&prefix.0), lines).unwrap();
        let mut log = ProcessLog::default();
        log.process = Some(Process::current());
        log.has_measured = true;
        log.destination = Some(Destination {
            prefix,
            directory: folder.into(),
            earlier: Default::default(),
        });
        vec![log]
    }

    #[test]
    fn dispatches_are_matched_however_threads_interleave_and_a_pass_with_strays_is_kept() {
        for stray in [&[][..], &[(1, 99, 0.0)]] {
            let folder = tempfile::tempdir().unwrap();
            let first = folder.path().to_owned();
            let second = folder.path().join("part_2");
            let later = [&[(2, 64, 20.0), (2, 128, 30.0), (1, 64, 10.0)], stray].concat();
            let passes = [
                pass(&first, "A", &[(1, 64, 1.0), (2, 64, 2.0), (2, 128, 3.0)]),
                pass(&second, "B", &later),
            ];
            assert_eq!(
                (
                    join(&passes, &Setups::new()).unwrap().len(),
                    second.exists()
                ),
                (stray.len(), !stray.is_empty())
            );
            let joined = CounterTable::read(&Prefix(first.join("a")).counters())
                .unwrap()
                .dispatches;
            assert_eq!(
                Vec::from_iter(joined.iter().map(|it| it.value("B").unwrap())),
                [10.0, 20.0, 30.0]
            );
            let launches = launch::Reader::open(&launch::path(&first.join("a"))).unwrap();
            let disturbed = launches
                .map(Result::unwrap)
                .filter(|it| !it.disturbed.is_empty());
            assert_eq!(Vec::from_iter(disturbed.map(|it| it.dispatch_id)), [3]);
        }
    }
}

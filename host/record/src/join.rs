//! Joins the passes of one job, each a run of the program, into one file of counters for each process.
//!
//! Process ids differ between runs, and threads can reorder dispatches. So processes are matched by rank and by the
//! order in which they started, and dispatches by GPU, kernel, size, and their order within each queue.

use crate::RecordError;
use crate::append::drop_torn_line;
use crate::journal::Account;
use crate::naming::Prefix;
use crate::setup::{CANARY, Setup};
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use wavetap_capture::launch;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::{CounterTable, CounterWriter, Dispatch, DispatchCounters};
use wavetap_capture::sidecar::Sidecar;

/// Each GPU's setup, by what results call the GPU.
pub(crate) type Setups = HashMap<String, Setup>;

/// Rewrites the first pass's files with the values of all. Returns what did not match.
///
/// A later pass's files are removed only when every dispatch in them has found its place.
pub(crate) fn join(passes: &[Vec<Account>], setups: &Setups) -> Result<Vec<String>, RecordError> {
    let processes: Vec<HashMap<_, _>> = passes
        .iter()
        .map(|accounts| numbered(counting(accounts)).collect())
        .collect();
    let mut warnings = Vec::new();
    for (key, first) in numbered(counting(&passes[0])) {
        let later: Vec<_> = processes[1..]
            .iter()
            .filter_map(|pass| pass.get(&key).copied())
            .collect();
        match join_process(first, &later, setups)? {
            0 => later.into_iter().for_each(remove),
            strays => warnings.push(format!(
                "the program did not launch the same kernels in every pass: {strays} dispatches in {} have no match, so \
                 some values are `nan`; the later passes are kept in the `part_` folders",
                first.counters().display()
            )),
        }
    }
    if processes.iter().any(|pass| pass.len() > processes[0].len()) {
        warnings
            .push("a later pass had more processes than the first; their results are in the `part_` folders".into());
    }
    Ok(warnings)
}

fn counting(accounts: &[Account]) -> impl Iterator<Item = (Option<u32>, &Prefix)> {
    let files = accounts
        .iter()
        .filter_map(|account| Some((account.process.as_ref()?.rank, account.prefix.as_ref()?)));
    files.filter(|(_, prefix)| prefix.counters().exists())
}

/// Tells items of one key apart by their order.
fn numbered<K: Clone + Eq + std::hash::Hash, T>(
    items: impl Iterator<Item = (K, T)>,
) -> impl Iterator<Item = ((K, u64), T)> {
    let mut counts = HashMap::new();
    items.map(move |(key, item)| {
        let count = counts
            .entry(key.clone())
            .and_modify(|count| *count += 1)
            .or_insert(0);
        ((key, *count), item)
    })
}

/// The GPU, the kernel, its grid and its workgroup.
type Shape = (Arc<str>, Arc<str>, u64, u64);

/// A queue's own order is the same in every run, whereas threads race for dispatch ids.
fn launches(
    prefix: &Prefix,
) -> Result<impl Iterator<Item = ((Shape, u64), DispatchCounters)>, RecordError> {
    let mut dispatches = CounterTable::read(&prefix.counters())?.dispatches;
    dispatches.sort_by_key(|it| (it.dispatch.queue_id, it.dispatch.dispatch_id));
    let shape = |it: &Dispatch| {
        (
            it.agent.clone(),
            it.kernel_name.clone(),
            it.grid_size,
            it.workgroup_size,
        )
    };
    Ok(numbered(
        dispatches
            .into_iter()
            .map(move |it| (shape(&it.dispatch), it)),
    ))
}

/// Returns how many dispatches lack a match in some pass.
fn join_process(first: &Prefix, later: &[&Prefix], setups: &Setups) -> Result<usize, RecordError> {
    let mut joined: Vec<_> = launches(first)?
        .map(|(key, dispatch)| (key, dispatch, 1))
        .collect();
    joined.sort_by_key(|(_, it, _)| it.dispatch.dispatch_id);
    let mut strays = 0;
    for prefix in later {
        let mut pass: HashMap<_, _> = launches(prefix)?.collect();
        let mut first_ids = HashMap::new();
        for (key, ours, passes) in &mut joined {
            if let Some(theirs) = pass.remove(key) {
                first_ids.insert(theirs.dispatch.dispatch_id, ours.dispatch.dispatch_id);
                ours.values.extend(theirs.values);
                *passes += 1;
            }
        }
        strays += pass.len();
        carry_marks(prefix, first, &first_ids)?;
    }
    write_file(&first.counters(), |file| {
        let mut writer = CounterWriter::new(file)?;
        for (_, measured, passes) in &joined {
            match setups.get(&*measured.dispatch.agent) {
                Some(setup) => {
                    strays += usize::from(*passes < setup.passes());
                    writer.append(&measured.dispatch, wanted_values(setup, measured))?;
                }
                None => writer.append(
                    &measured.dispatch,
                    measured
                        .values
                        .iter()
                        .map(|(name, value)| (&**name, *value)),
                )?,
            }
        }
        Ok(())
    })?;
    Ok(strays)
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
    let append = || {
        drop_torn_line(&path)?;
        File::options()
            .append(true)
            .open(&path)?
            .write_all(lines.as_bytes())
    };
    Ok(append().map_err(|cause| WriteError::new(&path, cause))?)
}

/// A metric whose inputs are in several passes is worked out here.
fn wanted_values<'a>(
    setup: &'a Setup,
    measured: &'a DispatchCounters,
) -> impl Iterator<Item = (&'a str, Option<f64>)> {
    setup.groups.iter().flat_map(move |group| {
        let names = group.plan.counters().map(|counter| counter.name.as_str());
        names
            .filter(|&name| !group.hides_canary || name != CANARY)
            .map(move |name| {
                let is_split = || group.plan.splits().any(|split| split.name == name);
                let derived = || {
                    is_split()
                        .then(|| setup.catalogue.derive(name, |input| measured.value(input)))?
                };
                (name, measured.value(name).or_else(derived))
            })
    })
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
    if left.all(|entry| entry.file_name() == Sidecar::FILE_NAME) {
        let _ = std::fs::remove_file(prefix.folder().join(Sidecar::FILE_NAME));
        let is_part = |folder: &Path| {
            folder
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"part_"))
        };
        let _ = prefix
            .folder()
            .ancestors()
            .find(|folder| std::fs::remove_dir(folder).is_err() || is_part(folder));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A dispatch with this value is marked as disturbed.
    const DISTURBED: f64 = 30.0;

    /// Writes a pass of one counter, whose dispatches are a queue, a grid and a value each.
    fn pass(folder: &Path, counter: &str, dispatches: &[(u64, u64, f64)]) -> Vec<Account> {
        let prefix = Prefix(folder.join("a"));
        let written = write_file(&prefix.counters(), |file| {
            let (mut writer, mut it) = (CounterWriter::new(file)?, Dispatch::default());
            dispatches.iter().try_for_each(|&(queue, grid, value)| {
                (it.dispatch_id, it.queue_id, it.grid_size) = (it.dispatch_id + 1, queue, grid);
                writer.append(&it, [(counter, Some(value))])
            })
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
        let mut account = Account::default();
        (account.process, account.prefix) = (Some(Process::current()), Some(prefix));
        vec![account]
    }

    #[test]
    fn dispatches_are_matched_however_threads_interleave_and_a_pass_with_strays_is_kept() {
        for stray in [&[][..], &[(1, 99, 0.0)]] {
            let folder = tempfile::tempdir().unwrap();
            let (first, second) = (folder.path().to_owned(), folder.path().join("part_2"));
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

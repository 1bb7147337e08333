//! Decides which passes belong to one run.
//!
//! `record` names the run in each process's description. Its first release named only the launcher, and rocprofv3
//! names nothing. Their passes are taken in the order of time, and each joins the run before it unless it repeats a part
//! of that run.

use super::Pass;
use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

/// A program takes longer than this from its start to its first dispatch, so two runs are at least this far apart.
const MIN_GAP_BETWEEN_RUNS: Duration = Duration::from_millis(200);

/// The files of ranks are written at about the same time, and so are those of a folder that was copied or unpacked.
const MIN_GAP_BETWEEN_FILES: Duration = Duration::from_secs(2);

/// The passes of each run, oldest run first.
pub(crate) fn sort_into_runs(passes: Vec<Pass>) -> Vec<Vec<Pass>> {
    let mut groups = by_launcher(passes);
    // The order may need the clocks in the counter files, and a single group is spared reading them.
    if groups.len() > 1 {
        groups.sort_by_cached_key(|group| start(group));
    }
    let (mut runs, unnamed): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| group[0].run_description().is_some());
    let mut inferred: Vec<Vec<Pass>> = Vec::new();
    for group in unnamed {
        match inferred
            .iter_mut()
            .rfind(|run| are_alike(&run[0], &group[0]))
        {
            Some(run)
                if !run
                    .iter()
                    .any(|old| group.iter().any(|new| is_rerun(old, new))) =>
            {
                run.extend(group)
            }
            _ => inferred.push(group),
        }
    }
    runs.extend(inferred);
    if runs.len() > 1 {
        runs.sort_by_cached_key(|run| start(run));
    }
    runs
}

/// The passes that name one launcher or run together, and each of the others by itself.
fn by_launcher(passes: Vec<Pass>) -> Vec<Vec<Pass>> {
    let mut groups: Vec<Vec<Pass>> = Vec::new();
    let mut indexes = HashMap::new();
    for pass in passes {
        let index = match pass.launcher() {
            Some(name) => *indexes.entry(name.to_owned()).or_insert(groups.len()),
            None => groups.len(),
        };
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(pass);
    }
    groups
}

/// A key that orders runs in time. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Start {
    /// A run that `record` moved aside is older than all that are still in place.
    is_in_place: bool,
    /// In whole seconds, so that the times of copied files leave the order to the next field.
    unix_seconds: u64,
    /// Unix time where `record` noted it, or else the machine's clock at the first dispatch.
    nanoseconds: Option<u64>,
}

fn start(passes: &[Pass]) -> Start {
    let is_in_place = passes.iter().any(|pass| pass.archive.is_none());
    if let Some(started_ns) = passes
        .iter()
        .find_map(|pass| pass.run_description()?.started_ns)
    {
        return Start {
            is_in_place,
            unix_seconds: started_ns / 1_000_000_000,
            nanoseconds: Some(started_ns),
        };
    }
    let written = passes
        .iter()
        .filter_map(|pass| pass.modified?.duration_since(UNIX_EPOCH).ok())
        .min()
        .unwrap_or_default();
    let clocks = passes.iter().filter_map(|pass| match pass.outline() {
        Some(outline) => Some(outline.clock_ns.as_ref()?.start),
        None => Some(pass.sample_clock_ns()?.start),
    });
    Start {
        is_in_place,
        unix_seconds: written.as_secs(),
        nanoseconds: clocks.min().or(Some(written.subsec_nanos().into())),
    }
}

/// Whether one profiler wrote both, and both or neither were moved aside. A folder of rocprof-compute's is a whole run.
fn are_alike(first: &Pass, second: &Pass) -> bool {
    first.workload.is_none()
        && second.workload.is_none()
        && first.launcher().is_some() == second.launcher().is_some()
        && first.archive.is_some() == second.archive.is_some()
}

/// Whether `new` cannot be of the same run as `old`, which has another launcher or none.
fn is_rerun(old: &Pass, new: &Pass) -> bool {
    if let (Some(ours), Some(theirs)) = (&old.description, &new.description) {
        if ours.ranks != theirs.ranks {
            return true;
        }
        if ours.rank != theirs.rank {
            return false;
        }
    }
    if old.folders != new.folders {
        // Passes run in the order of their numbers, so a lower one that ran later began a new run.
        let (lower, higher) = if old.folders < new.folders {
            (old, new)
        } else {
            (new, old)
        };
        return lower.launcher().is_some() && ran_before(higher, lower);
    }
    old.launcher().is_some()
        || repeats_counters(old, new)
        || repeats_traces(old, new)
        || repeats_statistics(old, new)
        || repeats_samples(old, new)
}

/// Whether both counted the same, or both only timed, on one GPU, one after the other. Ranks have a GPU each, or run at the same time.
fn repeats_counters(old: &Pass, new: &Pass) -> bool {
    let (Some(ours), Some(theirs)) = (old.outline(), new.outline()) else {
        return false;
    };
    let is_same_request = match (ours.counters.is_empty(), theirs.counters.is_empty()) {
        (true, true) => old.traced.is_empty() == new.traced.is_empty(),
        (false, false) => {
            ours.counters.is_subset(&theirs.counters) || theirs.counters.is_subset(&ours.counters)
        }
        _ => false,
    };
    let is_in_turn =
        old.is_namesake || new.is_namesake || ran_before(old, new) || ran_before(new, old);
    is_same_request && ours.first_gpu == theirs.first_gpu && is_in_turn
}

/// Whether both traced the same dispatch on one GPU, one after the other.
fn repeats_traces(old: &Pass, new: &Pass) -> bool {
    let mut in_both = old.traced.intersection(&new.traced);
    were_written_in_turn(old, new) && in_both.any(|(gpu, _)| gpu.is_some())
}

/// Whether both have the kernels' statistics, one of them nothing else, and one came after the other.
fn repeats_statistics(old: &Pass, new: &Pass) -> bool {
    old.kernel_statistics.is_some()
        && new.kernel_statistics.is_some()
        && (old.files.is_empty() || new.files.is_empty())
        && were_written_in_turn(old, new)
}

/// Whether both have PC samples, one of them no dispatches, and one came after the other.
fn repeats_samples(old: &Pass, new: &Pass) -> bool {
    if old.outline().is_some() && new.outline().is_some() {
        return false;
    }
    let (Some(ours), Some(theirs)) = (old.sample_clock_ns(), new.sample_clock_ns()) else {
        return false;
    };
    let gap = Duration::from_nanos(
        ours.start
            .max(theirs.start)
            .saturating_sub(ours.end.min(theirs.end)),
    );
    old.is_namesake || new.is_namesake || (gap >= MIN_GAP_BETWEEN_RUNS && old.host() == new.host())
}

/// Whether one machine wrote the two at different times. Traces and statistics have no clock, so the files' times must tell.
fn were_written_in_turn(old: &Pass, new: &Pass) -> bool {
    let is_in_turn = match (old.modified, new.modified) {
        _ if old.is_namesake || new.is_namesake => true,
        (Some(ours), Some(theirs)) => ours.max(theirs) >= ours.min(theirs) + MIN_GAP_BETWEEN_FILES,
        _ => false,
    };
    is_in_turn && old.host() == new.host()
}

/// Whether `first`'s dispatches had ended well before `second`'s began. Each machine has a clock of its own.
fn ran_before(first: &Pass, second: &Pass) -> bool {
    let clock = |pass: &Pass| pass.outline()?.clock_ns.clone();
    match (clock(first), clock(second)) {
        (Some(ours), Some(theirs)) if first.host() == second.host() => {
            Duration::from_nanos(theirs.start.saturating_sub(ours.end)) >= MIN_GAP_BETWEEN_RUNS
        }
        _ => false,
    }
}

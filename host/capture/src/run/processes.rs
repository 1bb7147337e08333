//! Finds the same process in each pass of a run.

use super::{Pass, RunProcess};

/// The processes of `passes`. Process ids differ from pass to pass, but ranks, GPUs and the order of starting do not.
pub(super) fn join_passes(mut passes: Vec<Pass>) -> Vec<RunProcess> {
    passes.sort_by_cached_key(|pass| {
        (
            pass.folders.clone(),
            pass.rank(),
            pass.host().map(str::to_owned),
            pass.pid(),
        )
    });
    let mut processes: Vec<RunProcess> = Vec::new();
    for pass in passes {
        let is_its_process = |process: &&mut RunProcess| {
            process.rank == pass.rank()
                && process
                    .passes
                    .iter()
                    .all(|known| is_another_pass(known, &pass))
        };
        match processes.iter_mut().find(is_its_process) {
            Some(process) => process.passes.push(pass),
            None => processes.push(RunProcess {
                name: pass.name.clone(),
                rank: pass.rank(),
                passes: vec![pass],
            }),
        }
    }
    processes
}

/// Whether the two can be one process in two executions of the program.
fn is_another_pass(first: &Pass, second: &Pass) -> bool {
    let is_in_other_folder = first.folders != second.folders;
    if first.launcher().is_some() && first.launcher() == second.launcher() {
        return is_in_other_folder;
    }
    match (first.outline(), second.outline()) {
        // People who run rocprofv3 once for each group of counters name the folders as they like.
        (Some(ours), Some(theirs)) => {
            let is_other_request = ours.counters != theirs.counters
                || (ours.counters.is_empty()
                    && first.traced.is_empty() != second.traced.is_empty());
            ours.first_gpu == theirs.first_gpu && (is_in_other_folder || is_other_request)
        }
        _ => is_in_other_folder,
    }
}

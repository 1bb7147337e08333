//! Attaches each process's `*_dispatches.jsonl` to its traced dispatches.

use super::{CaptureWarning, TracedDispatch};
use crate::launch::{self, Launch};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use wavetap_host::input::InputError;

/// Gives `take` each launch in the file at `path`, which need not be there.
///
/// Returns the warning for a file that cannot be read to its end.
pub(crate) fn read_launches(path: &Path, mut take: impl FnMut(Launch)) -> Option<CaptureWarning> {
    if path.symlink_metadata().is_err() {
        return None;
    }
    let mut read = || {
        // Opening a pipe would wait for a writer.
        if !path.is_file() {
            return Err(InputError::new(path, "not a regular file"));
        }
        for launch in launch::Reader::open(path)? {
            take(launch?);
        }
        Ok(())
    };
    read().err().map(CaptureWarning::LaunchesUnreadable)
}

/// Adds a line about `dispatch`, or about a later launch in its traces.
fn add(dispatch: &mut TracedDispatch, launch: Launch) {
    let later = dispatch.later_launches.iter_mut().rev();
    let mut known = dispatch.launch.iter_mut().chain(later);
    match known.find(|it| it.dispatch_id == launch.dispatch_id) {
        Some(first) => *first = std::mem::take(first).amended(launch),
        None if launch.dispatch_id == dispatch.id => dispatch.launch = Some(launch),
        None => dispatch.later_launches.push(launch),
    }
}

/// Reads each process's file once, and keeps only the launches that have a trace.
pub(super) fn attach(dispatches: &mut [TracedDispatch]) {
    let mut by_process = BTreeMap::<PathBuf, HashMap<_, &mut TracedDispatch>>::new();
    for dispatch in dispatches {
        if let Some(agent) = dispatch.agent {
            let process = by_process.entry(dispatch.prefix.clone()).or_default();
            process.insert((agent, dispatch.id), dispatch);
        }
    }
    for (prefix, mut traced) in by_process {
        let unread = read_launches(&launch::path(&prefix), |launch| {
            let file = launch.trace_dispatch.unwrap_or(launch.dispatch_id);
            if let Some(dispatch) = traced.get_mut(&(launch.gpu_id, file)) {
                add(dispatch, launch);
            }
        });
        for dispatch in traced.into_values() {
            let mut warnings = dispatch.warnings.to_vec();
            warnings.extend(unread.as_ref().map(ToString::to_string));
            for reason in dispatch.disturbed() {
                warnings.push(format!("the dispatch was disturbed: {reason}"));
            }
            dispatch.warnings = warnings.into();
        }
    }
}

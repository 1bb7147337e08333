//! Why a run left nothing.

use crate::journal::{ProcessLog, Tally};
use crate::request::Request;
use crate::selection::Selection;
use crate::trouble::{Severity, Trouble};
use std::cmp::Reverse;
use std::fmt;

const MAX_LISTED_KERNELS: usize = 10;
const MAX_NAME_LENGTH: usize = 120;

/// The reason that a launch of the program measured nothing.
#[derive(Debug, thiserror::Error)]
pub enum EmptyRun {
    #[error("the program failed before it started the HSA runtime")]
    FailedEarly,
    #[error(
        "wavetap's library was never loaded. Either the program did not start the HSA runtime, or a launcher, container \
         or `sudo` dropped its environment"
    )]
    NeverLoaded,
    #[error("no launch is within --kernel-iteration-range, which counts each kernel's from 1. {0}")]
    NoLaunchInRange(LaunchedKernels),
    #[error("no kernel matched --kernel-include-regex and --kernel-exclude-regex. {0}")]
    NoKernelMatched(LaunchedKernels),
    #[error(
        "the program ended without running its exit handlers, and no kernel that the filters select had finished"
    )]
    EndedAbruptly,
    #[error(
        "the program loaded GPU code, but made no queue that wavetap saw. It ran on a GPU that the request leaves out, \
         or its runtime is newer than this wavetap and makes queues in another way"
    )]
    NoQueue,
    #[error(
        "--selected-regions waits for a call of roctxProfilerResume, and the program made none"
    )]
    NeverResumed,
    #[error("no kernel was launched inside the chosen regions, ranges or periods")]
    NothingInRegions,
    #[error(
        "no kernel has a number within --kernel-variant, which counts those of one name from 1. {0}"
    )]
    NoSuchVariant(LaunchedKernels),
    #[error("the program launched no kernel")]
    NoKernel,
}

/// Kernels' names, and how often each was launched.
#[derive(Debug)]
pub struct LaunchedKernels(Vec<(String, u64)>);

impl fmt::Display for LaunchedKernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The program launched:")?;
        for (name, launches) in self.0.iter().take(MAX_LISTED_KERNELS) {
            write!(f, "\n{launches:>8} x {name:.MAX_NAME_LENGTH$}")?;
        }
        if self.0.len() > MAX_LISTED_KERNELS {
            write!(f, "\n         and others")?;
        }
        Ok(())
    }
}

/// The trouble of a launch that left nothing, or only times where the filters leave nothing else.
///
/// `None` if there are results, or if the user has already been told why not.
pub(crate) fn diagnose(
    request: &Request,
    logs: &[ProcessLog],
    program_succeeded: bool,
) -> Option<Trouble> {
    let is_explained =
        |log: &ProcessLog| log.has_measured || log.worst_severity() > Some(Severity::Warning);
    if logs.iter().any(is_explained) {
        return None;
    }
    let profiled = Vec::from_iter(logs.iter().filter(|log| !log.is_left_out));
    if profiled.is_empty() && !logs.is_empty() {
        return None;
    }
    let cause = cause(request, &profiled, program_succeeded);
    if !profiled.iter().any(|log| log.has_timed) {
        return Some(Trouble::NothingRecorded(cause));
    }
    let job = &request.job;
    let is_by_filter = match cause {
        EmptyRun::NeverResumed | EmptyRun::NothingInRegions => true,
        EmptyRun::NoKernelMatched(_) | EmptyRun::NoSuchVariant(_) => {
            request.counts() || request.traces()
        }
        EmptyRun::NoLaunchInRange(_) => {
            job.kernel_iteration_range.is_some() && (request.counts() || request.traces())
        }
        _ => false,
    };
    is_by_filter.then_some(Trouble::OnlyTimes(cause))
}

fn cause(request: &Request, logs: &[&ProcessLog], program_succeeded: bool) -> EmptyRun {
    let tallies = Vec::from_iter(logs.iter().filter_map(|log| log.tally.as_ref()));
    let total = |count: fn(&Tally) -> u64| tallies.iter().copied().map(count).sum::<u64>();
    if logs.is_empty() && !program_succeeded {
        EmptyRun::FailedEarly
    } else if logs.is_empty() {
        EmptyRun::NeverLoaded
    } else if total(|tally| tally.kernels.len() as u64) > 0 {
        unmatched(request, &tallies)
    } else if total(|tally| tally.dispatches) > 0 {
        let waits_for_resume = request.job.selected_regions == Some(true);
        if waits_for_resume && total(|tally| tally.resumes) == 0 {
            EmptyRun::NeverResumed
        } else {
            EmptyRun::NothingInRegions
        }
    } else if tallies.len() < logs.len() {
        EmptyRun::EndedAbruptly
    } else if total(|tally| tally.code_objects) > 0 && total(|tally| tally.queues) == 0 {
        EmptyRun::NoQueue
    } else {
        EmptyRun::NoKernel
    }
}

/// The filter that left every dispatch out.
fn unmatched(request: &Request, tallies: &[&Tally]) -> EmptyRun {
    let selection = Selection::new(&request.job);
    let is_selected = |name: &str| {
        selection
            .as_ref()
            .is_ok_and(|selection| selection.matches(name))
    };
    let has_selected = |tally: &Tally| tally.kernels.iter().any(|(name, _)| is_selected(name));
    // Ranks launch much the same, so the one that saw most speaks for all.
    let busiest = tallies
        .iter()
        .max_by_key(|tally| (has_selected(tally), tally.dispatches));
    let mut kernels = busiest.map_or(Vec::new(), |tally| tally.kernels.clone());
    kernels.sort_by_key(|(name, launches)| Reverse((is_selected(name), *launches)));
    let kernels = LaunchedKernels(kernels);
    if !busiest.is_some_and(|tally| has_selected(tally)) {
        EmptyRun::NoKernelMatched(kernels)
    } else if request.job.kernel_variant.is_some() && request.job.kernel_iteration_range.is_none() {
        EmptyRun::NoSuchVariant(kernels)
    } else {
        EmptyRun::NoLaunchInRange(kernels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn why(include: &str, tallies: &[Option<Tally>]) -> String {
        let mut request = Request::default();
        request.job.kernel_include_regex = Some(include.into());
        let mut logs = vec![ProcessLog::default(); tallies.len()];
        for (log, tally) in logs.iter_mut().zip(tallies) {
            log.tally.clone_from(tally);
        }
        diagnose(&request, &logs, true).unwrap().to_string()
    }

    #[test]
    fn each_way_of_recording_nothing_has_its_own_explanation() {
        let kernels = [("gemm".to_owned(), 3), ("add".to_owned(), 40)].into();
        let launched = [Some(Tally {
            code_objects: 1,
            queues: 1,
            dispatches: 43,
            resumes: 0,
            kernels,
        })];
        let loaded = [Some(Tally {
            code_objects: 2,
            ..Tally::default()
        })];
        assert!(why("", &[]).contains("never loaded"));
        assert!(why("", &[None]).contains("exit handlers"));
        assert!(why("", &[Some(Tally::default())]).contains("launched no kernel"));
        let paused = [Some(Tally {
            dispatches: 2,
            ..Tally::default()
        })];
        assert!(why("", &paused).contains("inside the chosen regions"));
        assert!(why("", &loaded).contains("no queue"));
        assert!(
            why("conv", &launched)
                .ends_with("exclude-regex. The program launched:\n      40 x add\n       3 x gemm")
        );
        assert!(why("gemm", &launched).contains("--kernel-iteration-range"));
    }
}

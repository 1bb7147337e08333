//! Why a run left nothing.

use crate::journal::{Account, Severity, Tally};
use crate::request::Request;
use crate::selection::Selection;
use std::cmp::Reverse;
use std::path::PathBuf;

const LISTED_KERNELS: usize = 10;
const LONGEST_NAME: usize = 120;

/// A process's files, if it measured anything. Code objects and launches alone are no result.
pub(crate) fn results(account: &Account) -> Option<Vec<PathBuf>> {
    let files = account.prefix.as_ref()?.results();
    let is_measurement = |file: &PathBuf| {
        file.extension()
            .is_some_and(|extension| extension == "att" || extension == "csv")
    };
    files.iter().any(is_measurement).then_some(files)
}

/// `None` if there are results, or if the user has already been told why not.
pub(crate) fn explain(
    request: &Request,
    accounts: &[Account],
    program_succeeded: bool,
) -> Option<(Severity, String)> {
    let has_explained = |account: &Account| {
        account
            .notices
            .iter()
            .any(|(severity, _)| *severity > Severity::Warning)
    };
    if accounts
        .iter()
        .any(|account| has_explained(account) || results(account).is_some())
    {
        return None;
    }
    let tallies: Vec<_> = accounts
        .iter()
        .filter_map(|account| account.tally.as_ref())
        .collect();
    let total = |count: fn(&Tally) -> u64| tallies.iter().copied().map(count).sum::<u64>();
    let (severity, why) = if accounts.is_empty() && !program_succeeded {
        (
            Severity::Warning,
            "the program failed before it started the HSA runtime".into(),
        )
    } else if accounts.is_empty() {
        let why = "wavetap's library was never loaded. Either the program did not start the HSA runtime, or a launcher, \
                   container or `sudo` dropped its environment; then put `wavetap record` after the launcher";
        (Severity::Unavailable, why.into())
    } else if total(|tally| tally.dispatches) > 0 {
        (Severity::Failed, unmatched(request, &tallies))
    } else if tallies.len() < accounts.len() {
        let why = "the program ended without running its exit handlers, and no kernel that the filters select had finished";
        (Severity::Failed, why.into())
    } else if total(|tally| tally.code_objects) > 0 && total(|tally| tally.queues) == 0 {
        let why = "the program loaded GPU code, but made no queue that wavetap saw. It ran on a GPU that the request \
                   leaves out, or its runtime is newer than this wavetap and makes queues in another way";
        (Severity::Failed, why.into())
    } else {
        (Severity::Failed, "the program launched no kernel".into())
    };
    Some((severity, format!("nothing was recorded: {why}")))
}

fn unmatched(request: &Request, tallies: &[&Tally]) -> String {
    let selection = Selection::new(&request.job);
    let is_selected = |name: &str| {
        selection
            .as_ref()
            .is_ok_and(|selection| selection.matches(name))
    };
    // Ranks launch much the same, so the one that saw most speaks for all.
    let key = |tally: &&&Tally| {
        (
            tally.kernels.iter().any(|(name, _)| is_selected(name)),
            tally.dispatches,
        )
    };
    let mut kernels = tallies
        .iter()
        .max_by_key(key)
        .map(|tally| tally.kernels.clone())
        .unwrap_or_default();
    kernels.sort_by_key(|(name, launches)| Reverse((is_selected(name), *launches)));
    let mut text = match kernels.first() {
        Some((name, _)) if is_selected(name) => {
            "no launch is within --kernel-iteration-range, which counts each kernel's from 1"
                .to_owned()
        }
        _ => "no kernel matched --kernel-include-regex and --kernel-exclude-regex".to_owned(),
    };
    text += ". The program launched:";
    for (name, launches) in kernels.iter().take(LISTED_KERNELS) {
        text += &format!("\n{launches:>8} x {name:.LONGEST_NAME$}");
    }
    if kernels.len() > LISTED_KERNELS {
        text += "\n         and others";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_host::job::Job;

    fn why(include: &str, tallies: &[Option<Tally>]) -> String {
        let mut job = Job::default();
        job.kernel_include_regex = Some(include.into());
        let request = Request {
            job,
            ..Request::default()
        };
        let mut accounts = vec![Account::default(); tallies.len()];
        accounts
            .iter_mut()
            .zip(tallies)
            .for_each(|(account, tally)| account.tally = tally.clone());
        explain(&request, &accounts, true).unwrap().1
    }

    #[test]
    fn each_way_of_recording_nothing_has_its_own_explanation() {
        let kernels = [("gemm".to_owned(), 3), ("add".to_owned(), 40)].into();
        let launched = [Some(Tally {
            code_objects: 1,
            queues: 1,
            dispatches: 43,
            kernels,
        })];
        assert!(why("", &[]).contains("never loaded"));
        assert!(why("", &[None]).contains("exit handlers"));
        assert!(why("", &[Some(Tally::default())]).contains("launched no kernel"));
        assert!(
            why(
                "",
                &[Some(Tally {
                    code_objects: 2,
                    ..Tally::default()
                })]
            )
            .contains("no queue")
        );
        assert!(
            why("conv", &launched)
                .ends_with("exclude-regex. The program launched:\n      40 x add\n       3 x gemm")
        );
        assert!(why("gemm", &launched).contains("--kernel-iteration-range"));
    }
}

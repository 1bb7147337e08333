//! One round: the lead and its forks decode their shares, and the forks that were right are joined to the lead.

use super::plan::{Miss, Outcome, Plan};
use super::surveys::Surveys;
use super::{Divisible, Seam, Worker};
use crate::decode::DecodeError;
use rayon::prelude::*;
use std::ops::Range;
use wavetap_core::sqtt::Survey;

/// A fork that is yet to warm up.
struct Fork<'a, O> {
    worker: Worker<'a>,
    observer: O,
    share: Range<u64>,
}

/// A fork at the end of its share.
struct Finished<'a, O: Divisible> {
    worker: Worker<'a>,
    observer: O,
    first_seam: Seam,
    /// `None` if the trace ends in the share.
    last_seam: Option<Seam>,
    /// Those of each complete range.
    sums: Vec<O::Sums>,
}

/// Carries out `plan`. `None` if there can be no forks, and nothing was decoded.
///
/// `surveys` has the cells that the round before made for this one, and is left with those for the next.
pub(super) fn run<'a, O: Divisible>(
    plan: &Plan<'_>,
    lead: &mut Worker<'a>,
    observer: &mut O,
    surveys: &mut Surveys<'a>,
) -> Result<Option<Outcome>, DecodeError> {
    let opened = lead.feeder.opened;
    let Some(pool) = opened.options.pool() else {
        return Ok(None);
    };
    let ready = std::mem::replace(surveys, Surveys::new(opened, plan.next_skipped.clone()));
    let Some(forks) = make_forks(plan, lead, observer, ready) else {
        return Ok(None);
    };
    let surveys = &*surveys;
    let run_lead = || {
        lead.run(plan.lead_end, observer, O::add_range)?;
        let seam = lead.seam(observer);
        surveys.work_ahead();
        Ok(seam)
    };
    let run_fork = |fork: Fork<'a, O>| {
        let finished = fork.run();
        surveys.work_ahead();
        finished
    };
    let run_forks = || {
        let each = forks.into_par_iter().with_max_len(1);
        each.map(run_fork).collect::<Vec<_>>()
    };
    let (seam, forks) = pool.join(run_lead, run_forks);
    let mut seam = seam?;

    let mut outcome = Outcome::default();
    let mut forks = forks.into_iter();
    let mut was_joined = true;
    for (index, share) in plan.shares.iter().enumerate() {
        let Some(reached) = &seam else {
            break;
        };
        outcome.longest_life = outcome.longest_life.max(reached.longest_life);
        match check(forks.next().flatten(), reached) {
            Ok(fork) => {
                outcome.joined_forks += 1;
                outcome.joined_ranges += fork.ranges();
                seam = fork.join(lead, observer);
                was_joined = true;
            }
            Err(miss) => {
                outcome.miss = Some(miss);
                // Later forks lack the same code, but their waves may well be right.
                if miss == Miss::Code || !was_joined || index + 1 == plan.shares.len() {
                    break;
                }
                lead.run(share.end, observer, O::add_range)?;
                seam = lead.seam(observer);
                was_joined = false;
            }
        }
    }
    tracing::debug!(?plan.shares, plan.warm_up, ?outcome, "round");
    Ok(Some(outcome))
}

/// `fork`, if its share began in the state that the lead has `reached`.
fn check<'a, O: Divisible>(
    fork: Option<Finished<'a, O>>,
    reached: &Seam,
) -> Result<Finished<'a, O>, Miss> {
    match fork {
        Some(fork) if fork.first_seam.code != reached.code => Err(Miss::Code),
        Some(fork) if fork.first_seam.waves == reached.waves => Ok(fork),
        _ => Err(Miss::Waves),
    }
}

/// A fork for each share of `plan`, at the start of its warm-up, as far as the trace can be read.
fn make_forks<'a, O: Divisible>(
    plan: &Plan<'_>,
    lead: &Worker<'a>,
    observer: &O,
    surveys: Surveys<'_>,
) -> Option<Vec<Fork<'a, O>>> {
    // Asking first spares a survey that would be of no use.
    lead.feeder.fork(&Survey::default())?;
    let observers: Option<Vec<_>> = plan.shares.iter().map(|_| observer.fork()).collect();
    let observers = observers?;

    let mut skipped = Vec::new();
    let mut from = lead.feeder.used;
    for share in &plan.shares {
        let start = share.start - plan.warm_up;
        skipped.push(from..start);
        from = start;
    }
    let surveys = surveys.of_each(&skipped);

    let mut forks: Vec<Fork<'a, O>> = Vec::new();
    for ((share, skipped), observer) in plan.shares.iter().zip(surveys).zip(observers) {
        let before = forks.last().map_or(lead, |fork| &fork.worker);
        let Some(feeder) = skipped.and_then(|skipped| before.feeder.fork(&skipped)) else {
            break;
        };
        let worker = Worker {
            feeder,
            driver: lead.driver.fork(),
        };
        forks.push(Fork {
            worker,
            observer,
            share: share.clone(),
        });
    }
    Some(forks)
}

impl<'a, O: Divisible> Fork<'a, O> {
    /// Warms up, and decodes the share. An error is left for the lead to meet.
    fn run(self) -> Option<Finished<'a, O>> {
        let Self {
            mut worker,
            mut observer,
            share,
        } = self;
        worker.run(share.start, &mut observer, |_, _| {}).ok()?;
        let first_seam = worker.seam(&observer)?;
        worker.driver.end_warm_up();

        let mut sums = Vec::new();
        let keep = |_: &mut O, range| sums.push(range);
        worker.run(share.end, &mut observer, keep).ok()?;
        Some(Finished {
            first_seam,
            last_seam: worker.seam(&observer),
            sums,
            worker,
            observer,
        })
    }
}

impl<'a, O: Divisible> Finished<'a, O> {
    fn ranges(&self) -> u64 {
        self.sums.len() as u64 + u64::from(self.last_seam.is_none())
    }

    /// Leaves `lead` and its `observer` as if they had decoded the share, and returns their seam.
    fn join(self, lead: &mut Worker<'a>, observer: &mut O) -> Option<Seam> {
        for sums in self.sums {
            observer.add_range(sums);
        }
        observer.resume(self.observer);
        lead.driver.resume(self.worker.driver);
        lead.feeder.resume(self.worker.feeder);
        self.last_seam
    }
}

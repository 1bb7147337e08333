//! Decodes one trace on many threads, with the results of one.
//!
//! A trace is cut into **ranges** of a fixed length. Each range's sums are made apart and added in order, on any
//! number of threads, so that even their rounding is the same.
//!
//! The **lead** is the decoder that has come all the way from the start. While threads are free, it works in
//! [rounds](round). In a round it decodes the next few ranges, and each **fork** of it a later **share** of them:
//!
//! 1. A [survey](surveys), which is several times as fast as decoding, finds the clock and the registers at the
//!    start of each fork.
//! 2. A fork starts early. In that **warm-up** the waves that it does not know end, and it sees the others start.
//! 3. At the **seam** where its share begins, its whole state is compared with that of the decoder before it. If the
//!    two are equal, all that it found from there on is right, and the lead goes on from the end of its share.
//!    Otherwise the lead decodes that share itself.
//!
//! So a wrong guess in the survey or the [`plan`] costs only time. Seams differ where waves outlive the warm-up, where
//! code runs for the first time, and after some damage.

mod plan;
mod round;
mod surveys;

use super::driver::Driver;
use super::windows::Feeder;
use super::{DecodeError, Decoded, Detail, Observer, Options, decode};
use crate::capture::{Trace, TracedDispatch};
use plan::Planner;
use surveys::Surveys;
use wavetap_core::sqtt::Snapshot;

/// An observer that sums, and whose work can be divided among threads.
///
/// A fork gets code, pieces and horizons. Its records go to the first observer, in their order, but after the pieces
/// around them. [`has_enough`](Observer::has_enough) is not asked.
pub trait Divisible: Observer + Send + Sized {
    /// What the pieces of one range add up to.
    type Sums: Send;

    /// An observer for a later part of the trace, which knows the same code and no wave. `None` if this one must see
    /// the next ranges itself.
    fn fork(&self) -> Option<Self>;

    /// Ends a range, and takes its sums.
    fn end_range(&mut self) -> Self::Sums;

    /// Adds the sums of the next range to the results.
    fn add_range(&mut self, sums: Self::Sums);

    /// Adds to `out` all that bears on the sums of later ranges, just after the end of one. `live` has the live
    /// indices of the unfinished waves, in the order of their starts. The indices themselves differ from fork to fork.
    fn snapshot(&self, live: &[usize], out: &mut Snapshot);

    /// Goes on from where `fork` is, with its waves and the sums of its unfinished range.
    fn resume(&mut self, fork: Self);
}

/// Does what [`decode`] does for [pieces](Detail::PIECES), on all threads that are free.
pub fn decode_in_ranges<O: Divisible>(
    dispatch: &TracedDispatch,
    trace: &Trace,
    options: &Options,
    observer: &mut O,
) -> Result<Decoded, DecodeError> {
    // Which waves are those of one launch is known only from all records before them.
    if dispatch.only.is_some() {
        return decode(dispatch, trace, options, Detail::PIECES, observer);
    }
    let mut run = || run_lead(dispatch, trace, options, observer);
    // From outside the pool, each round would wait twice more for a thread to wake.
    let is_long = trace.size() > 2 * options.range_bytes();
    match is_long.then(|| options.pool()).flatten() {
        Some(pool) => pool.install(run),
        None => run(),
    }
}

fn run_lead<O: Divisible>(
    dispatch: &TracedDispatch,
    trace: &Trace,
    options: &Options,
    observer: &mut O,
) -> Result<Decoded, DecodeError> {
    let _span = tracing::debug_span!("decode", trace = trace.name).entered();
    let _busy = options.occupy();
    let feeder = Feeder::open(trace, options, Detail::PIECES)?;
    observer.begin(feeder.opened.info);
    let mut lead = Worker {
        driver: Driver::new(feeder.opened, dispatch),
        feeder,
    };
    let mut planner = Planner::new(options, trace);
    let mut surveys = Surveys::new(lead.feeder.opened, 0..0);
    let mut joined_ranges = 0;
    while !lead.feeder.has_ended {
        let outcome = match planner.plan(lead.feeder.position()) {
            Some(plan) => round::run(&plan, &mut lead, observer, &mut surveys)?,
            None => None,
        };
        if let Some(outcome) = outcome {
            joined_ranges += outcome.joined_ranges;
            planner.learn(&outcome);
            continue;
        }
        let end = lead.range_end();
        let mut sink = lead.driver.sink(observer);
        lead.feeder.run(end, &mut sink, |_| false)?;
        if !lead.feeder.has_ended {
            let sums = observer.end_range();
            observer.add_range(sums);
            planner.longest_life = lead.seam(observer).map(|seam| seam.longest_life);
        }
    }
    let rest = lead.feeder.decoder.finish(&mut lead.driver.sink(observer));
    Ok(Decoded {
        joined_ranges,
        ..lead.driver.finish(&lead.feeder, rest, dispatch, observer)
    })
}

/// The lead or a fork, without its observer.
struct Worker<'a> {
    feeder: Feeder<'a>,
    driver: Driver<'a>,
}

/// A worker and its observer at the end of a range.
struct Seam {
    /// What they have learnt of the code.
    code: Snapshot,
    /// The rest of their state.
    waves: Snapshot,
    /// The most bytes for which a wave was held since the seam before.
    longest_life: u64,
}

impl Worker<'_> {
    fn range_end(&self) -> u64 {
        let range = self.feeder.opened.options.range_bytes();
        (self.feeder.position() + 1).next_multiple_of(range)
    }

    /// Decodes the ranges before the byte `end` on this thread, and gives `take` the sums of each that is complete.
    fn run<O: Divisible>(
        &mut self,
        end: u64,
        observer: &mut O,
        mut take: impl FnMut(&mut O, O::Sums),
    ) -> Result<(), DecodeError> {
        while self.feeder.is_before(end) {
            let range_end = self.range_end();
            while self.feeder.is_before(range_end) {
                self.feeder.advance(&mut self.driver.sink(observer))?;
            }
            if !self.feeder.has_ended {
                let sums = observer.end_range();
                take(observer, sums);
            }
        }
        Ok(())
    }

    /// The state here, unless the trace has ended or its decoder has no forks.
    fn seam(&mut self, observer: &impl Divisible) -> Option<Seam> {
        if self.feeder.has_ended {
            return None;
        }
        let decoder = self.feeder.decoder.seam()?;
        self.driver.summary = self.driver.summary.followed_by(decoder.summary);
        let mut code = Snapshot::default();
        let mut waves = decoder.snapshot;
        let live = self.driver.snapshot(&mut code, &mut waves);
        observer.snapshot(&live, &mut waves);
        Some(Seam {
            code,
            waves,
            longest_life: decoder.longest_life,
        })
    }
}

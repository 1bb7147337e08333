//! What changed between two reports, and whether that is a regression.
//!
//! | Module | Job |
//! |---|---|
//! | [`subjects`] | Gathers each capture's times, traces and counters by kernel |
//! | [`namesakes`], [`pairing`] | Pair kernels, and their loops and waits |
//! | [`times`], [`noise`] | Choose the times to judge by, and estimate what a rerun would give |
//! | [`work`] | Says whether both sides did the same work |
//! | [`gate`] | Gives the outcomes |
//! | [`explain`], [`traces`], [`counters`], [`listing`], [`samples`] | Say what else moved. They never decide an outcome |
//!
//! Another kind of evidence is a field of [`Subject`], a module like [`counters`], and a list in [`Diff`] that
//! [`TimeDiff`] points into.
//!
//! Kernels pair by name, then by name without arguments; two captures of one name each always pair. Among kernels of
//! one name, unchanged ones pair first, then those with the same launch, then those with the same grid or workgroup,
//! then the rest. Where both captures have equally many that are alike, they pair in the order of their first launches.
//! A kernel's disturbed dispatches are compared, and marked, only if it has no clean one.
//!
//! Loops pair by their mix, depth, share of time and order, and waits by their order and what they wait for. The noise
//! of these details is the largest of:
//!
//! | Quantity | Noise |
//! |---|---|
//! | Cycles of an iteration | 2.5%; two standard errors over rounds of waves, or over iterations |
//! | A wait | 2.5% of the iteration; two standard errors |
//! | A counter | 1%; three standard errors over dispatches |

mod change;
mod counters;
mod explain;
mod gate;
mod listing;
mod model;
mod namesakes;
mod noise;
mod pairing;
mod samples;
mod subjects;
mod times;
mod traces;
mod work;

pub use change::{Change, Verdict};
pub use model::{
    AlignedRow, Basis, CounterDiff, Diff, Doubt, DoubtKind, Edit, FigureDiff, FigureUnit,
    KernelDiff, ListedInstruction, LoopDiff, LoopWork, MovedShare, NoiseSource, Outcome, Parts,
    SampleDiff, TimeDiff, TraceHealth, WaitDiff, WorkDiff, WorkUnit,
};

use super::Query;
use super::model::{Report, ratio};
use gate::Gate;
use pairing::Pair;
use std::collections::{BTreeMap, BTreeSet};
use subjects::{Subject, both};

/// The terms of a comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiffQuery {
    /// The percentage by which a kernel may slow down. With a limit, noise above it is a [`Doubt`].
    pub fail_above: Option<f64>,
    /// The number of traced kernels whose listings are aligned, from the first. The default is none.
    pub listings: usize,
}

impl DiffQuery {
    /// The query for each side's report.
    pub(super) fn for_report(&self) -> Query {
        Query {
            top: 256,
            dispatches: 64,
            always_lists: self.listings > 0,
            source_for: None,
            ..Query::default()
        }
    }
}

/// One capture of a comparison.
pub(super) struct Side {
    /// Its report, with every kernel.
    pub report: Report,
    pub has_unusable_files: bool,
}

/// The pairs that have both sides, and each side's other entries.
fn sort_out<'a, T>(pairs: Vec<Pair>, a: &'a [T], b: &'a [T]) -> (Vec<[&'a T; 2]>, [Vec<&'a T>; 2]) {
    let (mut both, mut alone) = (Vec::new(), [Vec::new(), Vec::new()]);
    for pair in pairs {
        match pair {
            (Some(i), Some(j)) => both.push([&a[i], &b[j]]),
            (i, j) => {
                alone[0].extend(i.map(|i| &a[i]));
                alone[1].extend(j.map(|j| &b[j]));
            }
        }
    }
    (both, alone)
}

/// A kernel's entry, with its outcome. `totals` are the times of the two captures.
fn time_diff(pair: [&Subject<'_>; 2], gate: &Gate, totals: [f64; 2]) -> TimeDiff {
    let times = times::best(pair);
    let code_changed = explain::code_changed(pair);
    let mut row = TimeDiff {
        names: pair.map(|subject| subject.name.map(str::to_owned)),
        variants: pair.map(|subject| subject.variant.map(str::to_owned)),
        outcome: Outcome::CannotTell,
        doubt: None,
        time: None,
        basis: None,
        noise_from: None,
        launches: [0; 2],
        percent: [0, 1].map(|side| Some(ratio(100.0 * pair[side].total?, totals[side]))),
        work: None,
        code_changed,
        limiters: pair.map(explain::limiter),
        figures: explain::figures(pair),
        traced: None,
        counted: None,
    };
    if let Some(times) = &times {
        row.time = Some(times.qualified(times.change));
        row.basis = Some(times.basis);
        row.noise_from = Some(times.noise_from);
        row.launches = times.launches;
        row.work = work::compare(pair, code_changed, &times.change);
        if let Some(work) = &mut row.work {
            work.cost = work.cost.map(|cost| times.qualified(cost));
        }
    }
    gate.judge(&mut row, pair, times.as_ref());
    row
}

/// The key that orders kernels: the program's own first, and among them the largest real change to the run's time.
fn place(row: &TimeDiff, subject: &Subject<'_>) -> impl Ord + use<> {
    let is_real = row.cost().is_some_and(|cost| cost.is_real());
    let change = row.time.and_then(|time| time.percent).unwrap_or(0.0).abs();
    let share = row.percent[0].unwrap_or(100.0);
    let weight = if is_real { change * share } else { share };
    let group = match row.outcome {
        _ if is_real => 0,
        Outcome::CannotTell => 1,
        _ => 2,
    };
    (
        subject.is_runtime(),
        group,
        std::cmp::Reverse((1000.0 * weight) as u64),
    )
}

impl Diff {
    pub(super) fn between(sides: &[Side; 2], query: &DiffQuery) -> Self {
        let reports = sides.each_ref().map(|side| &side.report);
        let subjects = subjects::of(reports);
        let totals = subjects
            .each_ref()
            .map(|all| all.iter().filter_map(|subject| subject.total).sum());
        let mut pairs = namesakes::rows(&subjects);
        if !subjects::share_evidence(reports) {
            pairs = pairs
                .into_iter()
                .flat_map(|(a, b)| [(a, None), (None, b)])
                .collect();
        }
        let (pairs, alone) = sort_out(pairs, &subjects[0], &subjects[1]);
        let gate = Gate {
            limit: query.fail_above,
            has_own_kernels: subjects[0].iter().any(|subject| !subject.is_runtime()),
            is_half_simulated: reports[0].simulated != reports[1].simulated,
        };
        let mut rows = Vec::from_iter(
            pairs
                .into_iter()
                .map(|pair| (time_diff(pair, &gate, totals), pair)),
        );
        rows.sort_by_cached_key(|(row, pair)| place(row, pair[0]));

        let mut diff = Self::empty(reports, query);
        diff.doubts = gate.unpaired(&alone, totals);
        [diff.only_before, diff.only_after] =
            alone.map(|all| all.iter().map(|it| it.label()).collect());
        for (row, pair) in rows {
            diff.doubts.extend(gate.deciding_doubt(&row, pair[0]));
            diff.add(row, pair, query);
        }
        for side in (0..2).filter(|side| sides[*side].has_unusable_files) {
            diff.doubts.push(gate::unusable_files(side));
        }
        diff.warnings = warnings(reports, &diff.counters);
        diff.sum_up();
        diff
    }

    fn empty(reports: [&Report; 2], query: &DiffQuery) -> Self {
        Self {
            version: 1,
            simulated: reports.iter().any(|report| report.simulated),
            warnings: Vec::new(),
            outcome: Outcome::CannotTell,
            fail_above: query.fail_above,
            summary: "Cannot tell: the captures have no kernel in common.".to_owned(),
            doubts: Vec::new(),
            code_changed: None,
            changed: false,
            worst_slowdown_percent: 0.0,
            total_nanoseconds: both(reports, |report| {
                let total = report.timing_total;
                total.nanoseconds.filter(|_| total.every_launch)
            }),
            timing: Vec::new(),
            kernels: Vec::new(),
            counters: Vec::new(),
            samples: samples::kernels(reports),
            only_before: Vec::new(),
            only_after: Vec::new(),
            omitted: BTreeMap::new(),
        }
    }

    /// Adds a kernel's entry, and one for each kind of evidence that both sides have of it.
    fn add(&mut self, mut row: TimeDiff, pair: [&Subject<'_>; 2], query: &DiffQuery) {
        if let Some(mut kernel) = traces::kernel(pair) {
            if self.kernels.len() < query.listings
                && let Some(dispatches) = both(pair, |subject| subject.dispatch)
            {
                let (rows, left_out) = listing::align(dispatches);
                kernel.listing = rows;
                if left_out > 0 {
                    *self.omitted.entry("listing").or_default() += left_out;
                }
            }
            row.traced = Some(self.kernels.len());
            self.kernels.push(kernel);
        }
        if let Some(counted) = both(pair, |subject| subject.counted) {
            let nanoseconds = times::counted(pair).map(|times| times.qualified(times.change));
            row.counted = Some(self.counters.len());
            self.counters.push(counters::kernel(counted, nanoseconds));
        }
        self.timing.push(row);
    }

    /// Whether the captures have no kernel in common.
    pub fn is_empty(&self) -> bool {
        self.timing.is_empty() && self.samples.is_empty()
    }

    fn sum_up(&mut self) {
        if self.is_empty() {
            return;
        }
        if self.timing.is_empty() {
            self.doubts.insert(0, gate::only_samples());
        }
        (self.outcome, self.summary) = gate::conclude(&self.timing, &self.doubts, self.fail_above);
        let changes = || {
            self.timing
                .iter()
                .flat_map(|row| [row.time, row.cost()])
                .flatten()
        };
        self.changed = changes().any(|change| change.is_real())
            || self.kernels.iter().any(KernelDiff::changed)
            || self.counters.iter().any(CounterDiff::changed);
        self.worst_slowdown_percent = changes()
            .filter_map(|change| change.real_rise())
            .fold(0.0, f64::max);
        self.code_changed = self.timing.iter().filter_map(|row| row.code_changed).max();
    }

    /// Keeps the first `top` entries of each list, and of waits the `top` that changed most. Verdicts stay.
    pub fn keep(&mut self, top: usize) {
        use super::fit::cut;
        let omitted = &mut self.omitted;
        cut("doubts", &mut self.doubts, top, omitted);
        cut("timing", &mut self.timing, top, omitted);
        cut("kernels", &mut self.kernels, top, omitted);
        cut("counters", &mut self.counters, top, omitted);
        cut("samples", &mut self.samples, top, omitted);
        for kernel in &mut self.samples {
            cut("causes", &mut kernel.causes, top, omitted);
            cut("source_lines", &mut kernel.source_lines, top, omitted);
        }
        cut("only_before", &mut self.only_before, top, omitted);
        cut("only_after", &mut self.only_after, top, omitted);
        for kernel in &mut self.kernels {
            cut("loops", &mut kernel.loops, top, omitted);
            kernel
                .unpaired_loops
                .iter_mut()
                .for_each(|loops| cut("unpaired_loops", loops, top, omitted));
            for waits in kernel
                .loops
                .iter_mut()
                .map(|found| &mut found.waits)
                .chain([&mut kernel.waits])
            {
                let mut placed: Vec<_> = waits.drain(..).enumerate().collect();
                placed.sort_by_key(|(_, wait)| {
                    std::cmp::Reverse((wait.cycles.after - wait.cycles.before).abs() as u64)
                });
                cut("waits", &mut placed, top, omitted);
                placed.sort_by_key(|(place, _)| *place);
                waits.extend(placed.into_iter().map(|(_, wait)| wait));
            }
        }
    }

    /// Keeps the `most` counters of each kernel that changed most.
    fn keep_counters(&mut self, most: usize) {
        use super::fit::cut;
        for kernel in &mut self.counters {
            let mut values = Vec::from_iter(std::mem::take(&mut kernel.values));
            values.sort_by(|a, b| b.1.importance().total_cmp(&a.1.importance()));
            cut("values", &mut values, most, &mut self.omitted);
            cut("unpaired", &mut kernel.unpaired, most, &mut self.omitted);
            kernel.values = values.into_iter().collect();
        }
    }

    /// Keeps as many entries, up to 10 a list, as let the indented JSON have at most `bytes`.
    pub fn fit(&mut self, bytes: usize) {
        /// More counters than anyone names by hand.
        const MAX_COUNTERS: usize = 40;
        self.keep(10);
        if super::fit::size(self) > bytes {
            self.keep_counters(MAX_COUNTERS);
        }
        for top in [10, 6, 4, 3, 2, 1] {
            self.keep(top);
            if super::fit::size(self) <= bytes {
                break;
            }
        }
    }
}

fn warnings(reports: [&Report; 2], counters: &[CounterDiff]) -> Vec<String> {
    let sides = ["before", "after"].into_iter().zip(reports);
    let mut warnings: Vec<_> = sides
        .flat_map(|(side, report)| {
            report
                .warnings
                .iter()
                .map(move |text| format!("{side}: {text}"))
        })
        .collect();
    let [a, b] = reports.map(|report| {
        let traced = report.kernels.iter();
        BTreeSet::from_iter(traced.filter_map(|kernel| kernel.shape.gpu.as_deref()))
    });
    if a.is_disjoint(&b)
        && let Some((a, b)) = a.first().zip(b.first())
    {
        warnings.push(format!(
            "the captures are from different GPUs, {a} and {b}, whose cycles differ in length"
        ));
    }
    if counters
        .iter()
        .any(|kernel| kernel.nanoseconds.is_some() && !kernel.unpaired.is_empty())
    {
        warnings.push(
            "the runs collected different counters, which can itself change their times".to_owned(),
        );
    }
    warnings
}

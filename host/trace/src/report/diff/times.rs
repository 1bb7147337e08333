//! The choice of the times by which a kernel is judged, and the flaws of those times.
//!
//! The first of these that both captures have is used:
//!
//! 1. Timestamps of three or more launches that were neither counted nor traced.
//! 2. Whole traces.
//! 3. Timestamps of fewer such launches.
//! 4. Cut or damaged traces.
//! 5. Timestamps of counted launches, or else of any.

use super::change::{Change, Verdict};
use super::model::{Basis, DoubtKind, NoiseSource};
use super::noise::{self, Fallback, Launches, REPEATED};
use super::subjects::{Subject, both};
use crate::report::model::{Disturbance, Durations, Engine, Kernel, KernelTiming, TracedLaunch};

/// The floor of a short kernel's single launch. A trace's is one miss in a cold cache, and timestamps also cover the
/// packets around the kernel.
const LEAST_CYCLES: f64 = 300.0;
const LEAST_TRACED_NANOSECONDS: f64 = 150.0;
const LEAST_STAMPED_NANOSECONDS: f64 = 2000.0;

/// The floor of HIP's own kernels, as a part of their time. A process's first, cold launch is often one of them.
const LEAST_RUNTIME_PART: f64 = 0.1;

/// A reason why one side's time may not be the kernel's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flaw {
    pub kind: DoubtKind,
    /// 0 for the first capture, 1 for the second.
    pub side: usize,
    is_too_short: bool,
    is_too_long: bool,
}

impl Flaw {
    fn too_short(kind: DoubtKind, side: usize) -> Self {
        Self {
            kind,
            side,
            is_too_short: true,
            is_too_long: false,
        }
    }

    fn too_long(kind: DoubtKind, side: usize) -> Self {
        Self {
            kind,
            side,
            is_too_short: false,
            is_too_long: true,
        }
    }

    /// Whether the kernel may have slowed down by more than the times show.
    pub(super) fn can_hide_rise(&self) -> bool {
        [self.is_too_long, self.is_too_short][self.side]
    }

    /// Whether it may have slowed down by less.
    pub(super) fn can_fake_rise(&self) -> bool {
        [self.is_too_short, self.is_too_long][self.side]
    }
}

/// A kernel's time in both captures.
#[derive(Clone, Debug)]
pub(super) struct Times {
    pub basis: Basis,
    pub launches: [u64; 2],
    /// The change as it was measured, whatever the flaws.
    pub change: Change,
    pub noise_from: NoiseSource,
    /// The percentage by which the mean rose, where that is within its own noise.
    pub mean_percent: Option<f64>,
    pub flaws: Vec<Flaw>,
}

impl Times {
    fn new(basis: Basis, launches: [Launches; 2], fallback: Fallback, flaws: Vec<Flaw>) -> Self {
        let (mut change, mut noise_from) = noise::compare(&launches, fallback);
        let mut mean_percent = None;
        if let Some(means) = noise::compare_means(&launches, fallback.least_part) {
            let beyond_median =
                change.percent.unwrap_or(0.0) + change.noise_percent().unwrap_or(0.0);
            if means.real_rise().is_some_and(|rise| rise > beyond_median) {
                change = means;
                noise_from = NoiseSource::Launches;
            } else {
                mean_percent = means.percent;
            }
        }
        Self {
            basis,
            launches: launches.map(|side| side.count),
            change,
            noise_from,
            mean_percent,
            flaws,
        }
    }

    /// `change`, which follows from these times, with no verdict that the flaws could overturn.
    pub(super) fn qualified(&self, mut change: Change) -> Change {
        let can_overturn = |flaw: &Flaw| match change.verdict {
            Verdict::Higher => flaw.can_fake_rise(),
            Verdict::Lower => flaw.can_hide_rise(),
            _ => true,
        };
        if self.flaws.iter().any(can_overturn) {
            change.verdict = Verdict::Unknown;
        }
        change
    }
}

/// The best times that both sides have.
pub(super) fn best(pair: [&Subject<'_>; 2]) -> Option<Times> {
    let undisturbed = both(pair, undisturbed).map(|launches| stamped(pair, launches, None));
    let traced = traced_nanoseconds(pair).or_else(|| cycles(pair));
    let is_repeated = |times: &Times| times.launches.iter().all(|count| *count >= REPEATED);
    let repeated = undisturbed.clone().filter(is_repeated);
    let whole = traced.clone().filter(|times| times.flaws.is_empty());
    repeated
        .or(whole)
        .or(undisturbed)
        .or(traced)
        .or_else(|| counted(pair))
        .or_else(|| any_timestamps(pair))
}

fn undisturbed(subject: &Subject<'_>) -> Option<Launches> {
    let row = subject.timed.filter(|row| row.undisturbed_launches > 0)?;
    timed(row)
}

fn timed(row: &KernelTiming) -> Option<Launches> {
    Launches::new(&row.nanoseconds?, &row.first_nanoseconds)
}

fn fallback(pair: [&Subject<'_>; 2], least: f64) -> Fallback {
    Fallback {
        least,
        least_part: if pair[0].is_runtime() {
            LEAST_RUNTIME_PART
        } else {
            0.0
        },
        engines: None,
    }
}

fn stamped(pair: [&Subject<'_>; 2], launches: [Launches; 2], flaw: Option<Flaw>) -> Times {
    let fallback = fallback(pair, LEAST_STAMPED_NANOSECONDS);
    Times::new(Basis::Timestamps, launches, fallback, Vec::from_iter(flaw))
}

/// The timestamps of the counted launches.
pub(super) fn counted(pair: [&Subject<'_>; 2]) -> Option<Times> {
    let rows = both(pair, |subject| subject.counted)?;
    let launches = both(pair, |subject| {
        let spread = subject.counted?.nanoseconds;
        // The table of times knows more, if it is of the same launches.
        let row = subject.timed.filter(|row| row.undisturbed_launches == 0);
        let same = row.and_then(timed).filter(|all| all.count == spread.count);
        let quartiles = None;
        same.or_else(|| Launches::new(&Durations { spread, quartiles }, &[]))
    })?;
    let flaw = disturbance(rows.map(|row| &row.disturbed[..]));
    Some(stamped(pair, launches, flaw))
}

fn any_timestamps(pair: [&Subject<'_>; 2]) -> Option<Times> {
    let launches = both(pair, |subject| timed(subject.timed?))?;
    let flaw = only_side(pair.map(|subject| undisturbed(subject).is_none()))
        .map(|side| Flaw::too_long(DoubtKind::Profiled, side));
    Some(stamped(pair, launches, flaw))
}

fn only_side(holds: [bool; 2]) -> Option<usize> {
    (holds[0] != holds[1]).then_some(usize::from(holds[1]))
}

/// Other work only lengthens a launch. Where it runs beside the kernel in both captures, like is compared with like.
fn disturbance(reasons: [&[Disturbance]; 2]) -> Option<Flaw> {
    let side = only_side(reasons.map(|reasons| !reasons.is_empty()))?;
    Some(Flaw::too_long(DoubtKind::Disturbed, side))
}

/// The cycles of the traced dispatches.
pub(super) fn cycles(pair: [&Subject<'_>; 2]) -> Option<Times> {
    traced(pair, Basis::Cycles, LEAST_CYCLES, |launch| {
        Some(launch.cycles as f64)
    })
}

/// Their times, if every one has readings of its clock.
fn traced_nanoseconds(pair: [&Subject<'_>; 2]) -> Option<Times> {
    traced(
        pair,
        Basis::TracedTime,
        LEAST_TRACED_NANOSECONDS,
        |launch| {
            let megahertz = launch.clock_mhz.filter(|mhz| *mhz > 0.0)?;
            Some(1000.0 * launch.cycles as f64 / megahertz)
        },
    )
}

fn traced(
    pair: [&Subject<'_>; 2],
    basis: Basis,
    least: f64,
    time: impl Fn(&TracedLaunch) -> Option<f64>,
) -> Option<Times> {
    let rows = both(pair, |subject| subject.traced)?;
    let launches = both(rows, |row| {
        // A small grid can miss the traced engines.
        let seen = row.launches.iter().filter(|launch| launch.cycles > 0);
        Launches::of_times(&seen.map(&time).collect::<Option<Vec<_>>>()?)
    })?;
    let mut fallback = fallback(pair, least);
    let mut flaws = Vec::from_iter(
        [0, 1]
            .into_iter()
            .filter_map(|side| damage(rows[side], side)),
    );
    flaws.extend(disturbance(rows.map(|row| &row.disturbed[..])));
    if let Some(engines) = both(pair, |subject| {
        Some(&subject.dispatch?.grid.as_ref()?.engines[..])
    }) {
        let busy = engines.map(|all| all.iter().filter(|engine| engine.cycles > 0).count());
        // Each engine meets its own cold caches.
        fallback.least /= (busy[0].min(busy[1]).max(1) as f64).sqrt();
        // Where a trace is cut says nothing about chance.
        fallback.engines = noise::of_engines(engines).filter(|_| flaws.is_empty());
        flaws.extend(fewer_engines(engines));
    }
    Some(Times::new(basis, launches, fallback, flaws))
}

fn damage(row: &Kernel, side: usize) -> Option<Flaw> {
    let any = |holds: fn(&TracedLaunch) -> bool| row.launches.iter().any(holds);
    // A file that ends inside a token counts as damaged too, though all that it has is right.
    if any(|launch| launch.is_damaged && !launch.is_cut_off) {
        return Some(Flaw {
            is_too_long: true,
            ..Flaw::too_short(DoubtKind::Damaged, side)
        });
    }
    if any(|launch| launch.is_cut_off) {
        return Some(Flaw::too_short(DoubtKind::CutOff, side));
    }
    any(|launch| launch.is_lossy).then(|| Flaw::too_short(DoubtKind::LostTokens, side))
}

/// A dispatch's time is that of its slowest engine, which a side with fewer traced engines may lack.
fn fewer_engines(engines: [&[Engine]; 2]) -> Option<Flaw> {
    /// Engines whose times are within this factor can stand for each other.
    const ALIKE: f64 = 1.025;
    let [before, after] = engines.map(<[Engine]>::len);
    let side = only_side([before < after, after < before])?;
    let times = || engines[1 - side].iter().map(|engine| engine.cycles);
    let are_alike = times().max()? as f64 <= ALIKE * times().min()? as f64;
    (!are_alike).then(|| Flaw::too_short(DoubtKind::FewerEngines, side))
}

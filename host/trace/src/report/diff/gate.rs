//! The outcome of each kernel and of the whole.
//!
//! A kernel is worse if it is slower by more than the limit and by more than its noise, and no flaw in its times could
//! have faked that. It passes if nothing could have hidden such a slowdown. Otherwise the comparison cannot tell.

use super::change::{Change, Verdict};
use super::model::{Basis, Doubt, DoubtKind, NoiseSource, Outcome, TimeDiff};
use super::subjects::{Subject, both};
use super::times::{Flaw, Times};
use crate::text::{number, percent, short_label};

const SIDES: [&str; 2] = ["first", "second"];

/// A kernel with less than this share of a run cannot hide much in its noise. Whole programs have many such kernels.
const MINOR_PERCENT: f64 = 1.0;

/// The rules by which kernels are judged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gate {
    pub limit: Option<f64>,
    /// Whether the program has kernels of its own, beside which a doubt about one of HIP's decides nothing.
    pub has_own_kernels: bool,
    pub is_half_simulated: bool,
}

/// The kind of a doubt, and its reason.
type Reason = (DoubtKind, String);

impl Gate {
    fn is_bystander(&self, subject: &Subject<'_>) -> bool {
        self.has_own_kernels && subject.is_runtime()
    }

    /// Gives `row` its outcome and its doubt.
    pub(super) fn judge(&self, row: &mut TimeDiff, pair: [&Subject<'_>; 2], times: Option<&Times>) {
        match self.outcome(row, pair, times) {
            Ok(outcome) => row.outcome = outcome,
            Err((kind, reason)) => {
                row.outcome = Outcome::CannotTell;
                row.doubt = Some(Doubt::new(kind, Some(row.label()), reason));
            }
        }
    }

    fn outcome(
        &self,
        row: &TimeDiff,
        pair: [&Subject<'_>; 2],
        times: Option<&Times>,
    ) -> Result<Outcome, Reason> {
        let times = self.comparable(pair, times)?;
        let limit = self.limit.unwrap_or(0.0);
        let cost = row.cost().unwrap_or(times.change);
        if cost.real_rise().is_some_and(|rise| rise > limit) {
            return Ok(Outcome::Worse);
        }
        // A rise that a flaw could have faked may as well be true.
        let rise = cost.percent.unwrap_or(0.0);
        let seems_worse = rise > limit && cost.after - cost.before > cost.noise;
        let matters = |flaw: &&Flaw| flaw.can_hide_rise() || seems_worse && flaw.can_fake_rise();
        if let Some(flaw) = times.flaws.iter().find(matters) {
            return Err((flaw.kind, flaw_reason(flaw)));
        }
        if let Some(work) = row.work.filter(|work| work.differs) {
            let reason = format!(
                "the work differs, with {} times the {}",
                number(work.ratio),
                work.unit
            );
            return Err((DoubtKind::WorkDiffers, reason));
        }
        if pair[0].name != pair[1].name && row.work.is_none() {
            let reason = "the two kernels have different names, and their work is not known";
            return Err((DoubtKind::OtherKernel, reason.to_owned()));
        }
        if self.limit.is_some() {
            check_noise(&cost, times, limit)?;
        }
        Ok(match cost.verdict {
            Verdict::Lower => Outcome::Better,
            _ => Outcome::Same,
        })
    }

    /// The times, if they are of real kernels and in one unit.
    fn comparable<'t>(
        &self,
        pair: [&Subject<'_>; 2],
        times: Option<&'t Times>,
    ) -> Result<&'t Times, Reason> {
        let rests_on_traces = times.is_none_or(|times| times.basis != Basis::Timestamps);
        if rests_on_traces && let Some(side) = pair.into_iter().position(is_empty) {
            let reason = format!("the {} capture's trace shows nothing of it", SIDES[side]);
            return Err((DoubtKind::Empty, reason));
        }
        let Some(times) = times else {
            let reason = "the captures do not both have its time";
            return Err((DoubtKind::NoTime, reason.to_owned()));
        };
        if self.is_half_simulated {
            return Err((
                DoubtKind::OtherGpu,
                "only one capture is simulated".to_owned(),
            ));
        }
        if times.basis == Basis::Cycles
            && let Some([before, after]) = both(pair, |subject| subject.shape.gpu.as_ref())
            && before != after
        {
            let reason = "the GPUs differ, and the traces have no readings of their clocks";
            return Err((DoubtKind::OtherGpu, reason.to_owned()));
        }
        if let Some(gated) = both(pair, |subject| Some(subject.counted?.answer.was_gated()))
            && gated[0] != gated[1]
        {
            let side = SIDES[usize::from(gated[1])];
            let reason = format!("the GPU's clocks were gated only in the {side} capture");
            return Err((DoubtKind::OtherClocks, reason));
        }
        Ok(times)
    }

    /// The doubt of `row`, if it puts the whole comparison in doubt.
    pub(super) fn deciding_doubt(&self, row: &TimeDiff, subject: &Subject<'_>) -> Option<Doubt> {
        let doubt = row.doubt.as_ref().filter(|_| !self.is_bystander(subject))?;
        let is_minor = row
            .percent
            .iter()
            .all(|share| share.is_some_and(|share| share < MINOR_PERCENT));
        let is_chance = matches!(doubt.kind, DoubtKind::Noise | DoubtKind::SlowLaunches);
        (!(is_minor && is_chance)).then(|| doubt.clone())
    }

    /// The doubts from kernels that have no partner. `totals` are the times of the two captures.
    pub(super) fn unpaired(&self, alone: &[Vec<&Subject<'_>>; 2], totals: [f64; 2]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for subject in alone[0]
            .iter()
            .filter(|subject| !self.is_bystander(subject))
        {
            let reason = "the second capture lacks it".to_owned();
            doubts.push(Doubt::new(
                DoubtKind::Missing,
                Some(subject.label()),
                reason,
            ));
        }
        // Work that moved into a new kernel leaves the old one faster.
        let allowed = totals[0] * self.limit.unwrap_or(MINOR_PERCENT) / 100.0;
        let added: f64 = alone[1].iter().filter_map(|subject| subject.total).sum();
        if added > allowed && totals[1] - totals[0] > allowed {
            let reason = format!(
                "only the second capture has it, and new kernels take {} of that capture's time",
                percent(100.0 * added / totals[1])
            );
            let costliest = alone[1]
                .iter()
                .max_by_key(|subject| subject.total.map(|total| total as u64));
            doubts.push(Doubt::new(
                DoubtKind::Added,
                costliest.map(|it| it.label()),
                reason,
            ));
        }
        doubts
    }
}

/// The doubt from captures that have nothing in common but PC samples.
pub(super) fn only_samples() -> Doubt {
    let reason = "PC samples say where time goes, not how much there is";
    Doubt::new(DoubtKind::NoTime, None, reason.to_owned())
}

/// The doubt from a capture some of whose files could not be read.
pub(super) fn unusable_files(side: usize) -> Doubt {
    let reason = format!("a file of the {} capture could not be read", SIDES[side]);
    Doubt::new(DoubtKind::Damaged, None, reason)
}

/// Whether its traces have no wave at all, or have neither a name nor a traced instruction.
fn is_empty(subject: &Subject<'_>) -> bool {
    subject
        .traced
        .is_some_and(|row| row.cycles.max == 0.0 || row.name.is_none() && row.time.cycles == 0)
}

fn flaw_reason(flaw: &Flaw) -> String {
    let side = SIDES[flaw.side];
    match flaw.kind {
        DoubtKind::CutOff => {
            format!("the {side} capture's trace is cut off, so its time is only a lower bound")
        }
        DoubtKind::LostTokens => {
            format!("the {side} capture's trace lost tokens, and may lack its last waves")
        }
        DoubtKind::FewerEngines => {
            format!("the {side} capture has fewer engines, and may lack the slowest")
        }
        DoubtKind::Disturbed => format!("other work may have run beside it in the {side} capture"),
        DoubtKind::Profiled => {
            format!("the {side} capture timed it only while counting or tracing it")
        }
        _ => format!("the {side} capture's trace is damaged"),
    }
}

fn check_noise(cost: &Change, times: &Times, limit: f64) -> Result<(), Reason> {
    let noise = cost.noise_percent().unwrap_or(0.0);
    // A kernel that got much faster is within the limit even at the far end of its noise.
    if noise > limit && cost.percent.unwrap_or(0.0) + noise > limit {
        let source = match times.noise_from {
            NoiseSource::Launches => "its launches vary",
            NoiseSource::Engines => "its engines vary",
            NoiseSource::Floor => "reruns vary",
        };
        let reason = format!(
            "{source} by more than the limit: the noise is ±{}",
            percent(noise)
        );
        return Err((DoubtKind::Noise, reason));
    }
    let usual = cost.percent.unwrap_or(0.0);
    match times.mean_percent {
        Some(rise) if rise > limit && rise > usual + noise => {
            let reason = format!(
                "a few slow launches raise its mean time by {}",
                percent(rise)
            );
            Err((DoubtKind::SlowLaunches, reason))
        }
        _ => Ok(()),
    }
}

/// The outcome of the whole, and its sentence. `rows` have the largest change first.
pub(super) fn conclude(
    rows: &[TimeDiff],
    doubts: &[Doubt],
    limit: Option<f64>,
) -> (Outcome, String) {
    let with = |outcome| rows.iter().filter(move |row| row.outcome == outcome);
    let others = |count: usize| match count {
        ..=1 => String::new(),
        _ => format!(" (and {} more)", count - 1),
    };
    if let Some(row) = with(Outcome::Worse).next() {
        let above = limit.map_or(String::new(), |limit| {
            format!(", above the limit of {limit}%")
        });
        let more = others(with(Outcome::Worse).count());
        return (
            Outcome::Worse,
            format!("Worse: {}{above}{more}.", phrase(row)),
        );
    }
    if let Some(doubt) = doubts.first() {
        let about = doubt
            .kernel
            .as_ref()
            .map_or(String::new(), |name| format!(" for {}", short_label(name)));
        let text = format!(
            "Cannot tell{about}: {}{}.",
            doubt.reason,
            others(doubts.len())
        );
        return (Outcome::CannotTell, text);
    }
    let is_slower = |row: &&TimeDiff| {
        row.cost()
            .is_some_and(|cost| cost.verdict == Verdict::Higher)
    };
    if let Some(row) = with(Outcome::Same).find(is_slower) {
        return (Outcome::Same, format!("Within the limit: {}.", phrase(row)));
    }
    match with(Outcome::Better).next() {
        Some(row) => {
            let more = others(with(Outcome::Better).count());
            (Outcome::Better, format!("Better: {}{more}.", phrase(row)))
        }
        None => (Outcome::Same, "No change in time beyond noise.".to_owned()),
    }
}

/// The change of a kernel whose time changed, as in "gemm takes 20.0% more time".
fn phrase(row: &TimeDiff) -> String {
    let change = row.cost().and_then(|cost| cost.percent).unwrap_or(0.0);
    let direction = if change > 0.0 { "more" } else { "less" };
    let for_work = match row.work {
        Some(work) if work.differs => " for the same work",
        _ => "",
    };
    let name = short_label(&row.label());
    format!(
        "{name} takes {} {direction} time{for_work}",
        percent(change.abs())
    )
}

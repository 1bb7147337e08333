//! Findings about the time in which the SIMDs work.

use super::draft::{Draft, Size, rounded};
use crate::report::model::{Kind, Limiter, Pipe, totals};
use crate::report::traces::opcodes::{Purpose, purpose};
use crate::report::traces::view::View;
use crate::report::traces::whole::Whole;

/// The share of some vector instructions' time from which they are the kernel's own arithmetic.
const USEFUL_SHARE: f64 = 0.6;

pub(super) fn all(whole: &Whole<'_>) -> Vec<Draft> {
    let view = whole.view;
    let has_matrix = |number: &usize| {
        let mut members = view.flow.loops[*number].members.iter();
        members.any(|line| view.line(*line).instruction.is_matrix())
    };
    let matrix_loop = view.hottest_loops().into_iter().find(has_matrix);
    let elsewhere = |pipe| {
        let is_outside = |line: &u32| matrix_loop.is_none_or(|it| !view.flow.holds(it, *line));
        Instructions::of(view, pipe, view.placed().filter(is_outside))
    };
    let place =
        matrix_loop.map(|number| format!(" outside loop {}", view.back_edge(number).address));
    let place = place.unwrap_or_default();
    let mut drafts = Vec::from_iter(matrix_work(whole));
    drafts.extend(matrix_loop.and_then(|number| matrix_overhead(view, number)));
    drafts.extend(vector_work(&elsewhere(Pipe::Vector), &place));
    drafts.extend(scalar_work(&elsewhere(Pipe::Scalar), &place));
    drafts
}

/// Some instructions of one pipe.
struct Instructions<'a> {
    view: &'a View<'a>,
    lines: Vec<u32>,
}

impl<'a> Instructions<'a> {
    fn of(view: &'a View<'a>, pipe: Pipe, lines: impl Iterator<Item = u32>) -> Self {
        let is_own = |line: &u32| {
            let line = view.line(*line);
            line.sums.executing[pipe as usize] > 0 && !line.instruction.is_matrix()
        };
        Self {
            view,
            lines: lines.filter(is_own).collect(),
        }
    }

    fn name(&self, line: u32) -> &'a str {
        self.view.line(line).instruction.mnemonic()
    }

    fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let lines = self.lines.iter().copied();
        Self {
            view: self.view,
            lines: lines.filter(|line| wanted(self.name(*line))).collect(),
        }
    }

    fn busy_percent(&self) -> f64 {
        let cycles = self.view.share(self.lines.iter().copied()).busy_cycles();
        self.view.time.percent(cycles)
    }

    /// The time that would go without them. Other waves' waits overlap them, so no wave gains more than its own share.
    fn gain_percent(&self) -> f64 {
        let of_waves = self.view.wave_percent(self.lines.iter().copied());
        self.busy_percent().min(of_waves)
    }

    fn runs(&self) -> f64 {
        let runs = self
            .lines
            .iter()
            .map(|line| self.view.line(*line).sums.hits);
        runs.sum::<u64>() as f64
    }

    fn runs_per_wave(&self) -> String {
        rounded(self.runs() / self.view.analysis.wave_cycles.count.max(1) as f64)
    }

    /// The value of `key` whose instructions work longest.
    fn costliest<K: Ord>(&self, key: impl Fn(&'a str) -> K) -> Option<K> {
        let cycles = |line: u32| self.view.line(line).sums.executing.iter().sum();
        let by_key = totals(
            self.lines
                .iter()
                .map(|line| (key(self.name(*line)), cycles(*line))),
        );
        let (key, _) = by_key.into_iter().max_by_key(|(_, cycles)| *cycles)?;
        Some(key)
    }

    fn useful(&self) -> Self {
        self.only(|name| purpose(name) == Purpose::Arithmetic)
    }

    fn overhead(&self) -> Self {
        self.only(|name| purpose(name) != Purpose::Arithmetic)
    }

    fn is_mostly_useful(&self) -> bool {
        self.useful().busy_percent() >= USEFUL_SHARE * self.busy_percent()
    }
}

/// The words for instructions of a purpose, and the way to have fewer.
fn remedy(purpose: Purpose) -> (&'static str, &'static str) {
    match purpose {
        Purpose::Conversion => (
            "conversions",
            "Convert each value once, and two at a time where the GPU can",
        ),
        Purpose::Move => (
            "moves",
            "Look for values that are copied between registers or lanes, or set again and again",
        ),
        Purpose::Selection => (
            "comparisons and selections",
            "Take bounds checks and masks out of the common path; a search or a sort needs a cheaper method",
        ),
        Purpose::Integer | Purpose::Arithmetic => (
            "integer and bit operations",
            "Where these compute addresses, hoist them or use constant offsets",
        ),
    }
}

fn matrix_work(whole: &Whole<'_>) -> Option<Draft> {
    let view = whole.view;
    let percent = whole.traced_use.get(&Limiter::Matrix)?;
    let busiest = view
        .of_kind(Kind::Matrix)
        .max_by_key(|line| view.line(*line).sums.executing)?;
    let site = view.site(busiest);
    Some(Draft {
        kind: "matrix_work",
        limiter: Limiter::Matrix,
        title: "The matrix unit does the work",
        evidence: format!(
            "It is busy {percent:.0}% of the time, with {}.",
            site.mnemonic()
        ),
        advice: "Only narrower types or fewer products shorten that part".to_owned(),
        address: Some(site.in_loop.unwrap_or(site.address)),
        ..Draft::default()
    })
}

fn matrix_overhead(view: &View<'_>, number: usize) -> Option<Draft> {
    let found = view.loop_of(number);
    let members = || view.flow.loops[number].members.iter().copied();
    let vector = Instructions::of(view, Pipe::Vector, members());
    let scalar = Instructions::of(view, Pipe::Scalar, members());
    let count = |kind| rounded(found.mix.get(&kind).copied().unwrap_or(0.0));
    let mut draft = Draft {
        kind: "matrix_overhead",
        limiter: Limiter::VectorAlu,
        is_work: true,
        percent: vector.gain_percent() + scalar.gain_percent(),
        title: "Other arithmetic runs while the matrix unit idles",
        evidence: format!(
            "An iteration of loop {} has {} matrix, {} vector and {} scalar instructions.",
            found.back_edge,
            count(Kind::Matrix),
            count(Kind::Vector),
            count(Kind::Scalar)
        ),
        alternative: Some((Size::Larger, "use larger tiles")),
        address: Some(found.back_edge),
        ..Draft::default()
    };
    let advice = if scalar.busy_percent() > vector.busy_percent() {
        draft.limiter = Limiter::Scalar;
        "Hoist the scalar ones out of the loop"
    } else if vector.useful().busy_percent() >= vector.overhead().busy_percent() {
        // A softmax or a scaling cannot be hoisted, and larger tiles have more of it.
        draft.alternative = None;
        // No more of it can hide behind matrix instructions than those last.
        let matrix = view.time.percent(found.time.busy_in(Pipe::Matrix));
        draft.remaining_percent = (vector.useful().gain_percent() - matrix).max(0.0);
        "Most is floating-point work: overlap it with another tile's matrix instructions"
    } else {
        match vector.overhead().costliest(purpose)? {
            Purpose::Integer => {
                "Hoist address arithmetic, or interleave it with the matrix instructions"
            }
            Purpose::Conversion => "Many convert: do that once, or beside the matrix instructions",
            _ => {
                "Many only move or select values: remove those, or interleave them with the matrix instructions"
            }
        }
    };
    draft.advice = advice.to_owned();
    Some(draft)
}

fn vector_work(all: &Instructions<'_>, place: &str) -> Option<Draft> {
    let mut draft = Draft {
        kind: "vector_work",
        limiter: Limiter::VectorAlu,
        is_work: true,
        ..Draft::default()
    };
    let overhead = all.overhead();
    if !all.is_mostly_useful() {
        let costliest = overhead.costliest(purpose)?;
        let (words, advice) = remedy(costliest);
        let own = overhead.only(|name| purpose(name) == costliest);
        draft.percent = overhead.gain_percent();
        draft.title = "Vector instructions keep the SIMDs busy";
        draft.evidence = format!(
            "A wave runs {}{place}, and {} are {words}, led by {}.",
            all.runs_per_wave(),
            own.runs_per_wave(),
            own.costliest(|name| name)?
        );
        draft.advice = advice.to_owned();
        return Some(draft);
    }
    let useful = all.useful();
    let name = useful.costliest(|name| name)?;
    let is_double = |name: &str| name.starts_with("v_dual_") || name.starts_with("v_pk_");
    let single = useful.only(|name| !is_double(name));
    // Two at a time, the single ones would take half as long.
    draft.percent = single.gain_percent() / 2.0 + overhead.gain_percent();
    draft.title = "Vector arithmetic, the useful work, keeps the SIMDs busy";
    let in_code = |instructions: &Instructions<'_>| instructions.lines.len();
    let doubles = useful.only(is_double);
    let kind_of_double = match all.only(|name| name.starts_with("v_dual_")).lines.len() {
        0 => "packed",
        _ => "dual",
    };
    draft.evidence = format!(
        "Of its instructions{place}, led by {name}, {} are single and {} {kind_of_double}.",
        in_code(&single),
        in_code(&doubles)
    );
    let advice = if single.runs() > doubles.runs() {
        "Packed, dual-issue or matrix instructions, where the GPU has them, do the same in fewer cycles"
    } else {
        "Only less arithmetic, narrower types or matrix instructions shorten it"
    };
    draft.advice = advice.to_owned();
    Some(draft)
}

fn scalar_work(all: &Instructions<'_>, place: &str) -> Option<Draft> {
    Some(Draft {
        kind: "scalar_work",
        limiter: Limiter::Scalar,
        is_work: true,
        percent: all.gain_percent(),
        title: "Scalar instructions run with no vector work beside them",
        evidence: format!(
            "A wave runs {} of them{place}, led by {}.",
            all.runs_per_wave(),
            all.costliest(|name| name)?
        ),
        advice: "Simplify indexing and control flow".to_owned(),
        alternative: Some((Size::Larger, "give each wave more elements")),
        ..Draft::default()
    })
}

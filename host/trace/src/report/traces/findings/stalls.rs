//! Findings about the other things that hold waves up: the LDS, scalar loads, barriers and late instructions.

use super::draft::{Draft, Size, count_of, more_waves, rounded};
use super::pool::Pool;
use crate::report::model::{Cause, Kind, Limiter, Phase, Pipe};
use crate::report::traces::opcodes::{is_shuffle, lane_bytes};
use crate::report::traces::pass::Reason;
use crate::report::traces::phases;
use crate::report::traces::view::View;
use crate::report::traces::whole::Whole;

/// No operand or hazard delays an instruction for this long. Fetching it from memory does.
const MISS_CYCLES: f64 = 200.0;
/// A first trip met a cold cache if it took this many times as long as the later ones.
const COLD_FACTOR: f64 = 8.0;

pub(super) fn lds_latency(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::of(Cause::Lds)])?;
    let (site, access, evidence) = pool.waited_for(claim.worst)?;
    let access = &whole.view.line(access).instruction;
    let advice = if is_shuffle(access.mnemonic()) {
        "Pass values between lanes with DPP or permlane instructions, which do not go through the LDS"
    } else if access.is_store() {
        "Put other work between the write and the wait, and check for bank conflicts"
    } else {
        "Read the LDS earlier, with other work before the wait"
    };
    Some(Draft {
        kind: "lds_latency",
        limiter: Limiter::Lds,
        percent: claim.percent,
        title: "Waves wait for the LDS",
        evidence,
        advice: advice.to_owned(),
        alternative: more_waves(whole),
        address: Some(site.address),
        ..Draft::default()
    })
}

pub(super) fn lds_pipe(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::stall(Pipe::Lds)])?;
    let (site, evidence) = pool.held_up(claim, "stalls for");
    let advice = match lane_bytes(pool.view.line(claim.worst).instruction.mnemonic()) {
        Some(0) => "Pass values between lanes with DPP or permlane instructions",
        Some(..=4) => "Use fewer, wider accesses, and check for bank conflicts",
        _ => "Spread the accesses among other work, and check for bank conflicts",
    };
    Some(Draft {
        kind: "lds_pipe",
        limiter: Limiter::Lds,
        percent: claim.percent,
        title: "The LDS pipe backs up",
        evidence,
        advice: advice.to_owned(),
        address: Some(site.address),
        ..Draft::default()
    })
}

pub(super) fn scalar_latency(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let view = whole.view;
    let reason = Reason::of(Cause::ScalarMemory);
    let claim = pool.take(&[reason])?;
    let (site, _, evidence) = pool.waited_for(claim.worst)?;
    let is_long = |line: &u32| {
        view.line(*line).sums.exposed()[reason.index()] > 0.0
            && pool.mean_delay(*line) >= MISS_CYCLES
    };
    let is_only_wait = view
        .of_kind(Kind::Wait)
        .filter(is_long)
        .all(|line| line == claim.worst);
    let mut limiter = Limiter::Scalar;
    let advice = if site.in_loop.is_some() {
        "Load them an iteration ahead, or before the loop"
    } else if is_only_wait {
        limiter = Limiter::WaveLaunch;
        "A wave pays this once, for its arguments: preload them if the GPU can, or fuse short kernels"
    } else {
        "Load arguments and constants early and together"
    };
    Some(Draft {
        kind: "scalar_latency",
        limiter,
        percent: claim.percent,
        title: "Waves wait for scalar loads",
        evidence,
        advice: advice.to_owned(),
        address: Some(site.address),
        ..Draft::default()
    })
}

/// The words for a phase, by the work that marks it.
fn section(phase: &Phase) -> &'static str {
    let marks = [
        (Kind::Matrix, "matrix section"),
        (Kind::VectorMemory, "memory section"),
        (Kind::Lds, "LDS section"),
    ];
    let mark = marks.iter().find(|(kind, _)| phase.mix.contains_key(kind));
    mark.map_or("section", |(_, words)| words)
}

/// The evidence for groups of waves that meet at different barriers, if those at `worst` do.
fn turns(pool: &Pool<'_>, worst: u32) -> Option<String> {
    let view = pool.view;
    view.partner(worst)?;
    // The longest wait shows best which of two sections is too long.
    let staggered = view
        .of_kind(Kind::Barrier)
        .filter(|line| view.partner(*line).is_some());
    let most_runs = staggered
        .clone()
        .map(|line| view.line(line).sums.hits)
        .max()?;
    let is_hot = |line: &u32| 2 * view.line(*line).sums.hits > most_runs;
    let line = staggered
        .filter(is_hot)
        .max_by(|a, b| pool.mean_delay(*a).total_cmp(&pool.mean_delay(*b)))?;
    let runs = phases::runs(view, &[view.partner(line)?]);
    let other = phases::describe(view, runs.first()?);
    Some(format!(
        "One waits {} at {} while the other is in its {}, {} to {}.",
        count_of(pool.mean_delay(line), "cycle"),
        view.line(line).at.address,
        section(&other),
        other.from,
        other.to
    ))
}

pub(super) fn barrier(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::of(Cause::Barrier)])?;
    let barrier = pool.view.barrier(claim.worst);
    let mut draft = Draft {
        kind: "barrier",
        limiter: Limiter::Synchronisation,
        percent: claim.percent,
        title: "Waves wait at barriers",
        address: Some(barrier.cost.site.address),
        ..Draft::default()
    };
    if let Some(evidence) = turns(pool, claim.worst) {
        draft.title = "Groups of waves take turns, a barrier apart";
        draft.evidence = evidence;
        draft.advice = "That is on purpose: shorten the longer section".to_owned();
        return Some(draft);
    }
    (_, draft.evidence) = pool.held_up(claim, "takes");
    let skew = barrier.skew_cycles.mean;
    let mut advice = "Use fewer barriers, or do more work between them";
    if skew >= barrier.cycles.mean / 2.0 && skew > 0.0 {
        draft.evidence += &format!(" Waves arrive {} apart.", count_of(skew, "cycle"));
        if has_uneven_paths(pool.view) {
            advice = "Even out their work, or use fewer barriers";
        }
    }
    draft.advice = advice.to_owned();
    Some(draft)
}

/// Whether some branch, other than a loop's, sends waves different ways.
fn has_uneven_paths(view: &View<'_>) -> bool {
    view.of_kind(Kind::Branch).any(|line| {
        let at = view.line(line).at.address;
        let is_forward = view.line(line).instruction.branch_target(at) > Some(at);
        is_forward && view.extra(line).successors.0.len() > 1
    })
}

pub(super) fn alu_stall(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Pipe::Matrix, Pipe::Vector, Pipe::Scalar].map(Reason::stall))?;
    let (site, evidence) = pool.held_up(claim, "stalls for");
    Some(Draft {
        kind: "alu_stall",
        limiter: Limiter::InstructionLatency,
        percent: claim.percent,
        title: "Arithmetic is ready and cannot issue",
        evidence,
        advice: "Look just before it for bursts of memory or LDS accesses, or for slow arithmetic"
            .to_owned(),
        address: Some(site.address),
        ..Draft::default()
    })
}

/// The share of the delay at `line` that is a miss in the instruction cache on each wave's first trip.
fn cold_share(view: &View<'_>, line: u32) -> f64 {
    let instruction = &view.line(line).instruction;
    let sums = &view.line(line).sums;
    let late =
        [Cause::Dependency, Cause::Fetch].map(|cause| sums.exposed()[Reason::of(cause).index()]);
    let is_mostly_late = 2.0 * late.iter().sum::<f64>() > sums.exposed().iter().sum::<f64>();
    let first = sums.delays.first.mean();
    let later = sums.delays.later.mean();
    let is_pause = instruction.mnemonic() == "s_nop";
    if !is_mostly_late || is_pause || first < MISS_CYCLES || first < COLD_FACTOR * later {
        return 0.0;
    }
    (1.0 - later * sums.hits as f64 / sums.waited.max(1) as f64).max(0.0)
}

pub(super) fn cold_code(pool: &mut Pool<'_>) -> Option<Draft> {
    let view = pool.view;
    let reasons = [Cause::Dependency, Cause::Fetch].map(Reason::of);
    let claim = pool.take_share(&reasons, |line| cold_share(view, line))?;
    // A miss inside a loop is the one that a mean would pass off as a slow instruction, so it is named too.
    let in_loop = view
        .placed()
        .filter(|line| view.flow.innermost[*line as usize].is_some());
    let in_loop = in_loop
        .filter(|line| {
            pool.own_percent(*line) >= claim.percent / 4.0 && cold_share(view, *line) > 0.0
        })
        .max_by(|a, b| pool.own_percent(*a).total_cmp(&pool.own_percent(*b)));
    let line = in_loop.unwrap_or(claim.worst);
    let site = view.site(line);
    let delays = &view.line(line).sums.delays;
    let mut evidence = format!(
        "{} ({:.1}%) is {} late the first time that a wave comes to it",
        site.brief(),
        pool.own_percent(line),
        count_of(delays.first.mean(), "cycle")
    );
    if let Some(later) = delays.later.distribution() {
        evidence += &format!("; after that the median is {}", rounded(later.median));
    }
    Some(Draft {
        kind: "cold_code",
        limiter: match view.extra(line).starts {
            0 => Limiter::InstructionLatency,
            _ => Limiter::WaveLaunch,
        },
        percent: claim.percent,
        title: "Waves miss the instruction cache on their first trip",
        evidence: evidence + ".",
        advice: "That fades in a longer dispatch, so batch or fuse short ones".to_owned(),
        address: Some(site.address),
        ..Draft::default()
    })
}

pub(super) fn dependency(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::of(Cause::Dependency)])?;
    let (site, evidence) = pool.held_up(claim, "is late by");
    let advice = match site.mnemonic() {
        "s_nop" => "Fill the s_nop's cycles with independent instructions",
        _ => "Interleave independent work",
    };
    Some(Draft {
        kind: "dependency",
        limiter: Limiter::InstructionLatency,
        percent: claim.percent,
        title: "Instructions are not ready to issue",
        evidence,
        advice: advice.to_owned(),
        alternative: more_waves(whole),
        address: Some(site.address),
        ..Draft::default()
    })
}

pub(super) fn fetch(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[Reason::of(Cause::Fetch)])?;
    let (site, evidence) = pool.held_up(claim, "is late by");
    let mut draft = Draft {
        kind: "fetch",
        limiter: Limiter::InstructionLatency,
        percent: claim.percent,
        title: "Waves wait for code after branches",
        evidence,
        advice: "Unroll short loops, and keep the common path free of taken branches".to_owned(),
        address: Some(site.address),
        ..Draft::default()
    };
    if 2 * pool.view.extra(claim.worst).starts > pool.view.line(claim.worst).sums.hits {
        draft.limiter = Limiter::WaveLaunch;
        draft.title = "New waves wait for their first instruction";
        draft.advice = "Give each wave more work, or fuse this kernel with a neighbour".to_owned();
        draft.needs = Some(Size::Larger);
    }
    Some(draft)
}

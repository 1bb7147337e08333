//! Findings about vector memory.

use super::MIN_GAIN_PERCENT;
use super::draft::{Draft, Size, count_of, more_waves, rounded};
use super::pool::Pool;
use crate::report::model::{Cause, Kind, Limiter, Pipe};
use crate::report::traces::opcodes::lane_bytes;
use crate::report::traces::pass::Reason;
use crate::report::traces::view::View;
use crate::report::traces::whole::{BANDWIDTH_PERCENT, Whole};
use crate::report::traces::work::{is_load, is_scratch};
use crate::text::scaled;
use wavetap_core::isa::WaitCounter;

const WAIT: Reason = Reason::of(Cause::VectorMemory);
const STALL: Reason = Reason::stall(Pipe::VectorMemory);
/// A wave with this many loads in flight gains nothing from more.
const ENOUGH_LOADS: f64 = 16.0;
/// With this many, a wave that has no loop gains more from starting them sooner than from a few more.
const SEVERAL_LOADS: f64 = 4.0;
/// The bytes of a lane from which an access is as wide as is worth making it.
const WIDE_BYTES: u64 = 12;

pub(super) fn bandwidth(whole: &Whole<'_>) -> Option<Draft> {
    let percent = whole.percent_of_sustained()?;
    if percent < BANDWIDTH_PERCENT {
        return None;
    }
    let held = whole.held_by_memory_percent();
    let evidence = match whole.dispatch_work().map(|work| work.amounts) {
        Some(all) => format!(
            "The dispatch asks for {}, and its waves wait for memory for {held:.0}% of their lives.",
            scaled(all.read_bytes as f64 + all.written_bytes as f64, "B"),
        ),
        None => format!("Its waves wait for memory for {held:.0}% of their lives."),
    };
    Some(Draft {
        kind: "memory_bandwidth",
        limiter: Limiter::MemoryBandwidth,
        percent: 100.0 - percent,
        title: "The memory is at its limit",
        evidence,
        advice: "Move fewer bytes: fuse it with its neighbours, use narrower types, or reuse data"
            .to_owned(),
        ..Draft::default()
    })
}

/// The vector loads that the wait `line` leaves in flight, if it waits for those.
fn allowed_loads(view: &View<'_>, line: u32) -> Option<u8> {
    let mut waits = view.line(line).instruction.waits();
    let (_, allowed) = waits.find(|(it, _)| matches!(it, WaitCounter::Vm | WaitCounter::Load))?;
    Some(allowed)
}

/// The mean number of vector loads that the wait `line` needs.
fn awaited_loads(view: &View<'_>, line: u32) -> f64 {
    let ties = view.ties(line);
    let loads = ties
        .iter()
        .filter(|(access, _)| is_load(&view.line(*access).instruction));
    let count: u64 = loads.map(|(_, link)| link.count).sum();
    count as f64 / view.line(line).sums.hits.max(1) as f64
}

/// The counted wait that the wait `line` makes pointless, if it does.
///
/// A pipelined loop waits for all but its youngest loads. If a wait for all follows, the counted one finds nothing
/// older in the next iteration. That tells it from a ladder of waits, in which each takes some loads.
fn defeated_wait(view: &View<'_>, line: u32) -> Option<u32> {
    let number = view.flow.innermost[line as usize]?;
    if allowed_loads(view, line)? > 0 {
        return None;
    }
    let is_in_loop = |wait: &u32| view.flow.innermost[*wait as usize] == Some(number);
    let waits = view.of_kind(Kind::Wait).filter(is_in_loop);
    let waits = Vec::from_iter(waits.filter(|wait| allowed_loads(view, *wait).is_some()));
    let place = waits.iter().position(|wait| *wait == line)?;
    let counted = waits[(place + waits.len() - 1) % waits.len()];
    let left = f64::from(allowed_loads(view, counted)?);
    let drained = awaited_loads(view, line);
    // Only its first trip finds the prologue's loads.
    let finds_nothing = awaited_loads(view, counted) < (drained / 4.0).min(left / 2.0);
    (left > 0.0 && finds_nothing).then_some(counted)
}

pub(super) fn drained_pipeline(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let view = whole.view;
    let waits = view.of_kind(Kind::Wait);
    let costly = waits.filter(|line| pool.own_percent(*line) >= MIN_GAIN_PERCENT / 4.0);
    let draining = Vec::from_iter(costly.filter(|line| defeated_wait(view, *line).is_some()));
    // The skew that it causes at barriers is left out: the counted wait will cause some of that instead.
    let percent: f64 = draining.iter().map(|line| pool.own_percent(*line)).sum();
    if percent < MIN_GAIN_PERCENT {
        return None;
    }
    let line = pool
        .take_where(&[WAIT], |line| draining.contains(&line))?
        .worst;
    let site = view.site(line);
    Some(Draft {
        kind: "drained_pipeline",
        limiter: Limiter::MemoryLatency,
        percent,
        title: "A wait drains the loop's prefetch",
        evidence: format!(
            "{} waits {} for the loads that {} left in flight.",
            site.brief(),
            pool.delay(line),
            view.site(defeated_wait(view, line)?).brief()
        ),
        advice: "If nothing there needs those loads, remove it or give it a count".to_owned(),
        address: Some(site.address),
        ..Draft::default()
    })
}

pub(super) fn spills(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let view = whole.view;
    let is_spill = |line: u32| is_scratch(&view.line(line).instruction);
    let runs: u64 = view
        .placed()
        .filter(|line| is_spill(*line))
        .map(|line| view.line(line).sums.hits)
        .sum();
    if runs == 0 {
        return None;
    }
    let awaits_spill = |line: u32| {
        view.ties(line)
            .first()
            .is_some_and(|(access, _)| is_spill(*access))
    };
    let claim = pool.take_where(&[WAIT, STALL], |line| is_spill(line) || awaits_spill(line))?;
    let (site, worst) = pool.held_up(claim, "takes");
    let each = runs as f64 / view.analysis.wave_cycles.count.max(1) as f64;
    Some(Draft {
        kind: "spills",
        limiter: if is_spill(claim.worst) { Limiter::MemoryPipe } else { Limiter::MemoryLatency },
        percent: claim.percent,
        title: "Registers spill to scratch memory",
        evidence: format!("A wave runs {}. {worst}", count_of(each, "scratch instruction")),
        advice: "Keep fewer values live, allow more registers with launch bounds, or index private arrays by constants"
            .to_owned(),
        needs: Some(Size::Smaller),
        address: Some(site.address),
        ..Draft::default()
    })
}

/// The loads that a wave has in flight at the wait `line`.
fn loads_in_flight(view: &View<'_>, line: u32) -> f64 {
    // The counter stops at 63, so a longer burst shows only in the code before the wait.
    let earlier = Vec::from_iter(view.placed().take_while(|earlier| *earlier != line));
    let mut issued = 0;
    for &earlier in earlier.iter().rev() {
        if allowed_loads(view, earlier).is_some() {
            break;
        }
        if is_load(&view.line(earlier).instruction) {
            issued += view.line(earlier).sums.hits;
        }
    }
    let in_burst = issued as f64 / view.line(line).sums.hits.max(1) as f64;
    in_burst.max(awaited_loads(view, line) + f64::from(allowed_loads(view, line).unwrap_or(0)))
}

pub(super) fn latency(whole: &Whole<'_>, pool: &mut Pool<'_>) -> Option<Draft> {
    let view = whole.view;
    let claim = pool.take(&[WAIT])?;
    let (site, access, mut evidence) = pool.waited_for(claim.worst)?;
    let mut later = view.placed().skip_while(|line| *line != claim.worst);
    let has_later_loads = later.any(|line| is_load(&view.line(line).instruction));
    let in_flight = loads_in_flight(view, claim.worst);
    let mut needs = None;
    let advice = if view.line(access).instruction.is_store() {
        "Put other work between the store and the wait"
    } else if in_flight >= ENOUGH_LOADS {
        evidence += &format!(
            " The wave already issues {} loads before it.",
            rounded(in_flight)
        );
        "Use the first results while the rest arrive"
    } else if site.in_loop.is_some() {
        "Prefetch further ahead"
    } else if has_later_loads {
        "Issue later loads before this wait"
    } else if in_flight >= SEVERAL_LOADS {
        "Issue the loads sooner, with other work before the wait"
    } else {
        needs = Some(Size::Larger);
        "Give each wave more loads to keep in flight"
    };
    let mut draft = Draft {
        kind: "memory_latency",
        limiter: Limiter::MemoryLatency,
        percent: claim.percent,
        title: "Waves wait for memory",
        evidence,
        advice: advice.to_owned(),
        needs,
        address: Some(site.address),
        ..Draft::default()
    };
    if needs.is_none() {
        draft.alternative = more_waves(whole);
    }
    Some(draft)
}

pub(super) fn pipe(pool: &mut Pool<'_>) -> Option<Draft> {
    let claim = pool.take(&[STALL])?;
    let (site, evidence) = pool.held_up(claim, "stalls for");
    // The stall falls on whichever access finds the pipe full, so the advice goes by all of them.
    let view = pool.view;
    let mut narrow = 0;
    let mut all = 0;
    for line in view.of_kind(Kind::VectorMemory).map(|line| view.line(line)) {
        all += line.sums.hits;
        if lane_bytes(line.instruction.mnemonic()).is_some_and(|bytes| bytes < WIDE_BYTES) {
            narrow += line.sums.hits;
        }
    }
    let advice = if 2 * narrow > all {
        "Use fewer, wider accesses, and check that they coalesce"
    } else {
        "Spread the accesses among other work, check that they coalesce, or move less data"
    };
    Some(Draft {
        address: Some(site.address),
        ..full_pipe(claim.percent, evidence, advice)
    })
}

/// The tokens tell a stall at the memory pipe even without code.
pub(super) fn pipe_without_code(whole: &Whole<'_>) -> Option<Draft> {
    let view = whole.view;
    let cycles = view.share(0..view.analysis.lines.len() as u32).exposed[STALL.index()];
    let percent = view.time.percent(cycles as u64);
    let evidence = format!("Vector memory instructions stall for {percent:.1}% of the time.");
    let advice = "Check that the accesses are wide, and that they coalesce";
    Some(full_pipe(percent, evidence, advice))
}

fn full_pipe(percent: f64, evidence: String, advice: &str) -> Draft {
    Draft {
        kind: "memory_pipe",
        limiter: Limiter::MemoryPipe,
        percent,
        title: "The memory pipe backs up",
        evidence,
        advice: advice.to_owned(),
        ..Draft::default()
    }
}

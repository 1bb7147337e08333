//! Puts a dispatch's limiter into words, with how near to its limit the dispatch is.

use super::findings::{simd_percent, workgroups};
use super::whole::{BANDWIDTH_PERCENT, Whole};
use crate::report::model::{Cause, DispatchVerdict, Finding, Limiter, Pipe};
use crate::text::{grouped, number, scaled};
use std::collections::BTreeMap;

/// A unit that is used to this percentage leaves too little to tune for.
const AT_LIMIT_PERCENT: f64 = 90.0;
/// Below this percentage a unit's limit is too far away to matter.
const NEAR_LIMIT_PERCENT: f64 = 50.0;

pub(super) fn of(whole: &Whole<'_>, limiter: Limiter, findings: &[Finding]) -> DispatchVerdict {
    let mut utilisation = whole.dispatch_use();
    if whole.early_exit.is_some() {
        utilisation.clear();
    }
    if limiter == Limiter::Unknown {
        return DispatchVerdict {
            title: "No verdict".to_owned(),
            evidence: why_unknown(whole),
            outlook: String::new(),
            utilisation,
        };
    }
    let own = findings.iter().find(|finding| finding.limiter == limiter);
    let title = match own.map(|finding| finding.kind) {
        Some("scalar_latency") if limiter == Limiter::Scalar => {
            "Limited by scalar loads".to_owned()
        }
        _ => format!("Limited by {limiter}"),
    };
    DispatchVerdict {
        title,
        evidence: evidence(whole, limiter, findings).unwrap_or_default(),
        outlook: outlook(whole, limiter, &utilisation),
        utilisation,
    }
}

fn why_unknown(whole: &Whole<'_>) -> String {
    let analysis = whole.view.analysis;
    let time = &whole.view.time;
    let unexplained = time.percent(time.exposed_by(Cause::UnknownWait));
    if analysis.health.counts.waves == 0 {
        "No wave was traced.".to_owned()
    } else if analysis.health.counts.instructions == 0 {
        "No instruction was traced.".to_owned()
    } else if whole.early_exit.is_some() {
        "The traced waves never reached the kernel's body.".to_owned()
    } else if analysis.has_code() {
        "The time goes to sleeps, messages or traps, or to no one thing.".to_owned()
    } else if unexplained >= 1.0 {
        format!(
            "The kernel's code is missing, and waits without a cause take {unexplained:.0}% of the time."
        )
    } else {
        "The kernel's code is missing.".to_owned()
    }
}

fn evidence(whole: &Whole<'_>, limiter: Limiter, findings: &[Finding]) -> Option<String> {
    let time = &whole.view.time;
    let traced_use = whole.traced_use.get(&limiter).copied().unwrap_or(0.0);
    let exposed = |cause| time.percent(time.exposed_by(cause));
    let own = findings.iter().filter(|it| it.limiter == limiter);
    let gain = own.map(|it| it.gain_percent).sum::<f64>().min(100.0);
    Some(match limiter {
        Limiter::MemoryBandwidth if whole.view.memory_load.is_some() => format!(
            "By its counters it moves {:.0}% of what a stream reaches.",
            whole.view.memory_load?
        ),
        Limiter::MemoryBandwidth => format!(
            "It asks for about {}, {:.0}% of the memory's peak; a cache may serve part.",
            scaled(whole.bytes_per_second?, "B/s"),
            whole.memory_percent()?
        ),
        Limiter::SmallGrid => {
            let grid = whole.grid.as_ref()?;
            let percent = number(simd_percent(grid)?);
            let chip = whole.view.analysis.chip.as_ref();
            let has_all = chip.is_some_and(|it| it.chip.engines as usize <= grid.engines.len());
            let whose = if has_all { "" } else { "the traced engines' " };
            match grid.compute_units_available {
                Some(units) => format!(
                    "With {} on {whose}{} {}s, {percent}% of the SIMDs get a wave.",
                    workgroups(grid),
                    grouped(units),
                    grid.unit
                ),
                None => format!(
                    "With {}, {percent}% of the traced engines get a wave.",
                    workgroups(grid)
                ),
            }
        }
        Limiter::Imbalance => {
            let grid = whole.grid.as_ref()?;
            let idle = number(grid.idle_percent);
            format!(
                "The {}s have no wave for {idle}% of the dispatch.",
                grid.unit
            )
        }
        Limiter::MemoryPipe if traced_use >= NEAR_LIMIT_PERCENT => {
            format!("It is full or stalled {traced_use:.0}% of the time.")
        }
        Limiter::Matrix | Limiter::VectorAlu | Limiter::Scalar | Limiter::Lds
            if traced_use >= NEAR_LIMIT_PERCENT =>
        {
            format!("That unit works {traced_use:.0}% of the traced time.")
        }
        Limiter::VectorAlu if whole.has_matrix_work() => format!(
            "It takes {:.0}% of the traced time while the matrix unit idles.",
            time.percent(time.busy_in(Pipe::Vector))
        ),
        Limiter::MemoryLatency if exposed(Cause::VectorMemory) >= 1.0 => format!(
            "Waits that no other wave hides take {:.0}% of the time.",
            exposed(Cause::VectorMemory)
        ),
        Limiter::WaveLaunch => {
            format!(
                "What waves pay only once, and the gaps between them, take up to {gain:.0}% of the time."
            )
        }
        _ => format!("It is the largest loss, at up to {gain:.0}% of the time."),
    })
}

/// The words for a unit, after "the".
fn unit_name(unit: Limiter) -> &'static str {
    match unit {
        Limiter::MemoryBandwidth => "memory",
        Limiter::MemoryPipe => "memory pipe",
        Limiter::Lds => "LDS",
        Limiter::Matrix => "matrix unit",
        Limiter::Scalar => "scalar unit",
        _ => "vector ALU",
    }
}

fn outlook(whole: &Whole<'_>, limiter: Limiter, utilisation: &BTreeMap<Limiter, f64>) -> String {
    if limiter == Limiter::MemoryBandwidth {
        let left = 100.0 - whole.percent_of_sustained().unwrap_or(0.0);
        return if left <= 100.0 - AT_LIMIT_PERCENT {
            "No stream does much better: stop here, unless it can move fewer bytes.".to_owned()
        } else {
            format!("Unless it moves fewer bytes, tuning can save at most {left:.0}%.")
        };
    }
    // No kernel reaches the peak of the memory's pins, so it is held against what a stream does.
    let reach = |unit: Limiter| match unit {
        Limiter::MemoryBandwidth => whole.percent_of_sustained().unwrap_or(0.0),
        _ if unit == limiter => whole.traced_use.get(&unit).copied().unwrap_or(0.0),
        _ => utilisation.get(&unit).copied().unwrap_or(0.0),
    };
    let busiest = utilisation
        .keys()
        .copied()
        .max_by(|a, b| reach(*a).total_cmp(&reach(*b)));
    let own = Some(limiter).filter(|own| reach(*own) >= NEAR_LIMIT_PERCENT);
    let Some(unit) = own.or(busiest) else {
        return String::new();
    };
    let name = unit_name(unit);
    let left = 100.0 - reach(unit);
    if reach(unit) >= AT_LIMIT_PERCENT {
        return format!("Nothing else is worth tuning until the {name} has less to do.");
    }
    if reach(unit) >= NEAR_LIMIT_PERCENT {
        return format!("Unless the {name} has less to do, tuning can save at most {left:.0}%.");
    }
    if let Some((asked, sustained)) = whole.asked_percent().zip(whole.sustained_percent())
        && whole.view.memory_load.is_none()
        && 100.0 * asked >= BANDWIDTH_PERCENT * sustained
    {
        return format!(
            "No unit of a {} is near its limit. It asks for {asked:.0}% of the memory's peak, but only counters tell \
             how much of that caches serve.",
            whole.grid.as_ref().map_or("CU", |grid| grid.unit)
        );
    }
    match utilisation[&unit] {
        percent @ 1.0.. => {
            format!("No unit is near its limit: the busiest, the {name}, is at {percent:.0}%.")
        }
        _ => "No unit reaches 1% of its limit.".to_owned(),
    }
}

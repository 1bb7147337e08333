//! The advice that follows from a kernel's counters.
//!
//! The limiter's own finding is first. A waste elsewhere is named only if ending it could make the kernel faster.

use super::gpu::Facts;
use super::limiter::{NEAR_PERCENT, SATURATED_PERCENT, is_short, load_clause, small_grid};
use super::words::{bytes, operation_unit, rate};
use crate::report::model::{
    CounterAnswer, CounterFinding, KernelCounters, Limiter, Resource, Unit,
};
use crate::text::number;

/// A waste of less of the kernel's time is not named.
const MIN_WASTE_PERCENT: f64 = 5.0;
/// The load that a unit is taken to have, for ranking only, if it was not counted.
const UNCOUNTED_PERCENT: f64 = 30.0;
/// Below this, accesses count as scattered.
const SCATTERED_PERCENT: f64 = 60.0;
/// Below this, lanes count as diverged.
const DIVERGED_PERCENT: f64 = 80.0;
/// From this ratio of the busiest part to the mean, work counts as uneven.
const UNEVEN: f64 = 1.3;
/// Fewer bytes do not reach every channel evenly in any kernel.
const MIN_CHANNEL_BYTES: u64 = 1 << 20;
const MAX_FINDINGS: usize = 4;

fn finding(kind: &'static str, title: &str, evidence: String, advice: &str) -> CounterFinding {
    CounterFinding {
        kind,
        title: title.to_owned(),
        evidence,
        advice: advice.to_owned(),
    }
}

/// A finding, with the share of the kernel's time that it concerns.
type Waste = Option<(f64, CounterFinding)>;

/// Sets the findings of `kernel`, which has its limiter.
pub(super) fn fill(kernel: &mut KernelCounters, facts: &Facts) {
    let answer = &kernel.answer;
    let wastes = [
        bank_conflicts(answer),
        scattered_accesses(answer),
        divergence(answer),
        low_occupancy(answer, facts),
        uneven_dies(answer),
        uneven_channels(answer),
        scratch(kernel),
        short_kernel(kernel),
    ];
    let mut wastes: Vec<_> = wastes.into_iter().flatten().collect();
    wastes.retain(|(percent, _)| *percent >= MIN_WASTE_PERCENT);
    wastes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let wastes = wastes.into_iter().map(|(_, finding)| finding);
    let findings = of_limiter(kernel, facts).into_iter().chain(wastes);
    kernel.answer.findings = findings.take(MAX_FINDINGS).collect();
}

fn of_limiter(kernel: &KernelCounters, facts: &Facts) -> Option<CounterFinding> {
    let answer = &kernel.answer;
    let figures = &answer.figures;
    let limiter = answer.limiter?;
    let load = answer
        .units
        .iter()
        .find(|load| load.unit.limiter() == limiter);
    let is_at_peak = load.is_some_and(|load| load.percent >= SATURATED_PERCENT);
    let waves = || {
        let waves = figures.waves_per_simd?.value;
        Some(format!("a SIMD holds {} waves on average", number(waves)))
    };
    let (kind, title, evidence, advice) = match limiter {
        Limiter::MemoryBandwidth if is_at_peak => (
            "memory_bandwidth",
            "The memory is at its limit",
            traffic(answer),
            "Only fewer bytes can make it faster: use smaller types, fuse it with its neighbours, or reuse data in the LDS.",
        ),
        Limiter::MemoryBandwidth => (
            "memory_bandwidth",
            "The memory is the busiest unit",
            traffic(answer),
            "Move fewer bytes. Wider loads, or more of them in flight, can gain only the rest of the peak.",
        ),
        Limiter::MemoryPipe => (
            "memory_pipe",
            "The caches take accesses no faster",
            traffic(answer),
            "Use fewer and wider accesses, and keep data that is used again in registers or the LDS.",
        ),
        Limiter::MemoryLatency => (
            "memory_latency",
            "Too little work hides the waits",
            waves(),
            "Issue loads earlier and make them wider. A trace tells waits for memory from those for the LDS and barriers.",
        ),
        Limiter::Lds => (
            "lds",
            "The LDS is the busiest unit",
            None,
            "Read it in wider pieces, and keep values that are used again in registers.",
        ),
        Limiter::VectorAlu => (
            "vector_alu",
            if is_at_peak {
                "The vector ALUs are at their limit"
            } else {
                "The vector ALUs are the busiest unit"
            },
            arithmetic(answer, Unit::Vector),
            "Run fewer vector instructions: use packed or matrix ones where they fit, and move what all lanes share to scalars.",
        ),
        Limiter::Matrix if is_at_peak => (
            "matrix",
            "The matrix units are at their limit",
            arithmetic(answer, Unit::Matrix),
            "Only a smaller type or less work can make it faster.",
        ),
        Limiter::Matrix => (
            "matrix",
            "The matrix units are the busiest unit",
            arithmetic(answer, Unit::Matrix),
            "Overlap the other work with matrix instructions. A trace shows what fills the gaps between them.",
        ),
        Limiter::Scalar => (
            "scalar",
            "The scalar ALUs are the busiest unit",
            None,
            "Unroll short loops, and hoist address arithmetic out of them.",
        ),
        Limiter::SmallGrid => (
            "small_grid",
            "The grid leaves much of the GPU empty",
            small_grid(&kernel.shape, facts),
            "Split the work into more workgroups, or run other kernels beside it.",
        ),
        Limiter::Imbalance => (
            "imbalance",
            "Compute units run out of work",
            waves(),
            "Give the workgroups equal work, and make their number a multiple of what the GPU holds at once.",
        ),
        Limiter::InstructionLatency => (
            "instruction_latency",
            "Waves issue slowly, and too few others fill the gaps",
            waves(),
            "Interleave independent work, or fit more waves. A trace shows the instructions that are late.",
        ),
        _ => return None,
    };
    let evidence = evidence.or_else(|| load.map(load_clause));
    Some(finding(kind, title, evidence.unwrap_or_default(), advice))
}

fn traffic(answer: &CounterAnswer) -> Option<String> {
    let directions = [
        (answer.read_bytes, "read"),
        (answer.written_bytes, "written"),
    ];
    let known = directions.map(|(size, verb)| Some(format!("{} {verb}", bytes(size? as f64))));
    let mut text = known
        .into_iter()
        .flatten()
        .reduce(|a, b| format!("{a} and {b}"))?;
    if let Some(hits) = answer.figures.l2_hit_percent {
        text += &format!(", with {:.0}% hits in the L2", hits.value);
    }
    Some(text)
}

pub(super) fn arithmetic(answer: &CounterAnswer, unit: Unit) -> Option<String> {
    let most = answer
        .operations
        .iter()
        .find(|operations| operations.unit == unit)?;
    let rate = rate(most.per_second?, operation_unit(most.number_type));
    let packed = if most.may_be_packed {
        ", or up to twice that, as a packed instruction counts once"
    } else {
        ""
    };
    Some(format!("{rate} of {}{packed}", most.number_type))
}

/// The share of the kernel's time that `unit` works, if less work for it could make the kernel faster.
fn time_at_stake(answer: &CounterAnswer, unit: Unit) -> Option<f64> {
    let load = answer
        .load(unit)
        .map_or(UNCOUNTED_PERCENT, |load| load.percent);
    let busiest = answer.units.first();
    let is_hidden = busiest.is_some_and(|busiest| busiest.percent >= SATURATED_PERCENT);
    (!is_hidden || load >= NEAR_PERCENT).then_some(load)
}

fn bank_conflicts(answer: &CounterAnswer) -> Waste {
    let conflicts = answer.figures.bank_conflict_percent?.value;
    let finding = finding(
        "bank_conflicts",
        "Lanes collide in the LDS's banks",
        format!("conflicts take {conflicts:.0}% of the LDS's working time"),
        "Pad or swizzle the rows, so that neighbouring lanes reach different banks.",
    );
    Some((
        time_at_stake(answer, Unit::Lds)? * conflicts / 100.0,
        finding,
    ))
}

fn scattered_accesses(answer: &CounterAnswer) -> Waste {
    let coalescing = answer.figures.coalescing_percent?.value;
    let stakes = [Unit::L1, Unit::L2, Unit::Memory].map(|unit| time_at_stake(answer, unit));
    let stake = stakes.into_iter().flatten().reduce(f64::max)?;
    let finding = finding(
        "uncoalesced",
        "The lanes of an access are scattered",
        format!(
            "an access takes {} times the cache lookups of the widest coalesced one",
            number(100.0 / coalescing)
        ),
        "Let neighbouring lanes reach neighbouring addresses, or transpose through the LDS.",
    );
    (coalescing < SCATTERED_PERCENT).then_some((stake * (1.0 - coalescing / 100.0), finding))
}

fn divergence(answer: &CounterAnswer) -> Waste {
    let lanes = answer.figures.active_lanes_percent?.value;
    let stake = time_at_stake(answer, Unit::Vector)?;
    let finding = finding(
        "divergence",
        "Many lanes are switched off",
        format!("{lanes:.0}% of the lanes are enabled in an average vector instruction"),
        "Group work-items that take the same branch, and make workgroups a whole number of waves.",
    );
    (lanes < DIVERGED_PERCENT).then_some((stake * (1.0 - lanes / 100.0), finding))
}

/// More waves help only a kernel that waits.
fn low_occupancy(answer: &CounterAnswer, facts: &Facts) -> Waste {
    if !matches!(
        answer.limiter?,
        Limiter::MemoryLatency | Limiter::InstructionLatency
    ) {
        return None;
    }
    let resource = answer.occupancy_limited_by.first()?;
    let allowed = *answer.occupancy_limits.get(resource)?;
    let slots = f64::from(facts.limits?.wave_slots);
    let (cause, advice) = match resource {
        Resource::Vgprs => (
            "vector registers allow",
            "Use fewer registers, as with smaller tiles or launch bounds.",
        ),
        Resource::Sgprs => ("scalar registers allow", "Use fewer scalar registers."),
        Resource::Lds => ("LDS allows", "Use less LDS for each wave."),
        Resource::WorkgroupSize => ("workgroup size allows", "Use smaller workgroups."),
        _ => return None,
    };
    let evidence = format!(
        "its {cause} {} waves on a SIMD, of {slots}",
        number(allowed)
    );
    let finding = finding("low_occupancy", "Few waves fit", evidence, advice);
    (allowed <= slots / 2.0).then_some((100.0 * (1.0 - allowed / slots), finding))
}

fn uneven_dies(answer: &CounterAnswer) -> Waste {
    let ratio = answer.figures.xcc_imbalance?.value;
    let finding = finding(
        "xcc_imbalance",
        "The compute dies get uneven work",
        format!("the busiest die gets {} times the mean", number(ratio)),
        "Workgroups go to the dies in turn, so spread the long ones over consecutive numbers.",
    );
    let is_own_cause = answer.limiter != Some(Limiter::SmallGrid);
    (ratio >= UNEVEN && is_own_cause).then_some((100.0 * (1.0 - 1.0 / ratio), finding))
}

fn uneven_channels(answer: &CounterAnswer) -> Waste {
    let ratio = answer.figures.channel_imbalance?.value;
    let moved = answer.read_bytes?.saturating_add(answer.written_bytes?);
    let loads = [Unit::L2, Unit::Memory].map(|unit| Some(answer.load(unit)?.percent));
    let load = loads.into_iter().flatten().reduce(f64::max)?;
    let finding = finding(
        "channel_imbalance",
        "A few L2 channels get most requests",
        format!("the busiest channel gets {} times the mean", number(ratio)),
        "Pad strides that are large powers of two.",
    );
    let is_uneven = ratio >= UNEVEN && moved >= MIN_CHANNEL_BYTES && load < SATURATED_PERCENT;
    is_uneven.then_some(((load * ratio).min(100.0) - load, finding))
}

/// Counters do not tell scratch accesses from others, so the finding has the least weight that is still shown.
fn scratch(kernel: &KernelCounters) -> Waste {
    let size = kernel.shape.scratch_bytes.filter(|size| *size > 0)?;
    kernel.answer.limiter?;
    time_at_stake(&kernel.answer, Unit::Memory)?;
    let finding = finding(
        "scratch",
        "It uses scratch memory",
        format!("{} for each lane", bytes(size as f64)),
        "Look for spilled registers, and for arrays that are indexed at run time.",
    );
    Some((MIN_WASTE_PERCENT, finding))
}

fn short_kernel(kernel: &KernelCounters) -> Waste {
    let weight = match kernel.answer.limiter? {
        Limiter::WaveLaunch => 100.0,
        _ => MIN_WASTE_PERCENT,
    };
    let finding = finding(
        "short_kernel",
        "The kernel is too short to fill the GPU for long",
        format!("it takes {} µs", number(kernel.nanoseconds.mean / 1e3)),
        "Fuse it with its neighbours, or give each launch more work.",
    );
    (is_short(kernel) || weight > MIN_WASTE_PERCENT).then_some((weight, finding))
}

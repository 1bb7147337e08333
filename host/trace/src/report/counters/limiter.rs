//! The verdict of a kernel's counters.
//!
//! The limiter is the busiest unit, if any is busy. Otherwise something keeps them all from working: too few
//! workgroups, compute units without waves, or waves that wait.

use super::gpu::{Facts, VERDICT};
use super::words::rate;
use crate::report::model::{CounterAnswer, Figure, KernelCounters, Limiter, Shape, Unit, UnitLoad};
use crate::text::{counted, grouped};

/// From this load on, the memory is the limit even if another unit is busier: that one's work hides behind it.
pub(super) const SATURATED_PERCENT: f64 = 90.0;
/// From this load on, a unit is the limit even if others were not counted.
pub(in crate::report) const NEAR_PERCENT: f64 = 70.0;
/// From this load on, the busiest unit is the limit.
const BUSY_PERCENT: f64 = 50.0;
/// From this load on, the busiest unit is the limit unless waves mostly wait.
const LEADING_PERCENT: f64 = 30.0;
/// With waves for less of the time, compute units count as starved.
const RESIDENT_PERCENT: f64 = 60.0;
/// The share of their time from which waves count as waiting.
const WAITING_PERCENT: f64 = 50.0;
/// The share of the time from which the vector memory pipes count as full.
const PIPE_PERCENT: f64 = 80.0;
/// A grid that fills less of the GPU is small.
const SMALL_FILL: f64 = 0.75;
/// The most time for which filling and emptying the GPU leave a compute unit without waves.
const SHORT_NANOSECONDS: f64 = 10_000.0;
/// A workgroup runs on four SIMDs: a compute unit, or from gfx10 on a workgroup processor.
const SIMDS_PER_WORKGROUP: u64 = 4;

impl Unit {
    pub(super) fn limiter(self) -> Limiter {
        match self {
            Self::Memory => Limiter::MemoryBandwidth,
            Self::L2 | Self::L1 => Limiter::MemoryPipe,
            Self::Lds => Limiter::Lds,
            Self::Vector => Limiter::VectorAlu,
            Self::Matrix => Limiter::Matrix,
            Self::Scalar => Limiter::Scalar,
        }
    }
}

impl CounterAnswer {
    /// The load of `unit`, if it was counted.
    pub fn load(&self, unit: Unit) -> Option<&UnitLoad> {
        self.units.iter().find(|load| load.unit == unit)
    }
}

/// The load of a unit, as a clause.
pub(super) fn load_clause(load: &UnitLoad) -> String {
    let percent = load.percent;
    if let Some((moved, peak)) = load.bytes_per_second.zip(load.peak) {
        let subject = if load.unit == Unit::Memory {
            "it"
        } else {
            "the L2"
        };
        let (moved_text, peak_text) = (rate(moved, "B"), rate(peak.per_second, "B"));
        let ceiling = if peak.is_measured {
            "was measured on this GPU"
        } else {
            "a kernel can reach"
        };
        return match peak.rated_per_second {
            Some(rated) if moved > rated && load.unit == Unit::Memory => format!(
                "it moves {moved_text}, more than the memory's {}, so the cache in front of that serves a part",
                rate(rated, "B")
            ),
            _ if moved > peak.per_second => {
                format!("{subject} moves {moved_text}, above the {peak_text} that {ceiling}")
            }
            _ => format!(
                "{subject} moves {moved_text}, {percent:.0}% of the {peak_text} that {ceiling}"
            ),
        };
    }
    let subject = match load.unit {
        Unit::Vector => "the vector ALUs work",
        Unit::Matrix => "the matrix units work",
        Unit::Scalar => "the scalar ALUs work",
        Unit::Lds => "the LDS works",
        Unit::L1 | Unit::L2 | Unit::Memory => "the vector L1 works",
    };
    format!("{subject} {percent:.0}% of the time")
}

/// The evidence that a launch is too small for the GPU, if it is.
pub(super) fn small_grid(shape: &Shape, facts: &Facts) -> Option<String> {
    let simds = u64::from(facts.simds?);
    let size = shape.workgroup_size.filter(|size| *size > 0)?;
    let workgroups = shape.grid_size?.div_ceil(size);
    let waves = workgroups.saturating_mul(size.div_ceil(facts.limits?.wave_size.into()));
    let used = waves.min(workgroups.saturating_mul(SIMDS_PER_WORKGROUP));
    ((used as f64) < SMALL_FILL * simds as f64).then(|| {
        format!(
            "{} can use {} of the GPU's {} SIMDs",
            counted(workgroups, "workgroup", "workgroups"),
            grouped(used),
            grouped(simds)
        )
    })
}

/// Whether the kernel is known to be so short that its start and end are much of it.
pub(super) fn is_short(kernel: &KernelCounters) -> bool {
    kernel.nanoseconds.count > 0 && kernel.nanoseconds.mean < SHORT_NANOSECONDS
}

fn value(figure: Option<Figure>) -> Option<f64> {
    figure.map(|figure| figure.value)
}

/// Sets the limiter of `kernel`, and the sentence that gives its reason.
pub(super) fn fill(kernel: &mut KernelCounters, facts: &Facts) {
    let decision = decide(kernel, facts);
    let answer = &mut kernel.answer;
    answer.verdict = match &decision {
        Ok((limiter, reason)) => format!("Limited by {limiter}: {reason}."),
        Err(reason) => format!("The limiter is unknown: {reason}."),
    };
    answer.counted_limiter = decision.ok().map(|(limiter, _)| limiter);
    answer.limiter = answer.counted_limiter;
    if answer.limiter.is_none() && !facts.needs.is_empty() {
        answer.to_record = vec![VERDICT.to_owned()];
    }
}

/// The limiter and its reason, or the reason why the counters cannot tell.
fn decide(kernel: &KernelCounters, facts: &Facts) -> Result<(Limiter, String), String> {
    let answer = &kernel.answer;
    if answer.was_gated() {
        return Err("the GPU's clocks were gated, so the values are invalid".to_owned());
    }
    let by_unit = |load: &UnitLoad| Ok((load.unit.limiter(), load_clause(load)));
    let memory = answer.load(Unit::Memory);
    if let Some(memory) = memory.filter(|memory| memory.percent >= SATURATED_PERCENT) {
        return by_unit(memory);
    }
    let gap = why_incomplete(kernel, facts);
    let busiest = answer.units.first();
    match (busiest, &gap) {
        (Some(load), None) if load.percent >= BUSY_PERCENT => return by_unit(load),
        (Some(load), Some(_)) if load.percent >= NEAR_PERCENT => {
            let reason = format!("{}, though not every unit was counted", load_clause(load));
            return Ok((load.unit.limiter(), reason));
        }
        _ => {}
    }
    if let Some(evidence) = small_grid(&kernel.shape, facts) {
        return Ok((Limiter::SmallGrid, evidence));
    }
    match (busiest, gap) {
        (Some(busiest), None) => without_busy_unit(kernel, busiest),
        (_, gap) => Err(gap.unwrap_or_default().to_owned()),
    }
}

/// The reason why a unit that was not measured could be the busiest.
fn why_incomplete(kernel: &KernelCounters, facts: &Facts) -> Option<&'static str> {
    let answer = &kernel.answer;
    let may_use_matrices = match value(answer.figures.matrix_instructions) {
        Some(instructions) => instructions > 0.0,
        None => facts
            .needs
            .iter()
            .any(|(figure, _)| figure.starts_with("matrix_")),
    };
    if facts.simds.is_none() {
        Some("no usable table of GPUs came with the counters, so the peaks are not known")
    } else if kernel.nanoseconds.count == 0 {
        Some("there is no duration, and so no rate")
    } else if answer.read_bytes.is_none() && answer.written_bytes.is_none() {
        Some("the bytes to and from memory are not known")
    } else if answer.read_bytes.is_none() {
        Some("the bytes read from memory are not known")
    } else if answer.written_bytes.is_none() {
        Some("the bytes written to memory are not known")
    } else if answer.load(Unit::Memory).is_none() {
        Some("the load of the memory is not known")
    } else if answer.load(Unit::Vector).is_none() {
        Some("the load of the vector ALUs is not known")
    } else if answer.load(Unit::Matrix).is_none() && may_use_matrices {
        Some("the load of the matrix units is not known")
    } else {
        None
    }
}

fn without_busy_unit(
    kernel: &KernelCounters,
    busiest: &UnitLoad,
) -> Result<(Limiter, String), String> {
    let figures = &kernel.answer.figures;
    let idle = format!(
        "no unit is above {:.0}% of its peak",
        busiest.percent.ceil()
    );
    if let Some(resident) =
        value(figures.resident_percent).filter(|share| *share < RESIDENT_PERCENT)
    {
        let evidence = format!("an average CU has a wave for {resident:.0}% of the time");
        let empty_nanoseconds = kernel.nanoseconds.mean * (1.0 - resident / 100.0);
        return Ok(if empty_nanoseconds < SHORT_NANOSECONDS {
            (
                Limiter::WaveLaunch,
                format!("the kernel is so short that {evidence}"),
            )
        } else {
            (Limiter::Imbalance, evidence)
        });
    }
    if let Some(pipe) = value(figures.memory_pipe_percent).filter(|share| *share >= PIPE_PERCENT) {
        let reason = format!("it works or stalls {pipe:.0}% of the time, and {idle}");
        return Ok((Limiter::MemoryPipe, reason));
    }
    let waiting = value(figures.waiting_percent);
    let moves_bytes = matches!(busiest.unit, Unit::Memory | Unit::L2 | Unit::L1);
    match waiting {
        Some(waiting) if waiting >= WAITING_PERCENT || moves_bytes => {
            let limiter = if busiest.unit == Unit::Lds {
                Limiter::Lds
            } else {
                Limiter::MemoryLatency
            };
            let reason = format!(
                "waves wait {waiting:.0}% of their time for memory, the LDS or barriers, and {idle}"
            );
            Ok((limiter, reason))
        }
        _ if busiest.percent >= LEADING_PERCENT => {
            let reason = format!("{}, and no unit is busier", load_clause(busiest));
            Ok((busiest.unit.limiter(), reason))
        }
        Some(waiting) => {
            let reason =
                format!("{idle}, though waves wait for memory only {waiting:.0}% of their time");
            Ok((Limiter::InstructionLatency, reason))
        }
        None => Err(format!("{idle}, and the waves' waits were not counted")),
    }
}

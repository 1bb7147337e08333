//! Joins the verdicts of a kernel's counters and of its traces.
//!
//! Counters cover the whole GPU and know the bytes that reached the memory, so they decide whether a unit or the grid is
//! the limit. Where no unit is near its peak, a trace knows what the waves wait for. It also shows which arithmetic
//! instructions are packed.

use super::counters::{NEAR_PERCENT, count_packed};
use super::model::{CounterAnswer, DispatchVerdict, KernelCounters, Limiter, Report, Unit};
use super::timing::Timing;
use std::collections::BTreeMap;

/// The load of the memory in percent, for each row of `timing` whose reads and writes were both counted.
pub(super) fn memory_loads(timing: &Timing, counters: &[KernelCounters]) -> BTreeMap<usize, f64> {
    let mut loads = BTreeMap::new();
    for kernel in counters.iter().filter(|it| it.disturbed.is_empty()) {
        if let Some(load) = kernel.answer.load(Unit::Memory)
            && !load.is_lower_bound
            && let Some(place) = timing.place_of(Some(&kernel.name), &kernel.shape, None)
        {
            loads.entry(place).or_insert(load.percent);
        }
    }
    loads
}

/// Gives each kernel of `report` one limiter. Its times must already point to its counters and traces.
pub(super) fn join(report: &mut Report) {
    for kernel in &mut report.timing {
        let traced = kernel.traced.map(|place| &report.kernels[place]);
        kernel.limiter = traced.and_then(|traced| traced.limiter);
        let Some(place) = kernel.counted else {
            continue;
        };
        let answer = &mut report.counters[place].answer;
        if let Some(traced) = traced {
            let typical = traced.typical.map(|place| &report.dispatches[place]);
            if let Some(work) = typical.and_then(|dispatch| dispatch.work.as_ref()) {
                count_packed(answer, &work.packed_percent);
            }
            let own = report
                .dispatches
                .iter_mut()
                .filter(|it| it.kernel == traced.name && it.variant == traced.variant);
            for dispatch in own {
                overrule(&mut dispatch.verdict, dispatch.limiter, answer);
            }
        }
        if let Some(traced) = kernel.limiter {
            add_trace(answer, traced);
        }
        kernel.limiter = answer.limiter;
    }
}

/// The counters' limiter, if it differs from `traced` and stands against it.
fn overruling(answer: &CounterAnswer, traced: Limiter) -> Option<Limiter> {
    use Limiter::*;
    let counted = answer.counted_limiter?;
    let has_busy_unit = answer.units.iter().any(|load| load.percent >= NEAR_PERCENT);
    // A trace counts the bytes that caches serve as the memory's, and the counters have just ruled that out.
    let stands =
        has_busy_unit || matches!(counted, SmallGrid | Imbalance) || traced == MemoryBandwidth;
    (stands && counted != traced && traced != Unknown).then_some(counted)
}

/// The words of the counters' own verdict after its limiter.
fn reason(answer: &CounterAnswer) -> &str {
    answer.verdict.split_once(": ").unwrap_or_default().1
}

/// Makes a traced dispatch's verdict that of the counters, if they decide.
fn overrule(verdict: &mut DispatchVerdict, traced: Limiter, answer: &CounterAnswer) {
    if let Some(counted) = overruling(answer, traced) {
        verdict.title = format!("Limited by {counted}");
        verdict.evidence = format!("By the counters of the whole GPU, {}", reason(answer));
        verdict.outlook = format!("The trace alone points to {traced}, and so do its findings.");
    }
}

fn add_trace(answer: &mut CounterAnswer, traced: Limiter) {
    answer.traced_limiter = Some(traced);
    let Some(counted) = answer.counted_limiter else {
        answer.limiter = Some(traced);
        answer.verdict = format!(
            "Limited by {traced}, as its trace shows. The counters cannot tell: {}",
            reason(answer)
        );
        return;
    };
    if counted == traced {
        answer.verdict += " Its trace agrees.";
    } else if overruling(answer, traced).is_some() {
        answer.verdict +=
            &format!(" That is measured on the whole GPU; its trace alone points to {traced}.");
    } else {
        answer.verdict = format!(
            "Limited by {traced}, as its trace shows. The counters alone point to {counted}: {}",
            reason(answer)
        );
        answer.limiter = Some(traced);
        // The first finding is that of the counters' own limiter.
        answer.findings.drain(..answer.findings.len().min(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::model::UnitLoad;
    use Limiter::*;

    fn answer(counted: Option<Limiter>, busiest_percent: f64) -> CounterAnswer {
        let busiest = UnitLoad {
            unit: Unit::Memory,
            percent: busiest_percent,
            launches: 1,
            is_lower_bound: false,
            bytes_per_second: None,
            peak: None,
        };
        CounterAnswer {
            limiter: counted,
            counted_limiter: counted,
            verdict: "Limited by something: the reason.".to_owned(),
            units: vec![busiest],
            ..CounterAnswer::default()
        }
    }

    #[test]
    fn counters_decide_if_a_unit_is_busy_and_a_disagreement_is_said() {
        for (counted, percent, traced, joined) in [
            (None, 20.0, Lds, Lds),
            (Some(MemoryLatency), 20.0, Synchronisation, Synchronisation),
            (Some(VectorAlu), 35.0, Synchronisation, Synchronisation),
            (Some(MemoryLatency), 20.0, MemoryBandwidth, MemoryLatency),
            (Some(MemoryBandwidth), 85.0, MemoryLatency, MemoryBandwidth),
            (Some(SmallGrid), 5.0, MemoryLatency, SmallGrid),
            (Some(Matrix), 90.0, Matrix, Matrix),
        ] {
            let mut answer = answer(counted, percent);
            add_trace(&mut answer, traced);
            assert_eq!(answer.limiter, Some(joined));
            assert_eq!(answer.traced_limiter, Some(traced));
            let disagree = counted.is_some_and(|counted| counted != traced);
            assert_eq!(answer.verdict.contains(" alone point"), disagree);
        }
    }

    #[test]
    fn a_dispatch_gets_the_verdict_of_counters_only_if_they_decide() {
        let mut verdict = DispatchVerdict::default();
        overrule(&mut verdict, Lds, &answer(Some(MemoryLatency), 20.0));
        assert_eq!(verdict, DispatchVerdict::default());
        overrule(&mut verdict, Lds, &answer(Some(MemoryBandwidth), 95.0));
        assert_eq!(verdict.title, "Limited by memory bandwidth");
        assert!(verdict.evidence.ends_with(", the reason.") && verdict.outlook.contains("the LDS"));
    }
}

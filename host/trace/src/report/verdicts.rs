//! Joins the verdicts of a kernel's counters and of its traces.
//!
//! Counters cover the whole GPU and know the bytes that reached the memory, so they decide whether a unit or the grid is
//! the limit. Where they only see that waves wait, a trace knows what for.

use super::model::{CounterAnswer, Limiter, Report};

/// Gives each kernel of `report` one limiter. Its times must already point to its counters and traces.
pub(super) fn join(report: &mut Report) {
    for kernel in &mut report.timing {
        let traced = kernel
            .traced
            .and_then(|place| report.kernels[place].limiter);
        kernel.limiter = traced;
        if let Some(place) = kernel.counted {
            let answer = &mut report.counters[place].answer;
            if let Some(traced) = traced {
                add_trace(answer, traced);
            }
            kernel.limiter = answer.limiter;
        }
    }
}

fn add_trace(answer: &mut CounterAnswer, traced: Limiter) {
    use Limiter::*;
    answer.traced_limiter = Some(traced);
    let Some(counted) = answer.counted_limiter else {
        answer.limiter = Some(traced);
        answer.verdict += &format!(" By its trace, it is limited by {traced}.");
        return;
    };
    if counted == traced {
        return;
    }
    let only_sees_waits = matches!(counted, MemoryLatency | InstructionLatency);
    // A trace counts the bytes that caches serve as the memory's, and the counters have just ruled that out.
    if only_sees_waits && traced != MemoryBandwidth {
        let (_, reason) = answer.verdict.split_once(": ").unwrap_or_default();
        answer.verdict = format!("Limited by {traced}, as its trace shows: {reason}");
        answer.limiter = Some(traced);
        // The first finding is that of the counters' own limiter.
        answer.findings.drain(..answer.findings.len().min(1));
    } else {
        answer.verdict +=
            &format!(" That is measured on the whole GPU; its trace alone points to {traced}.");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Limiter::*;

    #[test]
    fn counters_decide_unless_they_cannot_tell_or_only_see_waits() {
        for (counted, traced, joined) in [
            (None, Lds, Lds),
            (Some(MemoryLatency), Synchronisation, Synchronisation),
            (Some(MemoryLatency), MemoryBandwidth, MemoryLatency),
            (Some(MemoryBandwidth), MemoryLatency, MemoryBandwidth),
            (Some(Matrix), Matrix, Matrix),
        ] {
            let mut answer = CounterAnswer {
                limiter: counted,
                counted_limiter: counted,
                ..CounterAnswer::default()
            };
            add_trace(&mut answer, traced);
            assert_eq!(answer.limiter, Some(joined));
            assert_eq!(answer.traced_limiter, Some(traced));
        }
    }
}

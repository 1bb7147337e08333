//! Corrects the operations that counters halve, from the instructions that a trace saw run.

use super::findings::arithmetic;
use crate::report::model::{CounterAnswer, Unit, tidy};
use std::collections::BTreeMap;

/// Counts both halves of packed instructions. `packed_percent` is their share of the true operations, by type.
pub(in crate::report) fn count_packed(
    answer: &mut CounterAnswer,
    packed_percent: &BTreeMap<&'static str, f64>,
) {
    let old_evidence = arithmetic(answer, Unit::Vector);
    for operations in answer.operations.iter_mut().filter(|it| it.may_be_packed) {
        let Some(percent) = packed_percent.get(operations.number_type) else {
            continue;
        };
        let factor = 100.0 / (100.0 - percent / 2.0);
        operations.may_be_packed = false;
        operations.count = (factor * operations.count).round();
        operations.per_second = operations.per_second.map(|rate| (factor * rate).round());
        operations.per_byte = operations.per_byte.map(|ratio| tidy(factor * ratio));
        // rocprof-compute measures its ceilings without packed instructions.
        if let Some(peak) = operations.peak.as_mut().filter(|_| *percent > 0.0)
            && let Some(rated) = peak.rated_per_second
        {
            peak.per_second = rated;
            peak.is_measured = false;
        }
    }
    answer
        .operations
        .sort_by(|a, b| b.count.total_cmp(&a.count));

    if let Some((old, new)) = old_evidence.zip(arithmetic(answer, Unit::Vector))
        && let Some(finding) = answer.findings.iter_mut().find(|it| it.evidence == old)
    {
        finding.evidence = new;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::model::Operations;

    #[test]
    fn packed_instructions_count_twice_and_a_type_that_was_not_traced_stays_in_doubt() {
        let counted = |number_type| Operations {
            unit: Unit::Vector,
            number_type,
            count: 300.0,
            may_be_packed: true,
            launches: 1,
            per_second: Some(30.0),
            per_byte: Some(3.0),
            peak: None,
        };
        let mut answer = CounterAnswer {
            operations: vec![counted("f16"), counted("f32")],
            ..CounterAnswer::default()
        };
        // Of three instructions one is packed, and does half of the operations.
        count_packed(&mut answer, &[("f32", 50.0)].into());
        let corrected = Operations {
            count: 400.0,
            may_be_packed: false,
            per_second: Some(40.0),
            per_byte: Some(4.0),
            ..counted("f32")
        };
        assert_eq!(answer.operations, [corrected, counted("f16")]);
    }
}

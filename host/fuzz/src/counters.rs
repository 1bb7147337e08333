//! The evaluation of counters, however they were asked for.

use crate::{FAMILIES, GPUS};
use std::sync::LazyLock;
use wavetap_host::agent::Agent;
use wavetap_host::counters::{Catalogue, Plan};

pub static CATALOGUES: LazyLock<[Catalogue; GPUS.len()]> = LazyLock::new(|| {
    GPUS.map(|gfx| {
        Catalogue::new(
            &FAMILIES,
            &Agent::typical(&FAMILIES, gfx.parse().unwrap()).unwrap(),
        )
        .unwrap()
    })
});

/// Works out every value of `plan` from made-up counts.
pub fn evaluate(plan: &Plan) {
    let outputs = Vec::from_iter(
        plan.passes()
            .iter()
            .map(|pass| vec![1; pass.output_bytes()]),
    );
    for (pass, output) in plan.passes().iter().zip(&outputs) {
        for total in pass.evaluator().totals(output) {
            std::hint::black_box(total);
        }
    }
    assert!(
        plan.results(&outputs)
            .totals()
            .all(|(_, total)| total.is_none_or(f64::is_finite))
    );
}

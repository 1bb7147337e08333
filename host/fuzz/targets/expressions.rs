//! Names and formulas of counters, one a line, through the planner. The first byte picks the GPU.
#![no_main]

use wavetap_fuzz::counters::{CATALOGUES, evaluate};
use wavetap_fuzz::target;

const FORMULAS: [&str; 6] = [
    "SQ_WAVES\nL2CacheHit\nmemory",
    "100 * reduce(SQ_WAVES, sum) / (reduce(GRBM_GUI_ACTIVE, max) - -0.5e1) // a comment",
    "reduce(TA_TA_BUSY, avr, [DIMENSION_XCC, DIMENSION_INSTANCE]) + num_xcc * simd_count",
    "select(SQ_WAVES, [DIMENSION_SHADER_ENGINE=[0:1, 3]]) + TA_TA_BUSY[1]",
    "accumulate(SQ_LEVEL_WAVES, HIGH_RES)\nSQ_LEVEL_WAVES\nSQ_ACCUM_PREV",
    "SQ:4 + SQ:5 + SQ:6 + SQ:7 + SQ:8 + SQ:9 + SQ:10 + SQ:11 + SQ:0x12\nsq_waves_max",
];

target!(
    (0..CATALOGUES.len() as u8)
        .flat_map(|gpu| FORMULAS.map(|text| [&[gpu], text.as_bytes()].concat())),
    run
);

fn run(input: &[u8]) {
    let [choice, text @ ..] = input else { return };
    let catalogue = &CATALOGUES[usize::from(*choice) % CATALOGUES.len()];
    let text = String::from_utf8_lossy(text);
    if let Ok(plan) = catalogue.plan(text.lines()) {
        evaluate(&plan);
    }
    catalogue.derive(&text, |name| (name != text).then_some(2.0));
}

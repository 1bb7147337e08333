//! What counters cost the host: planning a request, and turning one dispatch's cells into rows of a file.

use criterion::Criterion;
use std::hint::black_box;
use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
use wavetap_host::agent::Agent;
use wavetap_host::counters::Catalogue;
use wavetap_host::{Families, Gfx};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let families = Families::linked();
    let mi300x = Agent::typical(&families, Gfx::new(9, 4, 2)).unwrap();
    let catalogue = || Catalogue::new(&families, &mi300x).unwrap();

    criterion.bench_function("plan every gfx942 counter", |bench| {
        bench.iter(|| {
            let catalogue = catalogue();
            catalogue
                .plan(catalogue.counters().iter().map(|counter| &counter.name))
                .unwrap()
        })
    });

    for preset in ["instructions", "memory"] {
        let plan = catalogue().plan([preset]).unwrap();
        let pass = &plan.passes()[0];
        let output: Vec<_> = (0..pass.output_bytes() as u64 / 8)
            .flat_map(u64::to_le_bytes)
            .collect();
        let mut evaluator = pass.evaluator();
        let mut file = CounterWriter::new(std::io::sink()).unwrap();
        let dispatch = Dispatch::default();
        criterion.bench_function(
            &format!("a dispatch of {preset}, {} cells", output.len() / 8),
            |bench| {
                bench.iter(|| {
                    file.append(&dispatch, evaluator.totals(black_box(&output)))
                        .unwrap()
                })
            },
        );
    }
    criterion.final_summary();
}

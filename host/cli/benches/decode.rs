//! Tokenising, the full decode and the report for each family, on one thread.

mod synthetic;

use criterion::{Criterion, Throughput};
use wavetap_core::sqtt::Records;
use wavetap_host::Families;
use wavetap_trace::capture::{Capture, Trace, TracedDispatch};
use wavetap_trace::code::CodeObject;
use wavetap_trace::decode::{Detail, Observer, Options, decode};
use wavetap_trace::report::{Analysis, Query, Selection};
use wavetap_trace::stats::Summer;

struct LastToken(i64);

impl Observer for LastToken {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Tokens([.., last]) = records {
            self.0 = last.time;
        }
    }
}

fn main() {
    let families = Families::linked();
    let mut criterion = Criterion::default().configure_from_args();
    let options = Options::new(&families);
    for gfx in [
        "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
    ]
    .map(|name| name.parse().unwrap())
    {
        let made = synthetic::Synthetic::new(families.get(gfx).unwrap().as_ref(), gfx);
        let bytes = made
            .stretches(4 << 20, 4 << 20)
            .collect::<Vec<_>>()
            .concat();
        let mut group = criterion.benchmark_group(gfx.to_string());
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        let code = CodeObject::parse(made.kernel.elf().to_vec()).unwrap();
        let dispatch = TracedDispatch::new(
            1,
            vec![Trace::in_memory("synthetic.att", 0, bytes)],
            [(1, code, None)],
        );
        let run = |detail, observer: &mut dyn Observer| {
            let health = decode(&dispatch, &dispatch.traces[0], &options, detail, observer)
                .unwrap()
                .health;
            assert_eq!(
                (health.stitched, health.mismatches),
                (health.instructions, 0)
            );
        };
        group.bench_function("tokens", |bench| {
            bench.iter(|| run(Detail::TOKENS, &mut LastToken(0)))
        });
        group.bench_function("statistics", |bench| {
            bench.iter(|| run(Detail::PIECES, &mut Summer::default()))
        });
        group.bench_function("whole waves", |bench| {
            bench.iter(|| run(Detail::WHOLE_WAVES, &mut Summer::default()))
        });
        let capture = Capture::of(vec![dispatch.clone()]);
        group.bench_function("report", |bench| {
            bench.iter(|| {
                let analysis = Analysis::new(&capture, &options, Selection::default()).unwrap();
                analysis.report(&Query::default()).unwrap()
            })
        });
        group.finish();
    }
    criterion.final_summary();
}

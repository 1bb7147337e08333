//! Decoding through a plugin against decoding with the same family linked in.
//!
//! ```text
//! cargo build --profile bench -p wavetap-mi300-plugin -p wavetap-gfx12-plugin
//! cargo bench -p wavetap-host --bench plugin
//! ```
//!
//! The sink does next to nothing, so the table's share is larger here than in any real use.

use criterion::{Criterion, Throughput};
use std::time::{Duration, Instant};
use wavetap_core::sqtt::{Category, Detail, Location, Piece, Records, Sink, Step};
use wavetap_host::{Families, Family, Gfx};

const SLOTS: u64 = 8;
const ROUNDS: u64 = 100;
const INSTRUCTIONS: u64 = 400;

struct Count(u64);

impl Sink for Count {
    fn records(&mut self, _: Records<'_>) {}

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        self.0 += piece.ready as u64;
        piece.ready
    }
}

/// Rounds of waves that take turns on one SIMD.
fn trace(family: &dyn Family, gfx: Gfx) -> Vec<u8> {
    const MIX: [Category; 5] = [
        Category::VALU,
        Category::VALU,
        Category::SALU,
        Category::LDS,
        Category::VALU,
    ];
    let wave = |slot: u64| Location {
        cu: 1,
        simd: 0,
        slot: slot as u8,
    };
    let step = |turn: u64| match (
        4 * turn + 100,
        wave(turn % SLOTS),
        turn / SLOTS % (INSTRUCTIONS + 2),
    ) {
        (time, wave, 0) => Step::wave_start(time, wave, 0),
        (time, wave, at @ ..=INSTRUCTIONS) => {
            Step::issue(time, wave, MIX[at as usize % MIX.len()], 4)
        }
        (time, wave, _) => Step::wave_end(time, wave),
    };
    family
        .write_trace(
            gfx,
            wave(0),
            &Vec::from_iter((0..ROUNDS * SLOTS * (INSTRUCTIONS + 2)).map(step)),
        )
        .unwrap()
}

fn decode(family: &dyn Family, trace: &[u8]) -> Duration {
    let start = Instant::now();
    let mut decoder = family.decoder(trace, Detail::PIECES).unwrap();
    let mut count = Count(0);
    decoder.feed(trace, true, &mut count);
    decoder.finish(&mut count);
    assert!(count.0 >= ROUNDS * SLOTS * INSTRUCTIONS);
    start.elapsed()
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for gfx in [Gfx::new(9, 4, 2), Gfx::new(12, 0, 1)] {
        let linked = Families::linked();
        let mut loaded = Families::default();
        let linked = linked.get(gfx).unwrap().as_ref();
        let library = std::env::current_exe()
            .unwrap()
            .with_file_name(format!("libwavetap_{}.so", linked.name()));
        if let Err(missing) = loaded.load(&library) {
            println!(
                "{missing}; run `cargo build --profile bench -p wavetap-{}-plugin` first",
                linked.name()
            );
            continue;
        }
        let plugin = loaded.get(gfx).unwrap().as_ref();
        let trace = trace(linked, gfx);

        let mut group = criterion.benchmark_group(gfx.to_string());
        group.throughput(Throughput::Bytes(trace.len() as u64));
        group.bench_function("linked", |bench| bench.iter(|| decode(linked, &trace)));
        group.bench_function("plugin", |bench| bench.iter(|| decode(plugin, &trace)));
        group.finish();

        // Taking turns keeps a busy machine from favouring one side.
        let mut ratios: Vec<_> = (0..201)
            .map(|_| decode(plugin, &trace).div_duration_f64(decode(linked, &trace)))
            .collect();
        ratios.sort_by(f64::total_cmp);
        println!(
            "{gfx}: the plugin takes {:.3} times as long as the linked family (median of 201 turns)",
            ratios[100]
        );
    }
    criterion.final_summary();
}

//! The host's work for one dispatch: choosing it, rewriting its packet, and writing its rows through to a file. For
//! one that is counted it also has its turn, reading its counters and working out the metrics.
//!
//! It leaves out what the HSA runtime does: copying the packets to the ring, converting ticks, and waking the thread
//! that waits.
#![allow(missing_docs)]

#[allow(dead_code, reason = "the tests need the rest")]
#[path = "../tests/all/rig.rs"]
mod rig;
#[path = "../tests/all/signals.rs"]
mod signals;

use criterion::{Criterion, criterion_group, criterion_main};
use rig::{QUEUE, Rig};
use std::time::{Duration, Instant};
use wavetap_core::aql::AqlPacket;
use wavetap_host::device::{Device, KernelTime};
use wavetap_tool::injector::Handling;
use wavetap_tool::launchers::{Launcher, Reservations};
use wavetap_tool::results::Conditions;
use wavetap_tool::serialiser::{Limits, Serialiser};

const EIGHT: &str = "SQ_WAVES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_INSTS_VMEM SQ_WAVE_CYCLES SQ_BUSY_CYCLES";
const TIME: KernelTime = KernelTime::new(311_665_854_003_882, 311_665_854_402_646);
/// The kernels that end between two collections, at 100,000 launches a second.
const BATCH: u64 = 1000;

fn submit(rig: &mut Rig) -> (Handling, Vec<AqlPacket>) {
    rig.rewrite(rig.workload.dispatch(1000))
}

fn time(rig: &mut Rig, dispatches: u64) {
    let mut reservations = Reservations::default();
    for number in 1..=dispatches {
        reservations.add(number..number + 1, Launcher::current());
        rig.origin.thread = reservations.take(number).unwrap().thread;
        let (handling, packets) = submit(rig);
        if handling.gated.is_none() {
            let signal = packets[0].completion_signal;
            rig.signals.end_kernel(signal, TIME.start_ns, TIME.end_ns);
        }
        if number % BATCH == 0 {
            rig.timer.collect();
        }
    }
    rig.timer.collect();
}

fn counted(criterion: &mut Criterion, name: &str, gfx: &str, counters: &str) {
    let mut rig = Rig::on(gfx, &[("pmc", counters)]);
    // One real run leaves values in the output buffer, which every later dispatch then reads.
    let (_, packets) = submit(&mut rig);
    rig.gpu.run(&packets, Duration::from_secs(1)).unwrap();
    let mut serialiser = Serialiser::new(Limits {
        watchdog: Duration::from_secs(30),
        timeout: None,
    });
    criterion.bench_function(name, |bencher| {
        bencher.iter(|| {
            let (turn, pending) = submit(&mut rig).0.gated.expect("the dispatch is measured");
            serialiser.submit(QUEUE.id, turn, pending);
            serialiser.report(QUEUE.id);
            serialiser.admit(Instant::now()).unwrap();
            let conditions = Conditions {
                time: Some(TIME),
                now_ns: TIME.end_ns,
                ..Conditions::default()
            };
            rig.results
                .save(serialiser.report(QUEUE.id).unwrap().dispatch, conditions);
        });
    });
    assert!(rig.recorder.can_write());
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// A million dispatches are one sample, so this needs no statistics. More would pass an automatic run's limit.
fn timed(name: &str, keys: &[(&str, &str)]) {
    const FIRST: u64 = 10_000;
    const MORE: u64 = 1_000_000;
    let mut rig = Rig::new(keys);
    time(&mut rig, FIRST);
    let before_kib = resident_kib();
    let start = Instant::now();
    time(&mut rig, MORE);
    let nanoseconds = start.elapsed().as_nanos() as u64 / MORE;
    assert!(rig.recorder.can_write() && rig.recorder.times_kernels());
    println!(
        "{name}: {nanoseconds} ns a dispatch and {} signals; {before_kib} KiB resident after {FIRST} dispatches, {} KiB after {MORE} more",
        rig.signals.made(),
        resident_kib()
    );
}

fn benchmarks(criterion: &mut Criterion) {
    timed("--kernel-trace", &[("kernel_trace", "true")]);
    timed("automatic run", &[]);
    counted(criterion, "gfx942, one counter", "gfx942", "SQ_WAVES");
    counted(criterion, "gfx942, eight SQ counters", "gfx942", EIGHT);
    counted(criterion, "gfx942, L2CacheHit", "gfx942", "L2CacheHit");
    counted(
        criterion,
        "gfx1201, instructions",
        "gfx1201",
        "instructions",
    );
}

criterion_group! {
    name = benches;
    // Each second writes some hundred megabytes of rows.
    config = Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = benchmarks
}
criterion_main!(benches);

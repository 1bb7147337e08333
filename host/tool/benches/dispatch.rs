//! The host's work for one dispatch: choosing it, rewriting its packet, and writing its rows through to a file. For
//! one that is counted it also has its turn, reading its counters and working out the metrics.
//!
//! It leaves out what the HSA runtime does: copying the packets to the ring, converting ticks, and waking the thread
//! that waits.
#![allow(missing_docs)]

#[path = "../tests/all/signals.rs"]
mod signals;

use criterion::{Criterion, criterion_group, criterion_main};
use signals::Signals;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use wavetap_core::aql::{AqlPacket, Signal};
use wavetap_host::agent::System;
use wavetap_host::collect::Workload;
use wavetap_host::device::{Device, KernelTime};
use wavetap_host::{Families, job::Job, kernel::Kernel};
use wavetap_record::inside::Recorder;
use wavetap_sim::Simulator;
use wavetap_tool::code::Code;
use wavetap_tool::describe::Origin;
use wavetap_tool::injector::{Handling, Injector, Output, prepare};
use wavetap_tool::packets::QueueSignals;
use wavetap_tool::results::{Conditions, ResultWriter};
use wavetap_tool::serialiser::{Limits, QueueId, Serialiser};
use wavetap_tool::timer::KernelTimer;

const EIGHT: &str = "SQ_WAVES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_INSTS_VMEM SQ_WAVE_CYCLES SQ_BUSY_CYCLES";
const TIME: KernelTime = KernelTime::new(311_665_854_003_882, 311_665_854_402_646);
/// The kernels that end between two collections, at 100,000 launches a second.
const BATCH: u64 = 1000;

const QUEUE: QueueSignals = QueueSignals {
    id: QueueId(1),
    progress: Signal(1),
    wake: Signal(2),
    gate: Signal(3),
    timing: Signal(4),
    begun: Signal(5),
    ended: Signal(6),
    holding: Signal(7),
    release: Signal(8),
};

struct Bench {
    gpu: Arc<Simulator>,
    workload: Workload,
    recorder: &'static Recorder,
    injector: Injector,
    results: ResultWriter,
    signals: Signals,
    timer: KernelTimer,
    code: Code,
    packets: Vec<AqlPacket>,
    _folder: TempDir,
}

impl Bench {
    fn new(gfx: &str, key: &str, value: &str) -> Self {
        let families = Families::linked();
        let gfx = gfx.parse().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let gpu = Arc::new(Simulator::typical(&families, gfx).unwrap());
        let kernel = Kernel::sample(families.get(gfx).unwrap().as_ref(), gfx).unwrap();
        let mut job = Job::default();
        job.set(key, value).unwrap();
        let system = System::with_agent(gpu.agent().clone());
        let recorder = Recorder::standalone(job, folder.path(), families, system).unwrap();
        let recorder = Box::leak(Box::new(recorder));
        let setup = recorder.setup(gpu.agent()).unwrap();
        let (injector, results) = prepare(recorder, gpu.agent(), &setup, gpu.clone()).unwrap();
        let signals = Signals::default();
        Self {
            workload: Workload::new(&*gpu, &kernel).unwrap(),
            timer: KernelTimer::new(Box::new(signals.clone()), results.time_writer()),
            gpu,
            recorder,
            injector,
            results,
            signals,
            code: Code::default(),
            packets: Vec::new(),
            _folder: folder,
        }
    }

    fn submit(&mut self) -> Handling {
        self.packets.clear();
        let mut output = Output {
            queue: &QUEUE,
            timer: &self.timer,
            packets: &mut self.packets,
            releases: 0,
        };
        let packet = self.workload.dispatch(1000);
        self.injector
            .rewrite(packet, &Origin::default(), &mut self.code, &mut output)
    }

    fn time(&mut self, dispatches: u64) {
        for number in 1..=dispatches {
            if self.submit().gated.is_none() {
                self.signals.end_kernel(
                    self.packets[0].completion_signal,
                    TIME.start_ns,
                    TIME.end_ns,
                );
            }
            if number % BATCH == 0 {
                self.timer.collect();
            }
        }
        self.timer.collect();
    }
}

fn counted(criterion: &mut Criterion, name: &str, gfx: &str, counters: &str) {
    let mut bench = Bench::new(gfx, "pmc", counters);
    // One real run leaves values in the output buffer, which every later dispatch then reads.
    bench.submit();
    bench
        .gpu
        .run(&bench.packets, Duration::from_secs(1))
        .unwrap();
    let mut serialiser = Serialiser::new(Limits {
        watchdog: Duration::from_secs(30),
        timeout: None,
    });
    criterion.bench_function(name, |bencher| {
        bencher.iter(|| {
            let (turn, pending) = bench.submit().gated.expect("the dispatch is measured");
            serialiser.submit(QUEUE.id, turn, pending);
            serialiser.report(QUEUE.id);
            serialiser.admit(Instant::now()).unwrap();
            let conditions = Conditions {
                time: Some(TIME),
                now_ns: TIME.end_ns,
                ..Conditions::default()
            };
            bench
                .results
                .save(serialiser.report(QUEUE.id).unwrap().dispatch, conditions);
        });
    });
    assert!(bench.recorder.can_write());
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
fn timed(name: &str, key: &str, value: &str) {
    const FIRST: u64 = 10_000;
    const MORE: u64 = 1_000_000;
    let mut bench = Bench::new("gfx942", key, value);
    bench.time(FIRST);
    let before_kib = resident_kib();
    let start = Instant::now();
    bench.time(MORE);
    let nanoseconds = start.elapsed().as_nanos() as u64 / MORE;
    assert!(bench.recorder.can_write() && bench.recorder.times_kernels());
    println!(
        "{name}: {nanoseconds} ns a dispatch and {} signals; {before_kib} KiB resident after {FIRST} dispatches, {} KiB after {MORE} more",
        bench.signals.made(),
        resident_kib()
    );
}

fn benchmarks(criterion: &mut Criterion) {
    timed("--kernel-trace", "kernel_trace", "true");
    timed("automatic run", "output_file", "automatic");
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

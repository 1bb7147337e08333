//! The host's work for one profiled dispatch: choosing it, rewriting its packet, giving it its turn, reading its
//! counters, working out the metrics, and writing its rows through to a file.
//!
//! It leaves out what the HSA runtime does: copying the packets to the ring, and waking the thread that waits.
#![allow(missing_docs)]

use criterion::{Criterion, criterion_group, criterion_main};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wavetap_core::aql::Signal;
use wavetap_host::agent::System;
use wavetap_host::collect::Workload;
use wavetap_host::device::{Device, KernelTime};
use wavetap_host::{Families, job::Job, kernel::Kernel};
use wavetap_record::inside::Recorder;
use wavetap_sim::Simulator;
use wavetap_tool::code::Code;
use wavetap_tool::injector::{Handling, QueueSignals, prepare};
use wavetap_tool::results::Conditions;
use wavetap_tool::serialiser::{Limits, QueueId, Serialiser};

const EIGHT: &str = "SQ_WAVES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_INSTS_VMEM SQ_WAVE_CYCLES SQ_BUSY_CYCLES";

fn per_dispatch(criterion: &mut Criterion, name: &str, gfx: &str, counters: &str) {
    let families = Families::linked();
    let gfx = gfx.parse().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let gpu = Arc::new(Simulator::typical(&families, gfx).unwrap());
    let workload = Workload::new(
        &*gpu,
        &Kernel::sample(families.get(gfx).unwrap().as_ref(), gfx).unwrap(),
    )
    .unwrap();
    let mut job = Job::default();
    let system = System::with_agent(gpu.agent().clone());
    job.set("pmc", counters).unwrap();
    let recorder = Box::leak(Box::new(
        Recorder::standalone(job, folder.path(), families, system).unwrap(),
    ));
    let setup = recorder.setup(gpu.agent()).unwrap();
    let (mut injector, mut results) = prepare(recorder, gpu.agent(), &setup, gpu.clone()).unwrap();

    let queue = QueueSignals {
        id: QueueId(1),
        progress: Signal(1),
        wake: Signal(2),
        gate: Signal(3),
        timing: Signal(4),
        begun: Signal(5),
        ended: Signal(6),
    };
    let packet = workload.dispatch(1000);
    let mut code = Code::default();
    let mut packets = Vec::new();
    // One real run leaves values in the output buffer, which every later dispatch then reads.
    injector.rewrite(packet, &queue, 1, &mut code, &mut packets);
    gpu.run(&packets, Duration::from_secs(1)).unwrap();

    let mut serialiser = Serialiser::new(Limits {
        watchdog: Duration::from_secs(30),
        timeout: None,
    });
    let time = KernelTime::new(311_665_854_003_882, 311_665_854_402_646);
    criterion.bench_function(name, |bencher| {
        bencher.iter(|| {
            packets.clear();
            let handling = injector.rewrite(packet, &queue, 1, &mut code, &mut packets);
            let Handling::Gated(turn, pending) = handling else {
                panic!("the dispatch is not measured");
            };
            serialiser.submit(queue.id, turn, pending);
            serialiser.report(queue.id);
            serialiser.admit(Instant::now()).unwrap();
            let conditions = Conditions {
                time: Some(time),
                ..Conditions::default()
            };
            results.save(serialiser.report(queue.id).unwrap().dispatch, conditions);
        });
    });
    assert!(recorder.can_write());
}

fn benchmarks(criterion: &mut Criterion) {
    per_dispatch(criterion, "gfx942, one counter", "gfx942", "SQ_WAVES");
    per_dispatch(criterion, "gfx942, eight SQ counters", "gfx942", EIGHT);
    per_dispatch(criterion, "gfx942, L2CacheHit", "gfx942", "L2CacheHit");
    per_dispatch(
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

//! The collectors stop what they started, whatever happens.

use crate::common::*;
use std::time::Duration;
use wavetap_core::GpuAddress;
use wavetap_core::aql::{AqlPacket, KernelDispatch};
use wavetap_core::trace_control::{Settings, Trace};
use wavetap_host::collect::{CollectError, CounterCollector, CounterPackets, TraceCollector};
use wavetap_host::device::{Allocator, Device, DeviceError, Purpose};
use wavetap_sim::{Simulator, Trouble};

const SOON: Duration = Duration::from_millis(5);

pub(crate) fn small_trace(
    device: &Simulator,
    change: impl FnOnce(&mut Settings),
) -> Trace<'static> {
    let mut settings = Settings::default();
    settings.buffer_bytes = 1 << 20;
    change(&mut settings);
    Trace::new(&gpu(device.agent()), &settings).unwrap()
}

fn is_collecting(device: &Simulator) -> bool {
    device.with_engine(|engine| engine.is_collecting())
}

fn set_trouble(device: &Simulator, trouble: Option<Trouble>) {
    device.with_engine(|engine| engine.set_trouble(trouble));
}

fn stray_kernel() -> AqlPacket {
    KernelDispatch::new(GpuAddress(0x40), GpuAddress(0), [64, 1, 1], [64, 1, 1]).into()
}

#[test]
fn device_wide_counts_grow_from_read_to_read_and_begin_again_at_each_start() {
    let (device, workload) = loaded("gfx90a");
    let layout = waves_layout(device.agent());
    let mut collector = CounterCollector::new(&device, &layout).unwrap();
    assert_eq!(collector.read(), Err(CollectError::NotStarted));
    for _ in 0..2 {
        collector.start().unwrap();
        for waves in [7, 14] {
            device.run(&[workload.dispatch(7)], SOON).unwrap();
            assert_eq!(total(&layout, &collector.read().unwrap()), waves);
        }
        collector.stop().unwrap();
        assert!(!is_collecting(&device));
    }
}

#[test]
fn dispatches_in_flight_keep_their_own_values_when_each_has_its_own_packets() {
    let (device, workload) = loaded("gfx942");
    let layout = waves_layout(device.agent());
    let sets =
        [3, 500].map(|workgroups| (workgroups, CounterPackets::new(&device, &layout).unwrap()));
    let batch = sets.each_ref().map(|(size, set)| {
        [
            set.start(),
            workload.dispatch(*size),
            set.read(),
            set.stop(),
        ]
    });
    assert_eq!(device.run(batch.as_flattened(), SOON).unwrap().len(), 2);
    let mut output = Vec::new();
    for (workgroups, set) in &sets {
        set.fetch(&mut output).unwrap();
        assert_eq!(total(&layout, &output), u64::from(*workgroups));
    }
}

#[test]
fn a_dropped_collector_stops_and_frees_its_buffers() {
    for gfx in GPUS {
        let (device, workload) = loaded(gfx);
        let before = device.allocations();
        let mut counters = CounterCollector::new(&device, &waves_layout(device.agent())).unwrap();
        counters.start().unwrap();
        assert!(is_collecting(&device));
        drop(counters);
        assert!(!is_collecting(&device), "{gfx}");

        let mut trace = TraceCollector::new(&device, &small_trace(&device, |_| ())).unwrap();
        trace.start(workload.code()).unwrap();
        assert!(is_collecting(&device));
        drop(trace);
        assert_eq!(
            (is_collecting(&device), device.allocations()),
            (false, before),
            "{gfx}"
        );
    }
}

#[test]
fn a_kernel_that_faults_leaves_nothing_running_and_the_collectors_usable() {
    let (device, workload) = loaded("gfx1201");
    let layout = waves_layout(device.agent());
    let mut counters = CounterCollector::new(&device, &layout).unwrap();
    assert!(
        counters
            .measure(&[stray_kernel()])
            .unwrap_err()
            .to_string()
            .contains("at 0x40 are not mapped")
    );
    assert!(!is_collecting(&device));
    assert_eq!(
        total(
            &layout,
            &counters.measure(&[workload.dispatch(2)]).unwrap().output
        ),
        4
    );

    let mut trace = TraceCollector::new(&device, &small_trace(&device, |_| ())).unwrap();
    assert!(matches!(
        trace.measure(&[], &[stray_kernel()]),
        Err(CollectError::Device(DeviceError::Fault(_)))
    ));
    assert!(!is_collecting(&device));
    assert_eq!(trace.finish(), Err(CollectError::NotStarted));
}

#[test]
fn after_a_hang_the_buffers_stay_so_that_the_queue_can_still_drain() {
    let (device, workload) = loaded("gfx942");
    set_trouble(&device, Some(Trouble::Hang));
    let collector = CounterCollector::new(&device, &waves_layout(device.agent())).unwrap();
    let failure = collector
        .with_timeout(SOON)
        .measure(&[workload.dispatch(1)]);
    assert_eq!(failure, Err(DeviceError::Timeout(SOON).into()));
    assert!(is_collecting(&device));

    set_trouble(&device, None);
    assert_eq!(
        device.run(&[], SOON),
        Ok(vec![]),
        "the read and the stop would fault on freed buffers"
    );
    assert!(!is_collecting(&device));
}

#[test]
fn gated_clocks_give_zeros_and_no_error() {
    let (device, workload) = loaded("gfx1100");
    let layout = waves_layout(device.agent());
    set_trouble(&device, Some(Trouble::GatedCounters));
    let counted = CounterCollector::new(&device, &layout)
        .unwrap()
        .measure(&[workload.dispatch(9)])
        .unwrap();
    assert_eq!(total(&layout, &counted.output), 0);
}

#[test]
fn a_full_trace_buffer_is_reported_on_every_gpu_whether_injected_or_real() {
    for gfx in GPUS {
        let (device, workload) = loaded(gfx);
        let mut collector = TraceCollector::new(&device, &small_trace(&device, |_| ())).unwrap();
        let mut warning = || {
            collector
                .measure(workload.code(), &[workload.dispatch(64)])
                .unwrap()
                .engines[0]
                .warning()
        };
        set_trouble(&device, Some(Trouble::FullTraceBuffer));
        assert!(
            warning().unwrap().to_string().contains("filled its buffer"),
            "{gfx}"
        );
        set_trouble(&device, None);
        assert_eq!(warning(), None, "{gfx}");
    }
    let (device, workload) = loaded("gfx90a");
    device.with_engine(|engine| engine.set_loop_trips(4000));
    let trace = small_trace(&device, |settings| settings.buffer_bytes = 1 << 17);
    let traced = TraceCollector::new(&device, &trace)
        .unwrap()
        .measure(workload.code(), &[workload.dispatch(1)])
        .unwrap();
    assert_eq!(
        (
            traced.engines[0].status.full,
            traced.engines[0].status.bytes
        ),
        (true, 1 << 17)
    );
}

#[test]
fn a_kernel_too_long_to_simulate_completes_and_its_trace_ends_as_if_full() {
    let (device, workload) = loaded("gfx90a");
    device.with_engine(|engine| engine.set_loop_trips(u32::MAX));
    let trace = small_trace(&device, |settings| settings.buffer_bytes = 64 << 20);
    let traced = TraceCollector::new(&device, &trace)
        .unwrap()
        .measure(workload.code(), &[workload.dispatch(1000)])
        .unwrap();
    assert!(traced.engines[0].status.full);
    assert!(traced.engines[0].bytes.len() > 1 << 20);
    let work = device.last_work().unwrap();
    assert_eq!(work.waves(), 1000);
    assert!(work.cycles() > 1 << 22);
}

#[test]
fn buffers_refuse_accesses_past_their_end_and_code_for_another_gpu_is_refused() {
    let (device, _) = loaded("gfx90a");
    let mut buffer = device.allocate(Purpose::Results, 8).unwrap();
    assert_eq!(
        buffer.write(4, &[0; 5]),
        Err(DeviceError::OutOfBounds {
            offset: 4,
            length: 5,
            bytes: 8
        })
    );
    assert!(buffer.read(usize::MAX, &mut [0; 2]).is_err());
    assert!(matches!(
        device.allocate(Purpose::Trace, usize::MAX),
        Err(DeviceError::OutOfMemory { .. })
    ));

    let other = sample("gfx942".parse().unwrap());
    assert!(
        device
            .load(other.elf())
            .unwrap_err()
            .to_string()
            .contains("not built for gfx90a")
    );
    assert!(matches!(
        device.load(&other.elf()[..40]),
        Err(DeviceError::BadCode(_))
    ));
}

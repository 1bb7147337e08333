//! The times of kernels that run freely.

use crate::rig::{Rig, THEIRS, words};
use wavetap_core::aql::{AqlPacket, Barrier, Header, Signal};
use wavetap_host::device::KernelTime;
use wavetap_tool::roctx::OpenRanges;

const TIMES: [&str; 3] = ["Dispatch_Id", "Start_Timestamp", "End_Timestamp"];

fn timing() -> Rig {
    Rig::new(&[("kernel_trace", "true")])
}

/// Submits a kernel, and returns the signal that the GPU is to complete.
fn submit(rig: &mut Rig, has_barrier_bit: bool, signal: Signal) -> Signal {
    let mut kernel = rig.workload.dispatch(3).with_signal(signal);
    kernel.header = Header::new(kernel.header.kind());
    if has_barrier_bit {
        kernel = kernel.after_earlier_packets();
    }
    let (handling, packets) = rig.rewrite(kernel);
    let [timed] = packets[..] else {
        panic!("{}", words(&packets));
    };
    assert!(handling.gated.is_none());
    assert_eq!(timed.with_signal(signal), kernel, "only the signal changes");
    timed.completion_signal
}

#[test]
fn kernels_may_end_in_any_order_and_the_program_s_signal_gets_its_kernel_s_times() {
    let mut rig = timing();
    let first = submit(&mut rig, false, Signal::default());
    let second = submit(&mut rig, false, THEIRS);
    rig.timer.collect();
    assert_eq!(*rig.signals.completed.lock().unwrap(), []);

    rig.signals.end_kernel(second, 150, 200);
    rig.timer.collect();
    assert_eq!(
        *rig.signals.completed.lock().unwrap(),
        [(THEIRS, Some(KernelTime::new(150, 200)))]
    );
    rig.signals.end_kernel(first, 100, 900);
    rig.timer.collect();
    assert_eq!(rig.kernel_trace(&TIMES), ["2 150 200", "1 100 900"]);
}

#[test]
fn a_barrier_behind_a_signal_that_the_host_owes_waits_for_the_host() {
    let mut rig = timing();
    let barrier = AqlPacket::from(Barrier::all_of([]))
        .after_earlier_packets()
        .with_signal(THEIRS);
    let behind = |rig: &mut Rig| words(&rig.rewrite(barrier).1);

    submit(&mut rig, true, Signal::default());
    assert_eq!(behind(&mut rig), "their-barrier");
    submit(&mut rig, true, THEIRS);
    submit(&mut rig, true, THEIRS);
    assert_eq!(behind(&mut rig), "hold wake release their-barrier");
    assert_eq!(behind(&mut rig), "their-barrier");
}

#[test]
fn signals_are_used_again_and_a_kernel_that_was_not_stamped_has_no_row() {
    let mut rig = timing();
    for end_ns in [300, 0, 500] {
        let signal = submit(&mut rig, true, THEIRS);
        rig.signals.end_kernel(signal, end_ns / 2, end_ns);
        rig.timer.collect();
    }
    assert_eq!(rig.signals.made(), 1);
    assert_eq!(rig.signals.completed.lock().unwrap().len(), 3);
    assert_eq!(rig.kernel_trace(&TIMES), ["1 150 300", "3 250 500"]);
}

#[test]
fn kernel_filters_do_not_apply_to_times_and_a_counted_kernel_has_its_row_too() {
    let mut rig = Rig::new(&[
        ("kernel_trace", "true"),
        ("pmc", "SQ_WAVES"),
        ("kernel_iteration_range", "2"),
    ]);
    assert_eq!(rig.launch(1), "report wake gate pooled-kernel report wake");
    rig.launch(2);
    assert_eq!(rig.waves(), [Some(2.0)]);
    assert_eq!(rig.kernel_trace(&TIMES), ["1 1000 3000", "2 1000 4000"]);
}

#[test]
fn ranges_name_filter_and_group_the_kernels_inside_them() {
    let mut rig = Rig::new(&[
        ("kernel_trace", "true"),
        ("kernel_rename", "true"),
        ("range_include_regex", "step"),
    ]);
    for is_included in [false, true] {
        rig.origin.ranges = Some(OpenRanges {
            path: ["step".into(), "forward".into()].into(),
            innermost: "forward".into(),
            is_included,
        });
        rig.launch(1);
    }
    assert_eq!(
        rig.kernel_trace(&["Dispatch_Id", "Kernel_Name"]),
        ["2 forward"]
    );
    assert_eq!(
        std::fs::read_to_string(rig.folder.path().join("a_range_times.jsonl")).unwrap(),
        "{\"version\":1,\"ranges\":[\"step\",\"forward\"],\"launches\":1,\"nanoseconds\":2000}\n"
    );
}

//! One trace over consecutive dispatches.

use crate::rig::{Rig, words};
use wavetap_tool::results::Conditions;
use wavetap_tool::serialiser::QueueId;

fn consecutive(dispatches: &str, selected: &str) -> Rig {
    Rig::new(&[
        ("att_consecutive_kernels", dispatches),
        ("kernel_iteration_range", selected),
    ])
}

fn next(rig: &mut Rig) -> String {
    words(&rig.rewrite(rig.workload.dispatch(400)).1)
}

#[test]
fn one_start_and_one_stop_surround_the_dispatches_and_a_selected_one_restarts_the_count() {
    let mut rig = consecutive("3", "1,3");
    let (first, packets) = rig.rewrite(rig.workload.dispatch(400));
    assert_eq!(
        words(&packets),
        "report wake gate pm4 pm4 pm4 kernel-then-ended"
    );
    for _ in 2..=4 {
        assert_eq!(next(&mut rig), "kernel-then-ended");
    }
    assert_eq!(next(&mut rig), "kernel-then-ended pm4 report wake gate");
    assert_eq!(next(&mut rig), "kernel-then-ended");

    rig.results
        .save(first.gated.unwrap().1, Conditions::default());
    let lines = rig
        .launches()
        .into_iter()
        .map(|it| (it.dispatch_id, it.trace_dispatch));
    assert_eq!(
        Vec::from_iter(lines),
        [
            (1, None),
            (2, Some(1)),
            (3, Some(1)),
            (4, Some(1)),
            (5, Some(1))
        ]
    );
}

#[test]
fn code_that_is_loaded_inside_a_span_is_announced_before_it_runs() {
    let mut rig = Rig::new(&[
        ("att_consecutive_kernels", "9"),
        ("kernel_include_regex", "gemm"),
    ]);
    next(&mut rig);
    rig.load(2, b"more", "softmax");
    assert_eq!(next(&mut rig), "pm4 kernel-then-ended");
    assert_eq!(next(&mut rig), "kernel-then-ended");
}

#[test]
fn another_queue_s_turn_cuts_a_span() {
    let mut rig = consecutive("9", "1-2");
    let (first, _) = rig.rewrite(rig.workload.dispatch(400));
    let span = first.gated.unwrap().1.span.unwrap();
    assert!(!span.lock().unwrap().is_cut);
    rig.queue.id = QueueId(2);
    assert!(next(&mut rig).starts_with("report wake gate"));
    assert!(span.lock().unwrap().is_cut);
}

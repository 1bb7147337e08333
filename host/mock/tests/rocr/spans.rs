//! `record --att-consecutive-kernels`.

use crate::machine::{Machine, current_gpus};
use crate::traces::expect_every_address;
use wavetap_capture::launch;

/// Each traced dispatch, with the one whose trace it is in.
fn spans(machine: &Machine) -> Vec<(u64, u64)> {
    let launches = launch::Reader::open(&launch::path(&machine.path("a"))).unwrap();
    let traced = launches.map(Result::unwrap).filter(|launch| launch.traced);
    traced
        .map(|it| (it.dispatch_id, it.trace_dispatch.unwrap_or(it.dispatch_id)))
        .collect()
}

fn traces(machine: &Machine) -> usize {
    wavetap_testkit::files(&machine.path(""), ".att").len()
}

#[test]
fn one_trace_runs_through_the_dispatches_that_follow_a_chosen_one() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        let flags =
            "--att-consecutive-kernels 3 --kernel-include-regex alpha --kernel-iteration-range 2";
        machine
            .expect(
                0,
                &format!("wavetap record {flags} -o a -- $SCENARIO repeats"),
            )
            .never_says("warning");
        assert_eq!(
            (spans(&machine), traces(&machine)),
            (vec![(2, 2), (3, 2), (4, 2)], 1)
        );

        let report = machine.report(".");
        let dispatches = report["dispatches"].as_array().unwrap();
        let named = dispatches
            .iter()
            .map(|it| (it["id"].as_u64().unwrap(), it["kernel"].as_str().unwrap()));
        assert_eq!(
            Vec::from_iter(named),
            [
                (2, "alpha(float*)"),
                (3, "wavetap_minimal"),
                (4, "alpha(float*)")
            ]
        );
        let instructions = |place: usize| dispatches[place]["health"]["instructions"].as_u64();
        assert!(instructions(0) == instructions(2) && instructions(0) != instructions(1));
        dispatches.iter().for_each(expect_every_address);
    }
}

#[test]
fn a_trace_whose_last_dispatch_never_comes_ends_with_the_program() {
    let machine = Machine::new("gfx942");
    machine
        .expect(
            0,
            "wavetap record --att-consecutive-kernels 50 -o a -- $SCENARIO idle",
        )
        .never_says("warning");
    assert_eq!(
        (spans(&machine), traces(&machine)),
        (vec![(1, 1), (2, 1)], 1)
    );
}

#[test]
fn another_queue_s_turn_ends_a_trace() {
    let machine = Machine::new("gfx1201");
    let record = "wavetap record --att-consecutive-kernels 50 --watchdog 20 --no-report -o a";
    machine
        .expect(0, &format!("{record} -- $HIP 3"))
        .never_says("gate");
    let mut spans = spans(&machine);
    spans.sort_unstable();
    assert_eq!(
        (spans, traces(&machine)),
        (vec![(1, 1), (2, 2), (4, 2), (6, 2)], 2)
    );
}

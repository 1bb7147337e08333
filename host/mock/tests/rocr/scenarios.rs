//! Things that real HIP programs do, from `programs/scenarios.c`. `record` harms none, and measures each launch.

use crate::machine::{Machine, Ran, current_gpus};
use crate::traces::expect_stitched;

const DONE: &str = "the program is done";

/// Kernels take long enough that what the program queues behind one is there before it ends.
fn with_slow_kernels(gpu: &str) -> Machine {
    Machine::new(gpu).with("WAVETAP_MOCK_KERNEL_MICROS", "50000")
}

/// Records `program` with default settings, which keep a trace of each of its `kernels` and shapes.
#[track_caller]
fn expect_traced(machine: &Machine, program: &str, kernels: u64) -> Ran {
    let ran = machine.expect(
        0,
        &format!("wavetap record --no-report -d traced -- {program}"),
    );
    ran.says(DONE);
    expect_stitched(machine, "traced", kernels);
    ran
}

/// Counts the waves of `program`, which launches grids of `launched` workgroups in some order.
#[track_caller]
fn expect_counted(machine: &Machine, program: &str, launched: &[u64]) -> Ran {
    let record = "wavetap record --pmc SQ_WAVES --no-report -d counted -o a";
    let ran = machine.expect(0, &format!("{record} -- {program}"));
    ran.says(DONE).never_says("warning");
    let mut counted = machine.counted_workgroups("counted/a");
    let mut launched = launched.to_vec();
    counted.sort_unstable();
    launched.sort_unstable();
    assert_eq!(counted, launched);
    ran
}

#[test]
fn a_program_may_idle() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        expect_traced(&machine, "$SCENARIO idle", 2).never_says("warning");
        expect_counted(&machine, "$SCENARIO idle", &[400, 1000]);
    }
}

#[test]
fn twelve_streams_get_their_own_values() {
    let launched = Vec::from_iter(1000..1012).repeat(10);
    for gpu in current_gpus() {
        // By default HIP would fold the streams into four queues.
        let machine = Machine::new(gpu).with("GPU_MAX_HW_QUEUES", "12");
        expect_counted(&machine, "$SCENARIO streams", &launched);
        machine
            .expect(0, "wavetap record -d traced -- $SCENARIO streams")
            .says(DONE);
        assert_eq!(
            machine.report("traced")["kernels"][0]["name"],
            "wavetap_minimal"
        );
    }
}

#[test]
fn threads_may_launch_at_once() {
    let launched = Vec::from_iter(1000..1006).repeat(20);
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        expect_counted(&machine, "$SCENARIO threads", &launched);
        machine
            .expect(0, "wavetap record -d traced -- $SCENARIO threads")
            .says(DONE);
        assert_eq!(
            machine.report("traced")["kernels"][0]["name"],
            "wavetap_minimal"
        );
    }
}

#[test]
fn every_kernel_of_a_graph_is_seen_at_every_launch() {
    let launched = [400, 1000, 1001, 400, 1000, 1001, 1002].repeat(3);
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        expect_traced(&machine, "$SCENARIO graphs", 4);
        expect_counted(&machine, "$SCENARIO graphs", &launched);
    }
}

#[test]
fn a_copy_to_pinned_memory_may_follow_a_traced_kernel() {
    for gpu in current_gpus() {
        expect_traced(&with_slow_kernels(gpu), "$SCENARIO pinned-copy", 1).never_says("warning");
    }
}

#[test]
fn a_copy_may_wait_for_a_kernel_behind_the_traced_one() {
    let mut machines = Vec::from_iter(current_gpus().into_iter().map(with_slow_kernels));
    machines.push(with_slow_kernels("gfx1201").with_small_bar());
    for machine in machines {
        expect_traced(&machine, "$SCENARIO later-copy", 2).never_says("warning");
        expect_counted(&machine, "$SCENARIO later-copy", &[400, 1000]);
    }
}

/// The times that the program printed after `name`.
fn milliseconds(ran: &Ran, name: &str) -> Vec<f64> {
    let lines = ran.output.lines();
    let numbers = lines.filter_map(|line| line.strip_prefix(name));
    numbers.map(|it| it.trim().parse().unwrap()).collect()
}

/// HIP may start the clock at a marker before the kernel, so only the lower bound is independent of the host's speed.
#[test]
fn the_program_s_events_span_its_kernels_with_and_without_record() {
    for gpu in current_gpus() {
        let machine = with_slow_kernels(gpu);
        let runs = [
            machine.expect(0, "$SCENARIO events"),
            expect_traced(&machine, "$SCENARIO events", 2),
            expect_counted(&machine, "$SCENARIO events", &[400, 1000, 400, 1000]),
        ];
        for ran in &runs {
            let times = [milliseconds(ran, "kernel"), milliseconds(ran, "bracket")].concat();
            assert_eq!(times.len(), 4);
            assert!(times.iter().all(|&time| time > 49.5), "{times:?}");
        }
    }
}

#[test]
fn a_module_that_is_loaded_again_is_saved_once_and_its_launches_count_on() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        expect_traced(&machine, "$SCENARIO modules", 3);

        let job = "--pmc SQ_WAVES --att --kernel-iteration-range 3-4 -d out -o a";
        machine.expect(0, &format!("wavetap record {job} -- $SCENARIO modules"));
        assert_eq!(machine.counted_workgroups("out/a"), [402, 403]);
        expect_stitched(&machine, "out", 2);
        let alpha = std::fs::read(machine.path("alpha.co")).unwrap();
        let saved = wavetap_testkit::files(&machine.path("out"), ".out");
        let copies = saved
            .iter()
            .filter(|file| std::fs::read(file).unwrap() == alpha);
        assert_eq!(copies.count(), 1, "{saved:?}");
    }
}

/// If the waiting kernel held the GPU's turn, only the watchdog would free the writer, and it would warn.
#[test]
fn the_kernel_of_a_stream_that_waits_for_a_value_is_never_gated() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        let record = "wavetap record --pmc SQ_WAVES --att --watchdog 5 --no-report -o a";
        machine
            .expect(0, &format!("{record} -- $SCENARIO wait-value"))
            .says(DONE)
            .never_says("every gate is opened");
        let mut dispatches = machine.counters("a");
        dispatches.retain(|it| !it.dispatch.kernel_name.starts_with("__amd_rocclr_"));
        dispatches.sort_by_key(|it| it.dispatch.start_ns);
        let order = Vec::from_iter(dispatches.iter().map(|it| &*it.dispatch.kernel_name));
        assert_eq!(order, ["alpha(float*)", "wavetap_minimal"]);
        assert!(dispatches.iter().all(|it| it.value("SQ_WAVES").is_some()));
    }
}

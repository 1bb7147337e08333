//! The ways in which a packet can reach a queue, from a plain HSA program.
//!
//! Neither runtime has counted queues, the direct doorbell or gfx1250, so the test programs do as newer ones do.

use crate::machine::{Machine, Ran, current_gpus};
use crate::traces::expect_stitched;

const COUNT: &str = "wavetap record --pmc SQ_WAVES --no-report -o a";

/// Checks that each dispatch of `$HSA dispatches twist` is counted. The program runs them twice.
#[track_caller]
fn expect_all_counted(machine: &Machine, dispatches: u64, twist: &str) -> Ran {
    let command = format!("{COUNT} -- timeout 30 $HSA {dispatches} {twist}");
    let ran = machine.expect(0, &command);
    ran.says("the program is done").never_says("warning");
    let launched = Vec::from_iter(1..=dispatches).repeat(2);
    assert_eq!(machine.counted_workgroups("a"), launched);
    ran
}

/// The runtime takes the barrier that should wake it for one that is still to come, and sleeps for ever.
#[test]
fn a_queue_that_overflows_goes_on_though_its_read_index_lags() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_READ_LAG_MICROS", "100000");
        machine.expect(0, "$HSA 70");
        expect_all_counted(&machine, 70, "");
    }
}

/// Given all that stands for such a batch, ROCm 7 fills the empty ring, and overwrites it at the next doorbell.
#[test]
fn batches_that_outgrow_the_ring_run_in_order_and_hold_the_program_back() {
    const SLOTS: u64 = 64;
    let machine = Machine::new("gfx942").with("WAVETAP_MOCK_READ_LAG_MICROS", "10000");
    let ran = expect_all_counted(&machine, 5 * SLOTS, "batches");
    let lines = ran.output.lines();
    let ahead = lines.filter_map(|line| line.strip_prefix("ahead by ")?.parse::<u64>().ok());
    assert!(ahead.max().unwrap() < 2 * SLOTS);
}

#[test]
fn a_launch_is_of_the_thread_that_wrote_it_whichever_rings_the_doorbell() {
    let machine = Machine::new("gfx942");
    expect_all_counted(&machine, 6, "rung-by-another");
    for counted in machine.counters("a") {
        assert_eq!(counted.dispatch.thread_id, counted.dispatch.process_id);
    }
}

#[test]
fn a_program_may_shut_the_runtime_down_with_its_queue_alive() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        machine.expect(0, "$HSA 5 keep-queue");
        expect_all_counted(&machine, 5, "keep-queue");
    }
}

#[test]
fn counted_queues_are_profiled() {
    let shim = Machine::program("newer_runtime");
    for gpu in current_gpus() {
        let machine = Machine::new(gpu)
            .with("NEWER_RUNTIME", &shim)
            .with("HSA_TOOLS_LIB", &shim);
        expect_all_counted(&machine, 5, "counted");
    }
}

#[test]
fn a_program_that_would_ring_the_hardware_s_doorbell_itself_is_profiled() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu).with("DEBUG_CLR_DIRECT_DOORBELL", "1");
        machine.expect(0, "$HSA 5");
        expect_all_counted(&machine, 5, "");
    }
}

#[test]
fn dispatches_in_vendor_format_3_are_counted_and_traced() {
    let machine = Machine::new("gfx1201");
    machine
        .expect(0, &format!("{COUNT} -- $HSA 3 clusters"))
        .never_says("warning");
    assert_eq!(machine.counted_workgroups("a"), [420, 840, 1260].repeat(2));

    let job = "--att --kernel-iteration-range 2 -d out";
    machine.expect(0, &format!("wavetap record {job} -- $HSA 3 clusters"));
    let report = machine.report("out");
    assert_eq!(report["kernels"][0]["name"], "wavetap_minimal");
    expect_stitched(&machine, "out", 1);
}

#[test]
fn a_dispatch_does_not_hold_the_gpu_while_it_waits_for_its_dependency() {
    let machine = Machine::new("gfx1201");
    machine
        .expect(0, &format!("{COUNT} --watchdog 5 -- $HSA 1 dependent"))
        .never_says("warning");
    assert_eq!(machine.counted_workgroups("a"), [420, 4200].repeat(2));
}

/// The mock stamps each kernel with exactly its set time, however busy the host is.
#[test]
fn the_program_s_own_kernel_times_are_the_same_with_and_without_record() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_KERNEL_MICROS", "20800");
        let trace = "wavetap record --att --att-target-cu 0 --no-report -d out";
        for launcher in ["env", COUNT, trace] {
            let ran = machine.expect(0, &format!("{launcher} -- $HSA 2 timed"));
            assert_eq!(ran.output.matches("milliseconds 20.8\n").count(), 4);
        }
    }
}

//! What is left, and what is said, when the program, the disk or the GPU fails.

use crate::machine::{Machine, TARGETS};

const RECORD: &str = "wavetap record --pmc SQ_WAVES -o a";

#[test]
fn every_dispatch_that_the_program_saw_finish_survives_its_being_killed() {
    for gpu in TARGETS {
        let machine = Machine::new(gpu);
        machine
            .expect(137, &format!("{RECORD} --att -d out -- $HIP 20 kill"))
            .says("killed by signal 9");
        let later = machine.expect_rounds("out/a", 20).split_off(40);
        assert!(
            later
                .iter()
                .all(|it| it.value("SQ_WAVES") == Some((64 * 2000 / machine.wave_size) as f64))
        );
        crate::traces::expect_stitched(&machine, "out", 2);
    }
}

#[test]
fn the_program_s_status_is_passed_on_and_no_way_of_ending_loses_a_dispatch() {
    let machine = Machine::new("gfx90a").with("WAVETAP_MOCK_KERNEL_MICROS", "5000");
    for (twist, status) in [("fail", 7), ("_exit", 0), ("no-wait", 0)] {
        machine.expect(status, &format!("{RECORD} -- $HIP 5 {twist}"));
        machine.expect_rounds("a", 5);
    }
}

#[test]
fn a_disk_that_fills_leaves_whole_rows_and_the_program_running() {
    let machine = Machine::new("gfx90a");
    machine
        .expect(2, &format!("{RECORD} -- $HIP 50 small-disk"))
        .says("cannot write")
        .says("the program is done");
    assert!(machine.expect_rounds("a", 2).len() < 100);
    assert!(
        std::fs::read(machine.path("a_counter_collection.csv"))
            .unwrap()
            .ends_with(b"\n")
    );
}

#[test]
fn ten_thousand_dispatches_take_no_more_memory_than_two_thousand() {
    for gpu in ["gfx90a", "gfx1201"] {
        // HIP's own rings would go on growing until each of their slots had been touched.
        let machine = Machine::new(gpu)
            .with("ROC_AQL_QUEUE_SIZE", "256")
            .with("HSA_KERNARG_POOL_SIZE", "32768");
        let ran = machine.expect(0, &format!("{RECORD} --no-report -- $HIP 5000 memory"));
        let resident: Vec<u64> = ran
            .output
            .lines()
            .filter_map(|line| line.strip_prefix("resident ")?.parse().ok())
            .collect();
        // A leak shows in every 2,000 dispatches, but a pool of the runtime's or the allocator's grows only now and then.
        let growth = resident
            .windows(2)
            .map(|pair| pair[1].saturating_sub(pair[0]));
        assert_eq!(resident.len(), 5);
        assert!(growth.min() < Some(32), "{resident:?} KiB");
        assert_eq!(machine.expect_rounds("a", 5000).len(), 10_000);
    }
}

#[test]
fn a_hang_ends_in_an_error_that_names_the_kernel() {
    for gpu in TARGETS {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_FAULT", "hang=3");
        let ran = machine.expect(
            3,
            &format!("{RECORD} --kernel-timeout 2 -- sh -c '$HSA 5; sleep 1'"),
        );
        ran.says("the GPU hangs: dispatch 3 (wavetap_minimal) has not finished after 2s")
            .says("are kept");
        assert_eq!(machine.counters("a").len(), 2);
    }
}

#[test]
fn a_hang_while_a_trace_is_copied_out_costs_the_trace_and_not_the_program() {
    let machine = Machine::new("gfx90a").with("WAVETAP_MOCK_FAULT", "hang-copy");
    let ran = machine.expect(3, "wavetap record --att --att-target-cu 0 -- $HSA 2");
    ran.says("the program is done")
        .says("did not copy out a trace");
}

#[test]
fn kernels_that_must_overlap_are_freed_by_the_watchdog_or_by_leaving_them_out() {
    let machine = Machine::new("gfx942").with("WAVETAP_MOCK_FAULT", "waits=1");
    machine
        .expect(0, &format!("{RECORD} --watchdog 1 -- $HIP 1"))
        .says("every gate is opened")
        .says("the program is done");
    assert_eq!(
        Vec::from_iter(machine.counters("a").iter().map(|it| it.value("SQ_WAVES"))),
        [None, None]
    );

    let ran = machine.expect(
        0,
        &format!("{RECORD} --watchdog 20 --kernel-iteration-range 2 -- $HIP 2"),
    );
    assert!(!ran.errors.contains("warning"));
    assert_eq!(
        Vec::from_iter(machine.counters("a").iter().map(|it| it.value("SQ_WAVES"))),
        [Some(401.0), Some(1001.0)]
    );
}

#[test]
fn the_library_needs_only_the_c_library_and_is_never_unmapped() {
    let machine = Machine::new("gfx90a");
    let inspect = r#"sh -c 'readelf --dynamic "${LD_PRELOAD##*:}"'"#;
    let dynamic = machine
        .expect(3, &format!("wavetap record --att -- {inspect}"))
        .output;
    let needed = dynamic.lines().filter(|line| line.contains("(NEEDED)"));
    assert!(needed.into_iter().all(|line| {
        ["libc.so", "libm.so", "libgcc_s.so", "ld-linux"]
            .iter()
            .any(|it| line.contains(it))
    }));
    assert!(dynamic.contains("NODELETE"));
}

#[test]
fn the_log_follows_a_program_from_the_runtime_s_start_into_its_exit_handlers() {
    let machine = Machine::new("gfx942").with("WAVETAP_LOG", "debug");
    let ran = machine.expect(0, &format!("{RECORD} --no-report -- $HIP 2"));
    ran.says("loaded into the HSA runtime")
        .says("intercepting a queue")
        .says("saving")
        .says("closing");
    assert!(!ran.errors.contains("panicked"));
}

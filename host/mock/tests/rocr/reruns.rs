//! A second recording into the same place mixes nothing and loses nothing.

use crate::machine::Machine;
use wavetap_capture::process::Process;

const COUNT: &str = "wavetap record --no-report --pmc SQ_WAVES -d out -o a";
const TRACE: &str = "wavetap record --att -d out -o a";

fn process(machine: &Machine, prefix: &str) -> Process {
    Process::read(&machine.path(prefix)).unwrap().unwrap()
}

fn counted_launches(machine: &Machine) -> u64 {
    let report = machine.report("out");
    let kernels = report["counters"].as_array().unwrap().iter();
    kernels.map(|it| it["dispatches"].as_u64().unwrap()).sum()
}

#[test]
fn a_rerun_moves_the_earlier_run_aside_unless_it_is_told_to_overwrite() {
    let machine = Machine::new("gfx942");
    machine.expect(0, &format!("{COUNT} -- $HIP 3"));
    let first = process(&machine, "out/a").run;
    machine
        .expect(0, &format!("{COUNT} -- $HIP 2"))
        .says(&first);
    assert_eq!(
        machine
            .counters(&format!("out/earlier_runs/{first}/a"))
            .len(),
        6
    );
    assert_eq!(counted_launches(&machine), 4);

    let second = process(&machine, "out/a").run;
    machine.expect(0, &format!("{COUNT} --overwrite -- $HIP 1"));
    assert!(!machine.path(&format!("out/earlier_runs/{second}")).exists());
    assert_eq!(counted_launches(&machine), 2);
}

#[test]
fn two_runs_under_the_default_names_are_not_averaged() {
    let machine = Machine::new("gfx942");
    for rounds in [3, 2] {
        machine.expect(
            0,
            &format!("wavetap record --no-report --pmc SQ_WAVES -d out -- $HIP {rounds}"),
        );
    }
    assert_eq!(counted_launches(&machine), 4);
}

#[test]
fn a_run_that_measures_nothing_leaves_the_good_one_in_place() {
    let machine = Machine::new("gfx942");
    machine.expect(0, &format!("{TRACE} -- $HIP 1"));
    let files = machine.list("out");
    let good = process(&machine, "out/a");
    machine.expect(
        7,
        &format!("{TRACE} --overwrite --kernel-include-regex absent -- $HIP 1 fail"),
    );
    assert_eq!(machine.list("out"), files);
    assert_eq!(process(&machine, "out/a"), good);
    crate::traces::expect_stitched(&machine, "out", 2);
}

#[test]
fn a_run_that_failed_says_so_and_never_deletes_the_one_before() {
    let machine = Machine::new("gfx942");
    machine.expect(0, &format!("{COUNT} -- $HIP 3"));
    let good = process(&machine, "out/a").run;
    machine.expect(7, &format!("{COUNT} --overwrite -- $HIP 1 fail"));
    assert_eq!(
        process(&machine, "out/a").failure.unwrap(),
        "exited with status 7"
    );
    assert_eq!(
        machine
            .counters(&format!("out/earlier_runs/{good}/a"))
            .len(),
        6
    );
}

#[test]
fn counters_are_added_to_a_trace_under_its_prefix() {
    let machine = Machine::new("gfx942");
    machine.expect(0, &format!("{TRACE} -- $HIP 2"));
    machine.expect(0, &format!("{COUNT} -- $HIP 2"));
    crate::traces::expect_stitched(&machine, "out", 2);
    assert_eq!(counted_launches(&machine), 4);
}

#[test]
fn another_profiler_s_files_are_left_alone() {
    let machine = Machine::new("gfx942");
    let theirs = machine.path("out/a_counter_collection.csv");
    std::fs::create_dir(machine.path("out")).unwrap();
    std::fs::write(&theirs, "theirs").unwrap();
    machine
        .expect(0, &format!("{COUNT} --overwrite -- $HIP 1"))
        .says("did not write");
    assert_eq!(std::fs::read_to_string(theirs).unwrap(), "theirs");
}

//! `record --kernel-trace` and `--stats`.

use crate::machine::{Machine, Row, TWO_RANKS, current_gpus};
use std::collections::BTreeSet;

const RECORD: &str = "wavetap record --kernel-trace --stats --no-report";
const KERNEL_NS: u64 = 2_000_000;
/// The mock's timestamps count at 100 MHz, and the runtime fits that clock to the host's.
const SLACK_NS: u64 = KERNEL_NS / 50;

fn machine(gpu: &str) -> Machine {
    Machine::new(gpu).with(
        "WAVETAP_MOCK_KERNEL_MICROS",
        &(KERNEL_NS / 1000).to_string(),
    )
}

/// Checks that the files of `prefix` have launches of these workgroups, in some order, each as long as the mock makes it.
#[track_caller]
fn expect_timed(machine: &Machine, prefix: &str, launched: &[u64]) {
    let rows = machine.kernel_trace(prefix);
    let mut timed = Vec::from_iter(rows.iter().map(|row| row.number("Grid_Size_X") / 64));
    let mut launched = launched.to_vec();
    timed.sort_unstable();
    launched.sort_unstable();
    assert_eq!(timed, launched);

    let mut total = 0;
    for row in &rows {
        let nanoseconds = row.number("End_Timestamp") - row.number("Start_Timestamp");
        assert!(nanoseconds.abs_diff(KERNEL_NS) < SLACK_NS, "{row:?}");
        assert_eq!(row.text("Kind"), "KERNEL_DISPATCH");
        assert_eq!(
            ["X", "Y", "Z"].map(|axis| row.number(&format!("Workgroup_Size_{axis}"))),
            [64, 1, 1]
        );
        total += nanoseconds;
    }
    let mut statistics = machine.table(&format!("{prefix}_kernel_stats.csv"));
    statistics.retain(|row| !row.text("Name").starts_with("__amd_rocclr_"));
    let sum = |column| statistics.iter().map(|row| row.number(column)).sum::<u64>();
    assert_eq!(
        (sum("Calls"), sum("TotalDurationNs")),
        (rows.len() as u64, total)
    );
}

#[test]
fn every_launch_of_graphs_and_threads_has_its_row() {
    for gpu in current_gpus() {
        let machine = machine(gpu);
        machine
            .expect(0, &format!("{RECORD} -o graphs -- $SCENARIO graphs"))
            .never_says("warning");
        expect_timed(
            &machine,
            "graphs",
            &[400, 1000, 1001, 400, 1000, 1001, 1002].repeat(3),
        );

        machine
            .expect(0, &format!("{RECORD} -o threads -- $SCENARIO threads"))
            .never_says("warning");
        expect_timed(&machine, "threads", &Vec::from_iter(1000..1006).repeat(20));
        let rows = machine.kernel_trace("threads");
        // Streams share hardware queues, so one thread's doorbell can submit another's packet.
        let pair = |row: &Row| (row.number("Thread_Id"), row.number("Grid_Size_X"));
        let pairs = BTreeSet::from_iter(rows.iter().map(pair));
        let threads = BTreeSet::from_iter(pairs.iter().map(|(thread, _)| thread));
        assert_eq!((pairs.len(), threads.len()), (6, 6));
    }
}

/// The mock's first kernel ends only once the second has begun.
#[test]
fn kernels_of_two_streams_still_overlap() {
    let machine = machine("gfx942").with("WAVETAP_MOCK_FAULT", "waits=1");
    machine
        .expect(0, &format!("{RECORD} -o a -- $HIP 1"))
        .never_says("warning");
    let [first, second] = &machine.kernel_trace("a")[..] else {
        panic!("there are not two rows");
    };
    assert!(first.number("Start_Timestamp") <= second.number("End_Timestamp"));
    assert!(second.number("Start_Timestamp") <= first.number("End_Timestamp") + SLACK_NS);
}

#[test]
fn the_program_s_own_signals_fall_and_hold_its_kernels_times() {
    let machine = machine("gfx1201");
    let alone = machine.expect(0, "$HSA 3 timed").output;
    machine
        .expect(0, &format!("{RECORD} -o timed -- $HSA 3 timed"))
        .says(&alone)
        .never_says("warning");
    expect_timed(&machine, "timed", &[1, 2, 3, 1, 2, 3]);
    // One signal counts all these launches, and they overfill the ring.
    machine
        .expect(0, &format!("{RECORD} -o many -- $HSA 200"))
        .never_says("warning");
    expect_timed(&machine, "many", &Vec::from_iter(1..=200).repeat(2));
}

#[test]
fn what_the_program_has_waited_for_survives_kill_9() {
    let machine = machine("gfx942");
    machine.expect(137, &format!("{RECORD} -o a -- $SCENARIO killed"));
    expect_timed(&machine, "a", &[1000; 20]);
}

#[test]
fn each_chosen_rank_has_its_own_files() {
    let machine = machine("gfx942");
    machine.expect(
        0,
        &format!("{TWO_RANKS} {RECORD} -d both -o r%rank% -- $HIP 2"),
    );
    for prefix in ["both/r0", "both/r1"] {
        expect_timed(&machine, prefix, &[400, 1000, 401, 1001]);
    }
    machine
        .expect(
            0,
            &format!("{TWO_RANKS} {RECORD} --profile-mpi-ranks 1 -d one -o r%rank% -- $HIP 2"),
        )
        .never_says("warning");
    expect_timed(&machine, "one/r1", &[400, 1000, 401, 1001]);
    assert!(
        machine
            .list("one")
            .iter()
            .all(|file| !file.starts_with("r0"))
    );
}

#[test]
fn times_lie_beside_counters_and_traces_and_lacking_outputs_cost_one_warning() {
    let machine = machine("gfx942");
    let flags = "--pmc SQ_WAVES --att --att-buffer-size 64MB --kernel-include-regex alpha --hip-trace --log-level info";
    let ran = machine.expect(0, &format!("{RECORD} {flags} -o a -- $HIP 2"));
    assert_eq!(ran.errors.matches("warning").count(), 1);
    expect_timed(&machine, "a", &[400, 1000, 401, 1001]);
    assert_eq!(machine.counted_workgroups("a"), [400, 401]);
    assert!(machine.path("a_50000_shader_engine_0_1.att").exists());
}

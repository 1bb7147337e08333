//! ROCTx, by every way in which a program binds it. The program is `programs/roctx_program.c`.

use crate::machine::Machine;
use crate::runtime::RUNTIME;

const DEPTHS: &str = "depth 0\ndepth 1\ndepth 1\ndepth 0\ndepth -1\n";
const LAYER: &str = "layer \"one\", forward";

fn opening(library: &str) -> String {
    format!("{} minimal.co {library}", Machine::program("roctx_program"))
}

fn with_new_library() -> String {
    opening(&Machine::program("new_roctx"))
}

/// The workgroups of each launch in the kernel trace of `prefix`.
fn timed_workgroups(machine: &Machine, prefix: &str) -> Vec<u64> {
    let rows = machine.kernel_trace(prefix);
    rows.iter()
        .map(|row| row.number("Grid_Size_X") / 64)
        .collect()
}

#[test]
fn ranges_arrive_however_the_program_binds_them() {
    // The last of each row is whether a call before the runtime's start is seen.
    let mut programs = vec![
        (with_new_library(), true),
        (opening("libroctx64.so"), true),
        (opening(""), true),
    ];
    if RUNTIME.has_roctx() {
        programs.push((
            Machine::program("roctx/roctx_program") + " minimal.co",
            true,
        ));
        programs.push((
            opening(&format!("{}/libroctx64.so.4", RUNTIME.libraries.display())),
            false,
        ));
    }
    for (program, is_seen_early) in programs {
        let machine = Machine::new("gfx942");
        let record = "wavetap record --marker-trace --kernel-rename --no-report -o a";
        machine
            .expect(0, &format!("{record} -- {program}"))
            .says(DEPTHS)
            .never_says("warning")
            .never_says("version");

        let mut markers = machine.table("a_marker_api_trace.csv");
        markers.retain(|row| row.text("Domain") == "MARKER_CORE_RANGE_API");
        let texts = Vec::from_iter(markers.iter().map(|row| row.text("Function")));
        let expected = ["before the runtime", LAYER, "step", "epoch", ""];
        assert_eq!(texts, expected[usize::from(!is_seen_early)..]);
        let kernels = machine.kernel_trace("a");
        let names = Vec::from_iter(kernels.iter().take(4).map(|row| row.text("Kernel_Name")));
        assert_eq!(names, ["wavetap_minimal", "step", LAYER, "wavetap_minimal"]);

        // Markers and kernels are on one clock.
        let step = markers
            .iter()
            .find(|row| row.text("Function") == "step")
            .unwrap();
        let delay = kernels[1].number("Start_Timestamp") - step.number("Start_Timestamp");
        assert!(delay < 60_000_000_000, "{delay}");
    }
}

#[test]
fn regions_and_ranges_choose_the_launches() {
    let machine = Machine::new("gfx1201");
    let program = with_new_library();
    for (flags, expected) in [
        ("", &[1, 2, 3, 4, 5, 6][..]),
        ("--marker-trace", &[1, 2, 3, 4, 5]),
        ("--selected-regions", &[5]),
        ("--range-include-regex step", &[2, 3]),
        ("--range-include-regex 'forward|epoch'", &[3, 4]),
        (
            "-P 0:1:1 --collection-period-unit hour",
            &[1, 2, 3, 4, 5, 6],
        ),
    ] {
        let record = format!(
            "wavetap record --kernel-trace --pmc SQ_WAVES {flags} --no-report --overwrite -o a"
        );
        machine.expect(0, &format!("{record} -- {program}"));
        assert_eq!(timed_workgroups(&machine, "a"), expected, "{flags}");
        assert_eq!(machine.counted_workgroups("a"), expected, "{flags}");
    }
}

#[test]
fn a_run_that_never_collects_says_why() {
    let machine = Machine::new("gfx942");
    machine
        .expect(2, "wavetap record --selected-regions -- $SCENARIO idle")
        .says("roctxProfilerResume");
    machine
        .expect(2, "wavetap record -P 1000:1:1 -- $SCENARIO idle")
        .says("inside the chosen regions");
}

#[test]
fn the_report_groups_the_kernels_time_by_range() {
    let machine = Machine::new("gfx942");
    let ran = machine.expect(
        0,
        &format!("wavetap record -d out -- {}", with_new_library()),
    );
    ran.says("step").says(LAYER);
}

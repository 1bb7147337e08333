//! A plain `record`, and the passes that it spreads over launches.

use crate::machine::{Machine, current_gpus};
use crate::traces::{expect_every_address, expect_stitched};
use std::collections::BTreeMap;
use wavetap_host::Families;
use wavetap_host::kernel::Kernel;

#[test]
fn one_run_times_every_launch_and_counts_and_traces_few() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        let ran = machine.expect(0, "wavetap record -d out -o a -- $SCENARIO repeats");
        assert_eq!(ran.output.matches("the program is done").count(), 1);
        ran.never_says("warning");
        assert_eq!(machine.kernel_trace("out/a").len(), 90);
        assert!((6..20).contains(&machine.counters("out/a").len()));
        assert!(
            machine
                .list("out")
                .iter()
                .all(|file| !file.contains("ui_output"))
        );

        let report = expect_stitched(&machine, "out", 2);
        let timing = report["timing"].as_array().unwrap();
        assert_eq!(
            [&timing[0]["name"], &timing[1]["name"]],
            ["alpha(float*)", "wavetap_minimal"]
        );
        assert_eq!([&timing[0]["launches"], &timing[1]["launches"]], [60, 30]);
        for dispatch in report["dispatches"].as_array().unwrap() {
            assert!(
                dispatch["id"].as_u64() > Some(3),
                "the trace is of a first launch"
            );
        }
    }
}

#[test]
fn a_kernel_that_misses_the_traced_unit_is_caught_at_a_later_launch() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        machine.expect(
            0,
            "wavetap record --no-report -d out -- $SCENARIO small-grid",
        );
        expect_every_address(&machine.report("out")["dispatches"][0]);
    }
}

#[test]
fn a_stock_radeon_gives_times_and_traces_and_says_why_no_counters() {
    let machine = Machine::new("gfx1201").with("WAVETAP_MOCK_POWER", "auto");
    machine
        .expect(0, "wavetap record -d out -o a -- $SCENARIO repeats")
        .says("only times and traces");
    assert!(!machine.path("out/a_counter_collection.csv").exists());
    expect_stitched(&machine, "out", 2);
}

#[test]
fn a_filter_that_matches_nothing_is_an_error_although_the_times_are_there() {
    let machine = Machine::new("gfx942");
    machine
        .expect(
            2,
            "wavetap record --kernel-include-regex gemm -o a -- $SCENARIO idle",
        )
        .says("only times were recorded: no kernel matched");
    assert_eq!(machine.kernel_trace("a").len(), 2);
}

#[test]
fn two_hundred_and_fifty_kernels_leave_few_files() {
    let machine = Machine::new("gfx942");
    let gfx = "gfx942".parse().unwrap();
    let families = Families::linked();
    let family = families.get(gfx).unwrap().as_ref();
    let minimal = Kernel::minimal(family, gfx).unwrap();
    let words: Vec<u32> = minimal
        .code()
        .chunks(4)
        .map(bytemuck::pod_read_unaligned)
        .collect();
    for number in 0..250 {
        let name = format!("kernel_{number}");
        let kernel = Kernel::new(family, gfx, &name, &words).unwrap();
        std::fs::write(machine.path(&format!("{name}.co")), kernel.elf()).unwrap();
    }
    machine.expect(0, "wavetap record -d out -o a -- $SCENARIO many-kernels");
    let files = machine.list("out");
    assert!(files.len() < 45, "{files:?}");
    let report = machine.report("out");
    assert_eq!(report["timing"][0]["name"], "kernel_200");
    assert!(
        report["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .any(|kernel| kernel["name"] == "kernel_200")
    );
}

#[test]
fn spread_passes_give_the_values_that_reruns_give() {
    let machine = Machine::new("gfx942");
    let names = "SQ_WAVES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_INSTS_VMEM SQ_INSTS_BRANCH SQ_INSTS \
        SQ_INSTS_VMEM_RD SQ_INSTS_VMEM_WR TCC_HIT_sum TCC_MISS_sum TCC_READ_sum TCC_WRITE_sum TCC_REQ_sum";
    let values = |prefix: &str, flag: &str| {
        let ran = machine.expect(
            0,
            &format!(
                "wavetap record --pmc {names} {flag} --no-report -o {prefix} -- $SCENARIO repeats"
            ),
        );
        let mut values = BTreeMap::new();
        for counted in machine.counters(prefix) {
            for (name, value) in counted.values {
                let earlier = values.insert((counted.dispatch.kernel_name.clone(), name), value);
                assert!(value.is_some() && earlier.is_none_or(|earlier| earlier == value));
            }
        }
        (values, ran.output.matches("the program is done").count())
    };
    let (rerun, runs) = values("rerun", "");
    assert!(
        runs > 1
            && rerun
                .values()
                .flatten()
                .filter(|&&value| value > 0.0)
                .count()
                > 10
    );
    assert_eq!(values("spread", "--spread-passes"), (rerun, 1));
}

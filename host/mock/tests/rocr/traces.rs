//! `record --att`.

use crate::machine::{Machine, current_gpus};

/// Checks that `report` finds the traces of `dispatches` in `folder`, and an address for each of their instructions.
#[track_caller]
pub(crate) fn expect_stitched(
    machine: &Machine,
    folder: &str,
    dispatches: u64,
) -> serde_json::Value {
    let report = machine.report(folder);
    let listed = report["dispatches"].as_array().unwrap();
    assert_eq!(
        (listed.len() as u64, &report["simulated"]),
        (dispatches, &true.into())
    );
    for dispatch in listed {
        expect_every_address(dispatch);
    }
    report
}

/// Checks that a dispatch of a report has whole waves, and an address for each of their instructions.
#[track_caller]
pub(crate) fn expect_every_address(dispatch: &serde_json::Value) {
    let health = &dispatch["health"];
    assert!(health["instructions"].as_u64() > Some(0), "{health}");
    assert_eq!(health["stitched"], health["instructions"], "{health}");
    assert_eq!([&health["mismatches"], &health["unfinished_waves"]], [0, 0]);
}

#[test]
fn the_first_launch_of_each_kernel_is_traced_and_stitches_in_full() {
    for gpu in [&["gfx90a", "gfx1100-harvested"], &current_gpus()[..]].concat() {
        let machine = Machine::new(gpu);
        machine
            .expect(0, "wavetap record --att --att-serialize-all --att-shader-engine-mask 0x3 -d out -o a -- $HIP 3");
        let files = machine.list("out");
        for dispatch in 1..=2 {
            let traces =
                [0, 1].map(|engine| format!("a_50000_shader_engine_{engine}_{dispatch}.att"));
            assert!(
                traces.iter().all(|trace| files.contains(trace)),
                "{files:?}"
            );
            assert!(files.contains(&format!(
                "stats_ui_output_agent_50000_dispatch_{dispatch}.csv"
            )));
        }
        assert!(files.contains(&format!(
            "a_{}_code_object_id_2.out",
            gpu.trim_end_matches("-harvested")
        )));
        expect_stitched(&machine, "out", 2);
    }
}

#[test]
fn hip_s_compiled_kernel_and_code_at_a_reused_address_stitch_too() {
    for (gpu, twist) in [
        ("gfx942", "memset"),
        ("gfx1201", "memset"),
        ("gfx90a", "reload"),
    ] {
        let machine = Machine::new(gpu);
        machine
            .expect(0, &format!("wavetap record --att --att-serialize-all --att-target-cu 0 --kernel-iteration-range 1-2 -d out -- $HIP 1 {twist}"));
        expect_stitched(&machine, "out", 3);
    }
}

#[test]
fn a_trace_is_fetched_from_vram_that_the_cpu_cannot_reach() {
    // HIP takes it for granted that the CPU can reach all of an MI300's VRAM.
    for gpu in ["gfx90a", "gfx1100", "gfx1201"] {
        let machine = Machine::new(gpu).with_small_bar();
        machine.expect(
            0,
            "wavetap record --att --att-serialize-all -d out -- $HIP 1",
        );
        expect_stitched(&machine, "out", 2);
    }
}

#[test]
fn a_full_buffer_and_a_target_without_waves_are_explained() {
    let full = Machine::new("gfx90a").with("WAVETAP_MOCK_FAULT", "full-trace");
    full.expect(0, "wavetap record --att -- $HIP 1")
        .says("filled its buffer")
        .says("--att-buffer-size");
    full.expect(0, "wavetap report .").says("while recording");
    let missed =
        Machine::new("gfx90a").expect(0, "wavetap record --att --att-target-cu 5 -- $HSA 1");
    missed
        .says("no wave ran on the traced")
        .says("--att-target-cu 0");
}

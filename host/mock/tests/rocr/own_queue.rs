//! The HSA device, through the examples, `doctor` and `selftest`.

use crate::machine::{Machine, TARGETS};
use crate::runtime::RUNTIME;

#[test]
fn the_examples_give_the_expected_values() {
    for gpu in TARGETS {
        let machine = Machine::new(gpu);
        let waves = |workgroups: u64| 64 * workgroups / machine.wave_size;
        machine
            .expect(0, "count_kernel")
            .says(&format!("equals the {} waves", waves(1000)))
            .says("simulated");
        let sampled = machine.expect(0, "sample_device");
        sampled.says("every process");
        for interval in 1..=5 {
            sampled.says(&format!(
                "SQ_WAVES {0:<10}launched {0} waves",
                waves(100 * interval)
            ));
        }
        machine
            .expect(0, "trace_kernel")
            .says("instructions have an address");
    }
}

#[test]
fn without_a_gpu_the_examples_say_what_is_missing_and_can_simulate() {
    let machine = Machine::new("gfx90a").with("ROCR_VISIBLE_DEVICES", "");
    for example in ["count_kernel", "sample_device", "trace_kernel"] {
        machine
            .expect(3, example)
            .says("shows no GPU")
            .says("--simulate");
        machine
            .expect(0, &format!("{example} --simulate gfx1201"))
            .says("gfx1201 (simulated");
    }
}

#[test]
fn the_profiler_lock_is_found_on_both_drivers_and_its_absence_makes_sampling_partial() {
    let cases = [
        ("dkms", "every process"),
        ("absent", "no profiler ioctl"),
        ("denied", "CAP_PERFMON"),
        ("busy", "another profiler"),
    ];
    for (driver, words) in cases {
        let sampled = Machine::new("gfx90a")
            .with("WAVETAP_MOCK_PROFILER", driver)
            .expect(0, "sample_device");
        assert_eq!(
            sampled.says(words).output.contains("partial"),
            driver != "dkms"
        );
    }
}

#[test]
fn gpus_are_matched_to_the_driver_s_whatever_order_and_name_the_runtime_gives_them() {
    let machine = Machine::new("gfx90a,gfx1100-harvested").with("ROCR_VISIBLE_DEVICES", "1,0");
    machine.expect(0, "count_kernel").says("gfx1100");
    machine
        .expect(0, "HSA_OVERRIDE_GFX_VERSION=11.0.2 wavetap doctor")
        .says("gfx1100")
        .says("shows 2 of 2");
}

#[test]
fn the_self_test_passes_on_every_target_and_says_that_it_was_simulated() {
    for gpu in TARGETS {
        let report = Machine::new(gpu)
            .expect(0, "wavetap selftest --json")
            .json();
        let verdicts: Vec<_> = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|check| &check["verdict"])
            .collect();
        let sampling = if gpu.starts_with("gfx11") || RUNTIME.major < 7 {
            "skipped"
        } else {
            "passed"
        };
        assert_eq!(
            verdicts,
            [
                "passed", "passed", "skipped", "passed", "passed", "passed", "passed", "skipped",
                sampling
            ]
        );
        assert_eq!(report["simulated"], true);
    }
}

#[test]
fn the_self_test_fails_on_gated_clocks_and_gives_up_on_a_hang() {
    let with_fault = |fault| {
        Machine::new("gfx1201")
            .with("WAVETAP_MOCK_FAULT", fault)
            .expect(1, "wavetap selftest")
    };
    with_fault("gated").says("clocks are gated");
    with_fault("hang=1")
        .says("did not finish within 10s")
        .says("an earlier check broke off");
}

#[test]
fn a_gating_performance_level_is_refused_on_rdna_with_the_command_that_sets_it() {
    let remedy = "echo profile_standard | sudo tee /sys/class/drm/renderD128/device/power_dpm_force_performance_level";
    let on_auto = |gpu| Machine::new(gpu).with("WAVETAP_MOCK_POWER", "auto");
    for command in [
        "wavetap doctor",
        "count_kernel",
        "wavetap record --pmc SQ_WAVES -- true",
    ] {
        on_auto("gfx1201").expect(3, command).says(remedy);
    }
    on_auto("gfx1201").expect(
        0,
        "wavetap record --pmc SQ_WAVES --ignore-performance-level -- $HSA 1",
    );
    assert_eq!(
        on_auto("gfx942").expect(0, "wavetap doctor --json").json()["ready"],
        true
    );
}

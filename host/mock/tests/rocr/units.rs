//! GPUs as they are sold: with units fused off, at the stock performance level, and larger than a small kernel.

use crate::machine::{Machine, current_gpus};
use crate::traces::expect_stitched;

#[test]
fn the_default_trace_avoids_a_fused_off_unit_and_a_fused_off_engine() {
    for gpu in current_gpus() {
        for ending in ["no-cu1", "no-engine0"] {
            let machine = Machine::new(&format!("{gpu}-{ending}"));
            machine
                .expect(0, "wavetap record --att -d out -- $SCENARIO idle")
                .never_says("warning");
            expect_stitched(&machine, "out", 2);
        }
    }
}

#[test]
fn a_fused_off_unit_or_engine_that_is_asked_for_is_refused() {
    let requests = [
        ("no-cu1", "--att-shader-engine-mask 0x1 --att-target-cu 1"),
        ("no-engine0", "--att-shader-engine-mask 0x1"),
    ];
    for gpu in current_gpus() {
        for (ending, request) in requests {
            let machine = Machine::new(&format!("{gpu}-{ending}"));
            machine
                .expect(
                    2,
                    &format!("wavetap record --att {request} -- touch started"),
                )
                .says("fused off");
            assert!(!machine.path("started").exists());
        }
    }
}

#[test]
fn at_the_stock_performance_level_rdna_is_traced_with_a_warning_and_not_counted() {
    for gpu in ["gfx1151", "gfx1201"] {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_POWER", "auto");
        machine
            .expect(0, "wavetap record --att -d out -- $SCENARIO idle")
            .says("warning")
            .says("performance level");
        expect_stitched(&machine, "out", 2);
        machine
            .expect(3, "wavetap record --pmc SQ_WAVES -- touch started")
            .says("profile_standard");
        assert!(!machine.path("started").exists());
    }
}

#[test]
fn a_kernel_with_no_wave_on_the_traced_unit_keeps_its_name_and_its_gpu() {
    for gpu in current_gpus() {
        let machine = Machine::new(gpu);
        let record = "wavetap record --att --att-target-cu 2 -d out";
        machine
            .expect(0, &format!("{record} -- $SCENARIO one-workgroup"))
            .never_says("unknown kernel");
        let report = machine.report("out");
        let dispatches = report["dispatches"].as_array().unwrap();
        let alpha = dispatches
            .iter()
            .find(|dispatch| dispatch["kernel"] == "alpha(float*)")
            .expect("the kernel is in the report");
        assert_eq!(alpha["gpu"], gpu);
        assert_eq!(alpha["health"]["instructions"], 0);
    }
}

//! `record --pc-sampling-method`, with the mock as the trap handler.

use crate::machine::{Machine, Row, TWO_RANKS};
use crate::runtime::RUNTIME;
use serde_json::Value;
use std::collections::BTreeMap;

const HOST_TRAP: &str =
    "wavetap record --disassembler none --pc-sampling-method host_trap --pc-sampling-interval 1";
const STOCHASTIC: &str = "wavetap record --disassembler none --pc-sampling-beta-enabled --pc-sampling-method stochastic \
    --pc-sampling-unit cycles --pc-sampling-interval 256";
const ALPHA: &str = "alpha(float*)";
/// The runtime fits the mock's clock to the host's anew for each time that it converts.
const SLACK_NS: u64 = 100_000;

fn can_sample() -> bool {
    if RUNTIME.major < 7 {
        wavetap_testkit::skip("needs ROCm 7 for PC samples");
    }
    RUNTIME.major >= 7
}

/// The number of samples that the mock took.
fn taken(machine: &Machine) -> u64 {
    let log = std::fs::read_to_string(machine.path("mock/samples")).unwrap();
    log.lines().map(|line| line.parse::<u64>().unwrap()).sum()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// The samples that a report accounts for in any way.
fn accounted(report: &Value) -> u64 {
    let totals = &report["samples_total"];
    number(&totals["count"]) + number(&totals["lost"]) + number(&totals["invalid"])
}

fn sampled<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut kernels = report["samples"].as_array().unwrap().iter();
    kernels.find(|kernel| kernel["name"] == name).unwrap()
}

/// Checks that each sample in the table of `prefix` lies within the time of the dispatch that it names. Returns the rows.
#[track_caller]
fn expect_within_dispatches(machine: &Machine, prefix: &str, method: &str) -> Vec<Row> {
    let dispatches = machine.table(&format!("{prefix}_kernel_trace.csv"));
    let dispatches = BTreeMap::from_iter(
        dispatches
            .iter()
            .map(|row| (row.number("Dispatch_Id"), row)),
    );
    let samples = machine.table(&format!("{prefix}_pc_sampling_{method}.csv"));
    for sample in &samples {
        let dispatch = dispatches[&sample.number("Dispatch_Id")];
        let time = dispatch.number("Start_Timestamp") - SLACK_NS
            ..dispatch.number("End_Timestamp") + SLACK_NS;
        assert!(
            time.contains(&sample.number("Sample_Timestamp")),
            "{sample:?} {dispatch:?}"
        );
        assert_eq!(
            sample.number("Correlation_Id"),
            dispatch.number("Correlation_Id")
        );
        assert_ne!(sample.text("Instruction"), "");
    }
    samples
}

/// Checks the share of each wait and barrier against the trace's. `skid` is the bytes by which a sample can be late.
#[track_caller]
fn expect_shares_of_the_trace(report: &Value, skid: u64) {
    let mut dispatches = report["dispatches"].as_array().unwrap().iter();
    let traced = dispatches.find(|it| it["kernel"] == ALPHA).unwrap();
    let life = traced["wave_cycles"]["mean"].as_f64().unwrap()
        * number(&traced["wave_cycles"]["count"]) as f64;
    let kernel = sampled(report, ALPHA);
    let mut compared = 0.0;
    for wait in ["waits", "barriers"]
        .iter()
        .flat_map(|list| traced[list].as_array().unwrap())
    {
        let expected = 100.0 * number(&wait["waited_cycles"]) as f64 / life;
        if expected < 3.0 {
            continue;
        }
        let near = number(&wait["address"])..=number(&wait["address"]) + skid;
        let hotspots = kernel["hotspots"].as_array().unwrap().iter();
        let found = hotspots.filter(|it| near.contains(&number(&it["address"])));
        let sum = |key: &str| {
            found
                .clone()
                .map(|it| it[key].as_f64().unwrap())
                .sum::<f64>()
        };
        println!(
            "{}: traced {expected:.2}, sampled {:.2} ±{:.2}",
            wait["text"],
            sum("percent"),
            sum("error_percent")
        );
        assert!((sum("percent") - expected).abs() <= 1.5 * sum("error_percent"));
        compared += expected;
    }
    assert!(compared > 30.0, "{compared}");
    assert_ne!(kernel["traced"]["typical"], false);
    assert_eq!(
        kernel["loops"][0]["back_edge"],
        traced["loops"][0]["back_edge"]
    );
}

#[test]
fn host_trap_shares_agree_with_the_trace_of_the_same_kernel() {
    if !can_sample() {
        return;
    }
    for (gpu, skid) in [("gfx90a", 0), ("gfx942", 0), ("gfx1201", 4)] {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_KERNEL_MICROS", "300");
        machine.expect(
            0,
            &format!(
                "{HOST_TRAP} --att --att-buffer-size 64MB --no-report -d out -o a -- $HIP 300"
            ),
        );
        let report = machine.report("out");
        assert_eq!(number(&report["samples_total"]["count"]), taken(&machine));
        expect_shares_of_the_trace(&report, skid);
        let kernel = sampled(&report, ALPHA);
        assert_eq!(kernel["active_lanes"], machine.wave_size as f64);
        assert_eq!(kernel["hotspots"][0]["cause"], "vector_memory");
        assert!(
            kernel["hotspots"][0]["awaited"][0]["text"]
                .as_str()
                .unwrap()
                .contains("_load")
        );
    }
}

#[test]
fn stochastic_shares_agree_with_the_trace_and_invalid_samples_are_counted() {
    if !can_sample() {
        return;
    }
    for (gpu, units) in [("gfx942", 304), ("gfx950", 256)] {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_KERNEL_MICROS", "2000");
        machine
            .expect(
                0,
                &format!("{STOCHASTIC} --att --att-buffer-size 64MB -d out -o a -- $HIP 16"),
            )
            .says("The traced compute unit is typical");
        let report = machine.report("out");
        assert_eq!(accounted(&report), taken(&machine));
        assert!(number(&report["samples_total"]["invalid"]) > taken(&machine) / 20);
        expect_shares_of_the_trace(&report, 0);
        let kernel = sampled(&report, ALPHA);
        assert_eq!(kernel["units"]["count"], units);
        assert_eq!(kernel["stalls"].get("unknown_wait"), None);
        let rows = expect_within_dispatches(&machine, "out/a", "stochastic");
        assert_eq!(rows.len() as u64, number(&report["samples_total"]["count"]));
    }
}

/// The program keeps a ring of 64 slots full, so each slot has its next packet while its kernel runs.
#[test]
fn samples_keep_their_dispatches_through_wraps_of_a_full_ring() {
    if !can_sample() {
        return;
    }
    let machine = Machine::new("gfx942").with("WAVETAP_MOCK_KERNEL_MICROS", "1000");
    machine
        .expect(0, &format!("{STOCHASTIC} -d out -o a -- $HSA 300"))
        .never_says("warning");
    let rows = expect_within_dispatches(&machine, "out/a", "stochastic");
    assert_eq!(accounted(&machine.report("out")), taken(&machine));
    // The program starts the runtime twice.
    assert!(rows.iter().any(|row| row.number("Dispatch_Id") > 400));
}

#[test]
fn samples_of_unloaded_code_keep_it_when_other_code_takes_its_address() {
    if !can_sample() {
        return;
    }
    let machine = Machine::new("gfx942");
    machine
        .expect(0, &format!("{STOCHASTIC} -d out -o a -- $HIP 2 reload"))
        .never_says("warning");
    let report = machine.report("out");
    assert_eq!(report["samples"].as_array().unwrap().len(), 2);
    let texts = |name| {
        let hotspots = sampled(&report, name)["hotspots"]
            .as_array()
            .unwrap()
            .iter();
        Vec::from_iter(hotspots.map(|it| it["text"].as_str().unwrap()))
    };
    for name in ["wavetap_minimal", ALPHA] {
        assert!(texts(name).iter().all(|text| !text.starts_with('(')));
        assert_eq!(texts(name).contains(&"s_barrier"), name == ALPHA);
    }
    assert_eq!(accounted(&report), taken(&machine));
    // Only code with samples is saved.
    assert_eq!(
        machine
            .list("out")
            .iter()
            .filter(|name| name.ends_with(".out"))
            .count(),
        2
    );
}

#[test]
fn samples_that_overfill_the_buffer_are_counted_as_lost() {
    if !can_sample() {
        return;
    }
    let machine = Machine::new("gfx942").with("WAVETAP_MOCK_FAULT", "samples=50000");
    machine
        .expect(0, &format!("{STOCHASTIC} -d out -o a -- $HIP 1"))
        .says("samples were lost");
    let report = machine.report("out");
    assert!(number(&report["samples_total"]["lost"]) >= 50_000 - 32_768);
    assert!(accounted(&report) <= taken(&machine));
}

#[test]
fn what_cannot_be_sampled_is_refused_with_the_remedy_before_the_program_runs() {
    let stochastic_at = |interval| {
        format!("wavetap record --pc-sampling-unit cycles --pc-sampling-interval {interval}")
    };
    for (gpu, driver, command, status, words) in [
        ("gfx942", "absent", HOST_TRAP, 3, "amdgpu-dkms"),
        ("gfx942", "debugger", HOST_TRAP, 3, "under a debugger"),
        ("gfx942", "1.2", STOCHASTIC, 3, "from version 1.3"),
        ("gfx1201", "1.4", HOST_TRAP, 3, "from version 1.5"),
        ("gfx90a", "1.7", STOCHASTIC, 3, "only host_trap"),
        ("gfx1151", "1.7", HOST_TRAP, 3, "cannot take PC samples"),
        (
            "gfx942",
            "1.7",
            &stochastic_at(1000),
            2,
            "a power of two from 256",
        ),
    ] {
        let machine = Machine::new(gpu).with("WAVETAP_MOCK_SAMPLING", driver);
        machine
            .expect(status, &format!("{command} -- touch ran"))
            .says(words);
        assert!(!machine.path("ran").exists());
        if status == 3 {
            machine.expect(0, "wavetap doctor").says(words);
        }
    }
    if RUNTIME.major < 7 {
        Machine::new("gfx942")
            .expect(3, &format!("{HOST_TRAP} -- $HIP 1"))
            .says("ROCm 7.0 or later")
            .says("the program is done");
    }
}

/// The runtime would crash the program.
#[test]
fn a_gpu_that_hides_its_memory_is_refused() {
    Machine::new("gfx942")
        .with_small_bar()
        .expect(3, &format!("{HOST_TRAP} -- $HIP 1"))
        .says("resizable BAR");
}

#[test]
fn only_the_chosen_ranks_and_periods_have_samples() {
    if !can_sample() {
        return;
    }
    let machine = Machine::new("gfx942");
    machine.expect(
        0,
        &format!("{TWO_RANKS} {HOST_TRAP} --profile-mpi-ranks 1 -d one -o r%rank% -- $HIP 20"),
    );
    assert!(
        machine
            .list("one")
            .iter()
            .all(|file| !file.starts_with("r0"))
    );
    assert_eq!(
        number(&machine.report("one")["samples_total"]["count"]),
        taken(&machine)
    );

    machine
        .expect(
            2,
            &format!("{HOST_TRAP} --selected-regions -d none -o a -- $HIP 20"),
        )
        .says("waits for a call of roctxProfilerResume");
    assert!(!machine.path("none/a_pc_samples.bin").exists());
}

#[test]
fn a_run_too_short_for_a_sample_says_so_and_a_killed_one_keeps_its_samples() {
    if !can_sample() {
        return;
    }
    let machine = Machine::new("gfx942").with("WAVETAP_MOCK_KERNEL_MICROS", "10000");
    machine
        .expect(0, "wavetap record --pc-sampling-method host_trap --pc-sampling-interval 100000000 -o short -- $HIP 1")
        .says("took no PC sample");
    machine.expect(137, &format!("{HOST_TRAP} -d out -o a -- $HIP 200 kill"));
    assert!(number(&sampled(&machine.report("out"), ALPHA)["count"]) > 0);
}

//! Kernels that Triton compiles and launches, from `programs/triton_kernels.py`.

use crate::machine::{Machine, current_gpus};
use crate::runtime::{PROGRAMS, RUNTIME, SOURCES};
use crate::traces::expect_every_address;
use serde_json::Value;

/// Records the program's `kernels` into `out`, and gives what it printed.
#[track_caller]
fn record(gpu: &str, flags: &str, kernels: &str) -> (Machine, String) {
    let python = std::env::var("WAVETAP_TRITON_PYTHON")
        .expect("WAVETAP_TRITON_PYTHON is set, as by .ci/rocr");
    let libraries = RUNTIME.libraries.display();
    let launcher = match &RUNTIME.loader {
        Some(loader) => format!("{} --library-path {libraries}", loader.display()),
        None => String::new(),
    };
    // Compiling takes longer than all the rest, and does not depend on the runtime.
    let cache = PROGRAMS.with_file_name("triton-cache");
    let machine = Machine::new(gpu)
        .with("TRITON_CACHE_DIR", &cache.to_string_lossy())
        .with("TRITON_LIBHIP_PATH", &format!("{libraries}/libamdhip64.so"))
        .with("TRITON_DEFAULT_FP_FUSION", "1")
        .with("PYTHONDONTWRITEBYTECODE", "1");
    let script = SOURCES.join("triton_kernels.py");
    let program = format!("{launcher} {python} {} {kernels}", script.display());
    let ran = machine.expect(0, &format!("wavetap record {flags} -d out -- {program}"));
    assert_eq!(ran.output.matches("the program is done").count(), 1);
    (machine, ran.output)
}

/// The report's `list`, without the kernels that HIP itself launches. `key` holds an entry's kernel.
fn of_program<'a>(report: &'a Value, list: &str, key: &str) -> Vec<&'a Value> {
    let entries = report[list].as_array().unwrap().iter();
    let is_hip_s = |entry: &Value| entry[key].as_str().unwrap().starts_with("__amd_rocclr_");
    entries.filter(|entry| !is_hip_s(entry)).collect()
}

#[test]
fn every_instruction_of_matmul_and_attention_gets_its_address() {
    for gpu in current_gpus() {
        let report = record(gpu, "--no-report", "matmul attention")
            .0
            .report("out");
        let mut dispatches = of_program(&report, "dispatches", "kernel");
        dispatches.sort_by_key(|dispatch| dispatch["id"].as_u64());
        let names = Vec::from_iter(dispatches.iter().map(|dispatch| &dispatch["kernel"]));
        assert_eq!(names, ["matmul", "attention"]);
        for dispatch in dispatches {
            expect_every_address(dispatch);
        }
        for kernel in of_program(&report, "kernels", "name") {
            let busy = &kernel["time"]["busy"];
            assert!(busy["matrix"].as_u64() > Some(0), "{gpu}: {busy}");
        }
    }
}

#[test]
fn each_candidate_of_an_autotuned_matmul_has_its_own_row() {
    for gpu in current_gpus() {
        let report = record(gpu, "--att --no-report", "tune").0.report("out");
        let rows = of_program(&report, "kernels", "name");
        let names = Vec::from_iter(rows.iter().map(|row| &row["name"]));
        assert_eq!(names, ["matmul"; 4]);
    }
}

#[test]
fn one_plain_run_ranks_the_kernels_and_explains_the_autotuners_winner() {
    let (machine, output) = record("gfx942", "", "attention train");
    let report = machine.report("out");
    let timing = of_program(&report, "timing", "name");
    let totals = timing.iter().map(|row| row["total_nanoseconds"].as_f64());
    assert!(totals.rev().is_sorted() && timing.len() == 5, "{timing:?}");

    let best = output.lines().find_map(|line| line.strip_prefix("warps: "));
    let warps: u64 = best.unwrap().parse().unwrap();
    let winner = timing[0];
    assert_eq!(winner["name"], "matmul");
    assert_eq!(winner["shape"]["workgroup_size"], 64 * warps, "{winner}");
    let earlier = timing.iter().filter(|row| {
        row["name"] == "matmul"
            && row["first_dispatch"].as_u64() <= winner["first_dispatch"].as_u64()
    });
    assert_eq!(winner["variant_number"], earlier.count());
    let row = |list: &str, key: &str| &report[list][winner[key].as_u64().unwrap() as usize];
    assert!(row("counters", "counted")["counted_limiter"].is_string());
    let typical = row("kernels", "traced")["typical"].as_u64().unwrap();
    let traced = &report["dispatches"][typical as usize];
    assert_eq!(traced["shape"]["code"], winner["shape"]["code"]);
    assert!(output.contains(&format!("matmul on gfx942, dispatch {}:", traced["id"])));
    expect_every_address(traced);

    let place = |words| {
        output
            .find(words)
            .unwrap_or_else(|| panic!("no {words} in {output}"))
    };
    assert!(
        ["Time on the GPU", "limited by", "Findings"]
            .map(place)
            .is_sorted()
    );
}

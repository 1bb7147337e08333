//! Kernels that Triton compiles and launches, from `programs/triton_kernels.py`.

use crate::machine::{Machine, current_gpus};
use crate::runtime::{PROGRAMS, RUNTIME, SOURCES};
use crate::traces::expect_stitched;

/// Records the program's `kernels` into `out`, with default settings.
#[track_caller]
fn record(gpu: &str, kernels: &str) -> Machine {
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
    machine
        .expect(
            0,
            &format!("wavetap record --no-report -d out -- {program}"),
        )
        .says("the program is done");
    machine
}

fn names(rows: &serde_json::Value) -> Vec<&str> {
    let rows = rows.as_array().unwrap().iter();
    let mut names = Vec::from_iter(rows.map(|row| row["name"].as_str().unwrap()));
    names.sort_unstable();
    names
}

#[test]
fn every_instruction_of_matmul_and_attention_gets_its_address() {
    for gpu in current_gpus() {
        let machine = record(gpu, "matmul attention");
        let report = expect_stitched(&machine, "out", 2);
        assert_eq!(names(&report["kernels"]), ["attention", "matmul"]);
        for kernel in report["kernels"].as_array().unwrap() {
            let busy = &kernel["time"]["busy"];
            assert!(busy["matrix"].as_u64() > Some(0), "{gpu}: {busy}");
        }
    }
}

#[test]
fn each_candidate_of_an_autotuned_matmul_has_its_own_row() {
    for gpu in ["gfx942", "gfx1201"] {
        let report = record(gpu, "tune").report("out");
        let mut names = names(&report["kernels"]);
        names.retain(|name| name.starts_with("matmul"));
        assert_eq!(names.len(), 4, "{names:?}");
    }
}

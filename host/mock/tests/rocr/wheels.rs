//! A machine whose only runtime is inside a Python wheel.

use crate::machine::Machine;
use crate::runtime::RUNTIME;
use std::path::PathBuf;

/// Makes a virtual environment `venv`, whose `package` has the real runtime as `file`. Gives that file.
fn install(machine: &Machine, package: &str, file: &str) -> PathBuf {
    let made = machine.expect(
        0,
        "python3 -m venv --without-pip venv && venv/bin/python -c 'import site; print(site.getsitepackages()[0])'",
    );
    let package = PathBuf::from(made.output.trim()).join(package);
    let library = package.join(file);
    let folder = library.parent().unwrap();
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(package.join("__init__.py"), "raise SystemExit(1)").unwrap();

    // As in a real wheel, the libraries that the runtime needs lie beside it.
    let libraries = &RUNTIME.libraries;
    for entry in libraries.read_dir().unwrap() {
        let name = entry.unwrap().file_name();
        if !name.to_string_lossy().starts_with("libhsa-runtime64") {
            std::os::unix::fs::symlink(libraries.join(&name), folder.join(&name)).unwrap();
        }
    }
    std::fs::copy(libraries.join("libhsa-runtime64.so.1"), &library).unwrap();
    library.canonicalize().unwrap()
}

/// Whether the runtime can be hidden. A `wavetap` that was given ROCm 7's loader always finds the runtime beside it.
fn can_hide_runtime() -> bool {
    if RUNTIME.loader.is_some() {
        eprintln!("this test runs on ROCm 6 only");
    }
    RUNTIME.loader.is_none()
}

#[test]
fn doctor_and_the_self_test_use_the_runtime_of_the_active_environment() {
    if !can_hide_runtime() {
        return;
    }
    for (title, package, file) in [
        ("PyTorch", "torch", "lib/libhsa-runtime64.so"),
        (
            "rocm-sdk-core",
            "_rocm_sdk_core",
            "lib/libhsa-runtime64.so.1",
        ),
        ("Triton", "triton", "backends/amd/lib/libhsa-runtime64.so"),
    ] {
        let machine = Machine::new("gfx942").with("ROCM_PATH", "");
        let library = install(&machine, package, file);
        machine.expect(3, "wavetap doctor").says("no HSA runtime");
        machine
            .expect(0, ". venv/bin/activate && wavetap doctor")
            .says(&format!("{} shows 1 of 1", library.display()))
            .says(&format!("found in python3's {title} package"));
        machine.expect(0, ". venv/bin/activate && wavetap selftest");
    }
}

#[test]
fn doctor_names_a_wheel_s_runtime_beside_another_and_says_how_to_check_it() {
    let machine = Machine::new("gfx942");
    let library = install(&machine, "torch", "lib/libhsa-runtime64.so");
    let doctor = machine.expect(0, ". venv/bin/activate && wavetap doctor --json");
    let report = doctor.json();
    let checks = report["checks"].as_array().unwrap();
    let python = checks.iter().find(|it| it["name"] == "Python's runtime");
    let fix = python.unwrap()["fix"].as_str().unwrap();

    let again = machine.expect(0, &format!(". venv/bin/activate && {fix}"));
    again.says(&format!("{} shows 1 of 1", library.display()));
    again.says("found through ROCM_PATH");
    assert!(!again.output.contains("Python's runtime"));
}

#[test]
fn a_wheel_s_runtime_that_does_not_load_is_named_as_the_cause() {
    if !can_hide_runtime() {
        return;
    }
    let machine = Machine::new("gfx942").with("ROCM_PATH", "");
    let library = install(&machine, "torch", "lib/libhsa-runtime64.so");
    std::fs::write(&library, "cut off").unwrap();
    machine
        .expect(3, ". venv/bin/activate && wavetap doctor")
        .says("torch/lib/libhsa-runtime64.so does not load");
}

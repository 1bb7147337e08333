//! `report` and `diff` from outside.

use crate::common::{json, run};
use std::fs;
use std::path::Path;
use tempfile::TempDir;
use wavetap_testkit::files;

/// A folder with the demo's capture in `demo`.
fn demo() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), "demo -d demo").0, 0);
    folder
}

fn text(folder: &TempDir, line: &str) -> String {
    let (status, out, errors) = run(folder.path(), &format!("{line} --disassembler none"));
    assert_eq!(status, 0, "{errors}");
    out
}

/// Writes a counter file in which `kernel` takes each of `times` nanoseconds and counts `waves`.
fn counters(path: &Path, kernel: &str, times: &[u64], waves: u64) {
    let mut text =
        "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
            .to_owned();
    for (id, time) in (1..).zip(times) {
        text += &format!("{id},\"{kernel}\",SQ_WAVES,{waves},1000,{}\n", 1000 + time);
    }
    fs::create_dir_all(path.parent().unwrap())
        .and_then(|()| fs::write(path, text))
        .unwrap();
}

#[test]
fn the_report_fits_a_screen_without_colour_and_says_that_it_is_simulated() {
    let folder = demo();
    let screen = text(&folder, "report demo");
    assert!(
        screen.starts_with("SIMULATED") && !screen.contains('\x1b'),
        "{screen}"
    );
    assert!(
        screen.lines().count() <= 46 && screen.lines().all(|line| line.chars().count() <= 100),
        "{screen}"
    );
    for part in [
        "wavetap_sample_gemm on gfx942",
        "100% with an address",
        "matrix (modelled)",
        "Findings",
        "Of peak",
    ] {
        assert!(screen.contains(part), "{part} in {screen}");
    }
    assert!(text(&folder, "diff demo demo").starts_with("SIMULATED"));
}

#[test]
fn a_traces_verdict_takes_the_memorys_load_from_the_kernels_counters() {
    let folder = demo();
    let report = json(folder.path(), "report demo --json");
    let dispatch = &report["dispatches"][0];
    let counters = &report["counters"][0];
    let mut units = counters["units"].as_array().unwrap().iter();
    let counted = units.find(|load| load["unit"] == "memory").unwrap();
    let counted = counted["percent"].as_f64().unwrap();
    let used = dispatch["verdict"]["utilisation"]["memory_bandwidth"].as_f64();
    assert!((used.unwrap() - counted).abs() < 0.01, "{used:?} {counted}");
    // The sample's workgroups share tiles, so it asks for far more than reaches the memory.
    let asked = dispatch["work"]["dispatch"]["memory_percent"].as_f64();
    assert!(asked.unwrap() > 2.0 * counted, "{asked:?} {counted}");
    assert_eq!(counters["traced_limiter"], dispatch["limiter"]);
    assert_eq!(report["timing"][0]["limiter"], counters["limiter"]);
}

#[test]
fn a_loop_an_address_and_a_wave_can_be_looked_into_and_wrong_ones_are_explained() {
    let folder = demo();
    let report = json(folder.path(), "report demo --json --disassembler none");
    let edge = &report["dispatches"][0]["loops"][0]["back_edge"];
    let wait = &report["dispatches"][0]["hotspots"][0]["address"];
    assert!(text(&folder, &format!("report demo --loop {edge}")).contains("v_mfma"));
    assert!(
        text(
            &folder,
            &format!("report demo --address {:#x}", wait.as_u64().unwrap())
        )
        .contains("global_load_dword")
    );
    assert!(text(&folder, "report demo --wave 0.1").contains("Longest delays"));
    assert!(text(&folder, "report demo --listing").contains("s_endpgm"));
    assert!(text(&folder, "report demo --all --kernel SAMPLE").contains("engine 0 CU"));
    let close = format!("close at {edge}");
    for (option, why) in [
        ("--loop 4", &*close),
        ("--address 4", "--listing"),
        ("--wave 9.9", "not traced"),
        ("--wave x", "ENGINE.NUMBER"),
        ("--kernel nothing", "wavetap_sample_gemm"),
        ("--dispatch 77", "no dispatch"),
    ] {
        let (status, _, errors) = run(folder.path(), &format!("report demo {option}"));
        assert!(status == 2 && errors.contains(why), "{option}: {errors}");
    }
}

#[test]
fn without_code_there_are_still_waves_occupancy_and_a_split() {
    let folder = demo();
    for code in files(&folder.path().join("demo"), ".out") {
        fs::remove_file(code).unwrap();
    }
    let report = json(folder.path(), "report demo --json");
    let dispatch = &report["dispatches"][0];
    assert!(
        dispatch["health"]["stitched"] == 0 && dispatch["health"]["waves"] == 16,
        "{dispatch}"
    );
    assert!(
        dispatch["time"]["exposed"]["unknown_wait"].is_u64() && dispatch["occupancy"]["peak"] == 4,
        "{dispatch}"
    );
    assert!(report["warnings"].to_string().contains("is missing"));
}

#[test]
fn many_dispatches_of_several_ranks_give_a_bounded_report_with_their_spread() {
    let folder = demo();
    let [trace, code] =
        [".att", ".out"].map(|end| fs::read(&files(&folder.path().join("demo"), end)[0]).unwrap());
    let job = folder.path().join("job");
    for rank in 0..3 {
        counters(
            &job.join(format!("1{rank}_counter_collection.csv")),
            "gemm",
            &[10_000 * (rank + 1)],
            8,
        );
        let process =
            format!(r#"{{"version": 1, "hostname": "n", "pid": 1{rank}, "rank": {rank}}}"#);
        fs::write(job.join(format!("1{rank}_process.json")), process).unwrap();
        fs::write(
            job.join(format!("1{rank}_gfx942_code_object_id_1.out")),
            &code,
        )
        .unwrap();
        for id in 1..=4 {
            let name = format!("1{rank}_5_shader_engine_0_{id}.att");
            fs::write(job.join(name), &trace).unwrap();
        }
    }
    let report = json(folder.path(), "report job --json --disassembler none");
    assert_eq!(
        (
            &report["dispatch_count"],
            report["dispatches"].as_array().unwrap().len()
        ),
        (&12.into(), 1)
    );
    assert!(
        report["kernels"][0]["ranks"]["count"] == 3
            && report["counters"][0]["ranks"]["slowest"] == "rank 2",
        "{report}"
    );
    assert!(
        text(&folder, "report job").contains("over 3 ranks: from 10 µs (rank 0) to 30 µs (rank 2)")
    );
    let one = text(&folder, "report job --rank 1 --json");
    assert!(
        one.contains("\"dispatch_count\": 4") && one.len() < 64_000,
        "{one}"
    );
}

#[test]
fn counter_files_are_summed_by_kernel_and_their_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    counters(
        &folder.path().join("run.csv"),
        "gemm\x1b[2J",
        &[10_000, 30_000],
        256,
    );
    let screen = text(&folder, "report run.csv");
    assert!(
        screen.starts_with("gemm\\u{1b}[2J: 2 counted dispatches, 20 µs each")
            && screen.contains("256"),
        "{screen}"
    );
    fs::write(folder.path().join("other.csv"), "a,b\n1,2\n").unwrap();
    for (line, why) in [
        ("report other.csv", "Dispatch_Id"),
        ("report .", "no thread trace"),
        ("report run.csv --listing", "need a thread trace"),
    ] {
        let (status, _, errors) = run(folder.path(), line);
        assert!(status == 2 && errors.contains(why), "{line}: {errors}");
    }
}

#[test]
fn a_diff_fails_only_for_a_slowdown_above_both_the_limit_and_the_noise() {
    let folder = demo();
    for (name, times, waves) in [
        ("a", [100_000, 101_000, 99_000], 8),
        ("slow", [120_000, 121_000, 119_000], 16),
        ("noisy", [60_000, 120_000, 180_000], 8),
    ] {
        counters(
            &folder.path().join(name).join("1_counter_collection.csv"),
            "gemm",
            &times,
            waves,
        );
    }
    let status = |line: &str| run(folder.path(), &format!("diff {line}")).0;
    let lines = [
        "a slow --fail-above 10",
        "a slow --fail-above 25%",
        "a slow",
        "slow a --fail-above 0",
        "a noisy --fail-above 10",
        "a slow --fail-above nan",
    ];
    assert_eq!(lines.map(status), [1, 0, 0, 0, 4, 2]);
    let diff = json(folder.path(), "diff a slow --json");
    assert!(
        diff["worst_slowdown_percent"] == 20.0
            && diff["counters"][0]["values"]["SQ_WAVES"]["verdict"] == "higher",
        "{diff}"
    );
    assert!(text(&folder, "diff a noisy").starts_with("No change"));
    let trace = files(&folder.path().join("demo"), ".att").remove(0);
    assert_eq!(
        status(&format!(
            "a demo/{} --fail-above 5",
            trace.file_name().unwrap().display()
        )),
        2
    );
}

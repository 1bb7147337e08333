//! `wavetap demo` and `WAVETAP_LOG`, as a newcomer meets them.

use assert_cmd::Command;
use serde_json::Value;
use std::path::Path;
use wavetap_capture::rocprof_csv::CounterTable;
use wavetap_capture::sidecar::Sidecar;
use wavetap_host::Families;

fn demo() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetap"));
    command.env_remove("WAVETAP_LOG").arg("demo");
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn names(folder: &Path) -> Vec<String> {
    let files = wavetap_testkit::files(folder, "");
    files
        .iter()
        .map(|path| path.file_name().unwrap().to_string_lossy().into_owned())
        .collect()
}

#[test]
fn the_first_line_says_that_it_is_simulated_and_nothing_goes_to_standard_error() {
    let output = demo().assert().success().stderr("").get_output().clone();
    assert!(text(&output.stdout).starts_with("SIMULATED gfx942"));
}

#[test]
fn it_ranks_two_kernels_and_explains_the_costly_one() {
    let shown = text(&demo().assert().success().get_output().stdout);
    let place = |words| {
        shown
            .find(words)
            .unwrap_or_else(|| panic!("no {words} in {shown}"))
    };
    let order = [
        "9 launches of 2 kernels",
        "wavetap_sample_gemm",
        "wavetap_minimal",
        "Findings",
    ]
    .map(place);
    assert!(order.is_sorted(), "{shown}");
}

#[test]
fn every_family_counts_its_waves_and_stitches_its_whole_trace() {
    for family in Families::linked().iter() {
        for target in [family.targets().first(), family.targets().last()].map(Option::unwrap) {
            let output = demo()
                .args(["--json", "--gpu", &target.gfx.to_string()])
                .assert()
                .success()
                .stderr("");
            let shown: Value = serde_json::from_slice(&output.get_output().stdout).unwrap();
            let waves = &shown["counters"]["counters"][0];
            let trace = &shown["trace"]["health"];
            let lanes = if target.gfx.major == 9 { 64.0 } else { 32.0 };
            assert_eq!(
                (&shown["simulated"], &shown["counters"]["simulated"]),
                (&true.into(), &true.into())
            );
            assert_eq!(
                waves["value"],
                shown["dispatch"]["grid_size"].as_f64().unwrap() / lanes,
                "{}",
                target.gfx
            );
            assert!(
                trace["instructions"].as_u64() > Some(100)
                    && trace["stitched"] == trace["instructions"],
                "{trace}"
            );
        }
    }
}

#[test]
fn a_kept_capture_has_rocprofv3s_names_is_marked_and_replaces_an_earlier_one() {
    let folder = tempfile::tempdir().unwrap();
    for gpu in ["gfx90a", "gfx1201"] {
        demo()
            .args(["--gpu", gpu, "-d"])
            .arg(folder.path())
            .assert()
            .success();
    }
    let expected = [
        "simulated_1_shader_engine_0_1.att",
        "simulated_agent_info.csv",
        "simulated_counter_collection.csv",
        "simulated_dispatches.jsonl",
        "simulated_gfx1201_code_object_id_1.out",
        "simulated_kernel_trace.csv",
        "wavetap.json",
    ];
    assert_eq!(names(folder.path()), expected);
    assert!(Sidecar::read(folder.path()).unwrap().unwrap().simulated);
    let table = CounterTable::read(&folder.path().join(expected[2])).unwrap();
    assert_eq!(table.dispatches[0].value("SQ_WAVES"), Some(512.0));
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("real.att"), "real").unwrap();
    let output = demo()
        .arg("-d")
        .arg(folder.path())
        .assert()
        .code(2)
        .get_output()
        .clone();
    assert!(text(&output.stderr).contains("name a new folder"));
    assert_eq!(names(folder.path()), ["real.att"]);
}

#[test]
fn the_log_goes_to_standard_error_and_a_misspelt_level_is_pointed_out() {
    let logged = |level| {
        text(
            &demo()
                .env("WAVETAP_LOG", level)
                .assert()
                .success()
                .get_output()
                .stderr,
        )
    };
    let [info, debug, misspelt] = ["info", "DEBUG", "verbose"].map(logged);
    assert!(info.contains("count") && !info.contains("submitting") && debug.contains("submitting"));
    assert!(misspelt.starts_with("warning: WAVETAP_LOG=verbose is ignored"));
}

//! A report on a viewer folder says what one on the traces says.

use crate::sample::{Sample, TARGETS, VIEWER_FOLDER, decode, items, json, open};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use wavetap_capture::sidecar::Sidecar;
use wavetap_host::Families;
use wavetap_testkit::files;
use wavetap_trace::decode::Options;
use wavetap_trace::export::Format;
use wavetap_trace::report::{Analysis, Query, Selection};

fn report(capture: &Path) -> Result<Value, String> {
    let capture = open(capture);
    let options = Options::new(&Families::linked());
    let report = Analysis::new(&capture, &options, Selection::default())
        .and_then(|analysis| analysis.report(&Query::default()));
    report
        .map(|report| serde_json::to_value(report).unwrap())
        .map_err(|error| error.to_string())
}

/// A folder with simulated traces in `raw`, and the viewer folder that is made from them.
fn decoded(gfx: &str) -> (TempDir, PathBuf) {
    let (sample, root) = (Sample::new(gfx), tempfile::tempdir().unwrap());
    sample.save(&root.path().join("raw"));
    Sidecar::new(sample.gfx, true)
        .write(&root.path().join("raw"))
        .unwrap();
    decode(&root.path().join("raw"), root.path(), &[Format::Viewer]).unwrap();
    let folder = root.path().join(VIEWER_FOLDER);
    (root, folder)
}

fn edit(path: PathBuf, change: impl FnOnce(&mut Value)) {
    let mut file = json(&path);
    change(&mut file);
    fs::write(path, file.to_string()).unwrap();
}

/// What a report finds, without instruction text, which a folder has more of than a trace without LLVM.
fn findings(report: &Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.remove("text");
                map.values_mut().for_each(strip);
            }
            Value::Array(list) => list.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let dispatch = &report["dispatches"][0];
    let parts = [
        "kernel", "gpu", "time", "hotspots", "loops", "waits", "barriers",
    ];
    assert!(parts.iter().all(|part| !dispatch[part].is_null()));
    let mut found = json!([
        parts.map(|part| &dispatch[part]),
        dispatch["occupancy"]["waves"],
        report["simulated"]
    ]);
    strip(&mut found);
    found
}

#[test]
fn a_folder_gives_the_findings_of_its_traces() {
    for gfx in TARGETS {
        let (root, folder) = decoded(gfx);
        let (ours, raw) = (
            report(&folder).unwrap(),
            report(&root.path().join("raw")).unwrap(),
        );
        assert_eq!(findings(&ours), findings(&raw), "{gfx}");
        assert_eq!(
            (&ours["warnings"], &ours["simulated"]),
            (&json!([]), &json!(true))
        );
        assert_eq!(
            [&ours, &raw].map(|report| report["dispatches"][0]["health"]["losses_unknown"] == true),
            [true, false]
        );
        assert!(items(&ours["dispatches"][0]["occupancy"]["limited_by"]).is_empty());
    }
}

#[test]
fn traces_win_over_the_folder_that_was_made_from_them() {
    let (root, folder) = decoded("gfx1100");
    assert_eq!(report(root.path()).unwrap()["dispatch_count"], 1);
    fs::rename(folder, root.path().join("ui_output_agent_9_dispatch_4")).unwrap();
    assert_eq!(report(root.path()).unwrap()["dispatch_count"], 2);
}

#[test]
fn a_folder_cannot_be_decoded_again_and_the_error_says_why() {
    let (root, folder) = decoded("gfx1100");
    assert!(
        decode(&folder, root.path(), &[Format::Stats])
            .unwrap_err()
            .to_string()
            .contains("only decoded results")
    );
}

#[test]
fn eight_columns_branches_to_labels_and_a_byte_order_mark_read_alike() {
    let (_root, folder) = decoded("gfx942");
    let expected = findings(&report(&folder).unwrap());
    edit(folder.join("code.json"), |file| {
        for row in file["code"].as_array_mut().unwrap() {
            row.as_array_mut().unwrap().truncate(8);
            if let Some((name, _)) = row[0]
                .as_str()
                .unwrap()
                .split_once(' ')
                .filter(|it| it.0.contains("branch"))
            {
                row[0] = format!("{name} label_LoopBegin").into();
            }
        }
    });
    let index = serde_json::to_string_pretty(&json(folder.join("filenames.json"))).unwrap();
    fs::write(
        folder.join("filenames.json"),
        format!("\u{feff}{}", index.replace('\n', "\r\n")),
    )
    .unwrap();
    assert_eq!(findings(&report(&folder).unwrap()), expected);
}

#[test]
fn a_gpu_that_nothing_names_is_assumed_aloud() {
    let (_root, folder) = decoded("gfx942");
    fs::remove_file(folder.join(Sidecar::FILE_NAME)).unwrap();
    let report = report(&folder).unwrap();
    assert_eq!(report["dispatches"][0]["gpu"], "gfx9");
    assert!(
        report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("timed as on gfx950")
    );
}

#[test]
fn a_bad_wave_file_is_a_warning_unless_all_are_bad() {
    let (_root, folder) = decoded("gfx1100");
    let waves: Vec<_> = files(&folder, "_wv0.json");
    fs::write(&waves[0], "{\"wave\": {\"begin\": 1").unwrap();
    edit(folder.join("filenames.json"), |index| {
        index["wave_filenames"]["2"]["0"]["0"]["0"][0] = "../other.json".into()
    });
    let warnings = report(&folder).unwrap()["warnings"].to_string();
    assert!(
        warnings.contains("se0_sm0_sl0_wv0.json: not as a viewer")
            && warnings.contains("outside it"),
        "{warnings}"
    );
    waves.iter().for_each(|wave| fs::remove_file(wave).unwrap());
    assert!(report(&folder).unwrap_err().contains("wv0.json"));
    fs::remove_file(folder.join("code.json")).unwrap();
    assert!(report(&folder).unwrap_err().contains("code.json"));
}

#[test]
fn no_number_in_a_folder_causes_a_panic() {
    fn numbers<'a>(value: &'a mut Value, all: &mut Vec<&'a mut Value>) {
        match value {
            Value::Object(map) => map.values_mut().for_each(|inner| numbers(inner, all)),
            Value::Array(list) => list.iter_mut().for_each(|inner| numbers(inner, all)),
            Value::Number(_) => all.push(value),
            _ => {}
        }
    }
    let (_root, folder) = decoded("gfx1201");
    let names = vec![
        "filenames.json",
        "code.json",
        "occupancy.json",
        "se0_sm0_sl0_wv0.json",
        "se0_sm0_sl1_wv0.json",
    ];
    let odd = prop::sample::select(vec![
        i64::MIN,
        -1,
        0,
        7,
        255,
        1 << 31,
        1 << 40,
        1 << 48,
        i64::MAX,
    ]);
    let changes = prop::collection::vec((any::<prop::sample::Index>(), odd), 1..4);
    proptest!(wavetap_testkit::seeded(80), |(name in prop::sample::select(names), changes in changes)| {
        let before = fs::read(folder.join(name)).unwrap();
        edit(folder.join(name), |file| {
            let mut all = Vec::new();
            numbers(file, &mut all);
            changes.iter().for_each(|(place, number)| **place.get_mut(&mut all) = (*number).into());
        });
        prop_assert!(report(&folder).map_or_else(|why| why.contains(VIEWER_FOLDER), |it| it["dispatch_count"] == 1));
        fs::write(folder.join(name), before).unwrap();
    });
}

#[test]
fn the_folders_of_rocprofv3_are_read_in_both_forms() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    for (name, kernel, gpu, waves, all_waves) in [
        ("gfx950-wave_gemm_perf", "gemm_prefetch", "gfx950", 16, 256),
        (
            "gfx950-triton_fp4_bn64",
            "_gemm_afp4_wfp4_kernel",
            "gfx950",
            24,
            416,
        ),
        (
            "gfx950-fill",
            "__amd_rocclr_fillBufferAligned",
            "gfx9",
            4,
            32,
        ),
    ] {
        let report = report(&corpus.join("traces").join(name).join("rocprofv3")).unwrap();
        let dispatch = &report["dispatches"][0];
        assert_eq!(
            (&dispatch["kernel"], &dispatch["gpu"]),
            (&json!(kernel), &json!(gpu))
        );
        assert_eq!(
            (
                &dispatch["health"]["waves"],
                &dispatch["occupancy"]["waves"]
            ),
            (&json!(waves), &json!(all_waves))
        );
        assert!(
            items(&report["warnings"]).is_empty() && !items(&dispatch["hotspots"]).is_empty(),
            "{name}"
        );
    }
}

/// The report on a folder with one gfx12 wave, which runs 64 of the matrix instruction `text` back to back.
fn dense_matrix_report(text: &str, interval: u64, duration: u64) -> Value {
    let mut code = vec![json!(["; dense", 0, 0, "dense", 1, 4096, 0, 0, 0, 0])];
    let mut instructions = Vec::new();
    for index in 0..64 {
        code.push(json!([
            text,
            0,
            index + 1,
            "",
            1,
            4096 + 16 * index,
            1,
            0,
            0,
            0
        ]));
        // Each is ready two cycles after the one before issued, and stalls until the unit is free.
        let stall = if index == 0 { 0 } else { interval - 2 };
        let ready = 1000 + interval * index - stall;
        instructions.push(json!([ready, 6, stall, stall + duration, index + 1]));
    }
    let end = 1100 + 64 * interval;
    let name = "se0_sm0_sl0_wv0.json";
    let wave = json!({"begin": 996, "end": end, "cu": 1, "simd": 0, "slot": 0, "id": 0, "instructions": instructions});
    let names = json!({"0": {"0": {"0": {"0": [name, 996, end]}}}});

    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join(VIEWER_FOLDER);
    fs::create_dir(&folder).unwrap();
    for (name, content) in [
        ("code.json", json!({"code": code})),
        (name, json!({"name": "SE0", "wave": wave})),
        (
            "filenames.json",
            json!({"gfxip": 12, "gfxv": "navi", "version": "3.0.0", "wave_filenames": names}),
        ),
    ] {
        fs::write(folder.join(name), content.to_string()).unwrap();
    }
    report(&folder).unwrap()
}

#[test]
fn back_to_back_wmmas_hold_the_matrix_unit_for_their_interval() {
    for (text, interval, duration, assumed) in [
        // The ninth cycle loads the scales.
        ("v_wmma_scale_f32_32x16x128_f4", 8, 9, "gfx1250"),
        ("v_wmma_f32_16x16x32_f16", 8, 8, "gfx1250"),
        ("v_wmma_i32_16x16x64_iu8", 16, 16, "gfx1250"),
        ("v_wmma_f32_16x16x16_f16", 16, 16, "gfx1201"),
    ] {
        let report = dense_matrix_report(text, interval, duration);
        let time = &report["dispatches"][0]["time"];
        assert_eq!(time["busy"]["matrix"], 64 * interval, "{text}: {time}");
        let warnings = report["warnings"].to_string();
        assert!(warnings.contains(&format!("as on {assumed}")), "{warnings}");
    }
}

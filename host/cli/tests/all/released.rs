//! What a release wrote is still read, and the keys that it printed are still printed.

use crate::common::{json, run};
use serde_json::Value;
use std::path::Path;
use wavetap_testkit::{Pinned, assert_pinned};

/// What version 0.1 read and wrote for a simulated GPU. These files are never to be made again.
const SAMPLES: &str = "tests/released/0.1";

#[test]
fn a_capture_of_the_first_release_is_read() {
    let report = json(Path::new(SAMPLES), "report capture --json");
    assert_eq!(report["simulated"], true);
    for (row, waves) in [(0, 2000.0), (1, 1000.0)] {
        let kernel = &report["counters"][row];
        assert_eq!(kernel["values"]["SQ_WAVES"]["mean"], waves);
        assert_eq!(kernel["dispatches"], 2);
    }
    assert!(
        report["counters"][0]["ranks"]["fastest"]
            .as_str()
            .unwrap()
            .starts_with("rank ")
    );
    assert!(report["warnings"].to_string().contains("filled its buffer"));
}

#[test]
fn a_viewer_folder_of_the_first_release_is_read() {
    let report = json(
        Path::new(SAMPLES),
        "report ui_output_agent_1_dispatch_1 --json",
    );
    let dispatch = &report["dispatches"][0];
    assert_eq!(
        (&report["simulated"], &dispatch["gpu"]),
        (&true.into(), &"gfx1201".into())
    );
    assert_eq!(
        (
            &dispatch["health"]["stitched"],
            &dispatch["loops"][0]["trips"]
        ),
        (&780.into(), &8.0.into())
    );
}

#[test]
fn packet_requests_and_answers_of_the_first_release_are_read() {
    let (_, answers, errors) = run(Path::new(SAMPLES), "packets build requests.jsonl");
    assert_eq!((answers.lines().count(), errors.as_str()), (3, ""));
    let dump = json(Path::new(SAMPLES), "packets dump answer.jsonl --json");
    assert_eq!(
        dump["streams"][0]["packets"][0]["fields"]["register"],
        "GRBM_GFX_INDEX"
    );
}

/// Objects whose keys are names of counters, pipes or causes, and so depend on the capture.
const KEYED_BY_DATA: [&str; 9] = [
    ".values",
    ".metrics",
    ".invalid",
    ".occupancy_limits",
    ".busy",
    ".exposed",
    ".mix",
    ".pipe_stalls",
    ".waited",
];

/// Adds each key in `value` with its type. That of a null is `?`.
fn list_keys(value: &Value, path: &str, pinned: &mut Pinned) {
    for item in value.as_array().into_iter().flatten() {
        list_keys(item, &format!("{path}[]"), pinned);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        let key = if KEYED_BY_DATA.iter().any(|end| path.ends_with(end)) {
            "*"
        } else {
            key
        };
        let kind = match inner {
            Value::Null => "?",
            Value::Bool(_) => "=bool",
            Value::Number(_) => "=number",
            Value::String(_) => "=string",
            Value::Array(_) => "[]",
            Value::Object(_) => "{}",
        };
        pinned
            .entry(path.to_owned())
            .or_default()
            .insert(format!("{key}{kind}"));
        list_keys(inner, &format!("{path}.{key}"), pinned);
    }
}

#[test]
fn every_json_has_its_version_and_its_released_keys() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    std::os::unix::fs::symlink(Path::new(SAMPLES).canonicalize().unwrap(), here.join("old"))
        .unwrap();
    let printed = |line| run(here, line).1;
    let written = |file| std::fs::read_to_string(here.join(file)).unwrap();
    let outputs = [
        ("demo", printed("demo -d sample --json")),
        (
            "report",
            printed("report sample --all --listing --wave 0.0 --json"),
        ),
        ("report", printed("report old/capture --json")),
        ("diff", printed("diff sample sample --json")),
        (
            "decode",
            printed("decode sample -o out --format records --json"),
        ),
        (
            "records",
            written("out/simulated_1_shader_engine_0_1.att.records.jsonl"),
        ),
        ("sidecar", written("sample/wavetap.json")),
        (
            "tokens",
            printed("tokens sample/simulated_1_shader_engine_0_1.att --json"),
        ),
        ("agents", printed("agents --sysfs old/topology --json")),
        (
            "counters list",
            printed("counters list --gpu gfx942 --json"),
        ),
        (
            "counters plan",
            printed("counters plan --gpu gfx942 BANDWIDTH_EA --json"),
        ),
        ("packets build", printed("packets build old/requests.jsonl")),
        (
            "packets dump",
            printed("packets dump old/answer.jsonl --json"),
        ),
    ];
    let mut pinned = Pinned::new();
    for (name, text) in outputs {
        let values: Vec<Value> = serde_json::Deserializer::from_str(&text)
            .into_iter()
            .map(Result::unwrap)
            .collect();
        assert_eq!(values[0]["version"], 1, "{name}");
        for value in &values {
            list_keys(value, name, &mut pinned);
        }
    }
    // The demo's trace is a dispatch of the report.
    pinned.retain(|path, _| !path.starts_with("demo.trace"));
    assert_pinned("tests/released/json-keys.txt", &pinned);
}

//! Names of kernels, counters and folders stay text in every output.

use crate::common::shell;
use crate::decode::{S_MOV, capture, kernel, trace};
use serde_json::{Value, json};
use std::fs;
use tempfile::TempDir;
use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
use wavetap_core::sqtt::Category;
use wavetap_testkit::files;

const NAME: &str = "=a\"'\u{1b}[2J\u{9b}2J\u{202e}<!--<script>,$(touch ran)\\\r";

/// A capture in which the kernel, a counter, the files and their folder all have the name.
fn hostile() -> TempDir {
    let row = Dispatch {
        kernel_name: NAME.into(),
        start_ns: 1000,
        end_ns: 2000,
        ..Dispatch::default()
    };
    let mut counters = CounterWriter::new(Vec::new()).unwrap();
    counters.append(&row, [(NAME, Some(1.0))]).unwrap();
    let sidecar =
        json!({"version": 1, "simulated": false, "warnings": [NAME], "trace_counters": [NAME]});
    capture(&[
        (
            &format!("{NAME}/{NAME}_5_shader_engine_0_1.att"),
            &trace(Category::SALU, true),
        ),
        (
            &format!("{NAME}/{NAME}_5_shader_engine_1_1.att"),
            b"no trace",
        ),
        (
            &format!("{NAME}/{NAME}_gfx942_code_object_id_1.out"),
            kernel("gfx942", NAME, S_MOV).elf(),
        ),
        (
            &format!("{NAME}/{NAME}_counter_collection.csv"),
            &counters.into_inner(),
        ),
        (
            &format!("{NAME}/wavetap.json"),
            sidecar.to_string().as_bytes(),
        ),
    ])
}

fn holds_the_name(json: &Value) -> bool {
    json.to_string()
        .contains(Value::from(NAME.trim()).to_string().trim_matches('"'))
}

#[test]
fn nothing_that_is_printed_acts_on_a_terminal() {
    let folder = hostile();
    let definitions = json!({"A": {"description": NAME, "architectures": {"gfx90a": {"block": "SQ", "event": 4}}}});
    let request = json!({"name": NAME, "agent": {"gfx": "gfx90a"}, "marker": {"id": 1, "unload": 1}, NAME: 1});
    // YAML takes no raw control characters.
    for (file, text) in [
        ("name", NAME.into()),
        ("defs", definitions.to_string()),
        ("request", request.to_string()),
    ] {
        let text = if file == "defs" {
            text.replace('\u{9b}', "\\u009b")
        } else {
            text
        };
        fs::write(folder.path().join(file), text).unwrap();
    }
    let commands = [
        "report in --disassembler none --all",
        "report in --disassembler none --listing",
        "diff in in --disassembler none --all",
        "decode in -o \"out$(cat name)\" --disassembler none",
        "demo -d \"demo$(cat name)\"",
        "counters list --gpu gfx90a -E defs touch",
        "packets build request",
        "packets build request | wavetap packets dump",
    ];
    let refusals = [
        "report \"$(cat name)\"",
        "counters plan --gpu gfx90a -i \"$(cat name)\"",
        "tokens \"$(cat name)\"",
    ];
    for (line, form) in commands
        .iter()
        .chain(&refusals)
        .flat_map(|line| [(line, ""), (line, "--json")])
    {
        let (status, out, errors) = shell(folder.path(), &format!("wavetap {line} {form}"));
        let said = format!("{out}{errors}");
        assert_eq!(status == 0, commands.contains(line), "{line}: {said}");
        assert!(
            said.contains("[2J") && !said.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{line}: {said:?}"
        );
        assert!(
            form.is_empty() || status != 0 || holds_the_name(&serde_json::from_str(&out).unwrap()),
            "{line}"
        );
    }
}

#[test]
fn every_file_has_the_name_as_data() {
    let folder = hostile();
    let script = "wavetap decode in -o out --disassembler none --format stats,viewer,perfetto && \
        wavetap report in --disassembler none --html out/page.html && \
        wavetap report out/ui_output_* --disassembler none --json >out/again.json";
    assert_eq!(shell(folder.path(), script).0, 0);
    let read = |folder: &std::path::Path, suffix| fs::read(&files(folder, suffix)[0]).unwrap();
    let out = folder.path().join("out");
    let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();

    let stats = String::from_utf8(read(&out, ".csv")).unwrap();
    assert!(stats.contains(&format!(",\"; {}\",", NAME.replace('"', "\"\""))));
    let counters = String::from_utf8(read(&folder.path().join("in").join(NAME), ".csv")).unwrap();
    assert!(counters.contains(",\"'=a\"\"") && !counters.contains(",\"="));

    let viewer = out.join("ui_output_agent_5_dispatch_1");
    assert!(
        ["code.json", "occupancy.json", "filenames.json"]
            .iter()
            .all(|file| holds_the_name(&parse(&read(&viewer, file))))
    );
    assert!(holds_the_name(&parse(&read(&out, "again.json"))));

    // In protobuf a text is its length and its bytes.
    let field = [&[NAME.len() as u8], NAME.as_bytes()].concat();
    assert!(
        read(&out, ".pftrace")
            .windows(field.len())
            .any(|bytes| bytes == field)
    );

    let page = String::from_utf8(read(&out, ".html")).unwrap();
    let data = page
        .split_once("application/json\">")
        .unwrap()
        .1
        .split_once('<')
        .unwrap()
        .0;
    assert!(holds_the_name(&parse(data.as_bytes())) && !page.contains("<!--<script>"));
}

#[test]
fn a_suggested_option_can_be_pasted_into_a_shell() {
    for name in [NAME, "it's $(touch ran)"] {
        let folder = capture(&[
            ("t.att", &trace(Category::SALU, false)),
            ("0.hsaco", kernel("gfx942", "j", S_MOV).elf()),
            (&format!("{name}.hsaco"), kernel("gfx942", "k", S_MOV).elf()),
        ]);
        let decode = "wavetap decode in -o out --disassembler none";
        let (_, _, warning) = shell(folder.path(), decode);
        let (choices, _) = warning
            .rsplit_once("; give one of these to --code-object")
            .unwrap();
        let (_, second) = choices.split_once("@0x7f0000000000 or ").unwrap();
        let option = format!("--code-object {second}");
        let (_, out, errors) = shell(folder.path(), &format!("{decode} {option}"));
        assert!(
            out.contains("4 with an address") && !folder.path().join("ran").exists(),
            "{option}: {errors}"
        );
    }
}

//! Input past a limit is refused by name, within 400 MB of address space and a minute of CPU time.

use crate::common::shell;
use serde_json::json;
use std::fs::{self, File};

const PLAN: &str = "wavetap counters plan --gpu gfx90a";

/// The exit status and all that `script` prints, in a folder that has `text` as the file `name`.
fn capped(name: &str, text: &str, script: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // No text stands for a file of 8 GiB.
    if text.is_empty() {
        File::create(path).unwrap().set_len(8 << 30)
    } else {
        fs::write(path, text)
    }
    .unwrap();
    let (status, out, errors) = shell(folder.path(), &format!("ulimit -v 400000 -t 60; {script}"));
    (status, out + &errors)
}

#[track_caller]
fn refused(name: &str, text: &str, script: &str, limit: &str) {
    let (status, said) = capped(name, text, script);
    assert!(
        status == 2 && said.contains(limit) && said.len() < 2000,
        "{status}: {said:.2000}"
    );
}

#[test]
fn a_huge_or_endless_file_is_not_read() {
    refused(
        "job.txt",
        "",
        &format!("{PLAN} -i job.txt"),
        "limit of 1 MiB",
    );
    refused(
        "a",
        "",
        &format!("ln -s /dev/zero job.txt; {PLAN} -i job.txt"),
        "limit of 1 MiB",
    );
    refused(
        "defs.yaml",
        "",
        &format!("{PLAN} -E defs.yaml SQ_WAVES"),
        "limit of 4 MiB",
    );
    refused(
        "a.csv",
        "",
        "wavetap report a.csv --disassembler none",
        "longer than 16 MiB",
    );
    refused(
        "ui/filenames.json",
        "",
        "wavetap report ui --disassembler none",
        "limit of 512 MiB",
    );
    refused(
        "in/wavetap.json",
        "",
        "touch in/t.att; wavetap decode in -o out",
        "limit of 1 MiB",
    );
    refused("a", "", "wavetap packets dump a", "limit of 64 MiB");
    refused(
        "a",
        "",
        "wavetap packets dump --binary <a",
        "limit of 64 MiB",
    );
    refused(
        "a",
        "",
        "wavetap decode a -o out --disassembler none --code-object /dev/zero",
        "more than 128 MiB",
    );
    assert!(
        capped("nodes/1/gpu_id", "", "wavetap agents --sysfs .")
            .1
            .contains("limit of 64 KiB")
    );
    assert!(
        capped("a", "", "head -c 9000000 a | wavetap packets build")
            .1
            .contains("shorter than 4 MiB")
    );
}

#[test]
fn a_job_file_is_bounded_however_it_is_written() {
    let job = |name, text: &str, limit| refused(name, text, &format!("{PLAN} -i {name}"), limit);
    job(
        "job.txt",
        &"pmc: SQ_WAVES\n".repeat(1025),
        "the limit is 1024",
    );
    job(
        "job.txt",
        &format!("pmc:{}", " SQ_WAVES".repeat(4097)),
        "4096 items",
    );
    job(
        "job.yaml",
        &format!("jobs: [pmc_groups: [{}]]", "SQ_WAVES,".repeat(1025)),
        "1024 groups",
    );
    job("job.yaml", &"[']',".repeat(200_000), "recursion limit");
    job("job.yaml", &"- ".repeat(1000), "64 levels");
    job("job.json", &"[".repeat(1_000_000), "recursion limit");
    job(
        "job.yaml",
        &format!(
            "a: &a [{}]\njobs: [{}]",
            "1,".repeat(20_000),
            "*a,".repeat(20_000)
        ),
        "limit of 16 MiB",
    );
    job(
        "job.yaml",
        &format!(
            "a: &a {}\njobs: [{}]",
            "A".repeat(500_000),
            "*a,".repeat(20_000)
        ),
        "limit of 16 MiB",
    );
}

#[test]
fn formulas_are_bounded_alone_and_together() {
    let formula = |text: &str, limit| refused("a", text, &format!("{PLAN} \"$(cat a)\""), limit);
    formula(
        &format!("{}1{}", "(".repeat(33), ")".repeat(33)),
        "32 levels",
    );
    formula(&"1+".repeat(8193), "16384 bytes");
    formula(&format!("{}1", "1+".repeat(2048)), "4096 steps");

    let define = |number, formula: &str| {
        format!("M{number}: {{architectures: {{gfx90a: {{expression: {formula}}}}}}}\n")
    };
    let chain =
        String::from_iter((0..25).map(|number| define(number, &format!("M{}", number + 1))));
    refused(
        "defs.yaml",
        &chain,
        &format!("{PLAN} -E defs.yaml M0 2>&1 | tail -1; exit $PIPESTATUS"),
        "24 metrics",
    );
    let users = String::from_iter((1..5000).map(|number| define(number, "M0")));
    let all = define(0, &format!("{}1", "0000000000001+".repeat(1000))) + &users;
    refused(
        "defs.yaml",
        &all,
        &format!("{PLAN} -E defs.yaml M0"),
        "limit of 2 MiB",
    );
}

#[test]
fn a_topology_is_bounded_wherever_it_comes_from() {
    for key in ["xcc_num", "se_num", "shader_arrays_per_se", "cu_num"] {
        let mut agent = json!({"gfx": "gfx942", "xcc_num": 1, "se_num": 4, "shader_arrays_per_se": 1, "cu_num": 38});
        agent[key] = (1u32 << 31).into();
        let request = json!({"agent": agent, "events": [{"block": "SQ", "event": 4}], "output_address": 4096});
        let (_, said) = capped("a", &request.to_string(), "wavetap packets build a");
        assert!(
            said.contains("2147483648") && said.contains("1 of 1 requests were refused"),
            "{said}"
        );
    }
    let properties = "gfx_target_version 90402\narray_count 4000000000\n";
    let (_, said) = capped(
        "nodes/1/properties",
        properties,
        "echo 7 >nodes/1/gpu_id; wavetap agents --sysfs .",
    );
    assert!(said.contains("outside 1 to 65536"), "{said}");
}

#[test]
fn a_dump_does_not_repeat_a_long_name_for_each_stream() {
    let answer = json!({"name": "n".repeat(100_000), "swaps": vec![json!({"stream": "c0004600 00000407"}); 5000]});
    let (status, said) = capped("a", &answer.to_string(), "wavetap packets dump a");
    assert!(status == 0 && said.len() < 5000 * 400);
}

#[test]
fn a_capture_is_bounded_in_depth_in_engines_and_in_what_it_unpacks_to() {
    let report = "wavetap report . --disassembler none";
    refused(
        &format!("{}t.att", "a/".repeat(33)),
        "trace",
        report,
        "more than 32 folders deep",
    );

    let engines = serde_json::Map::from_iter(
        (0..257).map(|engine| (engine.to_string(), json!({"0": {"0": {}}}))),
    );
    let index = json!({"gfxip": 9, "wave_filenames": engines});
    refused(
        "filenames.json",
        &index.to_string(),
        report,
        "over 256 shader engines",
    );

    // A header, and the index of one compressed trace that claims 2 GiB, less a little.
    let words = |words: &[u32]| {
        String::from_utf8(words.iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap()
    };
    let entry = words(&[0, 0, 1, 5, 0, 0, 8, 0, 0, 0, 8, 0, 0x7f << 24, 0]);
    let file = format!("AMD_RDF {}SqttData{entry}", words(&[3, 0, 32, 0, 64, 0]));
    refused(
        "a.rgp",
        &file,
        report,
        "the limit for a file of its size is 8388608",
    );
}

//! Outputs replace wavetap's own earlier files, and nothing else.

use crate::common::{json, run};
use crate::decode::{S_MOV, capture, kernel, trace};
use std::fs;
use tempfile::TempDir;
use wavetap_core::sqtt::Category;

const TRACE: &str = "7_5_shader_engine_0_1.att";
const CODE: &str = "7_gfx942_code_object_id_1.out";
const STATS: &str = "stats_ui_output_agent_5_dispatch_1.csv";
const LISTING: &str = "ui_output_agent_5_dispatch_1/code.json";

fn one_wave() -> TempDir {
    capture(&[
        (TRACE, &trace(Category::SALU, true)),
        (CODE, kernel("gfx942", "first", S_MOV).elf()),
    ])
}

/// Asserts that the command `line` is refused for `reason`, and leaves the file `name` as it was.
fn assert_kept(folder: &TempDir, line: &str, name: &str, reason: &str) {
    let path = folder.path().join(name);
    let before = fs::read(&path).unwrap();
    let (status, _, errors) = run(folder.path(), line);
    assert!(status == 2 && errors.contains(reason), "{line}: {errors}");
    assert_eq!(fs::read(&path).unwrap(), before, "{line}");
}

#[test]
fn a_page_replaces_a_page_but_no_trace_and_no_other_html() {
    let folder = one_wave();
    fs::write(
        folder.path().join("mine.html"),
        "<!doctype html>\n<title>notes</title>",
    )
    .unwrap();
    std::os::unix::fs::symlink(format!("in/{TRACE}"), folder.path().join("link.html")).unwrap();
    for name in [&format!("in/{TRACE}"), "mine.html", "link.html"] {
        let line = format!("report --html {name} in");
        assert_kept(&folder, &line, name, "is not a page that wavetap wrote");
    }
    json(folder.path(), "report in --json --html page.html");
    json(folder.path(), "report in --json --html page.html");
}

#[test]
fn decode_replaces_its_own_files() {
    let folder = one_wave();
    let line = "decode in -o out --json --format records,stats,viewer,perfetto";
    json(folder.path(), line);
    let renamed = kernel("gfx942", "second", S_MOV);
    fs::write(folder.path().join("in").join(CODE), renamed.elf()).unwrap();
    json(folder.path(), line);
    for name in [STATS, LISTING] {
        let text = fs::read_to_string(folder.path().join("out").join(name)).unwrap();
        assert!(text.contains("; second"), "{text}");
    }
}

#[test]
fn decode_leaves_the_files_of_others() {
    let folder = one_wave();
    for (format, name) in [
        ("records", format!("in/{TRACE}.records.jsonl")),
        ("stats", format!("in/{STATS}")),
        (
            "perfetto",
            "in/timeline_agent_5_dispatch_1.pftrace".to_owned(),
        ),
        (
            "viewer",
            "in/ui_output_agent_5_dispatch_1/filenames.json".to_owned(),
        ),
    ] {
        let path = folder.path().join(&name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "{}").unwrap();
        let line = format!("decode in -o in --format {format}");
        assert_kept(&folder, &line, &name, "that wavetap wrote");
    }
}

#[test]
fn a_listing_is_not_replaced_by_one_that_lacks_its_code() {
    let folder = one_wave();
    json(
        folder.path(),
        "decode in -o in --json --format stats,viewer",
    );
    fs::remove_file(folder.path().join("in").join(CODE)).unwrap();
    for (format, name) in [("stats", STATS), ("viewer", LISTING)] {
        let line = format!("decode in -o in --format {format}");
        assert_kept(&folder, &line, &format!("in/{name}"), "lists more code");
    }
}

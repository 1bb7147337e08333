//! A full disk, a closed pipe and Ctrl-C.

use crate::common::{WAVETAP, json, outcome, shell};
use crate::decode::{WAVE, capture};
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;
use wavetap_core::sqtt::{Category, Step};
use wavetap_host::Families;
use wavetap_testkit::files;

const FORMATS: [&str; 4] = ["stats", "records", "viewer", "perfetto"];

/// A folder with a capture in `in`, and the files that the other commands read.
fn workplace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    json(folder.path(), "demo --json -d in");
    fs::copy(
        &files(&folder.path().join("in"), ".att")[0],
        folder.path().join("t.att"),
    )
    .unwrap();
    fs::write(
        folder.path().join("request"),
        r#"{"agent": {"gfx": "gfx90a"}, "marker": {"id": 1, "unload": 1}}"#,
    )
    .unwrap();
    fs::write(folder.path().join("dwords"), "c0004600 00000407").unwrap();
    let node = folder.path().join("nodes/1");
    let properties = "gfx_target_version 90010\narray_count 8\nsimd_arrays_per_engine 1\nsimd_count 416\nsimd_per_cu 4";
    fs::create_dir_all(&node)
        .and_then(|()| fs::write(node.join("gpu_id"), "7"))
        .unwrap();
    fs::write(node.join("properties"), properties).unwrap();
    folder
}

/// Every command that prints and needs no GPU, in both of its forms.
fn printing_commands() -> impl Iterator<Item = String> {
    let commands = [
        "demo",
        "report in --disassembler none",
        "diff in in --disassembler none",
        "decode in -o out --disassembler none",
        "tokens t.att",
        "counters list --gpu gfx90a",
        "counters plan --gpu gfx90a SQ_WAVES",
        "packets build request",
        "packets dump dwords --gpu gfx90a",
        "agents --sysfs .",
    ];
    let forms = commands
        .into_iter()
        .flat_map(|line| [line.to_owned(), format!("{line} --json")]);
    forms.chain(["completions bash".to_owned()])
}

fn run_into(out: impl Into<Stdio>, folder: &Path, line: &str) -> (i32, String) {
    let (status, _, errors) = outcome(
        Command::new(WAVETAP).args(line.split(' ')).stdout(out),
        folder,
    );
    (status, errors)
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_reader_that_leaves_is_no_error_and_hides_none() {
    let folder = workplace();
    for line in printing_commands() {
        assert_eq!(
            run_into(closed_pipe(), folder.path(), &line),
            (0, String::new()),
            "{line}"
        );
    }
    fs::write(folder.path().join("cut"), "c0004600 00000407 c0004600").unwrap();
    assert_eq!(
        run_into(closed_pipe(), folder.path(), "packets dump cut").0,
        2
    );
}

#[test]
fn a_result_that_cannot_be_printed_is_an_error() {
    let folder = workplace();
    for line in printing_commands() {
        let (status, errors) = run_into(File::create("/dev/full").unwrap(), folder.path(), &line);
        assert!(
            status == 2 && errors.contains("No space left"),
            "{line}: {errors}"
        );
    }
}

#[test]
fn a_file_that_does_not_fit_leaves_nothing_and_keeps_the_old_one() {
    let folder = workplace();
    let decodes =
        FORMATS.map(|format| format!("decode in -o out --disassembler none --format {format}"));
    let others = [
        "report in --disassembler none --html out/page.html",
        "manual out",
        "demo -d out",
    ];
    for line in decodes.iter().map(String::as_str).chain(others) {
        let script = format!(
            "rm -rf out old; wavetap {line} && cp -r out old && (ulimit -f 1; wavetap {line}); echo status $?; diff -r old out"
        );
        let (differences, out, errors) = shell(folder.path(), &script);
        assert!(
            differences == 0 && out.ends_with("status 2\n") && errors.contains("cannot write out/"),
            "{line}: {errors}"
        );
    }
}

/// A test that was started in the background passes on an order to ignore Ctrl-C.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))
        .unwrap();
    u64::from_str_radix(mask.trim(), 16).unwrap() >> (signal - 1) & 1 == 1
}

#[test]
fn a_signal_ends_the_program_and_leaves_no_draft() {
    let wave = |time| {
        [
            Step::wave_start(time, WAVE, 0),
            Step::issue(time + 8, WAVE, Category::SALU, 4),
            Step::wave_end(time + 16, WAVE),
        ]
    };
    let steps = Vec::from_iter((1..50_000).flat_map(|turn| wave(32 * turn)));
    let gfx = "gfx942".parse().unwrap();
    let folder = capture(&[(
        "t.att",
        &Families::linked()
            .get(gfx)
            .unwrap()
            .write_trace(gfx, WAVE, &steps)
            .unwrap(),
    )]);
    let out = folder.path().join("out");

    for signal in [1, 2, 15].into_iter().filter(|signal| !is_ignored(*signal)) {
        let line = "decode in -o out --disassembler none --format viewer";
        let mut child = Command::new(WAVETAP)
            .args(line.split(' '))
            .current_dir(&folder)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while files(&out, "")
            .first()
            .is_none_or(|draft| files(draft, "").is_empty())
        {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        shell(folder.path(), &format!("kill -{signal} {}", child.id()));
        let ended = child.wait_with_output().unwrap();
        assert_eq!(
            (ended.status.signal(), ended.stderr, files(&out, "")),
            (Some(signal), vec![], vec![])
        );
    }
}

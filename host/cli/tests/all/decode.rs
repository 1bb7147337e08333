//! `decode` and `tokens` on captures as users have them, good and bad.

use crate::common::{json, run};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;
use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::Families;
use wavetap_host::kernel::Kernel;
use wavetap_testkit::files;

pub(crate) const BASE: u64 = 0x7f00_0000_0000;
pub(crate) const WAVE: Location = Location {
    cu: 0,
    simd: 0,
    slot: 0,
};
pub(crate) const S_MOV: u32 = 0xbe80_0080;
const V_MOV: u32 = 0x7e00_0280;
const S_ENDPGM: u32 = 0xbf81_0000;

pub(crate) fn kernel(gfx: &str, name: &str, word: u32) -> Kernel {
    let gfx = gfx.parse().unwrap();
    Kernel::new(
        Families::linked().get(gfx).unwrap().as_ref(),
        gfx,
        name,
        &[word, word, word, S_ENDPGM],
    )
    .unwrap()
}

/// A gfx942 trace of one wave of three `category` instructions, with a load marker for code object 1 or without.
pub(crate) fn trace(category: Category, marked: bool) -> Vec<u8> {
    let mut steps = Vec::new();
    if marked {
        steps.extend(Step::code_object(0, 1, BASE, 1 << 16));
    }
    let entry = BASE + kernel("gfx942", "k", S_MOV).entry();
    steps.extend([
        Step::dispatch(0, entry, [64, 1, 1], [0, 0]),
        Step::wave_start(8, WAVE, 0),
    ]);
    steps.extend([20, 30, 40].map(|time| Step::issue(time, WAVE, category, 4)));
    steps.push(Step::wave_end(60, WAVE));
    let gfx = "gfx942".parse().unwrap();
    Families::linked()
        .get(gfx)
        .unwrap()
        .write_trace(gfx, WAVE, &steps)
        .unwrap()
}

pub(crate) fn capture(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join("in").join(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, bytes))
            .unwrap();
    }
    folder
}

/// The instructions that got addresses, and the warnings.
fn decode(folder: &TempDir, more: &str) -> (u64, String) {
    let result = json(
        folder.path(),
        &format!("decode in -o out --disassembler none --json{more}"),
    );
    (
        result["health"]["stitched"].as_u64().unwrap(),
        result["warnings"].to_string(),
    )
}

fn only_csv(folder: PathBuf) -> String {
    let [file] = &files(&folder, ".csv")[..] else {
        panic!("{folder:?}")
    };
    fs::read_to_string(file).unwrap()
}

#[test]
fn each_process_gets_its_own_code_and_its_own_files() {
    let folder = capture(&[
        ("a/7_5_shader_engine_0_1.att", &trace(Category::SALU, true)),
        ("a/7_5_shader_engine_1_1.att", &trace(Category::SALU, true)),
        (
            "a/7_gfx942_code_object_id_1.out",
            kernel("gfx942", "=\"scalar\",", S_MOV).elf(),
        ),
        (
            "a/7_gfx942_code_object_id_2.out",
            b"unused, so never opened",
        ),
        ("a/8_5_shader_engine_0_1.att", &trace(Category::VALU, true)),
        (
            "a/8_gfx942_code_object_id_1.out",
            kernel("gfx942", "vector", V_MOV).elf(),
        ),
    ]);
    assert_eq!(
        decode(&folder, " --format stats,records"),
        (12, "[]".into())
    );
    let scalar = only_csv(folder.path().join("out/a/7"));
    assert!(
        scalar.contains(r#""; =""scalar"",",0,0,0,0,"""#)
            && scalar.contains(r#""s_mov_b32",2,8,0,24,"""#),
        "{scalar}"
    );
    assert!(only_csv(folder.path().join("out/a/8")).contains(r#""v_mov_b32",1,4,0,12,"""#));
    assert_eq!(
        files(&folder.path().join("out/a/7"), ".att.records.jsonl").len(),
        2
    );
}

#[test]
fn another_process_s_code_is_not_used() {
    let code = kernel("gfx942", "k", S_MOV);
    let folder = capture(&[
        ("7_5_shader_engine_0_1.att", &trace(Category::SALU, true)),
        ("8_gfx942_code_object_id_1.out", code.elf()),
    ]);
    let (stitched, warnings) = decode(&folder, "");
    assert!(
        stitched == 0 && warnings.contains("code object 1 is missing"),
        "{warnings}"
    );
}

#[test]
fn a_load_address_is_inferred_when_one_kernel_fits_and_asked_for_when_two_do() {
    let trace = trace(Category::SALU, false);
    let scalar = kernel("gfx942", "k", S_MOV);
    let vector = kernel("gfx942", "v", V_MOV);
    let one = capture(&[
        ("t.att", &trace),
        ("a.hsaco", vector.elf()),
        ("b.hsaco", scalar.elf()),
    ]);
    assert_eq!(decode(&one, ""), (4, "[]".into()));

    let two = capture(&[
        ("t.att", &trace),
        ("a.hsaco", kernel("gfx942", "j", S_MOV).elf()),
        ("b.hsaco", scalar.elf()),
    ]);
    let (stitched, warnings) = decode(&two, "");
    assert!(
        stitched == 0 && warnings.contains("or in/b.hsaco@0x7f0000000000; give one"),
        "{warnings}"
    );
    assert_eq!(
        decode(&two, " --code-object in/b.hsaco@0x7f0000000000"),
        (4, "[]".into())
    );
}

#[test]
fn code_for_another_gpu_is_named() {
    let code = kernel("gfx1201", "k", S_MOV);
    let folder = capture(&[
        ("7_5_shader_engine_0_1.att", &trace(Category::SALU, true)),
        ("7_gfx1201_code_object_id_1.out", code.elf()),
    ]);
    let (stitched, warnings) = decode(&folder, "");
    assert!(
        stitched == 0
            && warnings.contains("id_1.out: it is for gfx1201, but the trace is from a gfx9 GPU"),
        "{warnings}"
    );
}

#[test]
fn a_cut_trace_keeps_its_beginning_and_says_where_it_stopped() {
    let whole = trace(Category::SALU, true);
    let end = whole.iter().rposition(|byte| *byte != 0).unwrap() - 5;
    let folder = capture(&[
        ("t.att", &whole[..end | 1]),
        ("k.hsaco", kernel("gfx942", "k", S_MOV).elf()),
    ]);
    let (stitched, warnings) = decode(&folder, "");
    assert!(
        stitched == 3
            && warnings.contains("decoding stopped at byte")
            && warnings.contains("1 of 1 traced waves have no end"),
        "{warnings}"
    );
}

#[test]
fn what_is_no_capture_is_refused_by_name_and_nothing_is_written() {
    let folder = capture(&[
        ("text/notes.att", b"hello, world\n"),
        ("short/x.att", b"\x11\x80"),
        ("empty/.keep", b""),
    ]);
    let refusals = [
        (
            "decode in/text -o out --format records,stats",
            "notes.att: not a thread trace: it is text",
        ),
        (
            "decode in/short -o out",
            "x.att: not a thread trace: it has 2 bytes",
        ),
        (
            "decode in/empty -o out",
            "no thread trace (*.att, *.rgp) in in/empty",
        ),
        ("decode in/absent -o out", "cannot read in/absent"),
        (
            "decode in/short -o out --code-object in/text/notes.att",
            "cannot use in/text/notes.att",
        ),
        ("tokens in/text/notes.att", "not a thread trace"),
    ];
    for (line, message) in refusals {
        let (status, out, errors) = run(folder.path(), line);
        assert!(
            status == 2 && out.is_empty() && errors.contains(message),
            "{line}: {errors}"
        );
    }
    assert!(files(&folder.path().join("out"), "").is_empty());
}

#[test]
fn tokens_lists_each_with_its_time_and_fields() {
    let folder = capture(&[("t.att", &trace(Category::VALU, false))]);
    let (_, text, _) = run(folder.path(), "tokens in/t.att");
    assert!(
        text.lines()
            .any(|line| line.contains(" 20 ") && line.ends_with("INST slot=0 simd=0 code=5")),
        "{text}"
    );
    let (_, lines, _) = run(folder.path(), "tokens in/t.att --json");
    let tokens: Vec<serde_json::Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        (
            &tokens[0]["gfxip"],
            &tokens[1]["kind"],
            &tokens[1]["fields"]["data"]
        ),
        (&9.into(), &"REG_CS".into(), &64.into())
    );
}

#[test]
fn a_viewer_folder_alone_is_enough_for_report_and_diff() {
    let code = kernel("gfx942", "scalar", S_MOV);
    let trace = trace(Category::SALU, true);
    let folder = capture(&[
        ("7_5_shader_engine_0_1.att", &trace),
        ("7_gfx942_code_object_id_1.out", code.elf()),
    ]);
    let (_, printed, _) = run(
        folder.path(),
        "decode in -o out --format Viewer,perfetto --disassembler none",
    );
    assert!(
        printed.ends_with("Wrote 1 file and 1 folder to out\n"),
        "{printed}"
    );
    assert_eq!(
        json(folder.path(), "report out --json")["dispatches"][0]["kernel"],
        "scalar"
    );
    let (status, printed, _) = run(
        folder.path(),
        "diff in out/ui_output_agent_5_dispatch_1 --fail-above 0",
    );
    assert!(status == 0 && printed.contains("scalar"), "{printed}");
}

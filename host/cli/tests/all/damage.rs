//! Damage that leaves every token whole is still told, and a capture reads the same after a round trip.

use crate::common::{json, run};
use crate::decode::{BASE, S_MOV, WAVE, capture, kernel, trace};
use tempfile::TempDir;
use wavetap_capture::code::CodeObject;
use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::Families;

const UNTRACED: Location = Location { cu: 3, ..WAVE };

/// The trace of an engine that launches the kernel, and whose waves all run on a compute unit that is not traced.
fn occupancy_only(waves: &[Step]) -> Vec<u8> {
    let entry = BASE + kernel("gfx942", "k", S_MOV).entry();
    let mut steps = Vec::from_iter(Step::code_object(0, 1, BASE, 1 << 16));
    steps.push(Step::dispatch(0, entry, [64, 1, 1], [0, 0]));
    steps.extend(waves);
    let gfx = "gfx942".parse().unwrap();
    let families = Families::linked();
    families
        .get(gfx)
        .unwrap()
        .write_trace(gfx, WAVE, &steps)
        .unwrap()
}

fn beside_a_good_engine(second: &[u8]) -> TempDir {
    capture(&[
        ("7_5_shader_engine_0_1.att", &trace(Category::SALU, true)),
        ("7_5_shader_engine_1_1.att", second),
        (
            "7_gfx942_code_object_id_1.out",
            kernel("gfx942", "k", S_MOV).elf(),
        ),
    ])
}

fn codes(folder: &TempDir, line: &str) -> Vec<String> {
    let result = json(folder.path(), line);
    let diagnostics = result["diagnostics"].as_array().unwrap().iter();
    diagnostics
        .map(|one| one["code"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_kind_of_damage_is_named_and_never_reads_nothing_lost() {
    let start = Step::wave_start(8, UNTRACED, 0);
    let end = Step::wave_end(60, UNTRACED);
    let mut zeros = occupancy_only(&[start, end]);
    zeros[8..].fill(0);
    for (code, second) in [
        ("waves_without_end", occupancy_only(&[start])),
        ("waves_without_start", occupancy_only(&[end])),
        ("engine_empty", zeros),
        (
            "engine_too_long",
            occupancy_only(&[start, Step::wave_end(1600, UNTRACED)]),
        ),
    ] {
        let folder = beside_a_good_engine(&second);
        assert_eq!(codes(&folder, "report in --json"), [code]);
        assert_eq!(codes(&folder, "decode in -o out --json"), [code]);
        let (_, text, _) = run(folder.path(), "report in");
        assert!(
            text.contains("with an address") && !text.contains("nothing lost"),
            "{text}"
        );
    }
}

#[test]
fn an_engine_that_is_all_zeros_is_damaged() {
    let folder = beside_a_good_engine(&[0; 64]);
    let (_, text, errors) = run(folder.path(), "report in");
    assert!(
        text.contains("1 trace damaged") && errors.contains("blank"),
        "{text}{errors}"
    );
}

#[test]
fn an_engine_without_waves_or_with_somewhat_longer_ones_is_no_damage() {
    let longer = [
        Step::wave_start(8, UNTRACED, 0),
        Step::wave_end(200, UNTRACED),
    ];
    for waves in [&longer[..], &[]] {
        let folder = beside_a_good_engine(&occupancy_only(waves));
        let (_, text, errors) = run(folder.path(), "report in");
        assert!(
            text.contains("nothing lost") && errors.is_empty(),
            "{text}{errors}"
        );
    }
}

#[test]
fn a_large_code_object_outlives_the_shrinking_of_its_file() {
    let kernel = kernel("gfx942", "k", S_MOV);
    let mut bytes = kernel.elf().to_vec();
    bytes.resize(1 << 20, 0);
    let folder = capture(&[("k.out", &bytes)]);
    let path = folder.path().join("in/k.out");
    let object = CodeObject::open(&path).unwrap();
    std::fs::write(&path, "").unwrap();
    assert_eq!(object.function_at(kernel.entry()).unwrap().name, "k");
}

#[test]
fn our_viewer_folder_keeps_the_simds_that_had_no_wave() {
    let folder = beside_a_good_engine(&occupancy_only(&[]));
    json(folder.path(), "decode in -o out --format viewer --json");
    let raw = &json(folder.path(), "report in --json")["dispatches"][0];
    let viewed = &json(folder.path(), "report out --json")["dispatches"][0];
    assert_eq!(viewed["health"]["simds"], 4);
    assert_eq!(viewed["time"], raw["time"]);
}

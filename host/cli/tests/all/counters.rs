//! `agents`, `counters` and `--plugin`, as a user meets them.

use crate::common::{json, run};
use std::path::Path;

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn agents_lists_each_gpu_and_exits_3_without_one() {
    let properties = "simd_count 416\nsimd_per_cu 4\narray_count 8\nsimd_arrays_per_engine 1\ngfx_target_version 90010";
    let folder = folder_with(&[
        ("a/nodes/1/gpu_id", "5"),
        ("a/nodes/1/properties", properties),
        ("b/nodes/1/gpu_id", "5"),
    ]);
    let agent = &json(folder.path(), "agents --sysfs a --json")["agents"][0];
    let shape =
        ["gfx", "xccs", "shader_engines", "compute_units"].map(|key| agent[key].to_string());
    assert_eq!(shape, ["\"gfx90a\"", "1", "8", "104"]);
    assert_eq!(
        (
            run(folder.path(), "agents --sysfs b").0,
            run(folder.path(), "agents --sysfs c").0
        ),
        (3, 2)
    );
}

#[test]
fn a_plan_gives_its_passes_and_flags_what_it_had_to_split() {
    let folder = folder_with(&[(
        "job.yml",
        "jobs:\n- {pmc_groups: [[SQ_WAVES], [BANDWIDTH_EA]], output_format: otf2}",
    )]);
    let plan = json(
        folder.path(),
        "counters plan --gpu gfx942 --json -i job.yml L2CacheHit,GRBM_COUNT",
    );
    assert_eq!(plan["passes"].as_array().unwrap().len(), 4);
    assert_eq!(
        plan["passes"][0]["counters"],
        serde_json::json!(["L2CacheHit", "GRBM_COUNT"])
    );
    assert_eq!(
        plan["split"],
        serde_json::json!([{ "name": "BANDWIDTH_EA", "passes": [3, 4] }])
    );
    assert!(
        run(folder.path(), "counters plan --gpu gfx942 -i job.yml")
            .2
            .contains("warning: output format `otf2`")
    );
}

#[test]
fn a_mistyped_name_exits_2_with_a_suggestion() {
    let (status, _, errors) = run(Path::new("."), "counters plan --gpu gfx1201 L2CachHit");
    assert_eq!(
        (status, errors.trim()),
        (
            2,
            "error: gfx1201 has no counter `L2CachHit`; did you mean L2CacheHit or L0CacheHit? \
             `wavetap counters list` shows what each GPU has"
        )
    );
}

#[test]
fn the_list_can_be_searched_and_says_when_it_is_borrowed() {
    let list = json(
        Path::new("."),
        "counters list --gpu gfx1102 --json l2 without",
    );
    assert_eq!(
        (&list["counters"][0]["name"], &list["counters"][0]["unit"]),
        (&"L2CacheHit".into(), &"%".into())
    );
    assert!(
        list["counters"][1].is_null() && list["notes"][0].as_str().unwrap().contains("gfx1100")
    );
}

#[test]
fn the_working_directory_is_searched_for_plugins_only_when_a_file_in_it_is_named() {
    let folder = folder_with(&[("libwavetap_gfx12.so", "not a library")]);
    let (status, _, errors) = run(folder.path(), "counters plan --gpu gfx1201 SQ_WAVES");
    assert_eq!((status, errors.as_str()), (0, ""));
    let (status, _, errors) = run(
        folder.path(),
        "counters plan --gpu gfx1201 SQ_WAVES --plugin libwavetap_gfx12.so",
    );
    assert!(
        status == 2 && errors.contains("libwavetap_gfx12.so: it is not a wavetap plugin"),
        "{errors}"
    );
}

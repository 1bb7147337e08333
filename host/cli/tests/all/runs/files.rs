use super::*;
use std::os::unix::fs::symlink;

fn decoded() -> Folder {
    let folder = Folder::traced();
    assert_eq!(folder.run("decode out -o out --format viewer").0, 0);
    folder
}

#[test]
fn a_copy_or_a_link_is_no_second_process() {
    let folder = Folder::traced();
    folder.count("7", WAVES);
    folder.copy(TRACE, "7_5_shader_engine_0_3 (1).att");
    folder.copy("7_counter_collection.csv", "7_counter_collection copy.csv");
    symlink(TRACE, folder.path("0_best.att")).unwrap();
    fs::hard_link(folder.path(TRACE), folder.path("1.att")).unwrap();
    symlink(".", folder.path("latest")).unwrap();
    let report = folder.report("");
    assert_eq!(report["dispatch_count"], 1);
    assert_eq!(report["dispatches"][0]["health"]["traces"], 1);
    assert_eq!(waves(&report), (400.0, 2));
    for name in ["(1).att", "copy.csv", "0_best.att", "/1.att"] {
        assert!(
            warns(
                &report,
                &format!("{name} is passed over: it is the same as out/7_")
            ),
            "{report}"
        );
    }
}

#[test]
fn a_copy_of_a_recorded_folder_is_no_second_process() {
    let folder = Folder::new();
    for prefix in ["n/7", "n copy/7"] {
        folder.count(prefix, WAVES);
        folder.describe(prefix, "a", json!({"started_ns": 1}));
    }
    assert_eq!(waves(&folder.report("")), (400.0, 2));
}

#[test]
fn a_file_with_a_copy_s_name_and_other_contents_is_another_run() {
    let folder = Folder::new();
    folder.count(
        "r",
        Counted {
            value: 4000,
            ..WAVES
        },
    );
    folder.copy("r_counter_collection.csv", "r_counter_collection (1).csv");
    folder.date("r_counter_collection (1).csv", 2000);
    folder.count("r", WAVES);
    assert_eq!(waves(&folder.report("")), (4000.0, 2));
    assert_eq!(waves(&folder.report(" --run 1")), (400.0, 2));
}

#[test]
fn what_is_passed_over_is_named_with_its_reason_and_costs_nothing_else() {
    let folder = Folder::new();
    folder.write("8_5_shader_engine_0_1.att.gz", "");
    symlink("gone", folder.path(TRACE)).unwrap();
    // Not even root can follow a link to itself.
    symlink("knot", folder.path("knot")).unwrap();
    let reasons = [
        "3.att is passed over: it is a link to gone, which is not there",
        "att.gz is passed over: it is compressed",
        "knot is passed over: it cannot be read",
    ];
    let (status, _, errors) = folder.run("report out");
    assert!(
        status == 2 && reasons.iter().all(|reason| errors.contains(reason)),
        "{errors}"
    );

    folder.count("7", WAVES);
    folder.count(&format!("{}r", "deep/".repeat(40)), WAVES);
    let report = folder.report("");
    assert_eq!(waves(&report), (400.0, 2));
    for reason in reasons.into_iter().chain(["32 folders deep"]) {
        assert!(warns(&report, reason), "{report}");
    }
}

#[test]
fn a_viewer_folder_keeps_its_number_under_a_longer_name_and_is_not_counted_beside_its_traces() {
    let folder = decoded();
    fs::rename(
        folder.path(VIEWER_FOLDER),
        folder.path(&format!("{VIEWER_FOLDER}_tuned")),
    )
    .unwrap();
    assert_eq!(folder.report("")["dispatch_count"], 1);
    fs::remove_file(folder.path(TRACE)).unwrap();
    assert_eq!(folder.report(" --dispatch 3")["dispatch_count"], 1);
}

#[test]
fn a_viewer_folder_that_an_earlier_run_left_is_not_mixed_in() {
    let folder = decoded();
    fs::rename(folder.path(TRACE), folder.path("7_5_shader_engine_0_4.att")).unwrap();
    folder.describe("7", "second", json!({}));
    assert_eq!(folder.report("")["dispatch_count"], 1);
    assert_eq!(folder.report(" --run 1 --dispatch 3")["dispatch_count"], 1);
}

#[test]
fn traces_without_code_objects_get_their_code_from_the_viewer_folder() {
    let folder = decoded();
    let whole = folder.report("");
    fs::remove_file(folder.path(CODE)).unwrap();
    let published = folder.report("");
    assert_eq!(published["dispatch_count"], 1);
    assert_eq!(published["warnings"], json!([]));
    for pointer in [
        "/kernel",
        "/health/stitched",
        "/hotspots/0/address",
        "/time",
    ] {
        let expected = whole["dispatches"][0].pointer(pointer).unwrap();
        assert_eq!(published["dispatches"][0].pointer(pointer), Some(expected));
    }
    assert_eq!(folder.run("report out --html page.html").0, 0);
}

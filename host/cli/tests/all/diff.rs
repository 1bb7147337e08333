//! `diff` as a gate on whole programs, and its Markdown and its page.

use crate::common::{json, run};
use serde_json::Value;
use std::fs;
use tempfile::TempDir;

/// A kernel's name, its grid, and the microseconds of its launches.
type Kernel<'a> = (&'a str, u64, &'a [u64]);

const GEMM: Kernel<'_> = ("gemm", 4096, &[1000, 1002, 998, 1001, 999]);
const COPY: Kernel<'_> = ("copy", 1024, &[200, 201, 200, 199, 200]);

/// A folder with the kernel traces `a` and `b`.
fn programs(before: &[Kernel<'_>], after: &[Kernel<'_>]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (side, kernels) in [("a", before), ("b", after)] {
        let mut text = "Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Start_Timestamp,End_Timestamp,\
                        Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n"
            .to_owned();
        let mut id = 0;
        for (kernel, (name, grid, times)) in (1..).zip(kernels) {
            for time in *times {
                id += 1;
                let start = id * 100_000_000;
                let end = start + 1000 * time;
                text += &format!(
                    "KERNEL_DISPATCH,1,1,{id},{kernel},\"{name}\",{start},{end},256,1,1,{grid},1,1\n"
                );
            }
        }
        fs::create_dir(folder.path().join(side)).unwrap();
        fs::write(folder.path().join(side).join("1_kernel_trace.csv"), text).unwrap();
    }
    folder
}

/// The exit status under a limit of 5%, and the kind of the first doubt.
fn gate(before: &[Kernel<'_>], after: &[Kernel<'_>]) -> (i32, String) {
    let (status, out, errors) = run(
        programs(before, after).path(),
        "diff a b --fail-above 5 --json",
    );
    let diff: Value = serde_json::from_str(&out).expect(&errors);
    let doubt = &diff["doubts"][0];
    if status == 4 {
        for part in ["reason", "remedy"] {
            assert!(errors.contains(doubt[part].as_str().unwrap()), "{errors}");
        }
    }
    (
        status,
        doubt["kind"].as_str().unwrap_or_default().to_owned(),
    )
}

fn assert_gate(before: &[Kernel<'_>], after: &[Kernel<'_>], status: i32, doubt: &str) {
    assert_eq!(
        gate(before, after),
        (status, doubt.to_owned()),
        "{before:?} → {after:?}"
    );
}

#[test]
fn any_slower_kernel_fails_and_a_cold_launch_does_not() {
    assert_gate(
        &[GEMM, COPY],
        &[GEMM, ("copy", 1024, &[220, 221, 220, 219, 222])],
        1,
        "",
    );
    assert_gate(
        &[GEMM, COPY],
        &[("gemm", 4096, &[9000, 1003, 999, 1002, 1000]), COPY],
        0,
        "",
    );
    let small = ("gemm", 256, &[10, 10, 10][..]);
    assert_gate(&[GEMM, small], &[GEMM, ("gemm", 256, &[20, 20, 20])], 1, "");
}

#[test]
fn a_kernel_that_is_missing_or_whose_work_moved_cannot_pass() {
    assert_gate(&[GEMM, COPY], &[COPY], 4, "missing");
    let faster = ("gemm", 4096, &[900, 902, 898, 901, 899][..]);
    assert_gate(&[GEMM], &[faster, COPY], 4, "added");
    assert_gate(&[GEMM], &[faster, ("reduce", 256, &[60; 5])], 0, "");
    assert_gate(&[GEMM], &[("other", 256, &[5; 5])], 4, "work_differs");
    assert_gate(
        &[GEMM, ("__amd_rocclr_copyBuffer", 256, &[5])],
        &[GEMM],
        0,
        "",
    );
}

#[test]
fn noise_above_the_limit_cannot_pass_unless_the_kernel_is_far_faster_or_tiny() {
    let noisy = ("gemm", 4096, &[800, 1200, 1000, 900, 1100][..]);
    assert_gate(&[GEMM], &[noisy], 4, "noise");
    assert_gate(
        &[GEMM],
        &[("gemm", 4096, &[400, 600, 500, 450, 550])],
        0,
        "",
    );
    assert_gate(
        &[GEMM, ("tiny", 64, &[2, 4, 3])],
        &[GEMM, ("tiny", 64, &[4, 2, 4])],
        0,
        "",
    );
}

#[test]
fn a_slowdown_of_only_some_launches_does_not_hide_behind_the_median() {
    let launches = |count: u64, slow: u64| {
        Vec::from_iter((0..count).map(|n| if n % 5 == 4 { slow } else { 1000 + n % 3 }))
    };
    for (count, status, doubt) in [(15, 4, "slow_launches"), (500, 1, "")] {
        let [before, after] = [1000, 3000].map(|slow| launches(count, slow));
        assert_gate(
            &[("gemm", 4096, &before)],
            &[("gemm", 4096, &after)],
            status,
            doubt,
        );
    }
}

#[test]
fn another_grid_fails_only_if_it_is_worse_whether_the_problem_or_the_tile_changed() {
    assert_gate(&[GEMM], &[("gemm", 8192, &[2000; 5])], 4, "work_differs");
    assert_gate(&[GEMM], &[("gemm", 8192, &[2400; 5])], 1, "");
    assert_gate(&[GEMM], &[("gemm", 2048, &[900; 5])], 4, "work_differs");
    assert_gate(&[GEMM], &[("gemm", 2048, &[1200; 5])], 1, "");
}

#[test]
fn the_largest_change_to_the_programs_time_comes_first() {
    let idle = ("idle", 64, &[5000; 5][..]);
    let folder = programs(
        &[idle, COPY, GEMM],
        &[idle, ("copy", 1024, &[300; 5]), ("gemm", 4096, &[800; 5])],
    );
    let diff = json(folder.path(), "diff a b --json");
    let rows = diff["timing"].as_array().unwrap().iter();
    let order = Vec::from_iter(
        rows.map(|row| format!("{} {}", row["names"][0], row["outcome"]).replace('"', "")),
    );
    assert_eq!(order, ["gemm better", "copy worse", "idle same"]);
}

#[test]
fn a_name_stays_text_in_a_comment_and_in_a_page() {
    let name = "<img src=x>|@all";
    let folder = programs(
        &[(name, 64, &[100; 3]), COPY],
        &[(name, 64, &[200; 3]), COPY],
    );
    let (status, comment, _) = run(
        folder.path(),
        "diff a b --fail-above 5 --markdown --html d.html",
    );
    assert!(status == 1 && comment.starts_with("**Worse: "), "{comment}");
    assert!(
        comment.contains(r"| **\<img src=x\>\|@&#8288;all** |"),
        "{comment}"
    );
    let page = fs::read_to_string(folder.path().join("d.html")).unwrap();
    assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img"));
}

#[test]
fn a_page_has_the_listings_and_replaces_only_another_comparison() {
    let folder = tempfile::tempdir().unwrap();
    let status = |line| run(folder.path(), line).0;
    assert_eq!(status("demo -d demo"), 0);
    assert_eq!(status("diff demo demo --html d.html"), 0);
    let diff = json(folder.path(), "diff demo demo --html d.html --json");
    assert_eq!(diff["kernels"][0]["listing"], Value::Null);
    let page = fs::read_to_string(folder.path().join("d.html")).unwrap();
    assert!(page.contains("id=\"simulated\"") && page.matches("s_endpgm").count() == 2);

    fs::write(folder.path().join("notes.html"), "mine").unwrap();
    assert_eq!(status("diff demo demo --html notes.html"), 2);
    assert_eq!(
        fs::read_to_string(folder.path().join("notes.html")).unwrap(),
        "mine"
    );
}

//! What a launch knew, from its file to the report.

use super::*;

#[test]
fn a_kernel_that_missed_the_traced_unit_is_described_by_its_launch() {
    let folder = traced(&[Traced {
        is_seen: false,
        lds_bytes: 20_000,
        ..GEMM
    }]);
    let screen = text(folder.path(), "report c");
    for part in [
        "gemm(float*) on gfx942",
        "grid 256, workgroup 256, 24 VGPRs, 8 AGPRs, 32 SGPRs, LDS 20000 B",
        "No wave ran",
        "limit 3 (19.5 KiB of LDS)",
    ] {
        assert!(screen.contains(part), "{part} in {screen}");
    }
    remove_launches(&folder.path().join("c"));
    assert!(text(folder.path(), "report c").contains("(unknown kernel) on gfx9,"));
}

#[test]
fn files_that_are_named_one_by_one_and_a_viewer_folder_keep_the_launch() {
    let folder = traced(&[Traced {
        disturbed: &[Disturbance::OtherProcess],
        ..GEMM
    }]);
    let named = "c/1_9_shader_engine_0_1.att c/1_dispatches.jsonl c/1_gfx942_code_object_id_1.out";
    let (status, _, errors) = run(
        folder.path(),
        "decode c -o v --format viewer --disassembler none",
    );
    assert!(
        status == 0 && errors.contains("another process used the GPU"),
        "{errors}"
    );
    for capture in [named, "v"] {
        let report = data(folder.path(), &format!("report {capture}"));
        assert_eq!(report["dispatch_count"], 1);
        assert_eq!(
            report["dispatches"][0]["disturbed"],
            json!(["other_process"])
        );
        assert_eq!(report["dispatches"][0]["occupancy"]["lds_bytes"], 4096);
        assert!(
            !report["warnings"].to_string().contains("jsonl"),
            "{report}"
        );
    }
}

#[test]
fn every_decoded_format_marks_a_disturbed_trace_and_no_other() {
    let disturbed = &[Disturbance::OtherStream];
    let folder = traced(&[GEMM, Traced { disturbed, ..GEMM }]);
    text(
        folder.path(),
        "decode c -o out --format stats,records,viewer,perfetto",
    );
    for (id, is_marked) in [(1, false), (2, true)] {
        for name in [
            format!("stats_ui_output_agent_9_dispatch_{id}.csv"),
            format!("{id}_9_shader_engine_0_{id}.att.records.jsonl"),
            format!("ui_output_agent_9_dispatch_{id}/code.json"),
            format!("timeline_agent_9_dispatch_{id}.pftrace"),
        ] {
            let bytes = fs::read(folder.path().join("out").join(&name)).expect(&name);
            assert_eq!(
                String::from_utf8_lossy(&bytes).contains("disturbed"),
                is_marked,
                "{name}"
            );
        }
    }
}

#[test]
fn a_later_version_is_named_and_costs_only_the_launches() {
    let folder = traced(&[GEMM]);
    fs::write(
        launch::path(&folder.path().join("c/1")),
        "{\"version\": 2}\n",
    )
    .unwrap();
    let report = data(folder.path(), "report c");
    assert_eq!(report["dispatches"][0]["kernel"], "gemm(float*)");
    assert!(
        report["warnings"]
            .to_string()
            .contains("use a newer wavetap"),
        "{report}"
    );
}

#[test]
fn disturbed_traces_are_marked_and_stay_out_of_the_clean_mean() {
    let slow = Traced {
        trips: 8,
        disturbed: &[Disturbance::OtherStream],
        ..GEMM
    };
    let folder = traced(&[slow, GEMM, slow]);
    let report = data(folder.path(), "report c");
    assert_eq!(
        column(&report["kernels"], "/disturbed"),
        json!([[], ["other_stream"]])
    );
    assert_eq!(column(&report["kernels"], "/cycles/count"), json!([1, 2]));
    let screen = text(folder.path(), "report c");
    assert!(
        screen.contains("DISTURBED: another stream ran beside it"),
        "{screen}"
    );
    assert!(screen.contains("on gfx942, dispatch 2"), "{screen}");
    assert!(text(folder.path(), "report c --dispatch 1").contains("\nDISTURBED: another stream"));

    GEMM.save(&folder.path().join("clean/1"), 1);
    slow.save(&folder.path().join("only/1"), 1);
    assert!(text(folder.path(), "diff clean c --fail-above 1").contains("No change"));
    assert!(text(folder.path(), "diff clean only").contains("DISTURBED after: another stream"));
}

#[test]
fn a_disturbed_count_is_marked_even_if_the_reason_came_later() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("c/7");
    count(
        &prefix,
        &[
            ("matmul", 1, 1, 1024, 24, 10),
            ("matmul", 1, 1, 1024, 24, 90),
        ],
    );
    append(&prefix, &plain_launch(1).line());
    append(&prefix, &plain_launch(2).line());
    let disturbed = vec![Disturbance::CooperativeLaunch];
    append(
        &prefix,
        &Launch {
            disturbed,
            ..plain_launch(2)
        }
        .line(),
    );
    let rows = &data(folder.path(), "report c")["counters"];
    assert_eq!(column(rows, "/values/SQ_WAVES/mean"), json!([10.0, 90.0]));
    assert_eq!(
        column(rows, "/disturbed"),
        json!([[], ["cooperative_launch"]])
    );
    assert_eq!(rows[0]["shape"]["grid"], json!([512, 2, 1]));
    for line in ["report c", "report c --all"] {
        assert!(text(folder.path(), line).contains("DISTURBED: a cooperative launch"));
    }
}

#[test]
fn the_simulator_and_the_report_agree_on_the_lds_that_a_workgroup_is_given() {
    // MI350 hands out its 160 KiB in units of 1,280 bytes, so five workgroups of 32 KiB do not fit.
    for (gfx, asked, given, limit) in [
        ("gfx950", 32_768, 33_280, 4),
        ("gfx950", 98_304, 98_560, 1),
        ("gfx942", 20_000, 20_480, 3),
        ("gfx1201", 32_768, 32_768, 8),
        ("gfx1250", 100_000, 100_352, 6),
    ] {
        let folder = traced(&[Traced {
            gfx,
            lds_bytes: asked,
            trips: 1,
            workgroups: 2048,
            ..GEMM
        }]);
        remove_launches(&folder.path().join("c"));
        let occupancy = &data(folder.path(), "report c")["dispatches"][0]["occupancy"];
        assert_eq!(occupancy["lds_bytes"], given, "{gfx}");
        assert_eq!(occupancy["limits"]["lds"], f64::from(limit), "{gfx}");
        assert_eq!(occupancy["peak"], limit, "{gfx}");
    }
}

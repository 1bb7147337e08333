//! Which dispatches are one kernel, and which kernel the report is about.

use super::*;

#[test]
fn traced_namesakes_have_a_row_each_and_identical_code_has_one() {
    let folder = traced(&[
        GEMM,
        GEMM,
        Traced { padding: 1, ..GEMM },
        Traced {
            workgroup: 128,
            ..GEMM
        },
        Traced {
            lds_bytes: 8192,
            ..GEMM
        },
        Traced {
            gfx: "gfx950",
            ..GEMM
        },
    ]);
    for has_launches in [true, false] {
        if !has_launches {
            remove_launches(&folder.path().join("c"));
        }
        let report = data(folder.path(), "report c");
        let mut rows = report["kernels"].as_array().unwrap().clone();
        rows.sort_by_key(|row| row["first_dispatch"].as_u64());
        let rows = Value::from(rows);
        assert_eq!(column(&rows, "/cycles/count"), json!([2, 1, 1, 1, 1]));
        let screen = text(folder.path(), "report c --all");
        let parts = ["code ", "code ", "workgroup 128", "LDS 8192 B", "gfx950"];
        for (row, part) in rows.as_array().unwrap().iter().zip(parts) {
            let variant = row["variant"].as_str().unwrap();
            assert!(variant.contains(part), "{part} in {variant}");
            assert!(screen.contains(variant), "{variant} in {screen}");
        }
        assert_ne!(rows[0]["variant"], rows[1]["variant"]);
    }
}

#[test]
fn counted_namesakes_are_told_apart_by_their_columns_and_ranks_are_joined() {
    let folder = tempfile::tempdir().unwrap();
    let agents = "Node_Id,Logical_Node_Id,Agent_Type,Name,Simd_Count,Simd_Per_Cu,Array_Count,\
                  Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Wave_Front_Size\n\
                  1,1,GPU,gfx90a,416,4,8,1,14,64\n2,2,GPU,gfx90a,416,4,8,1,14,64\n3,3,GPU,gfx908,480,4,8,1,16,64\n";
    for (process, first_id) in [("c/1", 10), ("c/2", 50)] {
        let prefix = folder.path().join(process);
        count(
            &prefix,
            &[
                ("matmul", first_id, 1, 1024, 24, 60),
                ("matmul", first_id + 1, 2, 1024, 24, 60),
                ("matmul", first_id + 2, 1, 1024, 24, 50),
                ("matmul", first_id + 3, 1, 1024, 64, 40),
                ("matmul", first_id, 1, 2048, 24, 30),
                ("matmul", first_id + 4, 3, 1024, 24, 20),
            ],
        );
        fs::write(format!("{}_agent_info.csv", prefix.display()), agents).unwrap();
    }
    let report = data(folder.path(), "report c");
    assert_eq!(report["warnings"], json!([]));
    assert_eq!(
        column(&report["counters"], "/dispatches"),
        json!([4, 2, 2, 2, 2])
    );
    assert_eq!(
        column(&report["counters"], "/variant"),
        json!([
            "gfx90a, grid 1024, 24 VGPRs, code load 1",
            "gfx90a, grid 1024, 24 VGPRs, code load 2",
            "gfx90a, grid 1024, 64 VGPRs",
            "gfx90a, grid 2048, 24 VGPRs",
            "gfx908, grid 1024, 24 VGPRs",
        ])
    );
    assert!(text(folder.path(), "report c").contains("64 VGPRs; first in dispatch 4"));
}

#[test]
fn with_launches_counted_code_is_one_kernel_however_often_it_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("c/7");
    count(
        &prefix,
        &[1, 2, 3].map(|kernel| ("matmul", kernel, 1, 1024, 24, 10)),
    );
    for (id, code) in [(1, "aa"), (2, "bb"), (3, "aa")] {
        let launch = Launch {
            kernel_id: id,
            code_hash: Some(code.into()),
            ..plain_launch(id)
        };
        append(&prefix, &launch.line());
    }
    let rows = &data(folder.path(), "report c")["counters"];
    assert_eq!(column(rows, "/dispatches"), json!([2, 1]));
    assert_eq!(column(rows, "/variant"), json!(["code aa", "code bb"]));
}

#[test]
fn a_diff_pairs_each_changed_namesake_with_its_earlier_self() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, dispatches: &[(u64, u32, u64)]| {
        let rows = (1..).zip(dispatches);
        let rows =
            rows.map(|(kernel, &(grid, vgprs, time))| ("matmul", kernel, 1, grid, vgprs, time));
        count(&folder.path().join(name).join("1"), &Vec::from_iter(rows));
    };
    save(
        "before",
        &[(1024, 64, 100), (1024, 72, 300), (4096, 64, 900)],
    );
    // An edit gives each more registers, so that the first has those that the second had.
    save(
        "edited",
        &[
            (4096, 72, 1800),
            (1024, 72, 100),
            (1024, 80, 300),
            (8192, 8, 5),
        ],
    );
    save(
        "reordered",
        &[(1024, 72, 300), (4096, 64, 900), (1024, 64, 100)],
    );
    let diff = data(folder.path(), "diff before edited");
    assert_eq!(
        column(&diff["counters"], "/nanoseconds/percent"),
        json!([100.0, 0.0, 0.0])
    );
    assert_eq!(diff["only_after"], json!(["matmul [grid 8192, 8 VGPRs]"]));
    let screen = text(folder.path(), "diff before edited");
    assert!(
        screen.contains("grid 4096, 64 VGPRs → grid 4096, 72 VGPRs"),
        "{screen}"
    );
    assert_eq!(
        data(folder.path(), "diff before reordered")["changed"],
        false
    );
}

#[test]
fn a_diff_pairs_traced_kernels_whose_code_changed_with_or_without_launches() {
    let small = Traced {
        workgroup: 64,
        ..GEMM
    };
    let before = traced(&[GEMM, small]);
    let after = traced(&[
        Traced {
            padding: 2,
            ..small
        },
        Traced {
            padding: 2,
            trips: 8,
            ..GEMM
        },
    ]);
    let line = format!("diff {} c", before.path().join("c").display());
    for has_launches in [true, false] {
        if !has_launches {
            remove_launches(&before.path().join("c"));
        }
        let diff = data(after.path(), &line);
        assert_eq!(
            column(&diff["kernels"], "/cycles/verdict"),
            json!(["higher", "same"])
        );
        let variants = diff["kernels"][0]["variants"].to_string();
        assert_eq!(variants.matches("workgroup 256").count(), 2, "{variants}");
    }
}

#[test]
fn the_report_is_about_the_program_s_kernel_though_hip_s_own_cost_more() {
    let fill = Traced {
        name: "__amd_rocclr_fillBufferAligned",
        trips: 8,
        ..GEMM
    };
    let missed = Traced {
        name: "tiny",
        is_seen: false,
        ..GEMM
    };
    for (dispatches, subject) in [
        (&[fill, missed, GEMM][..], "gemm(float*)"),
        (&[fill, missed], "tiny"),
        (&[fill], fill.name),
    ] {
        let folder = traced(dispatches);
        let screen = text(folder.path(), "report c");
        assert!(screen.contains(&format!("{subject} on gfx942")), "{screen}");
        let report = data(folder.path(), "report c");
        assert_eq!(report["kernels"][0]["name"], subject);
        assert_eq!(
            report["dispatches"][dispatches.len() - 1]["kernel"],
            fill.name
        );
    }
    let folder = tempfile::tempdir().unwrap();
    count(
        &folder.path().join("c/1"),
        &[(fill.name, 1, 1, 64, 8, 900), ("own", 2, 1, 64, 8, 1)],
    );
    assert_eq!(
        data(folder.path(), "report c")["counters"][0]["name"],
        "own"
    );
}

#[test]
fn waves_get_their_addresses_at_a_second_load_of_one_code_object() {
    let folder = traced(&[GEMM]);
    let families = Families::linked();
    let gfx = GEMM.gfx.parse().unwrap();
    let elf = fs::read(folder.path().join("c/1_gfx942_code_object_id_1.out")).unwrap();
    let simulator = Simulator::typical(&families, gfx).unwrap();
    let program = Program::new(simulator.model(), &elf, GEMM.name, 2).unwrap();
    let mut steps = Vec::from_iter(Step::code_object(0, 1, 0x1000, 0x1000));
    steps.extend(
        simulator
            .model()
            .trace_steps(&program, &wavetap_sim::Launch::new(1, 256)),
    );
    let family = families.get(gfx).unwrap();
    let trace = family
        .write_trace(gfx, Location::default(), &steps)
        .unwrap();
    fs::write(folder.path().join("c/1_9_shader_engine_0_1.att"), trace).unwrap();
    let health = &data(folder.path(), "report c")["dispatches"][0]["health"];
    assert!(health["instructions"].as_u64() > Some(100), "{health}");
    assert_eq!(health["stitched"], health["instructions"]);
}

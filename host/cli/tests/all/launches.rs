//! What a launch knew, from its file to the report; and kernels that share a name.

use crate::common::{json, run};
use serde_json::{Value, json};
use std::fs;
use std::io::Write;
use std::path::Path;
use wavetap_core::sqtt::{Location, Step};
use wavetap_host::kernel::Kernel;
use wavetap_host::launch::{self, Disturbance, Launch};
use wavetap_host::{Families, Gfx};
use wavetap_sim::{Program, Simulator};

const GPU_ID: u64 = 9;
const S_NOP: u32 = 0xbf80_0000;

/// A dispatch of the sample kernel's instructions on the simulator.
#[derive(Clone, Copy)]
struct Traced {
    gfx: &'static str,
    name: &'static str,
    /// How many `s_nop` come first, which makes it other code.
    padding: usize,
    trips: u32,
    workgroup: u32,
    workgroups: u64,
    lds_bytes: u32,
    /// Whether a wave runs on the traced compute unit.
    is_seen: bool,
    disturbed: &'static [Disturbance],
}

const GEMM: Traced = Traced {
    gfx: "gfx942",
    name: "_Z4gemmPf",
    padding: 0,
    trips: 2,
    workgroup: 256,
    workgroups: 1,
    lds_bytes: 4096,
    is_seen: true,
    disturbed: &[],
};

impl Traced {
    /// Saves its trace, code and launch as dispatch `id` of the process `prefix`.
    fn save(self, prefix: &Path, id: u64) {
        let families = Families::linked();
        let gfx: Gfx = self.gfx.parse().unwrap();
        let family = families.get(gfx).unwrap();
        let sample = Kernel::sample(family.as_ref(), gfx).unwrap();
        let mut words = vec![S_NOP; self.padding];
        words.extend(
            sample
                .code()
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes),
        );
        let kernel = Kernel::new(family.as_ref(), gfx, self.name, &words).unwrap();
        let simulator = Simulator::typical(&families, gfx).unwrap();
        let model = simulator.model();
        let program = Program::new(model, kernel.elf(), self.name, self.trips).unwrap();
        let shape = wavetap_sim::Launch::new(self.workgroups, self.workgroup);
        let mut steps = model.trace_steps(&program, &shape.with_lds(self.lds_bytes));
        let mut target = Location::default();
        if !self.is_seen {
            target.cu = 3;
            steps.retain(|step| step.time() == 0);
            steps.push(Step::wave_start(10, Location::default(), 0));
            steps.push(Step::wave_end(1_000_000, Location::default()));
        }
        let trace = family.write_trace(gfx, target, &steps).unwrap();

        fs::create_dir_all(prefix.parent().unwrap()).unwrap();
        let start = prefix.display();
        fs::write(format!("{start}_{GPU_ID}_shader_engine_0_{id}.att"), trace).unwrap();
        fs::write(format!("{start}_{gfx}_code_object_id_1.out"), kernel.elf()).unwrap();
        let launch = Launch {
            gfx: self.gfx.into(),
            kernel_name: self.name.into(),
            code_object_id: Some(1),
            code_hash: Some(launch::code_hash(kernel.elf())),
            grid: [self.workgroups * u64::from(self.workgroup), 1, 1],
            workgroup: [self.workgroup, 1, 1],
            lds_bytes: self.lds_bytes,
            traced: true,
            disturbed: self.disturbed.to_vec(),
            ..plain_launch(id)
        };
        append(prefix, &launch.line());
    }
}

fn plain_launch(dispatch_id: u64) -> Launch {
    Launch {
        dispatch_id,
        gpu_id: GPU_ID,
        gfx: "gfx942".into(),
        kernel_name: "matmul".into(),
        kernel_id: 1,
        grid: [512, 2, 1],
        workgroup: [256, 1, 1],
        vgprs: 24,
        agprs: 8,
        sgprs: 32,
        ..Launch::default()
    }
}

fn append(prefix: &Path, line: &str) {
    let mut options = fs::File::options();
    let file = options.create(true).append(true).open(launch::path(prefix));
    file.unwrap().write_all(line.as_bytes()).unwrap();
}

/// A folder in which each of `dispatches` is a process of its own, since the simulator calls every code object 1.
fn traced(dispatches: &[Traced]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (id, dispatch) in (1..).zip(dispatches) {
        dispatch.save(&folder.path().join(format!("c/{id}")), id);
    }
    folder
}

fn remove_launches(folder: &Path) {
    for file in wavetap_testkit::files(folder, launch::SUFFIX) {
        fs::remove_file(file).unwrap();
    }
}

/// A counted dispatch: its kernel's name and id, agent, grid, vector registers, and time in microseconds.
type Counted = (&'static str, u64, u32, u64, u32, u64);

fn count(prefix: &Path, dispatches: &[Counted]) {
    let mut text =
        "Dispatch_Id,Kernel_Name,Kernel_Id,Agent_Id,Grid_Size,Workgroup_Size,VGPR_Count,\
                    Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
            .to_owned();
    for (id, (name, kernel, agent, grid, vgprs, time)) in (1..).zip(dispatches) {
        let end = 1000 + 1000 * time;
        text += &format!(
            "{id},{name},{kernel},Agent {agent},{grid},256,{vgprs},SQ_WAVES,{time},1000,{end}\n"
        );
    }
    fs::create_dir_all(prefix.parent().unwrap()).unwrap();
    fs::write(format!("{}_counter_collection.csv", prefix.display()), text).unwrap();
}

fn text(folder: &Path, line: &str) -> String {
    let (status, out, errors) = run(folder, &format!("{line} --disassembler none"));
    assert_eq!(status, 0, "{errors}");
    out
}

fn data(folder: &Path, line: &str) -> Value {
    json(folder, &format!("{line} --json --disassembler none"))
}

/// The value at `pointer` in each of `rows`.
fn column(rows: &Value, pointer: &str) -> Value {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row.pointer(pointer).unwrap().clone())
        .collect()
}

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

//! Captures with and without `*_dispatches.jsonl`, for the tests below.

mod known;
mod namesakes;

use crate::common::{json, run};
use serde_json::{Value, json};
use std::fs;
use std::io::Write;
use std::path::Path;
use wavetap_capture::launch::{self, Disturbance, Launch};
use wavetap_core::sqtt::{Location, Step};
use wavetap_host::kernel::Kernel;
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
    for file in wavetap_testkit::files(folder, "_dispatches.jsonl") {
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

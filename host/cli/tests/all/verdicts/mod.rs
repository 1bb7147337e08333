//! Counters give an answer. The counts here are made up so that each load is a round number.

mod inputs;
mod invalid;
mod limiters;
mod real;

use crate::common::{json, run};
use serde_json::Value;
use std::fmt::Write;
use tempfile::TempDir;
use wavetap_capture::rocprof_csv::write_agents;
use wavetap_host::Families;
use wavetap_host::agent::{Agent, System};

const MIB: f64 = 1024.0 * 1024.0;

/// One launch. By default it takes 100 µs, and has enough workgroups for any GPU.
#[derive(Clone)]
struct Launch {
    kernel: &'static str,
    nanoseconds: u64,
    workgroups: u64,
    vgprs: u32,
    scratch_bytes: u32,
    counters: Vec<(&'static str, f64)>,
}

impl Launch {
    fn of(counters: &[(&'static str, f64)]) -> Self {
        Self {
            kernel: "k",
            nanoseconds: 100_000,
            workgroups: 10_000,
            vgprs: 32,
            scratch_bytes: 0,
            counters: counters.to_vec(),
        }
    }

    /// The same launch with other values for some counters, or with more counters.
    fn with(mut self, counters: &[(&'static str, f64)]) -> Self {
        self.counters
            .retain(|(name, _)| counters.iter().all(|(other, _)| other != name));
        self.counters.extend(counters);
        self
    }

    fn without(mut self, counter: &str) -> Self {
        self.counters.retain(|(name, _)| *name != counter);
        self
    }
}

/// The files that rocprofv3 would leave for `launches` on a usual `gfx`. Without one, the table of GPUs is missing.
fn capture(gfx: Option<&str>, launches: &[Launch]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut rows = "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Workgroup_Size,Scratch_Size,VGPR_Count,SGPR_Count,\
                    Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
        .to_owned();
    for (launch, id) in launches.iter().zip(1u64..) {
        let Launch {
            kernel,
            vgprs,
            scratch_bytes,
            ..
        } = launch;
        let grid = launch.workgroups * 256;
        let start = 1_234_567_891 * id;
        let end = start + launch.nanoseconds;
        for (name, value) in &launch.counters {
            writeln!(rows, "{id},GPU 0,{grid},{kernel},256,{scratch_bytes},{vgprs},16,{name},{value},{start},{end}").unwrap();
        }
    }
    std::fs::write(folder.path().join("r_counter_collection.csv"), rows).unwrap();
    if let Some(gfx) = gfx {
        let mut agent = Agent::typical(&Families::linked(), gfx.parse().unwrap()).unwrap();
        agent.node.name = "ip discovery".to_owned();
        let mut table = Vec::new();
        write_agents(&mut table, &System::with_agent(agent)).unwrap();
        std::fs::write(folder.path().join("r_agent_info.csv"), table).unwrap();
    }
    folder
}

fn report(gfx: Option<&str>, launches: &[Launch]) -> Value {
    json(capture(gfx, launches).path(), "report . --json --all")
}

/// The entry of the first kernel.
fn answer(gfx: &str, launches: &[Launch]) -> Value {
    report(Some(gfx), launches)["counters"][0].take()
}

/// The values of `key` in a list of objects.
fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    let entries = list.as_array().unwrap().iter();
    entries.map(|entry| entry[key].as_str().unwrap()).collect()
}

fn unit<'a>(kernel: &'a Value, name: &str) -> &'a Value {
    let mut units = kernel["units"].as_array().unwrap().iter();
    units
        .find(|unit| unit["unit"] == name)
        .unwrap_or(&Value::Null)
}

/// The cycles of 100 µs at the 2,100 MHz of an MI300X.
const CYCLES: f64 = 210_000.0;

/// The count of a unit that each of an MI300X's 304 CUs keeps busy for `percent` of 100 µs.
fn busy(percent: f64) -> f64 {
    304.0 * CYCLES * percent / 100.0
}

/// The events of reading 128 bytes at a time for 100 µs, at `percent` of the 4,313 GB/s that an MI300X reaches.
fn reading(percent: f64) -> [(&'static str, f64); 2] {
    let requests = (5325e9 * 0.81 * 1e-4 / 128.0 * percent / 100.0).round();
    [("TCC_EA0_RDREQ", requests), ("TCC_BUBBLE", requests)]
}

/// A launch on an MI300X in which no unit is busy, though every SIMD has four waves that seldom wait.
fn quiet() -> Launch {
    Launch::of(&[
        ("GRBM_GUI_ACTIVE", 8.0 * CYCLES),
        ("SQ_ACTIVE_INST_VALU", busy(10.0)),
        ("SQ_VALU_MFMA_BUSY_CYCLES", 0.0),
        ("SQ_LDS_IDX_ACTIVE", busy(5.0)),
        ("SQ_ACTIVE_INST_SCA", busy(5.0)),
        ("SQ_WAVE_CYCLES", busy(400.0)),
        ("SQ_WAIT_ANY", busy(40.0)),
        ("SQ_BUSY_CU_CYCLES", busy(98.0)),
        ("TCC_EA0_WRREQ", 0.0),
        ("TCC_EA0_WRREQ_64B", 0.0),
    ])
    .with(&reading(5.0))
}

//! A folder's files are sorted into runs: none is mixed with another, counted twice, or dropped in silence.

mod counters;
mod files;
mod pc_samples;
mod reruns;
mod rocprof;
mod times;
mod workloads;

use crate::common::{json, run};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};
use tempfile::TempDir;
use wavetap_capture::capture::Capture;

const SECOND_NS: u64 = 1_000_000_000;
const TRACE: &str = "7_5_shader_engine_0_3.att";
const CODE: &str = "7_gfx942_code_object_id_1.out";
const VIEWER_FOLDER: &str = "ui_output_agent_5_dispatch_3";

/// A working folder, whose `out` holds the capture.
struct Folder(TempDir);

/// A counter file in which two dispatches of one kernel have the same value and duration.
#[derive(Clone, Copy)]
struct Counted {
    counter: &'static str,
    value: u64,
    gpu: u32,
    /// The second of the machine's clock in which both ran.
    second: u64,
}

const WAVES: Counted = Counted {
    counter: "SQ_WAVES",
    value: 400,
    gpu: 1,
    second: 10,
};
const MORE_WAVES_LATER: Counted = Counted {
    value: 4000,
    second: 20,
    ..WAVES
};

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with the demo's trace and code, under rocprofv3's names.
    fn traced() -> Self {
        let folder = Self::new();
        assert_eq!(folder.run("demo -d demo").0, 0);
        for (ending, name) in [(".att", TRACE), (".out", CODE)] {
            let made = wavetap_testkit::files(&folder.0.path().join("demo"), ending);
            folder.write(name, fs::read(&made[0]).unwrap());
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("out").join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.date(name, 1000);
    }

    fn date(&self, name: &str, unix_seconds: u64) {
        let time = UNIX_EPOCH + Duration::from_secs(unix_seconds);
        File::open(self.path(name))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }

    fn copy(&self, from: &str, to: &str) {
        self.write(to, fs::read(self.path(from)).unwrap());
    }

    fn count(&self, prefix: &str, counted: Counted) {
        let Counted {
            counter,
            value,
            gpu,
            second,
        } = counted;
        let mut text = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n".to_owned();
        for id in 1..=2 {
            let start = second * SECOND_NS + id * 100_000;
            text += &format!(
                "{id},Agent {gpu},scale,{counter},{value},{start},{}\n",
                start + 10 * value
            );
        }
        self.write(&format!("{prefix}_counter_collection.csv"), text);
    }

    /// Describes the process `prefix` as `record` does. `keys` add to those of the first release, or replace them.
    fn describe(&self, prefix: &str, run: &str, keys: Value) {
        let mut process = json!({"version": 1, "hostname": "n", "pid": 1, "run": run});
        for (key, value) in keys.as_object().unwrap() {
            process[key] = value.clone();
        }
        if keys.get("started_ns").is_some() {
            process["version"] = 2.into();
        }
        self.write(&format!("{prefix}_process.json"), process.to_string());
    }

    fn run(&self, line: &str) -> (i32, String, String) {
        run(self.0.path(), line)
    }

    fn capture(&self) -> Capture {
        Capture::open(&[self.path("")], &[]).unwrap()
    }

    fn report(&self, options: &str) -> Value {
        json(
            self.0.path(),
            &format!("report out --json --disassembler none{options}"),
        )
    }
}

/// The mean of `SQ_WAVES` and the number of dispatches.
fn waves(report: &Value) -> (f64, u64) {
    let kernel = &report["counters"][0];
    (
        kernel["values"]["SQ_WAVES"]["mean"].as_f64().unwrap(),
        kernel["dispatches"].as_u64().unwrap(),
    )
}

/// Each kernel's name, launches and median time.
fn times(report: &Value) -> Vec<(&str, u64, f64)> {
    let mut times = Vec::new();
    for kernel in report["timing"].as_array().unwrap() {
        let median = kernel["nanoseconds"]["median"].as_f64().unwrap();
        times.push((
            kernel["name"].as_str().unwrap(),
            kernel["launches"].as_u64().unwrap(),
            median,
        ));
    }
    times
}

fn warns(report: &Value, text: &str) -> bool {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(text))
}

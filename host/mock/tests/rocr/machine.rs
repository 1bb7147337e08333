//! A machine with mock GPUs, and the programs that run on it.

use crate::runtime::{BUILT, PROGRAMS, RUNTIME};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;
use wavetap_capture::rocprof_csv::{CounterTable, DispatchCounters};
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};

/// One GPU of each kind that the builders treat differently. The gfx942 has 8 XCCs.
pub(crate) const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx1100-harvested", "gfx1201"];

/// Starts a command twice, on this machine alone.
pub(crate) const TWO_RANKS: &str = "mpirun --allow-run-as-root --oversubscribe --host localhost:2 --mca btl self,vader --mca oob_tcp_if_include lo -n 2";

/// A command that takes longer has hung.
const DEADLINE_SECONDS: &str = "120";

/// The GPUs of today that the runtime knows.
pub(crate) fn current_gpus() -> Vec<&'static str> {
    let mut gpus = vec!["gfx942", "gfx1151", "gfx1201"];
    if RUNTIME.major >= 7 {
        gpus.push("gfx950");
    }
    gpus
}

pub(crate) struct Machine {
    pub(crate) folder: TempDir,
    pub(crate) wave_size: u64,
    variables: Vec<(String, String)>,
}

pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) output: String,
    pub(crate) errors: String,
}

/// A row of a CSV file, by the names of its columns.
#[derive(Debug)]
pub(crate) struct Row(HashMap<String, String>);

impl Row {
    pub(crate) fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub(crate) fn number(&self, column: &str) -> u64 {
        self.text(column).parse().unwrap()
    }
}

impl Machine {
    /// The test kernels are built for the last of `gpus`.
    pub(crate) fn new(gpus: &str) -> Self {
        let last = gpus.rsplit(',').next().unwrap();
        let gfx: Gfx = last.split('-').next().unwrap().parse().unwrap();
        let families = Families::linked();
        let folder = tempfile::tempdir().unwrap();
        let family = families.get(gfx).unwrap().as_ref();
        let sample = Kernel::sample(family, gfx).unwrap();
        let words: Vec<u32> = sample
            .code()
            .chunks(4)
            .map(bytemuck::pod_read_unaligned)
            .collect();
        let alpha = Kernel::new(family, gfx, "_Z5alphaPf", &words).unwrap();
        std::fs::write(folder.path().join("alpha.co"), alpha.elf()).unwrap();
        std::fs::write(
            folder.path().join("minimal.co"),
            Kernel::minimal(family, gfx).unwrap().elf(),
        )
        .unwrap();
        Self {
            folder,
            wave_size: alpha.wave_size().into(),
            variables: Vec::new(),
        }
        .with("WAVETAP_MOCK_GPUS", gpus)
    }

    pub(crate) fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.into(), value.into()));
        self
    }

    /// Hides the GPUs' VRAM from the CPU, so that reading it in place faults.
    pub(crate) fn with_small_bar(self) -> Self {
        // ROCm 7 would write code objects and the arguments of graphs to VRAM in place.
        self.with("WAVETAP_MOCK_BAR", "small")
            .with("HSA_CO_DMACOPY_SIZE", "1")
            .with("DEBUG_CLR_GRAPH_PACKET_CAPTURE", "0")
    }

    pub(crate) fn program(name: &str) -> String {
        PROGRAMS.join(name).display().to_string()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a shell command, in which `$HIP ROUNDS [TWIST]`, `$HSA DISPATCHES [TWIST]` and `$SCENARIO NAME` are the
    /// test programs.
    pub(crate) fn run(&self, command: &str) -> Ran {
        let search = [
            PROGRAMS.clone(),
            BUILT.clone(),
            BUILT.join("examples"),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let ran = Command::new("timeout")
            .args(["--signal=KILL", DEADLINE_SECONDS, "sh", "-c", command])
            .current_dir(self.folder.path())
            .env("PATH", std::env::join_paths(search).unwrap())
            .env("HIP", Self::program("hip_program") + " alpha.co minimal.co")
            .env("HSA", Self::program("hsa_program") + " minimal.co")
            .env(
                "SCENARIO",
                Self::program("scenarios") + " alpha.co minimal.co",
            )
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("AMD_COMGR_CACHE_DIR", PROGRAMS.join("comgr-cache"))
            .env("ROCM_PATH", &RUNTIME.prefix)
            .env("HSA_ENABLE_SDMA", "0")
            .env("LD_PRELOAD", BUILT.join("libwavetap_mock_driver.so"))
            .env("WAVETAP_MOCK_DIR", self.path("mock"))
            .envs(self.variables.iter().cloned())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran {
            status: ran.status.code(),
            output: text(&ran.stdout),
            errors: text(&ran.stderr),
        };
        println!(
            "{:?}: {command}\n{:.2000}{}",
            self.variables, ran.output, ran.errors
        );
        ran
    }

    /// Runs a command that must end with `status`.
    #[track_caller]
    pub(crate) fn expect(&self, status: i32, command: &str) -> Ran {
        let ran = self.run(command);
        assert_eq!(ran.status, Some(status));
        ran
    }

    /// The dispatches in the counter file of `prefix`, in the order of their launch.
    #[track_caller]
    pub(crate) fn counters(&self, prefix: &str) -> Vec<DispatchCounters> {
        let mut table =
            CounterTable::read(&self.path(&format!("{prefix}_counter_collection.csv"))).unwrap();
        assert_eq!(table.warnings, []);
        table.dispatches.sort_by_key(|it| it.dispatch.dispatch_id);
        table.dispatches
    }

    /// Checks that the file of `prefix` has the dispatches of the HIP program's `rounds` first, each with its own waves.
    #[track_caller]
    pub(crate) fn expect_rounds(&self, prefix: &str, rounds: u64) -> Vec<DispatchCounters> {
        let dispatches = self.counters(prefix);
        // When a queue is full the runtime holds its packets back, so only each stream's own order is certain.
        for (name, workgroups) in [("alpha(float*)", 400), ("wavetap_minimal", 1000)] {
            let launched = (0..rounds)
                .map(|round| Some((64 * (workgroups + round % 8) / self.wave_size) as f64));
            let counted = dispatches
                .iter()
                .filter(|it| &*it.dispatch.kernel_name == name)
                .map(|it| it.value("SQ_WAVES"));
            assert_eq!(
                Vec::from_iter(counted.take(rounds as usize)),
                Vec::from_iter(launched),
                "{name}"
            );
        }
        dispatches
    }

    /// The workgroups that `SQ_WAVES` shows for each dispatch in the file of `prefix`, without HIP's own kernels.
    #[track_caller]
    pub(crate) fn counted_workgroups(&self, prefix: &str) -> Vec<u64> {
        let mut workgroups = Vec::new();
        for counted in self.counters(prefix) {
            if !counted.dispatch.kernel_name.starts_with("__amd_rocclr_") {
                let waves = counted.value("SQ_WAVES").expect("a value") as u64;
                let work_items = waves * self.wave_size;
                assert_eq!(counted.dispatch.grid_size, work_items);
                workgroups.push(work_items / 64);
            }
        }
        workgroups
    }

    #[track_caller]
    pub(crate) fn table(&self, file: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(file)).unwrap();
        reader.deserialize().map(|row| Row(row.unwrap())).collect()
    }

    /// The rows of the kernel trace of `prefix` in the order of their launch, without HIP's own kernels.
    #[track_caller]
    pub(crate) fn kernel_trace(&self, prefix: &str) -> Vec<Row> {
        let mut rows = self.table(&format!("{prefix}_kernel_trace.csv"));
        rows.retain(|row| !row.text("Kernel_Name").starts_with("__amd_rocclr_"));
        rows.sort_by_key(|row| row.number("Dispatch_Id"));
        rows
    }

    /// The JSON report on `folder`.
    #[track_caller]
    pub(crate) fn report(&self, folder: &str) -> serde_json::Value {
        let command = format!("wavetap report {folder} --json --top 100 --disassembler none");
        self.expect(0, &command).json()
    }

    /// The names of the files in a folder, sorted.
    pub(crate) fn list(&self, folder: &str) -> Vec<String> {
        let files = wavetap_testkit::files(&self.path(folder), "");
        files
            .iter()
            .map(|file| file.file_name().unwrap().to_string_lossy().into_owned())
            .collect()
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn says(&self, words: &str) -> &Self {
        assert!(
            self.output.contains(words) || self.errors.contains(words),
            "it did not say: {words}"
        );
        self
    }

    #[track_caller]
    pub(crate) fn never_says(&self, words: &str) -> &Self {
        assert!(
            !self.output.contains(words) && !self.errors.contains(words),
            "it said: {words}"
        );
        self
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.output).unwrap()
    }
}

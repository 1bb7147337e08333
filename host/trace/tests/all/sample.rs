//! A capture of the sample kernel on the simulated GPU, for the tests of file formats.

use serde_json::Value;
use std::path::{Path, PathBuf};
use wavetap_core::Gfx;
use wavetap_core::sqtt::{Location, Step};
use wavetap_host::Families;
use wavetap_host::kernel::Kernel;
use wavetap_sim::{Launch, Program, Simulator};
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::Options;
use wavetap_trace::export::{ExportError, Exported, Format, export};

/// One target of each kind of trace.
pub(crate) const TARGETS: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
pub(crate) const VIEWER_FOLDER: &str = "ui_output_agent_9_dispatch_3";

pub(crate) struct Sample {
    pub(crate) gfx: Gfx,
    pub(crate) kernel: Kernel,
    /// Load markers first.
    pub(crate) steps: Vec<Step>,
}

impl Sample {
    pub(crate) fn new(gfx: &str) -> Self {
        let (families, gfx) = (Families::linked(), gfx.parse().unwrap());
        let kernel = Kernel::sample(families.get(gfx).unwrap().as_ref(), gfx).unwrap();
        let simulator = Simulator::typical(&families, gfx).unwrap();
        let program = Program::new(simulator.model(), kernel.elf(), kernel.name(), 3).unwrap();
        let steps = simulator
            .model()
            .trace_steps(&program, &Launch::filling(simulator.model(), &program, 2));
        Self { gfx, kernel, steps }
    }

    /// The same instructions under another name.
    pub(crate) fn renamed(&self, name: &str) -> Kernel {
        let words: Vec<_> = self
            .kernel
            .code()
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect();
        Kernel::new(
            Families::linked().get(self.gfx).unwrap().as_ref(),
            self.gfx,
            name,
            &words,
        )
        .unwrap()
    }

    pub(crate) fn trace_of(&self, steps: &[Step]) -> Vec<u8> {
        Families::linked()
            .get(self.gfx)
            .unwrap()
            .write_trace(self.gfx, Location::default(), steps)
            .unwrap()
    }

    /// Saves it as rocprofv3 would, as dispatch 3 on engines 0 and 2 of agent 9.
    pub(crate) fn save(&self, folder: &Path) {
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(
            folder.join(format!("7_{}_code_object_id_1.out", self.gfx)),
            self.kernel.elf(),
        )
        .unwrap();
        for engine in [0, 2] {
            std::fs::write(
                folder.join(format!("7_9_shader_engine_{engine}_3.att")),
                self.trace_of(&self.steps),
            )
            .unwrap();
        }
    }
}

pub(crate) fn open(path: &Path) -> Capture {
    Capture::open(&[PathBuf::from(path)], &[]).unwrap()
}

pub(crate) fn decode(
    capture: &Path,
    into: &Path,
    formats: &[Format],
) -> Result<Exported, ExportError> {
    export(
        &open(capture),
        into,
        formats,
        &Options::new(&Families::linked()),
    )
}

pub(crate) fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The items of a JSON list, or of `null`.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

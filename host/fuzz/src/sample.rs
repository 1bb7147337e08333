//! The sample kernel and its traces on the simulated GPU.

use crate::FAMILIES;
use wavetap_core::sqtt::{Category, Location, Step};
use wavetap_host::agent::Agent;
use wavetap_host::kernel::Kernel;
use wavetap_host::{Family, Gfx};
use wavetap_sim::{Launch, Model, Program};
use wavetap_trace::capture::{Capture, Trace, TracedDispatch};
use wavetap_trace::code::CodeObject;

const WAVE: Location = Location {
    cu: 0,
    simd: 0,
    slot: 0,
};

pub struct Sample {
    pub gfx: Gfx,
    pub kernel: Kernel,
}

impl Sample {
    pub fn new(gfx: &str) -> Self {
        let gfx = gfx.parse().unwrap();
        Self {
            gfx,
            kernel: Kernel::sample(FAMILIES.get(gfx).unwrap().as_ref(), gfx).unwrap(),
        }
    }

    pub fn family(&self) -> &'static dyn Family {
        FAMILIES.get(self.gfx).unwrap().as_ref()
    }

    /// A code object with `code` in place of the kernel's instructions.
    pub fn with_code(&self, code: &[u8]) -> Kernel {
        let words = Vec::from_iter(code.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        Kernel::new(self.family(), self.gfx, self.kernel.name(), &words).unwrap()
    }

    /// The simulator's trace, with the kernel as code object 1.
    pub fn trace(&self) -> Vec<u8> {
        self.write(&self.simulated_steps())
    }

    /// The same without the markers that say where the kernel was loaded.
    pub fn unmarked_trace(&self) -> Vec<u8> {
        self.write(&self.simulated_steps()[Step::code_object(0, 0, 0, 0).count()..])
    }

    /// The simulator's trace in two parts: up to its launch, and the waves, which can be repeated.
    pub fn head_and_waves(&self) -> [Vec<u8>; 2] {
        let steps = self.simulated_steps();
        // A reading of the clock and the launch follow the marker.
        let (head, waves) = steps.split_at(Step::code_object(0, 0, 0, 0).count() + 2);
        [self.write(head), self.write(waves).split_off(8)]
    }

    /// One short wave that does what the simulator's never do.
    pub fn rare_trace(&self) -> Vec<u8> {
        const BASE: u64 = 0x7f00_0000_0000;
        let entry = BASE + self.kernel.entry();
        let steps = [
            Step::dispatch(4, entry, [64, 1, 1], [3, 4]),
            Step::realtime(8, 1000),
            Step::wave_start(12, WAVE, 0),
            Step::issue(20, WAVE, Category::SMEM, 1),
            Step::counters(24, 0, 0, [1, 2, 3, 4]),
            Step::stall(28, WAVE),
            Step::issue(40, WAVE, Category::VALU, 4),
            Step::jump_to(60, WAVE, entry + 8),
            Step::immediate(80, WAVE),
            Step::shader_data(84, WAVE, 7),
            Step::counters(400, 0, 1, [5, 6, 7, 8]),
            Step::wave_end(420, WAVE),
            Step::realtime(440, 1020),
        ];
        self.write(&Vec::from_iter(
            Step::code_object(0, 1, BASE, self.kernel.elf().len() as u64).chain(steps),
        ))
    }

    fn simulated_steps(&self) -> Vec<Step> {
        let model = Model::new(&FAMILIES, &Agent::typical(&FAMILIES, self.gfx).unwrap()).unwrap();
        let program = Program::new(&model, self.kernel.elf(), self.kernel.name(), 3).unwrap();
        model.trace_steps(&program, &Launch::filling(&model, &program, 1))
    }

    fn write(&self, steps: &[Step]) -> Vec<u8> {
        self.family().write_trace(self.gfx, WAVE, steps).unwrap()
    }
}

/// A capture of one trace, with `elf` as code object 1 if it is one.
pub fn capture(trace: &[u8], elf: &[u8]) -> Capture {
    let code = CodeObject::parse_lenient(elf.to_vec())
        .ok()
        .map(|object| (1, object, None));
    Capture::of(vec![TracedDispatch::new(
        1,
        vec![Trace::in_memory("fuzz.att", 0, trace)],
        code,
    )])
}

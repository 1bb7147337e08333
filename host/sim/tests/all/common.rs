//! What the tests share.

use serde_json::Value;
use std::sync::Arc;
use wavetap_core::GpuAddress;
use wavetap_core::aql::{AqlPacket, KernelDispatch};
use wavetap_core::counters::{Event, Layout, Request};
use wavetap_core::topology::Gpu;
use wavetap_host::agent::Agent;
use wavetap_host::collect::Workload;
use wavetap_host::device::Device;
use wavetap_host::kernel::Kernel;
use wavetap_host::{Families, Gfx};
use wavetap_sim::{Engine, Fault, Heap, Memory, Model, Queue, Ran, Simulator};

/// One GPU for each set of counter and trace sequences.
pub(crate) const GPUS: [&str; 7] = [
    "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
];

/// As gfx9 encodes them.
pub(crate) const S_NOP: u32 = 0xbf80_0000;
pub(crate) const S_ENDPGM: u32 = 0xbf81_0000;

pub(crate) fn typical(gfx: &str) -> Agent {
    Agent::typical(&Families::linked(), gfx.parse().unwrap()).unwrap()
}

pub(crate) fn gpu(agent: &Agent) -> Gpu<'static> {
    agent.gpu(&Families::linked()).unwrap()
}

pub(crate) fn fingerprints(agent: &Agent) -> Model {
    Model::with_fingerprints(&Families::linked(), agent).unwrap()
}

pub(crate) fn sample(gfx: Gfx) -> Kernel {
    Kernel::sample(Families::linked().get(gfx).unwrap().as_ref(), gfx).unwrap()
}

pub(crate) fn minimal(gfx: Gfx) -> Kernel {
    Kernel::minimal(Families::linked().get(gfx).unwrap().as_ref(), gfx).unwrap()
}

pub(crate) fn custom(gfx: Gfx, words: &[u32]) -> Kernel {
    Kernel::new(
        Families::linked().get(gfx).unwrap().as_ref(),
        gfx,
        "custom",
        words,
    )
    .unwrap()
}

/// A usual product with the sample kernel loaded.
pub(crate) fn loaded(gfx: &str) -> (Simulator, Workload) {
    let device = Simulator::typical(&Families::linked(), gfx.parse().unwrap()).unwrap();
    let workload = Workload::new(&device, &sample(device.agent().gfx)).unwrap();
    (device, workload)
}

/// A pass of `SQ_WAVES` alone.
pub(crate) fn waves_layout(agent: &Agent) -> Layout<'static> {
    let gpu = gpu(agent);
    Layout::new(
        &gpu,
        &Request::new(&[Event::new(gpu.chip().block_named("SQ").unwrap().id, 0, 4)]),
    )
    .unwrap()
}

pub(crate) fn total(layout: &Layout<'_>, output: &[u8]) -> u64 {
    layout
        .results(output)
        .unwrap()
        .filter_map(|sample| sample.value)
        .sum()
}

/// The cases of a reference file that have streams.
pub(crate) fn reference_cases(path: &std::path::Path) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|case| case["error"].is_null())
        .collect()
}

pub(crate) fn number(value: &Value) -> u32 {
    value.as_u64().unwrap_or(0) as u32
}

pub(crate) fn reference_agent(case: &Value) -> Agent {
    let described = &case["agent"];
    let mut agent = typical(described["gfx"].as_str().unwrap());
    [
        agent.xccs,
        agent.shader_engines,
        agent.arrays_per_engine,
        agent.compute_units,
    ] = ["xcc_num", "se_num", "shader_arrays_per_se", "cu_num"].map(|key| number(&described[key]));
    agent.cu_bitmap = serde_json::from_value(described["cu_bitmap"].clone()).unwrap();
    agent
}

/// An engine with one queue, and memory that holds a kernel.
pub(crate) struct Bench {
    pub(crate) engine: Engine,
    pub(crate) queue: Queue,
    pub(crate) heap: Heap,
    pub(crate) kernel: GpuAddress,
}

impl Bench {
    pub(crate) const CODE: GpuAddress = GpuAddress(0x4000_0000);
    const COMMANDS: GpuAddress = GpuAddress(0x5000_0000);

    pub(crate) fn new(model: Model) -> Self {
        let kernel = minimal(model.agent().gfx);
        let engine = Engine::new(Arc::new(model));
        let mut bench = Self {
            engine,
            queue: Queue::default(),
            heap: Heap::default(),
            kernel: Self::CODE,
        };
        bench.load(&kernel);
        bench
    }

    pub(crate) fn load(&mut self, kernel: &Kernel) {
        self.put(Self::CODE, kernel.elf());
        self.kernel = Self::CODE.offset(kernel.descriptor_address());
    }

    pub(crate) fn put(&mut self, address: GpuAddress, bytes: &[u8]) {
        self.heap.map(address, bytes.len() as u64);
        assert!(self.heap.write(address, bytes));
    }

    pub(crate) fn get<const N: usize>(&self, address: GpuAddress) -> [u8; N] {
        let mut bytes = [0; N];
        assert!(self.heap.read(address, &mut bytes));
        bytes
    }

    pub(crate) fn execute(&mut self, packet: impl Into<AqlPacket>) -> Result<Option<Ran>, Fault> {
        self.engine
            .execute(&mut self.queue, packet.into().dwords(), &mut self.heap)
    }

    pub(crate) fn pm4(&mut self, stream: &[u32]) -> Result<(), Fault> {
        self.put(Self::COMMANDS, bytemuck::cast_slice(stream));
        let packet = AqlPacket::pm4(
            gpu(self.engine.model().agent()).chip(),
            Self::COMMANDS,
            stream.len(),
        )
        .unwrap();
        self.execute(packet).map(drop)
    }

    pub(crate) fn dispatch(&mut self, workgroups: u32) -> Result<Ran, Fault> {
        let packet = KernelDispatch::new(
            self.kernel,
            GpuAddress(0),
            [128 * workgroups, 1, 1],
            [128, 1, 1],
        );
        self.execute(packet).map(Option::unwrap)
    }
}

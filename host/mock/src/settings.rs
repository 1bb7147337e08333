//! The mock's configuration, from environment variables.

use std::sync::LazyLock;
use std::time::Duration;
use wavetap_host::Families;
use wavetap_host::agent::Agent;

pub(crate) const FIRST_RENDER_MINOR: u64 = 128;
pub(crate) const TIMESTAMP_HZ: u64 = 100_000_000;

/// The capability of doorbells that take AQL write indices.
const AQL_DOORBELLS: u64 = 2 << 12;
/// The capability of firmware that supports debuggers. Without it ROCm 7 cannot start again after it shuts down.
const DEBUG_FIRMWARE: u64 = 1 << 29;

pub(crate) struct MockConfig {
    pub(crate) gpus: Vec<Agent>,
    pub(crate) power_level: String,
    pub(crate) profiler: String,
    pub(crate) sampling: String,
    pub(crate) kernel_time: Duration,
    pub(crate) read_lag: Duration,
    /// Whether VRAM is out of the CPU's reach.
    pub(crate) small_bar: bool,
    pub(crate) log: bool,
    fault: String,
}

pub(crate) static CONFIG: LazyLock<MockConfig> = LazyLock::new(|| {
    let variable = |name, default: &str| {
        std::env::var(format!("WAVETAP_MOCK_{name}")).unwrap_or(default.into())
    };
    let micros =
        |name, default| Duration::from_micros(variable(name, default).parse().expect("a number"));
    MockConfig {
        gpus: variable("GPUS", "gfx90a")
            .split(',')
            .zip(0..)
            .map(|(name, index)| gpu(name, index))
            .collect(),
        power_level: variable("POWER", "profile_standard"),
        profiler: variable("PROFILER", "mainline"),
        sampling: variable("SAMPLING", "1.7"),
        kernel_time: micros("KERNEL_MICROS", "20"),
        read_lag: micros("READ_LAG_MICROS", "0"),
        small_bar: variable("BAR", "large") == "small",
        log: !variable("LOG", "").is_empty(),
        fault: variable("FAULT", ""),
    }
});

impl MockConfig {
    pub(crate) fn has_fault(&self, name: &str) -> bool {
        self.fault == name
    }

    /// The `N` of the fault `name=N`.
    pub(crate) fn fault_at(&self, name: &str) -> Option<u64> {
        self.fault
            .strip_prefix(name)?
            .strip_prefix('=')?
            .parse()
            .ok()
    }

    pub(crate) fn index_of(&self, gpu_id: u32) -> Option<usize> {
        self.gpus.iter().position(|gpu| gpu.node.gpu_id == gpu_id)
    }
}

fn gpu(name: &str, index: u32) -> Agent {
    let (target, ending) = name.split_once('-').unwrap_or((name, ""));
    let fused = match ending {
        "" => Fused::Nothing,
        "harvested" => Fused::OnePerEngine,
        "no-cu1" => Fused::SecondUnit,
        "no-engine0" => Fused::FirstEngine,
        _ => panic!("the mock has no GPU called {name}"),
    };
    let mut gpu = Agent::typical(&Families::linked(), target.parse().expect("a GPU target"))
        .expect("a known GPU");
    gpu.node.number = index + 1;
    // Far from any node number, so that mistaking one for the other shows.
    gpu.node.gpu_id = 50_000 - 1111 * index;
    gpu.timestamp_hz = Some(TIMESTAMP_HZ);
    if fused != Fused::Nothing || (gpu.arrays_per_engine > 1 && gpu.xccs == 1) {
        fill_cu_bitmap(&mut gpu, fused);
    }
    let simds_per_cu = gpu.node.properties["simd_per_cu"];
    let properties = [
        ("simd_count", u64::from(gpu.compute_units) * simds_per_cu),
        ("drm_render_minor", FIRST_RENDER_MINOR + u64::from(index)),
        ("location_id", u64::from(index + 1) << 8),
        ("unique_id", 0x5157_0000 + u64::from(index)),
        ("simd_id_base", 0x8000_1000 + 0x1000 * u64::from(index)),
        ("device_id", 0x7fff),
        ("cpu_cores_count", 0),
        ("mem_banks_count", 1),
        ("caches_count", 1),
        ("io_links_count", 1),
        ("max_slots_scratch_cu", 32),
        ("num_gws", 64),
        ("num_sdma_engines", 2),
        ("num_sdma_queues_per_engine", 8),
        ("num_cp_queues", 24),
        ("fw_version", 1000),
        ("capability", AQL_DOORBELLS | DEBUG_FIRMWARE),
    ];
    gpu.node
        .properties
        .extend(properties.map(|(name, value)| (name.to_owned(), value)));
    gpu
}

/// The units that a GPU lacks. A unit is a compute unit, or on RDNA a workgroup processor.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fused {
    Nothing,
    /// One unit, a different one each time, of every engine's first array.
    OnePerEngine,
    /// Unit 1 of engine 0, which is the one that AMD's tools trace by default.
    SecondUnit,
    FirstEngine,
}

/// The bitmap describes the first XCC, as in the driver. Here the others are like it.
fn fill_cu_bitmap(gpu: &mut Agent, fused: Fused) {
    let engines = gpu.shader_engines / gpu.xccs;
    let arrays = engines * gpu.arrays_per_engine;
    let compute_units = gpu.compute_units / gpu.xccs;
    let cus_per_unit = if gpu.gfx.major >= 10 { 2 } else { 1 };
    let unit = |number: u32| ((1u32 << cus_per_unit) - 1) << (number * cus_per_unit);
    let mut bitmap = [[0; 4]; 4];
    for engine in 0..engines {
        for array in 0..gpu.arrays_per_engine {
            let has_spare = array * engines + engine < compute_units % arrays;
            let cus = compute_units / arrays + u32::from(has_spare);
            let absent = match (fused, engine, array) {
                (Fused::OnePerEngine, _, 0) => unit((2 + engine) % (cus / cus_per_unit)),
                (Fused::SecondUnit, 0, 0) => unit(1),
                (Fused::FirstEngine, 0, _) => u32::MAX,
                _ => 0,
            };
            let column = array + gpu.arrays_per_engine * (engine / 4);
            bitmap[engine as usize % 4][column as usize] = ((1u32 << cus) - 1) & !absent;
        }
    }
    let words = bitmap.as_flattened().iter();
    gpu.compute_units = gpu.xccs * words.map(|word| word.count_ones()).sum::<u32>();
    gpu.cu_bitmap = Some(bitmap);
}

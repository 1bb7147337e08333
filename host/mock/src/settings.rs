//! What the environment asks the mock to be.

use std::sync::LazyLock;
use std::time::Duration;
use wavetap_host::Families;
use wavetap_host::agent::Agent;

pub(crate) const FIRST_RENDER_MINOR: u64 = 128;
pub(crate) const TIMESTAMP_HZ: u64 = 100_000_000;

pub(crate) struct Settings {
    pub(crate) gpus: Vec<Agent>,
    pub(crate) power_level: String,
    pub(crate) profiler: String,
    pub(crate) kernel_time: Duration,
    /// Whether VRAM is out of the CPU's reach.
    pub(crate) small_bar: bool,
    pub(crate) log: bool,
    fault: String,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name, default: &str| {
        std::env::var(format!("WAVETAP_MOCK_{name}")).unwrap_or(default.into())
    };
    Settings {
        gpus: variable("GPUS", "gfx90a")
            .split(',')
            .zip(0..)
            .map(|(name, index)| gpu(name, index))
            .collect(),
        power_level: variable("POWER", "profile_standard"),
        profiler: variable("PROFILER", "mainline"),
        kernel_time: Duration::from_micros(
            variable("KERNEL_MICROS", "20").parse().expect("a number"),
        ),
        small_bar: variable("BAR", "large") == "small",
        log: !variable("LOG", "").is_empty(),
        fault: variable("FAULT", ""),
    }
});

impl Settings {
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
    let target = name.trim_end_matches("-harvested");
    let mut gpu = Agent::typical(&Families::linked(), target.parse().expect("a GPU target"))
        .expect("a known GPU");
    gpu.node.number = index + 1;
    // Far from any node number, so that mistaking one for the other shows.
    gpu.node.gpu_id = 50_000 - 1111 * index;
    gpu.timestamp_hz = Some(TIMESTAMP_HZ);
    if gpu.arrays_per_engine > 1 && gpu.xccs == 1 {
        fill_cu_bitmap(&mut gpu, target != name);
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
        // Doorbells that take AQL write indices.
        ("capability", 2 << 12),
    ];
    gpu.node
        .properties
        .extend(properties.map(|(name, value)| (name.to_owned(), value)));
    gpu
}

/// Harvesting takes one workgroup processor, a different one each time, out of every engine's first array.
fn fill_cu_bitmap(gpu: &mut Agent, harvested: bool) {
    let per_array = gpu.compute_units / gpu.shader_engines / gpu.arrays_per_engine;
    let mut bitmap = [[0; 4]; 4];
    for engine in 0..gpu.shader_engines {
        for array in 0..gpu.arrays_per_engine {
            let fused = if harvested && array == 0 {
                0b11 << ((4 + 2 * engine) % per_array)
            } else {
                0
            };
            bitmap[engine as usize % 4][(array + 2 * (engine / 4)) as usize] =
                ((1u32 << per_array) - 1) & !fused;
        }
    }
    gpu.compute_units = bitmap
        .as_flattened()
        .iter()
        .map(|word| word.count_ones())
        .sum();
    gpu.cu_bitmap = Some(bitmap);
}

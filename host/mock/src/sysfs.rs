//! The files that stand in for the driver's part of sysfs.

use crate::settings::CONFIG;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

pub(crate) const VRAM_BYTES: u64 = 16 << 30;

const SYSTEM_MEMORY: u64 = 0;
const PUBLIC_VRAM: u64 = 1;
const PRIVATE_VRAM: u64 = 2;

const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";
const REPLACED: [&str; 4] = [
    "/sys/devices/virtual/kfd",
    "/sys/class/kfd",
    "/sys/class/drm",
    "/sys/bus/pci/devices",
];

pub(crate) static FOLDER: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("WAVETAP_MOCK_DIR").ok());

/// The path that replaces `path`, if that is the driver's.
pub(crate) fn stand_in(path: &str) -> Option<String> {
    static WRITTEN: Once = Once::new();
    REPLACED.iter().find(|prefix| path.starts_with(*prefix))?;
    let folder = FOLDER.as_ref()?;
    WRITTEN.call_once(|| write_once(Path::new(folder)));
    Some(format!("{folder}{path}"))
}

/// Processes that start together each write a tree, and the first to finish puts its own in place.
fn write_once(folder: &Path) {
    if !folder.join("sys").exists() {
        let draft = Tree(folder.join(std::process::id().to_string()));
        draft.write();
        let _ = std::fs::rename(draft.0.join("sys"), folder.join("sys"));
        let _ = std::fs::remove_dir_all(draft.0);
    }
}

struct Tree(PathBuf);

impl Tree {
    fn file(&self, path: &str, text: impl Display) {
        let path = self.0.join(path);
        let written = std::fs::create_dir_all(path.parent().unwrap());
        written
            .and_then(|()| std::fs::write(&path, format!("{text}\n")))
            .expect("WAVETAP_MOCK_DIR can be written");
    }

    fn properties<'a>(&self, path: &str, properties: impl IntoIterator<Item = (&'a str, u64)>) {
        let lines: Vec<_> = properties
            .into_iter()
            .map(|(name, value)| format!("{name} {value}"))
            .collect();
        self.file(&format!("{TOPOLOGY}/{path}"), lines.join("\n"));
    }

    fn node(&self, number: u32, gpu_id: u32, name: &str, heap_type: u64) {
        self.file(&format!("{TOPOLOGY}/nodes/{number}/gpu_id"), gpu_id);
        self.file(&format!("{TOPOLOGY}/nodes/{number}/name"), name);
        let bank = [
            ("heap_type", heap_type),
            ("size_in_bytes", VRAM_BYTES),
            ("width", 4096),
            ("mem_clk_max", 1600),
        ];
        self.properties(&format!("nodes/{number}/mem_banks/0/properties"), bank);
    }

    fn pcie_link(&self, from: u32, index: u32, to: u32) {
        let link = [
            ("type", 2),
            ("node_from", from.into()),
            ("node_to", to.into()),
            ("weight", 20),
            ("flags", 1),
        ];
        self.properties(&format!("nodes/{from}/io_links/{index}/properties"), link);
    }

    fn write(&self) {
        self.file(&format!("{TOPOLOGY}/generation_id"), 1);
        self.properties(
            "system_properties",
            [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)],
        );
        self.node(0, 0, "", SYSTEM_MEMORY);
        let cpu = [
            ("cpu_cores_count", 1),
            ("mem_banks_count", 1),
            ("io_links_count", CONFIG.gpus.len() as u64),
        ];
        self.properties("nodes/0/properties", cpu);
        for gpu in &CONFIG.gpus {
            let node = &gpu.node;
            let heap = if CONFIG.small_bar {
                PRIVATE_VRAM
            } else {
                PUBLIC_VRAM
            };
            self.node(node.number, node.gpu_id, &node.name, heap);
            let properties = node
                .properties
                .iter()
                .map(|(name, &value)| (name.as_str(), value));
            self.properties(&format!("nodes/{}/properties", node.number), properties);
            let cache = [
                ("level", 2),
                ("size", 8192),
                ("cache_line_size", 128),
                ("type", 9),
            ];
            self.properties(&format!("nodes/{}/caches/0/properties", node.number), cache);
            self.pcie_link(node.number, 0, 0);
            self.pcie_link(0, node.number - 1, node.number);
            let device = format!(
                "sys/class/drm/renderD{}/device",
                node.properties["drm_render_minor"]
            );
            self.file(
                &format!("{device}/power_dpm_force_performance_level"),
                &CONFIG.power_level,
            );
        }
    }
}

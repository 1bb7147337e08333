//! Reads the kernel driver's topology from sysfs.

use super::{Agent, Node, NodeError, System, Unreadable, gfx_of_version, render};
use crate::Families;
use crate::diagnostic::Diagnostic;
use crate::input::{self, InputError};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use wavetap_core::Gfx;

const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology";

/// A sysfs file is one page at most.
const MAX_FILE_BYTES: u64 = 1 << 16;

/// An IP block's name and number in `ip_discovery`. The name is a link, which copies of the tree often lack.
type Ip = (&'static str, &'static str);
const GC: Ip = ("GC", "11");
const ATHUB: Ip = ("ATHUB", "35");

/// The list of nodes cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum DiscoveryError {
    /// This machine has no AMD compute driver.
    #[error("no AMD GPU: cannot read {TOPOLOGY} ({0}); is the amdgpu driver loaded?")]
    NoDriver(io::Error),
    /// The folder is not a copy of the driver's topology.
    #[error("cannot read {}/nodes ({cause}); expected a copy of {TOPOLOGY}", folder.display())]
    NotATopology {
        /// The folder.
        folder: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

impl Diagnostic for DiscoveryError {
    fn code(&self) -> &'static str {
        match self {
            Self::NoDriver(_) => "no_driver",
            Self::NotATopology { .. } => "not_a_topology",
        }
    }
}

/// The GPUs of this machine. `families` only serves to name the target on kernels before 5.15, which do not.
pub fn discover(families: &Families) -> Result<System, DiscoveryError> {
    let mut system = read_nodes(Path::new(TOPOLOGY), families).map_err(DiscoveryError::NoDriver)?;
    for agent in &mut system.agents {
        let by_render_node = agent
            .render_minor()
            .map(|minor| format!("/sys/class/drm/renderD{minor}/device"));
        // A partition's render node is no PCI device, and its index stands where the PCI function does.
        let by_address = agent
            .pci_address()
            .and_then(|pci| Some(format!("/sys/bus/pci/devices/{}.0", pci.split_once('.')?.0)));
        for device in by_address.into_iter().chain(by_render_node) {
            read_register_bases(agent, Path::new(&device));
        }
        render::complete(agent);
    }
    Ok(system)
}

/// The GPUs in a copy of `/sys/class/kfd/kfd/topology`. No device of this machine is asked.
///
/// With one GPU, its `ip_discovery` may lie beside `nodes`.
pub fn discover_in(folder: &Path, families: &Families) -> Result<System, DiscoveryError> {
    let mut system =
        read_nodes(folder, families).map_err(|cause| DiscoveryError::NotATopology {
            folder: folder.to_owned(),
            cause,
        })?;
    if let [agent] = &mut system.agents[..] {
        read_register_bases(agent, folder);
    }
    Ok(system)
}

fn read_nodes(topology: &Path, families: &Families) -> io::Result<System> {
    let mut system = System::default();
    for (number, folder) in numbered_entries(&topology.join("nodes"))? {
        if let Err(reason) = add_node(&mut system, number, &folder, families) {
            tracing::debug!(number, %reason, "unreadable node");
            system.unreadable.push(Unreadable {
                node: number,
                reason,
            });
        }
    }
    Ok(system)
}

fn add_node(
    system: &mut System,
    number: u32,
    folder: &Path,
    families: &Families,
) -> Result<(), NodeError> {
    let node = read_node(number, folder)?;
    // The driver gives an id only to a GPU.
    if node.gpu_id == 0 {
        system.cpus.push(node);
    } else {
        let gfx = target(&node, families)?;
        system.agents.push(Agent {
            hides_memory: hides_memory(folder),
            ..Agent::from_node(node, gfx)?
        });
    }
    Ok(())
}

fn hides_memory(node: &Path) -> bool {
    const PRIVATE_VRAM: &str = "heap_type 2";
    let banks = numbered_entries(&node.join("mem_banks")).unwrap_or_default();
    let mut properties = banks
        .values()
        .flat_map(|bank| read(&bank.join("properties")));
    properties.any(|text| text.lines().any(|line| line == PRIVATE_VRAM))
}

fn numbered_entries(folder: &Path) -> io::Result<BTreeMap<u32, PathBuf>> {
    let entries = std::fs::read_dir(folder)?.flatten();
    Ok(entries
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
        .collect())
}

fn read(path: &Path) -> Result<String, InputError> {
    input::read_text(path, MAX_FILE_BYTES)
}

fn read_node(number: u32, folder: &Path) -> Result<Node, NodeError> {
    let gpu_id = read(&folder.join("gpu_id"))?
        .trim()
        .parse()
        .map_err(|_| NodeError::BadGpuId)?;
    let name = read(&folder.join("name"))
        .unwrap_or_default()
        .trim()
        .to_owned();
    let property = |line: &str| {
        let (name, value) = line.trim().split_once(char::is_whitespace)?;
        Some((name.to_owned(), value.trim().parse().ok()?))
    };
    let properties = read(&folder.join("properties"))?
        .lines()
        .filter_map(property)
        .collect();
    Ok(Node {
        number,
        gpu_id,
        name,
        properties,
    })
}

fn target(node: &Node, families: &Families) -> Result<Gfx, NodeError> {
    if let Some(version) = node
        .property("gfx_target_version")
        .filter(|&version| version != 0)
    {
        return gfx_of_version(version).ok_or(NodeError::BadTargetVersion(version));
    }
    let device = node
        .property("device_id")
        .and_then(|device| u16::try_from(device).ok());
    let device = device.ok_or(NodeError::NoTarget)?;
    let mut products = families.iter().flat_map(|family| family.products());
    let product = products
        .find(|product| product.has_pci_device(device))
        .ok_or(NodeError::UnknownDevice(device))?;
    Ok(product.gfx)
}

fn read_register_bases(agent: &mut Agent, device: &Path) {
    let dies = numbered_entries(&device.join("ip_discovery/die")).unwrap_or_default();
    let bases = |(name, number): Ip| {
        let mut files = dies
            .values()
            .flat_map(|die| [name, number].map(|ip| die.join(ip).join("0/base_addr")));
        files.find_map(|file| parse_bases(&read(&file).ok()?))
    };
    agent.gc_bases = agent.gc_bases.take().or_else(|| bases(GC));
    agent.athub_bases = agent.athub_bases.take().or_else(|| bases(ATHUB));
}

fn parse_bases(text: &str) -> Option<Vec<u32>> {
    let bases = text
        .split_whitespace()
        .map(|base| u32::from_str_radix(base.trim_start_matches("0x"), 16).ok());
    bases
        .collect::<Option<Vec<_>>>()
        .filter(|bases| !bases.is_empty())
}

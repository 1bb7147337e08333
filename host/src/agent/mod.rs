//! Finds the machine's GPUs, or describes a usual one where there is none.
//!
//! ```
//! use wavetap_host::{Families, agent};
//!
//! match agent::discover(&Families::linked()) {
//!     Ok(system) => {
//!         for gpu in &system.agents {
//!             println!("{} has {} CUs", gpu.gfx, gpu.compute_units);
//!         }
//!     }
//!     Err(none) => println!("{none}"),
//! }
//! ```

mod render;
mod sysfs;

pub use sysfs::{DiscoveryError, discover, discover_in};

use crate::diagnostic::{Diagnostic, Warning};
use crate::input::InputError;
use crate::{Families, MissingFamily};
use std::collections::BTreeMap;
use std::path::PathBuf;
use wavetap_core::peaks::{Observed, Peaks};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_core::{BuildError, Gfx};

/// Far above any GPU's count of SIMDs, so that a damaged copy of sysfs cannot ask for huge tables.
const MAX_COUNT: u64 = 1 << 16;

/// The node name that marks a [typical](Agent::typical) GPU.
const SIMULATED: &str = "simulated";

/// The nodes that the kernel driver lists.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// The GPUs and partitions of GPUs, by node number, whether or not a family serves them.
    pub agents: Vec<Agent>,
    /// The CPU nodes.
    pub cpus: Vec<Node>,
    /// The nodes that could not be read. They do not affect the others.
    pub unreadable: Vec<Unreadable>,
}

impl System {
    /// A machine with just this GPU.
    pub fn with_agent(agent: Agent) -> Self {
        Self {
            agents: vec![agent],
            ..Self::default()
        }
    }
}

/// A node that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, thiserror::Error)]
#[error("node {node} is left out: {reason}")]
pub struct Unreadable {
    /// The node's number.
    pub node: u32,
    /// The fault in the node.
    #[serde(serialize_with = "as_text")]
    pub reason: NodeError,
}

fn as_text<S: serde::Serializer>(reason: &NodeError, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(reason)
}

impl Diagnostic for Unreadable {
    fn code(&self) -> &'static str {
        "node_unreadable"
    }
}

/// A fault in a node's sysfs files.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeError {
    /// One of its files cannot be read.
    #[error(transparent)]
    File(#[from] InputError),
    /// The node's `gpu_id` file does not hold a number.
    #[error("its gpu_id is not a number")]
    BadGpuId,
    /// This property is missing.
    #[error("its properties lack {0}")]
    MissingProperty(&'static str),
    /// This property has this value, which no GPU has.
    #[error("its {0} is {1}, outside 1 to {MAX_COUNT}")]
    BadCount(&'static str, u64),
    /// The node's counts contradict each other.
    #[error(
        "{compute_units} CUs and {arrays} shader arrays do not make {xccs} XCCs of whole engines with \
         {arrays_per_engine} arrays each"
    )]
    BadShape {
        /// The number of compute units.
        compute_units: u32,
        /// The number of shader arrays.
        arrays: u32,
        /// The number of compute dies.
        xccs: u32,
        /// The arrays in an engine.
        arrays_per_engine: u32,
    },
    /// This version number is not that of any target.
    #[error("its gfx_target_version {0} names no target")]
    BadTargetVersion(u64),
    /// Nothing says which chip it is.
    #[error("its properties have neither gfx_target_version nor device_id")]
    NoTarget,
    /// Only this PCI device number says which chip it is, and no family lists it.
    #[error(
        "the kernel does not name its target (Linux 5.15 does), and no family knows PCI device {0:#06x}"
    )]
    UnknownDevice(u16),
}

/// Packets cannot be built for an agent.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    /// No family at hand serves its target.
    #[error(transparent)]
    Family(#[from] MissingFamily),
    /// The node's shape is impossible for its target.
    #[error(transparent)]
    Topology(#[from] BuildError),
}

impl Diagnostic for Unsupported {
    fn code(&self) -> &'static str {
        match self {
            Self::Family(missing) => missing.code(),
            Self::Topology(_) => "bad_topology",
        }
    }
}

/// A CPU or GPU, as the kernel driver lists it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// The node's number in sysfs. The HSA runtime may number it otherwise.
    pub number: u32,
    /// The key that the HSA runtime and the driver's calls know it by; 0 for a CPU.
    pub gpu_id: u32,
    /// The driver's name for it, which is often empty or just `ip discovery`.
    pub name: String,
    /// The node's `properties` file: `simd_count`, `fw_version` and so on.
    pub properties: BTreeMap<String, u64>,
}

impl Node {
    /// One of its properties.
    pub fn property(&self, name: &str) -> Option<u64> {
        self.properties.get(name).copied()
    }
}

/// One GPU, or one partition of a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// The GPU's node in sysfs.
    pub node: Node,
    /// The GPU's target. `HSA_OVERRIDE_GFX_VERSION` does not change this.
    pub gfx: Gfx,
    /// The number of compute dies.
    pub xccs: u32,
    /// The number of shader engines, over all compute dies.
    pub shader_engines: u32,
    /// The shader arrays in an engine.
    pub arrays_per_engine: u32,
    /// The number of working compute units, over all compute dies.
    pub compute_units: u32,
    /// The working compute units of the first compute die, in the driver's layout, if the render node said.
    pub cu_bitmap: Option<[[u32; 4]; 4]>,
    /// The rate of its timestamp clock, if the render node said.
    pub timestamp_hz: Option<u64>,
    /// The bases of the graphics core's register segments, if sysfs has them.
    pub gc_bases: Option<Vec<u32>>,
    /// The bases of the address translation hub's register segments, if sysfs has them.
    pub athub_bases: Option<Vec<u32>>,
    /// Whether some of its memory is out of the CPU's reach, as with a small BAR.
    pub hides_memory: bool,
    /// Warnings about facts that could not be read, and were assumed.
    pub notes: Vec<Warning>,
}

impl Agent {
    /// A usual product of the target `gfx`, for planning and simulation. It needs no GPU.
    pub fn typical(families: &Families, gfx: Gfx) -> Result<Self, MissingFamily> {
        let product = families.product(gfx)?;
        let arrays = u64::from(product.shader_engines) * u64::from(product.arrays_per_engine);
        let properties = [
            (
                "gfx_target_version",
                u64::from(gfx.major) * 10000 + u64::from(gfx.minor) * 100 + u64::from(gfx.step),
            ),
            ("vendor_id", 0x1002),
            ("num_xcc", product.xccs.into()),
            ("array_count", arrays),
            ("simd_arrays_per_engine", product.arrays_per_engine.into()),
            ("cu_per_simd_array", product.cu_slots_per_array.into()),
            (
                "simd_count",
                u64::from(product.compute_units) * u64::from(product.simds_per_cu),
            ),
            ("simd_per_cu", product.simds_per_cu.into()),
            ("max_waves_per_simd", product.waves_per_simd.into()),
            ("wave_front_size", product.wave_size.into()),
            ("lds_size_in_kb", product.lds_kib.into()),
            ("max_engine_clk_fcompute", product.clock_mhz.into()),
        ];
        let properties = properties
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Ok(Self {
            xccs: product.xccs.into(),
            shader_engines: product.shader_engines.into(),
            arrays_per_engine: product.arrays_per_engine.into(),
            compute_units: product.compute_units.into(),
            ..Self::shapeless(
                Node {
                    number: 1,
                    gpu_id: 1,
                    name: SIMULATED.into(),
                    properties,
                },
                gfx,
            )
        })
    }

    fn shapeless(node: Node, gfx: Gfx) -> Self {
        Self {
            node,
            gfx,
            xccs: 0,
            shader_engines: 0,
            arrays_per_engine: 0,
            compute_units: 0,
            cu_bitmap: None,
            timestamp_hz: None,
            gc_bases: None,
            athub_bases: None,
            hides_memory: false,
            notes: Vec::new(),
        }
    }

    /// Works out a GPU's shape from its properties, or says which of them make no sense.
    pub fn from_node(node: Node, gfx: Gfx) -> Result<Self, NodeError> {
        let count = |name: &'static str| match node.property(name) {
            Some(count @ 1..=MAX_COUNT) => Ok(count as u32),
            Some(count) => Err(NodeError::BadCount(name, count)),
            None => Err(NodeError::MissingProperty(name)),
        };
        // Kernels from before MI300 do not list this property.
        let xccs = if node.property("num_xcc").unwrap_or(0) == 0 {
            1
        } else {
            count("num_xcc")?
        };
        let arrays = count("array_count")?;
        let arrays_per_engine = count("simd_arrays_per_engine")?;
        let compute_units = count("simd_count")? / count("simd_per_cu")?;
        if compute_units == 0
            || !u64::from(arrays).is_multiple_of(u64::from(arrays_per_engine) * u64::from(xccs))
        {
            return Err(NodeError::BadShape {
                compute_units,
                arrays,
                xccs,
                arrays_per_engine,
            });
        }
        let shader_engines = arrays / arrays_per_engine;
        Ok(Self {
            xccs,
            shader_engines,
            arrays_per_engine,
            compute_units,
            ..Self::shapeless(node, gfx)
        })
    }

    /// The GPU's shape, as the packet builders take it.
    pub fn topology(&self) -> Topology {
        let mut topology = Topology::new(
            self.gfx,
            self.xccs,
            self.shader_engines,
            self.arrays_per_engine,
            self.compute_units,
        );
        topology.cu_bitmap = self.cu_bitmap.unwrap_or_default();
        topology.timestamp_hz = self
            .timestamp_hz
            .and_then(|hz| hz.try_into().ok())
            .unwrap_or(topology.timestamp_hz);
        let bases = &mut topology.ip_bases;
        for (segments, found) in [
            (&mut bases.gc, &self.gc_bases),
            (&mut bases.athub, &self.athub_bases),
        ] {
            for (segment, base) in segments.iter_mut().zip(found.iter().flatten()) {
                *segment = *base;
            }
        }
        topology
    }

    /// The GPU's topology with its family's tables. Every packet builder starts from this.
    pub fn gpu(&self, families: &Families) -> Result<Gpu<'static>, Unsupported> {
        let chip = families.chip(self.gfx)?;
        let mut topology = self.topology();
        // The driver gives every partition the bitmap of the GPU's first compute die, which only partition 0 has.
        let partition = self.node.property("location_id").unwrap_or(0) & 7;
        if chip.max_xccs > 1 && partition > 0 {
            topology.cu_bitmap = Default::default();
        }
        Ok(Gpu::new(chip, &topology)?)
    }

    /// The GPU's peak rates, if its family has any.
    pub fn peaks(&self, families: &Families) -> Option<Peaks> {
        let property = |name| u32::try_from(self.node.property(name)?).ok();
        let observed = Observed {
            compute_units: Some(self.compute_units),
            clock_mhz: property("max_engine_clk_fcompute"),
            pci_device: property("device_id"),
        };
        families.peaks(self.gfx, observed)
    }

    /// Whether it is a [typical](Self::typical) GPU rather than a real one.
    pub fn is_simulated(&self) -> bool {
        self.node.name == SIMULATED
    }

    /// The GPU's PCI address, such as `0000:c1:00.0`. A partition has its index in place of the function.
    pub fn pci_address(&self) -> Option<String> {
        let domain = self.node.property("domain").unwrap_or(0);
        let location = self.node.property("location_id")?;
        Some(format!(
            "{domain:04x}:{:02x}:{:02x}.{}",
            (location >> 8) & 0xff,
            (location >> 3) & 0x1f,
            location & 7
        ))
    }

    /// The GPU's render node, such as `/dev/dri/renderD128`.
    pub fn render_node(&self) -> Option<PathBuf> {
        self.render_minor()
            .map(|minor| format!("/dev/dri/renderD{minor}").into())
    }

    fn render_minor(&self) -> Option<u64> {
        self.node
            .property("drm_render_minor")
            .filter(|&minor| minor != 0)
    }
}

/// The target that a `gfx_target_version` such as 90010 stands for.
pub fn gfx_of_version(version: u64) -> Option<Gfx> {
    let major = version / 10000;
    let minor = version / 100 % 100;
    let step = version % 100;
    ((1..100).contains(&major) && minor < 16 && step < 16)
        .then(|| Gfx::new(major as u8, minor as u8, step as u8))
}

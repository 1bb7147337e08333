//! What kernel descriptors and the metadata note say about kernels.

use super::Function;
use super::elf::{Elf, Symbol};
use super::message_pack::Value;

/// Firmware that preloads a kernel's arguments skips this much code, which would load them.
const PRELOAD_HEADER_BYTES: u64 = 256;

/// What a kernel needs of the GPU. A field is `None` where the code object does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelResources {
    /// Vector registers a lane. Where they share one file (MI200 and later), the accumulation registers are included.
    pub vgprs: Option<u32>,
    /// Accumulation registers a lane.
    pub agprs: Option<u32>,
    /// Vector registers in the descriptor's units, whose size depends on the GPU. It needs no metadata.
    pub vgpr_blocks: Option<u32>,
    /// Scalar registers a wave.
    pub sgprs: Option<u32>,
    /// Bytes of LDS a workgroup, without those that a dispatch adds.
    pub lds_bytes: Option<u32>,
    /// Bytes of scratch memory a lane.
    pub scratch_bytes: Option<u32>,
    /// Lanes a wave.
    pub wave_size: Option<u32>,
    /// The most work-items that a workgroup may have.
    pub max_workgroup_size: Option<u32>,
}

/// The 64 bytes from which the command processor starts a kernel.
#[derive(Clone, Copy)]
struct Descriptor<'a>(&'a [u8; 64]);

impl<'a> Descriptor<'a> {
    const LDS_BYTES: usize = 0;
    const SCRATCH_BYTES: usize = 4;
    const ENTRY_OFFSET: usize = 16;
    const RSRC1: usize = 48;
    /// The code properties, and in the upper half the preload length.
    const PROPERTIES: usize = 56;

    /// Every descriptor, with the name of its kernel.
    fn all(elf: &'a Elf) -> impl Iterator<Item = (&'a [u8], Symbol<'a>, Self)> {
        elf.symbols().filter(Symbol::is_data).filter_map(|symbol| {
            let descriptor = Self(elf.data_at(symbol.section, symbol.address)?.first_chunk()?);
            Some((
                elf.string(symbol.name).strip_suffix(b".kd")?,
                symbol,
                descriptor,
            ))
        })
    }

    fn of(elf: &'a Elf, function: &Function) -> Option<Self> {
        if elf.symbols().next().is_none() {
            // tinygrad's minimal files have one kernel, and its descriptor is all their data.
            return elf.section_named(".rodata")?.try_into().ok().map(Self);
        }
        Self::all(elf)
            .find(|(name, ..)| *name == function.name.as_bytes())
            .map(|(.., descriptor)| descriptor)
    }

    fn word(self, offset: usize) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|byte| self.0[offset + byte]))
    }

    fn entry_offset(self) -> u64 {
        u64::from(self.word(Self::ENTRY_OFFSET + 4)) << 32
            | u64::from(self.word(Self::ENTRY_OFFSET))
    }

    fn preloads_arguments(self) -> bool {
        self.word(Self::PROPERTIES) >> 16 & 0x7f != 0
    }

    fn resources(self) -> KernelResources {
        const WAVE32: u32 = 1 << 10;
        KernelResources {
            vgpr_blocks: Some((self.word(Self::RSRC1) & 0x3f) + 1),
            lds_bytes: Some(self.word(Self::LDS_BYTES)),
            scratch_bytes: Some(self.word(Self::SCRATCH_BYTES)),
            wave_size: Some(if self.word(Self::PROPERTIES) & WAVE32 == 0 {
                64
            } else {
                32
            }),
            ..KernelResources::default()
        }
    }
}

pub(super) fn target_name(elf: &Elf) -> Option<&str> {
    let target = elf
        .metadata()
        .find_map(|document| Value(document).get("amdhsa.target")?.text())?;
    // The name follows a triple with an empty environment: `amdgcn-amd-amdhsa--gfx942`.
    Some(target.find("gfx").map_or(target, |start| &target[start..]))
}

pub(super) fn pipeline_hash(elf: &Elf) -> Option<[u64; 2]> {
    let pipeline = elf
        .metadata()
        .find_map(|document| Value(document).get("amdpal.pipelines")?.children().next())?;
    let mut halves = pipeline.get(".internal_pipeline_hash")?.children();
    Some([halves.next()?.number()?, halves.next()?.number()?])
}

/// The entry points that descriptors give. In an unlinked file they give none.
pub(super) fn entry_points(elf: &Elf) -> Vec<u64> {
    let mut entries = Vec::new();
    if elf.is_relocatable() {
        return entries;
    }
    for (_, symbol, descriptor) in Descriptor::all(elf) {
        let entry = symbol.address.wrapping_add(descriptor.entry_offset());
        entries.push(entry);
        if descriptor.preloads_arguments() {
            entries.push(entry.wrapping_add(PRELOAD_HEADER_BYTES));
        }
    }
    entries.sort_unstable();
    entries.dedup();
    entries
}

pub(super) fn resources(elf: &Elf, function: &Function) -> Option<KernelResources> {
    let described = Descriptor::of(elf, function).map(Descriptor::resources);
    let Some(kernel) = elf
        .metadata()
        .find_map(|document| metadata_of(Value(document), &function.name))
    else {
        return described;
    };
    let described = described.unwrap_or_default();
    let number = |key| kernel.get(key).and_then(Value::number);
    Some(KernelResources {
        vgprs: number(".vgpr_count"),
        agprs: number(".agpr_count"),
        vgpr_blocks: described.vgpr_blocks,
        sgprs: number(".sgpr_count"),
        lds_bytes: described.lds_bytes.or_else(|| number(".lds_size")),
        scratch_bytes: described
            .scratch_bytes
            .or_else(|| number(".scratch_memory_size")),
        wave_size: number(".wavefront_size").or(described.wave_size),
        max_workgroup_size: number(".max_flat_workgroup_size"),
    })
}

/// The map that describes an HSA kernel, or a hardware stage of a graphics driver's pipeline.
fn metadata_of<'a>(document: Value<'a>, name: &str) -> Option<Value<'a>> {
    let list = |value: Value<'a>, key| value.get(key).into_iter().flat_map(Value::children);
    let text = |value: &Value<'a>, key| value.get(key).and_then(Value::text);
    let is_kernel = |kernel: &Value<'a>| {
        text(kernel, ".symbol").and_then(|it| it.strip_suffix(".kd")) == Some(name)
    };
    list(document, "amdhsa.kernels")
        .find(is_kernel)
        .or_else(|| {
            let mut stages = list(document, "amdpal.pipelines")
                .flat_map(|pipeline| list(pipeline, ".hardware_stages"));
            stages.find(|stage| text(stage, ".entry_point") == Some(name))
        })
}

//! wavetap's own kernels as code objects that the HSA runtime and HIP can load. No compiler is needed.

mod elf;
mod metadata;

use crate::MissingFamily;
use wavetap_core::isa::{Launch, SampleKernels};
use wavetap_core::{Family, Gfx, Target};

/// A code object with one kernel, which takes one argument: the address of a buffer.
///
/// ```
/// use wavetap_host::{Families, kernel::Kernel};
///
/// let gfx = "gfx942".parse()?;
/// let kernel = Kernel::sample(Families::linked().get(gfx)?.as_ref(), gfx)?;
/// assert!(kernel.elf().starts_with(b"\x7fELF"));
/// assert_eq!(kernel.descriptor_symbol(), "wavetap_sample_gemm.kd");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    name: String,
    launch: Launch,
    lds_bytes: u32,
    code_bytes: usize,
    image: elf::Image,
}

/// The parts of a code object.
struct Parts<'a> {
    name: &'a str,
    target: Target,
    launch: Launch,
    lds_bytes: u32,
    words: &'a [u32],
}

impl Kernel {
    /// The least size of the buffer. Its contents do not matter.
    pub const BUFFER_BYTES: u32 = SampleKernels::BUFFER_BYTES;
    /// The size of the arguments.
    pub const ARGUMENT_BYTES: u32 = 8;
    /// The work-items of a workgroup. There may be any number of workgroups, and all compute the same.
    pub const WORKGROUP_SIZE: u32 = SampleKernels::WORKGROUP_SIZE;
    /// The trips of the [`sample`](Self::sample)'s only loop.
    pub const SAMPLE_TRIPS: u32 = SampleKernels::TRIPS;

    /// `wavetap_sample_gemm`: a loop with global loads, the LDS, barriers and, where the GPU has one, the matrix unit.
    pub fn sample(family: &dyn Family, gfx: Gfx) -> Result<Self, MissingFamily> {
        let (_, samples) = look_up(family, gfx)?;
        Self::new(family, gfx, "wavetap_sample_gemm", samples.gemm.words())
    }

    /// `wavetap_minimal`, which stores the numbers 0 to 63 in the buffer's first words.
    pub fn minimal(family: &dyn Family, gfx: Gfx) -> Result<Self, MissingFamily> {
        let (target, samples) = look_up(family, gfx)?;
        let words = samples.minimal.words();
        Ok(Self::build(&Parts {
            name: "wavetap_minimal",
            target,
            launch: samples.launch,
            lds_bytes: 0,
            words,
        }))
    }

    /// Any instructions under any name, for tests. They get the registers and LDS of the [`sample`](Self::sample).
    pub fn new(
        family: &dyn Family,
        gfx: Gfx,
        name: &str,
        words: &[u32],
    ) -> Result<Self, MissingFamily> {
        let (target, SampleKernels { launch, .. }) = look_up(family, gfx)?;
        // A zero byte would end the symbol.
        let name = &name.replace('\0', "\\0");
        Ok(Self::build(&Parts {
            name,
            target,
            launch,
            lds_bytes: SampleKernels::LDS_BYTES,
            words,
        }))
    }

    fn build(parts: &Parts<'_>) -> Self {
        let Parts {
            name,
            launch,
            lds_bytes,
            words,
            ..
        } = *parts;
        Self {
            name: name.to_owned(),
            launch,
            lds_bytes,
            code_bytes: size_of_val(words),
            image: elf::write(parts),
        }
    }

    /// The code object.
    pub fn elf(&self) -> &[u8] {
        &self.image.bytes
    }

    /// The symbol of its code, by which `hipModuleGetFunction` finds it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The symbol of its descriptor, by which the HSA runtime finds it.
    pub fn descriptor_symbol(&self) -> String {
        descriptor_symbol(&self.name)
    }

    /// The ELF address of its descriptor, which is also the offset in [`elf`](Self::elf).
    pub fn descriptor_address(&self) -> u64 {
        self.image.descriptor as u64
    }

    /// The ELF address of its first instruction, which is also the offset in [`elf`](Self::elf).
    pub fn entry(&self) -> u64 {
        self.image.entry as u64
    }

    /// The kernel's instructions.
    pub fn code(&self) -> &[u8] {
        &self.image.bytes[self.image.entry..][..self.code_bytes]
    }

    /// Lanes a wave.
    pub fn wave_size(&self) -> u32 {
        self.launch.wave_size
    }

    /// The bytes of LDS that a dispatch must ask for.
    pub fn lds_bytes(&self) -> u32 {
        self.lds_bytes
    }
}

fn look_up(family: &dyn Family, gfx: Gfx) -> Result<(Target, SampleKernels), MissingFamily> {
    let target = family
        .targets()
        .iter()
        .find(|target| target.gfx == gfx)
        .copied();
    target
        .zip(family.sample_kernels(gfx))
        .ok_or(MissingFamily { gfx, family: None })
}

fn descriptor_symbol(name: &str) -> String {
    format!("{name}.kd")
}

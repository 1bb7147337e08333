//! What a GPU offers to kernels, and wavetap's own kernels for it.
//!
//! # Occupancy limits
//!
//! | Target | Waves a SIMD | SIMDs a CU | Vector registers a SIMD (granule) | LDS a CU |
//! |---|--:|--:|--:|--:|
//! | gfx900 to gfx908 | 10 | 4 | 256 (4) | 64 KiB |
//! | gfx90a, gfx942 | 8 | 4 | 512 (8) | 64 KiB |
//! | gfx950 | 8 | 4 | 512 (8) | 160 KiB |
//! | gfx1100, gfx1101, gfx1151, gfx1200, gfx1201 | 16 | 2 | 1536 (24) | 64 KiB |
//! | Other gfx10.3, gfx11 and gfx11.5 | 16 | 2 | 1024 (16) | 64 KiB |
//! | gfx1250 | 16 | 4 | 1024 (16) | 320 KiB |
//!
//! From gfx10.3 on, registers are those of 32-lane waves. A gfx1250 compute unit is a whole workgroup processor.
//!
//! # Sample kernels
//!
//! `demo` and `selftest` need no compiler: wavetap writes version 5 code objects of two kernels for any supported
//! target. `wavetap_minimal` stores the numbers 0 to 63. `wavetap_sample_gemm` runs eight trips of global loads, an
//! exchange through the LDS between two barriers, and an MFMA, WMMA or FMA. Both stay inside a 4,352-byte buffer
//! whatever the grid. Their words and descriptors follow what LLVM 22 generates, with its waits and hazard rules. They
//! have not run on a GPU.

use crate::Gfx;
use bytemuck::{Pod, Zeroable};

/// The service of a family that knows what its GPUs can run.
pub trait KernelTables {
    /// What limits the number of resident waves, or `None` for a target of another family.
    fn occupancy_limits(&self, gfx: Gfx) -> Option<OccupancyLimits>;

    /// wavetap's own kernels, or `None` for a target of another family.
    fn sample_kernels(&self, gfx: Gfx) -> Option<SampleKernels>;
}

/// The resources of a compute unit that resident waves share.
///
/// Register counts are for waves of `wave_size` lanes. A wave of twice that size takes two for each of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct OccupancyLimits {
    /// The native number of lanes a wave.
    pub wave_size: u32,
    /// The most waves on a SIMD.
    pub wave_slots: u32,
    /// SIMDs a compute unit. An RDNA workgroup processor is two compute units.
    pub simds: u32,
    /// Vector registers a SIMD.
    pub vgprs: u32,
    /// A wave's vector registers are rounded up to a multiple of this.
    pub vgpr_granule: u32,
    /// The unit in which a kernel descriptor counts vector registers.
    pub vgpr_block: u32,
    /// Scalar registers a SIMD, or 0 where each wave slot has its own.
    pub sgprs: u32,
    /// A wave's scalar registers are rounded up to a multiple of this.
    pub sgpr_granule: u32,
    /// Bytes of LDS a compute unit.
    pub lds_bytes: u32,
    /// A workgroup's LDS is rounded up to a multiple of this.
    pub lds_granule: u32,
}

impl OccupancyLimits {
    /// How many waves of `wave_size` lanes and `vgprs` vector registers each fit on a SIMD.
    pub fn waves_by_vgprs(&self, vgprs: u32, wave_size: u32) -> u32 {
        let native = vgprs
            .max(1)
            .saturating_mul(if wave_size > self.wave_size { 2 } else { 1 });
        let allocated = native.checked_next_multiple_of(self.vgpr_granule);
        allocated.map_or(0, |allocated| self.wave_slots.min(self.vgprs / allocated))
    }
}

/// How to start a target's sample kernels: the words of their descriptor, and what their code object must say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Launch {
    /// `COMPUTE_PGM_RSRC1`, 2 and 3. The only user registers in use are `s[0:1]`, the address of the arguments.
    pub rsrc: [u32; 3],
    /// Lanes a wave.
    pub wave_size: u32,
    /// Vector registers, with the accumulation registers where they share a file.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// The ELF flags that mark the code as fit for either setting of each feature that the target has.
    pub elf_features: u32,
    /// The instruction that fills the room which the instruction prefetcher reads past the end.
    pub padding: u32,
}

impl Launch {
    /// For [`elf_features`](Self::elf_features): page faults may or may not be retried.
    pub const ANY_XNACK: u32 = 0x100;
    /// For [`elf_features`](Self::elf_features): SRAM error correction may be on or off.
    pub const ANY_SRAMECC: u32 = 0x400;
}

/// The words of a small kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Program {
    words: [u32; 64],
    count: u32,
}

impl Program {
    const fn new(code: &[u32]) -> Self {
        let mut words = [0; 64];
        words.split_at_mut(code.len()).0.copy_from_slice(code);
        Self {
            words,
            count: code.len() as u32,
        }
    }

    /// Its instructions, ending with `s_endpgm`.
    pub fn words(&self) -> &[u32] {
        self.words.get(..self.count as usize).unwrap_or_default()
    }
}

/// wavetap's own kernels for one target.
///
/// Each takes one argument, the address of [`BUFFER_BYTES`](Self::BUFFER_BYTES) bytes, and stays within them whatever
/// the grid and the buffer's contents, because it addresses by the low six bits of the work-item's number alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SampleKernels {
    /// How both are started.
    pub launch: Launch,
    /// Stores the numbers 0 to 63 in the buffer's first words.
    pub minimal: Program,
    /// The main loop of a matrix product. Each trip loads 256 bytes of A and of B, passes A through the LDS to the
    /// other half of the workgroup, and accumulates their product, on the matrix unit if there is one. Then each lane
    /// stores a sum in the last 256 bytes.
    pub gemm: Program,
}

impl SampleKernels {
    /// The trips of [`gemm`](Self::gemm)'s loop.
    pub const TRIPS: u32 = 8;
    /// The bytes of LDS that [`gemm`](Self::gemm) uses.
    pub const LDS_BYTES: u32 = 256;
    /// The work-items of a workgroup.
    pub const WORKGROUP_SIZE: u32 = 64;
    /// The size of the buffer.
    pub const BUFFER_BYTES: u32 = Self::TRIPS * 512 + 256;

    /// A row of a family's table.
    ///
    /// # Panics
    ///
    /// If a kernel has more than 64 words.
    pub const fn new(launch: Launch, minimal: &[u32], gemm: &[u32]) -> Self {
        Self {
            launch,
            minimal: Program::new(minimal),
            gemm: Program::new(gemm),
        }
    }
}

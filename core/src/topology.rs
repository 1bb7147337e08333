//! The shape of one device: its dies, engines, arrays and compute units.

use crate::chip::{Attributes, Block, Chip, Control, Features, IpBases, Register, RegisterName};
use crate::{BuildError, Gfx, RegisterAddress};
use bytemuck::{Pod, Zeroable};

/// A compute die.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Xcc(pub u8);

/// A shader engine, numbered across the whole device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderEngine(pub u8);

/// A device as the kernel driver describes it. [`Gpu::new`] checks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Topology {
    /// Its target name.
    pub gfx: Gfx,
    reserved: u8,
    /// Its compute dies.
    pub xccs: u32,
    /// Compute dies on each I/O die; 0 takes the chip's usual number.
    pub xccs_per_io_die: u32,
    /// Its shader engines, over all XCCs.
    pub shader_engines: u32,
    /// Shader arrays in each engine.
    pub arrays_per_engine: u32,
    /// Its working compute units, over all XCCs.
    pub compute_units: u32,
    /// The working compute units of each array, at `[engine % 4][array + engine / 4 * arrays_per_engine]`. It
    /// describes the first XCC. If it adds up to an XCC's compute units, a zero entry is an array that is fused off;
    /// otherwise such an entry means "not known".
    pub cu_bitmap: [[u32; 4]; 4],
    /// Where its register segments lie.
    pub ip_bases: IpBases,
    /// The rate of the clock that timestamps are read from.
    pub timestamp_hz: u32,
}

impl Topology {
    /// A device with no bitmap, the chip's usual register bases and a 100 MHz timestamp clock.
    pub const fn new(
        gfx: Gfx,
        xccs: u32,
        shader_engines: u32,
        arrays_per_engine: u32,
        compute_units: u32,
    ) -> Self {
        Self {
            gfx,
            reserved: 0,
            xccs,
            xccs_per_io_die: 0,
            shader_engines,
            arrays_per_engine,
            compute_units,
            cu_bitmap: [[0; 4]; 4],
            ip_bases: IpBases {
                gc: [0; 5],
                athub: [0; 5],
                aigc: [0; 5],
            },
            timestamp_hz: 100_000_000,
        }
    }
}

/// A chip's tables with a topology that is possible for it: what every builder starts from.
#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    chip: &'a Chip,
    topology: Topology,
    /// By segment number.
    bases: [u32; 16],
    engines_per_xcc: u32,
    /// The WGPs of an array about which nothing more is known.
    usual_wgps: u32,
    wgps_per_array: u32,
    /// The bitmap accounts for every compute unit of the first XCC.
    bitmap_is_whole: bool,
}

/// The width of `PRED_EXEC`'s mask.
const MAX_XCCS: u32 = 8;
/// The width of a trace's engine mask.
const MAX_ENGINES: u32 = 64;
/// The narrowest engine and array fields of `GRBM_GFX_INDEX`.
const MAX_ENGINES_PER_XCC: u32 = 16;
const MAX_ARRAYS: u32 = 4;
/// The width of a bitmap entry.
const MAX_CUS_PER_ARRAY: u32 = 32;
/// The bits above this in a register address name the die.
const MAX_BASE: u32 = (1 << 29) - 1;

impl<'a> Gpu<'a> {
    /// Checks that `topology` is possible for `chip`.
    pub fn new(chip: &'a Chip, topology: &Topology) -> Result<Self, BuildError> {
        let &Topology {
            gfx,
            xccs,
            shader_engines,
            arrays_per_engine,
            compute_units,
            ..
        } = topology;
        let check = |what, value: u32, min, max| {
            if (min..=max).contains(&value) {
                Ok(())
            } else {
                Err(BuildError::Topology {
                    gfx,
                    what,
                    value,
                    min,
                    max,
                })
            }
        };
        check(
            "the number of XCCs",
            xccs,
            1,
            MAX_XCCS.min(chip.max_xccs.into()),
        )?;
        check(
            "the number of XCCs on an I/O die",
            topology.xccs_per_io_die.max(1),
            1,
            MAX_XCCS,
        )?;
        check(
            "the number of shader engines",
            shader_engines,
            xccs,
            MAX_ENGINES.min(xccs * MAX_ENGINES_PER_XCC),
        )?;
        if !shader_engines.is_multiple_of(xccs) {
            return Err(BuildError::UnevenEngines {
                shader_engines,
                xccs,
            });
        }
        check(
            "the number of shader arrays in an engine",
            arrays_per_engine,
            1,
            MAX_ARRAYS,
        )?;
        let arrays = shader_engines * arrays_per_engine;
        check(
            "the number of compute units",
            compute_units,
            shader_engines.max(2),
            arrays * MAX_CUS_PER_ARRAY,
        )?;
        let bases = resolve_bases(chip, &topology.ip_bases);
        check(
            "a register base",
            bases.into_iter().fold(0, u32::max),
            0,
            MAX_BASE,
        )?;

        let engines_per_xcc = shader_engines / xccs;
        let usual_wgps = match chip.wgps_per_array {
            [0, _] => {
                ((compute_units / 2).div_ceil(engines_per_xcc * arrays_per_engine) / xccs).max(1)
            }
            [even, odd] => u32::from(even.max(odd)).min(MAX_CUS_PER_ARRAY / 2),
        };
        let mut gpu = Self {
            chip,
            topology: *topology,
            bases,
            engines_per_xcc,
            usual_wgps,
            wgps_per_array: usual_wgps,
            bitmap_is_whole: false,
        };
        let mapped: u32 = gpu.bitmap_entries().map(u32::count_ones).sum();
        gpu.bitmap_is_whole = mapped * xccs == compute_units;
        if topology.xccs_per_io_die == 0 {
            gpu.topology.xccs_per_io_die = chip.xccs_per_io_die.max(1);
        }
        gpu.wgps_per_array = usual_wgps.max(gpu.highest_mapped_wgp());
        Ok(gpu)
    }

    /// Its tables.
    pub fn chip(&self) -> &'a Chip {
        self.chip
    }

    /// Its topology, with `xccs_per_io_die` filled in.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// Its compute dies.
    pub fn xccs(&self) -> impl Iterator<Item = Xcc> + Clone + use<> {
        (0..self.topology.xccs as u8).map(Xcc)
    }

    /// The first XCC of each I/O die, through which that die is reached.
    pub(crate) fn io_die_leaders(&self) -> impl Iterator<Item = Xcc> + Clone + use<> {
        self.xccs().step_by(self.topology.xccs_per_io_die as usize)
    }

    /// Shader engines in each XCC.
    pub fn engines_per_xcc(&self) -> u32 {
        self.engines_per_xcc
    }

    /// WGP positions in each shader array, fused-off ones included.
    pub fn wgps_per_array(&self) -> u32 {
        self.wgps_per_array
    }

    /// Whether a WGP works. `engine` counts within its XCC.
    pub fn has_wgp(&self, engine: u32, array: u32, wgp: u32) -> bool {
        match (self.cu_mask(engine, array), self.chip.wgps_per_array) {
            _ if wgp >= self.wgps_per_array => false,
            (0, _) if self.bitmap_is_whole && self.topology.xccs == 1 => false,
            (0, [0, _]) => wgp < self.usual_wgps,
            (0, fixed) => wgp < fixed[array as usize % 2].into(),
            (mask, _) => {
                mask.unbounded_shr(self.cus_per_wgp() * wgp)
                    .trailing_zeros()
                    < self.cus_per_wgp()
            }
        }
    }

    /// A bit for each compute unit, or on RDNA each WGP, that `engine` can trace: the working ones of its first array.
    /// `None` if the bitmap does not say.
    pub fn traceable_units(&self, engine: ShaderEngine) -> Option<u32> {
        let engine = u32::from(engine.0);
        if !self.bitmap_is_whole || engine >= self.engines_per_xcc {
            return None;
        }
        let cus = self.bitmap_entry(engine, 0);
        // The trace unit that has a mode register selects a compute unit, and the later one a WGP.
        if self.control(Control::SQ_THREAD_TRACE_MODE).is_some() || self.cus_per_wgp() == 1 {
            return Some(cus);
        }
        let wgps = (0..MAX_CUS_PER_ARRAY / 2).filter(|wgp| cus >> (2 * wgp) & 0b11 != 0);
        Some(wgps.fold(0, |mask, wgp| mask | 1 << wgp))
    }

    /// The instances of `block` that are worth counting on this device.
    pub fn instances(&self, block: &Block) -> u32 {
        if !block.has(Attributes::PER_CU) {
            return block.instance_count();
        }
        let arrays = self.topology.shader_engines * self.topology.arrays_per_engine;
        // A working compute unit may be numbered past one that is fused off, or by the bitmap past several.
        let usual = self.topology.compute_units.div_ceil(arrays) + 1;
        block
            .instance_count()
            .min(usual.max(self.mapped_cu_places()))
    }

    /// Where `register` is on this device.
    pub fn address(&self, register: Register) -> RegisterAddress {
        RegisterAddress(self.bases[register.segment()] + register.offset())
    }

    /// Where a control register is, if the chip has it.
    pub fn control(&self, control: Control) -> Option<RegisterAddress> {
        self.chip
            .controls
            .get(control)
            .map(|register| self.address(register))
    }

    /// The name of the register at `address`, if the tables have one there. A chiplet has an address space of its own.
    pub fn register_name(
        &self,
        address: RegisterAddress,
        on_chiplet: bool,
    ) -> Option<RegisterName<'a>> {
        let is_there = |register: Register| {
            register.is_on_chiplet() == on_chiplet && self.address(register) == address
        };
        self.chip
            .registers()
            .find(|&(register, _)| is_there(register))
            .map(|(_, name)| name)
    }

    fn cus_per_wgp(&self) -> u32 {
        if self.chip.features.has(Features::CU_IS_WGP) {
            1
        } else {
            2
        }
    }

    /// The bitmap's entry for counters. Their sequences are the same on every XCC, so with several it is not used.
    fn cu_mask(&self, engine: u32, array: u32) -> u32 {
        if self.topology.xccs == 1 {
            self.bitmap_entry(engine, array)
        } else {
            0
        }
    }

    fn bitmap_entry(&self, engine: u32, array: u32) -> u32 {
        let column =
            u64::from(engine / 4) * u64::from(self.topology.arrays_per_engine) + u64::from(array);
        let row = &self.topology.cu_bitmap[engine as usize % 4];
        if column < 4 { row[column as usize] } else { 0 }
    }

    /// The bitmap's entry for each array of the first XCC.
    fn bitmap_entries(&self) -> impl Iterator<Item = u32> {
        let arrays = self.topology.arrays_per_engine;
        (0..self.engines_per_xcc * arrays).map(move |n| self.bitmap_entry(n / arrays, n % arrays))
    }

    /// One more than the highest compute unit in the bitmap.
    fn mapped_cu_places(&self) -> u32 {
        let any = self.bitmap_entries().fold(0, |any, entry| any | entry);
        u32::BITS - any.leading_zeros()
    }

    /// One more than the highest WGP that counters know from the bitmap.
    fn highest_mapped_wgp(&self) -> u32 {
        if self.topology.xccs > 1 {
            return 0;
        }
        self.mapped_cu_places()
            .div_ceil(self.cus_per_wgp())
            .min(MAX_CUS_PER_ARRAY / 2)
    }
}

impl core::fmt::Debug for Gpu<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Gpu")
            .field("tables", &self.chip.gfx)
            .field("topology", &self.topology)
            .finish()
    }
}

fn resolve_bases(chip: &Chip, given: &IpBases) -> [u32; 16] {
    let fixed = chip.features.has(Features::FIXED_BASES);
    let pick = |given: [u32; 5], usual| {
        if fixed || given == [0; 5] {
            usual
        } else {
            given
        }
    };
    let mut bases = [0; 16];
    // No table has a register past an IP's second segment, and Strix Point has later ones beyond `MAX_BASE`.
    bases[1..3].copy_from_slice(&pick(given.gc, chip.bases.gc)[..2]);
    bases[6..8].copy_from_slice(&pick(given.athub, chip.bases.athub)[..2]);
    bases[11..13].copy_from_slice(&pick(given.aigc, chip.bases.aigc)[..2]);
    bases
}

//! The device, its command memory, and the streams in that.

use crate::boundary::{Failure, Text, given, slice_mut};
use std::ops::Range;
use wavetap_core::aql::AqlPacket;
use wavetap_core::chip::{ChipTables, IpBases, Name};
use wavetap_core::topology::{Gpu, Topology};
use wavetap_core::{Gfx, GpuAddress};

const FAMILIES: [&dyn ChipTables; 5] = [
    &wavetap_gfx9::Gfx9,
    &wavetap_mi300::Mi300,
    &wavetap_gfx11::Gfx11,
    &wavetap_gfx12::Gfx12,
    &wavetap_mi400::Mi400,
];

/// `wavetap_gpu`.
#[repr(C)]
pub(crate) struct Device {
    target: Text,
    xccs: u32,
    shader_engines: u32,
    arrays_per_engine: u32,
    compute_units: u32,
    xccs_per_io_die: u32,
    timestamp_hz: u32,
    cu_bitmap: [[u32; 4]; 4],
    bases: [[u32; 5]; 3],
}

pub(crate) fn open(device: Option<&Device>) -> Result<Gpu<'static>, Failure> {
    let device = given(device, "gpu")?;
    let target = device.target.get("gpu->target")?;
    let served = |gfx: Gfx| Some((gfx, FAMILIES.iter().find_map(|family| family.chip(gfx))?));
    let (gfx, chip) = target
        .parse()
        .ok()
        .and_then(served)
        .ok_or(Failure::UnsupportedGpu(Name::new(target)))?;

    let mut topology = Topology::new(
        gfx,
        device.xccs,
        device.shader_engines,
        device.arrays_per_engine,
        device.compute_units,
    );
    let [gc, athub, aigc] = device.bases;
    topology.ip_bases = IpBases { gc, athub, aigc };
    topology.xccs_per_io_die = device.xccs_per_io_die;
    topology.cu_bitmap = device.cu_bitmap;
    if device.timestamp_hz != 0 {
        topology.timestamp_hz = device.timestamp_hz;
    }
    Ok(Gpu::new(chip, &topology)?)
}

/// `wavetap_commands`.
#[repr(C)]
pub(crate) struct CommandMemory {
    dwords: *mut u32,
    capacity: usize,
    address: u64,
}

/// Gives `write` the memory and its address on the GPU.
pub(crate) fn write_commands<T>(
    memory: Option<&CommandMemory>,
    write: impl FnOnce(&mut [u32], GpuAddress) -> Result<T, wavetap_core::BuildError>,
) -> Result<T, Failure> {
    let memory = given(memory, "commands")?;
    // SAFETY: only C makes a `CommandMemory`, and the header asks that it lend that many dwords for the call.
    let dwords = unsafe { slice_mut(memory.dwords, memory.capacity, "commands->dwords") }?;
    Ok(write(dwords, GpuAddress(memory.address))?)
}

/// `wavetap_stream`.
#[derive(Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Stream {
    aql: [u32; 16],
    offset: usize,
    length: usize,
}

impl Stream {
    pub(crate) fn new(packet: AqlPacket, dwords: Range<usize>) -> Self {
        Self {
            aql: *packet.dwords(),
            offset: dwords.start,
            length: dwords.len(),
        }
    }
}

#[cfg(test)]
impl Device {
    /// A small GPU of each family.
    pub(crate) fn of_each_family() -> [Self; 5] {
        [c"gfx90a", c"GFX942", c"gfx1100", c"gfx1201", c"gfx1250"].map(Self::small)
    }

    pub(crate) fn small(target: &'static std::ffi::CStr) -> Self {
        let target = crate::boundary::c::text(target);
        let cu_bitmap = [[0; 4]; 4];
        let bases = [[0; 5]; 3];
        let xccs = 1;
        let shader_engines = 2;
        let arrays_per_engine = 1;
        let compute_units = 16;
        Self {
            target,
            xccs,
            shader_engines,
            arrays_per_engine,
            compute_units,
            xccs_per_io_die: 0,
            timestamp_hz: 0,
            cu_bitmap,
            bases,
        }
    }
}

#[cfg(test)]
impl CommandMemory {
    pub(crate) const ADDRESS: GpuAddress = GpuAddress(0x10_0000);

    pub(crate) fn of(dwords: &mut [u32]) -> Self {
        Self {
            dwords: dwords.as_mut_ptr(),
            capacity: dwords.len(),
            address: Self::ADDRESS.0,
        }
    }
}

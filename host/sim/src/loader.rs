//! Puts a code object into simulated memory. Nothing computes here, so relocations are not applied.

use crate::memory::store;
use crate::program::Descriptor;
use crate::{Heap, Model};
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, elf};
use wavetap_host::device::{DeviceError, LoadedCode, LoadedKernel, Purpose};

const MAX_BYTES: u64 = 1 << 30;

fn bad(problem: impl ToString) -> DeviceError {
    DeviceError::BadCode(problem.to_string())
}

pub(crate) fn load(
    model: &Model,
    heap: &mut Heap,
    code_object: &[u8],
    id: u64,
) -> Result<LoadedCode, DeviceError> {
    let file = ElfFile64::<LittleEndian>::parse(code_object).map_err(bad)?;
    let header = file.elf_header();
    let mut targets = model.family.targets().iter();
    let machine = targets
        .find(|target| target.gfx == model.gfx())
        .map(|target| target.elf_machine);
    if header.e_machine(LittleEndian) != elf::EM_AMDGPU
        || Some(header.e_flags(LittleEndian).0 as u8) != machine
    {
        return Err(bad(format!("it was not built for {}", model.gfx())));
    }
    let bytes = file
        .segments()
        .map(|segment| segment.address().saturating_add(segment.size()))
        .max()
        .unwrap_or(0);
    if !(1..=MAX_BYTES).contains(&bytes) {
        return Err(bad(format!(
            "its segments take {bytes} bytes, and the simulator loads 1 to {MAX_BYTES}"
        )));
    }
    let base = heap
        .allocate(Purpose::Commands, bytes)
        .ok_or(DeviceError::OutOfMemory {
            bytes: bytes as usize,
        })?;
    for segment in file.segments() {
        store(
            heap,
            base.offset(segment.address()),
            segment.data().map_err(bad)?,
        )
        .map_err(bad)?;
    }
    let mut kernels = Vec::new();
    for symbol in file.dynamic_symbols() {
        if let Some(name) = symbol.name().ok().filter(|name| name.ends_with(".kd")) {
            let address = base.offset(symbol.address());
            let descriptor = Descriptor::read(heap, address).map_err(bad)?;
            kernels.push(LoadedKernel::new(
                name,
                address,
                descriptor.lds_bytes,
                descriptor.scratch_bytes,
            ));
        }
    }
    Ok(LoadedCode::new(id, base, bytes, kernels))
}

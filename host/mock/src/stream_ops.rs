//! The kernels behind `hipStreamWaitValue` and `hipStreamWriteValue`. The simulator computes nothing, so their
//! arguments are acted on here.

use crate::memory::Mapped;

pub(crate) const WAIT: &str = "__amd_rocclr_streamOpsWait.kd";
pub(crate) const WRITE: &str = "__amd_rocclr_streamOpsWrite.kd";

/// Whether the waiting kernel with these arguments would end now. One of its two pointers is null.
pub(crate) fn is_met(memory: &Mapped, arguments: u64) -> Result<bool, String> {
    let [narrow, wide, reference, condition, mask] = memory.load::<[u64; 5]>(arguments)?;
    let value: u64 = match narrow {
        0 => memory.load(wide)?,
        _ => memory.load::<u32>(narrow)?.into(),
    };
    match condition {
        0 => Ok(value & mask >= reference),
        1 => Ok(value & mask == reference),
        2 => Ok(value & mask & reference != 0),
        3 => Ok(!(value | reference) & mask != 0),
        other => Err(format!("a stream waits on the unknown condition {other}")),
    }
}

/// Does what the writing kernel with these arguments would.
pub(crate) fn write(memory: &Mapped, arguments: u64) -> Result<(), String> {
    let [narrow, wide, value] = memory.load::<[u64; 3]>(arguments)?;
    let (address, bytes) = if narrow == 0 { (wide, 8) } else { (narrow, 4) };
    let target = memory.pointer(address, bytes)?;
    // SAFETY: the range is mapped.
    unsafe { target.copy_from(value.to_le_bytes().as_ptr(), bytes) };
    Ok(())
}

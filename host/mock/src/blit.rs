//! The runtime's own copy and fill kernels. The simulator computes nothing, so their arguments are acted on here.

use crate::memory::Mapped;

/// Does what a kernel of the runtime's with these arguments and this many work-items would.
pub(crate) fn run(memory: &Mapped, arguments: u64, work_items: u32) -> Result<(), String> {
    let [first, second, third, fourth] = memory.load::<[u64; 4]>(arguments)?;
    // A fill ends with its value and its work-items, where a copy has an address.
    if (fourth >> 32) as u32 == work_items {
        let words = ((third - first) / 4) as usize;
        let target = memory.pointer(first, 4 * words)?.cast::<u32>();
        // SAFETY: the whole range is mapped, and the runtime only fills aligned words.
        unsafe { std::slice::from_raw_parts_mut(target, words) }.fill(fourth as u32);
        return Ok(());
    }
    // A copy lists the source and target of each phase, then their ends. An aligned one has more phases.
    let phases = if first % 4 == second % 4 { 4 } else { 2 };
    let bytes = (memory.load::<u64>(arguments + 16 * phases)? - first) as usize;
    // SAFETY: both ranges are mapped in full.
    unsafe {
        std::ptr::copy(
            memory.pointer(first, bytes)?,
            memory.pointer(second, bytes)?,
            bytes,
        )
    };
    Ok(())
}

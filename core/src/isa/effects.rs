//! What an instruction does to the wait counters. Bits and text both come through here, so they cannot disagree.
//!
//! The wait counters that each kind of instruction raises:
//!
//! | Instruction | gfx9 | gfx10.3, gfx11 | gfx12, gfx1250 |
//! |---|---|---|---|
//! | Scalar memory (out of order), messages | `lgkmcnt` | `lgkmcnt` | `kmcnt` |
//! | LDS | `lgkmcnt` | `lgkmcnt` | `dscnt` |
//! | Vector load, atomic with a result | `vmcnt` | `vmcnt` | `loadcnt`, `samplecnt` or `bvhcnt` |
//! | Vector store, atomic without a result | `vmcnt` | `vscnt` | `storecnt` |
//! | Flat (out of order) | `vmcnt` and `lgkmcnt` | as above, and `lgkmcnt` | as above, and `dscnt` |
//! | Export, parameter load | `expcnt` | `expcnt` | `expcnt` |
//! | Asynchronous and tensor copies | | | `asynccnt`, `tensorcnt` |
//!
//! Waits on `xcnt` are read, but nothing is listed as raising it. The waits built into interpolation instructions are
//! not read. A field that an opcode does not use is taken to be zero, as assemblers leave it: a 255 there would be read
//! as a literal.

use super::generation::Generation;
use super::instruction::{InstructionFlags, starts_with_any};
use super::{Class, Instruction, UnknownOpcode, WaitCounter};

/// The few operands that matter.
#[derive(Clone, Copy, Default)]
pub(super) struct Operands {
    /// The immediate of a wait or a branch.
    pub(super) immediate: Option<u16>,
    /// An atomic returns the old value.
    pub(super) returns: bool,
    /// The element formats of an `f8f6f4` MFMA's two matrices, from `cbsz` and `blgp`.
    pub(super) mfma_formats: [u8; 2],
    /// Those of an `f8f6f4` WMMA, from `matrix_a_fmt` and `matrix_b_fmt`.
    pub(super) wmma_formats: [u8; 2],
}

/// Element formats 0 and 1 have eight bits, 2 and 3 have six, and 4 has four.
const FP6: u8 = 2;
pub(super) const FP4: u8 = 4;

/// The instruction `name` with its effects.
pub(super) fn describe(
    generation: &Generation,
    name: &str,
    class: Class,
    size: u32,
    operands: Operands,
) -> Instruction {
    let mut it = Instruction::new(name, class, size);
    if let Some(unknown) = UnknownOpcode::from_mnemonic(name) {
        assume_usual_effects(&mut it, generation, unknown, operands);
        return it;
    }
    match (class, operands.immediate) {
        (Class::Branch, Some(distance)) => {
            it.distance = distance as i16;
            it.flags |= InstructionFlags::HAS_TARGET;
        }
        (Class::Immed, immediate) if name.starts_with("s_wait") => {
            waits(&mut it, generation, name, immediate)
        }
        (Class::Valu | Class::ScaledMatrix, _) => {
            it.flags
                .set(InstructionFlags::NARROW, is_narrow(name, operands));
        }
        // A prefetch returns nothing, so no counter follows it.
        _ if name.contains("prefetch") => {}
        _ if name.starts_with("s_") => scalar(&mut it, generation, name),
        _ if starts_with_any(name, &["ds_", "lds_"]) => data_share(&mut it, generation, name),
        (Class::Vmem | Class::Flat | Class::Bvh, _) => {
            vector_memory(&mut it, generation, name, operands.returns)
        }
        _ if matches!(name, "exp" | "export") => it.raise(WaitCounter::Export),
        _ => {}
    }
    it
}

/// Gives an unknown opcode the effects of most in its format. A memory access is taken for a load.
fn assume_usual_effects(
    it: &mut Instruction,
    generation: &Generation,
    unknown: UnknownOpcode,
    operands: Operands,
) {
    match unknown.class {
        Class::Immed => {
            it.distance = operands.immediate.unwrap_or(0) as i16;
            it.flags |= InstructionFlags::MAY_BRANCH;
        }
        Class::Smem => scalar(it, generation, ""),
        Class::Lds => data_share(it, generation, ""),
        Class::Vmem | Class::Flat => vector_memory(it, generation, "", false),
        _ => {}
    }
}

/// Whether an `f8f6f4` instruction runs at twice the rate: an MFMA without 8-bit elements, a WMMA with only 4-bit ones.
fn is_narrow(name: &str, operands: Operands) -> bool {
    if !name.ends_with("f8f6f4") {
        false
    } else if name.starts_with("v_mfma") {
        operands.mfma_formats.iter().all(|format| *format >= FP6)
    } else {
        operands.wmma_formats == [FP4; 2]
    }
}

fn waits(it: &mut Instruction, generation: &Generation, name: &str, immediate: Option<u16>) {
    let mut wait = |counter, field: u16| {
        it.wait(generation, counter, field & generation.max_count(counter));
    };
    // gfx12 keeps `s_waitcnt` as another name for `s_wait_idle`, and ignores its operand.
    if name == "s_wait_idle" || name == "s_waitcnt" && generation.waitcnt_fields.is_empty() {
        for &counter in generation.idle_counters {
            wait(counter, 0);
        }
        return;
    }
    let Some(operand) = immediate else {
        return;
    };
    match name {
        "s_waitcnt" => {
            for &(counter, pieces) in generation.waitcnt_fields {
                wait(counter, join_pieces(operand, pieces));
            }
        }
        "s_wait_loadcnt_dscnt" => {
            wait(WaitCounter::Load, operand >> 8);
            wait(WaitCounter::Ds, operand);
        }
        "s_wait_storecnt_dscnt" => {
            wait(WaitCounter::Store, operand >> 8);
            wait(WaitCounter::Ds, operand);
        }
        // The others end in the name of their one counter.
        _ => {
            if let Some(counter) = name.rsplit('_').next().and_then(WaitCounter::named) {
                wait(counter, operand);
            }
        }
    }
}

/// The value of a field of `operand` that lies in `pieces`, the low one first.
fn join_pieces(operand: u16, pieces: &[(u8, u8)]) -> u16 {
    let mut value = 0;
    for &(low_bit, width) in pieces.iter().rev() {
        value = value << width | operand >> low_bit & ((1 << width) - 1);
    }
    value
}

fn scalar(it: &mut Instruction, generation: &Generation, name: &str) {
    const MESSAGES: [&str; 3] = [
        "s_sendmsg",
        "s_get_barrier_state",
        "s_barrier_signal_isfirst",
    ];
    // AMD's decoder classes these two as arithmetic, but they go through the scalar cache.
    if it.class() == Class::Smem || matches!(name, "s_memtime" | "s_gl1_inv") {
        it.raise(generation.scalar_counter);
        it.flags |= InstructionFlags::OUT_OF_ORDER;
        if name.contains("store") {
            it.flags |= InstructionFlags::STORE;
        }
    } else if starts_with_any(name, &MESSAGES) {
        it.raise(generation.scalar_counter);
        // The message and its answer are counted apart.
        if name.starts_with("s_sendmsg_rtn") {
            it.flags |= InstructionFlags::RAISES_TWICE;
        }
    }
}

fn data_share(it: &mut Instruction, generation: &Generation, name: &str) {
    if name.ends_with("param_load") || name.ends_with("direct_load") {
        it.raise(WaitCounter::Export);
    } else if name.contains("_async_") {
        it.raise(WaitCounter::Async);
    } else {
        it.raise(generation.lds_counter);
    }
    if starts_with_any(name, &["ds_write", "ds_store_"]) {
        it.flags |= InstructionFlags::STORE;
    }
}

fn vector_memory(it: &mut Instruction, generation: &Generation, name: &str, returns: bool) {
    // These invalidations complete in order with the loads around them, and are not counted.
    if name.starts_with("buffer_gl") {
        return;
    }
    let is_store = name.contains("store") || (name.contains("atomic") && !returns);
    let special = generation
        .special_counters
        .iter()
        .find(|(part, _)| name.contains(part));
    it.raise(match special {
        Some(&(_, counter)) => counter,
        None if is_store => generation.store_counter,
        None => generation.load_counter,
    });
    if is_store {
        it.flags |= InstructionFlags::STORE;
    }
    // Only the address says whether a flat access goes to memory or the LDS, so it counts as both.
    if it.class() == Class::Flat {
        it.raise(generation.lds_counter);
        it.flags |= InstructionFlags::OUT_OF_ORDER;
    }
}

//! What an instruction does to the wait counters. Bits and text both come through here, so they cannot disagree.

use super::instruction::{flag, starts_with_any};
use super::{Class, Instruction, WaitCounter};

/// The few operands that matter.
#[derive(Clone, Copy, Default)]
pub(super) struct Operands {
    /// The immediate of a wait or a branch.
    pub(super) immediate: Option<u16>,
    /// An atomic returns the old value.
    pub(super) returns: bool,
    /// The `cbsz` and `blgp` fields, which hold the element formats of an `f8f6f4` MFMA.
    pub(super) formats: [u8; 2],
}

/// Formats 0 and 1 are the two eight-bit floats.
const FIRST_NARROW_FORMAT: u8 = 2;

pub(super) fn describe(
    major: u8,
    name: &str,
    class: Class,
    size: u32,
    operands: Operands,
) -> Instruction {
    let mut it = Instruction::new(name, class, size);
    match (class, operands.immediate) {
        (Class::Branch, Some(distance)) => {
            it.distance = distance as i16;
            it.flags |= flag::HAS_TARGET;
        }
        (Class::Immed, immediate) if name.starts_with("s_wait") => {
            waits(&mut it, major, name, immediate)
        }
        (Class::Valu | Class::ScaledMatrix, _) => {
            let narrow = operands
                .formats
                .iter()
                .all(|format| *format >= FIRST_NARROW_FORMAT);
            if narrow && name.starts_with("v_mfma") && name.ends_with("f8f6f4") {
                it.flags |= flag::NARROW;
            }
        }
        _ if name.contains("prefetch") => {}
        _ if name.starts_with("s_") => scalar(&mut it, major, name),
        _ if starts_with_any(name, &["ds_", "lds_"]) => data_share(&mut it, major, name),
        (Class::Vmem | Class::Flat | Class::Bvh, _) => {
            vector_memory(&mut it, major, name, operands.returns)
        }
        _ if matches!(name, "exp" | "export") => it.raise(WaitCounter::Export),
        _ => {}
    }
    it
}

fn waits(it: &mut Instruction, major: u8, name: &str, immediate: Option<u16>) {
    use WaitCounter::*;
    let mut wait = |fields: &[(WaitCounter, u16)]| {
        fields
            .iter()
            .for_each(|&(counter, field)| it.wait(major, counter, field & counter.limit(major)));
    };
    match (name, major, immediate) {
        // gfx12 keeps `s_waitcnt` as another name for `s_wait_idle`, and ignores its operand.
        ("s_wait_idle" | "s_waitcnt", 12.., _) => {
            wait(&[Export, Load, Store, Sample, Bvh, Ds, Km].map(|c| (c, 0)))
        }
        ("s_wait_idle", ..) => wait(&[Vm, Vs, Lgkm, Export].map(|counter| (counter, 0))),
        ("s_waitcnt", 11, Some(n)) => wait(&[(Vm, n >> 10), (Lgkm, n >> 4), (Export, n)]),
        ("s_waitcnt", _, Some(n)) => wait(&[
            (Vm, n & 0xf | n >> 14 << 4),
            (Lgkm, n >> 8),
            (Export, n >> 4),
        ]),
        ("s_wait_loadcnt_dscnt", _, Some(n)) => wait(&[(Load, n >> 8), (Ds, n)]),
        ("s_wait_storecnt_dscnt", _, Some(n)) => wait(&[(Store, n >> 8), (Ds, n)]),
        (_, _, Some(n)) => {
            let counter = name.rsplit('_').next().and_then(WaitCounter::named);
            wait(counter.map(|counter| (counter, n)).as_slice());
        }
        (_, _, None) => {}
    }
}

fn scalar(it: &mut Instruction, major: u8, name: &str) {
    let counter = if major >= 12 {
        WaitCounter::Km
    } else {
        WaitCounter::Lgkm
    };
    if it.class() == Class::Smem || matches!(name, "s_memtime" | "s_gl1_inv") {
        it.raise(counter);
        it.flags |= flag::OUT_OF_ORDER
            | if name.contains("store") {
                flag::STORE
            } else {
                0
            };
    } else if name.starts_with("s_sendmsg_rtn") {
        it.raise(counter);
        it.flags |= flag::RAISES_TWICE;
    } else if starts_with_any(
        name,
        &[
            "s_sendmsg",
            "s_get_barrier_state",
            "s_barrier_signal_isfirst",
        ],
    ) {
        it.raise(counter);
    }
}

fn data_share(it: &mut Instruction, major: u8, name: &str) {
    it.raise(match name {
        _ if name.ends_with("param_load") || name.ends_with("direct_load") => WaitCounter::Export,
        _ if name.contains("_async_") => WaitCounter::Async,
        _ => lds_counter(major),
    });
    if starts_with_any(name, &["ds_write", "ds_store_"]) {
        it.flags |= flag::STORE;
    }
}

fn lds_counter(major: u8) -> WaitCounter {
    if major >= 12 {
        WaitCounter::Ds
    } else {
        WaitCounter::Lgkm
    }
}

fn vector_memory(it: &mut Instruction, major: u8, name: &str, returns: bool) {
    // These invalidations complete in order with the loads around them, and are not counted.
    if name.starts_with("buffer_gl") {
        return;
    }
    let store = name.contains("store") || (name.contains("atomic") && !returns);
    it.raise(match major {
        ..=9 => WaitCounter::Vm,
        10 | 11 if store => WaitCounter::Vs,
        10 | 11 => WaitCounter::Vm,
        _ if name.starts_with("tensor_") => WaitCounter::Tensor,
        _ if name.contains("_async_") => WaitCounter::Async,
        _ if store || name.starts_with("global_wb") => WaitCounter::Store,
        _ if name.starts_with("image_bvh") => WaitCounter::Bvh,
        _ if starts_with_any(
            name,
            &[
                "image_sample",
                "image_gather",
                "image_get_lod",
                "image_msaa",
            ],
        ) =>
        {
            WaitCounter::Sample
        }
        _ => WaitCounter::Load,
    });
    if store {
        it.flags |= flag::STORE;
    }
    if it.class() == Class::Flat {
        it.raise(lds_counter(major));
        it.flags |= flag::OUT_OF_ORDER;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use WaitCounter::*;
    use std::vec::Vec;

    fn parsed(major: u8, text: &str) -> Instruction {
        Instruction::from_text(major, text, 4).unwrap()
    }

    #[test]
    fn waits_name_each_counter_with_its_own_value() {
        for (major, text, expected) in [
            (
                9,
                "s_waitcnt vmcnt(17) lgkmcnt(3)",
                &[(Vm, 17), (Lgkm, 3)][..],
            ),
            (9, "s_waitcnt 0x4f71", &[(Vm, 17)]),
            (9, "s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(15)", &[]),
            (10, "s_waitcnt lgkmcnt(15)", &[(Lgkm, 15)]),
            (11, "s_waitcnt 0x07f7", &[(Vm, 1)]),
            (11, "s_waitcnt_vscnt null, 0x3", &[(Vs, 3)]),
            (11, "s_waitcnt_depctr 0xfffe", &[]),
            (12, "s_wait_loadcnt_dscnt 0x201", &[(Load, 2), (Ds, 1)]),
            (12, "s_wait_storecnt_dscnt 0x3f00", &[(Ds, 0)]),
            (12, "s_wait_xcnt 0x0", &[(Translation, 0)]),
        ] {
            assert_eq!(
                parsed(major, text).waits().collect::<Vec<_>>(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn memory_instructions_raise_the_counters_of_their_generation() {
        for (major, text, expected) in [
            (9, "s_buffer_load_dword s0, s[4:7], 0x0", &[(Lgkm, 1)][..]),
            (9, "global_store_dword v0, v1, s[0:1]", &[(Vm, 1)]),
            (11, "global_atomic_add_u32 v0, v1, s[0:1]", &[(Vs, 1)]),
            (
                11,
                "global_atomic_add_u32 v2, v0, v1, s[0:1] glc",
                &[(Vm, 1)],
            ),
            (
                11,
                "s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_REALTIME)",
                &[(Lgkm, 2)],
            ),
            (12, "flat_store_b32 v[0:1], v2", &[(Store, 1), (Ds, 1)]),
            (
                12,
                "global_atomic_add_u32 v2, v0, v1, s[0:1] th:TH_ATOMIC_RETURN",
                &[(Load, 1)],
            ),
            (
                12,
                "image_sample v0, v0, s[0:7], s[8:11] dmask:0x1",
                &[(Sample, 1)],
            ),
            (
                12,
                "global_load_async_to_lds_b32 v0, v[2:3], off",
                &[(Async, 1)],
            ),
            (12, "s_prefetch_data s[0:1], 0x0, null, 0", &[]),
        ] {
            assert_eq!(
                parsed(major, text).raises().collect::<Vec<_>>(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn scalar_and_flat_accesses_return_out_of_order() {
        let names = [
            "s_load_dword",
            "s_memtime",
            "flat_load_dword",
            "global_load_dword",
            "ds_read_b32",
        ];
        assert_eq!(
            names.map(|name| parsed(9, name).returns_out_of_order()),
            [true, true, true, false, false]
        );
    }
}

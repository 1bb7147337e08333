//! Instructions read from their disassembly, by the tables of each generation.

use proptest::prelude::*;
use wavetap_core::isa::WaitCounter::*;
use wavetap_core::isa::tables::Generation;
use wavetap_core::isa::{Class, Instruction};

fn generation(major: u8) -> &'static Generation {
    match major {
        9 => &wavetap_gfx9::isa::GFX9,
        10 => &wavetap_gfx11::isa::GFX10,
        11 => &wavetap_gfx11::isa::GFX11,
        _ => &wavetap_gfx12::isa::GFX12,
    }
}

fn parsed(major: u8, text: &str) -> Instruction {
    Instruction::from_text(generation(major), text, 4).unwrap()
}

#[test]
fn odd_names_get_the_class_that_amds_decoder_gives() {
    for (text, class) in [
        ("s_incperflevel 0", Class::Immed),
        ("s_dcache_inv", Class::Smem),
        ("s_memtime s[0:1]", Class::Salu),
        ("s_gl1_inv", Class::Salu),
        ("s_waitcnt_depctr 0xfffe", Class::Immed),
        ("s_setprio 1", Class::Immed),
        ("s_setprio_inc_wg 1", Class::Salu),
        ("exp mrt0 off, off, off, off done", Class::Unknown),
    ] {
        assert_eq!(parsed(11, text).class(), class, "{text}");
    }
}

#[test]
fn exceptions_hold_for_their_generation_only() {
    for (text, major, special, usual) in [
        ("s_barrier", 9, Class::Barrier, Class::Immed),
        (
            "v_mfma_scale_f32_32x32x64_f8f6f4",
            9,
            Class::ScaledMatrix,
            Class::Valu,
        ),
        ("v_mov_b64_e32 v[0:1], 0", 12, Class::Move64, Class::Valu),
        ("ds_bvh_stack_rtn_b32", 12, Class::Bvh, Class::Lds),
    ] {
        assert_eq!(parsed(major, text).class(), special, "{text}");
        assert_eq!(parsed(11, text).class(), usual, "{text}");
    }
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

#[test]
fn a_branch_needs_a_decimal_distance() {
    let target = |text| {
        Instruction::from_text(generation(9), text, 4)
            .map(|branch| branch.branch_target(100).unwrap())
    };
    assert_eq!(target("s_branch 3"), Some(116));
    assert_eq!(target("s_cbranch_scc1 65534"), Some(96));
    assert_eq!(target("s_cbranch_scc1 -2"), Some(96));
    assert_eq!(target("s_branch 0x10"), Some(104));
    assert_eq!(target("s_cbranch_execz .LBB0_2"), None);
}

#[test]
fn the_mnemonic_loses_its_encoding_and_its_partner() {
    for (text, name) in [
        ("v_add_f32_e64_dpp v0, v1, v2", "v_add_f32"),
        ("v_dual_mov_b32 :: v_x", "v_dual_mov_b32"),
    ] {
        assert_eq!(
            Instruction::from_text(generation(11), text, 8)
                .unwrap()
                .mnemonic(),
            name
        );
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(300))]

    #[test]
    fn any_text_keeps_its_size(text in "(s_wait|s_branch |s_|v_mfma)?\\PC{0,60}", major in 9..=12u8, size: u32) {
        if let Some(instruction) = Instruction::from_text(generation(major), &text, size) {
            prop_assert_eq!(instruction.size(), size);
            prop_assert!(text.contains(instruction.mnemonic()));
        }
    }
}

//! The classifiers, on fixed words and against LLVM.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use wavetap_core::isa::{Class, Instruction, WaitCounter};
use wavetap_host::{Families, Family, Gfx, kernel::Kernel};
use wavetap_testkit::{files, required};
use wavetap_trace::code::Disassembler;

pub(crate) fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(crate) fn family(gfx: Gfx) -> &'static dyn Family {
    static FAMILIES: OnceLock<Families> = OnceLock::new();
    FAMILIES
        .get_or_init(Families::linked)
        .get(gfx)
        .unwrap()
        .as_ref()
}

pub(crate) fn first(gfx: Gfx, code: &[u8]) -> Instruction {
    let mut found = [Instruction::UNKNOWN];
    assert_eq!(family(gfx).classify(gfx, code, &mut found), 1);
    found[0]
}

/// The LLVM whose spelling the tables follow. Other versions rename some instructions.
pub(crate) fn llvm() -> Option<Disassembler> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let path = PATH.get_or_init(|| {
        let root = std::process::Command::new("rustc")
            .args(["--print", "sysroot"])
            .output()
            .ok()?
            .stdout;
        let libraries = files(
            &Path::new(str::from_utf8(&root).ok()?.trim()).join("lib"),
            "",
        );
        libraries
            .into_iter()
            .find(|path| path.to_string_lossy().contains("libLLVM.so.22."))
    });
    required(path.as_ref(), "a Rust toolchain with LLVM 22")
        .map(|path| Disassembler::open(path).unwrap())
}

#[test]
fn lengths_follow_literals_extensions_and_prefixes() {
    for (target, words, name, class) in [
        (
            "gfx900",
            &[0x7e00_02f9, 0x0006_0601][..],
            "v_mov_b32",
            Class::Valu,
        ),
        (
            "gfx900",
            &[0x3000_0100, 0x3f80_0000],
            "v_madak_f32",
            Class::Valu,
        ),
        ("gfx90a", &[0xbf8a_0000], "s_barrier", Class::Barrier),
        (
            "gfx942",
            &[0xba00_0001, 0],
            "s_setreg_imm32_b32",
            Class::Salu,
        ),
        (
            "gfx950",
            &[0xd3ac_0000, 0x0402_0100, 0xd3ad_0800, 0x0402_0100],
            "v_mfma_scale_f32_16x16x128_f8f6f4",
            Class::ScaledMatrix,
        ),
        (
            "gfx950",
            &[0xd3ac_0000, 0x0002_0100],
            "v_mfma_ld_scale_b32",
            Class::Valu,
        ),
        (
            "gfx1030",
            &[0xf199_9f07, 0, 0, 0, 0],
            "image_bvh_intersect_ray",
            Class::Bvh,
        ),
        (
            "gfx1100",
            &[0xd656_0000, 0x03fd_0500, 0x1000],
            "v_lshl_or_b32",
            Class::Valu,
        ),
        (
            "gfx1100",
            &[0xc850_0100, 0x0000_0101, 7],
            "v_dual_fmaak_f32",
            Class::Valu,
        ),
        ("gfx1151", &[0xbf87_0001], "s_delay_alu", Class::Skip),
        (
            "gfx1201",
            &[0xec05_007c, 0, 0],
            "flat_load_b32",
            Class::Flat,
        ),
        ("gfx1250", &[0x7e00_3afe, 1, 2], "v_mov_b64", Class::Move64),
        ("gfx1250", &[0xffff_ffff], ".long", Class::Unknown),
    ] {
        let found = first(
            target.parse().unwrap(),
            &bytes(&[words, &[0xbf80_0000; 4]].concat()),
        );
        assert_eq!(
            (found.mnemonic(), found.class(), found.size() as usize),
            (name, class, 4 * words.len()),
            "{target}"
        );
    }
}

#[test]
fn waits_and_branches_are_read_from_the_bits() {
    let waits = |target: &str, word| {
        first(target.parse().unwrap(), &bytes(&[word]))
            .waits()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        waits("gfx942", 0xbf8c_4371),
        [(WaitCounter::Vm, 17), (WaitCounter::Lgkm, 3)]
    );
    assert_eq!(waits("gfx1100", 0xbc7c_0003), [(WaitCounter::Vs, 3)]);
    assert_eq!(
        waits("gfx1201", 0xbfc8_0201),
        [(WaitCounter::Load, 2), (WaitCounter::Ds, 1)]
    );
    assert_eq!(
        first(Gfx::new(9, 4, 2), &bytes(&[0xbf85_ffeb])).branch_target(1000),
        Some(920)
    );
}

#[test]
fn a_cut_off_instruction_is_unknown_and_a_foreign_target_gives_nothing() {
    let (gfx, mut found) = (Gfx::new(9, 4, 2), [Instruction::UNKNOWN; 4]);
    let code = bytes(&[0xbf80_0000, 0xc006_0000, 0]);
    assert_eq!(family(gfx).classify(gfx, &code[..11], &mut found), 2);
    assert_eq!(
        (found[0].mnemonic(), found[1]),
        ("s_nop", Instruction::UNKNOWN)
    );
    assert_eq!(
        family(gfx).classify(Gfx::new(11, 0, 0), &code, &mut found),
        0
    );
}

#[test]
fn matrix_cycles_are_amds_published_ones() {
    for (target, text, cycles) in [
        ("gfx908", "v_mfma_f32_32x32x8f16", Some(64)),
        ("gfx90a", "v_mfma_f32_16x16x16bf16_1k", Some(32)),
        ("gfx90a", "v_mfma_f64_4x4x4f64", Some(16)),
        ("gfx942", "v_mfma_f32_32x32x8_f16", Some(32)),
        ("gfx942", "v_mfma_f32_32x32x4_2b_f16", Some(64)),
        ("gfx942", "v_mfma_f32_32x32x4_xf32", Some(32)),
        ("gfx942", "v_mfma_f32_16x16x1_4b_f32", Some(32)),
        ("gfx942", "v_mfma_f32_16x16x16_f16", Some(16)),
        ("gfx942", "v_mfma_f32_4x4x1_16b_f32", Some(8)),
        ("gfx942", "v_smfmac_f32_16x16x64_fp8_fp8", Some(16)),
        ("gfx942", "v_mfma_f64_16x16x4_f64", Some(32)),
        ("gfx950", "v_mfma_f64_16x16x4_f64", Some(64)),
        (
            "gfx950",
            "v_mfma_f32_32x32x64_f8f6f4 v[0:15], v[0:3], v[0:7], v[0:15] cbsz:4",
            Some(64),
        ),
        (
            "gfx950",
            "v_mfma_f32_32x32x64_f8f6f4 v[0:15], v[0:3], v[0:5], v[0:15] cbsz:4 blgp:2",
            Some(32),
        ),
        (
            "gfx950",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[0:3], v[0:3], 0, v0, v0 cbsz:4 blgp:4",
            Some(16),
        ),
        ("gfx950", "v_mfma_ld_scale_b32 v0, v0", None),
        ("gfx1100", "v_wmma_f32_16x16x16_f16", Some(32)),
        ("gfx1201", "v_wmma_f32_16x16x16_bf16", Some(16)),
        ("gfx1201", "v_swmmac_f32_16x16x32_fp8_bf8", Some(8)),
        ("gfx1201", "v_add_f16", None),
        ("gfx1250", "v_wmma_f32_16x16x32_f16", Some(8)),
        ("gfx1250", "v_wmma_bf16f32_16x16x32_bf16", Some(8)),
        ("gfx1250", "v_wmma_f16_16x16x64_bf8_fp8", Some(4)),
        ("gfx1250", "v_wmma_f32_16x16x128_fp8_fp8", Some(8)),
        ("gfx1250", "v_wmma_i32_16x16x64_iu8", Some(16)),
        ("gfx1250", "v_wmma_f32_16x16x4_f32", Some(16)),
        ("gfx1250", "v_wmma_scale_f32_32x16x128_f4", Some(8)),
        (
            "gfx1250",
            "v_wmma_f32_16x16x128_f8f6f4 matrix_a_fmt:MATRIX_FMT_FP6 matrix_b_fmt:MATRIX_FMT_FP4",
            Some(8),
        ),
        (
            "gfx1250",
            "v_wmma_scale16_f32_16x16x128_f8f6f4 matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_FP4",
            Some(4),
        ),
        ("gfx1250", "v_swmmac_f32_16x16x64_bf16", Some(8)),
        ("gfx1250", "v_swmmac_f16_16x16x128_fp8_bf8", Some(8)),
        ("gfx1250", "v_swmmac_i32_16x16x128_iu8", Some(16)),
        ("gfx1250", "v_wmma_f32_16x16x16_f16", None),
        ("gfx1250", "v_swmmac_f32_16x16x32_f16", None),
    ] {
        let gfx: Gfx = target.parse().unwrap();
        let instruction = wavetap_host::Families::linked()
            .listing_reader(gfx.major)
            .unwrap()
            .read(text, 8)
            .unwrap();
        assert_eq!(
            family(gfx).matrix_cycles(gfx, &instruction),
            cycles,
            "{target} {text}"
        );
    }
}

#[test]
fn the_element_formats_of_a_wmma_are_read_from_the_bits() {
    let gfx = Gfx::new(12, 5, 0);
    let llvm = llvm();
    for (a, b, cycles) in [(0, 0, 8), (4, 0, 8), (1, 4, 8), (2, 3, 8), (4, 4, 4)] {
        let code = bytes(&[
            0xcc33_0000 | a << 11 | b >> 2 << 14,
            0x0402_0100 | (b & 3) << 27,
        ]);
        let found = first(gfx, &code);
        assert_eq!(family(gfx).matrix_cycles(gfx, &found), Some(cycles));
        if let Some(llvm) = &llvm {
            let text = llvm.text(gfx, &code, 0).unwrap();
            assert_eq!(
                wavetap_host::Families::linked()
                    .listing_reader(12)
                    .unwrap()
                    .read(&text, 8),
                Some(found),
                "{text}"
            );
        }
    }
}

#[test]
fn the_assembly_beside_the_sample_kernels_is_llvms() {
    let Some(llvm) = llvm() else { return };
    // MI300 runs MI200's words, and spells their MFMA with one more underscore.
    let squeezed = |text: &str| text.replace([' ', '_'], "");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sources = files(&root, "")
        .into_iter()
        .filter_map(|it| std::fs::read_to_string(it.join("src/isa/kernels.rs")).ok());
    let sources = squeezed(&sources.collect::<String>());
    for family in Families::linked().iter().map(AsRef::as_ref) {
        // LLVM 22 has dropped MI300's two forerunners.
        for gfx in family
            .targets()
            .iter()
            .map(|target| target.gfx)
            .filter(|gfx| gfx.minor != 4 || gfx.step == 2)
        {
            let mut code = &[Kernel::sample, Kernel::minimal]
                .map(|make| make(family, gfx).unwrap().code().to_vec())
                .concat()[..];
            while !code.is_empty() {
                let own = code.split_off(..first(gfx, code).size() as usize).unwrap();
                let words = own
                    .as_chunks()
                    .0
                    .iter()
                    .map(|word| format!("{:#010x},", u32::from_le_bytes(*word)));
                let line = format!(
                    "\n{}//{}\n",
                    words.collect::<String>(),
                    llvm.text(gfx, own, 0).unwrap()
                );
                assert!(sources.contains(&squeezed(&line)), "{gfx}: {line}");
            }
        }
    }
}

#[test]
fn halves_of_registers_are_known_and_have_their_text() {
    let llvm = llvm();
    for target in ["gfx1100", "gfx1151", "gfx1201", "gfx1250"] {
        for (words, name, operands) in [
            (&[0x7f00_3981][..], "v_mov_b16", "_e32 v0.h, v1.h"),
            (&[0x7e00_38ff, 0x1234], "v_mov_b16", "_e32 v0.l, 0x1234"),
            (&[0xd59c_0000, 0x101], "v_mov_b16", "_e64 v0.l, v1.l"),
            (&[0x7e00_cd81], "v_swap_b16", " v0.l, v1.h"),
            (&[0x6503_0381], "v_add_f16", "_e32 v1.h, v1.h, v1.h"),
        ] {
            let gfx = target.parse().unwrap();
            let code = bytes(words);
            let found = first(gfx, &code);
            assert_eq!(found.mnemonic(), name, "{target}");
            assert_eq!(found.size() as usize, code.len(), "{target} {name}");
            if let Some(llvm) = &llvm {
                let text = llvm.text(gfx, &code, 0);
                assert_eq!(text, Some(format!("{name}{operands}")), "{target}");
            }
        }
    }
}

#[test]
fn an_instruction_that_crashes_llvm_costs_only_its_own_text() {
    let Some(llvm) = llvm() else { return };
    // The third and fourth words are an MFMA whose 32 sums are in scalar registers.
    let code = bytes(&[
        0xbf80_0001,
        0xbf80_0002,
        0xd3c0_0000,
        0,
        0xbf81_0000,
        0,
        0,
        0,
        0,
        0,
    ]);
    let texts = [0, 4, 8, 16].map(|at| {
        llvm.text(Gfx::new(9, 4, 2), &code[at..], at as u64)
            .unwrap_or_default()
    });
    assert_eq!(texts, ["s_nop 1", "s_nop 2", "", "s_endpgm"]);
}

#[test]
fn text_follows_the_code_and_not_what_was_read_ahead() {
    let Some(llvm) = llvm() else { return };
    let text = |word, address| {
        llvm.text(Gfx::new(9, 4, 2), &bytes(&[word; 16]), address)
            .unwrap()
    };
    assert_eq!(
        [
            text(0xbf80_0001, 0),
            text(0xbf80_0001, 4),
            text(0xbf80_0002, 8)
        ],
        ["s_nop 1", "s_nop 1", "s_nop 2"]
    );
}

#[test]
fn a_target_that_llvm_does_not_know_gives_no_text() {
    let Some(llvm) = llvm() else { return };
    for gfx in [Gfx::new(9, 4, 0), Gfx::new(99, 0, 0), Gfx::new(7, 0, 0)] {
        assert_eq!(llvm.text(gfx, &bytes(&[0xbf81_0000]), 0), None);
    }
}

#[test]
fn a_file_that_is_no_llvm_is_refused_by_name() {
    let message = Disassembler::open("Cargo.toml").unwrap_err().to_string();
    assert!(
        message.starts_with("Cargo.toml is not an LLVM library"),
        "{message}"
    );
}

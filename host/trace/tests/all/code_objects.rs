//! Code objects that wavetap writes read back, and files that are something else are named.

use proptest::prelude::*;
use wavetap_core::isa::{Class, Instruction};
use wavetap_host::{Families, Gfx, kernel::Kernel};
use wavetap_trace::code::{CodeError, CodeObject};

const GFX942: Gfx = Gfx::new(9, 4, 2);

fn sample() -> Kernel {
    Kernel::sample(Families::linked().get(GFX942).unwrap().as_ref(), GFX942).unwrap()
}

/// The sample with bytes replaced at each offset.
fn patched(patches: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = sample().elf().to_vec();
    patches
        .iter()
        .for_each(|(offset, new)| bytes[*offset..][..new.len()].copy_from_slice(new));
    bytes
}

/// Where a field of a row of the sample's section table is.
fn section_field(row: usize, field: usize) -> usize {
    u64::from_le_bytes(sample().elf()[40..48].try_into().unwrap()) as usize + 64 * row + field
}

#[test]
fn every_targets_kernels_read_back() {
    for family in Families::linked().iter().map(AsRef::as_ref) {
        for target in family.targets() {
            let limits = family.occupancy_limits(target.gfx).unwrap();
            for kernel in
                [Kernel::sample, Kernel::minimal].map(|make| make(family, target.gfx).unwrap())
            {
                let object = CodeObject::parse(kernel.elf().to_vec()).unwrap();
                assert_eq!(object.elf_machine(), Some(target.elf_machine));
                assert_eq!(object.target_name(), Some(target.gfx.to_string().as_str()));
                assert_eq!(object.entry_points(), [kernel.entry()]);
                assert!(object.code_at(kernel.entry()).starts_with(kernel.code()));

                let function = object.function_at(kernel.entry() + 8).unwrap();
                assert_eq!(
                    (function.name.as_str(), function.size),
                    (kernel.name(), kernel.code().len() as u64)
                );

                let needs = object.kernel_at(kernel.entry()).unwrap();
                assert_eq!(
                    (needs.lds_bytes, needs.wave_size),
                    (Some(kernel.lds_bytes()), Some(limits.wave_size))
                );
                assert_eq!(
                    needs.vgpr_blocks,
                    needs.vgprs.map(|vgprs| vgprs.div_ceil(limits.vgpr_block))
                );
            }
        }
    }
}

#[test]
fn every_sample_is_one_loop_with_loads_barriers_and_the_matrix_unit_if_there_is_one() {
    for family in Families::linked().iter().map(AsRef::as_ref) {
        for gfx in family.targets().iter().map(|target| target.gfx) {
            let mut found = [Instruction::UNKNOWN; 64];
            let count =
                family.classify(gfx, Kernel::sample(family, gfx).unwrap().code(), &mut found);
            let number = |test: fn(&Instruction) -> bool| {
                found[..count].iter().filter(|it| test(it)).count()
            };
            let classes = [
                Class::Unknown,
                Class::Branch,
                Class::Smem,
                Class::Vmem,
                Class::Lds,
            ];
            assert_eq!(
                classes.map(|class| found[..count]
                    .iter()
                    .filter(|it| it.class() == class)
                    .count()),
                [0, 1, 1, 3, 2]
            );
            assert_eq!(
                (
                    number(Instruction::is_barrier),
                    number(Instruction::is_store)
                ),
                (2, 2),
                "{gfx}"
            );
            let has_matrix_unit = gfx.major > 10
                || (gfx.major == 9 && (gfx.minor > 0 || [8, 10].contains(&gfx.step)));
            assert_eq!(
                number(Instruction::is_matrix),
                usize::from(has_matrix_unit),
                "{gfx}"
            );
            assert!(found[count - 1].is_program_end());
        }
    }
}

#[test]
fn registers_limit_waves_in_granules() {
    let families = Families::linked();
    for (name, vgprs, wave_size, waves) in [
        ("gfx906", 24, 64, 10),
        ("gfx906", 85, 64, 2),
        ("gfx942", 128, 64, 4),
        ("gfx942", 129, 64, 3),
        ("gfx1100", 97, 32, 12),
        ("gfx1100", 97, 64, 7),
        ("gfx1102", 97, 32, 9),
    ] {
        let gfx = name.parse().unwrap();
        let limits = families.get(gfx).unwrap().occupancy_limits(gfx).unwrap();
        assert_eq!(
            limits.waves_by_vgprs(vgprs, wave_size),
            waves,
            "{name} with {vgprs}"
        );
    }
}

#[test]
fn a_large_file_with_a_long_name_opens_from_disk() {
    let name = "k".repeat(70_000);
    let kernel = Kernel::new(
        Families::linked().get(GFX942).unwrap().as_ref(),
        GFX942,
        &name,
        &[0xbf81_0000],
    )
    .unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kernel.elf()).unwrap();
    let object = CodeObject::open(&file).unwrap();
    assert_eq!(object.function_at(kernel.entry()).unwrap().name, name);
    assert_eq!(
        object.kernel_at(kernel.entry()).unwrap().max_workgroup_size,
        Some(64)
    );
}

#[test]
fn code_that_no_symbol_covers_is_named_for_its_place() {
    let (kernel, object) = (sample(), CodeObject::parse(patched(&[])).unwrap());
    let after = kernel.entry() + kernel.code().len() as u64;
    assert_eq!(
        object.function_at(after).unwrap().name,
        format!(".text+{:#x}", kernel.code().len())
    );
    assert!(
        object.function_at(kernel.entry() - 4).is_none()
            && object.code_at(kernel.entry() - 4).is_empty()
    );
}

#[test]
fn a_minimal_elf_without_magic_or_symbols_loads_only_leniently() {
    let no_tables = [1, 2, 8].map(|row| (section_field(row, 4), &[0u8][..]));
    let bytes = patched(&[&[(0, &[0; 40][..]), (48, &[0; 12])][..], &no_tables].concat());
    assert!(matches!(
        CodeObject::parse(bytes.clone()),
        Err(CodeError::NoMagic)
    ));
    let (entry, object) = (sample().entry(), CodeObject::parse_lenient(bytes).unwrap());
    assert_eq!(
        (
            object.elf_machine(),
            object.target_name(),
            object.entry_points()
        ),
        (None, None, &[entry][..])
    );
    assert_eq!(object.function_at(entry).unwrap().name, ".text");
    assert_eq!(
        object
            .kernel_at(entry)
            .map(|needs| (needs.vgprs, needs.lds_bytes)),
        Some((None, Some(256)))
    );
}

#[test]
fn a_kernel_with_preloaded_arguments_has_a_second_entry() {
    let kernel = sample();
    let object = CodeObject::parse(patched(&[(
        kernel.descriptor_address() as usize + 58,
        &[2],
    )]))
    .unwrap();
    assert_eq!(
        object.entry_points(),
        [kernel.entry(), kernel.entry() + 256]
    );
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, words) in [
        (Vec::new(), "an empty file"),
        (b"s_endpgm\n".to_vec(), "it is text"),
        (vec![0; 4096], "without an ELF header"),
        (b"__CLANG_OFFLOAD_BUNDLE__\x02".to_vec(), "offload bundle"),
        (patched(&[(18, &[62, 0])]), "x86"),
        (
            patched(&[(section_field(6, 8), &[2])]),
            "without a code section",
        ),
        (
            sample().elf()[..1000].to_vec(),
            "cut off: it has 1000 bytes",
        ),
        (sample().elf()[..20].to_vec(), "cut off"),
    ] {
        let message = CodeObject::parse_lenient(bytes).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(400))]

    #[test]
    fn a_damaged_file_never_gives_a_function_outside_its_code(
        damage in prop::collection::vec((0..2000usize, prop::sample::select(&[0, 1, 6, 0x80, 0xff][..]), 1..9usize), 1..8),
    ) {
        let mut bytes = patched(&[]);
        for (place, value, run) in damage {
            // The tables are at the two ends of the file.
            let start = if place < 1100 { place } else { bytes.len() - (place - 1100) };
            bytes[start..].iter_mut().take(run).for_each(|byte| *byte = value);
        }
        if let Ok(object) = CodeObject::parse_lenient(bytes) {
            for &address in object.entry_points().iter().chain(&[0, 0x1004, u64::MAX]) {
                let _ = (object.target_name(), object.kernel_at(address), object.source_at(address));
                prop_assert!(object.function_at(address).is_none() || !object.code_at(address).is_empty());
            }
        }
    }
}

//! Real code objects give the listings that AMD's decoder was fed.

use serde_json::Value;
use std::path::{Path, PathBuf};
use wavetap_core::isa::{Class, Instruction};
use wavetap_host::{Families, Gfx};
use wavetap_testkit::{assembled_corpus, files};
use wavetap_trace::code::{CodeError, CodeObject};

struct Sample {
    folder: PathBuf,
    gfx: Gfx,
    /// Its entry in `capture.json`.
    facts: Value,
    object: CodeObject,
}

fn samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for folder in assembled_corpus()
        .into_iter()
        .flat_map(|corpus| files(&corpus.join("traces"), ""))
    {
        let capture: Value =
            serde_json::from_slice(&std::fs::read(folder.join("capture.json")).unwrap()).unwrap();
        let gfx = capture["gfx"].as_str().unwrap().parse().unwrap();
        for facts in capture["code_objects"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["file"].is_string())
        {
            let object = CodeObject::parse_lenient(
                std::fs::read(folder.join(facts["file"].as_str().unwrap())).unwrap(),
            )
            .unwrap();
            samples.push(Sample {
                folder: folder.clone(),
                gfx,
                facts: facts.clone(),
                object,
            });
        }
    }
    samples
}

/// The address and text of each row of a code object in a folder's statistics, split into functions.
fn listings(folder: &Path, id: &Value) -> Vec<Vec<(u64, String)>> {
    let rows = files(folder, ".csv")
        .into_iter()
        .flat_map(|file| csv::Reader::from_path(file).unwrap().into_records());
    let rows = rows
        .map(Result::unwrap)
        .filter(|row| row[0].parse().ok() == id.as_u64());
    let rows: Vec<_> = rows
        .map(|row| (row[1].parse().unwrap(), row[2].to_owned()))
        .collect();
    rows.chunk_by(|_, (_, text)| !text.starts_with(';'))
        .map(<[_]>::to_vec)
        .collect()
}

#[test]
fn functions_and_instructions_equal_the_expected_listings() {
    let families = Families::linked();
    for Sample {
        folder,
        gfx,
        facts,
        object,
    } in samples()
    {
        for listing in listings(&folder.join("expected"), &facts["id"]) {
            let ((start, label), rows) = listing.split_first().unwrap();
            let function = object.function_at(*start).unwrap();
            assert_eq!(function.address, *start, "{folder:?}");
            assert_eq!(
                function.name,
                if facts["elf_machine"] == 0 {
                    ".text"
                } else {
                    &label[2..]
                }
            );
            assert!(object.entry_points().contains(start), "{folder:?} {label}");

            let mut end = *start;
            for (address, text) in rows {
                let mut found = [Instruction::UNKNOWN];
                families
                    .get(gfx)
                    .unwrap()
                    .classify(gfx, object.code_at(*address), &mut found);
                assert_eq!(
                    wavetap_host::Families::linked()
                        .listing_reader(gfx.major)
                        .unwrap()
                        .read(text, found[0].size()),
                    Some(found[0]),
                    "{folder:?} {text}"
                );
                // Only the `ops` captures have words that LLVM refuses, which the listings leave out.
                assert!(
                    *address == end || facts["kernel"] == "discover_ops",
                    "{folder:?} {address}"
                );
                end = address + u64::from(found[0].size());
            }
            assert_eq!(end, function.address + function.size, "{folder:?}");
        }
    }
}

#[test]
fn the_elf_flags_and_the_metadata_name_the_captured_gpu() {
    let families = Families::linked();
    for Sample {
        folder,
        gfx,
        facts,
        object,
    } in samples()
    {
        let target = families
            .get(gfx)
            .unwrap()
            .targets()
            .iter()
            .find(|target| target.gfx == gfx)
            .copied()
            .unwrap();
        assert_eq!(
            object.elf_machine(),
            (facts["elf_machine"] != 0).then_some(target.elf_machine),
            "{folder:?}"
        );
        assert!(
            object
                .target_name()
                .is_none_or(|name| name.parse() == Ok(gfx)),
            "{folder:?}"
        );
        let strict = CodeObject::parse(object.bytes().to_vec());
        assert_eq!(
            matches!(strict, Err(CodeError::NoMagic)),
            facts["elf_magic"] == false,
            "{folder:?}"
        );
    }
}

#[test]
fn compiled_kernels_state_their_resources_and_hold_only_known_instructions() {
    let families = Families::linked();
    for Sample {
        folder,
        gfx,
        facts,
        object,
    } in samples()
    {
        if facts["elf_machine"] == 0 || folder.to_string_lossy().contains("synthetic") {
            continue;
        }
        for &entry in object.entry_points().iter().step_by(100) {
            let kernel = object.kernel_at(entry).unwrap();
            assert!(
                kernel.vgprs.is_some() && kernel.sgprs.is_some() && kernel.lds_bytes.is_some(),
                "{folder:?} {kernel:?}"
            );
            assert!(
                kernel.wave_size == Some(64) || gfx.major > 9 && kernel.wave_size == Some(32),
                "{folder:?}"
            );

            let function = object.function_at(entry).unwrap();
            let code = &object.code_at(function.address)[..function.size as usize];
            let mut found = vec![Instruction::UNKNOWN; code.len() / 4];
            let count = families.get(gfx).unwrap().classify(gfx, code, &mut found);
            assert!(
                found[..count]
                    .iter()
                    .all(|instruction| instruction.class() != Class::Unknown
                        && instruction.unknown_opcode().is_none()),
                "{folder:?}"
            );
        }
    }
}

#[test]
fn source_lines_equal_those_that_rocprofv3_gave() {
    let mut inlined = 0;
    let samples = samples();
    for Sample {
        folder,
        facts,
        object,
        ..
    } in &samples
    {
        for file in files(&folder.join("rocprofv3"), "")
            .iter()
            .filter_map(|it| std::fs::read(it.join("code.json")).ok())
        {
            let listing: Value = serde_json::from_slice(&file).unwrap();
            for row in listing["code"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|row| row[4] == facts["id"])
            {
                let (text, source) = (row[0].as_str().unwrap(), row[3].as_str().unwrap());
                let address = row[5].as_u64().unwrap();
                let lines = object.source_at(address);
                // These captures' rocprofv3 gave the innermost line only, and repeated it over code that has none.
                let padding = || {
                    object
                        .function_at(address)
                        .unwrap()
                        .name
                        .starts_with(".text+")
                };
                let has_none = || {
                    lines
                        .first()
                        .map_or_else(padding, |innermost| innermost.line == 0)
                };
                if !text.starts_with(';') && !source.is_empty() && !has_none() {
                    assert_eq!(
                        lines.first().map(ToString::to_string).as_deref(),
                        Some(source),
                        "{folder:?} {row}"
                    );
                    inlined += usize::from(lines.len() > 1);
                }
            }
        }
    }
    assert!(inlined > 0 || samples.is_empty());
}

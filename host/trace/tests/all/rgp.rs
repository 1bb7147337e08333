//! `.rgp` files give what their pieces give.

use crate::sample::{Sample, decode, open};
use proptest::prelude::*;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use std::path::Path;
use wavetap_core::sqtt::{Records, Step};
use wavetap_host::Families;
use wavetap_trace::capture::{Trace, TracedDispatch};
use wavetap_trace::decode::{self, Detail, Observer, Options};
use wavetap_trace::export::Format;

/// A trace without load markers, and two code objects that fit it equally well. Only a loader event tells which ran.
struct Pieces {
    trace: Vec<u8>,
    decoy: Vec<u8>,
    code: Vec<u8>,
    base: u64,
}

impl Pieces {
    fn new(gfx: &str) -> Self {
        struct Entry(u64);
        impl Observer for Entry {
            fn records(&mut self, records: Records<'_>) {
                if let Records::Dispatches([launch, ..]) = records {
                    self.0 = launch.entry.address;
                }
            }
        }

        let sample = Sample::new(gfx);
        let trace = sample.trace_of(&sample.steps[Step::code_object(0, 0, 0, 0).count()..]);
        let (dispatch, mut entry) = (
            TracedDispatch::new(1, vec![Trace::in_memory("", 0, &trace[..])], []),
            Entry(0),
        );
        decode::decode(
            &dispatch,
            &dispatch.traces[0],
            &Options::new(&Families::linked()),
            Detail::PIECES,
            &mut entry,
        )
        .unwrap();
        let (decoy, code) = (
            sample.renamed("wavetap_sample_fake").elf().to_vec(),
            sample.kernel.elf().to_vec(),
        );
        Self {
            trace,
            decoy,
            code,
            base: entry.0 - sample.kernel.entry(),
        }
    }

    /// The statistics of the loose files, on `engines` engines.
    fn stats(&self, engines: u32) -> String {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k_code_object_id_2.out"), &self.code).unwrap();
        for engine in 0..engines {
            std::fs::write(
                folder
                    .path()
                    .join(format!("k_shader_engine_{engine}_1.att")),
                &self.trace,
            )
            .unwrap();
        }
        let (stats, _) = stats(folder.path()).unwrap();
        assert!(stats[0].contains("; wavetap_sample_gemm"));
        stats[0].clone()
    }

    /// The decoy is loaded elsewhere, twice, and unloaded from where the kernel then goes.
    fn events(&self, head: impl Fn(u32) -> [u32; 2]) -> Vec<u8> {
        let events = [
            (0, 0x1000_0000, 11),
            (0, 0x2000_0000, 11),
            (1, self.base, 11),
            (0, self.base, 22),
        ];
        events
            .into_iter()
            .flat_map(|(kind, base, hash)| {
                [words(&head(kind)), quads(&[base, hash, hash, 0])].concat()
            })
            .collect()
    }

    /// As tinygrad writes it, with code objects whose lengths are rounded up and not padded.
    fn classic(&self, engines: &[u8], trace_version: u32) -> Vec<u8> {
        let mut file = [b"B00P".to_vec(), words(&[1, 5, 1, 56]), vec![0; 36]].concat();
        let chunk = |file: &mut Vec<u8>, kind: u8, index: u8, size: usize, fields: &[u32]| {
            file.extend(
                [
                    vec![kind, index, 0, 0],
                    words(&[0, size as u32, 0]),
                    words(fields),
                ]
                .concat(),
            );
        };
        chunk(&mut file, 128, 0, 20, &[7]);
        for &engine in engines {
            chunk(
                &mut file,
                1,
                engine,
                32,
                &[engine.into(), trace_version, 1, 0],
            );
            let start = file.len() as u32 + 24;
            chunk(
                &mut file,
                2,
                engine,
                24 + self.trace.len(),
                &[start, self.trace.len() as u32],
            );
            file.extend(&self.trace);
        }
        let objects = [
            [&self.decoy[..], &[0]].concat(),
            [&self.code[..], &[0; 2]].concat(),
        ];
        let size = 32
            + objects
                .iter()
                .map(|code| 4 + code.len().next_multiple_of(4))
                .sum::<usize>();
        let offset = file.len() as u32;
        chunk(&mut file, 9, 0, size, &[offset, 0, size as u32, 2]);
        objects.into_iter().for_each(|code| {
            file.extend([words(&[code.len().next_multiple_of(4) as u32]), code].concat())
        });
        let offset = file.len() as u32;
        chunk(&mut file, 10, 0, 32 + 4 * 40, &[offset, 0, 40, 4]);
        [file, self.events(|kind| [kind, 0])].concat()
    }

    /// The index comes last, and ends with the entry of a compressed trace.
    fn rdf(&self) -> Vec<u8> {
        const GPU: u32 = 0x300;
        let named = |hash| [words(&[GPU, 0]), quads(&[hash, hash])].concat();
        let chunks = [
            ("AsicInfo", 9, vec![], vec![1, 2, 3], false),
            ("CodeObject", 2, named(11), self.decoy.clone(), false),
            ("CodeObject", 2, named(22), self.code.clone(), true),
            (
                "COLoadEvent",
                3,
                words(&[4]),
                self.events(|kind| [GPU, kind]),
                true,
            ),
            (
                "SqttData",
                4,
                words(&[GPU, 0, 11, 1, 0, 0, 0, 0, 1, 0]),
                self.trace.clone(),
                false,
            ),
            (
                "SqttData",
                5,
                words(&[GPU, 1, 11, 1, 0, 0, 0, 0, 1, 0]),
                self.trace.clone(),
                true,
            ),
        ];
        let (mut body, mut index) = (Vec::new(), Vec::new());
        for (name, version, header, data, packed) in chunks {
            let unpacked = if packed { data.len() } else { 0 };
            let data = if packed {
                compress_to_vec(&data[..], CompressionLevel::Fastest)
            } else {
                data
            };
            let places = [
                32 + body.len(),
                header.len(),
                32 + body.len() + header.len(),
                data.len(),
                unpacked,
            ];
            let name = format!("{name:\0<16}").into_bytes();
            index.extend(
                [
                    name,
                    words(&[packed.into(), version]),
                    quads(&places.map(|it| it as u64)),
                ]
                .concat(),
            );
            body.extend([header, data].concat());
        }
        [
            b"AMD_RDF ".to_vec(),
            words(&[3, 0]),
            quads(&[32 + body.len() as u64, index.len() as u64]),
            body,
            index,
        ]
        .concat()
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn quads(values: &[u64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// Each dispatch's statistics and all warnings, or the error.
fn stats(capture: &Path) -> Result<(Vec<String>, String), String> {
    let out = tempfile::tempdir().unwrap();
    let done = decode(capture, out.path(), &[Format::Stats]).map_err(|error| error.to_string())?;
    let tables = done
        .files
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap());
    Ok((tables.collect(), done.warnings.iter().collect()))
}

fn stats_of(bytes: &[u8]) -> Result<(Vec<String>, String), String> {
    let file = tempfile::Builder::new().suffix(".RGP").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    stats(file.path())
}

#[test]
fn a_classic_file_gives_the_statistics_of_its_pieces() {
    for (gfx, version) in [("gfx942", 6), ("gfx1100", 11), ("gfx1201", 12)] {
        let pieces = Pieces::new(gfx);
        assert_eq!(
            stats_of(&pieces.classic(&[0, 1], version)),
            Ok((vec![pieces.stats(2)], String::new())),
            "{gfx}"
        );
    }
}

#[test]
fn a_gfx9_trace_gets_the_header_that_mesa_leaves_out() {
    let mut pieces = Pieces::new("gfx906");
    let expected = pieces.stats(1);
    pieces.trace.drain(..8);
    assert_eq!(stats_of(&pieces.classic(&[0], 6)).unwrap().0, [expected]);
}

#[test]
fn an_engine_that_comes_again_starts_the_next_dispatch() {
    let pieces = Pieces::new("gfx1100");
    assert_eq!(
        stats_of(&pieces.classic(&[0, 1, 0], 11)).unwrap().0,
        [pieces.stats(2), pieces.stats(1)]
    );
}

#[test]
fn an_rdf_file_gives_the_statistics_of_its_pieces_and_is_called_unverified() {
    let pieces = Pieces::new("gfx1100");
    let (tables, warnings) = stats_of(&pieces.rdf()).unwrap();
    assert_eq!(tables, [pieces.stats(2)]);
    assert!(
        warnings.contains("RDF container is unverified"),
        "{warnings}"
    );
}

#[test]
fn a_chunk_cannot_unpack_to_more_than_it_says_or_than_the_limits() {
    let file = Pieces::new("gfx1100").rdf();
    let claiming = |size: u64| stats_of(&[&file[..file.len() - 8], &size.to_le_bytes()].concat());
    assert!(
        claiming(5 << 30)
            .unwrap_err()
            .contains("the limit is 4 GiB")
    );
    assert!(
        claiming(65 << 20)
            .unwrap_err()
            .contains("the limit for a file of its size is")
    );
    assert!(
        claiming(100)
            .unwrap()
            .1
            .contains("unpacks to more than the index says")
    );
    assert!(
        claiming(1 << 20)
            .unwrap()
            .1
            .contains("unpacks to less than the index says")
    );
}

#[test]
fn a_frame_cannot_ask_for_a_huge_window_nor_a_chunk_for_endless_records() {
    let pieces = Pieces::new("gfx1100");
    let mut file = pieces.rdf();
    let frame = file
        .windows(4)
        .rposition(|bytes| bytes == [0x28, 0xb5, 0x2f, 0xfd])
        .unwrap();
    // A window of 256 MiB.
    file[frame + 5] = 18 << 3;
    assert!(stats_of(&file).unwrap().1.contains("268435456"));

    let mut file = pieces.classic(&[0], 11);
    let count = file.len() - 4 * 40 - 4;
    file[count..][..4].fill(0xff);
    assert!(
        stats_of(&file)
            .unwrap_err()
            .contains("the limit of 262144 loader events")
    );
}

#[test]
fn a_file_that_is_cut_off_gives_what_it_has_and_says_so() {
    let pieces = Pieces::new("gfx1100");
    let (tables, warnings) =
        stats_of(&pieces.classic(&[0], 11)[..132 + pieces.trace.len() / 2]).unwrap();
    assert!(
        tables.len() == 1 && warnings.contains("cut off in its chunk at byte 108"),
        "{warnings}"
    );
    assert!(
        stats_of(&pieces.rdf()[..1000])
            .unwrap_err()
            .contains("cut off")
    );
}

#[test]
fn a_file_without_usable_traces_says_why() {
    let pieces = Pieces::new("gfx1100");
    for (bytes, why) in [
        (vec![], "not an .rgp capture"),
        (b"version https://git-lfs".to_vec(), "Git LFS"),
        (b"B00P".to_vec(), "cut off"),
        (pieces.classic(&[], 11), "holds no thread trace"),
        (pieces.classic(&[0], 5), "older than gfx9"),
    ] {
        assert!(stats_of(&bytes).unwrap_err().contains(why), "{why}");
    }
}

#[test]
fn a_file_beside_the_pieces_cut_out_of_it_is_not_counted_twice() {
    let (pieces, folder) = (Pieces::new("gfx1100"), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("same.rgp"), pieces.classic(&[0], 11)).unwrap();
    std::fs::write(folder.path().join("other.rgp"), pieces.classic(&[0, 1], 11)).unwrap();
    std::fs::write(
        folder.path().join("cut_shader_engine_0_1.att"),
        &pieces.trace,
    )
    .unwrap();
    let capture = open(folder.path());
    assert_eq!(
        capture
            .dispatches()
            .iter()
            .map(|dispatch| &dispatch.process)
            .collect::<Vec<_>>(),
        ["cut", "other"]
    );
}

#[test]
fn each_real_file_gives_the_statistics_of_the_pieces_cut_out_of_it() {
    let Some(corpus) = wavetap_testkit::assembled_corpus() else {
        return;
    };
    let folders = wavetap_testkit::files(&corpus.join("traces"), "");
    let files: Vec<_> = folders
        .iter()
        .flat_map(|folder| wavetap_testkit::files(folder, ".rgp"))
        .collect();
    assert!(!files.is_empty());
    for file in files {
        let folder = file.parent().unwrap();
        assert!(
            open(folder)
                .dispatches()
                .iter()
                .all(|dispatch| dispatch.traces[0].path() != file)
        );
        let alone = stats(&file).unwrap();
        assert!(alone.0[0].contains("s_endpgm"));
        assert_eq!(alone, stats(folder).unwrap(), "{}", file.display());
    }
}

#[test]
fn no_damage_to_a_container_causes_a_panic() {
    let pieces = Pieces::new("gfx1100");
    let files = [pieces.classic(&[0], 11), pieces.rdf()];
    // The headers and tables are near the two ends.
    let damage = prop::collection::vec(
        (-400..140isize, prop_oneof![Just(0), Just(255), any::<u8>()]),
        1..4,
    );
    proptest!(wavetap_testkit::seeded(120), |(kind in 0..2usize, damage in damage)| {
        let mut file = files[kind].clone();
        let size = file.len() as isize;
        damage.into_iter().for_each(|(at, byte)| file[at.rem_euclid(size) as usize] = byte);
        prop_assert!(stats_of(&file).map_or_else(|why| why.contains(".RGP"), |(tables, _)| !tables.is_empty()));
    });
}

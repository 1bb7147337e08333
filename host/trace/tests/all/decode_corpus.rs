//! Real captures decode to what AMD's decoder gives.

use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::stitch::Stitcher;
use wavetap_core::sqtt::{Pc, Piece, Records, Sink};
use wavetap_host::Families;
use wavetap_testkit::{assembled_corpus, corpus, files};
use wavetap_trace::capture::{Capture, NamedCode};
use wavetap_trace::decode::{Detail, Observer, Options, Stitched, decode};
use wavetap_trace::export::{Format, export};
use wavetap_trace::stats::Summer;

/// The captures whose addresses AMD's decoder gets right, with their `capture.json`.
fn captures(corpus: Option<PathBuf>) -> impl Iterator<Item = (PathBuf, Value)> {
    let folders = corpus
        .into_iter()
        .flat_map(|corpus| files(&corpus.join("traces"), ""));
    let described = folders.map(|folder| {
        (
            serde_json::from_slice(&std::fs::read(folder.join("capture.json")).unwrap()).unwrap(),
            folder,
        )
    });
    described
        .map(|(facts, folder): (Value, _)| (folder, facts))
        .filter(|(_, facts)| facts["compare_instructions"] == true)
}

/// Hits, latency, stall and idle by code object and address.
type Sums = BTreeMap<(u64, u64), [i64; 4]>;

fn rows(file: &Path) -> impl Iterator<Item = ((u64, u64), String, [i64; 4])> + use<> {
    let rows = csv::Reader::from_path(file)
        .unwrap()
        .into_records()
        .map(Result::unwrap)
        .filter(|row| !row[2].starts_with(';'));
    rows.map(|row| {
        (
            (row[0].parse().unwrap(), row[1].parse().unwrap()),
            row[2].to_owned(),
            [3, 4, 5, 6].map(|at| row[at].parse().unwrap()),
        )
    })
}

fn sums(file: &Path) -> Sums {
    rows(file)
        .filter(|row| row.2[0] > 0)
        .map(|(at, _, sums)| (at, sums))
        .collect()
}

struct FromText<'a> {
    stitcher: Stitcher,
    summer: Summer,
    fetch: &'a dyn Fn(Pc) -> Option<Instruction>,
}

impl Sink for FromText<'_> {
    fn records(&mut self, _: Records<'_>) {}

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let stitched = self.stitcher.stitch(piece, &mut self.fetch);
        self.summer.piece(&stitched);
        stitched.taken
    }
}

#[test]
fn every_capture_stitches_to_the_expected_listing_with_the_expected_sums() {
    let families = Families::linked();
    for (folder, facts) in captures(corpus()) {
        let family = families
            .get(facts["gfx"].as_str().unwrap().parse().unwrap())
            .unwrap();
        let hex = |text: &Value| u64::from_str_radix(&text.as_str()?[2..], 16).ok();
        let objects = facts["code_objects"].as_array().unwrap().iter();
        let bases: HashMap<_, _> = objects
            .filter_map(|it| Some((it["id"].as_u64()?, hex(&it["load_address"])?)))
            .collect();
        for dispatch in Capture::open(std::slice::from_ref(&folder), &[])
            .unwrap()
            .dispatches()
        {
            let expected = folder.join(format!("expected/stats_{}.csv", dispatch.id));
            let listing: BTreeMap<_, _> = rows(&expected).map(|(at, text, _)| (at, text)).collect();
            let place = |pc: Pc| match pc.code_object {
                0 => bases
                    .iter()
                    .map(|(id, base)| (*id, pc.address.wrapping_sub(*base)))
                    .find(|at| listing.contains_key(at)),
                id => Some((id, pc.address)),
            };
            let mut found = Sums::new();
            for trace in dispatch
                .traces
                .iter()
                .map(|trace| std::fs::read(trace.path()).unwrap())
            {
                let info = family.recognise(&trace).unwrap();
                let fetch = |pc| {
                    let at = place(pc)?;
                    let size = listing
                        .range((at.0, at.1 + 1)..)
                        .next()
                        .map_or(4, |(next, _)| next.1.wrapping_sub(at.1));
                    wavetap_host::Families::linked()
                        .listing_reader(info.generation)
                        .unwrap()
                        .read(listing.get(&at)?, size as u32)
                };
                let mut sink = FromText {
                    stitcher: Stitcher::new(info),
                    summer: Summer::default(),
                    fetch: &fetch,
                };
                let mut decoder = family.decoder(&trace, Detail::PIECES).unwrap();
                decoder.feed(&trace, true, &mut sink);
                let mut summary = decoder.finish(&mut sink);
                let program = sink.stitcher.finish(&mut summary);
                assert_eq!(summary.limits_passed().next(), None, "{folder:?}");
                for (line, sums) in program
                    .lines()
                    .iter()
                    .zip(sink.summer.by_line())
                    .filter(|(_, sums)| sums.hits > 0)
                {
                    let total = found.entry(place(line.pc).unwrap()).or_default();
                    *total = [
                        total[0] + sums.hits as i64,
                        total[1] + sums.latency,
                        total[2] + sums.stall,
                        total[3] + sums.idle,
                    ];
                }
            }
            assert!(found == sums(&expected), "{expected:?}");
        }
    }
}

/// Opens a capture with its code objects named, as those without an ELF magic must be, but with no load address.
fn open(folder: &Path) -> Capture {
    let code: Vec<_> = files(folder, ".out")
        .into_iter()
        .map(|path| NamedCode::new(path, None))
        .collect();
    Capture::open(&[folder.to_owned()], &code).unwrap()
}

#[test]
fn records_come_in_the_order_of_amds_decoder_and_load_addresses_are_inferred() {
    let options = Options::new(&Families::linked());
    // The large ones add time but no other kind of record.
    for (folder, _) in
        captures(assembled_corpus()).filter(|(folder, _)| open(folder).size() < 400_000)
    {
        let (capture, out) = (open(&folder), tempfile::tempdir().unwrap());
        export(
            &capture,
            out.path(),
            &[Format::Records, Format::Stats],
            &options,
        )
        .unwrap();
        for dispatch in capture.dispatches() {
            let [written] = &files(out.path(), &format!("_{}.csv", dispatch.id))[..] else {
                panic!("{folder:?}")
            };
            assert!(
                sums(written) == sums(&folder.join(format!("expected/stats_{}.csv", dispatch.id))),
                "{folder:?}"
            );
            for name in dispatch
                .traces
                .iter()
                .map(|trace| format!("{}.records.jsonl", trace.name))
            {
                let unpacked = Command::new("gzip")
                    .arg("-dc")
                    .arg(folder.join(format!("expected/{name}.gz")))
                    .output()
                    .unwrap();
                let expected = String::from_utf8(unpacked.stdout).unwrap();
                let written = std::fs::read_to_string(out.path().join(&name))
                    .unwrap()
                    .replacen(r#","version":1"#, "", 1);
                assert_eq!(
                    written
                        .lines()
                        .zip(expected.lines())
                        .find(|(ours, amds)| ours != amds),
                    None,
                    "{folder:?} {name}"
                );
                assert_eq!(written.len(), expected.len(), "{folder:?} {name}");
            }
        }
    }
}

#[test]
fn barrier_waits_that_amds_decoder_misplaces_are_where_they_ran() {
    struct Addresses(Vec<Vec<u64>>);
    impl Observer for Addresses {
        fn piece(&mut self, piece: &Stitched<'_>) {
            self.0.push(
                piece
                    .lines
                    .iter()
                    .map(|line| piece.program[*line].pc.address % 4096)
                    .collect(),
            );
        }
    }
    let Some(corpus) = assembled_corpus() else {
        return;
    };
    let (capture, mut waves) = (
        open(&corpus.join("traces/gfx1201-wavesync")),
        Addresses(Vec::new()),
    );
    for trace in &capture.dispatches()[0].traces[..2] {
        decode(
            &capture.dispatches()[0],
            trace,
            &Options::new(&Families::linked()),
            Detail::PIECES,
            &mut waves,
        )
        .unwrap();
    }
    assert_eq!(
        waves.0,
        vec![Vec::from_iter((0..29).map(|index| 256 + 4 * index)); 64]
    );
}

//! A host that has never heard of a family gets all its services from a library.

use std::path::{Path, PathBuf};
use wavetap_core::GpuAddress;
use wavetap_core::counters::{Layout, Request};
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::{Category, Detail, Location, Piece, Records, Sink, Step};
use wavetap_gfx12::{GFX1201, Gfx12};
use wavetap_host::agent::Agent;
use wavetap_host::counters::Catalogue;
use wavetap_host::{Families, Family, Gfx};

const GFX1390: Gfx = Gfx::new(13, 9, 0);

fn library() -> PathBuf {
    std::env::current_exe()
        .unwrap()
        .with_file_name("libwavetap_made_up.so")
}

fn loaded() -> Families {
    Families::with_plugins(&[library()], |_| {}).unwrap()
}

#[test]
fn its_counters_are_planned_built_and_evaluated() {
    assert!(Families::linked().get(GFX1390).is_err());
    let families = loaded();
    let agent = Agent::typical(&families, GFX1390).unwrap();
    let plan = Catalogue::new(&families, &agent)
        .unwrap()
        .plan(["rays"])
        .unwrap();
    assert_eq!(plan.passes().len(), 2);

    let pass = &plan.passes()[0];
    let layout = Layout::new(&agent.gpu(&families).unwrap(), &Request::new(pass.events())).unwrap();
    let mut commands = [0; 4096];
    let built = layout
        .build(&mut commands, GpuAddress(0x10_0000), GpuAddress(0x20_0000))
        .unwrap();
    let selects_a_ray_event = |words: &[u32]| words == [0xa000 + 0x3f82 - 0xc000, 2];
    assert!(
        commands[built.start_dwords]
            .windows(2)
            .any(selects_a_ray_event)
    );

    let output = 5u64.to_le_bytes().repeat(pass.output_bytes() / 8);
    assert_eq!(
        Vec::from_iter(pass.evaluator().totals(&output)),
        [("RayHitRate", Some(100.0)), ("Wavefronts", Some(120.0))]
    );
}

/// Keeps everything that it is given, as text.
#[derive(Default)]
struct Log(Vec<String>);

impl Sink for Log {
    fn records(&mut self, records: Records<'_>) {
        self.0.push(format!("{records:?}"));
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        self.0.push(format!("{piece:?}"));
        piece.ready
    }

    fn horizon(&mut self, time: i64) {
        self.0.push(time.to_string());
    }
}

/// Everything that a family says about its sample kernel and a trace of one wave.
fn answers(family: &dyn Family, gfx: Gfx, detail: Detail) -> Vec<String> {
    let wave = Location {
        cu: 1,
        simd: 0,
        slot: 2,
    };
    let issues = (0..3000).map(|at| Step::issue(20 + 4 * at, wave, Category::VALU, 1));
    let steps: Vec<_> = [Step::wave_start(10, wave, 0)]
        .into_iter()
        .chain(issues)
        .chain([Step::wave_end(20_000, wave)])
        .collect();
    let trace = family.write_trace(gfx, wave, &steps).unwrap();
    let (mut decoder, mut log) = (family.decoder(&trace, detail).unwrap(), Log::default());
    assert_eq!(decoder.feed(&trace, true, &mut log), trace.len());
    let summary = decoder.finish(&mut log);
    assert!(log.0.concat().matches("VALU").count() >= 3000);

    let wmma_then_end = [0xcc40_4000u32, 0x1c02_0100, 0xbfb0_0000]
        .map(u32::to_le_bytes)
        .concat();
    let mut found = [Instruction::UNKNOWN; 4];
    assert_eq!(family.classify(gfx, &wmma_then_end, &mut found), 2);
    let cycles = family.matrix_cycles(gfx, &found[0]).unwrap();
    let tables = (
        family.occupancy_limits(gfx).unwrap(),
        family.sample_kernels(gfx).unwrap(),
    );
    log.0.push(format!(
        "{summary:?} {:?} {found:?} {cycles} {tables:?}",
        family.recognise(&trace).unwrap()
    ));
    log.0
}

#[test]
fn its_traces_and_instructions_come_out_as_those_of_the_linked_relative() {
    let families = loaded();
    let family = families.get(GFX1390).unwrap().as_ref();
    for detail in [Detail::PIECES, Detail::WHOLE_WAVES] {
        assert!(
            answers(family, GFX1390, detail) == answers(&Gfx12, GFX1201.gfx, detail),
            "{detail}"
        );
    }
    assert!(
        family.decoder(&[0xff; 8], Detail::PIECES).is_none() && family.chip(GFX1201.gfx).is_none()
    );
}

#[test]
fn a_named_plugin_comes_before_every_other_family() {
    let families = loaded();
    assert_eq!(families.iter().next().unwrap().name(), "made_up");
    assert_eq!(families.plugins()[0], library().canonicalize().unwrap());
}

fn refusal(path: &Path) -> String {
    let error = Families::default().load(path).unwrap_err().to_string();
    assert!(error.contains(path.to_str().unwrap()), "{error}");
    error
}

#[test]
fn another_version_and_a_library_that_is_no_plugin_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let original = std::fs::read(library()).unwrap();
    let header = [
        b"wavetap\x7f".as_slice(),
        &wavetap_plugin::VERSION.to_ne_bytes(),
    ]
    .concat();
    let headers: Vec<_> = (0..original.len())
        .step_by(4)
        .filter(|&at| original[at..].starts_with(&header))
        .collect();
    for (offset, why) in [
        (8, "ABI version 66, and this program has version 2"),
        (12, "another revision"),
        (0, "not a wavetap"),
    ] {
        let mut changed = original.clone();
        headers.iter().for_each(|at| changed[at + offset] ^= 0x40);
        let path = folder.path().join(format!("libwavetap_{offset}.so"));
        std::fs::write(&path, changed).unwrap();
        assert!(refusal(&path).contains(why), "{}", refusal(&path));
    }
    let cut = folder.path().join("libwavetap_cut.so");
    std::fs::write(&cut, &original[..original.len() / 2]).unwrap();
    for path in [cut, std::env::current_exe().unwrap(), folder.path().into()] {
        assert!(refusal(&path).contains("not a wavetap plugin"));
    }
}

//! A code object's `.sqtt_funcmap`, and the words that the waves of two kernels write under it.
#![no_main]

use std::sync::LazyLock;
use wavetap_core::sqtt::{Location, Step};
use wavetap_fuzz::sample::{Sample, capture};
use wavetap_fuzz::{analyse, join, options, split, target};
use wavetap_trace::export::{Format, export};

const BASE: u64 = 0x7f00_0000_0000;
const NAMES: &str = "F:1:_Z1fv@a.hip:7\nU:2:u\nP:3:p\nR:3:extra_payload_count=1\nM:shader_clock_bits=8;shader_clock_shift=2";
const WORDS: &[u8] = b"\0\0\0\0\0\x08\x06\0\0\x01\x08\x0a\0\0\x05\x08\x0c\0\0\0\x08\x01\0\0\0\x08\x01\0\0\0\x01\0\0\0\0\x02\x01\0\0\0";

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| Sample::new("gfx1201"));

target!(
    [NAMES, ""].map(|names| join(&[names.as_bytes(), WORDS])),
    run
);

/// A step for each five bytes. The first says which, in which slot and how much later; the others are a word.
fn steps(script: &[u8]) -> Vec<Step> {
    let kernel = &SAMPLE.kernel;
    let launch =
        |time, offset| Step::dispatch(time, BASE + kernel.entry() + offset, [64, 1, 1], [0, 0]);
    let mut steps = Vec::from_iter(Step::code_object(0, 1, BASE, kernel.elf().len() as u64));
    steps.push(launch(0, 0));
    let mut time = 4;
    for &[control, a, b, c, d] in script.as_chunks().0 {
        time += 4 << (control >> 6);
        let wave = Location {
            slot: control >> 4 & 3,
            ..Location::default()
        };
        steps.push(match control & 15 {
            0 => Step::wave_start(time, wave, 0),
            1 => Step::wave_end(time, wave),
            2 => launch(time, u64::from(a & 1) << 8),
            3 => Step::immediate(time, wave),
            _ => Step::shader_data(time, wave, u32::from_le_bytes([a, b, c, d])),
        });
    }
    steps
}

fn run(input: &[u8]) {
    let [names, script] = split(input);
    let section = (!names.is_empty()).then(|| (".sqtt_funcmap", names.to_vec()));
    let elf = wavetap_testkit::with_sections(SAMPLE.kernel.elf(), section.as_slice());
    let family = SAMPLE.family();
    let trace = family.write_trace(SAMPLE.gfx, Location::default(), &steps(script));
    let capture = capture(&trace.unwrap(), &elf);
    analyse(&capture);
    let folder = tempfile::tempdir().unwrap();
    export(&capture, folder.path(), &[Format::Perfetto], &options()).unwrap();
}

//! The JSON files of a viewer folder, through the report.
#![no_main]

use wavetap_fuzz::sample::{Sample, capture};
use wavetap_fuzz::{analyse, open, options, pack, target, unpack};
use wavetap_trace::export::{Format, export};

const FILES: [&str; 7] = [
    "filenames.json",
    "se0_sm0_sl0_wv0.json",
    "occupancy.json",
    "se0_perfcounter.json",
    "shaderdata_0_0.json",
    "wavetap.json",
    "code.json",
];

target!(
    ["gfx950", "gfx1201"]
        .map(Sample::new)
        .iter()
        .flat_map(seeds),
    run
);

fn seeds(sample: &Sample) -> [Vec<u8>; 2] {
    [sample.trace(), sample.rare_trace()].map(|trace| {
        let folder = tempfile::tempdir().unwrap();
        let done = export(
            &capture(&trace, sample.kernel.elf()),
            folder.path(),
            &[Format::Viewer],
            &options(),
        );
        pack(FILES, &done.unwrap().files[0])
    })
}

fn run(input: &[u8]) {
    let folder = unpack(FILES, input);
    if let Some(capture) = open(folder.path()) {
        analyse(&capture);
    }
}

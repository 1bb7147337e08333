//! Every file of PC samples, with the code that they are in, through the report.
#![no_main]

use wavetap_capture::pc_samples::{Block, StoredSample};
use wavetap_core::sampling::{Method, RawSample};
use wavetap_fuzz::{FAMILIES, analyse_files, join, target};
use wavetap_host::kernel::Kernel;
use wavetap_testkit::pc_samples::{viewer_folder, write_json, write_table};

const FILES: [&str; 7] = [
    "1_pc_sampling_stochastic.csv",
    "1_kernel_trace.csv",
    "1_results.json",
    "1_pc_samples.bin",
    "1_gfx942_code_object_id_1.out",
    "ui_output/filenames.json",
    "ui_output/code.json",
];

target!(seeds(), |input| analyse_files(FILES, input));

/// One format hides the others, so each has a seed of its own.
fn seeds() -> Vec<Vec<u8>> {
    let mut table = Vec::new();
    write_table(&mut table, 10, 10_000).unwrap();
    let trace = wavetap_testkit::rocprof::kernel_trace(2).into_bytes();
    let mut json = Vec::new();
    write_json(&mut json, 10).unwrap();
    let [index, listing] = viewer_folder().map(String::into_bytes);
    let (raw, code) = recorded();
    let seed = |first: usize, files: &[Vec<u8>]| join(&[&vec![Vec::new(); first], files].concat());
    vec![
        seed(0, &[table, trace]),
        seed(2, &[json]),
        seed(3, &[raw, code]),
        seed(5, &[index, listing]),
    ]
}

fn recorded() -> (Vec<u8>, Vec<u8>) {
    let gfx = "gfx942".parse().unwrap();
    let kernel = Kernel::sample(FAMILIES.get(gfx).unwrap().as_ref(), gfx).unwrap();
    let object = wavetap_trace::code::CodeObject::parse(kernel.elf().to_vec()).unwrap();
    let entry = object.entry_points()[0] as u32;
    let sample = |number: u32| StoredSample {
        raw: RawSample {
            snapshot: [1 | number << 7, 4, 0],
            ..RawSample::default()
        },
        code_object: 1,
        address: entry + 24 * number,
        ..StoredSample::default()
    };
    let block = Block {
        gpu_id: 1,
        gfx,
        method: Method::Stochastic,
        interval: 256,
        lost: 1,
        invalid: 1,
        samples: &Vec::from_iter((0..8).map(sample)),
    };
    (block.to_bytes(), kernel.elf().to_vec())
}

//! The file of PC samples that `record` writes, with the code that they are in, through the report.
#![no_main]

use wavetap_capture::pc_samples::{Block, StoredSample};
use wavetap_core::sampling::{Method, RawSample};
use wavetap_fuzz::{FAMILIES, analyse_files, join, target};
use wavetap_host::kernel::Kernel;

const FILES: [&str; 2] = ["1_pc_samples.bin", "1_gfx942_code_object_id_1.out"];

target!([seed()], |input| analyse_files(FILES, input));

fn seed() -> Vec<u8> {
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
    join(&[block.to_bytes(), kernel.elf().to_vec()])
}

//! The time and peak memory of a report as the number of PC samples grows, in each format.

mod measure;

use measure::measure;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use wavetap_capture::pc_samples::{Block, StoredSample};
use wavetap_core::Gfx;
use wavetap_core::sampling::{Method, RawSample};
use wavetap_testkit::pc_samples::{write_json, write_table};

/// Samples at 5,000 addresses on 256 compute units.
fn write_recorded(file: &mut impl Write, samples: u64) -> io::Result<()> {
    const BLOCK: u64 = 50_000;
    let sample = |number: u64| StoredSample {
        raw: RawSample {
            hardware_id: (number as u32 % 256) << 8,
            snapshot: [1 | (number as u32 % 3) << 7, 8, 0],
            timestamp: 100 * number,
            ..RawSample::default()
        },
        code_object: 1,
        address: (number * 7919 % 5000 * 4) as u32,
        ..StoredSample::default()
    };
    for first in (0..samples).step_by(BLOCK as usize) {
        let block = Block {
            gpu_id: 1,
            gfx: Gfx::new(9, 4, 2),
            method: Method::Stochastic,
            interval: 1 << 20,
            lost: 0,
            invalid: 0,
            samples: &Vec::from_iter((first..first + BLOCK).map(sample)),
        };
        file.write_all(&block.to_bytes())?;
    }
    Ok(())
}

fn case(name: &str, write: impl Fn(&mut BufWriter<File>, u64) -> io::Result<()>) {
    for samples in [100_000, 10_000_000] {
        let folder = tempfile::tempdir().unwrap();
        let mut file = BufWriter::new(File::create(folder.path().join(name)).unwrap());
        write(&mut file, samples)
            .and_then(|()| file.flush())
            .unwrap();
        let measured = measure(folder.path(), &["report", "--disassembler", "none"]);
        println!("{name:30} {samples:8} samples: {measured}");
    }
}

fn main() {
    case("1_pc_samples.bin", write_recorded);
    case("1_pc_sampling_stochastic.csv", |file, samples| {
        write_table(file, samples, 0)
    });
    case("1_results.json", write_json);
}

//! rocprofv3's CSV of PC samples, with the kernel trace that names its kernels, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, join, target};

const FILES: [&str; 2] = ["1_pc_sampling_stochastic.csv", "1_kernel_trace.csv"];

target!([seed()], |input| analyse_files(FILES, input));

fn seed() -> Vec<u8> {
    let mut table = Vec::new();
    wavetap_testkit::pc_samples::write_table(&mut table, 10, 10_000).unwrap();
    let trace = wavetap_testkit::rocprof::kernel_trace(2);
    join(&[table, trace.into_bytes()])
}

//! rocprofv3's JSON with PC samples, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, target};

target!([seed()], |input| analyse_files(["1_results.json"], input));

fn seed() -> Vec<u8> {
    let mut json = Vec::new();
    wavetap_testkit::pc_samples::write_json(&mut json, 10).unwrap();
    json
}

//! rocprofv3's JSON, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, target};
use wavetap_testkit::rocprof::results_json;

target!([results_json(2, true), results_json(3, false)], |input| {
    analyse_files(["1_results.json"], input)
});

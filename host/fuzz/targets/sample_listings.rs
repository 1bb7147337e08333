//! A viewer folder of PC samples, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, join, target};
use wavetap_testkit::pc_samples::viewer_folder;

const FILES: [&str; 2] = ["ui_output/filenames.json", "ui_output/code.json"];

target!([join(&viewer_folder())], |input| analyse_files(
    FILES, input
));

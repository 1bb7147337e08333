//! The rocpd database, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, target};
use wavetap_testkit::rocprof::database_script;

target!([seed(false), seed(true)], |input| analyse_files(
    ["1_results.db"],
    input
));

fn seed(is_counted: bool) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let database = rusqlite::Connection::open(file.path()).unwrap();
    // The smallest pages leave the fewest bytes that mean nothing.
    database.execute_batch("PRAGMA page_size = 512").unwrap();
    database
        .execute_batch(&database_script(1, 3, is_counted))
        .unwrap();
    std::fs::read(file.path()).unwrap()
}

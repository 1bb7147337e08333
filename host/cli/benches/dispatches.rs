//! The time and peak memory of a report as the number of dispatches grows, in each of rocprofv3's formats.

mod measure;

use measure::measure;
use std::path::Path;
use wavetap_testkit::rocprof::{database_script, kernel_trace, results_json};

fn database(folder: &Path, dispatches: u64, is_counted: bool) {
    let database = rusqlite::Connection::open(folder.join("1_results.db")).unwrap();
    database
        .execute_batch(&database_script(1, dispatches, is_counted))
        .unwrap();
}

fn case(name: &str, write: impl Fn(&Path, u64)) {
    for dispatches in [100_000, 1_000_000] {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), dispatches);
        println!(
            "{name:32} {dispatches:8} dispatches: {}",
            measure(folder.path(), &["report"])
        );
    }
}

fn main() {
    case("database", |folder, dispatches| {
        database(folder, dispatches, false)
    });
    case("database with counters", |folder, dispatches| {
        database(folder, dispatches, true)
    });
    case("JSON", |folder, dispatches| {
        std::fs::write(
            folder.join("1_results.json"),
            results_json(dispatches, false),
        )
        .unwrap();
    });
    case("kernel trace, first row last", |folder, dispatches| {
        let text = kernel_trace(dispatches);
        let mut lines: Vec<_> = text.lines().collect();
        lines[1..].rotate_left(1);
        std::fs::write(folder.join("1_kernel_trace.csv"), lines.join("\n")).unwrap();
    });
}

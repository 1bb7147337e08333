//! Code that wavetap's tests share: where the reference data is, how a test says that it skipped, fixed seeds, and the lists
//! of what has been released.

mod debug_info;
pub mod pc_samples;
mod pin;
pub mod rocprof;

pub use pin::{Pinned, assert_pinned};

pub use debug_info::{with_sections, with_source_file};

use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Says that the running test left something out. It writes past the test harness's capture, so that it is seen.
pub fn skip(why: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {why}\n", thread.name().unwrap_or("a test"));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// `found`, after noting a skip if it is `None`. In CI, where `what` must be present, its absence fails the test.
pub fn required<T>(found: Option<T>, what: &str) -> Option<T> {
    if found.is_none() {
        assert!(
            std::env::var_os("WAVETAP_TESTS_STRICT").is_none(),
            "needs {what}"
        );
        skip(&format!("needs {what}"));
    }
    found
}

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared")
        .join(name)
}

/// The corpus of real captures: `WAVETAP_CORPUS`, else `../shared/corpus`. It may lack code objects.
pub fn corpus() -> Option<PathBuf> {
    let folder = std::env::var_os("WAVETAP_CORPUS").map_or_else(|| shared("corpus"), PathBuf::from);
    required(
        folder.join("traces").is_dir().then_some(folder),
        "the corpus of real captures (WAVETAP_CORPUS)",
    )
}

/// The corpus, if it was assembled with its real code objects.
pub fn assembled_corpus() -> Option<PathBuf> {
    let folder = corpus()?;
    let assembled = !files(&folder.join("traces/gfx950-fill"), ".out").is_empty();
    if !assembled {
        skip("needs a corpus with real code objects (WAVETAP_CORPUS)");
    }
    assembled.then_some(folder)
}

/// The reference packet streams and hardware tables in `../shared/pm4`.
pub fn pm4() -> Option<PathBuf> {
    let folder = shared("pm4");
    required(
        folder.is_dir().then_some(folder),
        "AMD's reference streams (../shared/pm4)",
    )
}

/// The entries of `folder` whose names end with `suffix`, sorted.
pub fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut found: Vec<_> = entries
        .filter(|path| path.to_string_lossy().ends_with(suffix))
        .collect();
    found.sort();
    found
}

/// Settings for a property test that tries the same `cases` on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5157),
        failure_persistence: None,
        ..Config::default()
    }
}

//! Code that the fuzz targets share. A panic, an overflow, or much time or memory for a small input is a finding.

pub mod counters;
pub mod requests;
pub mod sample;
pub mod traces;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use tempfile::TempDir;
use wavetap_host::Families;
use wavetap_trace::capture::Capture;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{Analysis, Focus, Query, Report, Selection};
use wavetap_trace::{Hints, text};

pub static FAMILIES: LazyLock<Families> = LazyLock::new(Families::linked);

/// One target of each family and each format of trace.
pub const GPUS: [&str; 6] = [
    "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
];

/// Stands between the parts of an input that is several files.
const SEPARATOR: &[u8] = b"\n-8<-\n";

/// Declares a target from its seeds and the function that takes an input.
#[macro_export]
macro_rules! target {
    ($seeds:expr, $run:expr) => {
        libfuzzer_sys::fuzz_target!(init: $crate::sow(env!("CARGO_BIN_NAME"), $seeds), |input: &[u8]| $run(input));
    };
}

/// Writes `seeds` where cargo-fuzz keeps the target's corpus, before libFuzzer reads it.
pub fn sow(target: &str, seeds: impl IntoIterator<Item: AsRef<[u8]>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    for (number, seed) in seeds.into_iter().enumerate() {
        save(&corpus, &format!("seed-{number}"), seed.as_ref());
    }
}

pub fn join(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    Vec::from_iter(parts.iter().map(AsRef::as_ref)).join(SEPARATOR)
}

/// The first `N` parts of what [`join`] made. Those that it lacks are empty.
pub fn split<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let is_separator =
            |at: &usize| input[*at] == SEPARATOR[0] && input[*at..].starts_with(SEPARATOR);
        let (part, rest) =
            input.split_at((0..input.len()).find(is_separator).unwrap_or(input.len()));
        input = rest.strip_prefix(SEPARATOR).unwrap_or_default();
        part
    })
}

pub fn save(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A folder with each part of `input` that is not empty under its name.
pub fn unpack<const N: usize>(names: [&str; N], input: &[u8]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, part) in names
        .into_iter()
        .zip(split::<N>(input))
        .filter(|(_, part)| !part.is_empty())
    {
        save(folder.path(), name, part);
    }
    folder
}

/// The input that [`unpack`] would turn into these files of `folder`.
pub fn pack<const N: usize>(names: [&str; N], folder: &Path) -> Vec<u8> {
    join(&names.map(|name| std::fs::read(folder.join(name)).unwrap_or_default()))
}

pub fn options() -> Options {
    Options::new(&FAMILIES).with_threads(1)
}

pub fn open(path: &Path) -> Option<Capture> {
    Capture::open(&[path.to_owned()], &[]).ok()
}

/// Analyses a folder with the parts of `input` under these `names`.
pub fn analyse_files<const N: usize>(names: [&str; N], input: &[u8]) {
    let folder = unpack(names, input);
    if let Some(capture) = open(folder.path()) {
        analyse(&capture);
    }
}

/// Reports on `capture`, with a listing if it has one, and compares the report with itself.
pub fn analyse(capture: &Capture) {
    let options = options();
    let Ok(analysis) = Analysis::new(capture, &options, Selection::default()) else {
        return;
    };
    if let Ok(diff) = analysis.diff(&analysis) {
        assert!(!diff.changed, "a report differs from itself");
    }
    analysis.timeline();
    let listing = Query {
        focus: Some(Focus::Listing),
        wave: "0.0".parse().ok(),
        ..Query::default()
    };
    if let Ok(mut report) = analysis
        .report(&listing)
        .or_else(|_| analysis.report(&Query::default()))
    {
        text::report(&report, None, text::Extent::default(), Hints::default());
        report.fit(Report::DEFAULT_BYTES);
    }
}

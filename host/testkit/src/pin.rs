//! Lists of what has been released, which may grow and never shrink.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Words under headings, such as the flags of each command. A file has a line for each heading: `HEADING: WORD...`.
pub type Pinned = BTreeMap<String, BTreeSet<String>>;

/// Fails if `current` lacks anything that `file` lists, or has more. With `WAVETAP_PIN` set, more is added to the file.
pub fn assert_pinned(file: impl AsRef<Path>, current: &Pinned) {
    let file = file.as_ref();
    let text =
        std::fs::read_to_string(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()));
    let lines = text.lines().filter_map(|line| line.split_once(": "));
    let released: Pinned = lines
        .map(|(heading, words)| (heading.into(), words.split(' ').map(Into::into).collect()))
        .collect();

    let lost = lacking(current, &released);
    assert!(
        lost.is_empty(),
        "users rely on what {} lists, and this is gone:\n{lost}",
        file.display()
    );
    let new = lacking(&released, current);
    if std::env::var_os("WAVETAP_PIN").is_some() {
        std::fs::write(file, lacking(&Pinned::new(), current)).expect("the list can be written");
    } else {
        assert!(
            new.is_empty(),
            "to keep this for good, run the test with WAVETAP_PIN=1:\n{new}"
        );
    }
}

/// The part of `wanted` that `present` does not have, in the form of a file.
fn lacking(present: &Pinned, wanted: &Pinned) -> String {
    let line = |(heading, words): (&String, &BTreeSet<String>)| {
        let is_absent =
            |word: &&String| present.get(heading).is_none_or(|has| !has.contains(*word));
        let absent: Vec<_> = words.iter().filter(is_absent).map(String::as_str).collect();
        (!absent.is_empty()).then(|| format!("{heading}: {}\n", absent.join(" ")))
    };
    wanted.iter().filter_map(line).collect()
}

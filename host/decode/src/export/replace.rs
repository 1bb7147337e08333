//! Which files an export may replace: only those that wavetap wrote.

use crate::decode::Health;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use wavetap_capture::output::{WriteError, write_file};

/// The reason why something that is in the way of an output stays.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("it exists, and is not {0} that wavetap wrote")]
    Foreign(&'static str),
    #[error(
        "it lists more code than the new one would, for which code objects or waves are missing"
    )]
    BetterListing,
    #[error("a file or link of that name is in the way")]
    NotAFolder,
    #[error("it exists and holds \"{0}\", which is no part of a viewer folder")]
    Holds(String),
    #[error("it exists and is no viewer folder, as it has no {0}")]
    Lacks(&'static str),
}

impl Obstacle {
    pub(super) fn at(self, path: &Path) -> WriteError {
        let message = format!("{self}; move it, or write somewhere else");
        WriteError::new(path, io::Error::new(io::ErrorKind::AlreadyExists, message))
    }
}

/// Whether writing to `path` would destroy something. A pipe or a device is written through, and loses nothing.
fn has_contents(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|there| there.is_file() && there.len() > 0)
}

/// Whether a listing may lack code that ran. An earlier and longer one may then be the only copy of that code.
pub(super) fn may_lack_code(health: &Health) -> bool {
    health.stitched < health.instructions || health.instructions == 0
}

/// Refuses if `path` holds a file whose first 4 KiB `is_ours` does not know. `kind` names ours, as in "a page".
pub fn check_replaceable(
    path: &Path,
    kind: &'static str,
    is_ours: impl FnOnce(&str) -> bool,
) -> Result<(), WriteError> {
    if !has_contents(path) {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(4096).read_to_end(&mut start))
        .map_err(|cause| WriteError::new(path, cause))?;
    if is_ours(&String::from_utf8_lossy(&start)) {
        Ok(())
    } else {
        Err(Obstacle::Foreign(kind).at(path))
    }
}

/// A line of a folder's [`Ledger`].
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Checksum {
    version: u32,
    bytes: usize,
    fnv1a: u64,
}

impl Checksum {
    fn of(contents: &[u8]) -> Self {
        let mut fnv1a = 0xcbf2_9ce4_8422_2325_u64;
        for byte in contents {
            fnv1a = (fnv1a ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
        }
        Self {
            version: 1,
            bytes: contents.len(),
            fnv1a,
        }
    }
}

/// The checksums of the `stats_*.csv` that wavetap wrote, by folder.
///
/// Those files have rocprofv3's names and exactly its form, so they have no room for a mark of their own. Each output
/// folder has a hidden file of checksums instead. It is only appended to, so several processes can share it.
#[derive(Default)]
pub(super) struct Ledger(Mutex<HashMap<PathBuf, HashSet<Checksum>>>);

impl Ledger {
    const FILE_NAME: &str = ".wavetap-stats.jsonl";

    /// Writes `table` to `path`, unless a table that must stay is there. `health` is that of the new table's traces.
    pub(super) fn write(
        &self,
        path: &Path,
        table: &[u8],
        health: &Health,
    ) -> Result<(), WriteError> {
        let ledger = path.with_file_name(Self::FILE_NAME);
        if has_contents(path) {
            let old = fs::read(path).map_err(|cause| WriteError::new(path, cause))?;
            if !self.lists(&ledger, &Checksum::of(&old)) {
                // Someone else's table stays. If it is the one that was asked for, there is nothing to refuse.
                if old == table {
                    return Ok(());
                }
                return Err(Obstacle::Foreign("a table").at(path));
            }
            let rows = |table: &[u8]| table.split(|byte| *byte == b'\n').count();
            if may_lack_code(health) && rows(&old) > rows(table) {
                return Err(Obstacle::BetterListing.at(path));
            }
        }
        write_file(path, |file| file.write_all(table))?;
        let checksum = Checksum::of(table);
        if !self.lists(&ledger, &checksum) {
            append(&ledger, &checksum).map_err(|cause| WriteError::new(&ledger, cause))?;
        }
        Ok(())
    }

    fn lists(&self, ledger: &Path, checksum: &Checksum) -> bool {
        let mut by_folder = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = by_folder.entry(ledger.to_owned()).or_insert_with(|| {
            // A line that cannot be read vouches for nothing, which is the safe side.
            let text = fs::read_to_string(ledger).unwrap_or_default();
            text.lines().flat_map(serde_json::from_str).collect()
        });
        known.contains(checksum)
    }
}

fn append(ledger: &Path, checksum: &Checksum) -> io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;

    let line = serde_json::to_string(checksum)? + "\n";
    // The folder may be someone else's capture, in which a link of this name could lead anywhere.
    let mut file = File::options()
        .create(true)
        .append(true)
        .custom_flags(rustix::fs::OFlags::NOFOLLOW.bits() as i32)
        .open(ledger)?;
    file.write_all(line.as_bytes())
}

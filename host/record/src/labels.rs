//! Keeps the sidecar of a folder that several processes, and several runs, write into.

use crate::naming::Prefix;
use rustix::fs::{FlockOperation, flock};
use std::fs::File;
use wavetap_capture::output::WriteError;
use wavetap_capture::sidecar::Sidecar;

/// Keeps the sidecar far below the size that its reader accepts, however many ranks complain.
const MAX_WARNINGS: usize = 200;

/// Says that `prefix` is about to hold new results, and drops the warnings about its old ones.
///
/// A folder that holds any simulated data stays marked as simulated.
pub(crate) fn begin(prefix: &Prefix, mut sidecar: Sidecar) -> Result<(), WriteError> {
    let (_lock, earlier) = open(prefix);
    if let Some(earlier) = earlier {
        (sidecar.simulated, sidecar.warnings) =
            (sidecar.simulated || earlier.simulated, earlier.warnings);
    }
    sidecar
        .warnings
        .retain(|warning| !warning.starts_with(&heading(prefix)));
    sidecar.write(prefix.folder())
}

/// Leaves `warnings` with the results, for whoever reads them without having seen the run.
pub(crate) fn warn(prefix: &Prefix, warnings: &[&str]) -> Result<(), WriteError> {
    let (_lock, sidecar) = open(prefix);
    let Some(mut sidecar) = sidecar.filter(|_| !warnings.is_empty()) else {
        return Ok(());
    };
    sidecar
        .warnings
        .extend(warnings.iter().map(|warning| heading(prefix) + warning));
    sidecar
        .warnings
        .drain(..sidecar.warnings.len().saturating_sub(MAX_WARNINGS));
    sidecar.write(prefix.folder())
}

fn heading(prefix: &Prefix) -> String {
    format!("while recording {}: ", prefix.name())
}

/// Where the file system has no locks, two processes that end together may lose one's warnings.
fn open(prefix: &Prefix) -> (Option<File>, Option<Sidecar>) {
    let lock = File::open(prefix.folder())
        .ok()
        .filter(|folder| flock(folder, FlockOperation::LockExclusive).is_ok());
    (lock, Sidecar::read(prefix.folder()).ok().flatten())
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_host::Gfx;

    #[test]
    fn a_new_run_drops_its_own_old_warnings_and_never_the_simulated_mark() {
        let (folder, gpu) = (tempfile::tempdir().unwrap(), Gfx::new(9, 4, 2));
        let [one, other] = ["one", "other"].map(|name| Prefix(folder.path().join(name)));
        for prefix in [&one, &other] {
            begin(prefix, Sidecar::new(gpu, true))
                .and_then(|()| warn(prefix, &["it filled"]))
                .unwrap();
        }
        begin(&one, Sidecar::new(gpu, false)).unwrap();
        let sidecar = Sidecar::read(folder.path()).unwrap().unwrap();
        assert_eq!(
            (sidecar.simulated, sidecar.warnings),
            (true, vec!["while recording other: it filled".to_owned()])
        );
    }
}

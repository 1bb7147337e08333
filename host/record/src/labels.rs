//! What results say about themselves: the folder's sidecar, and each process's description.

use crate::RecordError;
use crate::prefix::Prefix;
use crate::trouble::Notice;
use rustix::fs::{FlockOperation, flock};
use std::fs::File;
use std::io::Write;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::process::Process;
use wavetap_capture::sidecar::Sidecar;

/// Keeps a description far below the size that its reader accepts, however many runs add to it.
const MAX_WARNINGS: usize = 200;

/// Writes `new` as the sidecar of the folder of `prefix`, unless that has one.
///
/// Results of version 1 have no other description than the sidecar, so it is never replaced. It only gains the mark of
/// simulated data, and loses its warnings about the results that `prefix` had before.
pub(crate) fn mark_folder(prefix: &Prefix, new: Sidecar) -> Result<(), WriteError> {
    // Where the file system has no locks, ranks that start together each write the same.
    let lock = File::open(prefix.folder());
    if let Ok(folder) = &lock {
        let _ = flock(folder, FlockOperation::LockExclusive);
    }
    let earlier = match Sidecar::read(prefix.folder()) {
        Ok(Some(earlier)) => earlier,
        Ok(None) => return new.write(prefix.folder()),
        // It is someone else's file, or a later release's. The process's description says all that is needed.
        Err(_) => return Ok(()),
    };
    let mut sidecar = earlier.clone();
    sidecar.simulated |= new.simulated;
    let heading = format!("while recording {}: ", prefix.name());
    sidecar
        .warnings
        .retain(|warning| !warning.starts_with(&heading));
    if sidecar != earlier {
        sidecar.write(prefix.folder())?;
    }
    Ok(())
}

/// Leaves `notices` and the program's `failure` with the results, for whoever reads them without having seen the run.
pub(crate) fn note_outcome(
    prefix: &Prefix,
    notices: &[Notice],
    failure: Option<&str>,
) -> Result<(), RecordError> {
    if notices.is_empty() && failure.is_none() {
        return Ok(());
    }
    let Some(mut process) = Process::read(&prefix.0)? else {
        return Ok(());
    };
    for notice in notices {
        if !process.warnings.contains(&notice.text) {
            process.warnings.push(notice.text.clone());
        }
    }
    let surplus = process.warnings.len().saturating_sub(MAX_WARNINGS);
    process.warnings.drain(..surplus);
    process.failure = failure.map(String::from);
    write_file(&Process::path(&prefix.0), |file| {
        file.write_all(process.to_json().as_bytes())
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavetap_host::Gfx;

    #[test]
    fn a_later_run_keeps_what_the_sidecar_says_of_other_prefixes() {
        let folder = tempfile::tempdir().unwrap();
        let mut first = Sidecar::new(Gfx::new(9, 4, 2), true);
        first.trace_counters = vec!["SQ_WAVES".into()];
        first.warnings = vec![
            "while recording one: full".into(),
            "while recording other: full".into(),
        ];
        first.write(folder.path()).unwrap();

        let mut later = Sidecar::new(Gfx::new(9, 5, 0), false);
        later.trace_counters = vec!["SQ_INSTS".into()];
        mark_folder(&Prefix(folder.path().join("one")), later).unwrap();
        first.warnings.remove(0);
        assert_eq!(Sidecar::read(folder.path()).unwrap(), Some(first));
    }
}

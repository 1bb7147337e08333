//! How each profiled process tells the launcher what happened: a file of JSON lines in the run's folder.
//!
//! A file works from another node and from a process whose output is swallowed, and outlives a crash.

use crate::append::AppendFile;
use crate::naming::Prefix;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use wavetap_capture::process::Process;
use wavetap_host::text::printable;

const EXTENSION: &str = "journal";

/// How bad a notice is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Severity {
    /// The results stand, with a caveat.
    Warning,
    /// Results are missing because a request cannot be met or a file cannot be written.
    Failed,
    /// Results are missing because of the GPU, the runtime or a permission.
    Unavailable,
    /// The GPU has stopped, and the program will wait for ever.
    Hung,
}

/// What a process saw, so that an empty result can be explained.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) code_objects: u64,
    pub(crate) queues: u64,
    pub(crate) dispatches: u64,
    /// The displayed name and the launches of some kernels. Kernels that share a name are listed apart, since their
    /// launches are numbered apart.
    pub(crate) kernels: Vec<(String, u64)>,
}

impl Tally {
    /// Keeps the kernels that best explain an empty result: those that `is_selected`, and then the busiest.
    pub(crate) fn set_kernels(
        &mut self,
        launches: &[(Arc<str>, u64)],
        is_selected: impl Fn(&str) -> bool,
    ) {
        const MAX_KERNELS: usize = 50;
        let mut launches: Vec<_> = launches.iter().collect();
        launches.sort_by_cached_key(|(name, launches)| Reverse((is_selected(name), *launches)));
        launches.truncate(MAX_KERNELS);
        self.kernels = launches
            .into_iter()
            .map(|(name, launches)| (name.to_string(), *launches))
            .collect();
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Event {
    Started(Process),
    /// With the job's output directory.
    Writing(Prefix, PathBuf),
    Notice(Severity, String),
    Finished(Tally),
}

pub(crate) struct Writer(Option<Mutex<AppendFile>>);

impl Writer {
    /// A process that replaces itself goes on in a file of its own.
    pub(crate) fn create(folder: &Path, process: &Process) -> Self {
        let at_ns = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_nanos() as u64;
        let path = folder.join(format!(
            "{at_ns}-{}-{}.{EXTENSION}",
            process.hostname, process.pid
        ));
        let writer = Self(AppendFile::create(&path).ok().map(Mutex::new));
        writer.write(&Event::Started(process.clone()));
        writer
    }

    /// A notice that cannot be written, as on a full disk, goes to standard error.
    pub(crate) fn write(&self, event: &Event) {
        let line = serde_json::to_string(event).unwrap_or_default() + "\n";
        let append = |file: &Mutex<AppendFile>| {
            file.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .write_all(line.as_bytes())
        };
        if let (false, Event::Notice(_, text)) = (
            self.0.as_ref().is_some_and(|file| append(file).is_ok()),
            event,
        ) {
            let _ = writeln!(std::io::stderr(), "wavetap: {}", printable(text));
        }
    }
}

/// All that one process has said so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Account {
    pub(crate) process: Option<Process>,
    pub(crate) prefix: Option<Prefix>,
    pub(crate) directory: PathBuf,
    pub(crate) notices: Vec<(Severity, String)>,
    pub(crate) tally: Option<Tally>,
    bytes_read: u64,
}

/// Follows the journals of one run. Their names put them in the order in which the processes started.
pub(crate) struct Reader {
    folder: PathBuf,
    pub(crate) accounts: BTreeMap<PathBuf, Account>,
}

impl Reader {
    pub(crate) fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            accounts: BTreeMap::new(),
        }
    }

    /// Reads on, and calls `on_notice` for each new notice.
    pub(crate) fn poll(&mut self, mut on_notice: impl FnMut(Option<&Process>, Severity, &str)) {
        let paths = std::fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        for path in paths.filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == EXTENSION)
        }) {
            let account = self.accounts.entry(path.clone()).or_default();
            let mut text = Vec::new();
            let _ = File::open(path).and_then(|mut file| {
                file.seek(SeekFrom::Start(account.bytes_read))?;
                file.read_to_end(&mut text)
            });
            for line in text
                .split_inclusive(|&byte| byte == b'\n')
                .filter(|line| line.ends_with(b"\n"))
            {
                account.bytes_read += line.len() as u64;
                match serde_json::from_slice(line) {
                    Ok(Event::Started(process)) => account.process = Some(process),
                    Ok(Event::Writing(prefix, directory)) => {
                        (account.prefix, account.directory) = (Some(prefix), directory)
                    }
                    Ok(Event::Finished(tally)) => account.tally = Some(tally),
                    Ok(Event::Notice(severity, text)) => {
                        on_notice(account.process.as_ref(), severity, &text);
                        account.notices.push((severity, text));
                    }
                    Err(cause) => on_notice(
                        None,
                        Severity::Warning,
                        &format!("a process's journal is damaged: {cause}"),
                    ),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notice_arrives_once_and_half_a_line_waits_for_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let (writer, mut reader) = (
            Writer::create(folder.path(), &Process::current()),
            Reader::new(folder.path()),
        );
        let mut heard = Vec::new();
        writer.write(&Event::Notice(Severity::Warning, "two\nlines".into()));
        reader.poll(|_, _, text| heard.push(text.to_owned()));
        let mut file = File::options()
            .append(true)
            .open(reader.accounts.keys().next().unwrap())
            .unwrap();
        for half in [r#"{"Notice":["Hung","#, "\"late\"]}\n"] {
            file.write_all(half.as_bytes()).unwrap();
            reader.poll(|_, _, text| heard.push(text.to_owned()));
        }
        assert_eq!(heard, ["two\nlines", "late"]);
    }
}

//! How each profiled process tells the launcher what happened: a file of JSON lines in the launch's folder.
//!
//! A file works from another node and from a process whose output is swallowed, and outlives a crash.

use crate::append::AppendFile;
use crate::claim::Earlier;
use crate::prefix::Prefix;
use crate::trouble::{Notice, Severity, Trouble};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use wavetap_capture::process::Process;
use wavetap_host::text::printable;

const EXTENSION: &str = "journal";

/// What a process saw, so that an empty result can be explained.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) code_objects: u64,
    pub(crate) queues: u64,
    pub(crate) dispatches: u64,
    /// The calls of `roctxProfilerResume`.
    pub(crate) resumes: u64,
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
        self.kernels = launches
            .iter()
            .map(|(name, launches)| (name.to_string(), *launches))
            .collect();
        self.kernels
            .sort_by_cached_key(|(name, launches)| Reverse((is_selected(name), *launches)));
        self.kernels.truncate(MAX_KERNELS);
    }
}

/// Where a process writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) prefix: Prefix,
    /// The job's output directory.
    pub(crate) directory: PathBuf,
    /// What became of the run that had the prefix before.
    pub(crate) earlier: Earlier,
}

/// A line of a journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Event {
    Started(Process),
    Writing(Destination),
    /// The process's rank is not among those that are profiled.
    LeftOut,
    /// The first counters or trace are about to be saved.
    Measured,
    /// The first time is about to be saved.
    Timed,
    Notice(Notice),
    Finished(Tally),
}

/// A process's end of its journal. It has no file if that could not be made.
pub(crate) struct Writer(Option<Mutex<AppendFile>>);

impl Writer {
    /// The time is in the name because a process that replaces itself keeps its id.
    pub(crate) fn create(folder: &Path, process: &Process) -> Self {
        let now_ns = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_nanos();
        let name = format!("{now_ns}-{}-{}.{EXTENSION}", process.hostname, process.pid);
        let writer = Self(AppendFile::create(&folder.join(name)).ok().map(Mutex::new));
        writer.write(&Event::Started(process.clone()));
        writer
    }

    /// A notice that cannot be written, as on a full disk, goes to standard error.
    pub(crate) fn write(&self, event: &Event) {
        if self.append(event).is_err()
            && let Event::Notice(notice) = event
        {
            let _ = writeln!(io::stderr(), "wavetap: {}", printable(&notice.text));
        }
    }

    fn append(&self, event: &Event) -> io::Result<()> {
        let file = self.0.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let line = serde_json::to_string(event)? + "\n";
        file.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write_all(line.as_bytes())
    }
}

/// All that one process has said so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProcessLog {
    pub(crate) process: Option<Process>,
    pub(crate) destination: Option<Destination>,
    pub(crate) is_left_out: bool,
    pub(crate) has_measured: bool,
    pub(crate) has_timed: bool,
    pub(crate) notices: Vec<Notice>,
    /// Absent unless the process ran its exit handlers.
    pub(crate) tally: Option<Tally>,
    /// Whether the process was still running when the program ended.
    pub(crate) outlives_program: bool,
    bytes_read: u64,
}

impl ProcessLog {
    pub(crate) fn prefix(&self) -> Option<&Prefix> {
        Some(&self.destination.as_ref()?.prefix)
    }

    pub(crate) fn has_results(&self) -> bool {
        self.has_measured || self.has_timed
    }

    pub(crate) fn worst_severity(&self) -> Option<Severity> {
        self.notices.iter().map(|notice| notice.severity).max()
    }

    /// Takes in the whole lines that the journal at `path` has gained.
    fn read_on(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.bytes_read))?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if !line.ends_with(b"\n") {
                break;
            }
            self.bytes_read += line.len() as u64;
            match serde_json::from_slice(line) {
                Ok(Event::Started(process)) => self.process = Some(process),
                Ok(Event::Writing(destination)) => self.destination = Some(destination),
                Ok(Event::LeftOut) => self.is_left_out = true,
                Ok(Event::Measured) => self.has_measured = true,
                Ok(Event::Timed) => self.has_timed = true,
                Ok(Event::Notice(notice)) => self.notices.push(notice),
                Ok(Event::Finished(tally)) => self.tally = Some(tally),
                Err(cause) => self.notices.push(Trouble::JournalDamaged(cause).into()),
            }
        }
        Ok(())
    }
}

/// The launcher's end of the journals of one launch. Their names put them in the order in which the processes started.
pub(crate) struct Reader {
    folder: PathBuf,
    pub(crate) logs: BTreeMap<PathBuf, ProcessLog>,
}

impl Reader {
    pub(crate) fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            logs: BTreeMap::new(),
        }
    }

    /// Reads on, and calls `on_notice` for each new notice. What cannot be read now is tried again the next time.
    pub(crate) fn poll(&mut self, mut on_notice: impl FnMut(Option<&Process>, &Notice)) {
        let Ok(entries) = std::fs::read_dir(&self.folder) else {
            return;
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            if path.extension() != Some(EXTENSION.as_ref()) {
                continue;
            }
            let log = self.logs.entry(path.clone()).or_default();
            let known = log.notices.len();
            let _ = log.read_on(&path);
            for notice in &log.notices[known..] {
                on_notice(log.process.as_ref(), notice);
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
        let writer = Writer::create(folder.path(), &Process::current());
        let mut reader = Reader::new(folder.path());
        let mut heard = Vec::new();
        writer.write(&Event::Notice(
            Trouble::NotTraced("two\nlines".into()).into(),
        ));
        reader.poll(|_, notice| heard.push(notice.text.clone()));
        let journal = reader.logs.keys().next().unwrap();
        let mut file = File::options().append(true).open(journal).unwrap();
        for half in [
            r#"{"Notice":{"severity":"Hung","code":"hung","#,
            "\"text\":\"late\"}}\n",
        ] {
            file.write_all(half.as_bytes()).unwrap();
            reader.poll(|_, notice| heard.push(notice.text.clone()));
        }
        assert_eq!(heard, ["a dispatch is not traced: two\nlines", "late"]);
    }
}

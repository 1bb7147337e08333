//! Where a process's files go: rocprofv3's placeholders, and what happens when two processes want one name.

use rustix::fs::{FlockOperation, flock};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use wavetap_capture::output::WriteError;
use wavetap_capture::process::Process;
use wavetap_capture::rocprof_csv::{AGENTS_SUFFIX, COUNTERS_SUFFIX};

const SHORTHANDS: [(char, &str); 5] = [
    ('h', "hostname"),
    ('p', "pid"),
    ('j', "job"),
    ('r', "rank"),
    ('s', "size"),
];

/// `template` with its placeholders filled in for `process`. Fails with a placeholder that is not known.
pub(crate) fn expand(template: &str, process: &Process) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = template;
    while let Some(start) = rest.find(['%', '{']) {
        expanded.push_str(&rest[..start]);
        let (value, length) =
            placeholder(&rest[start..], process)?.unwrap_or((rest[start..=start].to_owned(), 1));
        expanded.push_str(&value);
        rest = &rest[start + length..];
    }
    Ok(expanded + rest)
}

/// The value and the length of the placeholder that `text` begins with, if it is one.
fn placeholder(text: &str, process: &Process) -> Result<Option<(String, usize)>, String> {
    let (opening, rest) = text.split_at(1);
    let key = rest
        .split_once(if opening == "%" { '%' } else { '}' })
        .map(|(key, _)| key);
    if let Some((key, value)) = key.and_then(|key| Some((key, value(key, process)?))) {
        return Ok(Some((value, key.len() + 2)));
    }
    if opening == "{" {
        return Ok(None);
    }
    let is_word = |key: &&str| {
        key.len() > 2
            && key
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    // In `%h_%p` and `%p_out_%r` the text between two signs is no word of ours.
    let shorthand = SHORTHANDS
        .iter()
        .find(|(letter, _)| rest.starts_with(*letter));
    match (shorthand, key.filter(is_word)) {
        (Some((_, name)), word) if word.is_none_or(|word| word[1..].starts_with('_')) => {
            Ok(value(name, process).map(|value| (value, 2)))
        }
        (_, Some(word)) => Err(format!(
            "%{word}% is not a placeholder; there are %hostname%, %pid%, %ppid%, %rank%, %size%, %nid%, %job%, %tag%, \
             %cwd% and %env{{NAME}}%"
        )),
        _ => Ok(None),
    }
}

fn value(key: &str, process: &Process) -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok();
    Some(match key {
        "hostname" => process.hostname.clone(),
        "pid" => process.pid.to_string(),
        // These are only known to the process itself.
        "ppid" | "tag" if process.pid != std::process::id() => String::new(),
        "ppid" => std::os::unix::process::parent_id().to_string(),
        "rank" => process.rank.unwrap_or(0).to_string(),
        "size" => process.ranks.unwrap_or(1).to_string(),
        "nid" => process.rank.unwrap_or(process.pid).to_string(),
        "job" => variable("SLURM_JOB_ID").unwrap_or("0".into()),
        "cwd" => std::env::current_dir()
            .unwrap_or_default()
            .display()
            .to_string(),
        "tag" => {
            let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
            let program = command
                .split(|&byte| byte == 0)
                .next()?
                .rsplit(|&byte| byte == b'/')
                .next()?;
            String::from_utf8_lossy(program).into_owned()
        }
        _ => {
            let name = ["env{", "q{", "ENV{"]
                .iter()
                .find_map(|opening| key.strip_prefix(opening))?;
            variable(name.strip_suffix('}')?).unwrap_or_default()
        }
    })
}

/// The start of the names of one process's files, such as `out/node3/812`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Prefix(pub(crate) PathBuf);

impl Prefix {
    pub(crate) fn file(&self, kind: &str) -> PathBuf {
        let mut path = self.0.clone().into_os_string();
        path.push(format!("_{kind}"));
        path.into()
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(Path::new("."))
    }

    pub(crate) fn name(&self) -> Cow<'_, str> {
        self.0.file_name().unwrap_or_default().to_string_lossy()
    }

    pub(crate) fn counters(&self) -> PathBuf {
        self.file(COUNTERS_SUFFIX)
    }

    pub(crate) fn agents(&self) -> PathBuf {
        self.file(AGENTS_SUFFIX)
    }

    /// The launches, counters, traces and code objects that are there under this prefix, and under no longer one.
    pub(crate) fn results(&self) -> Vec<PathBuf> {
        let start = self.file("");
        let is_result = |path: &PathBuf| {
            let kind = path
                .as_os_str()
                .as_encoded_bytes()
                .strip_prefix(start.as_os_str().as_encoded_bytes());
            let kind = String::from_utf8_lossy(kind.unwrap_or_default());
            match kind.split('_').collect::<Vec<_>>()[..] {
                ["counter", "collection.csv"] | ["dispatches.jsonl"] => true,
                [_, "shader", "engine", _, last] => last.ends_with(".att"),
                [_, "code", "object", "id", last] => last.ends_with(".out"),
                _ => false,
            }
        };
        let entries = std::fs::read_dir(self.folder())
            .into_iter()
            .flatten()
            .flatten();
        let mut results: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(is_result)
            .collect();
        results.sort();
        results
    }
}

/// A prefix that no other live process, other rank or process of the same run will write under.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) prefix: Prefix,
    _lock: File,
}

impl Claim {
    /// Claims `wanted`, or if that is taken, `wanted` with the rank or the process id added.
    ///
    /// The results of an earlier run are removed, since its traces would be read against the new code objects.
    pub(crate) fn new(wanted: &Prefix, process: &Process) -> Result<Self, WriteError> {
        std::fs::create_dir_all(wanted.folder())
            .map_err(|cause| WriteError::new(wanted.folder(), cause))?;
        let by_rank = process.rank.map(|rank| format!("rank{rank}"));
        let by_pid = (1..100).map(|n| {
            if n == 1 {
                process.pid.to_string()
            } else {
                format!("{}-{n}", process.pid)
            }
        });
        let others = by_rank
            .into_iter()
            .chain(by_pid)
            .map(|suffix| Prefix(wanted.file(&suffix)));
        for prefix in [wanted.clone()].into_iter().chain(others) {
            let path = Process::path(&prefix.0);
            if let Some(lock) =
                try_claim(&prefix, process).map_err(|cause| WriteError::new(&path, cause))?
            {
                return Ok(Self {
                    prefix,
                    _lock: lock,
                });
            }
        }
        Err(WriteError::new(
            &wanted.0,
            io::ErrorKind::AlreadyExists.into(),
        ))
    }
}

fn try_claim(prefix: &Prefix, process: &Process) -> io::Result<Option<File>> {
    let mut file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(Process::path(&prefix.0))?;
    // A file system without locks leaves just the check of the content.
    if flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK)
    {
        return Ok(None);
    }
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    if let Ok(owner) = serde_json::from_slice::<Process>(&text) {
        if owner.run == process.run
            || owner
                .rank
                .zip(process.rank)
                .is_some_and(|(theirs, ours)| theirs != ours)
        {
            return Ok(None);
        }
        prefix.results().iter().try_for_each(std::fs::remove_file)?;
    }
    let mut text = serde_json::to_vec_pretty(process)?;
    writeln!(text)?;
    let written = file
        .write_all_at(&text, 0)
        .and_then(|()| file.set_len(text.len() as u64));
    written.inspect_err(|_| drop(std::fs::remove_file(Process::path(&prefix.0))))?;
    Ok(Some(file))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(run: &str, pid: u32, rank: Option<u32>) -> Process {
        let mut process = Process::current();
        (process.hostname, process.run, process.pid) = ("n3".into(), run.into(), pid);
        (process.rank, process.ranks) = (rank, rank.map(|_| 8));
        process
    }

    #[test]
    fn placeholders_are_filled_in_and_other_text_is_kept() {
        let expanded = |template| expand(template, &process("", 812, Some(5)));
        assert_eq!(expanded("%hostname%/%pid%").unwrap(), "n3/812");
        assert_eq!(expanded("r{rank}of%size%_%nid%").unwrap(), "r5of8_5");
        assert_eq!(expanded("%h_%p_out_%r").unwrap(), "n3_812_out_5");
        assert_eq!(
            expanded("%env{PATH}%").unwrap(),
            std::env::var("PATH").unwrap_or_default()
        );
        assert_eq!(expanded("é 50% {of} 100%").unwrap(), "é 50% {of} 100%");
        assert!(
            expanded("%rnak%")
                .unwrap_err()
                .contains("%rnak% is not a placeholder")
        );
    }

    #[test]
    fn processes_of_one_run_and_other_ranks_get_names_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = Prefix(folder.path().join("deep/out"));
        let claim = |run, pid, rank| Claim::new(&wanted, &process(run, pid, rank)).unwrap();
        let name = |claim: &Claim| claim.prefix.name().into_owned();
        assert_eq!(name(&claim("a", 1, Some(0))), "out");
        assert_eq!(name(&claim("b", 2, Some(1))), "out_rank1");
        let live = claim("c", 3, None);
        assert_eq!(
            (name(&live), name(&claim("d", 4, None))),
            ("out".into(), "out_4".into())
        );
        drop(live);
        assert_eq!(name(&claim("c", 5, None)), "out_5");
    }

    #[test]
    fn a_new_run_removes_the_last_one_s_results_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let prefix = Prefix(folder.path().join("out"));
        drop(Claim::new(&prefix, &process("a", 1, None)).unwrap());
        let stale = [
            prefix.counters(),
            prefix.file("7_shader_engine_0_3.att"),
            prefix.file("gfx942_code_object_id_2.out"),
        ];
        let kept = [
            prefix.file("notes.txt"),
            prefix.file("4_7_shader_engine_0_3.att"),
        ];
        stale
            .iter()
            .chain(&kept)
            .for_each(|path| std::fs::write(path, "").unwrap());
        Claim::new(&prefix, &process("b", 2, None)).unwrap();
        assert!(!stale.iter().any(|path| path.exists()) && kept.iter().all(|path| path.exists()));
    }
}

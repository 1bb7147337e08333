//! Tells what each file of a capture is, and leaves out copies.

use super::walk::Found;
use super::{CaptureWarning, PassedOver, ViewerFolder, is_container};
use crate::names::{DecodedName, FileKind, FileName};
use crate::results_json;
use crate::rocprof_csv::Sheet;
use crate::sidecar::Sidecar;
use crate::workload::WorkloadFile;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const PACKED_EXTENSIONS: [&str; 8] = ["7z", "bz2", "gz", "tar", "tgz", "xz", "zip", "zst"];
const SQLITE_MAGIC: [u8; 8] = *b"SQLite f";

/// A file that holds measurements of one process.
pub(super) struct ResultFile<'a> {
    pub(super) file: &'a Found,
    pub(super) kind: FileKind,
    pub(super) prefix: String,
    /// The addition to its name, if another file has the name without it and other contents.
    pub(super) addition: String,
}

impl ResultFile<'_> {
    /// The name of its process within its folder.
    pub(super) fn process(&self) -> String {
        format!("{}{}", self.prefix, self.addition)
    }
}

/// A capture's files, by what they are.
#[derive(Default)]
pub(super) struct Inventory<'a> {
    pub(super) results: Vec<ResultFile<'a>>,
    /// One file of each of rocprof-compute's workloads.
    pub(super) workloads: Vec<&'a Found>,
    pub(super) containers: Vec<&'a Found>,
    pub(super) code: Vec<&'a Found>,
    pub(super) viewer_indexes: Vec<&'a Found>,
    pub(super) gpu_tables: Vec<&'a Path>,
    pub(super) warnings: Vec<CaptureWarning>,
}

enum Role {
    Result(FileKind),
    /// A file of rocprof-compute's that has counters.
    Workload,
    Container,
    Code,
    ViewerIndex,
    GpuTable,
    PassedOver(PassedOver),
    /// A file that is found through its process's prefix, was made from the results, or is the user's own.
    Other,
}

/// A trace whose name says nothing is engine 0 of a dispatch of its own.
const LONE_TRACE: FileKind = FileKind::Trace {
    agent: None,
    engine: 0,
    dispatch: 1,
};

/// Files in a folder are told by their names. One that the user names is a trace unless it is plainly something else.
fn role(file: &Found) -> Role {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    match WorkloadFile::named(&name) {
        Some(WorkloadFile::Joined | WorkloadFile::Pass) => return Role::Workload,
        Some(WorkloadFile::Level(_)) if file.named => return Role::Workload,
        Some(_) => return Role::Other,
        None => {}
    }
    if let Some(parsed) = FileName::parse(&name) {
        return match parsed.kind {
            FileKind::Trace { .. }
            | FileKind::Counters
            | FileKind::KernelTrace
            | FileKind::MarkerTrace
            | FileKind::RangeTimes
            | FileKind::KernelStatistics
            | FileKind::RawSamples
            | FileKind::HostTrapSamples
            | FileKind::StochasticSamples
            | FileKind::MarkerStatistics => Role::Result(parsed.kind),
            FileKind::CodeObject { .. } => Role::Code,
            FileKind::Agents => Role::GpuTable,
            FileKind::Launches
            | FileKind::Process
            | FileKind::Source
            | FileKind::DomainStatistics => Role::Other,
            FileKind::Database => database_role(file),
            FileKind::ResultsJson => json_role(file),
        };
    }
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    match extension.to_ascii_lowercase().as_str() {
        "att" => Role::Result(LONE_TRACE),
        "hsaco" | "co" => Role::Code,
        "rgp" => Role::Container,
        _ if name == ViewerFolder::INDEX => Role::ViewerIndex,
        packed if PACKED_EXTENSIONS.contains(&packed) => {
            let holds_result =
                FileName::parse(stem).is_some() || stem.ends_with(".att") || stem.ends_with(".rgp");
            let is_unpacked_too =
                file.path.with_extension("").exists() && !(file.named && stem.ends_with(".json"));
            if is_unpacked_too || !(file.named || holds_result) {
                Role::Other
            } else if packed == "gz" && stem.ends_with(".json") {
                json_role(file)
            } else {
                Role::PassedOver(PassedOver::Packed)
            }
        }
        _ if !file.named || name == Sidecar::FILE_NAME => Role::Other,
        "out" => Role::Code,
        "csv" if DecodedName::parse(stem).is_some() => Role::Other,
        "csv" => csv_role(&file.path),
        "json" => json_role(file),
        "jsonl" => Role::PassedOver(PassedOver::NotAResult),
        _ => match first_bytes(&file.path) {
            Some([0x7f, b'E', b'L', b'F', ..]) => Role::Code,
            Some(SQLITE_MAGIC) => database_role(file),
            Some(start) if is_container(&start) => Role::Container,
            _ => Role::Result(LONE_TRACE),
        },
    }
}

/// The role of a table with a name of the user's, by its columns. A pipe cannot be looked into, and is taken for counters.
fn csv_role(path: &Path) -> Role {
    let sheet = path
        .is_file()
        .then(|| Sheet::open(path, "_Id").ok())
        .flatten();
    let has = |names: &[&str]| {
        sheet
            .as_ref()
            .is_some_and(|sheet| sheet.any_column(names).is_some())
    };
    if has(&["GPU_ID", "gpu-id"]) && has(&["Kernel_Name", "KernelName"]) {
        Role::Workload
    } else if has(&["Counter_Name", "Counter_Value"]) {
        Role::Result(FileKind::Counters)
    } else if has(&["Kernel_Name"]) && has(&["Start_Timestamp"]) {
        Role::Result(FileKind::KernelTrace)
    } else if has(&["Instruction"]) && has(&["Stall_Reason"]) {
        Role::Result(FileKind::StochasticSamples)
    } else if has(&["Instruction"]) && has(&["Sample_Timestamp"]) {
        Role::Result(FileKind::HostTrapSamples)
    } else if has(&["Domain"]) && has(&["Function"]) {
        Role::Result(FileKind::MarkerTrace)
    } else {
        Role::Result(FileKind::Counters)
    }
}

fn json_role(file: &Found) -> Role {
    if file.path.is_file() && results_json::is_rocprof_s(&file.path) {
        Role::Result(FileKind::ResultsJson)
    } else {
        foreign_role(file)
    }
}

fn database_role(file: &Found) -> Role {
    if first_bytes(&file.path) != Some(SQLITE_MAGIC) {
        foreign_role(file)
    } else if cfg!(feature = "databases") {
        Role::Result(FileKind::Database)
    } else {
        Role::PassedOver(PassedOver::NoReader("database"))
    }
}

/// The role of a file that does not start as its name suggests. Many programs call their output `results`.
fn foreign_role(file: &Found) -> Role {
    if !file.path.is_file() {
        return Role::PassedOver(PassedOver::NotRegular);
    }
    match File::open(&file.path).and_then(|opened| opened.metadata()) {
        Err(cause) => Role::PassedOver(PassedOver::Unreadable(cause.to_string())),
        Ok(facts) if facts.len() == 0 => Role::PassedOver(PassedOver::Empty),
        Ok(_) if file.named => Role::PassedOver(PassedOver::NotAResult),
        Ok(_) => Role::Other,
    }
}

fn first_bytes(path: &Path) -> Option<[u8; 8]> {
    // A pipe would lose the bytes that were looked at.
    if !path.is_file() {
        return None;
    }
    let mut start = [0; 8];
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    Some(start)
}

impl<'a> Inventory<'a> {
    pub(super) fn of(files: &'a [Found]) -> Self {
        let mut inventory = Self::default();
        let mut measured = Vec::new();
        let mut workload_folders = HashSet::new();
        for file in files {
            match role(file) {
                Role::Other => {}
                // Opening a pipe would wait for a writer, which only the user can know of.
                _ if !file.named && !file.path.is_file() => {
                    inventory.pass_over(file, PassedOver::NotRegular)
                }
                Role::PassedOver(reason) => inventory.pass_over(file, reason),
                Role::Workload => {
                    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
                    if WorkloadFile::named(&name).is_none()
                        || workload_folders.insert(file.folder())
                    {
                        inventory.workloads.push(file);
                    }
                }
                Role::Code => inventory.code.push(file),
                Role::ViewerIndex => inventory.viewer_indexes.push(file),
                Role::GpuTable => inventory.gpu_tables.push(&file.path),
                Role::Container => measured.push((file, None)),
                Role::Result(kind) => measured.push((file, Some(kind))),
            }
        }
        let copies = copies(
            measured
                .iter()
                .map(|(file, _)| file.path.as_path())
                .collect(),
        );
        for (file, kind) in measured {
            if let Some(original) = copies.get(file.path.as_path()) {
                let path = file.path.clone();
                inventory.warnings.push(CaptureWarning::Copy {
                    path,
                    original: original.to_path_buf(),
                });
            } else if let Some(kind) = kind {
                inventory.results.push(result_file(file, kind));
            } else {
                inventory.containers.push(file);
            }
        }
        inventory.drop_needless_additions();
        inventory
    }

    /// Takes a file for what its name says without the addition, unless another file already is that.
    fn drop_needless_additions(&mut self) {
        self.results
            .sort_by_key(|result| !result.addition.is_empty());
        let mut taken = HashSet::new();
        for result in &mut self.results {
            if taken.insert((result.file.folder(), result.prefix.clone(), result.kind)) {
                result.addition.clear();
            } else if result.addition.is_empty() {
                // The names differ in letter case or leading zeros.
                result.addition = format!(
                    " ({})",
                    result.file.path.file_name().unwrap_or_default().display()
                );
            }
        }
    }

    fn pass_over(&mut self, file: &Found, reason: PassedOver) {
        self.warnings.push(CaptureWarning::PassedOver {
            path: file.path.clone(),
            reason,
        });
    }
}

fn result_file(file: &Found, kind: FileKind) -> ResultFile<'_> {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let parsed = FileName::parse(name.trim_end_matches(".gz")).unwrap_or(FileName {
        prefix: &stem,
        kind,
        addition: "",
    });
    ResultFile {
        file,
        kind,
        prefix: parsed.prefix.to_owned(),
        addition: parsed.addition.to_owned(),
    }
}

/// For each of `paths` that is a link to another or a renamed copy of it, that other one.
///
/// Equal bytes alone do not make a copy: two ranks of a simulated run write the same trace.
fn copies(mut paths: Vec<&Path>) -> HashMap<&Path, &Path> {
    let has_profiler_s_name = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        FileName::parse(&name).is_some_and(|name| name.addition.is_empty())
    };
    // Originals come first.
    paths.sort_by_cached_key(|path| {
        (
            !has_profiler_s_name(path),
            path.is_symlink(),
            path.as_os_str().len(),
        )
    });
    let mut copies = HashMap::new();
    let mut by_inode = HashMap::new();
    let mut originals = HashSet::new();
    for path in paths {
        let mut original = None;
        if let Ok(file) = path.metadata() {
            match by_inode.entry((file.dev(), file.ino())) {
                Entry::Occupied(first) => original = Some(*first.get()),
                Entry::Vacant(slot) => drop(slot.insert(path)),
            }
        }
        if original.is_none() && !has_profiler_s_name(path) {
            let shorter = shorter_names(path);
            let mut known = shorter
                .iter()
                .filter_map(|name| originals.get(name.as_path()).copied());
            original = known.find(|other: &&Path| have_same_bytes(path, other));
        }
        if let Some(original) = original {
            copies.insert(path, original);
        } else {
            originals.insert(path);
        }
    }
    copies
}

/// The paths that a file manager may have made `path` from, by adding to its stem.
fn shorter_names(path: &Path) -> Vec<PathBuf> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let ends = stem.match_indices(|c: char| !c.is_alphanumeric());
    ends.map(|(end, _)| path.with_file_name(format!("{}.{extension}", &stem[..end])))
        .collect()
}

/// Whether both are regular files with the same contents.
pub(super) fn have_same_bytes(first: &Path, second: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        if !first.is_file()
            || !second.is_file()
            || first.metadata()?.len() != second.metadata()?.len()
        {
            return Ok(false);
        }
        let mut first = BufReader::new(File::open(first)?);
        let mut second = File::open(second)?;
        let mut theirs = Vec::new();
        loop {
            let ours = first.fill_buf()?;
            theirs.resize(ours.len(), 0);
            second.read_exact(&mut theirs)?;
            if ours.is_empty() || ours != theirs {
                return Ok(ours.is_empty());
            }
            first.consume(theirs.len());
        }
    };
    compare().unwrap_or(false)
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

//! Captures as users have them: a folder that rocprofv3 or `wavetap record` left, or loose files.

mod code_file;
mod group;
mod names;
mod walk;

pub(crate) use code_file::CodeFile;
pub use code_file::{BadLoadAddress, NamedCode};

use crate::code::{CodeError, CodeObject};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Why a capture cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// A file or folder cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file that the user named as a code object is none.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    Code {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        cause: CodeError,
    },
    /// There is no trace among the files.
    #[error("no thread trace (*.att) in {place}; \"wavetap record --att\" and \"rocprofv3 --att\" make them")]
    #[non_exhaustive]
    NoTraces {
        /// The paths that were searched.
        place: String,
    },
}

impl CaptureError {
    fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::Unreadable { path: path.to_owned(), cause }
    }
}

#[derive(Clone, Debug)]
enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

/// One shader engine's trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// Its file name.
    pub name: String,
    /// The shader engine.
    pub engine: u32,
    source: Source,
}

impl Trace {
    /// The trace in the file at `path`.
    pub fn file(path: &Path, engine: u32) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, engine, source: Source::File(path.to_owned()) }
    }

    /// A trace in memory. `name` stands for its file name.
    pub fn in_memory(name: &str, engine: u32, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { name: name.to_owned(), engine, source: Source::Memory(bytes.into()) }
    }

    /// Its path, or for a trace in memory its name.
    pub fn path(&self) -> &Path {
        match &self.source {
            Source::File(path) => path,
            Source::Memory(_) => Path::new(&self.name),
        }
    }

    /// Its length in bytes, or 0 if that cannot be told.
    pub fn size(&self) -> u64 {
        match &self.source {
            Source::File(path) => path.metadata().map_or(0, |file| file.len()),
            Source::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.source {
            Source::File(path) => Box::new(File::open(path)?),
            Source::Memory(bytes) => Box::new(&bytes[..]),
        })
    }
}

/// The traces that the engines of one GPU wrote for one dispatch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedDispatch {
    /// Names the process: its folder within the capture, and the prefix of its files.
    pub process: String,
    /// The handle of the GPU, if the file names have one.
    pub agent: Option<u64>,
    /// The dispatch's number within its process.
    pub id: u64,
    /// The folder that holds the traces.
    pub folder: PathBuf,
    /// The traces, by engine.
    pub traces: Vec<Trace>,
    pub(crate) code: Arc<[Arc<CodeFile>]>,
    /// Keeps its output apart from that of other processes, where names would collide.
    pub(crate) subfolder: PathBuf,
}

impl TracedDispatch {
    /// The dispatch `id`, from parts at hand. Each code object comes with its id and, if the traces have no load
    /// markers and it is known, its load address.
    pub fn new(id: u64, traces: Vec<Trace>, code: impl IntoIterator<Item = (u64, CodeObject, Option<u64>)>) -> Self {
        let code = code.into_iter().map(|(id, object, load_address)| {
            Arc::new(CodeFile::opened(Path::new(&format!("code_object_id_{id}.out")), object, load_address))
        });
        let (folder, subfolder) = Default::default();
        Self { process: String::new(), agent: None, id, folder, traces, code: code.collect(), subfolder }
    }

    /// rocprofv3's name for the dispatch's decoded results.
    pub(crate) fn output_name(&self) -> String {
        format!("ui_output_agent_{}_dispatch_{}", self.agent.unwrap_or(0), self.id)
    }
}

/// The files of one or more profiling runs.
///
/// ```no_run
/// use wavetap_trace::capture::Capture;
///
/// for dispatch in Capture::open(&["results".into()], &[])?.traced()? {
///     println!("dispatch {} of {} has {} traces", dispatch.id, dispatch.process, dispatch.traces.len());
/// }
/// # Ok::<(), wavetap_trace::capture::CaptureError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Capture {
    paths: Vec<PathBuf>,
    dispatches: Vec<TracedDispatch>,
    other_files: Vec<PathBuf>,
}

enum Role {
    Trace,
    Code,
    Other,
}

/// Files in a folder are told by their names. One that the user names is a trace unless it is plainly something else.
fn role(file: &walk::Found) -> Role {
    let extension = file.path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_elf = || {
        let mut magic = [0; 4];
        file.path.is_file()
            && File::open(&file.path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\x7fELF"
    };
    match extension.as_str() {
        "att" => Role::Trace,
        "hsaco" | "co" => Role::Code,
        "out" if file.named || CodeFile::found(&file.path).id.is_some() => Role::Code,
        "csv" | "json" | "rgp" => Role::Other,
        _ if !file.named => Role::Other,
        _ if is_elf() => Role::Code,
        _ => Role::Trace,
    }
}

impl Capture {
    /// Finds the traces and code objects at and below `paths`. Nothing is decoded yet.
    ///
    /// `code` adds code objects, or gives the load addresses of those that are there.
    pub fn open(paths: &[PathBuf], code: &[NamedCode]) -> Result<Self, CaptureError> {
        let open = |path: &Path, lenient, load_address| match CodeObject::open(path, lenient) {
            Ok(object) => Ok(Arc::new(CodeFile::opened(path, object, load_address))),
            Err(cause) => Err(CaptureError::Code { path: path.to_owned(), cause }),
        };
        let mut capture = Self { paths: paths.to_vec(), ..Self::default() };
        let mut offered = Vec::new();
        for named in code {
            offered.push((open(&named.path, true, named.load_address)?, true));
        }
        let real: Vec<_> = code.iter().filter_map(|named| named.path.canonicalize().ok()).collect();
        let (files, mut traces) = (walk::files(paths)?, Vec::new());
        for file in &files {
            match role(file) {
                Role::Trace => traces.push(file),
                Role::Code if !real.is_empty() && file.path.canonicalize().is_ok_and(|path| real.contains(&path)) => {}
                Role::Code if file.named => offered.push((open(&file.path, false, None)?, true)),
                Role::Code => offered.push((Arc::new(CodeFile::found(&file.path)), false)),
                Role::Other => capture.other_files.push(file.path.clone()),
            }
        }
        capture.dispatches = group::dispatches(&traces, &offered);
        group::keep_apart(&mut capture.dispatches);
        Ok(capture)
    }

    /// A capture of dispatches that are at hand.
    pub fn of(mut dispatches: Vec<TracedDispatch>) -> Self {
        group::keep_apart(&mut dispatches);
        Self { dispatches, ..Self::default() }
    }

    /// The traced dispatches, by process and number. A capture of counters alone has none.
    pub fn dispatches(&self) -> &[TracedDispatch] {
        &self.dispatches
    }

    /// The same, or the error for a capture without traces.
    pub fn traced(&self) -> Result<&[TracedDispatch], CaptureError> {
        if self.dispatches.is_empty() {
            let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
            return Err(CaptureError::NoTraces { place: paths.join(", ") });
        }
        Ok(&self.dispatches)
    }

    /// The files that are neither traces nor code objects, such as counter results.
    pub fn other_files(&self) -> &[PathBuf] {
        &self.other_files
    }

    /// The bytes of all traces.
    pub fn size(&self) -> u64 {
        self.dispatches.iter().flat_map(|dispatch| &dispatch.traces).map(Trace::size).sum()
    }
}

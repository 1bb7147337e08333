//! Captures as users have them: a folder that rocprofv3 or `wavetap record` left, loose files, or `.rgp` files.

mod code_file;
mod group;
mod launches;
mod names;
mod part;
mod rgp;
mod trace;
mod viewer_folder;
mod walk;

pub use code_file::CodeFile;
pub use code_file::{BadLoadAddress, NamedCode};
pub use launches::read_launches;
pub use rgp::is_container;
pub use trace::Trace;
pub use viewer_folder::{Index, IndexEntry, ViewerFolder, or_empty};

use crate::code::{CodeError, CodeObject};
use crate::launch::{Disturbance, Launch};
use crate::sidecar::Sidecar;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use trace::Source;
use wavetap_host::input::InputError;

/// Why a capture cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// A file or folder cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file that the user named as a code object is none.
    #[error("cannot use {}: {cause}", path.display())]
    Code {
        /// The file.
        path: PathBuf,
        /// What it is instead.
        cause: CodeError,
    },
    /// A folder's `wavetap.json` cannot be read.
    #[error(transparent)]
    Sidecar(#[from] InputError),
    /// The traces have been decoded, and only the results are there.
    #[error(
        "{place} holds only decoded results (ui_output_*), not the *.att traces; \"wavetap report\" reads those"
    )]
    OnlyDecoded {
        /// The paths that were searched.
        place: String,
    },
    /// There is no trace among the files.
    #[error(
        "no thread trace (*.att, *.rgp) in {place}; \"wavetap record --att\" and \"rocprofv3 --att\" make them"
    )]
    NoTraces {
        /// The paths that were searched.
        place: String,
    },
}

impl CaptureError {
    fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::Unreadable {
            path: path.to_owned(),
            cause,
        }
    }
}

/// The traces that the engines of one GPU wrote for one dispatch.
#[derive(Clone, Debug)]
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
    /// Whether the simulator made them, as the folder's `wavetap.json` says. Whatever shows or saves them must say so.
    pub simulated: bool,
    /// The launch, if `wavetap record` made the capture. Whatever shows a disturbed trace must say so.
    pub launch: Option<Launch>,
    /// The start of the paths of its process's files.
    pub prefix: PathBuf,
    /// The code objects of its process.
    pub code: Arc<[Arc<CodeFile>]>,
    /// What the user should know about the launch, or the container that the traces are in.
    pub warnings: Arc<[String]>,
    /// The capture's viewer folder for this dispatch.
    viewer_folder: Option<PathBuf>,
    /// The sampled counters, as the folder's `wavetap.json` names them.
    recorded_counters: Vec<String>,
    /// Which of the user's folders the traces are in, unless the user named them.
    root: Option<usize>,
    /// Keeps its output apart from that of other processes, where names would collide.
    pub subfolder: PathBuf,
}

impl TracedDispatch {
    /// The dispatch `id`, from parts at hand. Each code object comes with its id and, if the traces have no load
    /// markers and it is known, its load address.
    pub fn new(
        id: u64,
        traces: Vec<Trace>,
        code: impl IntoIterator<Item = (u64, CodeObject, Option<u64>)>,
    ) -> Self {
        let code = code.into_iter().map(|(id, object, load_address)| {
            Arc::new(CodeFile::opened(
                Path::new(&format!("code_object_id_{id}.out")),
                object,
                load_address,
            ))
        });
        Self {
            process: String::new(),
            agent: None,
            id,
            folder: PathBuf::new(),
            traces,
            simulated: false,
            launch: None,
            prefix: PathBuf::new(),
            code: code.collect(),
            warnings: Arc::default(),
            viewer_folder: None,
            recorded_counters: Vec::new(),
            root: None,
            subfolder: PathBuf::new(),
        }
    }

    /// An empty dispatch of the process `prefix`, in the folder of `file`.
    fn beside(file: &walk::Found, prefix: &str) -> Self {
        let process = file.within.join(prefix).to_string_lossy().into_owned();
        let root = Some(file.root).filter(|_| !file.named);
        Self {
            process,
            folder: file.folder().to_owned(),
            prefix: file.folder().join(prefix),
            root,
            ..Self::new(1, Vec::new(), [])
        }
    }

    /// The reasons why its traces may hold other work.
    pub fn disturbed(&self) -> &[Disturbance] {
        self.launch.as_ref().map_or(&[], |launch| &launch.disturbed)
    }

    /// The names of the counters that the traces sample. A trace has none, so they come from the files beside it.
    pub fn counter_names(&self) -> Vec<String> {
        let decoded = || {
            Some(
                ViewerFolder::index(self.viewer_folder.as_ref()?)
                    .ok()?
                    .counter_names,
            )
        };
        Some(self.recorded_counters.to_vec())
            .filter(|names| !names.is_empty())
            .or_else(decoded)
            .unwrap_or_default()
    }

    /// How the names of the dispatch's decoded results end, as rocprofv3 has it.
    pub fn output_name(&self) -> String {
        format!("agent_{}_dispatch_{}", self.agent.unwrap_or(0), self.id)
    }
}

/// The files of one or more profiling runs.
///
/// ```no_run
/// use wavetap_capture::capture::Capture;
///
/// for dispatch in Capture::open(&["results".into()], &[])?.traced()? {
///     println!("dispatch {} of {} has {} traces", dispatch.id, dispatch.process, dispatch.traces.len());
/// }
/// # Ok::<(), wavetap_capture::capture::CaptureError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Capture {
    paths: Vec<PathBuf>,
    dispatches: Vec<TracedDispatch>,
    viewer_folders: Vec<ViewerFolder>,
    other_files: Vec<PathBuf>,
}

enum Role {
    Trace,
    Container,
    Code,
    ViewerIndex,
    Other,
}

/// Files in a folder are told by their names. One that the user names is a trace unless it is plainly something else.
fn role(file: &walk::Found) -> Role {
    let extension = file
        .path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    // A pipe would lose the bytes that were looked at.
    let start = || {
        let mut start = [0; 8];
        let read = file.path.is_file()
            && File::open(&file.path)
                .and_then(|mut it| it.read_exact(&mut start))
                .is_ok();
        read.then_some(start)
    };
    match extension.as_str() {
        "att" => Role::Trace,
        "hsaco" | "co" => Role::Code,
        "out" if file.named || CodeFile::found(&file.path).id.is_some() => Role::Code,
        "rgp" => Role::Container,
        "json" if file.path.ends_with(ViewerFolder::INDEX) => Role::ViewerIndex,
        "csv" | "json" | "jsonl" => Role::Other,
        _ if !file.named => Role::Other,
        _ => match start() {
            Some([0x7f, b'E', b'L', b'F', ..]) => Role::Code,
            Some(start) if is_container(&start) => Role::Container,
            _ => Role::Trace,
        },
    }
}

impl Capture {
    /// Finds the traces and code objects at and below `paths`. Nothing is decoded yet.
    ///
    /// `code` adds code objects, or gives the load addresses of those that are there.
    pub fn open(paths: &[PathBuf], code: &[NamedCode]) -> Result<Self, CaptureError> {
        let offer = |path: &Path, opened, load_address| match opened {
            Ok(object) => Ok(Arc::new(CodeFile::opened(path, object, load_address))),
            Err(cause) => Err(CaptureError::Code {
                path: path.to_owned(),
                cause,
            }),
        };
        let mut capture = Self {
            paths: paths.to_vec(),
            ..Self::default()
        };
        let mut offered = Vec::new();
        for named in code {
            offered.push((
                offer(
                    &named.path,
                    CodeObject::open_lenient(&named.path),
                    named.load_address,
                )?,
                true,
            ));
        }
        let real: Vec<_> = code
            .iter()
            .filter_map(|named| named.path.canonicalize().ok())
            .collect();
        let files = walk::files(paths)?;
        let (mut traces, mut containers, mut indexes) = (Vec::new(), Vec::new(), Vec::new());
        for file in &files {
            match role(file) {
                Role::Trace => traces.push(file),
                Role::Container => containers.push(file),
                Role::ViewerIndex => indexes.push(file),
                Role::Code
                    if !real.is_empty()
                        && file
                            .path
                            .canonicalize()
                            .is_ok_and(|path| real.contains(&path)) => {}
                Role::Code if file.named => {
                    offered.push((offer(&file.path, CodeObject::open(&file.path), None)?, true))
                }
                Role::Code => offered.push((Arc::new(CodeFile::found(&file.path)), false)),
                Role::Other => capture.other_files.push(file.path.clone()),
            }
        }
        capture.dispatches = group::dispatches(&traces, &offered);
        launches::attach(&mut capture.dispatches);
        let named_code: Vec<_> = offered
            .into_iter()
            .filter(|(_, named)| *named)
            .map(|(file, _)| file)
            .collect();
        let contained = containers
            .into_iter()
            .flat_map(|file| rgp::dispatches(file, &named_code));
        let contained: Vec<_> = contained
            .filter(|dispatch| !group::is_cut_out(dispatch, &capture.dispatches))
            .collect();
        capture.dispatches.extend(contained);
        capture.viewer_folders = group::viewer_folders(&indexes, &mut capture.dispatches);
        group::keep_apart(&mut capture.dispatches);
        capture.read_sidecars()?;
        Ok(capture)
    }

    fn read_sidecars(&mut self) -> Result<(), InputError> {
        let mut by_folder = HashMap::new();
        for dispatch in &mut self.dispatches {
            if !by_folder.contains_key(&dispatch.folder) {
                by_folder.insert(dispatch.folder.clone(), Sidecar::read(&dispatch.folder)?);
            }
            if let Some(sidecar) = &by_folder[&dispatch.folder] {
                (dispatch.simulated, dispatch.recorded_counters) =
                    (sidecar.simulated, sidecar.trace_counters.clone());
            }
        }
        Ok(())
    }

    /// A capture of dispatches that are at hand.
    pub fn of(mut dispatches: Vec<TracedDispatch>) -> Self {
        group::keep_apart(&mut dispatches);
        Self {
            dispatches,
            ..Self::default()
        }
    }

    /// The traced dispatches, by process and number. A capture of counters alone has none.
    pub fn dispatches(&self) -> &[TracedDispatch] {
        &self.dispatches
    }

    /// The same, or the error for a capture without traces.
    pub fn traced(&self) -> Result<&[TracedDispatch], CaptureError> {
        if self.dispatches.is_empty() {
            let paths: Vec<_> = self
                .paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            let place = paths.join(", ");
            return Err(match self.viewer_folders[..] {
                [] => CaptureError::NoTraces { place },
                _ => CaptureError::OnlyDecoded { place },
            });
        }
        Ok(&self.dispatches)
    }

    /// The viewer folders of dispatches whose traces are not in the capture.
    pub fn viewer_folders(&self) -> &[ViewerFolder] {
        &self.viewer_folders
    }

    /// The paths that it was opened with.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The files that are neither traces nor code objects, such as counter results.
    pub fn other_files(&self) -> &[PathBuf] {
        &self.other_files
    }

    /// The bytes of all traces.
    pub fn size(&self) -> u64 {
        self.dispatches
            .iter()
            .flat_map(|dispatch| &dispatch.traces)
            .map(Trace::size)
            .sum()
    }
}
